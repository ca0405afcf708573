import itertools
import re
import signal

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fcs_hpc
from fcs_hpc.construction.so_far import so_far_in
from fcs_hpc.grid import bundle
from fcs_hpc.grid.setup import Cell
from fcs_hpc.reading import TableOptions
from fcs_hpc.store.checkpoint import read_checkpoint
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.study import Study
from fcs_hpc.synergy import read_synergy
from fcs_hpc.table import load_dataset, split_rows
from tests.grid.common import (
    SMALL,
    as_json,
    assert_same_results,
    command,
    compute,
    plan_of,
    written,
)


@pytest.mark.parametrize("preset", ["paper", "default"])
def test_a_cell_equals_the_same_run_of_the_command(preset, tmp_path, capsys):
    learners = 'learners = ["nb", "ols", { learner = "svm", learner_options = { C = 3 } }]'
    text = SMALL.replace("runs = 2", learners).replace("paper", preset) + "seed = 5"
    compute(written(tmp_path, text), tmp_path / "out")
    cells = fcs_hpc.load_results(tmp_path / "out").groupby("cell")
    assert len(cells) == 8
    for _, rows in cells:
        cell = rows.iloc[0]
        flags = ["--preset", preset, "--evaluations", 300]
        flags += [f"--{name}={cell[name]}" for name in ("learner", "search", "height", "seed")]
        flags += ["--learner-option", "C=3"] * (cell["learner"] == "svm")
        alone = as_json(capsys, "run", cell["dataset"], *flags)
        for name in ("formula", "size", "cv_error", "train_score", "test_score"):
            assert rows[name].tolist() == alone[f"{name}s"]
        assert set(rows["baseline_test_score"]) == {alone["baseline_test_score"]}


def test_a_cell_of_the_search_for_terms_equals_the_command_and_names_its_link(tmp_path, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 2, (150, 3)), columns=[*"abc"])
    table["y"] = np.exp(table["a"] + table["b"] + 0.1 * rng.normal(size=150))
    table.to_csv(path := tmp_path / "growth.csv", index=False)
    text = 'datasets = ["growth.csv"]\nlearners = [{}, "ols"]\n'
    text += "settings = { max_terms = [1, 12], folds = 2 }"
    results = fcs_hpc.load_results(compute(written(tmp_path, text), tmp_path / "out").path)
    variants = ["folds=2 max_terms=1", "folds=2"]
    assert [*results["variant"].unique()] == [*variants, *(f"{v} link=identity" for v in variants)]
    assert results.groupby("variant")["k"].max()[variants].tolist() == [1, 2]
    alone = as_json(capsys, "run", path, "--folds", 2, "--out", tmp_path / "run.h5")
    assert alone["learner"] in ("poisson", "gamma")
    assert set(results["chosen_learner"]) >= {alone["learner"], ""}
    others = ["seconds", "cpu_seconds", "cell", "baseline_train_score", "baseline_test_score"]
    cell = results.query("variant == 'folds=2'").drop(columns=others).reset_index(drop=True)
    assert cell.equals(fcs_hpc.load_results(tmp_path / "run.h5").drop(columns=others))
    assert f"which chose {alone['learner']}" in command(capsys, "show", tmp_path / "out")[1]


def test_a_single_runs_file_loads_and_shows_like_a_cell(small, tmp_path, capsys):
    flags = ["--preset", "paper", "--height", 2, "--evaluations", 300, "--seed", 1]
    _, printed, _ = command(capsys, "run", "diabetes", *flags, "--out", tmp_path / "run.h5")
    assert printed in command(capsys, "show", tmp_path / "run.h5")[1]
    times = ["seconds", "cpu_seconds", "cell"]
    wanted = "dataset == 'diabetes' and search == 'gomea-rt' and seed == 1"
    cell = fcs_hpc.load_results(small[1]).query(wanted).drop(columns=times)
    alone = fcs_hpc.load_results(str(tmp_path / "run.h5")).drop(columns=times)
    assert len(alone) == 2 and alone.equals(cell.reset_index(drop=True))


