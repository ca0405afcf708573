"""The flexible rival of any formulas: a random forest on all columns."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.model import Model, Scaler
from fcs_hpc.losses import LinearLoss
from fcs_hpc.losses.log_loss import LogLoss
from fcs_hpc.losses.quantile import PinballLoss
from fcs_hpc.losses.squared_error import SquaredError
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers, Target, Task

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 10_000, 500_000, 1000
"""Limits on the training rows, which keep a forest from taking longer than the search."""
MOST_COLUMNS = 1000
LEAST_SHARE = 0.001
"""This is one row in ten in one tree of 100. To a forest, a rarer outcome looks impossible."""
LEAF_FOR_PROBABILITIES, LEAF_FOR_HAZARDS = 5, 15


class KernelForest:
    """A forest from our kernel, for numbers or two classes. It is far quicker than the library's.

    The kernel keeps no trees, and so grows them for the rows that it is asked about.
    """

    def __init__(self, options: Sequence[float], seed: int, has_classes: bool) -> None:
        self._options, self._seed, self._has_classes = options, seed, has_classes

    def fit(self, columns: Floats, target: Target) -> Self:
        self._columns, self._target, self._means = columns, target, dict[bytes, Floats]()
        if self._has_classes:  # the variance of an indicator is Gini's impurity
            self._classes, self._target = np.unique(target, return_inverse=True)
        return self

    def _mean(self, columns: Floats) -> Floats:
        if (key := columns.tobytes()) not in self._means:
            every = np.vstack([self._columns, columns]).T
            train, asked = np.split(np.arange(every.shape[1]), [len(self._target)])
            target = np.pad(self._target, (0, len(columns)), "edge")
            kernel = CrossValidator(
                "rf", target, 0, [(train, asked)], every[:-1], self._options, self._seed
            )
            self._means[key] = kernel.predict(every[-1])
        return self._means[key]

    def predict(self, columns: Floats) -> Target:
        mean = self._mean(columns)
        return self._classes[1 * (mean > 0.5)] if self._has_classes else mean

    def predict_proba(self, columns: Floats) -> Floats:
        second = self._mean(columns).clip(0, 1)
        return np.column_stack([1 - second, second])


class _ByKernel(LearnerConfig):
    def estimator(self, columns: int, seed: int, factor: float = 1.0) -> KernelForest:
        options = self.learner.kernel_options(setup := self.setup(columns, seed))
        return KernelForest(options, setup.seed, self.task == "classification")


class Forest(Model):
    """It is judged by the run's loss. Where that takes logarithms, it never predicts 0."""

    @classmethod
    def of(cls, run: LearnerConfig, columns: Floats, response: Response, seed: int) -> Self:
        if response.event is not None:
            return cls._of_hazards(run, columns, response, seed)
        # Leaves of one row vote well, but their shares are too bold as probabilities.
        has_shares = _link(run) == "logit" or response.sizes is not None
        options = {"min_samples_leaf": LEAF_FOR_PROBABILITIES} if has_shares else {}
        options |= {"min_samples_split": 2} if isinstance(run.loss, PinballLoss) else {}
        # The kernel takes no weights, and rounds a target to a share of its range.
        is_plain = isinstance(run.loss, SquaredError) or len(response.labels) == 2
        kind = _ByKernel if is_plain and response.fitting_weights is None else LearnerConfig
        config = kind.of("rf", run.task, run.loss, options, scaling="centred")
        forest, target = cls.fitted(config, columns, response, seed), response.target
        forest._least = LEAST_SHARE * target.min(where=target > 0, initial=target.max())
        return forest

    @classmethod
    def _of_hazards(
        cls, run: LearnerConfig, columns: Floats, response: Response, seed: int
    ) -> Self:
        """A leaf has its rows' events over their expected events (LeBlanc and Crowley, 1992)."""
        _, excess, expected = run.linear_loss.pointwise(response, np.zeros(len(response)))
        rows, options = expected > 0, {"min_samples_leaf": LEAF_FOR_HAZARDS}
        weights = (expected * response.unit_weights)[rows]
        ratios = Response(1 - excess[rows] / expected[rows], weights=weights)
        config = LearnerConfig.of("rf", run.task, run.loss, options, scaling="centred")
        return cls.fitted(config, columns[rows], ratios, seed)

    _least: float

    def predict(self, columns: Floats) -> Target:
        if isinstance(loss := self.config.loss, PinballLoss):  # each tree draws a row like this one
            votes = [tree.predict(self.scaler.apply(columns)) for tree in self.estimator]
            return np.asarray(np.quantile(votes, loss.option, axis=0) / self.factor + self.shift)
        predicted = super().predict(columns)
        if _link(self.config) == "fraction":
            return predicted.clip(self._least, 1 - LEAST_SHARE)
        if _link(self.config) == "hazard":
            return np.log(np.maximum(predicted, LEAST_SHARE))
        return np.maximum(predicted, self._least) if _link(self.config) == "log" else predicted

    def __getattr__(self, name: str) -> Any:
        method = super().__getattr__(name)
        if _link(self.config) != "logit":
            return method
        return lambda columns: (
            (method(columns) + LEAST_SHARE) / (1 + LEAST_SHARE * len(self.classes_))
        )


def _link(config: LearnerConfig) -> str | None:
    if isinstance(config.loss, LogLoss):
        return "logit"
    return config.loss.link.name if isinstance(config.loss, LinearLoss) else None


def forest_columns(inputs: Floats, target: Target, task: Task) -> Integers:
    """All; or for a wide regression, which tries half of them at each split, those that correlate
    most with the target on these training rows."""
    if task != "regression" or inputs.shape[1] <= MOST_COLUMNS:
        return np.arange(inputs.shape[1])
    scores = Scaler.fit(inputs, "standard").apply(inputs)
    strength = np.abs(Scaler.fit(target[:, None], "standard").apply(target[:, None]).T @ scores)[0]
    return np.sort(np.argsort(-strength, kind="stable")[:MOST_COLUMNS])


def forest_rows(columns: int) -> int:
    return max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // columns))
