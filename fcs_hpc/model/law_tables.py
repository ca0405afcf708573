"""The tables of a law's constants, which the terminal and the page share."""

from collections.abc import Iterator, Sequence

from fcs_hpc.formula.text import name_text
from fcs_hpc.laws.constants import to_error
from fcs_hpc.model.equation import label_text, number_text
from fcs_hpc.model.term_table import error_text
from fcs_hpc.table import Input
from fcs_hpc.types import Constant

EXACT = 1e-7
"""A share of a number, below which its error is that of arithmetic."""


def constant_tables(
    constants: Sequence[Constant], levels: Sequence[Input]
) -> Iterator[list[list[str]]]:
    """Yield one for the shared constants, and one with a row for each group, header first."""
    left = {one.name: one for one in constants}
    own = [[left.pop(f"{item.name}[{name}]") for name in item.categories] for item in levels]
    if left:
        rows = ([name_text(one.name), *_texts(one)] for one in left.values())
        yield [["constant", "value", "std. error"], *rows]
    if levels:
        columns = [[name_text(levels[0].column), *map(label_text, levels[0].categories), "(new)"]]
        for item, found in zip(levels, own, strict=True):
            values, errors = zip(*map(_texts, found), strict=True)
            columns.append([name_text(item.name), *values, f"{item.other:.4g}"])
            columns.append(["std. error", *errors, ""])
        yield [*map(list, zip(*columns, strict=True))]


def _texts(constant: Constant) -> tuple[str, str]:
    """The value ends where the second digit of its error does, and has at least two."""
    step = max(EXACT * abs(constant.value), min(constant.standard_error, abs(constant.value)) / 10)
    return number_text(to_error(constant.value, step)), error_text(constant.standard_error)
