"""Text with separators: how its lines are split, and the one call of pandas that parses them."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from fcs_hpc.errors import InputError
from fcs_hpc.reading.limits import check_shape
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
MANY_COLUMNS, STRETCH_CELLS = 200, 2**18
# Spaces also stand inside cells ('Sample 1'), so the numbers that they set free count for less.
_TRUST = {"\t": 1.0, ";": 1.0, "|": 1.0, ",": 1.0, WHITESPACE: 0.6, ALIGNED: 0.6}
_NUMBER = re.compile(r"\b\d")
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
        wide = self.separator == ALIGNED
        return _WIDE_SPACE.sub(b"\t", text) if wide else text.replace(b"\t", b" ")

    def records(self, lines: Iterable[bytes], first: int = 1) -> Iterator[Record]:
        """Split lines that have their line ends, and of which the first has the number `first`."""
        texts = map(bytes.decode, map(self.prepared, lines))
        reader, done = csv.reader(texts, **self._as_keywords()), 0
        try:
            for cells in reader:
                if reader.line_num > done + 1 and self._swallows_rows(cells):
                    raise csv.Error("its quote takes in the next rows")
                yield first + done, cells
                done = reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Line {first + done} cannot be split ({cause_of(error)}). "
                "Close its quote, or give --quote none or --separator."
            ) from None

    def parse(self, rows: bytes, count: int, length: int, **options: Any) -> Iterator[DataFrame]:
        """Parse `count` prepared rows of `length` cells each, in stretches that fit the cache."""
        import pandas as pd

        try:
            # Older versions round correctly only with float_precision, which newer ones deprecate.
            with warnings.catch_warnings(action="ignore"):
                frames = pd.read_csv(
                    io.BytesIO(rows),
                    names=range(length),
                    index_col=False,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    low_memory=False,
                    chunksize=STRETCH_CELLS // length if length < MANY_COLUMNS else count + 1,
                    float_precision="round_trip",
                    **self._as_keywords(),
                    **options,
                )
            for frame in frames:
                if (count := count - len(frame)) >= 0:
                    yield frame
            if count == 0:
                return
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


def sniff(text: bytes, options: TableOptions, names: Collection[str] = ()) -> Dialect:
    """Take the separator that gives rows of one length and the most numbers.

    There is none if the first line is the only one of the expected `names`.
    """
    at = max((options.data_line or options.header or 1) - 1, 0)
    lines = list(islice(io.BytesIO(text), at, at + SNIFFED_LINES))
    head, longest = b"".join(lines)[:SNIFFED_BYTES], max(lines, key=len, default=b"")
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
    if [name.encode() for name in names] == [head.partition(b"\n")[0].strip(b' "')]:
        candidates = candidates if options.separator else []
    mark, scores, failure = None if quote == NO_QUOTE else quote, {}, None
    for separator in candidates:
        if separator.encode() in head or (separator == WHITESPACE and b"\t" in head):
            dialect = Dialect(separator, mark, escape_in(head, mark))
            try:
                records = dialect.records(islice(io.BytesIO(text), at, None), at + 1)
                scores[dialect] = _score(sample_of(records), separator)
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
    # Names that fit the rows outweigh the numbers in '31 Jan 2024' or 'Room 101'.
    has_names = not _NUMBER.search(" ".join(even[0][:SNIFFED_CELLS]))
    return len(even) / len(rows) + _TRUST.get(separator, 1.0) * share + has_names / 2
