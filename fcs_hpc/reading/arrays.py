"""A table from named arrays, as HDF5, NumPy and MATLAB files hold them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.columns import find_all
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.wording import listed, quoted

if TYPE_CHECKING:
    from pandas import DataFrame

NamedColumns = list[tuple[str, NDArray[Any]]]
NAME_LISTS = ("columns", "column_names", "feature_names", "names")
_TARGET_NAMES = ("y", "target", "targets", "label", "labels", "class")


class _Numbered(str):
    """A name that the file does not have."""


def table_of(
    arrays: Mapping[str, Any], wanted: str | int | None, lists: Iterable[Any] = ()
) -> DataFrame:
    """Arrays of one length, side by side: all of them, or those that `wanted` lists."""
    names = list(arrays)
    if wanted is not None:
        names = [names[position] for position in find_all([wanted], names, "--sheet", "array")]
    chosen = {name: array for name in names if np.ndim(array := arrays[name])}
    naming = [name for name in chosen if lists_names(name, chosen)]
    lists = [*lists, *map(chosen.pop, naming)]
    if not chosen:
        raise InputError("It holds no array. Save the table as CSV.")
    if len({array.shape[0] for array in chosen.values()}) > 1:
        raise InputError(
            f"Its arrays differ in length: {listed(list(chosen))}. Name those that make the "
            "table, with commas between: --sheet NAME,NAME."
        )
    names = list(chosen)
    if wanted is None:  # a file's order says little: matrices, single columns, and then a target
        names.sort(key=lambda n: (n.lower() in _TARGET_NAMES, chosen[n].shape[1:] in ((), (1,))))
    return frame_of([one for name in names for one in columns_of(name, chosen[name], lists)])


def lists_names(name: str, arrays: Mapping[str, Any]) -> bool:
    """Whether this array holds the names of another one's columns."""
    return (
        name in NAME_LISTS
        and arrays[name].dtype.kind in "SUO"
        and any(other.shape[1:] == arrays[name].shape for other in arrays.values())
    )


def columns_of(name: str, values: Any, lists: Iterable[Any] = ()) -> NamedColumns:
    """A matrix's columns take their names from the first of `lists` that fits."""
    if values.ndim > 2:
        raise InputError(f"{quoted(name)} has {values.ndim} dimensions, and a table has two.")
    check_shape(*(*values.shape, 1)[:2])
    if hasattr(values, "toarray"):
        values = values.toarray()
    if values.dtype.names:
        if any(values[field].ndim != 1 for field in values.dtype.names):
            raise InputError(f"The records of {quoted(name)} hold arrays, not single values.")
        return [(field, values[field]) for field in values.dtype.names]
    if values.shape[1:] in ((), (1,)):
        return [(name, values.ravel())]
    for names in lists:
        if np.shape(names) == values.shape[1:]:
            return list(zip(map(as_text, names), values.T, strict=True))
    return [(_Numbered(f"x{number}"), column) for number, column in enumerate(values.T, 1)]


def frame_of(columns: NamedColumns) -> DataFrame:
    """`attrs["numbered"]` says whether columns were named by their places."""
    import pandas as pd

    check_shape(len(columns[0][1]), len(columns))
    frame = pd.DataFrame(dict(enumerate(_native(values) for _, values in columns)))
    frame.columns = [str(name) for name, _ in columns]
    frame.attrs["numbered"] = any(isinstance(name, _Numbered) for name, _ in columns)
    return frame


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
