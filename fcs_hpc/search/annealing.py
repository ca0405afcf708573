"""What an annealing search needs to know, and how to read what it found."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula import Formula
from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.tree import subtree_ends
from fcs_hpc.knowledge.constraints import Constraints
from fcs_hpc.types import Arrays, Program

COMPARISONS = ("min", "max", "threshold")


class Penalty(NamedTuple):
    """A set costs log(1 + (error + offset) / floor) / 2, plus a penalty for each of its nodes.

    That is about its description length for one row. Errors far below `floor` count as alike.
    """

    offset: float
    floor: float
    operator: float
    function: float
    """An operator with one operand, or a comparison."""
    column: float
    constant: float
    bend: float = 0.002
    """On top, for a min, a max or a threshold. However long the table, each is more to read."""
    comparison: float = 0.02
    """On top of that, if it compares columns, which seldom share a unit."""

    def of_error(self, error: float) -> float:
        excess = (error + self.offset) / self.floor
        return math.copysign(math.log1p(abs(excess)), excess) / 2

    def of_nodes(self, formula: Formula) -> float:
        """As `cost_of` in anneal.pyx."""
        nodes = formula.as_priced().nodes
        ends, costs = subtree_ends(nodes), []
        for at, node in enumerate(nodes):
            if isinstance(node, int):
                costs.append(self.column)
            elif not isinstance(node, str):
                costs.append(self.constant)
            elif node in COMPARISONS:
                operands = nodes[at + 1], nodes[ends[at + 1]]
                costs += [self.function, self.bend]
                costs.append(0.0 if float in map(type, operands) else self.comparison)
            else:
                costs.append(self.function if operator_named(node).arity == 1 else self.operator)
        return math.fsum(costs)


class Tameness(NamedTuple):
    """What a formula pays, in nats over all rows, for what may go wrong on new ones."""

    base: float = 0.0
    per_nat: float = 0.0
    """A nat multiplies `base` plus the error by the exponential of this."""
    growth: float = 4.0
    free_growth: float = 3.0
    """Its bounds on the widened ranges are g times as wide as its values are, and it pays `growth`
    times the square of log(g / `free_growth`)."""
    leverage: float = 20.0
    free_leverage: float = 0.1
    """One row has the share h of its variance, and it pays about `leverage` times
    (h - `free_leverage`) / (1 - h)."""
    condition: float = 25.0
    """For an operand that only the rows keep in its operator's domain."""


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
    pressure: float = 0.0
    """A chain takes each node to cost so many temperatures more, and so keeps room to grow."""
    max_size: int | None = None
    """Of a whole set."""
    seeds: tuple[Program, ...] = ()
    """Sets for chains to start from, the best first."""
    seeded_share: float = 0.5
    constraints: Constraints | None = None
    """Those that edits keep to."""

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
