"""The functions that an exported Python module carries with it. They use NumPy alone.

The export copies everything from `plog` on, and fills in the three lists.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

GAPS: list[str] = []
GAPS_AMONG_NUMBERS: list[str] = []
GAP_NUMBERS: list[float] = []


def plog(a: Any) -> Any:
    """log(abs(a)), and 0 at 0."""
    return np.log(np.where(a == 0, 1.0, np.abs(a)))


def above(a: Any, b: Any) -> Any:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, a > b)


def finite(values: Any, training_median: float) -> Any:
    return np.where(np.isfinite(values), values, training_median)


def number(cells: Any, fill: float) -> Any:
    cells = np.asarray(cells)
    if cells.dtype.kind not in "biuf":
        texts = map(text_of, cells.astype(object))
        cells = [t if t and t.lower() not in GAPS_AMONG_NUMBERS else "nan" for t in texts]
    values = np.array(cells, dtype=np.float64)
    return np.where(np.isnan(values) | np.isin(values, GAP_NUMBERS), fill, values)


def indicator(cells: Iterable[Any], category: str, fill: float) -> Any:
    return np.array([matches(cell, category) if text_of(cell) else fill for cell in cells], float)


def code(cells: Iterable[Any], categories: Sequence[str], fill: float) -> Any:
    found = [[matches(cell, one) for one in categories] for cell in cells]
    return np.array([hits.index(True) if any(hits) else fill for hits in found], float)


def matches(cell: Any, category: str) -> bool:
    """A reader may have made a number of the category '07', or a Boolean of 'TRUE'."""
    if isinstance(cell, (bool, np.bool_)):
        return str(cell).lower() == category.lower()
    try:
        return text_of(cell) == category or (
            isinstance(cell, (int, float, np.number)) and float(cell) == float(category)
        )
    except ValueError:
        return False


def text_of(cell: Any) -> str:
    """Empty for a gap."""
    if isinstance(cell, str):
        return "" if tidy(cell) in GAPS else tidy(cell)
    text = str(cell).removesuffix(" 00:00:00").removesuffix(".0")
    return "" if text in ("None", "NaT") or text in GAPS else text


def by_name(table: Any) -> dict[str, Any]:
    """Names lose their outer spaces, and a second 'a' is 'a_2'."""
    given = [(tidy(str(label)), cells) for label, cells in table.items()]
    own, columns = {name for name, _ in given}, {}
    for name, cells in given:
        unique, count = name, 1
        while unique in columns or (count > 1 and unique in own):
            count += 1
            unique = f"{name}_{count}"
        columns[unique] = cells
    return columns


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())
