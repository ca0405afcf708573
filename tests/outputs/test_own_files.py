"""No command writes over an input, or over any other file unasked."""

import os
from pathlib import Path

import pytest

from tests.support import fcs_hpc

RUN = ["run", "table.csv", "--fix", "rain * sun", "--features", 1, "--quiet"]
SYNERGY = ["synergy", "table.csv", "--runs=1", "--generations=2", "--population=8", "--quiet"]


@pytest.fixture(autouse=True)
def table(command, harvest):
    harvest.to_csv("table.csv", index=False)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(command, *arguments):
    before = files()
    message = command(*arguments, status=2).err
    assert files() == before
    return message


@pytest.mark.parametrize("method", [RUN, SYNERGY])
def test_a_resumed_run_replaces_its_own_page_and_no_other_file(command, method):
    Path("thesis.html").write_text("years of work")
    resumed = [*method, "--out", "r.h5", "--resume", "--report"]
    assert "not this run's page" in refused(command, *resumed, "thesis.html")
    command(*resumed, "r.html")
    assert "not this run's page" in refused(command, *resumed, "thesis.html")
    command(*resumed, "r.html")
    other = [*method, "--seed", 1, "--out", "other.h5", "--resume", "--report", "r.html"]
    assert "not this run's page" in refused(command, *other)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_resumed_run_replaces_what_its_first_start_was_allowed_to(
    command, monkeypatch, overwrite
):
    flags = ["run", "table.csv", "--evaluations", 300, "--out", "r.h5", "--report=r.html"]
    with monkeypatch.context() as patch:
        patch.setattr("fcs_hpc.store.checkpoint.Checkpoint.remove", lambda self: None)
        command(*flags, "--checkpoint-interval", 0, *["--overwrite"] * overwrite)
    for name in ("r.h5", "r.html"):
        Path(name).write_text("another file")
    if overwrite:
        command(*flags, "--resume")
        assert b"another file" not in files().values()
    else:
        refused(command, *flags, "--resume", "--quiet")
        Path("r.html").unlink()
        assert "r.h5" in refused(command, *flags, "--resume", "--quiet")


@pytest.mark.parametrize("flag", ["--out", "--report"])
@pytest.mark.parametrize("method", [RUN, SYNERGY])
def test_no_input_is_replaced(command, harvest, monkeypatch, method, flag):
    monkeypatch.setenv("HOME", os.getcwd())
    harvest[["crop"]].to_csv("labels.csv")
    flags = [*method, "--target-file", "~/labels.csv", "--overwrite", flag]
    for name in ("labels.csv", "table.csv"):
        assert "an input of this command" in refused(command, *flags, name)


@pytest.mark.parametrize("page", ["r.h5", "r.h5.checkpoint", "r.seed1.h5"])
def test_the_page_takes_the_place_of_no_result(command, page):
    assert "one file" in refused(command, *RUN, "--repeats", 2, "--out", "r.h5", "--report", page)


def test_a_run_from_an_earlier_one_has_a_page_and_leaves_that_one_alone(command):
    flags = ["run", "table.csv", "--evaluations", 300, "--quiet"]
    command(*flags, "--out", "old.h5")
    flags += ["--from", "old.h5", "--out", "new.h5"]
    assert "an input" in refused(command, *flags, "--report", "old.h5", "--overwrite")
    command(*flags)
    command("report", "new.h5")
    assert "start-sets" in Path("new.html").read_text()


def test_a_study_leaves_a_run_called_plan_alone(command):
    command(*RUN, "--out", "plan.h5")
    assert "no study's plan" in refused(command, "grid", "study.toml", "--out", ".")


def test_letters_that_the_locale_lacks_end_no_command(harvest):
    harvest["site"] = harvest["site"].replace({"north": "Zürich", "south": "東京"})
    harvest.rename(columns={"crop": "Größe"}).to_csv("table.csv", index=False)
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    flags = ["--evaluations", 300, "--out", "r.h5", "--report", "r.html"]
    assert "Gr\\xf6\\xdfe" in fcs_hpc("run", "table.csv", *flags, env=plain).stdout
    assert "Größe" in Path("r.html").read_text("utf-8")
    assert "Zürich" in fcs_hpc("apply", "r.h5", "table.csv", env=plain, encoding="utf-8").stdout
