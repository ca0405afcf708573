"""The functions that an exported Python module carries with it. They use NumPy alone.

The export copies everything from `plog` on, with what it imports of ours, and sets the constants.
"""

import re
from datetime import datetime
from typing import Any

import numpy as np

from fcs_hpc.reading.frames import unique_names
from fcs_hpc.reading.numerals import GAPS, is_gap_among_numbers, numeral, plain_number
from fcs_hpc.wording import tidy

MISSING: list[str] = []
DECIMAL_MARK, ONE_PERCENT = ".", 0.01


def plog(a: Any) -> Any:
    """log(abs(a)), and 0 at 0."""
    return np.log(np.where(a == 0, 1.0, np.abs(a)))


def above(a: Any, b: Any) -> Any:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, a > b)


def finite(values: Any) -> Any:
    return np.where(np.isfinite(values), values, np.nan)


def fill(values: Any, for_nan: Any) -> Any:
    return np.where(np.isnan(values), for_nan, values)


def pick(positions: Any, values: list[float]) -> Any:
    return np.array(values)[positions.astype(int)]


def number(cells: Any, gap_numbers: Any = ()) -> Any:
    """Read numbers, or durations as seconds. A gap is NaN."""

    def read(text: str) -> float:
        if is_gap_among_numbers(text) or text in MISSING:
            return np.nan
        found = numeral({"false": "0", "true": "1"}.get(text.lower(), text), ONE_PERCENT)
        if found is None:
            raise ValueError(f"{text!r} is not a number. Correct it, or make it NaN.")
        return found.value(DECIMAL_MARK)

    values = np.asarray(cells)
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    elif values.dtype.kind not in "biuf":
        values = np.array([c if isinstance(c, float) else read(text_of(c)) for c in cells])
    return np.where(np.isin(values, gap_numbers), np.nan, values.astype(float))


def category(cells: Any, gap: int, exact: Any, by_meaning: Any, lost: Any = None) -> Any:
    """Return each cell's position. Any other category gets `gap + 1`.

    `lost` is a category such as 'None', of which pandas.read_csv makes NaN, and whether it is the
    only thing that NaN can stand for.
    """

    def read(cell: Any) -> int:
        text = text_of(cell)
        if lost and isinstance(cell, float) and np.isnan(cell):
            if not lost[1]:
                raise ValueError(f"NaN may be a gap or the category {lost[0]!r}. {AS_TEXT}")
            text = lost[0]
        value = {"false": 0.0, "true": 1.0}.get(text.lower(), plain_number(text))
        if value in shared and not isinstance(cell, str):
            raise ValueError(f"The number {text} may be one of several categories. {AS_TEXT}")
        folded = tidy(text.casefold()).replace("\xa0", " ")
        return int(exact.get(text, by_meaning.get(folded, by_meaning.get(value, gap + 1))))

    shared = {plain_number(text) for text, at in exact.items() if at != gap} - {None}
    if lost and lost[0] in map(text_of, cells):
        lost = None
    return np.array([*map(read, cells)], int)


def moment(cells: Any, form: str, is_zoned: bool, first_year: int) -> Any:
    """Read dates as whole seconds since 1970, in UTC if they have zones. A gap is NaN."""
    months = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"

    def read(text: str) -> float:
        if text in GAPS or text in MISSING:
            return np.nan
        zone = re.search(
            r"(:\d\d(?:\.\d+)?(?: [AP]M)?) ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)$", text
        )
        if is_zoned and not zone:
            raise ValueError(f"{text!r} lacks the zone that times had in training.")
        text = text[: zone.end(1)] if zone else text
        iso = re.fullmatch(
            r"(\d{4})-(\d\d?)(?:-(\d\d?)(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d)[.\d]*)?)?)?)?", text
        )
        try:
            short = re.sub(months, r"\1", text, flags=re.I)
            at = datetime.strptime(short, form.replace("%B", "%b")).replace(microsecond=0)
            if "%y" in form:
                at = at.replace(year=first_year + (at.year - first_year) % 100)
        except ValueError:
            if not iso:
                raise
            year, month, day, hour, minute, second = map(int, iso.groups("0"))
            at = datetime(year, month, day if iso[3] else 1, hour, minute, second)
        _, sign, hours, minutes = zone.groups("0") if zone and is_zoned else "0000"
        ahead = (-60 if sign == "-" else 60) * (60 * int(hours) + int(minutes))
        return (at - datetime(1970, 1, 1)).total_seconds() - ahead

    return np.array([read(text_of(cell)) for cell in cells], float)


def text_of(cell: Any) -> str:
    """A gap is empty text."""
    if isinstance(cell, str):
        return tidy(cell)
    text = str(cell).removesuffix(".0")
    return "" if text in ("None", "NaT", "nan", "<NA>") else text


def by_name(table: Any) -> dict[str, Any]:
    labels, columns = zip(*table.items(), strict=True)
    return dict(zip(unique_names(map(tidy, map(str, labels))), columns, strict=True))


AS_TEXT = "Read the table with pandas.read_csv(..., dtype=str, keep_default_na=False)."
