"""Giving a table's columns their roles, and leaving out what cannot be used."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.reading.bundled import DEFAULT_TABLE
from fcs_hpc.reading.cells import with_measures
from fcs_hpc.reading.columns import find, find_all
from fcs_hpc.reading.files import judge, opened, table_name
from fcs_hpc.reading.frames import (
    Parts,
    as_frame,
    as_text,
    category_orders,
    put_together,
    sorted_codes,
    take_apart,
    unique_names,
)
from fcs_hpc.reading.limits import FEWEST_ROWS, MOST_CELLS, MOST_ROWS
from fcs_hpc.reading.numerals import PERCENT
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.table import times
from fcs_hpc.table.checks import doubts, stray_text
from fcs_hpc.table.copies import with_copies
from fcs_hpc.table.dataset import Dataset
from fcs_hpc.table.encoding import refuse_infinity
from fcs_hpc.table.gap_codes import blank_gap_codes
from fcs_hpc.table.layout import Layout
from fcs_hpc.table.meanings import (
    Meanings,
    Orders,
    checked_orders,
    date_formats,
    given_orders,
    mostly_empty,
    row_numbers,
)
from fcs_hpc.table.parts import PARTS, Given
from fcs_hpc.table.response import Response
from fcs_hpc.table.spellings import LARGEST_EXACT_INTEGER, subject_codes, text_of_numbers
from fcs_hpc.table.subjects import find_subjects
from fcs_hpc.table.target import in_order, make_target, one_spelling
from fcs_hpc.table.weights import checked_sizes, doubt_of_groups
from fcs_hpc.types import AskedTask, Integers
from fcs_hpc.wording import Remarks, counted, flag, listed, quoted, tidy, worded

SIZES = ("weight", "frequency", *(name for name, part in PARTS.items() if part.is_size))
"""The roles whose columns are numbers of at least 0."""


@dataclass
class _Roles:
    """`cells` and `names` go by role: 'target', and perhaps 'group', 'weight', a part or more."""

    cells: dict[str, NDArray[Any]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    categorical: set[str] = field(default_factory=set)
    durations: tuple[str, ...] = ()
    orders: Orders | None = None
    """None if columns are only numbers or text, as under the frozen presets."""
    grades: Sequence[str] = ()
    """The target's order, if it has one."""
    screens: bool = False
    expects_law: bool = False
    named: Collection[str] = ()

    def keeps(self, column: str) -> bool:
        """Whether the user has named this column, on its own or in a formula."""
        mention = re.compile(rf"(?<!\w){re.escape(column)}(?!\w)")
        declared = column in self.categorical or column in (self.orders or ())
        return declared or any(map(mention.search, self.named))


