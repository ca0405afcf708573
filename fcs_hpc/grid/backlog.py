"""The cells still to do, handed out in bundles: the costly first, the cheap together."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Collection

import numpy as np

from fcs_hpc.grid.bundle import BUNDLE_SECONDS
from fcs_hpc.grid.costs import forecast_of
from fcs_hpc.grid.plan import Plan
from fcs_hpc.grid.setup import Cell
from fcs_hpc.store.tables import DONE, Tables

RANKING_SECONDS = 1.0
LOSSES_IN_COMPANY = 2
"""A cell whose worker has died this often gets one to itself, to show if it is the cause."""


class Backlog:
    """Cells go by their row in the plan."""

    def __init__(self, plan: Plan, stored: Tables, given_up: Collection[int] = ()) -> None:
        """`stored` is what the folder holds under this plan."""
        self.plan, self.costs = plan, forecast_of(stored)
        self.losses: Counter[int] = Counter()
        self._setup_of = plan.tables.cells["setup"]
        self.open = stored.cells["status"][: len(self._setup_of)] != DONE
        self.open[list(given_up)] = False
        self._waiting: defaultdict[int, deque[int]] = defaultdict(deque)
        self._order: list[int] = []
        self._ranked_at = self.seconds_left = 0.0
        self.put_back(np.flatnonzero(self.open).tolist())

    @property
    def waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def left(self) -> int:
        return int(np.count_nonzero(self.open))

    def cell(self, row: int) -> Cell:
        seed = int(self.plan.tables.cells["seed"][row])
        return Cell(self.plan.setups[self._setup_of[row]], seed)

    def take(self, workers: int) -> list[int]:
        """Near the end bundles shrink, so that all workers finish together."""
        if time.monotonic() - self._ranked_at > RANKING_SECONDS:
            self._rank()
        room = min(BUNDLE_SECONDS, self.seconds_left / workers)
        bundle: list[int] = []
        while self._order:
            setup = self._order[-1]
            rows = self._waiting[setup]
            alone = self.losses[rows[0]] >= LOSSES_IN_COMPANY
            room -= self._seconds[setup]
            if bundle and (alone or room < 0):
                break
            bundle.append(rows.popleft())
            if not rows:
                del self._waiting[self._order.pop()]
            if alone:
                break
        return bundle

    def put_back(self, rows: list[int]) -> None:
        for row, setup in zip(rows[::-1], self._setup_of[rows[::-1]].tolist(), strict=True):
            self._waiting[setup].appendleft(row)
        self._rank()

    def close(self, row: int, cpu_seconds: float | None) -> None:
        """None if the cell's time says nothing of its like."""
        self.open[row] = False
        self.seconds_left = max(0.0, self.seconds_left - self._seconds[self._setup_of[row]])
        if cpu_seconds is not None:
            self.costs.record(self._setup_of[row], cpu_seconds)

    def _rank(self) -> None:
        """Baselines go first: they cost little, and a score means nothing without one."""
        self._seconds = self.costs.seconds()
        self.seconds_left = float(self._seconds[self._setup_of[self.open]].sum())
        setups, seconds = self.plan.setups, self._seconds.tolist()
        self._order = sorted(
            self._waiting, key=lambda s: (setups[s].kind == "baseline", seconds[s])
        )
        self._ranked_at = time.monotonic()
