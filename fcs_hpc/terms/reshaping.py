"""Proposes changes to the terms that a fitted model has: other shapes, and sums inside them."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from fcs_hpc.terms import shapes
from fcs_hpc.terms.columns import Spread
from fcs_hpc.terms.form import (
    HINGES,
    STEPS,
    Factor,
    Free,
    Shape,
    Term,
    compiled,
    line,
    outline,
    programs,
    replaced,
    value_of,
)
from fcs_hpc.terms.moves import LINE, Move, Proposer, alone
from fcs_hpc.terms.steps import with_best_knots

MOST_SUMMED, SUMMANDS_TRIED = 6, 3
HEAVIEST_SUMMAND = 30.0
"""In deviations of the sum that it joins."""
ALIKE = 4.0
BECOME_EXPONENTIAL = ("line", "power", "log", "parabola", "floor", "cap")
NEAR_ZERO = 0.1
"""In deviations of a sum: a knot so near 0 may be 0, as in max(a - b, 0)."""
NUDGE = 0.1
"""A power that is so much higher stands in for the slope in the power."""


class Reshaper:
    def __init__(self, proposer: Proposer) -> None:
        self._proposer, self.rows, self.fit = proposer, proposer.rows, proposer.fit
        self.columns = self.rows.columns

    def reshapings(self, positions: Iterable[int]) -> Iterator[Move]:
        for j in positions:
            term = self.fit.terms[j]
            yield Move((with_best_knots(self.rows, self.fit, j),))
            for at, factor in enumerate(term):
                if len(term) > 1:
                    yield Move((replaced(term, at),))
                if factor.shape not in ("table", "given"):
                    spread = self.rows.spread(factor)
                    others = [*shapes.neighbours(factor, spread, len(term) == 1)]
                    others += [alone(factor)] * (len(term) == 1)
                    yield from (Move((replaced(term, at, other),)) for other in others)
                    yield from self._exponentials(j, at, spread)
                    yield from self._inverses(j, at, spread)
                    yield from self._freed(j, at, spread)
                    yield from self._simpler_sums(j, at)

    def _exponentials(self, j: int, at: int, spread: Spread) -> Iterator[Move]:
        """Each is tested together with its slope in the rate."""
        term = self.fit.terms[j]
        if term[at].shape in BECOME_EXPONENTIAL and not term[at].weights:
            for factor in shapes.exponentials(term[at], spread) if shapes.is_curved(spread) else ():
                new = replaced(term, at, factor)
                yield Move((new,), ((*new, factor.shaped("line")), new))

    def _inverses(self, j: int, at: int, spread: Spread) -> Iterator[Move]:
        """In place of a curve that levels off. Each is tested with its slope in the shift."""
        term = self.fit.terms[j]
        falls = term[at].shape == "power" and term[at].value < 0
        is_concave = term[at].shape == "log" or (term[at].shape == "power" and term[at].value < 1)
        if (falls or (is_concave and len(term) == 1)) and shapes.is_curved(spread):
            for factor in shapes.inverse(term[at], spread):
                new = replaced(term, at, factor)
                yield Move((new,), ((*new, factor), new))

    def _freed(self, j: int, at: int, spread: Spread) -> Iterator[Move]:
        """Lets a fixed power, or the shift of a logarithm, be fitted."""
        term = self.fit.terms[j]
        factor = term[at]
        starts = {"line": (1.0,), "power": (factor.value,), "log": (0.25, -0.25)}
        if isinstance(factor.number, Free) or spread.low < 0 or not shapes.is_curved(spread):
            return
        for start in starts.get(factor.shape, ()):
            probe = replaced(term, at, factor.shaped("power", start + NUDGE))
            for free in shapes.free_power(factor, spread, start):
                yield Move((replaced(term, at, free),), (probe,), (j,))
        if factor.shape == "log":
            new = replaced(term, at, shapes.shifted_logarithm(factor, spread))
            yield Move((new,), (new,), (j,))

    def _simpler_sums(self, j: int, at: int) -> Iterator[Move]:
        term = self.fit.terms[j]
        factor = term[at]
        has_knot = factor.weights and factor.shape in HINGES and isinstance(factor.number, Free)
        if has_knot and abs(factor.value) < NEAR_ZERO * self.rows.spread(factor).deviation:
            yield Move((replaced(term, at, factor._replace(number=0.0)),), (), (j,), 0.0)
        for k, weight in enumerate(factor.weights):
            before, after = factor.weights[:k], factor.weights[k + 1 :]
            if isinstance(weight, Free) and 0.5 < abs(weight.value) < 2:
                unit = factor._replace(weights=(*before, 1.0 if weight.value > 0 else -1.0, *after))
                yield Move((replaced(term, at, unit),), (), (j,), 0.0)
            if factor.shape == "line":
                columns = (*factor.columns[: k + 1], *factor.columns[k + 2 :])
                yield Move((replaced(term, at, Factor("line", columns, 0.0, before + after)),))

    def sums(self, positions: Iterable[int]) -> Iterator[Move]:
        """Brings one more column into the sum inside a factor, by the model's slope in that sum."""
        proposer, slopes = self._proposer, {}
        for j in positions:
            term = self.fit.terms[j]
            for at, factor in enumerate(term):
                is_plain = len(term) == 1 == len(factor.columns) and factor.shape == "line"
                if not is_plain and (slope := self._slope(factor)) is not None:
                    slopes[j, at] = replaced(term, at, *slope)
        numeric, parents = proposer.screened[proposer.tables :], programs(slopes.values())
        screens = (self.rows.screen(parents, len(slopes), c, numeric) for c in proposer.outputs)
        gains = np.sum([found[..., LINE] for found, _ in screens], axis=0) if slopes else []
        for ((j, at), slope), own in zip(slopes.items(), gains, strict=True):
            for k in np.argsort(-own, kind="stable")[:SUMMANDS_TRIED].tolist():
                y = self.columns.numeric[numeric[k] - proposer.tables]
                if new := self._with_summand(self.fit.terms[j], at, y):
                    probes = ((*slope, line(y)), slope) if slope else ((line(y),),)
                    yield Move((new,), probes, (j,))
                    if (main := proposer.present.get(outline((line(y),)), -1)) >= proposer.fixed:
                        yield Move((new,), probes, (j, main))

    def _with_summand(self, term: Term, at: int, column: int) -> Term | None:
        """Its weight starts at 0. Under a root or a logarithm, it stays positive."""
        factor, spread, other = term[at], self.rows.spread(term[at]), self.columns.spreads[column]
        stays_positive = factor.shape in ("power", "log")
        if (
            column in compiled(term).columns
            or not shapes.is_curved(other)
            or (stays_positive and other.low < 0)
        ):
            return None
        most, number = HEAVIEST_SUMMAND * spread.deviation / other.deviation, factor.number
        if factor.shape in (*HINGES, "parabola"):
            number = Free(factor.value, -np.inf, np.inf)
        weights = (*factor.weights, Free(0.0, 0.0 if stays_positive else -most, most))
        return replaced(term, at, Factor(factor.shape, (*factor.columns, column), number, weights))

    def _slope(self, factor: Factor) -> tuple[Factor, ...] | None:
        """The factor's derivative by its sum, but for a constant. None if the sum cannot grow."""
        if factor.shape in ("table", "given", *STEPS) or len(factor.columns) >= MOST_SUMMED:
            return None
        if not shapes.is_curved(spread := self.rows.spread(factor)):
            return None
        if factor.shape in HINGES:
            side: Shape = "above" if factor.shape in ("floor", "excess") else "below"
            return (factor.shaped(side, factor.value),)
        power = factor.value if factor.shape == "power" else 0.0
        if factor.shape in ("power", "log") and (power >= 1 or spread.low > 0):
            return (factor.shaped("power", power - 1),)
        return () if factor.shape == "line" else None

    def mergers(self) -> Iterator[Move]:
        """Joins two plain columns of nearly one coefficient, such as the parts of a total."""
        found, fixed = self.fit.solution, self._proposer.fixed
        slopes = (found.coefficients[0] * found.scales)[1:].tolist()
        with np.errstate(over="ignore"):
            variances = (found.variances[: len(found.scales)] * found.scales**2)[1:].tolist()
        lines = [
            (j, term[0])
            for j, term in enumerate(self.fit.terms[fixed:], fixed)
            if len(term) == 1 and term[0].shape == "line" and self.rows.family.outputs == 1
            if shapes.is_curved(self.columns.spreads[term[0].columns[0]])
        ]
        for (i, a), (j, b) in combinations(lines, 2):
            ratio, columns = slopes[j] / (slopes[i] or np.inf), a.columns + b.columns
            is_near = len({*columns}) == len(columns) <= MOST_SUMMED and 0.5 < abs(ratio) < 2
            if is_near and _are_alike(*(self.columns.spreads[one.columns[0]] for one in (a, b))):
                sign = 1.0 if ratio > 0 else -1.0
                weights = (*a.weights, sign, *(sign * value_of(w) for w in b.weights))
                gap = slopes[j] - sign * slopes[i]
                gain = -gap * gap / (2 * (variances[i] + variances[j]) or np.inf)
                yield Move(((Factor("line", columns, 0.0, weights),),), (), (i, j), gain)


def _are_alike(a: Spread, b: Spread) -> bool:
    """Whether two columns could be the same kind of quantity, for all that their values tell."""
    sizes = [abs(one.mean) + one.deviation for one in (a, b)]
    return (a.low >= 0) == (b.low >= 0) and max(sizes) < ALIKE * min(sizes)
