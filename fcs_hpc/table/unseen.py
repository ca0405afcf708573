"""Categories in new rows that the training rows lacked."""

from __future__ import annotations

import difflib
from collections import Counter
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.table.encoding import Encoding
from fcs_hpc.table.spellings import value_of
from fcs_hpc.wording import MOST_LISTED, counted, quoted

if TYPE_CHECKING:
    from pandas import DataFrame

Unseen = Counter[tuple[str, str]]
"""The rows of each (column, category). Those of several parts of a table add up."""


def find_unseen(
    encoding: Encoding, frame: DataFrame
) -> tuple[dict[str, NDArray[np.bool_]], Unseen]:
    """Return a mask of such rows for each column whose categories matter, and their counts."""
    masks, unseen = {}, Unseen()
    items = [*{one.column: one for one in encoding.inputs if one.reads_categories}.values()]
    for item, (codes, seen) in zip(items, encoding.codes(frame, items), strict=True):
        known = set(encoding.known_in(item.column))
        masks[item.column] = np.array([*(text not in known for text in seen), False])[codes]
        for text, rows in zip(seen, np.bincount(codes + 1)[1:].tolist(), strict=True):
            if text not in known:
                unseen[item.column, text] += rows
    return masks, unseen


def unseen_warnings(encoding: Encoding, unseen: Unseen) -> list[str]:
    """One for each column."""
    by_column: dict[str, list[tuple[str, int]]] = {}
    for (column, text), rows in sorted(unseen.items(), key=lambda pair: (-pair[1], pair[0])):
        by_column.setdefault(column, []).append((text, rows))
    coded = {item.column for item in encoding.inputs if item.kind == "code"}
    warnings = []
    for column, found in by_column.items():
        known = encoding.known_in(column)
        named = [
            f"{quoted(text)} in {counted(rows, 'row')} (nearest known: "
            f"{quoted(_nearest(text, known))})"
            for text, rows in found[:MOST_LISTED]
        ]
        if rest := found[MOST_LISTED:]:
            named.append(f"and {len(rest):,} more in {counted(sum(n for _, n in rest), 'row')}")
        taken = "the commonest category" if column in coded else "none of the known ones"
        if any(item.name for item in encoding.inputs if item.column == column):
            taken = "a typical group"
        warnings.append(
            f"Unseen categories in {quoted(column)}, which count as {taken}: {'; '.join(named)}."
        )
    return warnings


def _nearest(text: str, known: tuple[str, ...]) -> str:
    """By value among numbers, and else by spelling."""
    numbers = {value: one for one in known if (value := value_of(one)) is not None}
    if numbers and (own := value_of(text)) is not None:
        return numbers[min(numbers, key=lambda value: abs(value - own))]
    folded = {one.casefold(): one for one in known}
    return folded[difflib.get_close_matches(text.casefold(), folded, n=1, cutoff=0)[0]]
