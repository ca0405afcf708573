"""The pinball loss, whose best prediction is a quantile of the target (Koenker and Bassett)."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from fcs_hpc.losses.base import NumberLoss, Pointwise
from fcs_hpc.losses.links import Identity
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats

MOST_STEPS, CENTRING, TO_BOUNDARY = 200, 0.1, 0.995
NORMAL_IQR, NORMAL = 1.34, NormalDist()


class PinballLoss(NumberLoss):
    name, ridge_name, metric = "pinball loss", "ridge quantile", "D2"
    kernel = "quantile"
    link, degree = Identity(), 1

    def __init__(self, quantile: float) -> None:
        self.option, self.slope_variance = quantile, quantile * (1 - quantile)

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        slopes = np.where(raw > response.target, 1 - self.option, -self.option)
        return Pointwise(slopes * (raw - response.target), slopes, np.zeros(len(raw)))

    def error(self, model: Any, columns: Floats, response: Response) -> float:
        return super().error(model, columns, response) / 2

    def score(self, model: Any, columns: Floats, response: Response) -> float:
        """Return the share of the best constant's loss that the model removes."""
        target, weights = response.target, response.unit_weights
        best = np.quantile(target, self.option, weights=weights, method="inverted_cdf")
        own, least = (
            weights @ self.pointwise(response, one).loss
            for one in (model.predict(columns), np.full(len(target), best))
        )
        return float(1 - own / least) if least else float(own == 0)

    def metrics(self, model: Any, columns: Floats, response: Response) -> dict[str, float]:
        is_below = response.target <= model.predict(columns)
        return {"coverage": float(np.average(is_below, weights=response.weights))}

    def information(self, response: Response, raw: Floats) -> Floats:
        """Return the residuals' density at 0, by Epanechnikov's kernel at Hall-Sheather's width."""
        residuals, z = response.target - raw, NORMAL.inv_cdf(self.option)
        shape = 1.5 * (NORMAL.inv_cdf(0.975) * NORMAL.pdf(z)) ** 2 / (2 * z * z + 1)
        reach = min(math.cbrt(shape / len(raw)), 0.99 * min(self.option, 1 - self.option))
        spread = np.ptp(np.quantile(residuals, [0.25, 0.75])) / NORMAL_IQR
        width = min(response.target.std(), spread or residuals.std())
        width *= NORMAL.inv_cdf(self.option + reach) - NORMAL.inv_cdf(self.option - reach)
        kernel = 0.75 * (1 - (residuals / width) ** 2).clip(0) / width
        return np.full(len(raw), np.average(kernel, weights=response.unit_weights))

    def minimum(self, design: Floats, response: Response, ridges: Floats, gap: float) -> Floats:
        """Solve its programme by a primal-dual interior point method (Portnoy and Koenker).

        Each residual is `sides[0] - sides[1]`. The rows' `pulls` are the dual variables.
        """
        target, weights, signs = response.target, response.unit_weights, np.array([[1], [-1]])
        bounds = np.outer([self.option, 1 - self.option], weights)
        numbers, pulls = np.zeros(design.shape[1]), np.zeros(len(target))
        sides = (signs * target).clip(0) + 1
        for _ in range(MOST_STEPS):
            slacks = bounds - signs * pulls
            if (barrier := CENTRING * np.mean(sides * slacks)) < CENTRING * gap:
                break
            stiffness = 1 / (sides / slacks).sum(axis=0)
            aim = target - design @ numbers - (signs * barrier / slacks).sum(axis=0)
            matrix = design.T * stiffness @ design + np.diag(ridges)
            force = design.T @ (pulls + stiffness * aim) - ridges * numbers
            step = np.linalg.solve(matrix, force)
            pull = stiffness * (aim - design @ step)
            moves = (barrier + signs * sides * pull) / slacks - sides
            share = TO_BOUNDARY / max(np.max(-moves / sides), np.max(signs * pull / slacks), 1)
            numbers, pulls = numbers + share * step, pulls + share * pull
            sides = sides + share * moves
        return numbers
