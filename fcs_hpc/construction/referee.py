"""Decides whether formulas, as they are printed, and their final model obey what the user knows.

A linear model is monotone in a column if each of its terms is. So every formula has to be proven
monotone, and its coefficient, fitted on all training rows, has to have the sign that follows.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fcs_hpc._core.audit import Audit
from fcs_hpc._core.evaluator import pack_table
from fcs_hpc._core.rules import Rules, dimension
from fcs_hpc.construction.knowing import constraints_of
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.split import Split
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import join_programs, split_nodes, subtree_ends
from fcs_hpc.formula.values import evaluate
from fcs_hpc.knowledge.units import Units
from fcs_hpc.learners.model import Model
from fcs_hpc.model import Linear
from fcs_hpc.wording import flag, listed, quoted

ROUNDING = 1e-9
"""A required column's influence has to pass it. A fitted weight may well be small."""


class Referee:
    """A `fault` is a message, or None if all is well. A set includes its fixed formulas."""

    def __init__(self, split: Split, units: Units | None, is_exact: bool) -> None:
        """If the fit `is_exact`, a required column may have a weight of 0."""
        training, inputs = split.training(), split.encoding.inputs
        problem = Problem(training, split.settings, split.config, inputs, units)
        self._constraints = constraints_of(problem, split.dataset)
        self._problem = replace(problem, constraints=self._constraints)
        self._split, self._rules, self._is_exact = split, self._constraints.rules(), is_exact

    def allows(self, formulas: Sequence[Formula]) -> bool:
        return self.fault(formulas) is None

    def fault(self, formulas: Sequence[Formula]) -> str | None:
        for formula in formulas:
            if fault := _fault_of(self._problem, self._rules, formula):
                return fault
        if unused := self._absent(formulas) if self._is_exact else self._unused(formulas):
            return (
                f"No model was found that uses {listed(unused)}, as {flag('require')} asks. Raise "
                f"{flag('features')}, {flag('max_nodes')} or {flag('evaluations')}."
            )
        return self._wrong_sign(formulas)

    def _absent(self, formulas: Sequence[Formula]) -> list[str]:
        """The required columns that stand in no feature."""
        features = (*self._problem.kept, *formulas)
        used = {self._problem.inputs[j].column for one in features for j in one.columns}
        return [name for name in self._constraints.required_names if name not in used]

    def _unused(self, formulas: Sequence[Formula]) -> list[str]:
        """The required columns on which no feature depends."""
        names = self._constraints.required_names
        if not names or not formulas:
            return [] if self._problem.kept else list(names)
        return [names[k] for k in self._audit.unused(join_programs(formulas))]

    def without_effect(self, formulas: Sequence[Formula]) -> list[str]:
        """The required columns that stand only in features whose coefficients print as 0."""
        names = self._constraints.required_names
        if not names or self._split.config.learner.link is None:
            return []
        features = [*self._problem.kept, *formulas]
        counting = np.flatnonzero(self._fitted(features).rounded().slopes.any(axis=0))
        used = {self._problem.inputs[j].column for k in counting for j in features[k].columns}
        unused = self._unused(formulas)
        return [name for name in names if name not in used or name in unused]

    @cached_property
    def _audit(self) -> Audit:
        problem = self._problem
        ones, kept = np.ones(len(problem.training.target)), [one.program() for one in problem.kept]
        rows = pack_table(problem.training.inputs), ones, ones
        return self._constraints.audit(*rows, kept, problem.settings.most_features, ROUNDING)

    def _wrong_sign(self, formulas: Sequence[Formula]) -> str | None:
        if not self._problem.settings.monotone or not formulas:
            return None
        features = [*self._problem.kept, *formulas]
        signs = [self._rules.sign(one.program()) for one in features]
        slopes = self._fitted(features).slopes[0] if set(signs) != {0} else np.zeros(len(signs))
        for formula, sign, slope in zip(features, signs, slopes, strict=True):
            if sign is None or not sign * slope >= 0:
                return (
                    f"The rows contradict {_directions_in(self._problem, formula)}: in the fitted "
                    f"model, the term {quoted(self._problem.text(formula))} goes the other way. "
                    "Check the direction, or do without that term."
                )
        return None

    def _fitted(self, features: Sequence[Formula]) -> Linear:
        split, rows = self._split, self._split.train_rows
        columns = evaluate(features, self._problem.training.inputs)
        response = split.response.take(rows)
        columns[:, ~np.isfinite(columns).all(axis=0)] = 0
        model = Model.fitted(split.config, columns, response, split.settings.seed)
        return Linear.of(model, columns, response.labelled)


def check_given(problem: Problem, formula: Formula) -> None:
    """Refuse a formula of the user's that contradicts the units or cannot keep a direction."""
    if problem.constraints and (fault := _fault_of(problem, problem.constraints.rules(), formula)):
        raise InputError(f"{fault} Change it, or leave it out.")


def _fault_of(problem: Problem, rules: Rules, formula: Formula) -> str | None:
    assert problem.constraints is not None
    program, text, units = formula.program(), problem.text, problem.units
    if units and (at := dimension(program, problem.constraints.dimensions)[1]) is not None:
        part = replace(formula, nodes=formula.nodes[at : subtree_ends(formula.nodes)[at]])
        operands = (
            units.text(units.of_formula(one, problem.inputs)) for one in split_nodes(part.nodes[1:])
        )
        return (
            f"The formula {quoted(text(formula))} contradicts {flag('units')}: "
            f"{quoted(text(part))} is taken of {' and '.join(operands)}, where a sum or a "
            "comparison needs like quantities, a function needs a pure number, and a constant "
            "is a pure number."
        )
    if rules.sign(program) is None:
        return (
            f"The formula {quoted(text(formula))} cannot be proven to keep to "
            f"{_directions_in(problem, formula)} over the training ranges."
        )
    return None


def _directions_in(problem: Problem, formula: Formula) -> str:
    assert problem.constraints is not None
    directions = problem.constraints.directions
    names = dict.fromkeys(problem.inputs[j].column for j in formula.columns if directions[j])
    return f"{flag('monotone')} for {listed([*names])}"
