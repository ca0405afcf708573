"""The real tables that come with scikit-learn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fcs_hpc.reading.frames import as_frame

if TYPE_CHECKING:
    from pandas import DataFrame

BUNDLED = ("breast_cancer", "diabetes", "iris", "wine")
DEFAULT_TABLE = "breast_cancer"


def read_bundled(name: str) -> DataFrame:
    """In the measured units, with the classes' names in a last column, 'target'."""
    from sklearn import datasets

    if name == "diabetes":
        return as_frame(datasets.load_diabetes(as_frame=True, scaled=False).frame)
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    return as_frame(bunch.data.assign(target=bunch.target_names[bunch.target]))
