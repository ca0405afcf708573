"""The rows on which laws are sought, of any number of columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.laws import MOST_DIMENSIONS, LawTable
from fcs_hpc.laws.groups import dimensionless_groups
from fcs_hpc.laws.law import BRACKET, FUNCTION_KINDS, Law
from fcs_hpc.types import Floats

LEAST_SOFTNESS, SIGNED_SOFTNESS = 0.01, 0.03
"""Of the smallest target; of the median size of one that changes sign."""


class Fit(NamedTuple):
    law: Law
    deviations: Floats
    """The standard error of each node's number."""
    values: Floats
    residuals: Floats
    """Weighted, and relative if the law's are."""


@dataclass(frozen=True)
class Rows:
    inputs: Floats
    """(columns, rows)."""
    target: Floats
    weights: Floats
    """Of the residuals, and not of their squares."""
    functions: Sequence[str] = tuple(FUNCTION_KINDS)
    dimensions: Floats | None = None
    """A row for each column, and then the target's, which is NaN if it is unknown."""
    most_nodes: int | None = None
    """Of a law's formula."""

    @cached_property
    def varying(self) -> list[int]:
        """The columns that are not constant, or else the first."""
        return np.flatnonzero(self.inputs.min(axis=1) < self.inputs.max(axis=1)).tolist() or [0]

    @cached_property
    def sizes(self) -> Floats:
        """Of the target where it is not 0, in order."""
        sizes = np.sort(np.abs(self.target[self.target != 0]))
        return sizes if len(sizes) else np.ones(1)

    @cached_property
    def floor(self) -> float:
        """A size below which the target may be mostly noise."""
        if (minority := min(self.target.max(), -self.target.min())) < 0:
            return float(self.sizes[0])
        return float(min(minority or math.inf, self.sizes[len(self.sizes) // 2]))

    @cached_property
    def softness(self) -> float:
        """The size of the target below which no noise counts as relative."""
        signed = self.target.min() <= 0 <= self.target.max()
        return self.floor * (SIGNED_SOFTNESS if signed else LEAST_SOFTNESS)

    @property
    def column_nats(self) -> float:
        """What it takes to bring a column into a law. Rounded, since libm's last bit varies."""
        return round(math.log(max(len(self.inputs) / 3, 1)), 6)

    def kernel(self, columns: Sequence[int], belief: float) -> LawTable:
        """For these columns, which it numbers from 0."""
        kinds = [BRACKET, *(FUNCTION_KINDS[f] for f in self.functions if f in FUNCTION_KINDS)]
        dimensions = groups = None
        if self.dimensions is not None:
            own = self.dimensions[[*columns, -1], :MOST_DIMENSIONS]
            dimensions = np.pad(own, [(0, 0), (0, MOST_DIMENSIONS - own.shape[1])])
            groups = dimensionless_groups(tuple(map(tuple, own[:-1].tolist())))
        return LawTable(
            np.ascontiguousarray(self.inputs[list(columns)]),
            self.target,
            self.weights,
            softness=self.softness,
            belief=belief,
            column_nats=self.column_nats,
            functions=sum(1 << kind for kind in kinds),
            dimensions=None if dimensions is None else np.ascontiguousarray(dimensions),
            groups=groups,
        )

    def fit(self, law: Law) -> Fit:
        """Fit its free numbers on all rows."""
        columns = law.columns or [0]
        local = law.renumbered({column: place for place, column in enumerate(columns)})
        fitted, *arrays = self.kernel(columns, len(self.target)).fit(local)
        return Fit(Law.of(fitted).renumbered(columns), *arrays)
