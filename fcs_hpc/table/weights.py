"""How much each row counts."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.frames import NUMBER_TYPES
from fcs_hpc.types import Floats
from fcs_hpc.wording import flag, quoted, worded

BALANCED = "balanced"
_WEIGHT_NAME = re.compile(r"(?i)(^|[\W_])(weights?|wt|wgt)($|[\W_])")


def with_mean_one(weights: Floats) -> Floats:
    shares = weights / weights.max()
    return shares * (len(shares) / math.fsum(shares))


def class_factors(given: Any, labels: tuple, totals: Floats) -> Floats:
    """Return each class's weight, from a mapping by label or to balance the classes' `totals`."""
    if given == BALANCED:
        return np.divide(totals.max(), totals, np.ones(len(labels)), where=totals > 0)
    for label in given.keys() - set(labels):
        hint = suggest(str(label), map(str, labels))
        raise InputError(f"{flag('class_weight')} names no class {quoted(label)}. {hint}")
    return np.array([given.get(label, 1.0) for label in labels], np.float64)


def checked_weights(cells: NDArray[Any], name: str) -> Floats:
    """Refuse any that is missing, no number or negative, and all of them zero."""
    if cells.dtype.kind not in "biuf":
        for row, cell in enumerate(cells.tolist(), 1):
            if cell is not None and not isinstance(cell, NUMBER_TYPES):
                raise InputError(
                    f"The weights {quoted(name)} must be numbers, and include {quoted(cell)} (data "
                    f"row {row}). Correct them, or name another column."
                )
    weights = cells.astype(np.float64)
    for wrong, fault in (
        (np.isnan(weights), "missing"),
        (np.isinf(weights), "infinite"),
        (weights < 0, "negative"),
    ):
        if wrong.any():
            raise InputError(
                f"The weight {quoted(name)} is {fault} in data row {wrong.argmax() + 1}. Give "
                "every row a weight of at least 0; a weight of 0 leaves the row out."
            )
    if not weights.any():
        raise InputError(
            f"The weights {quoted(name)} are all zero. At least one weight must be non-zero."
        )
    return weights


def doubt_of_groups(cells: NDArray[Any], name: str) -> list[str]:
    """A warning, if these groups look like weights."""
    numbers = all(isinstance(cell, NUMBER_TYPES) for cell in set(cells.tolist()))
    fractional = numbers and (cells >= 0).all() and (cells % 1).any()
    if not (fractional or _WEIGHT_NAME.search(name)):
        return []
    fix = worded("name the column with --weights", "pass them as sample_weight=")
    return [f"The groups {quoted(name)} look like weights. If they are, {fix}."]
