"""Formulas as a Python module that needs NumPy alone."""

import inspect
import re
from collections.abc import Sequence

from fcs_hpc.formula.export import standalone
from fcs_hpc.formula.export.python_inputs import helper_source, input_lines, reserved, variable
from fcs_hpc.formula.operators import OPERATORS
from fcs_hpc.formula.text import formula_text
from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.reading.frames import unique_names
from fcs_hpc.reading.numerals import GAPS, GAPS_AMONG_NUMBERS
from fcs_hpc.table import Input

FROM_NUMPY = {
    one.name: one.call
    for one in OPERATORS
    if one.call and not one.python and one.call not in ("abs", "plog")
}
TITLE = "Features constructed by fcs-hpc. Call transform(table)."
HEADING = '''
The table is a pandas DataFrame, or a dict from column names to values.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy import {}
'''
RESERVED = ("np", "table", "columns", "number", "indicator", "code", "finite", "by_name")
"""The names that the module's `transform` uses besides the formulas' own functions."""
_CONSTANT = re.compile(r"(?<![\w.])\d+(\.\d+(e[+-]\d+)?|e[+-]\d+)")


def python_module(features: FeatureSet, title: str = TITLE, more: Sequence[str] = ()) -> str:
    """`more` is lines of code, to stand before `transform`."""
    inputs, layout = features.encoding.inputs, features.encoding.layout
    kept = range(len(features.kept))
    used = sorted({*kept, *(column for formula in features.formulas for column in formula.columns)})
    # What version 1.0 lacked comes only where it is used, so that its exports stay as they were.
    nodes = {node for formula in features.formulas for node in formula.nodes}
    imported = {"exp", "inf", "sqrt", *(call for name, call in FROM_NUMPY.items() if name in nodes)}
    called = sorted(imported - {"inf"} | ({"above"} if "threshold" in nodes else set()))
    taken = [*RESERVED, *called, *(f"f{k}" for k in range(1, len(features.formulas) + 1))]
    taken += reserved(features.used_inputs)
    wanted = [*taken, *(variable(inputs[position]) for position in used)]
    variables = dict(zip(used, unique_names(wanted)[len(taken) :], strict=True))
    renamed = [Input(variables.get(position, "")) for position in range(len(inputs))]
    assignments = input_lines(features.encoding, variables)
    lines = [
        "def transform(table):",
        '    """Return a matrix with one row for each of the table\'s, and the columns NAMES."""',
        "    columns = by_name(table)",
        *(f"    {line}" for line in assignments),
        '    with np.errstate(all="ignore"):',
        *(
            f"        f{k} = {_expression(formula, renamed)}"
            for k, formula in enumerate(features.formulas, 1)
        ),
    ]
    outputs = [variables[position] for position in kept]
    outputs += [f"finite(f{k}, {value!r})" for k, value in enumerate(features.fallbacks, 1)]
    lines.append(f"    return np.column_stack([{', '.join(outputs)}])")
    constants = [
        f"NAMES = {features.output_names!r}",
        f"GAPS = {sorted(GAPS.union(layout.missing))!r}",
        f"GAPS_AMONG_NUMBERS = {sorted(GAPS_AMONG_NUMBERS)!r}",
        f"GAP_NUMBERS = {layout.gap_numbers!r}",
    ]
    helpers = inspect.getsource(standalone)
    helpers = helpers[helpers.index("def plog(") :] + helper_source(assignments)
    if "above" not in called:
        helpers = helpers.replace(inspect.getsource(standalone.above) + "\n\n", "")
    heading = HEADING.format(", ".join(sorted(imported)))
    return "\n".join([f'"""{title}', heading, *constants, *more, "", "", *lines, "", "", helpers])


def _expression(formula: Formula, inputs: list[Input]) -> str:
    text = formula_text(formula, inputs, python=True)
    return _CONSTANT.sub(r"np.float64(\g<0>)", text) if _may_raise(formula) else text


def _may_raise(formula: Formula) -> bool:
    """Python's own floats raise an error where they overflow in a square, or divide by zero."""

    def combine(operator: str, *operands: tuple[bool, bool]) -> tuple[bool, bool]:
        constant, raises = zip(*operands, strict=True)
        risky = (
            all(constant) if operator == "div" else operator in ("square", "aq") and constant[-1]
        )
        return all(constant), any(raises) or risky

    return formula.fold(lambda _: (False, False), lambda _: (True, False), combine)[1]
