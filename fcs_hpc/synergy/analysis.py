"""A whole analysis: evolve subsets in each run, then score the columns and pairs alone."""

from dataclasses import dataclass, field

import numpy as np

from fcs_hpc.engine import Engine
from fcs_hpc.engine.schedulers import BatchScheduler, IslandScheduler
from fcs_hpc.errors import InputError
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.search.islands import Islands
from fcs_hpc.store.checkpoint import restoring
from fcs_hpc.store.hdf5 import expect
from fcs_hpc.synergy.job import RunState, SynergyJob, recorded_generations
from fcs_hpc.synergy.result import SynergyResult, shrinking_warning, skew_warning
from fcs_hpc.synergy.scoring import Prepared
from fcs_hpc.synergy.settings import SynergySettings
from fcs_hpc.synergy.subsets import Subsets, collect
from fcs_hpc.table import Dataset
from fcs_hpc.types import Arrays, Floats, Integers
from fcs_hpc.wording import flag

MOST_COLUMNS = 3000
MOST_GENES = 10**9
"""In the last populations of all runs; a result holds each as a byte."""


def analyse(
    dataset: Dataset, settings: SynergySettings, engine: Engine | None = None
) -> SynergyResult:
    """Carries on from the engine's checkpoint if there is one, and leaves it in place."""
    engine = engine or Engine()
    names = tuple(dataset.features.columns)
    _check_size(len(names), settings)
    if dataset.response.weights is not None:
        raise InputError("A synergy analysis takes no weights. Leave them out, or drop the column.")
    for part in dataset.parts:
        raise InputError(f"A synergy analysis takes no {part}. Leave that out.")
    if settings.scoring and not dataset.labels:
        raise InputError(
            f"{flag('scoring')} is for classes, and this is a regression. Leave it out."
        )
    prepared = engine.call(lambda: Prepared.of(dataset, settings))
    engine.watcher.relay(prepared.notes)
    if warning := skew_warning(prepared.guess_score, settings):
        engine.watcher.warn(warning)
    engine.pool.share(prepared.arrays)
    job = SynergyJob(
        prepared.scoring, settings.runs, settings.generations, settings.population, settings.seed
    )
    work = _Work(engine, job, len(prepared.folds), Islands(settings.runs))
    states = work.evolve(len(names))
    finals = [
        Subsets(state.subsets(len(names)), state.errors, state.counts * (settings.learner == "knn"))
        for state in states
    ]
    history = np.array([state.history for state in states])
    if warning := shrinking_warning(history):
        engine.watcher.warn(warning)
    every = np.arange(len(names))
    with single_threaded_blas():
        pairs = engine.call(lambda: collect(finals, settings.collect).pairs())
    engine.watcher.note(f"Scoring {len(names):,} columns and {len(pairs):,} pairs alone.")
    return SynergyResult(
        settings=settings,
        dataset=dataset.name,
        digest=dataset.digest(),
        target_name=dataset.target_name,
        task=dataset.task,
        rows=len(dataset.target),
        names=names,
        finals=finals,
        generations=recorded_generations(settings.generations),
        history=history,
        all_errors=work.score("tables", every[None, :])[0],
        column_errors=work.score("columns", every[:, None]),
        pair_errors=work.score("pairs", pairs),
        guess_score=prepared.guess_score,
    )


@dataclass
class _Work:
    """All that has been computed, which is also the checkpoint."""

    engine: Engine
    job: SynergyJob
    folds: int
    runs: Islands
    errors: Arrays = field(default_factory=dict)

    def evolve(self, columns: int) -> list[RunState]:
        engine, workers = self.engine, self.engine.pool.workers
        saved = engine.checkpoint.load() if engine.checkpoint else None
        with restoring():
            self._restore(saved or {}, columns)
        if saved is not None:
            engine.watcher.note(f"Resuming with {self._progress()[2]}.")
        if 0 < self.runs.left < workers:
            engine.watcher.warn(
                f"Only {self.runs.left} of {workers} workers will be busy: each takes a run."
            )
        if self.runs.left:
            engine.drive(
                self.job, IslandScheduler(self.runs, workers), self._snapshot, self._progress
            )
            engine.save(self._snapshot)
        return [RunState(**state) for state in self.runs.states if state]

    def _progress(self) -> tuple[float, float, str]:
        done, total = sum(self.runs.spent), self.job.runs * self.job.generations
        return done, total, f"{done:,} of {total:,} generations"

    def score(self, noun: str, subsets: Integers) -> Floats:
        errors = self.errors.setdefault(noun, np.full((len(subsets), self.folds), np.nan))
        with restoring():
            expect(errors.shape == (len(subsets), self.folds) and errors.dtype == float, noun)
        scheduler, total = BatchScheduler(subsets, errors), len(subsets)

        def progress() -> tuple[float, float, str]:
            return scheduler.scored, total, f"{scheduler.scored:,} of {total:,} {noun} scored"

        self.engine.drive(self.job, scheduler, self._snapshot, progress)
        return errors

    def _snapshot(self) -> Arrays:
        arrays = {f"errors/{noun}": errors for noun, errors in self.errors.items()}
        for run, state in enumerate(self.runs.states):
            arrays |= {f"{run}/{name}": array for name, array in (state or {}).items()}
        return arrays

    def _restore(self, saved: Arrays, columns: int) -> None:
        self.errors = {
            name.removeprefix("errors/"): errors
            for name, errors in saved.items()
            if name.startswith("errors/")
        }
        states = {
            run: RunState._make(saved[f"{run}/{name}"] for name in RunState._fields)
            for run in range(self.job.runs)
            if f"{run}/genes" in saved
        }
        for state in states.values():
            expect(state.is_possible(self.job, columns), "population")
        self.runs.resume({run: one.as_island(self.job.generations) for run, one in states.items()})


def _check_size(columns: int, settings: SynergySettings) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and a synergy analysis takes at most "
            f"{MOST_COLUMNS:,}, since it may have to score every pair. Keep fewer columns."
        )
    if (genes := settings.runs * settings.population * max(columns, 64)) > MOST_GENES:
        raise InputError(
            f"The populations would take {genes:,} bytes, and the limit is {MOST_GENES:,}. "
            "Lower runs or population."
        )
