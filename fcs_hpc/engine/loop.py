"""Ask for tasks, submit them, collect the answers, tell."""

import math
import time
from collections.abc import Callable
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol, TypeVar

from fcs_hpc.engine.watcher import Stopped, Watcher
from fcs_hpc.pools.base import Done, Job, Pool
from fcs_hpc.pools.limits import return_freed_memory
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.timing import LONG_SECONDS, Pace, duration
from fcs_hpc.types import Arrays, Integers

T = TypeVar("T")
TICK_SECONDS = 0.05
GROWN = 1.5
"""An estimate of a long run is announced again once it has grown by this factor."""
SETTLING_SECONDS = 8.0
"""Before this, the pace is mostly that of setting up."""


class Scheduler(Protocol):
    """A source of tasks whose result does not depend on the order of the answers."""

    @property
    def finished(self) -> bool: ...

    def next_task(self) -> Any | None:
        """Return None to wait for an answer, or just to be asked again."""

    def complete(self, done: Done) -> None: ...


@dataclass
class Load:
    """In seconds over all workers: how long they computed, and how long they could have."""

    busy: float = 0.0
    offered: float = 0.0

    @property
    def share(self) -> float:
        return min(1.0, self.busy / self.offered) if self.offered else 0.0


@dataclass
class Engine:
    pool: Pool = field(default_factory=ThreadPool)
    watcher: Watcher = field(default_factory=Watcher)
    checkpoint: Checkpoint | None = None
    finishing: bool = False
    """Whether searches end where the checkpoint has them. It is then left as it is."""
    followed: bool = False
    """Whether other searches follow that will keep all workers busy."""
    asked_for_workers: bool = True
    """Whether the user chose their number, and so wants to hear of idle ones."""
    cut_short: bool = field(default=False, init=False)
    """Whether finishing has ended a search early."""
    load: Load = field(default_factory=Load)
    _announced: float = field(default=0.0, init=False)
    """The seconds that the last warning foretold."""

    @property
    def advises(self) -> bool:
        """Whether to warn of workers that a search will leave idle."""
        return self.asked_for_workers and not self.followed

    def drive(
        self,
        job: Job,
        scheduler: Scheduler,
        snapshot: Callable[[], Arrays],
        progress: Callable[[], tuple[float, float, str]],
        deadline: float = math.inf,
    ) -> None:
        """Run until the scheduler is finished, or until `deadline` on the monotonic clock.

        `snapshot` returns the whole run's state, from which unanswered tasks are asked again.
        """
        if scheduler.finished:
            return
        self.pool.start(job)
        outstanding, next_tick, pace = 0, 0.0, Pace(progress()[0])
        try:
            while not scheduler.finished and (now := time.monotonic()) < deadline:
                if now >= next_tick:
                    next_tick = now + TICK_SECONDS
                    self._report(pace, *progress())
                    if self.checkpoint and self.checkpoint.due:
                        self.save(snapshot)
                    self._stop_if_asked(snapshot)
                outstanding += self._top_up(scheduler)
                answers = self.pool.collect(min(TICK_SECONDS, deadline - now) * (outstanding > 0))
                if answers:  # their workers need not wait until the answers have been told
                    outstanding += self._top_up(scheduler) - len(answers)
                for done in answers:
                    self.load.busy += done.seconds
                    scheduler.complete(done)
        finally:
            self.load.offered += pace.elapsed * self.pool.workers
            self.pool.cancel()
            return_freed_memory(pace.elapsed)

    def _report(self, pace: Pace, done: float, total: float, status: str) -> None:
        self.watcher.progress(done, total, status)
        if pace.elapsed < SETTLING_SECONDS:
            return
        left = pace.seconds_left(done, total, self.pool.workers) or 0.0
        if left > max(LONG_SECONDS, GROWN * self._announced):
            self._announced = left
            self.watcher.warn(
                f"At its present pace, this will take {duration(left)} or more. Fewer rows, a "
                "smaller budget or more workers would shorten it."
            )

    def _top_up(self, scheduler: Scheduler) -> int:
        submitted = 0
        while self.pool.has_room and (task := scheduler.next_task()) is not None:
            self.pool.submit(task)
            submitted += 1
        return submitted

    def save(self, snapshot: Callable[[], Arrays]) -> None:
        if self.checkpoint and not self.finishing:
            self.checkpoint.save(snapshot())

    def call(self, function: Callable[[], T], deadline: float = math.inf) -> T:
        """Call a function that may take long and cannot be interrupted, yet stop when asked.

        Raises TimeoutError at the deadline.
        """
        helper, began = ThreadPool(), time.monotonic()
        helper.start(_Calls())
        helper.submit(partial(copy_context().run, function))
        try:
            while not (answers := helper.collect(TICK_SECONDS)):
                self._stop_if_asked(None)
                if time.monotonic() > deadline:
                    raise TimeoutError
        finally:
            helper.cancel()
            return_freed_memory(time.monotonic() - began)
        return answers[0].answer

    def _stop_if_asked(self, snapshot: Callable[[], Arrays] | None) -> None:
        if signal := self.watcher.stop_signal() or self.pool.stop_signal:
            if snapshot:
                self.save(snapshot)
            raise Stopped(signal)


class _Calls:
    def worker(self, shared: Arrays, stop: Integers) -> Callable[[Any], Any]:
        return lambda function: function()
