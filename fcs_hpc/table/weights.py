"""How much each row counts."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.frames import NUMBER_TYPES
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import flag, quoted, worded

BALANCED = "balanced"
_WEIGHT_NAME = re.compile(r"(?i)(^|[\W_])(weights?|wt|wgt)($|[\W_])")


@dataclass(frozen=True)
class Weights:
    """None stands for equal ones. Only their ratios matter."""

    scoring: Floats | None = None
    """The user's own, which the scores and the reported errors have."""
    fitting: Floats | None = None
    """Those times the class weights, for the models and for the loss that a search lowers."""

    @classmethod
    def of(
        cls, given: Floats | None, target: Any, labels: tuple, train: Integers, class_weight: Any
    ) -> Self:
        """`target` has positions in `labels`. The training rows alone decide what is balanced."""
        if class_weight is None:
            return cls(given, given)
        own = np.ones(len(target)) if given is None else given
        if class_weight == BALANCED:
            totals = np.bincount(target[train], own[train], len(labels))
            factors = np.divide(totals.max(), totals, np.ones(len(labels)), where=totals > 0)
        else:
            factors = _by_label(class_weight, labels)
        return cls(given, own * factors[target])

    def at(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(w if w is None else w[rows] for w in (self.scoring, self.fitting)))

    def effective_rows(self, rows: int) -> float:
        """Kish's: so many equal rows would estimate a mean as well."""
        if self.fitting is None:
            return rows
        shares = self.fitting / self.fitting.max()
        return math.fsum(shares) ** 2 / math.fsum(shares * shares)


EQUAL = Weights()


def with_mean_one(weights: Floats) -> Floats:
    shares = weights / weights.max()
    return shares * (len(shares) / math.fsum(shares))


def _by_label(given: Mapping[Any, float], labels: tuple) -> Floats:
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
