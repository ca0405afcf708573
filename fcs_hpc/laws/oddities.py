"""The price of what only the rows show to be odd in a law: such parts fit, but explain nothing."""

import math

import numpy as np

from fcs_hpc.formula.values import evaluate
from fcs_hpc.laws.law import ASIN, BRACKET, COS, ROOT, SIN, Law
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.writing import part_formula
from fcs_hpc.types import Floats

CONTRIVED_NATS, ODD_NATS, ABSURD_NATS = 4.0, 8.0, 40.0
MOST_BENDS = 2
LEAST_PERIODS, ROWS_IN_A_PERIOD = 1.5, 3
LARGEST_POWER = 6.5
"""Beyond it, a power is likely an exponential in disguise, as in (1 + 1 / T)**-7740."""
VISIBLE, ROWS_FOR_A_NUMBER = 0.1, 3
"""Of its largest value, where a term counts as present in a row; the rows that it needs."""


def oddity(rows: Rows, law: Law) -> float:
    def values(i: int) -> Floats:
        return np.nan_to_num(evaluate([part_formula(law, i)], rows.inputs.T)[:, 0])

    nats = CONTRIVED_NATS * is_contrived(law)
    for i, node in enumerate(law.nodes):
        numbers = sum(one.free for one in law.nodes[i + 1 : law.end_of(i)])
        if node.kind in (SIN, COS) and (numbers or rows.is_short):
            if not _shows_period(values(i)):  # with no fitted number, the column may be an angle
                nats += ABSURD_NATS if numbers else ODD_NATS
        elif node.kind == BRACKET and node.value < 0 and numbers:
            nats += ABSURD_NATS * _changes_sign(values(i))  # a pole
        elif node.kind == BRACKET and node.value == 2 and node.depth > 1 and numbers:
            if not _changes_sign(own := values(i)):  # a peak whose top lies beyond the rows
                nats += ODD_NATS if np.abs(own).min() < np.ptp(own) / 2 else ABSURD_NATS
        elif not node.depth and numbers and len([*law.children(ROOT)]) > 1:
            sizes = np.abs(values(i))
            seen, needed = (sizes > VISIBLE * sizes.max()).sum(), ROWS_FOR_A_NUMBER * numbers
            nats += ABSURD_NATS * bool(seen <= min(needed, len(sizes) / 4))  # a spike
        nats += ODD_NATS * (node.depth % 2 == 1 and abs(node.value) > LARGEST_POWER)
        nats += ODD_NATS * (node.kind == ASIN and numbers > 0)
    return nats


def is_contrived(law: Law) -> bool:
    """Whether a term stacks or multiplies so many shapes of one column as to mimic any curve."""
    if len(law.columns) > 1 or len(law.free) < 2:
        return False
    bends: list[int] = []
    for i, node in enumerate(law.nodes):
        bends[node.depth :] = [node.depth % 2 * ((node.kind > BRACKET) + (node.value != 1))]
        factors = 0 if node.depth else len([*law.children(i)])
        if max(sum(bends), factors) > MOST_BENDS:
            return True
    return False


def _changes_sign(values: Floats) -> bool:
    return bool(values.min() < 0 < values.max())


def _shows_period(phases: Floats) -> bool:
    steps = np.diff(np.unique(phases)) / math.tau
    is_long = np.ptp(phases) / math.tau >= LEAST_PERIODS
    return bool(is_long and np.median(steps) * ROWS_IN_A_PERIOD <= 1)
