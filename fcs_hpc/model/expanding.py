"""A linear model with its terms written out, as a person would write it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.export.latex import formula_latex
from fcs_hpc.table import Input

LARGEST_LEVEL = 200.0
"""Beyond it, the factor in front of a power law is left inside the exponential."""


class Notation(NamedTuple):
    formula: Callable[[Formula, Sequence[Input]], str]
    brackets: str
    times: str


TEXT = Notation(formula_text, "({})", " * ")
LATEX = Notation(formula_latex, r"\left({}\right)", r" \cdot ")


def factor_text(formula: Formula, inputs: Sequence[Input], notation: Notation) -> str:
    """Return a term as it can stand after a coefficient."""
    text = notation.formula(formula, inputs)
    is_sum = formula.parts()[0] in ("add", "sub") or text.startswith("-")
    return notation.brackets.format(text) if is_sum else text


def power_of(formula: Formula, exponent: float) -> Formula | None:
    """Return exp(exponent * formula) as a power, if the formula is a logarithm."""
    if formula.parts()[0] != "ln":
        return None
    base = formula.nodes[1:]
    return replace(formula, nodes=base if exponent == 1 else ("pow", *base, exponent))


def in_front(level: float, step: float) -> float | None:
    """Return exp(level), rounded as a level with this step is."""
    if abs(level) > LARGEST_LEVEL:
        return None
    return to_step(math.exp(level), min(step, 0.1) * math.exp(level))


def to_step(value: float, step: float, fewest: int = 2) -> float:
    """Round to the decimal place at or below `step`, but keep the `fewest` digits."""
    if not (step > 0 and value and math.isfinite(value)):
        return value
    if abs(abs(value) - 1) <= min(step / 2, 0.05):
        return math.copysign(1, value)
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(step)) + 1
    return float(f"{value:.{min(max(digits, fewest), 17)}g}")
