"""Type names that every layer shares."""

from dataclasses import dataclass
from typing import Any, Final, Literal

import numpy as np
from numpy.typing import NDArray

Task = Literal["regression", "classification"]
AskedTask = Task | Literal["classes or fractions"]
"""The last is a regression of a target from 0 to 1, and a classification of any other."""
EITHER: Final = "classes or fractions"
Scaling = Literal["none", "range", "standard", "centred"]
"""What happens to a column before a learner sees it: nothing, saner units, or z-scores."""
Program = NDArray[np.uint64]
"""Formulas as the kernels hold them; see cython_ext/kernels/program.h."""
Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Target = NDArray[Any]
"""Numbers, or the classes' own labels."""
Folds = list[tuple[Integers, Integers]]
"""For each fold, the positions of its training rows and of its validation rows."""
Arrays = dict[str, NDArray[Any]]
"""Named arrays: the form of a search's state and of a checkpoint."""


@dataclass(frozen=True)
class Constant:
    """A fitted number of a model or of a law."""

    name: str
    value: float
    standard_error: float
    """It is NaN if the rows do not determine the number."""
