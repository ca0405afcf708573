"""Workers in SLURM jobs, as many as the work is worth.

Dask's own `adapt` judges by the few tasks that it has been given, and never replaces a job that
ended before it connected. So the driver scales the cluster, by its backlog and by squeue.
"""

import logging
import math
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from fcs_hpc.errors import InputError, WorkerError, require
from fcs_hpc.grid import diagnosis, slurm
from fcs_hpc.grid.fleet import Fleet
from fcs_hpc.grid.site import Site
from fcs_hpc.store.files import write_whole

SECONDS_WORTH_A_CORE = 30.0
MOST_SUBMITTED_AT_ONCE = 25
MOST_FALSE_STARTS = 3
POLL_SECONDS = (2.0, 60.0)
"""The controller is asked only while a job has no worker, and less often as nothing changes."""
SECONDS_FOR_STRAYS = 60.0
NO_FAULT_OF_OURS = ("CANCELLED", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL")
FORGOTTEN = slurm.JobStatus("FAILED", "")


class SlurmFleet(Fleet):
    def __init__(
        self, site: Site, folder: Path, workers: int | None, dashboard: str | None
    ) -> None:
        super().__init__(workers, dashboard)
        self.jobqueue = require("dask_jobqueue", "cluster")
        if not shutil.which("sbatch"):
            raise InputError("There is no sbatch here. Without --slurm, the grid runs locally.")
        from fcs_hpc.grid.worker_job import KEYS, LOGS, job_name

        self.site, self.folder = site, folder
        self.name, self.logs, self.keys = job_name(folder), folder / LOGS, folder / KEYS
        self._script = self.logs / "worker.sh"
        self._connected: set[str] = set()
        self._released: set[str] = set()
        self._blocked: set[str] = set()
        self._false_starts = self._lost_submissions = 0
        self._absent: set[str] = set()
        self._changed_at = self._polled_at = self._held_until = 0.0

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        if self.keys.exists():  # the driver before was killed
            shutil.rmtree(self.keys, ignore_errors=True)
            self._end_jobs("RUNNING")
        self._wait_for("COMPLETING")
        try:
            yield
        finally:
            if not self.handing_over:
                self._end_jobs()

    def _end_jobs(self, state: str | None = None) -> None:
        only = [f"--state={state}"] if state else []
        with suppress(slurm.SlurmError):  # without a driver they end anyway, only later
            slurm.call("scancel", f"--user={os.getuid()}", f"--name={self.name}", *only)
        self._wait_for("COMPLETING")

    def _wait_for(self, state: str) -> None:
        """Wait until no job is in this state: their last shards and checkpoints are worth it."""
        deadline = time.monotonic() + SECONDS_FOR_STRAYS
        while time.monotonic() < deadline and any(
            status.state == state for status in (self._statuses() or {}).values()
        ):
            time.sleep(1)

    def _statuses(self) -> dict[str, slurm.JobStatus] | None:
        with suppress(slurm.SlurmError):  # a busy controller is no reason to give up
            return slurm.job_statuses(self.name)
        return None

    def start(self, stack: ExitStack, cells: int, seconds: float) -> Any:
        from fcs_hpc.grid.worker_job import ADDRESS, WorkerJob, job_options, job_script

        self.site = self.site.with_cores(min(self.site.cores, self._cores(cells, seconds)))
        self.logs.mkdir(exist_ok=True)
        script = job_script(self.site, self.folder).encode()
        if not (self._script.exists() and self._script.read_bytes() == script):
            self._end_jobs()  # any that wait in the queue ask for something else
            write_whole(self._script, script, replace=True)
        stack.callback(self._end_jobs, "RUNNING")
        security = self._write_keys(stack)
        host = {} if self.site.interface else {"host": slurm.node_address()}
        try:
            self.cluster = self.jobqueue.SLURMCluster(
                job_cls=WorkerJob,
                security=security,
                scheduler_options=self.scheduler_options | host,
                silence_logs=logging.CRITICAL,
                **job_options(self.site, self.folder),
            )
        except RuntimeError as error:
            raise WorkerError(f"{error} (the site's 'interface' chooses the network)") from None
        write_whole(self.keys / ADDRESS, self.cluster.scheduler_address.encode(), replace=True)
        self._adopt(self._statuses() or {}, known=set())
        return self.cluster

    def _write_keys(self, stack: ExitStack) -> Any:
        """New for each driver, so that the workers of the one before cannot join."""
        from fcs_hpc.grid.worker_job import CERTIFICATE, KEY

        made = self.distributed.Security.temporary()
        self.keys.mkdir(mode=0o700, exist_ok=True)
        stack.callback(shutil.rmtree, self.keys, ignore_errors=True)
        certificate, key = self.keys / CERTIFICATE, self.keys / KEY
        for path, text in ((certificate, made.tls_ca_file), (key, made.tls_worker_key)):
            path.touch(mode=0o600)
            path.write_text(text)
        files = {"tls_ca_file": str(certificate)}
        for role in ("scheduler", "client", "worker"):
            files |= {f"tls_{role}_cert": str(certificate), f"tls_{role}_key": str(key)}
        return self.distributed.Security(require_encryption=True, **files)

    def adapt(self, cells: int, seconds: float, *, release_idle: bool) -> None:
        jobs, busy = self.cluster.sync(self._survey)
        if arrived := busy.keys() - self._connected:
            self._connected |= arrived
            self._false_starts = 0
        absent = [name for name in jobs if name not in busy]
        ended = self._ended(jobs, absent)
        wanted = min(self.site.max_jobs, math.ceil(self._cores(cells, seconds) / self.site.cores))
        spare = [name for name in reversed(absent) if name not in ended]
        spare += [name for name in busy if release_idle and not busy[name]]
        living = len(jobs) - len(ended)
        if spare := spare[: max(0, living - wanted)]:
            self._release([jobs[name].job_id for name in spare if jobs[name].job_id])
        if ended or spare:
            self.cluster.sync(self.cluster.scale_down, ended + spare)
        if living < wanted and time.monotonic() >= self._held_until:
            self.cluster.sync(self._add, [None] * min(wanted - living, MOST_SUBMITTED_AT_ONCE))

    def _release(self, numbers: list[str]) -> None:
        with suppress(slurm.SlurmError):  # they are then found again, and released again
            slurm.call("scancel", *numbers)
            self._released.update(numbers)

    def _cores(self, cells: int, seconds: float) -> int:
        return max(1, min(cells, self.asked or math.ceil(seconds / SECONDS_WORTH_A_CORE)))

    async def _survey(self) -> tuple[dict[str, Any], dict[str, bool]]:
        """Return the jobs by name and, for those with a worker, whether one has a task."""
        jobs = dict(self.cluster.workers)
        names = {job.job_id: name for name, job in jobs.items()}
        busy: dict[str, bool] = {}
        for worker in self.cluster.scheduler.workers.values():
            if name := names.get(_job_of(worker)):
                busy[name] = busy.get(name, False) or bool(worker.processing)
        return jobs, busy

    async def _add(self, numbers: Sequence[str | None]) -> None:
        """Follow the jobs with these numbers. None submits a new one."""
        for number in numbers:
            ((name, spec),) = self.cluster.new_worker_spec().items()
            options = spec["options"] | {"job_id": number}
            self.cluster.worker_spec[name] = spec | {"options": options}
        await self.cluster

    def _adopt(self, statuses: dict[str, slurm.JobStatus], known: set[str]) -> None:
        """Follow the jobs that an earlier driver left, or whose sbatch never answered."""
        living = {job for job, status in statuses.items() if status.state in ("PENDING", "RUNNING")}
        if found := living - known - self._released:
            self.cluster.sync(self._add, sorted(found, key=int))

    def _ended(self, jobs: dict[str, Any], absent: list[str]) -> list[str]:
        """Ask about the jobs without a worker. Raises WorkerError if none will ever have one."""
        now, (least, most) = time.monotonic(), POLL_SECONDS
        if set(absent) != self._absent:
            self._absent, self._changed_at = set(absent), now
        if not absent:
            self.waiting = ""
        pause = min(max(least, (now - self._changed_at) / 4), most)
        if not absent or now - self._polled_at < pause:
            return []
        self._polled_at = now
        if (statuses := self._statuses()) is None:
            self.waiting = "SLURM does not answer"
            return []
        self._adopt(statuses, known={job.job_id for job in jobs.values()})
        found = {name: statuses.get(jobs[name].job_id, FORGOTTEN) for name in absent}
        ended = [name for name in absent if found[name].state in slurm.ENDED]
        self._check_queue(
            {n: one.reason for n, one in found.items() if one.state == "PENDING"}, jobs
        )
        failed = [
            (jobs[name], found[name].state)
            for name in ended
            if name not in self._connected and found[name].state not in NO_FAULT_OF_OURS
        ]
        if failed:
            # While other jobs live, a refusal is most likely a limit on their number.
            self._hold_back(*failed[-1], hopeless=len(ended) == len(jobs))
        return ended

    def _check_queue(self, reasons: dict[str, str], jobs: dict[str, Any]) -> None:
        counts = Counter(reasons.values()).most_common()
        self.waiting = ", ".join(f"{count} queued for {reason}" for reason, count in counts)
        blocked = {name for name in reasons if diagnosis.is_permanent(reasons[name], self.site)}
        # Twice in a row, since SLURM may revise its first reason.
        if blocked and blocked & self._blocked == jobs.keys():
            raise WorkerError(diagnosis.never_starts(counts[0][0], self.site))
        self._blocked = blocked

    def _hold_back(self, job: Any, state: str, hopeless: bool) -> None:
        """Pause the submissions after a job that failed before it connected."""
        (least, most), now = POLL_SECONDS, time.monotonic()
        if job.refusal and job.refusal.passing:
            self.waiting = str(job.refusal)
            self._lost_submissions += 1
            self._held_until = now + min(least * self._lost_submissions, most)
            return
        self._false_starts += hopeless
        self._held_until = now + (least * self._false_starts if hopeless else most)
        if self._false_starts < MOST_FALSE_STARTS:
            return
        if job.refusal:
            raise WorkerError(
                f"SLURM refuses the worker jobs ({job.refusal}). Check the site file."
            )
        raise WorkerError(diagnosis.false_start(state, self._log(job.job_id), self.site))

    def _log(self, job: str) -> Path:
        return self.logs / f"worker-{job}.log"

    def left_in_order(self, worker: Any) -> bool:
        """A site without cgroups ends a job that is over its memory as it ends any other."""
        over = diagnosis.tells_of_memory(self._log(_job_of(worker)))
        return not over and super().left_in_order(worker)

    def killed_for_memory(self, dead: Sequence[Any]) -> bool:
        logs = (self._log(_job_of(worker)) for worker in dead)
        return any(map(diagnosis.tells_of_memory, logs)) or super().killed_for_memory(dead)

    @property
    def memory_advice(self) -> str:
        return diagnosis.change("memory", self.site, "Raise")

    def tidy(self) -> None:
        self._end_jobs()
        for path in (*self.logs.glob("worker-*.log"), self._script):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.logs.rmdir()


def _job_of(worker: Any) -> str:
    """The workers of a job of several cores are called JOB-0, JOB-1 and so on."""
    return str(worker.name).partition("-")[0]
