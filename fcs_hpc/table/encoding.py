"""From a frame of numbers, text, dates and gaps to a matrix of finite floats."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.frames import Cells, Parts, sorted_codes, take_apart, unique_names
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import is_gap_among_numbers, numeral
from fcs_hpc.table import dates
from fcs_hpc.table.inputs import Input
from fcs_hpc.table.layout import Layout
from fcs_hpc.table.making import make_inputs
from fcs_hpc.table.meanings import Meanings
from fcs_hpc.table.spellings import recognised, text_of_numbers, value_of
from fcs_hpc.table.stored_inputs import input_entry, stored_input, strings
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import cause_of, listed, quoted, worded

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT_VERSION = 1
Codes = tuple[Integers, Sequence[str]]
"""Each row's position among some categories, or -1 for a gap, and those categories."""


@dataclass(frozen=True)
class Encoding:
    inputs: tuple[Input, ...]
    """The original ones, then gaps and parts of dates, and last any levels."""
    notes: tuple[str, ...] = field(default=(), compare=False)
    layout: Layout = field(default_factory=Layout, compare=False)
    known: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)
    """The training rows' categories, by column. Use `known_in`."""

    @classmethod
    def fit(
        cls,
        features: DataFrame,
        train_rows: Integers,
        *,
        codes: bool,
        layout: Layout | None = None,
        meanings: Meanings | None = None,
    ) -> Encoding:
        """Learn categories and fills from `train_rows`.

        Text becomes indicators, or else `codes`, which as in the study span the whole table.
        With `meanings`, gaps are marked, and dates give their parts.
        """
        inputs, notes, known = make_inputs(take_apart(features), train_rows, codes, meanings)
        check_shape(len(features), len(inputs))
        return cls(inputs, notes, layout or Layout(), known)

    def transform(self, frame: DataFrame) -> Floats:
        """A new (rows, inputs) matrix. Columns are found by name, and others are ignored."""
        return self.filled(self.with_gaps(frame))

    def with_gaps(self, frame: DataFrame) -> Floats:
        """Return the same matrix with NaN for each gap."""
        rows = _Rows(self, frame, self.inputs)
        sources = [rows.position_of[item.column] for item in self.inputs]
        matrix = np.take(rows.parts.numbers, np.array(sources, dtype=np.intp), axis=1)
        coded = dict(self.layout.gap_codes)
        for index, (item, source) in enumerate(zip(self.inputs, sources, strict=True)):
            if item.kind != "number" or source in rows.parts.texts or item.column in coded:
                matrix[:, index] = rows.values(item)
        refuse_infinity(matrix, [item.column for item in self.inputs])
        return matrix

    def sizes(self, frame: DataFrame) -> Floats:
        """Return new rows' exposures or trials, with NaN for a gap. Without any they are 1."""
        if not (column := self.layout.per):
            return np.ones(len(frame))
        sizes = replace(self, inputs=(Input(column),)).with_gaps(frame)[:, 0]
        for row in np.flatnonzero(sizes < 0)[:1]:
            raise InputError(f"{quoted(column)} is negative in data row {row + 1}. Correct it.")
        return sizes

    def filled(self, matrix: Floats) -> Floats:
        """Fill the gaps of a matrix in place, and return it."""
        np.copyto(matrix, np.array([item.fill for item in self.inputs]), where=np.isnan(matrix))
        return matrix

    def codes(self, frame: DataFrame, inputs: Sequence[Input]) -> list[Codes]:
        """Of the categories that each of these inputs reads."""
        return [*map(_Rows(self, frame, inputs).codes, inputs)] if inputs else []

    @property
    def text_columns(self) -> tuple[str, ...]:
        """Those of dates too."""
        return tuple(dict.fromkeys(item.column for item in self.inputs if item.reads != "number"))

    @property
    def columns_with_gaps(self) -> set[str]:
        """The columns that had gaps in the training rows."""
        return {item.column for item in self.inputs if item.has_gaps or item.kind == "missing"}

    def categories(self, column: str) -> tuple[str, ...]:
        """Those that some input tells apart."""
        own = (item for item in self.inputs if item.column == column and not item.part)
        return tuple(dict.fromkeys(one for item in own for one in item.table))

    def known_in(self, column: str) -> tuple[str, ...]:
        """With those of the training rows, which an older file lacks."""
        return tuple(dict.fromkeys([*self.known.get(column, ()), *self.categories(column)]))

    def without_levels(self, matrix: Floats) -> Floats:
        """Of encoded rows, what a rival gets as all columns: nothing fitted to the target."""
        return matrix[:, : sum(item.kind != "level" for item in self.inputs)]

    def select(self, positions: Iterable[int]) -> Encoding:
        """Return the encoding of some inputs. It knows all that this one does of their columns."""
        gapped, chosen = self.columns_with_gaps, (self.inputs[position] for position in positions)
        inputs = tuple(replace(item, has_gaps=item.column in gapped) for item in chosen)
        columns = dict.fromkeys(item.column for item in inputs if item.reads == "text")
        known = {column: self.known_in(column) for column in columns}
        return replace(self, inputs=inputs, notes=(), known=known)

    def to_json(self) -> str:
        described = {"inputs": [*map(input_entry, self.inputs)], "notes": self.notes}
        known = {"known": dict(self.known)} if self.known else {}
        return json.dumps({"version": FORMAT_VERSION, **described, **asdict(self.layout), **known})

    @classmethod
    def from_json(cls, text: str) -> Encoding:
        try:
            stored = json.loads(text)
            version = stored["version"]
            if version == FORMAT_VERSION:
                if not isinstance(stored["inputs"], list):
                    raise ValueError("no list of inputs")
                inputs = tuple(map(stored_input, stored["inputs"]))
                layout = Layout(
                    strings(stored.get("missing", [])), strings(stored.get("places", []))
                )
                codes = tuple((str(name), float(one)) for name, one in stored.get("gap_codes", []))
                layout = replace(
                    layout,
                    gap_codes=codes,
                    durations=strings(stored.get("durations", [])),
                    decimal="," if stored.get("decimal") == "," else ".",
                    percent=1.0 if stored.get("percent") == 1 else layout.percent,
                    parts=tuple((str(part), str(name)) for part, name in stored.get("parts", [])),
                )
                known = {name: strings(one) for name, one in dict(stored.get("known", {})).items()}
                return cls(inputs, strings(stored["notes"]), layout, known)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(
                f"The stored description of the columns is damaged ({cause_of(error)})."
            ) from None
        raise InputError(
            f"The stored description of the columns has format version {quoted(version)}, and "
            f"this fcs-hpc reads version {FORMAT_VERSION}. Upgrade fcs-hpc."
        )


