"""Axes on which a few extreme values do not squeeze all others into a line."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from fcs_hpc.formula.rounding import simplest_between
from fcs_hpc.types import Floats

CORE = (0.1, 0.9)
"""The quantiles between which the bulk of the values lies."""
LEAST_CORE_SHARE = 0.2
"""A linear axis is kept if the bulk fills this much of it."""
FARTHEST = 5.0
"""A compressed axis ends here, about 75 half-widths of the bulk from the median."""
LARGEST = 1e300
WIDEST_RATIO = 1e100
MARGIN = 0.04
TICKS = 6
LOWEST_SCORE = -0.5


@dataclass(frozen=True)
class Scale:
    """Linear, or for heavy tails asinh((value - centre) / width)."""

    low: float
    high: float
    centre: float = 0.0
    width: float | None = None

    @classmethod
    def of(cls, values: Floats) -> Self:
        values = np.clip(values[np.isfinite(values)], -LARGEST, LARGEST)
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        if high - low <= 1e-12 * abs(high):
            room = abs(high) / 10 or 1.0
            return cls(low - room, high + room)
        # Distinct values, or a column that is mostly zero would have no bulk to measure.
        distinct = np.unique(values)
        if (linear := cls(low, high))._core_share(distinct) >= LEAST_CORE_SHARE:
            return linear
        nearest, farthest = sorted((abs(low), abs(high)))
        if (low > 0 or high < 0) and nearest > farthest / WIDEST_RATIO:
            logarithmic = cls(low, high, 0.0, nearest / 100)  # that far out, asinh is a logarithm
            if logarithmic._core_share(distinct) >= 2 * LEAST_CORE_SHARE:
                return logarithmic
        quarter, centre, three_quarters = np.quantile(distinct, (0.25, 0.5, 0.75)).tolist()
        width = max((three_quarters - quarter) / 2, 1e-12 * abs(centre), 1 / LARGEST)
        reach = width * float(np.sinh(FARTHEST))
        return cls(max(low, centre - reach), min(high, centre + reach), centre, width)

    def _core_share(self, values: Floats) -> float:
        core = np.quantile(values, CORE, method="nearest")
        first, last, low, high = self.forward(np.array([*core, self.low, self.high]))
        return float((last - first) / (high - low))

    def forward(self, values: Floats) -> Floats:
        return values if self.width is None else np.arcsinh((values - self.centre) / self.width)

    def inverse(self, places: Floats) -> Floats:
        if self.width is None:
            return places
        with np.errstate(over="ignore"):
            return np.sinh(places) * self.width + self.centre

    def pinned(self, values: Floats) -> Floats:
        """Move values beyond the axis to its ends."""
        return np.clip(values, self.low, self.high)

    def steps(self, count: int, margin: float = MARGIN) -> Floats:
        """Return values that lie evenly along the axis."""
        low, high = self.forward(np.array([self.low, self.high]))
        room = margin * (high - low)
        return self.inverse(np.linspace(low - room, high + room, count))

    def label(self, name: str, values: Floats) -> str:
        if self.width is None:
            return name
        beyond = np.count_nonzero(self.pinned(values) != values)
        return f"{name}\n(tails compressed{f'; {beyond:,} at the edge' * bool(beyond)})"

    def apply(self, ax: Axes, which: Literal["x", "y"], name: str, values: Floats) -> None:
        """Set up one axis for these values. `name` has been through `plain`."""
        if self.width is not None:
            set_scale = ax.set_xscale if which == "x" else ax.set_yscale
            set_scale("function", functions=(self.forward, self.inverse))
            self.set_ticks(ax.xaxis if which == "x" else ax.yaxis)
        ax.set(**{f"{which}lim": self.steps(2), f"{which}label": self.label(name, values)})

    def set_ticks(self, axis: Axis) -> None:
        """Take the roundest number from each of a few stretches of the axis."""
        edges = self.steps(3 * TICKS - 1, margin=0)
        ticks = [simplest_between(*edges[at : at + 2]) for at in range(0, len(edges), 3)]
        axis.set_major_locator(FixedLocator(ticks))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(lambda value, _: _tick_text(value)))


def limit_scores(axes: Iterable[Axes]) -> None:
    """R2 has no lower bound. Draw a score below LOWEST_SCORE there, as a triangle."""
    for ax in axes:
        for line in list(ax.lines):
            x, y = np.asarray(line.get_xydata(), dtype=np.float64).reshape(-1, 2).T
            if (low := y < LOWEST_SCORE).any():
                line.set_ydata(np.maximum(y, LOWEST_SCORE))
                ax.plot(x[low], np.full(low.sum(), LOWEST_SCORE), "v", ms=8, c=line.get_color())
                ax.set_xlabel(
                    ax.get_xlabel().partition("\n")[0]
                    + f"\n(\N{BLACK DOWN-POINTING TRIANGLE} below {_tick_text(LOWEST_SCORE)})"
                )
        ax.relim()
        ax.autoscale_view(scalex=False)


def _tick_text(value: float) -> str:
    positional = value == 0 or 1e-3 <= abs(value) < 1e5
    write = np.format_float_positional if positional else np.format_float_scientific
    return write(value, trim="-").replace("e+", "e").replace("-", "\N{MINUS SIGN}")
