"""Numbers, durations and gaps as people write them."""

import re
from decimal import Decimal
from typing import NamedTuple

GAPS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "\\N"]
)
"""A missing value in any column."""
GAPS_AMONG_NUMBERS = frozenset(
    ["na", "n/a", "n.a.", "nan", "-nan", "null", "none", "missing", ".", "-", "--", "---"]
) | frozenset(["\N{EN DASH}", "\N{EM DASH}", "#div/0!", "#value!", "#ref!", "#num!", "#nv"])
"""In lower case. Among text, 'none' and '-' are categories."""
PERCENT, DURATION = 0.01, "s"

_SECONDS = r"(?P<seconds>\d{1,9}(?:\.\d+)?)"
_DURATIONS = (
    # As clocks and spreadsheets write them, and with the days of pandas and Python.
    re.compile(
        r"(?:(?P<days>-?\d{1,9}) days?(?:$|,? \+?))?(?:(?P<sign>-?)(?P<hours>\d{1,9})"
        rf":(?P<minutes>[0-5]\d)(?::(?=[0-5]\d(?!\d)){_SECONDS})?(?: ?(?P<half>[ap])m)?)?",
        re.I | re.A,
    ),
    re.compile(
        r"(?P<sign>-?)P(?:(?P<days>-?\d{1,9})D)?T(?=\d)(?:(?P<hours>\d{1,9})H)?"
        rf"(?:(?P<minutes>\d{{1,9}})M)?(?:{_SECONDS}S)?",
        re.A,
    ),
)
_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.I | re.A)
_POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d?\d?\.\d{3}")
UNITS = "%$€£¥"
_UNIT = f"[{UNITS}]"
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
_DRESSED = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_UNIT}) ?(?P<late_sign>-?))?"
    rf"(?P<digits>[\d.,](?:[\d.,{SPACERS}]*[\d.])?)(?P<exponent>[eE][+-]?\d{{1,9}}|[dD][+-]\d\d)?"
    rf"(?:[{SPACERS}]?(?P<after>{_UNIT}))?",
    re.A,
)
_DIGITS = {
    mark: re.compile(
        # The third form is the Indian grouping, 12,34,567.
        rf"(?P<whole>\d*|[1-9]\d?\d?(?:[{other}{SPACERS}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?",
        re.A,
    )
    for mark, other in (".,", ",.")
}


class Numeral(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; None if impossible."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves."""
        return "." if self.with_comma is None else "," if self.with_point is None else None

    @property
    def ambiguous(self) -> bool:
        return self.mark is None and self.with_point != self.with_comma

    def value(self, decimal: str | None) -> float:
        value = self.with_comma if (self.mark or decimal) == "," else self.with_point
        assert value is not None
        return value


def plain_number(text: str) -> float | None:
    """As float(), which would also take '1_2', 'nan' and other scripts' digits."""
    text = text.strip()
    return float(text) if _PLAIN.fullmatch(text) else None


def number_of(text: str, percent: float = PERCENT) -> float | None:
    """Read a cell that stands alone, so that '1,234' has a thousands mark."""
    found = numeral(text.strip(), percent)
    return found.value(".") if found else None


def numeral(text: str, percent: float = PERCENT) -> Numeral | None:
    """Read a stripped cell such as '1,5', '1 234.5', '12%', '1.0D+03' or '26:30:00'.

    `percent` is what 1% counts: PERCENT, or else 1.
    """
    text = text.replace("\N{MINUS SIGN}", "-")
    if _PLAIN.fullmatch(text) and not _POINT_OR_THOUSANDS.fullmatch(text):
        value = float(text)
        return Numeral(value, None if "." in text else value)
    if text[:1] == "(" and text[-1:] == ")" and re.search(_UNIT, text):
        text = "-" + text[1:-1]  # as accountants write it
    dressed = _DRESSED.fullmatch(text)
    if dressed is None:
        return _duration(text)
    unit = dressed["before"] or dressed["after"] or ""
    sign = "-" if "-" in (dressed["sign"], dressed["late_sign"]) else ""
    # Dividing by 100 would round a second time.
    exponent = int((dressed["exponent"] or "e0")[1:]) - 2 * (unit == "%" and percent == PERCENT)
    values: list[float | None] = []
    for mark, pattern in _DIGITS.items():
        parts = pattern.fullmatch(dressed["digits"])
        whole, fraction = (parts["whole"], parts["fraction"] or "") if parts else ("", "")
        grouped = bool(whole) and not whole.isdigit()
        if not whole + fraction or mark in whole or (grouped and dressed["exponent"]):
            values.append(None)
        else:
            digits = "".join(filter(str.isdigit, whole)) if grouped else whole
            values.append(float(f"{sign}{digits}.{fraction}e{exponent}"))
    if values == [None, None]:
        return None
    return Numeral(values[0], values[1], unit)


def _duration(text: str) -> Numeral | None:
    found = text and (_DURATIONS[0].fullmatch(text) or _DURATIONS[1].fullmatch(text))
    if not found:
        return None
    parts = found.groupdict("0")
    hours, half = int(parts["hours"]), parts.get("half", "0").lower()
    if half != "0":
        hours = hours % 12 + 12 * (half == "p")
    minutes = (int(parts["days"]) * 24 + hours) * 60 + int(parts["minutes"])
    seconds = float(minutes * 60 + Decimal(parts["seconds"])) * (-1 if parts["sign"] == "-" else 1)
    return Numeral(seconds, seconds, DURATION)


def is_gap_among_numbers(text: str) -> bool:
    return text in GAPS or text.lower() in GAPS_AMONG_NUMBERS


def inert(cell: str) -> str:
    """For a CSV file: an apostrophe keeps a spreadsheet from running text as a formula."""
    text = cell.strip()
    runs = text[:1] in ("=", "+", "-", "@") and text.strip("+-") and plain_number(text) is None
    return f"'{cell}" if runs else cell
