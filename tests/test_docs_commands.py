"""Runs the manual's examples, page by page, on small tables and with small budgets."""

import re
import runpy
import shlex
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from fcs_hpc.cli.main import main
from fcs_hpc.grid.workflow import read_workflow
from fcs_hpc.search.tiers import MICROSECONDS, NEWTON
from tests.grid.common import SMALL, compute, written
from tests.mpi import mpirun
from tests.slurm import slurm  # noqa: F401
from tests.support import ROOT
from tests.test_docs import PAGES

pytestmark = pytest.mark.xdist_group("the manual")
INSTALLING = ("make", "module", "pip")
"""`.ci/run` runs make's targets."""
QUICK = {"run": ["--evaluations", "200"], "synergy": ["--runs", "2", "--generations", "3"]}
WORKED = re.compile(r"^## Eight worked examples\n.*?(?=^## )", re.M | re.S)
"""test_examples.py runs this part of the README, in full."""


def blocks(page):
    text = WORKED.sub("", page.read_text())
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", text, re.M | re.S)


@pytest.fixture(scope="module")
def real_tables():
    return dict(runpy.run_path(str(ROOT / "examples" / "tables.py"))["tables"]())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return compute(written(folder, SMALL), folder / "out").path


@pytest.fixture
def desk(tmp_path, monkeypatch, shared, study, real_tables):
    """The files that the pages speak of. Each workflow is a small one, which has been run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("FCS_HPC_DATA", str(shared / "data" / "paper"))
    for tier in (MICROSECONDS, NEWTON):
        monkeypatch.setitem(vars(tier), "evaluations", 1000)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 5, (60, 3)), columns=["rain", "sun", "plot_id"])
    table = table.assign(site=rng.choice(["north", "south"], 60), farm=rng.integers(9, size=60))
    table["yield"] = table["rain"] * table["sun"] + rng.normal(size=60)
    (tmp_path / "data").mkdir()
    for name in ("table", "new", "harvest", "next_year", "data/mine"):
        table.to_csv(f"{name}.csv", index=False)
    for name, rows in real_tables.items():
        rows[:1600].to_csv(f"{name}.csv", index=False)
    for name in ("harvest", "plant"):
        table.to_excel(f"{name}.xlsx", sheet_name="2024", index=False)
    table[["rain", "sun"]].T.add_prefix("s").to_csv("expression.tsv", sep="\t")
    table["site"].add_prefix("s").rename("tumour").to_csv("samples.csv")
    impact = pd.DataFrame({"mass": table["rain"], "speed": table["sun"]})
    impact.eval("energy = 5e-7 * mass * speed**2").to_csv("impact.csv", index=False)
    assert main(["init"]) == 0
    for workflow in (tmp_path / "workflows").iterdir():
        workflow.write_text(SMALL)
    return lambda out: shutil.copytree(study, tmp_path / out, dirs_exist_ok=True)


def run_line(line, request, finish, tmp_path):
    words = shlex.split(re.sub(r"(--assess|--permutations) \d+", r"\1 5", line), comments=True)
    match words:
        case [first, *_] if first in INSTALLING:
            pass
        case ["fcs-hpc", command, *rest]:
            if command == "grid":
                finish(rest[rest.index("--out") + 1])
            quick = [] if "exhaustive" in rest else QUICK.get(command, [])
            assert main([command, *rest, *quick]) == 0, line
        case ["mpirun", "-n", _, "python", "-m", "fcs_hpc.run", *rest]:
            fewer = ["--assess", "4"] if "--assess" in rest else []
            mpirun(2, "-m", "fcs_hpc.run", *rest, *QUICK["run"], *fewer)
        case ["mpirun", "-n", _, "fcs-hpc", command, *rest]:
            mpirun(2, "-m", "fcs_hpc", command, *rest, *QUICK[command])
        case ["sbatch", *rest]:
            if "slurm/run.sh" in rest:
                rest = [word.replace("64", "2") for word in rest] + QUICK["run"]
            else:
                finish(rest[2] if rest[2:] else "results/paper")
            cluster = request.getfixturevalue("slurm")
            job = cluster.submit(*rest, cwd=tmp_path)
            assert cluster.wait(job) == 0, cluster.log(job)
        case _:
            pytest.fail(f"this test cannot run {line}")


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, desk, request, tmp_path):
    names = {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            assert read_workflow(written(tmp_path, text)).parts
        else:
            for line in text.splitlines():
                run_line(line, request, desk, tmp_path)
    sys.modules.pop("model", None)


def test_every_command_stands_in_a_block_that_is_run():
    for page in PAGES:
        assert not re.search(r"^```\n(fcs-hpc|mpirun|sbatch|import)", page.read_text(), re.M), page
