"""A frequency gives what repeating each row gives."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from fcs_hpc import FormulaClassifier, FormulaRegressor, FormulaSurvival
from tests.baselines.common import command, outcome, patients
from tests.responses.test_rates import columns, printed


@pytest.mark.parametrize("flags", [[], ["--ordered", "Sat=Low,Medium,High"]])
def test_satisfaction_has_the_model_of_its_1681_rows(shared, tmp_path, capsys, flags):
    table = pd.read_csv(path := shared / "data/user/satisfaction.csv")
    table.loc[table.index.repeat(table.pop("Freq"))].to_csv(tmp_path / "all.csv", index=False)
    flags = ["--target", "Sat", "--json", *flags]
    counted = json.loads(printed(capsys, "run", path, "--frequency", "Freq", *flags))
    assert counted == json.loads(printed(capsys, "run", tmp_path / "all.csv", *flags))
    assert counted["rows"] == 1681 and "Infl" in counted["formulas"][0]


@pytest.mark.filterwarnings("ignore:The fit leaves out")
@pytest.mark.parametrize("given", [{}, {"exposure": "size"}])
def test_an_estimator_repeats_the_rows_with_all_that_belongs_to_them(given):
    X, rng = columns(60)
    y, counts = rng.poisson(X["size"] * X.a), rng.integers(0, 4, 60)
    weights, rows = rng.uniform(1, 2, 60), np.repeat(np.arange(60), counts)
    ours = FormulaRegressor(frequency="n", **given).fit(X.assign(n=counts), y, None, weights)
    theirs = FormulaRegressor(**given).fit(X.iloc[rows], y[rows], None, weights[rows])
    assert (ours.equation_, ours.cv_errors_) == (theirs.equation_, theirs.cv_errors_)
    assert ours.constants_.equals(theirs.constants_)
    assert np.array_equal(ours.predict(X.iloc[rows]), theirs.predict(X.iloc[rows]))


@pytest.mark.filterwarnings("ignore:The fit leaves out")
def test_given_folds_count_the_rows_as_they_were_passed():
    X, rng = columns(60)
    y, counts = X.a + rng.normal(size=60), rng.integers(0, 4, 60)
    folds, rows = list(KFold(3).split(X)), np.repeat(np.arange(60), counts)
    ours = FormulaRegressor(frequency="n", cv=folds).fit(X.assign(n=counts), y)
    folds = [[np.flatnonzero(np.isin(rows, part)) for part in fold] for fold in folds]
    assert ours.cv_errors_ == FormulaRegressor(cv=folds).fit(X.iloc[rows], y[rows]).cv_errors_


@pytest.mark.parametrize("kind", [FormulaRegressor, FormulaClassifier, FormulaSurvival])
@pytest.mark.parametrize("column", ["n", -1])
def test_a_score_counts_the_rows_too(kind, column):
    frame = patients(80).assign(n=np.arange(80) % 4 + 1)
    targets = {FormulaRegressor: frame["months"], FormulaClassifier: frame["died"]}
    X, y = frame[["age", "dose", "n"]], np.asarray(targets.get(kind, outcome(frame)))
    model, rows = kind(frequency=column).fit(X, y), np.arange(80).repeat(frame["n"])
    assert model.score(X, y) == pytest.approx(model.score(X.drop(columns="n").iloc[rows], y[rows]))
    assert model.score(X, y) != model.score(X.drop(columns="n"), y)


def test_scoring_a_counted_run_without_its_counts_is_warned_of(tmp_path, capsys):
    table, run = tmp_path / "table.csv", tmp_path / "run.h5"
    patients(150)[["dose", "months"]].assign(n=np.arange(150) % 4 + 1).to_csv(table, index=False)
    command(capsys, "run", table, "--frequency", "n", "--out", run)
    assert "had --frequency" in command(capsys, "score", run, table)[1]
    assert "had --frequency" not in command(capsys, "score", run, table, "--frequency", "n")[1]
