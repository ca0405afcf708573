"""Tables in HDF5 files, through h5py. pandas.read_hdf is never used: it unpickles."""

from __future__ import annotations

import io
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.arrays import NAME_LISTS, NamedColumns, frame_of, lists_names, table_of
from fcs_hpc.reading.columns import find
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.limits import check_bytes, check_shape
from fcs_hpc.wording import listed, quoted

if TYPE_CHECKING:
    from pandas import DataFrame

SIGNATURE = b"\x89HDF\r\n\x1a\n"
_UNREAD_CONVENTIONS = ("_Unsigned", "valid_range", "valid_min", "valid_max")
_PICKLED_NONE = "N."
_PICKLED = "pandas pickled part of this table, and reading that could run code. Save it as Parquet."


def is_hdf5(data: bytes) -> bool:
    """A user's own block may come first. MATLAB writes one, and its matrices are transposed."""
    starts = (0, *(512 << doublings for doublings in range(22)))
    return not data.startswith(b"MATLAB") and any(data.startswith(SIGNATURE, at) for at in starts)


def read_hdf5(data: bytes, path: str | int | None) -> DataFrame:
    """A table is a matrix, an array of records, a group of equally long arrays, or pandas' own."""
    import h5py

    with h5py.File(io.BytesIO(data), "r") as file:
        # visit() follows no links, so nothing outside this file is opened.
        paths = ["/"]
        file.visit(lambda name: paths.append(f"/{name}"))
        wanted = _only_table(file, paths) if path is None else "/" + str(path).strip("/")
        node = file[paths[find(wanted, paths, "--sheet", "path")]]
        arrays = _arrays(node if hasattr(node, "keys") else node.parent)
        lists = [_read(arrays.pop(name)) for name in _name_lists(arrays)]
        if not hasattr(node, "keys"):
            arrays = {node.name.rpartition("/")[2]: node}
        check_bytes(sum(array.nbytes for array in arrays.values()))
        if "pandas_type" in node.attrs:
            return frame_of(_columns_of_pandas(arrays))
        if len({array.shape[:1] for array in arrays.values()}) != 1:
            raise InputError(f"The group {quoted(node.name)} does not hold arrays of one length.")
        own = [array.attrs.get(key, ()) for array in arrays.values() for key in NAME_LISTS]
        return table_of({name: _unpacked(one) for name, one in arrays.items()}, None, own + lists)


def _only_table(file: Any, paths: list[str]) -> str:
    tables: list[str] = []
    for path in paths:
        inside = path.rpartition("/")[0] or "/"
        if inside not in tables and not path.startswith(tuple(f"{one}/" for one in tables)):
            tables += [path] * _is_table(file[path])
    if len(tables) != 1:
        raise InputError(
            f"It holds {'several tables' if tables else 'no clear table'}. "
            f"Choose with --sheet PATH from {listed(tables or paths)}."
        )
    return tables[0]


def _arrays(group: Any) -> dict[str, Any]:
    """Leave out links, and the empty array that netCDF-4 stores for a dimension without values."""
    import h5py

    own = {n: group[n] for n in group if isinstance(group.get(n, getlink=True), h5py.HardLink)}
    bare = {n for n in own if "netCDF dimension but" in as_text(own[n].attrs.get("NAME", ""))}
    return {n: own[n] for n in own if getattr(own[n], "shape", None) and n not in bare}


def _name_lists(arrays: dict[str, Any]) -> list[str]:
    return [name for name in arrays if lists_names(name, arrays)]


def _is_table(node: Any) -> bool:
    if not hasattr(node, "keys"):
        return bool(getattr(node, "shape", None) and (node.ndim == 2 or node.dtype.names))
    arrays = _arrays(node)
    columns = [arrays[name] for name in arrays.keys() - _name_lists(arrays)]
    side_by_side = len(columns) > max(sum(map(_is_table, columns)), 1)
    return "pandas_type" in node.attrs or (side_by_side and len(set(map(len, columns))) == 1)


def _unpacked(array: Any) -> NDArray[Any]:
    """Follow netCDF's conventions for gaps and packed numbers."""
    values, attrs = _read(array), array.attrs
    unread = [key for key in _UNREAD_CONVENTIONS if key in attrs]
    if unread or " since " in as_text(attrs.get("units", "")):
        raise InputError(
            f"{quoted(array.name)} has netCDF's {[*unread, 'time units'][0]}, which is not read. "
            "Save the table as Parquet or CSV."
        )
    gaps = [
        code for key in ("_FillValue", "missing_value") for code in np.ravel(attrs.get(key, []))
    ]
    if "_NCProperties" in array.file.attrs and values.dtype.itemsize > 1:
        gaps.append(array.fillvalue or np.nan)  # it stands wherever nothing was written
    if values.dtype.kind not in "iuf" or not (gaps or {"scale_factor", "add_offset"} & set(attrs)):
        return values
    numbers = np.where(np.isin(values, gaps), np.nan, values.astype(np.float64))
    return numbers * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0)


def _columns_of_pandas(arrays: dict[str, Any]) -> NamedColumns:
    """The 'fixed' format: axis0 lists the columns, and each block holds those of one type."""
    if not {"axis0", "axis1"} <= arrays.keys():
        raise InputError(_PICKLED)  # the 'table' format, a Series, or a MultiIndex
    columns: dict[str, Any] = {}
    for name, items in arrays.items():
        if name.endswith("_items"):
            block = _typed_by_pandas(arrays[name.replace("_items", "_values")], "value_type")
            columns.update(zip(map(as_text, _read(items)), block, strict=True))
    ordered = [(name, columns[name]) for name in map(as_text, _read(arrays["axis0"]))]
    # An index is data if it has a name or holds times. Any other only numbers the rows.
    name, kind = (
        as_text(arrays["axis1"].attrs.get(key, _PICKLED_NONE)) for key in ("name", "kind")
    )
    if name == _PICKLED_NONE and not kind.startswith(("datetime64", "timedelta64")):
        return ordered
    (index,) = _typed_by_pandas(arrays["axis1"], "kind")
    return [("index" if name == _PICKLED_NONE else name, index), *ordered]


def _typed_by_pandas(block: Any, attribute: str) -> list[Any]:
    """Return a block's columns. Times with a zone are stored in UTC."""
    import h5py
    import pandas as pd

    kind = as_text(block.attrs.get(attribute, ""))
    if block.dtype.kind == "O" or ("freq" in block.attrs and kind == "integer"):
        raise InputError(_PICKLED)
    values = _read(block)
    if kind.startswith(("datetime64", "timedelta64")):
        values = values.view(kind.split(",")[0].rstrip("]") + "]" if "[" in kind else f"{kind}[ns]")
    elif block.id.get_type().get_class() == h5py.h5t.BITFIELD:
        values = values.astype(bool)
    columns = list(values.reshape(len(values), -1).T)
    if as_text(block.attrs.get("tz", _PICKLED_NONE)) == _PICKLED_NONE:
        return columns
    return [pd.DatetimeIndex(column, tz="UTC") for column in columns]


def _read(array: Any) -> NDArray[Any]:
    if array.external or array.is_virtual:
        raise InputError(f"The values of {quoted(array.name)} lie in another file. Read that one.")
    check_shape(array.shape[0], math.prod(array.shape[1:]))
    check_bytes(array.nbytes)
    return array[()]
