"""Excel and OpenDocument sheets, through calamine. Each cell keeps its type."""

import datetime
import io
import re
import zipfile
from typing import Any

import numpy as np

from fcs_hpc.errors import InputError, require
from fcs_hpc.reading.body import lines_to_skip
from fcs_hpc.reading.columns import find
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.header import Start, find_start
from fcs_hpc.reading.limits import MOST_SHEET_CELLS, check_shape
from fcs_hpc.reading.numerals import GAPS
from fcs_hpc.reading.options import TableOptions, Trained
from fcs_hpc.reading.raw import Raw, named
from fcs_hpc.reading.unpacking import ZIP
from fcs_hpc.wording import Remarks, cause_of, listed, quoted

Sheet = list[list[str | float]]
SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')
_DAY_ZERO = datetime.datetime(1899, 12, 31)


def read_sheet(data: bytes, options: TableOptions, remarks: Remarks) -> Sheet:
    calamine = require("python_calamine", "formats")
    try:
        if data.startswith(ZIP):
            _refuse_far_cells(data)
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        rows = _choose(workbook, options.sheet, remarks).to_python(skip_empty_area=False)
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        raise InputError(
            f"It cannot be read as a workbook ({cause_of(error)}). Save it again, or as CSV."
        ) from None
    for line in options.ruled_out(1, len(rows) + 1):
        rows[line - 1] = [""] * len(rows[0])
    columns = [_typed(column) for column in zip(*rows, strict=True)]
    return [list(row) for row in zip(*columns, strict=True)]


def from_sheet(
    sheet: Sheet, options: TableOptions, remarks: Remarks, trained: Trained | None
) -> Raw:
    """Find the table among titles and footnotes, as in a text."""
    records = [(line, list(map(as_text, row))) for line, row in enumerate(sheet, 1)]
    start = find_start(records, options, remarks, trained)
    body = [record for record in records[start.first_line - 1 :] if record[0] not in options.skip]
    skipped = set(lines_to_skip(start, remarks, trained, True, body))
    return from_cells([sheet[line - 1] for line, _ in body if line not in skipped], start)


def from_cells(rows: Sheet, start: Start) -> Raw:
    """Make columns of rows whose cells are numbers or text. Only an empty cell is a gap."""
    if not rows:
        raise InputError("There are no data rows.")
    check_shape(len(rows), start.length)
    grid = np.array(rows, dtype=object)
    is_text = np.array([[isinstance(cell, str) for cell in row] for row in rows])
    worded = np.flatnonzero((is_text & (grid != "")).any(axis=0)).tolist()
    numbers = np.where(is_text, np.nan, grid).astype(np.float64)
    texts = {at: grid[:, at] for at in worded}
    spelt = np.vectorize(as_text, [object])
    raw = Raw([], numbers, texts, lambda some: spelt(grid.T[some]), gaps=frozenset([""]))
    return named(raw, start)


def _typed(column: tuple[Any, ...]) -> list[str | float]:
    """Return numbers as they are, and dates, durations and truth values in one spelling each."""
    types = set(map(type, column))
    if types <= {str, float}:
        return list(column)
    cells: list[str | float] = []
    for cell in column:
        if datetime.time in types and isinstance(cell, datetime.date) and cell.year == 1900:
            # Under a clock's format, a day or more comes as a date at the start of the calendar.
            cell = datetime.datetime.fromisoformat(str(cell)) - _DAY_ZERO
        if isinstance(cell, bool):
            cells.append(str(cell).upper())
        elif isinstance(cell, int | float):
            cells.append(float(cell))
        else:
            cells.append("" if cell in GAPS and len(cells) else as_text(cell))
    return cells


def _choose(workbook: Any, wanted: str | int | None, remarks: Remarks) -> Any:
    names = workbook.sheet_names
    if wanted is not None:
        return workbook.get_sheet_by_index(find(wanted, names, "--sheet", "sheet"))
    sheets = [workbook.get_sheet_by_index(position) for position in range(len(names))]
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]
    chosen, *others = tables or [max(sheets, key=lambda sheet: sheet.height)]
    if others:
        remarks.warnings.append(
            f"Read the sheet {quoted(chosen.name)}, and not "
            f"{listed([sheet.name for sheet in others])}. --sheet chooses."
        )
    elif len(names) > 1:
        remarks.notes.append(f"Read the sheet {quoted(chosen.name)}.")
    return chosen


def _refuse_far_cells(data: bytes) -> None:
    """calamine allocates a sheet's whole rectangle, and aborts the process if it cannot."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                letters, height = {b""}, 0
                for cell in _FILLED_CELL.finditer(archive.read(name)):
                    letters.add(cell[1])
                    height = max(height, int(cell[2]))
                last = max(letters, key=lambda column: (len(column), column))
                width = sum((code - ord("@")) * 26**power for power, code in enumerate(last[::-1]))
                if width * height > MOST_SHEET_CELLS:
                    raise InputError(
                        f"A sheet reaches to {last.decode()}{height}, over the limit of "
                        f"{MOST_SHEET_CELLS:,} cells. Delete stray cells, or save it as CSV."
                    )
