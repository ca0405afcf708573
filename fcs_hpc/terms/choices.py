"""The choices around a search: the link, the rows that are gross errors, and the size."""

import math
from collections.abc import Sequence

import numpy as np

from fcs_hpc._core.terms import log
from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.types import Floats, Integers

LEAST_VARIATION = 0.1
"""Where a target's deviation is a smaller share of its mean, the two links hardly differ."""
WIDE_LOG_DEVIATION = 1.0
"""A target whose logarithm has a greater deviation spans orders of magnitude."""
SKEWED = 0.5
GROSS, BULK = 5.0, 0.9
"""A gross error is so many times the size within which this share of the residuals lie."""
EXTREME_SHARE = 0.03
CLEAR_ERRORS, CLEAR_NATS = 2.0, 4.0
"""The folds overrule the cost by so many standard errors, and so many nats, or not at all."""


def by_kernel(function: str, values: Floats) -> Floats:
    """Apply an operator by our kernel, whose bits are the same on every machine."""
    return evaluate([Formula((function, 0))], values.reshape(-1, 1)).reshape(values.shape)


def skewness(target: Floats) -> float:
    scaled = target / (float(np.abs(target).max()) or 1.0)
    z = (scaled - scaled.mean()) / (float(scaled.std()) or 1.0)
    return float((z * z * z).mean())


def log_link_loss(target: Floats) -> str | None:
    """Return the loss with which a log link is worth trying on this target, if any."""
    if target.min() < 0 or skewness(target) <= 0:
        return None
    scaled = target / target.max()
    if scaled.std() < LEAST_VARIATION * scaled.mean():
        return None
    is_wide = target.min() > 0 and by_kernel("ln", target).std() > WIDE_LOG_DEVIATION
    return "gamma" if is_wide else "poisson"


def gross_errors(target: Floats, predicted: Floats) -> Integers:
    """Return the few rows that are far off, if they make up most of the squared error.

    A target that is never negative has to be far off as a ratio too, so that a long tail stays.
    So do rows at the ends of the predictions, where it is likelier the model that fails.
    """
    none, sizes = np.zeros(0, np.intp), np.abs(target - predicted)
    if np.unique(target, return_counts=True)[1].max() > len(target) / 2:
        return none
    far = sizes > GROSS * _bulk(sizes)
    if far.any() and target.min() >= 0:
        positive = target > 0
        ratios = target[positive] / np.maximum(predicted[positive], target[positive].min())
        gaps = np.abs((logs := by_kernel("ln", ratios)) - np.median(logs))
        far[positive] &= gaps > GROSS * _bulk(gaps)
    if not far.any() or np.square(sizes[far] / sizes.max()).sum() < np.square(sizes[~far] / sizes.max()).sum():
        return none
    rank = np.sort(predicted).searchsorted(np.median(predicted[far])) / len(target)
    return np.flatnonzero(far) if EXTREME_SHARE < rank < 1 - EXTREME_SHARE else none


def _bulk(sizes: Floats) -> float:
    return float(np.sort(sizes)[int(BULK * len(sizes))])


def chosen_size(leader: int, sizes: Sequence[int], losses: Floats, mass: float, dispersed: bool) -> int:
    """Return the cheapest size, unless the folds' held-out rows clearly call for another.

    `losses` has a row for each size: its held-out loss in blocks of rows that belong together.
    Sizes are compared by the smallest that is about as good as the best.
    """
    totals = losses.sum(axis=1)
    best, own = int(totals.argmin()), sizes.index(leader)

    def is_clearly_worse(k: int) -> bool:
        gaps = losses[k] - losses[best]
        nats = mass / 2 * log(totals[k] / totals[best]) if dispersed and totals[best] > 0 else gaps.sum()
        return bool(nats > CLEAR_NATS and gaps.sum() > CLEAR_ERRORS * gaps.std() * math.sqrt(len(gaps)))

    if not is_clearly_worse(own):
        return leader
    return min((sizes[k] for k in range(len(sizes)) if not is_clearly_worse(k)), key=lambda size: abs(size - leader) if best > own else size)
