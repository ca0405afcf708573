"""The log-loss of ordered classes under proportional odds: P(grade <= k) = expit(t_k - raw)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fcs_hpc.losses.base import BaselineLoss, Pointwise, Total
from fcs_hpc.losses.links import TINY, Logit
from fcs_hpc.losses.log_loss import LogLoss
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers

MOST_STEPS, SETTLED = 100, 1e-7


class CumulativeLogit(Logit):
    name = "cumulative"  # type: ignore[assignment]


@dataclass(frozen=True, eq=False)
class Thresholds(CumulativeLogit):
    thresholds: Floats
    """There is one between each two grades."""
    grades: Integers
    """From the lowest grade up, their positions among the sorted classes."""

    def inverse(self, raw: Floats) -> Floats:
        return super().inverse(self.class_scores(raw))

    def class_scores(self, raw: Floats) -> Floats:
        """Return the logarithm of each sorted class's probability, as (rows, classes)."""
        lower, upper, levels = _ends(self.thresholds)
        scores = levels - _tails(raw[:, None], lower, upper)
        return scores[:, np.argsort(self.grades)]

    def class_texts(self, raw: str, softplus: str, number: Callable[[float], str]) -> list[str]:
        """Return the same as code. `softplus` is a language's form of log(1 + exp({0}))."""
        texts = [number(level) for level in _ends(self.thresholds)[2].tolist()]
        for k, threshold in enumerate(map(number, self.thresholds.tolist())):
            texts[k] += " - " + softplus.format(f"({raw} - ({threshold}))")
            texts[k + 1] += " - " + softplus.format(f"({threshold} - {raw})")
        return [texts[k] for k in np.argsort(self.grades)]


class OrdinalLoss(BaselineLoss, LogLoss):
    """The response's class numbers are in the order of the grades."""

    ridge_name, kernel = "ridge ordinal", "ordinal"
    link = CumulativeLogit()

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        return _Grades(response, raw).pointwise()

    def total(self, response: Response, raw: Floats) -> Total:
        grades, weights = _Grades(response, raw), response.unit_weights
        losses, gradient, hessian = grades.pointwise()

        def hessian_times(step: Floats) -> Floats:
            return weights * hessian * step - grades.spread(grades.inverse @ grades.sums(step))

        return Total(float(weights @ losses), weights * gradient, hessian_times)

    def fitted_link(self, response: Response, raw: Floats) -> Thresholds:
        labels = response.labelled[np.unique(response.target, return_index=True)[1]]
        return Thresholds(_Grades(response, raw).thresholds, np.argsort(np.argsort(labels)))

    def baseline_slopes(
        self, response: Response, raw: Floats, columns: Floats
    ) -> tuple[Floats, Floats]:
        grades = _Grades(response, raw)
        sums = np.column_stack([*map(grades.sums, columns.T)])
        return grades.inverse @ sums, np.diag(grades.inverse)


class _Grades:
    """The best thresholds for some rows' linear predictors, by Newton's method."""

    def __init__(self, response: Response, raw: Floats) -> None:
        self._codes = np.unique(response.target, return_inverse=True)[1]
        self._raw, self._weights = raw, response.unit_weights
        self._masses = np.bincount(self._codes, self._weights)
        below = np.cumsum(self._masses)
        self.thresholds = np.log(below[:-1] / (below[-1] - below[:-1])) + raw.mean()
        step = self._newton_step()
        for _ in range(MOST_STEPS):
            # No threshold moves by over 1, and no gap shrinks by over a half.
            sizes = np.append(np.abs(step), -2 * np.diff(step) / np.diff(self.thresholds))
            self.thresholds = self.thresholds + step / sizes.max(initial=1)
            step = self._newton_step()
            if not sizes.max(initial=0) > SETTLED:
                break

    def _newton_step(self) -> Floats:
        from scipy.special import expit

        lower, upper, _ = _ends(self.thresholds)
        self._above = expit(self._raw - upper[self._codes])
        self._under = expit(lower[self._codes] - self._raw)
        self._bends = [self._weights * p * (1 - p) for p in (self._above, self._under)]
        apart = 1 / np.expm1(upper - lower)
        ups, downs = (
            np.bincount(self._codes, self._weights * p) + self._masses * apart
            for p in (self._above, self._under)
        )
        gaps = np.diff(np.eye(len(apart))[:, :-1], axis=0, prepend=0)
        hessian = gaps.T * (self._masses * apart * (1 + apart)) @ gaps
        self.inverse = np.linalg.inv(hessian + np.diag(self.sums(np.ones(1)) + TINY))
        return np.asarray(self.inverse @ (ups[:-1] - downs[1:]))

    def sums(self, values: Floats) -> Floats:
        """For each threshold, sum the values by the curvature that it shares with their rows."""
        ups, downs = (np.bincount(self._codes, bend * values) for bend in self._bends)
        return np.asarray(ups[:-1] + downs[1:], np.float64)

    def spread(self, values: Floats) -> Floats:
        """This is the transpose of `sums`."""
        padded = np.pad(values, 1)
        return self._bends[0] * padded[self._codes + 1] + self._bends[1] * padded[self._codes]

    def pointwise(self) -> Pointwise:
        lower, upper, levels = (one[self._codes] for one in _ends(self.thresholds))
        losses, hessian = _tails(self._raw, lower, upper) - levels, sum(self._bends) / self._weights
        return Pointwise(losses, self._above - self._under, hessian)


def _ends(thresholds: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each grade's two thresholds, and the part of its log-probability that they decide."""
    lower, upper = np.append(-np.inf, thresholds), np.append(thresholds, np.inf)
    return lower, upper, np.log(-np.expm1(lower - upper))


def _tails(raw: Floats, lower: Floats, upper: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, raw - upper) + np.logaddexp(0, lower - raw))
