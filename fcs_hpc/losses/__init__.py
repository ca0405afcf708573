"""Losses: what a search lowers, how a linear model is fitted to it, and how a result is scored.

Each loss is one module. `base.py` has what it has to supply.
"""

from typing import Any

from fcs_hpc.losses.base import LinearLoss, Loss
from fcs_hpc.losses.macro_f1 import MacroF1
from fcs_hpc.losses.scorer import Scorer
from fcs_hpc.losses.squared_error import SquaredError
from fcs_hpc.types import Task

__all__ = ["USUAL", "LinearLoss", "Loss", "loss_for"]

USUAL: dict[Task, Loss] = {"regression": SquaredError(), "classification": MacroF1()}
"""For a learner that has no loss of its own."""


def loss_for(task: Task, scoring: Any = None, own: Loss | None = None) -> Loss:
    """Return the user's scoring, or else the learner's `own` loss, or else the task's usual one."""
    return (own or USUAL[task]) if scoring is None else Scorer(USUAL[task], scoring)
