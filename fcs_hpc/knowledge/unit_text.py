"""A unit as people write it, read by Pint; and the unit in a column's name."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from fcs_hpc.errors import InputError
from fcs_hpc.wording import flag, quoted

Powers = dict[str, float]
"""Of symbols such as km, or of base dimensions such as length. None of them is 0."""

LONGEST = 100
PURE = ("", "-", "1")
SUFFIXES = ("nm um mm cm m km mg g kg ms s hr hours days years K degC Pa kPa MPa bar N kN J kJ W "
            "kW mV Hz kHz mol mL")  # fmt: skip
"""Those that count after an underscore. Pint would also take the `a` of part_a for a year."""
AS_SCIENTISTS_WRITE = {
    "Nm": "N*m",
    "kNm": "kN*m",
    "MNm": "MN*m",
    "mNm": "mN*m",
    "Nmm": "N*mm",
    "Ns": "N*s",
    "Pas": "Pa*s",
    "mPas": "mPa*s",
    "Vs": "V*s",
    "kgm": "kg*m",
    "mph": "mile/hour",
    "Nms": "N*m*s",
    "cfm": "ft**3/minute",
    **dict.fromkeys(["pH", "ph", "PH"], "dimensionless"),
    **dict.fromkeys(["pct", "Pct", "PCT", "perc", "RH"], "percent"),
    **dict.fromkeys(["pcs", "cts"], "count"),
    **dict.fromkeys(["kph", "kmh", "kmph"], "km/hour"),
    **dict.fromkeys(["amp", "amps"], "ampere"),
    "Kg": "kg",
    "Km": "km",
    "KPa": "kPa",
    "KW": "kW",
    "KJ": "kJ",
    "gm": "gram",
    "ppmv": "ppm",
    "sec": "second",
    "hrs": "hour",
    "mins": "minute",
    "yrs": "year",
    "mb": "millibar",
    "AU": "astronomical_unit",
    "Ohm": "ohm",
}
"""Pint takes Nm for a yarn count, pH for picohenry, pct for picocarat and mb for millibarn."""
AMBIGUOUS = {
    "C": ("degC", "coulomb"),
    "F": ("degF", "farad"),
    "gr": ("gram", "grain"),
    "ppt": ("permille", "parts_per_trillion"),
    "mt": ("tonne", "meter"),
    "kt": ("knot", "kilotonne"),
    "mil": ("thou", "milliliter"),
    "pts": ("count", "pint"),
}
"""A word in the column's name can settle C and F."""
_TELLING = (
    r"temp|(?<![a-z])(t|tm(in|ax|ean)|air|dew|melting|boiling)(?![a-z])",
    r"(?<![a-z])(charge|q|capacitance)(?![a-z])",
)
_WORD = re.compile(r"[^\W\d²³¹]+")
# In ms-1, gcm-3 and Wm-2, a negative power belongs to the last of several symbols.
_RUN_TOGETHER = re.compile(
    r"(?<![^\W\d])(k?m|[cm]m|[kmµu]?g|[kM]?[WJNV]|[mµu]?mol|[KSt]|rad)"
    r"(s|min|h|d|yr|ha|[ck]?m|kg|[lL]|K|mol)(?=\^?[-⁻])"
)
_RESPELLINGS = (
    ("℃|[°º] ?C\\b", "degC"),
    ("℉|[°º] ?F\\b", "degF"),
    ("\N{MINUS SIGN}", "-"),
    (r"\b(?:wt|mol|vol|at|RH)\.? ?%|% ?RH\b", "%"),
    (r"(?i)\ba\. ?u\b\.?", "arbitrary"),  # which is no unit, and least of all years times daltons
    (r"(?<=m) ?[ab]\.?[sg]\.?l\b\.?", ""),  # above sea level, or below ground
    (r"(?<=N)-(?=[mc]?m\b)", " "),
    (r"(?<=\w)\.(?=[^\W\d])|(?<=-\d)(?=[^\W\d])", " "),  # Pa.s, and kg-1K-1
    (r"(?<=[WJ])/(m(?:\^?2|²)?|k?g|mol) ?K\b", r"/(\1 K)"),  # W/mK is not per millikelvin
    (r"\bNm(3|³|\^3)", "m**3"),  # of gas, at normal conditions
)
_DEGREES = re.compile(r"\bdeg(?:rees?)?[ ._]*([cf])\b", re.IGNORECASE)
_BARE_POWER = re.compile(r"(?<=[^\W\d])(-?\d+)\b")
_NUMBER = r"-?\d\d?(?:\.\d+)?"
_POWER = re.compile(rf"(?:\*\*|\^)\s*(?:{_NUMBER}|\({_NUMBER}(?:/\d+)?\))(?![\w.]|\s*(?:\*\*|\^))")
_WITHOUT_NUMBERS = re.compile(r"(?:1(?=\s*/))?(?:[^\W\d]\w*+|[\s*/().°%·⁻])*")
_BRACKETED = re.compile(r"\[([^\[\]]*)\]\s*$|\(((?:[^()]|\([^()]*\))*)\)\s*$")


