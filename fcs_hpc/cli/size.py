"""`--size`, which every command on a run takes."""

import argparse
from pathlib import Path

from fcs_hpc.construction.sizing import within
from fcs_hpc.store.run_file import read_run
from fcs_hpc.store.run_result import RunResult


def add_size_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--size", type=int, metavar="N", help="the front's best set within N nodes")


def read_sized(path: Path, size: int | None) -> RunResult:
    """Without a size, the set that the run printed."""
    result = read_run(path)
    return result if size is None else within(result, size)
