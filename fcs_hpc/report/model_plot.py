"""The picture of a model: its class regions, or its regression surface, under the rows."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm, Normalize
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from fcs_hpc.learners.model import Model
from fcs_hpc.report.points import Classes, Entries, Points
from fcs_hpc.report.scales import Scale
from fcs_hpc.report.style import INK, SEQUENTIAL, add_legend, new_axes, plain, styled
from fcs_hpc.types import Floats, Integers

SURFACE_CELLS = 160
"""Along each axis."""
CURVE_CELLS = 600
REGION_STRENGTH, SURFACE_STRENGTH = 0.28, 0.75
"""The share of a colour that the background keeps; the rest is white."""
LINE_LENGTH = 60


@styled()
def plot_model(
    model: Model,
    values: Floats,
    target: NDArray[Any],
    train_rows: Integers,
    test_rows: Integers,
    *,
    formulas: Sequence[str],
    target_name: str,
    without_columns: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the model over the first two columns of `values`, or over the only one.

    Further columns are held at their medians on the training rows, and the title says so.
    `without_columns` is for a stand-in of a model that has the table's own columns too.
    """
    ax = ax or new_axes(7.0, 4.8)
    values, points = np.asarray(values, dtype=np.float64), Points.of(train_rows, test_rows)
    shown = values[points.rows, :2].T
    scales = [Scale.of(column) for column in shown]
    names = [_axis_name(k, text) for k, text in enumerate(formulas[:2], 1)]
    for which, scale, name, column in zip(("x", "y"), scales, names, shown, strict=False):
        scale.apply(ax, which, name, column)  # type: ignore[arg-type]
    picture = _Picture(
        ax,
        points,
        [scale.pinned(column) for scale, column in zip(scales, shown, strict=True)],
        np.asarray(target)[points.rows],
        plain(target_name),
        *_predictions(model, scales, np.median(values[points.train, 2:], axis=0)),
    )
    if model.config.task == "classification":
        entries = picture.regions()
    else:
        entries = picture.surface() if len(scales) == 2 else picture.curve()
    if held := values.shape[1] - len(scales):
        others = "feature is at its" if held == 1 else f"{held} features are at their"
        ax.set_title(f"A slice of the model: the other {others} training median", loc="left")
    elif without_columns:
        alone = "f1 and f2" if len(scales) == 2 else "f1"
        ax.set_title(f"Fitted on {alone} alone: the model also has the table's columns", loc="left")
    if model.config.task == "classification" and len(scales) == 2:
        add_legend(ax, entries, loc="upper left", bbox_to_anchor=(1, 1), title=picture.target_name)
    elif not ax.get_title("left"):
        add_legend(ax, entries, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(entries))
    else:
        add_legend(ax, entries, loc="upper right", frameon=True)
    return ax


def _axis_name(k: int, formula: str) -> str:
    """With the formula where all of it fits: a shortened one would be another formula."""
    lines = textwrap.wrap(f"f{k} = {formula}", LINE_LENGTH, break_on_hyphens=False)
    return "\n".join(plain(line, LINE_LENGTH) for line in lines) if len(lines) <= 2 else f"f{k}"


def _predictions(
    model: Model, scales: Sequence[Scale], held: Floats
) -> tuple[list[Floats], NDArray[Any]]:
    """Return the edges of a grid's cells, and the prediction at each cell's middle."""
    cells = SURFACE_CELLS if len(scales) == 2 else CURVE_CELLS
    steps = [scale.steps(2 * cells + 1) for scale in scales]
    grid = [middles.ravel() for middles in np.meshgrid(*(one[1::2] for one in steps))]
    rows = np.column_stack([*grid, np.tile(held, (len(grid[0]), 1))])
    return [one[::2] for one in steps], model.predict(rows)


@dataclass(frozen=True)
class _Picture:
    ax: Axes
    points: Points
    columns: list[Floats]
    target: NDArray[Any]
    target_name: str
    edges: list[Floats]
    predicted: NDArray[Any]

    def regions(self) -> Entries:
        classes = Classes.of(self.target)
        colours = classes.colours[classes.places(self.predicted)]
        if len(self.columns) == 1:
            self._paint(np.array([-0.5, len(classes.names) - 0.5]), colours, REGION_STRENGTH)
            classes.draw_strips(self.ax, self.points, self.columns[0], self.target)
            self.ax.set_ylabel(self.target_name)
            return self.points.legend()
        self._paint(self.edges[1], colours, REGION_STRENGTH)
        x, y = self.columns
        self.points.draw(self.ax, x, y, classes.colours[classes.places(self.target)])
        return classes.legend() + self.points.legend()

    def surface(self) -> Entries:
        scale, palette = Scale.of(self.target), colormaps[SEQUENTIAL]
        norm = Normalize(scale.low, scale.high)
        if scale.width is not None:
            norm = FuncNorm((scale.forward, scale.inverse), scale.low, scale.high)
        self._paint(self.edges[1], palette(norm(scale.pinned(self.predicted))), SURFACE_STRENGTH)
        x, y = self.columns
        self.points.draw(self.ax, x, y, palette(norm(scale.pinned(self.target))))
        label = f"{self.target_name}\n(points: true; background: predicted)"
        bar = self.ax.figure.colorbar(ScalarMappable(norm, palette), ax=self.ax, label=label)
        if scale.width is not None:
            scale.set_ticks(bar.ax.yaxis)
        return self.points.legend()

    def curve(self) -> Entries:
        scale = Scale.of(self.target)
        scale.apply(self.ax, "y", self.target_name, self.target)
        self.points.draw(self.ax, self.columns[0], scale.pinned(self.target))
        middles = self.edges[0][:-1] / 2 + self.edges[0][1:] / 2
        self.ax.plot(middles, self.predicted, color=INK)
        return [*self.points.legend(coloured=True), (Line2D([], [], color=INK), "prediction")]

    def _paint(self, y_edges: Floats, colours: Floats, strength: float) -> None:
        pale = (1 - strength * (1 - colours[:, :3])).reshape(len(y_edges) - 1, -1, 3)
        self.ax.pcolormesh(self.edges[0], y_edges, pale, rasterized=True, zorder=0)
