"""How much memory a run, a worker and a driver need: a rough model that errs on the high side."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fcs_hpc.grid.bundle import MOST_CACHED_VALUES
from fcs_hpc.grid.plan import Plan
from fcs_hpc.grid.workflow import Workflow
from fcs_hpc.reading.limits import MOST_CELLS

MEGABYTE = 2**20
PROCESS_MEGABYTES = 300
"""Python with its libraries, and Dask or MPI."""
BYTES_PER_VALUE, BYTES_PER_ROW = 70, 400
"""Of a whole run: the table, its encoded and split copies, the formulas' values and the result."""
FOREST_BYTES_PER_ROW_AND_TREE, TREES = 100, 100
SVM_MEGABYTES = 400
"""Its caches of kernel values."""
READING_BYTES_PER_VALUE, TEXT_BYTES_PER_VALUE, PACKED_BYTES_PER_VALUE = 35, 4, 1
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".arff", ".data", ".dat")
BYTES_PER_STORED_CELL = 8_000
STEP_MEGABYTES = 100


def run_megabytes(rows: int, columns: int, learner: str, options: Mapping[str, Any]) -> int:
    size = PROCESS_MEGABYTES * MEGABYTE + rows * (columns * BYTES_PER_VALUE + BYTES_PER_ROW)
    if learner == "rf":  # a full tree has more nodes than rows
        size += rows * options.get("n_estimators", TREES) * FOREST_BYTES_PER_ROW_AND_TREE
    elif learner == "svm":
        size += SVM_MEGABYTES * MEGABYTE
    return _rounded(size)


def worker_megabytes(plan: Plan) -> int:
    """For one core: its largest cell, the tables that it keeps, and the process that watches it."""
    tables = [data.rows * data.columns for data in {setup.data for setup in plan.setups}]
    kept = min(sum(tables) - max(tables), MOST_CACHED_VALUES)
    largest = max(
        run_megabytes(
            setup.data.rows,
            setup.data.most_inputs,
            setup.settings.learner,
            getattr(setup.settings, "learner_options", {}),
        )
        for setup in plan.setups
    )
    return largest + _rounded(8 * kept + STEP_MEGABYTES * MEGABYTE)


def driver_megabytes(workflow: Workflow) -> int:
    """From the files' sizes, since reading the largest may be what takes the most."""
    values = max(_most_values(one.location) for part in workflow.parts for one in part.sources)
    cells = sum(len(part.sources) * len(part.choices) * part.runs for part in workflow.parts)
    held = values * READING_BYTES_PER_VALUE + cells * BYTES_PER_STORED_CELL
    return _rounded(PROCESS_MEGABYTES * MEGABYTE + held)


def _most_values(location: str) -> float:
    if not os.path.isabs(location):  # bundled, and small
        return 0
    path = Path(location)
    each = TEXT_BYTES_PER_VALUE if path.suffix.lower() in TEXT_SUFFIXES else PACKED_BYTES_PER_VALUE
    return min(path.stat().st_size / each, MOST_CELLS)


def megabytes_in(size: str) -> float:
    """Of a size as SLURM writes it, such as 4G."""
    number, unit = re.findall(r"(\d+)([KMGT]?)", size.upper())[0]
    return int(number) * 1024.0 ** ("KMGT".index(unit or "M") - 1)


def _rounded(size: float) -> int:
    return STEP_MEGABYTES * math.ceil(size / MEGABYTE / STEP_MEGABYTES)
