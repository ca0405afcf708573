"""A table whose columns have their roles."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.reading.frames import take_apart
from fcs_hpc.table.layout import Layout
from fcs_hpc.table.meanings import Meanings
from fcs_hpc.table.response import HasResponse, Response
from fcs_hpc.types import Floats, Integers, Task

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Dataset(HasResponse):
    name: str
    features: DataFrame
    """float64 columns, where a gap is NaN, and object columns of str, where a gap is None."""
    response: Response
    target_name: str
    task: Task
    groups: Integers | None
    """Each row's group, numbered in sorted order."""
    time: Floats | None
    """Numbers as given; dates as seconds since 1970."""
    source_rows: Integers
    """Each row's position among the source's data rows."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    dropped_rows: int = 0
    layout: Layout = field(default_factory=Layout)
    meanings: Meanings = field(default_factory=Meanings)
    grouped_by_copies: bool = False
    """Whether the groups are only rows with their copies, so that rows are split as usual."""
    per: str | None = None
    """The column of categories by which a law's constants may differ."""
    is_graded: bool = False
    """Whether the classes were given an order. Their labels are then in it, and not sorted."""

    @property
    def parts(self) -> dict[str, str]:
        """The column of each part of the response that there is. See `parts.py`."""
        return dict(self.layout.parts)

    def digest(self) -> str:
        """SHA-256 of the content: the same for the same table in any file format."""
        names, numbers, texts = take_apart(self.features)
        described = [names, self.target_name, self.task, self.labels, len(self.target)]
        described += [[position, cells.tolist()] for position, cells in texts.items()]
        described += [self.groups is None, self.time is None]
        beside = {name: a for name, a in self.response.arrays().items() if name != "target"}
        described += beside
        described += self.meanings.described()
        digest = hashlib.sha256(json.dumps(described).encode())
        for values in (numbers.T, self.target, self.groups, self.time, *beside.values()):
            if values is not None:
                # Adding 0.0 copies, and makes one value of 0.0 and -0.0.
                plain = np.add(values, 0.0, order="C").astype("<f8", copy=False)
                plain[np.isnan(plain)] = np.nan
                digest.update(plain.data)
        return digest.hexdigest()
