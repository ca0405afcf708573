"""Reading a CSV file and applying a run to one, beside pandas.

python -m benchmarks.tables [read | apply] [--released FOLDER]
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.beside import checkouts, python
from benchmarks.common import print_table

SHAPES = [(5_000, 10), (50_000, 10), (500_000, 10), (100, 2_000), (100, 22_283), (100, 200_000)]
APPLIED_ROWS = 1_000_000
DISTINCT_ROWS = 1_000
READ = """
import json, sys, timeit, time
import pandas as pd
import fcs_hpc.table as table
try:
    from fcs_hpc.reading import TableOptions
except ImportError:
    TableOptions = table.TableOptions
path, repeats = sys.argv[1], int(sys.argv[2])
calls = [lambda: table.load_dataset(path, TableOptions(), drop_gaps=False)]
calls.append(lambda: pd.read_csv(path, low_memory=False))
print(json.dumps([min(timeit.Timer(c, timer=time.process_time).repeat(repeats, 1)) for c in calls]))
"""
COPY = "import sys, pandas as pd; pd.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"


def write_table(path: Path, rows: int, columns: int) -> None:
    """Six-digit numbers, a gap in every tenth row, and a text target."""
    random = np.random.default_rng(0)
    numerals = np.array([f"{value:.6g}" for value in random.normal(size=100_000)], dtype=object)
    lines = []
    for row in range(min(rows, DISTINCT_ROWS)):
        cells = random.choice(numerals, columns)
        if row % 10 == 9:
            cells[random.integers(columns)] = ""
        lines.append(f"{','.join(cells)},{random.choice(['yes', 'no'])}\n")
    with path.open("w") as file:
        file.write("".join(f"c{column}," for column in range(columns)) + "target\n")
        file.writelines(lines * (rows // len(lines)))


def reading(path: Path, folders: dict[str, Path]) -> None:
    """From the file to a checked dataset, in a process that has loaded its libraries."""

    def row(rows: int, columns: int) -> list[str]:
        write_table(path, rows, columns)
        repeats = 3 if rows * columns < 10**6 else 1
        cells = [f"{rows:,}", f"{columns:,}"]
        for folder in folders.values():
            ours, theirs = json.loads(python(folder, "-c", READ, path, repeats).output)
            cells.append(f"{ours:.3f} s, {ours / theirs:.1f}x")
        return cells

    print_table(["Rows", "Columns", *folders], (row(*shape) for shape in SHAPES))


def applying(path: Path, folders: dict[str, Path]) -> None:
    """Whole processes, with their start."""
    run, out = path.with_name("run.h5"), path.with_name("out.csv")
    write_table(train := path.with_name("train.csv"), DISTINCT_ROWS, 10)
    write_table(path, APPLIED_ROWS, 10)
    flags = ["--target", "c0", "--fix", "c1 * c2", "--fix", "c3 + c4 * c5", "--features", 2]
    writing = ["--out", out, "--overwrite", "--quiet"]
    usages = {"pandas": python(folders["Now"], "-c", COPY, path, out)}
    for name, folder in folders.items():
        python(folder, "-m", "fcs_hpc", "run", train, *flags, "--out", run, *writing[2:])
        usages[name] = python(folder, "-m", "fcs_hpc", "apply", run, path, *writing)
        if name == "Now":
            usages["--only-predictions"] = python(
                folder, "-m", "fcs_hpc", "apply", run, path, *writing, "--only-predictions"
            )
    copy = usages["pandas"].seconds
    rows = (
        [name, f"{one.seconds:.1f}", f"{one.seconds / copy:.2f}", f"{one.megabytes:,.0f}"]
        for name, one in usages.items()
    )
    print_table(["", "CPU (s)", "Against pandas", "Peak memory (MB)"], rows)


def main() -> None:
    parts = {"read": reading, "apply": applying}
    parser = argparse.ArgumentParser()
    parser.add_argument("part", nargs="?", choices=parts)
    arguments, folders = checkouts(parser)
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.part] if arguments.part else parts:
            parts[name](Path(folder) / "table.csv", folders)


if __name__ == "__main__":
    main()
