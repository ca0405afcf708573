"""Loaded into each Dask worker, which then saves its cell before it goes."""

from __future__ import annotations

import asyncio
import importlib
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fcs_hpc.grid import oom

if TYPE_CHECKING:
    from fcs_hpc.grid.bundle import Outcome
    from fcs_hpc.grid.setup import Cell
    from fcs_hpc.store.folder import Folder

SAVING_SECONDS = 5.0
SECONDS_TO_FIND_THE_DRIVER = 60

_closing = threading.Event()
_busy = threading.Lock()


def dask_setup(worker: Any) -> None:
    def close(number: int, frame: Any) -> None:
        _closing.set()
        worker.loop.add_callback(worker.close, nanny=False, reason="terminated")

    def give_up_if_alone() -> None:
        if worker.status.name == "init":
            print(
                "fcs-hpc: Timed out trying to connect to the driver.", file=sys.stderr, flush=True
            )
            os._exit(1)

    # SLURM sends SIGTERM at the end of the walltime. Ctrl-C is the driver's business.
    signal.signal(signal.SIGTERM, close)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Now, so that no clock of Dask's or ours runs while the file system takes its time.
    importlib.import_module("fcs_hpc.grid.bundle")
    worker.loop.call_later(SECONDS_TO_FIND_THE_DRIVER, give_up_if_alone)
    worker.startup_information[oom.KILLS] = lambda worker: oom.kills()


async def dask_teardown(worker: Any) -> None:
    _closing.set()
    await asyncio.to_thread(_busy.acquire, timeout=SAVING_SECONDS)


def run_bundle(folder: Folder, interval: float, cells: Sequence[Cell]) -> list[Outcome]:
    from fcs_hpc.grid.bundle import Bundle

    with _busy:
        return Bundle(folder, interval, lambda: signal.SIGTERM * _closing.is_set()).run(cells)
