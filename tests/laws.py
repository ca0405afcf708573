"""Tables that follow a known law, and what it takes to have recovered one."""

from typing import NamedTuple

import numpy as np

from fcs_hpc.table import dataset_from_arrays
from tests.oracles import evaluate_nodes, evaluate_text

ROWS, IRRELEVANT, NOISE = 500, 10, 0.01


class Law(NamedTuple):
    columns: int
    nodes: int
    """With each square written as a product."""
    terms: tuple[str, ...]
    """The law is their sum, or else the root of it."""


LAWS = {
    "a*b/c": Law(3, 5, ("a*b/c",)),
    "a*b**2 + c*d": Law(4, 9, ("a*b**2", "c*d")),
    "sqrt(a**2 + b**2)": Law(2, 8, ("a**2", "b**2")),
}


def units(law, seed, rescaled):
    exponents = np.random.default_rng([seed, 1]).uniform(-3, 3, LAWS[law].columns + IRRELEVANT)
    return 10 ** (exponents * rescaled)


def law_table(law, seed, rescaled):
    rng, factors = np.random.default_rng(seed), units(law, seed, rescaled)
    columns = rng.uniform(1, 5, (ROWS, len(factors)))
    target = evaluate_text(law, dict(zip("abcd", columns.T, strict=False)))
    target += NOISE * target.std() * rng.normal(size=ROWS)
    return dataset_from_arrays(columns * factors, target, task="regression", drop_gaps=False)


def is_recovered(law, formula, inputs, seed, rescaled):
    """The formula is exactly a weighted sum of the law's terms, with weights within 5% of each
    other. It is no longer than the law, but for one constant that undoes a rescaling."""
    _, nodes, terms = LAWS[law]
    weighted = rescaled and len(terms) > 1
    if formula.size + formula.nodes.count("square") > nodes + 2 * weighted:
        return False
    columns = dict(zip("abcd", (inputs / units(law, seed, rescaled)).T, strict=False))
    values = evaluate_nodes(formula.nodes, inputs) ** (2 if law.startswith("sqrt") else 1)
    design = np.column_stack([evaluate_text(term, columns) for term in terms])
    weights = np.linalg.lstsq(design, values)[0]
    exact = np.allclose(design @ weights, values, rtol=1e-9, atol=0)
    return bool(exact and np.ptp(weights) <= 0.05 * abs(weights.mean()))
