"""Islands: populations that evolve apart, and that any worker can advance for a while."""

import math
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.search import Search
from fcs_hpc.search.plan import SearchPlan
from fcs_hpc.types import Arrays

NEVER = 2**62
TASK_SECONDS, LONGEST_TASK_SECONDS = 0.2, 5.0
"""An island comes back this often, for progress and checkpoints."""
TASK_TO_SET_UP = 30
"""A large population takes long to restore from its state, so its tasks are longer."""


class IslandTask(NamedTuple):
    """An island's way to its next migration, or a part of it."""

    island: int
    state: Arrays | None
    """None for an island that has not begun."""
    pause_at: int
    most_seconds: float = LONGEST_TASK_SECONDS
    time_spent: float = 0.0

    def search(self, plan: SearchPlan) -> Search:
        search = plan.make(self.island, self.state)
        search.pause_at, search.time_spent = self.pause_at, self.time_spent
        return search

    def seconds(self, set_up_seconds: float) -> float:
        return min(self.most_seconds, max(TASK_SECONDS, TASK_TO_SET_UP * set_up_seconds))


class IslandState(NamedTuple):
    """Where a task has got to."""

    arrays: Arrays
    spent: int
    error: float
    idle: bool
    """Whether it has paused, or ended."""

    @classmethod
    def of(cls, search: Search) -> "IslandState":
        return cls(search.state(), search.spent, search.error, search.idle)


class Islands:
    """Without migration. One that has begun is finished first."""

    def __init__(self, count: int) -> None:
        self.states: list[Arrays | None] = [None] * count
        self.spent = [0] * count
        self.error = np.inf
        self._ended = np.zeros(count, np.int64)
        self._ready = deque(range(count))
        self._began, self._seconds = 0.0, math.inf

    @property
    def left(self) -> int:
        return int(np.count_nonzero(self._ended == 0))

    @property
    def finished(self) -> bool:
        return bool(self._ended.all())

    def keep_pace(self, began: float, seconds: float) -> None:
        """Set a time limit, from `began` on the monotonic clock."""
        self._began, self._seconds = began, seconds

    @property
    def time_spent(self) -> float:
        """As a share of the limit."""
        return (time.monotonic() - self._began) / self._seconds

    def next_task(self) -> IslandTask | None:
        if not self._ready:
            return None
        island = self._ready.popleft()
        # A task that is still out at the deadline is lost, so tasks shorten as it nears.
        left = self._seconds * (1 - self.time_spent) / (4 * len(self.states))
        seconds = min(LONGEST_TASK_SECONDS, left)
        return IslandTask(
            island, self.states[island], self.pause_at(island), seconds, self.time_spent
        )

    def pause_at(self, island: int) -> int:
        """The generation of its next migration."""
        return NEVER

    def note(self, island: int, state: IslandState) -> None:
        """Take in the state of an island that is still out."""
        self.states[island], self.spent[island] = state.arrays, state.spent
        self.error = min(self.error, state.error)

    def take_back(self, island: int, state: IslandState) -> None:
        self.note(island, state)
        self._ended[island] = state.idle
        if not state.idle:
            self._ready.appendleft(island)

    def resume(self, states: dict[int, IslandState]) -> None:
        self._ready = deque(island for island in self._ready if island not in states)
        for island, state in states.items():
            self.take_back(island, state)
