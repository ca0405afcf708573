"""What a run's formulas are measured against, besides the learner on all columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fcs_hpc.learners.components import principal_components
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.model import Model
from fcs_hpc.report.points import sample
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.types import Floats

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 10_000, 500_000, 1000
"""Limits on the training rows, which keep a forest from taking longer than the search."""
Scores = tuple[float, float | None]
"""On the training rows and, if there are any, on the test rows."""


@dataclass(frozen=True)
class Rivals:
    pca: list[Scores]
    """The run's learner on the first 1, 2, ... principal components."""
    forest: Scores | None
    train_rows: int
    test_rows: int

    @classmethod
    def of(cls, result: RunResult) -> Self:
        most = max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // result.inputs.shape[1]))
        train = sample(np.flatnonzero(np.isin(result.input_rows, result.train_rows)), most)
        test = np.flatnonzero(np.isin(result.input_rows, result.test_rows))
        target, settings = result.labelled_target[result.input_rows], result.settings
        weights = result.weights.at(result.input_rows)

        def scores(config: LearnerConfig, columns: Floats) -> Scores:
            trained, held = ((columns[r], target[r], weights.at(r)) for r in (train, test))
            model = Model.fitted(config, *trained[:2], settings.seed, trained[2].fitting)
            return model.metric(*trained), model.metric(*held) if len(test) else None

        learner = settings.learner_config(result.task)
        # Outside the paper preset the columns are scaled, so float32 holds any units.
        forest = replace(settings, preset="v1", revision=1, learner="rf", learner_options={})
        try:
            components = principal_components(
                result.inputs, result.inputs[train], len(result.rounds), scale=True
            )
            pca = [scores(learner, components[:, : k + 1]) for k in range(components.shape[1])]
            return cls(
                pca,
                scores(forest.learner_config(result.task), result.inputs),
                len(train),
                len(test),
            )
        except ValueError:  # a sample of the rows can lack a class that the scoring needs
            return cls([], None, len(train), len(test))
