"""From the laws that a search has met to the one that it returns."""

import math
from typing import NamedTuple

import numpy as np

from fcs_hpc._core.rules import dimension
from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.laws.attempts import is_usable
from fcs_hpc.laws.digits import rounded
from fcs_hpc.laws.law import COLUMN, TERM, Law, Node
from fcs_hpc.laws.noise import EXACT
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.search import LawSearch, doubt
from fcs_hpc.laws.verdict import MOST_NOISE, Verdict
from fcs_hpc.laws.writing import law_formula

APPROXIMATE_BELIEF = 25
"""An approximation gains from any length, so its error counts for only so many rows."""


class Equation(NamedTuple):
    formula: Formula
    error: float
    """The weighted mean square of its residuals."""


class Choice(NamedTuple):
    equation: Equation
    verdict: Verdict
    others: list[Equation]
    """Each is better than all that are shorter."""


def choose(search: LawSearch) -> Choice:
    rows, (laws, remainder) = search.rows, search.known
    best = laws[0] if laws else _line(rows)
    if remainder and not remainder.is_noise:
        best = min(laws, key=lambda law: law.cost(APPROXIMATE_BELIEF))
    best = _short(rows, best)
    fixed = best._replace(nodes=tuple(node._replace(free=False) for node in best.nodes))
    left, equation = search.tests.remainder(rows.fit(fixed)), _equation(rows, best)
    verdict = Verdict(
        found=left.is_noise and left.share < MOST_NOISE and (left.share < EXACT or doubt(best) < 1),
        left="nothing" if left.is_rounding else "noise" if left.is_noise else "pattern",
        error=math.sqrt(equation.error),
        share=left.share,
        relative=best.relative and not left.is_rounding,
        has_unit_constants=not _agrees(rows, equation.formula),
    )
    others, least = [], math.inf
    for law in sorted(laws, key=lambda law: (law_formula(law).size, law.error)):
        is_rival = law_formula(law).size >= equation.formula.size
        if law.error < least and not (is_rival and verdict.found):
            others.append(_equation(rows, _short(rows, law)))
            least = law.error
    return Choice(equation, verdict, others)


def _short(rows: Rows, law: Law) -> Law:
    return short if is_usable(rows, short := rounded(rows, law)) else law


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
    formula = law_formula(law)
    residuals = (rows.target - evaluate([formula], rows.inputs.T)[:, 0]) * rows.weights
    with np.errstate(over="ignore"):
        error = np.cumsum(residuals**2 / len(residuals))[-1]
    return Equation(formula, float(np.nan_to_num(error)))


def _agrees(rows: Rows, formula: Formula) -> bool:
    """With the units, if every constant is a pure number."""
    if rows.dimensions is None:
        return True
    for *columns, target in rows.dimensions.T:
        own, fault = dimension(formula.program(), np.array(columns))
        if fault is not None or abs(own - target) > 1e-9:
            return False
    return True
