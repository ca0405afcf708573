from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.types import Floats, Integers

SPARE_ROWS: int

class SubsetScorer:
    """An error is the share of wrong classes, or the mean squared error.

    A table has one row for each input. Column c has the inputs from input_starts[c] up to the next.
    """

    columns: int
    folds: int
    counts: int
    """The numbers of neighbours are 1 to this. It is 1 for a learner that has none."""

    def weigh_classes(self, weights: Floats) -> None:
        """From now on a wrong class costs weights[fold, true class], and not 1."""

    def classes(self) -> int: ...
    def errors(self, columns: Sequence[int] | Integers) -> Floats:
        """Return the mean over folds, for each number of neighbours."""

    def best_by_fold(self, subsets: Integers) -> Floats:
        """For each row of columns, return each fold's error at the best number of neighbours."""

class NeighbourScorer(SubsetScorer):
    def __init__(
        self,
        table: NDArray[np.float32],
        input_starts: Integers,
        target: Floats,
        classifies: bool,
        fold_starts: Integers,
        counts: int,
        stop: Integers,
    ) -> None:
        """`table` and `target` hold each fold's training and validation rows in turn, cut at
        `fold_starts`. The table is finite, and goes on for SPARE_ROWS."""

class KernelScorer(SubsetScorer):
    def __init__(
        self, table: Floats, input_starts: Integers, validator: CrossValidator, options: Floats
    ) -> None:
        """`validator` gives the kernel, target and folds; options[n - 1] is for n inputs."""
