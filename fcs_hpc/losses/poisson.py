"""The Poisson deviance. As a quasi-likelihood it suits any target that is never negative."""

import numpy as np

from fcs_hpc.formula.values import by_kernel
from fcs_hpc.losses.base import NumberLoss, Pointwise, exact_mean, negligible_variance
from fcs_hpc.losses.links import Log
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Target


class PoissonDeviance(NumberLoss):
    name, ridge_name = "Poisson deviance", "ridge poisson"
    kernel = "poisson"
    link, degree = Log(), 1.0

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        """With m = exp(raw), the loss is m - y - y log(m / y)."""
        y, mean = response.target, self.link.inverse(raw)
        log_ratio = raw - self.link.link(y)
        # Near m = y the terms cancel, and only expm1 keeps the digits of a close fit.
        excess = np.where(np.abs(log_ratio) < 1, y * np.expm1(log_ratio.clip(-1, 1)), mean - y)
        return Pointwise(excess - y * log_ratio, excess, mean)

    def refusal(self, target: Target) -> str | None:
        return "a target of at least 0" if target.min() < 0 else None

    def stabilized(self, values: Floats) -> Floats:
        return values ** (self.degree / 2)

    def unstabilized(self, values: Floats) -> Floats:
        return values.clip(0) ** (2 / self.degree)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        return 0.0, negligible_variance(scaled_target) / exact_mean(scaled_target)

    def as_least_squares(self, scaled_target: Floats) -> tuple[Floats, Floats]:
        least = scaled_target.min(where=scaled_target > 0, initial=scaled_target.max() or 1.0)
        counts = np.maximum(scaled_target, least / 2)
        return by_kernel("ln", counts), counts / counts.max()
