"""The price of what only the rows show to be odd in a law: such parts fit, but explain nothing."""

import math

import numpy as np

from fcs_hpc.formula.values import evaluate
from fcs_hpc.laws.law import ASIN, BRACKET, COLUMN, COS, EXP, ROOT, SIN, Law
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.writing import part_formula
from fcs_hpc.types import Floats

RARE_NATS, CONTRIVED_NATS, ODD_NATS, ABSURD_NATS = 1.5, 4.0, 8.0, 40.0
LEAST_PERIODS, ROWS_IN_A_PERIOD = 1.5, 3
LARGEST_POWER = 6.5
"""Beyond it, a power is likely an exponential in disguise, as in (1 + 1 / T)**-7740."""
VISIBLE, ROWS_FOR_A_NUMBER = 0.1, 3
"""Of its largest value, where a term counts as present in a row; the rows that it needs."""


def oddity(rows: Rows, law: Law) -> float:
    def values(i: int) -> Floats:
        return np.nan_to_num(evaluate([part_formula(law, i)], rows.inputs.T)[:, 0])

    nats = CONTRIVED_NATS * law.is_contrived
    if rows.is_short and len(law.columns) == 1:
        nats += RARE_NATS * sum(node.is_rare for node in law.nodes)
    for i, node in enumerate(law.nodes):
        numbers = sum(one.free for one in law.nodes[i + 1 : law.end_of(i)])
        if node.kind in (SIN, COS) and (numbers or rows.is_short):
            if not _shows_period(values(i) * (1 if node.value % 2 else 2)):  # a square has two
                nats += ABSURD_NATS if numbers else ODD_NATS  # the column may be an angle
        elif node.kind in (SIN, COS):  # within a radian, it is only a parabola or a line
            nats += CONTRIVED_NATS * bool(np.ptp(values(i)) < 1)
        elif node.kind == BRACKET and node.value < 0 and numbers:
            nats += ABSURD_NATS * _changes_sign(values(i))  # a pole
        elif node.kind == BRACKET and node.value == 2 and node.depth > 1 and numbers:
            own = values(i)
            if min((own < 0).sum(), (own > 0).sum()) < 2:  # a peak that shows only one side
                nats += ODD_NATS if np.abs(own).min() < np.ptp(own) / 2 else ABSURD_NATS
        elif node.kind == EXP:
            below = (n for n in law.nodes[i : law.end_of(i)] if n.kind == COLUMN and n.value < 0)
            nats += ODD_NATS * any(not rows.inputs[n.column].all() for n in below)  # exp(-1 / 0)
        elif not node.depth and numbers and len([*law.children(ROOT)]) > 1:
            sizes = np.abs(values(i))
            seen, needed = (sizes > VISIBLE * sizes.max()).sum(), ROWS_FOR_A_NUMBER * numbers
            nats += ABSURD_NATS * bool(seen <= min(needed, len(sizes) / 4))  # a spike
        nats += ODD_NATS * (node.depth % 2 == 1 and abs(node.value) > LARGEST_POWER)
        nats += ODD_NATS * (node.kind == ASIN and numbers > 0)
    return nats


def _changes_sign(values: Floats) -> bool:
    return bool(values.min() < 0 < values.max())


def _shows_period(phases: Floats) -> bool:
    steps = np.diff(np.unique(phases)) / math.tau
    is_long = np.ptp(phases) / math.tau >= LEAST_PERIODS
    return bool(is_long and np.median(steps) * ROWS_IN_A_PERIOD <= 1)
