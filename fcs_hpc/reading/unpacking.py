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
from pathlib import PurePosixPath
from typing import Any

from fcs_hpc.errors import InputError, require
from fcs_hpc.reading.columns import choose
from fcs_hpc.reading.limits import check_bytes
from fcs_hpc.wording import cause_of

MOST_LAYERS, CHUNK_BYTES = 3, 2**22
ZIP = b"PK\x03\x04"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\(\xb5/\xfd": lambda file: require("pyarrow", "formats").CompressedInputStream(file, "zstd"),
}
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)


def unpacked(stream: Any, member: str | int | None) -> tuple[Any, str | int | None]:
    """Return the innermost stream, and `member` again unless it chose a file in an archive."""
    with _refusing_damage():
        for _ in range(MOST_LAYERS):
            head = stream.peek(tarfile.BLOCKSIZE)
            if begins := next((one for one in _DECOMPRESSORS if re.match(one, head)), None):
                stream = _DECOMPRESSORS[begins](stream)
            elif head[257:263] in (b"ustar\0", b"ustar "):
                tar = tarfile.TarFile(fileobj=io.BytesIO(whole(chunks(stream))))
                name, member = _choose([entry.name for entry in tar if entry.isfile()], member)
                stream = tar.extractfile(name)
            elif head.startswith(ZIP):
                archive = zipfile.ZipFile(io.BytesIO(data := whole(chunks(stream))))
                check_bytes(sum(entry.file_size for entry in archive.infolist()))
                names = [name for name in archive.namelist() if not name.endswith("/")]
                if "word/document.xml" in names:
                    raise InputError("It is a Word document, which is not read. Save it as CSV.")
                if _WORKBOOK_MEMBERS.intersection(names) or {n[-4:] for n in names} == {".npy"}:
                    return io.BytesIO(data), member  # it is a format of its own
                name, member = _choose(names, member)
                stream = archive.open(name)
            else:
                break
            stream = io.BufferedReader(stream)
    return stream, member


def chunks(stream: Any, size: int = CHUNK_BYTES) -> Iterator[bytes]:
    with _refusing_damage():
        yield from iter(lambda: stream.read(size), b"")


def whole(parts: Iterable[bytes]) -> bytes:
    """Join them, within the limit on bytes."""
    kept, size = [], 0
    for part in parts:
        check_bytes(size := size + len(part))
        kept.append(part)
    return b"".join(kept)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(
            f"It cannot be unpacked ({cause_of(error)}). Copy or download it again."
        ) from None


def _choose(names: list[str], member: str | int | None) -> tuple[str, str | int | None]:
    # macOS adds a hidden twin of every file.
    names = [name for name in names if not PurePosixPath(name).name.startswith(".")]
    if not names:
        raise InputError("The archive holds no file.")
    if len(names) == 1:
        return names[0], None if member == names[0] else member
    return names[choose(member, names, "file")], None
