"""How busy the README's job keeps 64 real MPI ranks, on a machine that has far fewer cores.

    python -m benchmarks.assessment_ranks

The searches are real, on a tiny table. Each island then sleeps for each move that it has tested,
and a sleep stands in for the rivals. Only these times count as busy.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import print_table
from fcs_hpc.assessment.trials import ResampleRivals
from fcs_hpc.cli.main import program
from fcs_hpc.construction.pipeline import find_features
from fcs_hpc.engine import Engine
from fcs_hpc.pools.mpi.master import RankPool
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table import dataset_from_arrays
from fcs_hpc.terms.islands import TermsJob
from tests.mpi import mpirun_command
from tests.support import ROOT

RANKS, RESAMPLES, EVALUATIONS = 64, 250, 400_000
SEARCH_SECONDS, RIVALS_SECONDS = 60.0, 4.0


def install_sleeps(folder: Path, per_move: float) -> None:
    real_worker, real_drive = TermsJob.worker, Engine.drive

    def record(name: str, value: float) -> None:
        with (folder / name).open("a") as file:
            print(value, file=file)

    def last(seconds: float, began: float) -> None:
        time.sleep(max(0, began + seconds - time.monotonic()))
        record(f"busy.{os.getpid()}", seconds)

    def worker(job, shared, stop):
        def slowly(island):
            began, outcome = time.monotonic(), work(island)
            last(per_move * outcome.evaluations, began)
            return outcome

        work = real_worker(job, shared, stop)
        return slowly

    def drive(engine, *arguments):
        began = time.monotonic()
        real_drive(engine, *arguments)
        if isinstance(engine.pool, RankPool):
            record("moments", began)
            record("moments", time.monotonic())

    TermsJob.worker, Engine.drive = worker, drive
    ResampleRivals.__call__ = lambda *arguments: last(RIVALS_SECONDS, time.monotonic()) or {}


def measure() -> None:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (200, 2)), columns=["a", "b"])
    y = X["a"] + np.log(X["b"]) + rng.normal(0, 0.3, len(X))
    dataset = dataset_from_arrays(X, y, task="regression", drop_gaps=False)
    found = find_features(
        dataset, resolve_settings("regression", evaluations=EVALUATIONS), Engine()
    )
    per_move = SEARCH_SECONDS / sum(one.evaluations for one in found.rounds)
    with tempfile.TemporaryDirectory() as folder:
        X.assign(y=y).to_csv(table := f"{folder}/table.csv", index=False)
        flags = ["--evaluations", EVALUATIONS, "--assess", RESAMPLES, "--out", f"{folder}/run.h5"]
        arguments = ["-m", "benchmarks.assessment_ranks", folder, per_move, table, *flags]
        command = mpirun_command(RANKS, *arguments)
        subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
        busy = sum(np.loadtxt(path).sum() for path in Path(folder).glob("busy.*"))
        moments = np.loadtxt(Path(folder, "moments"))
    seconds, workers = np.ptp(moments), RANKS - 1
    header = ["From the first search to the last", "The resamples' part", f"{workers} workers busy"]
    times = [f"{one:.0f} s" for one in (seconds, moments[-1] - moments[-2])]
    print_table(header, [[*times, f"{busy / (seconds * workers):.1%}"]])


if __name__ == "__main__":
    if sys.argv[1:]:
        install_sleeps(Path(sys.argv[1]), float(sys.argv[2]))
        program(["run", *sys.argv[3:]])
    else:
        measure()
