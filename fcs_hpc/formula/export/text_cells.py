"""Dates and durations read from text by what SQL and a spreadsheet share: no loops or patterns.

Each separator becomes a long run of spaces, so that field k lies in the k-th stretch of the text.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence

from fcs_hpc.formula.export.date_formats import ISO_FIELDS, WIDTHS, DateFormat
from fcs_hpc.formula.export.steps import DAYS_BEFORE_1970, Language
from fcs_hpc.table.dates import CYCLES, DAY, HOUR, MINUTE

STRETCH = 60
"""More characters than any date has."""
DEFAULTS = {"Y": "1900", "m": "1", "d": "1", "H": "0", "M": "0", "S": "0"}


class TextLanguage(Language):
    """Its text is in lower case, and positions count from 1."""

    padding: str
    concatenation: str
    mid: Callable[[str, str | int, str | int], str]
    """It takes a text, the first position and a length."""
    length: Callable[[str], str]
    position: Callable[[str, str], str]
    """Where one text first has another, or 0."""
    substituted: Callable[[str, str, str], str]
    parsed: Callable[[str], str]
    """It converts a plain number."""
    failure: Callable[[str], str]
    """An error, for a text that cannot be read."""

    @abstractmethod
    def string(self, text: str) -> str: ...

    def joined(self, *texts: str) -> str:
        return self.concatenation.join(texts)

    def replaced(self, text: str, part: str, by: str) -> str:
        """Replace some plain text by an expression."""
        return self.substituted(text, self.string(part), by)

    def first_of(self, cases: Sequence[tuple[str, str]], otherwise: str) -> str:
        """Take the value of the first case whose condition holds."""
        for condition, value in reversed(cases):
            otherwise = self.when(condition, value, otherwise)
        return otherwise

    def equal(self, value: str, whole: int) -> str:
        return f"{value} = {whole}"

    def find(self, text: str, plain: str) -> str:
        return self.position(text, self.string(plain))

    def date_of(self, column: str, text: str, form: DateFormat) -> str:
        """Return seconds since 1970. 2024-12-31 23:59 is read whatever the format."""
        fields, when = self._iso_fields(text), self.when
        if form.fields != ISO_FIELDS:
            own = self._own_fields(text, form)
            digit = f"{self.mid(text, 1, 1)} < {self.string('a')}"
            is_iso = when(digit, self.find(text, "-"), "0") + " = 5"
            is_own = form.fields.startswith("%Y-")
            fields = own if is_own else {at: when(is_iso, fields[at], own[at]) for at in own}
        fields = {at: self.step(f"%{at} of {column}", one) for at, one in fields.items()}
        last_day = 366 if "%j" in form.fields else 31
        faults = ["{Y} < 100", "{m} < 1", "{m} > 12", "{d} < 1", f"{{d}} > {last_day}", "{H} > 23"]
        is_faulty = self.either(faults).format_map(fields)
        return when(is_faulty, self.failure(text), self._seconds(text, fields, form))

    def fixed_dates(self, text: str, form: DateFormat) -> dict[tuple[str, ...], str]:
        """Return the seconds of dates whose fields have fixed places, by their patterns for LIKE.

        These expressions are far shorter than that of `date_of`.
        """
        seconds = {}
        for fields in dict.fromkeys([form.fields, ISO_FIELDS]):
            pattern, texts = "", {}
            for letter, mark in re.findall("%(.)|(.)", fields):
                if letter:
                    texts[letter] = self.mid(text, len(pattern) + 1, WIDTHS.get(letter, 0))
                pattern += "_" * WIDTHS.get(letter, 0) if letter else mark.lower()
            numbers = self._numbers(text, texts, form)
            patterns: tuple[str, ...] = (pattern + "%" * form.is_zoned,)
            if fields == ISO_FIELDS:
                patterns = ("____-__", "____-__-__", "____-__-_____:__%")
                numbers["d"] = self.when(f"{self.length(text)} = 7", "1", numbers["d"])
                numbers["S"] = self.when(f"{self.mid(text, 17, 1)} = ':'", numbers["S"], "0")
            seconds[patterns] = self._seconds(text, numbers, form)
        return seconds

    def duration_of(self, text: str) -> str:
        """Return the seconds of 26:30, 1:05:30 pm, 2 days 03:04:05 or a plain number."""
        when, mid, parsed = self.when, self.mid, self.parsed
        day, colon = self.find(text, "day"), self.find(text, ":")
        days = when(f"{day} > 0", parsed(mid(text, 1, f"{day} - 1")), "0")
        start = when(f"{day} > 0", f"{day} + 4 + sign({self.find(text, 's,')})", "1")
        hour = self.call("abs", parsed(mid(text, start, f"{colon} - ({start})")))
        hour = when(f"{self.find(text, 'm')} > 0", self._of_half_day(hour, text), hour)
        rest = mid(text, f"{colon} + 4", STRETCH)
        rest = self.replaced(self.replaced(rest, "am", self.string("")), "pm", self.string(""))
        second = when(f"{mid(text, f'{colon} + 3', 1)} = {self.string(':')}", parsed(rest), "0")
        clock = f"{hour} * {HOUR} + {parsed(mid(text, f'{colon} + 1', 2))} * {MINUTE} + {second}"
        sign = when(f"{self.find(text, '-')} + {day} = 1", "-1", "1")
        alone = when(f"{day} = 0", parsed(text), "0")
        return f"({days} * {DAY} + {when(f'{colon} = 0', alone, f'({clock}) * {sign}')})"

    def _seconds(self, text: str, fields: Mapping[str, str], form: DateFormat) -> str:
        year, month, day, hour, minute, second = map(fields.__getitem__, DEFAULTS)
        years = self.step("year from March", self.quotient(f"{year} * 12 + {month} - 3", 12))
        leaps = f"{self.quotient(years, 400)} - {self.quotient(years, 100)}"
        before = self.quotient(f"{self.remainder(f'{month} + 9', 12)} * 153 + 2", 5)
        days = f"{self.quotient(f'{years} * 1461', 4)} + {leaps} + {before} + {day}"
        seconds = f"({days} - {DAYS_BEFORE_1970 + 1}) * {DAY} + {hour} * {HOUR}"
        seconds += f" + {minute} * {MINUTE} + {second}"
        return f"{seconds} - {self._zone(text)}" if form.is_zoned else seconds

    def _iso_fields(self, text: str) -> dict[str, str]:
        # A colon stays, to tell seconds from the hours of a zone.
        marks = dict.fromkeys(" -t+", self.padding) | {
            ":": self.joined(self.padding, self.string(":"))
        }
        padded = self._padded(text, marks)
        year, month, day, hour, minute, second = (self._field(padded, k) for k in range(6))
        minute, seconds = (self._digits(self.mid(one, 2, 2)) for one in (minute, second))
        return {
            "Y": self._digits(year),
            "m": self._digits(month),
            "d": self.when(f"{day} = {self.string('')}", "1", self._digits(day)),
            "H": self._digits(hour),
            "M": minute,
            "S": self.when(f"{self.find(second, ':')} = 1", seconds, "0"),
        }

    def _own_fields(self, text: str, form: DateFormat) -> dict[str, str]:
        texts, place, offset = {}, 0, 1
        marks = dict.fromkeys(re.sub("%.", "", form.fields).lower(), self.padding)
        padded = self._padded(text, dict(sorted(marks.items())))  # a space goes first
        for letter, following in re.findall("(?:%(.)|.)(?=(.?))", form.fields):
            if not letter:
                place, offset = place + 1, 1
                continue
            is_alone = offset == 1 and following != "%" and letter in "YymdjHI"
            field, width = self._field(padded, place), WIDTHS.get(letter, 3)
            texts[letter] = field if is_alone else self.mid(field, offset, width)
            offset += width
        return self._numbers(text, texts, form)

    def _numbers(self, text: str, texts: Mapping[str, str], form: DateFormat) -> dict[str, str]:
        """Return the fields of DEFAULTS, from the text of each that a format has."""
        numbers = {letter: self._digits(field) for letter, field in texts.items()}
        if name := texts.get("b", texts.get("B")):
            names = self.string("".join(CYCLES["month"]).lower())
            numbers["m"] = self.quotient(f"{self.position(names, name)} + 2", 3)
        if "y" in numbers:
            since = self.remainder(f"{numbers['y']} + {100 - form.first_year % 100}", 100)
            numbers["Y"] = f"({since} + {form.first_year})"
        if "I" in numbers:
            numbers["H"] = self._of_half_day(numbers["I"], text)
        if "j" in numbers:
            numbers |= {"m": "1", "d": numbers["j"]}
        return {letter: numbers.get(letter, default) for letter, default in DEFAULTS.items()}

    def _zone(self, text: str) -> str:
        """Return the seconds by which the clock is ahead of UTC."""

        def end(length: int, width: int) -> str:
            return self.mid(text, f"{self.length(text)} - {length - 1}", width)

        named = [f"{end(len(one), 3)} = {self.string(one)}" for one in ("z", "utc", "gmt")]
        cases = [(f"{self.find(text, ':')} = 0", self.failure(text)), (self.either(named), "0")]
        for length in (6, 5, 3):  # as in +05:30, +0530 and +05
            ahead = f"{self.parsed(end(length, 3))} * {HOUR}"
            if length > 3:
                ahead += f" + {self.parsed(self.joined(end(length, 1), end(2, 2)))} * {MINUTE}"
            cases.append((f"{self.position(self.string('+-'), end(length, 1))} > 0", ahead))
        return self.first_of(cases, self.failure(text))

    def _of_half_day(self, hour: str, text: str) -> str:
        afternoon = self.when(f"{self.find(text, 'pm')} > 0", "12", "0")
        return f"({self.remainder(hour, 12)} + {afternoon})"

    def _padded(self, text: str, marks: Mapping[str, str]) -> str:
        for mark, by in marks.items():
            text = self.replaced(text, mark, by)
        return self.step("fields", text)

    def _field(self, padded: str, place: int) -> str:
        return self.call("trim", self.mid(padded, place * STRETCH + 1, STRETCH))

    def _digits(self, field: str) -> str:
        """An empty field is 0."""
        return self.parsed(self.joined(self.string("0"), field))