class _Rows:
    """The columns of a frame that some inputs read. Each is converted once."""

    def __init__(self, encoding: Encoding, frame: DataFrame, inputs: Iterable[Input]) -> None:
        needed = list(dict.fromkeys(item.column for item in inputs))
        self.parts: Parts = take_apart(frame.iloc[:, column_positions(frame, needed)])
        self.position_of = {name: position for position, name in enumerate(needed)}
        self._encoding = encoding
        self._codes: dict[tuple[str, str], Codes] = {}
        self._moments: dict[str, Floats] = {}

    def values(self, item: Input) -> Floats:
        """NaN for a gap."""
        if item.kind == "date":
            return self._part(item)
        if item.reads != "number":
            (codes, seen), table = self.codes(item), item.table
            return np.array([*(table.get(text, item.otherwise) for text in seen), np.nan])[codes]
        position = self.position_of[item.column]
        numbers = self.parts.numbers[:, position]
        if position in self.parts.texts:
            numbers = _numbers_of_text(
                item.column, self.parts.texts[position], self._encoding.layout
            )
        if codes_of_gaps := self._encoding.layout.gap_numbers_in(item.column):
            numbers = np.where(np.isin(numbers, codes_of_gaps), np.nan, numbers)
        return np.where(np.isnan(numbers), np.nan, 0.0) if item.kind == "missing" else numbers

    def codes(self, item: Input) -> Codes:
        if (key := (item.column, item.part)) in self._codes:
            return self._codes[key]
        if item.part:
            places = np.nan_to_num(self._part(item), nan=-1).astype(np.int64)
            self._codes[key] = places, dates.CYCLES[item.part]
        else:
            known = self._encoding.known_in(item.column)
            self._codes[key] = recognised(self._cells(item.column, known), known)
        return self._codes[key]

    def _cells(self, column: str, known: Sequence[str] = ()) -> Cells:
        position = self.position_of[column]
        if position in self.parts.texts:
            return self.parts.texts[position]
        return text_of_numbers(column, known, self.parts.numbers[:, position])

    def _part(self, item: Input) -> Floats:
        column, calendar = item.column, item.calendar
        assert calendar is not None
        if column not in self._moments:
            self._moments[column] = dates.moments(self._cells(column), column, calendar.format)
        return dates.part_of(self._moments[column], item.part, calendar)


def refuse_infinity(matrix: Floats, names: Sequence[str]) -> None:
    infinite = np.isinf(matrix)
    if infinite.any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        raise InputError(
            f"Column {quoted(names[int(column)])} holds infinity in data row {row + 1}. Correct "
            f"it, or make it a gap with {worded(f'--missing={matrix[row, column]}', 'NaN')}."
        )


def column_positions(frame: DataFrame, needed: list[str]) -> list[int]:
    names = unique_names(map(str, frame.columns.tolist()))
    position_of = {name: position for position, name in enumerate(names)}
    if absent := [name for name in needed if name not in position_of]:
        others = sorted(position_of.keys() - needed)
        hint = f" {suggest(absent[0], others)}" if others else ""
        raise InputError(
            f"The new rows lack the column{'s' * (len(absent) > 1)} {listed(absent)}.{hint}"
        )
    return [position_of[name] for name in needed]


def _numbers_of_text(name: str, cells: Cells, layout: Layout) -> Floats:
    codes, seen = sorted_codes(cells)

    def read(text: str) -> float | None:
        if is_gap_among_numbers(text) or text in layout.missing:
            return np.nan
        found = numeral(text, layout.percent)
        return found.value(layout.decimal) if found else value_of(text)

    numbers = [read(text.strip()) for text in seen]
    if None in numbers:
        code = numbers.index(None)
        raise InputError(
            f"Column {quoted(name)} held numbers in training, but data row "
            f"{np.argmax(codes == code) + 1} holds {quoted(seen[code])}. "
            f"Correct it, or make it a gap with {worded('--missing', 'NaN')}."
        )
    return np.array([*numbers, np.nan])[codes]
