"""Errors and scores of predictions. Weights of None are equal ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.types import Floats, Integers

LEAST_PROBABILITY = 1e-15
SCALE_STEPS = 100


def squared_error(actual: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    return float(np.average((actual - predicted) ** 2, weights=weights))


def r2(actual: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    """As scikit-learn's: for a constant target, 1 if it is met and otherwise 0."""
    width = np.ptp(actual)
    if width == 0:
        return float(np.array_equal(actual, predicted))
    unit = np.ldexp(1.0, -np.frexp(width)[1])  # keeps the squares in range
    actual, predicted = actual * unit, predicted * unit
    variance = squared_error(actual, np.average(actual, weights=weights), weights)
    return 1 - squared_error(actual, predicted, weights) / variance


def macro_f1(actual: NDArray[Any], predicted: NDArray[Any], weights: Floats | None = None) -> float:
    """The mean is over the classes that occur in `actual`."""
    classes, codes = np.unique(np.concatenate([actual, predicted]), return_inverse=True)
    true, guessed = np.split(codes, 2)
    weights = np.ones(len(true)) if weights is None else weights
    support, chosen, correct = (
        np.bincount(part, weights * counts, len(classes))
        for part, counts in ((true, 1), (guessed, 1), (true, true == guessed))
    )
    present = support > 0
    return float(np.mean(2 * correct[present] / (support + chosen)[present]))


def true_probabilities(
    actual: NDArray[Any], classes: NDArray[Any], probabilities: Floats
) -> Floats:
    """Each row's probability of its own class, which is 0 if `classes` lacks it."""
    places: Integers = np.minimum(np.searchsorted(classes, actual), len(classes) - 1)
    return probabilities[np.arange(len(actual)), places] * (classes[places] == actual)


def log_loss(own_probabilities: Floats, weights: Floats | None = None) -> float:
    floored = np.maximum(own_probabilities, LEAST_PROBABILITY)
    return float(np.average(-np.log(floored), weights=weights))


def poisson_deviance(actual: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    with np.errstate(all="ignore"):
        logarithms = np.log(np.where(actual > 0, actual / predicted, 1))
        return 2 * float(np.average(actual * logarithms - actual + predicted, weights=weights))


def gamma_deviance(actual: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    with np.errstate(all="ignore"):
        ratios = actual / predicted
        return 2 * float(np.average(ratios - 1 - np.log(ratios), weights=weights))


def huber_loss(residuals: Floats, epsilon: float, weights: Floats | None = None) -> float:
    """The square of Owen's form of Huber's loss, (s + s H(r / s)) / 2, at its best scale s.

    Without outliers that is the mean squared error.
    """
    sizes = np.abs(residuals)
    scale = float(np.average(sizes, weights=weights))
    for _ in range(SCALE_STEPS):
        scale = np.average(np.minimum(sizes, epsilon * scale) ** 2, weights=weights) ** 0.5
    if not scale:
        return float(epsilon * np.average(sizes, weights=weights)) ** 2
    held = np.minimum(sizes / scale, epsilon)
    return float(scale + np.average(held * (2 * sizes - held * scale), weights=weights)) ** 2 / 4
