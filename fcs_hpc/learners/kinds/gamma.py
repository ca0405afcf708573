"""Gamma regression with a log link, for positive amounts whose spread grows with their size."""

from fcs_hpc.learners.linear import deviance_learner
from fcs_hpc.losses.gamma import GammaDeviance

LEARNER = deviance_learner("gamma", GammaDeviance, "exposure", has_kernel=True)
