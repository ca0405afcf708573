"""Whether what a law leaves looks like noise, and which columns it still follows.

Each test gives a z-score, and allows for noise whose size differs from row to row. Sums are by
`bincount` and `cumsum`, whose order is the same on every machine.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fcs_hpc.laws.law import Law
from fcs_hpc.laws.rows import Rows
from fcs_hpc.types import Floats, Integers

CLIP = 3.0
"""Median sizes of a residual, so that a few large ones do not hide a pattern in the others."""
MARGIN, SUSPICIOUS = 1.8, 3.0
"""Beyond the highest z-score that chance gives in so many tests; enough to try a column."""
CELLS, FINE_CELLS, PAIR_CELLS, ROWS_IN_A_CELL = 6, 32, 4, 8
MOST_PAIRED, MOST_NEIGHBOURS, FEWEST_BELIEVED = 10, 2_000, 50.0
EXACT, ROUNDING = 1e-18, 1e-10
"""Of the target's variance: the errors of arithmetic, and at most those of rounded cells."""


@dataclass(frozen=True)
class Remainder:
    is_noise: bool
    is_rounding: bool
    is_smooth: bool
    """Whether rows that lie close together have much the same residual."""
    share: float
    """Its mean square, of the target's variance."""
    belief: float
    """How many rows of normal noise would pin its size down as well."""
    followed: tuple[int, ...]
    """The columns that it, or its size, changes with."""


class NoiseTests:
    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._ranks = np.array([*map(_ranks, rows.inputs)])

    def remainder(
        self, values: Floats, residuals: Floats, columns: Sequence[int], relative: bool
    ) -> Remainder:
        """Test the weighted residuals of an equation in these columns."""
        target, count = self._rows.target, len(residuals)
        unit = float(np.abs(residuals).max()) or 1.0
        squares = (residuals / unit) ** 2
        limit = CLIP * float(np.median(np.abs(residuals))) or unit
        clipped = np.clip(residuals / limit, -1, 1)
        counts = _first_of_equals(values, target)  # the others would share its rounding
        left = counts * clipped
        # Each gives way by its size, or a common offset would be all that the smallest show.
        left -= np.abs(left) * _sum(left) / (_sum(np.abs(left)) or 1.0)
        by_column = [max(_by_cells(left, ranks)) for ranks in self._ranks]
        sizes = _centred(np.abs(clipped))
        by_size = [_chi(sizes, ranks, CELLS) for ranks in self._ranks]
        suspicion = np.maximum(by_column, by_size).round(6)
        order = np.argsort(-suspicion, kind="stable").tolist()
        followed = [j for j in order if suspicion[j] > max(SUSPICIOUS, _by_chance(len(order)))]
        near = [*dict.fromkeys([*columns, *followed])]
        scores = [*by_column, *_by_cells(left, _ranks(values))]
        scores += self._by_pairs(left, [*dict.fromkeys([*near, *order])][:MOST_PAIRED])
        if not relative:  # a small relative change shows where the values are large
            scaled = counts * residuals / unit * (values / (np.abs(values).max() or 1.0))
            scores += [_chi(scaled, self._ranks[j], CELLS) for j in near]
        likeness, score = self._by_neighbours(left, near[:MOST_PAIRED])
        scale = self._rows.sizes[-1]
        error = _sum(((target - values) / scale) ** 2)
        share = error / (_sum(_centred(target / scale) ** 2) or 1.0)
        is_noise = share < EXACT or max(*scores, score) < _by_chance(3 * len(scores)) + MARGIN
        kurtosis = count * _sum(squares**2) / (_sum(squares) ** 2 or 1.0)
        belief = max(count * min(1.0, 4 / (kurtosis or 1.0)), min(count, FEWEST_BELIEVED))
        if self._rows.is_short and not is_noise and likeness > 0:  # as in an autoregression
            belief = max(belief * (1 - likeness) / (1 + likeness), min(count, FEWEST_BELIEVED / 2))
        return Remainder(
            is_noise=is_noise,
            is_rounding=is_noise and share < ROUNDING,
            is_smooth=likeness > 0.35,
            share=share,
            belief=belief,
            followed=tuple(followed),
        )

    def _by_pairs(self, left: Floats, columns: list[int]) -> list[float]:
        side = PAIR_CELLS if len(left) >= PAIR_CELLS**2 * ROWS_IN_A_CELL else 2
        pairs = combinations(self._ranks[columns], 2)
        return [_chi(left, (np.floor(a * side) + b) / side, side * side) for a, b in pairs]

    def _by_neighbours(self, left: Floats, columns: list[int]) -> tuple[float, float]:
        """The correlation of each residual with that of the nearest row, and its z-score."""
        from scipy.spatial import KDTree

        step = -(-len(left) // MOST_NEIGHBOURS)
        points, left = self._ranks[columns or [0], ::step].T, left[::step]
        two = KDTree(points).query(points, 2)[1]
        nearest = np.where(two[:, 0] == np.arange(len(left)), two[:, 1], two[:, 0])
        products = left * left[nearest]
        spread = math.sqrt(2 * _sum(products**2))
        return _sum(products) / (_sum(left**2) or 1.0), _sum(products) / (spread or 1.0)


def remainder_of(rows: Rows, law: Law) -> Remainder:
    fit = rows.fit(law)
    tests = NoiseTests(rows.on(law.columns))
    return tests.remainder(fit.values, fit.residuals, law.columns, law.relative)


def _ranks(values: Floats) -> Floats:
    """From 0 to below 1. Equal values have the same."""
    order = np.sort(values)
    return np.asarray(
        (order.searchsorted(values) + order.searchsorted(values, "right") - 1) / 2
    ) / len(values)


def _first_of_equals(values: Floats, target: Floats) -> Floats:
    """1 for a row unless an earlier one has both the same, and else 0."""
    first = np.unique(values + 1j * target, return_index=True)[1]
    return np.bincount(first, minlength=len(values)).astype(np.float64)


def _by_cells(left: Floats, ranks: Floats) -> tuple[float, float, float]:
    return _chi(left, ranks, 2), _chi(left, ranks, CELLS), _chi(left, ranks, FINE_CELLS)


def _chi(left: Floats, ranks: Floats, count: int) -> float:
    """How far the cells' sums are from 0, by Wilson and Hilferty's cube root of chi squared."""
    count = max(2, min(count, len(left) // ROWS_IN_A_CELL))
    cells: Integers = (ranks * count).astype(np.intp)
    sums, squares = np.bincount(cells, left), np.bincount(cells, left * left)
    used = squares > 0
    if not (freedom := int(used.sum())):
        return 0.0
    variance = 2 / (9 * freedom)
    chi = _sum(sums[used] ** 2 / squares[used]) / freedom
    return round((math.cbrt(chi) - 1 + variance) / math.sqrt(variance), 6)


def _by_chance(tests: int) -> float:
    return round(math.sqrt(2 * math.log(tests)), 6)


def _sum(values: Floats) -> float:
    return float(values.cumsum()[-1]) if len(values) else 0.0


def _centred(values: Floats) -> Floats:
    return values - _sum(values) / len(values)
