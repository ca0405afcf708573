"""What a formula pays for the values of a level."""

from collections.abc import Sequence

from fcs_hpc.search.annealing import Penalty
from fcs_hpc.table import Input

VALUE = 0.3
"""Of the price of a constant, which unlike a level's value is fitted to the rows that judge it."""
BARRED = 10.0
"""More than any formula gains."""


def priced(penalty: Penalty, inputs: Sequence[Input]) -> Penalty:
    """An ordered column's indicators are barred, since they could undo its order."""
    if inputs[-1].kind != "level":
        return penalty
    ordered = {item.column for item in inputs if item.ranked}

    def price(item: Input) -> float:
        if item.kind == "level":
            return VALUE * penalty.constant * (len(set(item.values)) + item.has_gaps - 1)
        return BARRED if item.kind == "indicator" and item.column in ordered else 0.0

    return penalty._replace(by_column=tuple(map(price, inputs)))
