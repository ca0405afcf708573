"""Watching, finishing and extending a run, and what its file and its log then say."""

import json
import re
import shlex
import time
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, r2_score

from fcs_hpc.cli import console, signals
from fcs_hpc.cli.main import main
from fcs_hpc.construction import so_far
from fcs_hpc.store.attempts import read_attempts
from fcs_hpc.store.checkpoint import Checkpoint, as_array, from_array, read_checkpoint
from fcs_hpc.store.run_file import read_run
from fcs_hpc.terms import islands
from tests.construction.common import made_table
from tests.grid.common import SMALL, as_json, command, compute, written
from tests.mpi import mpirun
from tests.support import lockstep, wait_until

TIME = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d  "


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = made_table(rows=200)
    dataset.features.assign(y=dataset.target).to_csv("table.csv", index=False)


def stop_at(status, flags, monkeypatch, capsys):
    """Run until the progress line matches a pattern."""
    stops, ticks = [], []

    def progress(self, done, total, text):
        ticks.append(text)
        stops.extend([15] * bool(re.search(status, text)))

    def after_a_tick():
        heard = len(ticks)
        wait_until(lambda: stops or len(ticks) > heard, pause=0.001)
        return time.monotonic()

    with monkeypatch.context() as patch, lockstep():
        if status.startswith("terms, 0 of"):  # an island looks at the clock at each step
            patch.setattr(islands, "time", SimpleNamespace(monotonic=after_a_tick))
        patch.setattr(console.Console, "progress", progress)
        patch.setattr(signals, "_received", stops)
        patch.setattr("fcs_hpc.search.islands.LONGEST_TASK_SECONDS", 0)
        patch.setattr(islands, "GLIMPSE_SECONDS", 0.0)
        assert command(capsys, "run", *flags)[0] == 143


def formulas_in(text):
    return re.findall(r"^f\d+ = (.*)$", text, re.MULTILINE)


@pytest.mark.parametrize(
    ("status", "flags", "features"),
    [
        ("terms, 0 of .* [1-9][0-9]{2} evaluations", ["--learner", "ols", "--folds", 2], None),
        ("terms, [4-7] of", ["--islands", 6, "--folds", 2], None),
        ("terms, [1-3] of", ["--features", 2, "--folds", 2], 2),
        ("annealing, [1-9]", ["--learner", "svm", "--evaluations", 300], 2),
        ("feature 2.*error [0-9]", ["--search", "gomea-rt", "--islands", 3, "--features", 3], 2),
    ],
)
def test_a_stopped_run_is_shown_finished_and_still_resumed(
    status, flags, features, monkeypatch, capsys
):
    flags = ["table.csv", *flags]
    stop_at(status, [*flags, "--out", "run.h5"], monkeypatch, capsys)
    status, shown, _ = command(capsys, "show", "run.h5")
    assert status == 0 and "unfinished" in shown and formulas_in(shown)

    early = as_json(capsys, "run", *flags, "--out", "run.h5", "--resume", "--finish")
    whole = as_json(capsys, "run", *flags)
    assert early["cut_short"] and "cut_short" not in whole
    assert features in (None, len(early["formulas"]))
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


def test_finishing_while_gross_errors_are_left_out_keeps_the_terms_so_far(monkeypatch, capsys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 4)), columns=[*"abcd"])
    table["y"] = table.sum(axis=1) + 0.1 * rng.normal(size=400)
    table.loc[table["y"].abs().nsmallest(4).index, "y"] = -15
    table.to_csv("typos.csv", index=False)
    flags = ["typos.csv", "--folds", 2, "--test-size", 0, "--out", "run.h5"]
    stop_at("terms, 1 of 4", flags, monkeypatch, capsys)
    status, printed, said = command(capsys, "run", *flags, "--resume", "--finish", "--json")
    assert status == 0 and "ignores 4 rows" in said
    assert sorted(json.loads(printed)["formulas"]) == [*"abcd"]


