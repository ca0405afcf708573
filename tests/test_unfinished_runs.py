"""Watching, finishing and extending a run, and what its file and its log then say."""

import json
import re
import shlex
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from sklearn.metrics import f1_score, r2_score

from fcs_hpc.cli import console, signals
from fcs_hpc.cli.main import main
from fcs_hpc.construction import so_far
from fcs_hpc.construction.runner import Runner
from fcs_hpc.store.attempts import read_attempts
from fcs_hpc.store.run_file import read_run
from tests.construction.common import made_table
from tests.grid.common import SMALL, as_json, command, compute, written
from tests.mpi import mpirun

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d  "


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = made_table(rows=200)
    dataset.features.assign(y=dataset.target).to_csv("table.csv", index=False)


def stop_in(search, flags, monkeypatch, capsys):
    """Run until this search has saved some work."""
    run, stops = Runner.run, []

    def watched(runner, name, *rest):
        engine = runner.engine
        if name == search:
            engine.watcher.progress = lambda *_: stops.extend([15] * (engine.load.busy > busy))
        busy = engine.load.busy
        return run(runner, name, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", watched)
        patch.setattr(signals, "_received", stops)
        patch.setattr("fcs_hpc.engine.loop.TICK_SECONDS", 0.0)
        assert command(capsys, "run", *flags)[0] == 143


def formulas_in(text):
    return re.findall(r"^f\d+ = (.*)$", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("search", "flags", "features"),
    [
        ("pilot", ["--evaluations", 60_000], 2),
        ("anneal", ["--evaluations", 60_000], 2),
        ("proxy", ["--learner", "svm", "--evaluations", 300], 2),
        ("feature-2", ["--search", "gomea-rt", "--islands", 3, "--features", 3], 2),
    ],
)
def test_a_stopped_run_is_shown_finished_and_still_resumed(
    search, flags, features, monkeypatch, capsys
):
    flags = ["table.csv", *flags]
    stop_in(search, [*flags, "--out", "run.h5"], monkeypatch, capsys)
    status, shown, _ = command(capsys, "show", "run.h5")
    assert status == 0 and "unfinished" in shown and formulas_in(shown)

    early = as_json(capsys, "run", *flags, "--out", "run.h5", "--resume", "--finish")
    whole = as_json(capsys, "run", *flags)
    assert early["cut_short"] and "cut_short" not in whole and len(early["formulas"]) == features
    assert (
        early["evaluations"] < whole["evaluations"]
        and "cut short" in command(capsys, "show", "run.h5")[1]
    )
    # It is at least as good as what was shown.
    fixed = [f"--fix={text}" for text in formulas_in(shown)]
    learner = ["--learner", early["learner"], "--features", len(fixed)]
    seen = as_json(capsys, "run", "table.csv", *fixed, *learner)
    assert early["cv_errors"][-1] <= 1.05 * seen["cv_errors"][-1]

    assert as_json(capsys, "run", *flags, "--out", "run.h5", "--resume") == whole
    first, second = read_attempts(Path("run.h5"))
    assert "--resume" not in first.command and "--resume" in second.command
    assert not read_run(Path("run.h5")).cut_short


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--finish"], "Add --resume"), (["--finish", "--resume", "--out", "a.h5"], "no checkpoint")],
)
def test_there_has_to_be_something_to_finish(flags, message, capsys):
    status, _, said = command(capsys, "run", "table.csv", *flags)
    assert status == 2 and message in said


def test_a_run_from_another_keeps_its_split_and_starts_from_its_formulas(capsys, tmp_path):
    flags = ["--seed", 3, "--test-size", 0.3, "--max-nodes", 9, "--evaluations", 10_000]
    old = as_json(capsys, "run", "table.csv", *flags, "--out", "old.h5")
    again = ["run", "table.csv", "--from", "old.h5"]
    brief = as_json(capsys, *again, "--evaluations", 20)
    afresh = as_json(capsys, "run", "table.csv", *flags, "--evaluations", 20)
    assert brief["cv_errors"][-1] <= 1.05 * old["cv_errors"][-1] < 0.5 * afresh["cv_errors"][-1]

    as_json(capsys, "run", "table.csv", *flags[:-1], 100_000, "--features", 1, "--out", "one.h5")
    as_json(capsys, "run", "table.csv", "--from", "one.h5", "--out", "new.h5")
    one, new = read_run(tmp_path / "one.h5"), read_run(tmp_path / "new.h5")
    assert np.array_equal(new.test_rows, one.test_rows) and new.settings.max_nodes == 9
    assert new.settings.evaluations >= 400_000 and new.settings.features == 1
    assert len(new.settings.start_sets) >= len(one.front) > 1

    assert command(capsys, *again, "--evaluations", 20, "--test-size", 0.1)[0] == 0
    for more, message in [
        (["--seed", 4], "were training rows"),
        (["--test-size", 0.4], "were training rows"),
        (["--repeats", 2], "were training rows"),
        (["--drop", "x3"], "other data"),
        (["--search", "sgp"], "Only the search anneal"),
        (["--out", "old.h5", "--overwrite"], "an input of this command"),
    ]:
        status, _, said = command(capsys, *again, *more)
        assert status == 2 and message in said, said


