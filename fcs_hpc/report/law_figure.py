"""A law against each of its columns, with the rows, a confidence band, its rivals and residuals."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import stdtrit

from fcs_hpc.formula import Formula
from fcs_hpc.formula.parse import parse_formula
from fcs_hpc.formula.values import evaluate, input_name
from fcs_hpc.laws.constants import on_scale_of_noise
from fcs_hpc.laws.equation import read_equation
from fcs_hpc.laws.rows import Rows
from fcs_hpc.laws.verdict import Verdict
from fcs_hpc.report.points import MOST_POINTS, sample
from fcs_hpc.report.style import COLOURS, GREY, PAGE_WIDTH, add_legend, new_figure, plain
from fcs_hpc.store.metrics import LEVEL
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.types import Floats

MOST_COLUMNS, ACROSS, STEPS, NUDGE = 6, 2, 400, 1e-4
WIDE = 300
"""An axis is logarithmic if its values span such a ratio, and most lie in its lowest tenth."""


class _Group(NamedTuple):
    label: str
    inputs: Floats
    """(rows, columns)."""
    target: Floats
    formula: Formula
    moved: list[Formula]
    """Each has the constants nudged along one axis of their confidence ellipsoid."""


def law_figure(result: RunResult, law: Verdict) -> Figure:
    groups, inputs = [*_groups(result, law)][: len(COLOURS)], result.features.encoding.inputs
    used = groups[0].formula.columns  # one that is constant in every group has no curve
    columns = ([j for j in used if any(np.ptp(g.inputs[:, j]) for g in groups)] or used)[
        :MOST_COLUMNS
    ]
    rivals = [] if result.features.levels else law.rivals
    others = [parse_formula(one.formula, inputs, plain=True) for one in rivals]
    is_ratio = law.relative and np.ptp(np.sign(result.target)) == 0
    across, down = min(len(columns), ACROSS), -(-len(columns) // ACROSS)
    figure = new_figure(PAGE_WIDTH, down * (4.8 if across == 1 else 3.6))
    cells = figure.add_gridspec(2 * down, across, height_ratios=[3, 1] * down)
    for k, j in enumerate(columns):
        above = figure.add_subplot(cells[2 * (k // across), k % across])
        below = figure.add_subplot(cells[2 * (k // across) + 1, k % across], sharex=above)
        above.set_ylabel(plain(result.target_name))
        above.tick_params(labelbottom=False)
        below.set(
            xlabel=plain(input_name(inputs[j])), ylabel="log ratio" if is_ratio else "residual"
        )
        below.axhline(0, color=GREY, lw=0.8)
        with np.errstate(all="ignore"):
            lines = _draw(above, below, groups, others, j, is_ratio)
    labels = [*(one.label for one in groups), *(f"rival {k + 1}" for k in range(len(others)))]
    add_legend(figure, [*zip(lines, labels, strict=True)], loc="outside lower center", ncols=6)
    return figure


def _draw(
    above: Axes, below: Axes, groups: list[_Group], rivals: list[Formula], j: int, relative: bool
) -> list[Line2D]:
    """The other columns are at their medians, and each row is moved there along the law."""
    lines, shown = [], []
    is_log = _is_wide(np.concatenate([one.inputs[:, j] for one in groups]))
    for (_, rows, target, formula, moved), colour in zip(groups, COLOURS, strict=False):
        x, usual = rows[:, j], np.median(rows, axis=0)
        along = (np.geomspace if is_log else np.linspace)(x.min(), x.max(), STEPS)
        grid, held = (np.where(np.arange(len(usual)) == j, at[:, None], usual) for at in (along, x))
        fitted, there = (evaluate([formula], at)[:, 0] for at in (rows, held))
        curve, *nudged = evaluate([formula, *moved], grid).T
        width = np.sqrt(sum(((one - curve) / NUDGE) ** 2 for one in nudged))
        shown.append(y := target / fitted * there if relative else target - fitted + there)
        points = {"color": colour, "s": np.clip(300 / len(x) ** 0.5, 5, 20), "rasterized": True}
        above.scatter(x, y, linewidths=0, alpha=0.7, **points)
        below.scatter(x, np.log(target / fitted) if relative else y - there, lw=0, **points)
        above.fill_between(along, curve - width, curve + width, color=colour, alpha=0.2, lw=0)
        lines += above.plot(along, curve, color=colour)
    above.set_xscale("log" if is_log else "linear")
    above.set_yscale("log" if _is_wide(np.concatenate(shown)) else "linear")
    above.set_ylim(above.get_ylim())  # a rival may run far off
    for values, colour in zip(evaluate(rivals, grid).T, COLOURS[1:], strict=False):
        lines += above.plot(along, values, color=colour, ls="--", lw=1, zorder=1)
    return lines


def _is_wide(values: Floats) -> bool:
    return bool(0 < WIDE * values.min() < values.max() > 10 * np.median(values))


def _groups(result: RunResult, law: Verdict) -> Iterator[_Group]:
    """Fit the stored form again, for the covariance of its constants."""
    items, is_trained = (
        result.features.encoding.inputs,
        np.isin(result.input_rows, result.train_rows),
    )
    inputs, response = (
        result.inputs[is_trained],
        result.response.take(result.input_rows[is_trained]),
    )
    template, names = read_equation(law.form, [one for one in items if not one.name])
    tables = {names.index(one.name): j for j, one in enumerate(items) if one.name}
    own, first, groups = np.unique(
        inputs[:, [*tables.values()]], axis=0, return_index=True, return_inverse=True
    )
    stored = {one.name: one.value for one in law.constants}
    values = np.array([[stored.get(name, 0.0)] * len(own) for name in names]).reshape(-1, len(own))
    values[[*tables]] = own.T
    rows = Rows(inputs.T, response.target, np.sqrt(response.unit_weights))
    fitted = result.features.values(inputs)[:, 0] if law.relative else None
    curves, linked = on_scale_of_noise(rows, template, fitted, groups)
    curve = curves.refit(linked, values, tuple(tables))
    for g in np.argsort(first).tolist():
        moved = []
        if curve:
            covariance, freedom = curves.covariance(curve)
            block = np.nan_to_num(covariance[np.ix_(*[curve.places[:, g]] * 2)])
            errors = np.sqrt(np.diag(block)).clip(1e-300)
            sizes, axes = np.linalg.eigh(block / errors / errors[:, None])
            reach = NUDGE * stdtrit(max(freedom, 1), (1 + LEVEL) / 2) * np.sqrt(sizes.clip(0))
            moved = [template.filled(values[:, g] + step) for step in (axes * reach).T * errors]
        label = "the equation"
        for j in [*tables.values()][:1]:
            label = items[j].categories[items[j].values.index(inputs[first[g], j])]
        chosen = sample(np.flatnonzero(groups == g), MOST_POINTS)
        yield _Group(
            label,
            inputs[chosen],
            rows.target[chosen],
            template.filled(values[:, g].tolist()),
            moved,
        )
