"""Numbers and gaps as people write them."""

import re
from typing import NamedTuple

GAPS = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "\\N"]
)
"""A missing value in any column."""
GAPS_AMONG_NUMBERS = frozenset(
    ["na", "n/a", "n.a.", "nan", "-nan", "null", "none", "missing", ".", "-", "--", "---"]
) | frozenset(["\N{EN DASH}", "\N{EM DASH}", "#div/0!", "#value!", "#ref!", "#num!", "#nv"])
"""In lower case. Among text, 'none' and '-' are categories."""

_PLAIN = re.compile(r"[+-]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.I | re.A)
_POINT_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d?\d?\.\d{3}")
_UNIT = r"[%$€£¥]"
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
_DRESSED = re.compile(
    rf"(?P<sign>[+-]?)(?:(?P<before>{_UNIT}) ?(?P<late_sign>-?))?"
    rf"(?P<digits>[\d.,](?:[\d.,{_SPACERS}]*[\d.])?)(?P<exponent>[eE][+-]?\d+|[dD][+-]\d\d)?"
    rf"(?:[{_SPACERS}]?(?P<after>{_UNIT}))?",
    re.A,
)
_DIGITS = {
    mark: re.compile(
        # The third form is the Indian grouping, 12,34,567.
        rf"(?P<whole>\d*|[1-9]\d?\d?(?:[{other}{_SPACERS}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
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


def numeral(text: str) -> Numeral | None:
    """Read a stripped cell such as '1,5', '1 234.5', '12%' or '1.0D+03'."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if _PLAIN.fullmatch(text) and not _POINT_OR_THOUSANDS.fullmatch(text):
        value = float(text)
        return Numeral(value, None if "." in text else value)
    if text[:1] == "(" and text[-1:] == ")" and re.search(_UNIT, text):
        text = "-" + text[1:-1]  # as accountants write it
    dressed = _DRESSED.fullmatch(text)
    if dressed is None:
        return None
    sign = "-" if "-" in (dressed["sign"], dressed["late_sign"]) else ""
    exponent = (dressed["exponent"] or "e0")[1:]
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
    return Numeral(values[0], values[1], dressed["before"] or dressed["after"] or "")


def is_gap_among_numbers(text: str) -> bool:
    return text in GAPS or text.lower() in GAPS_AMONG_NUMBERS


def inert(cell: str) -> str:
    """For a CSV file: an apostrophe keeps a spreadsheet from running text as a formula."""
    text = cell.strip()
    runs = text[:1] in ("=", "+", "-", "@") and text.strip("+-") and plain_number(text) is None
    return f"'{cell}" if runs else cell
