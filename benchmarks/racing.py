"""What racing saves and costs: complete runs of a slice, and the projection of the whole grid.

Run as `python -m benchmarks.racing`. See docs/performance.md.
"""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.stats import rankdata, sem

from benchmarks.candidates import (
    FEATURES,
    SEARCHES,
    SearchKind,
    add_sample_arguments,
    paper_settings,
    problem,
    traces,
    training_rows,
)
from benchmarks.common import cached, cpu_seconds, paper_table, print_table
from benchmarks.projection import SPLITS, run_seconds
from fcs_hpc._core import loop
from fcs_hpc.construction import construct
from fcs_hpc.construction.job import arrays_to_share
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.race import Race
from fcs_hpc.learners.model import Model
from fcs_hpc.settings import resolve_settings
from fcs_hpc.types import Floats

SLICE = (("energy_cooling", "svm"), ("ionosphere", "rf"), ("yacht", "xgb"))
ANNEALED = {"svm": 600, "rf": 200, "xgb": 200}
"""The training rows of the runs of `anneal`. All others are test rows, which steadies a score."""
ANNEALED_TABLES, ANNEALED_SPLITS = ("concrete", "airfoil", "dow_chemical", "wine_white"), 5
COUNTED = {
    "svm": ("concrete", "vowel", "wine_red"),
    "rf": ("boston_housing", "cylinder_bands", "ionosphere"),
    "xgb": ("cylinder_bands", "ionosphere", "boston_housing"),
}
"""The tables on which the candidates that pass each heat are counted."""
HEADER = ("Pairs", "Exact", "Raced", "Gap and its standard error", "CV error", "Speed-up")


@dataclass(frozen=True)
class Outcome:
    """An outcome is what one complete run scored and spent."""

    test_score: float
    cv_error: float
    seconds: float
    counts: dict[str, int]
    """The cross-validations of each heat by its number, and the full ones under 0."""


def complete_run(table: str, **given: Any) -> dict[str, Any]:
    counts, advance, set_up = Counter[str](), loop.advance, Race.__init__

    def counted(number: int, errors: Any) -> Any:
        return lambda sets: counts.update({str(number): len(sets)}) or errors(sets)

    def counting_race(race: Race, scorer: Any, memo: Any, final: Any, rough: Any) -> None:
        rough = [(counted(n, errors), margin) for n, (errors, margin) in enumerate(rough, 1)]
        set_up(race, scorer, memo, counted(0, final), rough)

    def counting_advance(*arguments: Any) -> None:
        """Of the candidates that the loop counts, those that raced have been counted above."""
        *usual, race = arguments
        answered = advance(*usual, lambda *entry: counts.subtract("0") or race(*entry))
        counts["0"] += answered

    settings = paper_settings(table, **given)
    settings.learner_config(paper_table(table).task).load_library()
    with (
        patch.object(Race, "__init__", counting_race),
        patch.object(loop, "advance", counting_advance),
    ):
        began = time.process_time()
        last = construct(paper_table(table), settings, baseline=False).rounds[-1]
    seconds = time.process_time() - began
    return vars(Outcome(last.test_score, last.cv_error, seconds, counts))  # type: ignore[arg-type]


def outcome_of(
    table: str, learner: str, search: SearchKind, seed: int, folder: Path | None, **given: Any
) -> Outcome:
    name, height = search
    run = partial(complete_run, table, learner=learner, search=name, height=height, seed=seed)
    label = "-".join(map(str, ["run", table, learner, *search, seed, *given.values()]))
    return Outcome(**cached(folder, label, partial(run, **given)))


def slice_row(name: str, pairs: Sequence[list[Outcome]]) -> list[object]:
    exact, raced = zip(*pairs, strict=True)
    gaps = [b.test_score - a.test_score for a, b in pairs]
    return [
        name,
        len(pairs),
        *(f"{fmean(one.test_score for one in runs):.4f}" for runs in (exact, raced)),
        f"{fmean(gaps):+.4f} ± {stdev(gaps) / len(gaps) ** 0.5:.4f}",
        f"{fmean(b.cv_error / a.cv_error for a, b in pairs):.3f}",
        f"{sum(a.seconds for a in exact) / sum(b.seconds for b in raced):.1f}x",
    ]


def print_slice(learners: Sequence[str], seeds: range, folder: Path | None) -> None:
    pairs = {
        (learner, search, table, seed): [
            outcome_of(table, learner, search, seed, folder, features=2, race=race)
            for race in (False, True)
        ]
        for seed, (table, learner), search in product(seeds, SLICE, SEARCHES)
        if learner in learners
    }
    groups = {name: name for name in learners} | {"{}, h = {}".format(*s): s for s in SEARCHES}
    rows = [
        slice_row(name, [pair for cell, pair in pairs.items() if part in cell])
        for name, part in groups.items()
    ]
    print_table(["`paper`", *HEADER], [*rows, slice_row("**all**", [*pairs.values()])])
    print_ranks([*pairs.values()])


def print_ranks(pairs: Sequence[list[Outcome]]) -> None:
    """Print each search's mean rank among those of one table and split, which follow each other."""
    losses = [[(-one.test_score, one.cv_error) for one in pair] for pair in pairs]
    ranks = rankdata(np.reshape(losses, (-1, len(SEARCHES), 4)), axis=1)[..., [0, 2, 1, 3]]
    means, errors = ranks.mean(axis=0), sem(ranks)
    print_table(
        ["Mean rank", "By test score, exact", "Raced", "By CV error, exact", "Raced"],
        (
            ["{}, h = {}".format(*search), *map("{:.1f} ± {:.1f}".format, *own)]
            for search, *own in zip(SEARCHES, means, errors, strict=True)
        ),
    )


