"""Files that appear whole or not at all, and locks."""

import errno
import fcntl
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fcs_hpc.errors import InputError

TEMPORARY_SUFFIX = ".partial"


def write_whole(path: Path, content: bytes | memoryview, *, replace: bool) -> None:
    """Write, sync, rename. Without `replace`, an existing file raises FileExistsError."""
    write_pieces(path, [content], replace=replace)


def write_pieces(path: Path, pieces: Iterable[bytes | memoryview], *, replace: bool) -> None:
    """As `write_whole`. If making a piece fails, nothing is left."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(6)}{TEMPORARY_SUFFIX}")
    try:
        with temporary.open("xb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        _publish(temporary, path, replace)
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _publish(temporary: Path, path: Path, replace: bool) -> None:
    if replace or not _linked(temporary, path):
        os.replace(temporary, path)
    with suppress(OSError):  # not every file system can sync a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _linked(temporary: Path, path: Path) -> bool:
    """A hard link is refused if the name is taken. Some file systems have no links."""
    try:
        os.link(temporary, path)
    except OSError:
        if not path.exists():
            return False
        if not path.samefile(temporary):  # NFS may refuse a link that it has just made
            raise FileExistsError(errno.EEXIST, "it exists already") from None
    return True


def remove_leftovers(path: Path) -> None:
    """Delete what killed writers of `path` left behind. Call it only while holding its lock."""
    for other in path.parent.iterdir():
        if other.name.endswith(TEMPORARY_SUFFIX) and other.name[1:].rsplit(".", 2)[0] == path.name:
            other.unlink(missing_ok=True)


@contextmanager
def exclusive(lock: Path, busy: str) -> Iterator[None]:
    """Hold a lock that ends with the process; raise InputError(busy) if another process has it."""
    while True:
        file = lock.open("a")
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # on GPFS, flock is one node's
        except (BlockingIOError, PermissionError):
            file.close()
            raise InputError(busy) from None
        except OSError:  # a network file system may be mounted without locks
            break
        with suppress(FileNotFoundError):  # its last holder may just have removed it
            if os.path.samestat(lock.stat(), os.fstat(file.fileno())):
                break
        file.close()
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)
        file.close()
