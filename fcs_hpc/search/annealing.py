"""What an annealing search needs to know, and how to read what it found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fcs_hpc.types import Arrays, Program


class Penalty(NamedTuple):
    """A set costs log(1 + (error + offset) / floor) / 2, plus a penalty for each of its nodes.

    That is about its description length for one row. Errors far below `floor` count as alike.
    """

    offset: float
    floor: float
    operator: float
    function: float
    """An operator with one operand."""
    column: float
    constant: float


@dataclass(frozen=True)
class Annealing:
    features: int
    max_nodes: int
    steps: int
    """Of a chain in one generation."""
    penalty: Penalty
    hottest: float
    coldest: float
    contests: float = 16
    """How often in the whole search a chain meets another, and gives way if that is better."""
    growth: float = 0.1
    """The share of the search over which sets grow to their full number of features."""
    repairs: bool = True
    seeds: tuple[Program, ...] = ()
    """Sets for chains to start from, the best first."""
    seeded_share: float = 0.5

    def seeds_of(self, island: int, chains: int) -> list[Program]:
        count = max(1, int(chains * self.seeded_share)) if self.seeds else 0
        return [self.seeds[(island * count + i) % len(self.seeds)] for i in range(count)]


class Archived(NamedTuple):
    cost: float
    programs: Program


def winners(states: Iterable[Arrays]) -> list[Program]:
    """Return each island's best set, the best first."""
    found = [_archive(state)[0] for state in states]
    ranked = sorted(found, key=lambda one: one.cost)
    return [one.programs for one in ranked if len(one.programs)]


def best_by_size(states: Iterable[Arrays]) -> list[Program]:
    """Return the best set of each size that was met, the shortest first."""
    best: dict[int, Program] = {}
    found = [one for state in states for one in _archive(state)[1:] if len(one.programs)]
    for one in sorted(found, key=lambda one: one.cost):
        best.setdefault(len(one.programs), one.programs)
    return [best[size] for size in sorted(best)]


def _archive(state: Arrays) -> list[Archived]:
    costs, lengths = state["shelved_costs"].tolist(), state["shelved_lengths"].tolist()
    rows = np.reshape(state["shelved"], (len(costs), -1))
    return [Archived(cost, row[:n]) for cost, row, n in zip(costs, rows, lengths, strict=True)]
