"""Islands that, between epochs, take in their neighbours' best.

An island starts an epoch as soon as its own neighbours have ended the one before. What it takes
in depends on epochs alone, so timing never changes a result.
"""

from collections import deque

import numpy as np

from fcs_hpc.search.islands import NEVER, Islands, IslandState
from fcs_hpc.search.plan import SearchPlan
from fcs_hpc.types import Arrays, Program

POPULATION = ("genomes", "starts", "errors")


class MigratingIslands(Islands):
    def __init__(self, plan: SearchPlan, saved: Arrays | None = None) -> None:
        super().__init__(plan.islands)
        self.plan = plan
        # The epochs that each island has ended, and whether it still waits for their migrants.
        self._epochs = np.zeros(plan.islands, np.int64)
        self._waiting = np.zeros(plan.islands, np.int64)
        self._emigrants: dict[tuple[int, int], Arrays] = {}  # by (epoch, sender)
        if saved:
            self._restore(saved)
        self._ready = deque(np.flatnonzero((self._waiting | self._ended) == 0).tolist())

    def pause_at(self, island: int) -> int:
        # The first generation only draws the population, so it does not count.
        generations = 1 + (int(self._epochs[island]) + 1) * self.plan.migration_interval
        return generations if self.plan.migrates else NEVER

    def take_back(self, island: int, state: IslandState) -> None:
        self.note(island, state)
        if not state.idle:
            self._ready.append(island)
            return
        if state.spent == self.plan.budget(island):
            self._ended[island] = True
        else:
            self._epochs[island] += 1
            self._waiting[island] = True
            best = np.argsort(state.arrays["errors"], kind="stable")[: self.plan.migrants]
            emigrants = _individuals(state.arrays)
            self._emigrants[int(self._epochs[island]), island] = _population(
                [emigrants[i] for i in best]
            )
        self._release_waiting()

    def _release_waiting(self) -> None:
        sent = np.where(self._ended, NEVER, self._epochs)
        ring = self.plan.topology == "ring"
        supplied = self._epochs <= (np.roll(sent, 1) if ring else sent.min())
        for island in np.flatnonzero(self._waiting & supplied).tolist():
            senders = [(island - 1) % len(sent)] if ring else set(range(len(sent))) - {island}
            keys = [(int(self._epochs[island]), sender) for sender in sorted(senders)]
            self._immigrate(island, [self._emigrants[k] for k in keys if k in self._emigrants])
            self._waiting[island] = False
            self._ready.append(island)
        oldest_needed = (sent + 1 - self._waiting).min()
        for key in [key for key in self._emigrants if key[0] < oldest_needed]:
            del self._emigrants[key]

    def _immigrate(self, island: int, parties: list[Arrays]) -> None:
        """The best of all who arrive replace the island's worst."""
        state = self.states[island]
        assert state is not None
        arrivals = sorted(
            (one for party in parties for one in _individuals(party)), key=lambda one: one[1]
        )
        residents = _individuals(state)
        worst_first = np.argsort(-state["errors"], kind="stable")[: self.plan.migrants]
        for place, arrival in zip(worst_first, arrivals, strict=False):
            residents[place] = arrival
        self.states[island] = state | _population(residents)

    def save(self) -> Arrays:
        saved: Arrays = {"epochs": self._epochs, "waiting": self._waiting, "ended": self._ended}
        for island, state in enumerate(self.states):
            saved |= {f"islands/{island}/{name}": array for name, array in (state or {}).items()}
        for (epoch, sender), party in self._emigrants.items():
            saved |= {f"emigrants/{epoch}/{sender}/{name}": party[name] for name in POPULATION}
        return {name: array.copy() for name, array in saved.items()}

    def _restore(self, saved: Arrays) -> None:
        self._epochs[:], self._waiting[:] = saved["epochs"], saved["waiting"]
        self._ended[:] = saved["ended"]
        states: dict[int, Arrays] = {}
        for path, array in saved.items():
            match path.split("/"):
                case ["islands", island, name]:
                    states.setdefault(int(island), {})[name] = array
                case ["emigrants", epoch, sender, name]:
                    self._emigrants.setdefault((int(epoch), int(sender)), {})[name] = array
        for number, state in states.items():
            self.note(number, IslandState.of(self.plan.make(number, state)))
            generation = state["progress"][0]  # see search.pxd
            if generation > min(self.pause_at(number), NEVER // 2):
                raise ValueError("an island is past its next migration")
        self._check_schedule(states)

    def _check_schedule(self, states: dict[int, Arrays]) -> None:
        """Raise ValueError for a restored state from which the islands would not get on."""
        for (_, sender), party in self._emigrants.items():
            residents, leavers = _individuals(states[sender]), _individuals(party)
            residents[: len(leavers)] = leavers
            self.plan.make(sender, states[sender] | _population(residents))
        resting = self._waiting + self._ended
        budgets = [self.plan.budget(island) for island in range(self.plan.islands)]
        if (
            not np.isin([self._waiting, self._ended, resting], (0, 1)).all()
            or (resting.all() and not self.finished)
            or not states.keys() >= set(np.flatnonzero(resting).tolist())
            or (self._ended & np.not_equal(self.spent, budgets)).any()
            or not np.all((self._epochs >= 0) & (self._epochs <= self.spent))
        ):
            raise ValueError("the islands' schedule is impossible")


def _individuals(population: Arrays) -> list[tuple[Program, float]]:
    genomes, starts = population["genomes"], population["starts"].tolist()
    return [
        (genomes[starts[i] : starts[i + 1]], error)
        for i, error in enumerate(population["errors"].tolist())
    ]


def _population(individuals: list[tuple[Program, float]]) -> Arrays:
    genomes, errors = zip(*individuals, strict=True)
    return {
        "genomes": np.concatenate(genomes),
        "starts": np.cumsum([0, *map(len, genomes)], dtype=np.int64),
        "errors": np.array(errors),
    }
