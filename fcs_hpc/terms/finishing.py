"""Makes a fitted model ready to print: round numbers, tables on a natural scale, and an order."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula.rounding import simplest_between
from fcs_hpc.formula.simplify import simplified
from fcs_hpc.formula.tree import Formula
from fcs_hpc.terms.fitting import Fit, Model, Rows, dots, project_out
from fcs_hpc.terms.form import (
    Term,
    compiled,
    formula_of,
    unscaled,
    value_of,
    with_number,
    with_numbers,
    with_scales,
)
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.steps import cuts_of
from fcs_hpc.types import Floats, Folds

ROUNDING_SHARE = 0.3
"""Of its standard error, by which rounding may move a number."""
LEAST_SHARE, MOST_SHARE = 1e-11, 0.05
"""Of its size. Below the first lies the fitter's own rounding."""
TABLE_DIGITS = 3
"""Of a table's range, at least."""
AFFINE = 1e-9


class Finished(NamedTuple):
    """Formulas over the inputs and the tables, with each table that they use."""

    formulas: tuple[Formula, ...]
    tables: dict[int, Floats]
    """By column."""
    model: Fit
    """Its terms keep their old order, and its tables are not yet scaled and rounded."""
    scalings: dict[int, tuple[float, float]]
    """The shift and the factor that took each of those to the printed one."""


def finished(
    rows: Rows, limits: Limits, fit: Fit, unit: float, ranks: Sequence[int], refits: bool
) -> Finished:
    """`unit` is the linear predictor's. The first `ranks[t]` values of table t have an order."""
    if (terms := tuple(with_scales(term, value_of) for term in fit.terms)) != fit.terms:
        fit = rows.fit(replace(fit, terms=terms), fit, ridges=fit.ridges, exactly=True) or fit
    fit = rounded(rows, limits, fit) if refits else _rounded_at_once(rows, limits, fit)
    starts, tables, scalings = rows.columns.table_starts, {}, {}
    for j in sorted({j for term in fit.terms for j in compiled(term).columns}):
        if (t := j - rows.columns.inputs) >= 0:
            values = fit.levels[starts[t] : starts[t + 1]].copy()
            masses = np.bincount(rows.bins[t], rows.weights, len(values)).astype(float)
            values[: ranks[t]] = _monotone(values[: ranks[t]], masses[: ranks[t]])
            shift, factor = scalings[j] = _natural_scale(rows, fit, t, masses, unit)
            tables[j] = _with_few_digits((values - shift) * factor, _precision(rows, fit))
    given = [formula_of(unscaled(term)) for term in fit.terms[: limits.given]]
    found = [_simple(limits, formula_of(unscaled(t))) for t in _in_order(rows, fit, limits.given)]
    return Finished((*given, *found), tables, fit, scalings)


def _simple(limits: Limits, old: Formula) -> Formula:
    """Return it simplified, with its calls, unless that form breaks a limit."""
    old = replace(old, definitions=limits.constraints.definitions if limits.constraints else ())
    new = simplified(old, digits=17)
    brought = {node for node in new.nodes if isinstance(node, str)} - {*old.nodes}
    fits = new.size <= old.size or (new.size <= limits.most_nodes and limits.room is None)
    is_lawful = limits.rules is None or limits.rules.allows(new.program())
    return new if fits and is_lawful and brought <= limits.operators else old


def rounded(rows: Rows, limits: Limits, fit: Fit) -> Fit:
    """Fix each free number in turn at the simplest value near it, and fit the others again."""
    for j in range(len(fit.terms)):
        while numbers := compiled(fit.terms[j]).numbers:
            for value in (*_simplest(rows, fit, j, 0), numbers[0].value):
                terms = (*fit.terms[:j], with_number(fit.terms[j], 0, value), *fit.terms[j + 1 :])
                new = rows.fit(replace(fit, terms=terms), fit, ridges=fit.ridges, exactly=True)
                if new and _is_as_good(rows, limits, new, fit):
                    break
            fit = new or replace(fit, terms=terms)
    return fit


def _rounded_at_once(rows: Rows, limits: Limits, fit: Fit) -> Fit:
    """The same with one fit in place of many, unless the numbers depend on each other."""
    terms = tuple(
        with_numbers(
            term, (next(_simplest(rows, fit, j, k)) for k, _ in enumerate(compiled(term).numbers))
        )
        for j, term in enumerate(fit.terms)
    )
    if terms == fit.terms:
        return fit
    new = rows.fit(replace(fit, terms=terms), fit, ridges=fit.ridges)
    return new if new and _is_as_good(rows, limits, new, fit) else rounded(rows, limits, fit)


def _is_as_good(rows: Rows, limits: Limits, new: Fit, old: Fit) -> bool:
    """A standard error describes the loss only near its optimum."""
    rise = rows.nats(new.solution.loss) - rows.nats(old.solution.loss)
    return (rise < 0.5 or rows.is_exact(new)) and limits.keeps_directions(
        new.terms, rows.slopes(new)
    )


