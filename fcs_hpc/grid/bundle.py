"""What a worker does with a bundle of cells. Doing one twice is harmless."""

import errno
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fcs_hpc.engine import Engine, Stopped, Watcher
from fcs_hpc.errors import InputError, one_line
from fcs_hpc.grid.methods import COMPUTE
from fcs_hpc.grid.setup import Cell, Data, Setup
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.settings import Settings
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.records import one_cell
from fcs_hpc.store.tables import Tables, merge
from fcs_hpc.table import Dataset
from fcs_hpc.types import Arrays

BUNDLE_SECONDS = 3.0
"""About the most finished work that is not yet on disk."""
MOST_CACHED_VALUES = 20_000_000
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

_datasets: dict[Data, Dataset] = {}


class Outcome(NamedTuple):
    cpu_seconds: float
    error: str


@dataclass
class _Listener(Watcher):
    stopping: Callable[[], int]
    on_progress: Callable[[], None]

    def stop_signal(self) -> int:
        return self.stopping()

    def progress(self, done: float, total: float, status: str) -> None:
        self.on_progress()


class _TimedCheckpoint(Checkpoint):
    """Carries the CPU time of earlier attempts. A damaged one counts as absent."""

    def __init__(self, path: Path, cell: Cell, interval: float) -> None:
        settings = cell.settings.describe() if isinstance(cell.settings, Settings) else {}
        super().__init__(path, {"cell": path.name, **settings}, interval)
        self._began = time.process_time()

    @property
    def cpu_seconds(self) -> float:
        return time.process_time() - self._began

    def save(self, arrays: Arrays) -> None:
        super().save(arrays | {"cpu_seconds": np.array(self.cpu_seconds)})

    def load(self) -> Arrays | None:
        try:
            arrays = super().load()
        except InputError:
            return None
        if arrays:
            self._began -= float(arrays.pop("cpu_seconds"))
        return arrays


class _SparingEngine(Engine):
    """Saves after each feature only where a feature is worth a file."""

    def save(self, snapshot: Callable[[], Arrays]) -> None:
        checkpoint = self.checkpoint
        if isinstance(checkpoint, _TimedCheckpoint) and (
            checkpoint.due or checkpoint.cpu_seconds >= BUNDLE_SECONDS or self.watcher.stop_signal()
        ):
            super().save(snapshot)


class Bundle:
    """Computes cells in order, and writes them to shards as it goes."""

    def __init__(self, folder: Folder, interval: float, stopping: Callable[[], int]) -> None:
        self.folder, self.interval, self.stopping = folder, interval, stopping
        self._unwritten: dict[Cell, Tables] = {}
        self._written_at = time.monotonic()

    def run(self, cells: Sequence[Cell]) -> list[Outcome]:
        """Return an outcome for the first cells: for all, unless it was stopped or took long."""
        outcomes: list[Outcome] = []
        deadline = time.monotonic() + 2 * BUNDLE_SECONDS
        try:
            for cell in cells:
                if self.stopping() or time.monotonic() > deadline:
                    break
                self._write_if_due()
                outcomes.append(self._compute(cell))
        except Stopped:
            pass
        finally:
            self._write()
        return outcomes

    def _compute(self, cell: Cell) -> Outcome:
        outcome: Tables | str
        checkpoint = None
        try:
            dataset = cached_dataset(cell.setup.data)
            _load_library(cell.setup)
            checkpoint = _TimedCheckpoint(checkpoint_path(self.folder, cell), cell, self.interval)
            watcher = _Listener(self.stopping, self._write_if_due)
            engine = _SparingEngine(watcher=watcher, checkpoint=checkpoint)
            with single_threaded_blas():
                outcome = COMPUTE[cell.setup.kind](cell, dataset, engine, self.folder)
        except Stopped:
            raise
        except MemoryError:
            outcome = "It ran out of memory. Give each worker more."
        except Exception as error:
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise
            outcome = str(error) if isinstance(error, InputError) else one_line(error)
        seconds = checkpoint.cpu_seconds if checkpoint else 0.0
        self._unwritten[cell] = one_cell(cell.setup.row, cell.seed, outcome, seconds)
        return Outcome(seconds, outcome if isinstance(outcome, str) else "")

    def _write_if_due(self) -> None:
        if time.monotonic() - self._written_at > 1.5 * BUNDLE_SECONDS:
            self._write()

    def _write(self) -> None:
        if self._unwritten:
            self.folder.add_shard(merge(list(self._unwritten.values())))
            for cell, tables in self._unwritten.items():
                if not tables.cells["error"][0]:
                    checkpoint_path(self.folder, cell).unlink(missing_ok=True)
            self._unwritten = {}
        self._written_at = time.monotonic()


def checkpoint_path(folder: Folder, cell: Cell) -> Path:
    return folder.checkpoint(cell.setup.key, cell.seed)


def _load_library(setup: Setup) -> None:
    """Its import is no part of a cell's time."""
    if isinstance(setup.settings, Settings):
        setup.settings.learner_config(setup.data.task).load_library()


def cached_dataset(data: Data) -> Dataset:
    if data not in _datasets:
        if sum(other.rows * other.columns for other in _datasets) > MOST_CACHED_VALUES:
            _datasets.clear()
        dataset = data.source.load(data.reading)
        if dataset.digest() != data.digest:
            raise InputError(f"{data.source.location} has changed since the grid started.")
        _datasets[data] = dataset
    return _datasets[data]
