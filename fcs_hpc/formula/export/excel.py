"""Formulas as a spreadsheet's.

A spreadsheet has an error where IEEE arithmetic has infinity, so it cannot tell that a / (b / 0)
is 0. A formula that may pass through infinity is therefore also worked out a cell at a time, with
a huge number standing for it.
"""

from collections.abc import Callable, Sequence

from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.tree import Formula

INFINITY = "9E+307"
"""Excel takes no typed number beyond 9.99E+307."""
REACH_INFINITY = frozenset({"div", "exp", "ln", "pow"})
LONGEST = 2000
"""Characters of a part of a formula. Excel allows 8,192 in a cell."""

NewCell = Callable[[str], str]
"""Puts a formula in a cell of its own, and returns that cell's address."""


def formula_excel(formula: Formula, cells: Sequence[str], fallback: str, new_cell: NewCell) -> str:
    """`cells` are the inputs' addresses, and `fallback` is for a value that is not finite."""

    def plain(name: str, *operands: str) -> str:
        text = operator_named(name).excel.format(a=operands[0], b=operands[-1])
        return new_cell(text) if len(text) > LONGEST else text

    def step(name: str, *operands: str) -> str:
        limit = operator_named(name).excel_limit.format(a=operands[0], b=operands[-1], inf=INFINITY)
        finite = ",".join(f"ABS({one})<{INFINITY}" for one in operands)
        return new_cell(f"IF(AND({finite}),IFERROR({plain(name, *operands)},{limit}),{limit})")

    if REACH_INFINITY.intersection(formula.nodes):
        last = formula.fold(cells.__getitem__, excel_number, step)
        fallback = f"IFERROR(IF(ABS({last})<{INFINITY},{last},NA()),{fallback})"
    return f"IFERROR({formula.fold(cells.__getitem__, excel_number, plain)},{fallback})"


def excel_number(value: float) -> str:
    text = repr(value).upper().removesuffix(".0")
    return f"({text})" if text.startswith("-") else text
