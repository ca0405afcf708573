"""From the bytes of a text table, whole or in pieces, to its columns.

A sample of its lines shows the dialect and the header. Lines that are unlike a data row get a
closer look, and pandas parses those that remain.
"""

import io
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.body import MOST_FOOTER_LINES, TOTAL, lines_to_skip
from fcs_hpc.reading.delimited import MANY_COLUMNS, Dialect, escape_in, sniff
from fcs_hpc.reading.frames import Cells
from fcs_hpc.reading.header import Start, find_start
from fcs_hpc.reading.limits import FEWEST_ROWS, check_shape
from fcs_hpc.reading.numerals import GAPS, GAPS_AMONG_NUMBERS, numeral
from fcs_hpc.reading.options import WHITESPACE, TableOptions, Trained
from fcs_hpc.reading.raw import Raw, named
from fcs_hpc.reading.records import Record
from fcs_hpc.types import Integers
from fcs_hpc.wording import Remarks

LAST_LINES_SNIFFED, MOST_LINES_BESIDE_ROWS, BLOCK_BYTES = 12, 2**16, 2**18


def read_text(
    pieces: Iterable[tuple[bytes, bool]],
    options: TableOptions,
    remarks: Remarks,
    trained: Trained | None,
) -> Iterator[Raw]:
    """Yield a table for each piece of whole lines, which comes with whether it is the last."""
    left, first, previous = b"", 1, None
    for data, is_last in pieces:
        text, left = lines_of(left + data, options, first), b""
        try:
            if first == 1:
                dialect = sniff(text, options, trained.names if trained else ())
                start = find_start(dialect.records(io.BytesIO(text)), options, remarks, trained)
                if not options.data_line:  # a quoted name or unit can go on in the next line
                    begins = (line for line, _ in dialect.records(io.BytesIO(text)))
                    below = next((n for n in begins if n >= start.first_line), start.first_line)
                    start = replace(start, first_line=below)
            dialect = replace(dialect, escape=dialect.escape or escape_in(text, dialect.quote))
            quotes = dialect.quote and not is_last and text.count(dialect.quote.encode())
            if quotes and (quotes % 2 or dialect.escape):  # the last record may go on
                cut = deque(dialect.records(io.BytesIO(text), first), 1)[0][0] - first
                left = text.split(b"\n", cut)[-1]
                text = text.removesuffix(left)
            judge = partial(lines_to_skip, start, remarks, trained, is_last)
            rows, count = _data_rows(text, first, dialect, start, options, judge, is_last)
        except InputError as error:
            raise (first == 1 and _long_preamble(text, options)) or error from None
        if count:
            raw = parsed(rows, count, dialect, start, options, previous)
            if previous and raw.kept != previous.kept:
                raise InputError(f"After line {first:,}, a column begins without a name. Add one.")
            yield (previous := raw)
        first += 0 if is_last else text.count(b"\n")
    if previous is None:
        raise InputError("There are no data rows.")


