"""What is observed of each row, apart from its columns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.table.weights import class_factors, with_mean_one
from fcs_hpc.types import Arrays, Floats, Integers, Target

Label = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Response:
    """The target with all that a loss needs beside it. Pass it whole, and `take` its rows.

    Every field but `labels` has one value for each row, or is None. A new field of that kind is
    split, resampled, shared with workers and stored with no change elsewhere.
    """

    target: Target
    """Values, or positions in `labels`."""
    labels: tuple[Label, ...] = ()
    weights: Floats | None = None
    """The user's weights, and in a run those of any `sizes`. Only their ratios matter."""
    class_weighted: Floats | None = None
    """The weights times those of the classes. Read `fitting_weights`."""
    sizes: Floats | None = None
    """Exposures or numbers of trials. The target is then a rate: what was observed, over these."""
    event: Floats | None = None
    """It is 1 where the target is the time of an event, and 0 where that time is censored."""

    def __len__(self) -> int:
        return len(self.target)

    @classmethod
    def array_names(cls) -> list[str]:
        return [field.name for field in fields(cls) if field.name != "labels"]

    def arrays(self) -> Arrays:
        """Return the fields that have a value for each row, by name."""
        return {n: a for n in self.array_names() if (a := getattr(self, n)) is not None}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], labels: tuple[Label, ...] = ()) -> Self:
        """Undo `arrays`. Arrays of other names are ignored, and none is copied."""
        return cls(labels=labels, **{n: arrays[n] for n in cls.array_names() if n in arrays})

    def take(self, rows: NDArray[Any]) -> Self:
        """Return a copy of these rows, which are positions or a mask."""
        return self.from_arrays({n: a[rows] for n, a in self.arrays().items()}, self.labels)

    def scaled(self, shift: float, factor: float) -> Self:
        """Return it with a numeric target in other units."""
        return replace(self, target=(self.target - shift) * factor)

    def with_class_weights(self, class_weight: Any, train: Integers) -> Self:
        """Weigh the classes for fitting. The training rows alone decide what is balanced."""
        if class_weight is None:
            return self
        own = np.ones(len(self)) if self.weights is None else self.weights
        totals = np.bincount(self.target[train], own[train], len(self.labels)).astype(np.float64)
        factors = class_factors(class_weight, self.labels, totals)
        return replace(self, class_weighted=own * factors[self.target])

    @property
    def labelled(self) -> Target:
        """The target with each class given by its label."""
        return np.array(self.labels)[self.target.astype(np.intp)] if self.labels else self.target

    @property
    def fitting_weights(self) -> Floats | None:
        """The weights of the models and of the loss that a search lowers. Scores have `weights`."""
        return self.weights if self.class_weighted is None else self.class_weighted

    @property
    def counts(self) -> Floats | None:
        """What was observed in each row, if all of that is whole numbers."""
        counts = self.target * (1.0 if self.sizes is None else self.sizes)
        return counts if np.allclose(counts, counts.round(), rtol=1e-12, atol=0) else None

    @cached_property
    def unit_weights(self) -> Floats:
        """The fitting weights, scaled to a mean of 1. They are all 1 where there are none."""
        weights = self.fitting_weights
        return np.ones(len(self)) if weights is None else with_mean_one(weights)

    @property
    def effective_rows(self) -> float:
        """Kish's effective sample size: so many equal rows would estimate a mean as well."""
        if (weights := self.fitting_weights) is None or self.sizes is not None:
            return len(self)
        shares = weights / weights.max()
        return math.fsum(shares) ** 2 / math.fsum(shares * shares)


class HasResponse:
    """Short names for the parts of a `response` that are read most."""

    response: Response

    @property
    def target(self) -> Target:
        return self.response.target

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.response.labels

    @property
    def labelled_target(self) -> Target:
        return self.response.labelled
