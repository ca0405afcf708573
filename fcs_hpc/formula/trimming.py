"""Takes out of a formula the nodes that do nothing on the training rows."""

from collections.abc import Callable, Iterator

import numpy as np

from fcs_hpc.formula.tree import Formula, subtree_ends
from fcs_hpc.formula.values import evaluate
from fcs_hpc.types import Floats

ROUNDING, REARRANGING = 1e-12, 1e-3
"""These shares of the range of a feature's values count as no change."""
FIRST_ROWS = 32
MOST_NODES = 100
"""The work grows with the cube of the size, and nobody reads a longer formula."""


def trimmed(formula: Formula, inputs: Floats, *, affine: bool) -> Formula:
    """`a - a + b` becomes `b`, and `sqrt(a**2)` becomes `a` if a is positive.

    With `affine`, the values may also be shifted and scaled.
    """
    agreeing = _agreeing(formula, inputs, affine, ROUNDING)
    while formula.size <= MOST_NODES:
        shorter = sorted(shorter_forms(formula), key=lambda one: one.size)
        best = next(
            (one for one in agreeing(shorter, FIRST_ROWS) if any(agreeing([one], None))), None
        )
        if best is None:
            break
        formula = best
    return formula


def agree(first: Formula, second: Formula, inputs: Floats, *, affine: bool) -> bool:
    """Whether two forms of a formula have the same values, up to rounded constants."""
    return any(_agreeing(first, inputs, affine, REARRANGING)([second], None))


def _agreeing(
    formula: Formula, inputs: Floats, affine: bool, tolerance: float
) -> Callable[[list[Formula], int | None], Iterator[Formula]]:
    """A filter for the formulas that have this one's values on so many rows."""
    wanted = evaluate([formula], inputs)[:, 0]
    extremes = [wanted.argmin(), wanted.argmax()]
    (least, greatest), every = wanted[extremes], np.arange(len(wanted))

    def agreeing(formulas: list[Formula], count: int | None) -> Iterator[Formula]:
        rows = np.concatenate([extremes, every[:count]])
        with np.errstate(all="ignore"):
            values = evaluate(formulas, inputs[rows])
            if affine:
                values = least + (values - values[0]) / (values[1] - values[0]) * (greatest - least)
            close = np.abs(values.T - wanted[rows]) <= tolerance * (greatest - least)
        return (one for one, same in zip(formulas, close, strict=True) if same.all())

    return agreeing


def shorter_forms(formula: Formula) -> Iterator[Formula]:
    """Each subtree gives way to each of its own."""
    nodes, ends = formula.nodes, subtree_ends(formula.nodes)
    for at, end in enumerate(ends):
        parts = [nodes[inner : ends[inner]] for inner in range(at + 1, end)]
        whole = (Formula((*nodes[:at], *part, *nodes[end:]), formula.neat) for part in parts)
        yield from (one for one in whole if one.columns)
