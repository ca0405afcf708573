"""A beam search over sums and products of blocks, which tries every plain form in turn.

Random attempts find a good law, but a verdict also needs the plain forms that are nearly as good.
"""

import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import get_args

import numpy as np

from fcs_hpc._core.laws import MOST_NODES
from fcs_hpc.laws.blocks import Blocks, Family, Part, term
from fcs_hpc.laws.law import BRACKET, COLUMN, FUNCTION_KINDS, ROOT, TERM, Law, leaders
from fcs_hpc.laws.oddities import oddity
from fcs_hpc.laws.rows import Rows
from fcs_hpc.types import Integers

BEAM, FAMILY_BEAM, MOST_ROUNDS, MOST_NUMBERS = 5, 3, 6, 16
MOST_ROWS, MOST_COLUMNS, MOST_RESULTS = 1024, 8, 90
MARGIN_NATS = 15.0
"""By which a law may cost more than its parent, before its numbers are snapped."""
ONE = np.array(1.0)


def search_shapes(
    rows: Rows,
    columns: Sequence[int],
    starts: Sequence[Law],
    random: Random,
    evaluations: int,
    stop: Integers,
) -> tuple[list[Law], int]:
    """Return the laws and the evaluations spent. The likeliest columns come first."""
    count = len(rows.target)
    sample = (
        rows.take(np.array(random.sample(range(count), MOST_ROWS))) if count > MOST_ROWS else rows
    )
    beam = _Beam(sample, columns, evaluations, stop)
    for family in get_args(Family):
        beam.grow([sample.constant], family, FAMILY_BEAM)
    beam.grow([sample.constant, *(sample.fit(law).law for law in starts)], None, BEAM)
    ranked = sorted(beam.costs, key=beam.costs.__getitem__)
    best = [*dict.fromkeys([*leaders(ranked), *ranked])][:MOST_RESULTS]
    return best if sample is rows else [rows.fit(law).law for law in best], beam.spent


class _Beam:
    def __init__(self, rows: Rows, columns: Sequence[int], budget: int, stop: Integers) -> None:
        self._rows, self._columns, self._budget, self._stop = rows, columns, budget, stop
        self._kernel = rows.kernel(columns, len(rows.target))
        self._place = {column: k for k, column in enumerate(columns)}
        self._blocks = {j: Blocks(j, rows.inputs[j]) for j in columns}
        self._kinds = {TERM, COLUMN, BRACKET, *map(FUNCTION_KINDS.get, rows.functions)}
        self._by_error: dict[tuple[int, str], Law] = {}
        self.costs: dict[Law, float] = {}
        self.spent = 0

    def grow(self, parents: list[Law], family: Family | None, width: int) -> None:
        """Grow the best laws in rounds, until two gain nothing. A family gives only its sums."""
        met: dict[Law, float] = {}
        grown, least = {*parents}, [math.inf] * 2
        for _ in range(MOST_ROUNDS):
            for parent in parents:
                to_beat = parent.cost(len(self._rows.target)) + MARGIN_NATS
                for child in self._children(parent, family):
                    met |= {law: self.costs[law] for law in self._fitted(child, to_beat)}
            ranked = sorted(met, key=met.__getitem__)
            if not ranked or met[ranked[0]] > least[-2] - 1:
                return
            least.append(met[ranked[0]])
            parents = [law for law in ranked if law not in grown][:width]
            grown.update(parents)

    def _fitted(self, nodes: Part, to_beat: float) -> list[Law]:
        """Return the laws that these nodes come to, unless they are poor or not allowed."""
        most = min(MOST_NUMBERS, len(self._rows.target) // 2 + 1)
        fits = sum(node.free for node in nodes) <= most and len(nodes) < MOST_NODES
        is_over = self.spent >= self._budget or self._stop[0]
        if is_over or not (fits and self._kinds >= {node.kind for node in nodes}):
            return []
        starts = np.stack(np.broadcast_arrays(*(node.value for node in nodes)), -1, dtype=float)
        form = [(kind, depth, 1, self._place.get(j, 0), free) for kind, depth, _, j, free in nodes]
        starts = starts.reshape(-1, len(nodes))
        found, spent = self._kernel.fit_from((tuple(form), 0, 0, False), starts, to_beat)
        self.spent += spent
        laws = (Law.of(fields).renumbered(self._columns) for fields in found)
        return [self._shortest(law) for law in laws if law.columns and law.is_finite]

    def _shortest(self, law: Law) -> Law:
        """Laws with as many numbers and the same error count as forms of one."""
        known = self._by_error.get(key := (len(law.free), f"{law.error:.5g}"))
        if known is None or law.nats < known.nats - 0.1:
            known = self._by_error[key] = law
            cost = self._rows.cost(law, len(self._rows.target))
            self.costs[law] = cost + oddity(self._rows, law)
        return known

    def _children(self, parent: Law, family: Family | None) -> Iterator[Part]:
        """It gains a term or a factor, loses a term, or has a power or a position set free."""
        nodes, residuals = [*parent.nodes], self._rows.fit(parent).residuals
        terms = [*parent.children(ROOT)]
        yield nodes + term(ONE)
        for i in terms if len(terms) > 1 else ():
            yield nodes[:i] + nodes[parent.end_of(i) :]
        for i, node in enumerate(nodes) if family is None else ():
            if node.kind in (COLUMN, BRACKET) and not node.free:
                yield [*nodes[:i], node._replace(free=True), *nodes[i + 1 :]]
            if node.kind == COLUMN:
                blocks = self._blocks[node.column]
                shifted, *below = blocks.less(blocks.outside, node.value)
                own = (shifted._replace(free=node.free), *below)
                yield (
                    nodes[:i]
                    + [n._replace(depth=n.depth + node.depth) for n in own]
                    + nodes[i + 1 :]
                )
        for j in self._columns[:MOST_COLUMNS]:
            for factors in self._blocks[j].factors(residuals, family):
                yield nodes + (new := term(ONE, factors))
                for end in (
                    map(parent.end_of, terms) if family is None or not parent.columns else ()
                ):
                    yield nodes[:end] + new[1:] + nodes[end:]
