import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

from fcs_hpc._core.paths import PATHS
from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.learners.kinds.nb import NaiveBayes
from fcs_hpc.learners.kinds.ols import LeastSquares
from fcs_hpc.losses import metrics
from fcs_hpc.table.response import Response
from tests import oracles

ROWS = 123


def make_folds(kind, rows):
    if kind == "bootstrap":
        rng = np.random.default_rng(0)
        return [(rng.integers(rows, size=rows), rng.integers(rows, size=9)) for _ in range(3)]
    splitters = {
        "blocks": KFold(5),
        "shuffled": KFold(4, shuffle=True, random_state=0),
        "time": TimeSeriesSplit(3),
        "overlapping": ShuffleSplit(6, train_size=0.6, test_size=0.3, random_state=0),
    }
    return list(splitters[kind].split(np.zeros(rows)))


FOLD_KINDS = ["blocks", "shuffled", "time", "overlapping", "bootstrap"]


def kernel_error(learner, columns, target, folds):
    classes = int(target.max()) + 1 if learner != "ols" else 0
    return CrossValidator(learner, target, classes, folds, columns[:, :-1].T).error(columns[:, -1])


def hard_cases():
    rng = np.random.default_rng(1)
    a, b, c = rng.normal(size=(3, ROWS))
    spike = np.where(np.arange(ROWS) == 0, 1.0, 0.0)
    return (a, b), {
        "plain": [a, b],
        "alone": [a],
        "large offset": [a + 1e9, b - 1e8],
        "near constant": [a, 1 + 1e-9 * b],
        "mixed units": [a * 1e-9, c * 1e9, b * 1e-7],
        "collinear candidate": [a, b, 2 * a - 3 * b + 1],
        "collinear earlier": [a, 2 * a + 5, b],
        "nearly collinear": [a, a + 1e-5 * b],
        "outlier in the candidate": [a, b + 1e9 * spike],
        "outlier earlier": [a + 1e9 * spike, b],
        "constant in one fold": [a, spike],
        "constant earlier in one fold": [spike * 0.1 + 0.3, b],
        "mostly zeros": [a, np.maximum(b - 1, 0)],
    }


@pytest.mark.parametrize("case", hard_cases()[1])
@pytest.mark.parametrize("kind", ["blocks", "shuffled"])
def test_hard_columns_equal_numpy(case, kind, vector_path):
    (a, b), cases = hard_cases()
    columns, folds = np.column_stack(cases[case]), make_folds(kind, ROWS)
    target = a + b + 0.3 * np.random.default_rng(2).normal(size=ROWS)
    expected = oracles.ols_error(columns, target, folds)
    assert kernel_error("ols", columns, target, folds) == pytest.approx(expected, rel=1e-6)
    classes = np.digitize(target, [-1, 0.5])
    expected = oracles.nb_error(columns, classes, folds)
    assert kernel_error("nb", columns, classes, folds) == pytest.approx(expected, abs=1e-12)


def test_a_perfect_fit_has_no_error_and_never_a_negative_one(vector_path):
    columns = np.random.default_rng(3).normal(size=(ROWS, 2))
    error = kernel_error("ols", columns, columns @ [2, -3] + 7, make_folds("blocks", ROWS))
    assert 0 <= error < 1e-25


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32 - 1),
    rows=st.integers(40, 200),
    width=st.integers(1, 7),
    classes=st.integers(2, 12),
    kind=st.sampled_from(FOLD_KINDS),
    in_order=st.booleans(),
)
def test_any_problem_equals_numpy_on_every_path(seed, rows, width, classes, kind, in_order):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(rows, width)) * 10.0 ** rng.integers(-3, 4, width)
    target = (columns / columns.std(axis=0)).sum(axis=1) + rng.normal(size=rows)
    labels = np.minimum(rng.geometric(0.3, rows) - 1, classes - 1)  # some are rare or absent
    labels, folds = np.sort(labels) if in_order else labels, make_folds(kind, rows)
    found = set()
    for path in PATHS:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("FCS_HPC_SIMD", path)
            ols = kernel_error("ols", columns, target, folds)
            bayes = (kernel_error(name, columns, labels, folds) for name in ("nb", "smooth_nb"))
            found.add((ols, *bayes))
    ((ols, nb, smooth),) = found
    assert smooth == pytest.approx(oracles.smooth_nb_error(columns, labels, folds), abs=1e-8)
    assert ols == pytest.approx(oracles.ols_error(columns, target, folds), rel=1e-8)
    assert nb == pytest.approx(oracles.nb_error(columns, labels, folds), abs=1e-12)


def test_final_least_squares_equals_scikit_learn_and_zeroes_collinear_columns():
    rng = np.random.default_rng(4)
    a, b, target = rng.normal(size=(3, 60))
    columns = np.column_stack([a * 1e6, np.full(60, 0.1), 3 * a + 1, b * 1e-6])
    model = LeastSquares().fit(columns, Response(target))
    plain = LinearRegression().fit(np.column_stack([a, b]), target)
    np.testing.assert_allclose(model.predict(columns), plain.predict(np.column_stack([a, b])))
    assert model.coef_[1] == model.coef_[2] == 0
    wide = rng.normal(size=(10, 30))
    np.testing.assert_allclose(LeastSquares().fit(wide, Response(a[:10])).predict(wide), a[:10])


def test_final_naive_bayes_and_the_metrics():
    rng = np.random.default_rng(5)
    columns, labels = rng.normal(size=(80, 3)), np.append(rng.integers(3, size=79), 3)
    predicted = NaiveBayes().fit(columns, labels).predict(columns + 0.1)
    scores = oracles.nb_scores(columns, labels, columns + 0.1)[1]
    np.testing.assert_array_equal(predicted, scores.argmax(axis=1))
    for actual, guess in ((labels, predicted), (labels[:4], np.array([3, 3, *labels[2:4]]))):
        assert metrics.macro_f1(actual, guess) == pytest.approx(oracles.macro_f1(actual, guess))
    assert metrics.r2(*columns.T[:2] * 1e200) == pytest.approx(r2_score(*columns.T[:2]))


@pytest.mark.parametrize("rows", [200, 500])
def test_least_squares_on_hundreds_of_columns_drops_those_that_repeat_earlier_ones(rows):
    rng = np.random.default_rng(0)
    columns, target = rng.normal(size=(rows, 300)), rng.normal(size=rows)
    repeats = [5, 127, 128, 140]
    for position in repeats:
        columns[:, position] = columns[:, position - 3] - 2 * columns[:, 0]
    model = LeastSquares().fit(columns, Response(target))
    with_ones = np.column_stack([columns, np.ones(rows)])
    expected = with_ones @ np.linalg.lstsq(with_ones, target)[0]
    assert not model.coef_[repeats].any()
    np.testing.assert_allclose(model.predict(columns), expected, atol=1e-8)
