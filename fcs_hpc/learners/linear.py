"""The linear model of any loss, and what the linear learners have in common."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from operator import itemgetter
from typing import Any, Self

import numpy as np

from fcs_hpc._core.scoring import scaling
from fcs_hpc.learners.base import Learner, LearnerSetup, Option
from fcs_hpc.losses.base import BaselineLoss, LinearLoss, Total
from fcs_hpc.search.tiers import NEWTON
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Target, Task

TOLERANCE, MOST_STEPS = 1e-11, 300
"""A fit ends when the gradient of the mean loss is this short, or when rounding hides its gain."""
ROUGH = 1e-4
"""The tolerance of a fit that only leads to another, or chooses a ridge."""
NEGLIGIBLE = 1e-12
"""An axis of the columns is left out if its variance is below this share of the largest."""
USUAL_PRODUCTS = 25
ALPHA = Option(1e-8, 1e-12, 1e6)
"""The ridge of a `deviance_learner`, against its mean loss."""
LIGHT_RIDGE = Option(1e-4, 1e-9, 1e6)
"""That of the learners with a baseline, against their summed loss. It only keeps a fit finite."""


class LinearModel:
    """Lowers the summed loss, plus `ridge` times half the squared coefficients of the z-scores.

    The target is standardized too, so no unit changes what is penalised. `coef_` and `intercept_`
    are for the columns and the target as they are given, in scikit-learn's shapes.
    """

    def __init__(self, loss: LinearLoss, ridge: float = 0.0, *, per_row: bool = False) -> None:
        """With `per_row` the ridge stands against the mean loss, and not the sum."""
        self.loss, self.link, self._ridge, self._per_row = loss, loss.link, ridge, per_row

    def fit(self, columns: Floats, response: Response) -> Self:
        ridge = self._ridge * (len(response) if self._per_row else 1)
        return next(self.path(columns, response, [ridge]))

    def path(
        self,
        columns: Floats,
        response: Response,
        ridges: Iterable[float],
        tolerance: float = TOLERANCE,
    ) -> Iterator[Self]:
        """Fit again for each of these ridges, starting from the fit before."""
        means, factors = np.array([scaling(column, "standard") for column in columns.T]).T
        design, axes = _principal_axes((columns - means) * factors)
        response, origin, stretch = self._standardized(response)
        self.factor, self._means = 1 / stretch, means
        classes = 0 if self.loss.has_baseline else len(response.labels)
        numbers = np.zeros((design.shape[1], classes) if classes > 2 else design.shape[1])
        easier = self.loss.smoothed()
        for ridge in ridges:
            while easier:  # only the first fit starts far from its end
                numbers = _minimum(easier.pop(0), design, response, ridge, numbers, ROUGH)
            numbers = _minimum(self.loss, design, response, ridge, numbers, tolerance)
            numbers[0] *= not self.loss.has_baseline
            self.link = self.loss.fitted_link(response, design @ numbers)
            self._slopes = stretch * (axes @ numbers[1:]).T * factors
            self._level = origin + stretch * numbers[0]
            yield self

    def _standardized(self, response: Response) -> tuple[Response, float, float]:
        """Return it near size 1, with the origin and the unit of its linear predictor."""
        if response.labels:
            self.classes_, codes = np.unique(response.labelled, return_inverse=True)
            if not self.loss.has_baseline:  # grades keep their own order
                response = replace(response, target=codes, labels=tuple(self.classes_))
        target, origin, stretch = self.loss.link.standardized(response.target)
        return replace(response, target=target), origin, stretch

    @property
    def coef_(self) -> Floats:
        return np.atleast_2d(self._slopes) if hasattr(self, "classes_") else self._slopes

    @property
    def intercept_(self) -> Any:
        return self._level - self.coef_ @ self._means

    def decision_function(self, columns: Floats) -> Floats:
        """Return the linear predictor."""
        return np.asarray(
            np.einsum("ij,...j->i...", columns - self._means, self._slopes) + self._level
        )

    def predict(self, columns: Floats) -> Target:
        predicted = self.link.inverse(self.decision_function(columns))
        return (
            self.classes_[predicted.argmax(axis=1)]
            if hasattr(self, "classes_")
            else np.nan_to_num(predicted)
        )

    @property
    def predict_proba(self) -> Callable[[Floats], Floats]:
        """Only a model of classes has this method."""
        if not hasattr(self, "classes_"):
            raise AttributeError("predict_proba")
        return lambda columns: self.link.inverse(self.decision_function(columns))


def _principal_axes(scores: Floats) -> tuple[Floats, Floats]:
    """Return a column of ones beside the rows' coordinates, and the orthonormal axes of those.

    A ridge gives the same model on them, and there are no more of them than rows.
    """
    wide = scores.shape[1] > len(scores)
    values, vectors = np.linalg.eigh(scores @ scores.T if wide else scores.T @ scores)
    kept = values > NEGLIGIBLE * values[-1]
    axes = scores.T @ (vectors[:, kept] / np.sqrt(values[kept])) if wide else vectors[:, kept]
    design = np.ones((len(scores), 1 + axes.shape[1]))
    np.matmul(scores, axes, out=design[:, 1:])
    return design, axes


def _minimum(
    loss: LinearLoss,
    design: Floats,
    response: Response,
    ridge: float,
    start: Floats,
    tolerance: float,
) -> Floats:
    """Return the best coefficients of an orthogonal `design`. The first has no ridge."""
    from scipy.optimize import minimize

    rows, shape = len(design), (-1, *[1] * (start.ndim - 1))
    ridges = np.append(0, np.full(len(start) - 1, ridge)).reshape(shape)
    if (solved := loss.minimum(design, response, ridges, tolerance)) is not None:
        return solved
    # In these units the Hessian of least squares is the identity, and others are near it.
    units = np.sqrt(rows / (np.einsum("ij,ij->j", design, design).reshape(shape) + ridges))

    def numbers(point: Floats) -> Floats:
        return np.asarray(units * point.reshape(start.shape))

    def slope(by_row: Floats, at: Floats) -> Floats:
        return np.ravel(units * (design.T @ by_row + ridges * at)) / rows

    @lru_cache(2)  # the solver's own point, and the one that it tries
    def total(point: bytes) -> Total:
        return loss.total(response, design @ numbers(np.frombuffer(point)))

    def value(point: Floats) -> tuple[float, Floats]:
        at, found = numbers(point), total(point.tobytes())
        mean = (found.loss + np.sum(ridges * at**2) / 2) / rows
        return mean if np.isfinite(mean) else np.inf, slope(found.gradient, at)

    def curvature(point: Floats, step: Floats) -> Floats:
        return slope(total(point.tobytes()).hessian_times(design @ numbers(step)), numbers(step))

    options = {"gtol": tolerance, "maxiter": MOST_STEPS, "max_trust_radius": np.inf}
    with np.errstate(all="ignore"):
        first = np.ravel(start / units)
        return numbers(
            minimize(value, first, method="trust-ncg", jac=True, hessp=curvature, options=options).x
        )


def linear_learner(
    name: str,
    task: Task,
    loss: Callable[[Mapping[str, Any]], LinearLoss],
    options: Mapping[str, Option],
    ridge: Callable[[Mapping[str, Any]], float],
    *,
    per_row: bool = False,
) -> Learner:
    """Describe a learner whose kernel is `glm.h`. `loss` and `ridge` take its options."""

    def model(setup: LearnerSetup) -> LinearModel:
        return LinearModel(loss(setup.options), ridge(setup.options), per_row=per_row)

    return Learner(
        name=name,
        tasks=(task,),
        model=model,
        kernel=name,
        kernel_weighs=True,
        kernel_options=lambda setup: [ridge(setup.options), setup.options.get("epsilon", 0)],
        tier=NEWTON,
        cost=(5e-6, 2e-8, 0),
        work=_newton_work,
        options=options,
        loss=loss,
        affine=True,
    )


def deviance_learner(
    name: str, loss: Callable[..., LinearLoss], *parts: str, has_kernel: bool = False, **own: Option
) -> Learner:
    """Describe a regression with the ridge `alpha`. `loss` takes its `own` options by name."""

    def loss_of(given: Mapping[str, Any]) -> LinearLoss:
        return loss(**{key: given.get(key, option.default) for key, option in own.items()})

    options, ridge = {**own, "alpha": ALPHA}, itemgetter("alpha")
    learner = linear_learner(name, "regression", loss_of, options, ridge, per_row=True)
    return replace(learner, parts=parts, kernel=name if has_kernel else None)


def baseline_learner(name: str, task: Task, loss: BaselineLoss) -> Learner:
    """Describe a learner that has a kernel only in the search for terms."""
    return Learner(
        name=name,
        tasks=(task,),
        model=lambda setup: LinearModel(loss, setup.options["ridge"]),
        options={"ridge": LIGHT_RIDGE},
        loss=lambda given: loss,
        affine=True,
    )


def _newton_work(classes: int, columns: int) -> float:
    """A step's products for the Hessian and the gradient, and its exponentials."""
    outputs, width = max(1, classes - 1), columns + 1
    products = outputs * (outputs + 1) * width * (width + 1) / 4 + outputs * (width + 12)
    return products / USUAL_PRODUCTS if products > 1.2 * USUAL_PRODUCTS else 1.0
