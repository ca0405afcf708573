"""One fitted value for each category, against scikit-learn and against known tables."""

import io
import json
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

from fcs_hpc import FormulaClassifier, FormulaRegressor, load_results
from fcs_hpc._core.paths import PATHS
from fcs_hpc.construction.pipeline import find_features
from fcs_hpc.engine import Engine, Stopped, loop
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.settings import resolve_settings
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.table import dataset_from_arrays
from tests.construction.common import outcome, run
from tests.construction.test_one_result import StopsSoon
from tests.grid.common import compute, written
from tests.mpi import mpirun

TRUE = {"a": 0.5, "b": 2.0, "c": 1.0, "d": 1.4, "e": 0.8}


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.uniform(1, 3, rows), "g": rng.choice(list(TRUE), rows)})
    X["h"], X["z"] = rng.choice(list("pqr"), rows), rng.normal(size=rows)
    return X, X["g"].map(TRUE), rng


def values(fitted, name="k[g]"):
    return pd.Series(fitted.levels_[name]["values"])


def test_a_power_law_with_a_factor_is_found():
    X, k, rng = table(600)
    fitted = FormulaRegressor(1).fit(X, 7 * X["x"] ** 1.9 * k + rng.normal(0, 0.05, 600))
    power = re.fullmatch(r"x\*\*([\d.]+) \* k\[g\]", fitted.formulas_[0])[1]
    assert float(power) == pytest.approx(1.9, abs=0.002)
    assert_allclose(
        values(fitted)[list(TRUE)], [one / k.mean() for one in TRUE.values()], atol=0.005
    )


def test_slopes_that_differ_by_category_are_found_where_the_means_do_not():
    X, k, rng = table(600)
    fitted = FormulaRegressor(1).fit(X, X["z"] * k + rng.normal(0, 0.05, 600))
    assert fitted.formulas_ == ["z * k[g]"]


@pytest.mark.parametrize("learner", ["ols", "gamma", "poisson", "logistic", "huber"])
def test_with_many_rows_the_tables_are_those_of_a_model_on_indicators(learner):
    X, k, rng = table(6000)
    X["x"] += k  # so that the plain means would be wrong
    score, weights = k - X["x"] / 2 + (X["h"] == "q"), rng.integers(1, 4, 6000)
    y, oracle = {
        "ols": (rng.normal(score, 0.3), linear_model.LinearRegression()),
        "huber": (score + rng.standard_t(2, 6000) / 5, linear_model.HuberRegressor(alpha=0)),
        "gamma": (rng.gamma(4, np.exp(score)), linear_model.GammaRegressor(alpha=0)),
        "poisson": (rng.poisson(np.exp(score)), linear_model.PoissonRegressor(alpha=0)),
        "logistic": (rng.logistic(size=6000) < 2 * score, linear_model.LogisticRegression(C=1e6)),
    }[learner]
    kind = FormulaClassifier if learner == "logistic" else FormulaRegressor
    fitted = kind(1, learner=learner, fix="x + k[g] + k[h]").fit(X, y, sample_weight=weights)
    columns = pd.get_dummies(X[["x", "g", "h"]], drop_first=True)
    slope, *effects = np.ravel(oracle.fit(columns, y, weights).coef_)
    own = [(v - v[first]).drop(first).sort_index() for v, first in
           ((values(fitted), "a"), (values(fitted, "k[h]"), "p"))]  # fmt: skip
    assert_allclose(np.ravel(fitted.coef_), slope, rtol=0.02)
    assert_allclose(np.concatenate(own), np.array(effects) / slope, atol=0.06)


def test_a_rare_category_is_shrunk_and_an_unseen_one_is_the_usual():
    X, k, rng = table(300)
    X.loc[:1, "g"], X.loc[2:40, "g"] = "rare", None
    y = k.mask(X["g"].isna(), 3) + rng.normal(size=300)
    y[:2] = 5
    fitted = FormulaRegressor(1, fix="k[g]").fit(X, y)
    new = pd.DataFrame({"g": ["rare", None, "b", "new"]})
    with pytest.warns(UserWarning, match="'new' in 1 row"):
        rare, gap, common, unseen = fitted.predict(new)
    assert 3 < rare < 4.5 and 1 < unseen < 2.2
    assert_allclose([gap, common], [y[X["g"].isna()].mean(), y[X["g"] == "b"].mean()], atol=0.15)


