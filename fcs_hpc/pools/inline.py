"""A pool with no thread of its own, for a whole search inside another pool's task."""

import time
from collections.abc import Callable
from typing import Any

from fcs_hpc.pools.base import Done, Job
from fcs_hpc.types import Arrays, Integers


class InlinePool:
    """It computes in `collect`, so between two calls no work is under way, and none can be lost."""

    workers = 1

    def __init__(self, stop: Integers) -> None:
        """`stop` is that of the task in which it runs."""
        self._stop = stop
        self._shared: Arrays = {}
        self._work: Callable[[Any], Any] | None = None
        self._tasks: list[Any] = []
        self.answered = 0
        """Tasks of the present job."""

    @property
    def has_room(self) -> bool:
        return not self._tasks

    @property
    def stop_signal(self) -> int:
        return int(self._stop[0])

    def share(self, arrays: Arrays) -> Arrays:
        self._shared = arrays
        return arrays

    def start(self, job: Job) -> None:
        self.cancel()
        self._work = job.worker(self._shared, self._stop)

    def submit(self, task: Any) -> None:
        self._tasks.append(task)

    def collect(self, timeout: float) -> list[Done]:
        if not self._tasks or self._work is None or self._stop[0]:
            return []
        task, began = self._tasks.pop(), time.perf_counter()
        answer = self._work(task)
        self.answered += 1
        return [] if self._stop[0] else [Done(task, answer, time.perf_counter() - began)]

    def cancel(self) -> None:
        self._work, self._tasks, self.answered = None, [], 0
