"""The forest's kernel against scikit-learn's trees and forests."""

import threading
from itertools import combinations, product

import numpy as np
import pytest
import sklearn
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fcs_hpc._core.paths import PATHS
from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.learners.base import LearnerSetup
from fcs_hpc.learners.kinds.rf import LEARNER, settings

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def setup_of(x, classes, seed=0, **options):
    defaults = {name: option.default for name, option in LEARNER.options.items()}
    return LearnerSetup(
        "classification" if classes else "regression", len(x), defaults | options, seed
    )


def validator(x, y, classes, folds, seed=0, stop=None, **options):
    kernel_options = LEARNER.kernel_options(setup_of(x, classes, **options))
    return CrossValidator("rf", y, classes, folds, x[:-1], kernel_options, seed, stop)


def native(x, y, classes, folds, seed=0, **options):
    return validator(x, y, classes, folds, seed, **options).predict(x[-1])


def table(rows, columns, classes, seed=0, levels=None):
    """Columns, optionally of few values, and a noisy target that depends on all of them."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(columns, rows))
    y = np.sin(2 * x[0]) + x.sum(axis=0) / columns + rng.normal(size=rows) / 3
    if levels:
        x = np.round(x * levels / 4) / 10
    if classes:
        y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes))
    return x, y


def folds_of(rows, count=3):
    return list(KFold(count, shuffle=True, random_state=0).split(np.arange(rows)))


def scramble(x):
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return x ^ x >> np.uint64(31)


def bootstrap(rows, fold, tree):
    """The weights that the kernel draws from seed 0."""
    key = np.zeros(1, np.uint64)
    for part in (fold, tree, 0):
        key = scramble(scramble(key + GOLDEN) + np.uint64(part))
    words = scramble(key + GOLDEN * np.arange(1, rows + 1, dtype=np.uint64))
    return np.bincount([word * rows >> 64 for word in words.tolist()], minlength=rows)


def library_trees(x, y, classes, folds, **options):
    """What scikit-learn's trees predict from the kernel's bootstraps."""
    chosen = settings(setup_of(x, classes, **options))
    trees = chosen.pop("n_estimators")
    predictions = []
    for fold, (train, valid) in enumerate(folds):
        train, valid = np.sort(train), np.sort(valid)
        votes = np.zeros((len(valid), max(classes, 1)))
        for tree in range(trees):
            kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
            model = kind(**chosen, random_state=tree)
            model.fit(x.T[train], y[train], sample_weight=bootstrap(len(train), fold, tree))
            if classes:
                votes[:, model.classes_] += model.predict_proba(x.T[valid])
            else:
                votes[:, 0] += model.predict(x.T[valid])
        predictions.append(votes.argmax(axis=1) if classes else votes[:, 0] / trees)
    return np.concatenate(predictions)


def agreement(x, y, classes, folds, **options):
    """The share of predictions that are those of scikit-learn's trees."""
    ours = native(x, y, classes, folds, **options)
    theirs = library_trees(x, y, classes, folds, **options)
    return np.mean(np.abs(ours - theirs) <= 1e-5 * np.ptp(y))


@pytest.mark.parametrize("levels", [None, 5, 100])
@pytest.mark.parametrize("classes", [0, 2, 3, 40])
def test_one_column_gives_the_library_trees(classes, levels):
    x, y = table(600, 1, classes, levels=levels)
    assert agreement(x, y, classes, folds_of(600, 2), n_estimators=11) >= 0.995


@pytest.mark.parametrize("classes", [0, 2, 5])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 1},
        {"max_depth": 4},
        {"min_samples_split": 25},
        {"min_samples_split": 10_000},
        {"min_samples_leaf": 7},
        {"min_samples_leaf": 2**31 - 1},
    ],
    ids=str,
)
def test_options_give_the_library_trees(classes, options):
    x, y = table(400, 1, classes, levels=200)
    assert agreement(x, y, classes, folds_of(400), n_estimators=1, **options) > 0.99


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_the_best_column_is_chosen(classes):
    """In smaller nodes columns often gain the same, and then chance decides."""
    x, y = table(1500, 4, classes, levels=200)
    options = {"n_estimators": 1, "max_features": 4, "min_samples_split": 24}
    assert agreement(x, y, classes, folds_of(1500), **options) > 0.98


@pytest.mark.parametrize("classes", [0, 2, 6])
def test_small_nodes_give_the_library_trees(classes):
    """A column and a copy of it allow the same splits, whichever is drawn."""
    x, y = table(500, 1, classes, levels=300)
    x = np.vstack([x, np.ones(500), 4 * x])
    options = {"n_estimators": 9, "min_samples_split": 4}
    assert agreement(x, y, classes, folds_of(500), **options) > 0.98


