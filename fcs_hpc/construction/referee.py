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
from fcs_hpc._core.rules import dimension
from fcs_hpc.construction.knowing import constraints_of
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.split import Split
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import join_programs, split_nodes, subtree_ends
from fcs_hpc.formula.values import evaluate
from fcs_hpc.knowledge.constraints import LEAST_INFLUENCE
from fcs_hpc.knowledge.units import Units
from fcs_hpc.learners.model import Model
from fcs_hpc.model import Linear
from fcs_hpc.wording import flag, listed, quoted

LENIENCE = 0.1
"""Of the influence that a search asks of a required column. That search may have had other rows."""


class Referee:
    """A `fault` is a message, or None if all is well. A set includes its fixed formulas."""

    def __init__(self, split: Split, units: Units | None) -> None:
        training, inputs = split.training(), split.encoding.inputs
        self._problem = Problem(training, split.settings, split.config, inputs, units)
        self._constraints = constraints_of(self._problem, split.dataset)
        self._split, self._rules = split, self._constraints.rules()

    def allows(self, formulas: Sequence[Formula]) -> bool:
        return self.fault(formulas) is None

    def check_given(self, formula: Formula) -> None:
        if fault := self._fault_of(formula):
            raise InputError(f"{fault} Change it, or leave it out.")

    def fault(self, formulas: Sequence[Formula]) -> str | None:
        for formula in formulas:
            if fault := self._fault_of(formula):
                return fault
        if unused := self.unused(formulas):
            return (
                f"No model was found that uses {listed(unused)}, as {flag('require')} asks. Raise "
                f"{flag('features')}, {flag('max_nodes')} or {flag('evaluations')}."
            )
        return self._wrong_sign(formulas)

    def unused(self, formulas: Sequence[Formula]) -> list[str]:
        """Of the required columns."""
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
        return [name for name in names if name not in used]

    @cached_property
    def _audit(self) -> Audit:
        problem = self._problem
        ones, kept = np.ones(len(problem.training.target)), [one.program() for one in problem.kept]
        rows, influence = (
            (pack_table(problem.training.inputs), ones, ones),
            LENIENCE * LEAST_INFLUENCE,
        )
        return self._constraints.audit(*rows, kept, problem.settings.most_features, influence)

    def _fault_of(self, formula: Formula) -> str | None:
        program, constraints, text = formula.program(), self._constraints, self._problem.text
        if (at := dimension(program, constraints.dimensions)[1]) is not None:
            units, inputs = self._problem.units, self._problem.inputs
            assert units is not None
            part = replace(formula, nodes=formula.nodes[at : subtree_ends(formula.nodes)[at]])
            operands = (
                units.text(units.of_formula(one, inputs)) for one in split_nodes(part.nodes[1:])
            )
            return (
                f"The formula {quoted(text(formula))} contradicts {flag('units')}: "
                f"{quoted(text(part))} is taken of {' and '.join(operands)}, where a sum or a "
                "comparison needs like quantities, a function needs a pure number, and a constant "
                "is a pure number."
            )
        if self._rules.sign(program) is None:
            return (
                f"The formula {quoted(text(formula))} cannot be proven to keep to "
                f"{self._directions_in(formula)} over the training ranges."
            )
        return None

    def _wrong_sign(self, formulas: Sequence[Formula]) -> str | None:
        if not self._problem.settings.monotone or not formulas:
            return None
        features = [*self._problem.kept, *formulas]
        signs = [self._rules.sign(one.program()) for one in features]
        slopes = self._fitted(features).slopes[0] if set(signs) != {0} else np.zeros(len(signs))
        for formula, sign, slope in zip(features, signs, slopes, strict=True):
            if sign is None or not sign * slope >= 0:
                return (
                    f"The rows contradict {self._directions_in(formula)}: in the fitted model, the "
                    f"term {quoted(self._problem.text(formula))} goes the other way. Check the "
                    "direction, or do without that term."
                )
        return None

    def _fitted(self, features: Sequence[Formula]) -> Linear:
        split, rows = self._split, self._split.train_rows
        columns, response = (
            evaluate(features, self._problem.training.inputs),
            split.response.take(rows),
        )
        columns[:, ~np.isfinite(columns).all(axis=0)] = 0
        model = Model.fitted(split.config, columns, response, split.settings.seed)
        return Linear.of(model, columns, response.labelled)

    def _directions_in(self, formula: Formula) -> str:
        inputs, directions = self._problem.inputs, self._constraints.directions
        names = dict.fromkeys(inputs[j].column for j in formula.columns if directions[j])
        return f"{flag('monotone')} for {listed([*names])}"
