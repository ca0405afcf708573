"""How busy --assess 200 keeps 64 real MPI ranks, on a machine that has far fewer cores.

    python -m benchmarks.assessment_ranks

The searches are real but tiny. Workers sleep for each evaluation, and in place of fitting the
rivals. Only that sleep counts as busy, so all real work and all waiting for a core count as idle.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas  # noqa: F401  (now, since 63 ranks that share a few cores take long over it)

from benchmarks.common import paper_path, print_table
from fcs_hpc.assessment.trials import ResampleRivals
from fcs_hpc.cli.main import program
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.engine import Engine
from fcs_hpc.pools.mpi.master import RankPool
from fcs_hpc.search.islands import IslandTask
from tests.mpi import mpirun_command
from tests.support import ROOT

RANKS, RESAMPLES, EVALUATIONS = 64, 200, 2000
ANNEALING = f"--search anneal --evaluations {EVALUATIONS} --islands 16 --population 2"
"""As many islands as its default budget has."""
FLAGS = f"--assess {RESAMPLES} {ANNEALING} --json"
SEARCH_SECONDS, RIVALS_SECONDS = 50.0, 4.0
SPREAD = 0.15
"""Of the logarithm of a search's time."""


def install_sleeps(folder: Path) -> None:
    real_worker, real_drive = SearchJob.worker, Engine.drive

    def record(name: str, value: float) -> None:
        with (folder / name).open("a") as file:
            print(value, file=file)

    def sleep(seconds: float) -> None:
        time.sleep(seconds)
        record(f"busy.{os.getpid()}", seconds)

    def worker(job, shared, stop):
        work, pace = real_worker(job, shared, stop), np.random.default_rng(job.plan.key)
        each = SEARCH_SECONDS / (2 * EVALUATIONS) * pace.lognormal(0, SPREAD)

        def slowly(task):
            answer = work(task)
            if isinstance(task, IslandTask):
                before = task.search(job.plan_on(shared)).spent if task.state else 0
                sleep(each * (answer.spent - before))
            return answer

        return slowly

    def drive(engine, *arguments):
        began = time.monotonic()
        real_drive(engine, *arguments)
        if isinstance(engine.pool, RankPool):
            record("moments", began)
            record("moments", time.monotonic())

    SearchJob.worker, Engine.drive = worker, drive
    ResampleRivals.__call__ = lambda *arguments: sleep(RIVALS_SECONDS) or {}


def measure() -> None:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["-m", "benchmarks.assessment_ranks", folder, paper_path("yacht")]
        command = mpirun_command(RANKS, *arguments, *FLAGS.split(), "--out", f"{folder}/run.h5")
        subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
        busy = sum(np.loadtxt(path).sum() for path in Path(folder).glob("busy.*"))
        moments = np.loadtxt(Path(folder, "moments"))
    seconds, workers = np.ptp(moments), RANKS - 1
    header = ["From the first search to the last", "The resamples' part", f"{workers} workers busy"]
    times = [f"{one:.0f} s" for one in (seconds, moments[-1] - moments[-2])]
    print_table(header, [[*times, f"{busy / (seconds * workers):.1%}"]])


if __name__ == "__main__":
    if sys.argv[1:]:
        install_sleeps(Path(sys.argv[1]))
        program(["run", *sys.argv[2:]])
    else:
        measure()
