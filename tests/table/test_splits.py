from dataclasses import replace

import numpy as np
import pytest
from sklearn import model_selection as selection

from fcs_hpc.errors import InputError
from fcs_hpc.table import dataset_from_arrays, make_folds, split_rows

ROWS = np.arange(60)


def dataset(y=ROWS * 0.5, groups=None, time=None, **arguments):
    X = np.arange(len(y))[:, None]
    made = dataset_from_arrays(
        X, y, groups=groups, **{"task": None, "drop_gaps": False, **arguments}
    )
    return replace(made, time=time)


def lists(pairs):
    return [[part.tolist() for part in pair] for pair in pairs]


def assert_partition(folds, rows):
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(rows))
    assert all(len(held) and sorted([*train, *held]) == list(range(rows)) for train, held in folds)


@pytest.mark.parametrize("rows", [10, 30, 101, 1030])
@pytest.mark.parametrize("size", [0.1, 0.2, 1 / 3, 0.55])
def test_the_split_is_scikit_learns(rows, size):
    for seed in (0, 29, 2**32 - 1):
        expected = selection.train_test_split(np.arange(rows), test_size=size, random_state=seed)
        assert lists([split_rows(dataset(np.arange(rows) / 2), size, seed)]) == lists([expected])


def test_no_test_rows():
    assert lists([split_rows(dataset(), 0, 0)]) == [[ROWS.tolist(), []]]


def test_folds_are_stratified_even_with_tiny_classes():
    y = np.repeat(["a", "b", "c", "d"], [40, 17, 2, 1])
    classes = dataset(y)
    train, _ = split_rows(classes, 0.2, 0)
    folds = make_folds(classes, train, 5, 0)
    assert_partition(folds, 48)
    counts = np.array([np.bincount(classes.target[train][held], minlength=4) for _, held in folds])
    assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1
    assert lists(folds) == lists(make_folds(classes, train, 5, 0))
    assert lists(folds) != lists(make_folds(classes, train, 5, 1))


@pytest.mark.parametrize("seed", range(10))
def test_groups_stay_whole(seed):
    groups = np.random.default_rng(seed).choice(list("abcdefghijkl"), 60)
    grouped = dataset(groups < "g" if seed % 2 else ROWS / 2, groups)
    train, test = split_rows(grouped, 0.2, seed)
    splitter = selection.GroupShuffleSplit(1, test_size=0.2, random_state=seed)
    assert lists([(train, test)]) == lists(splitter.split(ROWS, groups=groups))
    folds = make_folds(grouped, train, 3, seed)
    assert_partition(folds, len(train))
    assert all(not set(groups[train][a]) & set(groups[train][b]) for a, b in folds)
    assert all(len(set(grouped.target[train][held])) > 1 for _, held in folds)


def test_distinct_times_give_scikit_learns_folds():
    timed = dataset(time=ROWS * 1.0)
    train, test = split_rows(timed, 0.2, 0)
    assert test.tolist() == list(range(48, 60))
    assert lists(make_folds(timed, train, 4, 0)) == lists(selection.TimeSeriesSplit(4).split(train))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("grouped", [False, True])
def test_validation_is_always_on_later_rows(seed, grouped):
    random = np.random.default_rng(seed)
    groups = random.integers(15, size=60)
    time = groups + random.integers(3, size=60) * 1.0
    timed = dataset(groups=groups if grouped else None, time=time)
    train, test = split_rows(timed, 0.2, seed)
    folds = [(train[a], train[b]) for a, b in make_folds(timed, train, 4, seed)]
    for earlier, later in [(train, test), *folds]:
        assert time[earlier].max() < time[later].min()
        assert not (grouped and set(groups[earlier]) & set(groups[later]))


@pytest.mark.parametrize(
    "cv",
    [
        selection.KFold(3),
        selection.ShuffleSplit(2, random_state=0),
        selection.PredefinedSplit(ROWS % 3 - 1),
    ],
)
def test_what_scikit_learn_takes(cv):
    expected = lists(cv.split(ROWS))
    for form in (cv, cv.split(ROWS), expected):
        assert lists(make_folds(dataset(), ROWS, form, 0)) == expected


def test_a_splitter_gets_the_groups():
    cv = selection.LeaveOneGroupOut()
    assert lists(make_folds(dataset(groups=ROWS % 4), ROWS, cv, 0)) == lists(
        cv.split(ROWS, groups=ROWS % 4)
    )


def test_given_positions_follow_their_rows_when_some_are_dropped():
    gappy = dataset(np.where(ROWS % 59 == 0, np.nan, ROWS))
    ((train, held),) = make_folds(gappy, ROWS[:58], [(ROWS[:30], ROWS[30:])], 0)
    assert gappy.target[train].tolist() == list(range(1, 30))
    assert gappy.target[held].tolist() == list(range(30, 59))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: split_rows(dataset(), 1, 0), "--test-size"),
        (lambda: split_rows(dataset(), 0.99, 0), "Too few rows"),
        (lambda: split_rows(dataset(), 0.2, -1), "seed"),
        (lambda: split_rows(dataset(ROWS > 55, time=ROWS * 1.0), 0.2, 0), "constant"),
        (lambda: split_rows(dataset(time=ROWS * 0.0), 0.2, 0), "1 distinct time"),
        (lambda: make_folds(dataset(), ROWS, 1, 0), "at least 2"),
        (lambda: make_folds(dataset(), ROWS, 61, 0), "Too few rows"),
        (lambda: make_folds(dataset(groups=ROWS % 4), ROWS, 5, 0), "Too few groups"),
        (lambda: make_folds(dataset(), ROWS, "five", 0), "cv takes"),
        (lambda: make_folds(dataset(), ROWS, [], 0), "no folds"),
        (lambda: make_folds(dataset(), ROWS, [([0], [60])], 0), "cannot split"),
        (lambda: make_folds(dataset(), ROWS, selection.GroupKFold(), 0), "groups"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
