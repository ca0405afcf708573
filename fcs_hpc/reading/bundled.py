"""The real tables that come with scikit-learn, read from its files: importing it takes longer than
a small run."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.reading.frames import as_frame

if TYPE_CHECKING:
    from pandas import DataFrame

_OF_NUCLEI = (
    "radius,texture,perimeter,area,smoothness,compactness,concavity,concave points,symmetry,"
    "fractal dimension"
)
_COLUMNS = {
    "breast_cancer": ",".join(
        form.format(name)
        for form in ("mean {}", "{} error", "worst {}")
        for name in _OF_NUCLEI.split(",")
    ),
    "diabetes": "age,sex,bmi,bp,s1,s2,s3,s4,s5,s6",
    "iris": "sepal length (cm),sepal width (cm),petal length (cm),petal width (cm)",
    "wine": "alcohol,malic_acid,ash,alcalinity_of_ash,magnesium,total_phenols,flavanoids,"
    "nonflavanoid_phenols,proanthocyanins,color_intensity,hue,od280/od315_of_diluted_wines,proline",
}
BUNDLED = tuple(_COLUMNS)
DEFAULT_TABLE = "breast_cancer"


def read_bundled(name: str) -> DataFrame:
    """In the measured units, with the classes' names in a last column, 'target'."""
    library = find_spec("sklearn")
    assert library and library.origin
    folder = Path(library.origin).parent / "datasets" / "data"
    if name == "diabetes":
        columns = list(np.loadtxt(folder / "diabetes_data_raw.csv.gz").T)
        target = np.loadtxt(folder / "diabetes_target.csv.gz")
    else:
        path = folder / ("wine_data.csv" if name == "wine" else f"{name}.csv")
        first, *lines = path.read_text().splitlines()
        *columns, codes = np.loadtxt(lines, delimiter=",").T
        target = np.array(first.split(",")[2:])[codes.astype(int)]
    return as_frame(dict(zip(_COLUMNS[name].split(","), columns, strict=True), target=target))
