"""A text table of any length, a few megabytes at a time."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from fcs_hpc.errors import InputError
from fcs_hpc.reading import files, workbook
from fcs_hpc.reading.arff import is_arff
from fcs_hpc.reading.body import data_rows
from fcs_hpc.reading.clean import CleanRows
from fcs_hpc.reading.decoding import utf8_pieces
from fcs_hpc.reading.delimited import Delimited, line_count, occurrences, sniff
from fcs_hpc.reading.formats import binary_format, text_format
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.raw import Raw, from_rows, start_of
from fcs_hpc.reading.records import wanted
from fcs_hpc.reading.unpacking import decompressor, is_packed, joined, refusing_damage
from fcs_hpc.wording import Remarks

PIECE_BYTES = 2**22
FEWEST_LINES = 400
"""In a piece of a wide table: the layout is judged from the first."""


def pieces(
    source: str | Path, options: TableOptions, remarks: Remarks, categories: Collection[str] = ()
) -> Iterator[tuple[Raw, float | None]]:
    """Stretches of rows, each with the share of the file read so far, where that is known.

    A short table, or one that is not text with separators, is one stretch.
    """
    path = Path(os.path.expanduser(source))
    if not (path.is_file() or path.is_fifo()) or options.sheet is not None or options.transpose:
        yield files.whole(source, options, remarks, categories), 1.0
        return
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        opener = decompressor(file.peek())
        chunks = _chunks(stack.enter_context(opener(file)) if opener else file)
        head = next(chunks, b"")
        if len(head) < PIECE_BYTES or not _is_delimited(head, options):
            content = None if path.is_file() else joined(chain([head], chunks))  # a pipe's
            yield files.whole(source, options, remarks, categories, content), 1.0
            return
        texts = _marking_last(utf8_pieces(chain([head], chunks), options.encoding, remarks))
        size = path.stat().st_size if path.is_file() else None
        for raw in _tables(texts, options, remarks, categories):
            yield raw, file.tell() / size if size else None


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    with refusing_damage():
        while chunk := stream.read(PIECE_BYTES):
            yield chunk


def _is_delimited(head: bytes, options: TableOptions) -> bool:
    if is_packed(head) or binary_format(head) or head.startswith(workbook.SIGNATURES):
        return False
    text = next(utf8_pieces([head, head], options.encoding, Remarks()))
    return not (is_arff(text) or (not options.separator and text_format(text)))


def _marking_last(texts: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Pieces of enough lines. The last is no shorter than the others, and so holds any footer."""
    ready, gathered, lines = b"", [], 0
    for text in texts:
        gathered.append(text)
        lines += line_count(text)
        if lines >= FEWEST_LINES:
            if ready:
                yield ready, False
            ready, gathered, lines = b"".join(gathered), [], 0
    yield b"".join([ready, *gathered]), True


def _tables(
    texts: Iterator[tuple[bytes, bool]],
    options: TableOptions,
    remarks: Remarks,
    categories: Collection[str],
) -> Iterator[Raw]:
    first = next(texts)
    text = sniff(first[0], options)
    start = start_of(text.records, options, remarks)
    usual, kept = text.usual_decimal, None
    left, line = b"", 1
    for data, is_last in chain([first], texts):
        text = replace(text, data=left + data, first_line=line).with_escape()
        text, left = (text, b"") if is_last else _without_open_record(text)
        line += line_count(text.data)

        def rows(text: Delimited = text, is_last: bool = is_last) -> Iterator[list[str]]:
            return data_rows(wanted(text.records(), options), start, remarks, categories, is_last)

        if next(rows(), None) is None:
            continue
        clean = CleanRows.of(text, start, options)
        raw = from_rows(rows, start, options, usual, clean, kept or ())
        if kept and raw.kept != kept:
            raise InputError(
                f"After line {text.first_line:,}, a column begins that has no name. Give it one."
            )
        if kept and raw.scan.decimal == "," and usual == ".":
            raise InputError(
                f"After line {text.first_line:,}, numbers have decimal commas. Give the decimal "
                "mark: --decimal . or --decimal ,"
            )
        usual, kept = raw.scan.decimal or usual, raw.kept
        yield raw
    if not kept:
        raise InputError("There are no data rows.")


def _without_open_record(text: Delimited) -> tuple[Delimited, bytes]:
    """If a quoted cell may go on in the next piece, the last record waits for that."""
    if not text.quote or not (text.escape or occurrences(text.data, text.quote.encode()) % 2):
        return text, b""
    cut = text.offset_of(max((line for line, _ in deque(text.records(), 1)), default=0))
    return replace(text, data=text.data[:cut]), text.data[cut:]
