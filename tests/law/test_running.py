"""A law from the command: on any workers, stopped and resumed, stored and applied."""

import json

import numpy as np
import pandas as pd
import pytest

from fcs_hpc.engine import Engine
from fcs_hpc.engine.watcher import Stopped
from fcs_hpc.errors import InputError
from fcs_hpc.store.checkpoint import Checkpoint, as_array, from_array
from fcs_hpc.table import dataset_from_arrays
from tests.construction.common import outcome, run
from tests.construction.test_one_result import ErraticPool, StopsSoon
from tests.grid.common import as_json, command, compute, written
from tests.law.common import table
from tests.mpi import mpirun

LAW, HARD = "a * d / (b + c)", "abs(a - 2) * b + abs(c - d)"
SMALL = {"preset": "law", "evaluations": 400_000}


def dataset(law):
    return dataset_from_arrays(*table(law, rows=150), task="regression", drop_gaps=True)


@pytest.fixture
def csv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = table(LAW, noise=0.001)
    X.assign(y=y).to_csv("table.csv", index=False)
    return "table.csv"


@pytest.fixture
def many_attempts(monkeypatch):
    monkeypatch.setattr("fcs_hpc.laws.attempts.MOST_EVALUATIONS", 12_000)


def test_answers_in_any_order_and_stops_change_nothing(tmp_path, monkeypatch, many_attempts):
    monkeypatch.setattr("fcs_hpc.engine.loop.TICK_SECONDS", 0.0)
    data, checkpoint = dataset(HARD), Checkpoint(tmp_path / "run.checkpoint", {})
    for stops in range(1000):
        try:
            result = run(data, Engine(ErraticPool(stops), StopsSoon(15), checkpoint), **SMALL)
            break
        except Stopped:
            continue
    assert stops > 1 and outcome(result) == outcome(run(data, **SMALL))

    saved = checkpoint.load()
    state = from_array(saved["law/state"])
    state[0][0][0][0][0][0][0][1] = 5  # the depth of the best law's first node
    checkpoint.save(saved | {"law/state": as_array(state)})
    with pytest.raises(InputError, match="checkpoint is damaged"):
        run(data, Engine(checkpoint=checkpoint), **SMALL)


def test_ranks_give_the_same_result(csv, capsys):
    flags = [csv, "--preset", "law", "--evaluations", 1_000_000]
    on_ranks = mpirun(3, "-m", "fcs_hpc.run", *flags, "--json").stdout
    assert json.loads(on_ranks) == as_json(capsys, "run", *flags)


def test_it_stops_early_and_a_time_limit_ends_it():
    assert run(dataset(LAW), preset="law").summary()["evaluations"] < 200_000
    hurried = run(dataset(HARD), preset="law", evaluations=10**12, time_limit=0.05)
    assert hurried.summary()["evaluations"] < 10**7 and hurried.features.formulas[0].columns


def test_a_law_is_printed_stored_applied_exported_and_reported(csv, capsys, tmp_path):
    flags = [csv, "--preset", "law", "--test-size", 0.2, "--out", "run.h5", "--report", "run.html"]
    status, printed, _ = command(capsys, "run", *flags)
    assert status == 0 and printed.startswith(f"y = {LAW}\nFound a law: what it leaves looks like")
    assert printed.splitlines()[0] in command(capsys, "show", "run.h5")[1]
    assert "Found a law" in (tmp_path / "run.html").read_text()
    shown = as_json(capsys, "run", *flags[:-2], "--resume")
    assert shown["equation"] == f"y = {LAW}" and shown["law"]["found"]

    rows = pd.read_csv(csv)
    linear = np.linalg.lstsq(np.c_[rows[[*"abcd"]], np.ones(len(rows))], rows["y"])
    assert shown["baseline_test_score"] == pytest.approx(
        1 - linear[1][0] / 400 / rows["y"].var(), abs=0.02
    )
    assert command(capsys, "apply", "run.h5", csv, "--out", "new.csv")[0] == 0
    np.testing.assert_allclose(pd.read_csv("new.csv")["prediction"], rows.eval(LAW), rtol=1e-12)
    module = {}
    exec(command(capsys, "export", "run.h5", "--format", "python", "--model")[1], module)
    np.testing.assert_allclose(module["predict"](rows), rows.eval(LAW), rtol=1e-12)


def test_a_dry_run_an_assessment_and_a_workflow_take_the_preset(csv, capsys, tmp_path):
    assert "sbatch" in command(capsys, "run", csv, "--preset", "law", "--dry-run")[1]
    flags = [csv, "--preset", "law", "--evaluations", 100_000, "--assess", 3]
    assert as_json(capsys, "run", *flags)["assessment"]
    text = 'datasets = ["table.csv"]\nruns = 2\n[settings]\npreset = "law"\nevaluations = 100000\n'
    study = compute(written(tmp_path, text), tmp_path / "out")
    assert LAW in command(capsys, "show", study.path)[1]
