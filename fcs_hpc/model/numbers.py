"""Finds the fitted numbers inside a model's formulas, and how the formulas change with each."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula import FeatureSet, Formula, formula_text
from fcs_hpc.formula.legend import level_rows
from fcs_hpc.formula.operators import USUAL_POWERS
from fcs_hpc.formula.parse import parse_template
from fcs_hpc.formula.text import input_text
from fcs_hpc.formula.tree import subtree_ends
from fcs_hpc.formula.values import evaluate
from fcs_hpc.table import Input
from fcs_hpc.types import Floats, Integers

Column = Callable[[int], Floats | None]
"""Gives an input's training rows, or None if they are not at hand."""
NUDGE = 1e-7
"""A share of a number's size, by which it moves for a central difference."""
ROLES = {"pow": "power", "min": "knot", "max": "knot", "threshold": "knot"}


class Inner(NamedTuple):
    """A fitted number inside a formula."""

    name: str
    value: float
    output: int
    """The formula's position among the model's outputs."""
    moved: Callable[[float], Floats]
    """Gives the formula's values with the number moved by so much."""
    scale: float
    is_step: bool

    @property
    def derivative(self) -> Floats:
        nudge = NUDGE * (abs(self.value) or self.scale)
        return np.nan_to_num((self.moved(nudge) - self.moved(-nudge)) / (2 * nudge))


class Levels(NamedTuple):
    """A table of levels. Categories that the encoded rows do not tell apart share a slot."""

    entries: list[tuple[str, float, int]]
    """The name, the value and the slot of each level that has rows."""
    slots: Integers
    derivatives: dict[int, Floats]
    """By the table's value in each row, for each output that uses it."""


def inner_numbers(features: FeatureSet, fix: Sequence[str], column: Column) -> Iterator[Inner]:
    """Of a fixed formula, only each ? is fitted. So is no number of a formula that is not neat."""
    inputs = features.encoding.inputs
    for k, formula in enumerate(features.formulas):
        if k < len(fix):
            read = partial(parse_template, plain=formula.neat, definitions=formula.definitions)
            fitted = [*read(fix[k], inputs).free] if "?" in fix[k] else []
        else:
            fitted = [at for at in formula.constants if formula.neat and _role(formula, at[0])]
        for places in fitted:
            name = f"{_role(formula, places[0]) or 'number'} in {formula_text(formula, inputs)}"
            yield _inner(name, formula, places, len(features.kept) + k, column)


def _inner(name: str, formula: Formula, places: Sequence[int], k: int, column: Column) -> Inner:
    value, ends = float(formula.nodes[places[0]]), subtree_ends(formula.nodes)
    own, inputs = _alone(formula, column)
    is_step = any(
        node == "threshold" and at < places[0] < ends[at] for at, node in enumerate(formula.nodes)
    )

    def moved(by: float) -> Floats:
        return evaluate([own.with_constant(places, value + by)], inputs)[:, 0]

    return Inner(name, value, k, moved, float(np.ptp(inputs, axis=0).max()) or 1.0, is_step)


def _alone(formula: Formula, column: Column) -> tuple[Formula, Floats]:
    """Return the formula over just its own columns, and those."""
    used = formula.columns
    inputs = np.column_stack([np.asarray(column(j)) for j in used])
    return formula.renumber({j: at for at, j in enumerate(used)}), inputs


def _role(formula: Formula, at: int) -> str | None:
    """Say what a constant is. One that is a part of the form, and was not fitted, has no role."""
    nodes, ends, value = formula.nodes, subtree_ends(formula.nodes), formula.nodes[at]
    above = [place for place in range(at) if ends[place] > at]
    outer, parent = [None, None, *(nodes[place] for place in above)][-2:]
    is_first = bool(above) and at == above[-1] + 1
    if (
        (parent == "pow" and not is_first and value in USUAL_POWERS)
        or (value == 1 and ((parent == "div" and is_first) or (outer, parent) == ("ln", "add")))
        or (value == 1 and parent == "sub" and is_first and outer != "max")  # the other level
        or (value == 0 and parent == "max" and _has_knot(formula, above[-1] + 1))
    ):
        return None
    if parent == "mul":
        return "rate" if outer == "exp" else "weight"
    if parent == "sub" and outer in ("max", "square"):
        return "knot"
    return "shift" if parent in ("add", "sub") else ROLES.get(str(parent), "number")


def _has_knot(formula: Formula, at: int) -> bool:
    nodes = formula.nodes
    operands = (at + 1, subtree_ends(nodes)[at + 1]) if nodes[at] in ("add", "sub") else ()
    return any(isinstance(nodes[place], float) for place in operands)


def level_tables(features: FeatureSet, column: Column) -> Iterator[Levels]:
    for j, item in enumerate(features.encoding.inputs):
        users = {k: one for k, one in enumerate(features.formulas) if j in one.columns}
        if item.kind != "level" or not users:
            continue
        nudge, derivatives = NUDGE * (max(map(abs, item.values), default=0) or 1.0), {}
        for k, formula in users.items():
            own, inputs = _alone(formula, column)
            step = nudge * (np.array(formula.columns) == j)
            change = evaluate([own], inputs + step) - evaluate([own], inputs - step)
            derivatives[len(features.kept) + k] = np.nan_to_num(change[:, 0] / (2 * nudge))
        yield Levels(*_slots(item, features.encoding.inputs, column(j), column), derivatives)


def _slots(
    item: Input, inputs: Sequence[Input], values: Floats | None, column: Column
) -> tuple[list[tuple[str, float, int]], Integers]:
    """A row's level is told by its indicator, or else by its value."""
    assert values is not None
    indicators = {
        one.category: rows
        for j, one in enumerate(inputs)
        if (one.kind, one.column, one.part) == ("indicator", item.column, item.part)
        and (rows := column(j)) is not None
    }
    levels, slots, first = level_rows(item), np.zeros(len(values), np.intp), dict[float, int]()
    marked = {k: indicators[name] for k, name in enumerate(item.categories) if name in indicators}
    own = [k if k in marked else first.setdefault(value, k) for k, (_, value) in enumerate(levels)]
    for value, k in first.items():
        slots[values == value] = k
    for k, rows in marked.items():
        slots[rows > 0] = k
    seen, slots = np.unique(slots, return_inverse=True)
    return [
        (f"{input_text(item)}[{name}]", value, int(seen.searchsorted(k)))
        for (name, value), k in zip(levels, own, strict=True)
        if k in seen
    ], slots