def _simplest(rows: Rows, fit: Fit, j: int, k: int) -> Iterator[float]:
    """Ever closer values for free number k of term j."""
    found, (value, lower, upper) = fit.solution, compiled(fit.terms[j]).numbers[k]
    if cuts := next((one for one in cuts_of(rows, fit, j) if one.number == k), None):
        best = int(cuts.losses.argmin())
        close = cuts.losses <= cuts.losses[best] + ROUNDING_SHARE * rows.dispersion(fit)
        far = np.concatenate([[-1], np.flatnonzero(~close), [len(close)]])
        yield simplest_between(*cuts.knot(far[far < best][-1] + 1, far[far > best][0] - 1))
        yield simplest_between(*cuts.knot(best))
        return
    at = len(found.scales) + k + sum(len(compiled(term).numbers) for term in fit.terms[:j])
    weight = math.sqrt(np.square(found.coefficients[:, j + 1]).sum()) or 1.0
    error = math.sqrt(max(found.variances[at], 0) * rows.dispersion(fit)) / weight
    reach = max(
        ROUNDING_SHARE * error if error else MOST_SHARE * abs(value), LEAST_SHARE * abs(value)
    )
    for share in (1, 0.1, 0.01):
        near = min(share * reach, abs(value) / 2) or share * reach  # it keeps its sign
        yield simplest_between(max(value - near, lower), min(value + near, upper), value)


def _in_order(rows: Rows, fit: Fit, first: int) -> Iterator[Term]:
    """The terms that were found: always the one that adds most to those before it."""
    left, order = rows.z_scores(fit.terms, fit.levels), [*range(len(fit.terms))]
    eta = fit.solution.eta[:, : rows.count]
    for k in range(len(order)):
        if k >= first:
            shared = np.square([dots(left[k:], one) for one in eta]).sum(axis=0)
            best = k + int((shared / (dots(left[k:]) + AFFINE)).argmax())
            order[k], order[best] = order[best], order[k]
            left[[k, best]] = left[[best, k]]
            yield fit.terms[order[k]]
        project_out(left, k)


def _monotone(values: Floats, masses: Floats) -> Floats:
    """The nearest rising or falling values. One without rows lies between its neighbours."""
    from scipy.optimize import isotonic_regression

    if len(seen := np.flatnonzero(masses)) < 2:
        return values
    own, weights = values[seen], masses[seen]
    fits = [isotonic_regression(own, weights=weights, increasing=up).x for up in (True, False)]
    best = min(fits, key=lambda one: float((weights * np.square(one - own)).sum()))
    return np.interp(np.arange(len(values)), seen, best)


def _natural_scale(
    rows: Rows, fit: Fit, t: int, masses: Floats, unit: float
) -> tuple[float, float]:
    """A table that is only added gets a mean of 0, and one that only multiplies a mean of 1."""
    own = slice(*rows.columns.table_starts[t : t + 2])
    values, terms = (
        fit.levels[own],
        [one for one in fit.terms if rows.columns.inputs + t in compiled(one).columns],
    )
    mean, size = float((values * masses).sum() / masses.sum()), float(np.abs(values).max()) or 1.0

    def is_free(changed: Floats) -> bool:
        levels = fit.levels.copy()
        levels[own] = changed
        gaps = rows.z_scores(terms, levels) - rows.z_scores(terms, fit.levels)
        return bool(np.abs(gaps).max() < AFFINE)

    shifts, scales = is_free(values + size), is_free(2 * values)
    if scales and len(terms) == 1:
        unit *= _inflation(rows, fit, terms[0])
    if shifts:
        return mean, unit if scales else 1.0
    if not scales:
        return 0.0, 1.0
    return 0.0, 1 / mean if values.min() > 0 or values.max() < 0 else unit


def _inflation(rows: Rows, fit: Fit, term: Term) -> float:
    """The coefficient that the final model will give a shrunk table, by one Newton step."""
    values, found = rows.values([term], fit.levels)[0], fit.solution
    values -= (values * found.curvature[0]).sum() / (found.curvature[0].sum() or 1)
    novelty = rows.novelty([*(one for one in fit.terms if one != term), term], fit.levels)
    squares = novelty * float((values * values * found.curvature[0]).sum())
    return max(1 - float((values * found.slope[0]).sum()) / (squares or math.inf), 1)


def _precision(rows: Rows, fit: Fit) -> float:
    """The standard error of the mean prediction, as a share of the predictions' spread."""
    found = fit.solution
    error = math.sqrt(rows.dispersion(fit) / (float(found.curvature.sum()) or 1.0))
    return max(error / (float(np.ptp(found.eta)) or 1.0), LEAST_SHARE)


def _with_few_digits(values: Floats, precision: float) -> Floats:
    width = float(np.ptp(values)) or abs(float(values[0])) or 1.0
    step = width * min(2 * precision, 10.0 ** (1 - TABLE_DIGITS))
    decimals = -int(f"{step:e}".partition("e")[2])
    return np.array([round(value, decimals) + 0.0 for value in values.tolist()])


def out_of_fold(rows: Rows, done: Finished, folds: Folds) -> dict[int, Floats]:
    """Return each table's value in every row, as it is fitted without that row's fold.

    A row that no fold validates, such as the earliest, has the first fold's.
    """
    fit, starts, first = done.model, rows.columns.table_starts, rows.columns.inputs
    found = {j: np.zeros(rows.count) for j in done.tables}
    for k, (train, validation) in reversed([*enumerate(folds)]):
        part = rows.subset(train)
        refitted = part.fit(
            Model(fit.terms, fit.levels, fit.table_ridges), part.null, ridges=fit.ridges
        )
        if not k:
            others = np.concatenate([train[:0], *(one for _, one in folds[1:])])
            validation = np.union1d(validation, np.setdiff1d(np.arange(rows.count), others))
        for j, (shift, factor) in done.scalings.items():
            own, slots = slice(starts[j - first], starts[j - first + 1]), rows.bins[j - first]
            values = (refitted or fit).levels[own]
            # The intercept, or another table, may have taken over a part of the mean.
            before, after = fit.levels[own][slots[train]].mean(), values[slots[train]].mean()
            values = values + before - after if shift or not after else values * (before / after)
            found[j][validation] = (values[slots[validation]] - shift) * factor
    return found
