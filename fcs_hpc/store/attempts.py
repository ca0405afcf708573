"""How a result was computed: one record for each start of its command. No seed decides these."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fcs_hpc.store.checkpoint import Checkpoint, as_array, from_array, restoring
from fcs_hpc.store.hdf5 import read_array, reading, storable
from fcs_hpc.types import Arrays

if TYPE_CHECKING:
    import h5py

GROUP = "attempts"


def _count(value: Any) -> int:
    """It has to fit the result's file."""
    return int(np.int64(value))


class Attempt(NamedTuple):
    command: str
    started: str
    host: str
    job: str
    ranks: int
    threads: int
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    busy: float

    @classmethod
    def of(cls, values: Sequence[Any]) -> Attempt:
        kinds: tuple[Any, ...] = (str, str, str, str, _count, _count, float, float, float, float)
        return cls._make(kind(value) for kind, value in zip(kinds, values, strict=True))


DESCRIPTIONS = {
    "command": "the command line",
    "started": "when it began, in ISO 8601",
    "host": "the machine of rank 0",
    "job": "the number of its SLURM job, or nothing",
    "ranks": "how many MPI ranks it had; 1 without MPI",
    "threads": "the threads of each rank",
    "seconds": "its wall time, up to its last checkpoint if it was stopped or killed",
    "cpu_seconds": "its CPU time, over all ranks",
    "peak_megabytes": "the most resident memory of any one rank",
    "busy": "the share of the searches' time in which the workers computed",
}


class RecordingCheckpoint(Checkpoint):
    """Also carries the attempts so far."""

    def __init__(
        self, path: Path, identity: Mapping[str, Any], interval: float, now: Callable[[], Attempt]
    ) -> None:
        super().__init__(path, identity, interval)
        self._now = now
        self._earlier: list[Attempt] = []

    @property
    def attempts(self) -> list[Attempt]:
        return [*self._earlier, self._now()]

    def save(self, arrays: Arrays) -> None:
        super().save(arrays | {GROUP: as_array(self.attempts)})

    def load(self) -> Arrays | None:
        if arrays := super().load():
            self._earlier = attempts_in(arrays)
            arrays.pop(GROUP, None)
        return arrays


def attempts_in(arrays: Arrays) -> list[Attempt]:
    with restoring():
        return [*map(Attempt.of, from_array(arrays[GROUP]))] if GROUP in arrays else []


def write_attempts(file: h5py.File, attempts: Sequence[Attempt]) -> None:
    import h5py

    for name, values in zip(Attempt._fields, zip(*attempts, strict=True), strict=False):
        data: Any = values
        if isinstance(values[0], str):
            data = np.array([*map(storable, values)], dtype=h5py.string_dtype())
        dataset = file.create_dataset(f"{GROUP}/{name}", data=data)
        dataset.attrs["description"] = f"For each start of the command: {DESCRIPTIONS[name]}"


def read_attempts(path: Path) -> list[Attempt]:
    """It is empty for a result that has no such records, as one that no command wrote."""
    with reading(path, None) as file:
        if GROUP not in file:
            return []
        columns = (read_array(file, f"{GROUP}/{name}") for name in Attempt._fields)
        return [*map(Attempt.of, zip(*columns, strict=True))]
