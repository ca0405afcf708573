"""The columns, and the parts of dates, that can have a value for each category."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fcs_hpc.construction.split import Split
from fcs_hpc.formula.text import input_text
from fcs_hpc.table import Input
from fcs_hpc.table.dates import CYCLES
from fcs_hpc.table.making import FEWEST_ROWS_PER_CATEGORY
from fcs_hpc.table.spellings import recognised
from fcs_hpc.types import Floats, Integers

FEWEST_LEVELS, MOST_LEVELS = 3, 100
"""An indicator says all about two. Rarer categories than the most share one value."""


@dataclass(frozen=True, eq=False)
class Factor:
    """Its table has a slot for each category, then one for any other, and perhaps one for a gap."""

    item: Input
    slots: Integers
    """Of each row of the dataset."""

    @property
    def size(self) -> int:
        return len(self.item.categories) + 1 + self.item.has_gaps

    def input(self, table: Floats) -> Input:
        """Categories without an order of their own are listed by their values."""
        item, values = self.item, table.tolist()
        places = range(len(item.categories))
        order = places if item.ranked or item.part else sorted(places, key=values.__getitem__)
        return replace(
            item,
            categories=tuple(item.categories[at] for at in order),
            values=tuple(values[at] for at in order),
            other=values[len(places)],
            fill=values[-1],
        )


def factors_of(split: Split) -> Iterator[Factor]:
    """One with two categories comes only if a formula of the user's names it."""
    given = " ".join((*split.settings.fix, *split.settings.start))
    indicators = {(i.column, i.part): i for i in split.encoding.inputs if i.kind == "indicator"}
    every = split.encoding.codes(split.dataset.features, [*indicators.values()])
    for ((column, part), indicator), (codes, seen) in zip(indicators.items(), every, strict=True):
        item = Input(column, "level", part=part, calendar=indicator.calendar)
        rows: dict[str | None, int] = {}
        counts = np.bincount(codes[split.train_rows] + 1, minlength=len(seen) + 1).tolist()
        for name, count in zip([None, *seen], counts, strict=True):
            rows[name] = rows.get(name, 0) + count
        has_gaps = rows.pop(None) >= FEWEST_ROWS_PER_CATEGORY
        common = [name for name in dict.fromkeys(seen) if rows[name] >= FEWEST_ROWS_PER_CATEGORY]
        if len(common) + has_gaps < (2 if input_text(item) in given else FEWEST_LEVELS):
            continue
        order = () if part else _order(split, column)
        common = sorted(common, key=lambda name: -rows[name])[:MOST_LEVELS]
        names = CYCLES[part] if part else tuple(dict.fromkeys([*order, *common]))
        names = tuple(name for name in names if name in common or name in order)
        slot_of = {name: slot for slot, name in enumerate(names)}
        slots = [*(slot_of.get(name, len(names)) for name in seen), len(names) + has_gaps]
        item = replace(item, categories=names, has_gaps=has_gaps, ranked=len(order))
        yield Factor(item, np.array(slots)[codes])


def _order(split: Split, column: str) -> Sequence[str]:
    """As the training rows spell it."""
    order = np.array(split.dataset.meanings.orders.get(column, ()), dtype=object)
    codes, spelt = recognised(order, split.encoding.known_in(column))
    return list(dict.fromkeys(spelt[code] for code in codes))
