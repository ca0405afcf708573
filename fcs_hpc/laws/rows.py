"""The rows on which laws are sought, of any number of columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc._core.laws import MOST_DIMENSIONS, LawTable
from fcs_hpc.laws.groups import dimensionless_groups
from fcs_hpc.laws.law import BRACKET, FUNCTION_KINDS, TERM, Law, Node
from fcs_hpc.types import Floats, Integers

LEAST_SOFTNESS, SIGNED_SOFTNESS = 0.01, 0.03
"""Of the smallest target; of the median size of one that changes sign."""
SHORT, VAGUENESS = 500, 1e-4
"""The most rows of a short table. For each, a round coefficient may have this relative error."""


class Fit(NamedTuple):
    law: Law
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
    gaps: Mapping[int, NDArray[np.bool_]] = field(default_factory=dict)
    """For the columns that have any, the rows whose value is only filled in."""
    _parts: dict[tuple[int, ...], Self] = field(default_factory=dict, init=False, repr=False)

    def complete(self, columns: Sequence[int]) -> NDArray[np.bool_]:
        """Which rows have no gap in these columns."""
        lacking = [self.gaps[j] for j in columns if j in self.gaps]
        return np.asarray(~np.any([np.zeros(len(self.target), bool), *lacking], axis=0))

    def on(self, columns: Sequence[int]) -> Self:
        """Return the rows that have no gap in these columns."""
        if (key := tuple(j for j in columns if j in self.gaps)) and key not in self._parts:
            if len(self._parts) > len(self.gaps):
                self._parts.clear()
            self._parts[key] = self.take(np.flatnonzero(self.complete(key)))
        return self._parts[key] if key else self

    def take(self, chosen: Integers) -> Self:
        own = self.inputs[:, chosen], self.target[chosen], self.weights[chosen]
        return replace(self, inputs=own[0], target=own[1], weights=own[2], gaps={})

    @property
    def is_short(self) -> bool:
        return len(self.target) <= SHORT

    @cached_property
    def distinct(self) -> int:
        """The number of rows, where copies of a row count once."""
        if not self.is_short:
            return len(self.target)
        return len(np.unique(np.vstack([self.inputs, self.target]), axis=1).T)

    @cached_property
    def constant(self) -> Law:
        """The best constant, for the kind of noise that suits it."""
        level = (Node(TERM, 0, float(np.median(self.target)), 0, True),)
        laws = (self.fit(Law(level, relative=kind)).law for kind in (False, True))
        return min(laws, key=lambda law: law.error)

    def unexplained(self, law: Law) -> float:
        """The variance of a law's noise, as a share of that of a constant's."""
        own, numbers = self.on(law.columns), len(law.free)
        if 2 * numbers > max(own.distinct, 2):
            return math.inf
        return law.error / own.constant.error * own.distinct / max(own.distinct - numbers, 1)

    def cost(self, law: Law, belief: float) -> float:
        """Return the nats of a law and its residuals, if the table counts for `belief` rows.

        The noise's variance is the unbiased one, and laws with gaps compare by their gain over a
        constant on their own rows.
        """
        count = belief * self.on(law.columns).distinct / len(self.target)
        misfit = count / 2 * math.log(max(self.unexplained(law), 1e-300))
        return round(misfit + law.nats, 6)  # libm's last bit varies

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
            vagueness=VAGUENESS * len(self.target) if self.is_short else math.inf,
            functions=sum(1 << kind for kind in kinds),
            dimensions=None if dimensions is None else np.ascontiguousarray(dimensions),
            groups=groups,
        )

    def fit(self, law: Law) -> Fit:
        """Fit its free numbers on all rows that have its columns."""
        own, columns = self.on(law.columns), law.columns or [0]
        local = law.renumbered({column: place for place, column in enumerate(columns)})
        fitted, *arrays = own.kernel(columns, len(own.target)).fit(local)
        return Fit(Law.of(fitted).renumbered(columns), *arrays)
