"""Reading a CSV file and applying a run to one, beside pandas.

python -m benchmarks.tables [read | apply] [--released FOLDER]
"""

import json
from pathlib import Path

import numpy as np

from benchmarks.beside import python, run_parts
from benchmarks.common import print_table

SHAPES = [(5_000, 10), (50_000, 10), (500_000, 10), (100, 22_283)]
APPLIED_ROWS = 1_000_000
DISTINCT_ROWS = 1_000
READ = """
import json, sys, time
import numpy as np, pandas as pd
from fcs_hpc.table.loading import TableOptions, load_dataset
if "paper" in load_dataset.__annotations__:  # version 1.0
    from fcs_hpc.table import read_table
    protocol = {"paper": False}
else:
    from fcs_hpc.reading import read_table
    protocol = {"drop_gaps": False, "interpret": True}
path, repeats = sys.argv[1], int(sys.argv[2])
def seconds(function, *arguments, **options):
    began = time.process_time()
    function(path, *arguments, **options)
    return time.process_time() - began
rounds = [
    [
        seconds(pd.read_csv, low_memory=False),
        seconds(read_table, TableOptions()),
        seconds(load_dataset, TableOptions(), **protocol),
    ]
    for _ in range(repeats)
]
print(json.dumps(np.min(rounds, axis=0).tolist()))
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


def reading(folder: Path, folders: dict[str, Path]) -> None:
    """In a process that has loaded its libraries. The dataset has had all its checks too."""
    path = folder / "table.csv"

    def row(rows: int, columns: int) -> list[str]:
        write_table(path, rows, columns)
        repeats = 7 if rows * columns < 10**6 else 3
        cells = [f"{rows:,} x {columns:,}"]
        for name, folder in folders.items():
            theirs, *ours = json.loads(python(folder, "-c", READ, path, repeats).output)
            if name == "Now":
                cells.append(f"{theirs:.3f}")
            cells += [f"{seconds / theirs:.1f}x" for seconds in ours]
        return cells

    header = [f"{name}: {what}" for name in folders for what in ("frame", "dataset")]
    print_table(["Table", "`read_csv` (s)", *header], (row(*shape) for shape in SHAPES))


def applying(folder: Path, folders: dict[str, Path]) -> None:
    """Whole processes, with their start."""
    path, run, out = folder / "table.csv", folder / "run.h5", folder / "out.csv"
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


if __name__ == "__main__":
    run_parts({"read": reading, "apply": applying})
