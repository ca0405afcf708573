"""The numbers of a fitted learner, in the units of its own columns and target."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fcs_hpc.learners.model import Model
from fcs_hpc.losses.cox import Hazard
from fcs_hpc.losses.links import LinkName
from fcs_hpc.losses.ordinal import Thresholds
from fcs_hpc.model.expanding import to_step
from fcs_hpc.types import Constant, Floats, Target

FAR = 1000
"""A column that lies so many times its range from zero is counted from an origin of its own."""
NOISE = 0.01
"""A number below this share of its step is printed as 0."""
FEWEST_DIGITS, BAYES_DIGITS = 4, 6


@dataclass(frozen=True)
class Estimates:
    """What the training rows say of a linear model's numbers."""

    constants: list[Constant]
    """Each score's intercept and coefficients, and then the numbers inside the formulas."""
    steps: list[list[float]]
    """For each score, how coarsely its level and each slope may be printed."""
    shares: list[float]
    """Each output's share of what the model explains."""
    proportionality: list[float] = field(default_factory=list)
    """Of a Cox model: the p-value of a constant hazard ratio for each output, and then for all."""


@dataclass(frozen=True, eq=False)
class Linear:
    """Each score is `level + slopes @ (columns - origins)`.

    There is one score, or one for each of over two classes. With two it is the second's log-odds.
    """

    link: LinkName
    levels: Floats
    slopes: Floats
    """(scores, columns)."""
    origins: Floats
    """0, but for a column such as a timestamp, where the intercept would drown the slope."""
    reaches: Floats
    """How far each column gets from its origin in the training rows."""
    tolerance: float
    """How much the rounding of the printed numbers may change a score there."""
    baseline: Hazard | Thresholds | None = None
    """The link of a Cox model or of grades, which has numbers of its own."""

    @classmethod
    def of(cls, model: Model, columns: Floats, target: Target) -> Self:
        """`columns` and `target` are the rows that it was fitted on."""
        link, estimator = model.config.link, model.estimator
        assert link is not None
        origins = np.zeros(1) if model.config.as_is else np.array([*map(_origin, columns.T)])
        score = getattr(estimator, "decision_function", estimator.predict)
        levels = np.ravel(score(model.scaler.apply(origins[None])))
        slopes = np.atleast_2d(estimator.coef_) * model.scaler.factors
        tolerance = 1e-4
        if link in ("identity", "floored"):
            levels, slopes = levels / model.factor + model.shift, slopes / model.factor
            spread = _mean_size(target - target.mean()) or _mean_size(target)
            residual = _mean_size(target - model.predict(columns))
            tolerance = min(2e-4 * spread, max(1e-3 * residual, 1e-9 * spread))
        elif link == "log":
            levels = levels - math.log(model.factor)
            with np.errstate(all="ignore"):
                residual = _mean_size(target / model.predict(columns) - 1)
            tolerance = min(tolerance, max(1e-3 * residual, 1e-7))
        baseline = estimator.link if model.config.linear_loss.has_baseline else None
        if isinstance(baseline, Thresholds):  # by custom they hold the intercept
            baseline, levels = (
                Thresholds(baseline.thresholds - levels, baseline.grades),
                np.zeros(1),
            )
        reaches = np.abs(columns - origins).max(axis=0)
        return cls(link, levels, slopes, origins, reaches, tolerance, baseline)

    @property
    def intercept(self) -> float | Floats:
        """Of the columns as they are, in scikit-learn's shape."""
        intercepts = self.levels - (self.slopes * self.origins).sum(axis=1)
        return np.asarray(intercepts) if self.link == "logit" else float(intercepts[0])

    @property
    def coef(self) -> Floats:
        """In scikit-learn's shape."""
        return np.array(self.slopes if self.link == "logit" else self.slopes[0])

    def scores(self, columns: Floats) -> Floats:
        """(rows, scores). Not by BLAS, whose last digits depend on the other rows."""
        scores = np.tile(self.levels, (len(columns), 1))
        for column, origin, slopes in zip(columns.T, self.origins, self.slopes.T, strict=True):
            scores += (column - origin)[:, None] * slopes
        return scores

    def to_steps(self, steps: Sequence[Sequence[float]]) -> Self:
        """Round the numbers as their errors allow. One that is only an exact fit's noise is 0."""
        numbers = np.column_stack([self.levels, self.slopes])
        rounded = np.vectorize(to_step)(numbers, steps) * (
            np.abs(numbers) >= NOISE * np.array(steps)
        )
        return replace(self, levels=rounded[:, 0] + 0.0, slopes=rounded[:, 1:] + 0.0)

    def rounded(self) -> Self:
        """As it is printed."""
        step = self.tolerance / math.sqrt(len(self.origins) + 1)
        with np.errstate(all="ignore"):
            slopes = _rounded(self.slopes, step / self.reaches)
        return replace(self, levels=_rounded(self.levels, step), slopes=slopes)


@dataclass(frozen=True, eq=False)
class Bayes:
    """Gaussian naive Bayes. Each class's score is the logarithm of its prior times its density."""

    priors: Floats
    means: Floats
    deviations: Floats
    """Both are (classes, columns). A variance can overflow where its root does not."""

    @classmethod
    def of(cls, model: Model) -> Self:
        estimator, scaler = model.estimator, model.scaler
        return cls(
            np.exp(estimator.log_priors_),
            estimator.means_ / scaler.factors + scaler.shifts,
            np.sqrt(estimator.variances_) / scaler.factors,
        )

    @property
    def variances(self) -> Floats:
        with np.errstate(over="ignore"):
            return self.deviations**2

    @property
    def levels(self) -> Floats:
        """Each class's score at its own means."""
        return np.asarray(np.log(self.priors) - np.log(self.deviations).sum(axis=1))

    def scores(self, columns: Floats) -> Floats:
        """(rows, classes)."""
        distances = [
            (((columns - means) / deviations) ** 2).sum(axis=1)
            for means, deviations in zip(self.means, self.deviations, strict=True)
        ]
        return self.levels - np.column_stack(distances) / 2

    def rounded(self) -> Self:
        """As it is printed."""
        share = 10.0 ** (1 - BAYES_DIGITS)
        return type(self)(
            _rounded(self.priors, share * self.priors),
            _rounded(self.means, share * self.deviations),
            _rounded(self.deviations, share * self.deviations),
        )


def _origin(column: Floats) -> float:
    lowest, highest = float(column.min()), float(column.max())
    middle, width = lowest / 2 + highest / 2, highest - lowest
    if not 0 < FAR * width < abs(middle):
        return 0.0
    return round(middle, -math.floor(math.log10(width)))


def _mean_size(values: Floats) -> float:
    return float(np.nan_to_num(np.abs(values) / len(values)).sum())


def _rounded(values: Floats, steps: Floats | float) -> Floats:
    """Each value to within half its step: 0 if that will do, and else four digits or more."""

    def shortest(value: float, step: float) -> float:
        if abs(value) <= step / 2:
            return 0.0
        forms = (float(f"{value:.{digits}g}") for digits in range(FEWEST_DIGITS, 18))
        return next((form for form in forms if abs(form - value) <= step / 2), value)

    return np.asarray(np.vectorize(shortest, otypes=[float])(values, steps))
