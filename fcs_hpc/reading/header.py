"""Where a table begins: its titles, its line of names and its first data row."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median

from fcs_hpc.errors import InputError
from fcs_hpc.reading.numerals import is_gap_among_numbers, numeral
from fcs_hpc.reading.options import NO_HEADER, TableOptions
from fcs_hpc.reading.records import Record, is_comment, usual_length
from fcs_hpc.wording import Remarks, counted, listed

COLUMNS_JUDGED = 40
"""At each end of a wide table."""
ROWS_JUDGED = 20
ROWS_PER_CATEGORY = 4
LONG_SERIES = 7
"""So many numbers are in order by chance in one row of 2,500."""
_UNIT = re.compile(
    r"[(\[].*[)\]]|units?|[-%‰°1]|°?[CFK]|[dD]eg ?[CF]?|pp[mbt]|min|days?|years?|yr|rpm|bar|psi|dB|"
    r"[nµμumcdhkMG]?(m|g|s|h|l|L|M|N|Pa|J|W|Wh|V|A|Hz|mol|eV)[\d²³^]*(/\S+)?"
)


@dataclass(frozen=True)
class Start:
    names: list[str] | None
    first_line: int
    """Data rows are those from this line on."""
    length: int
    """The cells in a usual row."""
    needed: int
    """The fewest cells that a row can have: those beyond are unnamed and empty."""
    units: Sequence[str] = ()
    """The cells of the first line of units, by column."""


class _Body:
    """What the data rows look like."""

    def __init__(self, sample: list[Record], options: TableOptions) -> None:
        self.missing = set(options.missing)
        rows = [cells for _, cells in sample if not is_comment(cells)] or [sample[-1][1]]
        self.length = usual_length(rows)
        rows = [cells for cells in rows if len(cells) == self.length]
        self.filled = median(_filled(cells) for cells in rows[len(rows) // 3 :])
        full = [cells for cells in rows if self.is_full(cells)] or rows
        self.rows = full[1:] or full
        self.needed = max(map(_used, self.rows))
        ends = range(self.needed)
        judged = sorted({*ends[:COLUMNS_JUDGED], *ends[-COLUMNS_JUDGED:]})
        some = self.rows[:: max(1, len(self.rows) // ROWS_JUDGED)]
        kinds = {j: Counter(self.kind(cells[j]) for cells in some) for j in judged}
        self.numeric = [j for j in judged if kinds[j]["number"] >= max(kinds[j]["text"], 1)]
        self.texts = {
            j: Counter(cells[j] for cells in self.rows)
            for j in judged
            if kinds[j]["text"] > kinds[j]["number"]
        }

    def kind(self, cell: str) -> str:
        if cell in self.missing or is_gap_among_numbers(cell):
            return "gap"
        return "number" if numeral(cell) else "text"

    def count(self, cells: list[str], kind: str) -> int:
        """Among the numeric columns."""
        return sum(self.kind(cells[j]) == kind for j in self.numeric if j < len(cells))

    def numbers(self, cells: list[str]) -> list[float]:
        return [found.value(".") for j in self.numeric if (found := numeral(cells[j]))]

    def is_full(self, cells: list[str]) -> bool:
        return _filled(cells) > self.filled / 2

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.needed and _used(cells) <= self.length

    def is_data(self, cells: list[str]) -> bool:
        if is_comment(cells) or not self.fits(cells) or not self.is_full(cells):
            return False
        return not self.numeric or self.count(cells, "number") > self.count(cells, "text")

    def could_be_names(self, cells: list[str]) -> bool:
        if len(cells) == _used(cells) == self.needed - 1:
            return len(cells) > 1
        if not self.numeric and len(cells) == self.needed == 2 and not cells[0]:
            return True  # as pandas writes one column of labels
        if not self.fits(cells) or not self.count(cells, "text"):
            return False
        return self.is_full(cells) or (not cells[0] and _used(cells) == self.needed)


def find_start(sample: list[Record], options: TableOptions, remarks: Remarks) -> Start:
    body = _Body(sample, options)
    units: list[Record] = []
    if options.header == NO_HEADER:
        header = None
    elif options.header is not None:
        header, units = sample[0], _units_below(sample, body)
        if header[0] != options.header:
            raise InputError(f"--header: line {options.header} holds no names.")
    else:
        header, units = _find_header(sample, body, remarks)
    first = header[0] if header else _first_data_line(sample, body)
    if titles := [line for line, _ in sample if line < first]:
        remarks.notes.append(f"Skipped {counted(len(titles), 'title line')} above line {first}.")
    if header is None:
        remarks.notes.append("There is no header line, so the columns are named x1, x2, ...")
        return Start(None, first, body.length, body.needed)
    if units:
        lines = " and ".join(str(line) for line, _ in units)
        skipped = f"lines {lines}, which hold" if units[1:] else f"line {lines}, which holds"
        remarks.notes.append(f"Skipped {skipped} units.")
    if header is sample[-1]:
        raise InputError(f"There are no data rows below line {header[0]}.")
    names = _names(header, body, remarks)
    needed, cells = max(body.needed, _used(names)), units[0][1] if units else []
    # Where the line of names is one short, so may the line of units be.
    cells = [""] * (len(cells) == len(header[1]) == body.needed - 1) + cells
    return Start(names, [header, *units][-1][0] + 1, body.length, needed, cells)


def _find_header(
    sample: list[Record], body: _Body, remarks: Remarks
) -> tuple[Record | None, list[Record]]:
    """The line of names, and the lines of units below it."""
    first = next((i for i, (_, cells) in enumerate(sample) if body.is_data(cells)), None)
    if first is None:
        return next((record for record in sample if not is_comment(record[1])), sample[0]), []
    above = sample[:first]
    candidates = [r for r in above if not is_comment(r[1]) and body.could_be_names(r[1])]
    if candidates and not body.numeric and _holds_names(sample[first], body):
        # Without numbers to go by, a line that is one cell short may as well be a title.
        candidates = [r for r in candidates if r[0] + 1 == sample[first][0]]
    _refuse_later_header(sample[first:], body, has_candidate=bool(candidates))
    if candidates:
        return _choose(candidates, above, body)
    if _holds_names(sample[first], body):
        return sample[first], []
    if not above:
        return None, []
    line, cells = above[-1]
    if is_comment(cells):
        # numpy.savetxt writes its header as a comment.
        fitting = [r for r in above if is_comment(r[1]) and _is_commented_header(r[1], body)]
        return (fitting[-1] if fitting and fitting[-1] in above[-2:] else None), []
    if body.needed / 2 <= _filled(cells) and not body.fits(cells):
        raise InputError(
            f"Line {line} has {counted(len(cells), 'cell')}, but the next rows have {body.needed}. "
            f"Correct it, or give --separator or --decimal, or --skip {line} if it is a title."
        )
    if not body.count(cells, "number"):
        remarks.warnings.append(f"Line {line} was taken for a title, not for the header.")
    return None, []


def _choose(
    candidates: list[Record], above: list[Record], body: _Body
) -> tuple[Record, list[Record]]:
    units: list[Record] = []
    if len(above) > 2 and above[-3] in candidates and _are_two_lines_of_units(above[-2:]):
        units = above[-2:]
    elif len(above) > 1 and above[-2] in candidates and _are_units(above[-1][1]):
        units = above[-1:]
    candidates = [record for record in candidates if record not in units]
    line, cells = candidates[-1]
    rivals = [r for r in candidates[:-1] if _filled(r[1]) >= _filled(cells) and r[1] != cells]
    set_apart = all(number != line - 1 for number, _ in above)
    if rivals and not (set_apart and len(set(cells)) == len(cells)):
        raise InputError(
            f"Lines {rivals[-1][0]} and {line} could both hold the column names. Give "
            f"--header {line}, or --header {rivals[-1][0]} --skip {line}; or --missing, if "
            f"line {line} is data with marks of gaps."
        )
    return candidates[-1], units


def _units_below(sample: list[Record], body: _Body) -> list[Record]:
    """Those under the line that --header names."""
    worded = takewhile(lambda r: body.count(r[1], "text") and not body.is_data(r[1]), sample[1:3])
    lines = list(worded)
    if len(lines) == 2 and _are_two_lines_of_units(lines):
        return lines
    return lines[:1] if lines and _are_units(lines[0][1]) else []


def _are_two_lines_of_units(lines: list[Record]) -> bool:
    """A logger says below the units how it summed up: 'Avg', 'Max'. Names would not repeat."""
    first, second = (cells for _, cells in lines)
    unlike_names = _are_units(second) or len(set(second) - {""}) < len(second)
    return _are_units(first) and unlike_names and not any(map(numeral, second))


def _are_units(cells: list[str]) -> bool:
    known = [_UNIT.fullmatch(cell) is not None for cell in cells if cell]
    return sum(known) > len(known) / 2 and any(cell not in ("", "-", "1") for cell in cells)


def _refuse_later_header(rows: list[Record], body: _Body, has_candidate: bool) -> None:
    """An instrument's 'key, value' lines can pass for the start of a narrow table."""
    if not body.numeric:
        return
    for (previous, _), (line, cells) in pairwise(rows[: len(rows) // 2 + 1]):
        if (
            (line > previous + 1 or not has_candidate)
            and body.fits(cells)
            and all(body.kind(cells[j]) == "text" for j in body.numeric)
            and all(counts[cells[j]] == 1 for j, counts in body.texts.items())
            and len(set(filter(None, cells))) == _filled(cells) > 1
            and sum(cells == other for other in body.rows) <= 1
            and not any(map(numeral, cells))
        ):
            raise InputError(
                f"Line {line} looks like a header, below rows that look like data. Give "
                f"--header {line} if the table begins there; else --skip {line} or --missing."
            )


def _holds_names(record: Record, body: _Body) -> bool:
    """For a first row that has the types of data: names can be years or wavelengths."""
    line, cells = record
    others = [row for row in body.rows if row is not cells]
    recurs = {j: any(row[j] == cells[j] for row in others) for j in body.texts}
    if not body.numeric:
        return sum(recurs.values()) < len(recurs) / 2 or not recurs
    categorical = [j for j, n in body.texts.items() if len(n) * ROWS_PER_CATEGORY <= len(others)]
    numbers = body.numbers(cells)
    worded = body.count(cells, "text") > 0
    novel = bool(categorical) and not any(recurs.values())
    novel = novel and all(body.kind(cells[j]) != "gap" for j in categorical)
    if not worded and any(recurs.values()):
        return False
    series = _is_series(numbers, lambda: [body.numbers(row) for row in others])
    if not (worded or novel or series):
        return False
    counting = numbers == list(range(len(numbers)))
    if worded + novel + series > 1 or (series and (counting or len(numbers) >= LONG_SERIES)):
        return True
    raise InputError(
        f"Line {line} ({listed(cells)}) could be column names or data. "
        f"Give --header {line} for names, or --header 0 for data."
    )


def _is_series(numbers: list[float], rows: Callable[[], list[list[float]]]) -> bool:
    """Numbers in an order that the other rows do not have."""

    def unlike_rows(test: Callable[[list[float]], bool]) -> bool:
        others = rows() if test(numbers) else []
        return bool(others) and sum(map(test, others)) <= len(others) / 100

    if len(numbers) >= LONG_SERIES and unlike_rows(_is_ordered):
        return True
    if len(numbers) == 2:
        return numbers[1] == numbers[0] + 1 and unlike_rows(_are_whole)
    return len(numbers) > 2 and unlike_rows(_is_evenly_spaced)


def _is_ordered(numbers: list[float]) -> bool:
    return all(a < b for a, b in pairwise(numbers)) or all(a > b for a, b in pairwise(numbers))


def _are_whole(numbers: list[float]) -> bool:
    return all(number.is_integer() for number in numbers)


def _is_evenly_spaced(numbers: list[float]) -> bool:
    return _is_ordered(numbers) and len({round(b - a, 9) for a, b in pairwise(numbers)}) == 1


def _is_commented_header(cells: list[str], body: _Body) -> bool:
    names = _uncommented(cells, body)
    return body.fits(names) and body.could_be_names(names)


def _uncommented(cells: list[str], body: _Body) -> list[str]:
    """'#' can also be a name, or begin one: '# of legs'."""
    if cells[0] == "#":
        return cells[1:] if len(cells) > body.length else cells
    if is_comment(cells) and not cells[0].startswith("# of "):
        return [cells[0].lstrip("#/ "), *cells[1:]]
    return cells


def _names(header: Record, body: _Body, remarks: Remarks) -> list[str]:
    line, names = header[0], _uncommented(header[1], body)
    if body.fits(names):
        return (names + [""] * body.length)[: body.length]
    # R writes no name above its row names.
    first = [cells[0] for cells in body.rows]
    row_names = 0 in body.texts or (all(map(str.isdigit, first)) and len(set(first)) == len(first))
    if len(names) == body.needed - 1 and row_names:
        remarks.notes.append(f"Line {line} has one name too few: the first column has none.")
        return ["", *names] + [""] * (body.length - body.needed)
    raise InputError(
        f"Line {line} has {counted(_used(names), 'name')} for rows of {body.needed} cells. "
        f"Correct it, or give --separator or --decimal, or --header 0 --skip {line}."
    )


def _first_data_line(sample: list[Record], body: _Body) -> int:
    for line, cells in sample:
        sparse = body.count(cells, "number") or (
            not body.count(cells, "text") and _filled(cells) > 1
        )
        if body.fits(cells) and not is_comment(cells) and (body.is_full(cells) or sparse):
            return line
    return sample[0][0]


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _used(cells: list[str]) -> int:
    """The length without the empty cells at the end."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)
