"""Searching again on all rows, short tables, and resamples that choose their own link."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fcs_hpc import FormulaRegressor
from fcs_hpc.assessment.conformal import PredictionIntervals
from fcs_hpc.cli.main import main
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.store.run_file import read_run

SMALL = ("--max-terms", 2)


@pytest.fixture
def run(capsys):
    def summary(*words):
        assert main(["run", *map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return summary


@pytest.fixture
def daily(tmp_path):
    rng, days = np.random.default_rng(0), np.arange(150)
    frame = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=150), "x": rng.random(150)})
    frame.assign(y=days / 10 + 9 * frame.x + rng.normal(size=150) / 3).to_csv(
        tmp_path / "daily.csv", index=False
    )
    return tmp_path / "daily.csv"


def test_time_keeps_the_model_of_all_rows_beside_the_honest_score(daily, run, tmp_path, capsys):
    flags, out = (daily, "--time", "day", *SMALL), tmp_path / "run.h5"
    both = run(*flags, "--out", out, "--report", tmp_path / "page.html")
    first, whole = run(*flags, "--no-refit"), run(*flags, "--test-size", 0)
    assert both["constants"] == whole["constants"] != first["constants"]
    assert both["test_scores"][-1] == first["test_scores"][-1] is not None
    assert both["metrics"] == first["metrics"] and "tested" not in first
    assert both["tested"]["equation"] == first["equation"] and both["tested"]["test_rows"] == 30
    assert run(*flags, "--out", out, "--resume") == both
    assert run(*flags[:3], "--from", out)["tested"]["test_rows"] == 30
    assert "found on all 150 rows" in (tmp_path / "page.html").read_text()

    later = pd.DataFrame({"day": ["2020-04-29", "2020-05-29", "2031-05-29"], "x": 0.5})
    later.to_csv(tmp_path / "later.csv", index=False)
    assert (
        main([*map(str, ["apply", out, tmp_path / "later.csv", "--out", tmp_path / "p.csv"])]) == 0
    )
    before, last, beyond = pd.read_csv(tmp_path / "p.csv").prediction
    assert before + 2 < last == beyond  # the trend rises through the test rows, and no further


def test_a_refit_resumes_from_each_of_its_checkpoints(daily, run, tmp_path, monkeypatch):
    flags, saved, save = (daily, "--refit", "--learner", "ols", *SMALL), [], Checkpoint.save

    def keep(self, arrays):
        save(self, arrays)
        saved.append((self.path.read_bytes(), any(name.startswith("refit/") for name in arrays)))

    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save", keep)
        whole = run(*flags, "--out", tmp_path / "whole.h5")
    assert {is_later for _, is_later in saved} == {False, True}
    for k, (content, _) in enumerate(saved):
        (tmp_path / f"{k}.h5.checkpoint").write_bytes(content)
        assert run(*flags, "--out", tmp_path / f"{k}.h5", "--resume") == whole


def test_the_mammals_have_one_power_law_and_a_resampled_score(shared, run, tmp_path):
    flags = (shared / "data/user/mammals.csv", "--out", tmp_path / "run.h5")
    found = run(*flags)
    factor, power = map(float, found["equation"].removeprefix("brain = ").split(" * body**"))
    assert 7 < factor < 13 and 0.7 < power < 0.8
    assert not len(read_run(tmp_path / "run.h5").test_rows)
    assert len(found["assessment"]["scores"]) == 5
    assert run(*flags, "--resume") == found
    for more in (["--test-size", 0.2], ["--preset", "paper", "--evaluations", 200]):
        held = run(flags[0], *more)
        assert held["test_scores"][-1] is not None and "assessment" not in held


def test_a_short_table_gets_one_verdict_within_25_lines(daily, capsys):
    pd.read_csv(daily)[::3].to_csv(daily, index=False)
    assert main(["run", str(daily), *map(str, SMALL)]) == 0
    text = capsys.readouterr().out
    verdict = " ".join(text.split("\n\n")[-1].split())
    assert len(text.splitlines()) <= 25 and "forest" not in text
    assert verdict.startswith("The assessed R2 is 0.9") and verdict.count("ridge") == 1


def test_gross_errors_count_in_held_out_scores_and_in_no_fit():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(1, 5, 300)})
    clean = 20 + 3 * X.x + rng.normal(size=300)
    with pytest.warns(UserWarning, match="ignores 3 rows"):
        model = FormulaRegressor(max_terms=1, assess=5, permutations=3)
        model.fit(X, clean * np.where(X.index % 100, 1, 100))
    theirs = FormulaRegressor(1, fix="x", learner="ols").fit(
        X[X.index % 100 > 0], clean[X.index % 100 > 0]
    )
    assert_allclose(model.constants_.standard_error, theirs.constants_.standard_error, rtol=1e-2)
    assert model.assessment_["score"] < 0.1 and model.assessment_["p_value"] == 0.25
    assert_allclose(model.assessment_["coefficients"][1]["interval"], 3, atol=0.3)
    lower, upper = model.predict_interval(X).T
    assert (upper - lower).max() < 5 and np.mean((lower < clean) & (clean < upper)) > 0.85


def test_each_resample_has_the_interval_of_its_own_link():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 6, 300)})
    y = np.exp(X.x) * rng.gamma(20, 1 / 20, 300)
    model = FormulaRegressor(max_terms=1, assess=5).fit(X, y)
    folds = model._fold_models
    assert {one.learner for one in folds} == {"gamma"}
    plain = FormulaRegressor(1, fix="x", learner="ols").fit(X, y)._config
    assert_allclose(PredictionIntervals(folds, plain, 0).of(X, 0.9), model.predict_interval(X))
    # A straight line predicts below 0 here, which has no logarithm.
    mixed = [*folds[:3], *(replace(one, learner="ols") for one in folds[3:])]
    lower, upper = PredictionIntervals(mixed, model._config, 0).of(X, 0.9).T
    assert lower.min() >= 0 and upper.max() < 2 * y.max()
    assert np.mean((lower <= y) & (y <= upper)) > 0.85
