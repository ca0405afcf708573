"""From a catalogue table's sources to NAME.csv: a header line, and the target last."""

from __future__ import annotations

import csv
import os
import tempfile
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.datasets.catalogue import CATALOGUE, Entry, Source, cache_folder, find_in
from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading import TableOptions, as_frame, read_table
from fcs_hpc.reading.bundled import read_bundled
from fcs_hpc.reading.frames import as_text

if TYPE_CHECKING:
    from pandas import DataFrame

SPREADSHEET_DIGITS = 15
"""What Excel shows of a number. The digits beyond are left over from its arithmetic."""


def entry_of(name: str) -> Entry:
    if name not in CATALOGUE:
        raise InputError(f"The catalogue has no table {name!r}. {suggest(name, CATALOGUE)}")
    return CATALOGUE[name]


def fetch(name: str, folder: Path | None = None, mirror: str | None = None) -> Path:
    """Put a table into `folder` or the cache, unless it is there: whole, or not at all."""
    import pandas as pd

    entry = entry_of(name)
    folder = cache_folder() if folder is None else Path(folder)
    if path := find_in(folder, name):
        return path
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.csv"
    with tempfile.TemporaryDirectory(dir=folder, prefix=".fetch-") as scratch:
        frames = [_read(source, mirror, Path(scratch)) for source in entry.sources]
        frame = _convert(entry, pd.concat(frames) if frames else _breast_cancer())
        draft = Path(scratch) / "converted"
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([*entry.names, "target"])
            writer.writerows(map(as_text, row) for row in frame.to_numpy(dtype=object).tolist())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    return path


def _read(source: Source, mirror: str | None, scratch: Path) -> DataFrame:
    from fcs_hpc.datasets.download import download

    path = scratch / PurePosixPath(source.path).name
    path.write_bytes(download(source, mirror))
    if path.suffix == ".mat":
        from scipy.io import loadmat

        arrays = loadmat(path)
        return as_frame(np.column_stack([arrays["X"].astype(np.float64), arrays["Y"]]))
    frame = read_table(path, TableOptions())
    if path.suffix in (".xls", ".xlsx"):
        return frame.map(lambda value: float(f"{value:.{SPREADSHEET_DIGITS}g}"))
    return frame


def _breast_cancer() -> DataFrame:
    """The one table without a source: scikit-learn has it. Its publishers write M and B."""
    frame = read_bundled("breast_cancer")
    return frame.assign(target=frame["target"].str[0].str.upper())


def _convert(entry: Entry, frame: DataFrame) -> DataFrame:
    target = entry.target or frame.shape[1]
    kept = [
        number for number in range(1, frame.shape[1] + 1) if number not in (target, *entry.drop)
    ]
    frame = frame.iloc[:, [number - 1 for number in (*kept, target)]]
    if entry.complete_rows:
        frame = frame.dropna()
    if entry.lower_case:
        frame = frame.map(lambda cell: cell.lower() if isinstance(cell, str) else cell)
    if frame.shape != (entry.rows, entry.columns + 1):
        raise RuntimeError(f"{entry.name} came out as {frame.shape}, unlike its catalogue entry")
    return frame
