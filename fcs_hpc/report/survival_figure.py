"""Kaplan-Meier curves of risk groups, beside those that a Cox model predicts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fcs_hpc.losses.cox import kaplan_meier
from fcs_hpc.model import FittedModel
from fcs_hpc.report.points import Entries, sample
from fcs_hpc.report.style import BLUE, GREEN, INK, ORANGE, add_legend, new_panels, plain
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats

GROUPS = {"low risk": BLUE, "middle risk": GREEN, "high risk": ORANGE}
TIMES, MOST_AVERAGED = 400, 2000


def survival_figure(result: RunResult, model: FittedModel) -> Figure:
    parts = {"training rows": result.train_rows, "test rows": result.test_rows}
    parts = {title: rows for title, rows in parts.items() if len(rows)}
    figure, axes = new_panels(len(parts), across=2, height=3.2, sharex=True, sharey=True)
    scores, entries = model.predict(result.outputs), Entries()
    for ax, (title, rows) in zip(axes, parts.items(), strict=True):
        trained = scores[result.train_rows]
        entries = draw_groups(ax, model, trained, scores[rows], result.response.take(rows))
        ax.set_title(title)
    add_legend(figure, entries, loc="outside lower center", ncols=len(entries))
    return figure


def draw_groups(
    ax: Axes, model: FittedModel, trained: Floats, scores: Floats, response: Response
) -> Entries:
    """Draw some rows in groups that are thirds of the `trained` scores. Return the legend."""
    assert model.hazard is not None
    groups = np.quantile(trained, [1 / 3, 2 / 3]).searchsorted(scores)
    for k, colour in enumerate(GROUPS.values()):
        if len(rows := np.flatnonzero(groups == k)):
            own, some = response.take(rows), sample(rows, MOST_AVERAGED)
            times, (steps, left) = np.linspace(0, own.target.max(), TIMES), kaplan_meier(own)
            observed = np.append(1, left)[steps.searchsorted(times, "right")]
            ax.plot(times, observed, color=colour, drawstyle="steps-post")
            each = model.hazard.survival(scores[some], times)
            ax.plot(times, np.average(each, 0, response.unit_weights[some]), color=colour, ls="--")
    ax.set(xlabel=plain(model.target_name), ylabel="share without an event", ylim=(None, 1.02))
    ax.grid(axis="y")
    styles = {"Kaplan-Meier": "-", "predicted": "--"}
    entries: Entries = [(Line2D([], [], color=colour), name) for name, colour in GROUPS.items()]
    return entries + [(Line2D([], [], color=INK, ls=ls), name) for name, ls in styles.items()]
