"""Confidence intervals, and what they say of a difference."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fcs_hpc.store.metrics import LEVEL, Interval, Outcome
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table import Dataset
from fcs_hpc.types import Integers

MOST_BLOCKS = 100
EXACT = 1 - 1e-6
"""Two models with such an R2 are as good as each other."""
ROUNDING = 1e-9
"""Losses that differ by this share are the same."""


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float
    """The standard error."""
    freedom: int

    @property
    def quantile(self) -> float:
        return self._quantile((1 - LEVEL) / 2)

    def is_positive(self, among: int) -> bool:
        """Whether it is clearly so, if it was picked as the best of so many (Bonferroni)."""
        return self.value > self._quantile((1 - LEVEL) / 2 / among) * self.error

    def _quantile(self, tail: float) -> float:
        from scipy.special import stdtrit

        return -float(stdtrit(self.freedom, tail))

    @property
    def interval(self) -> Interval:
        reach = self.quantile * self.error
        return self.value - reach, self.value + reach

    def score_interval(self, metric: str, rows: float) -> Interval:
        """An interval that keeps to the values which this metric can take on so many rows."""
        low, high = self.interval
        if metric == "R2" and self.value < 1:  # symmetric in log(1 - R2), which is less skewed
            with np.errstate(over="ignore"):
                factor = float(np.exp((high - self.value) / (1 - self.value)))
            return 1 - (1 - self.value) * factor, 1 - (1 - self.value) / factor
        if metric in ("macro-F1", "C", "share"):  # a few rows without an error prove little
            least, most = _wilson(self.value, rows, self.quantile)
            return max(0.0, min(low, least)), min(1.0, max(high, most))
        return low, high

    def outcome(self, size: float) -> Outcome:
        """For a difference of two losses of about this `size`."""
        low, high = self.interval
        if high < -ROUNDING * abs(size):
            return "better"
        return "worse" if low > ROUNDING * abs(size) else "no clear difference"


@dataclass(frozen=True)
class Blocks:
    """Rows in blocks that are about independent of each other."""

    block_of: Integers

    @classmethod
    def of(
        cls, rows: Integers, dataset: Dataset | RunResult | None, most: int = MOST_BLOCKS
    ) -> Self:
        """A group stays whole, and rows with a time form about sqrt(n) stretches."""
        if dataset is not None and dataset.groups is not None:
            _, units = np.unique(dataset.groups[rows], return_inverse=True)
        elif dataset is not None and dataset.time is not None:
            time = dataset.time[rows]
            earlier = np.searchsorted(np.sort(time), time)
            _, units = np.unique(earlier * math.isqrt(len(rows)) // len(rows), return_inverse=True)
        else:
            units = np.arange(len(rows))
        return cls.of_units(units, most)

    @classmethod
    def of_units(cls, units: Integers, most: int) -> Self:
        """The rows of a unit stay together. Units are numbered from 0."""
        return cls(np.random.RandomState(0).permutation(units.max() + 1)[units] % most)

    def jackknife(self, statistic: Callable[[Integers], Any]) -> list[Estimate]:
        """Leave out each block in turn. `statistic` takes positions, and returns some numbers."""
        count = int(self.block_of.max()) + 1
        whole = np.ravel(statistic(np.arange(len(self.block_of))))
        errors = np.full(len(whole), np.nan)
        if count > 1:
            parts = [np.ravel(statistic(np.flatnonzero(self.block_of != b))) for b in range(count)]
            with np.errstate(all="ignore"):
                errors = np.sqrt((count - 1) * np.var(parts, axis=0))
        pairs = zip(whole.tolist(), errors.tolist(), strict=True)
        return [Estimate(value, error, count - 1) for value, error in pairs]


def _wilson(share: float, rows: float, quantile: float) -> Interval:
    pull = quantile**2 / rows
    reach = math.sqrt(max(0.0, pull * share * (1 - share)) + pull**2 / 4)
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)
