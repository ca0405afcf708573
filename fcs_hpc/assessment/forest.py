"""The flexible rival of any formulas: a random forest on all columns."""

from dataclasses import replace

from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.settings import Settings
from fcs_hpc.types import Task

MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 10_000, 500_000, 1000
"""Limits on the training rows, which keep a forest from taking longer than the search."""


def forest_config(settings: Settings, task: Task) -> LearnerConfig:
    # Outside the paper preset the columns are scaled, so float32 holds any units.
    forest = replace(settings, preset="v1", revision=1, learner="rf", learner_options={})
    return forest.learner_config(task)


def forest_rows(columns: int) -> int:
    return max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // columns))
