"""Cox's model of proportional hazards, for times of which some are censored."""

from dataclasses import replace

from fcs_hpc.learners.linear import baseline_learner
from fcs_hpc.losses.cox import CoxLoss

LEARNER = replace(baseline_learner("cox", "regression", CoxLoss()), parts=("event",), needs="event")
