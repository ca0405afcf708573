"""The one stage of the preset law: it runs the search's attempts on the pool."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fcs_hpc._core.search import stream_key
from fcs_hpc.construction.job import shared_order
from fcs_hpc.construction.problem import SEARCH, Problem
from fcs_hpc.construction.sampling import on_rows
from fcs_hpc.construction.stages.draft import Draft, Found
from fcs_hpc.errors import InputError
from fcs_hpc.laws.attempts import Attempt, Outcome, run_attempt
from fcs_hpc.laws.choice import choose
from fcs_hpc.laws.constants import named_constants
from fcs_hpc.laws.equation import form_text, usual_names
from fcs_hpc.laws.given import NAME
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.search import SHAPES_SHARE, LawSearch, budget_for, usual_width
from fcs_hpc.laws.writing import law_formula
from fcs_hpc.pools.base import Done
from fcs_hpc.store.checkpoint import as_array, from_array, restoring
from fcs_hpc.store.hdf5 import expect
from fcs_hpc.store.run_result import FrontEntry
from fcs_hpc.table.response import Response
from fcs_hpc.types import Arrays, Floats, Integers
from fcs_hpc.wording import counted, flag, listed

LARGEST = 1e70


@dataclass(frozen=True)
class LawJob:
    functions: tuple[str, ...]
    dimensions: Floats | None
    most_nodes: int | None
    gaps: Mapping[int, NDArray[np.bool_]]

    def rows(self, shared: Arrays) -> Rows:
        target = shared["target"].astype(np.float64)
        weights = Response.from_arrays(shared).unit_weights
        inputs = shared["table"][:, : len(target)]
        limits = self.functions, self.dimensions, self.most_nodes, self.gaps
        return Rows(inputs, target, np.sqrt(weights), *limits)

    def worker(self, shared: Arrays, stop: Integers) -> Callable[[Attempt], Outcome]:
        return partial(run_attempt, self.rows(shared), stop=stop)


@dataclass(frozen=True)
class RowsJob:
    """A search on rows of its own, such as those of one group."""

    own: Rows

    def rows(self, shared: Arrays) -> Rows:
        return self.own

    def worker(self, shared: Arrays, stop: Integers) -> Callable[[Attempt], Outcome]:
        return partial(run_attempt, self.own, stop=stop)


@dataclass
class AttemptScheduler:
    search: LawSearch

    @property
    def finished(self) -> bool:
        return self.search.finished

    def next_task(self) -> Attempt | None:
        return self.search.ask()

    def complete(self, done: Done) -> None:
        self.search.tell(done.task.number, done.answer)


def find_law(draft: Draft) -> None:
    problem, settings, engine = draft.problem, draft.problem.settings, draft.runner.engine
    order = shared_order(problem.training, problem.config)
    gaps = {j: lacking[order] for j, lacking in gaps_of(draft).items()}
    job = LawJob(settings.functions, _dimensions(problem), settings.max_nodes, gaps)
    search, seconds = searched(draft, NAME, job, settings.evaluations)
    equation, verdict, others = engine.call(lambda: choose(search, problem.text))
    names = usual_names(len(equation.estimate.values), draft.split.dataset.features)
    form = form_text(equation.estimate.template, names, problem.inputs)
    draft.verdict = replace(verdict, form=form, constants=named_constants(equation.estimate, names))
    variance = equation.error / (verdict.share or 1.0)
    curve = [(spent, share * variance) for spent, share in search.curve[:-1]]
    curve.append((search.curve[-1][0] if search.curve else 0, equation.error))
    draft.found = [
        Found(equation.formula, equation.error, search.spent, np.array(curve, float), seconds)
    ]
    draft.alternatives = [FrontEntry((one.formula,), one.error) for one in others]
    drop_gaps(draft, equation.formula.columns)
    engine.watcher.note(f"Searched for {search.spent:,} evaluations in {seconds:.2f} s.")


def searched(
    draft: Draft, name: str, job: LawJob | RowsJob, budget: int, time_share: float = 1.0
) -> tuple[LawSearch, float]:
    """Run one search, which a checkpoint holds under this name. Also return its seconds."""
    problem, runner, engine = draft.problem, draft.runner, draft.runner.engine
    settings, stored = problem.settings, runner.stored(name)
    if not 1 / LARGEST < (size := np.abs(problem.training.target).max()) < LARGEST:
        raise InputError(
            f"The target reaches {size:g}, and the search for a law needs that to lie between "
            f"{1 / LARGEST:g} and {LARGEST:g}. Give it in another unit."
        )
    runner.share(problem)
    with restoring():
        state, seconds = from_array(stored["state"]) if stored else (None, 0.0)
        expect(0 <= seconds < math.inf, "seconds")
        key = stream_key(settings.seed, SEARCH)
        search = LawSearch(job.rows(runner.shared), budget, key, state)
    began, limit = time.monotonic() - seconds, (settings.time_limit or math.inf) * time_share

    def progress() -> tuple[float, float, str]:
        share = min(1, max(search.spent / search.budget, (time.monotonic() - began) / limit))
        engine.watcher.pace_tells_nothing()  # it ends once it has found the law
        status = f"law, {search.spent:,} of at most {search.budget:,} evaluations"
        if remainder := search.known.remainder:
            status += f", {remainder.share:.2g} of the variance left"
        return share / SHAPES_SHARE, 1 / SHAPES_SHARE, status  # in units of the longest attempt

    def snapshot() -> Arrays:
        arrays = {"state": as_array([search.state(), time.monotonic() - began])}
        best = [problem.text(law_formula(law)) for law in search.known.laws[:1]]
        return runner.storing(name, arrays, best, progress()[2], has_ended=True)  # never paused

    if engine.finishing:
        engine.cut_short |= not search.finished
    else:
        _advise(draft)
        engine.drive(job, AttemptScheduler(search), snapshot, progress, began + limit)
        engine.save(snapshot)
    return search, time.monotonic() - began


def law_rows(draft: Draft) -> Rows:
    """Return the searched rows, with any gaps filled."""
    problem, training = draft.problem, draft.problem.training
    limits = problem.settings.functions, _dimensions(problem), problem.settings.max_nodes
    return Rows(
        training.inputs.T, training.target, np.sqrt(training.response.unit_weights), *limits
    )


def gaps_of(draft: Draft) -> dict[int, NDArray[np.bool_]]:
    """For each input with gaps, which of the searched rows have one."""
    split = draft.split
    gaps = np.isnan(split.encoding.with_gaps(split.dataset.features))[draft.problem.training.rows]
    return {j: gaps[:, j] for j in np.flatnonzero(gaps.any(axis=0)).tolist()}


def drop_gaps(draft: Draft, columns: Sequence[int]) -> None:
    """Take the rows that lack one of these inputs out of all fits and scores."""
    split = draft.split
    gaps = np.isnan(split.encoding.with_gaps(split.dataset.features)[:, columns])
    if (complete := np.asarray(~gaps.any(axis=1))).all():
        return
    train, test = (rows[complete[rows]] for rows in (split.train_rows, split.test_rows))
    draft.split = replace(split, train_rows=train, test_rows=test)
    draft.problem = on_rows(draft.problem, complete[draft.problem.training.rows])
    names = {split.encoding.inputs[j].column for j in np.compress(gaps.any(axis=0), columns)}
    lost = counted(len(complete) - int(complete.sum()), "row")
    draft.runner.engine.watcher.note(f"Left out {lost} with a gap in {listed(sorted(names))}.")


def _dimensions(problem: Problem) -> Floats | None:
    if problem.units is None:
        return None
    columns, target = problem.units.dimensions(problem.inputs), problem.units.target_dimension
    return np.vstack([columns, np.full(columns.shape[1], np.nan) if target is None else target])


def _advise(draft: Draft) -> None:
    engine, budget = draft.runner.engine, draft.problem.settings.evaluations
    if engine.advises and (workers := engine.pool.workers) > 2 * usual_width(budget) + 2:
        engine.watcher.warn(
            f"At this budget, the search for a law keeps about {usual_width(budget)} of the "
            f"{workers} workers busy. {flag('evaluations', budget_for(workers))} would use more."
        )
