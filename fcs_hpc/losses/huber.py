"""Huber's loss with its scale fitted too, in Owen's convex form, as in scikit-learn."""

from typing import Any

import numpy as np

from fcs_hpc.losses.base import (
    NEGLIGIBLE_VARIANCE,
    LinearLoss,
    NumberLoss,
    Pointwise,
    exact_mean,
)
from fcs_hpc.losses.links import TINY, Identity
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats

LEAST_SCALE = 1e-12
"""A share of the mean absolute residual. Where most rows are met exactly, the best scale is 0."""
FALLING_SCALES = (1, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)


class HuberLoss(NumberLoss):
    name, ridge_name = "Huber loss", "ridge huber"
    kernel = "huber"
    link, degree = Identity(), 2

    def __init__(self, epsilon: float, least_scale: float = TINY) -> None:
        """A residual of more than `epsilon` scales counts as an outlier."""
        self.option, self._least_scale = epsilon, least_scale

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        """With u = r / s held within epsilon, the loss of a residual r is (s + u (2 r - u s)) / 2.

        The scale s is the best one for these rows, and the Hessian takes it as given.
        """
        residuals = raw - response.target
        scale = self.scale(residuals, response.unit_weights)
        bend = self.option * scale
        held = residuals.clip(-bend, bend) / scale
        losses = (scale + held * (2 * residuals - held * scale)) / 2
        return Pointwise(losses, held, (np.abs(residuals) <= bend) / scale)

    def scale(self, residuals: Floats, weights: Floats) -> float:
        """Return the s at which min(|r| / s, epsilon) has a mean square of 1."""
        order = np.argsort(np.abs(residuals))
        unit = max(abs(residuals[order[-1]]), TINY)  # keeps the squares in range
        sizes, shares = np.abs(residuals[order]) / unit, weights[order] / weights.sum()
        # If the rows up to k lie within the bend, then s^2 = inside[k] / room[k].
        inside = np.cumsum(shares * sizes**2)
        room = 1 - self.option**2 * (1 - np.cumsum(shares))
        k = np.flatnonzero(self.option**2 * inside >= sizes**2 * room).max(initial=0)
        scale = np.sqrt(inside[k] / room[k]) if room[k] > 0 else 0.0
        return float(max(unit * max(scale, LEAST_SCALE * (shares @ sizes)), self._least_scale))

    def information(self, response: Response, raw: Floats) -> Floats:
        curvatures = self.pointwise(response, raw).hessian
        return np.full(len(raw), np.average(curvatures, weights=response.unit_weights))

    def smoothed(self) -> list[LinearLoss]:
        """At a scale of 0 this is the absolute error, where Newton's method gets stuck."""
        return [HuberLoss(self.option, least) for least in FALLING_SCALES]

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        """Return the square of the mean loss. Without outliers that is the mean squared error."""
        mean = super().error(model, columns, response) / 2
        return mean * mean

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        spread = exact_mean(np.abs(scaled_target - np.median(scaled_target)))
        return 0.0, NEGLIGIBLE_VARIANCE * spread**2 or 1.0
