"""The data rows of a table, without its comments, repeated headers, totals and footnotes."""

import re
from collections.abc import Iterable, Iterator

from fcs_hpc.errors import InputError
from fcs_hpc.reading.header import Start
from fcs_hpc.reading.numerals import is_gap_among_numbers, numeral
from fcs_hpc.reading.records import COMMENT_MARKS, Record, is_blank, is_comment
from fcs_hpc.wording import Remarks, counted, listed

MOST_FOOTER_LINES = 30
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average|summe|gesamt):?", re.I)
# A row that begins otherwise, and is complete, needs no closer look.
_TELLING_START = re.compile(rf"\s*($|#|//|[-=:+]{{2}}|{TOTAL.pattern})", re.I)


def data_rows(
    records: Iterable[Record],
    start: Start,
    remarks: Remarks,
    known: Iterable[str] = (),
    to_the_end: bool = True,
) -> Iterator[list[str]]:
    """Every row has `start.length` cells. Only records that go `to_the_end` can have a footer."""
    length, last = start.length, start.needed - 1
    first_name = start.names[0] if start.names else None
    skipped: list[int] = []
    # Lines that are a footer if no data row follows them.
    pending: list[Record] = []
    categories = set(known)
    begun = False
    for line, cells in records:
        if line < start.first_line:
            continue
        ordinary = (
            len(cells) == length
            and not _TELLING_START.match(cells[0])
            and cells[0].strip() != first_name
            and cells[last].strip()
        )
        if not ordinary:
            if is_blank(cells):
                continue
            if _is_aside(cells, start):
                skipped.append(line)
                continue
            if (
                begun
                and to_the_end
                and _may_be_footer(cells, start, categories)
                and len(pending) < MOST_FOOTER_LINES
            ):
                pending.append((line, cells))
                continue
        if not begun:
            categories.add(_first_filled(cells))
        for record in pending:
            categories.add(_first_filled(record[1]))
            yield _fitted(record, start)
        pending.clear()
        begun = True
        yield cells if ordinary else _fitted((line, cells), start)
    _report(skipped, pending, remarks)


def _report(skipped: list[int], footer: list[Record], remarks: Remarks) -> None:
    """Once, though the rows may be passed over several times."""
    note = f"Skipped comments or repeated headers, on lines {listed(skipped)}."
    if skipped and note not in remarks.notes:
        remarks.notes.append(note)
    if footer:
        warning = (
            f"Skipped {counted(len(footer), 'line')} from line {footer[0][0]} on, as totals or "
            f"footnotes: {listed([_first_filled(cells) for _, cells in footer])}."
        )
        if warning not in remarks.warnings:
            remarks.warnings.append(warning)


def may_be_asides(first_cells: Iterable[str], start: Start) -> bool:
    """Whether any row that begins so may be a comment or a repeated header."""
    lines = "\n".join(["", *map(str.strip, first_cells), ""])
    beginnings = [*COMMENT_MARKS, *(f"{name}\n" for name in (start.names or [])[:1])]
    return any(f"\n{beginning}" in lines for beginning in beginnings)


def _is_aside(cells: list[str], start: Start) -> bool:
    if start.names and cells[0].strip() == start.names[0]:
        return [cell.strip() for cell in cells[: start.needed]] == start.names[: start.needed]
    if cells[0].lstrip().startswith("#") and len(cells) < start.needed:
        return True
    # A lone '#' in a complete row is a cell.
    return is_comment(cells) and (cells[0].strip() != "#" or len(cells) != start.length)


def _may_be_footer(cells: list[str], start: Start, categories: set[str]) -> bool:
    first = _first_filled(cells)
    if first in categories or start.needed == 1:
        return False
    if TOTAL.fullmatch(first):
        return True
    alone = start.needed > 2 and bool(cells[0]) and not "".join(cells[1:]).strip()
    return (alone or not _fits(cells, start)) and not (
        numeral(first) or is_gap_among_numbers(first)
    )


def _first_filled(cells: list[str]) -> str:
    return next(filter(None, map(str.strip, cells)))


def _fits(cells: list[str], start: Start) -> bool:
    return len(cells) >= start.needed and not "".join(cells[start.length :]).strip()


def _fitted(record: Record, start: Start) -> list[str]:
    line, cells = record
    if not _fits(cells, start):
        raise InputError(
            f"Line {line} has {counted(len(cells), 'cell')}, but the table has {start.needed} "
            f"columns. Correct it, or give --skip {line}, --separator or --quote."
        )
    return cells[: start.length] + [""] * (start.length - len(cells))
