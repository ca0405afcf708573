"""Runs many whole constructions on one pool, and keeps their state in its checkpoint.

Each worker takes a construction of its own. One that is paused comes back as its checkpoint, and
any worker carries it on: so a stop loses little, and the last ones can end together.
"""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from fcs_hpc.assessment.held import Held
from fcs_hpc.assessment.tables import Outline
from fcs_hpc.construction.advice import parallel_islands
from fcs_hpc.engine import Engine, Watcher
from fcs_hpc.pools.base import Done
from fcs_hpc.pools.inline import InlinePool
from fcs_hpc.pools.limits import single_threaded_blas, single_threaded_openmp
from fcs_hpc.search.kinds import TERMS
from fcs_hpc.settings import Settings
from fcs_hpc.table import Dataset
from fcs_hpc.types import Arrays, Integers

Procedure = Callable[[Dataset, Engine], Arrays]
"""Small and picklable. It copies what it needs of the dataset before it does anything long."""

WAITING_FOR_TURNS = 1.25
"""For each worker. With no more searches waiting than this, they take turns."""
TURNS = 8
"""Of a typical search, while they do."""
SHORTEST_TURN_SECONDS = 0.3
TURN_TO_SET_UP = 10
FIT_SHARE = 0.1
"""Of a search, for the display of progress."""


def side_by_side_pays(count: int, settings: Settings, dataset: Dataset, workers: int) -> bool:
    """Whether so many searches keep as many workers busy as one of them alone can."""
    if settings.search == TERMS:
        return count >= min(workers, parallel_islands(settings))
    quick = settings.learner_config(dataset.task).tier.quick
    return count >= min(workers, settings.islands * (1 if quick else settings.population))


def run_all(
    label: str,
    searches: Mapping[str, Procedure],
    fits: Mapping[str, Procedure],
    dataset: Dataset,
    settings: Settings,
    engine: Engine,
) -> dict[str, Arrays]:
    """Return each one's answer by its name, or for `engine.finishing` those that there are.

    `fits` have no search, and fill the gaps between the others. `label` names them all.
    """
    work = _Work(label, searches, fits, engine)
    if engine.finishing:
        return work.answers
    # Threads that each set the warnings' filters would leave them set.
    with warnings.catch_warnings(action="ignore"), single_threaded_blas():
        if not side_by_side_pays(len(searches), settings, dataset, engine.pool.workers):
            for name in [name for name in searches if name not in work.answers]:
                work.run_on_whole_pool(name, dataset)
        if not work.finished:
            outline, arrays = engine.call(lambda: Outline.of(dataset))
            engine.pool.share(arrays)
            engine.drive(WholeJob(outline), work, work.snapshot, work.progress)
    engine.save(work.snapshot)
    return work.answers


class Turn(NamedTuple):
    name: str
    procedure: Procedure
    state: Arrays | None
    seconds: float


class Paused(Exception):
    """A procedure's state, and the share of its search that is done."""

    def __init__(self, state: Arrays, share: float) -> None:
        super().__init__(state, share)
        self.state, self.share = state, share


@dataclass(frozen=True)
class WholeJob:
    outline: Outline

    def worker(self, shared: Arrays, stop: Integers) -> Callable[[Any], Any]:
        dataset = self.outline.filled(shared)
        single_threaded_openmp()

        def work(turn: Turn) -> Arrays | Paused:
            pool = InlinePool(stop)
            clock = _Clock(turn.seconds, pool)
            engine = Engine(pool, clock, Held(turn.state, clock.is_up, clock.pause))
            try:
                return turn.procedure(dataset, engine)
            except Paused as paused:
                return Paused(paused.state, paused.share)  # without its traceback's frames

        return work


class _Clock(Watcher):
    """Ends a turn, but only in a search that has got further since the turn began."""

    def __init__(self, seconds: float, pool: InlinePool) -> None:
        self._began, self._seconds, self._pool = time.monotonic(), seconds, pool
        self._share, self._reports = 0.0, 0

    def progress(self, done: float, total: float, status: str) -> None:
        if not self._reports:
            set_up = time.monotonic() - self._began
            self._seconds = max(self._seconds, TURN_TO_SET_UP * set_up)
        self._share, self._reports = done / total, self._reports + 1

    def is_up(self) -> bool:
        return self._pool.answered > 1 and time.monotonic() - self._began > self._seconds

    def pause(self, state: Arrays) -> None:
        if self.is_up() and any(name.startswith("running/") for name in state):
            raise Paused(state, self._share)