@dataclass(frozen=True)
class Symbol:
    """A unit that has a name."""

    dimension: Powers
    size: float
    """In the base units of its dimension."""
    has_offset: bool
    """Whether its zero is arbitrary, as that of degC is."""
    name: str = ""


class AmbiguousUnitError(InputError):
    """Unlike a unit that cannot be read, it may not count as a unit of its own."""


def read_unit(text: str, column: str = "NAME") -> tuple[Powers, dict[str, Symbol]]:
    """Its powers of symbols, and what those are."""
    if text.strip() in PURE:
        return {}, {}
    spelt = _DEGREES.sub(lambda found: f"deg{found[1].upper()}", text.strip()[: LONGEST + 1])
    for pattern, replacement in _RESPELLINGS:
        spelt = re.sub(pattern, replacement, spelt)
    spelt = _WORD.sub(lambda word: _meant(word, column), _RUN_TOGETHER.sub(_parted, spelt))
    # The second also reads kg/m3 and m s-1.
    for form in (spelt, _BARE_POWER.sub(r"**\1", spelt)):
        if _is_plain(form):
            with suppress(Exception):  # Pint lets those of its tokenizer and of arithmetic through
                return _read(form)
    raise InputError(
        f"Pint cannot read the unit {quoted(text)}. Write it like kg, m/s**2 or mol/L, or 1 for a "
        "pure number."
    )


def _parted(symbols: re.Match[str]) -> str:
    """Part all but those that are more usual as one unit. Per millisecond is written 1/ms."""
    is_one = symbols[0] in ("mm", "mmol", "ml", "mL", "kmol", "mkg", "Km")
    return symbols[0] if is_one else " ".join(symbols.groups())


def _meant(word: re.Match[str], column: str) -> str:
    if word[0] not in AMBIGUOUS:
        meant = AS_SCIENTISTS_WRITE.get(word[0], word[0])
        return f"({meant})" if word.string[: word.start()].endswith("/") and "*" in meant else meant
    meanings = AMBIGUOUS[word[0]]
    if word[0] in ("C", "F"):
        for meaning, telling in zip(meanings, _TELLING, strict=True):
            if re.search(telling, column, re.I):
                return meaning
    raise AmbiguousUnitError(
        f"In the unit {quoted(word.string)}, {word[0]} could be {meanings[0]} or {meanings[1]}. "
        f"Write one of these, as in {flag('units', f'header,{column}={meanings[0]}')}."
    )


def unit_in_name(name: str) -> str | None:
    """The kg of 'mass (kg)', 'mass [kg]', 'mass (kg, dry)' or 'mass_kg'."""
    if found := _BRACKETED.search(name):
        return (found[1] or found[2] or "").split(",")[0].strip()
    stem, _, suffix = name.rpartition("_")
    return suffix if stem and suffix in SUFFIXES.split() else None


def _is_plain(text: str) -> bool:
    """Whether its only numbers are exponents. Pint would work for hours on m**9**9**9."""
    if len(text) > LONGEST:
        return False
    rest = _POWER.sub(" ", text)
    return "**" not in rest and _WITHOUT_NUMBERS.fullmatch(rest) is not None


def _read(text: str) -> tuple[Powers, dict[str, Symbol]]:
    registry, powers, symbols = _registry(), {}, {}
    for name, power in registry.parse_units_as_container(text, as_delta=False).items():
        symbol, base = registry.get_symbol(name), registry.get_dimensionality(name)
        zero, one = (registry.Quantity(x, name).to_base_units().magnitude for x in (0.0, 1.0))
        dimension = {key.strip("[]"): float(value) for key, value in base.items()}
        powers[symbol] = float(power)
        symbols[symbol] = Symbol(dimension, float(one - zero), bool(zero and dimension), name)
    return powers, symbols


@cache
def _registry() -> Any:
    from pint import UnitRegistry  # it takes a third of a second

    registry: Any = UnitRegistry()
    registry.define("parts_per_billion = 1e-9 = ppb")
    registry.define("parts_per_trillion = 1e-12")
    return registry
