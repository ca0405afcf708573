"""Fits the tables of levels to given formulas and a linear model on them.

A step of Gauss-Newton on one table at a time alternates with one on the other numbers.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from fcs_hpc.construction.levels.factors import Factor
from fcs_hpc.construction.levels.shrinkage import TINY, Evidence
from fcs_hpc.formula import Formula
from fcs_hpc.formula.values import evaluate
from fcs_hpc.losses.base import Expansion, Loss
from fcs_hpc.types import Floats, Integers

MOST_SWEEPS, MOST_LINEAR_STEPS, HALVINGS, PROJECTIONS = 12, 6, 5, 3
CONVERGED = 0.2
"""A change of the loss, in variances of a row."""
DIFFERENCE = 2.0**-20
DAMPING, CONSTANTS_DAMPING = 1e-4, 1e-6
"""It holds a number that the tables could stand in for, and so keeps their scale."""
LEAST_DAMPING = 1e-12


class Rows(NamedTuple):
    """What tables are fitted on."""

    inputs: Floats
    target: Floats
    """Scaled, or the classes' numbers."""
    classes: int
    weights: Floats
    positions: Integers
    """In the dataset."""


class Backfit:
    """`tables` goes by the levels' positions among the inputs, which follow those of `rows`."""

    def __init__(
        self,
        loss: Loss,
        rows: Rows,
        formulas: Sequence[Formula],
        factors: Mapping[int, Factor],
        tables: Mapping[int, Floats],
    ) -> None:
        used = sorted({j for formula in formulas for j in formula.columns})
        self._place = {j: at for at, j in enumerate(used)}
        self._formulas = [formula.renumber(self._place) for formula in formulas]
        self._loss, self._factors, self._weights = loss, factors, rows.weights
        self.tables = {j: tables[j] for j in used if j in factors}
        self._slots = {j: factors[j].slots[rows.positions] for j in self.tables}
        self._inputs = np.array(
            [tables[j][self._slots[j]] if j in factors else rows.inputs[:, j] for j in used]
        )
        responses, weights = loss.as_least_squares(rows.target, rows.classes)
        self._observed = responses if rows.classes else rows.target[None]
        values = evaluate(self._formulas, self._inputs.T).T
        self._centres = values.mean(axis=1)
        self._widths = np.maximum(np.ptp(values, axis=1), TINY)
        self._features = np.vstack([np.ones(len(weights)), self._standard(values, slice(None))])
        self._coefficients = _solved(self._features, responses, (weights * rows.weights)[None])
        self._state = self._expansion(self._features)
        for _ in range(MOST_LINEAR_STEPS):
            before = self.loss
            self._step_coefficients()
            if self._has_converged(before):
                break

    @property
    def loss(self) -> float:
        """Twice the negative log-likelihood, times `noise`."""
        return float(np.nan_to_num(self._state.losses.sum(), nan=np.inf))

    @property
    def noise(self) -> float:
        return float((self._state.weights * self._state.residuals**2).mean())

    @property
    def formulas(self) -> list[Formula]:
        return [formula.renumber(dict(enumerate(self._place))) for formula in self._formulas]

    def fit(self, free: int = 0) -> Self:
        """Return a fit of the tables, the coefficients and the last `free` formulas' constants."""
        best, count = self, len(self._formulas)
        constants = [
            (k, at)
            for k in range(count - free, count)
            for at, node in enumerate(self._formulas[k].nodes)
            if isinstance(node, float) and len(self._observed) == 1
        ]
        for _ in range(MOST_SWEEPS):
            trial = best._at(slice(None))
            trial._step_beside_tables(constants)
            trial._sweep()
            if constants and not trial.loss <= best.loss + best._slack:
                constants = []
                continue
            best, before = trial, best.loss
            if best._has_converged(before):
                break
        return best

    def tables_on(self, rows: Integers) -> dict[int, Floats]:
        """Fitted to these rows alone, from values that know nothing. Their means stay."""
        part = self._at(rows)
        for j, table in self.tables.items():
            flat = np.full(len(table), self._inputs[self._place[j]].mean())
            part._features, part.tables[j] = part._with(j, flat), flat
        part._state = part._expansion(part._features)
        for _ in range(MOST_SWEEPS):
            before = part.loss
            part._sweep()
            if part._has_converged(before):
                break
        # One table can make up for another's shift, which a search would take for a signal.
        return {j: t + (self.tables[j] - t)[part._slots[j]].mean() for j, t in part.tables.items()}

    def evidence(self, slots: Integers, size: int, k: int, operator: str) -> Evidence:
        """For a new table that formula k would "add", or "mul" by."""
        slopes = self._coefficients[:, 1 + k, None] / self._widths[k]
        if operator == "mul":
            slopes = slopes * (self._features[1 + k] * self._widths[k] + self._centres[k])
        return Evidence.of(slots, size, slopes, self._state.residuals, self._state.weights)

    def loss_with(self, j: int, table: Floats) -> float:
        loss = float(self._expansion(self._with(j, table)).losses.sum())
        self._with(j, self.tables[j])
        return loss

    def _at(self, rows: Integers | slice) -> Self:
        """A copy. Unless it has all rows, its state is still to be computed."""
        part = copy(self)
        part._weights, part._observed = self._weights[rows], self._observed[:, rows]
        part._slots = {j: slots[rows] for j, slots in self._slots.items()}
        part._inputs, part._features = self._inputs[:, rows].copy(), self._features[:, rows]
        part.tables, part._formulas = dict(self.tables), list(self._formulas)
        return part

    @property
    def _slack(self) -> float:
        """Shrinking costs some fit."""
        return sum(map(len, self.tables.values())) * self.noise

    def _sweep(self) -> None:
        for j in self.tables:
            self._step_table(j)

    def _has_converged(self, before: float) -> bool:
        return not abs(before - self.loss) > CONVERGED * self.noise

    def _standard(self, values: Floats, which: slice | list[int]) -> Floats:
        return np.asarray((values - self._centres[which, None]) / self._widths[which, None])

    def _with(self, j: int, table: Floats) -> Floats:
        """Put this table in the inputs, and return the features."""
        self._inputs[self._place[j]], features = table[self._slots[j]], self._features.copy()
        changed = [k for k, one in enumerate(self._formulas) if self._place[j] in one.columns]
        values = evaluate([self._formulas[k] for k in changed], self._inputs.T).T
        features[1:][changed] = self._standard(values, changed)
        return features

    def _expansion(self, features: Floats) -> Expansion:
        scores = _combined(self._coefficients, features)
        losses, residuals, weights = self._loss.expansion(self._observed, scores)
        return Expansion(losses * self._weights, residuals, weights * self._weights)

    def _slopes(self, j: int) -> Floats:
        """Of the scores by a level's value, by a forward difference."""
        table = self.tables[j]
        difference = DIFFERENCE * (float(np.ptp(table)) or abs(float(table[0])) or 1.0)
        change = self._with(j, table + difference) - self._features
        self._inputs[self._place[j]] = table[self._slots[j]]
        return _combined(self._coefficients, change) / difference

    def _step_table(self, j: int) -> None:
        table, (_, residuals, weights) = self.tables[j], self._state
        found = Evidence.of(self._slots[j], len(table), self._slopes(j), residuals, weights)
        most = self.loss + 2 * len(table) * found.noise
        for halving in range(HALVINGS):
            new = found.shrunk(table + found.steps / 2**halving, self._factors[j].item.ranked)
            state = self._expansion(features := self._with(j, new))
            if state.losses.sum() <= most:
                self.tables[j], self._features, self._state = new, features, state
                return
        self._inputs[self._place[j]] = table[self._slots[j]]

    def _step_beside_tables(self, constants: list[tuple[int, int]]) -> None:
        """It goes by what the tables leave, and counts on them to follow (Frisch-Waugh-Lovell)."""
        (_, residuals, weights), count = self._state, len(self._features)
        slopes, steps = {j: self._slopes(j) for j in self.tables}, []
        columns = np.vstack([self._features, *(self._constant_slopes(*at) for at in constants)])
        dampings = np.where(np.arange(len(columns)) < count, DAMPING, CONSTANTS_DAMPING)
        for r, own in enumerate(weights):
            both = np.vstack([columns, residuals[r]])
            left = self._left_by_tables(both, {j: one[r] for j, one in slopes.items()}, own)
            damping = dampings * (own * columns * columns).sum(axis=1)
            steps.append(_solved(left[:-1], left[-1:], own[None], damping)[0])
        if not np.isfinite(steps).all():
            return
        self._coefficients = self._coefficients + np.array(steps)[:, :count]
        for (k, at), step in zip(constants, steps[0][count:].tolist(), strict=True):
            self._formulas[k] = _moved(self._formulas[k], at, step)
        if constants:
            values = self._standard(evaluate(self._formulas, self._inputs.T).T, slice(None))
            self._features = np.vstack([self._features[0], values])
        self._state = self._expansion(self._features)

    def _constant_slopes(self, k: int, at: int) -> Floats:
        difference = DIFFERENCE * (abs(float(self._formulas[k].nodes[at])) or 1.0)
        moved = evaluate([_moved(self._formulas[k], at, difference)], self._inputs.T).T
        change = self._standard(moved, [k])[0] - self._features[1 + k]
        return np.asarray(self._coefficients[0, 1 + k] * change / difference)

    def _step_coefficients(self) -> None:
        _, residuals, weights = self._state
        start, most = self._coefficients, self.loss
        step = _solved(self._features, residuals, weights)
        for share in (*(0.5**halving for halving in range(HALVINGS)), 0):
            self._coefficients = start + share * step
            self._state = self._expansion(self._features)
            if self.loss <= most:
                return

    def _left_by_tables(
        self, columns: Floats, slopes: dict[int, Floats], weights: Floats
    ) -> Floats:
        for j, slope in [*slopes.items()] * min(len(slopes), PROJECTIONS):
            slots, weighted = self._slots[j], weights * slope
            masses = np.maximum(np.bincount(slots, weighted * slope), TINY)
            for column in columns:
                column -= (np.bincount(slots, weighted * column) / masses)[slots] * slope
        return columns


def _moved(formula: Formula, at: int, step: float) -> Formula:
    nodes = formula.nodes
    return replace(formula, nodes=(*nodes[:at], float(nodes[at]) + step, *nodes[at + 1 :]))


def _combined(coefficients: Floats, features: Floats) -> Floats:
    return np.asarray((coefficients[:, :, None] * features).sum(axis=1))


def _solved(
    columns: Floats, aims: Floats, weights: Floats, damping: Floats | None = None
) -> Floats:
    """Least squares for each row of `aims`, by Gauss-Jordan on the normal equations."""
    solutions, count = [], len(columns)
    for aim, own in zip(aims, np.broadcast_to(weights, aims.shape), strict=True):
        both = np.vstack([columns, aim])
        system = np.array([(both * (own * column)).sum(axis=1) for column in columns])
        extra = LEAST_DAMPING * system.diagonal() if damping is None else damping
        system[range(count), range(count)] += extra + TINY
        for at in range(count):
            pivot = system[at] / system[at, at]
            system -= system[:, at, None] * pivot
            system[at] = pivot
        solutions.append(system[:, -1])
    return np.array(solutions)
