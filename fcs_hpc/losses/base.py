"""What a loss has to supply. The design follows scikit-learn's `_loss/loss.py`."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fcs_hpc._core.scoring import scaling
from fcs_hpc.formula.values import by_kernel
from fcs_hpc.losses import metrics
from fcs_hpc.losses.links import Link
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Scaling, Target

NEGLIGIBLE_VARIANCE = 0.002
"""A share of the target's. Nobody wants a longer formula for the sake of errors far below it."""


class Nats(NamedTuple):
    """What each kind of node has to gain in log-likelihood, over all rows, to be worth its place.

    Functions and constants are dear, since they bend a formula to the noise most easily.
    """

    operator: float
    function: float
    column: float
    """Times the logarithm of the number of columns."""
    constant: float


class Pointwise(NamedTuple):
    """Each row's loss, with its first two derivatives by the linear predictor. None is weighted.

    Each is (rows,). With over two classes the gradient is (rows, classes), and the Hessian is
    (rows, classes, classes).
    """

    loss: Floats
    gradient: Floats
    hessian: Floats


class Total(NamedTuple):
    """The weighted sum of the rows' losses, with its derivatives by the linear predictor."""

    loss: float
    gradient: Floats
    hessian_times: Callable[[Floats], Floats]


class Loss(ABC):
    """The error that a search lowers, with the score and the metrics that are reported beside it.

    A `model` has scikit-learn's methods of prediction, and `factor`, by which its target is scaled.
    """

    name: str
    metric: str
    """The name of its score."""
    nats: Nats
    in_kernels = True
    """Whether the learners' kernels can compute its error."""
    is_usual = False
    """Whether every kernel can, from its predictions. If not, only the loss's own kernel can."""
    predicts: str | None = None
    """What a prediction is, if it is no value of the target."""

    @abstractmethod
    def error(self, model: Any, columns: Floats, response: Response) -> float:
        """Return what a search lowers. It is that of the scaled target; see `unit`."""

    @abstractmethod
    def score(self, model: Any, columns: Floats, response: Response) -> float:
        """Return the score, which is higher for a better model."""

    @abstractmethod
    def metrics(self, model: Any, columns: Floats, response: Response) -> dict[str, float]:
        """Return the other measures of a result, by the keys of `store.metrics.NAMES`."""

    @abstractmethod
    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        """Return what makes an error positive, and the size below which errors count as alike."""

    def refusal(self, target: Target) -> str | None:
        """Say what is wrong with this target, to complete 'The learner needs ...'."""
        return None

    def target_scaling(self, target: Target, kind: Scaling) -> tuple[float, float]:
        """Return the shift and the factor with which a learner sees the target."""
        return 0.0, 1.0

    def unit(self, target: Target, kind: Scaling) -> float:
        """Return what turns an error into one in the target's own units."""
        return 1.0

    def as_least_squares(self, scaled_target: Floats) -> tuple[Floats, Floats]:
        """Return a response and weights whose least squares are near this loss's optimum."""
        return scaled_target, np.ones(len(scaled_target))

    def warmth(self, features: int) -> float:
        """Return a factor on the temperatures of annealing."""
        return 1.0


class LinearLoss(Loss):
    """A convex loss of a linear predictor, from which `learners/linear.py` can fit a model.

    `raw` is that predictor. It is (rows,), or (rows, classes) with over two.
    """

    link: Link
    kernel: str
    """Its name in kernels/terms/losses.h."""
    ridge_name: str
    """What its linear model is called when it has a ridge penalty."""
    has_baseline = False
    option = 0.0
    """The number that its kernel takes."""

    def kernel_target(self, response: Response) -> Floats:
        """Return the response as its kernel reads it."""
        return response.target.astype(np.float64)

    def fitted_link(self, response: Response, raw: Floats) -> Link:
        """Return the link of a model with these linear predictors."""
        return self.link

    @abstractmethod
    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        """The loss is half the deviance, so minus the log-likelihood at a dispersion of 1."""

    def total(self, response: Response, raw: Floats) -> Total:
        """A loss whose Hessian is no diagonal matrix overrides this."""
        loss, gradient, hessian = self.pointwise(response, raw)
        weights = response.unit_weights
        curvature = weights * hessian
        return Total(float(weights @ loss), weights * gradient, lambda step: curvature * step)

    def smoothed(self) -> list["LinearLoss"]:
        """Return ever less smooth versions, for a standardized target, to lead a fit past kinks."""
        return []

    def minimum(
        self, design: Floats, response: Response, ridges: Floats, gap: float
    ) -> Floats | None:
        """Return the best coefficients, if this loss has a solver of its own."""
        return None


