"""A unit as people write it, read by Pint; and the unit in a column's name."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from fcs_hpc.errors import InputError
from fcs_hpc.wording import quoted

Powers = dict[str, float]
"""Of symbols such as km, or of base dimensions such as length. None of them is 0."""

LONGEST = 100
PURE = ("", "-", "1")
SUFFIXES = ("nm um mm cm m km mg g kg ms s hr hours days years K degC Pa kPa MPa bar N kN J kJ W "
            "kW mV Hz kHz mol mL")  # fmt: skip
"""Those that count after an underscore. Pint would also take the `a` of part_a for a year."""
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


def read_unit(text: str) -> tuple[Powers, dict[str, Symbol]]:
    """Its powers of symbols, and what those are."""
    if text.strip() in PURE:
        return {}, {}
    spelt = _DEGREES.sub(lambda found: f"deg{found[1].upper()}", text.strip())
    # The second also reads kg/m3 and m s-1.
    for form in (spelt, _BARE_POWER.sub(r"**\1", spelt)):
        if _is_plain(form):
            with suppress(Exception):  # Pint lets those of its tokenizer and of arithmetic through
                return _read(form)
    raise InputError(
        f"Pint cannot read the unit {quoted(text)}. Write it like kg, m/s**2 or mol/L, or 1 for a "
        "pure number."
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
        symbols[symbol] = Symbol(dimension, float(one - zero), bool(zero and dimension))
    return powers, symbols


@cache
def _registry() -> Any:
    from pint import UnitRegistry  # it takes a third of a second

    return UnitRegistry()
