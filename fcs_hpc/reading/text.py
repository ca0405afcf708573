"""From the bytes of a text table, whole or in pieces, to its columns.

A sample of its lines shows the dialect and the header. Lines that are unlike a data row get a
closer look, and pandas parses those that remain.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.body import MOST_FOOTER_LINES, TOTAL, lines_to_skip
from fcs_hpc.reading.delimited import MANY_COLUMNS, Dialect, escape_in, sniff
from fcs_hpc.reading.frames import Cells
from fcs_hpc.reading.header import Start, find_start
from fcs_hpc.reading.limits import FEWEST_ROWS, check_shape
from fcs_hpc.reading.lines import Lines
from fcs_hpc.reading.numerals import GAPS, GAPS_AMONG_NUMBERS, numeral
from fcs_hpc.reading.options import WHITESPACE, TableOptions, Trained
from fcs_hpc.reading.raw import Raw, named
from fcs_hpc.reading.records import Record, is_blank
from fcs_hpc.wording import Remarks

LAST_LINES_SNIFFED = 12
_USUAL_BEGINNINGS = [*b".0123456789BCDEFHIJKLNOPQRUVWXYZbcdefhijklnopqruvwxyz", *range(128, 256)]
"""No word for a total begins with one of these bytes."""


def read_text(
    pieces: Iterable[tuple[bytes, bool]],
    options: TableOptions,
    remarks: Remarks,
    trained: Trained | None,
) -> Iterator[Raw]:
    """Yield a table for each piece, which comes with whether it is the last."""
    left, first, previous = b"", 1, None
    for data, is_last in pieces:
        lines = lines_of(left + data, options, first)
        try:
            if first == 1:
                dialect = sniff(lines, options, trained.names if trained else ())
                start = find_start(dialect.records(lines), options, remarks, trained)
            dialect = replace(dialect, escape=dialect.escape or escape_in(data, dialect.quote))
            lines, left = (lines, b"") if is_last else _without_open_record(lines, dialect)
            rows, count = _data_rows(
                lines, first, dialect, start, options, remarks, trained, is_last
            )
        except InputError as error:
            raise (first == 1 and _long_preamble(lines, options)) or error from None
        if count:
            raw = parsed(rows, count, dialect, start, options, previous)
            if previous and raw.kept != previous.kept:
                raise InputError(
                    f"After line {first:,}, a column begins that has no name. Give it one."
                )
            yield (previous := raw)
        first += len(lines)
    if previous is None:
        raise InputError("There are no data rows.")


def lines_of(data: bytes, options: TableOptions, first: int = 1) -> Lines:
    """Return the lines, of which those that the flags rule out are empty."""
    lines = Lines(data)
    emptied = {number - first: b"" for number in options.ruled_out(first, first + len(lines))}
    return Lines(lines.edited(emptied)) if emptied else lines


def parsed(
    rows: bytes,
    count: int,
    dialect: Dialect,
    start: Start,
    options: TableOptions,
    previous: Raw | None = None,
) -> Raw:
    """pandas converts the columns of plain numbers, and the others stay as they were written."""
    from pandas.api.types import infer_dtype

    def as_written(positions: list[int]) -> dict[int, Cells]:
        if not positions:
            return {}
        frame = dialect.parse(
            rows, count, start.length, usecols=positions, dtype=object, na_filter=False
        )
        return {position: frame[position].to_numpy() for position in positions}

    check_shape(count, start.length)
    decimal = options.decimal or start.decimal or "."
    gaps: Any = [*GAPS, *(code for code in options.missing if not numeral(code))]
    types, lenient = None, set()
    if start.length < MANY_COLUMNS:  # to describe each column slows pandas down for each
        types = dict.fromkeys(start.worded, object)
        lenient = set(range(start.length)) - types.keys()
        gaps = {j: gaps + [*GAPS_AMONG_NUMBERS] * (j in lenient) for j in range(start.length)}
    frame = dialect.parse(rows, count, start.length, decimal=decimal, na_values=gaps, dtype=types)
    kinds = np.array([dtype.kind for dtype in frame.dtypes.tolist()])
    texts, mixed = {}, []
    for position in np.flatnonzero(~np.isin(kinds, ["f", "i", "u"])).tolist():
        if position not in lenient and infer_dtype(frame[position]) == "string":
            texts[position] = frame[position].to_numpy(dtype=object, na_value=None)
        else:  # pandas has taken some of its cells for numbers, gaps or truth values
            mixed.append(position)
        frame.isetitem(position, np.nan)
    raw = Raw([], frame.to_numpy(np.float64, copy=True), texts | as_written(mixed), as_written)
    raw.decimal, raw.fractions = decimal, np.flatnonzero(kinds == "f").tolist()
    if decimal == "," and b"." in rows:  # older versions of pandas take a point as well
        words = "".join(filter(None, chain.from_iterable(c.tolist() for c in raw.texts.values())))
        raw.fractions *= rows.count(b".") > words.count(".")
    # The semicolon is the separator of the countries where 1.234 is more than a thousand.
    usual = options.decimal or start.decimal or (None if dialect.separator == ";" else ".")
    raw.usual_decimal = previous.usual_decimal if previous else usual
    raw.rows, raw.dialect = rows, dialect
    return named(raw, start, previous.kept if previous else ())


def _data_rows(
    lines: Lines,
    first: int,
    dialect: Dialect,
    start: Start,
    options: TableOptions,
    remarks: Remarks,
    trained: Trained | None,
    is_last: bool,
) -> tuple[bytes, int]:
    """Return the text of the rows, each with `start.length` cells, and their number."""
    prepared = dialect.prepared(lines.data)
    lines = lines if prepared == lines.data else Lines(prepared)
    begin, stop = min(max(start.first_line - first, 0), len(lines)), len(lines)
    while is_last and stop > begin and not lines[stop - 1].strip(b" "):
        stop -= 1
    skipped = [line - first for line in options.skip if begin <= line - first < stop]
    changes: dict[int, bytes | None] = dict.fromkeys([*skipped, *range(stop, len(lines))])
    delimiter = dialect.delimiter.encode()

    def doubtful() -> Iterator[Record]:
        odd = _unlike_data(lines, dialect, start)
        # A footer ends the table, and a data row after any odd line shows that it is none.
        odd[begin] = odd[max(stop - min(MOST_FOOTER_LINES, 2 + 10_000 // start.length), 0) :] = True
        for at in np.flatnonzero(odd | np.roll(odd, 1)).tolist():
            if at >= begin and at not in changes:
                cells, end = dialect.split(lines, at, first)
                extra = max(len(cells), 1) - start.length
                if extra or end > at + 1:
                    row = lines.between(at, end)[:-1]
                    row = row.rsplit(delimiter, extra)[0] if extra > 0 else row + delimiter * -extra
                    changes.update({at: row, **dict.fromkeys(range(at + 1, end))})
                yield first + at, cells

    asides = lines_to_skip(doubtful(), start, remarks, trained, is_last) if stop > begin else []
    changes.update(dict.fromkeys(line - first for line in asides))
    return lines.edited(changes, begin), len(lines) - begin - [*changes.values()].count(None)


def _unlike_data(lines: Lines, dialect: Dialect, start: Start) -> NDArray[np.bool_]:
    """Mark the lines that have to be split before one can tell what they are."""
    marks = lines.array == ord(dialect.delimiter)
    if dialect.separator == WHITESPACE:
        marks[1:] &= ~marks[:-1]
    odd = lines.counts(marks, start.length < 100) != start.length - 1
    if dialect.quote and dialect.quote.encode() in lines.data:
        odd |= lines.counts(lines.array == ord(dialect.quote), True) % 2 == 1
    if dialect.escape:
        odd |= lines.counts(lines.array == ord(dialect.escape), True) > 0
    # One byte tells most rows from comments, rules, empty rows, totals and repeated headers.
    name = next(filter(None, start.names or ()), "#").encode()
    skipped = b" \"'" + dialect.delimiter.encode()
    starts = lines.bounds[:-1] + np.isin(lines.array[lines.bounds[:-1]], [*skipped])
    first = lines.array[starts + (lines.array[starts] == ord("-"))]
    suspects = ~np.isin(first, _USUAL_BEGINNINGS) | (lines.array[starts] == name[0])
    words = b"|".join([re.escape(name), TOTAL.pattern.encode()])
    plain = re.compile(rb"[%b]*+(?!(?:%b)(?!\w))[-+$(]?[^\W_]" % (re.escape(skipped), words), re.I)
    suspected = lines.bounds[:-1][suspects].tolist()
    odd[suspects] |= np.array([not plain.match(lines.data, at) for at in suspected], bool)
    return odd


def _without_open_record(lines: Lines, dialect: Dialect) -> tuple[Lines, bytes]:
    """If a quoted cell may go on in the next piece, the last record waits for that."""
    if not dialect.quote or not (dialect.escape or lines.data.count(dialect.quote.encode()) % 2):
        return lines, b""
    cut = deque(dialect.records(lines, first=0), 1)[0][0]
    return Lines(lines.between(0, cut)), lines.between(cut, len(lines))


def _long_preamble(lines: Lines, options: TableOptions) -> InputError | None:
    """Say so if the main run of even rows lies below lines that are mostly unlike it."""
    if options.data_line:
        return None
    with suppress(InputError):
        filled = [(at + 1, lines[at]) for at in range(min(len(lines), 50_000)) if lines[at].strip()]
        last = Lines(b"\n".join(line for _, line in filled[-LAST_LINES_SNIFFED:]))
        dialect = sniff(last, replace(options, header=None))
        rows = ((number, dialect.split(Lines(line), 0, 1)[0]) for number, line in filled)
        shapes = [
            (n, len(row) * any(map(numeral, row[:20]))) for n, row in rows if not is_blank(row)
        ]
        runs = [list(run) for length, run in groupby(shapes, lambda one: one[1]) if length > 1]
        run = max(reversed(runs), key=len, default=[])
        run = runs[-1] if run and runs[-1][0][1] > run[0][1] and runs[-1][FEWEST_ROWS:] else run
        above = [length == run[0][1] for number, length in shapes if run and number < run[0][0]]
        if min(len(run), len(above)) >= FEWEST_ROWS and np.mean(above) < 0.5:
            return InputError(
                f"The lines above line {run[0][0]} are unlike the rows from there on. If the data "
                f"begin there, give --data-line {run[0][0]}."
            )
    return None
