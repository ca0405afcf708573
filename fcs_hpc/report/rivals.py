"""What a run's formulas are measured against, besides the learner on all columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fcs_hpc.assessment.forest import forest_columns, forest_config, forest_rows
from fcs_hpc.learners.components import principal_components
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.model import Model
from fcs_hpc.report.points import sample
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.types import Floats

Scores = tuple[float, float | None]
"""On the training rows and, if there are any, on the test rows."""


@dataclass(frozen=True)
class Rivals:
    pca: list[Scores]
    """The run's learner on the first 1, 2, ... principal components."""
    forest: Scores | None
    train_rows: int
    test_rows: int
    screened: int = 0
    """How many columns the forest got, if not all."""

    @classmethod
    def of(cls, result: RunResult) -> Self:
        inputs = result.features.encoding.without_levels(result.inputs)
        most = forest_rows(inputs.shape[1])
        train = sample(np.flatnonzero(np.isin(result.input_rows, result.train_rows)), most)
        test = np.flatnonzero(np.isin(result.input_rows, result.test_rows))
        response, settings = result.response.take(result.input_rows), result.settings

        def scores(config: LearnerConfig, columns: Floats) -> Scores:
            trained, held = ((columns[r], response.take(r)) for r in (train, test))
            model = Model.fitted(config, *trained, settings.seed)
            return model.metric(*trained), model.metric(*held) if len(test) else None

        learner = settings.learner_config(result.task).on_columns
        try:
            components = principal_components(inputs, inputs[train], len(result.rounds), scale=True)
            pca = [scores(learner, components[:, : k + 1]) for k in range(components.shape[1])]
            chosen = forest_columns(inputs[train], response.target[train], result.task)
            forest = scores(forest_config(settings, result.task), inputs[:, chosen])
            screened = len(chosen) if len(chosen) < inputs.shape[1] else 0
            return cls(pca, forest, len(train), len(test), screened)
        except ValueError:  # a sample of the rows can lack a class that the scoring needs
            return cls([], None, len(train), len(test))
