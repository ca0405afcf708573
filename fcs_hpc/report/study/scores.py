"""The sections that describe: scores and sizes by K, the wide tables, formulas and times."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import pandas as pd
from matplotlib.figure import Figure

from fcs_hpc.report.study import figures
from fcs_hpc.report.study.exhibits import Section, table_of
from fcs_hpc.report.study.runs import BASELINE, PCA, SCORES, Runs, View, height_text, views_of

AVERAGING = (
    "For each dataset the median over runs, then the mean over datasets. All lines of a panel "
    "rest on the same datasets and splits."
)
LEADING_SEARCH = "gomea-rt"
RUN = ["dataset", "model", "arm"]


def scores_section(runs: Runs) -> Section:
    section = Section("Score by K", AVERAGING)
    _add_by_k(section, "scores", runs.views, figures.scores_by_k, list(SCORES))
    section.omissions += [
        f"{view.task}, {view.name}: {' and '.join(view.left_out)} left out, for too few datasets "
        "in common with the others."
        for view in runs.views
        if view.left_out
    ]
    return section


def sizes_section(runs: Runs) -> Section:
    section = Section(
        "Formula size", f"{AVERAGING} From about {figures.HARD_TO_READ} nodes, reading gets hard."
    )
    views = [view for view in runs.views if set(view.rows.search) - {BASELINE, PCA}]
    _add_by_k(section, "sizes", views, figures.sizes_by_k, ["size"])
    return section


def wide_section(runs: Runs) -> Section:
    section = Section("Wide data", "Tables with more columns than rows; medians over runs.")
    wide = runs.rows[runs.rows["columns"] > runs.rows["rows"]]
    views = [view for _, rows in wide.groupby("dataset", sort=False) for view in views_of(rows)]
    _add_by_k(section, "wide", views, figures.scores_by_k, list(SCORES))
    if wide.empty:
        section.omissions.append("No finished run is on a table with more columns than rows.")
    return section


def batches(name: str, views: Sequence[View]) -> Iterator[tuple[str, str, Sequence[View]]]:
    """Deal views out to figures, each with its name and its task."""
    for task, of_task in groupby(views, lambda view: view.task):
        groups = [list(of_task)]
        if len(groups[0]) > figures.PANELS_ACROSS:
            groups = [list(some) for _, some in groupby(groups[0], lambda view: view.height)]
        for group in groups:
            height = height_text(group[0].height) if len(groups) > 1 else ""
            even = -(-len(group) // -(-len(group) // figures.PANELS_ACROSS))
            for batch in figures.in_batches(group, even):
                yield f"{name} {task} {height}", task.capitalize(), batch


def _add_by_k(
    section: Section,
    name: str,
    views: Sequence[View],
    draw: Callable[[Sequence[View]], Figure],
    columns: list[str],
) -> None:
    what = "size of each formula" if columns == ["size"] else "training and test score"
    for file, task, batch in batches(name, views):
        section.add(file, draw(batch), f"{task}: {what}.")
    if views:
        numbers = pd.concat([_by_k(view, columns) for view in views])
        if columns == ["size"]:
            numbers = numbers[~numbers.search.isin([BASELINE, PCA])]
        section.add(name, table_of(numbers), "The values drawn above.", "As a table")


def _by_k(view: View, columns: list[str]) -> pd.DataFrame:
    means = pd.DataFrame({name: view.means(name).T.stack() for name in columns})
    means = means.dropna(how="all").reset_index().rename(columns=SCORES)
    means["k"] = means.k.astype("Int64").replace(0, pd.NA)
    datasets = view.rows.dataset.unique()
    where = datasets[0] if len(datasets) == 1 else str(len(datasets))
    lead = {"task": view.task, "panel": view.name, "datasets": where, "splits": view.splits}
    return means.assign(**lead)[[*lead, *means]]


def formulas_section(runs: Runs) -> Section:
    section = Section(
        "The median run's formulas",
        f"The run whose test score on {runs.k_text} is the median, or the lower "
        "of the middle two. Without test rows, the training score decides.",
    )
    found = runs.at_k[~runs.at_k.search.isin([BASELINE, PCA])]
    ranked = found.sort_values(["order", "test_score", "train_score", "seed"])
    groups = ranked.groupby("order")
    middle = ranked[groups.cumcount() == (groups.seed.transform("size") - 1) // 2]
    table = middle[[*RUN, "seed", "test_score"]].rename(columns=SCORES)
    for k in range(1, max([runs.k, *middle.k]) + 1):
        formulas = runs.rows[runs.rows.k == k].set_index("cell").formula
        table[f"f{k}"] = middle.cell.map(formulas).where(middle.k >= k, "")
    leading = (middle.search == LEADING_SEARCH) | (LEADING_SEARCH not in set(middle.search))
    if leading.any():
        section.add("formulas", table_of(table[leading]), "The seed repeats the run.", "Formulas")
    if not leading.all():
        others = f"Of the searches other than {LEADING_SEARCH}"
        section.add("formulas-others", table_of(table[~leading]), f"{others}.", others)
    return section


def times_section(runs: Runs) -> Section:
    done = runs.cells[(runs.cells.status == "done") & (runs.cells.cpu_seconds > 0)]
    section = Section(
        "Running time",
        "CPU time of a whole run: the searches for all its features, and the final fits. "
        "The mark is the median over runs, and the line joins the quartiles.",
    )
    found = done[~done.search.isin([BASELINE, PCA])].sort_values("order")
    add_by_dataset(section, "times", found, "cpu_seconds", lambda _: "CPU-seconds for one run")
    if len(done):
        seconds = done.sort_values("order").groupby(RUN, sort=False).cpu_seconds
        table = seconds.agg(["size", "median", "max", "sum"]).reset_index()
        table.columns = [*RUN, "runs", "median (s)", "longest (s)", "total (s)"]
        section.add("times", table_of(table, ".2f"), "CPU time.", "As a table")
    return section


def add_by_dataset(
    section: Section, name: str, rows: pd.DataFrame, column: str, label: Callable[[str], str]
) -> None:
    """Add a figure for each task and learner. `label` takes the metric."""
    for (task, model), own in rows.dropna(subset=column).groupby(["task", "model"], sort=False):
        searched = list(own[own.search != BASELINE].dataset.unique())
        for datasets in figures.in_batches(searched, figures.MOST_DATASETS_DRAWN):
            text = label(own.metric.iloc[0])
            shown = own[own.dataset.isin(datasets)]
            figure = figures.by_dataset(shown, column, text, log=column not in SCORES)
            section.add(f"{name} {task} {model}", figure, f"{task.capitalize()}, {model}: {text}.")
