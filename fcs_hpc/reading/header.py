"""Where a table begins: its titles, its line of names and its first data row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, takewhile
from statistics import median

from fcs_hpc.errors import InputError
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import is_gap_among_numbers, numeral
from fcs_hpc.reading.options import TableOptions, Trained
from fcs_hpc.reading.records import Record, is_comment, sample_of, usual_length
from fcs_hpc.wording import Remarks, counted, listed, quoted, tidy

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
    worded: Sequence[int] = ()
    """Some of the columns that begin with words."""
    decimal: str | None = None
    """The one mark that the first numbers prove."""

    @property
    def numbered(self) -> bool:
        """Whether rows begin with a number, so that one that begins with a word is no data."""
        return 0 not in self.worded

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.needed and not "".join(cells[self.length :]).strip()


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
        marks = {n.mark for row in some for j in self.numeric if (n := numeral(row[j])) and n.mark}
        decimal = marks.pop() if len(marks) == 1 else None
        self.start = Start(None, 1, self.length, self.needed, (), list(self.texts), decimal)
        self.fits = self.start.fits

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

    def is_data(self, cells: list[str]) -> bool:
        if is_comment(cells) or not self.fits(cells) or not self.is_full(cells):
            return False
        return not self.numeric or self.count(cells, "number") > self.count(cells, "text")

    def has_row_names(self) -> bool:
        """R writes no name above them."""
        first = [cells[0] for cells in self.rows]
        return 0 in self.texts or (all(map(str.isdigit, first)) and len(set(first)) == len(first))

    def could_be_names(self, cells: list[str]) -> bool:
        if len(cells) == _used(cells) == self.needed - 1:
            return len(cells) > 1
        if not self.numeric and len(cells) == self.needed == 2 and not cells[0]:
            return True  # as pandas writes one column of labels
        if not self.fits(cells) or not self.count(cells, "text"):
            return False
        return self.is_full(cells) or (not cells[0] and _used(cells) == self.needed)


def find_start(
    records: Iterable[Record], options: TableOptions, remarks: Remarks, trained: Trained | None
) -> Start:
    """Find it in the first records, of which those that the flags rule out are blank."""
    records, first = iter(records), options.data_line or 0
    above = sample_of(islice(records, max(first - 1, 0)))
    sample = sample_of(records)
    if not sample:
        flag = "--data-line" if first else "the --header line" if options.header else None
        raise InputError(f"It ends before {flag}." if flag else "It is empty.")
    line = _with_known_names(above + sample, trained) if options.header is None else options.header
    sample = [record for record in sample if record[0] >= (line or 0)]
    body = _Body(sample, options)
    check_shape(1, body.length)
    try:
        if line is None:
            line = _header_above(above, body) if first else _header_in(sample, body, remarks)
        lines = [record for record in above + sample if record[0] >= line]
        start = _below_names(line, lines, body, remarks) if line else body.start
    except InputError:
        # A row of classes under the samples' names looks like a second header.
        if not any(options.target in cells[1:] for _, cells in sample):
            refuse_target_in_a_row((cells[0] for _, cells in sample[1:]), options)
        raise
    begin = line or first or _first_data_line(sample, body, trained)
    if titles := sum(number < begin for number, _ in sample):
        remarks.notes.append(f"Skipped {counted(titles, 'title line')} above line {begin}.")
    if not line:
        remarks.notes.append("There is no header line, so the columns are named x1, x2, ...")
    if not line and (titles or not trained):  # among new rows, an empty first one is a row
        first = begin
    return replace(start, first_line=first or start.first_line)


def refuse_target_in_a_row(first_cells: Iterable[object], options: TableOptions) -> None:
    """Call it where --target names no column."""
    if options.transpose or options.target_file or not isinstance(options.target, str):
        return
    if tidy(options.target) in (tidy(cell) for cell in first_cells if isinstance(cell, str)):
        raise InputError(
            f"--target: {quoted(options.target)} names a row, and no column. If each row is a "
            "variable, add --transpose."
        )


def _below_names(line: int, lines: list[Record], body: _Body, remarks: Remarks) -> Start:
    """Take the names from the first of these lines, and units from the next ones."""
    (number, written), *below = lines
    if number != line:
        raise InputError(f"--header: line {line} holds no names.")
    if not below:
        raise InputError(f"There are no data rows below line {line}.")
    units = dict(_units_among(below[:2], body))
    if units:
        which = "lines {} and {}, which hold" if len(units) > 1 else "line {}, which holds"
        remarks.notes.append(f"Skipped {which.format(*units)} units.")
    names, cells = _uncommented(written, body), next(iter(units.values()), [])
    if len(names) == body.needed - 1 and body.has_row_names():
        remarks.notes.append(f"Line {line} has one name too few: the first column has none.")
        names, cells = ["", *names], [""] * (len(cells) == len(names)) + cells
    if not body.fits(names):
        raise InputError(
            f"Line {line} has {counted(_used(names), 'name')} for rows of {body.needed} cells. "
            f"Correct it, or give --separator or --decimal, or --header 0 --skip {line}."
        )
    names, needed = (names + [""] * body.length)[: body.length], max(body.needed, _used(names))
    first = max(units, default=line) + 1
    return replace(body.start, names=names, first_line=first, needed=needed, units=cells)


def _with_known_names(sample: list[Record], trained: Trained | None) -> int | None:
    """Return the first line that has all the names that a result needs."""
    needed = set(trained.names if trained else ())
    return next((n for n, cells in sample if needed and needed <= set(map(tidy, cells))), None)


def _header_above(above: list[Record], body: _Body) -> int:
    """Return the line of names that stands just above --data-line, or 0."""
    candidates = [r for r in above if body.could_be_names(_uncommented(r[1], body))]
    return _choose(candidates, above, body) if candidates and candidates[-1] is above[-1] else 0


def _header_in(sample: list[Record], body: _Body, remarks: Remarks) -> int:
    """Return the line of names, or 0 if there is none."""
    first = next((i for i, (_, cells) in enumerate(sample) if body.is_data(cells)), None)
    if first is None:
        return next((line for line, cells in sample if not is_comment(cells)), sample[0][0])
    above = sample[:first]
    candidates = [r for r in above if not is_comment(r[1]) and body.could_be_names(r[1])]
    if candidates and not body.numeric and _holds_names(sample[first], body):
        # Without numbers to go by, a line that is one cell short may as well be a title.
        candidates = [r for r in candidates if r[0] + 1 == sample[first][0]]
    _refuse_later_header(sample[first:], body, has_candidate=bool(candidates))
    if candidates:
        return _choose(candidates, above, body)
    if _holds_names(sample[first], body):
        return sample[first][0]
    if not above:
        return 0
    line, cells = above[-1]
    if is_comment(cells):  # numpy.savetxt writes its header as one
        bare = ((n, _uncommented(one, body)) for n, one in above[:-3:-1] if is_comment(one))
        return next((n for n, one in bare if body.fits(one) and body.could_be_names(one)), 0)
    if body.needed / 2 <= _filled(cells) and not body.fits(cells):
        raise InputError(
            f"Line {line} has {counted(len(cells), 'cell')}, but the next rows have {body.needed}. "
            f"Correct it, or give --separator or --decimal, or --skip {line} if it is a title."
        )
    if not body.count(cells, "number"):
        remarks.warnings.append(f"Line {line} was taken for a title, not for the header.")
    return 0


def _choose(candidates: list[Record], above: list[Record], body: _Body) -> int:
    """Take the last that holds no units, unless an earlier one is as good."""
    tails = (above[-n:] for n in (2, 1) if len(above) > n and above[-n - 1] in candidates)
    units = next((tail for tail in tails if _units_among(tail, body) == tail), [])
    *earlier, (line, cells) = (record for record in candidates if record not in units)
    rivals = [n for n, other in earlier if _filled(other) >= _filled(cells) and other != cells]
    if rivals and (line - 1 in dict(above) or len(set(cells)) < len(cells)):
        raise InputError(
            f"Lines {rivals[-1]} and {line} could both hold the column names. Give "
            f"--header {line}, or --header {rivals[-1]} --skip {line}; or --missing, if "
            f"line {line} is data with marks of gaps."
        )
    return line


def _units_among(below: list[Record], body: _Body) -> list[Record]:
    """Return those of the lines below the names that have units where numbers belong."""
    lines = [*takewhile(lambda r: body.count(r[1], "text") and not body.is_data(r[1]), below)]
    if not lines or not _are_units(lines[0][1]):
        return []
    # A logger says below the units how it summed up: 'Avg', 'Max'. Names would not repeat.
    last = lines[-1][1]
    unlike_names = _are_units(last) or len(set(last) - {""}) < len(last)
    return lines if unlike_names and not any(map(numeral, last)) else lines[:1]


def _are_units(cells: list[str]) -> bool:
    known = [_UNIT.fullmatch(cell) is not None for cell in cells if cell]
    return sum(known) > len(known) / 2 and any(cell not in ("", "-", "1") for cell in cells)


def _refuse_later_header(rows: list[Record], body: _Body, has_candidate: bool) -> None:
    """An instrument's 'key, value' lines can pass for the start of a narrow table."""
    if not body.numeric:
        return
    for (previous, _), (line, cells) in pairwise(
        rows[: max(len(rows) // 2 + 1, len(rows) - ROWS_JUDGED)]
    ):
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
    # Numbers in an order that the other rows do not have. Any two are in some order.
    test = _is_series if len(numbers) > 2 else lambda pair: all(map(float.is_integer, pair))
    series = _is_series(numbers) and bool(others)
    series = series and sum(test(body.numbers(row)) for row in others) <= len(others) / 100
    if not (worded or novel or series):
        return False
    counting = numbers == list(range(len(numbers)))
    if worded + novel + series > 1 or (series and (counting or len(numbers) >= LONG_SERIES)):
        return True
    raise InputError(
        f"Line {line} ({listed(cells)}) could be column names or data. "
        f"Give --header {line} for names, or --header 0 for data."
    )


def _is_series(numbers: list[float]) -> bool:
    """Whether they are many and in order, or evenly spaced, or two that follow each other."""
    steps = {round(b - a, 9) for a, b in pairwise(numbers)}
    if len(numbers) < 3:
        return steps == {1}
    return min(steps) * max(steps) > 0 and (len(steps) == 1 or len(numbers) >= LONG_SERIES)


def _uncommented(cells: list[str], body: _Body) -> list[str]:
    """Drop a leading '#' or 'Data:'. '#' can also be a name, or begin one: '# of legs'."""
    if cells[0] == "#" or cells[0].endswith(":"):
        return cells[1:] if len(cells) > body.length else cells
    if is_comment(cells) and not cells[0].startswith("# of "):
        return [cells[0].lstrip("#/ "), *cells[1:]]
    return cells


def _first_data_line(sample: list[Record], body: _Body, trained: Trained | None) -> int:
    for line, cells in sample:
        sparse = body.count(cells, "number") or (
            not body.count(cells, "text") and (_filled(cells) > 1 or trained)
        )
        if body.fits(cells) and not is_comment(cells) and (body.is_full(cells) or sparse):
            return line
    return sample[0][0]


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _used(cells: list[str]) -> int:
    """The length without the empty cells at the end."""
    return next((len(cells) - back for back, cell in enumerate(reversed(cells)) if cell), 0)
