"""The two grains of work that both methods have: whole islands, and batches of given items."""

import math
from typing import Any, NamedTuple

import numpy as np

from fcs_hpc.pools.base import Done
from fcs_hpc.search.islands import Islands, IslandTask
from fcs_hpc.types import Floats

BATCH_SECONDS = 0.02


class Batch(NamedTuple):
    """Its answer has an error, or a row of them, for each item."""

    items: Any
    key: Any = None
    """For the scheduler, to know it again."""


class IslandScheduler:
    """A worker advances a whole island, so that one message pays for many evaluations."""

    def __init__(self, islands: Islands, most_out: float = math.inf) -> None:
        """With no more out than there are workers, an island returns to the memo that knows it."""
        self.islands, self._room = islands, most_out

    @property
    def finished(self) -> bool:
        return self.islands.finished

    def next_task(self) -> IslandTask | None:
        task = self.islands.next_task() if self._room else None
        self._room -= task is not None
        return task

    def complete(self, done: Done) -> None:
        self._room += 1
        self.islands.take_back(done.task.island, done.answer)

    def catch_up(self) -> None:
        """Bring `islands` up to every answer so far."""

    def progress(self) -> tuple[int, float]:
        return sum(self.islands.spent), self.islands.error


class BatchScheduler:
    """No search: it fills `errors`, from its first NaN on, with those of `items`."""

    def __init__(self, items: Any, errors: Floats) -> None:
        self._items, self._errors, self._size = items, errors, 1
        unscored = np.argwhere(np.isnan(errors))
        self._next = self.scored = int(unscored[0, 0]) if len(unscored) else len(items)
        self.seconds = math.inf
        """Of the quickest item that had an error."""

    @property
    def finished(self) -> bool:
        return self.scored == len(self._items)

    def next_task(self) -> Batch | None:
        batch = Batch(self._items[self._next : self._next + self._size], self._next)
        self._next += len(batch.items)
        return batch if len(batch.items) else None

    def complete(self, done: Done) -> None:
        size = len(done.answer)
        self._errors[done.task.key : done.task.key + size] = done.answer
        self.scored += size
        self._size = max(1, int(size * BATCH_SECONDS / max(done.seconds, BATCH_SECONDS / 4)))
        if np.isfinite(done.answer).all():
            self.seconds = min(self.seconds, done.seconds / size)
