"""Ends a job, with a message and a failing status, when one of its ranks dies or never joins.

No launcher is sure to: each may let the other ranks wait, and MPICH's may report success.
"""

import mmap
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from fcs_hpc.pools.launcher import Launch

JOINING_SECONDS = 600
"""MPI_Init waits for ever for a rank that has ended. A busy file system may take minutes."""
HEAD_START_SECONDS = 30
"""Rank 0 gives up this much sooner, so that there is one message."""
LAUNCHER_SECONDS = 10
JOINING, AT_WORK, LEAVING = range(3)


class Guard:
    """Under a known launcher, this process stays behind to watch, and only its child returns."""

    def __init__(self, launch: Launch, passed_on: Iterable[int]) -> None:
        self._launch = launch
        self._stage = mmap.mmap(-1, 1)  # shared with the child
        self._stage[0] = JOINING
        known = launch.slurm_step or launch.by_hydra or launch.by_open_mpi or launch.by_gforker
        if known and (child := os.fork()):
            self._watch(child, passed_on)

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Inside, even a plain exit is a death: a library may call exit()."""
        self._stage[0] = AT_WORK
        try:
            yield
        finally:
            self._stage[0] = LEAVING

    def _watch(self, child: int, passed_on: Iterable[int]) -> NoReturn:
        def pass_on(number: int, frame: object) -> None:
            with suppress(ProcessLookupError):
                os.kill(child, number)

        def give_up(number: int, frame: object) -> None:
            if self._stage[0] == JOINING:
                pass_on(signal.SIGKILL, frame)
                self._end_job(
                    f"waited {patience} s for the others to start. Check that every node has the "
                    "same environment, with mpi4py and an MPI library.",
                    status=1,
                )

        def quit_with_child(number: int, frame: object) -> None:
            pass_on(signal.SIGKILL, frame)
            os._exit(128 + number)

        # gforker ends a job with SIGQUIT, and reports success for a rank that dies of a signal.
        signal.signal(signal.SIGQUIT, quit_with_child)
        for number in passed_on:
            signal.signal(number, pass_on)
        patience = JOINING_SECONDS + HEAD_START_SECONDS * bool(self._launch.rank)
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(patience)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        signal.alarm(0)
        if status >= 0 and self._stage[0] != AT_WORK:
            os._exit(status)
        cause = signal.strsignal(-status) if status < 0 else f"Exit status {status}"
        hint = " It may have run out of memory." * (status == -signal.SIGKILL)
        self._end_job(f"died: {cause}.{hint}", 128 - status if status < 0 else status or 1)

    def _end_job(self, reason: str, status: int) -> NoReturn:
        with suppress(OSError):
            print(f"fcs-hpc: Rank {self._launch.rank} {reason}", file=sys.stderr, flush=True)
        if step := self._launch.slurm_step:
            with suppress(OSError):
                subprocess.run(["scancel", step], stdin=subprocess.DEVNULL)
        elif self._launch.by_hydra:
            # Only a death by signal is sure to make MPICH's mpirun end the other ranks. It gives
            # each rank a process group, which takes in a wrapper script and a learner's children.
            os.killpg(0, signal.SIGKILL)
        elif self._launch.by_gforker:
            # It passes this on to every rank, this one too. If it saw an exit before that, it would
            # send SIGINT, which looks like Ctrl-C.
            signal.signal(signal.SIGQUIT, lambda *_: os._exit(status))
            os.kill(os.getppid(), signal.SIGQUIT)
            time.sleep(LAUNCHER_SECONDS)
        os._exit(status)
