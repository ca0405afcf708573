"""Measures what a plan will cost, by a short search for each table and learner."""

import json
from dataclasses import replace

import numpy as np

from fcs_hpc.construction.pipeline import find_features
from fcs_hpc.engine import Engine, Watcher
from fcs_hpc.errors import InputError
from fcs_hpc.grid.bundle import cached_dataset
from fcs_hpc.grid.costs import evaluation_seconds, forecast_of, guess, scored_share
from fcs_hpc.grid.plan import Plan
from fcs_hpc.settings import Settings
from fcs_hpc.store.records import search_columns
from fcs_hpc.store.tables import COLUMNS, DONE, Tables, table
from fcs_hpc.table import Dataset
from fcs_hpc.types import Floats

PROBE_SECONDS = 0.3
FEWEST_EVALUATIONS = 4
FEWEST_UNLIMITED = 1_000
MOST_SECONDS = 20.0
MOST_PROBED_FEATURES = 5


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
    blank = dict.fromkeys(COLUMNS["setups"].names or (), 0)
    described = {"task": dataset.task, "settings": json.dumps(wanted.describe()), "rows": rows}
    (row,) = table("setups", [blank | described | search_columns(wanted, dataset.task)])
    config = wanted.learner_config(dataset.task)
    features = min(wanted.features, MOST_PROBED_FEATURES + len(getattr(wanted, "fix", ())))
    affordable = int(PROBE_SECONDS / features / evaluation_seconds(row))
    evaluations = min(wanted.evaluations, max(FEWEST_EVALUATIONS, affordable))
    # A time limit shortens annealing's generations, which a quick learner would feel.
    limit = None if config.tier.quick and evaluations > FEWEST_UNLIMITED else MOST_SECONDS
    settings = replace(
        wanted, features=features, evaluations=evaluations, islands=1, time_limit=limit
    )
    if wanted.search_kind.enumerates:
        settings = replace(settings, search="random")
    found = find_features(dataset, settings, Engine(), fit_rows_to_time=False)
    each = found.cpu_seconds / max(1, sum(one.evaluations for one in found.rounds))
    # The memo hardly helps at the start of a search.
    share = scored_share(row) if evaluations < wanted.evaluations / 10 else 1.0
    needed = wanted.evaluations
    if wanted.search_kind.enumerates:
        needed = min(needed, found.problem.plan(0).count_programs())
    whole = each * share * wanted.features * needed
    return float(whole), each
