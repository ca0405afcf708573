"""HDF5 files that say what they are, and end with a checksum that HDF5 ignores."""

from __future__ import annotations

import errno
import hashlib
import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.hdf5 import SIGNATURE
from fcs_hpc.store.files import write_whole
from fcs_hpc.wording import cause_of

if TYPE_CHECKING:
    import h5py

SEAL = b"fcs-hpc sha256 "
SPARE_MARK = b"fcs-hpc spare shard "
SEAL_BYTES = len(SEAL) + hashlib.sha256().digest_size
FILE_SYSTEM_FAULTS = (errno.EACCES, errno.EIO, errno.ESTALE)
FEWEST_BYTES_COMPRESSED = 100_000
MOST_EXPANSION = 1100
"""gzip shrinks nothing more than 1,032 times, so an array that claims more is damaged."""


class DamagedError(InputError):
    """The file's bytes are not those that were written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause}). Restore it, or remove it and start again.")


@contextmanager
def writing(
    path: Path, kind: str, version: int, *, replace: bool, appendix: bytes = b""
) -> Iterator[h5py.File]:
    """Build the file in memory: HDF5 itself copes badly with a full disk and with NFS locks.

    An `appendix` follows the image and its checksum, and then comes the checksum of the whole.
    """
    import h5py

    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        file.attrs.update(format=f"fcs-hpc {kind}", format_version=version)
        yield file
    image.seek(0, io.SEEK_END)
    if appendix:
        image.write(SEAL + hashlib.sha256(image.getbuffer()).digest() + appendix)
    image.write(SEAL + hashlib.sha256(image.getbuffer()).digest())
    write_whole(path, image.getbuffer(), replace=replace)


@contextmanager
def reading(
    path: Path, kind: str | None, version: int = 0, *, sealed: bool = False
) -> Iterator[h5py.File]:
    """Open one of our files, of this kind and at most this version, or of any kind for None.

    Without `sealed`, the checksum may be absent, as after h5repack or h5py's mode "r+". Whatever
    goes wrong inside the block becomes one message that the file is damaged.
    """
    import h5py

    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    # Through Python's file, HDF5 takes no lock, and sees the bytes that were checked.
    with path.open("rb") as stream:
        has_seal = _has_seal(path, stream)
        if sealed and not has_seal:
            raise DamagedError(path, "its checksum is missing")
        stream.seek(0)
        if stream.read(len(SIGNATURE)) != SIGNATURE:
            raise InputError(f"{path} is not a file that fcs-hpc wrote, or its start is damaged.")
        try:
            with h5py.File(stream, "r") as file:
                _check_format(path, file, kind, version)
                yield file
        except InputError:
            raise
        except (OSError, LookupError, ValueError, TypeError, AttributeError, RuntimeError,
                OverflowError) as error:  # fmt: skip
            if getattr(error, "errno", None) in FILE_SYSTEM_FAULTS:
                raise
            raise DamagedError(path, cause_of(error)) from error
    if kind and not has_seal:
        warnings.warn(f"{path} was changed by another program: its checksum is gone.", stacklevel=1)


def _has_seal(path: Path, stream: BinaryIO) -> bool:
    """HDF5 notices little damage by itself, and may crash on some."""
    left = stream.seek(max(0, stream.seek(0, io.SEEK_END) - SEAL_BYTES))
    seal, digest = stream.read(), hashlib.sha256()
    if not seal.startswith(SEAL):
        return False
    stream.seek(0)
    while block := stream.read(min(left, 1 << 20)):
        digest.update(block)
        left -= len(block)
    if seal != SEAL + digest.digest():
        raise DamagedError(path, "its checksum is wrong")
    return True


def _check_format(path: Path, file: h5py.File, kind: str | None, version: int) -> None:
    found = str(file.attrs.get("format", ""))
    if not found.startswith("fcs-hpc "):
        raise InputError(f"{path} is not a file that fcs-hpc wrote.")
    if kind is None:
        return
    if found != f"fcs-hpc {kind}":
        raise InputError(f"{path} holds a {found.removeprefix('fcs-hpc ')}, not a {kind}.")
    if (stored := int(file.attrs["format_version"])) > version:
        raise InputError(
            f"{path} has format version {stored}, and this fcs-hpc reads up to {version}. "
            "Upgrade fcs-hpc."
        )


def kind_of(path: Path) -> str:
    """A damaged file that has spare shards is a study, whose reader takes what is intact."""
    try:
        with reading(path, None) as file:
            return str(file.attrs["format"]).removeprefix("fcs-hpc ")
    except DamagedError:
        if SPARE_MARK in path.read_bytes():
            return "study"
        raise


def write_array(file: h5py.File, name: str, values: NDArray[Any]) -> None:
    """A large one is compressed, with the filters that every HDF5 library has."""
    large = values.nbytes >= FEWEST_BYTES_COMPRESSED
    file.create_dataset(name, data=values, shuffle=large, compression=1 if large else None)


def describe(file: h5py.File, descriptions: Mapping[str, str]) -> None:
    """Give each dataset the first description whose pattern matches its path."""
    import h5py

    def attach(name: str, item: Any) -> None:
        texts = (text for pattern, text in descriptions.items() if fnmatchcase(name, pattern))
        if isinstance(item, h5py.Dataset) and (text := next(texts, None)):
            item.attrs.setdefault("description", text)

    file.visititems(attach)


def read_array(group: h5py.Group, name: str) -> Any:
    """Read an array that lies in the file itself, and that the file is large enough to hold."""
    import h5py

    item = group
    for part in name.split("/"):
        if not isinstance(item.get(part, getlink=True), h5py.HardLink):
            raise ValueError(f"{name} is missing")
        item = item[part]
    if (
        item.is_virtual
        or item.external
        or item.nbytes > MOST_EXPANSION * item.file.id.get_filesize()
    ):
        raise ValueError(f"{name} is not stored in the file")
    return item.asstr()[()] if h5py.check_string_dtype(item.dtype) else item[()]


def read_numbers(file: h5py.File, name: str, *shape: int) -> Any:
    values = np.asarray(read_array(file, name), dtype=np.float64)
    expect(values.shape == shape and bool(np.isfinite(values).all()), name)
    return values


def expect(holds: bool, name: str) -> None:
    if not holds:
        raise ValueError(f"impossible {name}")


def storable(text: str) -> str:
    """HDF5 strings hold neither NUL nor the stray bytes of a file name."""
    return text.replace("\0", " ").encode(errors="replace").decode()
