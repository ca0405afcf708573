"""Rounds a formula's constants to the digits that matter."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.types import Floats

Costs = Callable[[list[Formula]], list[float]]
"""In units in which a rise of 1 is negligible, and of 2 within noise."""
MOST_DIGITS = 12
USUAL = (1.0, 2.0, 0.5)
NEGLIGIBLE_CHANGE = 1e-4
"""Of a feature's range, where nothing better is known."""
MOST_ROWS_COMPARED = 2_000


def rounded(
    formula: Formula,
    costs: Costs,
    *,
    explores: bool = False,
    constants: Sequence[Sequence[int]] | None = None,
    follow: Callable[[Formula, Formula], Formula] = lambda new, old: new,
) -> Formula:
    """Give each constant in turn the simplest value that costs next to nothing.

    If it `explores`, it also tries each rounded value's neighbours, which mends a poor fit.
    `constants` has the places of those to round, if not all are meant. `follow` may adapt the
    other constants to a change.
    """
    for places in formula.constants if constants is None else constants:
        node = float(formula.nodes[places[0]])
        levels = [*_simplest_first(node, explores), [node]]
        values = list(dict.fromkeys(v for level in levels for v in level))
        changed = {v: follow(formula.with_constant(places, v), formula) for v in values}
        cost = dict(zip(values, costs([*changed.values()]), strict=True))
        if not math.isfinite(cost[node]):  # any other value would seem a gain
            continue
        least = min(cost.values())
        for rank, level in enumerate(levels):
            best = min(level, key=cost.__getitem__)
            if cost[best] <= least + (1 if rank else 2):
                formula = changed[best]
                break
    return formula


def _simplest_first(value: float, explores: bool) -> Iterator[list[float]]:
    yield [math.copysign(one, value) for one in USUAL]
    for digits in range(1, MOST_DIGITS + 1):
        mantissa, exponent = f"{value:.{digits - 1}e}".replace(".", "").split("e")
        steps = (0, -1, 1) if explores and digits <= 3 else (0,)
        yield [float(f"{int(mantissa) + s}e{int(exponent) - digits + 1}") + 0.0 for s in steps]
        if digits == 2 and abs(abs(value) - math.pi) < 0.02:
            yield [math.copysign(math.pi, value)]


def simplest_between(low: float, high: float, near: float | None = None) -> float:
    """Return a number of the fewest digits in a range: the nearest to `near`, or to its middle."""
    middle = low / 2 + high / 2 if near is None else near
    if low <= 0 <= high:
        return 0.0
    for level in _simplest_first(middle, explores=True):
        if within := [value for value in level if low <= value <= high and abs(value) != math.pi]:
            return min(within, key=lambda value: abs(value - middle))
    return float(middle)


def change_of_values(formula: Formula, inputs: Floats) -> Costs:
    """Costs that need no learner: how far the values move, apart from a scale and a shift."""
    rows = inputs[:: -(-len(inputs) // MOST_ROWS_COMPARED)]

    def costs(formulas: list[Formula]) -> list[float]:
        with np.errstate(all="ignore"):
            values = evaluate([formula, *formulas], rows)
            values = (values - values.min(axis=0)) / np.ptp(values, axis=0)
            changes = np.abs(values[:, 1:] - values[:, :1]).max(axis=0) / NEGLIGIBLE_CHANGE
        return np.nan_to_num(changes, nan=np.inf, posinf=np.inf).tolist()

    return costs
