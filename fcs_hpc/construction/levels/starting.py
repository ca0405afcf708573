"""The values that levels start with, before there is any formula.

They are each factor's shrunk effects beside smooth curves of the few numeric columns that matter
most: fine diamonds cost less than poor ones, until their size is allowed for.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from fcs_hpc.construction.levels.factors import Factor
from fcs_hpc.construction.levels.shrinkage import TINY, Evidence
from fcs_hpc.types import Floats, Integers

MOST_CANDIDATES, MOST_CURVES, MOST_SLOPES = 30, 6, 3
ROWS_PER_CURVE, LEAST_GAIN = 30, 20
"""A curve has to gain so many times the variance of a row."""
ROUNDS, DEPENDENT = 3, 1e-10
SLOPES_LEAD = 2
"""How many times more a factor has to say of a column's slope than of the response's level."""


class Start:
    def __init__(self, numbers: Floats, response: Floats, weights: Floats) -> None:
        """`numbers` is (rows, numeric columns)."""
        self._response, self._weights = response, weights
        self._curves = self._chosen(numbers)

    def tables(
        self, factors: Sequence[Factor], slots: Sequence[Integers], parts: Sequence[Integers]
    ) -> list[Floats]:
        """Each factor's effects, in a row for each part of the rows. The first part has all."""
        fits = [self._fit(rows) for rows in parts]
        tables = []
        for factor, own in zip(factors, slots, strict=True):
            slope = self._slope(factor, own, fits[0])
            pairs = zip(fits, parts, strict=True)
            table = np.array([fit.effects(factor, own[at], slope[at]) for fit, at in pairs])
            if slope.min() < slope.max():  # the value then stands for the whole slope
                table += fits[0].slope(slope)
                table /= table[0, np.abs(table[0]).argmax()] or 1.0
                table -= 1
            else:
                table /= self._unit
            tables.append(table)
        return tables

    @property
    def _unit(self) -> float:
        """With which 1 + effect / unit is about the factor on a positive response."""
        spread = float(self._response.std()) or 1.0
        return float(np.clip(self._response.mean(), spread, 100 * spread))

    def _fit(self, rows: Integers) -> "_Fit":
        columns = (column[rows] for curve in self._curves for column in curve)
        return _Fit(columns, self._response[rows], self._weights[rows])

    def _slope(self, factor: Factor, slots: Integers, fit: "_Fit") -> Floats:
        """What the values multiply: 1, or a column whose slope differs between the categories."""
        slopes = [np.ones(len(slots)), *(curve[0] for curve in self._curves[:MOST_SLOPES])]
        found = (fit.evidence(factor, slots, slope, fit.residuals) for slope in slopes)
        gains = np.array([one.excess(one.steps) for one in found])
        gains[0] = SLOPES_LEAD * max(gains[0], factor.size + LEAST_GAIN)
        return slopes[int(np.nan_to_num(gains).argmax())]

    def _chosen(self, numbers: Floats) -> list[Floats]:
        """By matching pursuit."""
        fit = _Fit([], self._response, self._weights)
        numbers = numbers / np.maximum(np.abs(numbers).max(axis=0), TINY)
        numbers -= numbers.mean(axis=0)
        lengths = np.maximum((numbers * numbers).sum(axis=0), TINY)
        likeness = (numbers * fit.residuals[:, None]).sum(axis=0) ** 2 / lengths
        curves = [
            _curve(numbers[:, j]) for j in np.argsort(-likeness, kind="stable")[:MOST_CANDIDATES]
        ]
        alone = [_Fit(curve, self._response, self._weights) for curve in curves]
        chosen: list[Floats] = []
        while curves and len(chosen) < min(MOST_CURVES, len(numbers) // ROWS_PER_CURVE):
            gains = [fit.squares(one.projected(fit.residuals)) for one in alone]
            best = int(np.argmax(gains))
            if gains[best] <= LEAST_GAIN * fit.squares(fit.residuals) / len(numbers):
                break
            del alone[best]
            chosen.append(curves.pop(best))
            fit.add(chosen[-1])
        return chosen


def _curve(column: Floats) -> Floats:
    """The column, its ranks and their squares."""
    ranks = np.searchsorted(np.sort(column), column) / len(column)
    return np.array([column, ranks, ranks * ranks])


class _Fit:
    """Weighted least squares, by Gram-Schmidt."""

    def __init__(self, columns: Iterable[Floats], response: Floats, weights: Floats) -> None:
        self._weights, self._response = weights, response
        self._basis: list[Floats] = []
        self.add([np.ones(len(response)), *columns])

    def add(self, columns: Iterable[Floats]) -> None:
        for column in columns:
            left = column - self.projected(column)
            if (squares := self.squares(left)) > DEPENDENT * self.squares(column):
                self._basis.append(left / np.sqrt(squares))
        self.residuals = self._response - self.projected(self._response)

    def squares(self, column: Floats) -> float:
        return float((self._weights * column * column).sum())

    def projected(self, column: Floats) -> Floats:
        weighted, projected = self._weights * column, np.zeros(len(column))
        for unit in self._basis:
            projected += (weighted * unit).sum() * unit
        return projected

    def slope(self, column: Floats) -> float:
        return float((self._weights * column * self._response).sum()) / self.squares(column)

    def evidence(self, factor: Factor, slots: Integers, slope: Floats, aim: Floats) -> Evidence:
        return Evidence.of(slots, factor.size, slope[None], aim[None], self._weights[None])

    def effects(self, factor: Factor, slots: Integers, slope: Floats) -> Floats:
        """By backfitting."""
        aim = self.residuals
        for left in reversed(range(ROUNDS)):
            found = self.evidence(factor, slots, slope, aim)
            effects = found.shrunk(found.steps, factor.item.ranked)
            aim = self.residuals + self.projected(effects[slots] * slope) if left else aim
        return np.nan_to_num(effects)
