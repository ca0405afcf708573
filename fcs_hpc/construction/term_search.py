"""Runs the islands of the search for terms on the pool, and keeps what they find in the checkpoint.

The first round searches all rows, once for each link that is in question, and again if
it finds gross errors. The second searches each fold, and restarts as often as the budget allows.
After enough restarts, a third searches all rows once more at the prices that their votes give.
A stop loses the islands that are under way. Their glimpses serve only to show and to finish early.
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
from fcs_hpc.terms.choices import chosen, gross_errors, link_costs, sure_part
from fcs_hpc.terms.fitting import Family, Fit, Model, Rows
from fcs_hpc.terms.islands import BLOCKS, Island, TermsJob, predictions, refitted
from fcs_hpc.terms.outcome import Entry, Outcome
from fcs_hpc.terms.votes import ANY
from fcs_hpc.types import Arrays

SECOND, MERGED, VOTED = "second", "merged", "voted"
FEWEST_VOTERS, VOTING_SHARE = 7, 0.1
"""So many restarts make a vote, which gets this share of a time limit."""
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
        texts: Callable[[Model], list[str]],
        *,
        seconds: float,
        folds: int = 0,
        restarts: int = 0,
    ) -> None:
        """`texts` prints a model for the log, and `seconds` is the time limit."""
        self.job, self.shared = job, runner.engine.pool.share(arrays)
        self._runner, self._engine, self._texts, self._limit = runner, runner.engine, texts, seconds
        self._name = "terms on all rows" if job.begun else "terms"
        self._folds, self._restarts, self._counts = folds, restarts, {SECOND: folds + restarts}
        votes = restarts >= FEWEST_VOTERS and not job.limits.is_crowded
        self._counts[VOTED], self._voting_share = int(votes), VOTING_SHARE * votes
        self._outcomes: dict[str, Outcome] = {}
        self._glimpses: dict[str, Outcome] = {}
        self._taken: dict[str, int] = {}
        self._best = Outcome()
        with restoring():
            self._began = time.monotonic() - self._restore(runner.stored(self._name))

    def _restore(self, stored: Arrays) -> float:
        """Take in a checkpoint's state, and return the seconds that it has cost."""
        if not stored:
            return 0.0
        *found, taken, spent = from_array(stored["state"])
        columns = self.job.columns
        sizes = columns.inputs, int(columns.table_starts[-1]), len(columns.indicators)
        for own, plain in zip((self._outcomes, self._glimpses), found, strict=True):
            own |= {key: Outcome.restored(one, *sizes) for key, one in dict(plain).items()}
            for key, one in own.items():
                blocks = {len(entry.held_out) for entry in one.entries}
                expect(blocks <= {BLOCKS} if "fold" in key else blocks == {0}, key)
                expect(all(entry.size >= self.job.limits.given for entry in one.entries), key)
        self._taken = {key: int(count) for key, count in dict(taken).items()}
        expect(min(self._taken.values()) >= 0 and 0 <= spent < math.inf, "progress")
        return float(spent)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def evaluations(self) -> int:
        return sum(one.evaluations for one in self._outcomes.values())

    def first_round(self, families: Sequence[Family], trims: bool) -> Island:
        """Return the island of the best family. If it `trims`, that ignores any gross errors."""
        islands = [Island(one) for one in families]
        done = self._searched(islands) or self._engine.call(lambda: self._unsearched(islands))
        island, rows, fit = self._engine.call(lambda: self._compared(done))
        self._best = self._outcomes[_key(island)]
        if not (trims and (gross := self._engine.call(lambda: self._gross(island, rows, fit)))):
            return island
        if len(done := self._searched([Island(one, gross) for one in families])) == len(families):
            return self._engine.call(lambda: self._compared(done))[0]
        # It was finished early, and so the terms that it has are fitted without those rows.
        island = island._replace(gross=gross)
        self._outcomes.setdefault(_key(island), self._best._replace(evaluations=0))
        return island

    def second_round(self, first: Island) -> tuple[Outcome, Entry]:
        """Return the best model of each size, and the one that is chosen."""
        own, sizes, folds = self._outcomes[_key(first)], self.job.limits.sizes, self._folds
        self._best = self._outcomes.setdefault(MERGED, own._replace(evaluations=0))
        most = min(own.leader(sizes).size - self.job.limits.kept, self.job.limits.most_terms)
        are_related = "clusters" in self.shared
        sure = () if are_related else sure_part(own, sizes).model.terms
        if len(sure) == own.leader(sizes).size:
            self._counts[SECOND], folds = self._counts[SECOND] - folds, 0

        def island(number: int) -> Island:
            if number < folds:
                return first._replace(fold=number, most_terms=most, sure=sure)
            return first._replace(restart=1 + number - folds)

        def take(island: Island, outcome: Outcome) -> None:
            if island.restart:
                self._best = self._outcomes[MERGED] = self._best.merged(outcome)
            else:
                self._outcomes[_key(island)] = outcome

        self._drive(SECOND, island, take, self._began + self._limit * (1 - self._voting_share))
        if self._voting_share and dict(self._best.votes).get(ANY, 0) >= FEWEST_VOTERS:
            self._third_round(first)
        held_out = [self._outcomes.get(_key(island(fold))) for fold in range(folds)]
        rows = None if first.family.is_likelihood else len(self.shared["target"])
        scored = [one for one in held_out if one and one.entries]
        return self._best, chosen(self._best, scored, sizes, len(sure), rows, are_related)

    def _third_round(self, first: Island) -> None:
        terms, seconds = self._best.leader(self.job.limits.sizes).model.terms, self._limit
        island = first._replace(
            sure=terms, votes=self._best.votes, seconds=self._voting_share * seconds
        )
        self._drive(VOTED, lambda _: island, lambda _, one: self._outcomes.update({VOTED: one}))
        self._best = self._outcomes.get(VOTED, self._best)

    def _searched(self, islands: Sequence[Island]) -> list[Island]:
        """Search all rows, and return the islands that have ended: all, unless it is finishing."""
        turns = math.ceil(len(islands) / self._engine.pool.workers)
        seconds = FIRST_ROUND_SHARE * (self._limit - self.seconds) / turns

        def take(island: Island, outcome: Outcome) -> None:
            self._outcomes[_key(island)] = outcome

        self._counts[name := f"first, {len(islands[0].gross)} ignored"] = len(islands)
        self._drive(name, lambda k: islands[k]._replace(seconds=seconds), take)
        done = [one for one in islands if _key(one) in self._outcomes]
        with restoring():
            expect(len(done) == self._taken.get(name, 0), name)
        return done

    def _unsearched(self, islands: list[Island]) -> list[Island]:
        """Make outcomes of the glimpses and the sets to start from, or else of a single step."""
        work = self.job.worker(self.shared, np.ones(1, np.int32))
        for island in islands:
            key, outcome = _key(island), work(island)
            self._outcomes[key] = self._glimpses.get(key, outcome).merged(outcome)
        return islands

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
        costs = link_costs(self.shared["target"], fitted)
        # A product is cheaper as a sum of logarithms, but is kept whole if it predicts as well.
        plain, logged = (len(fit.terms) for *_, fit in fitted)
        is_dominant = plain == 1 < logged and costs[0] <= costs[1]
        return fitted[0 if is_dominant else int(np.argmin(costs + prices))]

    def _gross(self, island: Island, rows: Rows, fit: Fit) -> tuple[int, ...]:
        """Without the rows that were found, the fit may show more of them, or clear some."""
        target = self.shared["target"]
        for _ in range(GROSS_TURNS):
            predicted, fitted = predictions(target, island, fit), fit.solution.eta[0, : len(target)]
            found = tuple(gross_errors(target, predicted, self.shared["has_gap"], fitted).tolist())
            if found == island.gross or (rows.is_exact(fit) and not island.gross):
                break
            island = island._replace(gross=found)
            rows = self.job.rows(self.shared, island)
            fit = refitted(rows, fit) or rows.null
        return island.gross

    def _formulas(self) -> list[str]:
        """The best so far. Until the links have been compared, these are the first link's."""
        known = (self._best, *self._outcomes.values(), *self._glimpses.values())
        best = next((one for one in known if one.entries), None)
        return self._texts(best.leader(self.job.limits.sizes).model) if best else []

    def _take_glimpses(self) -> None:
        """An island that began again after a stop may not yet be as far as it was."""
        for island, new in self.job.glimpses.copy().items():
            if new.evaluations > self._glimpses.get(_key(island), Outcome()).evaluations:
                self._glimpses[_key(island)] = new
        self._glimpses = {k: one for k, one in self._glimpses.items() if k not in self._outcomes}

    def _drive(
        self,
        name: str,
        island: Callable[[int], Island],
        take: Callable[[Island, Outcome], None],
        deadline: float = math.inf,
    ) -> None:
        scheduler = _Scheduler(self._counts[name], island, take, self._taken.get(name, 0))
        total = sum(self._counts.values())

        def progress() -> tuple[float, float, str]:
            self._taken[name] = scheduler.taken
            self._take_glimpses()
            self._runner.note_if_due(self._formulas)
            if name != SECOND or scheduler.taken < self._counts[SECOND] - self._restarts:
                self._engine.watcher.pace_tells_nothing()  # only the restarts are alike
            done = sum(self._taken.get(key, 0) for key in self._counts)
            spent = self.evaluations + sum(one.evaluations for one in self._glimpses.values())
            status = f"{self._name}, {done:,} of {total:,} searches, {spent:,} evaluations"
            return max(done, total * min(1, self.seconds / self._limit)), total, status

        def snapshot() -> Arrays:
            status = progress()[2]
            found = (self._outcomes, self._glimpses)
            plain = [{key: one.plain() for key, one in some.items()} for some in found]
            arrays = {"state": as_array([*plain, self._taken, self.seconds])}
            formulas = self._formulas()
            return self._runner.storing(self._name, arrays, formulas, status, scheduler.finished)

        if self._engine.finishing:
            self._engine.cut_short |= not scheduler.finished
        elif not scheduler.finished:
            self._engine.drive(self.job, scheduler, snapshot, progress, deadline)
            self._taken[name] = scheduler.taken
            self._engine.save(snapshot)


def _key(island: Island) -> str:
    rows = "all rows" if island.fold is None else f"fold {island.fold}"
    return f"{island.family.kernel}, {len(island.gross)} ignored, {rows}"