def test_a_dry_run_gives_a_job_for_the_same_flags_and_writes_nothing(capsys, tmp_path):
    def job(*flags):
        status, printed, _ = command(capsys, "run", "table.csv", "--dry-run", *flags)
        assert status == 0 and "Time:" in printed and "Memory:" in printed
        return shlex.split(printed.splitlines()[-1])

    flags = ["--evaluations", "2000000000", "--islands", "40", "--out", "my run.h5"]
    large = job(*flags)
    assert large[:3] == ["sbatch", "-n", "41"] and large[-8:] == [
        "slurm/run.sh",
        "table.csv",
        *flags,
    ]
    assert job("--evaluations", 1000)[:3] == ["sbatch", "-n", "1"]
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_a_result_records_its_ranks_and_their_time(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "71")
    flags = ["table.csv", "--evaluations", "100000", "--out", "run.h5"]
    done = mpirun(3, "-m", "fcs_hpc.run", *flags)
    (attempt,) = read_attempts(tmp_path / "run.h5")
    assert (attempt.command, attempt.job) == (shlex.join(["fcs-hpc", "run", *flags]), "71")
    assert attempt.ranks == 3 and 30 < attempt.peak_megabytes < 2000 and attempt.cpu_seconds > 0
    assert f"3 workers were busy for {attempt.busy:.0%}" in done.stderr and 0 < attempt.busy <= 1


def test_a_log_has_times_formulas_and_no_long_silence(monkeypatch, capsys):
    from fcs_hpc.cli import run

    def slowly(*arguments, load=run.load_dataset, **options):
        time.sleep(0.5)
        return load(*arguments, **options)

    monkeypatch.setattr(run, "load_dataset", slowly)
    monkeypatch.setattr(console, "MOST_SECONDS_BETWEEN_LINES", 0.05)
    monkeypatch.setattr(console, "FIRST_LINE_SECONDS", 0.0)
    monkeypatch.setattr(so_far, "FIRST_NOTE_SECONDS", 0.0)
    said = command(capsys, "run", "table.csv", "--evaluations", 100_000)[2]
    assert all(re.match(TIME, line) for line in said.splitlines())
    assert "Still reading the table." in said and "Best so far: f1 = " in said
    counts = re.findall(r"(\d+)%  annealing (\d+) of (\d+) ", said.replace(",", ""))
    assert counts and all(int(shown) == 100 * int(a) // int(b) for shown, a, b in counts)


def test_a_grids_percentage_is_that_of_its_cells(monkeypatch, capsys, tmp_path):
    """The baseline is half of the cells, and next to nothing of the time."""
    monkeypatch.setattr(console, "FIRST_LINE_SECONDS", 0.0)
    workflow = written(
        tmp_path,
        'datasets = ["table.csv"]\nsettings = { time_limit = 3, evaluations = 1_000_000_000 }',
    )
    monkeypatch.setattr(console, "MOST_SECONDS_BETWEEN_LINES", 0.5)
    said = command(capsys, "grid", workflow, "--workers", 1)[2]
    lines = set(re.findall(r"(\d+)%  (\d) of 2 cells", said))
    assert ("50", "1") in lines and lines <= {("0", "0"), ("50", "1")}


def datasets_of(file):
    found = []
    file.visititems(lambda _, item: found.append(item) if isinstance(item, h5py.Dataset) else None)
    return found


@pytest.mark.parametrize("data", ["table.csv", "iris"])
def test_plain_h5py_gets_names_predictions_and_descriptions(data, capsys):
    weights = ["--class-weight", "balanced"] if data == "iris" else []
    summary = as_json(capsys, "run", data, *weights, "--evaluations", 500, "--out", "run.h5")
    with h5py.File("run.h5") as file:
        truth, predicted = file["data/target"][:][file["split/test"]], file["test_predictions"][:]
        score = (
            f1_score(truth, predicted, average="macro") if weights else r2_score(truth, predicted)
        )
        assert score == pytest.approx(summary["test_scores"][-1])
        names = file["data/input_names"].asstr()[:]
        assert len(names) == 4 and any(name in summary["formulas"][0] for name in names)
        assert [one.name for one in datasets_of(file) if "description" not in one.attrs] == []
        assert json.loads(file.attrs["settings"])["start_sets"] == []


def test_large_datasets_are_compressed_and_other_files_are_described(capsys, tmp_path):
    dataset = made_table(rows=20_000)
    dataset.features.round().assign(y=dataset.target).to_csv("large.csv", index=False)
    assert main(["run", "large.csv", "--evaluations", "20", "--out", "run.h5"]) == 0
    with h5py.File("run.h5") as file:
        assert (inputs := file["data/inputs"]).id.get_storage_size() < inputs.nbytes / 4
    assert np.array_equal(read_run(tmp_path / "run.h5").inputs, dataset.features.round())
    assert main(["synergy", "iris", "--runs", "2", "--generations", "2", "--out", "pairs.h5"]) == 0
    study = compute(written(tmp_path, SMALL.replace("runs = 2", "")), tmp_path / "study")
    for path in ("pairs.h5", study.results):
        with h5py.File(path) as file:
            assert all("description" in one.attrs for one in datasets_of(file))
