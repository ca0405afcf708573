"""From a file of any supported format to a frame, whole or a few megabytes at a time."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading import workbook
from fcs_hpc.reading.bundled import BUNDLED, read_bundled
from fcs_hpc.reading.cells import settle
from fcs_hpc.reading.columns import find, find_all
from fcs_hpc.reading.decoding import utf8_pieces
from fcs_hpc.reading.formats import binary_format, text_format
from fcs_hpc.reading.frames import Parts, put_together, unique_names
from fcs_hpc.reading.header import refuse_target_in_a_row
from fcs_hpc.reading.joining import join_targets
from fcs_hpc.reading.limits import check_bytes
from fcs_hpc.reading.options import TableOptions, Trained
from fcs_hpc.reading.raw import Raw, from_frame
from fcs_hpc.reading.text import read_text
from fcs_hpc.reading.transposing import transposed
from fcs_hpc.reading.unpacking import chunks, unpacked, whole
from fcs_hpc.wording import Remarks, listed, tidy

if TYPE_CHECKING:
    from pandas import DataFrame

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
PIECE_BYTES = 2**22
FEWEST_LINES = 400
"""So many are in each piece of a wide table, whose layout is judged from the first."""


def read_table(source: str | Path, options: TableOptions) -> DataFrame:
    """Return columns of float64 or of text.

    `attrs` has the reader's "notes" and "warnings", and as "units" the texts of a line of units,
    by column name.
    """
    remarks = Remarks()
    with opened(source, options, remarks) as raw:
        frame = put_together(judge(raw, options, remarks))
    frame.attrs = {"notes": tuple(remarks.notes), "warnings": tuple(remarks.warnings)}
    frame.attrs["units"] = raw.units_by_name()
    return frame


@contextmanager
def opened(source: str | Path, options: TableOptions, remarks: Remarks) -> Iterator[Raw]:
    """Read a whole table. Any message from inside the block names the file."""
    labels = None
    if options.target_file is not None:
        with naming(options.target_file):
            ((labels, _),) = pieces(options.target_file, TableOptions(), Remarks())
    with naming(source):
        ((raw, _),) = pieces(source, options, remarks)
        if labels:
            join_targets(raw, labels, options, remarks)
        yield raw


def pieces(
    source: str | Path, options: TableOptions, remarks: Remarks, trained: Trained | None = None
) -> Iterator[tuple[Raw, float | None]]:
    """Yield stretches of rows, each with the share of the file read so far, if that is known.

    Only new rows, which come with what was `trained` on, and only long texts, make several.
    """
    path = Path(os.path.expanduser(source))
    if str(source) in BUNDLED and not path.is_file():
        yield _typed(read_bundled(str(source)), options, remarks), 1.0
        return
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_bytes(0 if trained else size)
        stream, sheet = unpacked(file, options.sheet)
        parts = (
            chunks(stream, PIECE_BYTES)
            if trained
            else iter([whole(chunks(stream, max(size, PIECE_BYTES)))])
        )
        for raw in _tables(parts, replace(options, sheet=sheet), remarks, trained):
            yield raw, file.tell() / size if size and file.seekable() else None


def _tables(
    parts: Iterator[bytes], options: TableOptions, remarks: Remarks, trained: Trained | None
) -> Iterator[Raw]:
    parts = chain([head := next(parts, b"")], parts)
    typed = binary_format(head)
    is_book = not typed and head.startswith(workbook.SIGNATURES)
    if options.sheet is not None and not (is_book or (typed and typed.has_sheets)):
        raise InputError("It has no sheets. Leave out --sheet.")
    if not (typed or is_book):
        parts = utf8_pieces(parts, options.encoding, remarks)
        parts = chain([head := next(parts)], parts)
        typed = text_format(head, options)
    if typed:
        yield _typed(typed.read(whole(parts), options.sheet), options, remarks)
    elif options.transpose:
        data = whole(parts)
        yield transposed(
            workbook.read_sheet(data, options, remarks) if is_book else data, options, remarks
        )
    elif is_book:
        sheet = workbook.read_sheet(whole(parts), options, remarks)
        yield workbook.from_sheet(sheet, options, remarks, trained)
    else:
        texts = _marking_last(parts) if trained else [(b"".join(filter(None, parts)), True)]
        yield from read_text(texts, options, remarks, trained)


def judge(
    raw: Raw,
    options: TableOptions,
    remarks: Remarks,
    text: Collection[str] = (),
    trained: Trained | None = None,
) -> Parts:
    """Settle the names and types. The columns named in `text` stay text, whatever they hold."""
    given = list(map(tidy, raw.names))
    names = raw.names = unique_names(given)
    if renamed := [name for name, old in zip(names, given, strict=True) if name != old]:
        remarks.notes.append(f"Columns that repeat a name became {listed(renamed)}.")
    if options.target not in names and not str(options.target).isdigit():
        refuse_target_in_a_row(raw.texts.get(0, ()), options)
    elif renamed and len(set(first := raw.texts.get(0, ()))) == len(first) > 0:
        refuse_target_in_a_row(names[:1], options)  # a row of classes was taken for the header
    as_words = {position for position, name in enumerate(names) if name in text}
    as_words.update(raw.categories, find_all(options.categorical, names, "--categorical"))
    parts = settle(raw, names, as_words, options, remarks, trained)
    if (
        options.groups is not None
        and (at := find(options.groups, names, "--groups")) not in parts.texts
    ):
        # As numbers, the plots 1.1 and 1.10 would be one group, and so would long IDs.
        filled = ~np.isnan(parts.numbers[:, at])
        spelt = np.array([cell and cell.strip() for cell in raw.as_written([at])[at]], object)
        if len(np.unique(parts.numbers[filled, at])) < len(set(spelt[filled])):
            parts.texts[at], parts.numbers[:, at] = np.where(filled, spelt, np.array(None)), np.nan
    return parts


@contextmanager
def naming(source: str | Path) -> Iterator[None]:
    path = Path(os.path.expanduser(source))
    try:
        yield
    except FileNotFoundError:
        raise InputError(_absent(path)) from None
    except OSError as error:
        raise InputError(f"{str(path)!r} cannot be read: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"{str(path)!r}: {error}") from None


def table_name(source: str | Path) -> str:
    path = Path(source)
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSED_SUFFIXES else path.stem


def _absent(path: Path) -> str:
    try:
        beside = sorted(os.listdir(path.parent))
    except OSError:
        beside = []
    hint = suggest(path.name, [*BUNDLED, *beside])
    if not hint.endswith("?"):
        hint = f"Give a path, or a bundled table: {', '.join(BUNDLED)}."
    return f"There is no file {str(path)!r}. {hint}"


def _typed(frame: DataFrame, options: TableOptions, remarks: Remarks) -> Raw:
    raw = from_frame(frame)
    return transposed(raw, options, remarks) if options.transpose else raw


def _marking_last(texts: Iterator[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Gather pieces of enough whole lines. The last is no shorter, and so holds any footer."""
    ready, gathered = b"", b""
    for text in texts:
        gathered += text
        if (gathered.count(b"\n") or gathered.count(b"\r")) >= FEWEST_LINES:
            if ready:
                yield ready, False
            end = (gathered.rfind(b"\n") + 1) or (gathered.rfind(b"\r", 0, -1) + 1)
            ready, gathered = gathered[:end], gathered[end:]
    yield ready + gathered, True
