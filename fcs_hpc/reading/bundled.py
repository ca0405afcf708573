"""The real tables that come with scikit-learn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fcs_hpc.reading.frames import as_frame

if TYPE_CHECKING:
    from pandas import DataFrame

BUNDLED = ("breast_cancer", "diabetes", "iris", "wine")
DEFAULT_TABLE = "breast_cancer"


def read_bundled(name: str) -> DataFrame:
    """Return one in its measured units, with the classes' names in a last column, 'target'."""
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    target = bunch.target_names[bunch.target] if "target_names" in bunch else bunch.target
    return as_frame(dict(zip(bunch.feature_names, bunch.data.T, strict=True), target=target))
