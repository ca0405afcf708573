"""Rank 0's view of the ranks, as a pool."""

import time
from itertools import count
from typing import Any

import numpy as np

from fcs_hpc.errors import WorkerError
from fcs_hpc.pools.base import Done, Job
from fcs_hpc.pools.mpi import messages
from fcs_hpc.pools.mpi.world import LOST, World
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.pools.usage import Usage
from fcs_hpc.types import Arrays

MOST_RANKS_WITH_WORKING_MASTER = 16
"""In a larger world, the master's answers matter more than its share of the work."""
QUICK_SECONDS = 0.05
"""A rank whose last task was this quick gets its next one early, to hide the round trip."""
SHORTEST_SLEEP, LONGEST_SLEEP = 5e-5, 3e-3
CLOSING_SECONDS = 10
BUSY = 1 << 30


class RankPool:
    def __init__(self, world: World, threads: int = 1) -> None:
        self._world = world
        self.threads = threads
        """For each rank."""
        self.stop_signal = 0
        self.usages = [Usage()] * (world.size - 1)
        """Of the other ranks, at their last answers."""
        self._local = ThreadPool()
        self._tickets = count()
        self._tasks: dict[int, Any] = {}
        self._started = False
        self._seconds = 0.0  # of a typical task
        self._silence, self._has_lost_ranks = 0.0, False
        self._forget_tasks()

    def _forget_tasks(self) -> None:
        self._tasks.clear()
        self._load = [0] * self._world.size
        self._quick = [False] * self._world.size
        # The load of each rank that has room, and BUSY for the others.
        self._offers = np.zeros(self._world.size, np.int64)
        self._offers[0] = 0 if self._master_works else BUSY

    @property
    def _master_works(self) -> bool:
        return self._world.size <= MOST_RANKS_WITH_WORKING_MASTER

    @property
    def workers(self) -> int:
        return self.threads * (self._world.size - (not self._master_works))

    @property
    def has_room(self) -> bool:
        return bool(self._offers[self._offers.argmin()] < BUSY)

    def _tell_all(self, *message: Any) -> None:
        for rank in range(1, self._world.size):
            self._world.send(rank, message)

    def _call_on_all(self, *message: Any) -> None:
        if self._has_lost_ranks:
            raise WorkerError(LOST)
        self._tell_all(*message)

    def share(self, arrays: Arrays) -> Arrays:
        self.cancel()
        layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
        self._call_on_all(messages.SHARE, layout)
        return self._local.share(self._world.share(layout, arrays))

    def start(self, job: Job) -> None:
        self._forget_tasks()
        self._call_on_all(messages.START, job, self.threads)
        self._local.workers, self._started = self.threads, True
        self._local.start(job)

    def submit(self, task: Any) -> None:
        rank = int(self._offers.argmin())
        self._change_load(rank, 1)
        if rank:
            self._tasks[ticket := next(self._tickets)] = task
            self._world.send(rank, (messages.TASK, ticket, task))
        else:
            self._local.submit(task)

    def _change_load(self, rank: int, change: int) -> None:
        load = self._load[rank] = self._load[rank] + change
        self._offers[rank] = load if load < self.threads * (1 + self._quick[rank]) else BUSY

    def collect(self, timeout: float) -> list[Done]:
        deadline, sleep = time.monotonic() + timeout, 0.0
        while True:
            answers = [self._finish(0, done) for done in self._local.collect(sleep)]
            while received := self._world.receive():
                answers += self._read(*received)
                self._silence = 0.0
            if answers or time.monotonic() >= deadline:
                self._silence = self._silence + timeout * (not answers) if self._tasks else 0.0
                if self._silence > self._world.patience:
                    self._take_over()
                return answers
            # A fraction of the time between two answers.
            sleep = self._seconds / max(1, len(self._tasks)) / 4 if self._tasks else LONGEST_SLEEP
            sleep = min(max(sleep, SHORTEST_SLEEP), LONGEST_SLEEP)

    def _take_over(self) -> None:
        """Do the tasks of lost ranks here, so that the search ends and all of it is saved."""
        self._has_lost_ranks = True
        self._offers[np.flatnonzero(self._load)] = BUSY
        while self._tasks:
            self._change_load(0, 1)
            self._local.submit(self._tasks.popitem()[1])

    def _read(self, rank: int, message: tuple[Any, ...]) -> list[Done]:
        match message:
            case messages.ANSWER, ticket, answer, seconds, usage if ticket in self._tasks:
                self.usages[rank - 1] = usage
                return [self._finish(rank, Done(self._tasks.pop(ticket), answer, seconds))]
            case messages.FAILED, cause:
                raise WorkerError(f"Rank {rank} failed: {cause}")
            case messages.SIGNAL, number:
                self.stop_signal = number
        return []

    def _finish(self, rank: int, done: Done) -> Done:
        self._quick[rank] = done.seconds < QUICK_SECONDS
        self._seconds += (done.seconds - self._seconds) / 4
        self._change_load(rank, -1)
        return done

    def cancel(self) -> None:
        if self._started:
            self._tell_all(messages.CANCEL)
        self._started = False
        self._forget_tasks()
        self._local.cancel()

    def close(self, status: int) -> None:
        """Let the workers go. If one does not answer, end the whole job with this status."""
        self.cancel()
        self._tell_all(messages.CLOSE)
        still_open, deadline = self._world.size - 1, time.monotonic() + CLOSING_SECONDS
        while still_open or self._world.sending():
            if received := self._world.receive():
                still_open -= received[1][0] == messages.CLOSED
            elif time.monotonic() > deadline:
                self._world.abort(status)
            else:
                time.sleep(LONGEST_SLEEP)
        self._world.leave()
