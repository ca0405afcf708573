"""The sample of rows that a search uses, and how many a time limit can afford."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fcs_hpc._core.search import stream_key
from fcs_hpc.construction.job import arrays_to_share
from fcs_hpc.construction.problem import SAMPLE, Problem
from fcs_hpc.construction.split import Training
from fcs_hpc.engine import Engine
from fcs_hpc.engine.schedulers import Batch
from fcs_hpc.formula import Formula
from fcs_hpc.timing import rows_within
from fcs_hpc.types import Integers

FEWEST_ROWS = 150
ROWS_PER_CLASS = 10
TIMING_SHARE = 0.1
"""Of a time limit, for finding out how many rows fit."""


def on_sample(problem: Problem, rows: int) -> Problem:
    """The same problem on about this many training rows, if it has more."""
    training = problem.training
    if rows >= len(training.target):
        return problem
    random = np.random.RandomState(stream_key(problem.settings.seed, SAMPLE) % 2**32)
    order = random.permutation(len(training.target))
    chosen = np.zeros(len(order), bool)
    chosen[order[:rows]] = True
    for part in _indispensable(training, order, rows):
        chosen[part] = True
    return on_rows(problem, chosen)


def on_rows(problem: Problem, chosen: NDArray[np.bool_]) -> Problem:
    """The same problem on the chosen training rows, unless no fold would be left."""
    training = problem.training
    place = np.cumsum(chosen) - 1
    folds = [(place[a[chosen[a]]], place[b[chosen[b]]]) for a, b in training.folds]
    sample = Training(
        training.inputs[chosen],
        training.response.take(chosen),
        [(train, valid) for train, valid in folds if len(train) and len(valid)],
        training.rows[chosen],
        training.ranges,
    )
    return replace(problem, training=sample) if sample.folds else problem


def _indispensable(training: Training, order: Integers, rows: int) -> Iterator[Integers]:
    """Some rows of each class, and the columns' extremes, where a formula would blow up."""
    for label in range(len(training.labels)):
        yield order[training.target[order] == label][:ROWS_PER_CLASS]
    if training.inputs.shape[1] * 20 <= rows:
        yield training.inputs.argmin(axis=0)
        yield training.inputs.argmax(axis=0)


def rows_within_limit(problem: Problem, engine: Engine) -> int:
    """Time evaluations on more and more rows, until more would leave too few for a search."""
    limit, total = problem.seconds_left(0), len(problem.training.target)
    wanted = problem.config.tier.timed_evaluations * problem.settings.most_features
    deadline = time.monotonic() + TIMING_SHARE * limit

    def seconds_on(rows: int) -> float:
        with suppress(TimeoutError):
            return engine.call(partial(evaluation_seconds, on_sample(problem, rows)), deadline)
        return math.inf

    return rows_within(seconds_on, FEWEST_ROWS, total, limit / wanted)


def evaluation_seconds(problem: Problem) -> float:
    """The time of one cross-validation, of the column with the most values."""
    inputs = problem.training.inputs
    varied = max(range(min(inputs.shape[1], 100)), key=lambda j: len(np.unique(inputs[:1000, j])))
    shared = arrays_to_share(problem.training, problem.config)
    work = problem.judge().worker(shared, np.zeros(1, np.int32))
    repeats = 20 if problem.config.tier.quick else 1
    batch = Batch([Formula((varied,)).program().tobytes()] * repeats)
    began = time.perf_counter()
    work(batch)
    return (time.perf_counter() - began) / repeats
