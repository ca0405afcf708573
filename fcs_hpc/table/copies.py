"""Rows that are copies of each other, as opposed to rows that are equal by chance."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.reading.frames import Parts, sorted_codes
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import Remarks, counted

FEWEST_TO_SPLIT = 10
"""Fewer distinct rows are the points of a design, and fewer groups cannot fill all folds."""
FEWEST_TO_COUNT_TWINS = 50
"""Among fewer distinct rows, columns that go together explain any number of twins."""
FEWEST_TO_PASS_LABELS = 4
"""Among so many columns, one that only labels the rows is not what the target depends on."""
NEGLIGIBLE = 1e-20
MOST_EXPECTED = 0.02
"""A row of which chance would give more twins than this may well have some."""
FALSE_DISCOVERIES = 0.02
"""The most that chance may be expected to contribute to the rows that count as copied."""
UNLIKELY = 1e-3
"""The most chance that any row of the table has as many twins as one that counts as copied."""
LEAST_SHARE = 0.2
"""Chance is estimated roughly. Where it explains nearly all equal rows, it explains the rest."""


def with_copies(
    groups: Integers | None, features: Parts, responses: Sequence[NDArray[Any]], remarks: Remarks
) -> Integers | None:
    """Return groups in which each row has its copies.

    Given groups that share one are joined. If too few would be left, the copy alone moves.
    """
    if (copies := _copy_groups(features, responses)) is None:
        return groups
    if groups is None:
        count = counted(len(copies) - copies.max() - 1, "row")
        remarks.notes.append(f"Validation keeps copies with their originals: {count}.")
        return copies
    from scipy.sparse import coo_array, csgraph

    original, before = np.unique(copies, return_index=True)[1][copies], groups.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, groups[original])), (before, before))
    after, joined = csgraph.connected_components(links, directed=False)
    if after < min(before, FEWEST_TO_SPLIT):
        remarks.notes.append("A copy of another group's row counts as a row of that group.")
        return _codes(groups[original]) if np.ptp(groups[original]) else copies
    if after < before:
        remarks.notes.append(f"Groups that share copies of a row count as one: {after:,} are left.")
    return _codes(joined[groups])


def _copy_groups(features: Parts, responses: Sequence[NDArray[Any]]) -> Integers | None:
    """Number the rows so that only copies share a number. Returns None if there are no copies.

    Equal rows are common among a few discrete columns. They are then a fair sample, and to keep
    them together would hide from each fold just the cases that it is scored on.
    """

    def columns() -> Iterator[NDArray[Any]]:
        yield from responses
        for position in range(len(features.names)):
            cells = features.texts.get(position, features.numbers[:, position])
            if len(features.names) < FEWEST_TO_PASS_LABELS or not _labels_rows(cells):
                yield cells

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
    if len(distinct) < FEWEST_TO_SPLIT:
        return None
    sizes = _counts(first_of)
    expected = _expected_twins(columns(), len(responses), sizes)[distinct]
    # The longest run of the least likely rows in which chance explains few of the twins.
    levels, level_of = np.unique(expected, return_inverse=True)
    by_chance = np.bincount(level_of, expected).cumsum()
    found = np.bincount(level_of, sizes[distinct] > 1).cumsum()
    clear = levels[(levels <= MOST_EXPECTED) & (by_chance <= FALSE_DISCOVERIES * found)]
    twins = sizes[distinct] - 1
    is_copied = (expected <= clear.max(initial=-1)) & (twins > 0)
    if len(distinct) >= FEWEST_TO_COUNT_TWINS:
        # Chance may explain one twin, but not many, as after oversampling, nor one for every row.
        log_factorials = np.log(np.arange(twins.max() + 1).clip(1)).cumsum()
        log_chance = twins * np.log(expected.clip(NEGLIGIBLE)) - log_factorials[twins]
        is_copied |= (expected < 1) & (twins > 1) & (log_chance < np.log(UNLIKELY / len(twins)))
        is_copied |= twins.all() and np.median(expected) < 1
    copied = distinct[is_copied]
    if len(copied) < LEAST_SHARE * found[-1]:
        return None
    return _codes(np.where(np.isin(first_of, copied), first_of, rows))


def _labels_rows(cells: NDArray[Any]) -> bool:
    """Whether a column counts the rows or gives each its own text, as it would a copy too."""
    is_label = cells.dtype == object or np.ptp(cells) == len(cells) - 1
    return bool(is_label) and len(set(cells.tolist())) == len(cells)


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
