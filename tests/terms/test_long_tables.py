"""A long table is searched on a sample first, and then on all its rows."""

import gc
import json
import warnings

import numpy as np
import pandas as pd
import pytest

from fcs_hpc import FeatureConstructor, FormulaClassifier, FormulaRegressor
from fcs_hpc.cli.main import main
from fcs_hpc.construction.stages import terms, trees
from fcs_hpc.engine import Engine, Stopped, Watcher
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.terms.fitting import Rows
from tests.construction.common import made_table, outcome, run

ROWS, SAMPLE = 20_000, 200


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    for stage in (terms, trees):
        monkeypatch.setattr(stage, "FIRST_ROWS", SAMPLE)


def table(rows=ROWS):
    rng = np.random.default_rng(3)
    return rng, pd.DataFrame(rng.uniform(1, 5, (rows, 4)), columns=list("abcd"))


def test_an_effect_that_only_shows_in_all_rows_is_found():
    rng, X = table()
    y = 2 * X.a + 0.05 * X.b + rng.normal(size=ROWS)
    assert FormulaRegressor(search_rows=SAMPLE).fit(X, y).formulas_ == ["a"]
    model = FormulaRegressor().fit(X, y)
    assert model.formulas_ == ["a", "b"]
    assert model.cv_errors_[1] < model.cv_errors_[0]
    assert model.front_.formulas.tolist()[-1] == ["a", "b"]


def test_so_is_one_on_classes():
    rng, X = table()
    y = X.a + 0.1 * X.b + rng.logistic(size=ROWS) > 3.3
    assert FormulaClassifier().fit(X, y).formulas_ == ["a", "b"]


def test_a_knot_is_fitted_on_all_rows():
    rng, X = table()
    y = 3 * np.maximum(X.a, 2.74) + rng.normal(size=ROWS)
    (formula,) = FormulaRegressor(learner="ols").fit(X, y).formulas_
    assert float(formula.removeprefix("max(a, ")[:-1]) == pytest.approx(2.74, abs=0.025)


def test_levels_and_a_category_that_the_sample_lacks_are_fitted_on_all_rows():
    rng, X = table()
    effects = {"n": 0.0, "e": 1.0, "s": 2.5, "w": -1.0}
    X["site"], X["rare"] = rng.choice([*effects], ROWS), "no"
    X.loc[rng.choice(ROWS, 20), "rare"] = "yes"
    truth = X.a + X.site.map(effects) + 3 * (X.rare == "yes")
    model = FormulaRegressor().fit(X, truth + rng.normal(0, 0.5, ROWS))
    assert "rare" in model.equation_
    assert np.sqrt(np.mean((model.predict(X) - truth) ** 2)) < 0.02
    assert model.cv_errors_[-1] == pytest.approx(0.25, rel=0.03)


@pytest.mark.parametrize("wrong", [3e3, 1e9])
def test_gross_errors_outside_the_sample_are_ignored(wrong):
    rng, X = table()
    y = 10 + 3 * np.log(X.a) + X.b + rng.normal(0, 0.3, ROWS)
    y[[5, 7000, 19_000]] = wrong
    with pytest.warns(UserWarning, match="ignores 3 rows .* data rows 6, 7001, 19001"):
        model = FormulaRegressor().fit(X, y)
    assert dict(zip(model.formulas_, model.coef_, strict=True)) == pytest.approx(
        {"log(a)": 3, "b": 1}, rel=0.01
    )


def test_a_fixed_formula_is_fitted_on_all_rows():
    rng, X = table()
    y = np.exp(0.62 * X.a) + X.b + rng.normal(size=ROWS)
    fixed, found = FormulaRegressor(fix="exp(? * a)").fit(X, y).formulas_
    assert found == "b" and float(fixed[4:].split()[0]) == pytest.approx(0.62, abs=0.005)


def test_trees_challenge_two_formulas_on_the_sample():
    rng, X = table(3000)
    y = X.a * X.b + 2 * X.c + rng.normal(size=3000)
    model = FeatureConstructor(evaluations=1000).fit(X, y)
    assert model.formulas_ == ["a * b", "c"]
    assert model.cv_errors_[-1] == pytest.approx(1, rel=0.06)


@pytest.mark.parametrize("order", "CF")
def test_the_callers_table_is_only_read_and_no_rows_outlive_the_fit(order):
    rng, X = table(2000)
    y = X.a * X.b + rng.normal(size=2000)
    array = np.array(X, order=order)
    array.flags.writeable = False
    gc.collect()
    gc.disable()
    try:
        with warnings.catch_warnings(action="error"):
            model = FormulaRegressor().fit(array, y)
        assert not [one for one in gc.get_objects() if type(one) is Rows and one.count == 2000]
    finally:
        gc.enable()
    assert model.coef_.tolist() == FormulaRegressor().fit(X, y).coef_.tolist()


def test_threads_give_the_same_bytes(tmp_path, capsys):
    rng, X = table(3000)
    X.assign(y=X.a * X.b + 0.1 * X.c + rng.normal(size=3000)).to_csv(path := tmp_path / "t.csv")
    printed = []
    for jobs in "13":
        assert main(["run", str(path), "--json", "--jobs", jobs]) == 0
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] and len(json.loads(printed[0])["cv_errors"]) == 2


@pytest.mark.parametrize("status", ["terms on all rows", "scoring the features"])
def test_a_resumed_run_ends_the_same(status, tmp_path):
    class Stops(Watcher):
        seen = False

        def progress(self, done, total, text):
            self.seen |= text.startswith(status)

        def stop_signal(self):
            return 15 * self.seen

    dataset, checkpoint = made_table(rows=2000), Checkpoint(tmp_path / "saved", {})
    with pytest.raises(Stopped):
        run(dataset, Engine(watcher=Stops(), checkpoint=checkpoint))
    assert outcome(run(dataset, Engine(checkpoint=checkpoint))) == outcome(run(dataset))
