"""Seeded rows for the fitter, and terms from text."""

import numpy as np

from fcs_hpc._core.evaluator import pack_table
from fcs_hpc.formula.parse import parse_template
from fcs_hpc.table import Input
from fcs_hpc.terms.columns import Categories, Columns
from fcs_hpc.terms.fitting import Family, Model, Rows
from fcs_hpc.terms.form import Free, given

NAMES = "abck"
"""The last is the table."""
LEVELS = 5
SQUARED = Family("squared")


def inputs(rows=301, seed=0):
    """Three numeric columns, the categories of the table, and a stream for the noise."""
    random = np.random.default_rng(seed)
    return random.uniform(0.5, 3, (rows, 3)), random.integers(LEVELS, size=rows), random


def rows_of(X, slots, y, family=SQUARED, weights=None):
    categories = [Categories(slots, (-1,) * LEVELS, True)]
    columns, bins = Columns.of(X, categories, range(4), [False] * 3)
    weights = np.ones(len(y)) if weights is None else weights
    return Rows(columns, pack_table(X), bins, y, weights, family, np.arange(len(y)))


def term(text, *starts):
    template = parse_template(text, [*map(Input, NAMES)], plain=True)
    return (given(template, (Free(start, -np.inf, np.inf) for start in starts)),)


def fitted(rows, *terms, ridge=0.0, table_ridge=0.0):
    """Fit to the end. The search stops a little before."""
    model = Model(terms, np.ones(LEVELS), np.array([table_ridge]))
    fit, ridges = rows.null, np.full(len(terms), ridge)
    for _ in range(8):
        model = fit = rows.fit(model, fit, ridges=ridges, exactly=True)
    return fit


def coefficients(fit):
    """Those of the formulas as they are, for each output: the intercept, and then the slopes."""
    found = fit.solution
    slopes = found.coefficients[:, 1:] * found.scales[1:]
    return np.column_stack([found.coefficients[:, 0] - slopes @ found.centres[1:], slopes])
