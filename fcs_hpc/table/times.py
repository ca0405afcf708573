"""Dates as people write them, read by pandas as seconds since 1970.

A format is one of strftime, or ISO. If it ends in %z, each date has a zone and counts in UTC; any
other format takes a date as its clock shows it. It may then end in ' since 1931', the first of the
hundred years in which a year of two digits falls.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, sorted_codes
from fcs_hpc.reading.numerals import number_of
from fcs_hpc.types import Floats
from fcs_hpc.wording import cause_of, quoted, worded

ISO, CLOCK, ZONED = "ISO8601", "%H:%M:%S", "%z"
FIRST_YEAR_OF_STRFTIME, USUAL_FIRST_YEAR = 1969, 1935
MOSTLY_DATES, MOST_SPELLINGS, TEXTS_SAMPLED = 0.8, 4, 50
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
LOOKS_LIKE_DATE = re.compile(
    r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?P<day>(?:\d{4}|\d\d?)(?P<mark>[-/]|\. ?)\d\d?(?P=mark)(?:\d{4}|\d\d?)"
    rf"|\d{{4}}年\d\d?月\d\d?日|\d\d?\.?[-/ ]?{_MONTH}\.?[-/ ]?\d\d(?:\d\d)?"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?"
    rf"|{_MONTH}\.?(?:[- ]\d\d?,?)?[- ]\d{{4}}|{_MONTH}-\d\d"
    r"|(?:19|20)\d\d-[01]\d|[01]?\d/(?:19|20)\d\d)"
    r"(?P<clock>(?:,? |[T:]).*)?",
    re.I,
)
_ISO = re.compile(r"\d{4}-\d(?!.*[ap]m)", re.I)
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?(?:\s[AP]M)?)\s?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?)$")
_CLOCK = re.compile(r"(,? |[T:])\d\d?([:.])\d\d(\2\d\d)?(\.\d+)?( ?[ap]m)?", re.I)
_SEPT = re.compile(r"sept(?![a-z])", re.I)
_ORDERS = ("Ymd", "dmY", "mdY", "dmy", "mdy", "ymd", "mY", "my")


def split_format(form: str) -> tuple[str, int]:
    """Return the format proper, and the first year that two digits can mean."""
    found = re.fullmatch(r"(.*) since (\d{4})", form)
    return (found[1], int(found[2])) if found else (form, FIRST_YEAR_OF_STRFTIME)


def is_clock(form: str) -> bool:
    """Whether the format is one of a time of day, without a date."""
    return form.startswith(("%H:", "%I:")) and not re.search("%[dmbByY]", form)


def seconds(cells: Cells, name: str, given: str | None) -> Floats:
    """Read the column of --time. Formats that both fit, as for 01/02/2024, must sort it alike."""
    codes, texts = sorted_codes(cells)
    found = readings(texts, name, given)
    if not found:
        raise InputError(
            f"--time: {quoted(texts[0])} in column {quoted(name)} is not a number, nor a date of "
            "a known form. Correct it, or give --time-format, such as '%d/%m/%Y'."
        )
    if len({np.argsort(times, kind="stable").tobytes() for times in found.values()}) > 1:
        raise ambiguity(texts, name, list(found))
    return next(iter(found.values()))[codes]


def ambiguity(texts: Sequence[str], name: str, formats: list[str]) -> InputError:
    first, second = (split_format(form)[0] for form in formats[:2])
    fix = f"Give --time-format '{first}' or --time-format '{second}', or --categorical for codes"
    return InputError(
        f"Dates such as {quoted(texts[0])} in column {quoted(name)} can be read in two ways. "
        f"{worded(fix, 'Convert them with pandas.to_datetime, or put a letter before codes')}."
    )


def readings(texts: Sequence[str], name: str, given: str | None) -> dict[str, Floats]:
    """Return each different way to read all of a column's distinct texts, by its format.

    There is none unless most are dates, and then a text that is no date is an error.
    """
    sample = texts[:: max(1, len(texts) // TEXTS_SAMPLED)]
    shapes = [re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", text)) for text in sample]
    if not sample:
        return {}
    formats = [*_formats_like(sample[shapes.index(Counter(shapes).most_common(1)[0][0])])]
    if given and not np.isnan(_parsed(sample, given)).all():
        formats = [given]
    elif given:  # it describes another column, but still tells the order of day and month
        formats = [form for form in formats if _order(form) == _order(given)] or formats
    if formats and any(_ZONE.search(text) for text in texts):
        formats = [form if ZONED in form else _with_zone(form) for form in formats]
    formats = [_with_century(texts, form) for form in formats]
    found = {form: read(texts, form) for form in formats}
    found = {f: times for f, times in found.items() if np.isfinite(times).mean() >= MOSTLY_DATES}
    found = _unscattered(found)
    unread = min((np.isnan(times) for times in found.values()), key=np.sum, default=np.zeros(1))
    if unread.any():
        date, text = (quoted(texts[int(at)]) for at in (unread.argmin(), unread.argmax()))
        fix = f"add --missing={text}; else correct it, or use --categorical or --drop"
        raise InputError(
            f"Column {quoted(name)} holds dates such as {date}, but also "
            f"{text}. If that marks a gap, {worded(fix, 'replace it by NaN; else correct it')}."
        )
    return _distinct({form: times for form, times in found.items() if not np.isnan(times).any()})


def read(texts: Sequence[str], form: str) -> Floats:
    """Return NaN where a text is no date. Other spellings count too, if they leave no doubt."""
    if is_clock(form):  # it arrives as a duration does, perhaps already in seconds
        return np.array([*map(number_of, texts)], dtype=np.float64) % 86_400
    times = _parsed(texts, form)
    proper = split_format(form)[0].removesuffix(ZONED)
    for _ in range(MOST_SPELLINGS):
        like = {at: _formats_like(texts[at]) for at in np.flatnonzero(np.isnan(times)).tolist()}
        unread = [at for at, formats in like.items() if formats and proper not in formats]
        rest = [texts[at] for at in unread]
        others = [one for one in like[unread[0]] if one[:2] not in ("%y", "%H")] if rest else []
        if len(others) > 1 and _order(form):
            others = [other for other in others if _order(other) in (_order(form), "")]
        others = [_with_zone(other) if ZONED in form else other for other in others]
        found = {other: _parsed(rest, _with_century(rest, other)) for other in others}
        most = max((np.isfinite(one).sum() for one in found.values()), default=0)
        found = _distinct(
            {f: one for f, one in found.items() if np.isfinite(one).sum() == most > 0}
        )
        if len(found) != 1:
            break
        (times[unread],) = found.values()
    return times


def _unscattered(found: dict[str, Floats]) -> dict[str, Floats]:
    """Choose between year first and last in 24/01/31, where one makes years of the days."""
    spans = {form: np.nanmax(times) - np.nanmin(times) for form, times in found.items()}
    year_first = [span for form, span in spans.items() if form.startswith("%y")]
    year_last = [span for form, span in spans.items() if form[:2] not in ("%y", "%H")]
    return {
        form: times
        for form, times in found.items()
        if spans[form] <= 2 * min(year_last if form[:2] == "%y" else year_first, default=np.inf)
    }


def _distinct(found: dict[str, Floats]) -> dict[str, Floats]:
    """Drop repeated readings. Between full stops, the day comes first if it can."""
    kept: dict[bytes, str] = {}
    for form, times in found.items():
        if not (kept and re.match(r"%[myH]\.", form)):
            kept.setdefault(times.tobytes(), form)
    return {form: found[form] for form in kept.values()}


def _order(form: str) -> str:
    """Say how day and month follow each other, where both are numbers before the year."""
    found = re.search(r"(?<!%[Yy].)%([dm])[-/. ]+%([dm])", form)
    return found[1] + found[2] if found else ""


def _formats_like(text: str) -> list[str]:
    text = _ZONE.sub(r"\1", " ".join(text.split()))  # a format's space stands for any spaces
    found = LOOKS_LIKE_DATE.fullmatch(text)
    if found is None and (bare := _CLOCK.fullmatch(f" {text}")) and bare[2] == ":":
        return [_clock_format(bare).strip()]
    if found is None or _ISO.match(text):
        return [ISO] if found else []
    weekday, clock = found["weekday"] or "", found["clock"] or ""
    weekday = re.sub(r"\w+", lambda word: "%a" if len(word[0]) == 3 else "%A", weekday)
    if parts := _CLOCK.fullmatch(clock):
        clock = _clock_format(parts)
    elif clock:
        return []
    formats = [weekday + day + clock for day in _day_formats(found["day"])]
    return formats + ["%H.%M.%S"] * bool(re.fullmatch(r"\d\d?\.\d\d\.\d\d", text))


def _clock_format(parts: re.Match[str]) -> str:
    joint, mark, second, fraction, half = parts.groups("")
    clock = f"{joint}%{'I' if half else 'H'}{mark}%M" + f"{mark}%S" * bool(second)
    return clock + ".%f" * bool(fraction) + f"{half[:-2]}%p" * bool(half)


def _day_formats(day: str) -> Iterator[str]:
    """pandas.guess_datetime_format fails on years of two digits, months alone, capitals and PM."""
    field = re.compile(r"\d+|[A-Za-z]+")
    fields, template = field.findall(day), field.sub("%{}", day)
    for order in _ORDERS:
        if len(order) == len(fields):
            letters = (_letters(*pair) for pair in zip(fields, order, strict=True))
            yield from (template.format(*chosen) for chosen in product(*letters))


def _letters(field: str, meaning: str) -> str:
    if field.isalpha():
        return "bB" if meaning == "m" else ""
    return meaning if len(field) in {"Y": [4], "y": [2]}.get(meaning, [1, 2]) else ""


def _with_zone(form: str) -> str:
    return re.sub(r"( since \d{4})?$", rf"{ZONED}\1", form, count=1)


def _with_century(texts: Sequence[str], form: str) -> str:
    """Centre the hundred years on these dates, which lie from 1935 to 2034 unless that cuts them
    in two."""
    if "%y" not in form or split_format(form)[0] != form:
        return form
    times = _parsed(texts, f"{form} since {USUAL_FIRST_YEAR}")
    years = np.unique(times[~np.isnan(times)].astype("M8[s]").astype("M8[Y]").astype(int) + 1970)
    if not len(years):
        return form
    steps = np.diff(years, prepend=years[0])
    if steps.max() > 3 * (100 - np.ptp(years)):
        cut = int(steps.argmax())
        if cut > len(years) / 2:
            years[cut:] -= 100
        else:
            years[:cut] += 100
    return f"{form} since {years.min() - (99 - np.ptp(years)) // 2}"


def _parsed(texts: Sequence[str], form: str) -> Floats:
    """Return NaN where a text does not fit this very format."""
    import pandas as pd

    form, first_year = split_format(form)
    zones = [_ZONE.search(text) if ":" in text else None for text in map(str.strip, texts)]
    bare = [z.string[: z.end(1)] if z else t.strip() for t, z in zip(texts, zones, strict=True)]
    try:
        with warnings.catch_warnings(action="ignore"):
            proper = form.removesuffix(ZONED).rstrip()
            bare = [_SEPT.sub("Sep", text) for text in bare] if "%b" in form else bare
            read = pd.to_datetime(bare, format=proper, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {quoted(form)} is invalid: {cause_of(error)}.") from None
    moments = read.tz_localize(None).to_numpy().astype("M8[us]")
    if "%y" in form:
        months = moments.astype("M8[M]")
        centuries = (np.nan_to_num(read.year.to_numpy()).astype(int) - first_year) // 100
        moments = (months - 1200 * centuries).astype("M8[us]") + (moments - months)
    times = (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
    return times - np.array([*map(_offset, zones)]) if form.endswith(ZONED) else times


def _offset(zone: re.Match[str] | None) -> float:
    if zone is None:
        return np.nan
    _, sign, hours, minutes = zone.groups("0")
    return (-60 if sign == "-" else 60) * (60 * int(hours) + int(minutes))
