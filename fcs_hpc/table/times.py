"""A text column of dates or times as numbers that sort the rows."""

import re
import warnings

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, sorted_codes
from fcs_hpc.types import Floats
from fcs_hpc.wording import cause_of, quoted

ISO = "ISO8601"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %H.%M.%S", " %I:%M %p", " %I:%M:%S %p")
_DAYS = [
    *(mark.join(["%d", "%m", year]) for mark in "/.-" for year in ("%Y", "%y")),
    *(mark.join(["%m", "%d", year]) for mark in "/-" for year in ("%Y", "%y")),
    *("%Y/%m/%d", "%y/%m/%d", "%y-%m-%d", "%m/%Y", "%b %Y", "%B %Y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
FORMATS = (*(day + clock for day in _DAYS for clock in _CLOCKS), *(c[1:] for c in _CLOCKS[1:4]))
LOOKS_LIKE_DATE = re.compile(
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?([-/.]\d\d?[-/.]|[- ][A-Z][a-z]{2,8}[- ])\d\d(\d\d)?)([ T].*)?"
    r"|[A-Z][a-z]{2,8} \d\d?, \d{4}.*|\d\d?:\d\d(:[\d.]+)?"
)


def seconds(cells: Cells, name: str, given_format: str | None) -> Floats:
    """Seconds since 1970. Formats that both fit, as for 01/02/2024, must agree on the order."""
    codes, texts = sorted_codes(cells)
    iso = [ISO] if re.match(r"\d{4}-\d", texts[0]) else []
    formats = [given_format] if given_format else iso or FORMATS
    fitting = [form for form in formats if not np.isnan(parsed(texts[:1], form)[0])]
    readings = {form: parsed(texts, form) for form in fitting}
    complete = {form: times for form, times in readings.items() if not np.isnan(times).any()}
    if not complete:
        unread = min((np.isnan(times) for times in readings.values()), key=np.sum, default=[True])
        raise InputError(
            f"--time: {quoted(texts[np.argmax(unread)])} in column {quoted(name)} is not a number, "
            "nor a date of a known form. Correct it, or give --time-format, such as '%d/%m/%Y'."
        )
    (first, times), *others = complete.items()
    for form, other in others:
        if not np.array_equal(np.argsort(times, kind="stable"), np.argsort(other, kind="stable")):
            raise InputError(
                f"--time: dates such as {quoted(texts[0])} in column {quoted(name)} can be read in "
                f"two orders. Give --time-format '{first}' or --time-format '{form}'."
            )
    return times[codes]


def parsed(texts: list[str], form: str) -> Floats:
    """Seconds since 1970, or NaN where a text does not fit."""
    import pandas as pd

    try:
        with warnings.catch_warnings(action="ignore"):
            moments = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise InputError(f"--time-format {quoted(form)} is invalid: {cause_of(error)}.") from None
    since = moments.tz_localize(None).to_numpy().astype("datetime64[us]") - np.datetime64(0, "us")
    return since / np.timedelta64(1, "s")
