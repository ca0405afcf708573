"""Binds what the user knows to a table, and refuses what cannot hold for it."""

import math

import numpy as np

from fcs_hpc._core.audit import MOST_REQUIRED
from fcs_hpc.construction.problem import Problem
from fcs_hpc.errors import InputError
from fcs_hpc.knowledge.constraints import BARRED, MOST_WRITTEN_OUT, Constraints
from fcs_hpc.knowledge.given import column_named, columns_named, pairs
from fcs_hpc.table import Dataset
from fcs_hpc.types import Floats, Integers
from fcs_hpc.wording import counted, flag, quoted

UNIT_COST, UNIT_NATS = 0.02, 4
"""A formula without the target's unit has to gain so much a row, and so much more in all."""
MOST_KEPT_WITH_DIRECTIONS = 100


def constraints_of(problem: Problem, dataset: Dataset) -> Constraints:
    """`problem` has all training rows. A table that is still to be fitted may have either sign."""
    settings, inputs = problem.settings, problem.training.inputs
    tables = [(0, len(problem.inputs) - inputs.shape[1])]
    low, high = (
        np.pad(a, tables, constant_values=b) for a, b in ((inputs.min(0), -1), (inputs.max(0), 1))
    )
    dimensions, target_dimension = _dimensions(problem)
    names = _required_names(problem, dataset)
    numbers = {name: number for number, name in enumerate(names)}
    inside = {node for one in settings.definitions for node in one.body.nodes}
    return Constraints(
        ranges=np.column_stack([low, high]),
        centres=np.pad((inputs / len(inputs)).sum(axis=0), tables),
        dimensions=dimensions,
        target_dimension=target_dimension,
        unit_cost=UNIT_COST + UNIT_NATS / problem.training.response.effective_rows,
        directions=_directions(problem, dataset),
        required=np.array([numbers.get(item.column, -1) for item in problem.inputs], np.int64),
        required_names=names,
        definitions=settings.definitions,
        max_nodes=settings.max_nodes or MOST_WRITTEN_OUT,
        foreign=frozenset(n for n in inside - {*problem.operators, "neg"} if isinstance(n, str)),
    )


def _dimensions(problem: Problem) -> tuple[Floats, float]:
    """Those of the inputs, and the target's if a formula can have it."""
    if problem.units is None:
        return np.zeros(len(problem.inputs)), math.nan
    powers, target = problem.units.dimensions(problem.inputs), problem.units.target_dimension
    weights = np.random.RandomState(0).uniform(1, 2, powers.shape[1])
    dimensions = (powers * weights).sum(axis=1)
    is_sum = problem.config.learner.link in (None, "identity")  # of the features
    if target is None or not is_sum or not dimensions.any():
        return dimensions, math.nan
    rank = np.linalg.matrix_rank(powers)
    within = np.linalg.matrix_rank(np.vstack([powers, target])) == rank
    reached = within if target.any() else rank < len(powers)
    return dimensions, float((target * weights).sum()) if reached else math.nan


def _directions(problem: Problem, dataset: Dataset) -> Integers:
    directions, settings = np.zeros(len(problem.inputs), np.int64), problem.settings
    if settings.monotone and problem.family.outputs > 1:
        raise InputError(
            f"{flag('monotone')} needs a number, grades or two classes as the target, and "
            f"{quoted(dataset.target_name)} has {len(dataset.labels):,} classes. Leave it out."
        )
    if settings.monotone and len(problem.kept) > MOST_KEPT_WITH_DIRECTIONS:
        raise InputError(
            f"With {flag('monotone')}, {flag('keep_original')} takes at most "
            f"{MOST_KEPT_WITH_DIRECTIONS} columns. Leave one of them out."
        )
    for wanted, sign in pairs(settings.monotone).items():
        name = column_named(wanted, _names(dataset, wanted, "monotone"), "monotone")
        own = {j: item.kind for j, item in enumerate(problem.inputs) if item.column == name}
        ordered = [j for j, kind in own.items() if kind in ("number", "code")]
        if not ordered:
            raise InputError(
                f"{flag('monotone')}: {quoted(name)} holds no numbers, so it has no direction. "
                "Code it as numbers, or leave it out."
            )
        if directions[ordered[0]] == -(direction := 1 if sign == "+" else -1):
            raise InputError(f"{flag('monotone')} gives {quoted(name)} both directions. Keep one.")
        directions[[j for j, kind in own.items() if kind != "missing"]] = BARRED
        directions[ordered[0]] = direction
    return directions


def _required_names(problem: Problem, dataset: Dataset) -> tuple[str, ...]:
    settings, names = problem.settings, []
    for entry in settings.require:
        names += columns_named(entry, _names(dataset, entry, "require"), "require")
    varies = np.ptp(problem.training.inputs, axis=0) > 0
    usable = {item.column for item, it_does in zip(problem.inputs, varies, strict=False) if it_does}
    for name in names:
        if name not in usable:
            raise InputError(
                f"{flag('require')}: no formula can use {quoted(name)}, which is constant on the "
                "training rows, or text that never repeats. Leave it out."
            )
    names = sorted(set(names))
    room = settings.most_features * (((settings.max_nodes or 1) + 1) // 2)
    if len(names) > MOST_REQUIRED:
        raise InputError(f"{flag('require')} takes at most {MOST_REQUIRED} columns.")
    if len(names) > room and not (settings.keep_original or settings.definitions):
        raise InputError(
            f"{flag('require')} names {len(names)} columns, and the formulas have room for "
            f"{counted(room, 'column')}. Raise {flag('features')} or {flag('max_nodes')}."
        )
    return tuple(names)


def _names(dataset: Dataset, wanted: str, setting: str) -> list[str]:
    names = [*map(str, dataset.features.columns)]
    if wanted == dataset.target_name and wanted not in names:
        raise InputError(f"{flag(setting)}: {quoted(wanted)} is the target. Name another column.")
    return names
