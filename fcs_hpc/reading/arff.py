"""Weka's ARFF. SciPy's reader takes neither string attributes, sparse rows nor non-ASCII text."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.wording import counted

if TYPE_CHECKING:
    from pandas import DataFrame

BEGINNING = re.compile(rb"(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s", re.I)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.I)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[,{{}}]|[^,\s{{}}%]+")
_NEEDS_TOKENS = re.compile(r"""['"%{\s]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC_TYPES = ("numeric", "real", "integer")


def read_arff(text: bytes) -> DataFrame:
    import pandas as pd

    stripped = enumerate((line.strip().decode() for line in text.splitlines()), 1)
    lines = ((number, line) for number, line in stripped if line and not line.startswith("%"))
    names: list[str] = []
    types, omitted = [], []  # the cells that a sparse row leaves out
    for number, line in lines:
        if line.lower().startswith("@data") and names:
            break
        if line.lower().startswith("@relation"):
            continue
        declared = _ATTRIBUTE.fullmatch(line)
        kind = declared[2].lower() if declared else ""
        if declared is None or not kind.startswith(("{", "string", "date", *_NUMERIC_TYPES)):
            raise InputError(
                f"Line {number} is not an ARFF attribute of type numeric, string, date or {{...}}."
            )
        values = _TOKEN.findall(declared[2])[1:2] if kind.startswith("{") else ["0"]
        names.append(_unquoted(declared[1]))
        types.append(float if kind.startswith(_NUMERIC_TYPES) else object)
        omitted.append(_unquoted(values[0]) if values else "")
    else:
        raise InputError("The ARFF header is not followed by an @data line.")
    check_shape(text.count(b"\n") - number, len(names))
    cells = np.array([_row(*line, omitted) for line in lines], object).reshape(-1, len(names))
    cells[(cells == "?") | (cells == "")] = None
    columns = (column.astype(kind) for column, kind in zip(cells.T, types, strict=True))
    return pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1)


def _row(number: int, line: str, omitted: list[str]) -> list[str]:
    if not line.startswith("{"):
        cells = _dense(line) if _NEEDS_TOKENS.search(line) else line.split(",")
        if len(cells) != len(omitted) and cells[len(omitted) :] != [""]:
            raise InputError(
                f"Line {number} has {counted(len(cells), 'cell')}, but there are "
                f"{len(omitted)} attributes. Correct it."
            )
        return cells[: len(omitted)]
    cells = omitted.copy()
    tokens = [token for token in _TOKEN.findall(line) if token[0] not in ",%"]
    indices, values = tokens[1:-1:2], tokens[2:-1:2]
    valid = all(re.fullmatch("[0-9]{1,9}", i) and int(i) < len(cells) for i in indices)
    if not valid or tokens[-1] != "}" or len(indices) != len(values):
        raise InputError(f"Line {number} is not a sparse row, such as {{0 1.5, 3 yes}}.")
    for index, value in zip(indices, values, strict=True):
        cells[int(index)] = _unquoted(value)
    return cells


def _dense(line: str) -> list[str]:
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if "," not in tokens:
        return list(map(_unquoted, tokens))
    cells: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            cells.append([])
        else:
            cells[-1].append(_unquoted(token))
    return [" ".join(words) for words in cells]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])
