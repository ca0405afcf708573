"""Reading the rows to which a finished run is applied."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.files import judge, naming, pieces
from fcs_hpc.reading.frames import Cells, Parts, as_text, put_together, sorted_codes
from fcs_hpc.reading.numerals import inert, number_of, plain_number
from fcs_hpc.reading.options import TableOptions, Trained
from fcs_hpc.reading.raw import Raw
from fcs_hpc.table import times
from fcs_hpc.table.encoding import Encoding
from fcs_hpc.wording import Remarks, counted, quoted

if TYPE_CHECKING:
    from pandas import DataFrame

_ROW_NUMBER = re.compile(r"(?<=data row )\d+")


@dataclass(frozen=True)
class NewRows:
    """A stretch of the file."""

    frame: DataFrame
    names: list[str]
    """Of the file's own columns."""
    share: float | None
    """Of the file that has been read, if its size is known."""
    raw: Raw
    parts: Parts
    has_odd_gaps: bool
    """Whether a spreadsheet could take a mark of gaps for a formula."""

    def cells(self) -> list[list[str]]:
        """Every column as the file has it, but with numbers plain and text inert."""
        written = self.raw.as_written(list(range(len(self.parts.names))))
        written |= {at: self.raw.texts[at] for at in self.raw.labels if at in self.raw.texts}
        columns = {n: self._respelt(j, written.pop(j)) for j, n in enumerate(self.parts.names)}
        return [columns.get(name) or [""] * len(self.frame) for name in self.names]

    def lines(self, separator: str) -> list[str] | None:
        """The file's own lines, if writing `cells` would give just these."""
        rows, dialect, texts = self.raw.rows, self.raw.dialect, self.parts.texts
        if not rows or not dialect or dialect.separator != separator or dialect.quote == "'":
            return None
        if self.raw.decimal == "," or self.raw.texts.keys() != texts.keys() or self.has_odd_gaps:
            return None
        data = "\n" + rows[:-1].decode()
        if any(mark in data for mark in ('"', "\n ", f"{separator} ")):
            return None
        words = set(chain.from_iterable(cells.tolist() for cells in self.raw.texts.values()))
        return None if any(word and inert(word) != word for word in words) else data.split("\n")[1:]

    def _respelt(self, position: int, written: Cells) -> list[str]:
        cells, numbers = written.tolist(), self.parts.numbers[:, position]
        if position in self.raw.texts or position in self.raw.durations or self.raw.decimal == ",":
            distinct = dict(zip(cells, numbers.tolist(), strict=True))
            spelt = {cell: _spelt(cell or "", number) for cell, number in distinct.items()}
            return list(map(spelt.__getitem__, cells))
        for row in np.flatnonzero(np.isnan(numbers)).tolist():
            cells[row] = inert(cells[row] or "")
        return list(cells)


def read_new_rows(
    source: str | Path, options: TableOptions, encoding: Encoding, target: str, remarks: Remarks
) -> Iterator[NewRows]:
    """The training file's marks of gaps hold here too, and so do its columns of text."""
    layout = encoding.layout
    options = replace(options, missing=(*layout.missing, *options.missing))
    categories = {name: encoding.known_in(name) for name in encoding.text_columns}
    categories = {name: one for name, one in categories.items() if name not in layout.durations}
    trained = Trained({item.column for item in encoding.inputs}, categories, layout.percent)
    dated = {item.column for item in encoding.inputs if item.part}.difference(layout.durations)
    has_odd_gaps, decimal = any(inert(gap) != gap for gap in options.missing), None
    with naming(source):
        for raw, share in pieces(source, options, remarks, trained):
            blank = _name_by_place(raw, layout.places, target, remarks) if raw.places else []
            parts = judge(raw, options, remarks, categories, trained)
            if (decimal := decimal or raw.usual_decimal) != raw.usual_decimal:
                raise InputError(
                    "Later rows have another decimal mark than the first. Give the right one: "
                    "--decimal . or --decimal ,"
                )
            for at, cells in parts.texts.items():
                if (name := parts.names[at]) in dated and options.time_format:
                    cells = _as_iso(cells, name, options.time_format)
                parts.texts[at] = _as_known_times(cells, name, categories.get(name, ()))
            frame = put_together(parts).assign(**dict.fromkeys(blank, np.nan))
            names = [name for name in layout.places if name in frame] if blank else parts.names
            if raw.is_sparse:
                absent = set(trained.names).difference(parts.names)
                frame = frame.assign(**dict.fromkeys(absent, 0.0))
            yield NewRows(frame, names, share, raw, parts, has_odd_gaps)


