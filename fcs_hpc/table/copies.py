"""Rows that are copies of each other, as opposed to rows that are equal by chance."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.reading.frames import Parts, sorted_codes
from fcs_hpc.types import Floats, Integers

FEWEST_DISTINCT_ROWS = 10
"""Fewer are the points of a design, and too few to split."""
NEGLIGIBLE = 1e-20
MOST_EXPECTED = 0.02
"""A row of which chance would give more twins than this may well have some."""
FALSE_DISCOVERIES = 0.02
"""The most that chance may be expected to contribute to the rows that count as copied."""
LEAST_SHARE = 0.2
"""Chance is estimated roughly. Where it explains nearly all equal rows, it explains the rest."""


def copy_groups(features: Parts, responses: Sequence[NDArray[Any]]) -> Integers | None:
    """Number the rows so that only copies share a number. Returns None if there are no copies.

    Equal rows are common among a few discrete columns. They are then a fair sample, and to keep
    them together would hide from each fold just the cases that it is scored on.
    """

    def columns() -> Iterator[NDArray[Any]]:
        yield from responses
        for position in range(len(features.names)):
            yield features.texts.get(position, features.numbers[:, position])

    rows = np.arange(len(features.numbers))
    twins: Integers = rows
    key: Integers = np.zeros_like(rows)
    for cells in columns():  # most tables have no equal rows, which a column or two show
        key = _joined(key, _codes(cells[twins]))
        shared = _counts(key) > 1
        if not shared.any():
            return None
        twins, key = twins[shared], key[shared]
    first_of = rows.copy()
    _, first, position = np.unique(key, return_index=True, return_inverse=True)
    first_of[twins] = twins[first][position]
    distinct = np.flatnonzero(first_of == rows)
    if len(distinct) < FEWEST_DISTINCT_ROWS:
        return None
    sizes = _counts(first_of)
    expected = _expected_twins(columns(), len(responses), sizes)[distinct]
    # The longest run of the least likely rows in which chance explains few of the twins.
    levels, level_of = np.unique(expected, return_inverse=True)
    by_chance = np.bincount(level_of, expected).cumsum()
    found = np.bincount(level_of, sizes[distinct] > 1).cumsum()
    clear = levels[(levels <= MOST_EXPECTED) & (by_chance <= FALSE_DISCOVERIES * found)]
    copied = distinct[(expected <= clear.max(initial=-1)) & (sizes[distinct] > 1)]
    if len(copied) < LEAST_SHARE * found[-1]:
        return None
    return _codes(np.where(np.isin(first_of, copied), first_of, rows))


def _expected_twins(columns: Iterator[NDArray[Any]], responses: int, sizes: Integers) -> Floats:
    """Estimate how many twins each row would have by chance, from the rows that are not its own.

    It is n times the product of the shares of rows that agree with it in each part. The parts are
    the single columns or, to allow for columns that go together, two halves of them. The largest
    estimate counts.
    """
    rows = len(sizes)
    singly = np.full(rows, float(rows))
    halves = np.zeros((2, 2, rows), np.int64)
    for number, cells in enumerate(columns):
        codes = _codes(cells)
        singly *= (_counts(codes) - sizes + 0.5) / rows
        for cut, side in enumerate((number % 2, int(number < responses))):
            halves[cut, side] = _joined(halves[cut, side], codes)
        if singly.max() < NEGLIGIBLE:  # the rest of a wide table would add nothing
            break
    jointly = [(_counts(a) - sizes) * (_counts(b) - sizes) / rows for a, b in halves]
    return np.asarray(np.max([singly, *jointly], axis=0))


def _codes(cells: NDArray[Any]) -> Integers:
    """Number the distinct cells from 0. All gaps are one value."""
    if cells.dtype == object:
        return sorted_codes(cells)[0] + 1
    return np.unique(cells, return_inverse=True)[1]


def _joined(a: Integers, b: Integers) -> Integers:
    return _codes(a * (b.max() + 1) + b)


def _counts(codes: Integers) -> Integers:
    return np.bincount(codes)[codes]
