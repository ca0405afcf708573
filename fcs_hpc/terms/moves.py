"""Proposes new terms for a fitted model, from what the screen finds in its residuals."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    line,
    outline,
    product,
    programs,
)
from fcs_hpc.terms.tuning import Effort
from fcs_hpc.types import Floats

LINE, RISE, FALL, STEP, BEND = range(5)
"""As in kernels/terms.h."""
SHAPE_NATS = np.array([0.0, 2.5, 2.5, 2.5, 3.0])
"""About what each of those costs beyond a line."""
KNOTTED: dict[int, tuple[Shape, ...]] = {
    RISE: ("floor",), FALL: ("cap",), STEP: ("above",), BEND: ("floor", "cap"),
}  # fmt: skip
KNOTTED_IN_PRODUCTS: dict[int, tuple[Shape, ...]] = {
    RISE: ("excess", "floor"), FALL: ("shortfall", "cap"), STEP: ("above",),
    BEND: ("excess", "shortfall"),
}  # fmt: skip
SHORTER: dict[Shape, Shape] = {"excess": "floor", "shortfall": "cap", "not": "line"}
NEARLY_BEST = 0.8
"""In a product, a shape is tested if it has this share of the best one's gain."""
MOST_FACTORS, MOST_LINES, MOST_PAIRED, MOST_OUTPUTS = 4, 64, 48, 4
LEAST_PRODUCT_NATS = 2.0
WIDE, MOST_DIVIDED = 50.0, 6
"""So many columns that span such a factor are divided by each other."""
NARROW = 200
"""Of more numeric columns, only so many of the best are screened for products."""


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

    def __init__(self, rows: Rows, fit: Fit, fixed: int, effort: Effort) -> None:
        self._effort = effort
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
                return (
                    Move(move.added, (), (j,))
                    if has_knot and is_plain and term != self.fit.terms[j]
                    else None
                )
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
        for lead in self._leads([()], gains, places, self._effort.main_leads):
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
        indicators = [
            max(own) for own in self.columns.indicators if 0 < sum(j >= 0 for j in own) <= 2
        ]
        yield from self._products([(line(j),) for j in (*self.lines, *indicators)[:MOST_PAIRED]])
        # The screen misses the ratio of two long-tailed columns, such as a count for each head.
        spreads = self.columns.spreads
        wide = [j for j in self.lines if 0 < WIDE * spreads[j].low < spreads[j].high]
        for i, j in permutations(wide[:MOST_DIVIDED], 2):
            yield Move((product(line(i), line(j).shaped("power", -1.0)),))

    def _products(self, parents: list[Term]) -> Iterator[Move]:
        if parents:
            for lead in self._leads(parents, *self._screen(parents), self._effort.product_leads):
                is_numeric = lead.screened >= self.tables
                yield from self._of_numbers(lead) if is_numeric else self._of_categories(lead)

    def _parents(self) -> list[Term]:
        found: dict[object, Term] = {}
        for term in self.fit.terms[-MOST_PAIRED:]:
            if max(compiled(term).columns) < self.columns.inputs:
                parts = [(one,) for one in term] + [term] * (1 < len(term) < MOST_FACTORS)
                found |= {outline(part): part for part in parts}
        return [*found.values()]

    def _screen(self, parents: list[Term]) -> tuple[Floats, NDArray[np.uint8]]:
        """A parent is centred, so that the test is of the interaction alone."""
        text = programs(parents)
        if parents != [()]:
            text = b"".join(centred(one, self.rows.mean(one)) for one in parents)
        screen = self.rows.screen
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

    def _leads(
        self, parents: list[Term], gains: Floats, places: NDArray[np.uint8], most: int
    ) -> Iterator[Lead]:
        best = (gains - SHAPE_NATS).max(axis=2)
        for flat in np.argsort(-best, axis=None, kind="stable")[: 3 * most].tolist():
            p, k = divmod(flat, len(self.screened))
            screened = int(self.screened[k])
            column = self._column(screened)
            own = {self._source(j) for one in parents[p] for j in one.columns}
            if (
                most
                and best[p, k] > LEAST_PRODUCT_NATS * bool(parents[p])
                and self._source(column) not in own
            ):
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
        if parent and len(parent) == 1 and (other := _complement(self.rows, parent[0])):
            yield Move((product(other, factor),))
        if parent and whole:
            parts = (parent, (alone(factor),))
            if lacking := [part for part in parts if outline(part) not in self.present]:
                yield Move((*lacking, term))

    def _of_numbers(self, lead: Lead) -> Iterator[Move]:
        x, parent = line(self._column(lead.screened)), lead.parent
        spread = self.rows.spread(x)
        yield from self._times(parent, x)
        if not shapes.is_curved(spread):
            if parent and (other := _complement(self.rows, x)):
                yield from self._times(parent, other, False)
            return
        for factor in [*shapes.smooth(x, spread)][1 : 3 if parent else None]:
            yield from self._times(parent, factor, False)
        for term in self.fit.terms if parent else ():
            if (
                len(term) == 1
                and term[0].columns == x.columns
                and term[0].shape not in ("line", "given")
            ):
                yield from self._times(parent, term[0])
        centres = self.columns.centres[lead.screened]
        knots = [spread.low + (spread.high - spread.low) * float(centres[at]) for at in lead.places]
        knots[STEP] = float(self.columns.edges[lead.screened - self.tables][lead.places[STEP]])
        for kind, own in (KNOTTED_IN_PRODUCTS if parent else KNOTTED).items():
            if lead.gains[kind] > (NEARLY_BEST * max(lead.gains) if parent else 1):
                for shape in own:
                    for factor in shapes.knotted(x, spread, shape, knots[kind]):
                        yield from self._times(parent, factor, shape == own[0])
                        if parent and kind == STEP:
                            yield from self._times(parent, _turned(self.rows, factor), False)
        if not parent:
            for factor in shapes.knotted(x, spread, "parabola", spread.mean):
                at = self.present.get(outline((x,)))
                dropped = () if at is None or at < self.fixed else (at,)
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
        if (
            self.columns.has_table[lead.screened]
            and len(parent) < 2
            and self.rows.family.outputs == 1
        ):
            within = {outline(product(*parent, line(j))) for j in own} | {outline(parent)}
            dropped = sorted(
                j for key, j in self.present.items() if key in within and j >= self.fixed
            )
            # A column has one table, so a table that the model has moves to the new term.
            moved = [
                j for j, term in enumerate(self.fit.terms) if table in term and j >= self.fixed
            ]
            dropped = sorted({*dropped, *moved}) if parent else dropped
            gain = (lead.gains[LINE] + len(dropped) / 2) * self.dispersion
            yield Move((product(*parent, table),), (), tuple(dropped), gain)


