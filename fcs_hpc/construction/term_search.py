"""Runs the islands of the search for terms on the pool, and keeps what they find in the checkpoint.

It has two rounds. The first searches all rows, once for each link that is in question, and again if
it finds gross errors. The second searches each fold, and restarts as often as the budget allows.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fcs_hpc.construction.runner import Runner
from fcs_hpc.pools.base import Done
from fcs_hpc.store.checkpoint import as_array, from_array, restoring
from fcs_hpc.store.hdf5 import expect
from fcs_hpc.terms.choices import chosen, gross_errors, link_costs
from fcs_hpc.terms.fitting import Family, Fit, Model, Rows
from fcs_hpc.terms.islands import Island, TermsJob, predictions, refitted
from fcs_hpc.terms.outcome import Entry, Outcome
from fcs_hpc.terms.tuning import TUNED
from fcs_hpc.types import Arrays

NAME = "terms"
FIRST_ROUND_SHARE = 0.6
"""Of the time that is left."""
GROSS_TURNS = 3
WINDOW = 1024
"""At most so many answers wait for an earlier one."""


@dataclass
class _Scheduler:
    """Hands out islands, and passes their outcomes on in the islands' own order."""

    count: int
    island: Callable[[int], Island]
    take: Callable[[Island, Outcome], None]
    taken: int
    _sent: dict[Island, int] = field(default_factory=dict)
    _waiting: dict[int, tuple[Island, Outcome]] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return self.taken >= self.count

    def next_task(self) -> Island | None:
        number = self.taken + len(self._sent) + len(self._waiting)
        if number >= min(self.count, self.taken + WINDOW):
            return None
        self._sent[island := self.island(number)] = number
        return island

    def complete(self, done: Done) -> None:
        self._waiting[self._sent.pop(done.task)] = done.task, done.answer
        while self.taken in self._waiting:
            self.take(*self._waiting.pop(self.taken))
            self.taken += 1