@contextmanager
def after_rows(count: int) -> Iterator[None]:
    """A message from inside the block numbers its row as in the whole file."""
    try:
        yield
    except InputError as error:
        message = _ROW_NUMBER.sub(lambda row: str(int(row[0]) + count), error.args[0], count=1)
        raise InputError(message) from None


def _name_by_place(raw: Raw, trained: tuple[str, ...], target: str, remarks: Remarks) -> list[str]:
    """Rename the columns of a file without a header. Return the names of the blank ones."""
    if not trained:
        raise InputError(
            "It has no line of column names, and the run finds its columns by name. Add the "
            "training file's header, or give --header LINE."
        )
    found = list(raw.places)
    while len(found) > len(trained) and not found[-1]:
        found.pop()
    names = list(trained)
    if len(found) == len(names) - 1 and target in names:
        names.remove(target)
        remarks.warnings.append(
            "The new rows have no header and one column fewer than the training file, so they "
            f"are read as lacking the target, {quoted(target)}."
        )
    if len(found) != len(names) or any(a and not b for a, b in zip(found, names, strict=True)):
        raise InputError(
            f"It has no header and {counted(len(found), 'column')}, which do not line up with the "
            f"training file's {len(trained):,}. Keep every column in its place, or add a header "
            "with the training columns' names: x1, x2, ..."
        )
    raw.names = [name for name, filled in zip(names, found, strict=True) if filled]
    return [name for name, filled in zip(names, found, strict=True) if name and not filled]


def _as_iso(cells: Cells, name: str, form: str | None) -> Cells:
    """Apply --time-format, which overrules the format of the training file."""
    codes, texts = sorted_codes(cells)
    for found, seconds in list(times.readings(texts, name, form).items())[:1]:
        suffix = "Z" * (times.ZONED in found)
        texts = [f"{np.datetime64(math.floor(one), 's')}{suffix}" for one in seconds]
    return np.array([*texts, None], dtype=object)[codes]


def _as_known_times(cells: Cells, name: str, known: Sequence[str]) -> Cells:
    """Where a few dates or durations are categories, spell each as the training file did."""
    if not known or not all(":" in one or times.LOOKS_LIKE_DATE.fullmatch(one) for one in known):
        return cells
    codes, texts = sorted_codes(cells)
    moments, seconds = [*map(number_of, texts)], [*map(number_of, known)]
    with suppress(InputError):
        if None in seconds and len(found := times.readings(known, name, None)) == 1:
            moments, seconds = (times.read(one, *found).tolist() for one in (texts, known))
    spelt: dict[float | None, str]
    spelt = {one: text for one, text in zip(seconds, known, strict=True) if one is not None}
    pairs, own = zip(moments, texts, strict=True), set(known)
    texts = [text if text in own else spelt.get(one, text) for one, text in pairs]
    return np.array([*texts, None], dtype=object)[codes]


def _spelt(cell: str, number: float) -> str:
    """'007', long IDs, '24%' and '1:30:00' stay as they are, and '1,5' becomes 1.5."""
    is_measure = (":" in cell or "%" in cell) and "," not in cell and number_of(cell) is not None
    if math.isnan(number) or plain_number(cell) == number or (is_measure and inert(cell) == cell):
        return inert(cell)
    return as_text(number)