@pytest.mark.parametrize(
    "cv", [KFold(4), TimeSeriesSplit(3), ShuffleSplit(3, random_state=0), LeaveOneOut()]
)
def test_a_validation_row_gets_the_value_that_was_fitted_without_it(cv):
    X, k, rng = table(80)
    target, row = rng.normal(k, 0.1), next(cv.split(X))[1][0]
    settings = resolve_settings(
        "regression", folds=cv, test_size=0.0, learner="ols", fix="k[g]", features=1
    )

    def column(target):
        dataset = dataset_from_arrays(X[["g"]], target, task=None, drop_gaps=False, interpret=True)
        return find_features(dataset, settings, Engine()).problem.training.inputs[:, -1]

    moved = column(target + 1.5 * (X.index == row)) - column(target)
    # The shrinkage, and the mean that all values lose, do come from all rows.
    assert abs(moved[row]) < 0.01 and moved[X["g"] == X["g"][row]].max() > 0.05


@pytest.mark.parametrize("text", ["exp(x * k[g])", "x / (x + k[g])", "k[g] * x + ? * z"])
def test_a_table_is_fitted_wherever_it_stands_in_a_formula(text):
    X, k, rng = table(400)
    law = eval(text.replace("k[g]", "k").replace("?", "3"), {"exp": np.exp, "k": k, **X})
    y = 5 - 40 * law
    fitted = FormulaRegressor(1, fix=text, learner="ols").fit(X, rng.normal(y, y.std() / 100))
    assert fitted.score(X, y) > 0.9999


@pytest.mark.filterwarnings("ignore:Looks like an ID")
def test_an_id_gains_nothing():
    X, _, rng = table(180)
    X["id"], y = [f"p{n // 2}" for n in range(180)], X["x"] + rng.normal(0, 1, 180)
    assert "k[id]" not in "".join(FormulaRegressor().fit(X, y).formulas_)
    fitted = FormulaRegressor(1, fix="k[id]").fit(X, y)
    assert fitted.score(X, y) > 0.3 and fitted.cv_errors_[0] > 0.95 * y.var()


def test_a_formula_has_room_for_the_few_tables_that_matter_among_many():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(list(TRUE), (500, 30))).add_prefix("c").assign(x=rng.random(500))
    y = X["x"] + X[["c3", "c11", "c20"]].map(TRUE.get).sum(axis=1) + rng.normal(0, 0.05, 500)
    fitted = FormulaRegressor(1, start="x + [c0 == 'a']", max_nodes=7, cv=2).fit(X, y)
    assert fitted.formulas_ == ["x + k[c3] + k[c11] + k[c20]"]
    assert fitted.set_params(max_size=5).fit(X, y).sizes_ == [5]


def test_levels_keep_to_units_and_directions():
    X, k, rng = table(400)
    y = X["x"] * (k - 0.7) + (X["h"] == "q") + rng.normal(0, 0.05, 400)  # it falls where g is a
    fitted = FormulaRegressor(evaluations=5000, monotone={"x": 1}, units={"x": "m"}).fit(X, y)
    assert "k[g]" in fitted.levels_ and fitted.score(X, y) > 0.9
    low, high = (fitted.predict(X.assign(x=x)) for x in (1.2, 2.8))
    assert (low <= high).all()


def test_ordered_categories_keep_their_order_from_pandas_parquet_and_the_flag(command):
    X, k, rng = table(400)
    order, y = ["a", "c", "e", "never", "d", "b"], k + X["x"] + rng.normal(0, 0.1, 400)
    ordered = X.assign(g=pd.Categorical(X["g"], order, ordered=True))
    fitted = FormulaRegressor().fit(ordered, y)
    own = values(fitted)
    assert [*own.index] == order and "[g ==" not in "".join(fitted.formulas_)
    assert own.is_monotonic_increasing and own["c"] == own["e"] < own["never"] < own["d"]
    ordered.assign(y=y).to_parquet("t.parquet")
    X.assign(y=y).to_csv("t.csv", index=False)
    flags = ["--fix", "x + k[g]", "--features", 1, "--json"]
    found = json.loads(command("run", "t.parquet", *flags).out)["levels"]
    assert [*found["k[g]"]["values"]] == order
    flagged = command("run", "t.csv", *flags, "--ordered", f"g={','.join(order)}")
    assert json.loads(flagged.out)["levels"] == found
    for given, said in {
        "g=a,c,f": "has no category 'f'",
        "g": "takes a column once",
        "g=a,a": "takes a column once",
        "gg=a,b": "there is no column 'gg'",
    }.items():
        assert said in command("run", "t.csv", "--ordered", given, status=2).err


