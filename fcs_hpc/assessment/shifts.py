"""The columns whose distribution in new rows is no longer that of the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fcs_hpc.formula.legend import GAP, OTHER
from fcs_hpc.formula.text import input_text
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table import Input
from fcs_hpc.types import Floats

LEAST_DISTANCE, FALSE_ALARMS = 0.1, 0.01


@dataclass(frozen=True)
class Shift:
    column: str
    input: str
    """What has moved most: the column itself, one of its categories, or a part of its dates."""
    training_mean: float
    mean: float
    distance: float
    """Kolmogorov and Smirnov's: the largest gap between the two cumulative distributions."""


def shifts(result: RunResult, inputs: Floats) -> list[Shift]:
    """Return the model's columns that moved far and beyond chance. `inputs` has the used ones."""
    from scipy.stats import ks_2samp

    trained = result.inputs[np.isin(result.input_rows, result.train_rows)]
    every, used = result.features.encoding.inputs, result.features.used_inputs
    tested = [
        (view, old, new, ks_2samp(old, new, method="asymp"))
        for item, values in zip(used, inputs.T, strict=True)
        for view, old, new in _views(item, trained[:, every.index(item)], values)
    ]
    found: dict[str, Shift] = {}
    for item, old, new, test in sorted(tested, key=lambda one: -one[3].statistic):
        if test.statistic >= LEAST_DISTANCE and test.pvalue < FALSE_ALARMS / len(tested):
            numbers = map(float, (old.mean(), new.mean(), test.statistic))
            found.setdefault(item.column, Shift(item.column, input_text(item), *numbers))
    return [*found.values()]


def _views(item: Input, old: Floats, new: Floats) -> Iterator[tuple[Input, Floats, Floats]]:
    """A table's values say little to a reader, so each is taken as the indicator of its rows."""
    if not item.categories:
        yield item, old, new
        return
    names: dict[float, list[str]] = {}
    for name, value in [*item.table.items(), (OTHER, item.otherwise), (GAP, item.fill)]:
        names.setdefault(value, []).append(name)
    for value, own in names.items():
        yield replace(item, category=" or ".join(own)), 1.0 * (old == value), 1.0 * (new == value)
