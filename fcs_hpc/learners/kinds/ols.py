"""Least squares with an intercept, in which a collinear column gets coefficient 0."""

from typing import Self

import numpy as np

from fcs_hpc.learners.base import Learner
from fcs_hpc.learners.linear import LinearModel
from fcs_hpc.losses.squared_error import SquaredError
from fcs_hpc.search.tiers import MICROSECONDS
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats

COLLINEAR = 1e-7
"""The share of a column's centred norm that the columns before it have to leave; as in ols.c."""
BLOCK = 128
"""So many columns are projected at once, which BLAS does far faster than one by one."""


class LeastSquares(LinearModel):
    """It is solved by QR, since a law needs every digit and an iteration keeps only half."""

    def __init__(self) -> None:
        super().__init__(SquaredError())

    def fit(self, columns: Floats, response: Response) -> Self:
        target = response.target
        sample_weight = None if response.fitting_weights is None else response.unit_weights
        joined = np.column_stack([columns, target])
        # Centring in two steps leaves a constant column exactly zero.
        first = joined[0].copy()
        joined -= first
        means = np.average(joined, axis=0, weights=sample_weight)
        joined -= means
        if sample_weight is not None:
            joined *= np.sqrt(sample_weight)[:, None]
        norms = np.linalg.norm(joined, axis=0)
        norms[norms == 0] = 1
        joined /= norms
        triangle = np.asarray(np.linalg.qr(joined, mode="r"))
        kept, basis = _independent_columns(triangle[:, :-1], len(target) - 1)
        weights = np.linalg.solve(basis @ triangle[:, kept], basis @ triangle[:, -1])
        self._slopes, self.factor = np.zeros(columns.shape[1]), 1.0
        self._slopes[kept] = weights * norms[-1] / norms[kept]
        self._means, self._level = (first + means)[:-1], (first + means)[-1]
        return self


def _independent_columns(columns: Floats, most: int) -> tuple[list[int], Floats]:
    """Go through unit columns in order. Return those kept, and an orthonormal basis of them."""
    basis = np.empty((min(columns.shape), len(columns)))
    kept: list[int] = []
    for start in range(0, columns.shape[1], BLOCK):
        before = len(kept)
        block = _remainder(columns[:, start : start + BLOCK].T, basis[:before])
        for position, column in enumerate(block, start):
            column = _remainder(column, basis[before : len(kept)])
            if (left := np.linalg.norm(column)) > COLLINEAR:
                basis[len(kept)] = column / left
                kept.append(position)
            if len(kept) >= min(most, len(basis)):
                return kept, basis[: len(kept)]
    return kept, basis[: len(kept)]


def _remainder(rows: Floats, basis: Floats) -> Floats:
    for _ in range(2):  # the second pass removes the rounding of the first
        rows = rows - (rows @ basis.T) @ basis
    return rows


LEARNER = Learner(
    name="ols",
    tasks=("regression",),
    model=lambda setup: LeastSquares(),
    kernel="ols",
    kernel_weighs=True,
    cost=(1.2e-6, 2e-9, 0),
    tier=MICROSECONDS,
    loss=lambda given: SquaredError(),
    affine=True,
)