class _Work:
    """The scheduler. Its part of the checkpoint is LABEL/ended|paused/NAME/ARRAY."""

    def __init__(
        self,
        label: str,
        searches: Mapping[str, Procedure],
        fits: Mapping[str, Procedure],
        engine: Engine,
    ) -> None:
        self._label, self._engine, self._procedures = label, engine, {**searches, **fits}
        self._others: Arrays = {}
        self.answers: dict[str, Arrays] = {}
        self._states: dict[str, Arrays] = {}
        self._parts = {"ended": self.answers, "paused": self._states}
        for key, array in ((engine.checkpoint and engine.checkpoint.load()) or {}).items():
            owner, part, name, rest = [*key.split("/", 3), "", "", ""][:4]
            if owner == label and part in self._parts and name in self._procedures:
                self._parts[part].setdefault(name, {})[rest] = array
            else:
                self._others[key] = array
        self._shares = {name: float(name in self.answers) for name in searches}
        self._waiting = [name for name in searches if name not in self.answers]
        self._fits = [name for name in fits if name not in self.answers]
        self._out, self._seconds, self._gained = 0, 0.0, 0.0

    @property
    def finished(self) -> bool:
        return len(self.answers) == len(self._procedures)

    def next_task(self) -> Turn | None:
        workers, seconds = self._engine.pool.workers, self._longest_turn
        if self._out >= workers or not (self._waiting or self._fits):
            return None
        if not self._waiting:
            name = self._fits.pop()
        elif workers > 1 and len(self._waiting) <= WAITING_FOR_TURNS * workers:
            name = min(self._waiting, key=self._shares.__getitem__)
            if sum(share < 1 for share in self._shares.values()) > workers:
                typical = self._seconds / self._gained if self._gained > 0 else 0
                seconds = min(seconds, typical / TURNS)
        else:  # with few under way, the checkpoint is small
            name = max(self._waiting, key=self._shares.__getitem__)
        if name in self._shares:
            self._waiting.remove(name)
        self._out += 1
        seconds = max(seconds, SHORTEST_TURN_SECONDS)
        return Turn(name, self._procedures[name], self._states.get(name), seconds)

    def complete(self, done: Done) -> None:
        name, share = done.task.name, 1.0
        self._out -= 1
        if isinstance(done.answer, Paused):
            self._states[name], share = done.answer.state, min(done.answer.share, 0.99)
            self._waiting.append(name)
        else:
            self._end(name, done.answer)
        if name in self._shares:
            self._seconds += done.seconds
            self._gained += share - self._shares[name]
            self._shares[name] = share

    def run_on_whole_pool(self, name: str, dataset: Dataset) -> None:
        def keep(state: Arrays) -> None:
            self._states[name] = state
            outer.save(self.snapshot)

        outer = self._engine
        held = Held(
            self._states.get(name), lambda: bool(outer.checkpoint and outer.checkpoint.due), keep
        )
        engine = replace(outer, watcher=_OneOfMany(outer.watcher, self.progress), checkpoint=held)
        self._end(name, self._procedures[name](dataset, engine))
        self._waiting.remove(name)
        self._shares[name] = 1.0

    def snapshot(self) -> Arrays:
        return self._others | {
            f"{self._label}/{part}/{name}/{key}": array
            for part, by_name in self._parts.items()
            for name, arrays in by_name.items()
            for key, array in arrays.items()
        }

    def progress(self) -> tuple[float, float, str]:
        shares = self._shares.values()
        status = f"{self._label}, {sum(one == 1 for one in shares):,} of {len(shares):,} searches"
        fits = [name in self.answers for name in self._procedures if name not in self._shares]
        return sum(shares) + FIT_SHARE * sum(fits), len(shares) + FIT_SHARE * len(fits), status

    @property
    def _longest_turn(self) -> float:
        return self._engine.checkpoint.interval if self._engine.checkpoint else math.inf

    def _end(self, name: str, answer: Arrays) -> None:
        self.answers[name] = answer
        self._states.pop(name, None)


class _OneOfMany(Watcher):
    """Shows the progress of all searches, and nothing that one of them says."""

    def __init__(self, outer: Watcher, progress: Callable[[], tuple[float, float, str]]) -> None:
        self._outer, self._progress = outer, progress

    def stop_signal(self) -> int:
        return self._outer.stop_signal()

    def progress(self, done: float, total: float, status: str) -> None:
        ended, count, status = self._progress()
        if not ended:
            self._outer.pace_tells_nothing()
        self._outer.progress(ended + min(done / total, 0.99), count, status)
