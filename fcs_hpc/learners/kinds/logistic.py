"""Logistic regression, multinomial for over two classes, with a light ridge on the z-scores."""

from dataclasses import replace

from fcs_hpc.learners.base import Option
from fcs_hpc.learners.linear import linear_learner
from fcs_hpc.losses.binomial import BinomialDeviance
from fcs_hpc.losses.log_loss import LogLoss

OF_CLASSES = linear_learner(
    "logistic",
    "classification",
    loss=lambda given: LogLoss(),
    options={"C": Option(10.0, 1e-6, 1e6)},
    ridge=lambda given: 1 / given["C"],
)
OF_FRACTIONS = linear_learner(
    "logistic",
    "regression",
    loss=lambda given: BinomialDeviance(),
    options={"C": Option(1e12, 1e-6, 1e12)},
    ridge=lambda given: 1 / given["C"],
)
LEARNER = replace(OF_CLASSES, on_fractions=replace(OF_FRACTIONS, kernel=None, parts=("trials",)))
