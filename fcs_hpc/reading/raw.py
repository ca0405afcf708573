"""A table of any format before its columns are judged, made from rows of text or from a frame."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading import cells
from fcs_hpc.reading.clean import CleanRows
from fcs_hpc.reading.frames import Cells, category_orders, take_apart, unique_names
from fcs_hpc.reading.header import Start, find_start
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.records import Records, sample_of, wanted
from fcs_hpc.wording import Remarks, tidy

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass
class Raw:
    names: list[str]
    scan: cells.Scan
    as_written: Callable[[list[int]], dict[int, Cells]]
    """Gives any columns as text, by position."""
    declared_text: Collection[int] = ()
    places: tuple[str, ...] = ()
    """As in a Layout."""
    units: Sequence[str] = ()
    """What a line of units says of each column."""
    kept: Sequence[int] = ()
    """Where the columns stand in a row of text. Blank ones without a name are left out."""
    clean: CleanRows | None = None
    """The text, if it holds just these rows and columns."""
    is_sparse: bool = False
    """Whether a column that it lacks is zero."""
    sample_names: int | None = None
    """The position of a column that only names the rows."""
    orders: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """Of the columns whose categories the file has as ordered."""

    def units_by_name(self) -> dict[str, str]:
        names = unique_names(map(tidy, self.names))
        return {name: unit for name, unit in zip(names, self.units, strict=False) if unit}


def start_of(records: Records, options: TableOptions, remarks: Remarks) -> Start:
    sample = sample_of(wanted(records(), options))
    if not sample:
        raise InputError("It ends before the --header line." if options.header else "It is empty.")
    start = find_start(sample, options, remarks)
    check_shape(1, start.length)
    return start


def from_rows(
    rows: cells.Rows,
    start: Start,
    options: TableOptions,
    usual_decimal: str | None,
    clean: CleanRows | None = None,
    keep: Collection[int] = (),
) -> Raw:
    """The columns in `keep` stay though they be blank and have no name."""
    scan = cells.scan(rows, start.length, options, usual_decimal, clean)
    clean = clean if scan.is_clean else None

    def columns(positions: list[int]) -> dict[int, Cells]:
        if clean and positions:
            return clean.as_written(positions)
        return cells.columns_as_written(rows, start.length, positions)

    def as_written(positions: list[int]) -> dict[int, Cells]:
        return dict(zip(positions, columns([kept[p] for p in positions]).values(), strict=True))

    given = start.names or [""] * start.length
    # A column of '?' keeps its place, so that the others keep their numbers.
    unsure = [j for j, name in enumerate(given) if not name and j not in keep and scan.is_empty(j)]
    blank = {j for j, texts in columns(unsure).items() if not "".join(texts.tolist()).strip()}
    kept = [j for j in range(start.length) if j not in blank]
    if blank:
        scan.numbers = scan.numbers[:, kept]
        scan.written = {new: scan.written[j] for new, j in enumerate(kept) if j in scan.written}
    unnamed = "column_{}" if start.names else "x{}"
    name_at = {j: given[j] or unnamed.format(n) for n, j in enumerate(kept, 1)}
    return Raw(
        list(name_at.values()),
        scan,
        as_written,
        places=() if start.names else tuple(name_at.get(j, "") for j in range(start.length)),
        units=[start.units[j] for j in kept if j < len(start.units)],
        kept=kept,
        clean=None if blank else clean,
    )


def from_frame(frame: DataFrame) -> Raw:
    """Typed columns read as a CSV file of them would, but declared categories stay text."""

    def as_written(positions: list[int]) -> dict[int, Cells]:
        return {p: take_apart(frame.iloc[:, [p]].astype("category")).texts[0] for p in positions}

    if not frame.size:
        raise InputError("It is empty.")
    check_shape(*frame.shape)
    _, numbers, texts = take_apart(frame)
    kinds = enumerate(frame.dtypes.tolist())
    declared = [p for p, kind in kinds if kind.kind == "b" or hasattr(kind, "categories")]
    names = [str(name).strip() or f"column_{n}" for n, name in enumerate(frame.columns.tolist(), 1)]
    places = tuple(unique_names(names)) if frame.attrs.get("numbered") else ()
    scan, is_sparse = cells.Scan(np.array(numbers), texts, None), "sparse" in frame.attrs
    return Raw(
        names,
        scan,
        as_written,
        declared,
        places,
        is_sparse=is_sparse,
        orders=category_orders(frame),
    )
