"""The plain rival of any formulas: a linear model on all columns, with a ridge penalty."""

import math

import numpy as np

from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.linear import ROUGH, LinearModel
from fcs_hpc.learners.model import Model
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Folds, Integers

PENALTIES = 100 / 4.0 ** np.arange(12)
"""For each column, on the squared coefficients of z-scores, against the summed loss."""
PATIENCE, LEAST_GAIN = 2, 1e-3
"""The penalty is lowered until so many steps have not lowered the loss by this share."""
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 100_000, 2_000_000, 1000
TUNING_ROWS, VALIDATION_ROWS, MOST_FOLDS = 2000, 400, 5
ROWS_OF_EACH_CLASS = 5


class LinearRival(LinearModel):
    """It lowers the learner's own loss, or else the squared error or the log-loss."""

    def __init__(
        self, config: LearnerConfig, inputs: Floats, response: Response, folds: Folds
    ) -> None:
        """Fit on these training rows, and choose the penalty on their `folds`."""
        self.config, self.loss = config, config.linear_loss
        rows = _sample(response, max(FEWEST_ROWS, min(MOST_ROWS, MOST_CELLS // inputs.shape[1])))
        self.name, self.fitted_rows = self.loss.ridge_name, len(rows)
        tuning = rows[_sample(response.take(rows), TUNING_ROWS)]
        folds = [(np.intersect1d(a, tuning), np.intersect1d(b, tuning)) for a, b in folds]
        self.penalty = self._best_penalty(inputs, response, folds)
        super().__init__(self.loss, self.penalty)
        self.fit(inputs[rows], response.take(rows))

    __sklearn_tags__ = Model.__sklearn_tags__

    def _best_penalty(self, inputs: Floats, response: Response, folds: Folds) -> float:
        penalties, target, tolerance = PENALTIES * inputs.shape[1], response.target, ROUGH
        if self.loss.link.name == "fraction":  # a rare outcome curves the loss far less
            curvature = 4 * target.mean() * (1 - target.mean())
            penalties, tolerance = penalties * curvature, tolerance * curvature
        if response.labels:  # a class that a fold never saw costs the same at every penalty
            folds = [(a, b[np.isin(target[b], target[a])]) for a, b in folds]
        usable = [(a, b) for a, b in folds[::-1] if len(b) and len(set(target[a])) > 1]
        enough = int(np.searchsorted(np.cumsum([len(b) for _, b in usable]), VALIDATION_ROWS)) + 1
        paths = [
            (
                LinearModel(self.loss).path(inputs[a], response.take(a), penalties, tolerance),
                (inputs[b], response.take(b)),
            )
            for a, b in usable[: min(enough, MOST_FOLDS)]
        ]
        errors: list[float] = []
        for _ in penalties:
            error = sum(self.loss.error(next(path), *held) * len(held[0]) for path, held in paths)
            errors.append(error if math.isfinite(error) else math.inf)
            if min(errors) > min(errors[:-PATIENCE], default=math.inf) * (1 - LEAST_GAIN):
                break
        return float(penalties[np.argmin(errors)])


def _sample(response: Response, most: int) -> Integers:
    """Return about `most` rows, with some of every class."""
    order = np.random.RandomState(0).permutation(len(response))
    classes = (order[response.target[order] == k] for k in range(len(response.labels)))
    return np.unique(np.concatenate([order[:most], *(c[:ROWS_OF_EACH_CLASS] for c in classes)]))
