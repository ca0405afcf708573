"""Huber's regression with its scale fitted too, as in scikit-learn: outliers pull it less."""

from functools import partial
from typing import Any

import numpy as np

from fcs_hpc.learners.base import Learner, Option
from fcs_hpc.learners.linear import Standardized, newton_work
from fcs_hpc.losses.linear import HuberLoss
from fcs_hpc.search.tiers import NEWTON
from fcs_hpc.types import Floats, Target

RIDGE = 1e-8
EPSILON = Option(1.35, 1.01, 100)
"""A residual of more than so many scales counts as an outlier."""


class Huber(Standardized):
    def predict(self, columns: Floats) -> Floats:
        return self.decision_function(columns)

    def _scaled(self, target: Target) -> Target:
        self._centre = float(np.median(target))
        self._unit = float(np.abs(target - self._centre).mean()) or 1.0
        return np.asarray((target - self._centre) / self._unit)

    def _unscaled(self, slopes: Any, level: Any) -> tuple[Any, Any]:
        return slopes * self._unit, level * self._unit + self._centre


def _library(epsilon: float, columns: int, target: Target) -> Any:
    from sklearn.linear_model import HuberRegressor

    return HuberRegressor(epsilon=epsilon, alpha=RIDGE, tol=1e-8, max_iter=1000)


LEARNER = Learner(
    name="huber",
    tasks=("regression",),
    model=lambda setup: Huber(partial(_library, setup.options["epsilon"])),
    kernel="huber",
    kernel_weighs=True,
    kernel_options=lambda setup: [RIDGE, setup.options["epsilon"]],
    tier=NEWTON,
    cost=(5e-6, 2e-8, 0),
    work=newton_work,
    options={"epsilon": EPSILON},
    loss=lambda options: HuberLoss(options.get("epsilon", EPSILON.default)),
    link="identity",
    affine=True,
)
