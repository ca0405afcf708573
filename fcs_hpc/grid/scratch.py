"""A grid's temporary folder. It holds a lock, by which the next grid knows one left behind."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fcs_hpc.errors import InputError
from fcs_hpc.store.files import exclusive

PREFIX, LOCK = "fcs-hpc-grid-", "lock"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # TMPDIR may be shared among nodes, whose locks need not see each other.
    prefix = f"{PREFIX}{os.uname().nodename}-"
    for lock in Path(tempfile.gettempdir()).glob(f"{prefix}????????/{LOCK}"):
        with suppress(OSError, InputError):
            if lock.parent.lstat().st_uid == os.getuid():
                with exclusive(lock, "in use"):
                    shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as folder,
        exclusive(Path(folder, LOCK), f"{folder} is in use. Run the same command again."),
    ):
        yield Path(folder)
