"""Weka's ARFF. SciPy's reader takes neither string attributes, sparse rows nor non-ASCII text."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fcs_hpc.errors import InputError
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.wording import counted

_BEGINNING = re.compile(rb"(?:\s|%[^\r\n]*+)*+@(?:relation|attribute)\s", re.I)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\S.*)", re.I)
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[,{{}}]|[^,\s{{}}%]+")
_NEEDS_TOKENS = re.compile(r"""['"%{\s]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC_TYPES = ("numeric", "real", "integer")


def is_arff(text: bytes) -> bool:
    return _BEGINNING.match(text) is not None


@dataclass
class Arff:
    text: bytes
    names: list[str]
    nominal: set[int]
    omitted: list[str]
    """What each cell is that a sparse row leaves out."""
    data_line: int

    @classmethod
    def parse(cls, text: bytes) -> "Arff":
        arff = cls(text, [], set(), [], 0)
        for number, line in _lines(text):
            if line.lower().startswith("@data") and arff.names:
                arff.data_line = number
                return arff
            if not line.lower().startswith("@relation"):
                arff._declare(number, line)
        raise InputError("The ARFF header is not followed by an @data line.")

    def _declare(self, number: int, line: str) -> None:
        declared = _ATTRIBUTE.fullmatch(line)
        kind = declared[2].lower() if declared else ""
        if declared is None or not kind.startswith(("{", "string", "date", *_NUMERIC_TYPES)):
            raise InputError(
                f"Line {number} is not an ARFF attribute of type numeric, string, date or {{...}}."
            )
        if not kind.startswith(_NUMERIC_TYPES):
            self.nominal.add(len(self.names))
        values = _TOKEN.findall(declared[2])[1:2] if kind.startswith("{") else ["0"]
        self.omitted.append(_unquoted(values[0]) if values else "")
        self.names.append(_unquoted(declared[1]))
        check_shape(1, len(self.names))

    def rows(self) -> Iterator[list[str]]:
        for number, line in _lines(self.text):
            if number <= self.data_line:
                continue
            if line.startswith("{"):
                cells = self._sparse(number, line)
            else:
                cells = _dense(line) if _NEEDS_TOKENS.search(line) else line.split(",")
            if len(cells) == len(self.names) + 1 and not cells[-1]:
                cells.pop()
            if len(cells) != len(self.names):
                raise InputError(
                    f"Line {number} has {counted(len(cells), 'cell')}, but there are "
                    f"{len(self.names)} attributes. Correct it."
                )
            yield cells

    def _sparse(self, number: int, line: str) -> list[str]:
        cells = self.omitted.copy()
        tokens = [token for token in _TOKEN.findall(line) if token[0] not in ",%"]
        indices, values = tokens[1:-1:2], tokens[2:-1:2]
        valid = all(re.fullmatch("[0-9]{1,9}", i) and int(i) < len(cells) for i in indices)
        if not valid or tokens[-1] != "}" or len(indices) != len(values):
            raise InputError(f"Line {number} is not a sparse row, such as {{0 1.5, 3 yes}}.")
        for index, value in zip(indices, values, strict=True):
            cells[int(index)] = _unquoted(value)
        return cells


def _lines(text: bytes) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(text), encoding="utf-8"), 1):
        line = line.strip()
        if line and not line.startswith("%"):
            yield number, line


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
