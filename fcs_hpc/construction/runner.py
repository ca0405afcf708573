"""Runs the searches of one construction on the pool, and keeps their checkpoint.

A search is stored under its name. A resumed run asks for it again, and one that had ended returns.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fcs_hpc.construction.advice import MOST_ROWS_FOR_WHOLE_ISLANDS, advice, advice_on_terms
from fcs_hpc.construction.candidates import CandidateScheduler
from fcs_hpc.construction.job import SearchJob, arrays_to_share
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.so_far import SoFar
from fcs_hpc.engine import Engine
from fcs_hpc.engine.schedulers import Batch, BatchScheduler, IslandScheduler
from fcs_hpc.formula import Formula
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.search.migration import MigratingIslands
from fcs_hpc.search.plan import SearchPlan
from fcs_hpc.search.result import SearchResult
from fcs_hpc.settings import Settings
from fcs_hpc.store.checkpoint import restoring
from fcs_hpc.types import Arrays, Floats, Program

FEW_WORKERS = 16
"""More may take candidates faster than the master can hand them out."""
TIMED_COLUMNS = 8


class Display(NamedTuple):
    """How a search shows in the run's progress."""

    label: str
    first: float
    last: float
    """Shares of the whole run."""
    unit: float
    error_name: str

    def error_text(self, error: float) -> str:
        return f"{self.error_name} {error * self.unit:.4g}"


def error_name(config: LearnerConfig) -> str:
    return "CV error" if config.loss.is_usual else f"CV {config.loss.name}"


