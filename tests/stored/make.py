"""Writes one small file of each stored format: python -m tests.stored.make FOLDER

Each new format version gets a folder of its own here. The old ones are never written again.
"""

import json
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest.mock import patch

from fcs_hpc import load_results
from fcs_hpc.cli.console import Console
from fcs_hpc.cli.main import main
from tests.grid.common import compute

ISLANDS = "--islands 2 --population 8 --migration-interval 1 --evaluations 300"
COMMANDS = {
    "run": "run iris --evaluations 2000",
    "synergy": "synergy iris --runs 2 --generations 5 --population 8",
}
UNFINISHED = {
    "anneal": "run iris --evaluations 300 --islands 2 --max-nodes 5",
    "gomea": f"run iris --preset paper --search gomea-lt --height 2 {ISLANDS}",
    "sgp": f"run iris --preset paper --search sgp-bounded --height 2 {ISLANDS}",
    "synergy": "synergy iris --runs 2 --generations 10 --population 4",
}
WORKFLOW = """runs = 2
datasets = ["wine"]
searches = ["pca", { search = "gomea-rt", height = 2 }]
settings = { preset = "paper", evaluations = 300 }
"""


def stop_early(command, out, after=0.7):
    share = [0.0]

    def progress(self, done, total, status):
        share[0] = done / total

    with (
        patch("fcs_hpc.engine.loop.TICK_SECONDS", 1e-6),
        patch("fcs_hpc.search.islands.LONGEST_TASK_SECONDS", 0),
        patch("fcs_hpc.synergy.job.TASK_SECONDS", 0),
        patch.object(Console, "progress", progress),
        patch.object(Console, "stop_signal", lambda self: 15 * (after <= share[0] < 1)),
    ):
        assert main([*command.split(), "--out", out]) == 128 + 15


def write_all():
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
        write_all()
