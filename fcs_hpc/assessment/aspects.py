"""What an effect curve changes: a column, a part of its dates, or whether it is missing."""

from collections.abc import Sequence

import numpy as np

from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.legend import GAP, OTHER
from fcs_hpc.table import Encoding, Input
from fcs_hpc.table.dates import HOUR, HOUR_PER_SECOND, SEASON_PER_DAY
from fcs_hpc.types import Floats

LEVELS, TAIL = 25, 0.01
"""So many values of a column, without this share of its rows at either end."""
MOST_CATEGORIES = 12
Levels = Sequence[float] | Sequence[str]


def aspect_of(item: Input) -> str:
    if item.part:
        return f"{item.part.partition('_')[0]}({item.column})"
    if item.kind == "missing" and not item.of_text:
        return f"[{item.column} is missing]"
    return item.column


def used_aspects(features: FeatureSet) -> list[str]:
    used = sorted({position for formula in features.formulas for position in formula.columns})
    return list(dict.fromkeys(aspect_of(features.encoding.inputs[j]) for j in used))


def levels_of(encoding: Encoding, inputs: Floats, aspect: str) -> tuple[Levels, Floats]:
    """An aspect's levels, and its rows: their values, or their categories' places in the levels.

    A season's levels are days of the year.
    """
    own = {
        item: inputs[:, j] for j, item in enumerate(encoding.inputs) if aspect_of(item) == aspect
    }
    first, values = next(iter(own.items()))
    if first.part == "season_sin":
        values = np.round(np.arctan2(*own.values()) % (2 * np.pi) / SEASON_PER_DAY)
    if first.reads == "number" or first.kind == "date":
        return _number_levels(values), values
    member = {
        GAP if name is None else name: column == value
        for item, column in own.items()
        if item.kind != "level"
        for name, value in (item.table.items() if item.table else [(None, 1.0)])
    }
    if list(member) == [GAP]:
        member[OTHER] = ~member[GAP]
    names, rows = list(member), np.column_stack([*member.values()])
    commonest = np.sort(np.argsort(-rows.sum(axis=0), kind="stable")[:MOST_CATEGORIES])
    # A table lists its categories in their own order, or else in that of their values.
    order = next((item.categories for item in own if item.kind == "level"), ())
    places = [order.index(names[at]) if names[at] in order else len(order) for at in commonest]
    commonest = commonest[np.argsort(places, kind="stable")]
    return [names[at] for at in commonest], np.nonzero(rows[:, commonest])[1].astype(np.float64)


def _number_levels(values: Floats) -> list[float]:
    """Where to draw a numeric column's curve: half evenly, and half where its rows are."""
    distinct = np.unique(values)
    if len(distinct) <= LEVELS:
        return [*map(float, distinct)]
    dense = np.quantile(values, np.linspace(TAIL, 1 - TAIL, LEVELS // 2), method="nearest")
    even = np.linspace(dense[0], dense[-1], LEVELS - len(dense))
    return [*map(float, np.unique([*dense, *even]))]


def values_at(item: Input, aspect: str, levels: Levels) -> Sequence[float] | Floats | None:
    """What an input becomes at each level of an aspect, or None if it stays as it is."""
    if item.kind == "missing" and item.column == aspect and not item.of_text:
        return [0.0] * len(levels)
    if aspect_of(item) != aspect:
        return None
    cycle, _, wave = item.part.partition("_")
    if wave:
        step = SEASON_PER_DAY if cycle == "season" else HOUR * HOUR_PER_SECOND
        return np.asarray(getattr(np, wave)(np.array(levels) * step))
    if item.reads == "number" or item.kind == "date":
        return np.array(levels, np.float64)
    table, names = (
        {GAP: item.fill} | item.table,
        (f"{n:g}" if cycle == "hour" else n for n in levels),
    )
    return [table.get(str(name), item.otherwise) for name in names]
