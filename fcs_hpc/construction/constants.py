"""Fits the constants of a tree that annealing has found, with the fitter of the terms."""

from collections.abc import Sequence

import numpy as np

from fcs_hpc.construction.problem import Problem
from fcs_hpc.formula import Formula
from fcs_hpc.formula.parse import Template
from fcs_hpc.terms.columns import Columns
from fcs_hpc.terms.fitting import Model, Rows
from fcs_hpc.terms.form import Free, formula_of, given
from fcs_hpc.terms.islands import Island, scaling

MOST_ROWS = 2_000


class ConstantFitter:
    def __init__(self, problem: Problem) -> None:
        training, family = problem.training, problem.family
        chosen = np.arange(0, len(training.target), -(-len(training.target) // MOST_ROWS))
        origin, unit = scaling(Island(family), training.target)
        columns, bins = Columns.of(training.inputs[:, :0], (), (), ())
        arrays = training.inputs.T, bins, (training.target - origin) / unit
        self._rows = Rows(columns, *arrays, training.response.unit_weights, family, chosen)
        self._others = [*problem.kept, *problem.fixed]

    def last_of(self, formulas: Sequence[Formula]) -> Formula:
        """Return the last formula with its constants fitted beside the others."""
        *others, last = (*self._others, *formulas)
        places, rows = tuple(last.constants), self._rows
        numbers = (Free(float(last.nodes[own[0]]), -np.inf, np.inf) for own in places)
        factors = (
            *(given(Template(one, ())) for one in others),
            given(Template(last, places), numbers),
        )
        model = Model(tuple((one,) for one in factors), rows.null.levels, rows.null.table_ridges)
        fit = rows.fit(model, rows.null, ridges=np.zeros(len(factors)), exactly=True)
        return formula_of(fit.terms[-1]) if fit else last
