"""The one way from a dataset to its features, for the command, the estimators and the grid."""

import math
import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fcs_hpc.construction.forecast import warn_of_slow_fits
from fcs_hpc.construction.knowing import constraints_of
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.runner import Runner
from fcs_hpc.construction.sampling import on_sample, rows_within_limit
from fcs_hpc.construction.split import Split
from fcs_hpc.construction.stages import abide, stages_of
from fcs_hpc.construction.stages.draft import Draft, Found
from fcs_hpc.construction.tables import tables_of
from fcs_hpc.engine import Engine
from fcs_hpc.errors import InputError
from fcs_hpc.formula import FeatureSet, Formula
from fcs_hpc.knowledge.units import Units
from fcs_hpc.laws.verdict import Verdict
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.settings import Settings
from fcs_hpc.store.checkpoint import restoring
from fcs_hpc.store.hdf5 import expect
from fcs_hpc.store.run_result import FrontEntry, Round, RunResult, undominated
from fcs_hpc.table import Dataset
from fcs_hpc.types import Arrays
from fcs_hpc.wording import Remarks

FINAL_ROWS = "the final models use them all"


def identity(digest: str, settings: Settings) -> dict[str, Any]:
    """Return what a checkpoint has to match."""
    return {"method": "construction", "data": digest, **settings.describe()}


def construct(
    dataset: Dataset, settings: Settings, engine: Engine | None = None, *, baseline: bool = True
) -> RunResult:
    """Find the features, and score them on the test rows.

    It carries on from the engine's checkpoint if there is one, and leaves it in place.
    """
    engine = engine or Engine()
    split, problem, features, found, front, _, verdict = find_features(
        dataset, settings, engine, final_fits=settings.most_features, baseline=baseline
    )
    searched = problem.training
    values = features.values(split.inputs)

    def final_scores() -> tuple[list[tuple[Any, Any]], Any, Any]:
        scores: list[tuple[Any, Any]] = []
        for k in range(1, len(found) + 1):
            model = split.fit(columns := features.beside_kept(split.inputs, values[:, :k]))
            scores.append(split.scores(columns, model))
        predictions = split.test_predictions(columns, model)
        del model  # a forest is large
        every = split.encoding.without_levels(split.inputs)
        on_all = split.on_columns.fit(every) if baseline else None
        scores.append(split.scores(every, on_all) if on_all else (None, None))
        return scores, predictions, on_all

    engine.watcher.phase("fitting the final models")
    with single_threaded_blas():
        (*scores, (baseline_train, baseline_test)), predictions, on_all = engine.call(final_scores)
    return RunResult(
        settings=split.settings,
        dataset=dataset.name,
        digest=dataset.digest(),
        target_name=dataset.target_name,
        task=dataset.task,
        columns=dataset.features.shape[1],
        features=features,
        rounds=tuple(
            Round(one.error, train, test, one.evaluations, one.convergence, one.seconds)
            for one, (train, test) in zip(found, scores, strict=True)
        ),
        front=front,
        test_predictions=predictions,
        cut_short=engine.cut_short,
        baseline_train_score=baseline_train,
        baseline_test_score=baseline_test,
        source_rows=dataset.source_rows,
        train_rows=split.train_rows,
        test_rows=split.test_rows,
        folds=[(searched.rows[a], searched.rows[b]) for a, b in searched.folds],
        response=split.response,
        values=values,
        input_rows=np.arange(len(values)),
        inputs=split.inputs,
        groups=dataset.groups,
        time=dataset.time,
        baseline_model=on_all,
        units=problem.units,
        law=verdict,
    )


class Features(NamedTuple):
    split: Split
    problem: Problem
    """With the training rows that the search saw."""
    features: FeatureSet
    rounds: list[Found]
    front: tuple[FrontEntry, ...]
    cpu_seconds: float
    """Of the stages, in this process."""
    verdict: Verdict | None = None


