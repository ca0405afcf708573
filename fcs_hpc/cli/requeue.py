"""A SLURM job that stops in time, and puts itself back in the queue."""

import math
import os
import signal
import time

from fcs_hpc.cli.console import Console
from fcs_hpc.grid import slurm
from fcs_hpc.pools.launcher import slurm_job

MARGIN_SECONDS, MARGIN_SHARE = 120.0, 0.3
"""A job stops this long before its limit, or this share of its time if that is less."""


class JobConsole(Console):
    """Reports SIGUSR1 near the job's limit. SLURM's own --signal may come a minute early, and so
    at once in a short job."""

    def __init__(self, quiet: bool, requeue: bool) -> None:
        super().__init__(quiet)
        self._job = slurm_job() if requeue else None
        self.requeued = False
        seconds = math.inf
        try:
            seconds = (slurm.seconds_left(self._job) if self._job else None) or math.inf
        except slurm.SlurmError as error:
            self.warn(f"The job's time limit is unknown, so it will not stop before it: {error}")
        self._deadline = time.monotonic() + seconds - min(MARGIN_SECONDS, MARGIN_SHARE * seconds)

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def stop_signal(self) -> int:
        return super().stop_signal() or signal.SIGUSR1 * self.out_of_time

    def requeue_after(self, stop_signal: int) -> bool:
        """Requeue the job, unless the signal was meant to end it. Return whether it is back."""
        if not self._job:
            return False
        try:
            if stop_signal == signal.SIGTERM and slurm.is_preempted(self._job):
                # Before 24.05, SLURM does not requeue a job that ends within its grace time.
                self.log("The job was preempted.")
            elif stop_signal != signal.SIGUSR1:
                return False
            self._requeue(self._job)
        except slurm.SlurmError as error:
            self.warn(f"SLURM does not requeue it: {error}")
        return self.requeued

    def requeue_with_memory(self, megabytes: int) -> bool:
        """Come back with this much, if the job has less. Return whether it is back in the queue."""
        given = slurm.job_megabytes()
        if not self._job or given is None or given >= megabytes:
            return False
        self.log(f"The driver may need {megabytes:,} MB, and its job has {given:,} MB.")
        try:
            # A later start means that SLURM has not granted it.
            if os.environ.get("SLURM_RESTART_COUNT", "0") == "0":
                self._requeue(self._job)
                slurm.insist(
                    "scontrol", "update", f"JobId={self._job}", f"MinMemoryNode={megabytes}"
                )
                return True
        except slurm.SlurmError as error:
            self.warn(f"SLURM does not change it: {error}")
        self.warn(f"If it is killed, submit it again with sbatch --mem={megabytes}M.")
        return self.requeued

    def _requeue(self, job: str) -> None:
        self.log(f"Requeueing job {job}, which will carry on.")
        slurm.insist("scontrol", "requeue", job)
        self.requeued = True
