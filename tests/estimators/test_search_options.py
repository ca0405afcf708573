import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from fcs_hpc import FeatureConstructor, FormulaClassifier, FormulaRegressor, InputError
from tests.estimators.common import SMALL, classes, table
from tests.oracles import evaluate_text, ols_error
from tests.outputs.common import ODD_NAMES, by_sqlite, select


def messy():
    X, y = table()
    site = np.where(np.arange(80) % 3, "north", "south")
    X = X.assign(site=site, f1=X["c"].mask(X.index == 5) ** 2)
    return X, y + 5 * (site == "north")


def test_max_nodes_and_functions_bound_every_formula():
    fitted = FeatureConstructor(max_nodes=3, functions=["add", "div"]).fit(*table())
    for formulas in [fitted.formulas_, *fitted.front_["formulas"]]:
        assert all(re.fullmatch(r"[-\w.]+( [-+/] [-\w.]+)?", text) for text in formulas)
    assert max(fitted.sizes_) == 3


def test_a_fixed_formula_comes_first_and_a_start_is_not_lost():
    X, y = table()
    assert FeatureConstructor(fix="a/c", **SMALL).fit(X, y).formulas_[0] == "a / c"
    started = FeatureConstructor(1, start=["a * b + c"], evaluations=10).fit(X, y)
    assert started.cv_errors_[0] < 0.15


def test_search_rows_limits_the_search_but_not_the_model(capsys):
    X, y = table(200)
    fitted = FormulaRegressor(1, search_rows=50, fix="a", verbose=True).fit(X, y)
    assert "use 50 of the 200" in capsys.readouterr().err
    assert_allclose(fitted.predict(X), LinearRegression().fit(X[["a"]], y).predict(X[["a"]]))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_nodes": 0}, "max_nodes must be"),
        ({"fix": "a * b", "max_nodes": 2}, "Raise max_nodes"),
        ({"fix": ["a", "b", "c"]}, "n_features is 2. Raise n_features"),
        ({"fix": "a * d"}, "names d"),
        ({"functions": ["sinh"]}, "Unknown function"),
        ({"keep_original": "yes"}, "keep_original must be"),
    ],
)
def test_a_bad_option_is_named_as_python_spells_it(parameters, message):
    with pytest.raises(InputError, match=message):
        FeatureConstructor(**parameters).fit(*table())


def test_the_front_has_true_errors_and_no_dominated_entry():
    X, y = table()
    fitted = FeatureConstructor(cv=KFold(3), **SMALL).fit(X, y)
    front = fitted.front_
    assert len(front) > 2
    assert (np.diff(front["nodes"]) > 0).all()
    assert (np.diff(front["cv_error"]) < 0).all()
    assert front[front["nodes"] <= sum(fitted.sizes_)]["cv_error"].min() <= fitted.cv_errors_[-1]
    for entry in front.itertuples():
        values = np.column_stack([evaluate_text(text, dict(X.items())) for text in entry.formulas])
        assert entry.cv_error == pytest.approx(ols_error(values, y.to_numpy(), KFold(3).split(X)))


@pytest.mark.parametrize("keep_original", [False, True])
@pytest.mark.parametrize(
    ("kind", "learner"), [(FormulaRegressor, "ols"), (FormulaClassifier, "logistic")]
)
def test_fixing_an_entry_of_the_front_gives_its_model(kind, learner, keep_original):
    X, y = messy()
    X.columns = ["a b", "exp", "lambda", 'a"b', "f1"]
    y = classes(y) if kind is FormulaClassifier else y
    fitted = kind(learner=learner, keep_original=keep_original, **SMALL).fit(X, y)
    for entry in fitted.front_.itertuples():
        again = clone(fitted).set_params(fix=entry.formulas, n_features=len(entry.formulas))
        assert again.fit(X, y).formulas_ == entry.formulas
        assert sum(again.sizes_) == entry.nodes
        assert again.cv_errors_[-1] == pytest.approx(entry.cv_error)
    again = clone(fitted).set_params(fix=fitted.formulas_).fit(X, y)
    assert_array_equal(again.predict(X), fitted.predict(X))


def test_fixing_the_defaults_terms_takes_off_only_their_slight_shrinkage():
    X, y = messy()
    found = FormulaRegressor(**SMALL).fit(X, y)
    fixed = clone(found).set_params(fix=found.formulas_, n_features=len(found.formulas_))
    plain = clone(fixed).set_params(learner="ols").fit(X, y).predict(X)
    assert_array_equal(fixed.fit(X, y).predict(X), plain)
    assert 0 < np.abs(found.predict(X) - plain).max() < 0.05 * np.std(y - plain)


def test_any_name_that_is_printed_can_be_fixed():
    X, y = table(names=[*ODD_NAMES, "log", "x0", "N"])
    kept = FeatureConstructor(X.shape[1], max_nodes=1, cv=2).fit(X, y)
    again = clone(kept).set_params(fix=kept.formulas_).fit(X, y)
    assert len(set(again.formulas_)) == X.shape[1]
    assert_array_equal(again.transform(X), kept.transform(X))


def test_kept_columns_come_first_filled_and_named():
    X, y = messy()
    fitted = FeatureConstructor(1, fix="a * b", keep_original=True).set_output(transform="pandas")
    expected = pd.DataFrame(
        {
            **X[["a", "b", "c"]],
            '[site == "north"]': X["site"] == "north",
            '[site == "south"]': X["site"] == "south",
            "f1": X["f1"].fillna(X["f1"].median()),
            "f1_2": X["a"] * X["b"],
        },
        dtype=float,
    )
    pd.testing.assert_frame_equal(fitted.fit(X, y).transform(X.iloc[:, ::-1]), expected)
    assert_allclose(by_sqlite(select(fitted.to_sql()), X), expected)
    assert len(fitted.to_latex()) == len(fitted.to_sympy()) == 1
    with pytest.raises(InputError, match="lack the column 'c'"):
        fitted.transform(X.drop(columns="c"))


def test_the_learner_and_its_error_have_the_kept_columns():
    X, y = table()
    fitted = FormulaRegressor(1, fix="a * b", keep_original=True, cv=KFold(3)).fit(X, y)
    both = X.assign(f1=X["a"] * X["b"])
    assert_allclose(fitted.predict(X), LinearRegression().fit(both, y).predict(both))
    expected = ols_error(both.to_numpy(), y.to_numpy(), KFold(3).split(X))
    assert fitted.cv_errors_ == pytest.approx([expected])


@pytest.mark.parametrize("kind", [FeatureConstructor, FormulaRegressor])
def test_the_picture_is_over_the_formulas_and_says_what_it_leaves_out(kind):
    X, y = table()
    ax = kind(fix=["a * b", "a / c"], keep_original=True).fit(X, y).plot(X[:9], y[:9])
    assert_allclose(ax.collections[-2].get_offsets(), np.c_[X["a"] * X["b"], X["a"] / X["c"]])
    assert "also has the table's columns" in ax.get_title("left")
