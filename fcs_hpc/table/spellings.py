"""Which category a cell belongs to, however a program has spelt it."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, as_text, sorted_codes
from fcs_hpc.reading.numerals import plain_number
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import listed, quoted, tidy, worded

LARGEST_EXACT_INTEGER = 2**53
FEWEST_IN_ANOTHER_CASE, LEAST_SHARE_IN_ANOTHER_CASE = 5, 0.15
"""With so many of a word's rows in a second letter case, as for 'Aa' and 'AA', the case counts."""
Meaning = float | str


def value_of(text: str) -> float | None:
    """The number that a library would have made of this text."""
    return {"false": 0.0, "true": 1.0}.get(text.strip().lower(), plain_number(text))


def folded(text: str) -> str:
    """Return the text without its letter case, outer spaces, no-break spaces and Unicode form."""
    return _spaced(tidy(text).casefold())


def _spaced(text: str) -> str:
    return tidy(text).replace("\xa0", " ")


def meaning(text: str) -> Meaning:
    """Return what is the same for 1, 1.0, 01 and TRUE, or for 'North' and ' north'.

    A longer ID than a double holds stays text.
    """
    value = value_of(text)
    return value if value is not None and abs(value) < LARGEST_EXACT_INTEGER else folded(text)


def by_meaning(known: Iterable[str]) -> dict[Meaning, str]:
    """The known categories that any spelling finds. Those that share a meaning need their own."""
    meanings = {text: meaning(text) for text in known}
    counts = Counter(meanings.values())
    return {key: text for text, key in meanings.items() if counts[key] == 1}


def recognised(cells: Cells, known: Collection[str]) -> tuple[Integers, list[str]]:
    """As `sorted_codes`, with each text as the known category that it spells, if any."""
    codes, seen = sorted_codes(cells)
    if strange := set(seen).difference(known):
        spelt, tidied = by_meaning(known), {tidy(one): one for one in known}
        found = {one: tidied.get(tidy(one), spelt.get(meaning(one), one)) for one in strange}
        seen = [found.get(text, text) for text in seen]
    return codes, seen


def subject_codes(cells: NDArray[Any]) -> tuple[Integers, list[Any]]:
    """As `sorted_codes`, with 'P01' and 'p01' as one: to join two subjects leaks nothing."""
    codes, values = sorted_codes(cells)
    if not (values and isinstance(values[0], str)):
        return codes, values
    first: dict[str, tuple[int, str]] = {}
    joined = [first.setdefault(folded(text), (len(first), text))[0] for text in values]
    return np.array([*joined, -1])[codes], [text for _, text in first.values()]


def merged(counts: Mapping[str, int]) -> Counter[str]:
    """Count the spellings of one category, such as 'North' and 'north', under the commonest.

    01 and 1, or 1.1 and 1.10, stay apart: a table that has both means two codes by them. So do
    letter cases that are both in common use.
    """
    groups: dict[Meaning, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        groups.setdefault(meaning(text), []).append(text)
    result: Counter[str] = Counter()
    for key, texts in groups.items():
        if isinstance(key, float):
            kinds = [re.sub(r"\.0+$", "", folded(text)) for text in texts]
            kinds = kinds if len(set(kinds)) == 1 else texts
        else:
            kinds = [*map(_spaced, texts)]
            if not _case_counts(kinds, [counts[text] for text in texts]):
                kinds = [key] * len(texts)
        for text, kind in zip(texts, kinds, strict=True):
            result[texts[kinds.index(kind)]] += counts[text]
    return result


def _case_counts(cases: Sequence[str], rows: Sequence[int]) -> bool:
    by_case: Counter[str] = Counter()
    for case, count in zip(cases, rows, strict=True):
        by_case[case] += count
    second = sorted([0, *by_case.values()])[-2]
    return second >= max(FEWEST_IN_ANOTHER_CASE, LEAST_SHARE_IN_ANOTHER_CASE * sum(rows))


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
