"""Many plain numbers at once: most of the time that reading a large table takes."""

import io
import warnings

import numpy as np

from fcs_hpc.types import Floats

FEWEST_CELLS_FOR_PANDAS = 10_000
"""It takes a third of float()'s time for a cell, and a millisecond to start."""
_BARE = b"0123456789.eE+-\n"


def plain_floats(cells: list[str], decimal: str | None, gaps: dict[str, str]) -> Floats | None:
    """None unless every cell is a number or a gap. `gaps` maps each mark of one to 'nan'."""
    joined = "\n".join(cells)
    # float() would take '1_2' for 12.
    if "_" in joined or not joined.isascii() or (decimal != "." and "." in joined):
        return None
    if joined.count("\n") >= max(len(cells), 1):
        return None
    if decimal == ",":
        joined = joined.replace(",", ".")
    if len(cells) >= FEWEST_CELLS_FOR_PANDAS and (values := _by_pandas(joined)) is not None:
        return values
    if decimal == "," and cells:
        cells = joined.split("\n")
    texts = map(gaps.get, map(str.strip, cells) if " " in joined else cells, cells)
    try:
        return np.fromiter(map(float, texts), dtype=np.float64, count=len(cells))
    except ValueError:
        return None


def _by_pandas(lines: str) -> Floats | None:
    """For bare numbers and empty lines only: pandas would also take 'True' for 1."""
    import pandas as pd

    data = lines.encode()
    if data.translate(None, _BARE):
        return None
    try:
        # Older versions round correctly only with float_precision, which newer ones deprecate.
        with warnings.catch_warnings(action="ignore"):
            frame = pd.read_csv(
                io.BytesIO(b"value\n" + data + b"\n"),
                dtype=np.float64,
                float_precision="round_trip",
                skip_blank_lines=False,
                keep_default_na=False,
                na_values=[""],
            )
    except (ValueError, TypeError):
        return None
    return frame["value"].to_numpy()
