"""Each kind of column, option and export, with the search left to choose its terms and link."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pint
import pytest
from numpy.testing import assert_allclose

from fcs_hpc import FormulaClassifier, FormulaRegressor
from fcs_hpc.terms.form import Factor, Free, line
from fcs_hpc.terms.limits import Limits
from fcs_hpc.terms.path import Path
from tests.outputs.common import by_c, by_duckdb, by_sqlite, select
from tests.terms import common

pytestmark = pytest.mark.filterwarnings("ignore:Outside")
ROWS = 400
X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (ROWS, 4)), columns=list("abcd"))
NOISE = np.random.default_rng(1).normal(size=ROWS)
NEW = pd.DataFrame(np.random.default_rng(2).uniform(1, 5, (2000, 4)), columns=list("abcd"))


def test_weights_decide_the_terms_and_their_numbers():
    heavy = X.index % 2 == 0
    y = np.where(heavy, 3 * np.maximum(X.a, 2.5), X.b * X.c) + 0.05 * NOISE
    model = FormulaRegressor().fit(X, y, sample_weight=np.where(heavy, 1, 1e-6))
    (text,) = model.formulas_
    assert float(re.fullmatch(r"max\(a, (.*)\)", text)[1]) == pytest.approx(2.5, abs=0.02)
    assert model.coef_[0] == pytest.approx(3, abs=0.02)


def test_several_classes_get_the_term_that_each_needs():
    scores = np.column_stack([np.zeros(ROWS), 4 * (X.a - 3), 8 * (X.c > 3) - 4])
    y = (scores + np.random.default_rng(3).gumbel(size=scores.shape)).argmax(axis=1)
    assert sorted(FormulaClassifier().fit(X, y).formulas_) == ["[c > 3]", "a"]


def test_a_trend_a_season_and_a_weekday_are_found_in_a_date():
    days = pd.date_range("2020-01-01", periods=ROWS, freq="3D")
    season = np.cos(2 * np.pi * days.day_of_year / 365.25)
    y = np.arange(ROWS) / 100 + 2 * season + 3 * (days.day_of_week == 5) + 0.3 * NOISE
    found = FormulaRegressor().fit(X.assign(day=days), y).formulas_
    assert sorted(found) == ['[weekday(day) == "Sat"]', "season_cos(day)", "trend(day)"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("link", ["identity", "log"])
def test_a_direction_holds_under_either_link_though_the_rows_turn(link, sign):
    score = (X.a - 3) ** 2 / 2 + X.b + 0.1 * NOISE
    model = FormulaRegressor(monotone={"a": sign})
    model.fit(X, np.exp(score) if link == "log" else score)
    assert ("exp(" in model.equation_) == (link == "log")
    along = [model.predict(NEW[:50].assign(a=a)) for a in np.linspace(1, 5, 40)]
    steps = sign * np.diff(along, axis=0)
    assert steps.min() >= 0 < steps.max()


def test_every_term_keeps_to_the_units():
    units = {"a": "m", "b": "s", "c": "m", "d": "kg"}
    y = np.log(X.a) + X.b * np.maximum(X.c, 3) + np.exp(X.d / 2) + 0.1 * NOISE
    model = FormulaRegressor(units=units, max_terms=5).fit(X, y)
    names = {"sqrt": np.sqrt, "exp": np.exp, "log": np.log, "min": np.minimum, "max": np.maximum}
    names |= {name: pint.Quantity(X[name].to_numpy(), unit) for name, unit in units.items()}
    for text in {text for texts in model.front_["formulas"] for text in texts}:
        assert isinstance(eval(text, names), pint.Quantity), text
    assert model.score(X, y) > 0.97


def test_a_fixed_formula_gets_as_many_further_terms_as_the_rows_call_for():
    alone = np.tanh(X.a - X.b) + 0.02 * NOISE
    model = FormulaRegressor(fix="tanh(a - b)")
    assert model.fit(X, alone).formulas_ == ["tanh(a - b)"]
    assert model.fit(X, alone + X.c + np.log(X.d)).formulas_ == ["tanh(a - b)", "c", "log(d)"]


def test_a_start_is_kept_where_it_is_right_and_dropped_where_it_is_idle():
    y = np.tanh(X.a - X.b) + 0.1 * X.c + 0.02 * NOISE
    model = FormulaRegressor(start=["tanh(a - b)", "a * d"]).fit(X, y)
    assert model.formulas_ == ["tanh(a - b)", "c"]


def test_the_numbers_of_a_start_are_fitted():
    model = FormulaRegressor(start="tanh(0.4 * (a - b))").fit(X, np.tanh(0.73 * (X.a - X.b)))
    assert model.formulas_ == ["tanh(0.73 * (a - b))"]


def test_no_term_has_a_pole_between_the_rows():
    """The rows never have a near b, though their ranges overlap."""
    table = X.assign(b=X.a + X.b / 4)
    y = table.c / (table.b - table.a) + 0.05 * NOISE
    model = FormulaRegressor(max_terms=4).fit(table, y)
    predicted = model.predict(pd.concat([NEW, NEW.assign(b=NEW.a)]))
    assert model.score(table, y) > 0.9 and np.isfinite(predicted).all()


@pytest.mark.parametrize("kind", ["identity", "log", "floor", "two classes", "three classes"])
def test_the_exports_predict_as_the_model_that_was_found(kind, tmp_path):
    def with_site(table):
        return table.assign(site=np.resize(list("pqrst"), len(table)))

    effect = np.resize([0, 1, -0.5, 0.4, -1], ROWS)
    score = np.log(X.a) + np.maximum(X.b, 3) + (X.c > 2) * X.d / 3 + effect + 0.1 * NOISE
    y = {
        "identity": score,
        "log": np.exp(score),
        "floor": np.maximum(score - 5, 0),
        "two classes": np.where(score > 5, "high", "low"),
        "three classes": np.digitize(score, [4.5, 5.5]),
    }[kind]
    model = FormulaClassifier() if "classes" in kind else FormulaRegressor()
    new = with_site(NEW[:60] * 1.1)
    expected = model.fit(with_site(X), y).predict(new)
    assert len(model.formulas_) > 2 and re.search(r"k\[site\]|\[site ==", " ".join(model.formulas_))
    exec(model.to_python(model=True), module := {})
    assert_as_predicted(module["predict"](new), expected)
    for database in (by_sqlite, by_duckdb):
        found = database(select(model.to_sql(model=True)[:1]), new, object)[:, 0]
        assert_as_predicted(found, expected)
    assert_as_predicted(by_c(model.to_c(model=True), new, tmp_path, "predict"), expected)


def assert_as_predicted(found, expected):
    if expected.dtype == float:
        assert_allclose(np.asarray(found, float), expected, atol=1e-9)
    else:
        assert [*map(str, found)] == [*map(str, expected)]


@pytest.mark.parametrize("required", [["d"], ["c", "d"]])
def test_required_columns_that_take_up_the_terms_share_them(required):
    y = 2 * X.a + 0.3 * NOISE
    model = FormulaRegressor(require=required, max_terms=len(required)).fit(X, y)
    assert len(model.formulas_) <= len(required)
    assert set(required) <= set(re.findall(r"\w+", " ".join(model.formulas_)))
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("size", [{"n_features": 1}, {"max_terms": 1}])
def test_an_idle_required_column_of_an_exact_fit_gets_a_warning(size):
    with pytest.warns(UserWarning, match="'d' as required, but its fitted coefficient is 0"):
        model = FormulaRegressor(require=["d"], **size).fit(X, X.a * X.b)
    assert_allclose(model.predict(X), X.a * X.b, rtol=1e-9)


def test_a_weight_of_0_in_a_sum_does_not_use_a_required_column():
    constraints = SimpleNamespace(required_names=("c",), required=np.array([-1, -1, 0]))
    limits = Limits(2, 15, constraints=constraints)
    for weight, lacking in ((0.0, {0}), (0.1, set())):
        square = Factor("power", (0, 2), 2.0, (Free(weight, 0.0, 1.0),))
        assert limits.lacking([(square,)]) == lacking


def test_a_model_whose_fixed_formula_has_vanished_is_not_kept():
    values, slots, random = common.inputs()
    rows = common.rows_of(values, slots, values[:, 1] + 0.1 * random.normal(size=len(slots)))
    base = common.fitted(rows, common.term("exp(0.5 * a)"))
    path = Path(rows, Limits(3, 15, fixed=1), base)
    for rate, is_kept in ((-35_000, False), (0.5, True)):
        fit = common.fitted(rows, common.term(f"exp({rate} * a)"), (line(1),))
        assert path.offer(fit) == is_kept
