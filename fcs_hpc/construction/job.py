"""What a worker does in one search: score a batch of programs' bytes, or advance an island."""

import sys
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from fcs_hpc._core import loop
from fcs_hpc._core.audit import Audit
from fcs_hpc._core.domain import Domain
from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc._core.memo import Memo
from fcs_hpc._core.scoring import Scorer
from fcs_hpc._core.search import stream_key
from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.construction.race import Errors, Race, heats
from fcs_hpc.construction.split import Training
from fcs_hpc.engine.schedulers import Batch
from fcs_hpc.knowledge.constraints import Constraints
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.validation import Validation
from fcs_hpc.pools.limits import single_threaded_openmp
from fcs_hpc.presets import Screening
from fcs_hpc.search.annealing import Tameness
from fcs_hpc.search.islands import IslandState, IslandTask
from fcs_hpc.search.plan import SearchPlan
from fcs_hpc.table.response import Label, Response
from fcs_hpc.table.splits import packed_folds, unpacked_folds
from fcs_hpc.types import Arrays, Floats, Integers, Program

CACHED_SUBTREES, LEAST_CACHE_BYTES, MOST_CACHE_BYTES = 16, 512 << 10, 2 << 20
PROBE_ROWS = 32
SYMBOL_BYTES = 8


def shared_order(training: Training, config: LearnerConfig) -> Integers:
    """The order of the shared rows. Quick kernels want those of one fold and class together."""
    if not config.tier.quick:
        return np.arange(len(training.target))
    parts = np.zeros(len(training.target), np.uint64)
    for fold, (train, valid) in enumerate(training.folds):
        parts[train] += np.uint64(stream_key(fold, 0))
        parts[valid] += np.uint64(stream_key(fold, 1))
    return np.lexsort((training.target * bool(len(training.labels)), parts))


def arrays_to_share(training: Training, config: LearnerConfig) -> Arrays:
    rows, order = len(training.target), shared_order(training, config)
    place = np.argsort(order).astype(np.int32)
    folds = packed_folds([(place[train], place[valid]) for train, valid in training.folds])
    ranges = {} if training.ranges is None else {"ranges": training.ranges}
    return (
        training.response.take(order).arrays()
        | ranges
        | folds
        | {
            "table": pack_table(training.inputs, order),
            "probe": pack_table(training.inputs, np.arange(PROBE_ROWS) * rows // PROBE_ROWS),
        }
    )


@dataclass(frozen=True)
class SearchJob:
    plan: SearchPlan
    config: LearnerConfig
    labels: tuple[Label, ...]
    others: tuple[Program, ...]
    """The features that the learner gets beside the candidate."""
    screening: Screening
    max_nodes: int | None
    learner_seed: int
    companions: int = 0
    """The most programs that a candidate may bring with it."""
    smooth: bool = False
    tameness: Tameness | None = None
    constraints: Constraints | None = None

    def plan_on(self, shared: Arrays) -> SearchPlan:
        return replace(self.plan, probe=shared["probe"])

    def audit(self, shared: Arrays) -> Audit | None:
        """Of two classes, the later one counts as the higher."""
        if self.constraints is None:
            return None
        target = self.config.scaled_target(shared["target"])
        response, weights = self.config.loss.as_least_squares(target)
        if len(self.labels):
            response = (target == np.argsort(self.labels)[-1]) * 1.0
        if (fitting := Response.from_arrays(shared, self.labels).fitting_weights) is not None:
            weights = weights * fitting
        rows = shared["table"], response, weights
        return self.constraints.audit(*rows, self.others, self.companions)

    def memo(self) -> Memo:
        each = 6 if self.plan.race else 2  # keys of a candidate: its program, values and heats
        return Memo(min(each * self.plan.evaluations, self.config.tier.memo_entries))

    def screen(self, shared: Arrays) -> Scorer:
        return self._scorer(shared, *self._evaluate_others(shared), None)

    def _evaluate_others(self, shared: Arrays) -> tuple[Evaluator, Floats]:
        table, rows = shared["table"], len(shared["target"])
        room = max(LEAST_CACHE_BYTES, min(CACHED_SUBTREES * table[0].nbytes, MOST_CACHE_BYTES))
        evaluator = Evaluator(table, rows, room, self.screening.guards)
        others = [evaluator.values(program) for program in self.others]
        return evaluator, np.reshape(others, (-1, evaluator.rows))

    def _scorer(
        self, shared: Arrays, evaluator: Evaluator, others: Floats, validator: CrossValidator | None
    ) -> Scorer:
        return Scorer(
            evaluator,
            others,
            self.screening.paper_limits,
            self.config.scaling,
            validator,
            self.config.native and self.config.learner.by_ranks,
            max_nodes=self.max_nodes or sys.maxsize,
            max_correlation=self.screening.max_correlation,
            companions=self.companions,
            domain=Domain(shared["ranges"].copy()) if self.screening.proves_domain else None,
            tameness=self.tameness,
            audit=self.audit(shared),
        )

    def worker(self, shared: Arrays, stop: Integers) -> Callable[[Any], Any]:
        evaluator, others = self._evaluate_others(shared)
        folds = unpacked_folds(shared["fold_rows"].copy(), shared["fold_starts"])
        config = self.config
        response = deepcopy(Response.from_arrays(shared, self.labels))
        if not config.native:
            config.load_library()  # so that the limit reaches it
            single_threaded_openmp()

        def scoring(validation: Validation) -> tuple[Scorer, Errors]:
            if config.native:
                validator = validation.native(stop, self.companions, self.smooth)
                scorer = self._scorer(shared, evaluator, others, validator)
                return scorer, partial(_kernel_errors, scorer)
            scorer = self._scorer(shared, evaluator, others, None)
            return scorer, lambda sets: [_library_error(scorer, validation, stop, s) for s in sets]

        validation = Validation(config, response, folds, others.T, self.learner_seed)
        (scorer, errors), memo, plan = scoring(validation), self.memo(), self.plan_on(shared)
        rough = heats(validation) if plan.race else []
        race = Race(scorer, memo, errors, [(scoring(one)[1], margin) for one, margin in rough])

        def work(task: IslandTask | Batch) -> IslandState | list[float]:
            if isinstance(task, IslandTask):
                began = time.thread_time()
                search = task.search(plan)
                seconds = task.seconds(time.thread_time() - began)
                loop.advance(search, scorer, memo, not config.tier.quick, seconds, race.run)
                return IslandState.of(search)
            if not plan.race:
                return errors(task.items)
            return [race.run(*s) if isinstance(s, tuple) else errors([s])[0] for s in task.items]

        return work


def _kernel_errors(scorer: Scorer, sets: Sequence[bytes]) -> list[float]:
    starts = np.array([0, *accumulate(map(len, sets))]) // SYMBOL_BYTES
    return scorer.errors(np.frombuffer(b"".join(sets), np.uint64), starts).tolist()


def _library_error(scorer: Scorer, validation: Validation, stop: Integers, one: bytes) -> float:
    values = None if stop[0] else scorer.values(np.frombuffer(one, np.uint64))
    if values is None:
        return np.inf
    columns = np.column_stack([*scorer.companions(), values])
    return scorer.penalised(validation.library_error(columns))
