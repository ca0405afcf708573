"""Prediction intervals by CV+.

Barber, Candes, Ramdas and Tibshirani (2021), Predictive inference with the jackknife+, The Annals
of Statistics 49, 486-507.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.model import Model
from fcs_hpc.losses.base import NumberLoss
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.store.fold_models import FoldModel
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats
from fcs_hpc.wording import flag

if TYPE_CHECKING:
    from pandas import DataFrame

CELLS_AT_ONCE = 2_000_000


class PredictionIntervals:
    def __init__(self, folds: Sequence[FoldModel], config: LearnerConfig, seed: int) -> None:
        if config.task != "regression":
            raise InputError("Prediction intervals are for regression. Classes have probabilities.")
        if not folds:
            raise InputError(
                "Prediction intervals need searches on resamples, and this model has none. "
                f"Make it again with {flag('assess', 5)}."
            )
        loss = config.linear_loss
        assert isinstance(loss, NumberLoss)
        self._forward, self._back = loss.stabilized, loss.unstabilized
        self._features, self._models, self._residuals = [one.features for one in folds], [], []
        with single_threaded_blas():
            for fold in folds:
                target, weights = fold.trained[:, :2].T
                response = Response(target, weights=weights if np.ptp(weights) else None)
                model = Model.fitted(config, fold.trained[:, 2:], response, seed)
                predicted = self._forward(model.predict(fold.held[:, 2:]))
                self._models.append(model)
                self._residuals.append(np.abs(self._forward(fold.held[:, 0]) - predicted))

    def of(self, frame: DataFrame, level: Any, extrapolates: bool = False) -> Floats:
        """Return the lower and the upper end for each row."""
        residuals = np.concatenate(self._residuals)
        rank = _rank(level, len(residuals))
        try:
            outputs = [
                replace(one, extrapolates=extrapolates).outputs(one.encoding.transform(frame))
                for one in self._features
            ]
        except InputError as error:
            raise InputError(f"{error} Intervals use the resamples' columns too.") from None
        with single_threaded_blas():
            pairs = zip(self._models, outputs, strict=True)
            centres = np.column_stack([self._forward(model.predict(x)) for model, x in pairs])
        counts, ends = [*map(len, self._residuals)], np.empty((len(frame), 2))
        step = max(1, CELLS_AT_ONCE // len(residuals))
        with np.errstate(over="ignore"):
            for start in range(0, len(frame), step):
                repeated = np.repeat(centres[start : start + step], counts, axis=1)
                for side, sign in enumerate((-1, 1)):
                    ranked = np.partition(sign * repeated + residuals, rank - 1, axis=1)
                    ends[start : start + step, side] = sign * ranked[:, rank - 1]
            return np.nan_to_num(self._back(ends))


def _rank(level: Any, count: int) -> int:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"An interval's level lies between 0 and 1, such as 0.9, not {level!r}.")
    rank = max(1, math.ceil(float(level) * (count + 1) - 1e-9))
    if rank > count:
        highest = math.floor(1e4 * count / (count + 1)) / 1e4
        raise InputError(f"The {count:,} held-out rows allow a level of at most {highest:g}.")
    return rank