def annealed(table: str, learner: str, seed: int, race: bool) -> dict[str, Any]:
    dataset = paper_table(table)
    given = {"learner": learner, "test_size": 1 - ANNEALED[learner] / len(dataset.target)}
    settings = resolve_settings(dataset.task, seed=seed, race=race, **given)
    settings.learner_config(dataset.task).load_library()
    began = time.process_time()
    last = construct(dataset, settings, baseline=False).rounds[-1]
    return vars(Outcome(last.test_score or 0, last.cv_error, time.process_time() - began, {}))


def print_annealing(learners: Sequence[str], seeds: range, folder: Path | None) -> None:
    def pair(*run: Any) -> list[Outcome]:
        runs = {"-".join(map(str, ["anneal", *run, race])): race for race in (False, True)}
        return [Outcome(**cached(folder, n, partial(annealed, *run, runs[n]))) for n in runs]

    pairs = {
        name: [pair(table, name, seed) for seed, table in product(seeds, ANNEALED_TABLES)]
        for name in learners
    }
    pairs["**all**"] = [*chain(*pairs.values())]
    print_table(["`anneal`", *HEADER], (slice_row(name, own) for name, own in pairs.items()))


def shares(learner: str, search: SearchKind, seed: int, folder: Path | None) -> list[float]:
    """Return the full cross-validations and each heat's, for each one that a trace counts.

    They are those of one complete raced run. The tables take turns.
    """
    table = COUNTED[learner][SEARCHES.index(search) % len(COUNTED[learner])]
    run = outcome_of(table, learner, search, seed, folder, features=FEATURES, race=True)
    config = paper_settings(table, learner=learner).learner_config(paper_table(table).task)
    whole = sum(one.cross_validations(config) for one in traces(table, search, seed, folder))
    return [run.counts.get(str(n), 0) / whole for n in range(1 + len(config.learner.heats))]


def stage_seconds(table: str, learner: str, search: SearchKind, seed: int, folder: Any) -> Any:
    """Return a run's time if all its candidates got the full cross-validation, or else each heat.

    One sampled candidate of each search is timed, with its screening and the memo's keys.
    """
    settings = paper_settings(table, learner=learner, race=True, seed=seed)
    training, config = training_rows(table, seed), settings.learner_config(paper_table(table).task)
    shared, seconds = arrays_to_share(training, config), []
    for k, trace in enumerate(traces(table, search, seed, folder), 1):
        others = tuple(np.array(one, np.uint64) for one in trace.earlier)
        job = replace(Problem(training, settings, config, ()).job(k, []), others=others)
        with patch("fcs_hpc.construction.job.Race") as race:
            job.worker(shared, np.zeros(1, np.int32))
        scorer, _, final, rough = race.call_args.args
        first, timed = (np.array(one, np.uint64) for one in trace.sample[:2])
        each = []
        for number, errors in enumerate([final, *(errors for errors, _ in rough)]):
            if number or learner == "svm":  # the first call maps the kernel's memory
                errors([first.tobytes()])
            key = cpu_seconds(partial(scorer.key, timed)) * (2 if number == 1 else number == 0)
            each.append(key + cpu_seconds(partial(errors, [timed.tobytes()])))
        seconds.append(np.multiply(each, trace.cross_validations(config)))
    return np.sum(seconds, axis=0).tolist()


def final_seconds(table: str, learner: str, seed: int, folder: Path | None) -> float:
    """Return the time of a run's final models, from that of the middle one."""
    trace = traces(table, SEARCHES[0], seed, folder)[FEATURES // 2 + 1]
    validation = problem(table, seed, learner, trace, 0)[0]
    config, columns = validation.config, validation.fixed
    config.load_library()
    return FEATURES * cpu_seconds(
        lambda: Model.fitted(config, columns, validation.response, seed).predict(columns)
    )


def timings(table: str, learner: str, seed: int, folder: Path | None) -> list[Any]:
    """Return for each search the seconds that racing cannot change, and its `stage_seconds`."""

    def measured() -> list[Any]:
        final = final_seconds(table, learner, seed, folder)
        timed = partial(stage_seconds, table, learner, seed=seed, folder=folder)
        return [(final + run_seconds(table, None, one, seed), timed(one)) for one in SEARCHES]

    return cached(folder, f"timings-{table}-{learner}-{seed}", measured)  # type: ignore[no-any-return]


def grid_hours(learner: str, tables: Sequence[str], seed: int, folder: Path | None) -> Floats:
    """Return the CPU-hours of this learner's runs, exact and raced."""
    seconds = np.zeros(2)
    for table in tables:
        timed = timings(table, learner, seed, folder)
        for search, (rest, stages) in zip(SEARCHES, timed, strict=True):
            raced = np.dot(stages, shares(learner, search, seed, folder) if stages[1:] else [1])
            seconds += rest + stages[0], rest + raced
    return seconds * SPLITS / 3600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sample_arguments(parser)
    parser.add_argument("--splits", type=int, default=2, help="of the slice; 0 leaves it out")
    arguments = parser.parse_args()
    learners, seed, folder = arguments.learners, arguments.seed, arguments.cache
    hours = {name: grid_hours(name, arguments.tables, seed, folder) for name in learners}
    hours["**all**"] = np.sum([*hours.values()], axis=0)
    print_table(
        ["CPU-hours, projected", "Exact", "Raced"],
        ([name, *(f"{h:.0f}" for h in row)] for name, row in hours.items()),
    )
    if seeds := range(seed, seed + arguments.splits):
        print_slice(learners, seeds, folder)
        print_annealing(learners, seeds[:ANNEALED_SPLITS], folder)


if __name__ == "__main__":
    main()