def test_a_run_with_levels_and_dates_is_stored_applied_sized_assessed_and_drawn(command, tmp_path):
    X, k, rng = table(300)
    X["day"] = pd.date_range("2020-01-01", periods=300, freq="3D")
    X["y"] = k * X["x"] + X["day"].dt.day_of_week % 4 + rng.normal(0, 0.05, 300)
    X.to_csv("t.csv", index=False)
    flags = ["--evaluations", 6000, "--assess", 5, "--out", "run.h5", "--report", "run.html"]
    found = json.loads(command("run", "t.csv", *flags, "--json").out)
    assert found["levels"].keys() == {"k[g]", "k[weekday(day)]"} and found["test_scores"][-1] > 0.99
    assert {"g", "weekday(day)"} <= {band["column"] for band in found["assessment"]["effects"]}
    assert ">k[g]</th>" in (tmp_path / "run.html").read_text()
    assert "k[weekday(day)]:\n  Mon" in command("show", "run.h5").out
    for size in ([], ["--size", 3]):
        exec(command("export", "run.h5", "--model", *size).out, module := {})
        applied = pd.read_csv(io.StringIO(command("apply", "run.h5", "t.csv", *size).out))
        assert_allclose(module["predict"](X), applied["prediction"])
    assert "lower" in command("apply", "run.h5", "t.csv", "--interval", 0.8).out
    plain = command("run", "t.csv", "--fix", "x", "--features", 1, "--json")
    assert json.loads(plain.out)["baseline_test_score"] == found["baseline_test_score"]


def test_threads_vector_paths_and_resumes_change_nothing(monkeypatch, tmp_path):
    X, k, rng = table(200)
    y = rng.gamma(20, k * X["x"])
    dataset = dataset_from_arrays(X, y, task=None, drop_gaps=False, interpret=True)
    given = {"evaluations": 1500, "learner": "gamma"}
    serial = outcome(run(dataset, **given))
    assert "k[g]" in serial[0]["levels"]
    assert outcome(run(dataset, Engine(ThreadPool(2)), **given)) == serial
    monkeypatch.setenv("FCS_HPC_SIMD", PATHS[-1])
    monkeypatch.setattr(loop, "TICK_SECONDS", 0)
    checkpoint = Checkpoint(tmp_path / "state", {})
    for stops in range(30):
        with suppress(Stopped):
            engine = Engine(ThreadPool(1), StopsSoon(2**stops), checkpoint)
            resumed = run(dataset, engine, **given)
            break
    assert outcome(resumed) == serial and stops > 1


def test_two_ranks_and_a_workflow_find_what_the_command_does(command, tmp_path):
    X, k, rng = table(200)
    X["day"], X["y"] = pd.date_range("2020-01-01", periods=200), rng.normal(k * X["x"], 0.2)
    X.to_csv("t.csv")
    flags = ["t.csv", "--ordered=g=a,e,c,d,b", "--time=day", "--evaluations=2000", "--json"]
    printed = command("run", *flags).out
    assert "k[g]" in printed
    workflow = """runs = 1
        datasets = [{ file = "t.csv", time = "day", ordered = ["g=a,e,c,d,b"] }]
        settings = { evaluations = 2000 }"""
    compute(written(tmp_path, workflow), tmp_path / "out")
    cells, alone = load_results(tmp_path / "out"), json.loads(printed)
    assert cells["formula"].tolist() == alone["formulas"]
    assert cells["test_score"].tolist() == alone["test_scores"]
    assert set(cells["baseline_test_score"]) == {alone["baseline_test_score"]}
    assert mpirun(2, "-m", "fcs_hpc", "run", *flags).stdout == printed
