"""What a search pays for the values of a level, and how often it tries each input."""

from collections import Counter
from collections.abc import Sequence

from fcs_hpc.search.annealing import Penalty
from fcs_hpc.table import Input

VALUE = 0.3
"""Of the price of a constant, which unlike a level's value is fitted to the rows that judge it."""
DRAWS = 24
"""For each column."""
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


def draws(inputs: Sequence[Input]) -> tuple[int, ...]:
    """Each input's weight, so that a column's many indicators do not crowd out the other columns.

    Its level has half of its weight. There are none if there is no level.
    """
    if inputs[-1].kind != "level":
        return ()
    ordered = {item.column for item in inputs if item.ranked}
    counts = Counter((item.column, item.part) for item in inputs if item.kind == "indicator")

    def weight(item: Input) -> int:
        if item.kind == "indicator":
            return 0 if item.column in ordered else -(-DRAWS // 2 // counts[item.column, item.part])
        return {"level": DRAWS // 2, "missing": DRAWS // 4}.get(item.kind, DRAWS)

    return tuple(map(weight, inputs))