class BaselineLoss(LinearLoss):
    """A likelihood of one linear predictor, whose link has fitted numbers in place of an intercept.

    It is taken at the best such numbers. Only the Hessian of `pointwise` regards them as known.
    """

    has_baseline = True

    def baseline_slopes(
        self, response: Response, raw: Floats, columns: Floats
    ) -> tuple[Floats, Floats]:
        """For the link's numbers that get errors, return how they move as `raw` moves by each
        column, and their variances if it does not."""
        return columns[:0], raw[:0]

    def proportionality(self, response: Response, raw: Floats, columns: Floats) -> list[float]:
        """Return the p-value of a constant coefficient for each column and then for all, if any."""
        return []


class ClassLoss(Loss):
    """A loss of classes, which is scored by macro-F1."""

    metric = "macro-F1"

    def score(self, model: Any, columns: Floats, response: Response) -> float:
        return metrics.macro_f1(response.labelled, model.predict(columns), response.weights)

    def metrics(self, model: Any, columns: Floats, response: Response) -> dict[str, float]:
        return metrics.of_classes(model, columns, response)


class NumberLoss(LinearLoss):
    """A loss of a numeric target, which is scored by R2. Its error is the mean deviance."""

    metric = "R2"
    nats = Nats(0.4, 2.0, 0.2, 3.5)
    degree: float
    """The error is in the target's unit to this power."""
    slope_variance: float | None = None
    """That of a row's gradient, if it is known and needs no estimate."""

    def precisions(self, sizes: Floats) -> Floats:
        """Return the weights of rates. With them the loss is that of the amounts at an offset."""
        return by_kernel("exp", self.degree * by_kernel("ln", sizes))

    def information(self, response: Response, raw: Floats) -> Floats:
        """Return each row's expected curvature."""
        return self.pointwise(replace(response, target=self.link.inverse(raw)), raw).hessian

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        raw = self.link.link(model.predict(columns) * model.factor)
        with np.errstate(all="ignore"):
            losses = self.pointwise(response.scaled(0.0, model.factor), raw).loss
            return 2 * float(np.average(losses, weights=response.fitting_weights))

    def score(self, model: Any, columns: Floats, response: Response) -> float:
        return metrics.r2(response.target, model.predict(columns), response.weights)

    def metrics(self, model: Any, columns: Floats, response: Response) -> dict[str, float]:
        return metrics.of_numbers(model.predict(columns), response)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        return 0.0, negligible_variance(scaled_target)

    def target_scaling(self, target: Target, kind: Scaling) -> tuple[float, float]:
        return scaling(target.astype(np.float64), "standard" if kind == "centred" else kind)

    def unit(self, target: Target, kind: Scaling) -> float:
        unit = 1 / self.target_scaling(target, kind)[1]
        return min(unit * unit if self.degree == 2 else unit**self.degree, sys.float_info.max)

    def stabilized(self, values: Floats) -> Floats:
        """Return values of the target on a scale where errors do not grow with the prediction."""
        return values

    def unstabilized(self, values: Floats) -> Floats:
        return values


def exact_mean(values: Floats) -> float:
    """Return the mean, or 1 in place of 0. Exact sums are the same on every machine."""
    return math.fsum(values) / len(values) or 1.0


def negligible_variance(target: Floats) -> float:
    mean = math.fsum(target) / len(target)
    return NEGLIGIBLE_VARIANCE * math.fsum((target - mean) ** 2) / len(target) or 1.0
