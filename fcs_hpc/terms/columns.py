"""What the search knows of a table's columns before it sees the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc._core.terms import MOST_BINS
from fcs_hpc.types import Floats, Integers

BINS_BY_ROWS, BINS_BY_VALUES = 24, 12
"""Quantiles of the rows, and of the distinct values, so that a long tail gets knots too."""
FEWEST_ROWS_BEYOND_KNOT, LEAST_SHARE_BEYOND_KNOT = 4, 0.003
TWIN_GAP, TWIN_ROWS = 0.02, 500
"""The z-scores of twins differ by less than this, on so many rows."""


class Categories(NamedTuple):
    """A column of categories, or a part of a date."""

    slots: Integers
    """Each row's place in its table."""
    indicators: tuple[int, ...]
    """For each place, the input that indicates it, or -1."""
    has_table: bool
    """Whether the search may give it a table."""


class Spread(NamedTuple):
    """The values of a column, or of a sum of columns."""

    low: float
    high: float
    mean: float
    deviation: float
    first_knot: float
    last_knot: float
    least_positive: float
    distinct: int
    is_wave: bool = False
    """Whether it is the sine or the cosine of a date, which is a shape already."""

    @classmethod
    def of(cls, values: Floats) -> Self:
        ordered, rows = np.sort(values), len(values)
        beyond = min(max(FEWEST_ROWS_BEYOND_KNOT, int(LEAST_SHARE_BEYOND_KNOT * rows)), rows // 2)
        low, high = float(ordered[0]), float(ordered[-1])
        unit = max(-low, high) or 1.0  # squares stay in range
        scaled = ordered / unit
        moments = unit * float(scaled.mean()), unit * float(scaled.std())
        least = ordered[min(int(ordered.searchsorted(0, "right")), rows - 1)]
        knots = float(ordered[beyond]), float(ordered[-1 - beyond])
        distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
        return cls(low, high, *moments, *knots, float(least), int(distinct))


@dataclass(frozen=True, eq=False)
class Columns:
    """The screen goes through `Categories` first, and then the numeric inputs."""

    spreads: tuple[Spread, ...]
    """One for each input."""
    sources: tuple[int, ...]
    """For each input and then each table, the number of the user's column that it comes from."""
    indicators: tuple[tuple[int, ...], ...]
    has_table: tuple[bool, ...]
    numeric: tuple[int, ...]
    """The inputs that vary and indicate no category."""
    edges: tuple[Floats, ...]
    """For each of those, the greatest value in each bin."""
    centres: Floats
    """For each screened column, its bins' means as shares of its range, and then NaN."""
    twins: frozenset[int]
    """The inputs that repeat an earlier one in another unit. They count as its source."""

    @classmethod
    def of(
        cls,
        inputs: Floats,
        categories: Sequence[Categories],
        sources: Sequence[int],
        is_indicator: Sequence[bool],
    ) -> tuple[Self, NDArray[np.uint8]]:
        """Return them with every row's bin in each screened column."""
        by_column = np.ascontiguousarray(inputs.T)
        spreads = tuple(map(Spread.of, by_column))
        indicating = {j for j, it_is in enumerate(is_indicator) if it_is and categories}
        numeric = [j for j, one in enumerate(spreads) if one.distinct > 1 and j not in indicating]
        bins = np.zeros((len(categories) + len(numeric), len(inputs)), np.uint8)
        centres, edges = np.full((len(bins), MOST_BINS), np.nan), []
        for k, one in enumerate(categories):
            bins[k], centres[k, : len(one.indicators)] = one.slots, 0
        for k, j in enumerate(numeric, len(categories)):
            values, spread = by_column[j], spreads[j]
            edges.append(_edges(values, spread))
            bins[k] = edges[-1].searchsorted(values)
            shares = (values / 2 - spread.low / 2) / (spread.high / 2 - spread.low / 2)
            centres[k, : len(edges[-1])] = np.bincount(bins[k], shares) / np.bincount(bins[k])
        indicators = tuple(one.indicators for one in categories)
        has_table = tuple(one.has_table for one in categories)
        twins = _twins(by_column, spreads, numeric)
        sources = tuple(sources[twins.get(j, j)] for j in range(len(sources)))
        own = spreads, sources, indicators, has_table, tuple(numeric), tuple(edges)
        return cls(*own, centres, frozenset(twins)), bins

    @property
    def inputs(self) -> int:
        """Table t is column `inputs + t`."""
        return len(self.spreads)

    @cached_property
    def table_starts(self) -> NDArray[np.int32]:
        return np.cumsum([0, *map(len, self.indicators)], dtype=np.int32)


def _twins(by_column: Floats, spreads: Sequence[Spread], numeric: Sequence[int]) -> dict[int, int]:
    """Map each twin to the first of its kind. Sorted by a sum of z-scores, they are neighbours."""
    curved = [j for j in numeric if spreads[j].distinct > 2 and spreads[j].deviation < 1e300]
    means, deviations = np.array([spreads[j][2:4] for j in curved]).reshape(-1, 2).T[..., None]
    z = (by_column[:, :: 1 + by_column.shape[1] // TWIN_ROWS][curved] - means) / deviations
    order = np.argsort((z * np.arange(z.shape[1])).sum(axis=1), kind="stable")
    is_twin = np.abs(np.diff(z[order], axis=0)).max(axis=1, initial=0) < TWIN_GAP
    pairs = (sorted((curved[order[k]], curved[order[k + 1]])) for k in np.flatnonzero(is_twin))
    return {later: first for first, later in pairs}


def _edges(values: Floats, spread: Spread) -> Floats:
    ordered = np.sort(values)
    distinct = np.unique(ordered)
    if len(distinct) == 2:
        return distinct
    if len(distinct) > BINS_BY_ROWS:
        by_rows = ordered[np.arange(1, BINS_BY_ROWS) * len(ordered) // BINS_BY_ROWS]
        by_values = distinct[np.arange(BINS_BY_VALUES) * len(distinct) // BINS_BY_VALUES]
        distinct = np.union1d(by_rows, by_values)
    inner = distinct[(distinct >= spread.first_knot) & (distinct < spread.last_knot)]
    return np.append(inner if len(inner) else spread.low, spread.high)
