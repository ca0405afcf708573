"""What the training rows covered, and which new rows lie beyond it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.values import evaluate
from fcs_hpc.types import Floats
from fcs_hpc.wording import MOST_LISTED, counted, quoted


class Doubt(NamedTuple):
    """New rows on which a prediction is not to be trusted, for one reason."""

    rows: NDArray[np.bool_]
    warning: str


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

    def doubts(self, features: FeatureSet, inputs: Floats) -> list[Doubt]:
        """Each reason to distrust some of these encoded rows."""
        found = self._outside(features, inputs)
        for condition in features.conditions:
            if (rows := condition.is_broken(evaluate([condition.operand], inputs)[:, 0])).any():
                text = condition.text(features.encoding.inputs)
                found.append(
                    Doubt(rows, f"The model needs {text}, which fails in {rows_text(rows)}.")
                )
        return found

    def _outside(self, features: FeatureSet, inputs: Floats) -> list[Doubt]:
        outside = ((inputs < self.lowest) | (inputs > self.highest)) & _numbers(features)
        if not (rows := np.asarray(outside.any(axis=1))).any():
            return []
        counts = outside.sum(axis=0)
        columns = [
            f"{quoted(features.encoding.inputs[j].column)} ({self.lowest[j]:.10g} to "
            f"{self.highest[j]:.10g}) in {rows_text(outside[:, j])}"
            for j in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        ]
        if (rest := len(columns) - MOST_LISTED) > 0:
            columns[MOST_LISTED:] = [f"and {counted(rest, 'more column')}"]
        share = f"{rows.sum():,} of {counted(len(rows), 'row')}"
        return [Doubt(rows, f"Outside the training range, in {share}: {'; '.join(columns)}.")]


def rows_text(rows: NDArray[np.bool_]) -> str:
    """Such as 'data rows 2, 7, 9 and 31 more'."""
    numbers = np.flatnonzero(rows) + 1
    text = f"data {'row' if len(numbers) == 1 else 'rows'} {', '.join(map(str, numbers[:3]))}"
    return f"{text} and {len(numbers) - 3:,} more" if len(numbers) > 3 else text


def _numbers(features: FeatureSet) -> NDArray[np.bool_]:
    """Categories have no range."""
    return np.array([item.kind == "number" for item in features.encoding.inputs], bool)
