"""The default search of version 1.0 lives on as v1, and finishes what it began."""

import json
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest

import fcs_hpc
from fcs_hpc.store.study import Study
from tests.grid.common import as_json, command, compute
from tests.stored.make import stop_early

FOLDER = Path(__file__).with_name("released")
RECORD = json.loads((FOLDER / "record.json").read_text())
FROM_LIBRARIES = ("train_scores", "test_scores", "baseline_test_score")


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FOLDER, tmp_path / "stored"))


def assert_as_recorded(printed, line):
    for name, value in RECORD["printed"][line].items():
        if name in FROM_LIBRARIES and printed["learner"] in ("rf", "xgb"):
            continue  # their final models differ between the libraries' versions
        is_number = "score" in name or "error" in name
        assert printed[name] == (pytest.approx(value, rel=1e-9) if is_number else value), name


@pytest.mark.parametrize("line", RECORD["printed"])
def test_a_frozen_preset_prints_what_the_release_did(line, capsys):
    preset = [] if "--preset" in line else ["--preset", "v1"]
    assert_as_recorded(as_json(capsys, *line.split(), *preset), line)


@pytest.mark.parametrize("name", RECORD["unfinished"])
def test_a_checkpoint_ends_as_it_would_have(name, capsys):
    line = RECORD["unfinished"][name]
    flags = [*line.split(), "--out", f"{name}.h5", "--resume", "--json"]
    status, printed, said = command(capsys, *flags)
    assert status == 0 and "Resuming" in said and "under the preset v1" in said
    assert_as_recorded(json.loads(printed), line)
    with h5py.File(f"{name}.h5") as file:
        assert json.loads(file.attrs["settings"])["revision"] == 1
    for preset in ([], ["--preset", "v1"]):
        assert command(capsys, *flags, *preset)[1] == printed


def test_a_checkpoint_stays_with_v1_through_another_stop(capsys):
    line = RECORD["unfinished"]["in-pilot"]
    stop_early(f"{line} --resume", "in-pilot.h5", 0.5)
    with h5py.File("in-pilot.h5.checkpoint") as file:
        names = {"/".join(entry[0].split("/")[:2]) for entry in json.loads(file["index"][()])}
    assert names >= {"ended/pilot", "running/anneal"}
    capsys.readouterr()
    assert_as_recorded(as_json(capsys, *line.split(), "--out", "in-pilot.h5", "--resume"), line)


def test_a_checkpoint_of_v1_is_not_taken_for_one_of_the_default(capsys):
    line = "run diabetes --evaluations 3000"
    stop_early(f"{line} --preset v1", "new.h5", 0.3)
    status, _, said = command(capsys, *line.split(), "--out", "new.h5", "--resume")
    assert status == 2 and "Cannot resume" in said


@pytest.mark.parametrize("name", RECORD["results"])
def test_a_result_with_text_and_gaps_is_applied_and_exported_as_it_was(name, capsys):
    assert command(capsys, "apply", f"{name}.h5", "mixed.csv", "--out", "now.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv(f"{name}.csv"), rtol=1e-9)
    for kind in ("latex", "python", "sql"):
        printed = command(capsys, "export", f"{name}.h5", "--format", kind)[1]
        assert printed == Path(f"{name}.{kind}").read_text()


def test_a_study_keeps_its_cells_and_ends_as_it_would_have(capsys):
    before = Study(Path("half-study")).cells.query("status == 'done'")["finished_at"]
    status, _, said = command(capsys, "grid", "study.toml", "--out", "half-study", "--workers", 1)
    assert status == 0 and "under the preset v1" in said and "5 of 12 cells to do" in said
    study = Study(Path("half-study"))
    assert not study.outdated and study.cells["finished_at"][before.index].equals(before)
    stored = pd.read_csv("study.csv", dtype={"variant": str}).fillna({"formula": "", "variant": ""})
    stored = stored.drop(columns=["seconds", "cpu_seconds"])
    loaded = fcs_hpc.load_results("half-study")[stored.columns]
    pd.testing.assert_frame_equal(loaded, stored, rtol=1e-9, check_dtype=False)


def test_a_new_study_tells_v1_from_the_default():
    text = 'datasets = ["wine"]\nsettings = { evaluations = 1000, preset = ["v1", "default"] }'
    Path("both.toml").write_text(text)
    compute(Path("both.toml"), Path("both"))
    results = fcs_hpc.load_results("both").groupby("variant")["formula"].agg(list)
    assert results.index.tolist() == [
        "population=2 evaluations=1000 islands=2",
        f"preset=v1 {results.index[0]}",
    ]
    stored = pd.read_csv("study.csv").query(
        "dataset == 'wine' and search == 'anneal' and seed == 0"
    )
    assert results.iloc[1] == stored["formula"].tolist()
