"""A table from named arrays, as HDF5, NumPy and MATLAB files hold them.

Each array goes by its path, such as 'train/X'. A table is the arrays of one group, side by side.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from posixpath import basename, dirname
from typing import TYPE_CHECKING, Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.columns import choose, find_all
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.wording import listed, quoted

if TYPE_CHECKING:
    from pandas import DataFrame

NAME_LISTS = ("columns", "column_names", "feature_names", "names")
_TARGET_NAMES = ("y", "target", "targets", "label", "labels", "class")


def table_of(arrays: Mapping[str, Any], wanted: str | int | None) -> DataFrame:
    """Read the group or the arrays that `wanted` names, or else the only table.

    An array is indexed only if it is needed, and its `attrs` may list its columns' names.
    """
    arrays = {path: array for path, array in arrays.items() if np.ndim(array)}
    lists = [path for path in arrays if _lists_names(path, arrays)]
    paths = chosen({path: arrays[path] for path in arrays if path not in lists}, wanted)
    if len({arrays[path].shape[0] for path in paths}) > 1:
        raise InputError(
            f"Its arrays differ in length: {listed(paths)}. Name those that make the "
            "table, with commas between: --sheet NAME,NAME."
        )
    check_shape(arrays[paths[0]].shape[0], sum(math.prod(arrays[p].shape[1:]) for p in paths))
    columns, numbered = list[tuple[Any, Any]](), False
    for path in paths:
        array = arrays[path]
        values = array.toarray() if hasattr(array, "toarray") else array[:]
        if values.ndim > 2 or (values.dtype.names and values.ndim > 1):
            raise InputError(f"{quoted(path)} has more dimensions than a table.")
        if values.dtype.names:
            columns += [(field, values[field]) for field in values.dtype.names]
        elif values.size == len(values):
            columns.append((basename(path), values.ravel()))
        else:
            offered = [getattr(array, "attrs", {}).get(key, ()) for key in NAME_LISTS]
            offered += [arrays[one][:] for one in lists if dirname(one) == dirname(path)]
            fitting = [names for names in offered if np.shape(names) == values.shape[1:]]
            places = [f"x{number}" for number in range(1, values.shape[1] + 1)]
            columns += zip([*fitting, places][0], values.T, strict=True)
            numbered = numbered or not fitting
    frame = frame_of(columns)
    frame.attrs["numbered"] = numbered
    return frame


def chosen(arrays: Mapping[str, Any], wanted: str | int | None) -> list[str]:
    """Return the paths of a table's arrays, in the order of its columns."""
    paths, groups = list(arrays), dict[str, list[str]]()
    is_column = {path: math.prod(arrays[path].shape[1:]) == 1 for path in paths}
    # A file's order says little: matrices come first, then single columns, and then a target.
    for path in sorted(paths, key=lambda p: (basename(p).lower() in _TARGET_NAMES, is_column[p])):
        groups.setdefault(dirname(path) or "/", []).append(path)
    if not groups:
        raise InputError("It holds no array. Save the table as CSV.")
    if wanted is None:
        tables = [
            group
            for group, (first, *more) in groups.items()
            if more or not is_column[first] or arrays[first].dtype.names
        ] or list(groups)
        return groups[tables[choose(None, tables, "table")]]
    named = re.sub("(^|,)/", r"\1", str(wanted).rstrip("/")) or "/"
    return groups.get(named) or [paths[at] for at in find_all([named], paths, "--sheet", "array")]


def _lists_names(path: str, arrays: Mapping[str, Any]) -> bool:
    """Whether this array holds the names of another one's columns."""
    return (
        basename(path) in NAME_LISTS
        and arrays[path].dtype.kind in "SUO"
        and any(other.shape[1:] == arrays[path].shape for other in arrays.values())
    )


def frame_of(columns: Sequence[tuple[Any, Any]]) -> DataFrame:
    import pandas as pd

    frame = pd.DataFrame(dict(enumerate(_native(values) for _, values in columns)))
    return frame.set_axis([as_text(name) for name, _ in columns], axis=1)


def _native(values: Any) -> Any:
    """Arrays of text have no mark for a gap but blanks."""
    if not isinstance(values, np.ndarray):
        return values
    if values.dtype.kind not in "SUVO":
        return values.astype(values.dtype.newbyteorder("="))
    cells = values.astype(object)
    blank = [not c.strip() if isinstance(c, str | bytes) else not np.size(c) for c in cells]
    cells[np.array(blank, bool)] = None
    return cells