def counterpart(rows: Rows, factor: Factor) -> Factor | None:
    """Another factor that differs from this one by a shift and a sign."""
    if factor.shape not in HINGES:
        return _complement(rows, factor)
    pairs = SHORTER | {short: long for long, short in SHORTER.items()}
    return factor._replace(shape=pairs[factor.shape])


def _complement(rows: Rows, factor: Factor) -> Factor | None:
    """The factor that is 1 where this one is 0, if it has only those values."""
    if factor.shape in STEPS:
        return _turned(rows, factor)
    if factor.shape == "not":
        return factor.shaped("line")
    if factor.shape != "line" or len(factor.columns) > 1:
        return None
    (j,) = factor.columns
    if (spread := rows.columns.spreads[j]).distinct != 2:
        return None
    for own in rows.columns.indicators:
        if j in own:
            others = [i for i in own if i not in (j, -1)]
            return line(others[0]) if len(others) == 1 else None
    is_own = rows.columns.sources.count(rows.columns.sources[j]) == 1  # and no mark of a gap
    is_switch = (spread.low, spread.high) == (0, 1)
    other = factor.shaped("not") if is_switch else factor.shaped("below", spread.high)
    return other if is_own else None


def _turned(rows: Rows, step: Factor) -> Factor:
    x, is_on = rows.values([(step.shaped("line"),), (step,)])[:, : rows.count]
    on = x[is_on > 0] if is_on.any() else x
    if step.shape == "above":
        return step.shaped("below", Free(float(on.min()), -np.inf, np.inf))
    if not isinstance(step.number, Free):  # it is the complement of a column of two values
        return step.shaped("line")
    return step.shaped("above", Free(float(on.max()), -np.inf, np.inf))


def alone(factor: Factor) -> Factor:
    """The shortest factor that differs from this one by a shift and a sign."""
    return factor._replace(shape=SHORTER[factor.shape]) if factor.shape in SHORTER else factor