@pytest.mark.skipif(
    tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 8),
    reason="scikit-learn 1.6 and 1.7 split values that are closer than its threshold of 1e-7",
)
@pytest.mark.parametrize("scale", [1e-30, 1e-5, 1e37])
@pytest.mark.parametrize("classes", [0, 3])
def test_values_are_tied_as_in_the_library(classes, scale):
    x, y = table(500, 1, classes)
    assert agreement(x * scale, y, classes, folds_of(500), n_estimators=3) > 0.98


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_the_target_can_have_any_units(scale, offset):
    x, y = table(200, 2, 0)
    y, folds = np.round(y * 1000), folds_of(200)
    moved = native(x, y * scale + offset, 0, folds)
    assert np.median(np.abs((moved - offset) / scale - native(x, y, 0, folds))) < 1


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_any_folds_work(classes):
    x, y = table(300, 1, classes, levels=100)
    rows = np.arange(300)
    folds = [
        (rows[:1], rows),
        (rows[:20], rows),
        (np.repeat(rows[:100], 2), np.repeat(rows[90:120], 3)),
        (rows[y > y.min()], rows[:1]),
    ]
    assert agreement(x, y, classes, folds, n_estimators=5) > 0.99


@pytest.mark.parametrize("classes", [0, 3])
def test_half_a_million_rows(classes):
    """Too many for ranks to fit in the keys."""
    x, y = table(500_000, 2, classes)
    folds = [(np.arange(499_000), np.arange(499_000, 500_000))]
    assert agreement(x, y, classes, folds, n_estimators=1, max_features=2, max_depth=2) > 0.99


@pytest.mark.parametrize(("classes", "columns"), [(0, 2), (0, 5), (2, 3), (5, 4), (3, 70)])
def test_as_close_to_the_library_as_its_seeds_are(classes, columns):
    x, y = table(900, columns, classes, levels=40)
    ((train, valid),) = folds = [(np.arange(250), np.arange(250, 900))]
    library = [
        LEARNER.model(setup_of(x, classes, seed)).fit(x.T[train], y[train]).predict(x.T[valid])
        for seed in range(3)
    ]

    def gap(pairs):
        return np.mean([a != b if classes else np.abs(a - b) for a, b in pairs])

    ours = [native(x, y, classes, folds, seed) for seed in range(4)]
    assert gap(product(ours, library)) == pytest.approx(gap(combinations(library, 2)), rel=0.2)


def test_bootstraps_that_are_too_many_to_keep_are_the_same():
    x, y = table(20_000, 1, 0)
    fold = (np.arange(20_000), np.arange(5))
    # Without a split a tree is cheap, yet its mean tells the bootstrap.
    options = {"n_estimators": 64, "min_samples_split": 10**6}
    kept = native(x, y, 0, [fold], **options)
    assert np.array_equal(native(x, y, 0, [fold] * 27, **options)[:5], kept)


def random_problem(seed):
    rng = np.random.default_rng(seed)
    rows, classes = rng.choice([4, 30, 70, 400]), rng.choice([0, 0, 1, 2, 3, 9])
    x, y = table(rows, rng.integers(1, 7), classes, seed, rng.choice([0, 3, 50]))
    options = {
        "n_estimators": rng.integers(1, 20),
        "max_depth": rng.choice([None, None, 6]),
        "min_samples_leaf": rng.choice([1, 1, 1, 3]),
    }
    y = y.astype(int) if classes or seed % 3 == 0 else y
    return (x * rng.choice([1, 1e-6]), y, int(classes), folds_of(rows), seed), options


@pytest.mark.parametrize("seed", range(60))
def test_a_result_depends_on_neither_path_nor_history(seed, monkeypatch):
    problem, options = random_problem(seed)
    candidate = problem[0][-1]
    expected = native(*problem, **options)
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        used = validator(*problem, **options)
        used.predict(np.cos(np.arange(len(candidate))))
        assert used.predict(candidate).tobytes() == expected.tobytes()


@pytest.mark.parametrize("train", [1024, 1025, 2048, 2049])
def test_paths_agree_where_sets_of_rows_change_their_size(train, monkeypatch):
    x, y = table(train + 300, 3, 0, levels=200)
    folds, predictions = [np.split(np.arange(len(y)), [train])], set()
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        predictions.add(native(x, y, 0, folds, n_estimators=10).tobytes())
    assert len(predictions) == 1


@pytest.mark.parametrize("classes", [0, 3])
def test_validation_targets_are_not_seen(classes):
    x, y = table(300, 3, classes)
    ((_, valid),) = folds = folds_of(300)[:1]
    other = y.copy()
    other[valid] = 0 if classes else 1e6
    assert np.array_equal(native(x, y, classes, folds), native(x, other, classes, folds))


def test_a_stop_cuts_a_call_short():
    """Left alone, the call would take hours."""
    x, y = table(50_000, 3, 0)
    stop = np.zeros(1, np.int32)
    endless = validator(x, y, 0, folds_of(50_000), stop=stop, n_estimators=100_000)
    call = threading.Thread(target=endless.error, args=(x[-1],), daemon=True)
    call.start()
    call.join(0.05)
    assert call.is_alive()
    stop[0] = 1
    call.join(60)
    assert not call.is_alive()


@pytest.mark.parametrize(
    ("classes", "split", "tried"), [(0, 6, [1, 1, 1, 2, 2, 4]), (3, 2, [1, 1, 1, 2, 2, 3])]
)
def test_the_model_has_the_settings_of_the_study(classes, split, tried):
    models = [LEARNER.model(setup_of(range(p), classes, 2**63)) for p in (1, 2, 3, 4, 5, 9)]
    assert [model.max_features for model in models] == tried
    assert {(m.n_estimators, m.min_samples_split, m.n_jobs) for m in models} == {(100, split, 1)}
    assert LEARNER.model(setup_of(range(2), classes, max_features=5.0)).max_features == 2
