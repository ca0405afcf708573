"""Formulas as a Python module that needs NumPy alone."""

import inspect
import re
from collections.abc import Sequence

from fcs_hpc.formula.export import standalone
from fcs_hpc.formula.export.categories import Categories
from fcs_hpc.formula.export.date_formats import DateFormat
from fcs_hpc.formula.export.steps import Language, write_steps
from fcs_hpc.formula.operators import OPERATORS
from fcs_hpc.formula.text import formula_text, name_text
from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.reading import numerals
from fcs_hpc.reading.frames import unique_names
from fcs_hpc.table import Encoding, Input
from fcs_hpc.table.spellings import folded
from fcs_hpc.wording import tidy

FROM_NUMPY = sorted(
    {one.call for one in OPERATORS if one.call and not one.python} - {"abs", "plog"} | {"floor"}
)
GAPS_OF_PANDAS = {*numerals.GAPS, "None", "#NA", "#N/A N/A", "-NaN", "-nan"} - {"?", "NAN", "\\N"}
"""The categories of which read_csv makes NaN."""
TITLE = "Features constructed by fcs-hpc. Call transform(table)."
HEADING = f'''
The table is a pandas DataFrame, or a dict from column names to values.
"""

import unicodedata
from collections.abc import Iterable
from datetime import datetime
from typing import Any

import numpy as np
from numpy import {", ".join(FROM_NUMPY)}
'''
TRANSFORM = '''\
def transform(table):
    """Return a matrix with one row for each of the table's, and the columns NAMES.

    An undefined formula takes its inputs held to their training range, or else is NaN.
    """
    values = work(table)[0]
    return fill(values, work(table, False)[0]) if np.isnan(values).any() else values
'''
RESERVED = {
    *vars(standalone),
    *FROM_NUMPY,
    "unicodedata",
    "abs",
    "table",
    "columns",
    "extrapolate",
    "cautions",
}
_CONSTANT = re.compile(r"(?<![\w.])\d+(\.\d+(e[+-]\d+)?|e[+-]\d+)")


class PythonLanguage(Language):
    """Each expression is a column of a whole table. Nothing is NaN."""

    is_nothing = "np.isnan({})".format
    when = "np.where({}, {}, {})".format
    held = "{0} if extrapolate else {0}.clip({1}, {2})".format

    def __init__(self, encoding: Encoding) -> None:
        self.lines: list[str] = []
        self._gapped, self._taken = encoding.columns_with_gaps, set(RESERVED)

    def step(self, name: str, expression: str) -> str:
        if name_text(name) != name:
            name = re.sub(r"\W+", "_", name.replace("==", "is"), flags=re.A).strip("_")
        name = name if name_text(name) == name and not name.startswith("_") else f"x_{name}"
        variable, count = name, 1
        while variable in self._taken:
            variable = f"{name}_{(count := count + 1)}"
        self._taken.add(variable)
        self.lines.append(f"{variable} = {expression}")
        return variable

    def number(self, column: str, is_duration: bool, gap_numbers: Sequence[float]) -> str:
        return f"number(columns[{column!r}]{f', {gap_numbers!r}' if gap_numbers else ''})"

    def category(self, column: str, categories: Categories) -> str:
        words: dict[object, int] = {
            folded(text): at for text, at in categories.with_other_spellings().items()
        }
        words.update(categories.numbers.items())
        arguments: list[object] = [categories.gap, categories.exact, words]
        if lost := [name for name in categories.names if name in GAPS_OF_PANDAS]:
            arguments.append((lost[0], len(lost) == 1 and column not in self._gapped))
        return f"category(columns[{column!r}], {', '.join(map(repr, arguments))})"

    def moment(self, column: str, form: str) -> str:
        return f"moment(columns[{column!r}], {', '.join(map(repr, DateFormat.of(form)))})"

    def formula(self, formula: Formula, inputs: Sequence[str]) -> str:
        text = formula_text(formula, [*map(Input, inputs)], python=True)
        text = _CONSTANT.sub(r"np.float64(\g<0>)", text) if _may_raise(formula) else text
        return f"finite({text})"

    def either(self, conditions: Sequence[str]) -> str:
        return " | ".join(f"({one})" for one in conditions)

    def pick(self, name: str, position: str, values: Sequence[float]) -> str:
        return f"pick({position}, {list(values)!r})"

    def filled(self, value: str, cell: str, fill: str) -> str:
        return f"fill({value}, {fill})"

    def constant(self, value: float) -> str:
        return repr(value)


def python_module(features: FeatureSet, title: str = TITLE, model: Sequence[str] = ()) -> str:
    """`model` is the lines of code that predict from what `work` returns."""
    language, layout = PythonLanguage(features.encoding), features.encoding.layout
    outputs, cautions = write_steps(features, language, holds=True, cautions=bool(model))
    work = [
        '@np.errstate(all="ignore")',
        "def work(table, extrapolate=True):",
        '    """Return the features, with NaN where undefined, and the rows of each caution."""',
        "    columns = by_name(table)",
        *(f"    {line}" for line in language.lines),
        "    cautions = []",
        *(f"    cautions.append(({text!r}, {rows}))" for text, rows in cautions),
        f"    return np.column_stack([{', '.join(outputs)}]), cautions",
    ]
    constants = [
        f"NAMES = {features.output_names!r}",
        f"MISSING = {list(layout.missing)!r}",
        f"DECIMAL_MARK, ONE_PERCENT = {layout.decimal!r}, {layout.percent!r}",
    ]
    helpers, reader = inspect.getsource(standalone), inspect.getsource(numerals)
    helpers, reader = helpers[helpers.index("def plog(") :], reader[reader.index("\nimport ") :]
    parts = ["\n".join([f'"""{title}', HEADING, *constants, *model, ""]), TRANSFORM]
    naming = map(inspect.getsource, (unique_names, tidy))
    return "\n\n".join([*parts, "\n".join([*work, ""]), *naming, helpers + reader])


def _may_raise(formula: Formula) -> bool:
    """Python's own floats raise an error where they overflow in a square, or divide by zero."""

    def combine(operator: str, *operands: tuple[bool, bool]) -> tuple[bool, bool]:
        constant, raises = zip(*operands, strict=True)
        risky = (
            all(constant) if operator == "div" else operator in ("square", "aq") and constant[-1]
        )
        return all(constant), any(raises) or risky

    return formula.fold(lambda _: (False, False), lambda _: (True, False), combine)[1]
