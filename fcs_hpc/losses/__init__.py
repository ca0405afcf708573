"""Objectives: what a search lowers, and how its result is scored."""

from typing import Any

from fcs_hpc.losses.base import Loss
from fcs_hpc.losses.macro_f1 import MacroF1
from fcs_hpc.losses.scorer import Scorer
from fcs_hpc.losses.squared_error import SquaredError
from fcs_hpc.types import Task

__all__ = ["Loss", "loss_for"]

USUAL: dict[Task, Loss] = {"regression": SquaredError(), "classification": MacroF1()}


def loss_for(task: Task, scoring: Any = None, own: Loss | None = None) -> Loss:
    """The user's scoring, or else the learner's `own` loss, or else the task's usual one."""
    return (own or USUAL[task]) if scoring is None else Scorer(USUAL[task], scoring)
