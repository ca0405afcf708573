"""Measures what a plan will cost, by a short search for each table and learner."""

import json
import time
from dataclasses import replace
from typing import Any

import numpy as np

from fcs_hpc.construction.pipeline import find_features
from fcs_hpc.engine import Engine, Watcher
from fcs_hpc.errors import InputError
from fcs_hpc.grid.bundle import cached_dataset
from fcs_hpc.grid.costs import evaluation_seconds, forecast_of, guess, scored_share, terms_seconds
from fcs_hpc.grid.plan import Plan
from fcs_hpc.pools.base import Job
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.search.kinds import TERMS
from fcs_hpc.settings import Settings
from fcs_hpc.store.records import search_columns
from fcs_hpc.store.tables import COLUMNS, DONE, Tables, table
from fcs_hpc.table import Dataset
from fcs_hpc.terms.islands import Island, TermsJob
from fcs_hpc.types import Floats

PROBE_SECONDS = 0.3
FEWEST_EVALUATIONS = 4
FEWEST_UNLIMITED = 1_000
MOST_SECONDS = 20.0
MOST_PROBED_FEATURES = 5
MOST_PROBED_ROWS, MOST_PROBED_FOLDS = 2_000, 5
"""For the search for terms, which a small budget does not shorten."""


class _Counting(ThreadPool):
    """Counts the islands of the search for terms, and notes when it and another job begin."""

    islands = 0
    began = other_began = 0.0

    def start(self, job: Job) -> None:
        self.began = self.began or time.process_time()
        if not (self.other_began or isinstance(job, TermsJob)):
            self.other_began = time.process_time()
        super().start(job)

    def submit(self, task: Any) -> None:
        self.islands += isinstance(task, Island)
        super().submit(task)


def calibrate(plan: Plan, stored: Tables, watcher: Watcher) -> Floats:
    """Return the seconds for one cell of each setup. Finished cells spare their kind a probe."""
    costs, done = forecast_of(stored), stored.cells["status"] == DONE
    measured = set(stored.cells["setup"][done].tolist())
    groups: dict[str, list[int]] = {}
    for number, setup in enumerate(plan.setups):
        if setup.kind == "search" and setup.baseline:
            groups.setdefault(setup.baseline.key, []).append(number)
    probed = [numbers for numbers in groups.values() if measured.isdisjoint(numbers)]
    for count, numbers in enumerate(probed):
        watcher.progress(count, len(probed), f"calibrating, {count} of {len(probed)}")
        # Of equals the last, since workflows tend to list the tallest formulas last.
        number = max(reversed(numbers), key=lambda n: guess(plan.setups[n].row[0]))
        try:
            setup = plan.setups[number]
            seconds = search_seconds(cached_dataset(setup.data), setup.settings)[0]
            costs.record(number, min(seconds, setup.settings.time_limit or seconds))
        except InputError as error:
            watcher.warn(f"{plan.setups[number].data.source.name}: {error}")
    return np.asarray(costs.seconds())


def search_seconds(dataset: Dataset, wanted: Settings) -> tuple[float, float]:
    """Return the CPU time of a run's searches if it had no time limit, and of one evaluation.

    The trial's budget is a count, since a time limit would shrink on a busy login node.
    """
    rows = min(len(dataset.target), wanted.search_rows or len(dataset.target))
    if wanted.search == TERMS:
        return _term_seconds(dataset, wanted, rows)
    blank = dict.fromkeys(COLUMNS["setups"].names or (), 0)
    described = {"task": dataset.task, "settings": json.dumps(wanted.describe()), "rows": rows}
    (row,) = table("setups", [blank | described | search_columns(wanted, dataset.task)])
    config = wanted.learner_config(dataset.task)
    features = min(wanted.most_features, MOST_PROBED_FEATURES + len(wanted.fix))
    affordable = int(PROBE_SECONDS / features / evaluation_seconds(row))
    evaluations = min(wanted.evaluations, max(FEWEST_EVALUATIONS, affordable))
    # A time limit shortens annealing's generations, which a quick learner would feel.
    limit = None if config.tier.quick and evaluations > FEWEST_UNLIMITED else MOST_SECONDS
    is_short = evaluations < wanted.evaluations / 10  # so the memo and racing hardly help yet
    sizes: dict[str, Any] = {"features": features, "evaluations": evaluations, "islands": 1}
    settings = replace(wanted, time_limit=limit, race=wanted.race and not is_short, **sizes)
    if wanted.search_kind.enumerates:
        settings = replace(settings, search="random")
    found = find_features(dataset, settings, Engine(pool := _Counting()), fit_rows_to_time=False)
    on_trees = time.process_time() - pool.other_began if pool.islands else found.cpu_seconds
    each = on_trees / max(1, sum(one.evaluations for one in found.rounds))
    share = scored_share(row) if is_short else 1.0
    needed = wanted.evaluations
    if wanted.search_kind.enumerates:
        needed = min(needed, found.problem.plan(0).count_programs())
    whole = found.cpu_seconds - on_trees + each * share * wanted.most_features * needed
    return float(whole), each


def _term_seconds(dataset: Dataset, wanted: Settings, rows: int) -> tuple[float, float]:
    """Time a run without restarts on a sample, and take each island to cost as much as its own."""
    folds, islands = wanted.folds, wanted.islands - 1
    if isinstance(folds, int) and folds > MOST_PROBED_FOLDS:
        folds, islands = MOST_PROBED_FOLDS, islands + folds - MOST_PROBED_FOLDS
    probed = min(rows, MOST_PROBED_ROWS)
    settings = replace(wanted, islands=1, folds=folds, search_rows=probed, time_limit=None)
    found = find_features(dataset, settings, Engine(pool := _Counting()))
    rows = min(rows, len(found.split.train_rows))
    timed = terms_seconds(max(pool.islands, 1), min(rows, probed))
    islands = pool.islands + islands if pool.islands else 1
    growth = terms_seconds(islands, rows) / timed  # what came before has had all rows
    whole = found.cpu_seconds + (time.process_time() - pool.began) * (growth - 1)
    return whole, found.cpu_seconds / max(1, sum(one.evaluations for one in found.rounds))
