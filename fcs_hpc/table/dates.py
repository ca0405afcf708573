"""The parts of a date that formulas can use. A date counts to the second."""

import math
import re
from collections.abc import Iterator

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, sorted_codes
from fcs_hpc.table.inputs import Calendar
from fcs_hpc.table.times import ISO, ZONED, read
from fcs_hpc.types import Floats
from fcs_hpc.wording import quoted, worded

MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 31_556_952
"""The mean year of the calendar, so that a season needs no rule for leap years."""
UNITS = {YEAR: "years", DAY: "days", HOUR: "hours", MINUTE: "minutes"}
CYCLES = {
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "hour": tuple(map(str, range(24))),
}
"""The parts that are categories."""
NUMBERS = ("trend", "season_sin", "season_cos", "hour", "hour_sin", "hour_cos")
SEASON_PER_DAY, HOUR_PER_SECOND = math.tau * DAY / YEAR, math.tau / DAY
FIRST_WEEKDAY = 3
"""1 January 1970 was a Thursday."""
NEARLY, FEWEST_FOR_A_WAVE = 0.9, 4


def moments(cells: Cells, column: str, form: str) -> Floats:
    """Return seconds since 1970, or NaN for a gap. 2024-12-31 is read whatever the format."""
    codes, texts = sorted_codes(cells)
    times = np.floor(read(texts, form))
    if np.isnan(times).any():
        kind, example = ("dates", "2024-12-31")
        if ZONED in form:
            kind, example = "times with a zone", "2024-12-31 18:00+01:00"
        own = "" if form.startswith(ISO) else f" or as in training ({form})"
        raise InputError(
            f"Column {quoted(column)} held {kind} in training, but now holds "
            f"{quoted(texts[np.isnan(times).argmax()])}. Write dates as {example}{own}, "
            + worded("give --time-format, or make it a gap with --missing.", "or make it NaN.")
        )
    return np.append(times, np.nan)[codes]


def calendar_of(times: Floats, form: str) -> Calendar:
    """The trend counts in the longest unit that these times span twice, from a round start."""
    unit = next((unit for unit in UNITS if np.ptp(times) >= 2 * unit), MINUTE)
    first = np.datetime64(int(times.min()), "s").astype(
        "datetime64[Y]" if unit == YEAR else "M8[s]"
    )
    origin = int(first.astype("datetime64[s]").astype(np.int64))
    return Calendar(form, origin - origin % min(unit, DAY), unit)


def parts_in(times: Floats, calendar: Calendar) -> Iterator[str]:
    """Those that these times cover. Within less than one cycle, a part would be the trend again."""
    span = np.ptp(times)
    dated = calendar.format.startswith(ISO) or re.search("%[dmbBYyjs]", calendar.format)

    def distinct(part: str) -> int:
        return len(np.unique(part_of(times, part, calendar)))

    if dated and span:
        yield "trend"
    if span >= NEARLY * YEAR and (months := distinct("month")) > 1:
        yield from ("season_sin", "season_cos") if months >= FEWEST_FOR_A_WAVE else ()
        yield "month"
    days = times.astype("datetime64[s]").astype("datetime64[D]")
    monthly = len(np.unique(days - days.astype("datetime64[M]"))) <= FEWEST_FOR_A_WAVE
    if span >= 7 * DAY and not monthly and distinct("weekday") > 1:
        yield "weekday"
    if (span >= NEARLY * DAY or not dated) and (hours := distinct("hour")) > 1:
        yield "hour"
        yield from ("hour_sin", "hour_cos") if hours >= FEWEST_FOR_A_WAVE else ()


def part_of(times: Floats, part: str, calendar: Calendar) -> Floats:
    """A number, or a position in CYCLES. A gap stays NaN."""
    filled = ~np.isnan(times)
    values = np.full(len(times), np.nan)
    days, clock = np.divmod(times[filled], DAY)
    if part == "trend":
        values[filled] = (times[filled] - calendar.origin) / calendar.unit
    elif part == "month":
        values[filled] = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
    elif part == "weekday":
        values[filled] = (days + FIRST_WEEKDAY) % 7
    elif part == "hour":
        values[filled] = clock // HOUR
    else:
        cycle, wave = part.split("_")
        angles = days * SEASON_PER_DAY if cycle == "season" else clock * HOUR_PER_SECOND
        distinct, codes = np.unique(angles, return_inverse=True)
        # Not NumPy's, whose last bit depends on the processor.
        values[filled] = np.array([*map(getattr(math, wave), distinct.tolist())])[codes]
    return values


def date_text(seconds: float) -> str:
    return str(np.datetime64(round(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")
