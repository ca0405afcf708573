"""Gamma regression with a log link, for positive amounts whose spread grows with their size."""

from fcs_hpc.learners.linear import log_linear_learner
from fcs_hpc.losses.gamma import GammaDeviance

LEARNER = log_linear_learner("gamma", GammaDeviance())
