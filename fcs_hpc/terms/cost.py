"""What a model costs, in nats: how badly it predicts left-out rows, and the price of its form."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.terms import log
from fcs_hpc.terms.columns import Columns
from fcs_hpc.terms.fitting import Fit, Rows
from fcs_hpc.terms.form import HINGES, STEPS, Factor, Free, Term
from fcs_hpc.terms.priors import TUNED


class Price(NamedTuple):
    nats: float
    sources: frozenset[int]
    links: int
    """How many columns it joins, if more than one."""
    numbers: int


class Prior:
    def __init__(self, columns: Columns) -> None:
        self.columns = columns
        count = len(set(columns.sources))
        steps = (max(0.0, log((count - m) / (m + 1))) for m in range(count))
        self._links = [TUNED["pair"] * log(m) for m in range(count + 1)]
        self._choices = (TUNED["choice"] * np.cumsum([0.0, *steps])).tolist()
        self._categories = {
            j: TUNED["indicator"] * log(max(1, sum(i >= 0 for i in own) - 1))
            for own in columns.indicators
            for j in own
        }
        self.of_term = cache(self._of_term)

    def _of_factor(self, factor: Factor) -> float:
        is_free, shape = isinstance(factor.number, Free), factor.shape
        nats = sum(TUNED["weight"] if isinstance(w, Free) else 0 for w in factor.weights)
        nats += TUNED["sum"] * len(factor.weights)
        if shape == "power":
            return nats + TUNED["free_power" if is_free else "power"] + 0.3 * (factor.value not in (2, 0.5, -1))
        if shape == "log":
            return nats + TUNED["log"] + (0.7 if is_free else 0.2 if factor.number else 0)
        if shape == "line":
            return nats + self._categories.get(factor.columns[0], 0.0)
        if shape in STEPS and self.columns.spreads[factor.columns[0]].distinct == 2:
            return nats + 0.3
        if shape in HINGES + STEPS:
            places = log(self.columns.spreads[factor.columns[0]].distinct)
            return nats + (TUNED["step"] + TUNED["step_places"] * places if shape in STEPS else TUNED["hinge"])
        return nats + TUNED.get(shape, 0)

    def _of_term(self, term: Term) -> Price:
        used = [self.columns.sources[j] for one in term for j in one.columns]
        nats = sum(map(self._of_factor, term)) + TUNED["product"] * (len(term) - 1) ** 2
        if len(term) > 1:
            nats += TUNED["bent"] * sum(one.shape not in ("line", "table") for one in term) * 0.5
        numbers = sum(isinstance(n, Free) for one in term for n in (*one.weights, one.number))
        numbers += sum(one.shape in STEPS for one in term)
        return Price(nats, frozenset(used), len(used) if len(used) > 1 else 0, numbers + 1)

    def of_terms(self, terms: Sequence[Term], occam: float) -> float:
        nats, links, numbers = 0.0, 0, 0
        alone: set[int] = set()
        joined: set[int] = set()
        for price in map(self.of_term, terms):
            nats += price.nats
            links += price.links
            numbers += price.numbers
            (joined if price.links else alone).update(price.sources)
        used = len(alone | joined)
        nats += occam * numbers + TUNED["orphan"] * (used - len(alone))
        return nats + links * self._links[used] + self._choices[used]


def occam(rows: Rows, fit: Fit) -> float:
    """What a number costs beyond the one nat that leaving rows out charges for it."""
    explained = rows.nats(rows.null.solution.left_out_loss) - rows.nats(fit.solution.left_out_loss)
    evidence = 2 * max(explained, 0) / max(len(fit.terms), 1)
    return TUNED["occam"] * max(0.0, log(1 + evidence) / 2 - 1)


def fragility(rows: Rows, price: float, inflation: float, kurtosis: float) -> float:
    """What a term of this price pays for resting on few rows, or on noisy ones."""
    thinness = TUNED["support"] * (kurtosis - 3) / rows.mass
    nats = TUNED["sandwich"] * (min(max(inflation, 1), 10) - 1) * price
    return nats + (TUNED["thin"] * log(thinness) if price and thinness > 1 else 0)


def cost(rows: Rows, prior: Prior, fit: Fit, per_number: float) -> float:
    found, linear = fit.solution, slice(1, len(fit.terms) + 1)
    nats = rows.nats(found.left_out_loss) + prior.of_terms(fit.terms, per_number)
    dispersion = rows.dispersion(fit)
    own = (one[linear].tolist() for one in (found.variances, found.sandwiches, found.kurtoses))
    for term, variance, sandwich, kurtosis in zip(fit.terms, *own, strict=True):
        if variance > 0:
            inflation = sandwich / dispersion / variance
            nats += fragility(rows, prior.of_term(term).nats, inflation, kurtosis)
    return nats
