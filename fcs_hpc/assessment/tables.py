"""Parts of a dataset, and a dataset as the arrays that a pool can share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fcs_hpc.reading.frames import Parts, put_together, sorted_codes, take_apart
from fcs_hpc.table import Dataset
from fcs_hpc.table.response import Response
from fcs_hpc.types import Arrays, Integers

BY_ROW = ("groups", "time", "source_rows")


def rows_of(dataset: Dataset, rows: Integers) -> Dataset:
    """A copy of these rows."""
    arrays = {name: getattr(dataset, name) for name in BY_ROW}
    taken = {name: values[rows] for name, values in arrays.items() if values is not None}
    features = dataset.features.take(rows).reset_index(drop=True)
    return replace(dataset, features=features, response=dataset.response.take(rows), **taken)


@dataclass(frozen=True)
class Outline:
    """What a dataset has beside its arrays."""

    empty: Dataset
    names: list[str]
    categories: dict[int, list[str]]

    @classmethod
    def of(cls, dataset: Dataset) -> tuple[Self, Arrays]:
        names, numbers, texts = take_apart(dataset.features)
        arrays = {name: getattr(dataset, name) for name in BY_ROW} | dataset.response.arrays()
        arrays = {name: np.ascontiguousarray(a) for name, a in arrays.items() if a is not None}
        arrays["columns"], categories = np.ascontiguousarray(numbers.T), {}
        for position, cells in texts.items():
            arrays[f"codes/{position}"], categories[position] = sorted_codes(cells)
        return cls(rows_of(dataset, np.arange(0)), names, categories), arrays

    def filled(self, arrays: Arrays) -> Dataset:
        """The dataset, which may be a view of the arrays."""
        texts = {
            position: np.array([*categories, None], dtype=object)[arrays[f"codes/{position}"]]
            for position, categories in self.categories.items()
        }
        features = put_together(Parts(self.names, arrays["columns"].T, texts))
        features.attrs = self.empty.features.attrs  # they hold the line of units
        by_row: dict = {name: arrays[name] for name in BY_ROW if name in arrays}
        response = Response.from_arrays(arrays, self.empty.labels)
        return replace(self.empty, features=features, response=response, **by_row)