def test_a_time_limit_ends_the_islands_and_a_resume_does_not_renew_it(monkeypatch, capsys):
    flags = ["table.csv", "--evaluations", 10**9, "--time-limit", 1000, "--out", "run.h5"]
    stop_at("terms, [1-9]", flags, monkeypatch, capsys)
    identity, arrays = read_checkpoint(path := Path("run.h5.checkpoint"))
    *state, _ = from_array(arrays["terms/state"])
    Checkpoint(path, identity).save(arrays | {"terms/state": as_array([*state, 1000.0])})
    found = as_json(capsys, "run", *flags, "--resume")
    assert found["train_scores"][-1] > 0.95 and found["evaluations"] < 20_000
    assert as_json(capsys, "run", *flags[:4], 0.001)["formulas"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--finish"], "Add --resume"), (["--finish", "--resume", "--out", "a.h5"], "no checkpoint")],
)
def test_there_has_to_be_something_to_finish(flags, message, capsys):
    status, _, said = command(capsys, "run", "table.csv", *flags)
    assert status == 2 and message in said


def test_a_run_from_another_keeps_its_split_and_starts_from_its_formulas(capsys, tmp_path):
    flags = ["--seed", 3, "--test-size", 0.3, "--max-nodes", 9, "--folds", 2, "--max-terms", 3]
    old = as_json(capsys, "run", "table.csv", *flags, "--out", "old.h5")
    again = ["run", "table.csv", "--from", "old.h5"]
    brief = as_json(capsys, *again, "--time-limit", 1e-6)
    afresh = as_json(capsys, "run", "table.csv", *flags, "--time-limit", 1e-6)
    assert brief["formulas"] == old["formulas"]
    assert 1 - brief["train_scores"][-1] < 0.5 * (1 - afresh["train_scores"][-1])

    as_json(capsys, *again, "--out", "new.h5")
    one, new = read_run(tmp_path / "old.h5"), read_run(tmp_path / "new.h5")
    assert np.array_equal(new.test_rows, one.test_rows) and new.settings.max_nodes == 9
    assert (one.settings.islands, new.settings.islands, new.settings.max_terms) == (1, 4, 3)
    assert new.settings.chooses_link and len(new.settings.start_sets) >= len(one.front) >= 1

    assert command(capsys, *again, "--evaluations", 20, "--test-size", 0.1)[0] == 0
    other = as_json(capsys, *again, "--learner", "svm", "--evaluations", 20)
    assert (other["learner"], len(other["formulas"])) == ("svm", 2)
    for more, message in [
        (["--seed", 4], "were training rows"),
        (["--test-size", 0.4], "were training rows"),
        (["--repeats", 2], "were training rows"),
        (["--drop", "x3"], "other data"),
        (["--search", "sgp"], "Only the searches terms and anneal"),
        (["--out", "old.h5", "--overwrite"], "an input of this command"),
    ]:
        status, _, said = command(capsys, *again, *more)
        assert status == 2 and message in said, said


def test_a_dry_run_gives_a_job_for_the_same_flags_and_writes_nothing(capsys, tmp_path):
    def job(*flags):
        status, printed, _ = command(capsys, "run", "table.csv", "--dry-run", *flags)
        assert status == 0 and "Time:" in printed and "Memory:" in printed
        return shlex.split(printed.splitlines()[-1])

    flags = ["--search", "anneal", "--evaluations", "2000000000", "--islands", "40"]
    large = job(*flags, "--out", "my run.h5")
    assert large[:3] == ["sbatch", "-n", "41"]
    assert large[-10:] == ["slurm/run.sh", "table.csv", *flags, "--out", "my run.h5"]
    assert 10 < int(job("--evaluations", 2_000_000_000)[2]) < 10_000
    assert job("--evaluations", 1000)[:3] == ["sbatch", "-n", "1"]
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


