"""The task, and the target's values for it."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.frames import NUMBER_TYPES, NUMERIC_KINDS, Cells, as_text, sorted_codes
from fcs_hpc.reading.limits import MOST_CLASSES
from fcs_hpc.reading.numerals import plain_number
from fcs_hpc.table.response import Label
from fcs_hpc.table.spellings import merged, recognised
from fcs_hpc.types import EITHER, AskedTask, Floats, Integers, Task
from fcs_hpc.wording import Remarks, flag, listed, quoted, worded

HIGHEST_CLASS_CODE = 12
"""Whole numbers that run from 0 or 1 to at most this are taken for the codes of classes..."""
ROWS_PER_CLASS_CODE = 4
"""...if each has this many rows on average."""


class Target(NamedTuple):
    task: Task
    values: Floats | Integers
    labels: tuple[Label, ...]


def make_target(cells: NDArray[Any], name: str, task: AskedTask | None, remarks: Remarks) -> Target:
    """`cells` has no gaps; its values' own type becomes the labels'."""
    if cells.dtype.kind not in NUMERIC_KINDS and set(map(type, cells)) != {str}:
        values = [value.item() if isinstance(value, np.generic) else value for value in cells]
        numeric = all(isinstance(value, NUMBER_TYPES) for value in values)
        cells = np.array(values) if numeric else np.array(list(map(as_text, values)), dtype=object)
        if numeric and cells.dtype == object:
            cells = cells.astype(np.float64)
    codes, distinct = sorted_codes(cells)
    if len(distinct) == 1:
        raise InputError(
            f"The target {quoted(name)} is constant: every row has the one class or value "
            f"{quoted(distinct[0])}. Choose another {worded('with --target', 'y')}."
        )
    why = ""
    if task == EITHER:
        is_number = not isinstance(distinct[0], str) and len(distinct) > 2
        task = (
            "regression"
            if is_number and distinct[0] >= 0 and distinct[-1] <= 1
            else "classification"
        )
    if task is None:
        task, reason = _guess(distinct, len(cells))
        other = "regression" if task == "classification" else "classification"
        why = f" (guessed from {reason})"
        if not isinstance(distinct[0], str) and len(distinct) <= MOST_CLASSES:
            why = f" (guessed from {reason}; {flag('task', other)} overrides)"
    if task == "regression":
        numbers = _numbers(distinct, name)
        span = f"from {numbers.min():.6g} to {numbers.max():.6g}"
        remarks.notes.append(f"Target {quoted(name)}: regression{why}, {span}.")
        return Target(task, numbers[codes], ())
    _check_classes(np.bincount(codes), distinct, name, remarks)
    remarks.notes.append(
        f"Target {quoted(name)}: classification{why}, {len(distinct)} classes: {listed(distinct)}."
    )
    return Target(task, codes, tuple(distinct))


def in_order(target: Target, order: Sequence[str], name: str, remarks: Remarks) -> Target:
    """Return a classification with its classes numbered from the lowest grade up."""
    codes, texts = recognised(np.array([*map(as_text, target.labels)], dtype=object), order)
    if others := sorted(set(texts).difference(order)):
        raise InputError(
            f"The order of the target {quoted(name)} leaves out {listed(others)}. Give every grade."
        )
    places = np.argsort([order.index(texts[code]) for code in codes], kind="stable")
    labels = tuple(target.labels[place] for place in places)
    remarks.notes.append(f"Its grades, from the lowest up: {listed(labels)}.")
    return Target(target.task, places.argsort()[target.values.astype(np.intp)], labels)


def one_spelling(cells: Cells) -> Cells:
    """Give a class that is spelt in several ways, such as 'Yes' and 'yes', its commonest one."""
    codes, texts = recognised(cells, merged(Counter(filter(None, cells.tolist()))))
    return np.array([*texts, None], dtype=object)[codes]


def _guess(distinct: list[Any], rows: int) -> tuple[Task, str]:
    if isinstance(distinct[0], str):
        return "classification", "its text"
    if len(distinct) == 2:
        return "classification", "its two values"
    if not all(float(value).is_integer() for value in distinct):
        return "regression", "its fractional values"
    coded = distinct[0] in (-1, 0, 1) and distinct[-1] <= HIGHEST_CLASS_CODE
    if coded and rows >= ROWS_PER_CLASS_CODE * len(distinct):
        return "classification", f"its few whole numbers, counted from {distinct[0]:.0f}"
    return "regression", f"its {len(distinct):,} distinct whole numbers"


def _numbers(distinct: list[Any], name: str) -> Floats:
    numbers = [plain_number(value) if isinstance(value, str) else value for value in distinct]
    for number, value in zip(numbers, distinct, strict=True):
        if number is None or not math.isfinite(number):
            raise InputError(
                f"Regression needs numbers, but the target {quoted(name)} holds {quoted(value)}. "
                f"Use {flag('task', 'classification')}, another {worded('--target', 'y')}, or "
                f"{worded('--missing', 'NaN')} if that marks a gap."
            )
    return np.array(numbers, dtype=np.float64)


def _check_classes(counts: Integers, labels: list[Any], name: str, remarks: Remarks) -> None:
    fix = f"Choose another {worded('--target', 'y')}"
    if not isinstance(labels[0], str):
        fix += f", or {flag('task', 'regression')}"
    if len(labels) > MOST_CLASSES:
        raise InputError(
            f"The target {quoted(name)} has {len(labels):,} distinct values, over the limit of "
            f"{MOST_CLASSES:,} classes. {fix}."
        )
    if counts.max() == 1:
        raise InputError(
            f"The target {quoted(name)} is continuous or an ID: no two rows share a class. {fix}."
        )
    if len(labels) > counts.sum() / 2:
        remarks.warnings.append(f"The target {quoted(name)} looks like an ID, not classes. {fix}.")
    elif lone := [labels[code] for code in np.flatnonzero(counts == 1)]:
        remarks.warnings.append(f"A class with one row cannot be validated: {listed(lone)}.")
