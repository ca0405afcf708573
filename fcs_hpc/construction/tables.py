"""The columns of categories, and the parts of dates, that can have a table of levels: k[column]."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fcs_hpc.construction.split import Split
from fcs_hpc.table import Input
from fcs_hpc.table.dates import CYCLES
from fcs_hpc.table.making import FEWEST_ROWS_PER_CATEGORY
from fcs_hpc.table.spellings import recognised
from fcs_hpc.terms.columns import Categories
from fcs_hpc.types import Floats, Integers

FEWEST_LEVELS, MOST_LEVELS = 3, 100
"""An indicator says all about two. Rarer categories than the most share one value."""


@dataclass(frozen=True, eq=False)
class Table:
    """It has a slot for each category, then one for any other, and perhaps one for a gap."""

    item: Input
    slots: Integers
    """One for each row of the dataset."""
    indicators: tuple[int, ...]
    """For each slot, the input that indicates it, or -1."""
    levels: int
    """How many slots have training rows enough."""

    def on(self, rows: Integers) -> Categories:
        # The values of an order stay in it only as a table.
        indicators = (-1,) * len(self.indicators) if self.item.ranked > 2 else self.indicators
        return Categories(self.slots[rows], indicators, self.levels >= FEWEST_LEVELS)

    def input(self, values: Floats) -> Input:
        """Categories without an order of their own are listed by their values."""
        item, own = self.item, values.tolist()
        places = range(len(item.categories))
        order = places if item.ranked or item.part else sorted(places, key=own.__getitem__)
        return replace(
            item,
            categories=tuple(item.categories[at] for at in order),
            values=tuple(own[at] for at in order),
            other=own[len(places)],
            fill=own[-1],
        )


def tables_of(split: Split) -> Iterator[Table]:
    indicators: dict[tuple[str, str], dict[str | None, int]] = {}
    for j, item in enumerate(inputs := split.encoding.inputs):
        if item.kind == "indicator":
            indicators.setdefault((item.column, item.part), {})[item.category] = j
    firsts = [inputs[min(own.values())] for own in indicators.values()]
    every = split.encoding.codes(split.dataset.features, firsts)
    for first, own, (codes, seen) in zip(firsts, indicators.values(), every, strict=True):
        rows: dict[str | None, int] = {}
        counts = np.bincount(codes[split.train_rows] + 1, minlength=len(seen) + 1).tolist()
        for name, count in zip([None, *seen], counts, strict=True):
            rows[name] = rows.get(name, 0) + count
        has_gaps = rows.pop(None) >= FEWEST_ROWS_PER_CATEGORY
        common = [name for name in dict.fromkeys(seen) if rows[name] >= FEWEST_ROWS_PER_CATEGORY]
        common = sorted(common, key=lambda name: (-rows[name], name not in own))[:MOST_LEVELS]
        order = () if first.part else _order(split, first.column)[:MOST_LEVELS]
        names = CYCLES[first.part] if first.part else tuple(dict.fromkeys([*order, *common]))
        names = tuple(name for name in names if name in common or name in order)[:MOST_LEVELS]
        slot_of = {name: slot for slot, name in enumerate(names)}
        slots = [*(slot_of.get(name, len(names)) for name in seen), len(names) + has_gaps]
        item = Input(
            first.column, "level", categories=names, part=first.part, calendar=first.calendar
        )
        item = replace(item, has_gaps=has_gaps, ranked=len(order))
        indicated = (*(own.get(name, -1) for name in names), *[-1] * (1 + has_gaps))
        yield Table(item, np.array(slots)[codes], indicated, len(common) + has_gaps)


def _order(split: Split, column: str) -> Sequence[str]:
    """As the training rows spell it."""
    order = np.array(split.dataset.meanings.orders.get(column, ()), dtype=object)
    codes, spelt = recognised(order, split.encoding.known_in(column))
    return list(dict.fromkeys(spelt[code] for code in codes))
