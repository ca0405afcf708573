"""Cox's partial likelihood of censored times, with Efron's ties, scored by Harrell's C."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fcs_hpc.losses.base import BaselineLoss, Nats, Pointwise, Total
from fcs_hpc.losses.links import Link
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers

FLOOR, WIDEST_LOG = 0.25, 300.0


class LogHazard(Link):
    """The prediction is the logarithm of a row's hazard, relative to the mean training row's."""

    name = "hazard"


@dataclass(frozen=True, eq=False)
class Hazard(LogHazard):
    """It has Breslow's estimate of the cumulative hazard where the linear predictor is 0."""

    times: Floats
    """Those of the events, and the end of the follow-up."""
    hazards: Floats

    def at(self, times: Any) -> Floats:
        return np.asarray(np.append(0, self.hazards)[self.times.searchsorted(times, "right")])

    def survival(self, raw: Floats, times: Any) -> Floats:
        """Return the probability of no event by each time, as (rows, times)."""
        return np.exp(-np.outer(np.exp(raw.clip(max=WIDEST_LOG)), self.at(times)))


class CoxLoss(BaselineLoss):
    name, ridge_name, metric = "partial likelihood deviance", "ridge Cox", "C"
    kernel, predicts = "cox", "log relative hazard"
    link = LogHazard()
    nats = Nats(0.25, 1.2, 0.15, 1.5)

    def kernel_target(self, response: Response) -> Floats:
        return _places(response).astype(np.float64)

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        sets, weights = _RiskSets(response, raw), response.unit_weights
        expected = sets.expected(sets.weights) / weights
        return Pointwise(sets.losses() / weights, expected - sets.events, expected)

    def total(self, response: Response, raw: Floats) -> Total:
        return _RiskSets(response, raw).total(1.0)

    def fitted_link(self, response: Response, raw: Floats) -> Hazard:
        times, at = np.unique(response.target, return_inverse=True)
        risks = response.unit_weights * np.exp(raw.clip(-WIDEST_LOG, WIDEST_LOG))
        events = np.bincount(at, response.unit_weights * _events(response))
        kept = np.append(events[:-1] > 0, True)
        return Hazard(times[kept], np.cumsum(events / _from_here_on(np.bincount(at, risks)))[kept])

    def proportionality(self, response: Response, raw: Floats, columns: Floats) -> list[float]:
        """This is Grambsch and Therneau's score test of coefficients that change with time.

        Time counts as the share of rows that have had their event, as in R's cox.zph.
        """
        from scipy.special import chdtrc

        sets, (times, survival) = _RiskSets(response, raw), kaplan_meier(response)
        clock = 1 - np.append(1, survival)[times.searchsorted(response.target)]
        totals = [sets.total(clock**power) for power in range(3)]
        plain, mixed, squared = (
            columns.T @ np.column_stack([*map(one.hessian_times, columns.T)]) for one in totals
        )
        shares = mixed @ np.linalg.pinv(plain, hermitian=True)
        scores = columns.T @ totals[1].gradient - shares @ (columns.T @ totals[0].gradient)
        variance = (squared - shares @ mixed) * np.mean(response.unit_weights**2)
        whole = scores @ np.linalg.pinv(variance, hermitian=True) @ scores
        freedom = np.linalg.matrix_rank(variance, hermitian=True)
        return [*chdtrc(1, scores**2 / np.diag(variance)).tolist(), float(chdtrc(freedom, whole))]

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        """The risk sets are those of these rows alone."""
        return 2 * float(_RiskSets(response, model.predict(columns)).losses().mean())

    def score(self, model: Any, columns: Floats, response: Response) -> float:
        return concordance(response, model.predict(columns))

    def metrics(self, model: Any, columns: Floats, response: Response) -> dict[str, float]:
        return {}

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        return 0.0, FLOOR


