"""Loaded into workers in place of fcs_hpc.grid.worker: the random searches of seed 1 go wrong."""

import os
import signal
from pathlib import Path

from fcs_hpc.grid import oom
from fcs_hpc.grid.methods import COMPUTE
from fcs_hpc.grid.worker import dask_setup, dask_teardown  # noqa: F401

search = COMPUTE["search"]
oom.COUNTERS = Path(os.environ.get("COUNTERS", os.devnull))


def faulty_search(cell, dataset, *rest):
    if (cell.settings.search, cell.seed) == ("random", 1):
        if dataset.name == "wine":
            raise ZeroDivisionError("as planned")
        if counters := os.environ.get("COUNTERS"):  # as the kernel does when memory runs out
            Path(counters).write_text(f"oom_kill {oom.kills() + 1}\n")
        os.kill(os.getpid(), signal.SIGKILL)
    return search(cell, dataset, *rest)


COMPUTE["search"] = faulty_search
