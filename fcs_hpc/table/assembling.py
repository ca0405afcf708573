"""Makes a dataset of columns that have their roles, and leaves out what cannot be used."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import Parts, as_text, put_together, sorted_codes
from fcs_hpc.reading.limits import FEWEST_ROWS, MOST_CELLS, MOST_ROWS
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.table import times
from fcs_hpc.table.checks import doubts
from fcs_hpc.table.copies import with_copies
from fcs_hpc.table.dataset import Dataset
from fcs_hpc.table.encoding import refuse_infinity
from fcs_hpc.table.gap_codes import blank_gap_codes
from fcs_hpc.table.layout import Layout
from fcs_hpc.table.meanings import (
    Meanings,
    Orders,
    Reading,
    checked_orders,
    date_formats,
    mostly_empty,
)
from fcs_hpc.table.parts import PARTS, Given
from fcs_hpc.table.response import Response
from fcs_hpc.table.spellings import subject_codes
from fcs_hpc.table.subjects import find_subjects
from fcs_hpc.table.target import in_order, make_target
from fcs_hpc.table.weights import checked_sizes, doubt_of_groups
from fcs_hpc.types import AskedTask, Integers
from fcs_hpc.wording import Remarks, counted, flag, listed, quoted, worded

SIZES = ("weight", "frequency", *(name for name, part in PARTS.items() if part.is_size))
"""The roles whose columns are numbers of at least 0."""


@dataclass
class Roles:
    """`cells` and `names` go by role: 'target', and perhaps 'group', 'weight', a part or more."""

    reading: Reading
    cells: dict[str, NDArray[Any]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    categorical: set[str] = field(default_factory=set)
    durations: tuple[str, ...] = ()
    orders: Orders | None = None
    """None if columns are only numbers or text, as under the frozen presets."""
    grades: Sequence[str] = ()
    """The target's order, if it has one."""

    def keeps(self, column: str) -> bool:
        """Whether the user has named this column, on its own or in a formula."""
        declared = column in self.categorical or column in (self.orders or ())
        return declared or self.reading.mentions(column)


def selected(table: Parts, rows: Any, columns: Sequence[int]) -> Parts:
    texts = {new: table.texts[old][rows] for new, old in enumerate(columns) if old in table.texts}
    numbers = table.numbers if len(columns) == len(table.names) else table.numbers[:, columns]
    return Parts([table.names[position] for position in columns], numbers[rows], texts)


def assemble(
    name: str, features: Parts, roles: Roles, options: TableOptions, remarks: Remarks
) -> Dataset:
    refuse_infinity(features.numbers, features.names)
    for role, cells in roles.cells.items():
        if role in SIZES:
            roles.cells[role] = checked_sizes(cells, role, roles.names[role])
        elif role != "group":
            _refuse_infinite_cell(cells, roles.names[role])
    parts = {role: name for role, name in roles.names.items() if role in PARTS}
    features, roles.cells["target"], gap_codes = blank_gap_codes(
        features, roles.cells["target"], options, remarks, only_warn=not roles.reading.screens
    )
    usable, columns = _usable(features, roles, remarks)
    rows: Integers = np.flatnonzero(usable)
    if is_counted := "frequency" in roles.cells:
        rows = _repeated(rows, roles, len(columns), remarks)
    features = selected(features, slice(None) if usable.all() and not is_counted else rows, columns)
    cells = roles.cells["target"][rows]
    groups = time = weights = None
    if roles.reading.screens:
        features, groups = _without_subjects(features, cells, roles, remarks)
    _refuse_constant(features, roles)
    target = make_target(cells, roles.names["target"], _task(options.task, parts), remarks)
    if is_graded := bool(roles.grades and target.labels):
        target = in_order(target, roles.grades, roles.names["target"], remarks)
    if "weight" in roles.cells:
        weights = roles.cells["weight"][rows]
        remarks.notes.append(f"Fits and scores weigh the rows by {quoted(roles.names['weight'])}.")
    response = Response(target.values, target.labels, weights)
    for role, column in parts.items():
        given = Given(roles.cells[role][rows], column, roles.names["target"], rows, remarks)
        response = PARTS[role].joined(response, given)
    if "group" in roles.cells:
        remarks.warnings += doubt_of_groups(roles.cells["group"][rows], roles.names["group"])
        coded = subject_codes if roles.reading.screens else sorted_codes
        groups, distinct = coded(_comparable(roles.cells["group"][rows]))
        remarks.notes.append(
            f"Validation keeps each of the {len(distinct):,} groups in "
            f"{quoted(roles.names['group'])} whole."
        )
    is_ungrouped = groups is None
    moments = [roles.cells["time"][rows]] if "time" in roles.cells else []
    # Rows of one time stay together anyway.
    if roles.reading.screens and not (moments and is_ungrouped):
        observed = [target.values, *(roles.cells[role][rows] for role in parts)]
        groups = with_copies(groups, features, [*observed, *moments], remarks)
    if "time" in roles.cells:
        time = roles.cells["time"][rows]
        if time.dtype == object:
            time = times.seconds(time, roles.names["time"], options.time_format)
        remarks.notes.append(f"Validation is on later rows, by {quoted(roles.names['time'])}.")
    meanings, dated, target = Meanings(), None, target._replace(values=response.target)
    if roles.orders is not None:
        dates = date_formats(
            features, roles.durations, roles.categorical, options.time_format, remarks
        )
        orders = checked_orders(features, roles.orders, remarks)
        meanings, dated = Meanings(dates, orders, roles.names.get("time")), [*dates]
        remarks.warnings += mostly_empty(features)
    text = f" ({len(features.texts):,} of text)" if features.texts else ""
    summary = f"{name}: {counted(len(rows), 'row')}, {counted(len(columns), 'column')}{text}"
    return Dataset(
        name=name,
        features=put_together(features),
        response=response,
        target_name=roles.names["target"],
        task=target.task,
        groups=groups,
        grouped_by_copies=is_ungrouped and groups is not None,
        layout=Layout(gap_codes=tuple(gap_codes), parts=tuple(parts.items())),
        time=time,
        source_rows=rows,
        notes=(f"{summary} and the target.", *remarks.notes),
        warnings=(
            *remarks.warnings,
            *doubts(features, target, roles.categorical, dated, roles.reading.expects_law),
        ),
        meanings=meanings,
        is_graded=is_graded,
        dropped_rows=int(np.count_nonzero(~usable)),
    )


