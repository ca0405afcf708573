"""The test split and the folds.

They are written in NumPy because importing scikit-learn takes longer than a small run. They draw
from RandomState, as scikit-learn does, whose streams NumPy has promised never to change.
"""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.limits import FEWEST_ROWS
from fcs_hpc.table.dataset import Dataset
from fcs_hpc.types import Arrays, Floats, Folds, Integers
from fcs_hpc.wording import cause_of, counted, flag

DEFAULT_FOLDS = 5
SEED_LIMIT = 2**32


def split_rows(dataset: Dataset, test_size: float, seed: int) -> tuple[Integers, Integers]:
    """Training and test rows: as train_test_split, as GroupShuffleSplit, or the latest rows."""
    if not 0 <= test_size < 1:
        raise InputError(f"--test-size must be at least 0 and below 1, not {test_size}.")
    rows = np.arange(len(dataset.target))
    if test_size == 0:
        return rows, rows[:0]
    if dataset.time is not None:
        wanted = len(rows) - math.ceil(test_size * len(rows))
        ((train, test),) = _forward(dataset.time, dataset.groups, [wanted], "--test-size")
    elif dataset.groups is not None and dataset.grouped_by_copies:
        order = _random(seed).permutation(rows)
        held_out = _first_groups(dataset.groups, order, math.ceil(test_size * len(rows)))[order]
        train, test = order[~held_out], order[held_out]
    elif dataset.groups is not None:
        order = _random(seed).permutation(np.unique(dataset.groups))
        held_out = np.isin(dataset.groups, order[: math.ceil(test_size * len(order))])
        train, test = rows[~held_out], rows[held_out]
    else:
        test, train = np.split(_random(seed).permutation(rows), [math.ceil(test_size * len(rows))])
    if len(train) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: a test size of {test_size} leaves {len(train)} of {len(rows):,} for "
            f"training, and at least {FEWEST_ROWS} are needed. Lower --test-size."
        )
    if np.ptp(dataset.target[train]) == 0:
        raise InputError(
            "The target is constant in the training rows. Lower --test-size, or change --seed."
        )
    if dataset.response.event is not None and not dataset.response.event[train].any():
        raise InputError("No training row has an event. Lower --test-size, or change --seed.")
    return train, test


