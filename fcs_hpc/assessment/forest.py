"""The flexible rival of any formulas: a random forest on all columns."""

from dataclasses import replace

import numpy as np

from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.model import Scaler
from fcs_hpc.settings import Settings
from fcs_hpc.types import Floats, Integers, Target, Task

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 10_000, 500_000, 1000
"""Limits on the training rows, which keep a forest from taking longer than the search."""
MOST_COLUMNS = 1000


def forest_config(settings: Settings, task: Task) -> LearnerConfig:
    forest = replace(settings, learner="rf", learner_options={})
    return replace(forest.learner_config(task), scaling="centred")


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
