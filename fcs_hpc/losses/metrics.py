"""Scores and metrics of predictions. Weights of None are equal ones."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers

LEAST_PROBABILITY = 1e-15


def squared_error(actual: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    return float(np.average((actual - predicted) ** 2, weights=weights))


def r2(actual: Floats, predicted: Floats, weights: Floats | None = None) -> float:
    """It is scikit-learn's, but takes any size of number, and predictions that overflowed."""
    width = np.ptp(actual)
    if width == 0:
        return float(np.array_equal(actual, predicted))
    unit = np.ldexp(1.0, -np.frexp(width)[1])  # keeps the squares in range
    actual, predicted = actual * unit, predicted * unit
    variance = squared_error(actual, np.average(actual, weights=weights), weights)
    return 1 - squared_error(actual, predicted, weights) / variance


def macro_f1(actual: NDArray[Any], predicted: NDArray[Any], weights: Floats | None = None) -> float:
    """The mean is over the classes that occur in `actual`.

    A search through a library calls this for every fold, where `f1_score` would cost as much as the
    fit.
    """
    classes, codes = np.unique(np.concatenate([actual, predicted]), return_inverse=True)
    true, guessed = np.split(codes, 2)
    weights = np.ones(len(true)) if weights is None else weights
    support, chosen, correct = (
        np.bincount(part, weights * counts, len(classes))
        for part, counts in ((true, 1), (guessed, 1), (true, true == guessed))
    )
    present = support > 0
    return float(np.mean(2 * correct[present] / (support + chosen)[present]))


def auc(happened: NDArray[np.bool_], values: NDArray[Any], weights: Floats | None = None) -> float:
    """The area under the ROC curve. Importing scikit-learn's would take longer than a search."""
    _, ranks = np.unique(values, return_inverse=True)
    weights = np.ones(len(ranks)) if weights is None else weights
    yes, no = (np.bincount(ranks, weights * side) for side in (happened, ~happened))
    pairs = yes.sum() * no.sum()
    return float(yes @ (no.cumsum() - no / 2) / pairs) if pairs else math.nan


def true_probabilities(
    actual: NDArray[Any], classes: NDArray[Any], probabilities: Floats
) -> Floats:
    """Each row's probability of its own class, which is 0 if `classes` lacks it."""
    places: Integers = np.minimum(np.searchsorted(classes, actual), len(classes) - 1)
    return probabilities[np.arange(len(actual)), places] * (classes[places] == actual)


def log_loss(own_probabilities: Floats, weights: Floats | None = None) -> float:
    floored = np.maximum(own_probabilities, LEAST_PROBABILITY)
    return float(np.average(-np.log(floored), weights=weights))


def confidences(model: Any, columns: Floats) -> Floats | None:
    """Return a column for each class, which rises with the model's belief in it."""
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method):
            values = getattr(model, method)(columns)
            return np.column_stack([-values, values]) if values.ndim == 1 else values
    return None


def of_numbers(predicted: Floats, response: Response) -> dict[str, float]:
    sizes, weights = np.abs(response.target - predicted), response.weights
    unit = float(sizes.max()) or 1.0  # keeps the squares in range
    return {
        "rmse": unit * math.sqrt(np.average((sizes / unit) ** 2, weights=weights)),
        "mae": float(np.average(sizes, weights=weights)),
    }


def of_classes(model: Any, columns: Floats, response: Response) -> dict[str, float]:
    """The rows may have classes that the model lacks, and lack some that it has."""
    target, classes, weights = response.labelled, model.classes_, response.weights
    found = dict.fromkeys(("log_loss", "auc", "brier"), math.nan)
    if (beliefs := confidences(model, columns)) is not None:
        areas = [
            auc(target == label, column, weights)
            for label, column in zip(classes, beliefs.T, strict=False)
            if 0 < np.count_nonzero(target == label) < len(target) and np.isfinite(column).all()
        ]
        found["auc"] = float(np.mean(areas)) if areas else math.nan
    if hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(columns).astype(np.float64)
        own = true_probabilities(target, classes, probabilities)
        squares = (probabilities**2).sum(axis=1) - 2 * own + 1
        found["log_loss"] = log_loss(own, weights)
        # With two classes it is by custom that of one.
        found["brier"] = float(np.average(squares, weights=weights)) / (1 + (len(classes) == 2))
    right = model.predict(columns) == target
    return found | {"accuracy": float(np.average(right, weights=weights))}