def make_folds(dataset: Dataset, train_rows: Integers, cv: Any, seed: int) -> Folds:
    """Positions within `train_rows`. `cv` is a count, or what scikit-learn's cv= takes."""
    if cv is not None and not isinstance(cv, Integral):
        return _given_folds(dataset, train_rows, cv)
    count, rows = DEFAULT_FOLDS if cv is None else int(cv), len(train_rows)
    if count < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {count}.")
    if rows < count:
        raise InputError(
            f"Too few rows: {counted(rows, 'training row')} cannot make {count} folds. "
            f"Add rows, or lower {flag('folds')}."
        )
    groups = None if dataset.groups is None else dataset.groups[train_rows]
    if dataset.time is not None:
        block = max(1, rows // (count + 1))
        cuts = [rows - block * remaining for remaining in range(count, 0, -1)]
        return _forward(dataset.time[train_rows], groups, cuts, "--folds")
    classes = np.zeros(rows, dtype=np.int64)
    if dataset.task == "classification":
        classes[:] = dataset.target[train_rows]
    elif dataset.response.event is not None:
        classes[:] = dataset.response.event[train_rows]
    if groups is None:
        fold_of = _deal_rows(classes, count, seed)
    elif dataset.grouped_by_copies and len(np.unique(groups)) >= count:
        _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
        fold_of = _deal_rows(classes[first], count, seed)[group_of]
    else:
        fold_of = _deal_groups(classes, groups, count, seed)
    return [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(count)]


def _random(seed: int) -> np.random.RandomState:
    if not 0 <= seed < SEED_LIMIT:
        raise InputError(f"The seed must lie between 0 and {SEED_LIMIT - 1}, not {seed}.")
    return np.random.RandomState(seed)


def _first_groups(groups: Integers, order: Integers, wanted: int) -> NDArray[np.bool_]:
    """Mark about `wanted` rows: whole groups, as their first rows come in `order`."""
    _, first, group_of, sizes = np.unique(groups, True, True, True)
    drawn = np.argsort(np.argsort(order)[first])
    before = np.cumsum(sizes[drawn]) - sizes[drawn]
    return np.isin(group_of, drawn[before < wanted])


def _deal_rows(classes: Integers, count: int, seed: int) -> Integers:
    """Deal the shuffled rows out like cards, one class after the other."""
    order = _random(seed).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    fold_of = np.empty_like(order)
    fold_of[order] = np.arange(len(order)) % count
    return fold_of


def _deal_groups(classes: Integers, groups: Integers, count: int, seed: int) -> Integers:
    """Give each group, largest first, to the fold that has the least of its classes."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < count:
        fix = f"Lower {flag('folds')}" if len(sizes) > 1 else "Use finer groups, or none"
        raise InputError(
            f"Too few groups: the training rows have {len(sizes)}, which cannot make {count} "
            f"folds. {fix}."
        )
    members = np.split(classes[np.argsort(group_of, kind="stable")], np.cumsum(sizes)[:-1])
    order = _random(seed).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    weights = 1 / np.maximum(np.bincount(classes), 1) ** 2
    held = np.zeros((count, len(weights)), dtype=np.int64)
    fold_of = np.empty_like(order)
    for group in order.tolist():
        brought = np.bincount(members[group], minlength=len(weights))
        crowding = (held * (brought * weights)).sum(axis=1)
        fold_of[group] = np.lexsort((held.sum(axis=1), crowding))[0]
        held[fold_of[group]] += brought
    return fold_of[group_of]


def _forward(time: Floats, groups: Integers | None, cuts: list[int], cause: str) -> Folds:
    """Cut the rows, in order of time, near `cuts`; each part validates all that came before it.

    Rows of one time stay together. So do the rows of a group, which counts from its first time.
    """
    start = time
    if groups is not None:
        first = np.full(groups.max() + 1, np.inf)
        np.minimum.at(first, groups, time)
        start = first[groups]
    moments, counts = np.unique(start, return_counts=True)
    if len(moments) <= len(cuts):
        subject = "rows have" if groups is None else "groups begin at"
        fix = f"Lower {cause}, or do without --time." if len(moments) > 2 else "Do without --time."
        raise InputError(
            f"The {subject} {counted(len(moments), 'distinct time')}, and {len(cuts) + 1} are "
            f"needed to validate on later rows. {fix}"
        )
    rows_before = np.cumsum(counts) - counts
    chosen = [0]
    for done, cut in enumerate(cuts):
        nearest = int(np.abs(rows_before - cut).argmin())
        chosen.append(min(max(nearest, chosen[-1] + 1), len(moments) - len(cuts) + done))
    begins = moments[chosen[1:]].tolist()
    return [
        (np.flatnonzero(time < begin), np.flatnonzero((start >= begin) & (start < end)))
        for begin, end in zip(begins, [*begins[1:], np.inf], strict=True)
    ]


def _given_folds(dataset: Dataset, train_rows: Integers, cv: Any) -> Folds:
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(
            f"cv takes a number of folds, a splitter, or (training, validation) pairs, not {cv!r}."
        )
    # Fixed positions count the caller's rows, of which some may have been dropped since.
    fixed = not hasattr(cv, "split") or hasattr(cv, "test_fold")
    given: Integers = np.arange(len(train_rows))
    dropped = 0
    if fixed and len(train_rows) == len(dataset.target):
        given, dropped = dataset.source_rows[train_rows], dataset.dropped_rows
    places = np.arange(len(np.unique(given)) + dropped)
    starts, counts = given.searchsorted(places), np.bincount(given, minlength=len(places))

    def positions(rows: Any) -> Integers:
        """A frequency may have repeated a row."""
        own = counts[rows := np.asarray(rows)]
        return np.repeat(starts[rows] - own.cumsum() + own, own) + np.arange(own.sum())

    try:
        if hasattr(cv, "split"):
            groups = None if dataset.grouped_by_copies else dataset.groups
            groups = None if groups is None else groups[train_rows]
            cv = cv.split(dataset.features.iloc[train_rows], dataset.target[train_rows], groups)
        folds = [(positions(a), positions(b)) for a, b in cv]
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(f"cv cannot split these rows: {cause_of(error)}.") from error
    if not folds or not all(len(train) and len(held) for train, held in folds):
        raise InputError(
            "cv gave no folds, or a fold without training or validation rows. "
            "A generator serves only once: pass a list."
        )
    return folds


def packed_folds(folds: Folds) -> Arrays:
    """Return them as two arrays, which workers can share."""
    parts = [part.astype(np.int32) for fold in folds for part in fold]
    return {"fold_rows": np.concatenate(parts), "fold_starts": np.cumsum([0, *map(len, parts)])}


def unpacked_folds(rows: Integers, starts: Integers) -> Folds:
    """`rows` has each fold's training rows, then its validation rows, from these `starts`."""
    parts = np.split(rows, starts[1:-1])
    return list(zip(parts[::2], parts[1::2], strict=True))
