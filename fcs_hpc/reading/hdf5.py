"""Tables in HDF5 files, through h5py. pandas.read_hdf is never used: it unpickles."""

from __future__ import annotations

import io
from collections.abc import Iterator
from posixpath import basename
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.arrays import chosen, frame_of, table_of
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.limits import check_bytes
from fcs_hpc.wording import quoted

if TYPE_CHECKING:
    from pandas import DataFrame

SIGNATURE = b"\x89HDF\r\n\x1a\n"
_UNREAD_CONVENTIONS = ("_Unsigned", "valid_range", "valid_min", "valid_max")
_MARKS_OF_GAPS = ("_FillValue", "missing_value")
_BARE = "netCDF dimension but not a netCDF variable"
_PICKLED_NONE = "N."
_PICKLED = "pandas pickled part of this table, and reading that could run code. Save it as Parquet."


class _Array:
    """An array that is read only when it is indexed."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.attrs, self.dtype = dataset, dataset.attrs, dataset.dtype
        self.shape, self.ndim = dataset.shape, dataset.ndim

    def __getitem__(self, _: slice) -> NDArray[Any]:
        """Follow netCDF's conventions for gaps and packed numbers."""
        from h5py import h5s, h5t

        array, attrs = self.dataset, self.attrs
        unread = [key for key in _UNREAD_CONVENTIONS if key in attrs]
        if unread or " since " in as_text(attrs.get("units", "")):
            raise InputError(
                f"{quoted(array.name)} has netCDF's {[*unread, 'time units'][0]}, which is not "
                "read. Save the table as Parquet or CSV."
            )
        if array.external or array.is_virtual:
            raise InputError(f"{quoted(array.name)} lies in another file. Read that one.")
        check_bytes(array.nbytes)
        if (stored := array.id.get_type()).get_class() == h5t.BITFIELD and stored.get_size() == 1:
            # These are pandas' truth values, which HDF5 cannot convert to any other type.
            array.id.read(h5s.ALL, h5s.ALL, values := np.empty(array.shape, np.uint8), stored)
            return values != 0
        values = array[()]
        gaps = [code for key in _MARKS_OF_GAPS for code in np.ravel(attrs.get(key, []))]
        if "_NCProperties" in array.file.attrs and values.dtype.itemsize > 1:
            gaps.append(array.fillvalue or np.nan)  # it stands wherever nothing was written
        if values.dtype.kind in "iuf" and (gaps or {"scale_factor", "add_offset"} & set(attrs)):
            numbers = np.where(np.isin(values, gaps), np.nan, values.astype(np.float64))
            return numbers * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0)
        return values


def read_hdf5(data: bytes, wanted: str | int | None) -> DataFrame:
    """A table is a matrix, an array of records, a group of equally long arrays, or pandas' own."""
    import h5py

    with h5py.File(io.BytesIO(data), "r") as file:
        # visit() follows no links, so nothing outside this file is opened.
        file.visit((names := list[str]()).append)
        inner = tuple(f"{name}/" for name in names if "pandas_type" in file[name].attrs)
        groups = (file[name] for name in names if not name.startswith(inner))
        arrays = {path: array for group in (file, *groups) for path, array in _arrays(group)}
        group = file[(paths := chosen(arrays, wanted))[0]].parent
        check_bytes(sum(arrays[path].dataset.nbytes for path in paths))
        if "pandas_type" in group.attrs:
            return frame_of(_columns_of_pandas({basename(p): one for p, one in _arrays(group)}))
        return table_of(arrays, wanted)


def _arrays(group: Any) -> Iterator[tuple[str, _Array]]:
    """Leave out links, and the empty array that netCDF-4 stores for a dimension without values."""
    import h5py

    for name in group if isinstance(group, h5py.Group) else ():
        node: Any = isinstance(group.get(name, getlink=True), h5py.HardLink) and group[name]
        if getattr(node, "shape", None) and _BARE not in as_text(node.attrs.get("NAME", "")):
            yield node.name[1:], _Array(node)


def _columns_of_pandas(arrays: dict[str, Any]) -> list[tuple[str, Any]]:
    """The 'fixed' format: axis0 lists the columns, and each block holds those of one type."""
    if not {"axis0", "axis1"} <= arrays.keys():
        raise InputError(_PICKLED)  # the 'table' format, a Series, or a MultiIndex
    columns: dict[str, Any] = {}
    for name, items in arrays.items():
        if name.endswith("_items"):
            block = _typed_by_pandas(arrays[name.replace("_items", "_values")], "value_type")
            columns.update(zip(map(as_text, items[:]), block, strict=True))
    ordered = [(name, columns[name]) for name in map(as_text, arrays["axis0"][:])]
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
    import pandas as pd

    kind = as_text(block.attrs.get(attribute, ""))
    if block.dtype.kind == "O" or ("freq" in block.attrs and kind == "integer"):
        raise InputError(_PICKLED)
    values = block[:]
    if kind.startswith(("datetime64", "timedelta64")):
        values = values.view(kind.split(",")[0].rstrip("]") + "]" if "[" in kind else f"{kind}[ns]")
    columns = list(values.reshape(len(values), -1).T)
    if as_text(block.attrs.get("tz", _PICKLED_NONE)) == _PICKLED_NONE:
        return columns
    return [pd.DatetimeIndex(column, tz="UTC") for column in columns]
