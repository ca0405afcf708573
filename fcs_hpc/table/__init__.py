"""What a table means: its columns' roles, their encoding as a matrix, and its splits.

MPI workers import this package, so pandas and scikit-learn load only inside functions.
"""

from typing import TYPE_CHECKING

from fcs_hpc.lazy import lazy_names
from fcs_hpc.table.dataset import Dataset
from fcs_hpc.table.encoding import Encoding
from fcs_hpc.table.inputs import Input
from fcs_hpc.table.splits import make_folds, split_rows

if TYPE_CHECKING:
    from fcs_hpc.table.loading import dataset_from_arrays, load_dataset

__all__ = [
    "Dataset",
    "Encoding",
    "Input",
    "dataset_from_arrays",
    "load_dataset",
    "make_folds",
    "split_rows",
]
__getattr__ = lazy_names(__name__, dataset_from_arrays="loading", load_dataset="loading")