def load_dataset(
    source: str | Path | None,
    options: TableOptions,
    *,
    drop_gaps: bool,
    interpret: bool = False,
    drop_numbering: bool = False,
    screens: bool = False,
    expects_law: bool = False,
    named: Collection[str] = (),
    percent: float = PERCENT,
    per: str | int | None = None,
) -> Dataset:
    """`source` is a file, or the name of a bundled table; None is the default one.

    With `interpret`, dates and orders are recognised. With `screens`, so are codes for gaps,
    copies of rows, and identifiers of subjects that the texts in `named` do not mention.
    """
    source = DEFAULT_TABLE if source is None else source
    remarks = Remarks()
    with opened(source, options, remarks) as raw:
        names = unique_names(map(tidy, raw.names))
        orders = {names[at]: order for at, order in raw.orders.items()}
        orders |= given_orders(options.ordered, names)
        raw.percent = percent
        table = judge(raw, options, remarks, orders if interpret else ())
        durations = tuple(table.names[position] for position in sorted(raw.durations))
        layout = Layout(
            options.missing, raw.places, (), durations, raw.usual_decimal or ".", percent
        )
    if options.ordered and not interpret:
        remarks.warnings.append("--ordered counts only for a search under the default preset.")
    units, sample_names, typed = raw.units_by_name(), raw.sample_names, set(raw.typed)
    del raw  # it holds the whole file
    positions = _role_positions(table.names, options)
    dropped = find_all(options.drop, table.names, "--drop")
    if options.target is None:
        positions["target"] = _last_free(table.names, {*dropped, *positions.values()})
    elif positions["target"] in dropped:
        raise InputError(f"{quoted(table.names[positions['target']])} is the target and dropped.")
    if removed := [table.names[p] for p in dropped if p not in positions.values()]:
        remarks.notes.append(f"Dropped as asked: {listed(removed)}.")
    declared = set(find_all(options.categorical, table.names, "--categorical"))
    taken = {*dropped, *positions.values(), sample_names}
    if drop_numbering:
        taken.update(row_numbers(table, taken, remarks))
    if interpret:
        declared.update(map(table.names.index, orders))
        if (time := positions.get("time")) in table.texts and time not in dropped:
            taken.remove(time)  # formulas get the parts of its dates
    if per is not None:
        declared.add(at := find(per, table.names, "--per"))
        if at in (positions["target"], *dropped):
            raise InputError(f"--per: column {quoted(table.names[at])} is the target, or dropped.")
        table, per = _as_categories(table, at), table.names[at]
        taken.discard(at)
    if expects_law:  # an equation may use the column of times, groups or weights
        others = {*positions.values()} - {positions["target"], *dropped}
        taken -= {at for at in others if _Roles(named=named).keeps(table.names[at])}
    kept = sorted(set(range(len(table.names))) - taken)
    if options.task == "classification":
        declared.add(positions["target"])
    weighing = [position for role, position in positions.items() if role in SIZES]
    _refuse_stray_text(table, {*kept, positions["target"], *weighing} - declared - typed)
    roles = _Roles(categorical={table.names[position] for position in declared})
    roles.screens, roles.expects_law, roles.named = screens, expects_law, named
    roles.orders, roles.durations = orders if interpret else None, durations
    for role, position in positions.items():
        roles.names[role] = table.names[position]
        roles.cells[role] = table.texts.get(position, table.numbers[:, position])
    roles.grades = (roles.orders or {}).get(roles.names["target"], ())
    features = _select(table, slice(None), kept)
    roles.cells["target"] = _whole_as_int(roles.cells["target"])
    if screens and positions["target"] in table.texts:
        roles.cells["target"] = one_spelling(roles.cells["target"])
    dataset = _assemble(table_name(source), features, roles, options, remarks, drop_gaps)
    dataset.features.attrs["units"] = units  # the target's too
    found = dataset.layout
    layout = replace(layout, gap_codes=found.gap_codes, parts=found.parts)
    return replace(dataset, layout=layout, per=per)