class Runner:
    def __init__(self, problem: Problem, engine: Engine, saved: Arrays) -> None:
        self.engine = engine
        self.shared: Arrays = {}
        self._so_far = SoFar(problem, saved)
        self._saved = dict(saved)
        self.seconds = float(saved["seconds"])
        """Of the searches so far, before a resume too."""

    def share(self, problem: Problem) -> None:
        """Give later jobs this problem's rows."""
        self.shared = self.engine.pool.share({})  # the last ones make room
        self.shared = self.engine.pool.share(arrays_to_share(problem.training, problem.config))
        self._so_far.problem = problem

    def note_if_due(self, formulas: Callable[[], list[str]]) -> None:
        self._so_far.note_if_due(self.engine.watcher, formulas)

    def stored(self, name: str) -> Arrays:
        """What the checkpoint holds of a stage that keeps its own state."""
        return _under(f"{name}/", self._saved)

    def storing(
        self, name: str, arrays: Arrays, formulas: list[str], status: str, has_ended: bool
    ) -> Arrays:
        """Replace that, and return the whole checkpoint. A search that is running may be paused."""
        self._so_far.formulas, self._so_far.status = formulas, status
        self._saved |= {f"{name}/{key}": a for key, a in arrays.items()} | self._so_far.arrays()
        self._saved.pop(running := f"running/{name}", None)
        return self._saved if has_ended else self._saved | {running: np.array(1)}

    def advise_on_terms(self, settings: Settings, searches: int) -> None:
        if self.engine.advises and not self.engine.finishing:
            self.engine.watcher.relay(
                (), advice_on_terms(settings, searches, self.engine.pool.workers)
            )

    def advise(self, job: SearchJob) -> None:
        plan, config = job.plan, job.config
        workers = self.engine.pool.workers if self.engine.advises else 1
        by_island, seconds = self.by_island(plan, config), math.inf
        if config.native and not by_island and workers > FEW_WORKERS:
            columns = range(min(plan.columns, TIMED_COLUMNS))
            timed = _listed([Formula((j,)).program() for j in columns])[0]
            self.engine.drive(job, timed, lambda: self._saved, lambda: (0, 1, "timing the learner"))
            seconds = timed.seconds
        for line in advice(plan, config, workers, by_island, seconds):
            self.engine.watcher.warn(line)

    def by_island(self, plan: SearchPlan, config: LearnerConfig) -> bool:
        """Which grain of work to use. It changes the time and never the result."""
        small = len(self.shared["target"]) <= MOST_ROWS_FOR_WHOLE_ISLANDS
        # A chain's steps share the learner's set-up, and gain nothing from a common memo.
        workers = self.engine.pool.workers
        enough = workers <= (plan.islands if plan.annealing or workers > FEW_WORKERS else 1)
        return config.native and (enough or (config.tier.quick and small))

    def run(self, name: str, job: SearchJob, display: Display, seconds: float) -> SearchResult:
        ended, running = f"ended/{name}/", f"running/{name}/"
        with restoring():
            if stored := _under(ended, self._saved):
                result = SearchResult.load(stored, job.plan.columns)
                self.seconds += result.seconds
                return result
            under_way = _under(running, self._saved)
            islands = MigratingIslands(job.plan_on(self.shared), under_way)
            began = time.monotonic() - float(under_way.get("seconds", 0.0))
        self._saved = {n: a for n, a in self._saved.items() if not n.startswith(running)}
        scheduler = self._scheduler(job, islands)
        islands.keep_pace(began, seconds)

        def snapshot() -> Arrays:
            scheduler.catch_up()
            arrays = islands.save() | {"seconds": np.array(time.monotonic() - began)}
            self._so_far.update(job, islands, progress()[2])
            self._saved |= self._so_far.arrays()
            return self._saved | {running + key: array for key, array in arrays.items()}

        def progress() -> tuple[float, float, str]:
            (spent, error), budget = scheduler.progress(), job.plan.evaluations
            share = min(1, max(spent / budget, (time.monotonic() - began) / seconds))
            # Under a time limit, the share is the clock's.
            count = f"{spent:,}" if seconds < math.inf else f"{spent:,} of {budget:,}"
            status = f"{display.label}, {count} evaluations, {display.error_text(error)}"
            self.engine.watcher.part_done(share)
            self.note_if_due(lambda: self._so_far.best_of(job, islands))
            whole = budget / (display.last - display.first)  # if all went at this pace
            return display.first * whole + share * budget, round(whole), status

        if self.engine.finishing:
            self.engine.cut_short |= not islands.finished
        else:
            self.engine.drive(job, scheduler, snapshot, progress, began + seconds)
        scheduler.catch_up()
        self._so_far.update(job, islands, f"{display.label} has ended")
        self._saved |= self._so_far.arrays()
        result = SearchResult.of(islands, time.monotonic() - began)
        self.seconds += result.seconds
        self._saved |= {ended + key: array for key, array in result.save().items()}
        self.engine.save(lambda: self._saved)
        return result

    def errors(self, job: SearchJob, sets: Sequence[Program], status: str) -> list[float]:
        """Cross-validate some sets of programs, on the pool."""
        scheduler, errors = _listed(sets)
        count = len(sets)

        def progress() -> tuple[float, float, str]:
            return scheduler.scored, count, f"{status}, {scheduler.scored} of {count}"

        self.engine.drive(job, scheduler, lambda: self._saved, progress)
        return errors.tolist()

    def scorer(self, job: SearchJob, status: str) -> Callable[[Sequence[Program]], list[float]]:
        """`errors`, for many small lists. A quick learner's are not worth the pool's messages."""
        if not job.config.tier.quick:
            return lambda sets: self.errors(job, sets, status)
        work = job.worker(self.shared, np.zeros(1, np.int32))
        return lambda sets: self.engine.call(lambda: work(Batch([s.tobytes() for s in sets])))

    def _scheduler(self, job: SearchJob, islands: MigratingIslands) -> IslandScheduler:
        if self.by_island(job.plan, job.config):
            return IslandScheduler(islands)
        # Screening here would cost as much as a quick learner's whole evaluation.
        screen = None if job.config.tier.quick else job.screen(self.shared)
        return CandidateScheduler(islands, screen, job.memo(), self.engine.pool.workers)


def _listed(sets: Sequence[Program]) -> tuple[BatchScheduler, Floats]:
    errors = np.full(len(sets), np.nan)
    return BatchScheduler([programs.tobytes() for programs in sets], errors), errors


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}
