"""Ranks, threads, checkpoints and islands. All but the last two need an otherwise idle machine.

python -m benchmarks.parallel [defaults | speedup | spread | emulation | master | checkpoints |
    same | islands] ...
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.common import paper_path, paper_table, print_table
from fcs_hpc.construction import construct
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.search.islands import TASK_SECONDS
from fcs_hpc.settings import resolve_settings
from tests.mpi import finish, mpirun_command
from tests.support import ROOT, wait_until

RUN = ("-m", "fcs_hpc.run")
PAPER, ANNEAL = "--preset paper", "--search anneal"
DEFAULT_RUNS = tuple(f"--learner {name}" for name in ("svm", "rf", "xgb"))
SPEEDUP_RUNS = (
    f"{PAPER} --learner svm --evaluations 20000",
    "--evaluations 1000000",
    f"{ANNEAL} --evaluations 3000000",
    f"{PAPER} --learner ols --islands 8 --evaluations 4000000",
)
EMULATED_GOMEA = f"{PAPER} --learner svm --islands 8 --migration-interval 1 --evaluations 30000"
EMULATED_ANNEALING = "--learner svm --evaluations 500000"
KERNEL_SPEEDUP = 100
"""About what the svm kernel gains over scikit-learn."""
MASTER_RANKS = 17
"""The fewest at which the master only hands out work."""
CHECKPOINTED_RUNS = (
    "--evaluations 600000",
    f"{ANNEAL} --evaluations 600000",
    f"{ANNEAL} --islands 256 --population 6 --evaluations 600000",
    f"{PAPER} --islands 8 --evaluations 600000",
    f"{PAPER} --islands 64 --population 1000 --evaluations 600000",
)
REPEATED_RUNS = (
    "--evaluations 500000",
    "--learner svm --evaluations 1000",
    f"{PAPER} --islands 8 --evaluations 500000",
)
ISLAND_TABLES, ISLAND_SEEDS = ("concrete", "airfoil", "boston_housing", "wine_red", "vowel"), 5
GOMEA = {"preset": "paper", "evaluations": 200_000}
ISLAND_RIVALS = ((8, 100), (1, 100), (1, 800))
"""Islands, and the population of each. The first is compared with the others."""


def command(ranks: int, program: tuple[object, ...], flags: str, table: str) -> list[str]:
    arguments = [*map(str, program), str(paper_path(table)), *flags.split(), "--json"]
    return mpirun_command(ranks, *arguments) if ranks > 1 else [sys.executable, *arguments]


def run(ranks: int, flags: str, program: tuple[object, ...] = RUN, table: str = "concrete"):
    done = finish(command(ranks, program, flags, table), cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return done


def metered(ranks: int, learner: str, flags: str, durations=(), table="concrete") -> list[dict]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "durations.npy"), durations)
        flags = flags.replace("OUT", f"{folder}/run.h5")
        run(ranks, flags, ("-m", "benchmarks.ranks", folder, learner), table)
        return list(map(json.loads, Path(folder, "meters").read_text().splitlines()))


def foreign_seconds() -> float:
    """The CPU time that went to processes other than this one's children, or to other guests."""
    ticks = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
    busy = (sum(ticks) - sum(ticks[3:5])) / os.sysconf("SC_CLK_TCK")
    return busy - sum(os.times()[2:4])


def defaults() -> None:
    speedup(DEFAULT_RUNS)


def speedup(runs: tuple[str, ...] = SPEEDUP_RUNS) -> None:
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
    print_table(header, map(row, runs))


def spread() -> None:
    """A costly learner's own search at its default budget, on emulated cores."""

    def row(flags: str) -> list[str]:
        serial = metered(1, "real", flags, table="boston_housing")[-1]
        cells = [f"`{flags}`"]
        for workers in (2, 8):
            one = metered(1, "slowed", f"{flags} --jobs {workers}", table="boston_housing")[-1]
            busy = one["busy_seconds"] / one["seconds"] / workers
            # Each worker has a memo of its own, so some sets are scored twice.
            work = one["validated_on_islands"] / serial["validated_on_islands"]
            cells.append(f"{workers * busy / work:.2f}x ({busy:.0%} busy, {work - 1:+.0%} work)")
        return cells

    print_table(["Flags", "2 workers", "8 workers"], map(row, DEFAULT_RUNS))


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
    def row(flags: str, durations: np.ndarray) -> list[object]:
        searches = metered(64, "sleeping", flags, durations)
        searches = [one for one in searches if one["islands"] == searches[-1]["islands"]]
        seconds, last = sum(one["seconds"] for one in searches), searches[-1]
        busy = sum(one["busy_seconds"] for one in searches) / (seconds * last["workers"])
        sleep = "{:.2g} to {:.3g} ms".format(*1e3 * np.percentile(durations, [0, 100]))
        counts = [last["islands"], last["migrations"]]
        return [f"`{flags}`", sleep, *counts, f"{seconds:.0f} s", f"{busy:.1%}"]

    durations = library_durations()
    print(f"\n{len(durations)} evaluations by scikit-learn took {durations.mean():.3f} s each.")
    runs = (EMULATED_GOMEA, durations), (EMULATED_ANNEALING, durations / KERNEL_SPEEDUP)
    header = ["Flags", "Sleep", "Islands", "Migrations", "Search", "63 workers busy"]
    print_table(header, (row(*one) for one in runs))


