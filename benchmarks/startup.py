"""What a short command costs besides its search, and a page beside its run.

python -m benchmarks.startup [start | page] [--released FOLDER]
"""

from pathlib import Path

import numpy as np

from benchmarks.beside import python, run_parts
from benchmarks.common import print_table

REPEATS = 5
WIDE = 200, 50_000
WORKER = """
import sys
from fcs_hpc.cli import main
from fcs_hpc.pools import launcher
main.detect_launch = lambda: launcher.Launch("", "", 1, 1)
def alone(launch):
    from fcs_hpc.pools.mpi import world
    joined = world.join(launch)
    joined.rank = 1
    return joined
import fcs_hpc.pools.mpi as mpi
mpi.join, mpi.serve = alone, lambda world, stop: world.leave()
main.program(["run"])
"""
"""A worker rank's whole life, in a world of its own: one that waits for another would spin."""


def write_table(path: Path, rows: int, columns: int) -> None:
    X = np.random.default_rng(0).uniform(1, 5, (rows, columns))
    names = ",".join([*(f"c{column}" for column in range(columns)), "y"])
    table = np.column_stack([X, X[:, 0] * X[:, 1] + X[:, 2]])
    np.savetxt(path, table, "%.4g", ",", header=names, comments="")


def start(folder: Path, folders: dict[str, Path]) -> None:
    write_table(path := folder / "small.csv", 500, 8)
    run = ["-m", "fcs_hpc", "run", "--evaluations", 100, "--quiet"]
    commands = {
        "`run --evaluations 100`, on the default table of classes": run,
        "The same, for a regression from a file": [*run, path],
        "A worker rank": ["-c", WORKER],
        "Python with NumPy and MPI alone": ["-c", "import numpy; from mpi4py import MPI"],
    }

    def row(name: str) -> list[str]:
        rounds = [[python(f, *commands[name]) for f in folders.values()] for _ in range(REPEATS)]
        least = np.min([[usage.seconds for usage in one] for one in rounds], axis=0)
        return [name, *(f"{seconds:.2f}" for seconds in least)]

    print_table(["CPU (s)", *folders], map(row, commands))


def page(folder: Path, folders: dict[str, Path]) -> None:
    write_table(path := folder / "wide.csv", *WIDE)
    out, writing = folder / "run.h5", ["--overwrite", "--quiet"]

    def row(name: str) -> list[str]:
        run = python(folders[name], "-m", "fcs_hpc", "run", path, "--out", out, *writing).seconds
        report = ["report", out, "--out", folder / "page.html", "--overwrite"]
        drawn = python(folders[name], "-m", "fcs_hpc", *report).seconds
        return [name, f"{run:.1f}", f"{drawn:.1f}", f"{drawn / run:.2f}"]

    print_table(["", "Run (s)", "Page (s)", "Ratio"], map(row, folders))


if __name__ == "__main__":
    run_parts({"start": start, "page": page})
