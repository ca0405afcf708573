"""The formats whose columns have types, each read by its usual library; and those refused by name.

A format is known by how it begins. Nothing here unpickles.
"""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fcs_hpc.errors import InputError, MissingExtraError, require
from fcs_hpc.reading.arff import read_arff
from fcs_hpc.reading.arrays import frame_of, table_of
from fcs_hpc.reading.hdf5 import SIGNATURE, read_hdf5
from fcs_hpc.reading.limits import check_bytes, check_shape
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.statistics import by_readstat, read_stata, read_transport
from fcs_hpc.wording import cause_of

if TYPE_CHECKING:
    from pandas import DataFrame


class Format(NamedTuple):
    name: str
    beginning: bytes
    """A regular expression. A binary format also needs a NUL, as a column can be called PAR1."""
    reader: Callable[..., DataFrame]
    """Takes the bytes and, if the format `has_sheets`, --sheet."""
    has_sheets: bool = False

    def read(self, data: bytes, sheet: str | int | None) -> DataFrame:
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.reader(data, sheet) if self.has_sheets else self.reader(data)
        except (InputError, MissingExtraError, MemoryError):
            raise
        except Exception as error:  # each library has kinds of its own
            if "allow_pickle" in str(error):
                raise InputError(
                    "NumPy pickled an array in it, and reading that could run code. Save text "
                    "with astype(str), or the table as Parquet."
                ) from None
            raise InputError(
                f"It cannot be read as {self.name} ({cause_of(error)}). Save it again, or as CSV."
            ) from None


def _parquet(data: bytes) -> DataFrame:
    file = require("pyarrow.parquet", "formats").ParquetFile(io.BytesIO(data))
    about = file.metadata
    check_shape(about.num_rows, about.num_columns)
    check_bytes(sum(about.row_group(g).total_byte_size for g in range(about.num_row_groups)))
    return _from_arrow(file.read(use_threads=False))


def _feather(data: bytes) -> DataFrame:
    feather = require("pyarrow.feather", "formats")
    return _from_arrow(feather.read_table(io.BytesIO(data), use_threads=False))


def _from_arrow(table: Any) -> DataFrame:
    table.validate(full=True)
    frame = table.to_pandas(use_threads=False)
    # An index is data if it has a name or holds times. Any other only numbers the rows.
    is_data = any(frame.index.names) or frame.index.dtype.kind in "mM"
    frame.attrs = {}
    return frame.reset_index(drop=not is_data, allow_duplicates=True)


def _matlab(data: bytes, sheet: str | int | None) -> DataFrame:
    """Each struct is a group of arrays. The only one belongs with the arrays beside it."""
    from scipy.io import loadmat

    loaded = loadmat(io.BytesIO(data), simplify_cells=True)
    arrays = {name: value for name, value in loaded.items() if not name.startswith("__")}
    if any(type(value).__name__ == "MatlabOpaque" for value in arrays.values()):
        raise InputError("It holds a MATLAB table or other object. Save that with writetable.")
    for name, value in arrays.items():
        if isinstance(value, list):  # an array of structs has one for each row
            arrays[name] = {key: np.array([row[key] for row in value], object) for key in value[0]}
    structs = {name: arrays.pop(name) for name in list(arrays) if isinstance(arrays[name], dict)}
    for name, fields in structs.items():
        apart = len(structs) > 1 or arrays.keys() & fields or sheet == name
        arrays |= {f"{name}/{key}" if apart else key: value for key, value in fields.items()}
    return table_of(arrays, sheet)


def _numpy(data: bytes, sheet: str | int | None) -> DataFrame:
    loaded = np.load(io.BytesIO(data), allow_pickle=False)
    return table_of(loaded if isinstance(loaded, Mapping) else {"x1": loaded}, sheet)


def _json_lines(data: bytes) -> DataFrame:
    import pandas as pd

    as_written = {"dtype": False, "convert_axes": False, "convert_dates": False}
    return pd.read_json(io.BytesIO(data), lines=True, precise_float=True, **as_written)


def _libsvm(data: bytes) -> DataFrame:
    """Index 7 is the column x7, whether the file counts from 0 or from 1."""
    from sklearn.datasets import load_svmlight_file

    matrix, target = load_svmlight_file(io.BytesIO(data), zero_based=True)
    check_shape(*matrix.shape)
    first = int(matrix.indices.min(initial=1) > 0)
    columns = [(f"x{index}", column) for index, column in enumerate(matrix.toarray().T)]
    frame = frame_of([*columns[first:], ("target", target)])
    frame.attrs["sparse"] = True
    return frame