def master() -> None:
    def rate(searches: list[dict], what: str, per: str) -> float:
        return sum(one[what] for one in searches) / sum(one[per] for one in searches)

    candidates = f"{PAPER} --learner svm --islands 8 --evaluations 40000"
    islands = f"{ANNEAL} --evaluations 1500000"
    runs = {
        "Candidates, one to a message": metered(MASTER_RANKS, "single", candidates),
        "Candidates, in batches": metered(MASTER_RANKS, "instant", candidates),
        "Whole islands, `ols`": metered(MASTER_RANKS, "real", islands),
    }
    ceilings = [
        [rate(searches, what, "master_seconds") for what in ("evaluations", "scored", "tasks")]
        for searches in runs.values()
    ]
    rows = (
        [name, *(f"{x:,.0f}" if x else "" for x in rates)]
        for name, rates in zip(runs, ceilings, strict=True)
    )
    print_table(["Tasks", "Evaluations a second", "Of these, sent to workers", "Tasks"], rows)
    (_, single, _), (_, batched, _), (_, _, legs) = ceilings

    def projected(learner: str, evaluations: int, table: str) -> list[str]:
        flags = f"--learner {learner} --evaluations {evaluations}"
        if learner in ("ols", "nb"):
            searches = metered(1, "real", f"{ANNEAL} {flags}", table=table)
            each, leg = (rate(searches, "cpu_seconds", per) for per in ("evaluations", "tasks"))
            ranks = [0.0, 0.0, leg * legs]
        else:
            searches = metered(1, "real", f"{PAPER} {flags} --population 20 --jobs 2", table=table)
            each = sum(one["cpu_seconds"] - one["master_seconds"] for one in searches)
            each /= sum(one["scored"] for one in searches)
            ranks = [
                each * single,
                each * batched,
                TASK_SECONDS * legs * ("library" not in learner),
            ]
        return [f"`{learner}`", f"{1e3 * each:.2g} ms", *(f"{x:,.0f}" if x else "" for x in ranks)]

    learners = (
        ("ols", 300_000, "concrete"),
        ("nb", 300_000, "vowel"),
        ("svm", 1000, "concrete"),
        ("rf", 100, "concrete"),
        ("xgb", 100, "concrete"),
        ("svm --backend library", 20, "concrete"),
    )
    header = ["Learner", "An evaluation", "Ranks, one to a message", "In batches", "Whole islands"]
    print_table(header, (projected(*one) for one in learners))


def checkpoints() -> None:
    def row(flags: str) -> list[str]:
        lines = metered(1, "real", f"{flags} --out OUT --checkpoint-interval 0.1")
        # The first one imports h5py, and the last search's holds no population.
        saves = [line for line in lines if "saving" in line][1:-1]
        slowest, size = (max(save[name] for save in saves) for name in ("saving", "bytes"))
        return [
            f"`{flags}`",
            f"{size / 1e6:.2f} MB",
            f"{1e3 * slowest:.0f} ms",
            f"{slowest / 30:.2%}",
        ]

    print_table(["Flags", "Size", "Slowest save", "Of 30 s"], map(row, CHECKPOINTED_RUNS))


def resumed(flags: str, counts: tuple[int, ...]) -> str:
    """Stop a run on each of these rank counts but the last, as soon as it has got further."""
    with tempfile.TemporaryDirectory() as folder:
        flags += f" --out {folder}/run.h5 --resume --checkpoint-interval 0"
        checkpoint = Path(folder, "run.h5.checkpoint")
        for ranks in counts[:-1]:
            began, quiet = time.time(), dict.fromkeys(("stdin", "stderr"), subprocess.DEVNULL)
            with subprocess.Popen(command(ranks, RUN, flags, "concrete"), **quiet) as process:
                wait_until(lambda t=began: checkpoint.exists() and checkpoint.stat().st_mtime > t)
                process.send_signal(signal.SIGUSR1)
            assert process.returncode == 128 + signal.SIGUSR1
        return run(counts[-1], flags).stdout


def same() -> None:
    def row(flags: str) -> list[str]:
        serial = run(1, flags).stdout
        others = [*(run(ranks, flags).stdout for ranks in (2, 5, 64)), resumed(flags, (1, 5, 2))]
        assert all(other == serial for other in others), flags
        return [f"`{flags}`", *["same"] * len(others)]

    header = ["Flags", "2 ranks", "5 ranks", "64 ranks", "On 1, then 5, then 2"]
    print_table(header, map(row, REPEATED_RUNS))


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
    parts = (defaults, speedup, spread, emulation, master, checkpoints, same, islands)
    known = {one.__name__: one for one in parts}
    if not set(sys.argv[1:]) <= set(known):
        sys.exit(__doc__)
    for name in sys.argv[1:] or known:
        known[name]()


if __name__ == "__main__":
    main()
