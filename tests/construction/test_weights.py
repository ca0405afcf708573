"""Weights and the linear learners, from the command and from Python."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, metrics
from sklearn.neighbors import KNeighborsRegressor

from fcs_hpc import FormulaClassifier, FormulaRegressor, InputError
from fcs_hpc.store.run_file import read_run
from tests.construction.common import made_table, run
from tests.grid.common import as_json, command

pytestmark = pytest.mark.filterwarnings("ignore:Outside the training range")


@pytest.fixture
def table():
    """The heavy rows follow a, and the many light ones follow b."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 5, (160, 3)), columns=list("abc"))
    table["w"] = np.where(np.arange(160) % 4, 0.001, 1.0)
    table["y"] = np.where(table["w"] == 1, table["a"], table["b"]) + rng.normal(0, 0.05, 160)
    return table


def saved(table, folder):
    table.to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


@pytest.mark.parametrize(
    "learner", ["ols", "huber", "poisson", "gamma", "svm", "rf", "xgb", "logistic", "nb"]
)
@pytest.mark.filterwarnings("ignore:With weights")
def test_weights_reach_the_search_of_every_learner(table, learner):
    classes = learner in ("logistic", "nb")
    kind, y = (FormulaClassifier, table["y"] > 3) if classes else (FormulaRegressor, table["y"])
    options = {"n_estimators": 5} if learner in ("rf", "xgb") else None
    given = {"learner": learner, "learner_options": options, "max_nodes": 1, "evaluations": 30}
    X = table[list("abc")]
    assert kind(1, **given).fit(X, y, sample_weight=table["w"]).formulas_ == ["a"]
    assert kind(1, **given).fit(X, y).formulas_ == ["b"]


def test_weights_reach_the_model_and_the_scores_and_only_ratios_count(table, tmp_path, capsys):
    flags = "--weights", "w", "--fix", "a * c", "--fix", "b", "--features", 2
    printed = as_json(capsys, "run", saved(table, tmp_path), *flags, "--out", tmp_path / "run.h5")
    result, X = read_run(tmp_path / "run.h5"), np.column_stack([table.a * table.c, table.b])
    train, test = table.iloc[result.train_rows], table.iloc[result.test_rows]
    oracle = linear_model.LinearRegression().fit(X[train.index], train.y, train.w)
    assert printed["coef"] == pytest.approx(oracle.coef_) and printed["columns"] == 3
    held = test.clip(train.min(), train.max(), axis=1)
    expected = oracle.score(np.column_stack([held.a * held.c, held.b]), test.y, test.w)
    assert printed["test_scores"][-1] == pytest.approx(expected)
    scaled = as_json(capsys, "run", saved(table.assign(w=table.w * 1e6), tmp_path), *flags)
    assert scaled["cv_errors"] == pytest.approx(printed["cv_errors"])


def test_a_row_of_weight_zero_is_left_out(table):
    X, heavy = table[list("abc")], table["w"] == 1
    with pytest.warns(UserWarning, match="leaves out 120 of the rows"):
        weighted = FormulaRegressor(evaluations=500).fit(X, table["y"], sample_weight=heavy)
    plain = FormulaRegressor(evaluations=500).fit(X[heavy], table["y"][heavy])
    np.testing.assert_allclose(weighted.predict(X), plain.predict(X))


@pytest.mark.parametrize(
    ("weights", "said"),
    [
        (-1.0, "negative in data row 1"),
        (None, "missing in data row 1"),
        (0.0, "all zero"),
        ("x", "numbers"),
    ],
)
def test_impossible_weights_get_one_message(table, weights, said, tmp_path, capsys):
    path = saved(table.assign(w=weights), tmp_path)
    status, _, message = command(capsys, "run", path, "--weights", "w")
    assert status == 2 and said in message and message.count("\n") == 1
    with pytest.raises(InputError, match=said):
        FormulaRegressor().fit(table[["a"]], table["y"], sample_weight=[weights] * 160)


def test_who_cannot_take_weights_says_so(table):
    rows = table[list("abc")], table["y"]
    with pytest.warns(UserWarning, match="svm searches through its library"):
        FormulaRegressor(1, learner="svm", fix="a").fit(*rows, sample_weight=table["w"])
    with pytest.raises(InputError, match="KNeighborsRegressor takes no weights"):
        FormulaRegressor(learner=KNeighborsRegressor()).fit(*rows, sample_weight=table["w"])
    with pytest.raises(InputError, match="class_weight is for classes"):
        FormulaRegressor(class_weight="balanced").fit(*rows)
    with pytest.warns(UserWarning, match="look like weights.*sample_weight="):
        FormulaRegressor(1, fix="a").fit(*rows, table["c"] / 5)


def test_balanced_classes_move_the_model_and_not_the_meaning_of_a_score(table, tmp_path, capsys):
    table = table.drop(columns="w").assign(y=np.where(table["y"] > 4.4, "rare", "usual"))
    flags = "--class-weight", "balanced", "--fix", "b", "--features", 1, "--test-size", 0
    printed = as_json(capsys, "run", saved(table, tmp_path), *flags)
    z = ((table[["b"]] - table.b.mean()) / table.b.std(ddof=0)).to_numpy()
    oracle = linear_model.LogisticRegression(C=10, class_weight="balanced", tol=1e-9).fit(
        z, table.y
    )
    assert np.ravel(printed["coef"]) * table.b.std(ddof=0) == pytest.approx(
        oracle.coef_[0], rel=1e-4
    )
    f1 = metrics.f1_score(table.y, oracle.predict(z), average="macro")
    assert printed["train_scores"] == [pytest.approx(f1)]


@pytest.mark.parametrize(("learner", "value"), [("gamma", 0), ("poisson", -1)])
def test_a_log_link_refuses_a_target_that_it_cannot_have(table, learner, value):
    table.loc[6, "y"] = value
    with pytest.raises(InputError, match=f"{learner} needs .* is {value} in data row 7"):
        FormulaRegressor(learner=learner).fit(table[["a"]], table["y"])


def test_logistic_is_the_default_and_reports_its_loss():
    result = run(made_table("classification"), evaluations=2000)
    summary, errors = json.loads(json.dumps(result.summary())), []
    z = (result.values - result.values[result.train_rows].mean(0)) / result.values[
        result.train_rows
    ].std(0)
    for train, valid in result.folds:
        oracle = linear_model.LogisticRegression(C=10, solver="newton-cholesky", tol=1e-9)
        predicted = oracle.fit(z[train], result.target[train]).predict_proba(z[valid])
        errors.append(metrics.log_loss(result.target[valid], predicted))
    assert summary["learner"] == "logistic"
    assert summary["cv_errors"][-1] == pytest.approx(np.mean(errors), rel=2e-4)  # a float32 kernel
