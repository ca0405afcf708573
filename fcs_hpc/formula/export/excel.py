"""Formulas as a spreadsheet's.

A spreadsheet has an error where IEEE arithmetic has infinity, so it cannot tell that a / (b / 0)
is 0. A formula that may pass through infinity is therefore also worked out a cell at a time, with
a huge number standing for it.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

from fcs_hpc.errors import InputError
from fcs_hpc.formula.export.categories import SPACES, Categories
from fcs_hpc.formula.export.date_formats import DateFormat
from fcs_hpc.formula.export.text_cells import STRETCH, TextLanguage
from fcs_hpc.formula.operators import operator_named
from fcs_hpc.formula.tree import Formula
from fcs_hpc.reading.numerals import GAPS, GAPS_AMONG_NUMBERS, SPACERS, UNITS
from fcs_hpc.table.dates import DAY
from fcs_hpc.table.layout import Layout
from fcs_hpc.wording import quoted

INFINITY = "9E+307"
"""Excel takes no typed number beyond 9.99E+307."""
REACH_INFINITY = frozenset({"div", "exp", "ln", "pow"})
LONGEST = 500
"""Characters of a part of a formula, beyond which it gets a cell of its own."""
SERIAL_OF_1970 = 25569
NUMBER_VALUE = "_xlfn.NUMBERVALUE"
"""A file names the functions that came with Excel 2013 by this prefix."""


class ExcelLanguage(TextLanguage):
    """Nothing is empty text. A spreadsheet's own errors are for cells that cannot be read."""

    padding = f'REPT(" ",{STRETCH})'
    concatenation = "&"
    is_nothing = '{}=""'.format
    when = "IF({},{},{})".format
    held = "MAX({1},MIN({0},{2}))".format
    mid = "MID({},{},{})".format
    length = "LEN({})".format
    position = "IFERROR(FIND({1},{0}),0)".format
    substituted = "SUBSTITUTE({},{},{})".format
    parsed = f'{NUMBER_VALUE}({{}},".",",")'.format
    failure = '"unreadable"+0'.format

    def __init__(
        self,
        layout: Layout,
        step: Callable[[str, str], str],
        note: Callable[[str, Sequence[Any]], str],
        pasted: Callable[[str], str],
    ) -> None:
        """`step` adds a column of working, `note` a row of values, and `pasted` finds a column."""
        self._layout, self._step, self._note, self._pasted = layout, step, note, pasted
        marks = GAPS.union(layout.missing) - {""}
        self._text_gaps = note("gaps in text", sorted(marks))
        lower = {mark.lower() for mark in marks} | GAPS_AMONG_NUMBERS
        self._number_gaps = note("gaps among numbers", sorted(lower))

    def step(self, name: str, expression: str) -> str:
        return self._step(name, expression)

    def number(self, column: str, is_duration: bool, gap_numbers: Sequence[float]) -> str:
        cell, text = self._read(column)
        text = self.step(
            f"{column} in lower case", _unless_among(f"LOWER({text})", self._number_gaps)
        )
        if is_duration:  # a spreadsheet counts its own in days
            value = f"IF(ISTEXT({cell}),{self.duration_of(text)},ROUND({cell}*{DAY},4))"
        else:
            value = f"IF(ISTEXT({cell}),{self._written_number(column, text)},{cell}+0)"
        value = self.step(f"{column} as a number", f'IF({text}="","",{value})')
        codes = [f"{value}={excel_number(code)}" for code in gap_numbers]
        return self.when(self.either(codes), '""', value) if codes else value

    def _written_number(self, column: str, text: str) -> str:
        """Read text such as $46,832.50, with the decimal mark of the training file."""
        mark, plain = self._layout.decimal, text
        changes = dict.fromkeys([*SPACERS, *UNITS, ")"], "") | dict.fromkeys("(\u2212", "-")
        for part, by in (changes | {"true": "1", "false": "0"}).items():
            plain = self.replaced(plain, part, self.string(by))
        plain, group = self.step(f"digits of {column}", plain), "." if mark == "," else ","
        # A mark of thousands has three digits after it, or else it is another decimal mark.
        grouped = f'MID({plain},FIND("{mark}",{plain}&"{mark}")-4,1)="{group}"'
        is_number = self.when(f"{self.find(plain, group)}>0", grouped, "TRUE")
        per = self.when(f"{self.find(text, '%')}>0", excel_number(1 / self._layout.percent), "1")
        value = f'{NUMBER_VALUE}({plain},"{mark}","{group}")/{per}'
        return self.when(is_number, value, self.failure(text))

    def category(self, column: str, categories: Categories) -> str:
        cell, text = self._read(column)
        # A spreadsheet makes a number of '07', a Boolean of 'True', and a number of a date.
        spelt = f"IF(ISTEXT({cell}),{self.parsed(text)},{cell}+0)"
        serials = {at / DAY + SERIAL_OF_1970: place for at, place in categories.dates.items()}
        searches: list[tuple[dict[Any, int], str]] = [
            (_as_trimmed(column, categories.in_each_form()), f"EXACT({text},{{}})"),
            (_as_trimmed(column, categories.in_lower_case()), f"EXACT(LOWER({text}),{{}})"),
            (categories.numbers, f"{spelt}={{}}"),
            (serials, f"ABS({cell}-{{}})<1E-6"),
        ]
        found = "0"
        for table, test in searches:
            if table:
                keys = self._note(f"spellings in {column}", list(table))
                places = self._note("their places", [at + 1 for at in table.values()])
                # Inside SUMPRODUCT, Excel would not take IFERROR over a whole range.
                search = f"IFERROR(SUMPRODUCT(({test.format(keys)})*{places}),0)"
                found = self.step(f"search in {column}", f"IF({found}>0,{found},{search})")
        position = f"IF({found}>0,{found}-1,{categories.unseen})"
        if categories.needs_text:
            position = f"IF(ISTEXT({cell}),{position},{self.failure(text)})"
        return f'IF({text}="",{categories.gap},{position})'

    def moment(self, column: str, form: str) -> str:
        """Text is never left to the spreadsheet's locale, nor to its calendar from 1900 on."""
        cell, text = self._read(column)
        date_format = DateFormat.of(form).checked(column, "A workbook")
        lower = f"LOWER({_unless_among(text, self._text_gaps)})"
        text = self.step(f"{column} in lower case", lower)
        # Excel alone has a 29 February 1900.
        serial = f"{cell}+({cell}<61)*(DATE(1900,3,1)-DATE(1900,2,28)-1)"
        own = f"INT(ROUND(({serial}-{SERIAL_OF_1970})*{DAY},3))"
        own = self.failure(text) if date_format.is_zoned else own
        written = self.step(f"{column} as text", f'IF(ISTEXT({cell}),{text},"")')
        return (
            f'IF({text}="","",IF({written}="",{own},{self.date_of(column, written, date_format)}))'
        )

    def _read(self, column: str) -> tuple[str, str]:
        """Return the pasted cell, and its text without outer spaces."""
        text = cell = self._pasted(column)
        for space in SPACES.replace(" ", ""):
            text = f'SUBSTITUTE({text},{"CHAR(9)" if space == chr(9) else self.string(space)}," ")'
        return cell, self.step(f"text of {column}", f"TRIM({text})")

    def formula(self, formula: Formula, inputs: Sequence[str]) -> str:
        def plain(name: str, *operands: str) -> str:
            text = operator_named(name).excel.format(a=operands[0], b=operands[-1])
            return self.step("part", text) if len(text) > LONGEST else text

        def step(name: str, *operands: str) -> str:
            form = operator_named(name).excel_limit
            limit = form.format(a=operands[0], b=operands[-1], inf=INFINITY)
            finite = ",".join(f"ABS({one})<{INFINITY}" for one in operands)
            value = f"IFERROR({plain(name, *operands)},{limit})"
            return self.step("part", f"IF(AND({finite}),{value},{limit})")

        # An input's own error has to show.
        nothing = f'IF({"+".join(f"0*{inputs[j]}" for j in formula.columns) or 0}=0,"")'
        if REACH_INFINITY.intersection(formula.nodes):
            last = formula.fold(inputs.__getitem__, excel_number, step)
            nothing = f"IFERROR(IF(ABS({last})<{INFINITY},{last},NA()),{nothing})"
        return f"IFERROR({formula.fold(inputs.__getitem__, excel_number, plain)},{nothing})"

    def either(self, conditions: Sequence[str]) -> str:
        return f"OR({','.join(conditions)})"

    def pick(self, name: str, position: str, values: Sequence[float]) -> str:
        return f"INDEX({self._note(name, values)},1,{position}+1)"

    def constant(self, value: float) -> str:
        return excel_number(value)

    def call(self, function: str, value: str) -> str:
        return f"{'INT' if function == 'floor' else function.upper()}({value})"

    def remainder(self, value: str, divisor: int) -> str:
        return f"MOD({value},{divisor})"

    def string(self, text: str) -> str:
        return '"' + text.replace('"', '""') + '"'


def excel_number(value: float) -> str:
    text = repr(value).upper().removesuffix(".0")
    return f"({text})" if text.startswith("-") else text


def _unless_among(text: str, marks: str) -> str:
    return f'IF(SUMPRODUCT(1*EXACT({text},{marks}))>0,"",{text})'


def _as_trimmed(column: str, positions: dict[str, int]) -> dict[str, int]:
    """A spreadsheet's TRIM also joins the spaces inside a text."""
    trimmed: dict[str, int] = {}
    for text, at in positions.items():
        if text and trimmed.setdefault(re.sub(f"[{SPACES}]+", " ", text), at) != at:
            raise InputError(
                f"A workbook cannot tell {quoted(text)} in {quoted(column)} from another category "
                "that differs only in its spaces. Rename one of them, or choose another format."
            )
    return trimmed
