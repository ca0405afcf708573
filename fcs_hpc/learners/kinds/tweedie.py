"""Tweedie regression with a log link, for amounts of which many are 0."""

from fcs_hpc.learners.base import Option
from fcs_hpc.learners.linear import deviance_learner
from fcs_hpc.losses.tweedie import TweedieDeviance

LEARNER = deviance_learner("tweedie", TweedieDeviance, "exposure", power=Option(1.5, 1.01, 1.99))
