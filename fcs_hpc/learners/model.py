"""A learner fitted by its library, behind the scaling that the kernels use too."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fcs_hpc._core.scoring import scaling
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.kinds.nb import NaiveBayes
from fcs_hpc.learners.linear import LinearModel
from fcs_hpc.losses.metrics import r2
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers, Scaling, Target

LARGEST_INPUT = 1e30
"""Scaled values are clipped to this, so that float32 and sums of squares hold them."""


@dataclass(frozen=True)
class Scaler:
    shifts: Floats
    factors: Floats

    @classmethod
    def fit(cls, columns: Floats, kind: Scaling) -> Self:
        if kind == "none":
            return cls(np.zeros(columns.shape[1]), np.ones(columns.shape[1]))
        pairs = np.array([scaling(column, kind) for column in columns.T]).reshape(-1, 2)
        return cls(pairs[:, 0], pairs[:, 1])

    def apply(self, columns: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip((columns - self.shifts) * self.factors, -LARGEST_INPUT, LARGEST_INPUT)


class AsItIs:
    """Predicts its one column."""

    coef_ = np.ones(1)

    def fit(self, columns: Floats, target: Target, sample_weight: Floats | None = None) -> Self:
        return self

    def predict(self, columns: Floats) -> Floats:
        return columns[:, 0]


class Model:
    """The scaling comes from the rows given here; `fit` may then take a part of them."""

    def __init__(self, config: LearnerConfig, columns: Floats, target: Target) -> None:
        self.config = config
        self.scaler = Scaler.fit(columns, config.scaling)
        self.shift, self.factor = config.loss.target_scaling(target, config.scaling)
        if config.as_is:  # a power of 2 changes no digit
            self.shift, self.factor = 0.0, 2.0 ** -max(math.frexp(np.abs(target).max())[1], 0)
            self.scaler = Scaler(np.zeros(1), np.array([self.factor]))

    @classmethod
    def fitted(cls, config: LearnerConfig, columns: Floats, response: Response, seed: int) -> Self:
        return cls(config, columns, response.target).fit(columns, response, seed)

    def fit(self, columns: Floats, response: Response, seed: int) -> Self:
        self.estimator = self.config.estimator(columns.shape[1], seed, self.factor)
        if self.config.as_is:
            self.estimator = AsItIs()
        if self.config.task == "regression":
            response = response.scaled(self.shift, self.factor)
        else:
            self.classes_ = np.unique(response.labelled)
            if len(self.classes_) == 1:  # most libraries refuse that
                self.estimator = NaiveBayes()
            if self._takes_codes:
                codes = self.classes_.searchsorted(response.labels)
                response = replace(response, labels=tuple(codes.tolist()))
        if isinstance(self.estimator, LinearModel):
            self.estimator.fit(self.scaler.apply(columns), response)
            return self
        more = {} if response.fitting_weights is None else {"sample_weight": response.unit_weights}
        self.estimator.fit(self.scaler.apply(columns), response.labelled, **more)
        return self

    @property
    def _takes_codes(self) -> bool:
        return not self.config.learner.takes_labels or len(self.classes_) == 1

    def predict(self, columns: Floats) -> Target:
        """With an exposure, a prediction is a rate."""
        predicted = np.ravel(self.estimator.predict(self.scaler.apply(columns)))
        if self.config.task == "classification":
            return self.classes_[predicted.astype(np.intp)] if self._takes_codes else predicted
        with np.errstate(over="ignore"):
            values = np.nan_to_num(predicted.astype(np.float64) / self.factor + self.shift)
        return np.maximum(values, 0) if self.config.nonnegative else values

    def score(self, columns: Floats, target: Target, sample_weight: Floats | None = None) -> float:
        """As in scikit-learn, whose scorers may call it: R2, or the accuracy."""
        if self.config.task == "regression":
            return r2(target, self.predict(columns), sample_weight)
        return float(np.average(self.predict(columns) == target, weights=sample_weight))

    def metric(self, columns: Floats, response: Response) -> float:
        """R2, macro-F1, or the run's own scoring."""
        return self.config.loss.score(self, columns, response)

    def metrics(
        self, columns: Floats, response: Response, train: Integers, test: Integers
    ) -> tuple[float, float | None]:
        """Return the metric on the training rows and, if there are any, on the test rows."""
        trained, held = ((columns[rows], response.take(rows)) for rows in (train, test))
        return self.metric(*trained), self.metric(*held) if len(test) else None

    def __getattr__(self, name: str) -> Any:
        """Offer what scorers look for, where the estimator has it."""
        if name not in ("predict_proba", "decision_function"):
            raise AttributeError(name)
        method = getattr(self.estimator, name)

        def scaled(columns: Floats) -> Floats:
            return np.asarray(method(self.scaler.apply(columns)))

        scaled.__name__ = name
        return scaled

    def __sklearn_tags__(self) -> Any:
        return tags_of(self.config.task)


def tags_of(task: str) -> Any:
    """Return what tells scikit-learn's scorers a model's kind."""
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return (DummyRegressor if task == "regression" else DummyClassifier)().__sklearn_tags__()
