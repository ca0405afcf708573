"""Whole runs over several splits, and the tables that they run on."""

import time
from collections.abc import Iterable
from functools import cache
from statistics import fmean, median
from typing import Any, NamedTuple

from benchmarks.common import SHARED_DATA, paper_path, paper_table
from fcs_hpc.construction import construct
from fcs_hpc.datasets import CATALOGUE
from fcs_hpc.reading import TableOptions
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table import Dataset, load_dataset

TASKS = ("regression", "classification")
OUTSIDE = {
    "diabetes": ("diabetes", TableOptions()),
    "auto_mpg": ("raw/auto-mpg.data", TableOptions(target=1, drop=(9,), task="regression")),
    "student": ("raw/student-por.csv", TableOptions(drop=("G1", "G2"), task="regression")),
    "wine": ("wine", TableOptions()),
    "credit": ("raw/credit.a.arff", TableOptions()),
    "wisconsin": ("raw/breast-cancer-wisconsin.data", TableOptions(drop=(1,))),
    "khan": ("wide/khan_srbct.csv.gz", TableOptions()),
}
"""Tables that the study did not use."""


class Scores(NamedTuple):
    test: float
    baseline: float
    nodes: float
    seconds: float


def tables_of(task: str) -> list[str]:
    return [name for name, entry in CATALOGUE.items() if entry.task == task]


@cache
def table(name: str, paper: bool = False) -> Dataset:
    if name in OUTSIDE:
        source, options = OUTSIDE[name]
        return load_dataset(
            SHARED_DATA / source if "/" in source else source, options, drop_gaps=paper
        )
    if paper:
        return paper_table(name)
    return load_dataset(paper_path(name), TableOptions(task=CATALOGUE[name].task), drop_gaps=False)


def run(name: str, seed: int, **given: Any) -> Scores:
    """The CPU time covers the split, the search and the final models, but not reading the file."""
    dataset = table(name, given.get("preset") == "paper")
    began = time.process_time()
    result = construct(dataset, resolve_settings(dataset.task, seed=seed, **given))
    nodes = sum(formula.size for formula in result.features.formulas)
    test, baseline = result.rounds[-1].test_score, result.baseline_test_score
    return Scores(test, baseline, nodes, time.process_time() - began)


def over_splits(runs: Iterable[Scores]) -> Scores:
    test, baseline, nodes, seconds = zip(*runs, strict=True)
    return Scores(median(test), median(baseline), median(nodes), fmean(seconds))


def on_table(name: str, seeds: Iterable[int], **given: Any) -> Scores:
    return over_splits(run(name, seed, **given) for seed in seeds)


def over_tables(scores: Iterable[Scores]) -> Scores:
    return Scores(*map(fmean, zip(*scores, strict=True)))