class TermSearch:
    def __init__(
        self,
        job: TermsJob,
        arrays: Arrays,
        runner: Runner,
        seconds: float,
        texts: Callable[[Model], list[str]],
    ) -> None:
        """`seconds` is its time limit, and `texts` prints a model for the log."""
        self.job, self.shared = job, runner.engine.pool.share(arrays)
        self._runner, self._engine, self._texts, self._limit = runner, runner.engine, texts, seconds
        self._outcomes: dict[str, Outcome] = {}
        self._taken: dict[str, int] = {}
        self._best, spent = Outcome(), 0.0
        if stored := runner.stored(NAME):
            with restoring():
                outcomes, taken, spent = from_array(stored["state"])
                sizes = (
                    job.columns.inputs,
                    int(job.columns.table_starts[-1]),
                    len(job.columns.indicators),
                )
                self._outcomes = {
                    key: Outcome.restored(one, *sizes) for key, one in dict(outcomes).items()
                }
                self._taken = {key: int(count) for key, count in dict(taken).items()}
                expect(0 <= spent < math.inf, "seconds")
        self._began = time.monotonic() - spent

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def evaluations(self) -> int:
        return sum(one.evaluations for one in self._outcomes.values())

    def first_round(self, families: Sequence[Family], trims: bool) -> Island:
        """Return the island of the best family. If it `trims`, that ignores any gross errors."""
        island, rows, fit = self._best_link([Island(one) for one in families])
        if trims and (gross := self._engine.call(lambda: self._gross(island, rows, fit))):
            return self._best_link([Island(one, gross) for one in families])[0]
        return island

    def second_round(self, first: Island, folds: int, restarts: int) -> tuple[Outcome, Entry]:
        """Return the best model of each size, and the one that is chosen."""
        own, sizes = self._outcomes[_key(first)], self.job.limits.sizes
        self._best = self._outcomes.setdefault("merged", own._replace(evaluations=0))
        most = own.leader(sizes).size + TUNED.patience - self.job.limits.kept

        def island(number: int) -> Island:
            if number < folds:
                return first._replace(fold=number, most_terms=min(most, self.job.limits.most_terms))
            return first._replace(restart=1 + number - folds)

        def take(island: Island, outcome: Outcome) -> None:
            if island.restart:
                self._best = self._outcomes["merged"] = self._best.merged(outcome)
            else:
                self._outcomes[_key(island)] = outcome

        self._drive("second", folds + restarts, island, take, self._began + self._limit)
        held_out = [self._outcomes.get(_key(island(fold))) for fold in range(folds)]
        rows = None if first.family.classes else len(self.shared["target"])
        return self._best, chosen(
            self._best, [one for one in held_out if one and one.entries], sizes, rows
        )

    def _best_link(self, islands: Sequence[Island]) -> tuple[Island, Rows, Fit]:
        seconds = FIRST_ROUND_SHARE * (self._limit - self.seconds) / len(islands)

        def take(island: Island, outcome: Outcome) -> None:
            self._best = self._outcomes[_key(island)] = outcome

        name = f"first, {len(islands[0].gross)} ignored"
        self._drive(name, len(islands), lambda k: islands[k]._replace(seconds=seconds), take)
        if not (done := [one for one in islands if _key(one) in self._outcomes]):
            work = self.job.worker(self.shared, np.zeros(1, np.int32))
            take(islands[0], self._engine.call(lambda: work(islands[0]._replace(seconds=0))))
            done = [islands[0]]
        return self._engine.call(lambda: self._compared(done))

    def _compared(self, islands: Iterable[Island]) -> tuple[Island, Rows, Fit]:
        fitted, prices = [], []
        for island in islands:
            outcome, rows = self._outcomes[_key(island)], self.job.rows(self.shared, island)
            leader = outcome.leader(self.job.limits.sizes)
            fit = refitted(rows, leader.model) or rows.null
            fitted.append((island, rows, fit))
            prices.append(outcome.cost(leader) - rows.nats(fit.solution.left_out_loss))
        if len(fitted) == 1 or fitted[0][1].is_exact(fitted[0][2]):
            return fitted[0]
        return fitted[int(np.argmin(link_costs(self.shared["target"], fitted) + prices))]

    def _gross(self, island: Island, rows: Rows, fit: Fit) -> tuple[int, ...]:
        """Without the rows that were found, the fit may show more of them, or clear some."""
        target = self.shared["target"]
        for _ in range(GROSS_TURNS):
            found = tuple(gross_errors(target, predictions(target, island, fit)).tolist())
            if found == island.gross or (rows.is_exact(fit) and not island.gross):
                break
            island = island._replace(gross=found)
            rows = self.job.rows(self.shared, island)
            fit = refitted(rows, fit) or rows.null
        return island.gross

    def _drive(
        self,
        name: str,
        count: int,
        island: Callable[[int], Island],
        take: Callable[[Island, Outcome], None],
        deadline: float = math.inf,
    ) -> None:
        scheduler = _Scheduler(count, island, take, self._taken.get(name, 0))
        before = sum(taken for key, taken in self._taken.items() if key != name)
        later = 0 if name == "second" else len(self.shared["fold_starts"]) // 2

        def progress() -> tuple[float, float, str]:
            done, total = before + scheduler.taken, before + count + later
            status = f"terms, {done:,} of {total:,} searches, {self.evaluations:,} evaluations"
            self._runner.note_if_due(formulas)
            return max(done, total * min(1, self.seconds / self._limit)), total, status

        def formulas() -> list[str]:
            return (
                self._texts(self._best.leader(self.job.limits.sizes).model)
                if self._best.entries
                else []
            )

        def snapshot() -> Arrays:
            self._taken[name] = scheduler.taken
            outcomes = {key: one.plain() for key, one in self._outcomes.items()}
            arrays = {"state": as_array([outcomes, self._taken, self.seconds])}
            return self._runner.storing(NAME, arrays, formulas(), progress()[2])

        if self._engine.finishing:
            self._engine.cut_short |= not scheduler.finished
        elif not scheduler.finished:
            self._engine.drive(self.job, scheduler, snapshot, progress, deadline)
            self._taken[name] = scheduler.taken
            self._engine.save(snapshot)


def _key(island: Island) -> str:
    return f"{island.family.kernel}, {len(island.gross)} ignored, fold {island.fold}"
