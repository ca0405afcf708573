"""Logistic regression, multinomial for over two classes, with a light ridge on the z-scores."""

from functools import partial
from typing import Any

import numpy as np

from fcs_hpc.learners.base import Learner, Option
from fcs_hpc.learners.linear import MOST_FOR_NEWTON, Standardized, newton_work, solver_for
from fcs_hpc.learners.softmax import NewtonLogistic, softmax
from fcs_hpc.losses.linear import LogLoss
from fcs_hpc.search.tiers import NEWTON
from fcs_hpc.types import Floats, Integers, Target


class Logistic(Standardized):
    """With two classes it has one row of coefficients, for the log-odds of the second."""

    def decision_function(self, columns: Floats) -> Floats:
        scores = super().decision_function(columns)
        return scores[:, 0] if len(self.coef_) == 1 else scores

    def predict(self, columns: Floats) -> Integers:
        return self._scores(columns).argmax(axis=1)

    def predict_proba(self, columns: Floats) -> Floats:
        return softmax(self._scores(columns))

    def _scores(self, columns: Floats) -> Floats:
        scores = super().decision_function(columns)
        return np.pad(scores, [(0, 0), (1, 0)]) if len(self.coef_) == 1 else scores


def _library(C: float, columns: int, classes: Target) -> Any:
    parameters = (columns + 1) * int(classes.max())
    if parameters <= MOST_FOR_NEWTON:
        return NewtonLogistic(C)
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(C=C, **solver_for(parameters))


LEARNER = Learner(
    name="logistic",
    tasks=("classification",),
    model=lambda setup: Logistic(partial(_library, setup.options["C"])),
    kernel="logistic",
    kernel_weighs=True,
    kernel_options=lambda setup: [1 / setup.options["C"], 0],
    tier=NEWTON,
    cost=(5e-6, 2e-8, 0),
    work=newton_work,
    options={"C": Option(10.0, 1e-6, 1e6)},
    loss=lambda options: LogLoss(),
    link="logit",
    affine=True,
)
