"""The mean squared error."""

import numpy as np

from fcs_hpc.losses.base import NumberLoss, Pointwise
from fcs_hpc.losses.links import Identity
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats


class SquaredError(NumberLoss):
    name, ridge_name = "mean squared error", "ridge"
    kernel = "squared"
    link, degree = Identity(), 2
    is_usual = True

    def pointwise(self, response: Response, raw: Floats) -> Pointwise:
        residuals = raw - response.target
        return Pointwise(residuals**2 / 2, residuals, np.ones(len(raw)))
