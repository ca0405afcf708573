"""New rows on their way to a prediction, and the reasons to distrust some of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.cautions import (
    GAP,
    OUTSIDE,
    SEPARATOR,
    UNDEFINED,
    UNSEEN,
    Caution,
    cautions_of,
)
from fcs_hpc.formula.values import evaluate, input_name
from fcs_hpc.table.unseen import Unseen, find_unseen, unseen_warnings
from fcs_hpc.types import Floats
from fcs_hpc.wording import MOST_LISTED, counted, flag, quoted, worded

if TYPE_CHECKING:
    from pandas import DataFrame

ROWS_NAMED = 3
Mask = NDArray[np.bool_]


@dataclass
class RowTally:
    """Some rows of a table that comes a piece at a time: how many, and the first few."""

    count: int = 0
    first: tuple[int, ...] = ()
    """Their numbers, from 1."""
    seen: int = 0

    def add(self, rows: Mask) -> None:
        numbers = np.flatnonzero(rows) + self.seen + 1
        self.first = (*self.first, *numbers[:ROWS_NAMED].tolist())[:ROWS_NAMED]
        self.count += len(numbers)
        self.seen += len(rows)

    def __str__(self) -> str:
        """Such as 'data rows 2, 7, 9 and 31 more'."""
        text = f"data {'row' if self.count == 1 else 'rows'} {', '.join(map(str, self.first))}"
        return f"{text} and {self.count - ROWS_NAMED:,} more" if self.count > ROWS_NAMED else text


class RowChecks:
    """It encodes new rows, a stretch at a time, and keeps count of their cautions."""

    def __init__(self, features: FeatureSet) -> None:
        self.features = features.trimmed()
        self.gaps = 0
        self._cautions = cautions_of(features)
        self._tallies = defaultdict[Caution, RowTally](RowTally)
        self._outside, self._unexposed, self._unseen = RowTally(), RowTally(), Unseen()
        self._exposures: Floats | None = None

    def add(self, frame: DataFrame) -> tuple[Floats, NDArray[np.object_]]:
        """Return the learner's inputs, with NaN where undefined, and each row's caution."""
        features, encoding = self.features, self.features.encoding
        inputs = encoding.with_gaps(frame)
        gaps = {item.column: np.isnan(inputs[:, j]) for j, item in enumerate(encoding.inputs)}
        self.gaps += int(sum(rows.sum() for rows in gaps.values()))
        unseen, counts = find_unseen(encoding, frame)
        self._unseen += counts
        encoding.filled(inputs)
        if encoding.layout.exposure:
            self._exposures = encoding.sizes(frame)
            self._unexposed.add(np.isnan(self._exposures))
        outputs = features.outputs(inputs, finite=False)
        beyond = (inputs < features.bounds.lowest) | (inputs > features.bounds.highest)

        def rows_of(caution: Caution) -> Mask:
            if caution.cause in (GAP, UNSEEN):
                return (gaps if caution.cause == GAP else unseen)[caution.subject]
            if caution.cause == UNDEFINED:
                return np.asarray(np.isnan(outputs[:, len(features.kept) + caution.positions[0]]))
            if condition := caution.condition:
                values = evaluate([condition.operand], features.held(inputs))[:, 0]
                return condition.is_broken(values)
            return np.asarray(beyond[:, list(caution.positions)].any(axis=1))

        texts, outside = np.full(len(inputs), "", object), np.zeros(len(inputs), bool)
        for caution in self._cautions:
            self._tallies[caution].add(rows := rows_of(caution))
            texts[rows] = [f"{t}{SEPARATOR * bool(t)}{caution}" for t in texts[rows]]
            outside |= rows & (caution.cause == OUTSIDE and not caution.condition)
        self._outside.add(outside)
        return outputs, texts

    def exposed(self, predictions: NDArray[Any]) -> NDArray[Any]:
        """Turn a model's predictions for the last rows from any rates into amounts."""
        return predictions if self._exposures is None else predictions * self._exposures

    def warnings(self) -> list[str]:
        """Return a summary of the cautions so far."""
        found = {caution: rows for caution, rows in self._tallies.items() if rows.count}
        warnings = unseen_warnings(self.features.encoding, self._unseen)
        warnings += [self._outside_text(found)] if self._outside.count else []
        if self._unexposed.count:
            column = quoted(self.features.encoding.layout.exposure)
            warnings.append(f"No prediction where {column} has a gap: {self._unexposed}.")
        for caution, rows in found.items():
            if caution.condition:
                needed = caution.condition.text(self.features.encoding.inputs)
                warnings.append(f"The model needs {needed}, which fails in {rows}.")
            elif caution.cause == UNDEFINED:
                warnings.append(f"No prediction where {caution.subject} is undefined: {rows}.")
        return warnings

    def _outside_text(self, found: dict[Caution, RowTally]) -> str:
        (lowest, highest), inputs = self.features.bounds, self.features.encoding.inputs
        columns = [
            ", ".join(
                f"{quoted(input_name(inputs[j]))} ({lowest[j]:.10g} to {highest[j]:.10g})"
                for j in caution.positions
            )
            + f" in {rows}"
            for caution, rows in sorted(found.items(), key=lambda pair: -pair[1].count)
            if caution.cause == OUTSIDE and not caution.condition
        ]
        if (rest := len(columns) - MOST_LISTED) > 0:
            columns[MOST_LISTED:] = [f"and {counted(rest, 'more column')}"]
        share = f"{self._outside.count:,} of {counted(self._outside.seen, 'row')}"
        text = f"Outside the training range, in {share}: {'; '.join(columns)}."
        if self.features.extrapolates:
            return text
        letting = worded(flag("extrapolate"), flag("extrapolate", True))
        return f"{text} They are held to it; {letting} lets them go."


def where_defined(predict: Callable[[Floats], Any], outputs: Floats) -> NDArray[Any]:
    """Apply a learner's method. A row with an undefined output gets NaN, or None for a label."""
    undefined = np.isnan(outputs).any(axis=1)
    answers = np.asarray(predict(np.nan_to_num(outputs)))
    if undefined.any():
        is_number = answers.dtype.kind == "f"
        answers = answers.astype(float if is_number else object)
        answers[undefined] = np.nan if is_number else None
    return answers
