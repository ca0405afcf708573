"""From settings and results to the rows of a study's tables."""

import json
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fcs_hpc.search.kinds import TERMS, USUAL_TERMS
from fcs_hpc.settings import GIVEN, Settings
from fcs_hpc.settings.resolving import defaults_beside
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.store.tables import COLUMNS, DONE, FAILED, Rows, Tables, table
from fcs_hpc.types import Task
from fcs_hpc.version import VERSION

OWN_COLUMNS = ("preset", "features", "learner", "search", "height", "seed")
"""Settings that `variant` leaves out."""
FIXED_LINK = "link=identity"
"""In `variant`, it tells a search for terms that was given `ols` from one that chooses."""

Scores = tuple[float | None, float | None]


def changes(settings: Mapping[str, Any], reference: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value != reference.get(name)}


def variant_text(changed: Mapping[str, Any]) -> str:
    """Such as 'scale=false C=10'."""
    shown = {name: value for name, value in changed.items() if name not in OWN_COLUMNS}
    options = shown.pop("learner_options", {})
    texts = {
        name: value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
        for name, value in (*shown.items(), *sorted(options.items()))
    }
    return " ".join(f"{name}={text}" for name, text in texts.items())


def search_columns(settings: Settings, task: Task) -> dict[str, Any]:
    """The columns of `setups` that a construction's settings fill."""
    described = {name: value for name, value in settings.describe().items() if name in GIVEN}
    names = ("learner", "search", "height", "population", "evaluations", "features")
    usual = defaults_beside(settings, task).describe()
    usual["max_terms"] = None if settings.features else USUAL_TERMS
    variant = variant_text(changes(described, usual))
    described["features"] = settings.most_features
    if settings.chooses_link:  # a result names the learner that was chosen
        described["learner"] = settings.protocol.learners[task]
    elif settings.search == TERMS and settings.learner == "ols":
        variant = f"{variant} {FIXED_LINK}".strip()
    return {name: described[name] for name in names} | {"variant": variant}


def score_rows(scores: Mapping[int, Scores]) -> Tables:
    """The training and test score for each k, where there is no formula."""
    blank = {"cell": 0, "formula": "", "size": 0, "cv_error": math.nan, "evaluations_spent": 0}
    blank |= {"seconds": math.nan, "chosen_learner": ""}
    rows = (
        blank | {"k": k, "train_score": train, "test_score": test}
        for k, (train, test) in scores.items()
    )
    return Tables(features=table("features", rows))


def run_rows(result: RunResult) -> Tables:
    found = zip(result.rounds, result.features.formulas, result.features.texts, strict=True)
    chosen = result.settings.learner if result.settings.chooses_link else ""
    features = (
        vars(one)
        | {"cell": 0, "k": k, "formula": text, "size": formula.size}
        | {"evaluations_spent": one.evaluations, "chosen_learner": chosen}
        for k, (one, formula, text) in enumerate(found, 1)
    )
    curves = [one.convergence for one in result.rounds]
    convergence = np.zeros(sum(map(len, curves)), COLUMNS["convergence"])
    convergence["feature"] = np.repeat(range(len(curves)), [len(curve) for curve in curves])
    convergence["evaluation"], convergence["cv_error"] = np.concatenate(curves).T
    return Tables(features=table("features", features), convergence=convergence)


def one_cell(setup: Rows, seed: int, outcome: Tables | str, cpu_seconds: float) -> Tables:
    """`setup` has one row. `outcome` has the cell's features, or is its error."""
    error, rows = (outcome, Tables()) if isinstance(outcome, str) else ("", outcome)
    cell = {"setup": 0, "seed": seed, "status": FAILED if error else DONE, "current": True}
    cell |= {"cpu_seconds": cpu_seconds, "finished_at": time.time()}
    cell |= {"version": VERSION, "error": error}
    return Tables(setup, table("cells", [cell]), rows.features, rows.convergence)


def run_as_cells(result: RunResult) -> Sequence[Tables]:
    """A single run and its baseline, as if a grid had computed them."""
    settings = result.settings
    shared = search_columns(settings, result.task) | {
        "dataset": result.dataset,
        "task": result.task,
    }
    shared |= {"metric": result.metric, "rows": len(result.target), "columns": result.columns}
    shared |= {"settings": json.dumps(settings.describe()), "data_digest": result.digest}
    baseline = score_rows({0: (result.baseline_train_score, result.baseline_test_score)})
    return [
        one_cell(
            table("setups", [shared | {"key": kind, "kind": kind, "baseline": "baseline"}]),
            settings.seed,
            rows,
            math.nan,
        )
        for kind, rows in (("search", run_rows(result)), ("baseline", baseline))
    ]
