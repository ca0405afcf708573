"""What a run's formulas are measured against, besides the learner on all columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fcs_hpc.assessment.forest import Forest, forest_columns, forest_rows
from fcs_hpc.assessment.measuring import blocks_of, compared, predictions_of
from fcs_hpc.learners.components import principal_components
from fcs_hpc.learners.model import Model
from fcs_hpc.report.points import sample
from fcs_hpc.store.metrics import Comparison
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
    against_forest: Comparison | None = None

    @classmethod
    def of(cls, result: RunResult, final: Model) -> Self:
        """`final` is the run's own model."""
        inputs = result.features.encoding.without_levels(result.inputs)
        most = forest_rows(inputs.shape[1])
        train = sample(np.flatnonzero(np.isin(result.input_rows, result.train_rows)), most)
        test = np.flatnonzero(np.isin(result.input_rows, result.test_rows))
        response, settings = result.response.take(result.input_rows), result.settings

        def scores(model: Model, columns: Floats) -> Scores:
            trained, held = ((columns[rows], response.take(rows)) for rows in (train, test))
            return model.metric(*trained), model.metric(*held) if len(test) else None

        learner, seed = settings.learner_config(result.task).on_columns, settings.seed
        try:
            components = principal_components(inputs, inputs[train], len(result.rounds), scale=True)
            pca = [
                scores(Model.fitted(learner, first[train], response.take(train), seed), first)
                for first in (components[:, : k + 1] for k in range(components.shape[1]))
            ]
            chosen = inputs[:, forest_columns(inputs[train], response.target[train], result.task)]
            forest = Forest.of(learner, chosen[train], response.take(train), seed)
            forest_scores = scores(forest, chosen)
        except ValueError:  # a sample of the rows can lack a class that the scoring needs
            return cls([], None, len(train), len(test))
        against = None
        if len(rows := result.input_rows[test]):
            ours = predictions_of(result, final, result.outputs[rows], rows)
            theirs = predictions_of(result, forest, chosen[test], rows)
            against = compared("a random forest", ours, theirs, blocks_of(rows, result), len(train))
        screened = chosen.shape[1] if chosen.shape[1] < inputs.shape[1] else 0
        return cls(pca, forest_scores, len(train), len(test), screened, against)
