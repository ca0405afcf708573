"""Results, unfinished runs and half-done studies of each release, beside what that release did."""

import json
import shutil
from pathlib import Path

import h5py
import pandas as pd
import pytest

import fcs_hpc
from fcs_hpc.assessment import trials
from fcs_hpc.grid import bundle
from fcs_hpc.grid.setup import Cell
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.run_file import read_run
from fcs_hpc.store.study import Study
from tests.grid.common import as_json, command, compute, plan_of
from tests.stored.make import split_of, stop_early

HERE = Path(__file__).parent
RECORDS = {
    path.parent.name: json.loads(path.read_text()) for path in sorted(HERE.glob("*/record.json"))
}
WITH_RETIRED_SEARCHES = ("released", "v2")
LIVING = ("paper", "paper-assessment", "law")
"""The checkpoints in those folders whose searches still exist."""
UNFINISHED = [(folder, name) for folder, one in RECORDS.items() for name in one["unfinished"]]
RETIRED = [one for one in UNFINISHED if one[0] in WITH_RETIRED_SEARCHES and one[1] not in LIVING]
RESULTS = [(folder, name) for folder, one in RECORDS.items() for name in one["results"]]
SCORED = ["dataset", "learner", "search", "seed", "k", "formula", "cv_error", "test_score"]


@pytest.fixture
def record(folder, tmp_path, monkeypatch):
    """Work in a copy of the folder, and return its record."""
    monkeypatch.chdir(shutil.copytree(HERE / folder, tmp_path / "stored"))
    return RECORDS[folder]


def assert_holds(found, stored, where=""):
    """A later release may print more. Last digits depend on the libraries."""
    if isinstance(stored, dict):
        for name, value in stored.items():
            assert_holds(found[name], value, f"{where}/{name}")
    elif isinstance(stored, list):
        for ours, theirs in zip(found, stored, strict=True):
            assert_holds(ours, theirs, where)
    else:
        assert found == (pytest.approx(stored) if isinstance(stored, float) else stored), where


def assert_same_end(printed, stored):
    for name in ("formulas", "cv_errors", "train_scores", "test_scores", "evaluations"):
        assert_holds(printed[name], stored[name], name)


def columns_in(formula):
    return {name for name in pd.read_csv("mixed.csv").columns if name in formula}


def resuming(record, name, *more):
    return [*record["unfinished"][name].split(), "--out", f"{name}.h5", "--resume", *more]


@pytest.mark.parametrize(("folder", "name"), RESULTS)
def test_a_result_is_printed_shown_and_reported_as_it_was(record, name, capsys):
    line, before = record["results"][name], Path(f"{name}.h5").read_bytes()
    stored = record["printed"][line]
    assert_holds(as_json(capsys, *line.split(), "--out", f"{name}.h5", "--resume"), stored)
    status, shown, _ = command(capsys, "show", f"{name}.h5")
    assert status == 0 and all(formula in shown for formula in stored["formulas"])
    assert fcs_hpc.load_results(f"{name}.h5")["formula"].tolist() == stored["formulas"]
    assert command(capsys, "report", f"{name}.h5")[0] == 0
    assert "<img" in Path(f"{name}.html").read_text()
    assert Path(f"{name}.h5").read_bytes() == before


