"""The settings of a synergy analysis, and their checks."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.settings import whole_number
from fcs_hpc.settings.resolving import refuse_unknown
from fcs_hpc.settings.values import check_setting
from fcs_hpc.table import Dataset

SKEWED_FROM = 0.7
"""The share of the commonest class."""
CHOICES = {
    "learner": ("knn", "svm"),
    "collect": ("pareto", "final"),
    "scoring": ("accuracy", "balanced_accuracy"),
}
WHOLE_NUMBERS = {"runs": (1, 10_000), "generations": (1, 10**9), "population": (2, 100_000)}


@dataclass(frozen=True)
class SynergySettings:
    """All that decides a result besides the data. The defaults are the publication's."""

    learner: str = "knn"
    runs: int = 100
    generations: int = 1000
    population: int = 200
    collect: str = "pareto"
    folds: Any = 5
    """A count, or what scikit-learn's cv= takes."""
    seed: int = 0
    scoring: str | None = None
    """For classes. None is accuracy."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, _checked(name, value))

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Take the default for a setting that is absent or None."""
        refuse_unknown(given, cls)
        return cls(**{name: value for name, value in given.items() if value is not None})

    @property
    def balanced(self) -> bool:
        return self.scoring == "balanced_accuracy"

    def for_table(self, dataset: Dataset) -> Self:
        """Choose balanced accuracy for skewed classes, on which few subsets beat guessing."""
        if self.scoring is not None or dataset.task != "classification":
            return self
        is_skewed = np.bincount(dataset.target).max() >= SKEWED_FROM * len(dataset.target)
        return replace(self, scoring="balanced_accuracy") if is_skewed else self

    def describe(self) -> dict[str, Any]:
        """Return the settings as JSON values."""
        given = {name: v for name, v in vars(self).items() if (name, v) != ("scoring", None)}
        return {name: v if isinstance(v, str | int) else repr(v) for name, v in given.items()}


def identity(digest: str, settings: SynergySettings) -> dict[str, Any]:
    """Return what a checkpoint has to match."""
    return {"method": "synergy", "data": digest, "scoring": None, **settings.describe()}


def _checked(name: str, value: Any) -> Any:
    if name in WHOLE_NUMBERS:
        return whole_number(name, value, *WHOLE_NUMBERS[name])
    if name == "scoring" and value is None:
        return None
    if name not in CHOICES:
        return check_setting(name, value)
    if not (isinstance(value, str) and value in CHOICES[name]):
        raise InputError(f"Unknown {name} {value!r}. {suggest(str(value), CHOICES[name])}")
    return str(value)
