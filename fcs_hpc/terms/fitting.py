"""Fits every number of a model of terms on its loss. The work is done in kernels/terms/fit.h."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcs_hpc._core.evaluator import pack_table
from fcs_hpc._core.terms import Fitter, Solution, log
from fcs_hpc.terms.columns import Columns, Spread
from fcs_hpc.terms.form import (
    Factor,
    Free,
    Term,
    compiled,
    frozen,
    programs,
    value_of,
    with_numbers,
)
from fcs_hpc.terms.tuning import PROGNOSTIC, TUNED, Tuning
from fcs_hpc.types import Floats, Integers

ROUNDING, LEAST_LOSS = 1e-22, 1e-200
"""The share of the loss of a constant model that is only rounding."""
SEARCH_STEPS, SEARCH_NATS = 8, 0.1
MOST_RIDGES, RIDGE_FALL = 6, 10.0
FINAL_STEPS, FINAL_NATS = 100, 1e-3
LONG_SERIES = 1 << 18
LEAST_TABLE_FREEDOM, LEAST_SQUARES = 1e-3, 1e-20


class Family(NamedTuple):
    """A loss as the kernel knows it."""

    kernel: str
    option: float = 0.0
    classes: int = 0
    direction: int = 1
    """It is -1 if the first of two classes is the one that stated directions speak of."""
    has_baseline: bool = False
    is_sized: bool = False
    """Whether the weights are exposures or trials, which only say how exact each row is."""
    mean_count: float = 0.0
    """Of a row, if the target is a rate of counts. They give a hint of the dispersion."""

    @property
    def is_likelihood(self) -> bool:
        """Whether the loss is in nats as it is, with no dispersion to estimate."""
        return bool(self.classes) or self.has_baseline

    @property
    def tuned(self) -> Tuning:
        return PROGNOSTIC if self.kernel == "cox" else TUNED

    @property
    def outputs(self) -> int:
        return self.classes if self.kernel == "multinomial" else 1

    @property
    def has_log_link(self) -> bool:
        return self.kernel in ("poisson", "gamma", "tweedie")

    @property
    def is_fraction(self) -> bool:
        return self.kernel == "binomial"


@dataclass(frozen=True, eq=False)
class Model:
    """Terms with their fitted numbers, but for the coefficients."""

    terms: tuple[Term, ...]
    levels: Floats
    """The values of all tables, one after another."""
    table_ridges: Floats


@dataclass(frozen=True, eq=False)
class Fit(Model):
    solution: Solution
    ridges: Floats


class Rows:
    """Some rows of a table with their target, and the fitter that works on them.

    A regression's target has to be in a unit that brings it near 1.
    """

    def __init__(
        self,
        columns: Columns,
        table: Floats,
        bins: NDArray[np.uint8],
        target: Floats,
        weights: Floats,
        family: Family,
        chosen: Integers | None,
        clusters: Integers | None = None,
    ) -> None:
        """`table` and `bins` are by column. It copies the `chosen` rows. If that is None it takes
        all, and uses a packed `table` in place unless it is read-only, as a pool's loans are.

        `clusters` numbers the groups, or the stretches of time, whose rows may be alike.
        """
        self.table = np.require(table, None, "W") if chosen is None else pack_table(table.T, chosen)
        chosen = np.arange(len(target)) if chosen is None else chosen
        self.clusters = None if clusters is None else clusters[chosen]
        self.columns, self.family, self.count = columns, family, len(chosen)
        padded = np.append(chosen, chosen[-1:].repeat(self.table.shape[1] - self.count))
        weights = weights[padded]
        weights[self.count :] = 0
        # They add up to Kish's effective sample size, and so claim no more than they know.
        kish = weights.sum() / (weights * weights).sum()
        self.weights = weights * (self.count / weights.sum() if family.is_sized else kish)
        self.mass, self.target = float(self.weights.sum()), target[padded].astype(float)
        self.bins = bins.take(padded, axis=1)
        arrays = self.table, self.target, self.weights, self.bins, columns.centres
        self.fitter = Fitter(
            *arrays,
            columns.table_starts,
            count=self.count,
            loss=family.kernel,
            outputs=family.outputs,
            option=family.option,
        )
        self._floor, self._signal, self._hint = 0.0, 1.0, 0.0
        self._means: dict[Term, float] = {}
        tables = np.zeros(columns.table_starts[-1]), np.ones(len(columns.indicators))
        null = self._solved(Model((), *tables), np.zeros(0), self._first_eta(), True)
        assert null is not None
        self.null, self._floor = null, ROUNDING * null.solution.loss + LEAST_LOSS
        if not family.is_likelihood:
            self._signal = 2 * (null.solution.loss + self._floor) / null.solution.curvature.sum()
            self.mass *= self._informative_share(null.solution)
        if family.mean_count:
            mean = float((self.weights * self.target).sum()) / self.count
            self._hint = TUNED.counted_rows * mean / family.mean_count / 2
            self.mass += TUNED.counted_rows

    def _informative_share(self, null: Solution) -> float:
        """The mean loss understates the noise of a quantile, and of rows that are mostly 0. With
        only this share of the rows counted, it is the dispersion."""
        family, target = self.family, self.target[: self.count]
        if family.kernel == "quantile":  # as for logistic residuals
            return -sum(one * log(one) for one in (family.option, 1 - family.option))
        inside = (target > 0) & (target < (1 if family.is_fraction else math.inf))
        if not (family.has_log_link or family.is_fraction) or inside.all() or null.loss <= 0:
            return 1.0
        pearson = float((null.slope**2 / np.maximum(null.curvature, LEAST_LOSS)).sum())
        return min(max(2 * null.loss / (pearson + LEAST_LOSS), float(inside.mean())), 1.0)

    def subset(self, chosen: Integers, weights: Floats | None = None) -> "Rows":
        weights = self.weights if weights is None else weights
        arrays = self.table, self.bins, self.target, weights
        return Rows(self.columns, *arrays, self.family, chosen, self.clusters)

    def design_effect(self, values: Floats) -> float:
        """By what factor the clusters raise the variance of a sum of these centred values."""
        assert self.clusters is not None
        sums = np.bincount(self.clusters, values)
        return float(np.square(sums).sum() / (np.square(values).sum() or 1))

    def _first_eta(self) -> Floats:
        mean = float((self.weights * self.target).sum()) / self.mass
        start = (
            log(mean or 1) if self.family.has_log_link else mean * (not self.family.is_likelihood)
        )
        return np.full((self.family.outputs, len(self.target)), start)

    def nats(self, loss: float) -> float:
        """The negative log-likelihood, for a regression at its best dispersion."""
        if self.family.is_likelihood:
            return loss
        return self.mass / 2 * log(max(loss + self._hint, self._floor))

    def dispersion(self, fit: Fit) -> float:
        if self.family.is_likelihood:
            return 1.0
        losses = max(fit.solution.loss + fit.solution.left_out_loss, 0) + 2 * self._hint
        return (losses + self._floor) / self.mass

    @cached_property
    def tolerable(self) -> float:
        """By how much a linear predictor may be off before a prediction is absurd."""
        if self.family.is_likelihood:
            return TUNED.tolerable_logit
        return (
            TUNED.tolerable_log
            if self.family.has_log_link
            else TUNED.tolerable * math.sqrt(self._signal)
        )

    def is_exact(self, fit: Fit) -> bool:
        """Whether only the rounding of the target is left."""
        return not self.family.is_likelihood and fit.solution.loss <= self._floor

    def ridge(self, fit: Fit) -> float:
        """A normal prior on the coefficient of a z-score, as wide as the target's own spread."""
        width = self.family.tuned.logit_width if self.family.is_likelihood else TUNED.width
        if self.family.tuned is PROGNOSTIC:
            slopes = fit.solution.coefficients[0, 1:]
            slopes = slopes[fit.solution.variances[1 : 1 + len(slopes)] > 0]  # a table has none
            width = max(width, math.sqrt(np.square(slopes).sum() / max(len(slopes), 1)))
        return self.dispersion(fit) / (self._signal * width * width)

    def fit(
        self,
        model: Model,
        near: Fit,
        *,
        ridges: Floats | None = None,
        exactly: bool = False,
        moves_numbers: bool = True,
    ) -> Fit | None:
        """Start from the predictions of a `near` model. Return None if a term is not finite."""
        if not moves_numbers:
            model = Model(tuple(map(frozen, model.terms)), model.levels, model.table_ridges)
        if ridges is not None:
            return self._solved(model, ridges, near.solution.eta, exactly)
        # The ridge follows the noise, and so must not itself be all the noise that is left.
        for _ in range(MOST_RIDGES):
            ridge = self.ridge(near)
            fit = self._solved(model, np.full(len(model.terms), ridge), near.solution.eta, exactly)
            if fit is None or self.ridge(fit) > ridge / RIDGE_FALL:
                break
            model, near = self.reshrunk(fit), fit
        return fit

    def _solved(self, model: Model, ridges: Floats, eta: Floats, exactly: bool) -> Fit | None:
        numbers = [number for term in model.terms for number in compiled(term).numbers]
        steps, nats = (FINAL_STEPS, FINAL_NATS) if exactly else (SEARCH_STEPS, SEARCH_NATS)
        enough = (
            (0.0, nats)
            if self.family.is_likelihood
            else (2 * nats / self.mass, self._floor / self.mass)
        )
        tables = model.levels, model.table_ridges
        found = self.fitter.fit(
            programs(model.terms), len(numbers), ridges, *tables, eta, *enough, steps
        )
        if found is None or not np.isfinite(found.left_out_loss):
            return None
        terms = model.terms
        if numbers:
            values = zip(found.values.tolist(), numbers, strict=True)
            moved = (Free(value, old.lower, old.upper) for value, old in values)
            terms = tuple(with_numbers(t, moved) if compiled(t).numbers else t for t in terms)
        return Fit(terms, found.levels, model.table_ridges, found, ridges)

    def reshrunk(self, fit: Fit) -> Model:
        """One step of empirical Bayes for each table's ridge, by MacKay's update."""
        ridges, starts = fit.table_ridges.copy(), self.columns.table_starts
        for t in np.flatnonzero(fit.solution.table_freedoms).tolist():
            values = fit.levels[starts[t] : starts[t + 1]]
            freedom = max(fit.solution.table_freedoms[t], LEAST_TABLE_FREEDOM)
            if squares := float(np.square(values - values.mean()).sum()):
                ridges[t] = self.dispersion(fit) * freedom / squares
        return replace(fit, table_ridges=ridges)

    def screen(
        self, parents: bytes, count: int, output: int, columns: NDArray[np.int32]
    ) -> tuple[Floats, NDArray[np.uint8]]:
        observed = TUNED.observed_share * bool(self.family.is_likelihood)
        return self.fitter.screen(parents, count, output, observed, columns)

    def values(self, terms: Sequence[Term], levels: Floats | None = None) -> Floats:
        """Return a padded row of values for each term."""
        levels = self.null.levels if levels is None else levels
        return self.fitter.values(programs(terms), len(terms), levels)

    def mean(self, term: Term) -> float:
        """Return about the mean of a term that has no table."""
        if term not in self._means:
            with np.errstate(all="ignore"):
                mean = float(self.values([term]).sum()) / len(self.target)
            self._means[term] = mean if math.isfinite(mean) else 0.0
        return self._means[term]

    def spread(self, factor: Factor) -> Spread:
        """The spread of what a factor's shape is taken of."""
        if len(factor.columns) == 1:
            return self.columns.spreads[factor.columns[0]]
        spread = Spread.of(self.values([(factor.shaped("line"),)])[0, : self.count])
        # A root has to be defined for every combination of the columns, and not just for the rows.
        lows = [self.columns.spreads[j].low for j in factor.columns]
        is_positive = min(*lows, *map(value_of, factor.weights)) >= 0
        return spread._replace(low=lows[0] if is_positive else min(spread.low, -spread.deviation))

    def slopes(self, fit: Fit) -> list[float]:
        """The coefficients of the prediction that stated directions speak of."""
        return list((fit.solution.coefficients[-1, 1:] * self.family.direction).tolist())

    def novelty(self, terms: Sequence[Term], levels: Floats) -> float:
        """Return the share of the last term's variance that the others leave."""
        with np.errstate(all="ignore"):
            left = self.z_scores(terms, levels)
            for k in range(len(terms) - 1):
                project_out(left, k)
        return float(np.square(left[-1]).mean())

    def z_scores(self, terms: Sequence[Term], levels: Floats) -> Floats:
        """They ignore the weights, and are 0 for a constant."""
        values = self.values(terms, levels)[:, : self.count]
        with np.errstate(all="ignore"):
            sizes = np.maximum(values.max(axis=1), -values.min(axis=1))
            values -= values[:, :1].copy()
            values /= sizes[:, None]
            values -= values.sum(axis=1, keepdims=True) / self.count
            deviations = np.sqrt(dots(values) / self.count)
            values /= deviations[:, None]
        values[~(deviations > 0)] = 0
        return values

    def predictors(self, fit: Fit) -> Floats:
        """Return the linear predictors of a model that was fitted on other rows."""
        found = fit.solution
        eta = np.repeat(found.coefficients[:, :1], len(self.target), axis=1)
        with np.errstate(all="ignore"):
            for j, values in enumerate(self.values(fit.terms, fit.levels), 1):
                eta += found.coefficients[:, j, None] * (
                    (values - found.centres[j]) * found.scales[j]
                )
        return eta


def project_out(series: Floats, k: int) -> None:
    """Take from each series after the k-th its projection on that one."""
    if (squares := float(np.square(series[k]).sum())) >= LEAST_SQUARES * series.shape[1]:
        for block in _blocks(series[k + 1 :]):
            block -= (dots(block, series[k]) / squares)[:, None] * series[k]


def dots(series: Floats, other: Floats | None = None) -> Floats:
    """Return each one's product with another, or with itself. BLAS's bits differ by machine."""
    return np.concatenate(
        [(one * (one if other is None else other)).sum(axis=1) for one in _blocks(series)]
    )


def _blocks(series: Floats) -> list[Floats]:
    """Long series go one at a time, so that no copy of them all is made."""
    return [series] if series.size < LONG_SERIES else [*series[:, None]]
