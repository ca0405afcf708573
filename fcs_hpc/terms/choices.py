"""The choices around a search: the link, the rows that are gross errors, and the size."""

import math
from collections.abc import Sequence

import numpy as np

from fcs_hpc._core.terms import log
from fcs_hpc.formula.values import by_kernel
from fcs_hpc.terms.fitting import Fit, Rows
from fcs_hpc.terms.islands import Island, predictions, scaling
from fcs_hpc.terms.outcome import Entry, Outcome
from fcs_hpc.types import Floats, Integers

LEAST_VARIATION = 0.1
"""Where a target's deviation is a smaller share of its mean, the two links hardly differ."""
WIDE_LOG_DEVIATION = 1.5
"""A target whose logarithm has a greater deviation spans orders of magnitude."""
LOG_LINK_NATS, LOG_LINK_SAY = 3.0, 0.25
"""The price of a log link, and the share of its own loss in judging the links."""
OVERSTATED = 2.0
"""Chosen terms have about so many times the squared coefficients that new rows would give them."""
SKEWED = 0.5
GROSS, BULK = 5.0, 0.9
"""A gross error is so many times the size within which this share of the residuals lie."""
EXTREME_SHARE = 0.03
RELATED_ERRORS = 0.7
CLEAR_ERRORS, CLEAR_NATS = 2.0, 4.0
"""The folds overrule the cost by so many standard errors, and so many nats, or not at all."""
SURE_NATS = 4.0
"""Among unrelated rows, a term that gains so much more than its price is beyond their doubt."""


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


def gross_errors(target: Floats, predicted: Floats, has_gap: Integers, fitted: Floats) -> Integers:
    """Return the few rows that are far off, if they make up most of the squared error.

    A target that is never negative has to be far off as a ratio too, so that a long tail stays.
    So do rows at the ends of the predictions, and rows with a gap among their inputs, where it
    is likelier the model that fails. `predicted` leaves each row out, and `fitted` does not.
    """
    none, sizes = np.zeros(0, np.intp), np.abs(target - predicted)
    if np.unique(target, return_counts=True)[1].max() > len(target) / 2:
        return none
    far = (sizes > GROSS * _bulk(sizes)) & (has_gap == 0)
    if far.any() and target.min() >= 0:
        positive = target > 0
        ratios = target[positive] / np.maximum(predicted[positive], target[positive].min())
        # Huge errors can leave a model that is worse than none.
        logs = (by_kernel("ln", one) for one in (ratios, target[positive]))
        gaps = min((np.abs(one - np.median(one)) for one in logs), key=_bulk)
        far[positive] &= gaps > GROSS * _bulk(gaps)
    if (
        not far.any()
        or np.square(sizes[far] / sizes.max()).sum() < np.square(sizes[~far] / sizes.max()).sum()
    ):
        return none
    # Leaving out a gross error can by itself push its row's prediction to an end.
    ranks = [np.mean(one < np.median(one[far])) for one in (predicted, fitted)]
    return (
        none
        if max(ranks) <= EXTREME_SHARE or min(ranks) >= 1 - EXTREME_SHARE
        else np.flatnonzero(far)
    )


def _bulk(sizes: Floats) -> float:
    return float(np.sort(sizes)[int(BULK * len(sizes))])


def link_costs(target: Floats, fitted: Sequence[tuple[Island, Rows, Fit]]) -> Floats:
    """Return how badly each model predicts left-out rows, in nats.

    The squared error counts most, since it is the score. The log link's loss speaks for the small
    targets, which that hardly sees.
    """
    least, costs = target[target > 0].min() / 2, np.zeros(len(fitted))
    for k, (own, _, fit) in enumerate(fitted):
        predicted = predictions(target, own, fit)
        for island, rows, _ in fitted:
            origin, unit = scaling(island, target)
            eta = (np.maximum(predicted, least * island.family.has_log_link) - origin) / unit
            eta = by_kernel("ln", eta) if island.family.has_log_link else eta
            padded = np.pad(eta, (0, len(rows.target) - rows.count))
            share = LOG_LINK_SAY if island.family.has_log_link else 1 - LOG_LINK_SAY
            costs[k] += share * rows.nats(float(rows.fitter.losses(padded[None]).sum()))
    return costs + LOG_LINK_NATS * np.array([one.family.has_log_link for one, *_ in fitted])


def final_ridge(rows: Rows, fit: Fit) -> float:
    """Return the ridge of Hoerl, Kennard and Baldwin (1975), which follows the terms' sizes."""
    slopes = (fit.solution.coefficients[0] * fit.solution.scales)[1:]
    weights, effects, least = rows.weights[: rows.count], [], 1.0
    for term, slope in zip(fit.terms, slopes, strict=True):
        part = slope * rows.values([term], fit.levels)[0, : rows.count]
        squares = np.square(part - np.average(part, weights=weights))
        effects.append(float(np.average(squares, weights=weights)))
        # The final model's z-scores ignore the weights, so light rows far out would stiffen it.
        least = min(least, effects[-1] / plain if (plain := float(part.var())) else 1.0)
    usual = sum(effects) / max(len(effects), 1) / OVERSTATED
    return least * max(rows.ridge(fit), min(rows.dispersion(fit) / (usual or math.inf), rows.mass))


def sure_part(best: Outcome, sizes: range) -> Entry:
    """Return the largest model, up to the cheapest, whose terms all gain well over their price."""

    def cost(entry: Entry) -> float:
        return best.cost(entry) + SURE_NATS * entry.size

    return min((one for one in best.entries if one.size <= best.leader(sizes).size), key=cost)


def chosen(
    best: Outcome,
    folds: Sequence[Outcome],
    sizes: range,
    sure: int,
    rows: int | None,
    are_related: bool,
) -> Entry:
    """Return the cheapest model, unless the folds' held-out rows clearly call for a smaller one.

    Then it is the largest that is not clearly worse than the folds' best. `rows` is given for a
    loss whose dispersion is unknown. If the rows `are_related`, leaving one out proves nothing, and
    the folds need no clear case. They began with `sure` terms, and so cannot call for fewer.
    """
    leader = best.leader(sizes)
    entries = [one for one in best.entries if max(sure, sizes.start) <= one.size <= leader.size]
    if not (folds and entries):
        return leader

    def held_out(fold: Outcome, size: int) -> tuple[float, ...]:
        return min(fold.entries, key=lambda one: abs(one.size - size)).held_out

    losses = np.array([[x for fold in folds for x in held_out(fold, one.size)] for one in entries])
    lowest = losses[losses.sum(axis=1).argmin()]

    def is_clearly_worse(own: Floats) -> bool:
        gap, error = float((own - lowest).sum()), float((own - lowest).std()) * math.sqrt(len(own))
        nats = gap if rows is None else rows / 2 * log(1 + gap / (lowest.sum() or 1.0))
        if are_related:
            return gap > RELATED_ERRORS * error
        return nats > CLEAR_NATS and gap > CLEAR_ERRORS * error

    good = (one for one, own in zip(entries, losses, strict=True) if not is_clearly_worse(own))
    return max(good, key=lambda one: one.size)
