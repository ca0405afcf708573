"""What the benchmarks share: the study's tables, a CPU clock and Markdown output."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from fcs_hpc.datasets import CATALOGUE, locate
from fcs_hpc.reading import TableOptions
from fcs_hpc.table import Dataset, load_dataset

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PAPER_TABLES = tuple(CATALOGUE)

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


def paper_path(name: str) -> Path:
    """From ../shared if it exists, and otherwise from where `fcs-hpc datasets fetch` puts it."""
    folder = SHARED_DATA / "paper"
    return locate(name, folder if folder.is_dir() else None)


@cache
def paper_table(name: str) -> Dataset:
    return load_dataset(paper_path(name), TableOptions(task=CATALOGUE[name].task), drop_gaps=True)


def cpu_seconds(function: Callable[[], object], repeats: int = 1) -> float:
    """Return the least CPU time, over all threads, of some calls."""
    least = float("inf")
    for _ in range(repeats):
        began = time.process_time()
        function()
        least = min(least, time.process_time() - began)
    return least


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come, so that a slow benchmark shows its progress."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def cached(folder: Path | None, name: str, compute: Callable[[], Any]) -> Any:
    if folder is None:
        return compute()
    path = folder / f"{name}.json"
    if not path.exists():
        text = json.dumps(compute())
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return json.loads(path.read_text())
