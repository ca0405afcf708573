"""Reading the rows to which a finished run is applied."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.files import Raw, judge, opened
from fcs_hpc.reading.frames import Cells, as_text, put_together
from fcs_hpc.reading.numerals import plain_number
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.table.encoding import Encoding
from fcs_hpc.types import Floats
from fcs_hpc.wording import Remarks, counted, quoted

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class NewRows:
    frame: DataFrame
    cells: dict[str, list[str]]
    """Every column as the file has it, but for numbers that need a decimal point to be plain."""
    remarks: Remarks


def read_new_rows(
    source: str | Path, options: TableOptions, encoding: Encoding, target: str
) -> NewRows:
    """The training file's marks of gaps hold here too, and so do its columns of text."""
    layout, remarks = encoding.layout, Remarks()
    options = replace(options, missing=(*layout.missing, *options.missing))
    categories = [one for name in encoding.text_columns for one in encoding.categories(name)]
    with opened(source, options, remarks, categories) as raw:
        blank = _name_by_place(raw, layout.places, target, remarks) if raw.places else []
        written = raw.as_written(list(range(len(raw.names))))
        parts = judge(raw, options, remarks, encoding.text_columns)
    cells = {
        name: _spelt(written[position], parts.numbers[:, position])
        for position, name in enumerate(parts.names)
    }
    frame = put_together(parts).assign(**dict.fromkeys(blank, np.nan))
    if blank:
        empty = [""] * len(frame)
        cells = {name: cells.get(name, empty) for name in layout.places if name in frame}
    return NewRows(frame, cells, remarks)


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


def _spelt(written: Cells, numbers: Floats) -> list[str]:
    """'007' and long IDs keep their digits; '1,5' becomes 1.5."""
    return [
        (cell or "")
        if math.isnan(number) or plain_number(cell or "") == number
        else as_text(number)
        for cell, number in zip(written.tolist(), numbers.tolist(), strict=True)
    ]
