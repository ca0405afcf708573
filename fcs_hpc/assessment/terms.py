"""The terms of formulas, in a form that can be compared between resamples."""

import json
from dataclasses import dataclass

from fcs_hpc.formula import Formula, formula_text
from fcs_hpc.formula.simplify import terms
from fcs_hpc.formula.text import input_text
from fcs_hpc.table import Encoding


@dataclass(frozen=True)
class Shape:
    key: str
    """The same for terms that differ only in their constants."""
    text: str
    columns: list[str]


def shapes_of(formula: Formula, encoding: Encoding) -> list[Shape]:
    return [_shape(term, encoding) for term in terms(formula) if term.columns]


def _shape(term: Formula, encoding: Encoding) -> Shape:
    inputs = encoding.inputs
    nodes = [
        [input_text(inputs[node])]
        if isinstance(node, int)
        else node
        if isinstance(node, str)
        else 0
        for node in term.nodes
    ]
    columns = dict.fromkeys(inputs[position].column for position in sorted(term.columns))
    return Shape(json.dumps(nodes), formula_text(term, inputs), list(columns))
