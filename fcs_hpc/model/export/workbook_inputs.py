"""How a workbook computes each input from its pasted cell."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from fcs_hpc.formula.export.date_parts import (
    DEFAULTS,
    ISO_FIELDS,
    Fields,
    Moment,
    cycle_values,
    fixed_fields,
    part_expression,
)
from fcs_hpc.formula.export.excel import excel_number
from fcs_hpc.formula.values import input_name
from fcs_hpc.table import Encoding, Input
from fcs_hpc.table.dates import DAY, HOUR

SERIAL_OF_1970 = 25569


class InputFormulas:
    def __init__(
        self,
        encoding: Encoding,
        step: Callable[[str, str], str],
        note: Callable[[str, Sequence[Any]], str],
    ) -> None:
        """`step` adds a column of working, and `note` a row of values. Both return the address."""
        self._encoding, self._step, self._note = encoding, step, note
        self._seconds: dict[str, str] = {}

    def of(self, item: Input, cell: str) -> str:
        """`cell` is empty text for a gap."""
        fill = excel_number(item.fill)
        if item.reads == "number":
            value = f"{cell}+0" if item.kind == "number" else f"0*{cell}"
            for gap in filter(math.isfinite, self._encoding.layout.gap_numbers):
                value = f"IF({cell}+0={excel_number(gap)},{fill},{value})"
        elif item.part:
            value = self._of_date(item, cell)
        else:
            value = "0" if item.kind == "missing" else self._of_category(item, cell)
        return f'IF({cell}="",{fill},{value})'

    def _of_category(self, item: Input, cell: str) -> str:
        name, table = input_name(item), item.table
        texts = self._note(name, [re.sub(" +", " ", one) for one in table])
        places = "1" if len(table) == 1 else f"(COLUMN({texts})-1)"
        place = f"IF(ISTEXT({cell}),SUMPRODUCT(EXACT(TRIM({cell}),{texts})*{places}),0)"
        # A spreadsheet makes a number of '07', and a Boolean of 'True'.
        number_of = self._encoding.spelt_numbers(item.column)
        if not number_of.keys().isdisjoint(table):
            numbers = self._note("as a number", [number_of.get(one, "none") for one in table])
            word = f"LOWER(TRIM({cell}))"
            spelt = f'IF({word}="true",1,IF({word}="false",0,{cell}+0))'
            by_number = f"IFERROR(SUMPRODUCT(({numbers}={spelt})*{places}),0)"
            place = f"IF({place}>0,{place},{by_number})"
        if item.category is not None:
            return place
        place, values = self._step(f"place in {name}", place), self._note("", [*table.values()])
        return f"IF({place}=0,{excel_number(item.otherwise)},INDEX({values},1,{place}))"

    def _of_date(self, item: Input, cell: str) -> str:
        assert item.calendar is not None
        if item.column not in self._seconds:
            serial = _serial(cell, item.calendar.format)
            formula = f'IF({cell}="","",INT(ROUND(({serial}-{SERIAL_OF_1970})*{DAY},3)))'
            self._seconds[item.column] = self._step(f"{item.column} in seconds", formula)
        seconds = self._seconds[item.column]
        days = f"INT({seconds}/{DAY})"
        clock = f"({seconds}-{DAY}*{days})"
        moment = Moment(days, clock, f"(MONTH({days}+{SERIAL_OF_1970})-1)", f"INT({clock}/{HOUR})")
        part = part_expression(item, moment, excel_number, "MOD({},{})").replace(" ", "").upper()
        if item.kind == "date":
            return part
        return f"INDEX({self._note(input_name(item), cycle_values(item))},1,{part}+1)"


def _serial(cell: str, form: str) -> str:
    """A date's own number, or that of text. Text is never left to the spreadsheet's locale."""
    text, iso, own = f"TRIM({cell})", fixed_fields(ISO_FIELDS), fixed_fields(form)
    assert iso is not None
    read = f'IF(MID({text},5,1)="-",{_from_fields(text, iso)},"no date"+0)'
    if own:
        marks = (f'MID({text},{at},1)="{c}"' for at, c in enumerate(own.pattern, 1) if c != "_")
        fits = ",".join([f"LEN({text})={len(own.pattern)}", *marks])
        read = f"IF(AND({fits}),{_from_fields(text, own)},{read})"
    return f"IF(ISTEXT({cell}),{read},{cell})"


def _from_fields(text: str, fields: Fields) -> str:
    def field(letter: str) -> str:
        if letter not in fields.places:
            return str(DEFAULTS[letter])
        first, length = fields.places[letter]
        return f"IF(LEN({text})<{first},{DEFAULTS[letter]},VALUE(MID({text},{first},{length})))"

    return "DATE({},{},{})+TIME({},{},{})".format(*map(field, "YmdHMS"))
