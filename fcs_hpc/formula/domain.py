"""Where formulas are defined: their columns' ranges, and conditions that those do not prove."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc._core.domain import Domain
from fcs_hpc.formula.text import formula_text
from fcs_hpc.formula.tree import Formula, subtree_ends
from fcs_hpc.table import Input
from fcs_hpc.types import Floats

LEAST_MARGIN, MOST_MARGIN, MARGIN_ROWS = 0.1, 0.35, 10
"""Of a column's range. The fewer the rows, the further new ones lie beyond it."""
MOST_MARGIN_AT_ZERO = 0.05


class Bounds(NamedTuple):
    """The least and the greatest value of each input over which a model is proven.

    Every prediction, test score and export holds the inputs that have a range to these bounds, and
    cautions of a row beyond them. A run's file stores them as data/lowest and data/highest.
    """

    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, training_inputs: Floats) -> Self:
        return cls(training_inputs.min(axis=0), training_inputs.max(axis=0))

    def select(self, positions: Sequence[int]) -> Self:
        return type(self)(self.lowest[list(positions)], self.highest[list(positions)])


class Condition(NamedTuple):
    """A formula holds only where this operand of it lies between `low` and `high`."""

    operand: Formula
    low: float
    high: float

    def text(self, inputs: Sequence[Input]) -> str:
        operand = formula_text(self.operand, inputs)
        if self.high == np.inf or self.low == -np.inf:
            return f"{operand} {'>' if self.high == np.inf else '<'} 0"
        return f"{self.low:g} <= {operand} <= {self.high:g}"

    def is_broken(self, values: Floats) -> NDArray[np.bool_]:
        """Of the operand's values."""
        if self.high == np.inf or self.low == -np.inf:
            return ~((values > self.low) & (values < self.high))
        return ~((values >= self.low) & (values <= self.high))


def widened_ranges(inputs: Floats) -> Floats:
    """The columns' bounds for a `Domain`: their ranges, with a margin that changes no sign.

    A column that starts at 0 keeps half its first step below that, so that log(x + c) needs a c on
    the scale of that step, and has no jump.
    """
    low, high = inputs.min(axis=0), inputs.max(axis=0)
    share = min(LEAST_MARGIN + MARGIN_ROWS / len(inputs), MOST_MARGIN)
    margin = share * high - share * low
    step = inputs.min(axis=0, where=inputs > 0, initial=np.inf)
    margin[(low == 0) & (step == high)] = 0  # it is on or off
    with np.errstate(over="ignore"):
        below = np.where(low > 0, np.maximum(low - margin, low / 2), low - margin)
        above = np.where(high < 0, np.minimum(high + margin, high / 2), high + margin)
    below = np.where(low == 0, -np.minimum(step / 2, MOST_MARGIN_AT_ZERO * high), below)
    return np.column_stack([below, np.where(high == 0, 0, above), low >= 0])


def conditions(
    formula: Formula, inputs: Floats, values_of: Callable[[Formula], Floats]
) -> Iterator[Condition]:
    """What the formula needs beyond lying within the ranges of these rows, which all meet it."""
    used = inputs[:, formula.columns]
    bounds = np.zeros((inputs.shape[1], 3))
    bounds[formula.columns] = np.column_stack([used.min(0), used.max(0), used.min(0) >= 0])
    domain, nodes, ends = Domain(bounds), formula.nodes, subtree_ends(formula.nodes)
    for at, name in enumerate(nodes):
        if name not in ("div", "ln", "root", "pow", "asin"):
            continue
        first = ends[at + 1] if name == "div" else at + 1
        operand, alone = Formula(nodes[first : ends[first]], formula.neat), nodes[at : ends[at]]
        power = nodes[ends[at + 1]] if name == "pow" else -1.0 if name == "div" else None
        if isinstance(power, float) and power.is_integer():
            alone = ("div", 1.0, *operand.nodes) if power < 0 else (1.0,)
        if not operand.columns or domain.bounds(Formula(alone).program()):
            continue
        values = values_of(operand)
        if name == "asin":
            yield Condition(operand, -1.0, 1.0)
        elif values.min() > 0 or values.max() < 0:
            yield Condition(operand, *((0.0, np.inf) if values.min() > 0 else (-np.inf, 0.0)))
