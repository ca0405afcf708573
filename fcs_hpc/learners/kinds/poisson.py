"""Poisson regression with a log link, for counts and other targets that are never negative."""

from fcs_hpc.learners.linear import deviance_learner
from fcs_hpc.losses.poisson import PoissonDeviance

LEARNER = deviance_learner("poisson", PoissonDeviance, "exposure", has_kernel=True)
