"""A study's figures. A search has one colour in all of them."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from fcs_hpc.report import style
from fcs_hpc.report.scales import LOWEST_SCORE, limit_scores
from fcs_hpc.report.study.runs import BASELINE, PCA, SCORES, View, height_text, in_order, joined
from fcs_hpc.report.style import add_legend, new_figure, plain
from fcs_hpc.wording import counted

T = TypeVar("T")
LOOKS = {
    "terms": (style.WINE, "p"),
    "anneal": (style.RED, "*"),
    "exhaustive": (style.INDIGO, "v"),
    "gomea-rt": (style.BLUE, "o"),
    "gomea-lt": (style.SKY, "P"),
    "sgp-bounded": (style.ORANGE, "s"),
    "random": (style.PINK, "^"),
    "sgp": (style.GREEN, "D"),
    PCA: (style.GREY, "X"),
    BASELINE: (style.INK, "|"),
}
OTHER_LOOK = (style.GREY, "h")
PANELS_ACROSS = 4
MOST_DATASETS_DRAWN = 20
HARD_TO_READ = 15
"""In nodes, as the study's authors found."""


def in_batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def look(search: str) -> dict[str, Any]:
    colour, marker = LOOKS.get(search, OTHER_LOOK)
    return {"color": colour, "marker": marker, "label": search}


def panels(titles: Sequence[str], down: int, height: float, **sharing: Any) -> tuple[Figure, Any]:
    """Return axes by row and column. A single column is laid on its side."""
    across = len(titles)
    if across == 1:
        figure = new_figure(min(style.PAGE_WIDTH, 1 + 3 * down), height + 1.1)
        axes = figure.subplots(1, down, squeeze=False, **sharing).T
    else:
        figure = new_figure(height=down * height + 0.9)
        axes = figure.subplots(down, across, squeeze=False, **sharing)
    for column, title in zip(axes.T, titles, strict=True):
        width = 84 // max(across, 2)
        lines = [line for part in title.split("\n", 1) for line in _wrapped(part, width)]
        for ax in column if across == 1 else column[:1]:
            ax.set_title("\n".join(plain(line, 80) for line in lines))
    for ax in axes.flat:
        ax.grid(axis="y")
    return figure, axes


def _wrapped(text: str, width: int) -> list[str]:
    """A number stays on the line of its noun."""
    glued = re.sub(r"(?<=\d) (?=dataset|split)| (?== )|(?<= =) ", "\N{NO-BREAK SPACE}", text)
    return textwrap.wrap(glued, width, max_lines=3, break_on_hyphens=False)


def finish(figure: Figure) -> Figure:
    """Add one legend for all panels."""
    handles = {str(line.get_label()): line for ax in figure.axes for line in ax.lines}
    entries = [(handles[name], name) for name in in_order(pd.Index(handles)) if name[0] != "_"]
    across = len(entries) if figure.get_figwidth() >= style.PAGE_WIDTH else 3
    add_legend(figure, list(entries), loc="outside lower center", ncols=min(across, 6))
    return figure


def view_title(view: View) -> str:
    datasets = view.rows.dataset.unique()
    where = datasets[0] if len(datasets) == 1 else counted(len(datasets), "dataset")
    return f"{view.name}\n{where}, {counted(view.splits, 'split')}"


