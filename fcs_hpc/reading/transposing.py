"""Tables with a variable in each row and a sample in each column, as gene expressions come."""

import csv
import io
from typing import Any

from fcs_hpc.errors import InputError
from fcs_hpc.reading.body import lines_to_skip
from fcs_hpc.reading.delimited import Dialect, sniff
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.header import Start
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import is_gap_among_numbers, numeral
from fcs_hpc.reading.options import NO_HEADER, TableOptions
from fcs_hpc.reading.raw import Raw
from fcs_hpc.reading.records import is_blank, is_comment, usual_length
from fcs_hpc.reading.text import lines_of, parsed
from fcs_hpc.reading.workbook import Sheet, from_cells
from fcs_hpc.wording import Remarks, listed

SAMPLE = "sample"


def transposed(source: bytes | Sheet | Raw, options: TableOptions, remarks: Remarks) -> Raw:
    """Turn a text, a sheet or a typed table. Each line begins with a name, unless none does."""
    rows: dict[int, Any]
    if isinstance(source, bytes):
        texts = lines_of(source, options)
        rows = dict((dialect := sniff(texts, options)).records(io.BytesIO(texts)))
    else:
        rows = dict(enumerate(_rows_of(source) if isinstance(source, Raw) else source, 1))
    lines = _even_lines(rows, remarks)
    named = _names_samples(lines, options)
    names = [SAMPLE] * named + [as_text(cells[0]).strip() for cells in lines[named:]]
    has_names = named or any(map(_is_text, names))
    turned = [list(cells) for cells in zip(*lines, strict=True)][has_names:]
    start = Start(names if has_names else None, 1, len(lines), len(lines))
    if isinstance(source, bytes):
        dialect = Dialect(";" if dialect.separator == ";" else "\t", '"')
        csv.writer(out := io.StringIO(), delimiter=dialect.delimiter).writerows(turned)
        raw = parsed(out.getvalue().encode(), len(turned), dialect, start, options)
    else:
        raw = from_cells(turned, start)
    if named:
        raw.categories, raw.sample_names = [0], 0
    remarks.notes.append("Transposed: each line of the file is a column.")
    return raw


def _rows_of(raw: Raw) -> Sheet:
    columns = (raw.texts.get(at, numbers).tolist() for at, numbers in enumerate(raw.numbers.T))
    rows = [["" if cell is None else cell for cell in row] for row in zip(*columns, strict=True)]
    return rows if raw.places else [list(raw.names), *rows]


def _even_lines(rows: dict[int, Any], remarks: Remarks) -> Sheet:
    """Return the rows without titles, comments and footnotes."""
    records = ((line, list(map(as_text, cells))) for line, cells in rows.items())
    found = [(line, cells) for line, cells in records if not (is_blank(cells) or is_comment(cells))]
    if not found:
        raise InputError("It is empty.")
    length = usual_length([cells for _, cells in found])
    check_shape(length, len(found))
    full = [at for at, (_, cells) in enumerate(found) if len(cells) == length and any(cells[1:])]
    if not full:
        raise InputError("Its lines hold one cell each. Give --separator.")
    first, stop = full[0], full[-1] + 1
    if first and len(found[first - 1][1]) == length - 1 > 1:  # R writes no name above row names
        first -= 1
        rows[found[first][0]].insert(0, "")
        found[first][1].insert(0, "")
    start = Start(None, 1, length, length)
    odd = lines_to_skip(start, remarks, None, True, found[first:stop])
    kept = {line: cells for line, cells in found[first:stop] if line not in odd}
    if len(kept) > 2 and _is_nameless_text(found[first + 1][1]):
        del kept[found[first + 1][0]]
    if skipped := [line for line, _ in found if line not in kept and line not in odd]:
        remarks.notes.append(f"Skipped titles, units or footnotes, on lines {listed(skipped)}.")
    return [rows[line][:length] for line in kept]


def _is_nameless_text(cells: list[str]) -> bool:
    return not cells[0].strip() and not any(numeral(cell.strip()) for cell in cells)


def _names_samples(lines: Sheet, options: TableOptions) -> bool:
    """Whether the first line holds the samples' names, and not a variable."""
    if options.header is not None:
        return options.header != NO_HEADER
    corner, *cells = (as_text(cell).strip() for cell in lines[0])
    if corner == options.target and not options.target_file:
        return False
    distinct = len(set(cells)) > len(cells) / 2
    return distinct and (
        any(map(_is_text, cells)) or (not corner and _is_text(as_text(lines[-1][0])))
    )


def _is_text(cell: str) -> bool:
    return not (numeral(cell.strip()) or is_gap_among_numbers(cell.strip()))
