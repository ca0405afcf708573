"""A table of any format before its columns of text are judged."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Cells, category_orders, take_apart, unique_names
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import GAPS, PERCENT
from fcs_hpc.types import Floats
from fcs_hpc.wording import tidy

if TYPE_CHECKING:
    from pandas import DataFrame

    from fcs_hpc.reading.delimited import Dialect
    from fcs_hpc.reading.header import Start


@dataclass
class Raw:
    """Columns go by position. They are numbers already, unless they are in `texts`."""

    names: list[str]
    numbers: Floats
    texts: dict[int, Cells]
    """Each cell is a str or None, or in a sheet perhaps a float."""
    source: Callable[[list[int]], Iterable[Cells]]
    """Gives any of the file's columns as text."""
    typed: Collection[int] = ()
    """The columns that their format declares to be text, whatever they look like."""
    categories: Collection[int] = ()
    orders: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    labels: Mapping[int, Mapping[Any, str]] = field(default_factory=dict)
    """The value labels of statistics programs."""
    durations: set[int] = field(default_factory=set)
    gaps: frozenset[str] = GAPS
    """What marks a gap in a column of words."""
    percent: float = PERCENT
    """What 1% counts. If that is 1, no sign is a unit, and so durations stay text."""
    decimal: str | None = None
    """The mark that the columns in `numbers` have proved."""
    usual_decimal: str | None = "."
    """What settles '1.234' if no cell proves a mark."""
    places: tuple[str, ...] = ()
    """As in a Layout."""
    units: Sequence[str] = ()
    """What a line of units says of each column."""
    kept: Sequence[int] = ()
    """Where the columns stand in a row of the file."""
    rows: bytes | None = None
    """The text of the rows, if it holds just these columns."""
    dialect: Dialect | None = None
    is_sparse: bool = False
    """Whether a column that it lacks is zero."""
    sample_names: int | None = None
    """The column that only names the rows."""
    joined: dict[int, Cells] = field(default_factory=dict)
    """The text of the columns that come from another file."""

    def as_written(self, positions: Collection[int]) -> dict[int, Cells]:
        own = [at for at in positions if at not in self.joined]
        cells = self.source([self.kept[at] if self.kept else at for at in own]) if own else ()
        return dict(zip(own, cells, strict=True)) | {
            at: self.joined[at] for at in positions if at in self.joined
        }

    def units_by_name(self) -> dict[str, str]:
        names = unique_names(map(tidy, self.names))
        return {name: unit for name, unit in zip(names, self.units, strict=False) if unit}


def named(raw: Raw, start: Start, keep: Collection[int] = ()) -> Raw:
    """Give the columns their names, and leave out blank ones that have none, except for `keep`."""
    given = start.names or [""] * start.length
    unnamed = [j for j, name in enumerate(given) if not name and j not in keep]
    # A column of '?' keeps its place, so that the others keep their numbers.
    unsure = raw.as_written([j for j in unnamed if np.isnan(raw.numbers[:, j]).all()])
    blank = {j for j, cells in unsure.items() if not "".join(filter(None, cells)).strip()}
    kept = raw.kept = [j for j in range(start.length) if j not in blank]
    if blank:
        raw.numbers, raw.rows = raw.numbers[:, kept], None
        raw.texts = {new: raw.texts[j] for new, j in enumerate(kept) if j in raw.texts}
    unnamed_form = "column_{}" if start.names else "x{}"
    name_at = {j: given[j] or unnamed_form.format(n) for n, j in enumerate(kept, 1)}
    raw.names = list(name_at.values())
    raw.places = () if start.names else tuple(name_at.get(j, "") for j in range(start.length))
    raw.units = [start.units[j] for j in kept if j < len(start.units)]
    return raw


def from_frame(frame: DataFrame) -> Raw:
    """Keep the types of a frame. Truth values are categories, as they are in a text file."""
    from pandas.api.types import infer_dtype

    if not frame.size:
        raise InputError("It is empty.")
    check_shape(*frame.shape)
    attrs, frame.attrs = frame.attrs, {}  # pandas would copy them for each column
    _, numbers, texts = take_apart(frame)
    names = [str(name).strip() or f"column_{n}" for n, name in enumerate(frame.columns.tolist(), 1)]
    others = (at for at, dtype in enumerate(frame.dtypes.tolist()) if dtype.kind not in "fiu")
    kinds = {at: infer_dtype(frame.iloc[:, at]) for at in others}
    return Raw(
        names,
        np.array(numbers),
        texts,
        lambda some: take_apart(frame.iloc[:, some].astype("category")).texts.values(),
        typed={at for at in range(len(names)) if not kinds.get(at, "").startswith("mixed")},
        categories=[at for at, kind in kinds.items() if kind in ("boolean", "categorical")],
        orders=category_orders(frame),
        labels=attrs.get("labels", {}),
        durations={at for at, kind in kinds.items() if kind == "timedelta64"},
        places=tuple(unique_names(names)) if attrs.get("numbered") else (),
        is_sparse="sparse" in attrs,
    )
