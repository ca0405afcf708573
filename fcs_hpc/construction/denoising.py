"""A calmer target for a small, noisy table, on which a long search would fit the noise.

The mean prediction of several short searches holds up on new rows better than any one of them.
The target is moved toward that mean, the further the noisier the table is for its size.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fcs_hpc.construction.problem import Problem
from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.learners.model import Model
from fcs_hpc.objectives.metrics import squared_error
from fcs_hpc.types import Floats

HALFWAY_ROWS = 600
"""With so many rows, and as much noise as signal, the target moves halfway."""
LEAST_KEPT, NEARLY_ALL = 0.25, 0.9
GRID = 2.0**16
"""Steps in the target's range. Rounding to them hides the last bits of a machine's BLAS."""


class Denoised(NamedTuple):
    target: Floats
    kept: float
    """The share of the residuals that it still has."""
    removed: float
    """The variance that went, in the target's own units."""


def denoise(problem: Problem, sets: Sequence[Sequence[Formula]]) -> Denoised | None:
    """Return None if the rows are enough for their noise."""
    training = problem.training
    scaled = problem.config.scaled_target(training.target)
    least, width = scaled.min(), np.ptp(scaled)
    if not sets or not width:
        return None
    target = (scaled - least) / width

    weights = training.weights.fitting

    def predictions(formulas: Sequence[Formula]) -> Floats:
        columns = evaluate([*problem.kept, *problem.fixed, *formulas], training.inputs)
        return Model.fitted(problem.config, columns, target, 0, weights).predict(columns)

    mean = np.rint(GRID * np.mean([predictions(one) for one in sets], axis=0)) / GRID
    rows = training.weights.effective_rows(len(target))
    noise = squared_error(target, mean, weights)
    variance = squared_error(target, np.average(target, weights=weights), weights)
    signal = max(variance - noise, noise / GRID)
    kept = max(LEAST_KEPT, 1 / (1 + (HALFWAY_ROWS * noise / signal / rows) ** 2))
    if not kept < NEARLY_ALL:
        return None
    width *= problem.unit**0.5
    return Denoised(width * (mean + kept * (target - mean)), kept, (1 - kept**2) * noise * width**2)
