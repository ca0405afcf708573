"""The five pictures of a synergy analysis. Of many columns, they show those that matter."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from fcs_hpc.report.style import BLUE, GREY, INK, RED, new_figure, plain, styled
from fcs_hpc.synergy import SynergyResult
from fcs_hpc.synergy.job import HISTORY
from fcs_hpc.synergy.subsets import Subsets
from fcs_hpc.types import Floats, Integers

MOST_BARS, MOST_CELLS, MOST_NODES, MOST_EDGES = 30, 30, 20, 40
PAIRS_ALWAYS_SHOWN = 4
BOLD_GAIN = 0.05
"""A smaller gain is never drawn at full strength, even if it is the greatest."""
LABEL_LENGTH = 22
LIGHT_TO_DARK = "YlGnBu"
MOST_GENERATIONS_ON_LINEAR_AXIS = 100


@styled()
def importance_figure(result: SynergyResult) -> Figure:
    table, count = result.columns, len(result.names)
    shown = min(count, MOST_BARS)
    heights = [0.9 + 0.15 * shown, *[1.4] * (count > shown)]
    figure = new_figure(height=sum(heights))
    bars, *rest = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    values, spread = table["importance"][:shown], np.nan_to_num(table["importance_sd"][:shown])
    whiskers = [np.minimum(spread, values), np.minimum(spread, 1 - values)]
    bars.barh(range(shown), values, xerr=whiskers, error_kw={"ecolor": INK, "linewidth": 0.8})
    bars.set_yticks(range(shown), _labels(result, table["column"][:shown]))
    bars.set(xlabel="Importance", xlim=(0, 1.02), ylim=(shown - 0.4, -0.6))
    bars.grid(axis="x")
    for axes in rest:
        edges = np.arange(count + 1) + 0.5
        axes.stairs(table["importance"], edges, fill=True, color=GREY)
        axes.stairs(values, edges[: shown + 1], fill=True, color=BLUE)
        axes.set(xlabel=f"All {count:,} columns, by rank", ylabel="Importance", xlim=edges[[0, -1]])
    return figure


@styled()
def matrix_figure(result: SynergyResult) -> Figure:
    shown = _columns_to_show(result, MOST_CELLS)
    values = result.matrix("synergy")[np.ix_(shown, shown)]
    figure = new_figure(height=min(6.2, 3 + 0.2 * len(shown)))
    axes = figure.add_subplot()
    image = axes.imshow(
        np.ma.masked_where(np.eye(len(shown), dtype=bool), values),
        cmap=LIGHT_TO_DARK,
        vmin=0,
        vmax=values.max() or 1,
        interpolation="nearest",
    )
    axes.set_xticks(range(len(shown)), _labels(result, shown), rotation=90)
    axes.set_yticks(range(len(shown)), _labels(result, shown))
    axes.spines[:].set_visible(False)
    figure.colorbar(image, label="Synergy", shrink=0.7)
    return figure


@styled()
def network_figure(result: SynergyResult) -> Figure:
    shown, pairs = _columns_to_show(result, MOST_NODES), result.pairs
    angles = np.pi / 2 - 2 * np.pi * (np.arange(len(shown)) + 0.5) / len(shown)
    places = np.zeros((len(result.names), 2))
    places[shown] = np.column_stack([np.cos(angles), np.sin(angles)])
    among = np.isin(pairs["first"], shown) & np.isin(pairs["second"], shown)
    gains = _clear_gains(result) * among
    gaining = np.argsort(-gains, kind="stable")[: min(np.count_nonzero(gains), MOST_EDGES)][::-1]
    others = np.flatnonzero(among & (gains == 0))[: MOST_EDGES - len(gaining)]
    top = max(gains.max(), BOLD_GAIN)

    def ends(edges: Integers) -> list[Floats]:
        return [places[[pairs["first"][edge], pairs["second"][edge]]] for edge in edges]

    lines = LineCollection(
        ends(gaining),  # the strongest is drawn last
        array=gains[gaining],
        cmap=LIGHT_TO_DARK,
        clim=(0, top),
        linewidths=1 + 3 * gains[gaining] / top,
    )
    dotted = LineCollection(ends(others), colors=GREY, linewidths=0.5, linestyles=":", zorder=1)
    figure = new_figure(height=5.6)
    axes = figure.add_subplot(aspect="equal", xlim=(-1.15, 1.15), ylim=(-1.15, 1.15))
    axes.add_collection(lines, autolim=False)
    axes.add_collection(dotted, autolim=False)
    sizes = 12 + 330 * result.importance[shown]
    axes.scatter(
        places[shown, 0], places[shown, 1], sizes, color=GREY, edgecolors="white", zorder=3
    )
    for label, (x, y) in zip(_labels(result, shown), places[shown], strict=True):
        axes.annotate(
            label,
            (x, y),
            (14 * x, 14 * y),
            textcoords="offset points",
            ha="left" if x > 0 else "right",
            va="center",
            fontsize=8,
        )
    axes.set_axis_off()
    label = f"Gain in {result.metric}"
    figure.colorbar(lines, label=label, location="bottom", shrink=0.5, aspect=30, pad=0.03)
    return figure


@styled()
def front_figure(result: SynergyResult) -> Figure:
    front, every = result.front, Subsets.joined([final.front() for final in result.finals])
    figure = new_figure(height=3.4)
    axes = figure.add_subplot()
    points = np.unique(np.column_stack([every.sizes, every.errors]), axis=0)
    axes.plot(*points.T, ".", color=GREY, alpha=0.5, rasterized=True, label="Each run's front")
    axes.step(front.sizes, front.errors, "o-", where="post", color=BLUE, label="Over all runs")
    label = f"All {len(result.names):,} columns"
    axes.axhline(result.baseline_error, color=RED, linestyle="--", linewidth=1, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Columns in the subset", ylabel=_error_label(result))
    axes.grid()
    figure.legend(loc="outside upper center", ncols=3)
    return figure


@styled()
def history_figure(result: SynergyResult) -> Figure:
    figure, generations = new_figure(height=3.0), result.generations
    labels = {"error": _error_label(result), "size": "Columns in the subset"}
    for axes, (measure, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for kind, colour in (("mean", BLUE), ("least", RED)):
            values = result.history[:, :, HISTORY.index(f"{kind}_{measure}")]
            low, middle, high = np.percentile(values, [10, 50, 90], axis=0)
            axes.fill_between(generations, low, high, color=colour, alpha=0.2, linewidth=0)
            axes.plot(generations, middle, color=colour, label=f"The population's {kind}")
        if generations[-1] > MOST_GENERATIONS_ON_LINEAR_AXIS:
            axes.set_xscale("symlog", linthresh=1, linscale=0.3)
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        else:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.set(xlabel="Generation", ylabel=label, xlim=(0, generations[-1]))
        axes.grid()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _clear_gains(result: SynergyResult) -> Floats:
    """Each pair's gain, or 0 where that is within its standard error over the folds."""
    gains, errors = result.pairs["gain"], result.pairs["gain_sd"] / len(result.all_errors) ** 0.5
    return np.where(gains > np.nan_to_num(errors), gains, 0.0)


def _columns_to_show(result: SynergyResult, most: int) -> Integers:
    """Those of the top pairs, and then the most important; in order of importance."""
    ranked, pairs = result.columns["column"], result.pairs
    tops = slice(PAIRS_ALWAYS_SHOWN), result.gaining_pairs()[:PAIRS_ALWAYS_SHOWN]
    in_pairs = [pairs[side][top] for top in tops for side in ("first", "second")]
    collected = ranked[result.columns["runs"] > 0]
    chosen = list(dict.fromkeys(np.concatenate([*in_pairs, collected]).tolist()))[:most]
    return ranked[np.isin(ranked, chosen)]


def _labels(result: SynergyResult, columns: Integers) -> list[str]:
    return [plain(result.names[column], LABEL_LENGTH) for column in columns]


def _error_label(result: SynergyResult) -> str:
    return f"Error (1 \N{MINUS SIGN} {result.metric})"
