"""How far a study is, for anybody who can read its folder."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from fcs_hpc.grid.costs import forecast_of
from fcs_hpc.search.kinds import SEARCHES, TERMS
from fcs_hpc.store.files import remove_leftovers, write_whole
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.tables import DONE, FAILED, LEFT, Tables

FORMAT_VERSION = 1
BEAT_SECONDS = 20.0
SILENT_SECONDS = 120.0


class Heartbeat:
    """A small file in which a running driver says how many workers it has."""

    def __init__(self, folder: Folder) -> None:
        self.path = folder.path / ".driver.json"
        self._workers, self._written_at = -1, 0.0

    def __enter__(self) -> None:
        remove_leftovers(self.path)

    def __exit__(self, *error: object) -> None:
        self.path.unlink(missing_ok=True)

    def beat(self, workers: int) -> None:
        if workers != self._workers or time.time() - self._written_at > BEAT_SECONDS:
            self._workers, self._written_at = workers, time.time()
            content = {"format_version": FORMAT_VERSION, "workers": workers, "time": time.time()}
            with suppress(OSError):  # the shards will tell of a full disk
                write_whole(self.path, json.dumps(content).encode(), replace=True)

    def workers(self) -> int | None:
        """None if no driver is running."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            content = json.loads(self.path.read_bytes())
            if time.time() - content["time"] < SILENT_SECONDS:
                return int(content["workers"])
        return None


@dataclass(frozen=True)
class Progress:
    done: int
    failed: int
    left: int
    cpu_seconds: float
    cpu_seconds_left: float
    """An estimate."""

    @classmethod
    def of(cls, tables: Tables) -> Self:
        cells = tables.cells[tables.cells["current"]]
        done, failed, left = (cells["status"] == status for status in (DONE, FAILED, LEFT))
        to_come = forecast_of(tables).seconds()[cells["setup"][left]].sum() if left.any() else 0
        spent = float(cells["cpu_seconds"].sum())
        return cls(int(done.sum()), int(failed.sum()), int(left.sum()), spent, float(to_come))


def setup_text(setup: np.void) -> str:
    """Such as 'gomea-rt h=4 scale=false'."""
    search = (setup["search"] or setup["kind"]).decode()
    ignored = search == TERMS or (search in SEARCHES and SEARCHES[search].own_height)
    height = f"h={setup['height']}" if setup["height"] and not ignored else ""
    return " ".join(filter(None, [search, height, setup["variant"].decode()]))


def cell_text(setup: np.void, seed: int) -> str:
    dataset, learner = setup["dataset"].decode(), setup["learner"].decode()
    return f"{dataset}, {learner}, {setup_text(setup)}, seed {seed}"
