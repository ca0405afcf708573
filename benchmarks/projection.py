"""The CPU time of the study's whole grid, projected from timed evaluations and real searches.

Run as `python -m benchmarks.projection`; it takes about 20 minutes. See docs/performance.md.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import fmean

from benchmarks.candidates import (
    FEATURES,
    SEARCHES,
    SearchKind,
    add_sample_arguments,
    compared_trace,
    paper_settings,
    problem,
    traces,
)
from benchmarks.common import cpu_seconds, paper_table, print_table
from benchmarks.libraries import CALLS_OF, library_outcome
from benchmarks.scorers import native_outcomes
from fcs_hpc._core.paths import PATHS
from fcs_hpc.construction import construct
from fcs_hpc.presets import PAPER

SPLITS = 30
CHEAP = "nb or ols"
PUBLIC, PRIVATE = 0, -1
"""Places in CALLS_OF."""
FINAL_MODEL = 1 / 4
"""Of a cross-validation: one fit in place of five, on a quarter more rows."""
TIMED_FOR_GRID, TIMED_FOR_RUN = 1, 10
"""Candidates of each search. The grid's total averages over 700 searches, and a run's over 5."""
STUDY_SEARCH = ("gomea-rt", 4)
STUDY_TIMES = {  # Virgolin, Alderliesten and Bosman (2020), on an Opteron 6386 SE
    "iris": {CHEAP: "7 s", "svm": "2 min", "rf": "25 min", "xgb": "42 min"},
    "madelon": {CHEAP: "4 min", "svm": "14 h", "rf": "8 h", "xgb": "10 h"},
    "yacht": {CHEAP: "8 s", "svm": "4 min", "rf": "1 h", "xgb": "1 h"},
    "tower": {CHEAP: "2 min", "svm": "34 h", "rf": "34 h", "xgb": "13 h"},
}
COMPLETE_RUNS = [
    *product(("iris", "yacht"), ("svm", "rf", "xgb"), [STUDY_SEARCH]),
    ("concrete", "svm", ("sgp", 4)),
    ("ecoli", "rf", ("sgp-bounded", 2)),
    ("breast_cancer", "xgb", ("gomea-rt", 2)),
]


@cache
def run_seconds(table: str, learner: str | None, search: SearchKind, seed: int) -> float:
    """Time a complete run."""
    name, height = search
    settings = paper_settings(
        table, features=FEATURES, learner=learner, search=name, height=height, seed=seed
    )
    return cpu_seconds(partial(construct, paper_table(table), settings, baseline=False))


@cache
def library_seconds(
    table: str, learner: str, k: int, call: int, seed: int, folder: Path | None
) -> float:
    """Time one cross-validation."""
    name = PAPER.learners[paper_table(table).task] if learner == CHEAP else learner
    trace = compared_trace(table, k, seed, folder)
    validation, (candidate,) = problem(table, seed, name, trace, 1)
    if learner == CHEAP:
        return cpu_seconds(partial(validation.library_error, candidate), repeats=2)
    return library_outcome(CALLS_OF[learner][call], validation, candidate, folder).seconds


@dataclass(frozen=True)
class Run:
    """The projected CPU-seconds of a run for five features."""

    table: str
    learner: str
    search: SearchKind
    seed: int
    folder: Path | None

    def with_library(self, call: int, memo: bool) -> float:
        searches = traces(self.table, self.search, self.seed, self.folder)
        return self._overhead() + sum(
            (trace.distinct_values if memo else trace.unscreened) * self._library(k, call)
            for k, trace in enumerate(searches, 1)
        )

    def with_kernel(self, path: str, timed: int) -> float:
        seconds = self._overhead()
        if self.learner == CHEAP:
            return seconds
        for k, trace in enumerate(traces(self.table, self.search, self.seed, self.folder), 1):
            validation, candidates = problem(self.table, self.seed, self.learner, trace, timed)
            each = fmean(one.seconds for one in native_outcomes(validation, candidates, path))
            seconds += trace.cross_validations(validation.config) * each
            seconds += FINAL_MODEL * self._library(k, PUBLIC)
        return seconds

    def _overhead(self) -> float:
        """Variation, formulas and screening cost at most a whole run with nb or ols."""
        return run_seconds(self.table, None, self.search, self.seed)

    def _library(self, k: int, call: int) -> float:
        return library_seconds(self.table, self.learner, k, call, self.seed, self.folder)


def grid_hours(runs: list[Run], paths: list[str]) -> list[float]:
    columns = [
        *(partial(Run.with_library, call=PUBLIC, memo=memo) for memo in (False, True)),
        *(partial(Run.with_kernel, path=path, timed=TIMED_FOR_GRID) for path in paths),
        partial(Run.with_library, call=PRIVATE, memo=True),
    ]
    return [SPLITS * sum(map(seconds, runs)) / 3600 for seconds in columns]


def print_grid(runs: list[Run], paths: list[str]) -> None:
    hours = {
        learner: grid_hours([run for run in runs if run.learner == learner], paths)
        for learner in dict.fromkeys(run.learner for run in runs)
    }
    hours["**all**"] = [sum(column) for column in zip(*hours.values(), strict=True)]
    ours = [f"Ours, memo ({path})" for path in paths]
    print_table(
        ["CPU-hours", "Libraries", "Libraries, memo", *ours, "Private calls, memo"],
        ([name, *(f"{h:,.{int(h < 10)}f}" for h in row)] for name, row in hours.items()),
    )


def spoken(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds >= 120 else f"{seconds:.{int(seconds < 10)}f} s"


def check_rows(runs: list[Run]) -> Iterator[list[str]]:
    for run in runs:
        projected = run.with_kernel(PATHS[-1], TIMED_FOR_RUN)
        measured = run_seconds(run.table, run.learner, run.search, run.seed)
        names = [run.table, run.learner, "{}, h = {}".format(*run.search)]
        yield [*names, f"{projected:.1f}", f"{measured:.1f}", f"{measured / projected:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sample_arguments(parser)
    parser.add_argument("--paths", nargs="+", choices=PATHS, default=PATHS[::-1])
    parser.add_argument("--no-complete-runs", action="store_true")
    arguments = parser.parse_args()
    tables, learners = arguments.tables, [CHEAP, *arguments.learners]
    run_of = partial(Run, seed=arguments.seed, folder=arguments.cache)

    def beside_study(table: str, learner: str) -> str:
        seconds = run_of(table, learner, STUDY_SEARCH).with_kernel(PATHS[-1], TIMED_FOR_RUN)
        return f"{STUDY_TIMES[table][learner]} / {spoken(seconds)}"

    print_grid([run_of(*cell) for cell in product(tables, learners, SEARCHES)], arguments.paths)
    print_table(
        ["The study's time / ours", *learners],
        (
            [table, *(beside_study(table, learner) for learner in learners)]
            for table in STUDY_TIMES
            if table in tables
        ),
    )
    if not arguments.no_complete_runs:
        runs = [run_of(*cell) for cell in COMPLETE_RUNS]
        print_table(
            ["Table", "Learner", "Search", "Projected (s)", "Measured (s)", "Ratio"],
            check_rows([run for run in runs if run.table in tables and run.learner in learners]),
        )


if __name__ == "__main__":
    main()
