"""Formulas as SymPy expressions, built unevaluated so that x / (y - y) stays what it is."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fcs_hpc.errors import require
from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import input_name
from fcs_hpc.table import Input

LEAST_FLOAT = 100
"""A neat formula's whole numbers below it are exact, so that SymPy can simplify with them."""


class _Unevaluated:
    def __getattr__(self, name: str) -> Any:
        return partial(getattr(require("sympy", "sympy"), name), evaluate=False)


def formula_sympy(formula: Formula, inputs: Sequence[Input]) -> Any:
    sympy = require("sympy", "sympy")

    def constant(value: float) -> Any:
        is_whole = formula.neat and value.is_integer() and abs(value) < LEAST_FLOAT
        return sympy.Integer(value) if is_whole else sympy.Float(repr(value))

    return formula.fold(
        lambda position: sympy.Symbol(input_name(inputs[position])),
        constant,
        lambda name, *operands: operator_named(name).sympy(_Unevaluated(), *operands),
    )
