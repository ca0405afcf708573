"""The model of proportional odds, for classes that have an order."""

from fcs_hpc.learners.linear import baseline_learner
from fcs_hpc.losses.ordinal import OrdinalLoss

LEARNER = baseline_learner("ordinal", "classification", OrdinalLoss())
