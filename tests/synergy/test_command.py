import base64
import json
import os
import re
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest

from fcs_hpc import FeatureSynergy
from fcs_hpc.cli.main import main
from fcs_hpc.synergy import SynergySettings, read_synergy
from tests.mpi import mpirun
from tests.support import holding, wait_until
from tests.synergy.common import QUICK, xor_table

FLAGS = [f"--{name}={value}" for name, value in QUICK.items()]
AWKWARD = ["<b>x</b>", "$a^b$", "=1+1", 'a"b', "größe " * 20, "_lambda"]


@pytest.fixture
def table(tmp_path):
    frame, target = xor_table()
    frame.assign(kind=target).to_csv(tmp_path / "xor.csv", index=False)
    return tmp_path / "xor.csv"


@pytest.fixture
def command(capsys):
    def call(*arguments, status=0):
        returned, printed = main([*map(str, arguments)]), capsys.readouterr()
        assert returned == status, printed.err
        return printed.err if status else printed.out

    return call


def pictures(page):
    found = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", page.read_text())
    return [base64.b64decode(picture).decode() for picture in found]


def test_the_defaults_are_the_publications():
    settings = SynergySettings()
    assert (settings.runs, settings.generations, settings.population) == (100, 1000, 200)
    assert (settings.learner, settings.collect, settings.folds) == ("knn", "pareto", 5)


def test_text_json_file_show_and_estimator_agree(table, command):
    out = table.with_suffix(".h5")
    text = command("synergy", table, *FLAGS, "--out", out)
    summary = json.loads(command("synergy", table, *FLAGS, "--json", "--jobs", 2))
    assert re.search(rf"^pair .*\na, b +{summary['pairs'][0]['synergy']:.3f} ", text, re.M)
    assert (
        command("show", out) == text == command("synergy", table, *FLAGS, "--out", out, "--resume")
    )
    assert read_synergy(out).summary() == summary
    fitted = FeatureSynergy(**QUICK).fit(*xor_table())
    assert fitted.pairs_.to_dict("records") == summary["pairs"]
    assert fitted.columns_.to_dict("records") == summary["columns"]
    with h5py.File(out) as file:
        names = file["names"].asstr()[:]
        assert names[file["pairs/second"][:]].tolist() == fitted.pairs_.second.tolist()
        assert file["columns/importance"][:].tolist() == fitted.columns_.importance.tolist()
        assert names[file["front/members"][-1]].tolist() == summary["pareto_front"][-1]["columns"]
    changed = command("synergy", table, *FLAGS, "--out", out, "--resume", "--seed=1", status=2)
    assert "seed was 0 and is now 1" in changed


def test_a_signal_and_a_kill_resume_on_ranks_to_the_same_result(table, command):
    flags = ["synergy", table, "--runs=30", "--generations=400", "--json"]
    out, checkpoint = table.with_suffix(".h5"), table.with_suffix(".h5.checkpoint")
    resuming = ["-m", "fcs_hpc", *flags, "--out", out, "--resume"]

    def saved():
        """Its size, and when it was written."""
        stat = checkpoint.stat() if checkpoint.exists() else None
        return (stat.st_size, stat.st_mtime_ns) if stat else (0, 0)

    for number, status in ((signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        before = saved()[1]
        command_line = [sys.executable, *resuming, "--checkpoint-interval=0"]
        with (
            holding(table.parent) as held,
            subprocess.Popen(command_line, env=os.environ | held) as process,
        ):
            wait_until(lambda before=before: saved()[0] > 20_000 and saved()[1] != before)
            process.send_signal(number)
        assert process.returncode == status and not out.exists()
    done = mpirun(3, *resuming)
    assert re.search("Resuming with [1-9].* on 3 workers|3 workers.*with [1-9]", done.stderr, re.S)
    assert done.stdout == command(*flags)
    assert sorted(path.name for path in table.parent.iterdir()) == ["xor.csv", "xor.h5"]


def test_the_page_has_five_pictures_and_keeps_names_as_text(tmp_path, command):
    frame, target = xor_table()
    table, page = tmp_path / "t.csv", tmp_path / "page.html"
    frame.set_axis(AWKWARD, axis=1).assign(y=target).to_csv(table, index=False)
    flags = [*FLAGS, "--collect=final", "--out", tmp_path / "t.h5", "--report", page]
    command("synergy", table, *flags)
    command("report", tmp_path / "t.h5")
    assert page.read_text() == (tmp_path / "t.html").read_text()
    assert "<b>" not in page.read_text() and "&lt;b&gt;x&lt;/b&gt;" in page.read_text()
    assert [">$a^b$<" in picture for picture in pictures(page)] == [True] * 3 + [False] * 2


def test_with_500_columns_a_picture_names_only_a_few(tmp_path, command):
    frame, target = xor_table(rows=20, noise=498)
    frame.assign(y=target).to_csv(tmp_path / "t.csv", index=False)
    page = tmp_path / "page.html"
    flags = ["--runs=1", "--generations=400", "--population=20", "--report", page]
    assert "(480 more" in command("synergy", tmp_path / "t.csv", *flags)
    named = [set(re.findall(r">(noise\d+|a|b)<", picture)) for picture in pictures(page)]
    assert [*map(len, named)] == [30, 30, 20, 0, 0]
    assert "still shrinking" in page.read_text() and "One run has no spread" in page.read_text()


def test_one_column_and_one_run_have_no_pair_and_no_spread(table, command):
    flags = [table, "--drop=1,3,4,5,6", *FLAGS, "--runs=1"]
    page, out = table.with_suffix(".html"), table.with_suffix(".h5")
    assert "no pair to rank" in command("synergy", *flags, "--report", page, "--out", out)
    summary = json.loads(command("synergy", *flags, "--json"))
    assert summary["pairs"] == [] and summary["columns"][0]["importance_sd"] is None
    assert len(pictures(page)) == 3 and read_synergy(out).summary() == summary


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--learner=kn", "Did you mean 'knn'?"),
        ("--collect=all", "Choose from 'pareto', 'final'"),
        ("--runs=0", "runs must be a whole number from 1"),
        ("--generations=-1", "generations must be"),
        ("--population=1", "population must be"),
        ("--seed=-1", "seed must be"),
        ("--folds=500", "Too few rows"),
        ("--runs=10000 --population=100000", "Lower runs or population"),
    ],
)
def test_bad_settings_get_a_message(table, command, flag, message):
    assert message in command("synergy", table, *flag.split(), status=2)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("final/members", np.zeros_like),
        ("final/errors", lambda values: values * np.nan),
        ("fold_errors/pairs", lambda values: values[1:]),
        ("history/mean_size", lambda values: values[:, 1:]),
        ("names", lambda values: np.arange(len(values))),
    ],
)
def test_a_damaged_file_gets_a_message(table, command, name, change):
    out = table.with_suffix(".h5")
    command("synergy", table, *FLAGS, "--out", out)
    with h5py.File(out, "r+") as file:
        file[name] = change(file.pop(name)[()])
    assert "is damaged" in command("show", out, status=2)