def logarithmic(ax: Axes, which: str) -> None:
    """With plain numbers, and enough of them on a short axis."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = axis.get_view_interval()
    steps = (1, 2, 3, 5, 7) if high < 10 * low else (1, 2, 5) if high < 90 * low else (1,)
    axis.set_major_locator(LogLocator(subs=steps))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_formatter(NullFormatter())


def _draw_by_k(ax: Axes, means: pd.DataFrame, label: str) -> None:
    found = means[means.index > 0]
    ends = [0.6, found.index.max() + 0.4]
    for place, search in enumerate(means):
        if search == BASELINE:
            ax.plot(ends, [means.loc[0, search]] * 2, "--", color=style.INK, lw=1, label=search)
        else:
            # Equal values would hide each other.
            shift = 0.05 * (place - (len(found.dropna(axis=1, how="all").columns) - 1) / 2)
            ax.plot(found.index + shift, found[search], zorder=9 - place, **look(search))
    ax.set(xlabel=label, xlim=ends)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def scores_by_k(views: Sequence[View]) -> Figure:
    one_metric = len({view.metric for view in views}) == 1
    figure, axes = panels([*map(view_title, views)], len(SCORES), 2.1, sharey=one_metric)
    for row, (column, part) in zip(axes, SCORES.items(), strict=True):
        for ax, view in zip(row, views, strict=True):
            _draw_by_k(ax, view.means(column), "features, K")
            if ax is row[0] or not one_metric:
                ax.set_ylabel(f"{part} {plain(view.metric)}")
    limit_scores(axes[:, [view.metric == "R2" for view in views]].flat)
    return finish(figure)


def sizes_by_k(views: Sequence[View]) -> Figure:
    figure, (axes,) = panels([*map(view_title, views)], 1, 2.1, sharey=True)
    for ax, view in zip(axes, views, strict=True):
        sizes = view.means("size").drop(columns=[BASELINE, PCA], errors="ignore")
        _draw_by_k(ax, sizes, "feature, k")
        ax.axhline(HARD_TO_READ, color=style.INK, ls=":", lw=1, label=f"{HARD_TO_READ} nodes")
    axes[0].set_ylabel("nodes in the k-th formula")
    logarithmic(axes[0], "y")
    return finish(figure)


def by_dataset(rows: pd.DataFrame, column: str, label: str, *, log: bool = False) -> Figure:
    """For each dataset and arm, the median over runs, and a line between the quartiles."""
    arms = rows.drop_duplicates("arm").set_index("arm")
    found = arms[arms.search != BASELINE]
    heights = sorted(set(found.height) - {0}) or [0]
    budgets = list(found.budget.unique())
    parts = [(height, budget) for height in heights for budget in budgets]
    shown = [found[found.height.isin([0, height]) & (found.budget == one)] for height, one in parts]
    titled = [
        (joined(height_text(height), budget), some)
        for (height, budget), some in zip(parts, shown, strict=True)
        if len(some)
    ]
    datasets = list(rows.dataset.unique())
    quartiles = rows.groupby(["arm", "dataset"])[column].quantile([0.25, 0.5, 0.75]).unstack()
    if limited := column in SCORES and rows.metric.iloc[0] == "R2":
        limited = bool((quartiles[0.25] < LOWEST_SCORE).any())
        quartiles = quartiles.clip(lower=LOWEST_SCORE)
    line_height = 0.14 + 0.06 * max(len(some) for _, some in titled)
    height = 0.7 + line_height * max(len(datasets), 2)
    figure, axes = style.new_panels(len(titled), 2, height, sharex=True, sharey=True)
    figure.set_figwidth(style.PAGE_WIDTH)
    for ax, (title, some) in zip(axes, titled, strict=True):
        for place, search in enumerate(searches := in_order(some.search)):
            low, middle, high = (
                quartiles.loc[some.index[some.search == search][0]].reindex(datasets).T.values
            )
            y = np.arange(len(datasets)) + 0.8 * ((place + 0.5) / len(searches) - 0.5)
            ax.hlines(y, low, high, color=look(search)["color"], lw=1)
            ax.plot(middle, y, ls="", **look(search))
        if BASELINE in arms.index:
            middle, at = quartiles.loc[BASELINE][0.5].reindex(datasets), np.arange(len(datasets))
            ax.vlines(middle, at - 0.45, at + 0.45, color=style.INK, lw=1.4, zorder=1)
            ax.add_line(Line2D([], [], ls="", ms=9, mew=1.4, **look(BASELINE)))
        for band in range(0, len(datasets), 2):
            ax.axhspan(band - 0.5, band + 0.5, color="#F2F2F2", lw=0, zorder=0)
        ax.set_yticks(range(len(datasets)), [plain(name, 24) for name in datasets])
        ax.set(title=plain(title, 48), ylim=(len(datasets) - 0.5, -0.5))
        ax.set_xlabel(plain(label) + f" (at least {LOWEST_SCORE})" * limited)
        ax.tick_params(labelbottom=True)
        ax.grid(axis="x")
    if log:
        logarithmic(axes[0], "x")
    return finish(figure)
