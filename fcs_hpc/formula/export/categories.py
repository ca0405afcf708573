"""A column's categories as the tables in which an export looks up a cell."""

import math
import re
import unicodedata
from contextlib import suppress
from typing import Literal, NamedTuple, Self

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.numerals import GAPS
from fcs_hpc.table import Encoding
from fcs_hpc.table.dates import date_text
from fcs_hpc.table.spellings import by_meaning, meaning
from fcs_hpc.table.times import ZONED, readings
from fcs_hpc.wording import tidy

SPACES = " \t\xa0\u2002\u2003\u2007\u2009\u202f\u3000"
"""What SQL, C and the workbook take off both ends of a cell."""
FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")


class Categories(NamedTuple):
    """A cell's position is that in `names`, or else `gap`, or else one more for any other."""

    names: tuple[str, ...]
    exact: dict[str, int]
    """The marks of gaps, and the categories that only their own spelling finds."""
    words: dict[str, int]
    """The other categories, which any letter case finds."""
    numbers: dict[float, int]
    """Those that any spelling of a number or of a truth value finds."""
    dates: dict[float, int]
    """Those that a loader may make dates of, by their seconds since 1970."""
    needs_text: bool
    """Whether two are the same number, as '1.1' and '1.10' are."""

    @classmethod
    def of(cls, encoding: Encoding, column: str, tells_unseen: bool) -> Self:
        known = encoding.known_in(column)
        told = {*encoding.categories(column), *(GAPS | {"None"}).intersection(known)}
        names = tuple(name for name in known if tells_unseen or name in told)
        position, unique = {name: at for at, name in enumerate(names)}, by_meaning(known)
        free = [name for name in unique.values() if name in position]
        gaps = GAPS.difference(known).union(encoding.layout.missing)
        shared = [name for name in names if meaning(name) not in unique]
        return cls(
            names,
            {tidy(name): position[name] for name in shared}
            | dict.fromkeys(sorted(gaps), len(names)),
            {tidy(name): position[name] for name in free},
            {key: position[name] for name in free if isinstance(key := meaning(name), float)},
            {at: position[name] for name, at in _dates(known).items() if name in position},
            any(isinstance(meaning(name), float) for name in shared),
        )

    @property
    def gap(self) -> int:
        return len(self.names)

    @property
    def unseen(self) -> int:
        return len(self.names) + 1

    def in_each_form(self) -> dict[str, int]:
        """Return `exact` for a language that cannot normalise Unicode."""
        return {
            unicodedata.normalize(form, text): at
            for text, at in self.exact.items()
            for form in FORMS
        }

    def in_lower_case(self) -> dict[str, int]:
        """Return what `words` and `numbers` find, for a language that lowers only ASCII or all."""
        spellings = {
            lower(unicodedata.normalize(form, case(text).replace(*spaces))): at
            for text, at in self.with_other_spellings().items()
            for case in (str, str.lower, str.upper, str.title, str.capitalize)
            for form in FORMS
            for lower in (str.lower, _lower_ascii)
            for spaces in (("", ""), ("\xa0", " "), (" ", "\xa0"))
        }
        truths = {"false": 0.0, "true": 1.0}
        return spellings | {w: self.numbers[v] for w, v in truths.items() if v in self.numbers}

    def with_other_spellings(self) -> dict[str, int]:
        """Return `words`, also as they are written once a loader has made numbers or times."""
        others = {as_text(number): at for number, at in self.numbers.items()}
        for seconds, at in self.dates.items():
            text = date_text(seconds)
            others |= {text: at, f"{text} 00:00:00"[:19]: at}
        for text, at in self.words.items():
            if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text):
                others[":".join(part.zfill(2) for part in f"{text}:00".split(":")[:3])] = at
        return others | self.words


def _dates(known: tuple[str, ...]) -> dict[str, float]:
    with suppress(InputError):  # only some are dates
        found = readings(known, "", None)
        if len(found) == 1 and ZONED not in next(iter(found)):
            return dict(zip(known, map(math.floor, *found.values()), strict=True))
    return {}


def _lower_ascii(text: str) -> str:
    return re.sub("[A-Z]+", lambda letters: letters[0].lower(), text)
