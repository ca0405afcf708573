"""What the training rows covered, and which new rows lie beyond it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.values import evaluate, input_name
from fcs_hpc.types import Floats
from fcs_hpc.wording import MOST_LISTED, counted, quoted

ROWS_NAMED = 3


@dataclass
class RowTally:
    """Some rows of a table that comes a piece at a time: how many, and the first few."""

    count: int = 0
    first: tuple[int, ...] = ()
    """Their numbers, from 1."""
    seen: int = 0

    def add(self, rows: NDArray[np.bool_]) -> None:
        numbers = np.flatnonzero(rows) + self.seen + 1
        self.first = (*self.first, *numbers[:ROWS_NAMED].tolist())[:ROWS_NAMED]
        self.count += len(numbers)
        self.seen += len(rows)

    def __str__(self) -> str:
        """Such as 'data rows 2, 7, 9 and 31 more'."""
        text = f"data {'row' if self.count == 1 else 'rows'} {', '.join(map(str, self.first))}"
        return f"{text} and {self.count - ROWS_NAMED:,} more" if self.count > ROWS_NAMED else text


@dataclass(frozen=True, eq=False)
class Ranges:
    """For each input of an encoding, its least and its greatest training value."""

    lowest: Floats
    highest: Floats

    @classmethod
    def of(cls, training_inputs: Floats) -> Self:
        return cls(training_inputs.min(axis=0), training_inputs.max(axis=0))

    def trimmed(self, features: FeatureSet) -> Self:
        """Those of the inputs of `features.trimmed()`."""
        needed = set(features.trimmed().encoding.inputs)
        used = [item in needed for item in features.encoding.inputs]
        return type(self)(self.lowest[used], self.highest[used])

    def clip(self, features: FeatureSet, inputs: Floats) -> Floats:
        return np.where(_numbers(features), np.clip(inputs, self.lowest, self.highest), inputs)

    def warnings(self, features: FeatureSet, inputs: Floats) -> list[str]:
        """Each reason to distrust some of these encoded rows."""
        doubts = Doubts(self, features)
        doubts.add(inputs)
        return doubts.warnings()


class Doubts:
    """The new rows on which a prediction is not to be trusted, and why."""

    def __init__(self, ranges: Ranges, features: FeatureSet) -> None:
        self._ranges, self._features = ranges, features
        self._outside = RowTally()
        self._by_input = [RowTally() for _ in features.encoding.inputs]
        self._by_condition = [RowTally() for _ in features.conditions]

    def add(self, inputs: Floats) -> NDArray[np.bool_]:
        """Take in the next encoded rows, and return a mask of the doubtful ones."""
        outside = (inputs < self._ranges.lowest) | (inputs > self._ranges.highest)
        outside &= _numbers(self._features)
        doubtful = np.asarray(outside.any(axis=1))
        self._outside.add(doubtful)
        for tally, rows in zip(self._by_input, outside.T, strict=True):
            tally.add(rows)
        for tally, condition in zip(self._by_condition, self._features.conditions, strict=True):
            tally.add(rows := condition.is_broken(evaluate([condition.operand], inputs)[:, 0]))
            doubtful |= rows
        return doubtful

    def warnings(self) -> list[str]:
        inputs = self._features.encoding.inputs
        broken = [
            f"The model needs {condition.text(inputs)}, which fails in {rows}."
            for condition, rows in zip(self._features.conditions, self._by_condition, strict=True)
            if rows.count
        ]
        return [self._outside_text(), *broken] if self._outside.count else broken

    def _outside_text(self) -> str:
        ranges, inputs = self._ranges, self._features.encoding.inputs
        columns = [
            f"{quoted(input_name(inputs[j]))} ({ranges.lowest[j]:.10g} to "
            f"{ranges.highest[j]:.10g}) in {rows}"
            for j, rows in sorted(enumerate(self._by_input), key=lambda pair: -pair[1].count)
            if rows.count
        ]
        if (rest := len(columns) - MOST_LISTED) > 0:
            columns[MOST_LISTED:] = [f"and {counted(rest, 'more column')}"]
        share = f"{self._outside.count:,} of {counted(self._outside.seen, 'row')}"
        return f"Outside the training range, in {share}: {'; '.join(columns)}."


def _numbers(features: FeatureSet) -> NDArray[np.bool_]:
    """Categories have no range, and nor has what comes round again."""
    inputs = features.encoding.inputs
    return np.array([item.kind == "number" or item.part == "trend" for item in inputs], bool)
