"""Poisson regression with a log link, for counts and other targets that are never negative."""

from fcs_hpc.learners.linear import log_linear_learner
from fcs_hpc.losses.poisson import PoissonDeviance

LEARNER = log_linear_learner("poisson", PoissonDeviance())
