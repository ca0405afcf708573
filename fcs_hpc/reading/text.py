"""From the bytes of a text table, whole or in pieces, to its columns.

A sample of its lines shows the dialect and the header. Lines that are unlike a data row get a
closer look, and pandas parses those that remain.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, groupby, repeat

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.body import MOST_FOOTER_LINES, TOTAL, lines_to_skip
from fcs_hpc.reading.delimited import MANY_COLUMNS, Dialect, escape_in, sniff
from fcs_hpc.reading.frames import Cells
from fcs_hpc.reading.header import Start, find_start
from fcs_hpc.reading.limits import FEWEST_ROWS, check_shape
from fcs_hpc.reading.numerals import GAPS, numeral
from fcs_hpc.reading.options import WHITESPACE, TableOptions, Trained
from fcs_hpc.reading.raw import Raw, named
from fcs_hpc.reading.records import Record, is_blank
from fcs_hpc.wording import Remarks

LAST_LINES_SNIFFED = 12


def read_text(
    pieces: Iterable[tuple[bytes, bool]],
    options: TableOptions,
    remarks: Remarks,
    trained: Trained | None,
) -> Iterator[Raw]:
    """Yield a table for each piece, which comes with whether it is the last."""
    left, first, previous = list[bytes](), 1, None
    for data, is_last in pieces:
        lines = left + lines_of(data, options, first + len(left))
        try:
            if first == 1:
                dialect = sniff(lines, options)
                start = find_start(dialect.records(lines), options, remarks, trained)
            dialect = replace(dialect, escape=dialect.escape or escape_in(data, dialect.quote))
            lines, left = (lines, []) if is_last else _without_open_record(lines, dialect)
            while is_last and lines and not lines[-1].strip():
                lines.pop()
            rows = _data_rows(lines, first, dialect, start, options, remarks, trained, is_last)
        except InputError as error:
            raise (first == 1 and _long_preamble(lines, options)) or error from None
        if rows:
            raw = parsed(rows, dialect, start, options, previous)
            if previous and raw.kept != previous.kept:
                raise InputError(
                    f"After line {first:,}, a column begins that has no name. Give it one."
                )
            yield (previous := raw)
        first += len(lines)
    if previous is None:
        raise InputError("There are no data rows.")


def lines_of(data: bytes, options: TableOptions, first: int = 1) -> list[bytes]:
    """Return the lines, of which those that the flags rule out are empty."""
    check_shape((data.count(b"\n") or data.count(b"\r")) - 2**16, 1)
    lines = data.splitlines()
    for number in options.ruled_out(first, first + len(lines)):
        lines[number - first] = b""
    return lines


def parsed(
    rows: list[bytes],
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
        frame = dialect.parse(rows, start.length, usecols=positions, dtype=object, na_filter=False)
        return {position: frame[position].to_numpy() for position in positions}

    check_shape(len(rows), start.length)
    decimal = options.decimal or start.decimal or "."
    frame = dialect.parse(
        rows,
        start.length,
        decimal=decimal,
        na_values=[*GAPS, *(code for code in options.missing if not numeral(code))],
        # Any type that is given slows pandas down for each column, but speeds it up for text.
        dtype=dict.fromkeys(start.worded, object) if start.length < MANY_COLUMNS else None,
    )
    kinds = np.array([dtype.kind for dtype in frame.dtypes.tolist()])
    texts, mixed = {}, []
    for position in np.flatnonzero(~np.isin(kinds, ["f", "i", "u"])).tolist():
        if infer_dtype(frame[position]) == "string":
            texts[position] = frame[position].to_numpy(dtype=object, na_value=None)
        else:  # pandas has taken some of its cells for numbers or truth values
            mixed.append(position)
        frame.isetitem(position, np.nan)
    raw = Raw([], frame.to_numpy(np.float64, copy=True), texts | as_written(mixed), as_written)
    raw.decimal, raw.fractions = decimal, np.flatnonzero(kinds == "f").tolist()
    if decimal == ",":  # older versions of pandas take a point as well
        words = "".join(filter(None, chain.from_iterable(raw.texts.values())))
        raw.fractions *= sum(map(bytes.count, rows, repeat(b"."))) > words.count(".")
    # The semicolon is the separator of the countries where 1.234 is more than a thousand.
    usual = options.decimal or start.decimal or (None if dialect.separator == ";" else ".")
    raw.usual_decimal = previous.usual_decimal if previous else usual
    raw.rows, raw.dialect = rows, dialect
    return named(raw, start, previous.kept if previous else ())


def _data_rows(
    lines: list[bytes],
    first: int,
    dialect: Dialect,
    start: Start,
    options: TableOptions,
    remarks: Remarks,
    trained: Trained | None,
    is_last: bool,
) -> list[bytes]:
    """Return one entry of `start.length` cells for each row."""
    begin = max(start.first_line - first, 0)
    lines, first = lines[begin:], first + begin
    rows = lines.copy() if dialect.separator == dialect.delimiter != " " else None
    rows = rows or list(map(dialect.prepared, lines))
    kept, delimiter = np.ones(len(rows), dtype=bool), dialect.delimiter.encode()
    kept[[number - first for number in options.skip if 0 <= number - first < len(rows)]] = False

    def doubtful() -> Iterator[Record]:
        end = 0
        for at in np.flatnonzero(_unlike_data(rows, dialect, start) & kept).tolist():
            if at >= end:
                cells, end = dialect.split(lines, at, first)
                row, extra = b"\n".join(rows[at:end]), max(len(cells), 1) - start.length
                rows[at] = (
                    row.rsplit(delimiter, extra)[0] if extra > 0 else row + delimiter * -extra
                )
                kept[at + 1 : end] = False
                yield first + at, cells

    kept[[line - first for line in lines_to_skip(doubtful(), start, remarks, trained, is_last)]] = 0
    return rows if kept.all() else [rows[at] for at in np.flatnonzero(kept).tolist()]


def _unlike_data(rows: list[bytes], dialect: Dialect, start: Start) -> NDArray[np.bool_]:
    """Mark the lines that need splitting, with the one after each, the first and the last few."""

    def counts(mark: str) -> NDArray[np.int64]:
        return np.fromiter(map(bytes.count, rows, repeat(mark.encode())), np.int64, len(rows))

    if dialect.separator == WHITESPACE:
        odd = np.fromiter(map(len, map(bytes.split, rows)), np.int64, len(rows)) != start.length
    else:
        odd = counts(dialect.delimiter) != start.length - 1
    if dialect.quote:
        odd |= counts(dialect.quote) % 2 == 1
    if dialect.escape:
        odd |= counts(dialect.escape) > 0
    name = re.escape(start.names[0]) if start.names and start.names[0] else "#"
    usual = re.compile(
        rf"""[ "']*+(?!(?:{name}|{TOTAL.pattern})(?!\w))[-+$(]?[\w.?]""".encode(), re.I
    )
    odd |= np.fromiter((usual.match(row) is None for row in rows), bool, len(rows))
    odd[:1] = odd[-MOST_FOOTER_LINES:] = True
    return odd | np.roll(odd, 1)


