"""The sizes beyond which a table is refused. docs/limits.md states them."""

from fcs_hpc.errors import InputError

FEWEST_ROWS = 4
MOST_ROWS = 10_000_000
MOST_COLUMNS = 1_000_000
MOST_CELLS = 250_000_000
MOST_SHEET_CELLS = 20_000_000
MOST_CLASSES = 1_000
MOST_BYTES = 2**31


def check_shape(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"The table is over the limit of {limit:,} {unit}. Use a part of it.")


def check_bytes(count: int) -> None:
    if count > MOST_BYTES:
        raise InputError(
            f"The table is over the limit of {MOST_BYTES:,} bytes, uncompressed. Use a part of it."
        )
