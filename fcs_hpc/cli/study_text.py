"""A study's plan, state and results, for a person at a terminal."""

import numpy as np
import pandas as pd

from fcs_hpc.cli.text import score_text, table_text
from fcs_hpc.grid.progress import Progress, cell_text, setup_text
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.study import Study
from fcs_hpc.store.tables import DONE, Tables
from fcs_hpc.timing import duration
from fcs_hpc.types import Floats
from fcs_hpc.wording import counted

MOST_ERRORS_LISTED = 10


def progress_text(progress: Progress) -> str:
    return (
        f"{progress.done:,} done, {progress.failed:,} failed, {progress.left:,} left; "
        f"{_hours(progress.cpu_seconds)} CPU-hours spent."
    )


def outlook_text(progress: Progress, workers: int | None) -> str:
    work = f"About {_hours(progress.cpu_seconds_left)} CPU-hours to go"
    if workers is None:
        return f"{work}. No driver is running: the command that started the grid carries on."
    if not workers:
        return f"{work}. The driver is waiting for workers."
    wait = duration(progress.cpu_seconds_left / workers)
    return f"{work}: {wait} on the present {counted(workers, 'worker')}."


def plan_text(stored: Tables, seconds: Floats) -> str:
    """`seconds` is for one cell of each setup."""
    cells, count = stored.cells[stored.cells["current"]], len(stored.setups)
    asked = np.bincount(cells["setup"], minlength=count)
    left = np.bincount(cells["setup"][cells["status"] != DONE], minlength=count)
    rows = [["dataset", "learner", "search", "cells", "to do", "CPU-hours"]]
    for n in np.flatnonzero(asked):
        setup = stored.setups[n]
        names = [setup["dataset"].decode(), setup["learner"].decode(), setup_text(setup)]
        rows.append([*names, f"{asked[n]:,}", f"{left[n]:,}", _hours(left[n] * seconds[n])])
    baselines = int(asked[stored.setups["kind"] == b"baseline"].sum())
    return (
        f"{table_text(rows, 3)}\n\n{len(cells):,} cells: {len(cells) - baselines:,} runs and "
        f"{baselines:,} baselines. {left.sum():,} to do, in about "
        f"{_hours(float(left @ seconds))} CPU-hours on cores like this one."
    )


def failures_text(study: Study, cells: pd.DataFrame) -> str:
    groups = cells[cells["status"] == "failed"].groupby("error", sort=False)
    lines = []
    for error, group in list(groups)[:MOST_ERRORS_LISTED]:
        first = cell_text(study.tables.setups[group["setup"].iloc[0]], group["seed"].iloc[0])
        more = f" and {len(group) - 1:,} more" * (len(group) > 1)
        lines.append(f"Failed: {first}{more}: {error}")
    if groups.ngroups > MOST_ERRORS_LISTED:
        lines.append(f"({groups.ngroups - MOST_ERRORS_LISTED:,} more errors: filter to see them)")
    return "\n".join(lines)


def analyses_text(study: Study, cells: pd.DataFrame, folder: Folder) -> str:
    done = cells[(cells["kind"] == "synergy") & (cells["status"] == "done")]
    found = zip(study.tables.setups[done["setup"]], done["seed"], strict=True)
    lines = [f"  {cell_text(setup, seed)}: {folder.analysis(setup, seed)}" for setup, seed in found]
    return "\n".join(["Give one of these files to 'show' or 'report':", *lines]) if lines else ""


def scores_text(study: Study, results: pd.DataFrame, k: int | None) -> str:
    """One line for each setup: medians over its runs, at `k` features or else at all of them."""
    rows = [["dataset", "learner", "search", "k", "runs", "nodes", "train", "test", "all columns"]]
    scores = ["train_score", "test_score", "baseline_test_score"]
    groups = _at(study, results, k).groupby("setup")
    medians = groups[["k", "nodes", *scores]].median().assign(runs=groups.size())
    for number, row in zip(medians.index, medians.to_dict("records"), strict=True):
        counts = [f"{row[name]:g}" for name in ("k", "runs", "nodes")]
        rows.append([*_names(study, number), *counts, *(score_text(row[name]) for name in scores)])
    return f"Medians over the runs:\n\n{table_text(rows, 3)}"


def formulas_text(study: Study, results: pd.DataFrame, k: int | None) -> str:
    """For each setup, the run with the median cross-validation error."""
    ends = _at(study, results, k).dropna(subset="cv_error")
    # Runs that chose different learners have their errors in different losses.
    is_mixed = ends.groupby("setup")["chosen_learner"].transform("nunique") > 1
    ends = ends.assign(error=ends["cv_error"].mask(is_mixed, -ends["train_score"]))
    ends = ends.sort_values(["setup", "error"])
    groups = ends.groupby("setup")
    chosen = ends[groups.cumcount() == (groups["k"].transform("size") - 1) // 2]
    formulas = results[results["cell"].isin(chosen["cell"])].groupby("cell")["formula"].agg(list)
    blocks = []
    for run in chosen.itertuples():
        title = cell_text(study.tables.setups[run.setup], run.seed)
        title += f", which chose {run.chosen_learner}" * bool(run.chosen_learner)
        lines = [f"  f{n} = {text}" for n, text in enumerate(formulas[run.cell][: run.k], 1)]
        blocks.append("\n".join([f"{title} (test {score_text(run.test_score)})", *lines]))
    return "\n\n".join(["The runs with the median CV error:", *blocks]) if blocks else ""


def _at(study: Study, results: pd.DataFrame, k: int | None) -> pd.DataFrame:
    rows = results if k is None else results[results["k"] <= k]
    rows = rows.assign(nodes=rows.groupby("cell")["size"].cumsum())
    rows = rows.drop_duplicates("cell", keep="last")
    return rows.assign(setup=study.tables.cells["setup"][rows["cell"]])


def _names(study: Study, number: int) -> list[str]:
    setup = study.tables.setups[number]
    return [setup["dataset"].decode(), setup["learner"].decode(), setup_text(setup)]


def _hours(seconds: float) -> str:
    hours = seconds / 3600
    digits = 0 if hours >= 10 else 2 if hours >= 0.1 else 4
    return f"{hours:,.{digits}f}"