_SPARSE_ROW = rb"[+-]?[\d.][\d.eE+-]*(?:[ \t]+(?:qid|\d+):[+-]?[\d.][\d.eE+-]*)++[ \t]*(?:#[^\n]*)?"
# A user's own block of 512 bytes, or twice as many and so on, may come before HDF5's signature.
_BLOCKS = b"|".join(b".{%d}" % (512 << doublings) for doublings in range(22))
BINARY = (
    Format("an HDF5 table", b"(?:|%b)%b" % (_BLOCKS, SIGNATURE), read_hdf5, has_sheets=True),
    Format("Parquet", b"PAR1", _parquet),
    Format("Feather", b"ARROW1|FEA1", _feather),
    Format("a Stata file", rb"<stata_dta>|[f-s][\x01\x02]\x01\0", read_stata),
    Format("an SPSS file", rb"\$FL[23]", partial(by_readstat, "read_sav")),
    Format("a SAS file", rb"\0{12}\xc2\xea\x81\x60", partial(by_readstat, "read_sas7bdat")),
    Format("a SAS file", rb"HEADER RECORD\*{7}LIB", read_transport, has_sheets=True),
    Format("a MATLAB file", rb"MATLAB 5\.0", _matlab, has_sheets=True),
    Format("NumPy arrays", rb"\x93NUMPY|PK\x03\x04.{26}[^\0]*?\.npy", _numpy, has_sheets=True),
)
TEXT = (
    Format("ARFF", rb"(?i)(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s", read_arff),
    Format("JSON Lines", rb'\s*\{\s*"(?:[^\n]*\}\s*\n\s*\{|[^\n{[]*\}\s*\Z)', _json_lines),
    # Rows of zeros hold only their target.
    Format("a libsvm file", rb"(?:#[^\n]*\n|[+-]?[\d.]+\s*\n)*+%b\r?\n" % _SPARSE_ROW, _libsvm),
)

_AS_CSV = "Save the table as CSV."
_UNREAD = {
    "an R data file": (rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]", "Save the table with write.csv."),
    "a pickle": (rb"\x80[\x02-\x05]", "Reading one could run code. Save it as Parquet or CSV."),
    "a MATLAB 7.3 file": (rb"MATLAB 7\.3", "Save it with -v7, or with writetable."),
    "an SQLite database": (rb"SQLite format 3\0", _AS_CSV),
    "a DuckDB database": (rb".{8}DUCK.\0", _AS_CSV),
    "an Access database": (rb"\0\x01\0\0Standard (Jet|ACE) DB", _AS_CSV),
    "a NetCDF file": (rb"CDF[\x01\x02\x05]", _AS_CSV),
    "a FITS file": (rb"SIMPLE  = {20}T", _AS_CSV),
    "a ROOT file": (rb"root\0", _AS_CSV),
    "an ORC file": (rb"ORC[\0-\x08\x0a\x11]\W", _AS_CSV),
    "an Avro file": (rb"Obj\x01", _AS_CSV),
    "a JMP table": (rb"\xff\xff\0\0[\x03-\x07]\0\0\0", _AS_CSV),
    "an SPSS portable file": (rb".{40}ASCII SPSS PORT FILE", "Save it as .sav or CSV."),
    "a Matrix Market file": (rb"%%MatrixMarket", _AS_CSV),
    "a PDF document": (rb"%PDF-\d", _AS_CSV),
    "an image": (rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*", _AS_CSV),
    "a 7-Zip archive": (rb"7z\xbc\xaf", "Unpack it."),
    "a RAR archive": (rb"Rar!\x1a", "Unpack it."),
    "compressed by LZ4": (rb"\x04\x22\x4d\x18", "Unpack it."),
}
_UNREAD_TEXT = {
    "JSON": (b'{"', b"{\n", b"{\r", b"[{", b"[[", b"[\n", b"[\r"),
    "XML or a web page": (b"<?xml", b"<!doctype", b"<html", b"<table"),
    "a Git LFS pointer": (b"version https://git-lfs",),
}


def binary_format(data: bytes) -> Format | None:
    """None for text, a workbook or something unknown."""
    for name, (pattern, advice) in _UNREAD.items():
        if re.match(pattern, data, re.S):
            raise InputError(f"It is {name}, which is not read. {advice}")
    found = next((one for one in BINARY if re.match(one.beginning, data, re.S)), None)
    return found if found and b"\0" in data else None


def text_format(text: bytes, options: TableOptions) -> Format | None:
    """None for text with separators."""
    if options.separator or options.data_line:
        return None
    if found := next((one for one in TEXT if re.match(one.beginning, text)), None):
        return found
    for name, beginnings in _UNREAD_TEXT.items():
        if text[:100].lstrip().lower().startswith(beginnings):
            raise InputError(f"It looks like {name}. Save the table as CSV, or give --separator.")
    return None
