"""From the laws that a search has met to the one that it returns."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.rules import dimension
from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.laws.attempts import is_usable
from fcs_hpc.laws.constants import Estimate, fit_constants
from fcs_hpc.laws.law import COLUMN, TERM, Law, Node
from fcs_hpc.laws.noise import EXACT, remainder_of
from fcs_hpc.laws.oddities import ROWS_FOR_A_NUMBER
from fcs_hpc.laws.rivals import FEW_CONSTANTS, corrects, distinct, includes, parting, varied
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.search import LawSearch, doubt
from fcs_hpc.laws.verdict import Rival, Verdict
from fcs_hpc.laws.writing import law_formula, law_template

APPROXIMATE_BELIEF = 25
"""An approximation to a long table gains from any length, so it counts for only so many rows."""
LEAST_GAIN, MOST_UNEXPLAINED = 1.0, 0.25
"""The nats by which a law has to beat a constant, and the share of the variance it may leave."""
ABOUT_AS_GOOD, FAR_BETTER = 2.0, 4.0
"""Ratios of the variances that two forms leave."""
CLOSE = 0.01
"""The share of the variance that a plain form may leave, to replace a long contrived one."""
LEAD, DISTRUST = 3.0, 0.2
"""The nats by which a form has to lead, after this share of a rival's higher price is waived."""


class Equation(NamedTuple):
    estimate: Estimate
    error: float
    """The weighted mean square of its residuals."""

    @property
    def formula(self) -> Formula:
        return self.estimate.formula


class Choice(NamedTuple):
    equation: Equation
    verdict: Verdict
    others: list[Equation]
    """Each is better than all that are shorter."""


def candidates(search: LawSearch) -> dict[Law, float]:
    """Return one law of each form with its cost, the answer first."""
    rows, (laws, remainder) = search.rows, search.known
    belief = remainder.belief if remainder else len(rows.target)
    if remainder and not (remainder.is_noise or rows.is_short):
        belief = APPROXIMATE_BELIEF
    costs = {law: rows.cost(law, belief) for law in laws or [_line(rows)]}
    ranked = sorted(costs, key=costs.__getitem__)
    if rows.is_short and not (remainder and remainder.is_rounding):
        ranked.insert(0, _answer(rows, ranked, costs))
    return {law: costs[law] for law in distinct(rows, ranked)}


def _answer(rows: Rows, ranked: list[Law], costs: dict[Law, float]) -> Law:
    """Return the law that costs least on a short table, unless a plain one is a better answer.

    A contrived form explains nothing, and in a tie only its price speaks for a far worse fit.
    """
    best, left = ranked[0], rows.unexplained
    plain = [a for a in ranked if not a.is_contrived and len(a.free) <= len(best.free) + 2]
    if not best.is_contrived:
        usual = (
            a for a in plain if a.is_usual and ROWS_FOR_A_NUMBER * len(a.free) <= rows.distinct
        )
        better = (a for a in usual if FAR_BETTER * left(a) < left(best))
        return next((a for a in better if _is_tied(rows, a, best, costs)), best)
    close = [a for a in plain if left(a) < CLOSE and len(best.free) > FEW_CONSTANTS]
    shortest = min(close, key=lambda law: law.nats, default=best)
    return next((a for a in plain if left(a) < ABOUT_AS_GOOD * left(best)), shortest)


def _is_tied(rows: Rows, law: Law, best: Law, costs: dict[Law, float]) -> bool:
    lead = costs[law] - costs[best] - DISTRUST * max(law.nats - best.nats, 0)
    return lead < LEAD and not (includes(best, law) or corrects(rows, best, law))


def choose(search: LawSearch, text: Callable[[Formula], str]) -> Choice:
    rows, laws, costs = search.rows, search.known.laws, candidates(search)
    best, *behind = costs
    chance = -rows.cost(best, len(rows.target))
    is_weak = chance < LEAST_GAIN or rows.unexplained(best) > MOST_UNEXPLAINED
    tied = [law for law in behind if _is_tied(rows, law, best, costs)]
    left, equation = remainder_of(rows, best), _equation(rows, best)
    is_plain = doubt(best) < 1 and not best.is_contrived
    is_law = left.is_noise and not is_weak and (left.share < EXACT or is_plain)

    def rival(law: Law) -> Rival:
        other = _equation(rows, law)
        place, gap = parting(rows, best, equation.formula, other.formula)
        return Rival(
            formula=text(other.formula),
            constants=len(law.free),
            error=math.sqrt(other.error),
            behind=round(costs[law] - costs[best], 1),
            is_tied=is_law and law in tied,
            parts_at={text(Formula((j,))): value for j, value in place.items()},
            gap=gap,
        )

    rivals = map(rival, varied(best, tied if is_law else [], behind, len(rows.target)))
    verdict = Verdict(
        found=is_law and not tied,
        left="nothing" if left.is_rounding else "noise" if left.is_noise else "pattern",
        error=math.sqrt(equation.error),
        share=left.share,
        relative=best.relative and not left.is_rounding,
        has_unit_constants=not agrees(rows, equation.formula),
        is_weak=is_weak,
        # A fitted number can print as the round one of another form.
        rivals=[one for one in rivals if one.is_tied or one.formula != text(equation.formula)],
    )
    others, least = [], math.inf
    for law in sorted(laws, key=lambda law: (law_formula(law).size, law.error)):
        is_rival = law_formula(law).size >= equation.formula.size
        if law.error < least and not (is_rival and verdict.found):
            others.append(_equation(rows, law))
            least = law.error
    return Choice(equation, verdict, others)


def _line(rows: Rows) -> Law:
    """The last resort: the best straight line in one column, or else a column as it is."""
    forms = [
        (Node(TERM, 0, 1.0, 0, free), Node(COLUMN, 1, 1.0, j, False), *level)
        for j in rows.varying
        for free, level in ((True, [Node(TERM, 0, 1.0, 0, True)]), (False, []))
    ]
    laws = (rows.fit(Law(nodes)).law for nodes in forms)
    return min(laws, key=lambda law: (not is_usable(rows, law), law.error))


def _equation(rows: Rows, law: Law) -> Equation:
    """Fit it for the last time, and round its numbers."""
    rows = rows.on(law.columns)
    estimate = fit_constants(rows, law_template(law), law.relative)
    values = evaluate([estimate.formula], rows.inputs.T)[:, 0]
    with np.errstate(over="ignore"):
        error = np.cumsum(((rows.target - values) * rows.weights) ** 2 / len(values))[-1]
    return Equation(estimate, float(np.nan_to_num(error)))


def agrees(rows: Rows, formula: Formula) -> bool:
    """With the units, if every constant is a pure number."""
    if rows.dimensions is None:
        return True
    for *columns, target in rows.dimensions.T:
        own, fault = dimension(formula.program(), np.array(columns))
        if fault is not None or abs(own - target) > 1e-9:
            return False
    return True
