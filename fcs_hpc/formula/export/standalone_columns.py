"""What an exported Python module carries with it for levels, gaps, spellings and dates.

The export copies the functions that it calls.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fcs_hpc.formula.export.standalone import text_of


def lookup(cells: Iterable[Any], table: dict[Any, float], other: float, fill: float) -> Any:
    """A key that is a number stands for all its spellings, such as 1, 1.0 and TRUE."""

    def value(text: str) -> float:
        try:
            spelt = float({"false": "0", "true": "1"}.get(text.lower(), text.replace("_", "?")))
        except ValueError:
            return table.get(text, other)
        return table.get(text, table.get(spelt, other))

    return np.array([value(text) if text else fill for text in map(text_of, cells)], float)


def lacks(cells: Iterable[Any]) -> Any:
    return np.array([not text_of(cell) for cell in cells], float)


def moments(cells: Iterable[Any], form: str) -> Any:
    """Days since 1970, seconds since midnight and the month from 0, as written. A gap is NaN."""
    from datetime import datetime

    def read(text: str) -> tuple[int, int, int]:
        try:
            at = datetime.strptime(text, "%Y-%m" if form == "ISO8601" else form)
        except ValueError:
            at = datetime.fromisoformat(text)
        return at.toordinal() - 719163, 3600 * at.hour + 60 * at.minute + at.second, at.month - 1

    texts = (text_of(cell).replace("UTC", "").strip() for cell in cells)
    return np.array([read(text) if text else [np.nan] * 3 for text in texts]).reshape(-1, 3).T


def by_position(positions: Any, values: Sequence[float], fill: float) -> Any:
    return np.array([*values, fill])[np.nan_to_num(positions, nan=-1).astype(int)]
