"""`fcs-hpc run` with a learner that sleeps, so that many ranks fit on a few cores.

python -m benchmarks.ranks FOLDER FLAGS...

Each evaluation lasts for seconds drawn from FOLDER/durations.npy. Each search adds a line to
FOLDER/meters, with its wall time and the sum of those seconds.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from fcs_hpc.cli.main import program
from fcs_hpc.construction.candidates import CandidateScheduler
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.engine import Engine
from fcs_hpc.engine.schedulers import Batch
from fcs_hpc.settings import Settings


def install(folder: Path) -> None:
    durations, worker, drive = np.load(folder / "durations.npy"), SearchJob.worker, Engine.drive

    def seconds_for(batch: Batch) -> float:
        return float(durations[np.array(batch.key, np.uint64) % len(durations)].sum())

    def sleeping_worker(job, shared, stop):
        def work(batch):
            began, errors = time.perf_counter(), score(batch)
            time.sleep(max(0.0, began + seconds_for(batch) - time.perf_counter()))
            return errors

        ols = Settings(learner="ols").learner_config("regression")
        score = worker(replace(job, config=replace(ols, scaling=job.config.scaling)), shared, stop)
        return work

    def metered_drive(engine, job, scheduler, *more):
        complete, busy, began = scheduler.complete, [], time.perf_counter()
        scheduler.complete = lambda done: busy.append(seconds_for(done.task)) or complete(done)
        drive(engine, job, scheduler, *more)
        if isinstance(scheduler, CandidateScheduler):
            with (folder / "meters").open("a") as file:
                print(time.perf_counter() - began, sum(busy), file=file)

    SearchJob.worker, Engine.drive = sleeping_worker, metered_drive


if __name__ == "__main__":
    install(Path(sys.argv[1]))
    program(["run", *sys.argv[2:]])
