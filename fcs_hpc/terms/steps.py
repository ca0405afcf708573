"""Fits the knot of a step. It has no slope, so every cut of the sorted rows is tried."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula.tree import Formula, subtree_ends
from fcs_hpc.terms.fitting import Fit, Rows
from fcs_hpc.terms.form import Free, Term, compiled, formula_of, free_places, with_number
from fcs_hpc.types import Floats

FAR = 1e300


class Cuts(NamedTuple):
    """The places where a knot could stand, with the loss's parabola there."""

    number: int
    """The knot's position among its term's free numbers."""
    values: Floats
    """The distinct values of what it is compared with. Cut k lies after value k."""
    losses: Floats
    is_upper: bool
    """Whether a row at the knot counts as above it."""

    def knot(self, first: int, last: int | None = None) -> tuple[float, float]:
        """Return the least and the greatest knot that cuts at one of these places."""
        low, high = (
            float(self.values[first]),
            float(self.values[(first if last is None else last) + 1]),
        )
        return (np.nextafter(low, high), high) if self.is_upper else (low, np.nextafter(high, low))


def cuts_of(rows: Rows, fit: Fit, j: int) -> Iterator[Cuts]:
    """For each free knot of a step in term j, with all other numbers as they are."""
    term, found, count = fit.terms[j], fit.solution, rows.count
    if not compiled(term).numbers or "threshold" not in (nodes := formula_of(term).nodes):
        return
    ends = subtree_ends(nodes)
    steps = [at for at, node in enumerate(nodes) if node == "threshold"]
    others = {at + 1: (ends[at + 1], True) for at in steps}
    others |= {ends[at + 1]: (at + 1, False) for at in steps}
    for number, (place, *_) in enumerate(free_places(term)):
        if place not in others:
            continue
        start, is_upper = others[place]
        operand = Formula(nodes[start : ends[start]]).program().tobytes()
        x = rows.fitter.values(operand, 1, fit.levels)[0, :count]
        variants = [term, with_number(term, number, FAR), with_number(term, number, -FAR)]
        values = rows.values(variants, fit.levels)[:, :count]
        with np.errstate(all="ignore"):
            changes = (
                (values[1:, None] - values[0])
                * found.scales[j + 1]
                * found.coefficients[:, j + 1, None]
            )
            rises = changes * (found.slope[:, :count] + changes * found.curvature[:, :count] / 2)
            below, above = np.nan_to_num(rises.sum(axis=1))
            order = np.argsort(x, kind="stable")
            x, losses = x[order], np.cumsum((below - above)[order])
        if len(last := np.flatnonzero(x[1:] != x[:-1])):
            yield Cuts(number, np.append(x[last], x[-1]), losses[last], is_upper)


def with_best_knots(rows: Rows, fit: Fit, j: int) -> Term:
    term = fit.terms[j]
    for cuts in cuts_of(rows, fit, j):
        knot = float(cuts.knot(int(cuts.losses.argmin()))[cuts.is_upper])
        term = with_number(term, cuts.number, Free(knot, -np.inf, np.inf))
    return term
