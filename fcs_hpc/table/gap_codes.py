"""Numbers such as -999 that stand for gaps."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.reading.frames import NUMBER_TYPES, Parts, as_text
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.table.target import HIGHEST_CLASS_CODE
from fcs_hpc.types import Floats
from fcs_hpc.wording import Remarks, counted, quoted, worded

NINES = [10**digits - 1 for digits in range(2, 10)]
SURVEYS = (77, 88, 97, 98, 666, 777, 888, 997, 998, 6666, 7777, 8888, 9997, 9998)
DECIMALS = (999.9, 9999.9, 99999.9, 999.99, 9999.99)
FILLS = (1e20, 1e30, 1e35, 1e36, 1e37, 1e38, 9.99e33, 9.96921e36, 3.4e38, 3.4028235e38)
LIMITS = (2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1, sys.float_info.max)
SIGNED = [sign * code for code in (*NINES, *SURVEYS, *DECIMALS, *FILLS) for sign in (1, -1)]
WRITTEN = (*SIGNED, -9, -99.9, -99.99, -200, -999.25, -6999)
SINGLES = [float(np.float32(code)) for code in WRITTEN if isinstance(code, float)]
"""The same codes as a file of single precision has them."""
CODES = (*WRITTEN, *SINGLES, *LIMITS, *(-end for end in LIMITS), -(2**15), -(2**31))
"""The customary ones: rows of nines, those of surveys, grids and loggers, and the ends of types."""
FEWEST_ROWS = 20
FAR, VERY_FAR = 3, 10
"""A code's distance from the other values, in units of their range."""
SPIKE = 5
"""A value stands out if it has so many times the rows of any other."""
Found = list[tuple[str, float]]


def blank_gap_codes(
    features: Parts,
    target: NDArray[Any],
    options: TableOptions,
    remarks: Remarks,
    *,
    only_warn: bool,
) -> tuple[Parts, NDArray[Any], Found]:
    """Make a gap of each unmistakable code, and warn of the doubtful ones.

    Returns the columns' codes too.
    """
    codes = [code for code in CODES if code not in options.not_missing]
    numbers = features.numbers
    found: Found = []
    places: dict[tuple[bool, float], list[str]] = {}
    blanked = dict.fromkeys(codes, 0)

    def gaps_in(column: Floats, name: str, may_be_classes: bool) -> Iterator[float]:
        for code, sure in _codes_in(column, codes):
            sure &= not only_warn and (code < 0 or not may_be_classes)  # 99 may be "other"
            places.setdefault((sure, code), []).append(name)
            if sure:
                blanked[code] += int(np.sum(column == code))
                yield code

    if (column := _numbers(target)) is not None and np.isin(column, codes).any():
        classes = options.task == "classification" or len(np.unique(column)) <= HIGHEST_CLASS_CODE
        if (gaps := np.isin(column, [*gaps_in(column, "the target", classes)])).any():
            target = np.where(gaps, np.nan if target.dtype.kind == "f" else np.array(None), target)
    ends = [np.fmin.reduce(numbers, initial=np.nan), np.fmax.reduce(numbers, initial=np.nan)]
    for position in np.flatnonzero(np.isin(ends, codes).any(axis=0)).tolist():
        name, column = features.names[position], features.numbers[:, position]
        for code in gaps_in(column, quoted(name), False):
            numbers = numbers if found else numbers.copy("K")  # they may be the caller's own
            numbers[column == code, position] = np.nan
            found.append((name, code))
    for (sure, code), names in places.items():
        text, where = as_text(float(code)), names[0]
        where += f" and {counted(len(names) - 1, 'more column')}" * (len(names) > 1)
        keep = worded(f"add --not-missing={text}", f"pass not_missing=[{text}]")
        blank = worded(f"add --missing={text}", "replace it by NaN")
        remarks.warnings.append(
            f"Read {text} as a gap in {counted(blanked[code], 'cell')}, since it lies far from all "
            f"other values of {where}. If it is a value, {keep}."
            if sure
            else f"{text} lies far from all other values of {where}. If it marks a gap, {blank}."
        )
    return features._replace(numbers=numbers), target, found


def _numbers(cells: NDArray[Any]) -> Floats | None:
    if cells.dtype.kind in "iuf":
        return cells.astype(np.float64)
    numeric = cells.dtype == object and all(
        cell is None or isinstance(cell, NUMBER_TYPES) for cell in cells.tolist()
    )
    return cells.astype(np.float64) if numeric else None


def _codes_in(column: Floats, codes: list[float]) -> Iterator[tuple[float, bool]]:
    """Yield the codes that lie apart from a column's other values, and whether each is certain."""
    distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    is_code = np.isin(distinct, codes)
    others = distinct[~is_code]
    if len(others) < 2:
        return
    low, high = others[0], others[-1]
    commonest = counts[~is_code & (distinct != 0)].max()
    for code, count in zip(distinct[is_code].tolist(), counts[is_code].tolist(), strict=True):
        with np.errstate(over="ignore"):
            distance = max(low - code, code - high) / (high - low)
        if distance <= 0:
            continue
        # In a few rows, or once among skewed values, any number may lie far out.
        often = count > 1 and counts.sum() >= FEWEST_ROWS
        sure = distance > (FAR if often else VERY_FAR) and (often or abs(code) >= 999)
        if code < 0 <= low:  # it is the only negative value
            sure |= code <= -999
        if code < 0 and often and count > 2:
            sure |= distance > 1 or low >= 0
        if count >= SPIKE * commonest:
            sure |= distance > 0.5 or code <= -999
        if sure or (distance > 0.5 and (count > 1 or distance > FAR)):
            yield code, bool(sure)