def _without_open_record(lines: list[bytes], dialect: Dialect) -> tuple[list[bytes], list[bytes]]:
    """If a quoted cell may go on in the next piece, the last record waits for that."""
    quotes = sum(map(bytes.count, lines, repeat(dialect.quote.encode()))) if dialect.quote else 0
    if not (quotes % 2 or dialect.escape):
        return lines, []
    cut = deque(dialect.records(lines, first=0), 1)[0][0]
    return lines[:cut], lines[cut:]


def _long_preamble(lines: list[bytes], options: TableOptions) -> InputError | None:
    """Say so if the longest run of even rows lies below lines that are mostly unlike it."""
    if options.data_line:
        return None
    with suppress(InputError):
        filled = [line for line in lines if line.strip()]
        dialect = sniff(filled[-LAST_LINES_SNIFFED:], replace(options, header=None))
        shapes = [
            (number, len(cells) * any(numeral(cell.strip()) for cell in cells[:LAST_LINES_SNIFFED]))
            for number, line in enumerate(lines[:100_000], 1)
            if not is_blank(cells := dialect.split([line], 0, 1)[0])
        ]
        runs = [list(run) for length, run in groupby(shapes, lambda one: one[1]) if length > 1]
        run = max(reversed(runs), key=len, default=[])
        above = [length == run[0][1] for number, length in shapes if run and number < run[0][0]]
        if min(len(run), len(above)) >= FEWEST_ROWS and np.mean(above) < 0.5:
            return InputError(
                f"The lines above line {run[0][0]} are unlike the rows from there on. If the data "
                f"begin there, give --data-line {run[0][0]}."
            )
    return None
