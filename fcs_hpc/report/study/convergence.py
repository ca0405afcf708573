"""The section on how fast the searches lower their error."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fcs_hpc.report.study import figures
from fcs_hpc.report.study.exhibits import Section
from fcs_hpc.report.study.runs import BASELINE, PCA, Runs, View, in_order
from fcs_hpc.report.study.scores import batches
from fcs_hpc.search.kinds import TERMS

STEPS = 25
FIRST_SHARE = 0.01
"""Of the evaluations, at which a curve starts."""


def convergence_section(runs: Runs) -> Section:
    section = Section(
        "Convergence",
        "The best cross-validation error so far in the search for the first feature. For each "
        "dataset, the median over runs is scaled so that 1 is the highest value in the panel and "
        "0 the lowest; the lines are means over datasets.",
    )
    points = runs.study.convergence
    points = points[(points.k == 1) & np.isfinite(points.cv_error)]
    views = [view for view in runs.views if set(view.rows.search) - {BASELINE, PCA, TERMS}]
    for name, task, batch in batches("convergence", views):
        section.add(name, _figure(batch, points), f"{task}: error by evaluations.")
    return section


def curves(view: View, points: pd.DataFrame) -> pd.DataFrame:
    """A row for each of some numbers of evaluations, and a column for each search."""
    cells = view.rows[view.rows.cell.isin(points.cell) & (view.rows.k == 1)]
    cells = cells[cells.search != TERMS]  # it keeps no curve
    if cells.empty:
        return pd.DataFrame()
    most = cells.evaluations.max()
    steps = np.unique(np.geomspace(max(1, FIRST_SHARE * most), most, STEPS).round().astype(int))
    asked = pd.DataFrame({"evaluation": steps}).merge(cells[["cell", "dataset", "search"]], "cross")
    own = points[points.cell.isin(cells.cell)].astype({"cell": int, "evaluation": int})
    best = pd.merge_asof(
        asked, own.sort_values("evaluation", kind="stable"), "evaluation", by="cell"
    )
    errors = best.fillna({"cv_error": np.inf}).groupby(["evaluation", "search", "dataset"]).cv_error
    medians = errors.median().unstack().replace(np.inf, np.nan)
    scaled = (medians - medians.min()) / (medians.max() - medians.min()).replace(0, 1)
    return scaled.mean(axis=1, skipna=False).unstack()[in_order(cells.search)]


def _figure(views: Sequence[View], points: pd.DataFrame) -> Figure:
    figure, (axes,) = figures.panels([*map(figures.view_title, views)], 1, 2.1, sharey=True)
    for ax, view in zip(axes, views, strict=True):
        for place, (search, curve) in enumerate(curves(view, points).items()):
            ax.plot(curve, markevery=(place, 6), **figures.look(str(search)))
        ax.set_xlabel("evaluations")
        if ax.lines:
            figures.logarithmic(ax, "x")
    axes[0].set_ylabel("scaled CV error")
    return figures.finish(figure)
