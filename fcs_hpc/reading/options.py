"""What the user can say about a table."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import get_args

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.types import EITHER, AskedTask, Task

Column = str | int
"""A column's name, or its number counted from 1."""

WHITESPACE = " "
SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": WHITESPACE}
NO_HEADER = 0
NO_QUOTE = "none"
MOST_HEADER_LINES = 6
ROLES = ("target", "groups", "time", "weights", "frequency", "event", "exposure", "trials")
"""The options that each name one column."""


@dataclass(frozen=True)
class Trained:
    """What a result knows of the new rows to which it is applied."""

    names: Collection[str]
    categories: Mapping[str, Collection[str]]
    """Those of the training rows, for each column of text."""
    percent: float


@dataclass(frozen=True)
class TableOptions:
    """Each field is the flag of the same name. None leaves the choice to the reader."""

    target: Column | None = None
    task: AskedTask | None = None
    drop: tuple[Column, ...] = ()
    categorical: tuple[Column, ...] = ()
    groups: Column | None = None
    time: Column | None = None
    time_format: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | int | None = None
    separator: str | None = None
    decimal: str | None = None
    quote: str | None = None
    header: int | None = None
    skip: tuple[int, ...] = ()
    encoding: str | None = None
    weights: Column | None = None
    transpose: bool = False
    target_file: str | None = None
    ordered: tuple[str, ...] = ()
    not_missing: tuple[float, ...] = ()
    data_line: int | None = None
    frequency: Column | None = None
    event: Column | None = None
    exposure: Column | None = None
    trials: Column | None = None

    def __post_init__(self) -> None:
        # JSON and TOML give a list, or a lone value, where the fields hold tuples.
        for name in ("drop", "categorical", "missing", "skip", "ordered", "not_missing"):
            value = getattr(self, name)
            values = value if isinstance(value, list | tuple) else () if value is None else [value]
            as_text = name in ("missing", "ordered")
            object.__setattr__(self, name, tuple(map(str, values) if as_text else values))
        if isinstance(self.separator, str):
            spellings = SEPARATORS | {"\\t": "\t"}
            object.__setattr__(self, "separator", spellings.get(self.separator, self.separator))
        self._check()

    @property
    def roles(self) -> dict[str, Column]:
        """The columns that are named, by their option."""
        return {role: column for role in ROLES if (column := getattr(self, role)) is not None}

    def ruled_out(self, first: int, stop: int) -> list[int]:
        """The lines in this range that can hold neither names, units nor data."""
        data = self.data_line or 0
        above = self.header or data - MOST_HEADER_LINES
        between = range(max(above + MOST_HEADER_LINES, first), min(data, stop))
        skipped = [line for line in self.skip if first <= line < stop]
        return [*range(first, min(above, stop)), *between, *skipped]

    def _check(self) -> None:
        if self.task not in (None, EITHER, *get_args(Task)):
            raise InputError(
                f"Unknown task {self.task!r}. {suggest(str(self.task), get_args(Task))}"
            )
        for value in (*self.roles.values(), self.sheet, *self.drop, *self.categorical):
            if isinstance(value, bool) or not isinstance(value, str | int | None):
                raise InputError(f"Give a column or sheet by its name or number, not as {value!r}.")
        if self.separator is not None and not _is_mark(self.separator, but="\"'"):
            raise InputError(f"--separator takes one character, or one of {', '.join(SEPARATORS)}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.quote not in (None, '"', "'", NO_QUOTE):
            raise InputError(f"--quote takes \" or ' or {NO_QUOTE}, not {self.quote!r}.")
        if self.header is not None and not _is_line(self.header, least=NO_HEADER):
            raise InputError("--header takes the number of the line of names, or 0 for none.")
        if self.data_line is not None and not _is_line(self.data_line, (self.header or 0) + 1):
            raise InputError("--data-line takes the number of a line below the header, from 1.")
        if not all(_is_line(line, least=1) for line in self.skip):
            raise InputError("--skip takes the number of a line, counted from 1.")
        if not all(isinstance(code, Real) for code in self.not_missing):
            raise InputError(f"not_missing takes numbers, such as -999, not {self.not_missing!r}.")
        if not isinstance(self.transpose, bool):
            raise InputError(f"transpose is true or false, not {self.transpose!r}.")
        for flag, text in (
            ("--encoding", self.encoding),
            ("--time-format", self.time_format),
            ("--target-file", self.target_file),
        ):
            if not isinstance(text, str | None):
                raise InputError(f"{flag} takes text, not {text!r}.")


def _is_mark(value: object, but: str) -> bool:
    return isinstance(value, str) and len(value) == 1 and value not in but + "\r\n\0"


def _is_line(value: object, least: int) -> bool:
    return type(value) is int and value >= least
