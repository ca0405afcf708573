"""The four tables of a study, in a file and in memory. docs/formats.md describes the columns.

A plan, a shard and results.h5 all have this one layout, so any of them can be merged.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from fcs_hpc.store.hdf5 import describe, expect, read_array, storable, writing
from fcs_hpc.store.migrate import is_retired, opening

KIND = "study"
FORMAT_VERSION = 2
DONE, FAILED, LEFT = b"done", b"failed", b"left"
CHUNK_ROWS = 8192
FEWEST_ROWS_COMPRESSED = 1000


Rows = NDArray[np.void]
TEXT = h5py.string_dtype()


def _columns(*groups: tuple[str, Any]) -> np.dtype[np.void]:
    return np.dtype([(name, kind) for names, kind in groups for name in names.split()])


COLUMNS = {
    "setups": _columns(
        ("key kind dataset task learner search variant metric", TEXT),
        ("height population evaluations features rows columns", "<i8"),
        ("settings data_digest baseline", TEXT),
    ),
    "cells": _columns(
        ("setup", "<i4"),
        ("seed", "<i8"),
        ("status", "S6"),
        ("current", "?"),
        ("cpu_seconds finished_at", "<f8"),
        ("version", "S24"),
        ("error", TEXT),
    ),
    "features": _columns(
        ("cell k", "<i4"),
        ("formula", TEXT),
        ("size", "<i4"),
        ("cv_error train_score test_score seconds", "<f8"),
        ("evaluations_spent", "<i8"),
        ("chosen_learner", TEXT),
    ),
    "convergence": _columns(("feature", "<i4"), ("evaluation", "<i8"), ("cv_error", "<f8")),
}
PARENTS = {
    "cells": ("setup", "setups"),
    "features": ("cell", "cells"),
    "convergence": ("feature", "features"),
}
"""The column through which each table points at the rows of the one before."""
DESCRIPTIONS = {
    "about": "JSON: the workflow's name and text, and the libraries' versions",
    "setups": "One row for each dataset and settings",
    "cells": "One row for each setup and seed. 'setup' is a row of setups, from 0",
    "features": "One row for each cell and k, with k = 0 for a baseline. 'cell' is a row of cells",
    "convergence": "One row for each improvement of a search. 'feature' is a row of features",
}


def table(name: str, records: Iterable[dict[str, Any]] = ()) -> Rows:
    """Text is held as UTF-8 bytes, as h5py returns it."""
    dtype = COLUMNS[name]
    names = dtype.names or ()
    return np.array([tuple(_stored(record[n]) for n in names) for record in records], dtype)


def _stored(value: Any) -> Any:
    return storable(value).encode() if isinstance(value, str) else value


@dataclass(frozen=True, eq=False)
class Tables:
    setups: Rows = field(default_factory=lambda: table("setups"))
    cells: Rows = field(default_factory=lambda: table("cells"))
    features: Rows = field(default_factory=lambda: table("features"))
    convergence: Rows = field(default_factory=lambda: table("convergence"))
    about: dict[str, str] = field(default_factory=dict)
    """The workflow's name and text, and the libraries' versions. Empty in a shard."""


def write_tables(path: Path, tables: Tables, *, appendix: bytes = b"") -> None:
    """Only a file with an `appendix` gets descriptions, which would bloat the many shards."""
    with writing(path, KIND, FORMAT_VERSION, replace=True, appendix=appendix) as file:
        file["about"] = json.dumps(tables.about)
        for name in COLUMNS:
            rows, packing = getattr(tables, name), {}
            if len(rows) >= FEWEST_ROWS_COMPRESSED:
                chunks = (min(len(rows), CHUNK_ROWS),)
                packing = {"chunks": chunks, "shuffle": True, "compression": 1}
            file.create_dataset(name, data=rows, dtype=COLUMNS[name], **packing)
        if appendix:
            describe(file, DESCRIPTIONS)


def read_tables(path: Path, up_to: str = "convergence", *, sealed: bool = True) -> Tables:
    """Leave the tables after `up_to` empty. Without `sealed`, a checksum may be absent."""
    names = list(COLUMNS)
    with opening(path, KIND, FORMAT_VERSION, sealed=sealed) as file:
        found: dict[str, Any] = {n: read_array(file, n) for n in names[: names.index(up_to) + 1]}
        for name, rows in found.items():
            expect(rows.dtype == COLUMNS[name] and rows.ndim == 1, name)
            if name in PARENTS and len(rows):
                column, parent = PARENTS[name]
                expect(rows[column].min() >= 0 and rows[column].max() < len(found[parent]), name)
        return Tables(**found, about=dict(json.loads(read_array(file, "about"))))


def merge(parts: Sequence[Tables], plan: Tables | None = None) -> Tables:
    """Keep each cell once: its first result, or else its last failure.

    With a plan, its cells come first and in its order, and they alone are current, but for the
    finished cells of retired searches. Any other cell is kept only if it is done.
    """
    parts = [plan or Tables(), *parts]
    setups, cells = _joined(parts, "setups"), _joined(parts, "cells")
    numbers: dict[bytes, int] = {}
    renumbered = np.array([numbers.setdefault(key, len(numbers)) for key in setups["key"]], int)
    setups = setups[np.unique(renumbered, return_index=True)[1]]
    cells["setup"] = renumbered[cells["setup"]]

    codes = cell_codes(cells)
    done, when = cells["status"] == DONE, cells["finished_at"]
    ranked = np.lexsort((np.where(done, when, -when), cells["status"] == LEFT, ~done, codes))
    best = ranked[np.unique(codes[ranked], return_index=True)[1]]
    first_seen = np.unique(codes, return_index=True)[1]
    if plan is not None:
        retired = is_retired(setups)[cells["setup"]] & cells["current"] & done
        cells["current"][best] = (first_seen < len(plan.cells)) | retired[best]
    kept = best[np.argsort(first_seen)]
    kept = kept[cells["current"][kept] | done[kept]] if plan is not None else kept

    features, convergence = _joined(parts, "features"), _joined(parts, "convergence")
    about = next((part.about for part in parts if part.about), {})
    return with_cells(Tables(setups, cells, features, convergence, about), kept)


def with_cells(tables: Tables, rows: NDArray[np.intp]) -> Tables:
    """Return these cells alone, in this order."""
    features, kept = _follow(tables.features, "cell", rows, len(tables.cells))
    points = _follow(tables.convergence, "feature", kept, len(tables.features))[0]
    return Tables(tables.setups, tables.cells[rows], features, points, tables.about)


def cell_codes(cells: Rows) -> NDArray[np.int64]:
    """One number for each pair of a setup and a seed."""
    return cells["setup"].astype(np.int64) << 32 | cells["seed"]


def _joined(parts: Sequence[Tables], name: str) -> Rows:
    joined = np.concatenate([getattr(part, name) for part in parts])
    if name in PARENTS:
        column, parent = PARENTS[name]
        counts = np.array([len(getattr(part, parent)) for part in parts], np.int32)
        starts = np.cumsum(counts, dtype=np.int32) - counts
        joined[column] += np.repeat(starts, [len(getattr(part, name)) for part in parts])
    return joined


def _follow(
    rows: Rows, column: str, kept: NDArray[np.intp], parents: int
) -> tuple[Rows, NDArray[np.intp]]:
    """Return the rows of the kept parents, pointing at their new places, and where they were."""
    places = np.full(parents, -1, np.int32)
    places[kept] = np.arange(len(kept))
    pointers = places[rows[column]]
    wanted = np.flatnonzero(pointers >= 0)
    wanted = wanted[np.argsort(pointers[wanted], kind="stable")]
    rows = rows[wanted]
    rows[column] = pointers[wanted]
    return rows, wanted