def find_features(
    dataset: Dataset,
    settings: Settings,
    engine: Engine,
    *,
    final_fits: int = 0,
    baseline: bool = False,
    fit_rows_to_time: bool = True,
) -> Features:
    """Split the rows and run the stages. There are fewer features than asked for only if no more
    exist. `final_fits` and `baseline` say what the caller will fit afterwards."""
    engine.watcher.phase("preparing the table")
    split, watcher = engine.call(lambda: Split.of(dataset, settings)), engine.watcher
    watcher.relay(split.encoding.notes)
    split.config.load_library()
    learner = split.config.learner
    if split.response.fitting_weights is not None and learner.kernel and not learner.kernel_weighs:
        watcher.warn(
            f"With weights, {learner.name} searches through its library, which is slower than our "
            "kernel and so tries fewer formulas."
        )
    warn_of_slow_fits(split, engine, fits=final_fits, baseline=baseline)
    training, began = split.training(), time.process_time()
    remarks = Remarks()
    units = Units.of(settings.units, dataset, remarks) if settings.units else None
    watcher.relay(remarks.notes, remarks.warnings)
    tables = engine.call(lambda: [*tables_of(split)]) if settings.protocol.reading.interpret else []
    items = (*split.encoding.inputs, *(table.item for table in tables))
    problem = Problem(training, settings, split.config, items, units)
    problem.check()
    if settings.has_knowledge and not settings.protocol.is_law:
        problem = replace(problem, constraints=constraints_of(problem, dataset))
    saved = engine.checkpoint.load() if engine.checkpoint else None
    if saved is not None and engine.checkpoint and engine.checkpoint.resumes:
        watcher.note("Resuming from the checkpoint.")
    with single_threaded_blas():
        if saved is None:
            saved = _choose_rows(problem, engine, fit_rows_to_time)
        with restoring():
            sample_rows, seconds = int(saved["rows"]), float(saved["seconds"])
            expect(sample_rows > 0 and 0 <= seconds < math.inf, "sample")
        problem = on_sample(problem, sample_rows)
        if (rows := len(problem.training.target)) < len(training.target):
            rest = "so do the law's constants" if settings.protocol.is_law else FINAL_ROWS
            watcher.note(
                f"The search and its CV errors use {rows:,} of the {len(training.target):,} "
                f"training rows; {rest}."
            )
        draft = Draft(problem, Runner(problem, engine, saved), split, tables)
        for stage in stages_of(settings):
            stage(draft)
        problem, whole, allows = draft.problem, draft.split, abide.uphold(draft)
    if not (found := draft.found):
        limits = ""
        if settings.protocol.screening.paper_limits:
            limits += ", or beyond the paper preset's limits of 1e-10 and 1e10"
        if problem.constraints:
            limits += ", or no formula agrees with what you have stated"
        if settings.keep_original:
            limits += ", or every formula repeats a kept column"
        raise InputError(
            f"No formula is usable: on the training rows every column is constant{limits}, "
            "or the learner cannot score it."
        )
    if len(found) < (settings.features or 0):
        watcher.warn(f"Found only {len(found)} distinct features of {settings.features}.")

    def neat(formula: Formula) -> Formula:
        return replace(problem.written(formula), neat=settings.protocol.neat)

    formulas = tuple(neat(one.formula) for one in found)
    others = (replace(one, formulas=tuple(map(neat, one.formulas))) for one in draft.alternatives)
    own = [FrontEntry(formulas[:k], one.error) for k, one in enumerate(found, 1)]
    inputs = training.inputs if whole is split else whole.trained(whole.inputs)
    features = FeatureSet.fit(
        formulas, whole.encoding, inputs, settings.keep_original, settings.protocol.extrapolates
    )
    with single_threaded_blas():
        front = undominated(one for one in (*own, *others) if allows(one.formulas))
    seconds = time.process_time() - began
    return Features(whole, problem, features, found, front, seconds, draft.verdict)


def _choose_rows(problem: Problem, engine: Engine, fit_to_time: bool) -> Arrays:
    """Return the start of a checkpoint: how many rows to search on, and the time that took."""
    rows, seconds = problem.settings.search_rows or len(problem.training.target), 0.0
    if problem.settings.time_limit and fit_to_time and not problem.settings.protocol.is_law:
        began = time.monotonic()
        rows = min(rows, rows_within_limit(on_sample(problem, rows), engine))
        seconds = time.monotonic() - began
    return {"rows": np.array(rows), "seconds": np.array(seconds)}
