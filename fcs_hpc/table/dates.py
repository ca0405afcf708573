"""Columns of dates, and the parts of a date that formulas can use.

A date counts as it is written, to the second: a time zone is ignored, so the hour is the local one.
"""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, sorted_codes
from fcs_hpc.table.inputs import Calendar
from fcs_hpc.table.times import FORMATS, ISO, LOOKS_LIKE_DATE, parsed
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
_ISO = re.compile(r"\d{4}-\d")
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$")
_MONTH = re.compile(r"(19|20)\d\d-[01]\d|[01]?\d/(19|20)\d\d|[A-Z][a-z]{2,8} \d{4}")


def formats_of(texts: Sequence[str], given: str | None = None) -> list[str]:
    """The formats that read all of these texts, one for each reading. `given` goes first."""
    if not texts:
        return []
    if given and _reads(texts, given) is not None:
        return [given]
    first = texts[0].strip().title()
    if not (LOOKS_LIKE_DATE.fullmatch(first) or _MONTH.fullmatch(first)):
        return []
    readings: dict[bytes, str] = {}
    for form in [ISO] if _ISO.match(first) else FORMATS:
        if (times := _reads(texts, form)) is not None:
            readings.setdefault(times.tobytes(), form)
    return list(readings.values())


def _reads(texts: Sequence[str], form: str) -> Floats | None:
    if np.isnan(_seconds(texts[:1], form)[0]):
        return None
    times = _seconds(texts, form)
    return None if np.isnan(times).any() else times


def _seconds(texts: Sequence[str], form: str) -> Floats:
    texts = [text.strip() for text in texts]
    if form == ISO or form.endswith("%z"):
        texts, form = [_ZONE.sub(r"\1", text) for text in texts], form.removesuffix("%z").rstrip()
    return np.floor(parsed(texts, form))


def moments(cells: Cells, column: str, form: str) -> Floats:
    """Seconds since 1970, or NaN for a gap. 2024-12-31 is read whatever the format."""
    codes, texts = sorted_codes(cells)
    times = _seconds(texts, form)
    unread = np.flatnonzero(np.isnan(times))
    if form != ISO and len(iso := [at for at in unread if _ISO.match(texts[at].strip())]):
        times[iso] = _seconds([texts[at] for at in iso], ISO)
    if form == ISO and len(others := formats_of(rest := [texts[at] for at in unread])) == 1:
        times[unread] = _seconds(rest, others[0])
    if np.isnan(times).any():
        own = "" if form == ISO else f" or as in training ({form})"
        raise InputError(
            f"Column {quoted(column)} held dates in training, but now holds "
            f"{quoted(texts[np.isnan(times).argmax()])}. Write dates as 2024-12-31{own}, or make "
            f"it a gap with {worded('--missing', 'NaN')}."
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
    dated = calendar.format == ISO or re.search("%[dmbBYyjs]", calendar.format)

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
