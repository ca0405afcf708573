"""One column of the matrix that formulas see."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["number", "indicator", "code", "missing", "date", "level"]
Cell = Literal["number", "text", "date"]


class Calendar(NamedTuple):
    """How a column's dates are written, and from when and in what unit their trend counts."""

    format: str
    origin: int
    unit: int
    """Both in seconds, the origin since 1970."""


@dataclass(frozen=True, slots=True)
class Input:
    """How a number comes from a cell of `column`, or from a `part` of the date in it.

    A "number" is the cell itself, and a "date" is its part. An "indicator" is 1 where it equals
    `category`, else 0. A "code" is its position in `categories`, and a "level" is the entry of
    `values` at that position. "missing" is 0. For every kind, a gap is `fill`.
    """

    column: str
    kind: Kind = "number"
    category: str | None = None
    categories: tuple[str, ...] = ()
    fill: float = 0.0
    values: tuple[float, ...] = ()
    other: float = 0.0
    """The level of a category that has no value of its own."""
    part: str = ""
    calendar: Calendar | None = None
    of_text: bool = False
    """Whether the column of a "missing" holds text."""
    has_gaps: bool = field(default=False, compare=False)
    """Whether the training rows had gaps in its column."""
    ranked: int = field(default=0, compare=False)
    """While a level is fitted: how many of its first categories have an order."""
    name: str = ""
    """Of a level that is a law's constant for each group. Any other is called k."""

    @property
    def reads(self) -> Cell:
        if self.part:
            return "date"
        return "number" if self.kind in ("number", "missing") and not self.of_text else "text"

    @property
    def reads_categories(self) -> bool:
        """Whether it tells its column's own categories apart."""
        return self.kind in ("indicator", "code", "level") and not self.part

    @property
    def has_range(self) -> bool:
        """Whether it is held to its bounds. Categories have no range, and nor have waves."""
        return self.kind == "number" or (self.kind == "date" and self.part in ("trend", "hour"))

    @property
    def is_original(self) -> bool:
        """Whether it is among the columns that --keep-original keeps."""
        return self.kind in ("number", "indicator", "code") and not self.part

    @property
    def table(self) -> dict[str, float]:
        """The categories that it tells apart, with their values."""
        if self.category is not None:
            return {self.category: 1.0}
        values = self.values or map(float, range(len(self.categories)))
        return dict(zip(self.categories, values, strict=True))

    @property
    def otherwise(self) -> float:
        """Its value for a category that `table` lacks."""
        return self.fill if self.kind == "code" else self.other
