"""Units tie exponents together, as in v**3.7 / c**2.7, so that one cannot be rounded alone."""

import math

from fcs_hpc._core.rules import dimension
from fcs_hpc.formula import Formula
from fcs_hpc.knowledge.constraints import Constraints

RATIOS = [sign * size for size in (1, 2, 1 / 2, 3, 1 / 3, 3 / 2, 2 / 3) for sign in (1, -1)]
"""Of one exponent's change to another's."""
DECIMALS, TOLERANCE = 12, 1e-9


def in_same_unit(new: Formula, old: Formula, constraints: Constraints) -> Formula:
    """`new` has one constant changed. If that breaks the units or loses the target's, another
    constant makes up for it, or else the change is undone."""

    def merits(formula: Formula) -> tuple[bool, bool]:
        found, fault = dimension(formula.program(), constraints.dimensions)
        return fault is None, math.isclose(found, constraints.target_dimension, abs_tol=TOLERANCE)

    if merits(new) >= (wanted := merits(old)):
        return new
    values = {at: (float(old.nodes[at[0]]), float(new.nodes[at[0]])) for at in old.constants}
    step = math.fsum(after - before for before, after in values.values())
    others = (
        new.with_constant(places, round(before + ratio * step, DECIMALS))
        for places, (before, after) in values.items()
        if before == after
        for ratio in RATIOS
    )
    return next((one for one in others if merits(one) >= wanted), old)
