"""Gaussian naive Bayes as in mlpack: variances over n - 1, plus an absolute floor."""

from typing import Self

import numpy as np

from fcs_hpc.learners.base import Learner
from fcs_hpc.losses.links import Logit
from fcs_hpc.search.tiers import MICROSECONDS
from fcs_hpc.types import Floats, Integers

VARIANCE_FLOOR = 1e-10


class NaiveBayes:
    def fit(self, columns: Floats, classes: Integers, sample_weight: Floats | None = None) -> Self:
        weights = np.ones(len(classes)) if sample_weight is None else sample_weight
        totals, order = np.bincount(classes, weights), np.argsort(classes, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(classes))[:-1])
        self.log_priors_ = np.log(totals / totals.sum())
        means, variances = zip(*(_moments(columns[r], weights[r]) for r in members), strict=True)
        self.means_, self.variances_ = np.array(means), np.array(variances) + VARIANCE_FLOOR
        return self

    def predict(self, columns: Floats) -> Integers:
        return self._log_scores(columns).argmax(axis=1)

    def predict_proba(self, columns: Floats) -> Floats:
        return Logit().inverse(self._log_scores(columns))

    def _log_scores(self, columns: Floats) -> Floats:
        distances = [
            ((columns - means) ** 2 / variances).sum(axis=1) + np.log(variances).sum()
            for means, variances in zip(self.means_, self.variances_, strict=True)
        ]
        return self.log_priors_ - np.column_stack(distances) / 2


def _moments(rows: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """With equal weights, the divisor of the variance is n - 1."""
    total, weights = weights.sum(), weights[:, None]
    mean = (rows * weights).sum(axis=0) / total
    freedom = total - (weights**2).sum() / total if len(rows) > 1 else 1.0
    return mean, ((rows - mean) ** 2 * weights).sum(axis=0) / freedom


LEARNER = Learner(
    name="nb",
    tasks=("classification",),
    model=lambda setup: NaiveBayes(),
    kernel="nb",
    kernel_weighs=True,
    cost=(1.2e-6, 4e-9, 0),
    tier=MICROSECONDS,
    smooth_kernel="smooth_nb",
)
