"""From a frame of numbers, text and gaps to a matrix of finite floats."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.frames import Cells, Parts, as_text, sorted_codes, take_apart, unique_names
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import plain_number
from fcs_hpc.table.inputs import Input
from fcs_hpc.table.layout import Layout
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import cause_of, counted, listed, quoted, worded

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT_VERSION = 1
MOST_INDICATORS = 50
"""For one text column: its commonest categories get them."""
FEWEST_ROWS_PER_CATEGORY = 2
"""Cross-validation can learn nothing of a category that one row has."""


@dataclass(frozen=True)
class Encoding:
    inputs: tuple[Input, ...]
    notes: tuple[str, ...] = field(default=(), compare=False)
    layout: Layout = field(default_factory=Layout, compare=False)

    @classmethod
    def fit(
        cls, features: DataFrame, train_rows: Integers, *, codes: bool, layout: Layout | None = None
    ) -> Encoding:
        """Learn categories and fills from `train_rows`.

        Text becomes indicators, or else `codes`, which as in the study span the whole table.
        """
        parts = take_apart(features)
        medians = _medians(parts.numbers[train_rows]).tolist()
        inputs: list[Input] = []
        unused, capped = [], []
        for position, name in enumerate(parts.names):
            cells = parts.texts.get(position)
            if cells is None:
                median = medians[position]
                made = [] if math.isnan(median) else [Input(name, fill=median)]
            elif codes:
                made = [_code(name, cells, train_rows)]
            else:
                made = _indicators(name, cells[train_rows])
                if made and len(made) < len(set(cells[train_rows]) - {None}):
                    capped.append(name)
            if not made:
                unused.append(name)
            inputs += made
        if not inputs:
            raise InputError(
                f"No column is usable: in the training rows, {listed(unused)} hold only gaps or "
                "text that never repeats."
            )
        check_shape(len(features), len(inputs))
        return cls(tuple(inputs), tuple(_notes(parts, inputs, unused, capped)), layout or Layout())

    def transform(self, frame: DataFrame) -> Floats:
        """A new (rows, inputs) matrix. Columns are found by name, and others are ignored."""
        needed = list(dict.fromkeys(item.column for item in self.inputs))
        parts = take_apart(frame.iloc[:, column_positions(frame, needed)])
        position_of = {name: position for position, name in enumerate(needed)}
        sources = [position_of[item.column] for item in self.inputs]
        matrix = np.take(parts.numbers, np.array(sources, dtype=np.intp), axis=1)
        categorical: dict[int, list[int]] = {}
        for index, (item, source) in enumerate(zip(self.inputs, sources, strict=True)):
            if item.kind != "number":
                categorical.setdefault(source, []).append(index)
            elif source in parts.texts:
                matrix[:, index] = _numbers_of_text(item.column, parts.texts[source])
        for source, indices in categorical.items():
            items = [self.inputs[index] for index in indices]
            cells = parts.texts.get(source)
            if cells is None:
                cells = _text_of_numbers(items, parts.numbers[:, source])
            codes, seen = sorted_codes(cells)
            for index, item in zip(indices, items, strict=True):
                matrix[:, index] = _values_by_code(item, seen)[codes]
        np.copyto(matrix, np.array([item.fill for item in self.inputs]), where=np.isnan(matrix))
        refuse_infinity(matrix, [item.column for item in self.inputs])
        return matrix

    @property
    def text_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item.column for item in self.inputs if item.kind != "number"))

    def categories(self, column: str) -> tuple[str, ...]:
        own = [item for item in self.inputs if item.column == column]
        return tuple(one for item in own for one in _categories(item))

    def select(self, positions: Iterable[int]) -> Encoding:
        return Encoding(tuple(self.inputs[position] for position in positions), (), self.layout)

    def to_json(self) -> str:
        inputs = []
        for item in self.inputs:
            entry: dict[str, Any] = {"column": item.column, "kind": item.kind, "fill": item.fill}
            if item.kind == "indicator":
                entry["category"] = item.category
            if item.kind == "code":
                entry["categories"] = item.categories
            inputs.append(entry)
        described = {"inputs": inputs, "notes": self.notes, **asdict(self.layout)}
        return json.dumps({"version": FORMAT_VERSION, **described})

    @classmethod
    def from_json(cls, text: str) -> Encoding:
        try:
            stored = json.loads(text)
            version = stored["version"]
            if version == FORMAT_VERSION:
                if not isinstance(stored["inputs"], list):
                    raise ValueError("no list of inputs")
                inputs = tuple(map(_stored_input, stored["inputs"]))
                layout = Layout(*(_strings(stored.get(key, [])) for key in ("missing", "places")))
                return cls(inputs, _strings(stored["notes"]), layout)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise InputError(
                f"The stored description of the columns is damaged ({cause_of(error)})."
            ) from None
        raise InputError(
            f"The stored description of the columns has format version {quoted(version)}, and "
            f"this fcs-hpc reads version {FORMAT_VERSION}. Upgrade fcs-hpc."
        )


def refuse_infinity(matrix: Floats, names: Sequence[str]) -> None:
    infinite = np.isinf(matrix)
    if infinite.any():
        row, column = np.unravel_index(infinite.argmax(), infinite.shape)
        raise InputError(
            f"Column {quoted(names[int(column)])} holds infinity in data row {row + 1}. Correct "
            f"it, or make it a gap with {worded(f'--missing={matrix[row, column]}', 'NaN')}."
        )


def _medians(numbers: Floats) -> Floats:
    """By column, over the filled cells. numpy.nanmedian loops over columns in Python."""
    filled = np.count_nonzero(~np.isnan(numbers), axis=0)
    ordered = np.sort(numbers, axis=0)
    columns = np.arange(numbers.shape[1])
    return ordered[(filled - 1) // 2, columns] / 2 + ordered[filled // 2, columns] / 2


def _code(name: str, cells: Cells, train_rows: Integers) -> Input:
    codes, categories = sorted_codes(cells)
    counts = np.bincount(codes[train_rows] + 1, minlength=2)[1:]
    return Input(name, "code", categories=tuple(categories), fill=float(counts.argmax()))


def _indicators(name: str, cells: Cells) -> list[Input]:
    codes, categories = sorted_codes(cells)
    counts = np.bincount(codes[codes >= 0])
    commonest = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
    return [
        Input(name, "indicator", categories[code], fill=float(code == commonest[0]))
        for code in np.sort(commonest)
        if counts[code] >= FEWEST_ROWS_PER_CATEGORY
    ]


def _notes(parts: Parts, inputs: list[Input], unused: list[str], capped: list[str]) -> list[str]:
    notes = []
    kind_of = {item.column: item.kind for item in inputs}
    if coded := [name for name, kind in kind_of.items() if kind == "code"]:
        notes.append(f"Text is coded 0, 1, ... in sorted order: {listed(coded)}.")
    if indicated := [name for name, kind in kind_of.items() if kind == "indicator"]:
        count = sum(item.kind == "indicator" for item in inputs)
        notes.append(f"Text became {counted(count, 'indicator')}: {listed(indicated)}.")
    if capped:
        notes.append(f"Rare categories have no indicator: {listed(capped)}.")
    if unused:
        notes.append(f"Not used, as no training value is a number or repeats: {listed(unused)}.")
    gaps = dict(zip(parts.names, parts.gaps().sum(axis=0).tolist(), strict=True))
    if filled := [name for name in kind_of if gaps[name]]:
        notes.append(
            f"Filled {counted(sum(gaps[name] for name in filled), 'missing value')} with the "
            f"training rows' median or commonest category: {listed(filled)}."
        )
    return notes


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


def value_of(text: str) -> float | None:
    """The number that a library would have made of this text."""
    return {"false": 0.0, "true": 1.0}.get(text.lower(), plain_number(text))


def _numbers_of_text(name: str, cells: Cells) -> Floats:
    codes, seen = sorted_codes(cells)
    numbers = [value_of(text) for text in seen]
    if None in numbers:
        code = numbers.index(None)
        raise InputError(
            f"Column {quoted(name)} held numbers in training, but data row "
            f"{np.argmax(codes == code) + 1} holds {quoted(seen[code])}. "
            f"Correct it, or make it a gap with {worded('--missing', 'NaN')}."
        )
    return np.array([*numbers, np.nan])[codes]


def _categories(item: Input) -> tuple[str, ...]:
    return item.categories if item.category is None else (item.category,)


def _text_of_numbers(items: list[Input], numbers: Floats) -> Cells:
    """New rows whose categories all look like numbers ('01', '7') arrive as numbers."""
    spellings: dict[float | None, set[str]] = {}
    for item in items:
        for category in _categories(item):
            spellings.setdefault(value_of(category), set()).add(category)
    distinct, codes = np.unique(numbers, return_inverse=True)
    texts: list[str | None] = []
    for number in distinct.tolist():
        matches = sorted(spellings.get(number, [as_text(number)]))
        if len(matches) > 1:
            raise InputError(
                f"In column {quoted(items[0].column)}, {as_text(number)} could be any of the "
                f"categories {listed(matches)}. Give the column as text "
                f"({worded('--categorical', 'the category dtype')})."
            )
        texts.append(None if math.isnan(number) else matches[0])
    return np.array(texts, dtype=object)[codes]


def _values_by_code(item: Input, seen: list[str]) -> Floats:
    """The last entry is for code -1, a gap."""
    if item.kind == "indicator":
        return np.array([*(text == item.category for text in seen), item.fill])
    code_of = {category: float(code) for code, category in enumerate(item.categories)}
    return np.array([*(code_of.get(text, item.fill) for text in seen), item.fill])


def _stored_input(entry: dict[str, Any]) -> Input:
    column, kind, fill = entry["column"], entry["kind"], entry["fill"]
    if not isinstance(column, str) or type(fill) not in (int, float) or not math.isfinite(fill):
        raise ValueError("an input needs a name and a finite fill")
    if kind == "number":
        return Input(column, fill=float(fill))
    if kind == "indicator":
        return Input(column, kind, _strings([entry["category"]])[0], fill=float(fill))
    categories = _strings(entry["categories"])
    if kind != "code" or len(set(categories)) < len(categories):
        raise ValueError("unknown kind of input, or a repeated category")
    return Input(column, kind, categories=categories, fill=float(fill))


def _strings(stored: object) -> tuple[str, ...]:
    if not isinstance(stored, list) or not all(isinstance(text, str) for text in stored):
        raise ValueError("expected text")
    return tuple(stored)
