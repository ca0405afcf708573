"""Reading the rows to which a finished run is applied."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.files import judge, naming
from fcs_hpc.reading.frames import Cells, Parts, as_text, put_together
from fcs_hpc.reading.numerals import inert, plain_number
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.pieces import pieces
from fcs_hpc.reading.raw import Raw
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

    def cells(self) -> list[list[str]]:
        """Every column as the file has it, but with numbers plain and text inert."""
        written = self.raw.as_written(list(range(len(self.parts.names))))
        columns = {n: self._respelt(j, written.pop(j)) for j, n in enumerate(self.parts.names)}
        return [columns.get(name) or [""] * len(self.frame) for name in self.names]

    def lines(self, separator: str) -> list[str] | None:
        """The file's own lines, if writing `cells` would give just these."""
        clean, scan = self.raw.clean, self.raw.scan
        if not clean or scan.decimal == "," or any(inert(gap) != gap for gap in clean.gaps):
            return None
        if any(self._respelt(j, cells) != cells.tolist() for j, cells in scan.written.items()):
            return None
        return clean.lines(separator)

    def _respelt(self, position: int, written: Cells) -> list[str]:
        cells, numbers = written.tolist(), self.parts.numbers[:, position]
        if position in self.raw.scan.written or self.raw.scan.decimal == ",":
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
    categories = [one for name in encoding.text_columns for one in encoding.categories(name)]
    with naming(source):
        for raw, share in pieces(source, options, remarks, categories):
            blank = _name_by_place(raw, layout.places, target, remarks) if raw.places else []
            parts = judge(raw, options, remarks, encoding.text_columns)
            frame = put_together(parts).assign(**dict.fromkeys(blank, np.nan))
            names = [name for name in layout.places if name in frame] if blank else parts.names
            if raw.is_sparse:
                absent = {item.column for item in encoding.inputs}.difference(parts.names)
                frame = frame.assign(**dict.fromkeys(absent, 0.0))
            yield NewRows(frame, names, share, raw, parts)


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


def _spelt(cell: str, number: float) -> str:
    """'007' and long IDs keep their digits; '1,5' becomes 1.5."""
    return inert(cell) if math.isnan(number) or plain_number(cell) == number else as_text(number)
