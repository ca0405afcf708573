"""A file's bytes, out of any compression or archive. Content decides, never the file's name."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from fcs_hpc.errors import InputError, require
from fcs_hpc.reading.columns import choose
from fcs_hpc.reading.limits import check_bytes
from fcs_hpc.wording import cause_of

PIECE_BYTES = 2**22
PIECES_KEPT_UNCOUNTED = 32
MOST_LAYERS = 3
ZIP = b"PK\x03\x04"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_TAR = re.compile(rb".{257}ustar[\0 ]", re.S)
_BZIP2 = re.compile(rb"BZh\d(1AY&SY|\x17rE8P)")
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


def joined(pieces: Iterable[bytes]) -> bytes:
    return b"".join(_within_limit(pieces))


def unpacked(data: bytes, member: str | int | None) -> tuple[bytes, str | int | None]:
    """The innermost content; and `member` again, unless it chose a file in an archive."""
    with refusing_damage():
        for _ in range(MOST_LAYERS):
            if opener := decompressor(data):
                data = _inflate(opener, data)
            elif _TAR.match(data):
                data, member = _from_tar(data, member)
            elif data.startswith(ZIP) and not _is_document(data):
                data, member = _from_zip(data, member)
    return data, member


def is_packed(head: bytes) -> bool:
    return bool(decompressor(head) or _TAR.match(head) or head.startswith(ZIP))


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(
            f"It cannot be unpacked ({cause_of(error)}). Copy or download it again."
        ) from None


def decompressor(data: bytes) -> Callable[[BinaryIO], Any] | None:
    if data.startswith(b"\x1f\x8b"):
        return gzip.open
    if _BZIP2.match(data):
        return bz2.open
    if data.startswith(b"\xfd7zXZ\0"):
        return lzma.open
    if data.startswith(b"\x28\xb5\x2f\xfd"):
        return lambda file: require("pyarrow", "formats").CompressedInputStream(file, "zstd")
    return None


def _pieces(stream: Any) -> Iterator[bytes]:
    return _within_limit(iter(lambda: stream.read(PIECE_BYTES), b""))


def _within_limit(pieces: Iterable[bytes]) -> Iterator[bytes]:
    total = 0
    for piece in pieces:
        total += len(piece)
        check_bytes(total)
        yield piece


def _inflate(opener: Callable[[io.BytesIO], Any], data: bytes) -> bytes:
    """Large content is measured before it is kept, so that a refusal takes no memory."""
    with opener(io.BytesIO(data)) as stream:
        pieces = _pieces(stream)
        head = list(islice(pieces, PIECES_KEPT_UNCOUNTED))
        rest = sum(map(len, pieces))
    if not rest:
        return b"".join(head)
    with opener(io.BytesIO(data)) as stream:
        return stream.read(sum(map(len, head)) + rest)


def _is_document(data: bytes) -> bool:
    """Whether a zip file is a format of its own: a workbook, or NumPy's arrays."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
        names = archive.namelist()
    if "word/document.xml" in names:
        raise InputError("It is a Word document, which is not read. Save the table as CSV.")
    return not _WORKBOOK_MEMBERS.isdisjoint(names) or {name[-4:] for name in names} == {".npy"}


def _from_zip(data: bytes, member: str | int | None) -> tuple[bytes, str | int | None]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        name, member = _choose([n for n in archive.namelist() if not n.endswith("/")], member)
        with archive.open(name) as stream:
            return stream.read(archive.getinfo(name).file_size), member


def _from_tar(data: bytes, member: str | int | None) -> tuple[bytes, str | int | None]:
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        files = {entry.name: entry for entry in archive if entry.isfile()}
        name, member = _choose(list(files), member)
        check_bytes(files[name].size)
        return b"".join(_pieces(archive.extractfile(files[name]))), member


def _choose(names: list[str], member: str | int | None) -> tuple[str, str | int | None]:
    # macOS adds a hidden twin of every file.
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if not names:
        raise InputError("The archive holds no file.")
    if len(names) == 1:
        return names[0], None if member == names[0] else member
    return names[choose(member, names, "file")], None
