"""Objectives: what a search lowers, and how its result is scored."""

from typing import Any

from fcs_hpc.objectives.base import Objective
from fcs_hpc.objectives.macro_f1 import MacroF1
from fcs_hpc.objectives.scorer import Scorer
from fcs_hpc.objectives.squared_error import SquaredError
from fcs_hpc.types import Task

__all__ = ["Objective", "objective_for"]

USUAL: dict[Task, Objective] = {"regression": SquaredError(), "classification": MacroF1()}


def objective_for(task: Task, scoring: Any = None, own: Objective | None = None) -> Objective:
    """The user's scoring, or else the learner's `own` loss, or else the task's usual one."""
    return (own or USUAL[task]) if scoring is None else Scorer(USUAL[task], scoring)
