"""Rows with nothing odd among them, parsed by pandas once the layout is known.

`body` and `cells` say what a text means, a row at a time. This gives the same result far
faster, or else none: for a comment, a footer, a row of another length, or text among numbers.
"""

from __future__ import annotations

import csv
import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.reading.body import TOTAL, may_be_asides
from fcs_hpc.reading.delimited import Delimited, occurrences
from fcs_hpc.reading.frames import Cells
from fcs_hpc.reading.header import Start
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import GAPS, numeral, plain_number
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.records import is_blank
from fcs_hpc.types import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

FEW_COLUMNS = 200
BLOCK_BYTES = 2**22
BLOCK_BYTES_PER_COLUMN = 2**12
"""pandas spends as long on each column of a block as on 500 of its cells."""


@dataclass(frozen=True)
class CleanRows:
    text: Delimited
    start: Start
    gaps: list[str]
    begin: int
    end: int
    """Where the data rows lie in the text's bytes, without the last line end."""

    @classmethod
    def of(cls, text: Delimited, start: Start, options: TableOptions) -> CleanRows | None:
        """None for a layout that pandas cannot be told."""
        if text.separator not in (",", ";", "|", "\t") or text.escape:
            return None
        if any(line >= start.first_line for line in options.skip):
            return None
        begin, end = text.offset_of(start.first_line), len(text.data)
        while end > begin and text.data[end - 1] in b"\r\n":
            end -= 1
        # A number that marks a gap is found later, by its value.
        gaps = [*GAPS, *(code for code in options.missing if not numeral(code))]
        return cls(text, start, gaps, begin, end)

    def parse(
        self, plain: NDArray[np.bool_], decimal: str | None
    ) -> tuple[Floats, dict[int, Cells]] | None:
        """The `plain` columns as numbers, and the others as text, in which a gap is empty."""
        if decimal == self.text.separator:
            return None
        worded = np.flatnonzero(~plain).tolist()
        # A first row tells pandas the types. Given any type outright, it takes twice as long for
        # each column, though less for each cell of text.
        first = np.where(plain, "0e0", "text").tolist()
        types = dict.fromkeys(worded, object) if len(plain) < FEW_COLUMNS else None
        options = {"decimal": decimal or ".", "na_values": self.gaps, "keep_default_na": False}
        blocks = list(self._blocks())
        lengths = [occurrences(block, b"\n") + 1 for block in blocks]
        check_shape(sum(lengths), len(plain))
        numbers = np.empty((sum(lengths), len(plain)), order="F")
        written = {j: np.empty(len(numbers), dtype=object) for j in worded}
        for block, length, stop in zip(blocks, lengths, np.cumsum(lengths), strict=True):
            frame = self._frame(first, block, dtype=types, **options)
            if frame is None or len(frame) != length + 1:
                return None
            rows = slice(stop - length, stop)
            for j in worded:
                written[j][rows] = frame[j].to_numpy(dtype=object, na_value="")[1:]
                frame.isetitem(j, np.nan)
            if any(kind != np.float64 for kind in frame.dtypes.tolist()):
                return None
            numbers[rows] = frame.to_numpy()[1:]
        return (numbers, written) if self._is_faithful(numbers, written, decimal) else None

    def as_written(self, positions: list[int]) -> dict[int, Cells]:
        """After `parse` has succeeded."""
        options = {"usecols": positions, "dtype": object, "na_filter": False}
        first = ["text"] * self.start.length
        frames: list[Any] = [self._frame(first, block, **options) for block in self._blocks()]
        return {j: np.concatenate([one[j].to_numpy()[1:] for one in frames]) for j in positions}

    def lines(self, separator: str) -> list[str] | None:
        """The rows as they stand, if a CSV writer would make just these of their cells."""
        data = self.text.data[self.begin : self.end]
        if separator != self.text.separator or self.text.quote == "'" or b'"' in data:
            return None
        starts = (b"\n ", f"{separator} ".encode())
        if b" " in data and (data.startswith(b" ") or any(start in data for start in starts)):
            return None
        return data.replace(b"\r", b"").decode().split("\n")

    def _blocks(self) -> Iterator[memoryview]:
        size = max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * self.start.length)
        begin = self.begin
        while begin < self.end:
            end = self.text.data.find(b"\n", begin + size, self.end)
            end = self.end if end < 0 else end
            yield memoryview(self.text.data)[begin:end]
            begin = end + 1

    def _frame(self, first: list[str], block: memoryview, **options: Any) -> DataFrame | None:
        """The block under a `first` row, which sets the length."""
        import pandas as pd

        line = self.text.separator.join(first).encode()
        try:
            # Older versions round correctly only with float_precision, which newer ones deprecate.
            with warnings.catch_warnings(action="ignore"):
                return pd.read_csv(
                    io.BytesIO(b"".join([line, b"\n", block, b"\n"])),
                    sep=self.text.separator,
                    header=None,
                    quotechar=self.text.quote,
                    quoting=csv.QUOTE_MINIMAL if self.text.quote else csv.QUOTE_NONE,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    float_precision="round_trip",
                    **options,
                )
        except (ValueError, TypeError):
            return None

    def _count(self, mark: str, written: dict[int, Cells], distinct: dict[int, set[str]]) -> int:
        """How often a sign stands outside the `written` cells."""
        inside = (cells.tolist() for j, cells in written.items() if mark in "".join(distinct[j]))
        count = occurrences(memoryview(self.text.data)[self.begin : self.end], mark.encode())
        return count - sum("".join(cells).count(mark) for cells in inside)

    def _is_faithful(self, numbers: Floats, written: dict[int, Cells], decimal: str | None) -> bool:
        """Whether `body` would have passed every row, and `cells` have read the same numbers."""
        distinct = {position: set(cells.tolist()) for position, cells in written.items()}
        # pandas refuses a long row but fills up a short one, so that separators are left wanting.
        if self._count(self.text.separator, written, distinct) != numbers.size - len(numbers):
            return False
        # It takes a decimal point beside any other mark, where '1.234' may be over a thousand.
        if decimal != "." and self._count(".", written, distinct):
            return False
        return not (
            any(max(map(len, texts)) >= csv.field_size_limit() for texts in distinct.values())
            or any(TOTAL.fullmatch(cells[-1].strip()) for cells in written.values())
            or (0 in distinct and may_be_asides(distinct[0], self.start))
            or self._repeats_numeric_header(numbers, written)
            or _has_blank_row(numbers, written)
        )

    def _repeats_numeric_header(self, numbers: Floats, written: dict[int, Cells]) -> bool:
        rows = np.arange(len(numbers) if self.start.names else 0)
        for position, name in enumerate(self.start.names or ()):
            if not len(rows):
                break
            if position not in written and name not in self.gaps:
                if (value := plain_number(name)) is None:
                    return False
                rows = rows[numbers[rows, position] == value]
        return bool(len(rows)) and len(written) < self.start.length


def _has_blank_row(numbers: Floats, written: dict[int, Cells]) -> bool:
    """Or one with only its first cell, which may be a footnote."""
    rows = np.flatnonzero(np.isnan(numbers[:, len(numbers.T) // 2]))
    rows = rows[np.isnan(numbers[rows]).all(axis=1)]
    later = [cells[rows].tolist() for position, cells in written.items() if position]
    return bool(len(rows)) and (
        not later or any(map(is_blank, map(list, zip(*later, strict=True))))
    )
