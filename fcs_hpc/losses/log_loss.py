"""The log-loss of the classes' probabilities, which is multinomial for over two."""

from typing import Any

import numpy as np

from fcs_hpc.losses import metrics
from fcs_hpc.losses.base import ClassLoss, LinearLoss, Nats, Pointwise, Total
from fcs_hpc.losses.links import Logit
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats

FLOOR = 0.25


class LogLoss(ClassLoss, LinearLoss):
    """The columns of `raw` are in the order of the response's class numbers."""

    name, ridge_name = "log-loss", "ridge logistic"
    kernel = "logistic"
    link = Logit()
    nats = Nats(0.25, 1.2, 0.15, 1.5)

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        """The gradient is p - y, and the Hessian is p (1 - p), or diag(p) - p p'."""
        if raw.ndim == 1:
            y, (first, second) = response.target, self.link.inverse(raw).T
            losses = np.maximum(raw, 0) - y * raw - np.log(np.maximum(first, second))
            return Pointwise(losses, second - y, first * second)
        losses, gradient, p = _multinomial(response, raw)
        return Pointwise(losses, gradient, p[:, :, None] * (np.eye(p.shape[1]) - p[:, None]))

    def total(self, response: Response, raw: Floats) -> Total:
        """With many classes the rows' Hessians are too large to form."""
        if raw.ndim == 1:
            return super().total(response, raw)
        (losses, gradient, p), weights = _multinomial(response, raw), response.unit_weights
        weighted = weights[:, None] * p

        def hessian_times(step: Floats) -> Floats:
            return np.asarray(weighted * (step - np.einsum("ij,ij->i", p, step)[:, None]))

        return Total(float(weights @ losses), weights[:, None] * gradient, hessian_times)

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        probabilities = model.predict_proba(columns)
        own = metrics.true_probabilities(response.labelled, model.classes_, probabilities)
        return metrics.log_loss(own, response.fitting_weights)

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        return 0.0, FLOOR


def _multinomial(response: Response, raw: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the rows' losses, their gradients and their probabilities."""
    from scipy.special import log_softmax

    logarithms, own = log_softmax(raw, 1), response.target[:, None] == np.arange(raw.shape[1])
    probabilities = np.exp(logarithms)
    return -logarithms[own], probabilities - own, probabilities
