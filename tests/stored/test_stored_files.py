"""What a release stored has to open, whole, in every later one."""

import io
import json
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import fcs_hpc
from fcs_hpc.store import migrate
from tests.grid.common import as_json, command, compute


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v[0-9]*")), ids=lambda path: path.name)
def commands(request, tmp_path, monkeypatch):
    """Work in a copy of the files, and return the commands that wrote them."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "stored"))
    return json.loads(Path("commands.json").read_text())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # as Python does, outside pytest
@pytest.mark.parametrize("name", ["run", "synergy"])
def test_a_result_gives_what_its_command_printed(commands, name, capsys):
    printed = as_json(capsys, *commands[name].split(), "--out", f"{name}.h5", "--resume")
    stored = json.loads(Path(f"{name}.json").read_text())
    if "metrics" in stored:
        stored["metrics"].setdefault("unseen_scores", {})  # it came with version 3
    assert stored.items() <= printed.items()
    for arguments in (["show", f"{name}.h5"], ["report", f"{name}.h5"]):
        status, _, said = command(capsys, *arguments)
        assert status == 0 and re.fullmatch(r"(\nfcs-hpc .*\nran on .*\n)?", said)


def test_a_run_predicts_as_it_did(commands, capsys):
    stored, iris = json.loads(Path("run.json").read_text()), load_iris(as_frame=True)
    iris.data.to_csv("rows.csv", index=False)
    assert command(capsys, "apply", "run.h5", "rows.csv", "--out", "predicted.csv")[0] == 0
    right = pd.read_csv("predicted.csv")["prediction"] == iris.target_names[iris.target]
    overall = 0.8 * stored["train_scores"][-1] + 0.2 * stored["test_scores"][-1]
    assert right.mean() == pytest.approx(overall, abs=0.01)
    assert fcs_hpc.load_results("run.h5")["formula"].tolist() == stored["formulas"]


@pytest.mark.parametrize("name", ["gomea", "sgp", "synergy"])
def test_a_checkpoint_is_carried_on(commands, name, capsys):
    flags = commands["unfinished"][name].split()
    resumed = command(capsys, *flags, "--json", "--out", f"unfinished-{name}.h5", "--resume")
    assert resumed[0] == 0 and "Resuming" in resumed[2]
    assert json.loads(resumed[1]) == as_json(capsys, *flags)


@pytest.mark.parametrize("folder", ["v1", "v2"])
def test_a_checkpoint_of_annealing_is_handed_over(folder, tmp_path, capsys):
    copy = shutil.copytree(Path(__file__).with_name(folder), tmp_path / "stored")
    flags = json.loads((copy / "commands.json").read_text())["unfinished"]["anneal"].split()
    status, _, said = command(capsys, *flags, "--out", copy / "unfinished-anneal.h5", "--resume")
    assert status == 0 and "starts from its best formulas" in said


def test_a_study_has_every_value_and_no_cell_is_redone(commands, capsys):
    stored = pd.read_csv("study.csv", dtype={"variant": str, "chosen_learner": str})
    stored = stored.fillna({"formula": "", "variant": "", "chosen_learner": ""})
    loaded = fcs_hpc.load_results("study")[stored.columns]
    pd.testing.assert_frame_equal(loaded, stored, rtol=1e-12, atol=0, check_dtype=False)
    assert "finished already" in command(capsys, "grid", "study.toml", "--out", "study")[2]


def test_an_unfinished_study_keeps_its_cell(commands, capsys):
    assert "1 done, 0 failed, 5 left" in command(capsys, "show", "unfinished-study")[1]
    compute(Path("study.toml"), Path("unfinished-study"), most=5)
    assert "6 done, 0 failed, 0 left" in command(capsys, "show", "unfinished-study")[1]


@pytest.mark.parametrize(("learner", "retired"), [("nb", False), ("logistic", True)])
def test_a_studys_cv_errors_in_another_loss_are_kept_apart(learner, retired):
    settings = json.dumps({"preset": "paper", "search": "gomea-rt", "learner": learner})
    fields = [(name, "S100") for name in ("kind", "key", "baseline", "settings")]
    with h5py.File(io.BytesIO(), "w") as file:
        file["setups"] = np.array([("construction", "key", "", settings)], fields)
        file["features"] = np.zeros(0, [("cell", int)])
        migrate.STEPS["study"][1](file)
        assert file["setups"][0]["key"].startswith(migrate.RETIRED_KEY) == retired
