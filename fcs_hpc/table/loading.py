"""Gives the columns of a file, or of the arrays that an estimator is fitted on, their roles."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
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
    take_apart,
    unique_names,
)
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.table.assembling import SIZES, Roles, assemble, selected
from fcs_hpc.table.checks import stray_text
from fcs_hpc.table.dataset import Dataset
from fcs_hpc.table.layout import Layout
from fcs_hpc.table.meanings import Reading, given_orders, row_numbers
from fcs_hpc.table.spellings import LARGEST_EXACT_INTEGER, text_of_numbers
from fcs_hpc.table.target import one_spelling
from fcs_hpc.types import AskedTask
from fcs_hpc.wording import Remarks, listed, quoted, tidy


def load_dataset(source: str | Path | None, options: TableOptions, **how: Any) -> Dataset:
    """`source` is a file, a bundled table's name, or None for the default. `how` is a `Reading`."""
    source = DEFAULT_TABLE if source is None else source
    remarks, reading = Remarks(), Reading(**how)
    interpret, percent, per = reading.interpret, reading.percent, reading.per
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
    if reading.drop_numbering:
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
    if reading.expects_law:  # an equation may use the column of times, groups or weights
        others = {*positions.values()} - {positions["target"], *dropped}
        taken -= {at for at in others if reading.mentions(table.names[at])}
    kept = sorted(set(range(len(table.names))) - taken)
    if options.task == "classification":
        declared.add(positions["target"])
    weighing = [position for role, position in positions.items() if role in SIZES]
    _refuse_stray_text(table, {*kept, positions["target"], *weighing} - declared - typed)
    roles = Roles(reading, categorical={table.names[position] for position in declared})
    roles.orders, roles.durations = orders if interpret else None, durations
    for role, position in positions.items():
        roles.names[role] = table.names[position]
        roles.cells[role] = table.texts.get(position, table.numbers[:, position])
    roles.grades = (roles.orders or {}).get(roles.names["target"], ())
    features = selected(table, slice(None), kept)
    roles.cells["target"] = _whole_as_int(roles.cells["target"])
    if reading.screens and positions["target"] in table.texts:
        roles.cells["target"] = one_spelling(roles.cells["target"])
    dataset = assemble(table_name(source), features, roles, options, remarks)
    dataset.features.attrs["units"] = units  # the target's too
    found = dataset.layout
    layout = replace(layout, gap_codes=found.gap_codes, parts=found.parts)
    return replace(dataset, layout=layout, per=per)


def dataset_from_arrays(
    X: Any,
    y: Any,
    *,
    task: AskedTask | None,
    not_missing: Any = None,
    groups: Any = None,
    weights: Any = None,
    parts: Mapping[str, Any] | None = None,
    **how: Any,
) -> Dataset:
    """`parts` has, by role, a column of X by its name or its position from 0, or else values."""
    features, remarks, reading = take_apart(as_frame(X)), Remarks(), Reading(**how)
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    if not features.names:
        raise InputError(
            f"X has 0 feature(s) (shape={features.numbers.shape}) while a minimum of 1 is required."
        )
    name = getattr(y, "name", None)
    roles = Roles(reading, names={"target": name if isinstance(name, str) and name else "y"})
    kinds = enumerate(X.dtypes.tolist() if hasattr(X, "iloc") else ())
    declared = [position for position, kind in kinds if kind == "category"]
    if (per := reading.per) is not None:
        declared.append(at := _position_in(X, features.names, per, "per"))
        features, per = _as_categories(features, at), features.names[at]
        roles.categorical.add(per)
    features, roles.durations = with_measures(features, declared, reading.percent)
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
    if reading.interpret:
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
    if reading.drop_numbering:
        taken.update(row_numbers(features, taken, remarks))
    if taken:
        kept = sorted(set(range(len(features.names))) - taken)
        features = selected(features, slice(None), kept)
    options = TableOptions(task=task, not_missing=not_missing)
    dataset = assemble("data", features, roles, options, remarks)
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
