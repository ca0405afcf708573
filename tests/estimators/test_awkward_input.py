import numpy as np
import pandas as pd
import pyarrow
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from fcs_hpc import FeatureConstructor, FormulaClassifier, FormulaRegressor, InputError
from tests.estimators.common import SMALL, classes, table
from tests.outputs.common import ODD_NAMES

FEW = {"evaluations": 60, "population": 20, "islands": 1}


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "form",
    [
        read_only,
        np.asfortranarray,
        lambda X: X.astype(np.int8),
        lambda X: X.astype(np.float32),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: np.repeat(np.repeat(X, 2, 0), 2, 1)[::2, ::2],
        lambda X: X.tolist(),
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pd.DataFrame(X).convert_dtypes(dtype_backend="pyarrow"),
    ],
)
def test_every_form_of_an_array_gives_the_same_result(form):
    X, y = table()
    X, y = (X.to_numpy() * 20).round(), read_only(y.to_numpy())
    model, given = FormulaRegressor(max_terms=2, learner="ols", cv=2), form(X)
    plain, fitted = clone(model).fit(X, y), model.fit(given, y)
    assert fitted.formulas_ == plain.formulas_
    assert_array_equal(fitted.predict(given), plain.predict(X))
    assert_array_equal(np.asarray(given, dtype=float), X)


@pytest.mark.parametrize("dtype", [object, "str", "string", "category"])
def test_text_columns_of_any_type_with_gaps_and_unseen_categories(dtype):
    X, y = table()
    site = np.where(X["c"] > 2, "north", "south")
    X = X.assign(c=pd.Series(site, dtype=dtype).mask(X.index == 5))
    fitted = FeatureConstructor(1, **SMALL).fit(X, 100 * (site == "north") + y / 100)
    assert '[c == "' in fitted.formulas_[0]
    new = pd.DataFrame({"a": 2.0, "b": 2.0, "c": pd.Series([None, "north", "east"], dtype=dtype)})
    gap, north, unseen = fitted.transform(new)[:, 0]
    assert gap == north
    assert np.isfinite(unseen)


@pytest.mark.parametrize(
    "names",
    [
        ODD_NAMES[:5],
        ODD_NAMES[5:10],
        [" a", "a ", "a"],
        range(3),
        [7, 2, "x0"],
        [("a", 1), ("a", 2), ("b", 1)],
    ],
    ids=str,
)
def test_columns_are_found_by_name_in_any_order(names):
    X, y = table(names=names)
    fitted = FeatureConstructor(4, max_nodes=3, cv=2).fit(X, y)
    shuffled = X.iloc[:, ::-1].copy()
    shuffled.insert(0, 99, [[row] for row in range(len(X))])
    assert_array_equal(fitted.transform(shuffled), fitted.transform(X))
    assert fitted.cv_errors_[-1] < y.var() / 4


def test_two_columns_with_one_name():
    X, y = table(names="aab")
    fitted = FeatureConstructor(**SMALL).fit(X, y)
    assert "a_2" in " ".join(fitted.formulas_)
    assert_array_equal(fitted.transform(X.iloc[:, [2, 0, 1]]), fitted.transform(X))


def test_other_tables_with_names_are_matched_by_name_too():
    X, y = table()
    fitted, turned = FeatureConstructor(**SMALL).fit(X, y), X[["c", "b", "a"]]
    for other in (turned.to_dict("list"), turned.to_records(), pyarrow.table(turned)):
        assert_array_equal(fitted.transform(other), fitted.transform(X))


def test_a_lacking_column_is_named_and_an_array_goes_by_position():
    X, y = table()
    X.insert(0, "empty", np.nan)
    fitted = FeatureConstructor(**SMALL).fit(X, y)
    with pytest.raises(InputError, match=r"lack the column 'a'\. Did you mean 'A'"):
        fitted.transform(X.rename(columns={"a": "A"}))
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        assert_array_equal(fitted.transform(X.to_numpy()), fitted.transform(X))
    assert not hasattr(fitted.fit(X.to_numpy(), y), "feature_names_in_")
    assert fitted.transform(X.to_numpy()[:0]).shape == (0, 2)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["hid", "hId", "größe"]),
        np.array(["1", "01", "10"], dtype=object),
        np.array([10, -1, 2], dtype=np.int8),
        np.array([True, False]),
        np.array([0.5, 2], dtype=np.float32),
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[D]"),
    ],
    ids=str,
)
def test_labels_keep_their_case_and_type(labels):
    X, y = table()
    y = labels[classes(y, range(len(labels)))]
    fitted = FormulaClassifier(**SMALL).fit(X, y)
    assert_array_equal(fitted.classes_, np.unique(y), strict=True)
    assert (fitted.predict(X) == y).mean() > 0.7


@pytest.mark.parametrize("learner", ["nb", "svm", "rf", "xgb"])
@pytest.mark.parametrize("backend", ["native", "library"])
def test_a_class_with_one_row_and_a_class_absent_from_folds(learner, backend):
    X, y = table(40)
    y = classes(y, ("b", "d"))
    y[:3] = ["a", "c", "c"]
    options = {"n_estimators": 5} if learner in ("rf", "xgb") else None
    model = FormulaClassifier(1, learner=learner, learner_options=options, backend=backend, **FEW)
    with pytest.warns(UserWarning, match="class with one row"):
        model.set_params(evaluations=20).fit(X, y)
    assert model.classes_.tolist() == list("abcd")
    assert model.score(X, y) > 0.6


def test_one_column():
    x = np.linspace(-2, 2, 60)[:, None]
    assert FormulaRegressor(**SMALL).fit(x, x[:, 0] ** 2).score(x / 2, x[:, 0] ** 2 / 4) > 0.99


def test_more_features_than_exist():
    X = np.arange(40)[:, None] % 2
    y = X[:, 0] + np.linspace(0, 1, 40)
    with pytest.warns(UserWarning, match="Found only"):
        fitted = FeatureConstructor(100, height=1, **FEW).set_params(evaluations=3).fit(X, y)
    values = fitted.transform(X)
    assert values.shape[1] == len(fitted.get_feature_names_out()) == len(fitted.sizes_) < 100
    assert len(np.unique(values, axis=1).T) == values.shape[1]


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize("learner", ["ols", "nb", "svm", "rf", "xgb"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_exp_of_up_to_99_and_rows_far_outside_stay_finite(learner, preset):
    x = np.random.default_rng(0).permutation(100).astype(float)
    X, y = np.column_stack([x, x % 7]), np.exp(x / 20)
    kind, y = (FormulaClassifier, classes(y)) if learner == "nb" else (FormulaRegressor, y)
    fitted = kind(learner=learner, preset=preset, **FEW).fit(X, y)
    far = np.array([[1e3, 1e3], [-1e39, 1e39], [1e160, 0], [1.7e308, -1.7e308], [0, 0]])
    assert np.isfinite(fitted.cv_errors_).all()
    assert np.isfinite(fitted.predict_proba(far) if learner == "nb" else fitted.predict(far)).all()


def test_rows_without_a_target_are_left_out_with_a_warning():
    X, y = table()
    with pytest.warns(UserWarning, match="leaves out 8 of the rows"):
        values = FeatureConstructor(**SMALL).fit_transform(X, y.mask(y.index < 8))
    assert_allclose(values, FeatureConstructor(**SMALL).fit(X[8:], y[8:]).transform(X))
