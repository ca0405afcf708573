"""Figures that show where a model errs: residuals, and ROC, calibration and decision curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import auc, roc_curve

from fcs_hpc.assessment.calibration import bins_of
from fcs_hpc.assessment.cutoffs import Risks
from fcs_hpc.assessment.predictions import Predictions
from fcs_hpc.report.points import Classes, Points
from fcs_hpc.report.scales import Scale
from fcs_hpc.report.style import BLUE, COLOURS, GREY, INK, ORANGE, add_legend, new_panels, plain
from fcs_hpc.types import Floats

HISTOGRAM_BINS = 30
MOST_CURVE_POINTS = 500


def residuals_figure(points: Points, true: Floats, predicted: Floats, name: str) -> Figure:
    """`true` and `predicted` follow `points.rows`."""
    figure, (cloud, counts) = new_panels(2, across=2, height=2.8, width_ratios=[3, 1], sharey=True)
    with np.errstate(over="ignore"):
        residuals = np.nan_to_num(true - predicted)
    along, across = Scale.of(predicted), Scale.of(residuals)
    along.apply(cloud, "x", f"predicted {plain(name)}", predicted)
    across.apply(cloud, "y", "true \N{MINUS SIGN} predicted", residuals)
    points.draw(cloud, along.pinned(predicted), across.pinned(residuals))
    parts = np.split(across.pinned(residuals), [len(points.train)])
    for part, colour in zip(parts, (BLUE, ORANGE), strict=True):
        if len(part):
            found, edges = np.histogram(part, across.steps(HISTOGRAM_BINS + 1))
            counts.stairs(found / len(part), edges, orientation="horizontal", color=colour, lw=1.2)
    counts.set_xlabel("share of the rows")
    for ax in (cloud, counts):
        ax.axhline(0, color=INK, lw=0.8, zorder=3)
    add_legend(figure, points.legend(coloured=True), loc="outside upper right", ncols=2)
    return figure


def curves_figure(predictions: Predictions, probable: bool) -> Figure | None:
    """ROC curves and, if the confidences are `probable`, calibration curves."""
    if not (curves := list(_one_against_the_rest(predictions))):
        return None
    figure, axes = new_panels(1 + probable, across=2, height=3.2)
    weights, entries = predictions.response.weights, []
    for (label, positive, confidence), colour in zip(curves, COLOURS, strict=False):
        false, true, _ = roc_curve(positive, confidence, sample_weight=weights)
        shown = np.unique(np.linspace(0, len(false) - 1, MOST_CURVE_POINTS).astype(int))
        (line,) = axes[0].plot(false[shown], true[shown], color=colour)
        area = auc(false, true)
        entries.append((line, f"{plain(label, 20)} (AUC {area:.3f})"))
        if probable:
            axes[1].plot(*calibration(positive, confidence, weights), color=colour, marker="o")
    _square(axes[0], "ROC", "false positive rate", "true positive rate", 1.0)
    if probable:
        top = min(1.0, 1.1 * max(axes[1].dataLim.max))  # a rare outcome would fill one corner
        _square(axes[1], "calibration", "predicted probability", "observed share", top)
    add_legend(figure, entries, loc="outside lower center", ncols=3 if probable else 2)
    return figure


def decision_figure(risks: Risks) -> Figure:
    """The decision curve of Vickers and Elkin, beside those of flagging every row and none."""
    figure, (ax,) = new_panels(1, across=1, height=3.0)
    share = float(np.average(risks.happened, weights=risks.weights))
    cutoffs = np.linspace(0, np.clip(np.quantile(risks.probabilities, 0.995), 0.01, 0.95), 100)
    ax.plot(cutoffs, [*map(risks.net_benefit, cutoffs)], color=BLUE, label="the model")
    ax.plot(cutoffs, (share - cutoffs) / (1 - cutoffs), color=ORANGE, label="flag every row")
    ax.axhline(0, color=GREY, label="flag none")
    top = share or 1
    ax.set(xlabel="cutoff", ylabel="net benefit", ylim=(-0.2 * top, 1.05 * top))
    ax.legend()
    return figure


def calibration(
    positive: NDArray[np.bool_], probability: Floats, weights: Floats | None
) -> tuple[Floats, Floats]:
    """The mean probability and the share of positives, in bins of about equally many rows."""
    bins = bins_of(probability)
    weights = np.ones(len(bins)) if weights is None else weights
    totals = np.bincount(bins, weights)
    predicted, observed = (np.bincount(bins, weights * one) for one in (probability, positive))
    return predicted / totals, observed / totals


def _one_against_the_rest(predictions: Predictions) -> Iterator[tuple[Any, Any, Floats]]:
    """For the commonest classes, or for the second of two."""
    confidences, classes = predictions.confidences(), predictions.classes_.tolist()
    if confidences is None or len(np.unique(predictions.target)) < 2:
        return
    for label in Classes.of(predictions.target).named:
        if label in classes and (len(classes) > 2 or label == classes[-1]):
            yield label, predictions.target == label, confidences[:, classes.index(label)]


def _square(ax: Axes, title: str, x: str, y: str, top: float) -> None:
    ax.plot([0, 1], [0, 1], color=GREY, lw=0.8, ls="--", zorder=0)
    ax.set(title=title, xlabel=x, ylabel=y, xlim=(-0.02 * top, 1.02 * top))
    ax.set_ylim(ax.get_xlim())
