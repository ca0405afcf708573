"""Time from a CSV file to the float matrix, beside pandas.read_csv alone.

Run as `python -m benchmarks.tables`. Each table gets a process, for its peak memory.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SHAPES = [(5_000, 10), (50_000, 10), (500_000, 10), (100, 2_000), (100, 22_283), (100, 200_000)]
DISTINCT_ROWS = 1_000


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


def measure(path: str) -> None:
    import pandas as pd

    from fcs_hpc.reading import TableOptions
    from fcs_hpc.table import Encoding, load_dataset, make_folds, split_rows

    began = time.process_time()
    dataset = load_dataset(path, TableOptions(), drop_gaps=False)
    train, _ = split_rows(dataset, 0.2, 0)
    make_folds(dataset, train, 5, 0)
    Encoding.fit(dataset.features, train, codes=False).transform(dataset.features)
    ours = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    began = time.process_time()
    pd.read_csv(path, low_memory=False)
    theirs = time.process_time() - began
    print(f"{ours:.2f} | {theirs:.2f} | {ours / theirs:.1f} | {peak:,.0f} |")


def main() -> None:
    print("| Rows | Columns | File to matrix (s) | `read_csv` (s) | Ratio | Peak memory (MB) |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for rows, columns in SHAPES:
            write_table(path, rows, columns)
            print(f"| {rows:,} | {columns:,} | ", end="", flush=True)
            subprocess.run([sys.executable, "-m", "benchmarks.tables", path], check=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        main()
