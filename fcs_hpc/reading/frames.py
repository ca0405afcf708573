"""The one form of a table in memory: unique str names, float64 columns and text columns.

pandas spends some 50 us on each column that it touches alone, so everything here handles all
numeric columns as one block.
"""

from __future__ import annotations

import datetime
import decimal
import numbers as abstract
from collections.abc import Iterable, Mapping
from types import NoneType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import cause_of, quoted

if TYPE_CHECKING:
    from pandas import DataFrame, Series

Cells = NDArray[np.object_]
NUMERIC_KINDS = "biuf"
NUMBER_TYPES = (abstract.Real, decimal.Decimal, np.bool_)


class CellTypeError(InputError, TypeError):
    """scikit-learn expects a TypeError, in the words of float()."""


class Parts(NamedTuple):
    names: list[str]
    numbers: Floats
    """(rows, columns), with NaN in the text columns."""
    texts: dict[int, Cells]
    """By position: each cell is a str, or None for a gap."""

    def gaps(self) -> NDArray[np.bool_]:
        gaps = np.isnan(self.numbers)
        for position, cells in self.texts.items():
            gaps[:, position] = np.equal(cells, np.array(None))
        return gaps


def put_together(parts: Parts) -> DataFrame:
    import pandas as pd

    frame = pd.DataFrame(parts.numbers, copy=False)
    if parts.texts:
        cells = np.array(list(parts.texts.values()), dtype=object).T
        texts = pd.DataFrame(cells, columns=list(parts.texts), dtype=object)
        frame = pd.concat([frame.drop(columns=texts.columns), texts], axis=1).sort_index(axis=1)
    frame.columns = pd.Index(parts.names, dtype=object)
    return frame


def take_apart(frame: DataFrame) -> Parts:
    """Any frame's columns as numbers or text. The arrays may be the frame's own: do not write."""
    names = unique_names(map(str, frame.columns.tolist()))
    numeric = np.array([dtype.kind in NUMERIC_KINDS for dtype in frame.dtypes.tolist()], dtype=bool)
    if numeric.all():
        return Parts(names, _floats(frame), {})
    numbers = np.full(frame.shape, np.nan, order="F")
    numbers[:, numeric] = _floats(frame.iloc[:, numeric])
    texts = {}
    for position in np.flatnonzero(~numeric).tolist():
        values = _numbers_or_text(frame.iloc[:, position], names[position])
        if values.dtype == object:
            texts[position] = values
        else:
            numbers[:, position] = values
    return Parts(names, numbers, texts)


def as_frame(X: Any) -> DataFrame:
    """A DataFrame, an array or a list of rows in the one form. Unnamed columns are x0, x1, ..."""
    import pandas as pd

    if hasattr(X, "toarray"):
        raise InputError("X is a sparse matrix, which is not supported. Pass X.toarray().")
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        X = _frame_of_array(X)
    check_shape(*X.shape)
    parts = take_apart(X)
    if X.columns.equals(pd.RangeIndex(X.shape[1])):
        parts = parts._replace(names=[f"x{position}" for position in range(X.shape[1])])
    return put_together(parts)


def category_orders(X: Any) -> dict[int, tuple[str, ...]]:
    """Those of a frame's ordered categories, by position."""
    kinds = X.dtypes.tolist() if hasattr(X, "iloc") else []
    ordered = ((at, kind) for at, kind in enumerate(kinds) if getattr(kind, "ordered", False))
    return {at: tuple(dict.fromkeys(map(as_text, kind.categories))) for at, kind in ordered}


def unique_names(names: Iterable[str]) -> list[str]:
    """The second 'a' becomes 'a_2', or 'a_3' if the table has an 'a_2' of its own."""
    result = list(names)
    taken = set(result)
    if len(taken) == len(result):
        return result
    last_suffix: dict[str, int] = {}
    for position, name in enumerate(result):
        if name in last_suffix:
            while result[position] in taken:
                last_suffix[name] += 1
                result[position] = f"{name}_{last_suffix[name]}"
            taken.add(result[position])
        else:
            last_suffix[name] = 1
    return result


def sorted_codes(cells: NDArray[Any]) -> tuple[Integers, list[Any]]:
    """Each cell's position among the sorted distinct values (-1 for a gap), and those values."""
    if cells.dtype.kind in NUMERIC_KINDS:
        numbers, codes = np.unique(cells, return_inverse=True)
        return codes.astype(np.int64, copy=False), numbers.tolist()
    # Not pandas.factorize: it takes strings that differ only after a NUL for equal.
    values = cells.tolist()
    distinct = sorted(set(values) - {None})
    code_of = {value: code for code, value in enumerate(distinct)} | {None: -1}
    return np.fromiter(map(code_of.__getitem__, values), np.int64, len(values)), distinct


def as_text(value: object) -> str:
    """One spelling for a value, whichever type a file or a frame gave it."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, float | np.floating):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        days, rest = divmod(abs(value), datetime.timedelta(days=1))
        clock = datetime.datetime.min + datetime.timedelta(0, rest.seconds, rest.microseconds)
        return f"{'-' * (value.days < 0)}{24 * days + clock.hour:02}{str(clock.time())[2:]}"
    return str(value)


def _floats(frame: DataFrame) -> Floats:
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes.tolist()):
        return frame.to_numpy(dtype=np.float64)
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _numbers_or_text(column: Series, name: str) -> NDArray[Any]:
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {quoted(name)} into two.")
    if column.dtype.kind == "m":
        return (column / np.timedelta64(1, "s")).to_numpy(dtype=np.float64, na_value=np.nan)
    if set(map(type, cells := column.to_numpy(dtype=object))) - {NoneType} == {str}:
        return cells
    values = cells[filled := ~column.isna().to_numpy()]
    types = set(map(type, values))
    if any(issubclass(kind, Mapping | list | set | np.ndarray | complex) for kind in types):
        raise CellTypeError(
            f"Column {quoted(name)} holds a container or a complex number, but each cell of the "
            "argument must be a string or a real number."
        )
    if column.dtype != "category" and all(issubclass(kind, NUMBER_TYPES) for kind in types):
        numbers = np.full(len(column), np.nan)
        try:
            numbers[filled] = values
        except OverflowError:
            raise InputError(f"Column {quoted(name)} holds a number beyond 1e308.") from None
        return numbers
    cells = np.full(len(column), None, dtype=object)
    cells[filled] = values if types == {str} else np.array(list(map(as_text, values)), dtype=object)
    return cells


def _frame_of_array(X: Any) -> DataFrame:
    import pandas as pd

    try:
        if isinstance(X, Mapping) or getattr(getattr(X, "dtype", None), "names", None):
            return pd.DataFrame(X)
        array = np.asarray(X)
    except ValueError as error:
        raise InputError(f"X is not a table of equally long rows ({cause_of(error)}).") from None
    if array.ndim != 2:
        raise InputError(
            f"X must have two dimensions, rows and columns, but has {array.ndim}. "
            "Reshape your data: X.reshape(-1, 1) is one column, X.reshape(1, -1) one row."
        )
    check_shape(*array.shape)
    if array.dtype.kind in "SU":
        # NumPy makes strings of all the numbers in a list that holds one string.
        array = np.asarray(X, dtype=object)
    if np.ma.is_masked(X):
        array = np.where(X.mask, np.nan, array)
    if array.dtype.kind in NUMERIC_KINDS:
        array = array.astype(np.float64, copy=False)
    return pd.DataFrame(array, dtype=array.dtype, copy=False)
