"""`fcs-hpc run` with meters on the master, and maybe a test learner on the workers.

python -m benchmarks.ranks FOLDER real|instant|single|sleeping|slowed FLAGS...

Each search over trees and each checkpoint adds a line of JSON to FOLDER/meters. `instant` and
`single` answer at once, in the usual batches or one candidate at a time. `sleeping` sleeps for each
evaluation, for seconds drawn from FOLDER/durations.npy. `slowed` does the real work and then
sleeps, as on a slower core, so that eight workers fit on one.
"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from fcs_hpc._core import loop
from fcs_hpc._core.memo import Memo
from fcs_hpc.cli.main import program
from fcs_hpc.construction import candidates
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.engine import Engine
from fcs_hpc.engine.schedulers import BatchScheduler
from fcs_hpc.pools.mpi.master import RankPool
from fcs_hpc.search.islands import IslandState, IslandTask
from fcs_hpc.settings import Settings

EMULATED_LOAD = 0.4
"""Of one real core, for all `slowed` workers together."""
real_worker = SearchJob.worker


def slowed_worker(slowdown: float):
    def worker(job, shared, stop):
        real = real_worker(job, shared, stop)

        def work(task):
            began, cpu = time.perf_counter(), time.thread_time()
            answer = real(task)
            seconds = slowdown * (time.thread_time() - cpu)
            time.sleep(max(0.0, began + seconds - time.perf_counter()))
            return answer

        return work

    return worker


def made_up_error(key: int) -> float:
    return 1 + key % 1_000_003 / 1_000_003


def instant_worker(job, shared, stop):
    return lambda batch: list(map(made_up_error, batch.key))


def sleeping_worker(durations: np.ndarray):
    def worker(job, shared, stop):
        if job.config.tier.quick:
            return real_worker(job, shared, stop)
        ols = replace(
            Settings(learner="ols").learner_config("regression"), scaling=job.config.scaling
        )
        score, plan = real_worker(replace(job, config=ols), shared, stop), job.plan_on(shared)

        def advance(task):
            """An island's errors are made up: the few real cores could not score so many."""
            search, memo = task.search(plan), Memo(0)
            first = search.spent
            while (search.spent - first) * mean < task.seconds(0) and not search.idle:
                for lane, key, _ in loop.ask(search, None, memo, 1.0)[0]:
                    search.answer(lane, made_up_error(key))
            return IslandState.of(search), range(first, search.spent)

        def work(task):
            began = time.perf_counter()
            answer, keys = (
                advance(task) if isinstance(task, IslandTask) else (score(task), task.key)
            )
            time.sleep(max(0.0, began + seconds_for(keys, durations) - time.perf_counter()))
            return answer

        return work

    mean = float(durations.mean())
    return worker


def seconds_for(keys, durations: np.ndarray) -> float:
    return float(durations[np.array(keys, np.uint64) % len(durations)].sum())


def drawn_seconds(durations: np.ndarray, scheduler, done) -> float:
    """Leaves out what a worker lost waiting for one of the few real cores."""
    if isinstance(done.task, IslandTask):
        keys = range(scheduler.islands.spent[done.task.island], done.answer.spent)
    else:
        keys = done.task.key
    return seconds_for(keys, durations)


def install_meters(path: Path, durations: np.ndarray | None) -> None:
    drive, save, collect = Engine.drive, Engine.save, RankPool.collect
    waiting, advance, validated = [0.0], loop.advance, []

    def counted_advance(*arguments):
        validated.append(advance(*arguments))

    def record(**values) -> None:
        with path.open("a") as file:
            print(json.dumps(values), file=file)

    def metered_drive(engine, job, scheduler, *more):
        if isinstance(scheduler, BatchScheduler) or not isinstance(job, SearchJob):
            return drive(engine, job, scheduler, *more)
        complete, tasks, scored = scheduler.complete, [], []

        def metered_complete(done):
            busy = done.seconds if durations is None else drawn_seconds(durations, scheduler, done)
            tasks.append(busy)
            scored.append(0 if isinstance(done.task, IslandTask) else len(done.answer))
            complete(done)

        scheduler.complete = metered_complete
        validated.clear()
        began, cpu = time.perf_counter(), time.process_time()
        master = time.thread_time() - waiting[0]
        drive(engine, job, scheduler, *more)
        return record(
            seconds=time.perf_counter() - began,
            master_seconds=time.thread_time() - waiting[0] - master,
            cpu_seconds=time.process_time() - cpu,
            busy_seconds=sum(tasks),
            tasks=len(tasks),
            scored=sum(scored),
            validated_on_islands=sum(validated),
            evaluations=scheduler.progress()[0],
            workers=engine.pool.workers,
            islands=job.plan.islands,
            migrations=int(scheduler.islands.save()["epochs"].min()),
        )

    def metered_save(engine, snapshot):
        began = time.perf_counter()
        save(engine, snapshot)
        if engine.checkpoint:
            record(saving=time.perf_counter() - began, bytes=engine.checkpoint.path.stat().st_size)

    def collect_or_wait(pool, timeout):
        """A saturated master never waits, so the cost of waiting is counted apart."""
        began = time.thread_time()
        if not (answers := collect(pool, 0)):
            time.sleep(min(timeout, 1e-3))
            waiting[0] += time.thread_time() - began
        return answers

    Engine.drive, Engine.save, loop.advance = metered_drive, metered_save, counted_advance
    if durations is None:
        RankPool.collect = collect_or_wait


def main() -> None:
    folder, learner, *flags = sys.argv[1:]
    durations = np.load(Path(folder, "durations.npy")) if learner == "sleeping" else None
    if durations is not None:
        SearchJob.worker = sleeping_worker(durations)
    elif learner == "slowed":
        SearchJob.worker = slowed_worker(int(flags[flags.index("--jobs") + 1]) / EMULATED_LOAD)
    elif learner != "real":
        SearchJob.worker = instant_worker
    if learner == "single":
        candidates.BATCH_SECONDS = 1e-12
    install_meters(Path(folder, "meters"), durations)
    program(["run", *flags])


if __name__ == "__main__":
    main()
