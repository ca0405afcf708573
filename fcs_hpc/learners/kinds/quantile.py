"""Quantile regression: this share of the rows lies at or below its predictions."""

from fcs_hpc.learners.base import Option
from fcs_hpc.learners.linear import deviance_learner
from fcs_hpc.losses.quantile import PinballLoss

LEARNER = deviance_learner("quantile", PinballLoss, quantile=Option(0.5, 0.001, 0.999))
