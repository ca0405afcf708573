"""From a file of any supported format to a frame.

A file is unpacked and decoded; a sheet or a text is split into records, whose header and data
rows are found; and the cells of every format are judged by the same rules, in `cells`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading import cells, hdf5, parquet, workbook
from fcs_hpc.reading.arff import Arff, is_arff
from fcs_hpc.reading.body import data_rows
from fcs_hpc.reading.bundled import BUNDLED, read_bundled
from fcs_hpc.reading.columns import find, find_all
from fcs_hpc.reading.decoding import as_utf8
from fcs_hpc.reading.delimited import sniff
from fcs_hpc.reading.frames import Cells, Parts, put_together, take_apart, unique_names
from fcs_hpc.reading.header import find_start
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.records import Records, sample_of, wanted
from fcs_hpc.reading.unpacking import read_bytes
from fcs_hpc.wording import Remarks, listed, tidy

if TYPE_CHECKING:
    from pandas import DataFrame

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_OTHER_FORMATS = {
    "JSON": (b'{"', b"{\n", b"{\r", b"[{", b"[[", b"[\n", b"[\r"),
    "XML or a web page": (b"<?xml", b"<!doctype", b"<html", b"<table"),
    "a Git LFS pointer": (b"version https://git-lfs",),
}


@dataclass
class Raw:
    """A table of any format, before its columns are judged."""

    names: list[str]
    scan: cells.Scan
    as_written: Callable[[list[int]], dict[int, Cells]]
    """Gives any columns as text, by position."""
    declared_text: Collection[int] = ()
    places: tuple[str, ...] = ()
    """As in a Layout."""
    units: Sequence[str] = ()
    """What a line of units says of each column."""

    def units_by_name(self) -> dict[str, str]:
        names = unique_names(map(tidy, self.names))
        return {name: unit for name, unit in zip(names, self.units, strict=False) if unit}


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
def opened(
    source: str | Path, options: TableOptions, remarks: Remarks, categories: Collection[str] = ()
) -> Iterator[Raw]:
    """Any message from inside the block names the file.

    A last row that begins with one of `categories`, such as 'Average', is no row of totals.
    """
    if str(source) in BUNDLED and not os.path.isfile(source):
        yield _from_frame(read_bundled(str(source)))
        return
    path = Path(os.path.expanduser(source))
    try:
        data, sheet = read_bytes(path, options.sheet)
        yield _from_bytes(data, replace(options, sheet=sheet), remarks, categories)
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
    if data.startswith(workbook.SIGNATURES):
        sheet = workbook.read_sheet(data, options, remarks)
        return _from_records(lambda: iter(sheet), options, remarks, categories, ".")
    if hdf5.is_hdf5(data):
        return _from_frame(hdf5.read_hdf5(data, options.sheet))
    if options.sheet is not None:
        raise InputError("It has no sheets. Leave out --sheet.")
    if parquet.is_parquet(data):
        return _from_frame(parquet.read_parquet(data))
    data = as_utf8(data, options.encoding, remarks)
    if is_arff(data):
        return _from_arff(Arff.parse(data), options)
    for kind, beginnings in _OTHER_FORMATS.items():
        if data[:100].lstrip().lower().startswith(beginnings) and options.separator is None:
            raise InputError(f"It looks like {kind}. Save the table as CSV, or give --separator.")
    text = sniff(data, options)
    # The semicolon is the separator of the countries where 1.234 is more than a thousand.
    usual_decimal = None if text.separator == ";" else "."
    return _from_records(text.records, options, remarks, categories, usual_decimal)


def _from_records(
    records: Records,
    options: TableOptions,
    remarks: Remarks,
    categories: Collection[str],
    usual_decimal: str | None,
) -> Raw:
    sample = sample_of(wanted(records(), options))
    if not sample:
        raise InputError("It ends before the --header line." if options.header else "It is empty.")
    start = find_start(sample, options, remarks)
    check_shape(1, start.length)

    def rows() -> Iterator[list[str]]:
        return data_rows(wanted(records(), options), start, remarks, categories)

    scan = cells.scan(rows, start.length, options, usual_decimal)
    given = start.names or [""] * start.length
    # A column of '?' keeps its place, so that the others keep their numbers.
    kept = [j for j, name in enumerate(given) if name or not scan.blank[j]]
    if len(kept) < start.length:
        scan.numbers = scan.numbers[:, kept]
        scan.written = {new: scan.written[j] for new, j in enumerate(kept) if j in scan.written}
    unnamed = "column_{}" if start.names else "x{}"

    def as_written(positions: list[int]) -> dict[int, Cells]:
        columns = cells.columns_as_written(rows, start.length, [kept[p] for p in positions])
        return dict(zip(positions, columns.values(), strict=True))

    name_at = {j: given[j] or unnamed.format(n) for n, j in enumerate(kept, 1)}
    places = () if start.names else tuple(name_at.get(j, "") for j in range(start.length))
    units = [start.units[j] for j in kept if j < len(start.units)]
    return Raw(list(name_at.values()), scan, as_written, places=places, units=units)


def _from_arff(arff: Arff, options: TableOptions) -> Raw:
    def as_written(positions: list[int]) -> dict[int, Cells]:
        return cells.columns_as_written(arff.rows, len(arff.names), positions)

    scan = cells.scan(arff.rows, len(arff.names), replace(options, decimal="."))
    return Raw(arff.names, scan, as_written, arff.nominal)


def _from_frame(frame: DataFrame) -> Raw:
    """Typed columns read as a CSV file of them would, but declared categories stay text."""

    def as_written(positions: list[int]) -> dict[int, Cells]:
        return {p: take_apart(frame.iloc[:, [p]].astype("category")).texts[0] for p in positions}

    if not frame.size:
        raise InputError("It is empty.")
    _, numbers, texts = take_apart(frame)
    kinds = enumerate(frame.dtypes.tolist())
    declared = [p for p, kind in kinds if kind.kind == "b" or hasattr(kind, "categories")]
    names = [str(name).strip() or f"column_{n}" for n, name in enumerate(frame.columns.tolist(), 1)]
    scan = cells.Scan(np.array(numbers), texts, None, np.zeros(len(names), dtype=bool))
    places = tuple(unique_names(names)) if frame.attrs.get("numbered") else ()
    return Raw(names, scan, as_written, declared, places)


def judge(raw: Raw, options: TableOptions, remarks: Remarks, text: Collection[str] = ()) -> Parts:
    """The columns named in `text` stay text, though their cells may look like numbers."""
    given = list(map(tidy, raw.names))
    names = unique_names(given)
    if renamed := [name for name, old in zip(names, given, strict=True) if name != old]:
        remarks.notes.append(f"Columns that repeat a name became {listed(renamed)}.")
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