def lines_of(text: bytes, options: TableOptions, first: int = 1) -> bytes:
    """End each line in one line feed, and empty those that the flags rule out."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text += b"\n" * (not text.endswith(b"\n"))
    check_shape((count := sum(map(len, _line_ends(text)))) - MOST_LINES_BESIDE_ROWS, 1)
    if not (out := set(options.ruled_out(first, first + count))):
        return text
    lines = enumerate(text.split(b"\n", max(out) - first + 1), first)
    return b"\n".join(b"" if number in out else line for number, line in lines)


def _line_ends(text: bytes) -> Iterator[Integers]:
    """Yield the positions after the line feeds, a block at a time to save memory."""
    signs = np.frombuffer(text, np.uint8)
    for at in range(0, len(text), BLOCK_BYTES):
        yield np.flatnonzero(signs[at : at + BLOCK_BYTES] == ord("\n")) + at + 1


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

    def source(positions: list[int]) -> list[Cells]:
        frames = parse(usecols=positions, dtype=object, na_filter=False)
        return list(np.concatenate([frame[positions].to_numpy() for frame in frames]).T)

    parse = partial(dialect.parse, rows, count, start.length)
    check_shape(count, start.length)
    proven = options.decimal or start.decimal
    gaps: Any = [*GAPS, *(code for code in options.missing if not numeral(code))]
    types, lenient = None, set()
    if start.length < MANY_COLUMNS:  # to describe each column slows pandas down for each
        types = dict.fromkeys(start.worded, object)
        lenient = set(range(start.length)) - types.keys()
        gaps = {j: gaps + [*GAPS_AMONG_NUMBERS] * (j in lenient) for j in range(start.length)}
    numbers = np.empty((count, start.length), order="F")
    texts, mixed, floats = dict[int, Cells](), set[int](), set[int]()
    for frame in parse(decimal=proven or ".", na_values=gaps, dtype=types):
        stretch = slice(frame.index[0], frame.index[-1] + 1)
        kinds = np.array([dtype.kind for dtype in frame.dtypes.tolist()])
        floats.update(np.flatnonzero(kinds == "f").tolist())
        for at in np.flatnonzero(~np.isin(kinds, ["f", "i", "u"])).tolist():
            if at not in lenient and infer_dtype(frame[at]) == "string":
                texts[at] = texts[at] if at in texts else np.empty(count, object)
                texts[at][stretch] = frame[at].to_numpy(dtype=object, na_value=None)
            else:  # pandas has taken some of its cells for numbers, gaps or truth values
                mixed.add(at)
            frame.isetitem(at, np.nan)
        numbers[stretch] = frame.to_numpy(np.float64)
    raw = Raw([], numbers, texts, source, decimal=proven)
    texts |= raw.as_written(sorted(mixed))
    # Where a comma may be the decimal mark, pandas can have read 1.234 too soon.
    if proven != "." and b"." in rows:
        words = "".join(filter(None, chain.from_iterable(c.tolist() for c in texts.values())))
        in_doubt = proven or dialect.separator == ";" or "," in words
        if in_doubt and rows.count(b".") > words.count("."):
            texts |= raw.as_written(sorted(floats))
    # The semicolon is the separator of the countries where 1.234 is more than a thousand.
    usual = proven or (None if dialect.separator == ";" else ".")
    raw.usual_decimal = previous.usual_decimal if previous else usual
    raw.rows, raw.dialect = rows, dialect
    return named(raw, start, previous.kept if previous else ())


def _data_rows(
    text: bytes,
    first: int,
    dialect: Dialect,
    start: Start,
    options: TableOptions,
    judge: Callable[[Iterator[Record]], list[int]],
    is_last: bool,
) -> tuple[bytes, int]:
    """Return the text of the rows, each with `start.length` cells, and their number.

    Lines are known by where they begin, since an object for each takes longer than parsing.
    """
    text, delimiter = dialect.prepared(text), dialect.delimiter.encode()
    stream, view = io.BytesIO(text), memoryview(text)
    bounds = np.concatenate([[0], *_line_ends(text)])
    begin, stop = min(max(start.first_line - first, 0), len(bounds) - 1), len(bounds) - 1
    while is_last and stop > begin and not text[bounds[stop - 1] : bounds[stop]].strip(b" \n"):
        stop -= 1
    changes = {line - first: b"" for line in options.skip if begin <= line - first < stop}

    def doubtful() -> Iterator[Record]:
        odd = _unlike_data(text, bounds, begin, dialect, start)
        # A footer ends the table, and a data row after any odd line shows that it is none.
        odd[begin] = odd[max(stop - min(MOST_FOOTER_LINES, 2 + 10_000 // start.length), 0) :] = True
        for at in np.flatnonzero(odd | np.roll(odd, 1)).tolist():
            if begin <= at < stop and at not in changes:
                stream.seek(bounds[at])
                yield (record := next(dialect.records(stream, first + at)))
                row = text[bounds[at] : stream.tell() - 1]
                extra = max(len(record[1]), 1) - start.length
                row = row.rsplit(delimiter, extra)[0] if extra > 0 else row + delimiter * -extra
                changes.update({at + more: b"" for more in range(row.count(b"\n") + 1)})
                changes[at] = row + b"\n"

    changes.update({line - first: b"" for line in judge(doubtful())} if stop > begin else {})
    parts, count = list[bytes | memoryview](), stop - begin - [*changes.values()].count(b"")
    for at, row in sorted(changes.items()):
        parts += [view[bounds[begin] : bounds[at]], row]
        begin = at + 1
    return b"".join([*parts, view[bounds[begin] : bounds[stop]]]), count


def _unlike_data(
    text: bytes, bounds: Integers, begin: int, dialect: Dialect, start: Start
) -> NDArray[np.bool_]:
    """Mark the lines that have to be split before one can tell what they are."""
    mark, quote = dialect.delimiter.encode(), (dialect.quote or "").encode()
    signs = quote + (dialect.escape or "").encode()
    bones = re.sub(b"  +", b" ", text) if dialect.separator == WHITESPACE else text
    bones = bones.translate(None, bytes(set(range(256)).difference(mark, signs, b"\n")))
    if quote and quote in bones:  # what is quoted parts no cells
        bones = re.sub(quote + re.escape(mark) + b"*" + quote, b"", bones.replace(2 * quote, b""))
    if any(sign in bones for sign in signs):  # one that is left over spoils the count
        bones = re.sub(b"[%b].*" % re.escape(signs), b"x" * start.length, bones)
    lengths = np.diff(np.concatenate([[0], *_line_ends(bones)]))
    check_shape(1, lengths.max())
    odd = lengths != start.length
    # The beginning tells a row from comments, rules, empty rows, totals and repeated headers.
    name = next(filter(None, start.names or ()), "#").encode()
    leads, begins = np.frombuffer(text, np.uint8), bounds[begin:-1]
    leads = leads[begins + (leads[begins] == ord("-"))]
    if len(worded := begins[(leads - ord("0") > 9) | (name[0] in b"-0123456789")]):
        words = rb"(?:%b|(?=[gmsatGMSAT])(?i:%b))(?!\w)" % (re.escape(name), TOTAL.pattern.encode())
        strange = re.compile(
            rb"\n(?=[ \"'%b]*+(?:[\t\n#/=_:|]|[-+]-|%b))" % (re.escape(mark), words)
        )
        found = strange.finditer(text, worded[0] - 1, text.index(b"\n", worded[-1]) + 1)
        odd[np.searchsorted(bounds, [one.end() for one in found])] = True
    return odd


def _long_preamble(text: bytes, options: TableOptions) -> InputError | None:
    """Say so if a run of even rows lies below lines that are mostly unlike it."""
    lines = enumerate(islice(io.BytesIO(text), MOST_LINES_BESIDE_ROWS), 1)
    filled = {number: line for number, line in lines if line.strip()}
    if options.data_line or len(filled) < 2 * FEWEST_ROWS:
        return None
    with suppress(InputError):
        last = b"".join([*filled.values()][-LAST_LINES_SNIFFED:])
        dialect = sniff(last, replace(options, header=None))
        rows = (next(dialect.records([line]))[1] for line in filled.values())
        shapes = [len(cells) * any(map(numeral, cells[:20])) for cells in rows]
        like = np.equal(shapes, usual := mode(shapes[: -LAST_LINES_SNIFFED - 1 : -1]))
        at = len(like) - int(np.cumsum(2 * like[::-1] - 1).argmax()) - 1
        if usual > 1 and min(at, len(like) - at) >= FEWEST_ROWS and like[:at].mean() < 1 / 4:
            return InputError(
                f"The lines above line {[*filled][at]} are unlike the rows from there on. If the "
                f"data begin there, give --data-line {[*filled][at]}."
            )
    return None
