"""The figure of an assessment."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fcs_hpc.report.scales import limit_scores
from fcs_hpc.report.style import BLUE, GREEN, INK, add_legend, new_figure, plain
from fcs_hpc.store.assessment import Assessment
from fcs_hpc.store.metrics import LEVEL


def sizes_figure(found: Assessment) -> Figure:
    figure = new_figure(height=3.0)
    ax, nodes = figure.subplots(), [size.nodes for size in found.sizes]
    ax.plot(nodes, [size.score for size in found.sizes], "o-", color=BLUE, label="formulas")
    for size in found.sizes:
        if size.nodes == found.suggested_nodes:
            ax.plot(size.nodes, size.score, "o", ms=10, mfc="none", mec=INK, label="suggested")
    for rival, colour, dashes in ((found.linear, INK, "--"), (found.forest, GREEN, ":")):
        if rival:
            ends = [nodes[0] - 0.5, nodes[-1] + 0.5]
            ax.plot(ends, [rival.score] * 2, color=colour, ls=dashes, label=rival.model)
    low, high = np.array([size.interval for size in found.sizes]).T
    floor = min(-1.0, *(size.score for size in found.sizes)) if found.metric == "R2" else -np.inf
    label = f"{LEVEL:.0%} interval"
    ax.fill_between(nodes, np.maximum(low, floor), high, color=BLUE, alpha=0.2, lw=0, label=label)
    ax.set(xlabel="nodes in all formulas", ylabel=f"{plain(found.metric)} on unseen rows")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.grid(axis="y")
    if found.metric == "R2":
        limit_scores([ax])
    entries = list(zip(*ax.get_legend_handles_labels(), strict=True))
    add_legend(figure, entries, loc="outside lower center", ncols=5)
    return figure
