"""The tables of all levels, as fitted on the training rows and on those of each fold."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fcs_hpc.construction.levels.backfitting import Backfit, Rows
from fcs_hpc.construction.levels.factors import Factor, factors_of
from fcs_hpc.construction.levels.shrinkage import Evidence
from fcs_hpc.construction.levels.starting import Start
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.split import Split, Training
from fcs_hpc.formula import Formula
from fcs_hpc.formula.domain import widened_ranges
from fcs_hpc.losses import Loss
from fcs_hpc.table.weights import with_mean_one
from fcs_hpc.types import Floats, Integers

MOST_ROWS, MOST_FOLDS = 50_000, 10
"""Of more rows a sample is fitted on, and more folds are joined."""
FLATTENED = 0.01
DIGITS = 4
"""Of a table's range."""


@dataclass(frozen=True, eq=False)
class Levels:
    """Its mappings go by the levels' positions among a search's inputs, of which they are last."""

    loss: Loss
    rows: Rows
    parts: Sequence[Integers]
    """Positions among `rows`: all of them, and then those that each fold trains on."""
    part_of: Integers
    """For each row of the dataset, the part that a search has its values from."""
    factors: Mapping[int, Factor]
    tables: Mapping[int, Floats]
    """A row for each part."""

    @classmethod
    def started(cls, split: Split, training: Training) -> Self | None:
        found = factors_of(split) if split.settings.protocol.interprets else ()
        if not (factors := dict(enumerate(found, training.inputs.shape[1]))):
            return None
        count, weights = len(training.target), training.response.fitting_weights
        chosen = np.sort(np.random.RandomState(0).permutation(count)[:MOST_ROWS])
        rows = Rows(
            training.inputs if len(chosen) == count else training.inputs[chosen],
            split.config.scaled_target(training.target)[chosen],
            len(training.labels),
            np.ones(len(chosen)) if weights is None else with_mean_one(weights[chosen]),
            training.rows[chosen],
        )
        parts, part_of = _parts(training, chosen, len(split.inputs))
        numeric = [item.kind == "number" or item.part == "trend" for item in split.encoding.inputs]
        levels = cls(split.config.loss, rows, parts, part_of, factors, {})
        with np.errstate(all="ignore"):
            return levels.with_tables(levels._starting_tables(rows.inputs[:, numeric]))

    def _starting_tables(self, numbers: Floats) -> dict[int, Floats]:
        """Around 1, in one unit, so that they can be added or multiplied.

        Of several classes, a level starts from the one that it says most about.
        """
        responses, weights = self.loss.as_least_squares(self.rows.target, self.rows.classes)
        weights = weights * self.rows.weights
        tables: dict[int, Floats] = {}
        slots = {j: factor.slots[self.rows.positions] for j, factor in self.factors.items()}

        def excess(j: int, aim: Floats) -> float:
            found = Evidence.of(slots[j], 0, np.ones((1, 1)), aim[None], weights[None])
            return found.excess(found.steps)

        best = {j: np.argmax([excess(j, one) for one in responses]) for j in slots}
        for r in set(best.values()):
            own = [j for j in slots if best[j] == r]
            factors, start = [self.factors[j] for j in own], Start(numbers, responses[r], weights)
            tables |= zip(
                own, start.tables(factors, [slots[j] for j in own], self.parts), strict=True
            )
        return {j: 1 + np.nan_to_num(table) for j, table in tables.items()}

    def with_tables(self, tables: Mapping[int, Floats], digits: int = DIGITS) -> Self:
        """The values that a result would print are rounded to so many digits."""
        finite = {j: table for j, table in tables.items() if np.isfinite(np.ptp(table))}
        tables = {j: np.vstack([rounded(t[0], digits), t[1:]]) for j, t in finite.items()}
        return replace(self, tables={**self.tables, **tables})

    def used_in(self, formulas: Sequence[Formula]) -> list[int]:
        return sorted({j for one in formulas for j in one.columns if j in self.factors})

    def has_flattened(self, earlier: Levels) -> bool:
        """Whether a table has become nearly constant, and left its work to a huge coefficient."""

        def spread(table: Floats) -> float:
            return float(np.ptp(table[0]) / (np.abs(table[0]).max() or 1))

        pairs = ((spread(self.tables[j]), spread(earlier.tables[j])) for j in self.tables)
        return any(new < FLATTENED * old for new, old in pairs)

    def backfit(self, formulas: Sequence[Formula], tables: Mapping[int, Floats]) -> Backfit:
        """On all rows, from these values, and else from its own."""
        tables = {**{j: table[0] for j, table in self.tables.items()}, **tables}
        return Backfit(self.loss, self.rows, formulas, self.factors, tables)

    def in_all_parts(self, fitted: Backfit) -> dict[int, Floats]:
        fits = [fitted.tables, *map(fitted.tables_on, self.parts[1:])]
        return {j: np.array([tables[j] for tables in fits]) for j in fitted.tables}

    def offered(self, problem: Problem) -> Problem:
        """The problem with these levels as its last inputs. No row has had a part in its value."""
        training, first = problem.training, min(self.factors)
        parts, columns, bounds = self.part_of[training.rows], [], []
        for j, factor in self.factors.items():
            columns.append(self.tables[j][parts, factor.slots[training.rows]])
            bounds.append(widened_ranges(np.append(columns[-1], self.tables[j][0])[:, None]))
        assert training.ranges is not None
        training = replace(
            training,
            inputs=np.column_stack([training.inputs[:, :first], *columns]),
            ranges=np.vstack([training.ranges[:first], *bounds]),
        )
        items = (factor.input(self.tables[j][0]) for j, factor in self.factors.items())
        return replace(problem, training=training, inputs=(*problem.inputs[:first], *items))


def rounded(table: Floats, digits: int) -> Floats:
    """To so many digits of its range."""
    decimals = digits - 1 - math.floor(math.log10(np.ptp(table) or abs(table[0]) or 1))
    return np.array([round(value, decimals) + 0.0 for value in table.tolist()])


def _parts(training: Training, chosen: Integers, rows: int) -> tuple[list[Integers], Integers]:
    """A row that no fold validates, such as the earliest, has the first fold's values."""
    parts: list[Integers] = [np.arange(len(chosen))]
    part_of, free = np.ones(rows, np.intp), np.ones(len(training.target), bool)
    for group in np.array_split(np.arange(count := len(training.folds)), min(count, MOST_FOLDS)):
        trains, validates = np.zeros((2, len(free)), bool)
        trains[training.folds[group[0]][0]] = True
        validates[np.concatenate([training.folds[fold][1] for fold in group])] = True
        part_of[training.rows[validates & free]] = len(parts)
        free &= ~validates
        own = np.flatnonzero((trains & ~validates)[chosen])
        # Folds that validate on their own training rows have asked for that.
        parts.append(own if len(own) else parts[0])
    return parts, part_of
