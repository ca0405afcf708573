"""Poisson regression with a log link, for counts."""

from fcs_hpc.learners.linear import log_linear
from fcs_hpc.losses.linear import PoissonDeviance

LEARNER = log_linear("poisson", "PoissonRegressor", PoissonDeviance())
