"""Formulas as SymPy expressions, built unevaluated so that x / (y - y) stays what it is."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fcs_hpc.errors import require
from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import input_name
from fcs_hpc.table import Input


class _Unevaluated:
    def __getattr__(self, name: str) -> Any:
        return partial(getattr(require("sympy", "sympy"), name), evaluate=False)


def formula_sympy(formula: Formula, inputs: Sequence[Input]) -> Any:
    sympy = require("sympy", "sympy")
    return formula.fold(
        lambda position: sympy.Symbol(input_name(inputs[position])),
        lambda value: sympy.Float(repr(value)),
        lambda name, *operands: operator_named(name).sympy(_Unevaluated(), *operands),
    )
