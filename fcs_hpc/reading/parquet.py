"""Parquet files, through pyarrow."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

from fcs_hpc.errors import InputError, require
from fcs_hpc.reading.limits import check_bytes, check_shape
from fcs_hpc.wording import cause_of

if TYPE_CHECKING:
    from pandas import DataFrame


def is_parquet(data: bytes) -> bool:
    # A text table's first column can be called PAR1 too.
    return data.startswith(b"PAR1") and b"\0" in data


def read_parquet(data: bytes) -> DataFrame:
    arrow, parquet = require("pyarrow", "formats"), require("pyarrow.parquet", "formats")
    try:
        file = parquet.ParquetFile(io.BytesIO(data))
        about = file.metadata
        check_shape(about.num_rows, about.num_columns)
        check_bytes(sum(about.row_group(g).total_byte_size for g in range(about.num_row_groups)))
        table = file.read(use_threads=False)
        table.validate(full=True)
        frame = table.to_pandas(use_threads=False)
    except InputError:
        raise
    except (arrow.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"It cannot be read as Parquet ({cause_of(error)}).") from None
    # A named index is data; an unnamed one only numbers the rows.
    return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
