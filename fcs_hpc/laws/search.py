"""The search for a law: rounds of attempts, each of which builds on the rounds before its own.

Outcomes count in the order of their attempts, and the search ends with the first that suffices.
So its result does not depend on how many run at once.
"""

import math
from dataclasses import asdict, replace
from typing import Any

from fcs_hpc._core.laws import check_nodes
from fcs_hpc._core.search import stream_key
from fcs_hpc.laws.attempts import (
    MOST_EVALUATIONS,
    Attempt,
    Knowledge,
    Outcome,
    evaluations_of,
    tries_shapes,
)
from fcs_hpc.laws.law import Law, leaders
from fcs_hpc.laws.noise import EXACT, Remainder, remainder_of
from fcs_hpc.laws.rows import Rows

ROUND_GROWTH, WIDEST_ROUND = 4, 1024
"""A round has an attempt for each four that went before it."""
MOST_LAWS, MOST_BETTER = 90, 3
"""In the archive; that may be both shorter and better than one of them."""
USUAL_NATS, USUAL_DOUBT = 20.0, 0.006
SHAPES_SHARE, COLUMN_SHARE = 0.15, 0.1
"""Of the budget: for the shapes, and to wait for a better law in each column of a short table."""


class LawSearch:
    def __init__(self, rows: Rows, budget: int, key: int, state: Any = None) -> None:
        """Raises ValueError, TypeError or LookupError for a damaged `state`."""
        self.rows, self.budget, self._key = rows, budget, key
        self.known = self._basis = Knowledge()
        self.told = self.spent = self._planned = self._round_end = 0
        self.curve: list[tuple[int, float]] = []
        """The evaluations at which the best law changed, and the share that it left."""
        if state is not None:
            self._restore(state)
        self._asked, self._allotted = self.told, self._planned
        self._waiting: dict[int, Outcome] = {}

    @property
    def finished(self) -> bool:
        return self._planned >= self.budget or self._is_settled()

    def ask(self) -> Attempt | None:
        """None until the round's other attempts have been told."""
        if self.told == self._round_end:
            self._round_end += min(WIDEST_ROUND, max(1, self.told // ROUND_GROWTH))
            self._basis = self.known
        if self._asked == self._round_end or self._allotted >= self.budget:
            return None
        number, evaluations = self._asked, self._allowance(self._asked, self._allotted)
        self._asked, self._allotted = number + 1, self._allotted + evaluations
        return Attempt(number, stream_key(self._key, number), evaluations, self._basis)

    def tell(self, number: int, outcome: Outcome) -> None:
        self._waiting[number] = outcome
        while self.told in self._waiting and not self.finished:
            laws, evaluations = self._waiting.pop(self.told)
            self._planned += self._allowance(self.told, self._planned)
            self.told, self.spent = self.told + 1, self.spent + evaluations
            self._take(laws)

    def state(self) -> Any:
        """As JSON values. Attempts that have not been told in turn are asked again."""
        known = [[k.laws, k.remainder and asdict(k.remainder)] for k in (self.known, self._basis)]
        return [known, [self.told, self.spent, self._planned, self._round_end], self.curve]

    def _allowance(self, number: int, allotted: int) -> int:
        own = evaluations_of(number)
        if tries_shapes(self.rows, number, self._basis):
            own = max(own, int(SHAPES_SHARE * self.budget))
        return min(own, self.budget - allotted)

    def _is_settled(self) -> bool:
        laws, remainder = self.known
        if remainder is None:
            return False
        share = doubt(laws[0]) * (1 + 20 * remainder.share) if remainder.is_noise else math.inf
        if self.rows.is_short:
            share = min(share, COLUMN_SHARE * len(self.rows.varying) ** 2)
        if remainder.share < EXACT:  # only its form can improve
            share = min(share - 2 * USUAL_DOUBT, 8 * USUAL_DOUBT)
        return self.spent - self.curve[-1][0] >= share * self.budget

    def _take(self, found: list[Law]) -> None:
        (laws, remainder), count, cost = self.known, len(self.rows.target), self.rows.cost
        if not (archive := _pruned([*laws, *found], self.rows.is_short)):
            return
        belief = remainder.belief if remainder else count
        best = min(archive, key=lambda law: cost(law, belief))
        if not laws or cost(best, belief) < cost(laws[0], belief) - 0.1:
            remainder = remainder_of(self.rows, best)
            own = len(self.rows.on(best.columns).target)
            remainder = replace(remainder, belief=remainder.belief * (count / own))
            self.curve.append((self.spent, remainder.share))
        else:
            best = laws[0]
        others = sorted((a for a in archive if a != best), key=lambda a: cost(a, min(count, 50)))
        if self.rows.is_short:  # they are the rivals
            others = [*dict.fromkeys([*leaders(others), *others])]
        self.known = Knowledge((best, *others[: MOST_LAWS - 1]), remainder)

    def _restore(self, state: Any) -> None:
        known, counts, curve = state
        self.known, self._basis = map(self._restored, known)
        self.told, self.spent, self._planned, self._round_end = map(int, counts)
        self.curve = [(int(spent), float(share)) for spent, share in curve]
        in_order = 0 <= self.told <= self._round_end and 0 <= self.spent <= self._planned
        if not in_order or bool(self.curve) != bool(self.known.laws):
            raise ValueError("the search's progress is impossible")

    def _restored(self, stored: Any) -> Knowledge:
        laws, fields, columns = tuple(map(Law.of, stored[0])), stored[1], len(self.rows.inputs)
        if not laws:
            return Knowledge()
        for law in laws:
            check_nodes(law.nodes, columns)
        remainder = Remainder(**fields | {"followed": tuple(map(int, fields["followed"]))})
        errors = (remainder.belief, *(law.error for law in laws))
        if not all(0 < e < math.inf for e in errors) or {*remainder.followed} - {*range(columns)}:
            raise ValueError("a law's error is impossible")
        return Knowledge(laws, remainder)


def doubt(law: Law) -> float:
    """The share of the budget for which a law that leaves only noise has to stay the best.

    A long one with many fitted numbers may only be close. The first number is just its scale.
    """
    length, fitted = law.nats / USUAL_NATS, sum(i > 0 for i in law.free)
    return USUAL_DOUBT * length * length * (1 + 3 * min(fitted, 3))


def usual_width(budget: int) -> int:
    """How many attempts can run at once, half way through the budget."""
    return max(1, min(WIDEST_ROUND, budget // budget_for(1)))


def budget_for(width: int) -> int:
    return 2 * ROUND_GROWTH * MOST_EVALUATIONS * width


def _pruned(laws: list[Law], is_short: bool) -> list[Law]:
    """From short to long, without other forms of one law, and those that too many beat.

    A short table needs rivals, so only laws of the same kind count there.
    """
    kept, kinds = list[Law](), {law: is_short and (law.relative, law.is_usual) for law in laws}
    for law in sorted(laws, key=lambda law: (law.nats, law.error)):
        is_known = any(math.isclose(other.error, law.error, rel_tol=1e-7) for other in kept)
        peers = (other for other in kept if kinds[other] == kinds[law])
        if not is_known and sum(other.error < law.error for other in peers) <= MOST_BETTER:
            kept.append(law)
    return kept
