"""The two backends that cross-validate a candidate: the learner's kernel, and its library."""

import math
from dataclasses import dataclass

import numpy as np

from fcs_hpc._core.search import stream_key
from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.model import Model, Scaler
from fcs_hpc.table.response import HasResponse, Response
from fcs_hpc.table.weights import with_mean_one
from fcs_hpc.types import Floats, Folds, Integers


@dataclass(frozen=True)
class Validation(HasResponse):
    """Errors are those of the scaled target; see `Loss.unit`."""

    config: LearnerConfig
    response: Response
    folds: Folds
    fixed: Floats
    """The other features, as a (rows, features) matrix."""
    seed: int

    def native(
        self, stop: Integers | None = None, companions: int = 0, smooth: bool = False
    ) -> CrossValidator:
        """`smooth` asks for what suits annealing: an error without steps, or a quick estimate."""
        config, learner = self.config, self.config.learner
        fixed = Scaler.fit(self.fixed, config.scaling).apply(self.fixed).T
        _, factor = config.loss.target_scaling(self.target, config.scaling)
        options = [
            learner.kernel_options(config.setup(len(fixed) + more + 1, self.seed, factor))
            for more in range(companions + 1)
        ]
        kernel = (smooth and learner.smooth_kernel) or learner.kernel
        assert kernel is not None
        criterion = "usual"
        if not config.loss.is_usual:
            criterion = "estimated loss" if smooth else "loss"
        kinds = {"scoring": self.response.weights, "fitting": self.response.fitting_weights}
        weights = {f"{n}_weights": with_mean_one(w) for n, w in kinds.items() if w is not None}
        return CrossValidator(
            kernel,
            config.scaled_target(self.target),
            len(self.labels),
            self.folds,
            fixed,
            options,
            self.seed,
            stop,
            criterion=criterion,
            **weights,
        )

    def library_error(self, candidate: Floats) -> float:
        """`candidate` is a column, or a matrix of them."""
        columns = np.column_stack([self.fixed, candidate])
        model, response = Model(self.config, columns, self.target), self.response
        errors = []
        for fold, (train, valid) in enumerate(self.folds):
            model.fit(columns[train], response.take(train), stream_key(self.seed, fold))
            errors.append(self.config.loss.error(model, columns[valid], response.take(valid)))
        mean = sum(errors) / len(errors)
        return mean if math.isfinite(mean) else math.inf