def _task(given: AskedTask | None, parts: Mapping[str, str]) -> AskedTask | None:
    if len(parts) > 1:
        raise InputError(f"{' and '.join(map(flag, parts))} do not go together. Leave one out.")
    if parts and given == "classification":
        raise InputError(
            f"{flag(*parts)} is for a target of numbers, and this is a classification. Leave it "
            "out, or make it a regression."
        )
    return "regression" if parts else given


def _repeated(rows: Integers, roles: Roles, columns: int, remarks: Remarks) -> Integers:
    """Return each row as often as its frequency says."""
    counts, name = roles.cells["frequency"][rows], quoted(roles.names["frequency"])
    if counts.sum() > (most := min(MOST_ROWS, MOST_CELLS // max(columns, 1))):
        raise InputError(
            f"The frequencies {name} add up to {counts.sum():,.0f} rows, over the limit of "
            f"{most:,}. Give them as weights, or count successes with {flag('trials')}."
        )
    remarks.notes.append(f"Each of {counted(len(rows), 'row')} is repeated as {name} says.")
    return np.repeat(rows, counts.astype(np.intp))


def _without_subjects(
    features: Parts, target: NDArray[Any], roles: Roles, remarks: Remarks
) -> tuple[Parts, Integers | None]:
    """Leave out the identifiers. Their subjects are the groups, unless the user splits the rows."""
    columns, groups = find_subjects(features, target, roles.keeps)
    if not columns:
        return features, None
    names = [features.names[position] for position in columns]
    said = f"Left out as an ID: {listed(names)}."
    if groups is None or "group" in roles.cells or "time" in roles.cells:
        groups = None
    else:
        said += f" Validation keeps each of the {groups.max() + 1:,} in {quoted(names[0])} whole."
    keep = worded("--categorical or --require", "require=")
    remarks.warnings.append(f"{said} To use such a column, name it with {keep}.")
    kept = sorted(set(range(len(features.names))).difference(columns))
    return selected(features, slice(None), kept), groups


def _usable(features: Parts, roles: Roles, remarks: Remarks) -> tuple[NDArray[np.bool_], list[int]]:
    """Which rows stay, and which columns."""
    import pandas as pd

    usable = np.ones(len(features.numbers), dtype=bool)
    losses = []
    for role, cells in roles.cells.items():
        lacking = usable & pd.isna(cells)
        if lacking.any():
            losses.append(f"{counted(lacking.sum(), 'row')} with no {role} (a gap or NaN)")
            usable &= ~lacking
    for role in filter(roles.cells.__contains__, SIZES):
        idle = usable & (roles.cells[role] == 0)
        if (idle := idle & (roles.cells["target"] == 0) if role in PARTS else idle).any():
            losses.append(f"{counted(idle.sum(), 'row')} of {role} 0")
            usable &= ~idle
    gaps = features.gaps()
    empty = gaps[usable].all(axis=0)
    if roles.reading.drop_gaps and (lacking := usable & gaps[:, ~empty].any(axis=1)).any():
        losses.append(f"{counted(lacking.sum(), 'row')} with a missing value, as the study did")
        usable &= ~lacking
    if roles.cells.get("frequency", usable)[usable].sum() < FEWEST_ROWS:
        after = f" after dropping {' and '.join(losses)}" if losses else ""
        raise InputError(
            f"Too few rows: {counted(usable.sum(), 'sample')}{after}; at least {FEWEST_ROWS} are "
            "needed."
        )
    remarks.notes += [f"Dropped {loss}." for loss in losses]
    if empty.any():
        names = [features.names[position] for position in np.flatnonzero(empty)]
        remarks.notes.append(f"Dropped as empty: {listed(names)}.")
    return usable, np.flatnonzero(~empty).tolist()


def _refuse_constant(features: Parts, roles: Roles) -> None:
    if not features.names and "time" in roles.names:
        raise InputError(
            "The table has no usable column besides the target and the time. Only dates give "
            "formulas a trend, and only under the default preset. Else leave out --time."
        )
    if not features.names:
        raise InputError(
            "The table has no usable column besides the target. If its columns were not told "
            "apart, give --separator."
        )
    varies = np.fmin.reduce(features.numbers) < np.fmax.reduce(features.numbers)
    if not varies.any() and all(len(set(c) - {None}) < 2 for c in features.texts.values()):
        raise InputError("The table has no usable column: all but the target are constant.")


def _refuse_infinite_cell(cells: NDArray[Any], name: str) -> None:
    if cells.dtype == object and set(map(type, cells.tolist())) != {str}:
        cells = np.array([cell if isinstance(cell, float) else 0.0 for cell in cells])
    if cells.dtype.kind == "f":
        refuse_infinity(cells[:, None], [name])


def _comparable(cells: NDArray[Any]) -> NDArray[Any]:
    mixed = cells.dtype == object and len(set(map(type, cells))) > 1
    return np.array(list(map(as_text, cells)), dtype=object) if mixed else cells
