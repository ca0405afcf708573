"""The shapes that measurements have, as factors whose position and scale start from the rows.

A part is a list of nodes. A fitted number's value is an array of starts, and the arrays of one law
are broadcast against each other.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np

from fcs_hpc.laws.law import BRACKET, COLUMN, EXP, LOG, SIN, TANH, TERM, Node
from fcs_hpc.laws.oddities import LEAST_PERIODS, ROWS_IN_A_PERIOD
from fcs_hpc.types import Floats

Part = list[Node]
Family = Literal["decays", "peaks", "resonances", "sigmoids", "waves"]
RATES, WIDTHS = np.array([0.5, 3, 12, 50]), np.array([0.02, 0.07, 0.25])
"""For a column whose range is 1."""
POWERS = np.array([-1.5, -0.6, 0.4, 1.3, 2.6])
MOST_WAVES, PERIOD_STEP = 3, 0.2


def part(kind: int, value: Any, *below: Part, column: int = 0) -> Part:
    own = Node(kind, 0, value, column, isinstance(value, np.ndarray))
    return [own, *(node._replace(depth=node.depth + 1) for one in below for node in one)]


def term(value: Any, *factors: Part) -> Part:
    return part(TERM, value, *factors)


def one_plus(other: Part, power: Any = 1, kind: int = BRACKET) -> Part:
    return part(kind, power, term(1), other)


def exp(*factors: Part, rate: Any) -> Part:
    return part(EXP, 1, term(rate, *factors))


class Blocks:
    """The blocks of one column."""

    def __init__(self, column: int, values: Floats) -> None:
        self._column, self._values, self._span = column, values, float(np.ptp(values)) or 1.0
        distinct = np.unique(values)
        self._places = distinct[np.linspace(0, len(distinct) - 1, 9).astype(int)]
        sizes = np.sort(np.abs(distinct[distinct != 0])) if distinct.any() else np.ones(1)
        self._scales = np.append(sizes[[len(sizes) // 10, len(sizes) // 2, -1]], 6 * sizes[-1])
        reaches = self._span * np.array([0.05, 0.5, 4])
        self.outside = np.concatenate([distinct[0] - reaches, distinct[-1] + reaches])
        self._periods = np.arange(LEAST_PERIODS, len(distinct) / ROWS_IN_A_PERIOD, PERIOD_STEP)

    def x(self, power: Any = 1) -> Part:
        return part(COLUMN, power, column=self._column)

    def less(self, position: Floats, power: Any = 1) -> Part:
        return part(BRACKET, power, term(1, self.x()), term(-position))

    def factors(self, residuals: Floats, family: Family | None) -> Iterator[Part]:
        """Yield the blocks of one family with those of a baseline, or else all blocks."""
        x, less = self.x(), self.less
        rates = np.concatenate([-RATES, RATES]) / self._span
        rise = exp(less(self._places[::2, None]), rate=np.delete(rates, [0, len(RATES)]))
        worst = self._values[np.argsort(residuals, kind="stable")[[0, -1]]]
        places, sharpness = np.append(self._places, worst)[:, None], (WIDTHS * self._span) ** -2
        own = {
            "sigmoids": one_plus(term(1, rise), -1),
            "peaks": exp(less(places, 2), rate=-sharpness),
            "resonances": one_plus(term(sharpness, less(places, 2)), -1),
        }
        yield from (x, exp(x, rate=rates))
        yield from (block for name, block in own.items() if family in (name, None))
        if family in ("waves", None):
            yield from self._waves(residuals)
        if family is None:
            zeros = places + self._span * np.array([-0.2, 0.2])[:, None, None]
            yield from (less(self.outside), less(self.outside, -1), less(zeros) + own["resonances"])
            yield from (exp(rise, rate=-1), *self._saturations())

    def _saturations(self) -> Iterator[Part]:
        """They count from 0, as powers do."""
        x, scales, low = self.x(), self._scales, self._values.min()
        scaled = term(1 / scales, x)
        yield part(TANH, 1, scaled)
        if low >= 0:
            yield from (self.x(POWERS), x + self.less(-scales, -1), one_plus(scaled, kind=LOG))
            rise = one_plus(term(-1, exp(x, rate=-1 / scales)))
            yield from (rise, rise + exp(x, rate=-RATES[:2, None] / self._span))  # and a pulse
            yield one_plus(term(-1, one_plus(scaled, POWERS[:2, None])))
        if low > 0:
            yield part(LOG, 1, scaled)
            yield exp(self.x(-1), rate=np.concatenate([-scales, scales]))
            yield one_plus(term(scales, self.x(np.array(-1.0))), -1)

    @cached_property
    def _turns(self) -> Any:
        return np.exp(-1j * math.tau * np.outer(self._periods, self._from_middle / self._span))

    @property
    def _from_middle(self) -> Floats:
        return np.asarray(self._values - self._places[len(self._places) // 2])

    def _waves(self, residuals: Floats) -> Iterator[Part]:
        """They start at the peaks of the periodogram, rounded since libm's last bit varies."""
        sums = (self._turns * (residuals / (np.abs(residuals).max() or 1))).sum(axis=1)
        if len(best := np.argsort(-np.abs(sums).round(6), kind="stable")[:MOST_WAVES]):
            rates = math.tau * self._periods[best] / self._span
            phases = np.angle(sums[best] * 1j).round(3)
            rising = self._places[len(self._places) // 2] - phases / rates
            yield part(SIN, 1, term(rates, self.less(rising)))
