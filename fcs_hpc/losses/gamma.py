"""The gamma deviance, for positive amounts whose errors are in proportion to their size."""

import numpy as np

from fcs_hpc.formula.values import by_kernel
from fcs_hpc.losses.base import (
    NEGLIGIBLE_VARIANCE,
    NumberLoss,
    Pointwise,
    exact_mean,
    negligible_variance,
)
from fcs_hpc.losses.links import Log
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Target


class GammaDeviance(NumberLoss):
    name, ridge_name = "gamma deviance", "ridge gamma"
    kernel = "gamma"
    link, degree = Log(), 0

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        """With t = log(y) - raw, the loss is exp(t) - 1 - t. The Hessian's expectation is 1."""
        t = self.link.link(response.target) - raw
        excess = np.expm1(t)
        return Pointwise(excess - t, -excess, np.exp(t))

    def refusal(self, target: Target) -> str | None:
        return "a target above 0" if target.min() <= 0 else None

    def stabilized(self, values: Floats) -> Floats:
        return self.link.link(values)

    def unstabilized(self, values: Floats) -> Floats:
        return self.link.inverse(values)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        floor = negligible_variance(scaled_target / exact_mean(scaled_target))
        return 0.0, min(floor, NEGLIGIBLE_VARIANCE)

    def as_least_squares(self, scaled_target: Floats) -> tuple[Floats, Floats]:
        return by_kernel("ln", scaled_target), np.ones(len(scaled_target))
