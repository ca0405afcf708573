"""How much each row counts."""

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.frames import NUMBER_TYPES
from fcs_hpc.reading.numerals import plain_number
from fcs_hpc.types import Floats
from fcs_hpc.wording import flag, quoted, worded

BALANCED = "balanced"
_WORDS = {
    "weight": ("weight", "weights", "a weight of at least 0; a weight of 0 leaves the row out"),
    "frequency": ("frequency", "frequencies", "a count of at least 0, or use weights"),
    "exposure": ("exposure", "exposures", "an exposure of at least 0, and not its logarithm"),
    "trials": ("number of trials", "numbers of trials", "a count of at least 0"),
}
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


def checked_sizes(cells: NDArray[Any], role: str, name: str) -> Floats:
    """Return weights, exposures or the like as numbers. Refuse text, a negative one, and all 0."""
    one, many, needed = _WORDS[role]
    if cells.dtype.kind not in "biuf":
        for row, cell in enumerate(cells.tolist(), 1):
            number = plain_number(cell) if isinstance(cell, str) else cell
            if cell is not None and not isinstance(number, NUMBER_TYPES):
                raise InputError(
                    f"The {many} {quoted(name)} must be numbers, and include {quoted(cell)} (data "
                    f"row {row}). Correct them, or name another column."
                )
    sizes = cells.astype(np.float64)
    faults = {"missing": np.isnan(sizes), "infinite": np.isinf(sizes), "negative": sizes < 0}
    if role != "weight":  # a row that lacks one of the others is left out, as without a target
        del faults["missing"]
    if role == "frequency":
        faults["no whole number"] = np.floor(sizes) < sizes
    for fault, wrong in faults.items():
        if wrong.any():
            raise InputError(
                f"The {one} {quoted(name)} is {fault} in data row {wrong.argmax() + 1}. Give "
                f"every row {needed}."
            )
    if not sizes.any():
        raise InputError(
            f"The {many} {quoted(name)} are all zero. At least one {one} must be non-zero."
        )
    return sizes


def doubt_of_groups(cells: NDArray[Any], name: str) -> list[str]:
    """A warning, if these groups look like weights."""
    numbers = all(isinstance(cell, NUMBER_TYPES) for cell in set(cells.tolist()))
    fractional = numbers and (cells >= 0).all() and (cells % 1).any()
    if not (fractional or _WEIGHT_NAME.search(name)):
        return []
    fix = worded("name the column with --weights", "pass them as sample_weight=")
    return [f"The groups {quoted(name)} look like weights. If they are, {fix}."]
