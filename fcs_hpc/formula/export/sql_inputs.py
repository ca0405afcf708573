"""How SQL computes each input from its column, in the words that SQLite and DuckDB share."""

import math
from collections.abc import Iterable

from fcs_hpc.formula.export.date_parts import (
    DEFAULTS,
    ISO_FIELDS,
    Fields,
    Moment,
    cycle_values,
    fixed_fields,
    part_expression,
)
from fcs_hpc.reading.frames import as_text
from fcs_hpc.table import Encoding, Input

FAILURE = "abs(-9223372036854775807 - sign(length({})))"
"""An overflow: SQLite has no other way to stop at a value."""


def sql_input(item: Input, column: str, encoding: Encoding, trim: bool) -> str:
    fill, layout = sql_number(item.fill), encoding.layout
    if item.reads == "number":
        value = f"CAST({column} AS DOUBLE PRECISION)"
        for gap in ["'NaN'", *map(sql_number, filter(math.isfinite, layout.gap_numbers))]:
            value = f"NULLIF({value}, {gap})"
        if item.kind == "missing":
            return f"CASE WHEN {value} IS NULL THEN 1e0 ELSE 0e0 END"
        return f"COALESCE({value}, {fill})"
    by_value = encoding.by_value(item)
    as_released = item.is_original and not by_value
    text = f"CAST({column} AS TEXT)"
    text = text if as_released and not trim else f"trim({text})"

    def among(categories: Iterable[str]) -> str:
        return f"{text} IN ({', '.join(map(sql_string, categories))})"

    gap = f"{column} IS NULL" + (f" OR {among(layout.missing)}" if layout.missing else "")
    if as_released and item.category is None:
        cases = (f"WHEN {among([one])} THEN {code}e0" for code, one in enumerate(item.categories))
        return f"CASE {' '.join(cases)} ELSE {fill} END"
    if as_released:
        return f"CASE WHEN {gap} THEN {fill} WHEN {among(item.table)} THEN 1e0 ELSE 0e0 END"
    value = _of_date(item, text) if item.part else _of_category(item, text, by_value)
    return f"CASE WHEN {gap} OR {text} = '' THEN {fill} ELSE {value} END"


def _of_category(item: Input, text: str, by_value: dict[float, float]) -> str:
    """A database may hold the category '07' as 7 or 7.00, and 'True' as TRUE or 1."""
    value = sql_number(item.otherwise)
    if by_value:
        spelt = {_bare(one): v for key, v in by_value.items() for one in _spellings(key)}
        lower = f"lower({text})"
        decimal = f"{lower} LIKE '%.%' AND {lower} NOT LIKE '%e%'"
        bare = f"CASE WHEN {decimal} THEN rtrim(rtrim({lower}, '0'), '.') ELSE {lower} END"
        value = _case(f"ltrim({bare}, '+0')", [(sql_string(s), v) for s, v in spelt.items()], value)
    return _case(text, [(sql_string(one), v) for one, v in item.table.items()], value)


def _spellings(value: float) -> list[str]:
    return [as_text(value), *{0.0: ["false"], 1.0: ["true"]}.get(value, [])]


def _bare(spelling: str) -> str:
    return spelling.lstrip("+0")


def _case(subject: str, entries: list[tuple[str, float]], otherwise: str) -> str:
    cases = " ".join(f"WHEN {key} THEN {sql_number(value)}" for key, value in entries)
    return f"CASE {subject} {cases} ELSE {otherwise} END" if entries else otherwise


def _of_date(item: Input, text: str) -> str:
    """From a DATE, a TIMESTAMP or their text, or from text as in training, in fixed places."""
    assert item.calendar is not None
    iso, own = fixed_fields(ISO_FIELDS), fixed_fields(item.calendar.format)
    assert iso is not None
    forms = [(f"{text} LIKE '____-__-__%' OR {text} LIKE '____-__'", iso)]
    forms += [(f"{text} LIKE '{own.pattern}'", own)] if own else []
    cases = (
        f"WHEN {fits} THEN {part_expression(item, _moment(text, fields), sql_number, '{} % {}')}"
        for fits, fields in reversed(forms)
    )
    part = f"CASE {' '.join(cases)} ELSE {FAILURE.format(text)} END"
    if item.kind == "date":
        return part
    entries = [(str(at), v) for at, v in enumerate(cycle_values(item)) if v != item.otherwise]
    return _case(part, entries, sql_number(item.otherwise))


def _moment(text: str, fields: Fields) -> Moment:
    def field(letter: str) -> str:
        if letter not in fields.places:
            return f"{DEFAULTS[letter]}e0"
        digits = "substr({}, {}, {})".format(text, *fields.places[letter])
        if letter not in "Ym":
            digits = f"COALESCE(NULLIF({digits}, ''), '{DEFAULTS[letter]}')"
        return f"CAST({digits} AS DOUBLE PRECISION)"

    year, month, day, hour, minute, second = map(field, "YmdHMS")
    # Counted from March, a year has its leap day last.
    years = f"floor({year} + ({month} - 3) / 12)"
    leaps = f"floor({years} * 365.25e0) - floor({years} / 100) + floor({years} / 400)"
    days = f"({leaps} + floor((153 * (({month} + 9) % 12) + 2) / 5e0) + {day} - 719469)"
    return Moment(days, f"(3600 * {hour} + 60 * {minute} + {second})", f"({month} - 1)", hour)


def sql_number(value: float) -> str:
    """Without an exponent, DuckDB reads a number as a decimal."""
    text = repr(value)
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def sql_identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
