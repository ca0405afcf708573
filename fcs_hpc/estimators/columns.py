"""Finding the columns that `fit` saw among those of new rows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.exceptions import DataConversionWarning

from fcs_hpc.errors import InputError
from fcs_hpc.estimators.messages import warn
from fcs_hpc.reading import as_frame
from fcs_hpc.reading.frames import unique_names

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]
    """As formulas spell them."""
    labels: tuple[Any, ...] | None
    """As a frame had them; None for an array."""

    @classmethod
    def of(cls, X: Any, frame: DataFrame) -> Self:
        """`frame` is `as_frame(X)`."""
        return cls(tuple(frame.columns), _labels(X))

    def describe(self, estimator: Any) -> None:
        """Set the attributes that scikit-learn reads."""
        estimator.n_features_in_ = len(self.names)
        vars(estimator).pop("feature_names_in_", None)
        if self.labels and all(isinstance(label, str) for label in self.labels):
            estimator.feature_names_in_ = np.array(self.labels, dtype=object)

    def name(self, wanted: str | int) -> str:
        """Return that of a column that is given by its label, its position or its name."""
        if self.labels and wanted in self.labels:
            wanted = self.labels.index(wanted)
        return wanted if isinstance(wanted, str) else self.names[wanted]

    def match(self, X: Any, owner: str) -> DataFrame:
        """Return `X` under `names`: by label if both have labels of one kind, else by position."""
        labels = _labels(X)
        if labels is not None and self.labels is not None and _named(labels) == _named(self.labels):
            return self._by_label(X, labels)
        frame = as_frame(X)
        if frame.shape[1] != len(self.names):
            raise InputError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(self.names)} "
                "features as input. Pass the same columns as to fit."
            )
        # These are scikit-learn's words, which users' filters of warnings know.
        if _named(self.labels):
            message = f"X does not have valid feature names, but {owner} was fitted with"
            warn(f"{message} feature names")
        elif _named(labels):
            message = f"X has feature names, but {owner} was fitted without feature names"
            warn(message)
        return frame.set_axis(self.names, axis=1)

    def _by_label(self, X: Any, labels: tuple[Any, ...]) -> DataFrame:
        assert self.labels is not None
        name_of = dict(zip(unique_names(map(str, self.labels)), self.names, strict=True))
        # A frame's other columns may hold anything, so they are not converted.
        frame = X if hasattr(X, "iloc") else as_frame(X)
        names = [name_of.get(label, label) for label in unique_names(map(str, labels))]
        return frame.set_axis(names, axis=1)


def target_vector(y: Any) -> Any:
    if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1 and not hasattr(y, "toarray"):
        warn(
            "A column-vector y was passed when a 1d array was expected. Pass y.ravel(), or one "
            "column of a frame.",
            DataConversionWarning,
        )
        return y.iloc[:, 0] if hasattr(y, "iloc") else y
    return y


def warn_of_other_order(X: Any, **others: Any) -> None:
    """Rows are paired by position, as in scikit-learn, where pandas would pair them by label."""
    for name, other in others.items():
        if hasattr(X, "iloc") and hasattr(other, "iloc") and not X.index.equals(other.index):
            ours, theirs = X.index.to_flat_index(), other.index.to_flat_index()
            if len(ours) == len(theirs) and ours.isin(theirs).all() and theirs.isin(ours).all():
                warn(
                    f"The index of {name} is that of X in another order, and rows are paired by "
                    f"position. To pair them by index, pass {name}.loc[X.index]."
                )


def _labels(X: Any) -> tuple[Any, ...] | None:
    if hasattr(X, "to_pandas"):  # Arrow and Polars
        return tuple(getattr(X, "column_names", None) or getattr(X, "columns", ())) or None
    if isinstance(X, Mapping):
        return tuple(X)
    if fields := getattr(getattr(X, "dtype", None), "names", None):
        return tuple(fields)
    return tuple(X.columns) if hasattr(X, "columns") else None


def _named(labels: tuple[Any, ...] | None) -> bool:
    return any(isinstance(label, str | tuple) for label in labels or ())
