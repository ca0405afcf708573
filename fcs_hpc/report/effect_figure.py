"""Each used column's effect curve, over a rug of its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fcs_hpc.assessment.aspects import MOST_CATEGORIES, Levels, levels_of, used_aspects
from fcs_hpc.assessment.effects import Effects, background_rows
from fcs_hpc.learners.model import Model
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.report.points import Classes, sample
from fcs_hpc.report.style import BLUE, INK, add_legend, new_panels, plain
from fcs_hpc.store.assessment import Band
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.types import Floats

MOST_COLUMNS_DRAWN = 12
MOST_RUG_ROWS = 300
RUG_HEIGHT = 0.04


@dataclass(frozen=True)
class Curve:
    column: str
    levels: Levels
    values: Floats
    """(levels, 1) or (levels, classes)."""
    rug: Floats
    """Some training rows' values, or the positions of their categories among the levels."""


def effect_curves(result: RunResult, model: Model) -> list[Curve]:
    """Of the columns that the formulas use, the strongest effect first."""
    train = np.flatnonzero(np.isin(result.input_rows, result.train_rows))
    if not len(train):
        return []
    background = background_rows(train)
    effects = Effects(
        model,
        result.features,
        result.inputs[background],
        result.response.take(result.input_rows[background]).weights,
        result.labelled_target[result.train_rows],
    )
    curves, inputs = [], result.inputs[train]
    for column in used_aspects(result.features):
        levels, rug = levels_of(result.features.encoding, inputs, column)
        curves.append(Curve(column, levels, effects.curve(column, levels), rug))
    return sorted(curves, key=lambda curve: -np.ptp(curve.values, axis=0).max())


def effects_figure(result: RunResult, curves: list[Curve], symbols: Symbols) -> Figure:
    curves, across = curves[:MOST_COLUMNS_DRAWN], 2 if len(curves) == 4 else 3
    figure, axes = new_panels(len(curves), across=across, height=2.0, sharey=True)
    target = result.features.encoding.layout.rate_name(symbols.name(result.target_name))
    name, lines = _lines(result, plain(target, 30))
    bands = {band.column: band for band in result.assessment.effects} if result.assessment else {}
    for ax, curve in zip(axes, curves, strict=True):
        drawn = [_draw(ax, curve, place, colour) for place, _, colour in lines]
        if band := bands.get(curve.column):
            for place, _, colour in lines:
                _draw_band(ax, curve, band, place, colour)
        rug = curve.rug[sample(np.arange(len(curve.rug)), MOST_RUG_ROWS)]
        if isinstance(curve.levels[0], str):
            rug = rug + np.random.default_rng(0).uniform(-0.3, 0.3, len(rug))
            names = [plain(level, 12) for level in curve.levels]
            ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        elif len(curve.levels) <= 3:
            ax.set_xticks(curve.levels)
        limits = ax.get_xlim()
        ax.vlines(
            rug, 0, RUG_HEIGHT, color=INK, lw=0.5, alpha=0.4, transform=ax.get_xaxis_transform()
        )
        if not isinstance(curve.levels[0], str):
            ax.set_xlim(limits)
        ax.set_xlabel(plain(symbols.name(curve.column), 30))
        ax.set_ymargin(0.12)
        ax.grid(axis="y")
    figure.supylabel(name, size=9)
    if len(lines) > 1:
        entries = [(line, label) for line, (_, label, _) in zip(drawn, lines, strict=True)]
        add_legend(figure, entries, loc="outside lower center", ncols=min(len(entries), 4))
    return figure


def _lines(result: RunResult, target: str) -> tuple[str, list[tuple[int, Any, Any]]]:
    """The name of the y axis, and each line's place in a curve's values, label and colour."""
    if result.task == "regression":
        return f"mean predicted {result.loss.predicts or target}", [(0, None, BLUE)]
    trained = result.labelled_target[result.train_rows]
    labels, classes = np.unique(trained).tolist(), Classes.of(trained)
    if len(labels) == 2:
        return f"mean P({target} = {plain(labels[1], 16)})", [(1, None, BLUE)]
    pairs = zip(classes.named, classes.colours, strict=False)
    return "mean probability", [(labels.index(label), label, colour) for label, colour in pairs]


def _draw(ax: Axes, curve: Curve, place: int, colour: Any) -> Any:
    values = curve.values[:, place]
    if isinstance(curve.levels[0], str):
        return ax.plot(range(len(values)), values, "o", color=colour)[0]
    marker = "o" if len(values) < MOST_CATEGORIES else None
    return ax.plot(curve.levels, values, color=colour, marker=marker)[0]


def _draw_band(ax: Axes, curve: Curve, band: Band, place: int, colour: Any) -> None:
    lower, upper = (np.array(end)[:, place] for end in (band.lower, band.upper))
    if band.values:
        ax.fill_between(band.values, lower, upper, color=colour, alpha=0.2, lw=0)
    for position, level in enumerate(curve.levels):
        if isinstance(level, str) and level in band.categories:
            at = band.categories.index(level)
            ax.vlines(position, lower[at], upper[at], color=colour, alpha=0.2, lw=8)
