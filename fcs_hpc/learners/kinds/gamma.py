"""Gamma regression with a log link, for positive amounts whose spread grows with their size."""

from fcs_hpc.learners.linear import log_linear
from fcs_hpc.losses.linear import GammaDeviance

LEARNER = log_linear("gamma", "GammaRegressor", GammaDeviance())
