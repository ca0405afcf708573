"""Gaussian naive Bayes as in mlpack: variances over n - 1, plus an absolute floor."""

from typing import Self

import numpy as np

from fcs_hpc.learners.base import Learner
from fcs_hpc.search.tiers import MICROSECONDS
from fcs_hpc.types import Floats, Integers

VARIANCE_FLOOR = 1e-10


class NaiveBayes:
    def fit(self, columns: Floats, classes: Integers) -> Self:
        counts = np.bincount(classes)
        members = np.split(columns[np.argsort(classes, kind="stable")], np.cumsum(counts)[:-1])
        self.log_priors_ = np.log(counts / len(classes))
        self.means_ = np.array([rows.mean(axis=0) for rows in members])
        spreads = [rows.var(axis=0, ddof=len(rows) > 1) for rows in members]
        self.variances_ = np.array(spreads) + VARIANCE_FLOOR
        return self

    def predict(self, columns: Floats) -> Integers:
        return self._log_scores(columns).argmax(axis=1)

    def predict_proba(self, columns: Floats) -> Floats:
        scores = self._log_scores(columns)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def _log_scores(self, columns: Floats) -> Floats:
        distances = [
            ((columns - means) ** 2 / variances).sum(axis=1) + np.log(variances).sum()
            for means, variances in zip(self.means_, self.variances_, strict=True)
        ]
        return self.log_priors_ - np.column_stack(distances) / 2


LEARNER = Learner(
    name="nb",
    tasks=("classification",),
    model=lambda setup: NaiveBayes(),
    kernel="nb",
    cost=(1.2e-6, 4e-9, 0),
    tier=MICROSECONDS,
    smooth_kernel="smooth_nb",
)
