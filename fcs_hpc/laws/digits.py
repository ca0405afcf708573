"""Gives a law's fitted numbers no more digits than the rows support."""

from fcs_hpc.laws.law import TERM, Law
from fcs_hpc.laws.rows import Rows

DEVIATIONS = (2.5, 2.5, 2.0, 1.0)
"""By how many standard errors a number may move, to have 1, 2, 3 or more digits."""
MOST_DIGITS, MOST_NATS = 12, 5.0


def rounded(rows: Rows, law: Law) -> Law:
    """One number after another, powers first, and the others are fitted again after each."""
    fit, count = rows.fit(law), len(rows.target)
    for i in sorted(law.free, key=lambda i: (law.nodes[i].kind == TERM, -law.nodes[i].depth)):
        value, deviation = fit.law.nodes[i].value, fit.deviations[i]
        for digits in range(1, MOST_DIGITS + 1):
            short = float(f"{value:.{digits}g}")
            allowed = DEVIATIONS[min(digits, len(DEVIATIONS)) - 1] * deviation
            if abs(short - value) > allowed and digits < MOST_DIGITS:
                continue
            trial = rows.fit(fit.law.with_fixed(i, short))
            if trial.law.error < float("inf") and (
                digits == MOST_DIGITS or trial.law.cost(count) < fit.law.cost(count) + MOST_NATS
            ):
                fit = trial
                break
    # They stay marked as fitted, so that 0.3 is not written as 3 / 10.
    nodes = (new._replace(free=old.free) for new, old in zip(fit.law.nodes, law.nodes, strict=True))
    return fit.law._replace(nodes=tuple(nodes))
