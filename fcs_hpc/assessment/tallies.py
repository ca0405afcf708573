"""Scores from sums that can be added over resamples, with errors that allow for their overlap.

A score of each small fold alone would be biased, so a round's folds are pooled. Stretches of time
are not: a model that only follows the drift from one to the next would get credit for it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fcs_hpc.assessment.intervals import Estimate
from fcs_hpc.assessment.predictions import Predictions
from fcs_hpc.table import Dataset
from fcs_hpc.types import Floats

Tally = list[float]


@dataclass(frozen=True)
class Tallier:
    metric: str
    labels: tuple
    centre: float
    unit: float
    """These two keep the squares of a target in range."""
    drifts: bool = False
    """Whether the folds are stretches of time."""

    @classmethod
    def of(cls, metric: str, training: Dataset, drifts: bool = False) -> Self:
        centre, unit = float(np.median(training.target)), float(np.ptp(training.target)) or 1.0
        return cls(metric, training.labels, centre, unit, drifts)

    def tally(self, predictions: Predictions) -> Tally:
        """The rows' weight, the loss times it, and then what the score needs."""
        target, weights = predictions.target, predictions.response.weights
        weights = np.ones(len(target)) if weights is None else weights
        total = float(weights.sum())
        sums: list[Any]
        if self.metric == "R2":
            with np.errstate(over="ignore"):
                offsets = (target - self.centre) / self.unit
                errors = np.clip((target - predictions.values) / self.unit, -1e50, 1e50)
                sums = [weights @ part for part in (offsets, offsets**2, errors**2)]
        elif self.metric == "macro-F1":
            true, guessed = (
                part[:, None] == np.array(self.labels) for part in (target, predictions.values)
            )
            sums = [*weights @ true, *weights @ guessed, *weights @ (true & guessed)]
        else:
            sums = [total * predictions.score()]
        return [total, total * predictions.loss(), *map(float, sums)]

    def score(self, tallies: Floats) -> float:
        """Return the score of some folds together. `tallies` has a row for each."""
        parts = tallies if self.drifts else tallies.sum(axis=0, keepdims=True)
        totals, sums = parts[:, 0], parts[:, 2:]
        if self.metric == "R2":  # the variation is that about each part's own mean
            variation = np.sum(sums[:, 1] - sums[:, 0] ** 2 / totals)
            return float(1 - sums[:, 2].sum() / variation) if variation > 0 else math.nan
        if self.metric == "macro-F1":
            return float(np.average([*map(_macro_f1, sums)], weights=totals))
        return float(sums[:, 0].sum() / totals.sum())

    @staticmethod
    def loss(tallies: Floats) -> float:
        return float(tallies[:, 1].sum() / tallies[:, 0].sum())


def _macro_f1(sums: Floats) -> float:
    support, chosen, correct = np.reshape(sums, (3, -1))
    return float(np.mean(2 * correct[support > 0] / (support + chosen)[support > 0]))


@dataclass(frozen=True)
class Rounds:
    """The resamples that have an answer."""

    round_of: Sequence[int]
    held_to_trained: float
    """The ratio of their rows."""
    distinct: float = 1.0
    """The share of them that has held-out rows of its own. The others only repeat a search."""

    def estimate(self, statistic: Callable[..., float], *tallies: Sequence[Tally]) -> Estimate:
        """`statistic` takes some folds' tallies of each kind. Each kind has one for each resample.

        The value is the median over rounds, so that one wild formula among hundreds does not
        decide it. The error is Nadeau and Bengio's, (1 / N + held / trained) s^2, where s^2 is the
        variance between the folds of a round, by their jackknife pseudo-values. N and the degrees
        of freedom count a fold only once, however often it is searched.
        """
        kinds, round_of = [np.array(kind) for kind in tallies], np.array(self.round_of)
        values, variances, freedom = [], [], 0

        def pooled(members: np.ndarray) -> float:
            return statistic(*(kind[members] for kind in kinds))

        with np.errstate(all="ignore"):
            for number in np.unique(round_of):
                members = np.flatnonzero(round_of == number)
                if math.isnan(value := pooled(members)):
                    continue
                values.append(value)
                if len(members) > 1:
                    without = [pooled(members[members != one]) for one in members]
                    variances.append((len(members) - 1) ** 2 * np.var(without, ddof=1))
                    freedom += len(members) - 1
            if not variances:
                return Estimate(float(np.median(values)) if values else math.nan, math.nan, 1)
            folds = self.distinct * len(round_of)
            variance = (1 / folds + self.held_to_trained) * np.median(variances)
            freedom = max(1, min(round(self.distinct * freedom), round(folds) - 1))
            return Estimate(float(np.median(values)), math.sqrt(variance), freedom)
