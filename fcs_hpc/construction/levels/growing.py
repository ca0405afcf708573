"""Adds to formulas the levels that their residuals call for, one at a time.

A search cannot see what a table would gain before that is fitted. A score test can.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from fcs_hpc.construction.levels.tables import Levels
from fcs_hpc.formula import Formula
from fcs_hpc.types import Floats

LEAST_EXCESS, EXCESS_PER_VALUE = 10, 3
"""Of the test's chi-square over its degrees of freedom: about what a level has to pay."""
LEAD = 1.1
"""By which a place has to beat a plainer one."""


def grown(
    levels: Levels,
    kept: Sequence[Formula],
    formulas: Sequence[Formula],
    tables: dict[int, Floats],
    operators: Collection[str],
    max_nodes: int,
) -> tuple[list[Formula], dict[int, Floats]]:
    """Each new level is a term or a factor of a whole formula. The `kept` ones stay as they are."""
    formulas, tables = list(formulas), dict(tables)
    while True:
        fitted = levels.backfit([*kept, *formulas], tables).fit()
        tables |= fitted.tables
        roomy = [k for k, one in enumerate(formulas) if one.size + 2 <= max_nodes]
        roomy.sort(key=lambda k: (not levels.used_in([formulas[k]]), formulas[k].size))
        places = [(name, k) for name in ("add", "mul") if name in operators for k in roomy]
        best, most = None, 0.0
        for j in sorted(levels.factors.keys() - fitted.tables.keys()):
            factor, needed = levels.factors[j], 0.0
            for name, k in places:
                found = fitted.evidence(
                    factor.slots[levels.rows.positions], factor.size, len(kept) + k, name
                )
                gain = found.excess(found.steps) - EXCESS_PER_VALUE * factor.size - LEAST_EXCESS
                if gain > max(most, needed):
                    best, most, needed = (j, name, k, found), gain, LEAD * gain
        if best is None:
            return formulas, tables
        j, name, k, found = best
        tables[j] = found.shrunk(found.steps, levels.factors[j].item.ranked) + (name == "mul")
        formulas[k] = replace(formulas[k], nodes=(name, *formulas[k].nodes, j))
