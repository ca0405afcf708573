"""Writes small files of every stored format: python -m tests.stored.make tests/stored/v3

Each release that raises a format's version gets a folder. The old ones are never written again.
"""

import json
import sys
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pandas as pd

from fcs_hpc import load_results
from fcs_hpc.cli.console import Console
from fcs_hpc.cli.main import main
from fcs_hpc.grid.bundle import Bundle, checkpoint_path
from fcs_hpc.grid.setup import Cell
from tests.grid.common import compute, plan_of
from tests.support import lockstep

ISLANDS = "--islands 2 --population 8 --migration-interval 1 --evaluations 300"
COMMANDS = {
    "run": "run iris --evaluations 10000",
    "synergy": "synergy iris --runs 2 --generations 5 --population 8",
}
UNFINISHED = {
    "gomea": f"run iris --preset paper --search gomea-lt --height 2 {ISLANDS}",
    "sgp": f"run iris --preset paper --search sgp-bounded --height 2 {ISLANDS}",
    "terms": "run diabetes --max-terms 4 --folds 3 --islands 6",
    "synergy": "synergy iris --runs 2 --generations 10 --population 4",
}
WORKFLOW = """runs = 2
datasets = ["wine"]
searches = ["pca", { search = "gomea-rt", height = 2 }]
settings = { preset = "paper", evaluations = 300 }
"""
AMOUNT, GRADE = "mixed.csv --target amount --drop grade", "mixed.csv --target grade --drop amount"
STOPPED = {  # the command, and the share of it that is done
    "default": (f"run {AMOUNT} --evaluations 20000 --seed 2", 0.6),
    "classes": (f"run {GRADE} --evaluations 3000 --test-size 0.3 --fix dose --features 3", 0.6),
    "forest": ("run iris --learner rf --learner-option n_estimators=5 --evaluations 60", 0.6),
    "law": (f"run {AMOUNT} --drop day --preset law --evaluations 30000", 0.3),
    "paper": (f"run {AMOUNT} --drop day --preset paper --fix dose --features 3 {ISLANDS}", 0.8),
}
ASSESSMENT = f"run {AMOUNT} --evaluations 1000 --assess 3"
RESULTS = {
    "amounts": f"run {AMOUNT} --evaluations 5000 --assess 2",
    "grades": f"run {GRADE} --evaluations 3000",
    "trees": f"run {AMOUNT} --learner rf --learner-option n_estimators=5 --evaluations 30",
    "equation": f"run {AMOUNT} --drop day --preset law --evaluations 5000",
    "by-site": f"run {AMOUNT} --drop day --equation a*dose+b --per site",
    "ordered": f"run {GRADE} --ordered grade=low,mid,top",
    "rates": f"run {AMOUNT} --exposure share",
    "hazards": f"run {AMOUNT} --event smoker",
}
MIXED_WORKFLOW = """runs = 2
datasets = ["wine", "diabetes"]
searches = [{ preset = "default" }, "pca", { preset = "paper", height = 2 }]
settings = { evaluations = 1000 }
"""


def mixed_table():
    """Numbers, categories, dates, percentages, gaps, a code for a gap, and copies of rows."""
    rng, rows = np.random.default_rng(0), 110
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.permutation(rows) * 3, "D")
    dose, mass = rng.uniform(1, 5, rows).round(2), rng.uniform(40, 90, rows).round(1)
    site, share = rng.integers(5, size=rows), rng.integers(1, 60, rows)
    smoker, age = rng.choice(["yes", "no"], rows), rng.integers(20, 70, rows)
    amount = (
        100 * dose / mass + np.array([0, 3, 1, 6, 4])[site] + share / 10 + 4 * (smoker == "yes")
    )
    amount += (days - days.min()).days / 50 + rng.normal(0, 0.3, rows)
    table = pd.DataFrame({"day": days, "dose": dose, "body mass": mass, "smoker": smoker})
    table["site"] = np.array(["north", "south", "east", "west", "centre"])[site]
    table["share"], table["age"] = [f"{one}%" for one in share], age
    table["amount"] = np.round(amount, 2)
    table["grade"] = pd.qcut(table["amount"], 3, ["low", "mid", "top"])
    table.loc[::9, "dose"] = table.loc[4::11, "smoker"] = np.nan
    table.loc[3::10, "age"] = -999
    return pd.concat([table, table[:30]])


