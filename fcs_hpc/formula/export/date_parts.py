"""The parts of a date as arithmetic, which reads alike in every language of the exports."""

import re
from collections.abc import Callable
from typing import NamedTuple

from fcs_hpc.table import Input
from fcs_hpc.table.dates import CYCLES, DAY, FIRST_WEEKDAY, HOUR_PER_SECOND, SEASON_PER_DAY

WIDTHS = {"Y": 4, "m": 2, "d": 2, "H": 2, "M": 2, "S": 2}
ISO_FIELDS = "%Y-%m-%d %H:%M:%S"
DEFAULTS = {"Y": 1970, "m": 1, "d": 1, "H": 0, "M": 0, "S": 0}


class Moment(NamedTuple):
    """Expressions, each of which can stand as a factor."""

    days: str
    """Whole ones since 1970."""
    clock: str
    """Seconds since midnight."""
    month: str
    """From 0."""
    hour: str


def part_expression(
    item: Input, moment: Moment, number: Callable[[float], str], modulo: str, call: str = "{}({})"
) -> str:
    """As `part_of` in table/dates.py. `modulo` has a place for each operand."""
    assert item.calendar is not None
    if item.part == "trend":
        origin, unit = (number(float(one)) for one in item.calendar[1:])
        return f"(({moment.days} * {number(float(DAY))} + {moment.clock} - ({origin})) / {unit})"
    if item.part == "weekday":  # some languages' remainders keep the sign
        return modulo.format(f"({moment.days} + {FIRST_WEEKDAY + 7 * 200_000})", 7)
    if item.part in CYCLES:
        return moment.month if item.part == "month" else moment.hour
    cycle, wave = item.part.split("_")
    if cycle == "season":
        return call.format(wave, f"{moment.days} * {number(SEASON_PER_DAY)}")
    return call.format(wave, f"{moment.clock} * {number(HOUR_PER_SECOND)}")


def cycle_values(item: Input) -> list[float]:
    """Of an indicator or a level on a date's part: its value at each position in the cycle."""
    return [item.table.get(name, item.otherwise) for name in CYCLES[item.part]]


class Fields(NamedTuple):
    """A format whose numbers have fixed places."""

    pattern: str
    """With an underscore for each digit."""
    places: dict[str, tuple[int, int]]
    """By strftime's letter: the first position, from 1, and the length."""


def fixed_fields(form: str) -> Fields | None:
    if not re.fullmatch(rf"(%[{''.join(WIDTHS)}]|[-/.:T ])+", form):
        return None
    pattern, places = "", {}
    for token in re.findall("%?.", form):
        if token[0] == "%":
            places[token[1]] = len(pattern) + 1, WIDTHS[token[1]]
        pattern += "_" * WIDTHS[token[1]] if token[0] == "%" else token
    return Fields(pattern, places)
