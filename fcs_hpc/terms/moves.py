"""Proposes changes to a fitted model, each with what the score tests say that it gains."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import Formula
from fcs_hpc.terms import shapes
from fcs_hpc.terms.fitting import Fit, Rows
from fcs_hpc.terms.form import (
    HINGES,
    STEPS,
    Factor,
    Free,
    Shape,
    Term,
    centred,
    compiled,
    formula_of,
    given,
    line,
    outline,
    product,
    programs,
    replaced,
    value_of,
)
from fcs_hpc.terms.priors import TUNED
from fcs_hpc.types import Floats

LINE, RISE, FALL, STEP, BEND = range(5)
"""As in kernels/terms.h."""
SHAPE_NATS = np.array([0.0, 2.5, 2.5, 2.5, 3.0])
MOST_FACTORS, MOST_SUMMED = 4, 6
MOST_LINES, MOST_PAIRED, MOST_OUTPUTS = 64, 48, 4
NARROW = 200


class Move(NamedTuple):
    """Adds terms, in place of those that it drops."""

    added: tuple[Term, ...]
    probes: tuple[Term, ...] = ()
    """Columns whose score test stands in for it, if those are not the added terms."""
    dropped: tuple[int, ...] = ()
    gain: float | None = None
    """The fall in the loss, where no score test is needed."""


class Lead(NamedTuple):
    """A parent and a column whose product the screen has picked out."""

    parent: Term
    screened: int
    gains: list[float]
    places: list[int]


class Proposer:
    """Its model has to be the last that the rows' fitter has fitted."""

    def __init__(self, rows: Rows, fit: Fit, fixed: int) -> None:
        self.rows, self.fit, self.columns, self.fixed = rows, fit, rows.columns, fixed
        self.present = {outline(term): j for j, term in enumerate(fit.terms)}
        self.dispersion = rows.dispersion(fit)
        self.tables = len(self.columns.indicators)
        self.screened = np.arange(len(self.columns.centres), dtype=np.int32)
        unexplained = np.square(fit.solution.slope).sum(axis=1)
        self.outputs = np.argsort(-unexplained, kind="stable")[:MOST_OUTPUTS].tolist()
        self.lines: list[int] = []

    def reconciled(self, move: Move) -> Move | None:
        """A term that the model has is no news, but one with another knot may replace it."""
        for term in move.added:
            j = self.present.get(outline(term))
            if j is not None and j not in move.dropped:
                has_knot = any(one.shape in HINGES + STEPS for one in term)
                is_plain = len(move.added) == 1 and not move.dropped and j >= self.fixed
                return Move(move.added, (), (j,)) if has_knot and is_plain and term != self.fit.terms[j] else None
        return move

    def main_effects(self) -> Iterator[Move]:
        gains, places = self._screen([()])
        order = np.argsort(-gains[0, self.tables :, LINE], kind="stable")
        self.lines = [self.columns.numeric[k] for k in order[:MOST_LINES].tolist()]
        for j in self.lines:
            yield Move(((line(j),),))
        for k in range(self.tables):
            yield from self._of_categories(Lead((), k, gains[0, k].tolist(), places[0, k].tolist()))
        gains[0, : self.tables] = 0
        for lead in self._leads([()], gains, places, TUNED["mains"]):
            yield from self._of_numbers(lead)
        if len(order) > NARROW:
            used = {j for term in self.fit.terms for j in compiled(term).columns}
            kept = [k for k, j in enumerate(self.columns.numeric) if j in used]
            best = np.union1d(order[:NARROW], kept) + self.tables
            self.screened = np.append(self.screened[: self.tables], best).astype(np.int32)

    def interactions(self) -> Iterator[Move]:
        yield from self._products(self._parents())

    def pairs(self) -> Iterator[Move]:
        """Products of two columns of which neither need matter alone."""
        indicators = [max(own) for own in self.columns.indicators if 0 < sum(j >= 0 for j in own) <= 2]
        yield from self._products([(line(j),) for j in (*self.lines, *indicators)[:MOST_PAIRED]])

    def _products(self, parents: list[Term]) -> Iterator[Move]:
        if parents:
            for lead in self._leads(parents, *self._screen(parents), TUNED["pairs"]):
                is_numeric = lead.screened >= self.tables
                yield from self._of_numbers(lead) if is_numeric else self._of_categories(lead)

    def _parents(self) -> list[Term]:
        found: dict[object, Term] = {}
        for term in self.fit.terms:
            if all(one.shape != "table" for one in term):
                parts = [(one,) for one in term] + [term] * (1 < len(term) < MOST_FACTORS)
                found |= {outline(part): part for part in parts}
        return [*found.values()]

    def _screen(self, parents: list[Term]) -> tuple[Floats, np.ndarray]:
        """A parent is centred, so that the test is of the interaction alone."""
        text = programs(parents)
        if parents != [()]:
            with np.errstate(all="ignore"):
                means = self.rows.values(parents, self.fit.levels).mean(axis=1)
            text = b"".join(map(centred, parents, np.nan_to_num(means).tolist()))
        screen = self.rows.fitter.screen
        gains, places = screen(text, len(parents), self.outputs[0], self.screened)
        for output in self.outputs[1:]:
            more, others = screen(text, len(parents), output, self.screened)
            gains, places = np.maximum(gains, more), np.where(more > gains, others, places)
        gains /= self.dispersion
        # With F the ratio of variances, a shrunk table gains about freedom (F - 1)^2 / 2 (F + 1).
        freedom = np.maximum(places[:, : self.tables, LINE] - 1.0, 1)
        ratio = np.maximum(2 * gains[:, : self.tables, LINE] / freedom, 1)
        gains[:, : self.tables, LINE] = freedom * (ratio - 1) ** 2 / (2 * ratio + 2)
        return gains, places

    def _leads(self, parents: list[Term], gains: Floats, places: np.ndarray, most: int) -> Iterator[Lead]:
        best = (gains - SHAPE_NATS).max(axis=2)
        for flat in np.argsort(-best, axis=None, kind="stable")[: 3 * most].tolist():
            p, k = divmod(flat, len(self.screened))
            screened = int(self.screened[k])
            column = self._column(screened)
            own = {self._source(j) for one in parents[p] for j in one.columns}
            if most and best[p, k] > 0 and self._source(column) not in own:
                most -= 1
                yield Lead(parents[p], screened, gains[p, k].tolist(), places[p, k].tolist())

    def _column(self, screened: int) -> int:
        if screened < self.tables:
            return self.columns.inputs + screened
        return self.columns.numeric[screened - self.tables]

    def _source(self, column: int) -> int:
        return self.columns.sources[column]

    def _times(self, parent: Term, factor: Factor, whole: bool = True) -> Iterator[Move]:
        """The product alone, and if `whole` also with those of its parts that the model lacks."""
        term = product(*parent, factor)
        yield Move((term,))
        if parent and len(parent) == 1 and (other := self._complement(parent[0])):
            yield Move((product(other, factor),))
        if parent and whole:
            parts = (parent, (_alone(factor),))
            if lacking := [part for part in parts if outline(part) not in self.present]:
                yield Move((*lacking, term))

    def _complement(self, factor: Factor) -> Factor | None:
        if factor.shape in STEPS:
            return _turned(self.rows, factor)
        if factor.shape != "line" or len(factor.columns) > 1:
            return None
        (j,) = factor.columns
        if (spread := self.columns.spreads[j]).distinct != 2:
            return None
        for own in self.columns.indicators:
            if j in own:
                others = [i for i in own if i not in (j, -1)]
                return line(others[0]) if len(others) == 1 else None
        is_own = self.columns.sources.count(self._source(j)) == 1  # and no mark of a gap
        return factor.shaped("below", spread.high) if is_own else None

    def _of_numbers(self, lead: Lead) -> Iterator[Move]:
        x, parent = line(self._column(lead.screened)), lead.parent
        spread = self.rows.spread(x)
        yield from self._times(parent, x)
        if not shapes.is_curved(spread):
            if parent and (other := self._complement(x)):
                yield from self._times(parent, other, False)
            return
        for factor in [*shapes.smooth(x, spread)][1 : 3 if parent else None]:
            yield from self._times(parent, factor, False)
        for term in self.fit.terms if parent else ():
            if len(term) == 1 and term[0].columns == x.columns and term[0].shape not in ("line", "given"):
                yield from self._times(parent, term[0])
        centres = self.columns.centres[lead.screened]
        knots = [spread.low + (spread.high - spread.low) * float(centres[at]) for at in lead.places]
        knots[STEP] = float(self.columns.edges[lead.screened - self.tables][lead.places[STEP]])
        best = max(lead.gains)
        hinged: dict[int, tuple[Shape, ...]] = {RISE: ("floor",), FALL: ("cap",), STEP: ("above",), BEND: ("floor", "cap")}
        if parent:
            hinged = {RISE: ("excess", "floor"), FALL: ("shortfall", "cap"), STEP: ("above",), BEND: ("excess", "shortfall")}
        for kind, own in hinged.items():
            if lead.gains[kind] > (0.8 * best if parent else 0):
                for shape in own:
                    for factor in shapes.knotted(x, spread, shape, knots[kind]):
                        yield from self._times(parent, factor, shape == own[0])
                        if parent and kind == STEP:
                            yield from self._times(parent, _turned(self.rows, factor), False)
        if not parent:
            for factor in shapes.knotted(x, spread, "parabola", spread.mean):
                own = self.present.get(outline((x,)))
                dropped = () if own is None or own < self.fixed else (own,)
                yield Move(((factor,),), ((x,), (factor,)), dropped)

    def _of_categories(self, lead: Lead) -> Iterator[Move]:
        indicators, parent = self.columns.indicators[lead.screened], lead.parent
        own = [j for j in indicators if j >= 0]
        if len(own) <= 2:
            for j in own if parent else own[-1:]:
                yield from self._times(parent, line(j))
        elif (j := indicators[lead.places[STEP]]) >= 0:
            yield from self._times(parent, line(j))
        table = Factor("table", (self._column(lead.screened),))
        if self.columns.has_table[lead.screened] and self.rows.family.outputs == 1:
            within = {outline(product(*parent, line(j))) for j in own} | {outline(parent)}
            dropped = sorted(j for key, j in self.present.items() if key in within and j >= self.fixed)
            gain = (lead.gains[LINE] + len(dropped) / 2) * self.dispersion
            yield Move((product(*parent, table),), (), tuple(dropped), gain)

    def reshapings(self, positions: Iterable[int]) -> Iterator[Move]:
        for j in positions:
            term = self.fit.terms[j]
            for at, factor in enumerate(term):
                if len(term) > 1:
                    yield Move((replaced(term, at),))
                if factor.shape not in ("table", "given"):
                    yield from self._reshaped(j, at)

    def _reshaped(self, j: int, at: int) -> Iterator[Move]:
        term = self.fit.terms[j]
        factor, spread = term[at], self.rows.spread(term[at])
        for other in shapes.neighbours(factor, spread, len(term) == 1):
            yield Move((replaced(term, at, other),))
        if len(term) == 1 and factor.shape in ("excess", "shortfall", "below"):
            yield Move(((_alone(factor),),))
        if factor.shape in STEPS:
            yield Move((replaced(term, at, self._best_step(j, at)),))
        if factor.shape in ("line", "power", "log") and shapes.is_curved(spread) and spread.low >= 0:
            if not isinstance(factor.number, Free):
                starts = {"line": (1.0,), "power": (factor.value,), "log": (0.25, -0.25)}
                for start in starts[factor.shape]:
                    for free in shapes.free_power(factor, spread, start):
                        nudged = factor.shaped("power", start + 0.1)
                        yield Move((replaced(term, at, free),), (replaced(term, at, nudged),), (j,))
                if factor.shape == "log":
                    new = replaced(term, at, shapes.shifted_logarithm(factor, spread))
                    yield Move((new,), (new,), (j,))
        for k, weight in enumerate(factor.weights):
            fewer = factor._replace(
                columns=_without(factor.columns, k + 1), weights=_without(factor.weights, k)
            )
            if isinstance(weight, Free) and 0.5 < abs(weight.value) < 2:
                unit = (*factor.weights[:k], 1.0 if weight.value > 0 else -1.0, *factor.weights[k + 1 :])
                yield Move((replaced(term, at, factor._replace(weights=unit)),), (), (j,), 0.0)
            if factor.shape == "line":
                yield Move((replaced(term, at, fewer),))

    def _best_step(self, j: int, at: int) -> Factor:
        """The knot at which the loss's parabola is lowest, with the coefficients as they are."""
        term, found, count = self.fit.terms[j], self.fit.solution, self.rows.count
        factor = term[at]
        parts = [(factor.shaped("line"),), (factor,), replaced(term, at)]
        x, is_on, rest = self.rows.values(parts, self.fit.levels)[:, :count]
        change = found.coefficients[:, j + 1, None] * (found.scales[j + 1] * rest * (1 - 2 * is_on))
        toggled = (change * (found.slope[:, :count] + change * found.curvature[:, :count] / 2)).sum(axis=0)
        # Seen from the side where the step is off, a knot turns the rows before it off.
        sign = 1 if factor.shape == "above" else -1
        order = np.argsort(sign * x, kind="stable")
        x, losses = x[order], np.cumsum((toggled * (2 * is_on - 1))[order])
        cuts = np.flatnonzero(x[1:] != x[:-1])
        return factor._replace(number=float(x[cuts[losses[cuts].argmin()]])) if len(cuts) else factor

    def sums(self, positions: Iterable[int]) -> Iterator[Move]:
        """Brings one more column into the sum inside a factor, by the slope in that sum."""
        places, slopes = [], []
        for j in positions:
            term = self.fit.terms[j]
            for at, factor in enumerate(term):
                if len(term) == 1 == len(factor.columns) and factor.shape == "line":
                    continue
                if (slope := self._slope(factor)) is not None and len(factor.columns) < MOST_SUMMED:
                    places.append((j, at))
                    slopes.append(replaced(term, at, *slope))
        if not places:
            return
        for (j, at), slope, gains in zip(places, slopes, self._screen_raw(slopes), strict=True):
            term = self.fit.terms[j]
            factor, spread = term[at], self.rows.spread(term[at])
            for k in np.argsort(-gains, kind="stable")[:3].tolist():
                y = self._column(int(self.screened[self.tables + k]))
                other = self.columns.spreads[y]
                if y in compiled(term).columns or other.distinct <= 2:
                    continue
                most = 30 * spread.deviation / other.deviation
                needs_positive = factor.shape in ("power", "log")
                if needs_positive and other.low < 0:
                    continue
                number = factor.number
                if factor.shape in (*HINGES, "parabola"):
                    number = Free(factor.value, -np.inf, np.inf)
                weight = Free(0.0, 0.0 if needs_positive else -most, most)
                wider = Factor(factor.shape, (*factor.columns, y), number, (*factor.weights, weight))
                own = self.present.get(outline((line(y),)), -1)
                new = replaced(term, at, wider)
                yield Move((new,), ((*slope, line(y)), slope) if slope else ((line(y),),), (j,))
                if own >= self.fixed:
                    yield Move((new,), ((*slope, line(y)), slope) if slope else ((line(y),),), (j, own))

    def _screen_raw(self, parents: list[Term]) -> Floats:
        screen = self.rows.fitter.screen
        numeric = self.screened[self.tables :]
        return sum(screen(programs(parents), len(parents), c, numeric)[0][..., LINE] for c in self.outputs)

    def _slope(self, factor: Factor) -> tuple[Factor, ...] | None:
        """The factor's derivative by its sum, but for a constant."""
        if factor.shape in ("table", "given", *STEPS) or not shapes.is_curved(self.rows.spread(factor)):
            return None
        if factor.shape in HINGES:
            return (factor.shaped("above" if factor.shape in ("floor", "excess") else "below", factor.value),)
        if factor.shape == "power" and factor.value >= 1 or factor.shape in ("power", "log") and self.rows.spread(factor).low > 0:
            return (factor.shaped("power", factor.value - 1 if factor.shape == "power" else -1.0),)
        return {"line": (), "exp": (factor,)}.get(factor.shape)

    def mergers(self) -> Iterator[Move]:
        """Joins two terms that differ in one column and have nearly one coefficient."""
        found = self.fit.solution
        if self.rows.family.outputs > 1:
            return
        slopes = (found.coefficients[0] * found.scales)[1:].tolist()
        variances = (found.variances[: len(found.scales)] * found.scales * found.scales)[1:].tolist()
        lines = [
            (j, term[0]) for j, term in enumerate(self.fit.terms)
            if j >= self.fixed and len(term) == 1 and term[0].shape == "line"
            and self.columns.spreads[term[0].columns[0]].distinct > 2
        ]
        for (i, a), (j, b) in combinations(lines, 2):
            ratio = slopes[j] / slopes[i] if slopes[i] else 0
            if len(a.columns) + len(b.columns) <= MOST_SUMMED and 0.5 < abs(ratio) < 2:
                sign = 1.0 if ratio > 0 else -1.0
                weights = (*a.weights, sign, *(sign * value_of(w) for w in b.weights))
                gap = slopes[j] - sign * slopes[i]
                gain = -gap * gap / (2 * (variances[i] + variances[j]))
                yield Move(((Factor("line", a.columns + b.columns, 0.0, weights),),), (), (i, j), gain)


def _without(items: tuple, position: int) -> tuple:
    return (*items[:position], *items[position + 1 :])


def _alone(factor: Factor) -> Factor:
    """The shortest factor that differs from it by a shift and a sign."""
    shorter: dict[Shape, Shape] = {"excess": "floor", "shortfall": "cap"}
    return factor._replace(shape=shorter.get(factor.shape, factor.shape))


def _turned(rows: Rows, step: Factor) -> Factor:
    """The step that is 1 where this one is 0."""
    x, is_on = rows.values([(step.shaped("line"),), (step,)])[:, : rows.count]
    on = x[is_on > 0] if is_on.any() else x
    return step.shaped("below", float(on.min())) if step.shape == "above" else step.shaped("above", float(on.max()))