def stop_early(command, out, after=0.7, during=""):
    """Stop once a share of the work is done, counting only while the status has a given text."""
    share = [0.0]

    def progress(self, done, total, status):
        share[0] = done / total if during in status else 0

    with (
        lockstep(),
        patch("fcs_hpc.search.islands.LONGEST_TASK_SECONDS", 0),
        patch("fcs_hpc.synergy.job.TASK_SECONDS", 0),
        patch.object(Console, "progress", progress),
        patch.object(Console, "stop_signal", lambda self: 15 * (after <= share[0] < 1)),
    ):
        assert main([*command.split(), "--out", out]) == 128 + 15


def printed(command):
    with redirect_stdout(text := StringIO()):
        assert main([*command.split(), "--json"]) == 0
    return json.loads(text.getvalue())


def split_of(path):
    """The test rows, by their positions in the table's file."""
    with h5py.File(path) as file:
        return file["split/source_rows"][()][file["split/test"][()]].tolist()


def stop_a_cell(folder, cell):
    begun = checkpoint_path(folder, cell)
    with (
        lockstep(),
        patch("fcs_hpc.search.islands.LONGEST_TASK_SECONDS", 0),
    ):
        assert not Bundle(folder, 0, lambda: 15 * begun.exists()).run([cell])


def write_work():
    """Results with their predictions, and unfinished runs and a study with what they came to."""
    mixed_table().to_csv("mixed.csv", index=False)
    unfinished = {name: command for name, (command, _) in STOPPED.items()}
    unfinished["assessment"] = ASSESSMENT
    record = {"unfinished": unfinished, "results": RESULTS, "printed": {}, "test_rows": {}}
    for name, (command, share) in STOPPED.items():
        stop_early(command, f"{name}.h5", share, during="anneal" * (name == "forest"))
    stop_early(ASSESSMENT, "assessment.h5", 0.5, during="ssess")
    for name, command in unfinished.items():
        record["printed"][command] = printed(f"{command} --out whole.h5")
        record["test_rows"][name] = split_of("whole.h5")
        Path("whole.h5").unlink()
    for name, command in RESULTS.items():
        record["printed"][command] = printed(f"{command} --out {name}.h5")
        assert main(["apply", f"{name}.h5", "mixed.csv", "--out", f"{name}.csv"]) == 0
    Path("record.json").write_text(json.dumps(record))
    (workflow := Path("half-study.toml")).write_text(MIXED_WORKFLOW)
    folder = compute(workflow, Path("half-study"), most=13, finish=False)
    for setup in plan_of(workflow).setups:
        if setup.kind == "search" and setup.data.source.name == "diabetes":
            stop_a_cell(folder, Cell(setup, 1))
    compute(workflow, Path("whole-study"))
    load_results("whole-study").to_csv("whole-study.csv", index=False)


def write_formats():
    for name, command in COMMANDS.items():
        with open(f"{name}.json", "w") as file, redirect_stdout(file):
            assert main([*command.split(), "--out", f"{name}.h5", "--json"]) == 0
    for name, command in UNFINISHED.items():
        stop_early(command, f"unfinished-{name}.h5")
    Path("commands.json").write_text(json.dumps(COMMANDS | {"unfinished": UNFINISHED}, indent=1))
    Path("study.toml").write_text(WORKFLOW)
    compute(Path("study.toml"), Path("study"))
    compute(Path("study.toml"), Path("unfinished-study"), most=1, finish=False)
    load_results("study").to_csv("study.csv", index=False)


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with chdir(sys.argv[1]):
        write_formats()
        write_work()
