"""Which lines below the header are no data: comments, repeated headers, totals and footnotes."""

import re
from collections.abc import Iterable

from fcs_hpc.errors import InputError
from fcs_hpc.reading.header import Start
from fcs_hpc.reading.numerals import is_gap_among_numbers, numeral
from fcs_hpc.reading.options import Trained
from fcs_hpc.reading.records import Record, is_blank, is_comment
from fcs_hpc.wording import Remarks, counted, listed

MOST_FOOTER_LINES = 30
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average|summe|gesamt):?", re.I)


def lines_to_skip(
    start: Start,
    remarks: Remarks,
    trained: Trained | None,
    to_the_end: bool,
    records: Iterable[Record],
) -> list[int]:
    """Judge these records, and refuse one of the wrong length.

    Of new rows, whatever could be a row is one, so that predictions stay beside their rows.
    Only records that go `to_the_end` can have a footer.
    """
    blank, asides = [], []
    footer: list[Record] = []  # unless a data row follows
    seen = {one for known in trained.categories.values() for one in known} if trained else set()
    begun = False
    for line, cells in records:
        fits, first = start.fits(cells), _first_filled(cells)
        is_row = bool(trained) and (fits or start.length == 1) and (begun or not first)
        if is_blank(cells):
            blank += [] if is_row else [line]
        elif _is_aside(cells, start, could_be_row=bool(trained) and fits and not start.numbered):
            asides.append(line)
        elif (
            begun
            and to_the_end
            and first not in seen
            and len(footer) < MOST_FOOTER_LINES
            and _may_be_footer(cells, start, bool(trained))
        ):
            footer.append((line, cells))
        else:
            for number, row in (*footer, (line, cells)):
                if not start.fits(row):
                    raise InputError(
                        f"Line {number} has {counted(len(row), 'cell')}, but the table has "
                        f"{start.needed} columns. Correct it, or give --skip {number}, --separator "
                        "or --quote."
                    )
                seen.add(_first_filled(row))
            footer, begun = [], True
    if asides:
        remarks.notes.append(f"Skipped comments or repeated headers, on lines {listed(asides)}.")
    if footer:
        remarks.warnings.append(
            f"Skipped {counted(len(footer), 'line')} from line {footer[0][0]} on, as totals or "
            f"footnotes: {listed([_first_filled(cells) for _, cells in footer])}."
        )
    return [*blank, *asides, *(line for line, _ in footer)]


def _is_aside(cells: list[str], start: Start, could_be_row: bool) -> bool:
    if start.names and cells[0].strip() == start.names[0]:
        return [cell.strip() for cell in cells[: start.needed]] == start.names[: start.needed]
    if cells[0].lstrip().startswith("#") and len(cells) < start.needed:
        return True
    # A lone '#' in a complete row is a cell.
    lone = cells[0].strip() == "#" and len(cells) == start.length
    return is_comment(cells) and not lone and not could_be_row


def _may_be_footer(cells: list[str], start: Start, is_new: bool) -> bool:
    first = _first_filled(cells)
    if start.needed == 1 or numeral(first) or is_gap_among_numbers(first):
        return False
    alone = start.needed > 2 and bool(cells[0]) and not "".join(cells[1:]).strip()
    alone = alone and (start.numbered or not is_new)
    return bool(TOTAL.fullmatch(first)) or alone or not start.fits(cells)


def _first_filled(cells: list[str]) -> str:
    return next(filter(None, map(str.strip, cells)), "")
