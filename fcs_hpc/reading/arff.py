"""Weka's ARFF. SciPy's reader takes neither string attributes, sparse rows nor non-ASCII text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.arrays import frame_of
from fcs_hpc.reading.limits import check_shape

if TYPE_CHECKING:
    from pandas import DataFrame

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_WORD = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^,\s{{}}%]+")
_CELL = re.compile(rf"{_QUOTED}|%.*|[^,\s%][^,%]*|(?:^|(?<=,))(?=\s*(?:,|$))")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")


def read_arff(text: bytes) -> DataFrame:
    declared, rows = [], list[list[str]]()
    omitted = []  # the cells that a sparse row leaves out
    for number, line in enumerate(map(bytes.decode, map(bytes.strip, text.splitlines())), 1):
        if line.lower().startswith("@attribute") and not rows:
            _, name, kind, *values = _split(line, _WORD)
            declared.append((name, float if kind.lower().startswith(_NUMERIC) else object))
            omitted.append(values[0] if kind == "{" else "0")
        elif line.lower().startswith("@data"):
            check_shape(text.count(b"\n") - number, len(declared))
        elif line and not line.lower().startswith(("%", "@relation")):
            rows.append(_row(number, line, omitted))
    cells = np.array(rows, object).reshape(-1, len(declared))
    cells[(cells == "?") | (cells == "")] = None
    columns = zip(declared, cells.T, strict=True)
    return frame_of([(name, column.astype(kind)) for (name, kind), column in columns])


def _row(number: int, line: str, omitted: list[str]) -> list[str]:
    if line.startswith("{"):
        _, *words, end = _split(line, _WORD)
        given = dict(zip(words[::2], words[1::2], strict=False))
        cells = [given.pop(str(index), cell) for index, cell in enumerate(omitted)]
        if end == "}" and not given and len(words) % 2 == 0:
            return cells
    else:
        cells = _split(line, _CELL if "," in line else _WORD)
        if len(cells) == len(omitted) or cells[len(omitted) :] == [""]:
            return cells[: len(omitted)]
    raise InputError(
        f"Line {number} is neither a row of {len(omitted)} values nor a sparse one, such as "
        "{0 1.5, 3 yes}. Correct it."
    )


def _split(line: str, token: re.Pattern[str]) -> list[str]:
    if token is _CELL and not re.search(r"""['"%\s]""", line):
        return line.split(",")
    return [_unquoted(one.strip()) for one in token.findall(line) if not one.startswith("%")]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
