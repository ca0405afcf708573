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
from fcs_hpc.settings import Settings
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
        if config.loss.predicts:
            raise InputError(f"Prediction intervals are not for a {config.loss.predicts}.")
        if not folds:
            raise InputError(
                "Prediction intervals need searches on resamples, and this model has none. "
                f"Make it again with {flag('assess', 5)}."
            )
        self._features = [one.features for one in folds]
        self._models: list[tuple[Model, NumberLoss]] = []
        self._residuals: list[Floats] = []
        self._least = 0.0 if config.link in ("floored", "log") else -np.inf
        with single_threaded_blas():
            for fold in folds:
                # Each resample measures its errors on the scale of the link that it chose.
                chosen = Settings("default", learner=fold.learner, nonnegative=fold.nonnegative)
                own = chosen.learner_config(config.task) if fold.learner else config
                loss, (target, weights) = own.linear_loss, fold.trained[:, :2].T
                assert isinstance(loss, NumberLoss)
                response = Response(target, weights=weights if np.ptp(weights) else None)
                model = Model.fitted(own, fold.trained[:, 2:], response, seed)
                predicted = loss.stabilized(model.predict(fold.held[:, 2:]))
                self._models.append((model, loss))
                held = fold.held[:, 0].clip(0 if own.link == "log" else -np.inf)
                sizes = fold.held[:, 1] if fold.features.encoding.layout.per else 1
                residuals = np.abs(loss.stabilized(held) - predicted)
                self._residuals.append(residuals * sizes ** (loss.degree / 2))

    def of(self, frame: DataFrame, level: Any, extrapolates: bool = False) -> Floats:
        """Return the lower and the upper end for each row, or NaN where one is undefined."""
        rank = _rank(level, count := sum(map(len, self._residuals)))
        try:
            sizes = self._features[0].encoding.sizes(frame)[:, None]
            outputs = [
                replace(one, extrapolates=extrapolates).outputs(
                    one.encoding.transform(frame), finite=False
                )
                for one in self._features
            ]
        except InputError as error:
            raise InputError(f"{error} Intervals use the resamples' columns too.") from None
        with single_threaded_blas():
            pairs = zip(self._models, map(np.nan_to_num, outputs), strict=True)
            centres = [loss.stabilized(model.predict(x)) for (model, loss), x in pairs]
        folds = [*zip(self._models, centres, self._residuals, strict=True)]
        step, ends = max(1, CELLS_AT_ONCE // count), np.empty((len(frame), 2))
        with np.errstate(all="ignore"):
            for rows in (slice(start, start + step) for start in range(0, len(frame), step)):
                for side, sign in enumerate((-1, 1)):
                    each = [
                        loss.unstabilized(
                            centre[rows, None] + sign * residuals / sizes[rows] ** (loss.degree / 2)
                        )
                        for (_, loss), centre, residuals in folds
                    ]
                    ranked = np.partition(sign * np.hstack(each), rank - 1, axis=1)
                    ends[rows, side] = sign * ranked[:, rank - 1]
        undefined = np.isnan(np.hstack([*outputs, sizes])).any(axis=1, keepdims=True)
        ends = np.nan_to_num(ends.clip(self._least))
        ends *= sizes if self._features[0].encoding.layout.exposure else 1
        return np.where(undefined, np.nan, ends)


def _rank(level: Any, count: int) -> int:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"An interval's level lies between 0 and 1, such as 0.9, not {level!r}.")
    rank = max(1, math.ceil(float(level) * (count + 1) - 1e-9))
    if rank > count:
        highest = math.floor(1e4 * count / (count + 1)) / 1e4
        raise InputError(f"The {count:,} held-out rows allow a level of at most {highest:g}.")
    return rank
