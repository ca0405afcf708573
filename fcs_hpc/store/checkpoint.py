"""A run's state on disk, as named arrays."""

import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.store import migrate
from fcs_hpc.store.files import write_whole
from fcs_hpc.store.hdf5 import read_array, reading, writing
from fcs_hpc.types import Arrays

KIND = "checkpoint"
FORMAT_VERSION = 3
DEFAULT_INTERVAL = 30.0


class Checkpoint:
    resumes = True
    """Whether its state is that of an earlier start of the program."""

    def __init__(
        self, path: Path, identity: Mapping[str, Any], interval: float = DEFAULT_INTERVAL
    ) -> None:
        """`identity` holds, as JSON values, whatever decides the result: settings and data."""
        self.path, self.identity, self.interval = path, identity, interval
        self.saves = 0
        self._saved_at = time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= self.interval

    def save(self, arrays: Arrays) -> None:
        """The arrays are joined by type, since each HDF5 dataset costs as much as a megabyte."""
        index = [[name, array.dtype.name, array.shape] for name, array in arrays.items()]
        joined = {
            kind: np.concatenate([a.ravel() for a in arrays.values() if a.dtype.name == kind])
            for kind in {array.dtype.name for array in arrays.values()}
        }
        with writing(self.path, KIND, FORMAT_VERSION, replace=True) as file:
            file["identity"] = json.dumps(self.identity)
            file["index"] = json.dumps(index)
            for kind, values in joined.items():
                file[kind] = values
        self.saves += 1
        self._saved_at = time.monotonic()

    def load(self) -> Arrays | None:
        """Return None if there is no checkpoint, and refuse one of another run.

        A retired search has no state to carry on from. Its file is copied before it is replaced.
        """
        if not self.path.exists():
            return None
        identity, arrays = read_checkpoint(self.path, self.identity)
        if migrate.RETIRED in identity:
            check_identity(self.path, identity, {"method": self.identity.get("method")})
            write_whole(kept_path(self.path), self.path.read_bytes(), replace=True)
            return None
        check_identity(self.path, identity, self.identity)
        return arrays

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def kept_path(checkpoint: Path) -> Path:
    return checkpoint.with_name(f"{checkpoint.name}.old")


def read_checkpoint(
    path: Path, wanted: Mapping[str, Any] | None = None
) -> tuple[dict[str, Any], Arrays]:
    """Return its identity and its arrays. `wanted` is the identity that the reader expects."""
    with reading(path, KIND, FORMAT_VERSION, sealed=True) as file:
        index = json.loads(read_array(file, "index"))
        joined = {kind: read_array(file, kind) for kind in {entry[1] for entry in index}}
        arrays = {}
        for name, kind, shape in index:
            values, joined[kind] = np.split(joined[kind], [int(np.prod(shape))])
            arrays[name] = values.reshape(shape)
        identity, version = json.loads(read_array(file, "identity")), file.attrs["format_version"]
        return migrate.checkpoint(int(version), dict(identity), arrays, wanted or {})


def as_array(value: Any) -> NDArray[np.uint8]:
    """A JSON value, in the form that a checkpoint takes."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_array(array: NDArray[Any]) -> Any:
    return json.loads(array.tobytes())


@contextmanager
def restoring() -> Iterator[None]:
    """For the code that checks a checkpoint's arrays, and takes them in."""
    try:
        yield
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        message = f"The checkpoint is damaged ({error}). Delete it to start again."
        raise InputError(message) from None


def check_identity(path: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    wanted = json.loads(json.dumps(wanted))
    differences = [
        "the data differ"
        if name == "data"
        else f"{name.replace('_', '-')} was {stored.get(name)!r} and is now {value!r}"
        for name, value in wanted.items()
        if stored.get(name) != value
    ]
    if differences:
        raise InputError(
            f"Cannot resume from {path}: {'; '.join(differences)}. "
            "Undo the change, or write to another file."
        )
