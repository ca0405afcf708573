"""The preset `paper` on ranks, threads and islands. The first two parts need an idle machine.

python -m benchmarks.parallel [speedup | emulation | islands] ...
"""

import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import paper_path, paper_table, print_table
from fcs_hpc.construction import construct
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.settings import resolve_settings
from tests.mpi import finish, mpirun_command
from tests.support import ROOT

RUN = ("-m", "fcs_hpc.run")
PAPER = "--preset paper"
SPEEDUP_RUNS = (
    f"{PAPER} --learner svm --evaluations 20000",
    f"{PAPER} --learner ols --islands 8 --evaluations 4000000",
)
RANKS = 64
EMULATED_GOMEA = f"{PAPER} --learner svm --islands 8 --migration-interval 1 --evaluations 30000"
ISLAND_TABLES, ISLAND_SEEDS = ("concrete", "airfoil", "boston_housing", "wine_red", "vowel"), 5
GOMEA = {"preset": "paper", "evaluations": 200_000}
ISLAND_RIVALS = ((8, 100), (1, 100), (1, 800))
"""Islands, and the population of each. The first is compared with the others."""


def command(ranks: int, program: tuple[object, ...], flags: str) -> list[str]:
    arguments = [*map(str, program), str(paper_path("concrete")), *flags.split(), "--json"]
    return mpirun_command(ranks, *arguments) if ranks > 1 else [sys.executable, *arguments]


def run(ranks: int, flags: str, program: tuple[object, ...] = RUN):
    done = finish(command(ranks, program, flags), cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done


def foreign_seconds() -> float:
    """The CPU time that went to processes other than this one's children, or to other guests."""
    ticks = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
    busy = (sum(ticks) - sum(ticks[3:5])) / os.sysconf("SC_CLK_TCK")
    return busy - sum(os.times()[2:4])


def speedup() -> None:
    def row(flags: str) -> list[str]:
        times, printed, foreign = [], set(), []
        for ranks, more in ((1, ""), (2, ""), (1, " --jobs 2")):
            began, before = time.perf_counter(), foreign_seconds()
            done = run(ranks, flags + more)
            search = sum(
                map(float, re.findall(r"(?:evaluations|moves) in ([\d.]+) s", done.stderr))
            )
            times.append(np.array([search, time.perf_counter() - began]))
            foreign.append(f"{max(0, foreign_seconds() - before) / times[-1][1]:.0%}")
            printed.add(done.stdout)
        assert len(printed) == 1
        gains = ["{:.2f}x ({:.2f}x)".format(*times[0] / other) for other in times[1:]]
        return [f"`{flags}`", "{:.1f} s ({:.1f} s)".format(*times[0]), *gains, " ".join(foreign)]

    run(1, "--evaluations 1000")  # fills the file cache
    header = ["Flags", "Serial search (whole command)", "2 ranks", "2 threads", "Other load"]
    print_table(header, map(row, SPEEDUP_RUNS))


def library_durations() -> np.ndarray:
    """Of scikit-learn's svm on Concrete, for the candidates of a short search."""
    durations, worker = [], SearchJob.worker

    def timed_worker(job, shared, stop):
        work = worker(job, shared, stop)

        def timed(batch):
            began = time.thread_time()
            errors = work(batch)
            if len(errors) == 1:
                durations.append(time.thread_time() - began)
            return errors

        return timed

    given = {"preset": "paper", "learner": "svm", "backend": "library", "population": 20}
    SearchJob.worker = timed_worker
    try:
        construct(paper_table("concrete"), resolve_settings("regression", evaluations=80, **given))
    finally:
        SearchJob.worker = worker
    return np.array(durations)


def emulation() -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "durations.npy"), durations := library_durations())
        run(RANKS, EMULATED_GOMEA, ("-m", "benchmarks.ranks", folder))
        seconds, busy = np.loadtxt(Path(folder, "meters"), ndmin=2).sum(axis=0)
    sleep = "{:.2g} to {:.3g} ms".format(*1e3 * np.percentile(durations, [0, 100]))
    row = [f"`{EMULATED_GOMEA}`", sleep, f"{seconds:.0f} s", f"{busy / seconds / (RANKS - 1):.1%}"]
    print_table(["Flags", "Sleep", "Search", "Workers busy"], [row])


def islands() -> None:
    def scores(count: int, population: int) -> np.ndarray:
        given = GOMEA | {"islands": count, "population": population}
        rounds = [
            construct(
                table, resolve_settings(table.task, seed=seed, **given), baseline=False
            ).rounds
            for table in map(paper_table, ISLAND_TABLES)
            for seed in range(ISLAND_SEEDS)
        ]
        return np.array([(found[-1].train_score, found[-1].test_score) for found in rounds]).T

    found = {rival: scores(*rival) for rival in ISLAND_RIVALS}

    def rows() -> Iterator[list[str]]:
        for (count, population), own in found.items():
            lead = found[ISLAND_RIVALS[0]] - own
            errors = lead.std(axis=1, ddof=1) / np.sqrt(lead.shape[1])
            leads = [f"{a:+.3f} ± {b:.3f}" for a, b in zip(lead.mean(axis=1), errors, strict=True)]
            yield [f"{count} of {population}", *(f"{one:.3f}" for one in own.mean(axis=1)), *leads]

    print_table(["Islands", "Training", "Test", "Islands' lead, training", "On test"], rows())


def main() -> None:
    parts = (speedup, emulation, islands)
    known = {one.__name__: one for one in parts}
    if not set(sys.argv[1:]) <= set(known):
        sys.exit(__doc__)
    for name in sys.argv[1:] or known:
        known[name]()


if __name__ == "__main__":
    main()
