"""The finest grain of work: single candidates. It gives the same result as whole islands do."""

import time
from collections import deque
from typing import Any

from fcs_hpc._core import loop
from fcs_hpc._core.memo import Memo
from fcs_hpc._core.scoring import Scorer
from fcs_hpc._core.search import Search
from fcs_hpc.engine.schedulers import BATCH_SECONDS, Batch, IslandScheduler
from fcs_hpc.pools.base import Done
from fcs_hpc.search.islands import IslandState
from fcs_hpc.search.migration import MigratingIslands

BATCHES_PER_WORKER = 3
"""Candidates are spread over at least this many batches for each worker, so that none starves."""
ASKING_SECONDS = 0.02


class CandidateScheduler(IslandScheduler):
    """The searches and the memo stay here, and any worker takes any cross-validation."""

    islands: MigratingIslands

    def __init__(
        self, islands: MigratingIslands, screen: Scorer | None, memo: Memo, workers: int
    ) -> None:
        super().__init__(islands)
        self._screen, self._memo, self._workers = screen, memo, workers
        self._searches: dict[int, Search] = {}
        self._to_ask: dict[int, None] = {}  # an ordered set of islands
        self._unsent: deque[tuple[int, bytes]] = deque()
        self._askers: dict[int, list[tuple[int, int]]] = {}  # key: each (island, lane) that waits
        self._seconds_each = BATCH_SECONDS

    def next_task(self) -> Any:
        self._ask()
        if not self._unsent:
            return None
        fair_share = len(self._askers) // (BATCHES_PER_WORKER * self._workers)
        size = max(1, min(len(self._unsent), fair_share, int(BATCH_SECONDS / self._seconds_each)))
        keys, programs = zip(*(self._unsent.popleft() for _ in range(size)), strict=True)
        return Batch(programs, keys)

    def _ask(self) -> None:
        """Ask the islands for candidates, but return soon: the memo may know them all."""
        deadline = time.monotonic() + ASKING_SECONDS
        while (left := deadline - time.monotonic()) > 0:
            while task := self.islands.next_task():
                self._searches[task.island] = task.search(self.islands.plan)
                self._to_ask[task.island] = None
            if not self._to_ask:
                return
            island = next(iter(self._to_ask))
            search = self._searches[island]
            search.time_spent = self.islands.time_spent
            candidates, exhausted = loop.ask(search, self._screen, self._memo, left)
            for lane, key, program in candidates:
                if key not in self._askers:
                    self._unsent.append((key, program))
                self._askers.setdefault(key, []).append((island, lane))
            if exhausted or search.idle:
                del self._to_ask[island]
            if search.idle:
                self.islands.take_back(island, IslandState.of(self._searches.pop(island)))

    def complete(self, done: Done) -> None:
        self._seconds_each += (done.seconds / len(done.answer) - self._seconds_each) / 4
        for key, error in zip(done.task.key, done.answer, strict=True):
            self._memo.remember(key, error)
            for island, lane in self._askers.pop(key):
                self._searches[island].answer(lane, error)
                self._to_ask[island] = None

    def progress(self) -> tuple[int, float]:
        ahead = sum(s.spent - self.islands.spent[i] for i, s in self._searches.items())
        errors = [self.islands.error, *(search.error for search in self._searches.values())]
        return sum(self.islands.spent) + ahead, min(errors)

    def catch_up(self) -> None:
        for island, search in self._searches.items():
            self.islands.note(island, IslandState.of(search))
