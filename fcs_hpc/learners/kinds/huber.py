"""Huber's regression with its scale fitted too, as in scikit-learn: outliers pull it less."""

from fcs_hpc.learners.base import Option
from fcs_hpc.learners.linear import linear_learner
from fcs_hpc.losses.huber import HuberLoss

RIDGE = 1e-8
EPSILON = Option(1.35, 1.01, 100)
"""A residual of more than so many scales counts as an outlier."""

LEARNER = linear_learner(
    "huber",
    "regression",
    loss=lambda given: HuberLoss(given.get("epsilon", EPSILON.default)),
    options={"epsilon": EPSILON},
    ridge=lambda given: RIDGE,
)
