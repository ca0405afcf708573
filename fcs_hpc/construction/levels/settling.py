"""Gives the levels that a result uses their place among its inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc.construction.levels.tables import Levels
from fcs_hpc.construction.split import Split
from fcs_hpc.formula import Formula


def settled(
    split: Split, levels: Levels, formulas: Sequence[Formula]
) -> tuple[Split, dict[int, int]]:
    """The split with these formulas' levels as further inputs, and where each column now is."""
    inputs, columns = list(split.encoding.inputs), []
    positions = {j: j for formula in formulas for j in formula.columns}
    for j in levels.used_in(formulas):
        factor, table = levels.factors[j], levels.tables[j][0]
        if (item := factor.input(table)) not in inputs:
            inputs.append(item)
            columns.append(table[factor.slots])
        positions[j] = inputs.index(item)
    if columns:
        encoding = replace(split.encoding, inputs=tuple(inputs))
        split = replace(split, encoding=encoding, inputs=np.column_stack([split.inputs, *columns]))
    return split, positions
