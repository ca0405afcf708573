"""Fits and rounds the constants of trees that annealing has found, as those of terms are."""

from collections.abc import Sequence

import numpy as np

from fcs_hpc.construction.problem import Problem
from fcs_hpc.formula import Formula
from fcs_hpc.formula.parse import Template
from fcs_hpc.terms.columns import Columns
from fcs_hpc.terms.finishing import rounded
from fcs_hpc.terms.fitting import Model, Rows
from fcs_hpc.terms.form import Free, formula_of, given
from fcs_hpc.terms.islands import Island, scaling
from fcs_hpc.terms.limits import Limits

MOST_ROWS, MOST_CONSTANTS = 2_000, 20


class ConstantFitter:
    def __init__(self, problem: Problem) -> None:
        training, family = problem.training, problem.family
        chosen = np.arange(0, len(training.target), -(-len(training.target) // MOST_ROWS))
        origin, unit = scaling(Island(family), training.target)
        columns, bins = Columns.of(training.inputs[:, :0], (), (), ())
        arrays = training.inputs.T, bins, (training.target - origin) / unit
        self._rows = Rows(columns, *arrays, training.response.unit_weights, family, chosen)
        self._others = [Template(one, ()) for one in (*problem.kept, *problem.fixed)]

    def fitted(self, formulas: Sequence[Formula]) -> list[Formula]:
        """Fit all their constants together, beside the kept columns and the fixed formulas."""
        rows, own = self._rows, [Template(one, tuple(one.constants)) for one in formulas]
        if not 0 < sum(len(one.free) for one in own) <= MOST_CONSTANTS:
            return [*formulas]
        terms = tuple(
            (given(one, (Free(value, -np.inf, np.inf) for value in one.values.tolist())),)
            for one in (*self._others, *own)
        )
        model = Model(terms, rows.null.levels, rows.null.table_ridges)
        if not (fit := rows.fit(model, rows.null, ridges=np.zeros(len(terms)), exactly=True)):
            return [*formulas]
        fit = rounded(rows, Limits(most_terms=0, most_nodes=0), fit)
        return [*map(formula_of, fit.terms[len(self._others) :])]
