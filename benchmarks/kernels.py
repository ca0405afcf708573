"""The kernels of the search for terms, as shares of one core's peak and of its memory's bandwidth.

Run as `python -m benchmarks.kernels`. It needs a C compiler, and takes about a minute.
"""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.common import cpu_seconds, print_table
from fcs_hpc._core.paths import PATHS
from fcs_hpc.terms.columns import Columns
from fcs_hpc.terms.fitting import Family, Model, Rows
from fcs_hpc.terms.form import line, product, programs

SHORT, LONG = 2_000, 1_000_000
COLUMNS, TERMS, PARENTS, MOVES = 20, 12, 16, 8
WIDTH = TERMS + 1
WORK = {
    # Two Gram matrices, the rows' leverages, and the passes over each column.
    "Fit of 12 terms": (4 * WIDTH**2 + 39 * WIDTH, 8 * (TERMS + WIDTH + 6)),
    "Score test of 8 products": (MOVES * (2 * WIDTH + 31), MOVES * 8 * (WIDTH + 5)),
    "Screen of 16 × 20 products": (PARENTS * (2 * COLUMNS + 7), 8 * (PARENTS + 2) + COLUMNS),  # noqa: RUF001
}
"""For each row: the additions and multiplications, and the bytes of the arrays that it needs."""
VECTORS = {"baseline": (16, []), "avx2": (32, ["-mavx2"]), "avx512": (64, ["-mavx512f"])}
TURNS, CHAINS = 5_000_000, 7
PEAK = f"""
typedef double vector __attribute__((vector_size(BYTES)));
double spin(double one) {{
    vector sums[{CHAINS}], products[{CHAINS}], by = one - (vector){{0}};
    for (int k = 0; k < {CHAINS}; k++) sums[k] = products[k] = by * k;
    for (int turn = 0; turn < {TURNS}; turn++)
        for (int k = 0; k < {CHAINS}; k++) sums[k] += by, products[k] *= by;
    for (int k = 0; k < {CHAINS}; k++) by += sums[k] + products[k];
    double total = 0;
    for (int lane = 0; lane < BYTES / 8; lane++) total += by[lane];
    return total;
}}
"""


def peak(path: str) -> float:
    """Operations a second, on registers. Like the kernels, it fuses no multiply with an add."""
    size, flags = VECTORS[path]
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder, f"{path}.so"))
        command = ["cc", "-O3", "-ffp-contract=off", "-shared", "-fPIC", f"-DBYTES={size}", *flags]
        subprocess.run([*command, "-xc", "-", "-o", library], input=PEAK, text=True, check=True)
        spin = ctypes.CDLL(library).spin
    return 2 * TURNS * CHAINS * size / 8 / cpu_seconds(lambda: spin(ctypes.c_double(1)), 9)


def bandwidth() -> float:
    """Bytes a second that one core reads from memory."""
    array = np.ones(50_000_000)
    return array.nbytes / cpu_seconds(lambda: array @ array, 5)


def kernels(count: int) -> Callable[[], list[Callable[[], object]]]:
    """Return a function that makes the calls of WORK, on the path that is chosen by then."""
    random = np.random.default_rng(0)
    X, y = random.uniform(1, 5, (count, COLUMNS)), random.normal(size=count)
    columns, bins = Columns.of(X, (), range(COLUMNS), [False] * COLUMNS)
    lines = [(line(j),) for j in range(COLUMNS)]
    moves = programs(product(line(j), line(j + 1)) for j in range(MOVES))
    parents, every = programs(lines[:PARENTS]), np.arange(COLUMNS, dtype=np.int32)

    def calls() -> list[Callable[[], object]]:
        rows = Rows(columns, X.T, bins, y, np.ones(count), Family("squared"), np.arange(count))
        model = Model(tuple(lines[:TERMS]), rows.null.levels, rows.null.table_ridges)
        return [
            lambda: rows.fit(model, rows.null, ridges=np.ones(TERMS)),
            lambda: rows.fitter.gains(moves, np.ones(MOVES, np.int32), 1.0),
            lambda: rows.screen(parents, PARENTS, 0, every),
        ]

    return calls


def main() -> None:
    short, long, stream, table = kernels(SHORT), kernels(LONG), bandwidth(), []
    for path in reversed(PATHS):
        os.environ["FCS_HPC_SIMD"], most = path, peak(path)
        cells = []
        for (operations, size), few, many in zip(WORK.values(), short(), long(), strict=True):
            computed = operations * SHORT / cpu_seconds(few, 200) / most
            cells.append(f"{computed:.0%}, {size * LONG / cpu_seconds(many, 3) / stream:.0%}")
        table.append([f"`{path}`", f"{most / 1e9:.0f}", *cells])
    print(f"Memory: {stream / 1e9:.0f} GB/s. Shares of the peak, and of that bandwidth.")
    print_table(["Path", "Peak, GFLOP/s", *WORK], table)


if __name__ == "__main__":
    main()
