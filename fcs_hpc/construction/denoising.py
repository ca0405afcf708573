"""A calmer target for a small, noisy table, on which a long search would fit the noise.

The mean prediction of several short searches holds up on new rows better than any one of them.
The target is moved toward that mean, the further the noisier the table is for its size. A ridge
regression, which errs in other ways, may join the mean if it is nearly as good.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcs_hpc.construction.problem import Problem
from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.learners.model import Model, Scaler
from fcs_hpc.losses.metrics import squared_error
from fcs_hpc.table.response import Response
from fcs_hpc.table.weights import with_mean_one
from fcs_hpc.types import Floats

HALFWAY_ROWS = 600
"""With so many rows, and as much noise as signal, the target moves halfway."""
LEAST_KEPT, NEARLY_ALL = 0.25, 0.9
RIDGE_SHARE = 0.4
"""The most that a ridge regression counts in a denoised target."""
MOST_CELLS_FOR_RIDGE = 2_000_000
RIDGES = np.logspace(-3, 2, 11)
"""On z-scores, for each row."""
GRID = 2.0**16
"""Steps in the target's range. Rounding to them hides the last bits of a machine's BLAS."""


class Denoised(NamedTuple):
    target: Floats
    kept: float
    """The share of the residuals that it still has."""
    removed: float
    """The variance that went, in the target's own units."""
    soft_labels: Floats | None = None
    """For classes, whose `target` stays as it is: each row's probability of each."""


def denoise(problem: Problem, sets: Sequence[Sequence[Formula]]) -> Denoised | None:
    """Return None if the rows are enough for their noise."""
    training = problem.training
    scaled = problem.config.scaled_target(training.target)
    least, width = scaled.min(), np.ptp(scaled)
    if not sets or not width:
        return None
    target = (scaled - least) / width

    weights = training.response.fitting_weights

    def predictions(formulas: Sequence[Formula]) -> Floats:
        columns = evaluate([*problem.kept, *problem.fixed, *formulas], training.inputs)
        return Model.fitted(problem.config, columns, Response(target, (), weights), 0).predict(
            columns
        )

    mean = np.rint(GRID * np.mean([predictions(one) for one in sets], axis=0)) / GRID
    rows = training.response.effective_rows
    noise = squared_error(target, mean, weights)
    variance = squared_error(target, np.average(target, weights=weights), weights)
    signal = max(variance - noise, noise / GRID)
    kept = max(LEAST_KEPT, 1 / (1 + (HALFWAY_ROWS * noise / signal / rows) ** 2))
    if not kept < NEARLY_ALL:
        return None
    if training.inputs.size <= MOST_CELLS_FOR_RIDGE:
        ridge, error = _ridge(training.inputs, target, weights)
        # The pilots' error is that of their own rows, and so too low.
        merit = min(1, 2 * noise / error, 1.5 * max(variance - error, 0) / signal)
        share = RIDGE_SHARE * round(merit, 2) ** 2
        mean = np.rint(GRID * (mean + share * (ridge - mean))) / GRID
        noise = squared_error(target, mean, weights)
    width *= problem.unit**0.5
    return Denoised(width * (mean + kept * (target - mean)), kept, (1 - kept**2) * noise * width**2)


def _ridge(inputs: Floats, target: Floats, weights: Floats | None) -> tuple[Floats, float]:
    """The fitted values and the error of the ridge that generalised cross-validation prefers."""
    rows, level = len(target), np.average(target, weights=weights)
    roots = np.ones(rows) if weights is None else np.sqrt(with_mean_one(weights))
    scores = Scaler.fit(inputs, "standard").apply(inputs)
    scores = (scores - np.average(scores, axis=0, weights=weights)) * roots[:, None]
    axes, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    shrinkage = sizes**2 / (sizes**2 + rows * RIDGES[:, None])
    fits = level + (shrinkage * (axes.T @ ((target - level) * roots))) @ axes.T / roots
    freedom = np.maximum(1 - (1 + shrinkage.sum(axis=1)) / rows, 1 / rows)
    errors = np.average((fits - target) ** 2, axis=1, weights=weights) / freedom**2
    return fits[errors.argmin()], float(errors.min()) or 1.0
