"""Fits the user's own formulas: their free constants, which are written ?, and their tables.

Random values on the scale of the columns give starts. The score test picks the best of them, and
the fitter goes on from there.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import Formula, subtree_ends
from fcs_hpc.terms.fitting import Fit, Model, Rows
from fcs_hpc.terms.form import Free, Term, compiled, formula_of, given, programs, with_numbers
from fcs_hpc.terms.starts import Starts
from fcs_hpc.terms.steps import with_best_knots
from fcs_hpc.types import Floats

STARTS, FOLLOWED, PROBE_ROWS = 200, 6, 64
"""So many starts are drawn for each constant, and so many of all are fitted."""
TURNS = 4
"""Knots of steps and the ridges of tables are fitted in turn with the other numbers."""
ALIKE = 1e-6
"""In nats."""


class UnfittableError(ValueError):
    """Its argument is the position of a formula for which no finite values were found."""


def with_given(rows: Rows, fit: Fit, templates: Sequence[Template]) -> Fit:
    """Add these formulas to a model, as its last terms."""
    first, order = (
        len(fit.terms),
        sorted(range(len(templates)), key=lambda k: bool(templates[k].free)),
    )
    for k in order:
        if (best := _with_one(rows, fit, templates[k])) is None:
            raise UnfittableError(k)
        fit = best
    if order == sorted(order):
        return fit
    terms = (*fit.terms[:first], *(fit.terms[first + order.index(k)] for k in range(len(order))))
    return rows.fit(replace(fit, terms=terms), fit, exactly=True) or fit


def _with_one(rows: Rows, fit: Fit, template: Template) -> Fit | None:
    model = _with_tables(rows, fit, template.formula)
    starts: list[Term] = [(given(template),)]
    if template.free:
        if rows.fit(model, fit) is None:  # the score test needs it in the fitter
            return None
        probe = rows.subset(np.arange(0, rows.count, -(-rows.count // PROBE_ROWS)))
        draw = Starts(template, probe.fitter, model.levels)
        drawn = (draw() for _ in range(STARTS * len(template.free)))
        starts = [(given(template, (Free(v, -np.inf, np.inf) for v in one)),) for one in drawn]
        gains = rows.fitter.gains(programs(starts), np.ones(len(starts), np.int32), rows.ridge(fit))
        starts = _followed([starts[k] for k in np.argsort(-gains[0][:, 0], kind="stable")])
    if max(template.formula.columns) >= rows.columns.inputs:
        starts = [scaled for term in starts for scaled in _scaled(rows, model.levels, term)]
    fits = (converged(rows, replace(model, terms=(*fit.terms, term)), fit) for term in starts)
    usable = [one for one in fits if one and one.solution.scales[-1]]
    if not usable:
        return None
    safe = [one for one in usable if not has_pole(rows, one)] or usable
    return _with_positive_signs(rows, min(safe, key=lambda one: one.solution.loss))


def _followed(ranked: Sequence[Term]) -> list[Term]:
    """The best starts, and the best of other signs: a rate or a power cannot pass through 0."""
    by_signs: dict[tuple[bool, ...], Term] = {}
    for term in ranked:
        by_signs.setdefault(tuple(one.value > 0 for one in compiled(term).numbers), term)
    return [*dict.fromkeys([*ranked[:FOLLOWED], *[*by_signs.values()][:FOLLOWED]])]


def converged(rows: Rows, model: Model, near: Fit) -> Fit | None:
    """Fit every number to the end, the knots of steps and the tables' shrinkage too."""
    fit = rows.fit(model, near, exactly=True)
    for _ in range(TURNS):
        if fit is None:
            break
        terms = tuple(with_best_knots(rows, fit, j) for j in range(len(fit.terms)))
        new = rows.fit(replace(rows.reshrunk(fit), terms=terms), fit, exactly=True)
        if terms != fit.terms and not (new and new.solution.loss <= fit.solution.loss):
            new = rows.fit(rows.reshrunk(fit), fit, exactly=True)
        gained = new and abs(rows.nats(fit.solution.loss) - rows.nats(new.solution.loss)) > 0.01
        fit = new or fit
        if not gained:
            break
    return fit


def _with_tables(rows: Rows, fit: Fit, formula: Formula) -> Model:
    """A new table starts near 1, where it can be added or multiplied, and is hardly shrunk."""
    levels, ridges, starts = fit.levels.copy(), fit.table_ridges.copy(), rows.columns.table_starts
    used = {j for term in fit.terms for j in compiled(term).columns}
    for t in (j - rows.columns.inputs for j in formula.columns if j not in used):
        if t >= 0:
            levels[starts[t] : starts[t + 1]], ridges[t] = 1.0, 0.0
    return Model(fit.terms, levels, ridges)


def _scaled(rows: Rows, levels: Floats, term: Term) -> list[Term]:
    """Give a formula a scale of either sign, unless its tables and constants can make one."""
    frees = (one._replace(value=2 * one.value) for one in compiled(term).numbers)
    values = rows.values([term], levels)[0, : rows.count]
    with np.errstate(all="ignore"):
        for doubled in rows.values([term, with_numbers(term, frees)], 2 * levels):
            ratios = doubled[: rows.count][values != 0] / values[values != 0]
            if len(ratios) and np.ptp(ratios) < ALIKE * abs(ratios[0] - 1):
                return [term]
        size = float(np.nan_to_num(1 / values.std(), nan=1.0, posinf=1.0))
    return [(term[0]._replace(number=Free(s, -np.inf, np.inf)),) for s in (size, -size)]


def has_pole(rows: Rows, fit: Fit) -> bool:
    """Whether a denominator of the last term has both signs in the rows."""
    nodes = formula_of(fit.terms[-1]).nodes
    ends = subtree_ends(nodes)
    below = [Formula(nodes[ends[at + 1] : ends[at]]) for at, n in enumerate(nodes) if n == "div"]
    text = b"".join(one.program().tobytes() for one in below)
    values = rows.fitter.values(text, len(below), fit.levels)
    return bool(((values.min(axis=1) < 0) & (values.max(axis=1) > 0)).any())


def _with_positive_signs(rows: Rows, fit: Fit) -> Fit:
    """Under a square, say, a constant's sign is arbitrary."""
    (factor,) = fit.terms[-1]
    for k in range(len(factor.weights)):
        (factor,) = fit.terms[-1]
        if isinstance(old := factor.weights[k], Free) and old.value < 0:
            weights = (
                *factor.weights[:k],
                old._replace(value=-old.value),
                *factor.weights[k + 1 :],
            )
            terms = (*fit.terms[:-1], (factor._replace(weights=weights),))
            new = rows.fit(replace(fit, terms=terms), fit, ridges=fit.ridges, exactly=True)
            rise = rows.nats(new.solution.loss) - rows.nats(fit.solution.loss) if new else np.inf
            if new and (rise <= ALIKE or rows.is_exact(new)):
                fit = new
    return fit
