"""The figures of one run."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from fcs_hpc.learners.model import Model
from fcs_hpc.report.model_plot import plot_model
from fcs_hpc.report.points import Classes, Points
from fcs_hpc.report.rivals import Rivals
from fcs_hpc.report.scales import Scale, limit_scores
from fcs_hpc.report.style import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    PAGE_WIDTH,
    add_legend,
    new_axes,
    new_figure,
    new_panels,
    plain,
)
from fcs_hpc.store.run_result import RunResult

MOST_CLASSES_COUNTED = 20
MOST_FEATURES_DRAWN = 12
LOGARITHMIC_FROM = 30
"""The ratio of the greatest error to the least."""
PARTS = ("training rows", "test rows")


def model_figure(result: RunResult, model: Model) -> Figure:
    """`model` is fitted on the first two features alone."""
    ax = new_axes(PAGE_WIDTH, 4.8)
    plot_model(
        model,
        result.values[:, :2],
        result.labelled_target,
        result.train_rows,
        result.test_rows,
        formulas=result.features.texts,
        target_name=result.target_name,
        without_columns=result.features.keep_original,
        ax=ax,
    )
    return _figure_of(ax)


def scores_figure(result: RunResult, rivals: Rivals) -> Figure:
    learner, count = result.settings.describe()["learner"], len(result.rounds)
    own = [(one.train_score, one.test_score) for one in result.rounds]
    baseline = (result.baseline_train_score, result.baseline_test_score)
    given = "columns + formulas" if result.features.keep_original else "the formulas"
    curves = [
        (f"{learner} on {given}", own, BLUE, "o"),
        (f"{learner} on PCA", rivals.pca, ORANGE, "s"),
    ]
    levels = [
        (f"{learner} on all columns", baseline, INK, "--"),
        ("forest on all columns", rivals.forest or (None, None), GREEN, ":"),
    ]
    figure = new_figure(height=3.0)
    axes = figure.subplots(1, 1 + bool(len(result.test_rows)), sharey=True, squeeze=False)[0]
    for part, ax in enumerate(axes):
        for name, scores, colour, marker in curves:
            if scores:
                values = np.array([score[part] for score in scores], dtype=float)
                ax.plot(range(1, len(values) + 1), values, color=colour, marker=marker, label=name)
        for name, score, colour, dashes in levels:
            if (level := score[part]) is not None:
                ax.plot([0.7, count + 0.3], [level] * 2, color=colour, ls=dashes, label=name)
        ax.set(title=PARTS[part], xlabel="features, K", xlim=(0.7, count + 0.3))
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.grid(axis="y")
    axes[0].set_ylabel(plain(result.metric))
    if result.metric == "R2":
        limit_scores(axes)
    entries = list(zip(*axes[0].get_legend_handles_labels(), strict=True))
    add_legend(figure, entries, loc="outside lower center", ncols=4)
    return figure


def front_figure(result: RunResult) -> Figure:
    ax = new_axes(PAGE_WIDTH, 2.8)
    sizes, errors = zip(*((one.size, one.cv_error) for one in result.front), strict=True)
    ax.plot(sizes, errors, color=BLUE, marker="o", drawstyle="steps-post", label="the best found")
    own = sum(formula.size for formula in result.features.formulas), result.rounds[-1].cv_error
    ax.plot(*own, "o", ms=10, mfc="none", mec=INK, label="this run's formulas")
    if 0 < LOGARITHMIC_FROM * errors[-1] < errors[0]:
        ax.set_yscale("log")
    ax.set(
        xlabel="nodes in all formulas",
        ylabel=f"{'error' if result.law else 'CV error'}\n({plain(result.cv_loss.name)})",
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.grid(axis="y")
    add_legend(ax, list(zip(*ax.get_legend_handles_labels(), strict=True)), loc="upper right")
    return _figure_of(ax)


def confusion_counts(
    true: NDArray[Any], predicted: NDArray[Any]
) -> tuple[list[str], NDArray[np.int64]]:
    """Return the classes' names, and counts with a row for each true class."""
    classes = Classes.of(np.concatenate([true, predicted]), MOST_CLASSES_COUNTED)
    counts = np.zeros((len(classes.names),) * 2, dtype=np.int64)
    np.add.at(counts, (classes.places(true), classes.places(predicted)), 1)
    return classes.names, counts


def confusion_figure(true: NDArray[Any], predicted: NDArray[Any], target_name: str) -> Figure:
    names, counts = confusion_counts(true, predicted)
    names, shares = (
        [plain(name, 20) for name in names],
        counts / counts.sum(axis=1)[:, None].clip(1),
    )
    side = min(PAGE_WIDTH - 0.8, 2.2 + 0.3 * len(names))
    ax = new_axes(side + 0.8, side)
    image = ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.6 else INK
        size = 8 if len(names) <= 12 else 6
        text = str(counts[row, column])
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=size)
    middles = np.arange(len(names)) + 0.5
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(middles, names, **(slanted if max(map(len, names)) > 3 else {}))
    ax.set_yticks(middles, names)
    ax.invert_yaxis()
    ax.set(xlabel=f"predicted {plain(target_name, 24)}", ylabel=f"true {plain(target_name, 24)}")
    ax.figure.colorbar(image, ax=ax, label="share of the true class")
    return _figure_of(ax)


def predictions_figure(result: RunResult, points: Points, predicted: NDArray[Any]) -> Figure:
    """`predicted` follows `points.rows`."""
    ax, name = new_axes(4.8, 4.6), plain(result.target_name)
    true = np.asarray(result.target[points.rows], dtype=np.float64)
    scale = Scale.of(np.concatenate([true, predicted]))
    scale.apply(ax, "x", f"true {name}", true)
    scale.apply(ax, "y", f"predicted {name}", predicted)
    points.draw(ax, scale.pinned(true), scale.pinned(predicted))
    ax.plot(scale.steps(2), scale.steps(2), color=INK, lw=0.8, zorder=3)
    entries = [*points.legend(coloured=True), (Line2D([], [], color=INK, lw=0.8), "perfect")]
    add_legend(ax, entries, loc="upper left")
    return _figure_of(ax)


def features_figure(result: RunResult, points: Points) -> Figure:
    columns = result.values[points.rows, :MOST_FEATURES_DRAWN].T
    target, name = result.labelled_target[points.rows], plain(result.target_name, 30)
    figure, axes = new_panels(len(columns), across=2, height=2.7)
    for k, (ax, column) in enumerate(zip(axes, columns, strict=True), 1):
        scale = Scale.of(column)
        scale.apply(ax, "x", f"f{k}", column)
        if result.task == "classification":
            Classes.of(target).draw_strips(ax, points, scale.pinned(column), target)
            ax.set_ylabel(name)
        else:
            target_scale = Scale.of(target)
            target_scale.apply(ax, "y", name, target)
            points.draw(ax, scale.pinned(column), target_scale.pinned(target))
    entries = points.legend(coloured=result.task == "regression")
    add_legend(figure, entries, loc="outside upper right", ncols=2)
    return figure


def _figure_of(ax: Axes) -> Figure:
    assert isinstance(ax.figure, Figure)
    return ax.figure