def test_a_result_records_its_ranks_and_their_time(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "71")
    flags = ["table.csv", "--evaluations", "20000", "--out", "run.h5"]
    done = mpirun(3, "-m", "fcs_hpc.run", *flags)
    (attempt,) = read_attempts(tmp_path / "run.h5")
    assert (attempt.command, attempt.job) == (shlex.join(["fcs-hpc", "run", *flags]), "71")
    assert attempt.ranks == 3 and 30 < attempt.peak_megabytes < 2000 and attempt.cpu_seconds > 0
    assert f"3 workers were busy for {attempt.busy:.0%}" in done.stderr and 0 < attempt.busy <= 1


def test_a_log_has_times_formulas_and_no_long_silence(monkeypatch, capsys):
    from fcs_hpc.cli import run

    notes, note = [], console.Console.note

    def slowly(*arguments, load=run.load_dataset, **options):
        wait_until(lambda: "Still reading the table." in notes)
        return load(*arguments, **options)

    monkeypatch.setattr(run, "load_dataset", slowly)
    monkeypatch.setattr(console, "MOST_SECONDS_BETWEEN_LINES", 0.05)
    monkeypatch.setattr(console, "FIRST_LINE_SECONDS", 0.0)
    monkeypatch.setattr(so_far, "FIRST_NOTE_SECONDS", 0.0)
    monkeypatch.setattr(so_far, "MOST_SECONDS_BETWEEN_NOTES", 0.0)
    monkeypatch.setattr(console.Console, "note", lambda *its: (note(*its), notes.append(its[1])))
    with lockstep():
        said = command(capsys, "run", "table.csv", "--islands", 6)[2]
    assert all(re.match(TIME, line) for line in said.splitlines())
    assert "Still reading the table." in said and "Best so far: f1 = " in said
    counts = re.findall(r"(\d+)%  terms (\d+) of (\d+) ", said.replace(",", ""))
    assert counts and all(int(shown) == 100 * int(a) // int(b) for shown, a, b in counts)


def test_a_grids_percentage_is_that_of_its_cells(monkeypatch, capsys, tmp_path):
    """The baseline is half of the cells, and next to nothing of the time."""
    monkeypatch.setattr(console, "FIRST_LINE_SECONDS", 0.0)
    monkeypatch.setattr(console, "MOST_SECONDS_BETWEEN_LINES", 0.0)
    endless = 'datasets = ["table.csv"]\nsettings = { evaluations = 1_000_000_000_000 }'
    shown, share_done = [], console.Console.share_done

    def show(self, share, status, seconds_left):
        share_done(self, share, status, seconds_left)
        shown.append(status[:6])

    monkeypatch.setattr(console.Console, "share_done", show)
    monkeypatch.setattr(signals, "received", lambda: 15 * ("1 of 2" in shown))
    said = command(capsys, "grid", written(tmp_path, endless), "--workers", 1)[2]
    lines = set(re.findall(r"(\d+)%  (\d) of 2 cells", said))
    assert ("50", "1") in lines and lines <= {("0", "0"), ("50", "1")}


def datasets_of(file):
    found = []
    file.visititems(lambda _, item: found.append(item) if isinstance(item, h5py.Dataset) else None)
    return found


@pytest.mark.parametrize("data", ["table.csv", "iris"])
def test_plain_h5py_gets_names_predictions_and_descriptions(data, capsys):
    weights = ["--class-weight", "balanced"] if data == "iris" else []
    summary = as_json(capsys, "run", data, *weights, "--folds", 2, "--out", "run.h5")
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
    assert main(["run", "large.csv", "--search-rows", "200", "--out", "run.h5"]) == 0
    with h5py.File("run.h5") as file:
        assert (inputs := file["data/inputs"]).id.get_storage_size() < inputs.nbytes / 4
    assert np.array_equal(read_run(tmp_path / "run.h5").inputs, dataset.features.round())
    assert main(["synergy", "iris", "--runs", "2", "--generations", "2", "--out", "pairs.h5"]) == 0
    study = compute(written(tmp_path, SMALL.replace("runs = 2", "")), tmp_path / "study")
    for path in ("pairs.h5", study.results):
        with h5py.File(path) as file:
            assert all("description" in one.attrs for one in datasets_of(file))
