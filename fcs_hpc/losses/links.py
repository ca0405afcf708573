"""Links, which relate a prediction to the linear predictor, here called `raw`."""

from typing import Literal, NamedTuple

import numpy as np

from fcs_hpc.types import Floats, Target

LinkName = Literal["identity", "floored", "log", "logit", "hazard", "cumulative", "fraction"]
"""A floored model is fitted as the identity's is, and predicts 0 in place of anything less."""
TINY = float(np.finfo(np.float64).tiny)


class Standardized(NamedTuple):
    """A target of about size 1. The original's `raw` is `origin + stretch * raw` of this one."""

    target: Target
    origin: float = 0.0
    stretch: float = 1.0


class Link:
    """A link changes nothing unless its class says so."""

    name: LinkName

    def link(self, predicted: Floats) -> Floats:
        """Return the linear predictor of these predictions."""
        return predicted

    def inverse(self, raw: Floats) -> Floats:
        """Return the predictions of this linear predictor."""
        return raw

    def standardized(self, target: Target) -> Standardized:
        """Take the unit out of a target, so that no tolerance or penalty depends on it."""
        return Standardized(target)


class Identity(Link):
    name = "identity"

    def standardized(self, target: Target) -> Standardized:
        centre = float(np.median(target))
        unit = _mean(np.abs(target - centre)) or 1.0
        return Standardized((target - centre) / unit, centre, unit)


class Log(Link):
    name = "log"

    def link(self, predicted: Floats) -> Floats:
        return np.log(np.maximum(predicted, TINY))

    def inverse(self, raw: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(raw)

    def standardized(self, target: Target) -> Standardized:
        unit = _mean(target) or 1.0
        return Standardized(target / unit, float(np.log(unit)))


class Fraction(Link):
    """`raw` is the log-odds of a number from 0 to 1."""

    name = "fraction"

    def link(self, predicted: Floats) -> Floats:
        return np.log(np.maximum(predicted, TINY)) - np.log(np.maximum(1 - predicted, TINY))

    def inverse(self, raw: Floats) -> Floats:
        return np.exp(-np.logaddexp(0, -raw))


class Logit(Link):
    """`raw` is the log-odds of the second of two classes, or has a column for each of more."""

    name = "logit"

    def link(self, predicted: Floats) -> Floats:
        logarithms = np.log(np.maximum(predicted, TINY))
        return logarithms[:, 1] - logarithms[:, 0] if predicted.shape[1] == 2 else logarithms

    def inverse(self, raw: Floats) -> Floats:
        """Return each class's probability, as (rows, classes)."""
        from scipy.special import softmax

        return softmax(np.column_stack([np.zeros(len(raw)), raw]) if raw.ndim == 1 else raw, 1)


def _mean(values: Floats) -> float:
    return float((values / len(values)).sum())  # the sum itself may overflow
