"""Text with separators: how its lines are split, and the one call of pandas that parses them."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.lines import Lines
from fcs_hpc.reading.numerals import numeral
from fcs_hpc.reading.options import NO_QUOTE, WHITESPACE, TableOptions
from fcs_hpc.reading.records import Record, is_comment, sample_of, usual_length
from fcs_hpc.wording import cause_of

if TYPE_CHECKING:
    from pandas import DataFrame

ALIGNED = "  "
"""Two or more spaces part the cells, and single ones lie within them."""
ONE_COLUMN = "\x1f"
SNIFFED_BYTES, SNIFFED_LINES, SNIFFED_ROWS, SNIFFED_CELLS = 2**20, 1000, 40, 30
MANY_COLUMNS = 200
# Spaces also stand inside cells ('Sample 1'), so the numbers that they set free count for less.
_TRUST = {"\t": 1.0, ";": 1.0, "|": 1.0, ",": 1.0, WHITESPACE: 0.6, ALIGNED: 0.6}
_WIDE_SPACE = re.compile(rb"[ \t]{2,}")
_SINGLE_QUOTED = re.compile(rb"(?:^|[,;|\t ])'[^'\r\n]*'(?=[,;|\t\r\n ]|$)", re.M)
_DOUBLE_QUOTED = re.compile(rb'(?:^|[,;|\t]) *"', re.M)
_ESCAPED_QUOTE = re.compile(rb'[^\\]\\"(?:[^,;|\t\r\n"]|"[,;|\t\r\n])')


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None
    escape: str | None = None

    @property
    def delimiter(self) -> str:
        """The one byte that parts the cells of a `prepared` line."""
        if self.separator == ALIGNED:
            return "\t"
        return self.separator if self.separator.isascii() else ONE_COLUMN

    def prepared(self, text: bytes) -> bytes:
        """Return the same lines, with the `delimiter` between their cells."""
        if self.separator == self.delimiter != WHITESPACE:
            return text
        if not self.separator.startswith(WHITESPACE):
            return text.replace(self.separator.encode(), self.delimiter.encode())
        text = b"\n".join(map(bytes.strip, text.split(b"\n")))
        return (
            _WIDE_SPACE.sub(b"\t", text) if self.separator == ALIGNED else text.replace(b"\t", b" ")
        )

    def records(self, lines: Lines, at: int = 0, first: int = 1) -> Iterator[Record]:
        """Split the lines from position `at` on. The first of all lines has the number `first`."""
        while at < len(lines):
            cells, end = self.split(lines, at, first)
            yield first + at, cells
            at = end

    def split(self, lines: Lines, at: int, first: int) -> tuple[list[str], int]:
        """Return the cells of the record that begins at a position, and where the next begins."""
        texts = (self.prepared(lines[one]).decode() + "\n" for one in range(at, len(lines)))
        reader = csv.reader(texts, **self._as_keywords())
        try:
            cells = next(reader)
        except csv.Error as error:
            raise InputError(
                f"Line {first + at} cannot be split ({cause_of(error)}). "
                "Close its quote, or give --separator or --quote."
            ) from None
        if reader.line_num > 1 and self._swallows_rows(cells):
            raise InputError(
                f"A quote on line {first + at} is not closed, and takes in the next rows. "
                "Close it, or give --quote none."
            )
        return cells, at + reader.line_num

    def parse(self, rows: bytes, count: int, length: int, **options: Any) -> DataFrame:
        """Parse `count` prepared rows, each of which has `length` cells."""
        import pandas as pd

        try:
            # Older versions round correctly only with float_precision, which newer ones deprecate.
            with warnings.catch_warnings(action="ignore"):
                frame = pd.read_csv(
                    io.BytesIO(rows),
                    names=range(length),
                    index_col=False,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    low_memory=length < MANY_COLUMNS,
                    float_precision="round_trip",
                    **self._as_keywords(),
                    **options,
                )
            if len(frame) == count:
                return frame
        except (ValueError, OverflowError):
            pass
        raise InputError("Its quotes do not pair up. Close them, or give --quote none.")

    def _as_keywords(self) -> dict[str, Any]:
        return {
            "delimiter": self.delimiter,
            "quotechar": self.quote,
            "quoting": csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            "escapechar": self.escape if self.escape != self.separator else None,
            "skipinitialspace": True,
        }

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether a stray quote has made one cell of all the rows up to the next quote."""
        for position, cell in enumerate(cells):
            for inner in cell.split("\n")[1:]:
                parts = inner.split(None if self.separator.startswith(" ") else self.delimiter)
                like_a_row = len(parts) in (len(cells), position + 1) and len(parts) > 1
                if like_a_row and any(numeral(part.strip()) for part in parts):
                    return True
        return False


def sniff(lines: Lines, options: TableOptions, names: Collection[str] = ()) -> Dialect:
    """Take the separator that gives rows of one length and the most numbers.

    There is none if the first line is the only one of the expected `names`.
    """
    at = max((options.data_line or options.header or 1) - 1, 0)
    head = lines.between(at, at + SNIFFED_LINES)[:SNIFFED_BYTES]
    longest = lines[int(np.diff(lines.bounds).argmax())] if lines else b""
    marks = [mark.encode() for mark in options.separator or ",;|\t "]
    # Counting is a hundred times faster than splitting, and takes no memory.
    check_shape(1, max(longest.count(one) - 2 * longest.count(b"  ") for one in marks))
    quote = options.quote
    if quote is None:
        single = b"'" in head and len(_SINGLE_QUOTED.findall(head)) > 1
        quote = "'" if single and not _DOUBLE_QUOTED.search(head) else '"'
    candidates = [options.separator] if options.separator else list(_TRUST)
    if options.separator == WHITESPACE:
        candidates.append(ALIGNED)
    if options.decimal in candidates and not options.separator and b'"' not in head:
        candidates.remove(options.decimal)
    if [*names] == [
        head.partition(b"\n")[0].strip(b' "').decode(errors="replace")
    ] and not options.separator:
        candidates = []
    mark, scores, failure = None if quote == NO_QUOTE else quote, {}, None
    for separator in candidates:
        if separator.encode() in head or (separator == WHITESPACE and b"\t" in head):
            dialect = Dialect(separator, mark, escape_in(head, mark))
            try:
                scores[dialect] = _score(sample_of(dialect.records(lines, at)), separator)
            except InputError as error:
                failure = failure or error
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    if failure:
        raise failure
    return Dialect(options.separator or ONE_COLUMN, mark)


def escape_in(data: bytes, quote: str | None) -> str | None:
    # Each search is ten times as slow as the one before.
    found = quote == '"' and b"\\" in data and b'\\"' in data and _ESCAPED_QUOTE.search(data)
    return "\\" if found else None


def _score(sample: list[Record], separator: str) -> float:
    rows = [cells for _, cells in sample if not is_comment(cells)]
    if not rows or (length := usual_length(rows)) < 2:
        return 0
    # Titles do not count, but the line above the first even row may be a header that does not fit.
    first = next(index for index, cells in enumerate(rows) if len(cells) == length)
    rows = rows[max(first - 1, 0) :]
    even = [cells for cells in rows if len(cells) == length]
    cells = [cell for row in even[-SNIFFED_ROWS:] for cell in row[:SNIFFED_CELLS]]
    # A space also sets free the time of a date.
    numeric = sum(len(cell) for cell in cells if ":" not in cell and numeral(cell))
    share = numeric / max(sum(map(len, cells)), 1)
    return len(even) / len(rows) + _TRUST.get(separator, 1.0) * share
