"""From a file of any supported format to a frame.

A file is unpacked and decoded; a sheet or a text is split into records, whose header and data
rows are found; and the cells of every format are judged by the same rules, in `cells`.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading import cells, workbook
from fcs_hpc.reading.arff import Arff, is_arff
from fcs_hpc.reading.body import data_rows
from fcs_hpc.reading.bundled import BUNDLED, read_bundled
from fcs_hpc.reading.clean import CleanRows
from fcs_hpc.reading.columns import find, find_all
from fcs_hpc.reading.decoding import as_utf8
from fcs_hpc.reading.delimited import Delimited, sniff
from fcs_hpc.reading.formats import binary_format, text_format
from fcs_hpc.reading.frames import Cells, Parts, put_together, unique_names
from fcs_hpc.reading.joining import join_targets
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.raw import Raw, from_frame, from_rows, start_of
from fcs_hpc.reading.records import Records, sample_of, wanted
from fcs_hpc.reading.transposing import records_of, refuse_target_in_a_row, transposed
from fcs_hpc.reading.unpacking import read_bytes, unpacked
from fcs_hpc.wording import Remarks, listed, tidy

if TYPE_CHECKING:
    from pandas import DataFrame

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")


def read_table(source: str | Path, options: TableOptions) -> DataFrame:
    """Columns of float64 or of text.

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
    """Any message from inside the block names the file."""
    labels = None
    if options.target_file is not None:
        with naming(options.target_file):
            labels = whole(options.target_file, TableOptions(missing=options.missing), Remarks())
    with naming(source):
        raw = whole(source, options, remarks)
        if labels:
            join_targets(raw, labels, options, remarks)
        yield raw


def whole(
    source: str | Path,
    options: TableOptions,
    remarks: Remarks,
    categories: Collection[str] = (),
    content: bytes | None = None,
) -> Raw:
    """A last row that begins with one of `categories`, such as 'Average', is no row of totals."""
    if str(source) in BUNDLED and not os.path.isfile(source):
        return _turned(from_frame(read_bundled(str(source))), options, remarks)
    path = Path(os.path.expanduser(source))
    data, sheet = unpacked(read_bytes(path) if content is None else content, options.sheet)
    return _from_bytes(data, replace(options, sheet=sheet), remarks, categories)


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


def _from_bytes(
    data: bytes, options: TableOptions, remarks: Remarks, categories: Collection[str]
) -> Raw:
    typed = binary_format(data)
    if not typed and data.startswith(workbook.SIGNATURES):
        sheet = workbook.read_sheet(data, options, remarks)
        return _from_records(lambda: iter(sheet), options, remarks, categories)
    if options.sheet is not None and not (typed and typed.has_sheets):
        raise InputError("It has no sheets. Leave out --sheet.")
    if not typed:
        data = as_utf8(data, options.encoding, remarks)
        if is_arff(data):
            return _turned(_from_arff(Arff.parse(data), options), options, remarks)
        typed = None if options.separator else text_format(data)
    if typed:
        return _turned(from_frame(typed.read(data, options.sheet)), options, remarks)
    text = sniff(data, options)
    return _from_records(text.records, options, remarks, categories, text)


def _from_records(
    records: Records,
    options: TableOptions,
    remarks: Remarks,
    categories: Collection[str],
    text: Delimited | None = None,
) -> Raw:
    usual_decimal = text.usual_decimal if text else "."
    if options.transpose:
        return transposed(records(), options, remarks, usual_decimal)
    try:
        start = start_of(records, options, remarks)
    except InputError:
        # A row of classes under the samples' names looks like a second header.
        rows = [cells for _, cells in sample_of(records())]
        if not any(options.target in cells[1:] for cells in rows):
            refuse_target_in_a_row((cells[0] for cells in rows[1:]), options)
        raise

    def body() -> Iterator[list[str]]:
        return data_rows(wanted(records(), options), start, remarks, categories)

    clean = CleanRows.of(text, start, options) if text else None
    return from_rows(body, start, options, usual_decimal, clean)


def _from_arff(arff: Arff, options: TableOptions) -> Raw:
    def as_written(positions: list[int]) -> dict[int, Cells]:
        return cells.columns_as_written(arff.rows, len(arff.names), positions)

    scan = cells.scan(arff.rows, len(arff.names), replace(options, decimal="."))
    return Raw(arff.names, scan, as_written, arff.nominal)


def _turned(raw: Raw, options: TableOptions, remarks: Remarks) -> Raw:
    """A table of typed columns, transposed if that is asked for."""
    if not options.transpose:
        return raw
    return transposed(records_of(raw), replace(options, decimal="."), remarks, ".")


def judge(raw: Raw, options: TableOptions, remarks: Remarks, text: Collection[str] = ()) -> Parts:
    """The columns named in `text` stay text, though their cells may look like numbers."""
    given = list(map(tidy, raw.names))
    names = unique_names(given)
    if renamed := [name for name, old in zip(names, given, strict=True) if name != old]:
        remarks.notes.append(f"Columns that repeat a name became {listed(renamed)}.")
    if options.target not in names and not str(options.target).isdigit():
        refuse_target_in_a_row(raw.scan.written.get(0, ()), options)
    elif renamed and len(set(first := raw.scan.written.get(0, ()))) == len(first) > 0:
        refuse_target_in_a_row(names[:1], options)  # a row of classes was taken for the header
    as_text = {position for position, name in enumerate(names) if name in text}
    as_text.update(raw.declared_text, find_all(options.categorical, names, "--categorical"))
    group = [] if options.groups is None else [find(options.groups, names, "--groups")]
    raw.scan.written |= raw.as_written(sorted(as_text.union(group) - raw.scan.written.keys()))
    parts = cells.settle(raw.scan, names, as_text, options, remarks)
    for position in set(group) - parts.texts.keys():
        # As numbers, the plots 1.1 and 1.10 would be one group, and so would long IDs.
        filled = ~np.isnan(parts.numbers[:, position])
        spelt = np.array([cell and cell.strip() for cell in raw.scan.written[position]], object)
        if len(np.unique(parts.numbers[filled, position])) < len(set(spelt[filled])):
            parts.texts[position] = np.where(filled, spelt, np.array(None))
            parts.numbers[:, position] = np.nan
    return parts
