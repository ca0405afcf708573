"""Excel and OpenDocument sheets as rows of text, through calamine."""

import io
import re
import zipfile
from typing import Any

from fcs_hpc.errors import InputError, require
from fcs_hpc.reading.columns import find
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.limits import MOST_SHEET_CELLS
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.records import Record
from fcs_hpc.reading.unpacking import ZIP
from fcs_hpc.wording import Remarks, cause_of, listed, quoted

SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


def read_sheet(data: bytes, options: TableOptions, remarks: Remarks) -> list[Record]:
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
    decimal = options.decimal or "."
    return [(line, [_text(cell, decimal) for cell in row]) for line, row in enumerate(rows, 1)]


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


def _text(cell: object, decimal: str) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if not isinstance(cell, float):
        return as_text(cell)
    text = as_text(cell)
    # With a fourth decimal, nobody can take the mark for a thousands mark.
    return (text + "0" * (text[-4:-3] == "." and "e" not in text)).replace(".", decimal)
