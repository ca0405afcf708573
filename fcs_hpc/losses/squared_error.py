"""The mean squared error, scored as R2."""

import math
from typing import Any

import numpy as np

from fcs_hpc._core.scoring import scaling
from fcs_hpc.losses.base import Loss, Nats
from fcs_hpc.losses.metrics import r2, squared_error
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Scaling, Target

NEGLIGIBLE_VARIANCE = 0.002
"""Of the target. Nobody wants a longer formula for the sake of errors far below this."""


class SquaredError(Loss):
    name, metric = "mean squared error", "R2"
    nats = Nats(0.4, 2.0, 0.2, 3.5)
    can_be_exact = denoises = True

    def score(self, model: Any, columns: Floats, response: Response) -> float:
        return r2(response.target, model.predict(columns), response.weights)

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        predicted = model.predict(columns)
        return squared_error(
            response.target * model.factor, predicted * model.factor, response.weights
        )

    def offset_and_floor(self, scaled_target: Floats) -> tuple[float, float]:
        rows = len(scaled_target)
        mean = math.fsum(scaled_target) / rows  # exact sums are the same on every machine
        return 0.0, NEGLIGIBLE_VARIANCE * math.fsum((scaled_target - mean) ** 2) / rows or 1.0

    def target_scaling(self, target: Target, kind: Scaling) -> tuple[float, float]:
        return scaling(target.astype(np.float64), "standard" if kind == "centred" else kind)

    def unit(self, target: Target, kind: Scaling) -> float:
        unit = 1 / self.target_scaling(target, kind)[1]
        return min(unit * unit, float(np.finfo(np.float64).max))
