"""Denoising for two classes: the labels are moved toward the probabilities that a committee gives.

The committee is several short searches, and a logistic regression on all columns if that is nearly
as good. A long search then distils it (Hinton, Vinyals and Dean 2015).
"""

from collections.abc import Sequence

import numpy as np

from fcs_hpc.construction.denoising import NEARLY_ALL, Denoised
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.split import Training
from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.learners.model import Model, Scaler
from fcs_hpc.losses.metrics import log_loss
from fcs_hpc.table.response import Response
from fcs_hpc.table.weights import with_mean_one
from fcs_hpc.types import Floats

HALFWAY_ROWS, LEAST_KEPT = 1_000, 0.125
"""With so many rows the labels move halfway, and they always keep this share."""
OPTIMISM = 1.5
"""Nats that a search gains on its own rows for each node, and will not have on new ones."""
MOST_RIDGE_SHARE = 0.75
RIDGES = (10.0, 1.0, 0.1)
"""On z-scores."""
MOST_COLUMNS_FOR_RIDGE = 600
GRID = 2.0**10
"""Steps of a probability. Rounding to them hides the last digits of a library's solver."""


def soften(problem: Problem, sets: Sequence[Sequence[Formula]]) -> Denoised | None:
    """Return None if the rows are enough."""
    training, classes = problem.training, len(problem.training.labels)
    target, weights = training.target.astype(np.intp), training.response.fitting_weights
    rows = training.response.effective_rows
    kept = max(LEAST_KEPT, 1 / (1 + (HALFWAY_ROWS / rows) ** 2))
    if not sets or not kept < NEARLY_ALL:
        return None
    hard, present = np.eye(classes)[target], np.unique(target)

    def probabilities(formulas: Sequence[Formula]) -> Floats:
        columns = evaluate([*problem.kept, *problem.fixed, *formulas], training.inputs)
        model = Model.fitted(problem.config, columns, Response(target, (), weights), 0)
        return np.asarray(model.predict_proba(columns) @ np.eye(classes)[present])

    def loss(found: Floats) -> float:
        return log_loss((found * hard).sum(axis=1), weights)

    mean = np.mean([probabilities(one) for one in sets], axis=0)
    if training.inputs.shape[1] <= MOST_COLUMNS_FOR_RIDGE:
        nodes = np.mean([sum(formula.size for formula in one) for one in sets])
        fitted, held_out = min(
            (_ridge(training, ridge) for ridge in RIDGES), key=lambda fits: loss(fits[1])
        )
        merit = min(1, (loss(mean) + OPTIMISM * nodes / rows) / loss(held_out))
        mean += MOST_RIDGE_SHARE * round(merit, 2) ** 2 * (fitted - mean)
    soft = np.rint(GRID * (mean + kept * (hard - mean))) + 1e-9
    return Denoised(target.astype(float), kept, 0.0, soft / soft.sum(axis=1, keepdims=True))


def _ridge(training: Training, ridge: float) -> tuple[Floats, Floats]:
    """A logistic regression's probabilities on its own rows, and on those that folds leave out."""
    from sklearn.linear_model import LogisticRegression

    scores = Scaler.fit(training.inputs, "standard").apply(training.inputs)
    target, every = training.target.astype(np.intp), np.eye(len(training.labels))
    weights = training.response.fitting_weights

    def fitted(rows: np.ndarray) -> Floats:
        if len(present := np.unique(target[rows])) == 1:
            return np.repeat(every[present], len(target), axis=0)
        model = LogisticRegression(C=1 / ridge, solver="newton-cholesky", tol=1e-8)
        own = None if weights is None else with_mean_one(weights[rows])
        model.fit(scores[rows], target[rows], sample_weight=own)
        return np.asarray(model.predict_proba(scores) @ every[present])

    whole = fitted(np.arange(len(target)))
    held_out = whole.copy()
    for train, valid in training.folds[:5]:
        held_out[valid] = fitted(train)[valid]
    return whole, held_out
