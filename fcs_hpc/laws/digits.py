"""Gives a law's fitted numbers no more digits than the rows support."""

import numpy as np

from fcs_hpc.laws.law import TERM, Law
from fcs_hpc.laws.noise import EXACT
from fcs_hpc.laws.rows import Fit, Rows

DEVIATIONS = (2.5, 2.5, 2.0, 1.0)
"""By how many standard errors a number may move, to have 1, 2, 3 or more digits."""
FEW_DIGITS, MOST_DIGITS, MOST_NATS = 5, 12, 5.0
PRECISION = 1e-10
"""Of a number that is fitted to exact rows."""


def rounded(rows: Rows, law: Law) -> Law:
    """Powers and short numbers go first, and the others are fitted again after each."""
    fit = rows.fit(law)
    for most in (FEW_DIGITS, MOST_DIGITS):
        for i in sorted(
            fit.law.free, key=lambda i: (law.nodes[i].kind == TERM, -law.nodes[i].depth)
        ):
            fit = _with_rounded(rows, fit, i, most)
    # They stay marked as fitted, so that 0.3 is not written as 3 / 10.
    nodes = (new._replace(free=old.free) for new, old in zip(fit.law.nodes, law.nodes, strict=True))
    return fit.law._replace(nodes=tuple(nodes))


def _with_rounded(rows: Rows, fit: Fit, i: int, most: int) -> Fit:
    value, count = fit.law.nodes[i].value, len(rows.target)
    middle = float(np.median(rows.sizes))
    for digits in range(1, most + 1):
        short = float(f"{value:.{digits}g}")
        allowed = DEVIATIONS[min(digits, len(DEVIATIONS)) - 1] * fit.deviations[i]
        if abs(short - value) <= max(allowed, PRECISION * abs(value)):
            trial = rows.fit(fit.law.with_fixed(i, short))
            is_exact = trial.law.error < EXACT * middle * middle
            if is_exact or trial.law.cost(count) < fit.law.cost(count) + MOST_NATS:
                return trial
    return fit
