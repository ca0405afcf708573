"""--assess and --repeats: the same bytes anywhere, and what the commands show of them."""

import io
import json
import shutil
from contextlib import redirect_stdout

import numpy as np
import pandas as pd
import pytest

from fcs_hpc.assessment import procedures
from fcs_hpc.cli.console import Console
from fcs_hpc.cli.main import main
from fcs_hpc.store.checkpoint import read_checkpoint
from tests.construction.common import made_table
from tests.grid.common import command
from tests.mpi import mpirun
from tests.report.pages import Page
from tests.support import lockstep

QUICK = ["table.csv", "--folds", "2", "--max-terms", "3", "--test-size", "0", "--json"]
QUICK += ["--islands", "4"]  # a search can pause only in a round of three islands or more
ASSESS = [*QUICK, "--assess", "3", "--permutations", "1"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with a table and its assessed run, and what that printed."""
    folder, dataset = tmp_path_factory.mktemp("assessed"), made_table(rows=60)
    frame = dataset.features.assign(kind=["<b>", "v", None] * 20, y=dataset.target)
    frame.to_csv(folder / "table.csv", index=False)
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as printed:
        patch.chdir(folder)
        assert main(["run", *ASSESS, "--out", "run.h5"]) == 0
    return folder, printed.getvalue()


@pytest.fixture(autouse=True)
def printed(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished[0], tmp_path / "copy"))
    return finished[1]


@pytest.fixture
def short_turns(monkeypatch):
    monkeypatch.setattr(procedures, "SHORTEST_TURN_SECONDS", 0)
    monkeypatch.setattr(procedures, "TURN_TO_SET_UP", 0)
    with lockstep():
        yield


def stop_at(patch, label, share):
    reached = []

    def progress(self, done, total, status):
        if status.startswith(label) and done / total > share:
            reached.append(done)

    patch.setattr(Console, "progress", progress)
    patch.setattr(Console, "stop_signal", lambda self: 15 * bool(reached))


def test_ranks_and_a_finished_file_print_the_same(printed, capsys):
    assert mpirun(3, "-m", "fcs_hpc.run", *ASSESS).stdout == printed
    assert command(capsys, "run", *ASSESS, "--out", "run.h5", "--resume")[1] == printed


def test_searches_that_each_take_the_whole_pool_print_the_same(printed, capsys, monkeypatch):
    monkeypatch.setattr(procedures, "side_by_side_pays", lambda *arguments: False)
    assert command(capsys, "run", *ASSESS, "--jobs", 2)[1] == printed


def test_searches_that_take_turns_and_are_stopped_print_the_same(
    printed, capsys, monkeypatch, short_turns, tmp_path
):
    flags = ["run", *ASSESS, "--out", "new.h5", "--checkpoint-interval", 0]
    with monkeypatch.context() as patch:
        stop_at(patch, "assessment", 0.01)
        assert command(capsys, *flags, "--jobs", 2)[0] == 128 + 15
    _, arrays = read_checkpoint(tmp_path / "copy" / "new.h5.checkpoint")
    assert any(name.startswith("further/assessment/paused/") for name in arrays)
    assert "assess was 3" in command(capsys, "run", *QUICK, "--out", "new.h5", "--resume")[2]
    assert command(capsys, *flags, "--resume")[1] == printed


def test_finish_makes_an_assessment_of_the_resamples_so_far(printed, capsys, monkeypatch):
    flags = ["run", *QUICK, "--assess", 40, "--out", "new.h5"]
    with monkeypatch.context() as patch, lockstep():
        stop_at(patch, "assessment", 3.5 / 40)
        assert command(capsys, *flags)[0] == 128 + 15
    found = json.loads(command(capsys, *flags, "--resume", "--finish")[1])
    scores = found["assessment"]["scores"]
    assert found["cut_short"] and scores[:3] == json.loads(printed)["assessment"]["scores"]


def test_repeats_side_by_side_equal_those_in_turn(capsys, monkeypatch, short_turns):
    flags = ["run", "table.csv", "--folds", 2, "--max-terms", 3, "--json", "--repeats", 4]
    in_turn = command(capsys, *flags)[1]
    flags += ["--jobs", 2, "--out", "new.h5"]
    with monkeypatch.context() as patch:
        stop_at(patch, "repeats", -1)
        assert command(capsys, *flags)[0] == 128 + 15
    _, side_by_side, said = command(capsys, *flags, "--resume")
    assert side_by_side == in_turn and said.count("Resuming") == 1
    assert command(capsys, *flags, "--resume")[1] == in_turn


def test_the_terminal_and_the_page_show_it(printed, capsys, tmp_path):
    found = json.loads(printed)["assessment"]
    assert next(iter(found)) == "score"
    assert command(capsys, "report", "run.h5")[0] == 0
    page = Page(tmp_path / "copy" / "run.html")
    for text in (" ".join(command(capsys, "show", "run.h5")[1].split()), page.text):
        assert f"The assessed R2 is {found['score']:.3f}." in text and "untested" not in text
        assert f"The p-value is {found['p_value']:.3g}." in text
        assert found["parts"][0][0]["text"] in text
    assert "b" not in page.tags


def test_apply_adds_the_ends_of_an_interval(capsys):
    text = command(capsys, "apply", "run.h5", "table.csv", "--interval", 0.9)[1]
    rows = pd.read_csv(io.StringIO(text))
    assert list(rows)[-4:] == ["prediction", "lower", "upper", "caution"]
    assert np.mean((rows["lower"] <= rows["y"]) & (rows["y"] <= rows["upper"])) > 0.8
    first = pd.read_csv("table.csv")[:1]
    first.assign(**dict.fromkeys(first.select_dtypes("number"), 1e9)).to_csv("far.csv", index=False)
    text = command(capsys, "apply", "run.h5", "far.csv", "--interval", 0.9)[1]
    ends = pd.read_csv(io.StringIO(text))[["lower", "upper"]]
    assert ends.abs().max(axis=None) < 10 * rows["y"].abs().max()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run table.csv --assess 1", "from 2 to"),
        ("run table.csv --permutations 9", "Add --assess"),
        ("run table.csv --assess 5 --folds 45 --test-size 0.2", "too few for --assess"),
        ("run table.csv --assess 5 --from run.h5", "have seen the rows"),
        ("apply run.h5 table.csv --interval 90", "between 0 and 1"),
        ("apply run.h5 table.csv --interval 0.9 --size 1", "--assess 5 --size 1"),
    ],
)
def test_bad_input_gets_one_line(line, cause, capsys):
    status, printed, said = command(capsys, *line.split())
    assert (status, printed) == (2, "") and cause in said.splitlines()[-1]
