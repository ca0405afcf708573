"""Which category a cell belongs to, however a program has spelt it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, as_text, sorted_codes
from fcs_hpc.reading.numerals import plain_number
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import listed, quoted, tidy, worded

LARGEST_EXACT_INTEGER = 2**53
Meaning = float | str


def value_of(text: str) -> float | None:
    """The number that a library would have made of this text."""
    return {"false": 0.0, "true": 1.0}.get(text.strip().lower(), plain_number(text))


def meaning(text: str) -> Meaning:
    """The same for 1, 1.0, 01 and TRUE. A longer ID than a double holds stays text."""
    value = value_of(text)
    return value if value is not None and abs(value) < LARGEST_EXACT_INTEGER else tidy(text)


def by_meaning(known: Iterable[str]) -> dict[Meaning, str]:
    """The known categories that any spelling finds. Those that share a meaning need their own."""
    meanings = {text: meaning(text) for text in known}
    counts = Counter(meanings.values())
    return {key: text for text, key in meanings.items() if counts[key] == 1}


def recognised(cells: Cells, known: Collection[str]) -> tuple[Integers, list[str]]:
    """As `sorted_codes`, with each text as the known category that it spells, if any."""
    codes, seen = sorted_codes(cells)
    if strange := set(seen).difference(known):
        spelt = by_meaning(known)
        seen = [spelt.get(meaning(text), text) if text in strange else text for text in seen]
    return codes, seen


def merged(counts: Mapping[str, int]) -> Counter[str]:
    """With TRUE and True, or 1 and 1.0, under their commonest spelling.

    01 and 1, or 1.1 and 1.10, stay apart: a table that has both means two codes by them.
    """
    groups: dict[Meaning, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups.setdefault(meaning(text), []).append(text)
    result: Counter[str] = Counter()
    for texts in groups.values():
        alike = len(texts) > 1 and len({re.sub(r"\.0+$", "", tidy(t).lower()) for t in texts}) == 1
        for text in texts:
            result[texts[0] if alike else text] += counts[text]
    return result


def text_of_numbers(column: str, known: Iterable[str], numbers: Floats) -> Cells:
    """New rows whose categories all look like numbers ('01', '7') arrive as numbers."""
    spellings: dict[float | None, set[str]] = {}
    for category in known:
        spellings.setdefault(value_of(category), set()).add(category)
    distinct, codes = np.unique(numbers, return_inverse=True)
    texts: list[str | None] = []
    for number in distinct.tolist():
        matches = sorted(spellings.get(number, [as_text(number)]))
        if len(matches) > 1:
            raise InputError(
                f"In column {quoted(column)}, {as_text(number)} could be any of the "
                f"categories {listed(matches)}. Give the column as text "
                f"({worded('--categorical', 'the category dtype')})."
            )
        texts.append(None if math.isnan(number) else matches[0])
    return np.array(texts, dtype=object)[codes]
