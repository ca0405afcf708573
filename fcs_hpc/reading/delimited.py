"""Splitting text into cells. Python's csv module does it; this finds out how."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading import limits
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import numeral
from fcs_hpc.reading.options import NO_QUOTE, WHITESPACE, TableOptions
from fcs_hpc.reading.records import Record, is_comment, sample_of, usual_length, wanted
from fcs_hpc.wording import cause_of

ALIGNED = "  "
"""Two or more spaces part the cells, and single ones lie within them."""
ONE_COLUMN = "\0"
SNIFFED_BYTES = 2**16
SNIFFED_ROWS = 40
SNIFFED_CELLS = 30
BYTES_COUNTED_AT_ONCE = 2**18
# Spaces also stand inside cells ('Sample 1'), so the numbers that they set free count for less.
_TRUST = {"\t": 1.0, ";": 1.0, "|": 1.0, ",": 1.0, WHITESPACE: 0.6, ALIGNED: 0.6}
_LINE_END = re.compile(rb"\r\n?|\n")
_WIDE_SPACE = re.compile(r"\s{2,}|\t")
_SINGLE_QUOTED = re.compile(rb"(?:^|[,;|\t ])'[^'\r\n]*'(?=[,;|\t\r\n ]|$)", re.M)
_DOUBLE_QUOTED = re.compile(rb'(?:^|[,;|\t]) *"', re.M)
_ESCAPED_QUOTE = re.compile(rb'[^\\]\\"(?:[^,;|\t\r\n"]|"[,;|\t\r\n])')


@dataclass(frozen=True)
class Delimited:
    data: bytes
    separator: str
    quote: str | None
    escape: str | None
    first_line: int = 1
    """Its number in the file, of which `data` may be a piece."""

    @property
    def usual_decimal(self) -> str | None:
        """The semicolon is the separator of the countries where 1.234 is more than a thousand."""
        return None if self.separator == ";" else "."

    def with_escape(self) -> "Delimited":
        """For a later piece of a file, which may be the first to have an escaped quote."""
        escape = self.escape or _escape(self.data, self.quote)
        return replace(self, escape=escape if escape != self.separator else None)

    def offset_of(self, line: int) -> int:
        """Where this line of the file begins in `data`."""
        ends = islice(_LINE_END.finditer(self.data), max(line - self.first_line, 0))
        return max((end.end() for end in ends), default=0)

    def records(self) -> Iterator[Record]:
        spaced = self.separator in (WHITESPACE, ALIGNED)
        reader = csv.reader(
            self._lines(),
            delimiter="\t" if self.separator == ALIGNED else self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        line = self.first_line
        try:
            for cells in reader:
                if self.first_line + reader.line_num > line + 1:
                    self._refuse_swallowed_rows(line, cells, spaced)
                yield line, cells
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Line {line} cannot be split ({cause_of(error)}). "
                "Close its quote, or give --separator or --quote."
            ) from None

    def _lines(self) -> Iterable[str]:
        lines = io.TextIOWrapper(io.BytesIO(self.data), encoding="utf-8")
        if self.separator == WHITESPACE:
            return (line.replace("\t", " ").strip() + "\n" for line in lines)
        if self.separator == ALIGNED:
            return (_WIDE_SPACE.sub("\t", line.strip()) + "\n" for line in lines)
        return lines

    def _refuse_swallowed_rows(self, line: int, cells: list[str], spaced: bool) -> None:
        """A stray quote makes one cell of all the rows up to the next quote."""
        for position, cell in enumerate(cells):
            for inner in cell.split("\n")[1:]:
                parts = inner.split(None if spaced else self.separator)
                like_a_row = len(parts) in (len(cells), position + 1) and len(parts) > 1
                if like_a_row and any(numeral(part.strip()) for part in parts):
                    raise InputError(
                        f"A quote on line {line} is not closed, and takes in the next rows. "
                        "Close it, or give --quote none."
                    )


def sniff(data: bytes, options: TableOptions) -> Delimited:
    """Take the separator that gives rows of one length and the most numbers."""
    _check_size(data, options)
    head = data[:SNIFFED_BYTES]
    quote = options.quote
    if quote is None:
        single = len(_SINGLE_QUOTED.findall(head)) > 1 and not _DOUBLE_QUOTED.search(head)
        quote = "'" if single else '"'
    escape = _escape(data, quote)

    def split_by(separator: str) -> Delimited:
        mark = None if quote == NO_QUOTE else quote
        return Delimited(data, separator, mark, escape if separator != escape else None)

    candidates = [options.separator] if options.separator else list(_TRUST)
    if options.separator == WHITESPACE:
        candidates.append(ALIGNED)
    if options.decimal in candidates and not options.separator and b'"' not in head:
        candidates.remove(options.decimal)
    scores, failure = {}, None
    for separator in candidates:
        try:
            scores[separator] = _score(split_by(separator), options)
        except InputError as error:
            failure = failure or error
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    if scores.get(best):
        return split_by(best)
    if failure:
        raise failure
    return split_by(options.separator or ONE_COLUMN)


def occurrences(data: bytes | memoryview, mark: bytes) -> int:
    """Of one byte; several times as fast as bytes.count."""
    array, step = np.frombuffer(data, np.uint8), BYTES_COUNTED_AT_ONCE
    stretches = (array[at : at + step] for at in range(0, len(array), step))
    return sum(int(np.count_nonzero(stretch == mark[0])) for stretch in stretches)


def line_count(data: bytes) -> int:
    """The line ends, of any kind."""
    lone_returns = occurrences(data, b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return occurrences(data, b"\n") + lone_returns


def _escape(data: bytes, quote: str | None) -> str | None:
    # Each search is ten times as slow as the one before.
    found = quote == '"' and b"\\" in data and b'\\"' in data and _ESCAPED_QUOTE.search(data)
    return "\\" if found else None


def _check_size(data: bytes, options: TableOptions) -> None:
    """Before any splitting: counting is a hundred times faster, and takes no memory."""
    check_shape((occurrences(data, b"\n") or occurrences(data, b"\r")) - SNIFFED_BYTES, 1)
    marks = [mark.encode() for mark in ([options.separator] if options.separator else ",;|\t ")]
    start = 0
    while start < len(data):
        # A line that is too long crosses the end of at least one such stretch.
        stop = start + SNIFFED_BYTES
        end = data.find(b"\n", stop)
        end = len(data) if end < 0 else end
        end = end if (other := data.find(b"\r", stop, end)) < 0 else other
        if end - stop > limits.MOST_COLUMNS:
            padding = data.count(b"  ", stop, end) * 2
            check_shape(
                1, max(data.count(mark, stop, end) - padding * (mark == b" ") for mark in marks)
            )
        start = end


def _score(text: Delimited, options: TableOptions) -> float:
    marks = text.separator + "\t" * (text.separator in (WHITESPACE, ALIGNED))
    if not any(mark.encode() in text.data for mark in marks):
        return 0
    sample = sample_of(wanted(text.records(), options))
    rows = [cells for _, cells in sample if not is_comment(cells)]
    if not rows or (length := usual_length(rows)) < 2:
        return 0
    # Titles do not count, but the line above the first even row may be a header that does not fit.
    first = next(index for index, cells in enumerate(rows) if len(cells) == length)
    rows = rows[max(first - 1, 0) :]
    even = [cells for cells in rows if len(cells) == length]
    cells = [cell for row in even[-SNIFFED_ROWS:] for cell in row[:SNIFFED_CELLS]]
    numeric = sum(len(cell) for cell in cells if numeral(cell)) / max(sum(map(len, cells)), 1)
    return len(even) / len(rows) + _TRUST.get(text.separator, 1.0) * numeric
