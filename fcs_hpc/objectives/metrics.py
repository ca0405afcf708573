"""Errors and scores of predictions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.types import Floats


def squared_error(actual: Floats, predicted: Floats) -> float:
    return float(np.mean((actual - predicted) ** 2))


def r2(actual: Floats, predicted: Floats) -> float:
    """As scikit-learn's: for a constant target, 1 if it is met and otherwise 0."""
    width = np.ptp(actual)
    if width == 0:
        return float(np.array_equal(actual, predicted))
    unit = np.ldexp(1.0, -np.frexp(width)[1])  # keeps the squares in range
    return 1 - squared_error(actual * unit, predicted * unit) / float(np.var(actual * unit))


def macro_f1(actual: NDArray[Any], predicted: NDArray[Any]) -> float:
    """The mean is over the classes that occur in `actual`."""
    classes, codes = np.unique(np.concatenate([actual, predicted]), return_inverse=True)
    true, guessed = np.split(codes, 2)
    support, chosen, correct = (
        np.bincount(part, minlength=len(classes)) for part in (true, guessed, true[true == guessed])
    )
    present = support > 0
    return float(np.mean(2 * correct[present] / (support + chosen)[present]))
