"""The Dask workers that a driver commands, and those on this machine in particular."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from fcs_hpc.errors import WorkerError, require
from fcs_hpc.grid import oom
from fcs_hpc.grid.scratch import scratch_folder
from fcs_hpc.grid.slurm import LOOPBACK
from fcs_hpc.pools.base import available_cpus

PRELOAD = "fcs_hpc.grid.worker"
SECONDS_WORTH_A_PROCESS = 5.0
MOST_SECONDS_WITHOUT_WORKERS = 300.0

DASK_SETTINGS = {
    # The driver decides what becomes of a lost task.
    "distributed.scheduler.allowed-failures": 0,
    "distributed.comm.timeouts.connect": "60s",
    # TLS does not cover HTTP, and other users of a node can reach its loopback.
    "distributed.worker.http.routes": [],
    # Dask's watching of itself costs several percent of a core in each process.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "2s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    # With Dask's threshold, every search gives its memory back and faults it in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


class Fleet:
    """Workers are single-threaded processes, and all their connections use TLS."""

    def __init__(self, workers: int | None, dashboard: str | None) -> None:
        """Without a number of workers, the fleet has as many as the work is worth."""
        self.distributed = require("distributed", "cluster")
        require("cryptography", "cluster")
        self.asked, self.dashboard = workers, dashboard
        self.cluster: Any = None
        self.handing_over = False
        """Whether workers that have not started yet are left to the next driver."""
        self.waiting = ""
        """Why there is no worker, if that is known."""

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        """Deal with the workers that an earlier driver of this folder left, and then with ours."""
        yield

    def start(self, stack: ExitStack, cells: int, seconds: float) -> Any:
        """Return a cluster for this much work."""
        raise NotImplementedError

    def adapt(self, cells: int, seconds: float, *, release_idle: bool) -> None:
        """Suit the number of workers to the work that is left. Called often."""

    def tidy(self) -> None:
        """Remove the logs of a study that has ended well."""

    @contextmanager
    def running(self, cells: int, seconds: float) -> Iterator[Any]:
        """Yield a client."""
        import dask

        routes: dict[str, Any] = {} if self.dashboard else {"distributed.scheduler.http.routes": []}
        with ExitStack() as stack:
            scratch = {"temporary-directory": str(stack.enter_context(scratch_folder()))}
            stack.enter_context(dask.config.set(DASK_SETTINGS | routes | scratch))
            self.cluster = stack.enter_context(self.start(stack, cells, seconds))
            client = self.distributed.Client(
                self.cluster, set_as_default=False, direct_to_workers=False
            )
            yield stack.enter_context(client)

    @property
    def scheduler_options(self) -> dict[str, Any]:
        address = self.dashboard or f"{LOOPBACK}:0"
        return {"dashboard": bool(self.dashboard), "dashboard_address": address}

    @property
    def workers(self) -> int:
        return len(self.cluster.scheduler.running)

    def left_in_order(self, worker: Any) -> bool:
        """Whether a lost worker was asked to go, and did not crash."""

        async def actions() -> list[Any]:
            events = self.cluster.scheduler.get_events(worker.address)
            return [event.get("action") for _, event in events if isinstance(event, dict)]

        return "closing-worker" in self.cluster.sync(actions)

    def killed_for_memory(self, dead: Sequence[Any]) -> bool:
        """Whether a kernel counted a kill for memory between one of these workers and a later."""

        async def living() -> list[Any]:
            return list(self.cluster.scheduler.workers.values())

        return any(
            later.host == worker.host and later.extra[oom.KILLS] > worker.extra[oom.KILLS]
            for later in [*dead, *self.cluster.sync(living)]
            for worker in dead
        )

    @property
    def memory_advice(self) -> str:
        return "Use fewer --workers, or a machine with more."


class LocalFleet(Fleet):
    _manned_at = math.inf

    def adapt(self, cells: int, seconds: float, *, release_idle: bool) -> None:
        """Dask replaces a process that dies, unless the new one cannot start."""
        if self.workers:
            self._manned_at = time.monotonic()
        elif time.monotonic() - self._manned_at > MOST_SECONDS_WITHOUT_WORKERS:
            raise WorkerError("Every worker has died. The same command carries on.")

    def start(self, stack: ExitStack, cells: int, seconds: float) -> Any:
        worthwhile = min(available_cpus(), math.ceil(seconds / SECONDS_WORTH_A_PROCESS))
        return self.distributed.LocalCluster(
            n_workers=max(1, min(cells, self.asked or worthwhile)),
            threads_per_worker=1,
            processes=True,
            memory_limit=0,
            host=LOOPBACK,
            security=True,
            dashboard_address=None,
            scheduler_kwargs=self.scheduler_options,
            worker_dashboard_address=f"{LOOPBACK}:0",
            preload=[PRELOAD],
            silence_logs=logging.CRITICAL,
        )
