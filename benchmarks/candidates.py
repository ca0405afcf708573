"""Real searches of the study's grid: what the memo saves, and a sample of what is left to score.

A search that a costly learner guides takes minutes, so `nb` or `ols` guides these. They follow the
study's protocol in every other way, the full budget included.
"""

import argparse
import math
import random
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import PAPER_TABLES, cached, paper_table
from fcs_hpc._core import loop
from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc._core.memo import Memo
from fcs_hpc._core.search import Search
from fcs_hpc.construction.job import SearchJob, arrays_to_share
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.split import Split, Training
from fcs_hpc.engine.schedulers import Batch
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.validation import Validation
from fcs_hpc.settings import Settings, resolve_settings
from fcs_hpc.types import Arrays, Floats

SearchKind = tuple[str, int]
"""A search's name and height."""

FEATURES = 5
SEARCHES = (
    *((name, height) for name in ("gomea-rt", "sgp-bounded", "random") for height in (2, 4)),
    ("sgp", 4),
)
COSTLY_LEARNERS = ("svm", "rf", "xgb")
MOST_SAMPLED = 50
"""Candidates kept of each search."""


def add_sample_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--tables", nargs="+", choices=PAPER_TABLES, default=PAPER_TABLES, metavar="NAME")
    add("--learners", nargs="+", choices=COSTLY_LEARNERS, default=COSTLY_LEARNERS)
    add("--seed", type=int, default=0, help="decides the splits and the searches")
    add("--cache", type=Path, help="a folder that keeps the searches and the libraries' results")


def paper_settings(table: str, **given: Any) -> Settings:
    return resolve_settings(paper_table(table).task, preset="paper", **given)


@cache
def training_rows(table: str, seed: int) -> Training:
    return Split.of(paper_table(table), paper_settings(table, seed=seed)).training()


@dataclass(frozen=True)
class Trace:
    """One search for one feature."""

    evaluations: int
    unscreened: int
    distinct_values: int
    distinct_ranks: int
    earlier: list[list[int]]
    """The programs of the features before it."""
    sample: list[list[int]]
    """Programs drawn evenly from those with distinct values."""
    best: list[int]

    def cross_validations(self, config: LearnerConfig) -> int:
        return self.distinct_ranks if config.learner.by_ranks else self.distinct_values


class _Census:
    """Answers a search's candidates, and counts them."""

    def __init__(self, job: SearchJob, shared: Arrays) -> None:
        self.work = job.worker(shared, np.zeros(1, np.int32))
        self.by_values = job.screen(shared)
        self.by_ranks = replace(job, config=replace(job.config, given="xgb")).screen(shared)
        self.values_keys: dict[int, int | None] = {}
        self.scored: dict[int, tuple[float, bytes]] = {}
        self.ranks_keys: set[int | None] = set()
        self.unscreened = 0

    def run(self, search: Search) -> None:
        no_memo = Memo(0)
        while not search.idle:
            for lane, key, program in loop.ask(search, None, no_memo, math.inf)[0]:
                search.answer(lane, self._error(key, program))

    def _error(self, program_key: int, encoded: bytes) -> float:
        if program_key not in self.values_keys:
            program = np.frombuffer(encoded, np.uint64)
            key = self.values_keys[program_key] = self.by_values.key(program)
            if key is not None and key not in self.scored:
                (error,) = self.work(Batch([encoded]))
                self.scored[key] = error, encoded
                self.ranks_keys.add(self.by_ranks.key(program))
        key = self.values_keys[program_key]
        self.unscreened += key is not None
        return math.inf if key is None else self.scored[key][0]


def trace_run(table: str, settings: Settings) -> list[Trace]:
    config = settings.learner_config(paper_table(table).task)
    training = training_rows(table, settings.seed)
    problem, shared = Problem(training, settings, config, ()), arrays_to_share(training, config)
    traces: list[Trace] = []
    for k in range(1, settings.features + 1):
        earlier = [trace.best for trace in traces]
        job = replace(problem.job(k, []), others=tuple(np.array(one, np.uint64) for one in earlier))
        census, search = _Census(job, shared), job.plan.make(0)
        census.run(search)
        programs = [program for _, program in census.scored.values()]
        sample = random.Random(k).sample(programs, min(MOST_SAMPLED, len(programs)))
        traces.append(
            Trace(
                evaluations=search.spent,
                unscreened=census.unscreened,
                distinct_values=len(programs),
                distinct_ranks=len(census.ranks_keys),
                earlier=earlier,
                sample=[np.frombuffer(program, np.uint64).tolist() for program in sample],
                best=search.state()["best"].tolist(),
            )
        )
    return traces


@cache
def traces(table: str, search: SearchKind, seed: int, folder: Path | None) -> list[Trace]:
    """Return the five searches of one run."""
    name, height = search
    settings = paper_settings(table, features=FEATURES, search=name, height=height, seed=seed)
    stored = cached(
        folder,
        f"{table}-{seed}-{name}-{height}",
        lambda: [asdict(trace) for trace in trace_run(table, settings)],
    )
    return [Trace(**fields) for fields in stored]


def problem(
    table: str, seed: int, learner: str, trace: Trace, count: int
) -> tuple[Validation, list[Floats]]:
    """Return a search's cross-validation with another learner, and some of its candidates."""
    training = training_rows(table, seed)
    rows = len(training.target)
    evaluator = Evaluator(pack_table(training.inputs, np.arange(rows)), rows, 0)
    earlier, candidates = (
        [evaluator.values(np.array(program, np.uint64)) for program in programs]
        for programs in (trace.earlier, trace.sample[:count])
    )
    config = paper_settings(table, learner=learner).learner_config(paper_table(table).task)
    fixed = np.reshape(earlier, (-1, rows)).T
    validation = Validation(config, training.response, training.folds, fixed, seed)
    return validation, candidates


def compared_trace(table: str, k: int, seed: int, folder: Path | None) -> Trace:
    """The search whose candidates the libraries score too. The seven kinds take turns."""
    turn = PAPER_TABLES.index(table) * FEATURES + k
    return traces(table, SEARCHES[turn % len(SEARCHES)], seed, folder)[k - 1]
