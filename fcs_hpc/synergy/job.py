"""What a worker does: advance one run, which is an island, for a while, or score some subsets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc._core.evolution import Population
from fcs_hpc._core.memo import Memo
from fcs_hpc._core.search import stream_key
from fcs_hpc._core.subsets import SubsetScorer
from fcs_hpc.engine.schedulers import Batch
from fcs_hpc.search.islands import IslandState, IslandTask
from fcs_hpc.synergy.scoring import Scoring
from fcs_hpc.types import Arrays, Floats, Integers

TASK_SECONDS = 1.0
MOST_MEMO_ENTRIES = 1 << 22
MEMO_HEADROOM = 8
"""A memo starts to forget long before it is full."""
MOST_HISTORY_STEPS = 1000
HISTORY = ("least_error", "mean_error", "least_size", "mean_size")


def recorded_generations(last: int) -> Integers:
    return np.array([*range(0, last, -(-last // MOST_HISTORY_STEPS)), last])


class RunState(NamedTuple):
    """Never changed once it is made. The arrays are those of `Population`."""

    generation: Integers
    genes: NDArray[np.uint64]
    counts: NDArray[np.int32]
    errors: Floats
    history: Floats

    @classmethod
    def blank(cls, population: int, columns: int, generations: int) -> Self:
        return cls(
            np.zeros((), np.int64),
            np.zeros((population, -(-columns // 64)), np.uint64),
            np.zeros(population, np.int32),
            np.zeros(population),
            np.zeros((len(recorded_generations(generations)), len(HISTORY))),
        )

    def is_possible(self, job: "SynergyJob", columns: int) -> bool:
        blank = self.blank(job.population, columns, job.generations)
        if [(a.shape, a.dtype) for a in self] != [(a.shape, a.dtype) for a in blank]:
            return False
        sizes = self.subsets(columns).sum(axis=1)
        return bool(
            0 <= self.generation <= job.generations
            and np.all((sizes > 0) & (sizes == np.bitwise_count(self.genes).sum(axis=1)))
            and np.all((self.counts >= 1) & (self.counts <= job.scoring.most_neighbours))
            and np.isfinite(self.history).all()
            and not np.isinf(self.errors).any()
        )

    def as_island(self, generations: int) -> IslandState:
        ended = int(self.generation) == generations and not np.isnan(self.errors).any()
        return IslandState(self._asdict(), int(self.generation), np.inf, ended)

    def subsets(self, columns: int) -> NDArray[np.bool_]:
        octets = self.genes.astype("<u8").view(np.uint8)
        return np.unpackbits(octets, axis=1, count=columns, bitorder="little").view(np.bool_)


@dataclass(frozen=True)
class SynergyJob:
    scoring: Scoring
    runs: int
    generations: int
    population: int
    seed: int

    def memo(self, scorer: SubsetScorer) -> Memo:
        """One for each thread, kept over generations and runs: all runs have the same folds."""
        subsets = min(self.runs * self.generations * self.population, 1 << scorer.columns)
        return Memo(min(MEMO_HEADROOM * subsets * scorer.counts, MOST_MEMO_ENTRIES))

    def worker(self, shared: Arrays, stop: Integers) -> Callable[[Any], Any]:
        scorer = self.scoring.scorer(shared, stop)
        memo = self.memo(scorer)

        def work(task: IslandTask | Batch) -> IslandState | Floats:
            if isinstance(task, Batch):
                return scorer.best_by_fold(task.items)
            return self._advance(task, scorer, memo)

        return work

    def _advance(self, task: IslandTask, scorer: SubsetScorer, memo: Memo) -> IslandState:
        state = RunState.blank(self.population, scorer.columns, self.generations)
        if task.state:
            state = RunState(**{name: array.copy() for name, array in task.state.items()})
        key = stream_key(self.seed, task.island)
        population = Population(scorer, memo, key, state.genes, state.counts, state.errors)
        if task.state is None:
            population.start()
        state.generation[()] = population.advance(
            int(state.generation),
            self.generations,
            state.history,
            min(task.most_seconds, TASK_SECONDS),
        )
        return state.as_island(self.generations)
