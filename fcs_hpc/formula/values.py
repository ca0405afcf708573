"""Constructed features, ready to be computed for any rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc.formula.domain import Bounds, Condition, conditions
from fcs_hpc.formula.legend import input_notes, level_lines
from fcs_hpc.formula.text import formula_text, input_text, legends
from fcs_hpc.formula.tree import Formula
from fcs_hpc.reading.frames import unique_names
from fcs_hpc.table import Encoding, Input
from fcs_hpc.types import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

ROWS_AT_ONCE = 2**14


@dataclass(frozen=True)
class FeatureSet:
    formulas: tuple[Formula, ...]
    encoding: Encoding
    """The inputs that the formulas' columns number."""
    fallbacks: tuple[float, ...]
    """The median of each feature's finite training values, for fits and scores alone."""
    bounds: Bounds = field(compare=False)
    keep_original: bool = False
    """Whether the learner gets the original inputs too, before the features."""
    conditions: tuple[Condition, ...] = ()
    """What neat formulas need of a row, beyond lying within the training ranges."""
    extrapolates: bool = field(default=False, compare=False)
    """Whether the learner's inputs may leave their bounds."""

    @classmethod
    def fit(
        cls,
        formulas: Sequence[Formula],
        encoding: Encoding,
        training_inputs: Floats,
        keep_original: bool = False,
        extrapolates: bool = False,
    ) -> Self:
        bounds = Bounds.of(training_inputs)
        empty = cls((), encoding, (), bounds, keep_original, extrapolates=extrapolates)
        return empty.with_formulas(formulas, training_inputs)

    def with_formulas(self, formulas: Sequence[Formula], training_inputs: Floats) -> Self:
        """Return other features of the same inputs, within the same bounds."""
        medians = map(_finite_median, evaluate(formulas, training_inputs).T)
        needed = dict.fromkeys(
            condition
            for formula in formulas
            if formula.neat
            for condition in conditions(
                formula, training_inputs, lambda one: evaluate([one], training_inputs)
            )
        )
        return replace(
            self, formulas=tuple(formulas), fallbacks=tuple(medians), conditions=tuple(needed)
        )

    @property
    def notes(self) -> list[str]:
        """What a reader has to be told beside the formulas."""
        texts = (condition.text(self.encoding.inputs) for condition in self.conditions)
        needed = (f"This holds only where {text}." for text in texts)
        return [*legends(self.formulas), *needed, *input_notes(self.used_inputs)]

    @property
    def used_inputs(self) -> list[Input]:
        """Those that some output needs."""
        used, _ = _on_used_columns(self.formulas, len(self.kept))
        return [self.encoding.inputs[position] for position in used]

    @property
    def levels(self) -> list[Input]:
        return [item for item in self.used_inputs if item.kind == "level"]

    @property
    def level_lines(self) -> list[str]:
        """The tables of the levels that the formulas use."""
        return [line for item in self.levels for line in level_lines(item)]

    @property
    def texts(self) -> list[str]:
        return self.texts_of(self.formulas)

    def texts_of(self, formulas: Sequence[Formula]) -> list[str]:
        return [formula_text(formula, self.encoding.inputs) for formula in formulas]

    @property
    def names(self) -> list[str]:
        """f1, f2, ...; f1_2 where the table has an f1 of its own."""
        columns = list(dict.fromkeys(item.column for item in self.encoding.inputs))
        names = (f"f{k}" for k in range(1, len(self.formulas) + 1))
        return unique_names([*columns, *names])[len(columns) :]

    @property
    def kept(self) -> tuple[Input, ...]:
        inputs = self.encoding.inputs if self.keep_original else ()
        return tuple(item for item in inputs if item.is_original)

    @property
    def output_names(self) -> list[str]:
        return unique_names([*map(input_name, self.kept), *self.names])

    @property
    def used_columns(self) -> list[str]:
        """The names of the table's columns that some formula reads."""
        used, _ = _on_used_columns(self.formulas)
        return list(dict.fromkeys(self.encoding.inputs[position].column for position in used))

    def held(self, inputs: Floats, positions: Sequence[int] | None = None) -> Floats:
        """Return encoded rows, or their inputs at some positions, as the model takes them."""
        at = list(range(inputs.shape[1]) if positions is None else positions)
        is_held = [self.encoding.inputs[j].has_range and not self.extrapolates for j in at]
        lowest, highest = np.where(is_held, self.bounds.select(at), [[-np.inf], [np.inf]])
        return np.asarray(inputs[:, at].clip(lowest, highest))

    def values(self, inputs: Floats, *, finite: bool = True) -> Floats:
        """Return the (rows, features) matrix for encoded rows.

        A fit or a score needs a `finite` value in every row, and gets the fallback where a formula
        is undefined. A prediction gets NaN there.
        """
        used, formulas = _on_used_columns(self.formulas)
        values = evaluate(formulas, self.held(inputs, used))
        return np.where(np.isfinite(values), values, self.fallbacks if finite else np.nan)

    def outputs(self, inputs: Floats, *, finite: bool = True) -> Floats:
        """What the learner gets for encoded rows: any inputs that are kept, then the values."""
        return self.beside_kept(inputs, self.values(inputs, finite=finite))

    def beside_kept(self, inputs: Floats, values: Floats) -> Floats:
        if not self.keep_original:
            return values
        return np.hstack([self.held(inputs, range(len(self.kept))), values])

    def transform(self, frame: DataFrame) -> Floats:
        """Return the outputs for new rows as they are, beyond the bounds too.

        A formula that is undefined there takes its inputs held to the bounds, and is NaN if that
        does not help. The rows need only the columns that the outputs use.
        """
        free, held = (replace(self.trimmed(), extrapolates=one) for one in (True, False))
        outputs = free.outputs(inputs := free.encoding.transform(frame), finite=False)
        rows = np.isnan(outputs).any(axis=1)
        within = held.outputs(inputs[rows], finite=False)
        outputs[rows] = np.where(np.isnan(outputs[rows]), within, outputs[rows])
        return outputs

    def trimmed(self) -> Self:
        """Without the inputs that no output needs."""
        used, formulas = _on_used_columns(self.formulas, len(self.kept))
        positions = {column: position for position, column in enumerate(used)}
        needed = tuple(
            one._replace(operand=one.operand.renumber(positions)) for one in self.conditions
        )
        encoding, bounds = self.encoding.select(used), self.bounds.select(used)
        return replace(self, formulas=formulas, encoding=encoding, bounds=bounds, conditions=needed)