def dataset_from_arrays(
    X: Any,
    y: Any,
    *,
    task: AskedTask | None,
    drop_gaps: bool,
    interpret: bool = False,
    drop_numbering: bool = False,
    screens: bool = False,
    expects_law: bool = False,
    named: Collection[str] = (),
    percent: float = PERCENT,
    per: str | int | None = None,
    not_missing: Any = None,
    groups: Any = None,
    weights: Any = None,
    parts: Mapping[str, Any] | None = None,
) -> Dataset:
    """`parts` has, by role, a column of X by its name or its position from 0, or else values."""
    features, remarks = take_apart(as_frame(X)), Remarks()
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    if not features.names:
        raise InputError(
            f"X has 0 feature(s) (shape={features.numbers.shape}) while a minimum of 1 is required."
        )
    name = getattr(y, "name", None)
    roles = _Roles(names={"target": name if isinstance(name, str) and name else "y"})
    roles.screens, roles.expects_law, roles.named = screens, expects_law, named
    kinds = enumerate(X.dtypes.tolist() if hasattr(X, "iloc") else ())
    declared = [position for position, kind in kinds if kind == "category"]
    if per is not None:
        declared.append(at := _position_in(X, features.names, per, "per"))
        features, per = _as_categories(features, at), features.names[at]
        roles.categorical.add(per)
    features, roles.durations = with_measures(features, declared, percent)
    roles.cells["target"] = _vector(y, "y", len(features.numbers))
    if groups is not None:
        roles.names["group"] = "groups"
        roles.cells["group"] = _vector(groups, "groups", len(features.numbers))
    if weights is not None:
        roles.names["weight"] = "sample_weight"
        if np.isscalar(weights):
            weights = [weights] * len(features.numbers)
        roles.cells["weight"] = _vector(weights, "sample_weight", len(features.numbers))
    if task is None and str(getattr(y, "dtype", "")) == "category":
        task = "classification"
    if interpret:
        roles.orders = {features.names[at]: one for at, one in category_orders(X).items()}
        if getattr(getattr(y, "dtype", None), "ordered", False):
            roles.grades = [*map(as_text, y.dtype.categories)]
    taken: set[int] = set()
    for role, wanted in (parts or {}).items():
        if np.ndim(wanted):
            roles.names[role] = str(getattr(wanted, "name", None) or role)
            roles.cells[role] = _vector(wanted, role, len(features.numbers))
        elif wanted is not None:
            taken.add(at := _position_in(X, features.names, wanted, role))
            roles.names[role] = features.names[at]
            roles.cells[role] = features.texts.get(at, features.numbers[:, at])
    if drop_numbering:
        taken.update(row_numbers(features, taken, remarks))
    if taken:
        kept = sorted(set(range(len(features.names))) - taken)
        features = _select(features, slice(None), kept)
    options = TableOptions(task=task, not_missing=not_missing)
    dataset = _assemble("data", features, roles, options, remarks, drop_gaps)
    return replace(dataset, layout=replace(dataset.layout, durations=roles.durations), per=per)


def _as_categories(table: Parts, at: int) -> Parts:
    if at in table.texts:
        return table
    numbers, cells = table.numbers.copy(), text_of_numbers("", (), table.numbers[:, at])
    numbers[:, at] = np.nan
    return Parts(table.names, numbers, dict(sorted({**table.texts, at: cells}.items())))


def _role_positions(names: list[str], options: TableOptions) -> dict[str, int]:
    positions: dict[str, int] = {}
    for option, wanted in options.roles.items():
        position = find(wanted, names, f"--{option}")
        if position == positions.get("target"):
            raise InputError(f"--{option}: column {quoted(names[position])} is the target.")
        positions[{"groups": "group", "weights": "weight"}.get(option, option)] = position
    return positions


def _position_in(X: Any, names: list[str], wanted: Any, role: str) -> int:
    """Find a frame's label, or else a position from 0, or a name as formulas spell it."""
    if wanted in (labels := list(getattr(X, "columns", ()))):
        return labels.index(wanted)
    if isinstance(wanted, int | np.integer) and -len(names) <= wanted < len(names):
        return int(wanted) % len(names)
    if wanted not in names:
        hint = suggest(str(wanted), names)
        raise InputError(f"{role}: X has no column {quoted(wanted)}. {hint}")
    return names.index(wanted)


def _last_free(names: list[str], taken: set[int]) -> int:
    for position in reversed(range(len(names))):
        if position not in taken:
            return position
    raise InputError("No column is left for the target. Drop fewer columns.")


def _refuse_stray_text(table: Parts, positions: set[int]) -> None:
    for position in sorted(positions & table.texts.keys()):
        cells = table.texts[position]
        if (text := stray_text(cells)) is not None:
            row = cells.tolist().index(text)
            is_words = len(table.texts) > 1 and np.isnan(table.numbers[row]).all()
            raise InputError(
                f"Column {quoted(table.names[position])} holds numbers, but data row "
                f"{row + 1} holds {quoted(text)}. If that marks a gap, add "
                f"--missing={quoted(text)}; else correct it, or use --categorical or --drop."
                + (" If that row holds the names, give --header LINE." if is_words else "")
            )