@pytest.mark.parametrize(("folder", "name"), RESULTS)
def test_a_result_is_applied_and_exported_as_it_was(record, folder, name, capsys):
    stored = pd.read_csv(f"{name}.csv").drop(columns=pd.read_csv("mixed.csv").columns)
    assert command(capsys, "apply", f"{name}.h5", "mixed.csv", "--out", "now.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[stored.columns], stored, rtol=1e-9)
    for kind in ("latex", "sql", "c"):
        status, printed, _ = command(capsys, "export", f"{name}.h5", "--format", kind)
        assert status == 0 and printed
    if "trees" not in name:
        exec(command(capsys, "export", f"{name}.h5", "--model")[1], module := {})
        rows = pd.read_csv("mixed.csv")
        if folder == "v2":  # it read 24% as 24
            rows["share"] = rows["share"].str.rstrip("%").astype(float)
        predicted = module["predict"](rows).tolist()
        assert predicted == pytest.approx(stored["prediction"].tolist())


@pytest.mark.parametrize("folder", ["v2"])
def test_a_result_opens_whatever_has_gone_from_its_settings(record):
    with h5py.File("amounts.h5", "r+") as file:
        gone = {"search": "lost", "preset": "lost", "lost": 3}
        file.attrs["settings"] = json.dumps(json.loads(file.attrs["settings"]) | gone)
    with pytest.warns(UserWarning, match="changed by another program"):
        assert set(fcs_hpc.load_results("amounts.h5")["search"]) == {"lost"}


@pytest.mark.parametrize(("folder", "name"), [one for one in UNFINISHED if one not in RETIRED])
def test_a_checkpoint_of_a_living_search_ends_as_it_would_have(record, name, capsys):
    status, printed, said = command(capsys, *resuming(record, name, "--json"))
    assert status == 0 and "Resuming" in said
    ended, stored = json.loads(printed), record["printed"][record["unfinished"][name]]
    if name == "law":  # it keeps its split and its laws, and goes on by today's ranking
        assert columns_in(ended["formulas"][0]) == columns_in(stored["formulas"][0])
        assert ended["test_scores"] == pytest.approx(stored["test_scores"], abs=0.02)
    else:
        assert_same_end(ended, stored)
    assert command(capsys, *resuming(record, name, "--json"))[1] == printed


@pytest.mark.parametrize(("folder", "name"), RETIRED)
def test_a_retired_checkpoint_keeps_its_split_and_hands_on_its_formulas(record, name, capsys):
    before = Path(f"{name}.h5.checkpoint").read_bytes()
    status, shown, _ = command(capsys, "show", f"{name}.h5")
    assert status == 0 and "An unfinished run" in shown
    status, printed, said = command(capsys, *resuming(record, name, "--json"))
    assert status == 0 and "no longer exists" in said and f"{name}.h5.checkpoint.old" in said
    assert Path(f"{name}.h5.checkpoint.old").read_bytes() == before
    assert split_of(f"{name}.h5") == record["test_rows"][name]
    settings = read_run(Path(f"{name}.h5")).settings
    (handed,) = settings.start_sets
    assert handed and ("best so far" not in shown or all(one in shown for one in handed))
    if not settings.search_kind.joint:
        assert json.loads(printed)["formulas"][len(settings.fix) :][: len(handed)] == [*handed]
    Path(f"{name}.h5.checkpoint.old").unlink()
    assert command(capsys, *resuming(record, name, "--json"))[1] == printed


@pytest.mark.parametrize("folder", ["released"])
def test_the_programs_of_version_1_become_the_right_formulas(record, capsys):
    line = record["unfinished"]["sequential"]
    found = as_json(capsys, *resuming(record, "sequential"))
    assert found["formulas"][:2] == record["printed"][line]["formulas"][:2]


@pytest.mark.parametrize(("folder", "name"), [("v2", "default"), ("v2", "v1")])
def test_a_handover_survives_another_stop(record, name, capsys):
    shutil.copy(f"{name}.h5.checkpoint", "other.h5.checkpoint")
    line = record["unfinished"][name]
    straight = as_json(capsys, *line.split(), "--out", "other.h5", "--resume")
    stop_early(f"{line} --resume", f"{name}.h5", 0.3)
    capsys.readouterr()
    status, printed, said = command(capsys, *resuming(record, name, "--json"))
    assert status == 0 and "Resuming" in said and json.loads(printed) == straight


@pytest.mark.parametrize("folder", ["v2"])
def test_finishing_a_retired_checkpoint_gives_a_result_as_good_as_its_formulas(record, capsys):
    stored = record["printed"][record["unfinished"]["default"]]
    found = as_json(capsys, *resuming(record, "default", "--finish"))
    (handed,) = read_run(Path("default.h5")).settings.start_sets
    assert len(found["formulas"]) == len(handed)
    for text in handed:  # its tables are fitted again, and so only the columns have to be the same
        assert columns_in(text) in map(columns_in, found["formulas"])
    assert found["cut_short"] and found["train_scores"][-1] > stored["train_scores"][-1] - 0.1


@pytest.mark.parametrize("folder", ["v2"])
def test_no_resample_or_repeat_starts_from_formulas_that_saw_its_test_rows(
    record, capsys, monkeypatch
):
    starts, search = [], trials.find_features

    def spy(dataset, settings, *more):
        starts.append(settings.start_sets)
        return search(dataset, settings, *more)

    monkeypatch.setattr(trials, "find_features", spy)
    assert as_json(capsys, *resuming(record, "assessment"))["assessment"]["resamples"] == 3
    assert starts and not any(starts)
    as_json(capsys, *resuming(record, "default", "--repeats", 3, "--jobs", 2))
    assert not read_run(Path("default.seed3.h5")).settings.start_sets


@pytest.mark.parametrize("folder", ["v2"])
def test_repeats_of_two_searches_are_not_summed_up_together(record, capsys):
    flags = [*record["results"]["grades"].split(), "--out", "grades.h5", "--resume", "--json"]
    status, printed, said = command(capsys, *flags, "--repeats", 3)
    assert status == 0 and "leaves out 1 of the repeats" in said
    assert json.loads(printed)["formulas"] == read_run(Path("grades.seed1.h5")).features.texts


@pytest.mark.parametrize("folder", ["v2"])
@pytest.mark.parametrize(
    "change", ["--seed 3", "--test-size 0.5", "--drop age", "--evaluations 9", "--preset paper"]
)
def test_another_command_does_not_take_a_retired_checkpoint(record, change, capsys):
    before = Path("default.h5.checkpoint").read_bytes()
    status, _, said = command(capsys, *resuming(record, "default", *change.split()))
    assert status == 2 and "Cannot resume" in said
    assert Path("default.h5.checkpoint").read_bytes() == before


def test_the_preset_v1_gets_one_message(capsys):
    status, _, said = command(capsys, "run", "iris", "--preset", "v1")
    assert status == 2 and "removed in release 2.0. Leave out" in said and said.count("\n") == 1
    with pytest.raises(ValueError, match="was removed"):
        fcs_hpc.FormulaRegressor(preset="v1").fit([[1], [2]], [1, 2])


def scored(results):
    return results[SCORED].fillna({"formula": ""}).sort_values(SCORED[:5], ignore_index=True)


def assert_same_scores(a, b):
    pd.testing.assert_frame_equal(scored(a), scored(b), rtol=1e-9, check_dtype=False)


@pytest.mark.parametrize("folder", WITH_RETIRED_SEARCHES)
def test_a_half_done_study_keeps_its_cells_apart_from_those_of_today(record, capsys):
    before = fcs_hpc.load_results("half-study")
    assert len(before) and not before["variant"].str.contains("release").any()
    flags = ["grid", "half-study.toml", "--out", "half-study", "--workers", 1]
    status, _, said = command(capsys, *flags)
    assert status == 0 and "earlier release's search" in said
    after = fcs_hpc.load_results("half-study")
    old = after["variant"].str.startswith("release=1.")
    assert_same_scores(after[old], before[before["search"] != "gomea-rt"])
    assert after["baseline_test_score"].notna().all()
    fresh = fcs_hpc.load_results(compute(Path("half-study.toml"), Path("fresh")).path)
    assert_same_scores(after[~old], fresh)
    assert "finished already" in command(capsys, *flags)[2]
    assert "release=1." in command(capsys, "show", "half-study")[1]
    assert command(capsys, "report", "half-study")[0] == 0


@pytest.mark.parametrize("folder", [name for name in RECORDS if name != "released"])
def test_the_cells_of_paper_stay_and_end_as_they_would_have(record):
    def times():
        cells = Study(Path("half-study")).cells.query("search == 'gomea-rt' and status == 'done'")
        return set(cells["finished_at"])

    plan, folder = plan_of(Path("half-study.toml")), Folder(Path("half-study"))
    cell = Cell(plan.setups[-1], 1)
    assert bundle._TimedCheckpoint(bundle.checkpoint_path(folder, cell), cell, 30).load()
    before = times()
    compute(Path("half-study.toml"), Path("half-study"))
    assert before and before < times()
    found, stored = fcs_hpc.load_results("half-study"), pd.read_csv("whole-study.csv")
    assert_same_scores(*(one.query("search == 'gomea-rt'") for one in (found, stored)))


@pytest.mark.parametrize("folder", ["v2"])
def test_cells_whose_errors_are_in_another_loss_are_kept_apart(record):
    before = fcs_hpc.load_results("logistic-study")
    assert len(before) == 2 and before["baseline_test_score"].notna().all()
    after = fcs_hpc.load_results(compute(Path("logistic.toml"), Path("logistic-study")).path)
    assert after["variant"].str.startswith("release=1.1").tolist() == [False] * 4 + [True] * 2


@pytest.mark.parametrize("folder", [name for name in RECORDS if name != "released"])
def test_a_finished_study_stays_finished(record, capsys):
    said = command(capsys, "grid", "half-study.toml", "--out", "whole-study")[2]
    assert "finished already" in said
    stored = pd.read_csv("whole-study.csv", dtype={"variant": str})
    stored = stored.fillna({"formula": "", "variant": "", "chosen_learner": ""})
    loaded = fcs_hpc.load_results("whole-study")[stored.columns]
    pd.testing.assert_frame_equal(loaded, stored, rtol=1e-12, check_dtype=False)


@pytest.mark.parametrize("folder", ["released"])
def test_paper_prints_what_the_first_release_did(record, capsys):
    (line,) = (line for line in record["printed"] if "--preset paper" in line)
    assert_same_end(as_json(capsys, *line.split()), record["printed"][line])
