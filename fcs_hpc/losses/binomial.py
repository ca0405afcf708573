"""The binomial deviance of a fraction. As a quasi-likelihood it suits any target from 0 to 1."""

import numpy as np

from fcs_hpc.losses.base import NumberLoss, Pointwise
from fcs_hpc.losses.links import Fraction
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Scaling, Target


class BinomialDeviance(NumberLoss):
    name, ridge_name = "binomial deviance", "ridge logistic"
    kernel = "binomial"
    link, degree = Fraction(), 1

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        """The loss is the log-loss, less the target's own entropy."""
        from scipy.special import entr

        y, p = response.target, self.link.inverse(raw)
        loss = np.logaddexp(0, raw) - y * raw - entr(y) - entr(1 - y)
        return Pointwise(loss.clip(0), p - y, p * self.link.inverse(-raw))

    def refusal(self, target: Target) -> str | None:
        return "classes, or fractions from 0 to 1" if target.min() < 0 or target.max() > 1 else None

    def target_scaling(self, target: Target, kind: Scaling) -> tuple[float, float]:
        return 0.0, 1.0

    def stabilized(self, values: Floats) -> Floats:
        return np.arcsin(np.sqrt(values))

    def unstabilized(self, values: Floats) -> Floats:
        return np.sin(values.clip(0, np.pi / 2)) ** 2