def _vector(values: Any, name: str, rows: int) -> NDArray[Any]:
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is a sparse matrix, which is not supported.")
    array = np.asarray(values)
    if array.dtype.kind == "m":
        values = array = array / np.timedelta64(1, "s")
    if hasattr(values, "isna") and array.dtype.kind == "f":
        # pandas makes floats of integer labels that have a gap among them.
        array = np.asarray(values.astype(object))
    if array.dtype.kind in "SU":
        array = np.asarray(values, dtype=object)
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.array(None), array)
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: {name} must be real.")
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} must have one value for each of the {rows:,} rows of X, but its shape is "
            f"{array.shape}."
        )
    return array.ravel()


def _select(table: Parts, rows: Any, columns: Sequence[int]) -> Parts:
    texts = {new: table.texts[old][rows] for new, old in enumerate(columns) if old in table.texts}
    numbers = table.numbers if len(columns) == len(table.names) else table.numbers[:, columns]
    return Parts([table.names[position] for position in columns], numbers[rows], texts)


def _assemble(
    name: str,
    features: Parts,
    roles: _Roles,
    options: TableOptions,
    remarks: Remarks,
    drop_gaps: bool,
) -> Dataset:
    refuse_infinity(features.numbers, features.names)
    for role, cells in roles.cells.items():
        if role in SIZES:
            roles.cells[role] = checked_sizes(cells, role, roles.names[role])
        elif role != "group":
            _refuse_infinite_cell(cells, roles.names[role])
    parts = {role: name for role, name in roles.names.items() if role in PARTS}
    features, roles.cells["target"], gap_codes = blank_gap_codes(
        features, roles.cells["target"], options, remarks, only_warn=not roles.screens
    )
    usable, columns = _usable(features, roles, remarks, drop_gaps)
    rows: Integers = np.flatnonzero(usable)
    if is_counted := "frequency" in roles.cells:
        rows = _repeated(rows, roles, len(columns), remarks)
    features = _select(features, slice(None) if usable.all() and not is_counted else rows, columns)
    cells = roles.cells["target"][rows]
    groups = time = weights = None
    if roles.screens:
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
        coded = subject_codes if roles.screens else sorted_codes
        groups, distinct = coded(_comparable(roles.cells["group"][rows]))
        remarks.notes.append(
            f"Validation keeps each of the {len(distinct):,} groups in "
            f"{quoted(roles.names['group'])} whole."
        )
    is_ungrouped, moments = (
        groups is None,
        [roles.cells["time"][rows]] if "time" in roles.cells else [],
    )
    if roles.screens and not (moments and is_ungrouped):  # rows of one time stay together anyway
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
            *doubts(features, target, roles.categorical, dated, roles.expects_law),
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


def _repeated(rows: Integers, roles: _Roles, columns: int, remarks: Remarks) -> Integers:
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
    features: Parts, target: NDArray[Any], roles: _Roles, remarks: Remarks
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
    return _select(features, slice(None), kept), groups


def _usable(
    features: Parts, roles: _Roles, remarks: Remarks, drop_gaps: bool
) -> tuple[NDArray[np.bool_], list[int]]:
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
    if drop_gaps and (lacking := usable & gaps[:, ~empty].any(axis=1)).any():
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


def _refuse_constant(features: Parts, roles: _Roles) -> None:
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


def _whole_as_int(cells: NDArray[Any]) -> NDArray[Any]:
    """A file's classes 2 and 4 are labelled 2 and 4, not 2.0 and 4.0."""
    if cells.dtype == object:
        return cells
    gaps = np.isnan(cells)
    filled = np.where(gaps, 0, cells)
    if ((filled != np.floor(filled)) | (abs(filled) > LARGEST_EXACT_INTEGER)).any():
        return cells
    whole = filled.astype(np.int64)
    return np.where(gaps, np.array(None), whole) if gaps.any() else whole


def _comparable(cells: NDArray[Any]) -> NDArray[Any]:
    mixed = cells.dtype == object and len(set(map(type, cells))) > 1
    return np.array(list(map(as_text, cells)), dtype=object) if mixed else cells