def test_principal_components_equal_scikit_learns_on_the_training_rows(tmp_path):
    text = 'datasets = ["diabetes"]\nsearches = ["pca"]\nsettings = { features = 3, seed = 4 }'
    results = fcs_hpc.load_results(compute(written(tmp_path, text), tmp_path / "out").path)
    X, y = load_diabetes(return_X_y=True, scaled=False)
    train, test = split_rows(load_dataset("diabetes", TableOptions(), drop_gaps=False), 0.2, 4)
    expected = [
        make_pipeline(StandardScaler(), PCA(k), LinearRegression())
        .fit(X[train], y[train])
        .score(X[test], y[test])
        for k in (1, 2, 3)
    ]
    assert set(results["search"]) == {"pca"}
    np.testing.assert_allclose(results["test_score"], expected, atol=1e-9)


def test_a_synergy_cell_equals_the_command(tmp_path, capsys):
    text = 'method = "synergy"\ndatasets = ["wine"]\n[settings]\n'
    text += "runs = 3\ngenerations = 5\npopulation = 12\nseed = 2"
    out = compute(written(tmp_path, text), tmp_path / "out").path
    (path,) = (out / "synergy").iterdir()
    flags = ["wine", "--runs", 3, "--generations", 5, "--population", 12, "--seed", 2]
    assert read_synergy(path).summary() == as_json(capsys, "synergy", *flags)
    assert str(path) in command(capsys, "show", out)[1]
    assert command(capsys, "show", path)[1] == command(capsys, "synergy", *flags)[1]


def test_a_synergy_cell_takes_a_code_for_a_gap(tmp_path):
    x = np.random.default_rng(0).normal(size=(60, 3))
    x[:6, 2] = -999
    pd.DataFrame(x, columns=list("aby")).to_csv(tmp_path / "t.csv", index=False)
    (setup,) = plan_of(written(tmp_path, 'method = "synergy"\ndatasets = ["t.csv"]')).setups
    assert setup.data.rows == 54


def test_a_stopped_cell_of_the_search_for_terms_goes_on_from_its_checkpoint(tmp_path):
    text = 'datasets = ["diabetes"]\nsettings = { max_terms = 3, folds = 2, islands = 4 }'
    workflow, folder = written(tmp_path, text), Folder(tmp_path / "stopped")
    compute(workflow, folder.path, most=1, finish=False)
    cell = Cell(plan_of(workflow).setups[1], 0)
    checkpoint = bundle.checkpoint_path(folder, cell)

    def stopping():
        status = checkpoint.exists() and so_far_in(read_checkpoint(checkpoint)[1])[1]
        return signal.SIGTERM * bool(re.match("terms, [2-9]", status or ""))

    assert bundle.Bundle(folder, 0, stopping).run([cell]) == []
    assert_same_results(compute(workflow, folder.path).path, compute(workflow, tmp_path / "a").path)


def test_a_stopped_cell_goes_on_from_its_checkpoint_and_a_damaged_one_starts_again(tmp_path):
    text = 'datasets = ["diabetes"]\nsettings = { preset = "paper", features = 4 }'
    workflow, folder = written(tmp_path, text), Folder(tmp_path / "stopped")
    whole = compute(workflow, tmp_path / "whole").path
    compute(workflow, folder.path, most=1, finish=False)
    cell = Cell(plan_of(workflow).setups[1], 0)
    checkpoint = bundle.checkpoint_path(folder, cell)

    def attempt():
        """Stops at the first chance after it has saved a new feature."""
        before = len(checkpoint.read_bytes()) if checkpoint.exists() else 0
        sizes = []

        def stopping():
            sizes.append(checkpoint.stat().st_size if checkpoint.exists() else 0)
            return signal.SIGTERM * (len(set(sizes) - {before}) > 0 and len(sizes) > 2)

        return bundle.Bundle(folder, 0, stopping).run([cell])

    assert attempt() == []
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    attempts = next(count for count in itertools.count(1) if attempt() or count > 200)
    assert 1 < attempts <= 200 and not checkpoint.exists()
    assert_same_results(folder.path, whole)


def test_a_table_that_changes_under_a_grid_fails_its_cells(tmp_path):
    rows = "".join(f"{n % 7},{n % 5},{n * n % 17}.5\n" for n in range(30))
    written(tmp_path, f"a,b,y\n{rows}", "t.csv")
    plan, folder = plan_of(written(tmp_path, 'datasets = ["t.csv"]')), Folder(tmp_path)
    folder.begin(plan.tables)
    written(tmp_path, f"a,b,y\n{rows}1,2,3\n", "t.csv")
    bundle.Bundle(folder, 30, lambda: 0).run([Cell(plan.setups[1], 0)])
    cell = Study(tmp_path).cells.iloc[1]
    assert cell["status"] == "failed" and "t.csv has changed" in cell["error"]
