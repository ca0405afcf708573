"""A set from the front behaves as a run with its formulas fixed."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fcs_hpc import FormulaRegressor, InputError, load_results
from fcs_hpc.store import run_file

SEARCH = ["run", "table.csv", "--evaluations", 2000, "--json"]
RELEASED = Path(__file__).parents[1] / "stored" / "released"


@pytest.fixture
def table(command):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 3, (150, 5)), columns=list("abcde"))
    frame["y"] = frame.eval("a * b / c + d ** 2 + e / 10")
    frame.to_csv("table.csv", index=False)
    return frame


def predictions(command, *flags):
    return pd.read_csv(io.StringIO(command("apply", *flags, "table.csv").out))["prediction"]


@pytest.mark.parametrize(
    "more", [[], ["--search-rows", 80], ["--keep-original"], ["--search", "anneal"]], ids=str
)
def test_a_size_gives_the_fronts_set_with_its_own_scores(command, table, more, monkeypatch):
    monkeypatch.setattr(run_file, "MOST_STORED_CELLS", 1)
    whole = command(*SEARCH, *more, "--out", "run.h5").out
    stored, content = run_file.read_run(Path("run.h5")), Path("run.h5").read_bytes()
    assert stored.sampled == (more != ["--keep-original"])
    own = stored.features.formulas
    *_, entry = (e for e in stored.front if [*e.formulas] != [*own[: len(e.formulas)]])
    size, texts = ["--size", entry.size], stored.features.texts_of(entry.formulas)

    resumed = command(*SEARCH, *more, *size, "--out", "run.h5", "--resume")
    assert "finished already" in resumed.err and Path("run.h5").read_bytes() == content
    fixes = [word for text in texts for word in ("--fix", text)]
    fixes += ["--features", len(texts)]
    fixed = json.loads(command(*SEARCH, *more, *fixes, "--out", "fixed.h5").out)
    printed = json.loads(resumed.out)
    assert printed["formulas"] == texts
    for name in ("sizes", "cv_errors", "train_scores", "test_scores", "coef"):
        assert printed[name] == pytest.approx(fixed[name], rel=1e-7), name
    assert printed["metrics"]["test"] == pytest.approx(fixed["metrics"]["test"])
    expected = predictions(command, "fixed.h5").tolist()
    assert predictions(command, "run.h5", *size).tolist() == pytest.approx(expected)
    assert command("export", "run.h5", *size).out == command("export", "fixed.h5").out

    # A run with a size stores that set, and can still give the search's own.
    assert command(*SEARCH, *more, *size, "--out", "small.h5").out == resumed.out
    stored = (run_file.read_run(Path(name)).test_predictions for name in ("small.h5", "fixed.h5"))
    np.testing.assert_allclose(*stored)
    assert load_results("small.h5")["formula"].tolist() == texts
    assert predictions(command, "small.h5").tolist() == pytest.approx(expected)
    assert command(*SEARCH, *more, "--out", "small.h5", "--resume").out == whole


@pytest.mark.parametrize("role", ["--groups", "--time"])
def test_a_file_gives_a_sets_intervals_as_the_table_does(command, table, role):
    table.assign(block=np.arange(150) // 5).to_csv("table.csv", index=False)
    flags = [*SEARCH[:-1], "--target", "y", role, "block", "--no-refit", "--out", "run.h5"]
    command(*flags)
    printed = command(*flags, "--resume", "--size", 5).out
    assert "interval" in printed and printed in command("show", "run.h5", "--size", 5).out


def test_too_small_a_size_is_refused_and_loses_no_search(command, table):
    flags = [*SEARCH, "--fix", "a * b", "--out", "run.h5", "--quiet"]
    assert "its shortest has 3" in command(*flags, "--size", 2, status=2).err
    assert json.loads(command(*flags, "--size", 3, "--resume").out)["formulas"] == ["a * b"]
    assert "whole number" in command("apply", "run.h5", "table.csv", "--size", 0, status=2).err


def test_files_of_version_1(command):
    shutil.copy(RELEASED / "amounts.h5", "run.h5")
    stored = run_file.read_run(Path("run.h5"))
    for entry in stored.front:
        lines = command("show", "run.h5", "--size", entry.size).out.split("\n")
        assert lines[2] == f"f1 = {stored.features.texts_of(entry.formulas)[0]}"
    command("report", "run.h5", "--size", stored.front[1].size)
    assert Path("run.html").exists()


def test_a_sampled_file_without_the_fronts_columns_says_so(command, table, monkeypatch):
    monkeypatch.setattr(run_file, "MOST_STORED_CELLS", 1)
    command(*SEARCH, "--out", "run.h5")
    monkeypatch.setattr(run_file, "_read_front_inputs", lambda *_: {})
    assert "only a sample" in command("export", "run.h5", "--size", 5, status=2).err


def test_an_estimator_takes_a_size(table):
    X, y, given = table.drop(columns="y"), table["y"], {"evaluations": 2000}
    sized = FormulaRegressor(size=6, **given).fit(X, y)
    formulas = sized.front_.query("nodes <= 6").iloc[-1]["formulas"]
    assert sized.formulas_ == formulas and sized.front_["nodes"].max() > 6
    fixed = FormulaRegressor(len(formulas), fix=formulas, **given).fit(X, y)
    assert sized.cv_errors_ == pytest.approx(fixed.cv_errors_)
    assert sized.predict(X) == pytest.approx(fixed.predict(X))
    with pytest.raises(InputError, match="size must be a whole number"):
        FormulaRegressor(size=0).fit(X, y)
