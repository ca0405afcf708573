"""scikit-learn's linear models, fitted on z-scores so that no unit changes what is penalised."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from fcs_hpc._core.scoring import scaling
from fcs_hpc.learners.base import Learner, Option
from fcs_hpc.losses import Loss
from fcs_hpc.search.tiers import NEWTON
from fcs_hpc.types import Floats, Target

USUAL_PRODUCTS = 25
MOST_FOR_NEWTON = 600
"""Parameters. With more, L-BFGS is quicker."""


def solver_for(parameters: int) -> dict[str, Any]:
    if parameters <= MOST_FOR_NEWTON:
        return {"solver": "newton-cholesky", "tol": 1e-10, "max_iter": 100}
    return {"solver": "lbfgs", "tol": 1e-6, "max_iter": 500}


def newton_work(classes: int, columns: int) -> float:
    """A step's products for the Hessian and the gradient, and its exponentials."""
    outputs, width = max(1, classes - 1), columns + 1
    products = outputs * (outputs + 1) * width * (width + 1) / 4 + outputs * (width + 12)
    return products / USUAL_PRODUCTS if products > 1.2 * USUAL_PRODUCTS else 1.0


class Standardized:
    """`coef_` and `intercept_` are for the columns and the target as they are given."""

    def __init__(self, make: Callable[[int, Target], Any]) -> None:
        """`make` takes the number of columns and the target, and returns the library's model."""
        self._make = make

    def fit(self, columns: Floats, target: Target, sample_weight: Floats | None = None) -> Self:
        pairs = np.array([scaling(column, "standard") for column in columns.T])
        self._means, factors = pairs.T
        model, scaled = self._make(columns.shape[1], target), self._scaled(target)
        with warnings.catch_warnings(
            action="ignore"
        ):  # a solver's hints are not the user's to take
            model.fit((columns - self._means) * factors, scaled, sample_weight=sample_weight)
        del self._make
        self.coef_, self._level = self._unscaled(model.coef_ * factors, model.intercept_)
        self.intercept_ = self._level - self.coef_ @ self._means
        return self

    def decision_function(self, columns: Floats) -> Floats:
        return np.asarray((columns - self._means) @ self.coef_.T + self._level)

    def _scaled(self, target: Target) -> Target:
        return target

    def _unscaled(self, slopes: Any, level: Any) -> tuple[Any, Any]:
        return slopes, level


class LogLinear(Standardized):
    """A regression with a log link."""

    def predict(self, columns: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(self.decision_function(columns))

    def _scaled(self, target: Target) -> Target:
        self._unit = float(target.mean()) or 1.0
        return np.asarray(target / self._unit) if target.any() else target + 1e-30

    def _unscaled(self, slopes: Any, level: Any) -> tuple[Any, Any]:
        return slopes, level + np.log(self._unit)


def log_linear(name: str, library_class: str, loss: Loss) -> Learner:
    return Learner(
        name=name,
        tasks=("regression",),
        model=lambda setup: LogLinear(partial(_library, library_class, setup.options["alpha"])),
        kernel=name,
        kernel_weighs=True,
        kernel_options=lambda setup: [setup.options["alpha"], 0],
        tier=NEWTON,
        cost=(5e-6, 2e-8, 0),
        work=newton_work,
        options={"alpha": Option(1e-8, 1e-12, 1e6)},
        loss=lambda options: loss,
        link="log",
        affine=True,
    )


def _library(name: str, alpha: float, columns: int, target: Target) -> Any:
    from sklearn import linear_model

    return getattr(linear_model, name)(alpha=alpha, **solver_for(columns + 1))
