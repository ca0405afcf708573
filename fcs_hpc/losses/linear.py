"""The losses of the linear learners. A search lowers them, and results report the usual error."""

import math
from typing import Any

import numpy as np

from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.losses import metrics
from fcs_hpc.losses.base import Expansion, Loss, Nats
from fcs_hpc.losses.macro_f1 import MacroF1
from fcs_hpc.losses.squared_error import NEGLIGIBLE_VARIANCE, SquaredError
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Scaling, Target

LOG_LOSS_FLOOR = 0.25
MOST_LOG_ODDS = 12


class _Loss(Loss):
    usual: Loss = SquaredError()
    metric, nats = usual.metric, usual.nats

    @property
    def reported(self) -> Loss:
        return self.usual

    def score(self, model: Any, columns: Floats, response: Response) -> float:
        return self.usual.score(model, columns, response)

    def target_scaling(self, target: Target, kind: Scaling) -> tuple[float, float]:
        return self.usual.target_scaling(target, kind)


class LogLoss(_Loss):
    name, usual, metric = "log-loss", MacroF1(), MacroF1.metric
    nats = Nats(0.25, 1.2, 0.15, 1.5)
    denoises = True

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        own = metrics.true_probabilities(
            response.labelled, model.classes_, model.predict_proba(columns)
        )
        return metrics.log_loss(own, response.fitting_weights)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        return 0.0, LOG_LOSS_FLOOR

    def expansion(self, observed: Floats, scores: Floats) -> Expansion:
        """Each class against the rest."""
        scores = scores.clip(-MOST_LOG_ODDS, MOST_LOG_ODDS)
        odds = _of_each("exp", scores)
        weights = odds / (1 + odds) ** 2
        losses = 2 * (_of_each("ln", 1 + odds) - observed * scores)
        return Expansion(losses, (observed - odds / (1 + odds)) / weights, weights)


class PoissonDeviance(_Loss):
    name, can_be_exact = "Poisson deviance", True

    def as_least_squares(self, scaled_target: Floats, classes: int) -> tuple[Floats, Floats]:
        least = scaled_target.min(where=scaled_target > 0, initial=scaled_target.max() or 1.0)
        counts = np.maximum(scaled_target, least / 2)
        return _logarithms(counts), counts / counts.max()

    def expansion(self, observed: Floats, scores: Floats) -> Expansion:
        means = _of_each("exp", scores)
        return Expansion(2 * (means - observed * scores), observed / means - 1, means)

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        deviance = metrics.poisson_deviance(
            response.target, model.predict(columns), response.fitting_weights
        )
        return float(deviance * model.factor)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        return 0.0, self.usual.offset_and_floor(scaled_target)[1] / _mean(scaled_target)

    def refusal(self, target: Target) -> str | None:
        return "a target of at least 0" if target.min() < 0 else None

    def unit(self, target: Target, kind: Scaling) -> float:
        return 1 / self.target_scaling(target, kind)[1]


class GammaDeviance(_Loss):
    name, can_be_exact = "gamma deviance", True

    def as_least_squares(self, scaled_target: Floats, classes: int) -> tuple[Floats, Floats]:
        return _logarithms(scaled_target), np.ones(len(scaled_target))

    def expansion(self, observed: Floats, scores: Floats) -> Expansion:
        ratios = observed * _of_each("exp", -scores)
        return Expansion(2 * (ratios + scores), ratios - 1, np.ones(scores.shape))

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        return metrics.gamma_deviance(
            response.target, model.predict(columns), response.fitting_weights
        )

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        _, floor = self.usual.offset_and_floor(scaled_target / _mean(scaled_target))
        return 0.0, min(floor, NEGLIGIBLE_VARIANCE)

    def refusal(self, target: Target) -> str | None:
        return "a target above 0" if target.min() <= 0 else None


class HuberLoss(_Loss):
    name, can_be_exact = "Huber loss", True

    def __init__(self, epsilon: float) -> None:
        self.epsilon = epsilon

    def expansion(self, observed: Floats, scores: Floats) -> Expansion:
        """The losses are absolute errors, in the units of the squares within the bend."""
        sizes = np.abs(observed - scores)
        bend = self.epsilon * float(np.median(sizes) or sizes.mean() or 1.0)
        return Expansion(sizes * sizes.mean(), observed - scores, bend / np.maximum(sizes, bend))

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        residuals = response.target * model.factor - model.predict(columns) * model.factor
        return metrics.huber_loss(residuals, self.epsilon, response.fitting_weights)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        spread = _mean(np.abs(scaled_target - np.median(scaled_target)))
        return 0.0, NEGLIGIBLE_VARIANCE * spread**2 or 1.0

    def unit(self, target: Target, kind: Scaling) -> float:
        return self.usual.unit(target, kind)


def _logarithms(values: Floats) -> Floats:
    """As one row."""
    return _of_each("ln", values[None])


def _of_each(function: str, values: Floats) -> Floats:
    """By our kernel, whose bits are the same on every machine."""
    return evaluate([Formula((function, 0))], values.reshape(-1, 1)).reshape(values.shape)


def _mean(values: Floats) -> float:
    return math.fsum(values) / len(values) or 1.0