def input_name(item: Input) -> str:
    """A column's name as it is, or any other input as formulas print it."""
    return item.column if item.kind in ("number", "code") else input_text(item)


def evaluate(formulas: Sequence[Formula], inputs: Floats) -> Floats:
    """Return the formulas' values, finite or not, as a (rows, formulas) matrix."""
    values = np.empty((len(inputs), len(formulas)))
    used, renumbered = _on_used_columns(formulas)
    for start in range(0, len(inputs) if formulas else 0, ROWS_AT_ONCE):
        part = inputs[start : start + ROWS_AT_ONCE, used]
        evaluator = Evaluator(pack_table(part), len(part))
        for position, formula in enumerate(renumbered):
            values[start : start + len(part), position] = evaluator.values(formula.program())
    return values


def by_kernel(function: str, values: Floats) -> Floats:
    """Apply an operator by our kernel, whose bits are the same on every machine."""
    return evaluate([Formula((function, 0))], values.reshape(-1, 1)).reshape(values.shape)


def _finite_median(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    # Halving keeps the sum of the two middle values in range.
    return 2 * float(np.median(finite / 2)) if len(finite) else 0.0


def _on_used_columns(
    formulas: Sequence[Formula], kept: int = 0
) -> tuple[list[int], tuple[Formula, ...]]:
    used = sorted({*range(kept), *(column for formula in formulas for column in formula.columns)})
    positions = {column: position for position, column in enumerate(used)}
    return used, tuple(formula.renumber(positions) for formula in formulas)
