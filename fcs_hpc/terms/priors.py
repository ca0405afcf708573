"""What a model costs, in nats: how badly it predicts left-out rows, plus the price of its form."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np

from fcs_hpc._core.domain import Domain
from fcs_hpc._core.terms import log
from fcs_hpc.terms.fitting import Fit, Rows
from fcs_hpc.terms.form import HINGES, STEPS, Factor, Free, Shape, Term, compiled, formula_of
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.shapes import LONG_TAIL
from fcs_hpc.terms.tuning import TUNED

MOST_INFLATION = 10.0
NORMAL_KURTOSIS = 3.0
WIDE = 2
"""A table is wide if it has fewer rows than this for each column."""
STRAIGHT = ("line", "not", "table", "given")


class Price(NamedTuple):
    nats: float
    sources: frozenset[int]
    links: int
    """How many columns the term joins, or 0 if it has only one."""
    curves: int
    """It is 1 for a term of one numeric column, and else 0."""
    table: int | None
    indicated: int | None
    """The source of its table, and its own if it is only an indicator."""
    numbers: int
    """Its free numbers, with its coefficient."""
    clustered: float
    """What it pays on top if the residuals are alike within clusters of rows."""
    awkwardness: float
    bends: frozenset[tuple[int, Shape]]
    """The sources of its curved factors, each with its shape. Hinges make one broken line."""


class Prior:
    """The prices of terms, for some rows."""

    def __init__(self, rows: Rows, limits: Limits, per_node: float = 0.0) -> None:
        """`per_node` is a price on top, which steers a search that is short of room."""
        self._rows, self._columns, self._limits = rows, rows.columns, limits
        self.correlation = self.per_awkwardness = 0.0
        self.per_join = 0.0
        """What each column after the first adds to a term's price, once terms are scarce."""
        self._gravity = 1 + rows.mass / TUNED.long_rows + rows.family.tuned.short_rows / rows.mass
        self._per_node, count = per_node, len(Counter(rows.columns.sources))
        self._tuned = tuned = rows.family.tuned
        odds = ((count - m) / (m + 1) / tuned.picked for m in range(count))
        nats = (tuned.choice * max(0.0, log(one)) for one in odds)
        self._choices = [
            0.0,
            *accumulate(one + _luck(rows, count, m) for m, one in enumerate(nats)),
        ]
        self._indicators = {
            j: tuned.indicator * log(max(1, sum(i >= 0 for i in own) - 1))
            for own in rows.columns.indicators
            for j in own
        }
        ranges = [(one.low, one.high, one.low >= 0) for one in rows.columns.spreads]
        self._domain = Domain(np.array(ranges, float).reshape(-1, 3))
        own = proxy(self)  # a cycle would keep the rows in memory
        self.of_term = cache(partial(type(self)._of_term, own))
        self._overshoot = cache(partial(type(self)._overshoot_of, own))
        self._misfits = WeakKeyDictionary[Fit, tuple[float, float]]()

    def _of_shape(self, factor: Factor) -> float:
        is_free = isinstance(factor.number, Free)
        match factor.shape:
            case "line":
                return self._indicators.get(factor.columns[0], 0.0)
            case "not":
                return TUNED.indicator
            case "power":
                return TUNED.usual_power if factor.number in (2, 0.5, -1) else TUNED.power
            case "log":
                own = self._columns.spreads[factor.columns[0]]
                has_tail = own.high - own.mean > LONG_TAIL * own.deviation and not factor.weights
                return (self._tuned.log_of_tail if has_tail else TUNED.log) + TUNED.shift * is_free
            case "given":
                return TUNED.given_node * (compiled((factor,)).size - 1)
            case shape if shape in HINGES:
                return TUNED.hinge + TUNED.steep_hinge * self._is_nearly_a_step(factor)
            case shape if shape in STEPS:
                places = self._columns.spreads[factor.columns[0]].distinct
                return TUNED.step + TUNED.step_places * log(places) if is_free else TUNED.indicator
        return getattr(self._tuned, factor.shape)

    def _is_nearly_a_step(self, hinge: Factor) -> bool:
        """Whether it rises from a heap of rows at the least value, and ends within the next bin."""
        (j, *others), columns = hinge.columns, self._columns
        if others or hinge.shape not in ("cap", "shortfall") or j not in columns.numeric:
            return False
        first, second, *_ = columns.edges[columns.numeric.index(j)]
        return bool(first == columns.spreads[j].low and hinge.value <= second)

    def _of_term(self, term: Term) -> Price:
        used = [self._columns.sources[j] for one in term for j in one.columns]
        nats = sum(map(self._of_shape, term)) + TUNED.product * (len(term) - 1) ** 2
        for factor in term:
            nats += sum(TUNED.summand + TUNED.weight * isinstance(w, Free) for w in factor.weights)
            nats += TUNED.curved_factor * (len(term) > 1 and factor.shape not in ("line", "table"))
        nats += TUNED.twin * len(compiled(term).columns & self._columns.twins)
        nats *= self._gravity
        links, own = len(used) * (len(used) > 1), compiled(term)
        nats += self._limits.unit_nats(term) * self._rows.mass + self._per_node * (own.size + 3)
        first = term[0].columns[0]
        is_numeric = first < self._columns.inputs and self._columns.spreads[first].distinct > 2
        curves = int(is_numeric and not links)
        table = used[-1] if term[-1].shape == "table" else None
        indicated = used[0] if first in self._indicators and not links else None
        numbers, clustered = 1 + len(own.numbers), 0.0
        if self._rows.clusters is not None:
            levels = np.arange(len(self._rows.null.levels), dtype=float)  # any will do that differ
            excess = self._rows.design_effect(self._rows.z_scores([term], levels)[0]) - 1
            clustered = max(excess, 0) * (nats + TUNED.clustered_number * numbers)
        bends = frozenset(
            (self._columns.sources[one.columns[0]], "cap" if one.shape in HINGES else one.shape)
            for one in filter(_is_bent, term)
        )
        parts = links, curves, table, indicated, numbers, clustered, self._awkwardness(term), bends
        return Price(nats, frozenset(used), *parts)

    def _awkwardness(self, term: Term) -> float:
        """How far it is from what a person would write."""
        total = TUNED.awkward_product * (len(term) - 1) ** 2
        for one in term:
            if one.shape != "given":
                total += sum(1 if isinstance(w, Free) else 0.5 for w in one.weights)
            is_rare = one.shape in ("exp", *STEPS) or (
                one.shape in ("log", "power") and isinstance(one.number, Free)
            )
            total += TUNED.awkward_shape * _is_bent(one) * (is_rare + (len(term) > 1))
            total += TUNED.awkward_nesting * (one.shape == "exp" and self._rows.family.has_log_link)
        return total

    def follow(self, fit: Fit) -> None:
        """Set the prices that depend on what this model leaves.

        On many rows any flaw is significant, so an awkward form is priced by its effect size.
        Where residuals are alike within clusters, evidence is overstated by Moulton's factor.
        """
        rows, loss = self._rows, fit.solution.loss
        if not self._limits.formulas and loss > 0:
            worth = self._tuned.worth * min(1, TUNED.usual_terms / self._limits.most_terms) ** 2
            gain = min(worth * abs(rows.null.solution.loss), TUNED.worth_left * loss)
            self.per_awkwardness = rows.nats(loss) - rows.nats(loss - gain)
        if rows.clusters is not None:
            residuals = fit.solution.slope[-1, : rows.count]
            most = rows.design_effect(np.ones(rows.count)) - 1
            self.correlation = max(rows.design_effect(residuals) - 1, 0) / (most or 1)

    def alone(self, price: Price, per_number: float) -> float:
        """What a term costs, but for the part that depends on the other terms."""
        nats = price.nats + per_number * price.numbers + self.correlation * price.clustered
        joins = price.links and price.links - 1 + TUNED.joined_table * (price.table is not None)
        return nats + self.per_join * joins + self.per_awkwardness * price.awkwardness

    def of_terms(self, terms: Sequence[Term], per_number: float) -> float:
        nats, links, prices = 0.0, 0, [*map(self.of_term, terms)]
        sources: set[int] = set()
        curved: list[int] = []
        tables: set[int | None] = set()
        bends: set[tuple[int, Shape]] = set()
        for price in prices:
            nats += self.alone(price, per_number)
            links += price.links
            sources |= price.sources
            bends |= price.bends
            if price.table is not None:
                tables.add(price.table)
            if price.curves:
                curved += price.sources
        if tables:
            nats += TUNED.beside_table * sum([price.indicated in tables for price in prices])
        nats += self.per_awkwardness * TUNED.awkward_repeat * (len(bends) - len(dict(bends)))
        if self._limits.formulas:
            nats += TUNED.packed * max(len(terms) - self._limits.sizes.start, 0)
        used = len(sources)
        nats += TUNED.link * links * log(used)
        repeats = sum([(curved.count(one) - 1) ** 2 for one in {*curved}])
        nats += TUNED.repeat * self._gravity * repeats
        return nats + self._choices[used]

    def per_number(self, fit: Fit) -> float:
        """What a number costs beyond the one nat that leaving rows out charges for it.

        Under a g-prior it costs log(1 + g) / 2. Each term's Wald statistic estimates g, and so does
        their mean gain. So among weak effects a weak one gets in, and beside strong ones it counts
        as chance. Each logarithm weighs by its size, or idle terms would lower their own price.
        """
        found, dispersion = fit.solution, self._rows.dispersion(fit)
        squares = np.square(found.coefficients[:, 1:]).sum(axis=0).tolist()
        pairs = zip(squares, found.variances[1:].tolist(), strict=False)
        logs = [
            log(1 + square / dispersion / variance) for square, variance in pairs if variance > 0
        ]
        gain = self._rows.nats(self._rows.null.solution.loss) - self._rows.nats(found.loss)
        logs.append(log(1 + 2 * max(gain, 0) / max(len(fit.terms), 1)))
        mean = sum([one * one for one in logs]) / (sum(logs) or 1)
        excess = TUNED.occam * (mean / 2 - self._tuned.free_nats)
        return max(excess, self._tuned.least_number + self._doubt(fit))

    def _doubt(self, fit: Fit) -> float:
        """A weak effect is believed only where many of the table's columns have a clear one."""
        if not self._tuned.most_doubt:
            return 0.0
        found, clear = fit.solution, set[int]()
        for j, term in enumerate(fit.terms, 1):  # a table has no variance, and so counts as clear
            if np.square(found.coefficients[0, j]) > TUNED.clear_wald * found.variances[j]:
                clear |= self.of_term(term).sources
        odds = (len(self._choices) - 1 - len(clear) + 0.5) / (len(clear) + 0.5)
        return min(log(max(odds, 1)), self._tuned.most_doubt)

    def fragility(self, term: Term, inflation: float, kurtosis: float) -> float:
        """What a term that is no plain column pays for resting on noisy rows, or on few."""
        if not (price := min(self.of_term(term).nats, MOST_INFLATION)):
            return 0.0
        thinness = TUNED.support * (kurtosis - NORMAL_KURTOSIS) / self._rows.mass
        nats = TUNED.noisiness * (min(max(inflation, 1), MOST_INFLATION) - 1) * price
        return nats + TUNED.thinness * log(max(thinness, 1))

    def _overshoot_of(self, term: Term) -> float:
        """How far other combinations of its columns' values take it beyond its rows' range."""
        own = compiled(term).columns
        if len(own) < 2 or max(own) >= self._columns.inputs:
            return 0.0
        values = self._rows.values([term])
        low, high = self._domain.bounds(formula_of(term).program()) or (0.0, 0.0)
        return max(float(values.min()) - low, high - float(values.max()), 0.0)

    def wildness(self, fit: Fit) -> float:
        """What a model pays for terms that could throw a new row's prediction far off."""
        found, first, nats = fit.solution, self._limits.given, 0.0
        sizes = (np.abs(found.coefficients).max(axis=0) * found.scales)[1 + first :].tolist()
        for term, size in zip(fit.terms[first:], sizes, strict=True):
            if overshoot := size * self._overshoot(term) / self._rows.tolerable:
                nats += TUNED.wildness * log(max(overshoot, 1)) ** 2
        return nats

    def cost(self, fit: Fit, per_number: float) -> float:
        if (known := self._misfits.get(fit)) is None:
            known = self._misfits[fit] = self._misfit(fit)
        misfit, noisy_numbers = known
        return misfit + noisy_numbers * max(per_number, 0) + self.of_terms(fit.terms, per_number)

    def _misfit(self, fit: Fit) -> tuple[float, float]:
        """Return the part of the cost that no other model's prices change, and how many numbers
        more it pays for, since noisy rows overstate the evidence for some."""
        found, linear = fit.solution, slice(1, len(fit.terms) + 1)
        nats = self._rows.nats(found.left_out_loss) + self.wildness(fit)
        dispersion, numbers = self._rows.dispersion(fit), 0.0
        own = (one[linear].tolist() for one in (found.variances, found.sandwiches, found.kurtoses))
        searched = [*zip(fit.terms, *own, strict=True)][self._limits.given :]
        for term, variance, sandwich, kurtosis in searched:
            if variance > 0:
                inflation = sandwich / dispersion / variance
                if self._rows.family.mean_count:  # it has the same prior as the dispersion
                    inflation = 1 + (inflation - 1) * (1 - TUNED.counted_rows / self._rows.mass)
                nats += self.fragility(term, inflation, kurtosis)
                numbers += min(max(inflation, 1), MOST_INFLATION) - 1
        if self._rows.family.classes:
            # The ridge on a rare indicator's z-score does not keep its logit in bounds.
            rarities = np.maximum(found.kurtoses[linear] - NORMAL_KURTOSIS, 0)
            squares = np.square(found.coefficients[:, linear]).max(axis=0) * rarities
            nats += float(np.minimum(squares / (2 * TUNED.logit**2), TUNED.most_for_logit).sum())
        return nats + self._unshrinking(fit, dispersion), numbers

    def _unshrinking(self, fit: Fit, dispersion: float) -> float:
        """What is lost as the final model gives each table a coefficient, and so inflates it.

        With f its degrees of freedom and W its Wald statistic, that is f^2 / 2W.
        """
        found, nats = fit.solution, 0.0
        for term in fit.terms[self._limits.given :]:
            if term[-1].shape == "table":
                values, curvature = self._rows.values([term], fit.levels)[0], found.curvature[0]
                values -= (values * curvature).sum() / (curvature.sum() or 1)
                freedom = found.table_freedoms[term[-1].columns[0] - self._columns.inputs]
                wald = float((values * values * curvature).sum()) / dispersion
                nats += freedom * freedom / (2 * wald or 1)
        return nats


def _luck(rows: Rows, columns: int, used: int) -> float:
    """What the best of the other columns gains by chance as a wide table runs out of rows.

    With n rows, the best of p idle columns gains log(p) times n over the residual freedom, and
    the usual prices allow only for a part of log(p). A known dispersion has no such factor.
    """
    if rows.family.is_likelihood or rows.count >= WIDE * columns:
        return 0.0
    return (rows.count / max(rows.count - used - 3, 1) - TUNED.choice) * log(columns - used)


def _is_bent(factor: Factor) -> bool:
    """A step with no free knot is the complement of a column of two values."""
    return factor.shape not in STRAIGHT and (
        factor.shape not in STEPS or isinstance(factor.number, Free)
    )