class _RiskSets:
    """Each event has a risk set. The k-th of d tied ones keeps k / d of the tied rows in it."""

    def __init__(self, response: Response, raw: Floats) -> None:
        self.events, self._places = _events(response), _places(response)
        self._own, self._raw = response.unit_weights, (raw - raw.max()).clip(-WIDEST_LOG)
        self._risks, counts = self._own * np.exp(self._raw), np.bincount(self._places)
        earlier = (np.cumsum(counts) - counts)[self._places]
        self._tied = counts[self._places]
        self._kept = (np.argsort(np.argsort(self._places)) - earlier + 1) / self._tied
        self.weights = self.events * np.bincount(self._places, self._own)[self._places] / self._tied
        self._sizes = self._sums(self._risks)

    def _sums(self, values: Floats) -> Floats:
        """Return the sum of the rows' values in each row's risk set."""
        tied = np.bincount(self._places, values)
        later = np.append(_from_here_on(tied)[1:], 0)
        return later[self._places] + self._kept * tied[self._places]

    def expected(self, amounts: Floats) -> Floats:
        """Share out an amount for each risk set among its rows, by their risks."""
        jumps = amounts / self._sizes
        earlier = np.append(0, np.cumsum(np.bincount(self._places, jumps)))[:-1]
        return self._risks * (earlier + np.bincount(self._places, jumps * self._kept))[self._places]

    def losses(self) -> Floats:
        """They are weighted, and add up to 0 where each event is certain to come next."""
        least = np.where(self.events > 0, self._kept * self._tied * self.weights, 1)
        return self.weights * np.log(self._sizes / least) - self.events * self._own * self._raw

    def total(self, factors: Floats | float) -> Total:
        """The derivatives weigh each event by its factor too."""
        amounts = self.weights * factors
        expected = self.expected(amounts)

        def hessian_times(step: Floats) -> Floats:
            means = self._sums(self._risks * step) / self._sizes
            return expected * step - self.expected(amounts * means)

        gradient = expected - self.events * self._own * factors
        return Total(float(self.losses().sum()), gradient, hessian_times)


def concordance(response: Response, predicted: Floats) -> float:
    """Return Harrell's C: how often, of two rows, the one with the earlier event has more risk.

    A pair whose risks differ is counted at the highest bit in which their ranks do.
    """
    places, ranks = _places(response), np.unique(predicted, return_inverse=True)[1]
    weights = np.ones(len(ranks)) if response.weights is None else response.weights
    firsts, width = weights * _events(response), int(places.max()) + 1

    def pairs(groups: Integers, earlier: Floats, later: Floats) -> float:
        keys = groups * width + places
        keys = keys[order := np.argsort(keys)]
        sums = np.append(0, np.cumsum(later[order]))
        ends, starts = keys.searchsorted([(keys // width + 1) * width, keys + 1])
        return float(earlier[order] @ (sums[ends] - sums[starts]))

    right = pairs(ranks, firsts, weights) / 2
    for bit in range(int(ranks.max()).bit_length()):
        is_higher = ranks >> bit & 1
        right += pairs(ranks >> bit + 1, firsts * is_higher, weights * (1 - is_higher))
    return right / (pairs(0 * ranks, firsts, weights) or np.nan)


def kaplan_meier(response: Response) -> tuple[Floats, Floats]:
    """Return the distinct times, and the share of rows that is left after each."""
    times, at = np.unique(response.target, return_inverse=True)
    events = np.bincount(at, response.unit_weights * _events(response))
    shares: Floats = 1 - events / _from_here_on(np.bincount(at, response.unit_weights))
    return times, shares.cumprod()


def _events(response: Response) -> Floats:
    assert response.event is not None
    return response.event


def _places(response: Response) -> Integers:
    """Return twice the rank of each time, plus 1 if it is censored and so outlasts an event."""
    return 2 * np.unique(response.target, return_inverse=True)[1] + (_events(response) == 0)


def _from_here_on(values: Any) -> Floats:
    return np.cumsum(values[::-1])[::-1]
