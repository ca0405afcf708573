"""Adds to formulas the levels that their residuals call for, one at a time.

A search cannot see what a table would gain before that is fitted. A score test can.
"""

from collections.abc import Callable, Collection, Sequence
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
    fits: Callable[[Sequence[Formula]], bool],
) -> tuple[list[Formula], dict[int, Floats]]:
    """Each new level is a term or a factor of a whole formula. The `kept` ones stay as they are."""
    formulas, tables = list(formulas), dict(tables)

    def extended(name: str, k: int, j: int) -> list[Formula]:
        longer = replace(formulas[k], nodes=(name, *formulas[k].nodes, j))
        return [*formulas[:k], longer, *formulas[k + 1 :]]

    while unused := sorted(levels.factors.keys() - levels.used_in([*kept, *formulas])):
        order = sorted(
            range(len(formulas)),
            key=lambda k: (not levels.used_in([formulas[k]]), formulas[k].size),
        )
        places = [(name, k) for name in ("add", "mul") if name in operators for k in order]
        if not (places := [place for place in places if fits(extended(*place, unused[0]))]):
            break
        fitted = levels.backfit([*kept, *formulas], tables).fit()
        tables |= fitted.tables
        best, most = None, 0.0
        for j in unused:
            factor, needed = levels.factors[j], 0.0
            slots = factor.slots[levels.rows.positions]
            for name, k in places:
                found = fitted.evidence(slots, factor.size, len(kept) + k, name)
                gain = found.excess(found.steps) - EXCESS_PER_VALUE * factor.size - LEAST_EXCESS
                if gain > max(most, needed):
                    best, most, needed = (name, k, j, found), gain, LEAD * gain
        if best is None:
            break
        name, k, j, found = best
        tables[j] = found.shrunk(found.steps, levels.factors[j].item.ranked) + (name == "mul")
        formulas = extended(name, k, j)
    return formulas, tables
