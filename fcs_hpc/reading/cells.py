"""From rows of text to columns of numbers or of text.

Plain numbers are converted a block of rows at a time, whatever the table's shape. Any other column
is judged as a whole, by its distinct cells, so that its type does not depend on the rows' order.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.errors import InputError
from fcs_hpc.reading.clean import CleanRows
from fcs_hpc.reading.frames import Cells, Parts, sorted_codes
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import GAPS, Numeral, is_gap_among_numbers, numeral
from fcs_hpc.reading.options import TableOptions
from fcs_hpc.reading.plain import plain_floats
from fcs_hpc.types import Floats
from fcs_hpc.wording import Remarks, listed, quoted, tidy

Rows = Callable[[], Iterator[list[str]]]

BLOCK_CELLS = 50_000
CELLS_SAMPLED = 2_000
_UNLIKE_A_POINT = re.compile(r",|\.\d{3}[^\d\neE]")
_OTHER_MARK = {".": ",", ",": "."}


@dataclass
class Scan:
    """A table whose plain numbers are converted."""

    numbers: Floats
    written: dict[int, Cells]
    """The other columns, by position, as they were written."""
    decimal: str | None
    """The mark that the converted numbers have."""
    usual_decimal: str | None = "."
    """What settles '1.234' if no cell proves a mark."""
    is_clean: bool = False
    """Whether `CleanRows` could parse it."""

    def is_empty(self, position: int) -> bool:
        """Whether a column has no number, and no text but for marks of gaps."""
        if position in self.written:
            return not "".join(self.written[position].tolist()).strip()
        return bool(np.isnan(self.numbers[:, position]).all())


def scan(
    rows: Rows,
    length: int,
    options: TableOptions,
    usual_decimal: str | None = ".",
    clean: CleanRows | None = None,
) -> Scan:
    """`clean` holds the same rows, and is tried first."""
    first = next(_blocks(rows(), length, CELLS_SAMPLED), None)
    if first is None:
        raise InputError("There are no data rows.")
    gaps = dict.fromkeys([*GAPS, *options.missing], "nan")

    def scanned(decimal: str | None) -> Scan:
        """With no `decimal`, only whole numbers are plain."""
        # Striking the text columns now spares the first rows a try for each column.
        plain = np.array([not cell[:1].isalpha() or cell in gaps for cell in first[0]])
        _convert(first, plain, decimal, gaps)
        if clean and (parsed := clean.parse(plain, decimal)):
            return Scan(*parsed, decimal, usual_decimal, is_clean=True)
        return Scan(*_by_blocks(rows, plain, decimal, gaps), decimal, usual_decimal)

    proven = options.decimal or _proven_mark(first)
    found = scanned(proven or usual_decimal)
    if not proven and usual_decimal and any(map(_has_comma_numeral, found.written.values())):
        # '1.234' was converted too soon.
        found = scanned(None)
    return found


def _by_blocks(
    rows: Rows, plain: NDArray[np.bool_], decimal: str | None, gaps: dict[str, str]
) -> tuple[Floats, dict[int, Cells]]:
    numbers, kept, pool = [], [], _Pool()
    early = None
    for block in _blocks(rows(), len(plain)):
        numbers.append(_convert(block, plain, decimal, gaps))
        early = ~plain if early is None else early
        kept.append(pool.share(block[:, early]))
    assert early is not None
    written = _by_position(np.flatnonzero(early).tolist(), kept)
    written |= columns_as_written(rows, len(plain), np.flatnonzero(~plain & ~early).tolist())
    return np.concatenate(numbers), dict(sorted(written.items()))


def columns_as_written(rows: Rows, length: int, positions: list[int]) -> dict[int, Cells]:
    """A further pass over the rows."""
    if not positions:
        return {}
    pool = _Pool()
    return _by_position(positions, [pool.share(b[:, positions]) for b in _blocks(rows(), length)])


def settle(
    found: Scan,
    names: list[str],
    as_text: set[int],
    options: TableOptions,
    remarks: Remarks,
) -> Parts:
    """Make each written column one of numbers or one of text."""
    numbers, texts = found.numbers, {}
    read = lru_cache(maxsize=BLOCK_CELLS)(lambda text: _numeral(text, options.decimal))
    codes_of_gaps = [code.value(".") for code in map(numeral, options.missing) if code]
    gaps = GAPS.union(options.missing)
    numeric = {}
    for position, cells in found.written.items():
        if (ready := _plain_text(cells, gaps)) is not None:
            texts[position], numbers[:, position] = ready, np.nan
            continue
        codes, distinct = sorted_codes(cells)
        distinct = [None if text in gaps else text for text in map(tidy, distinct)]
        numerals = None if position in as_text else _all_numerals(distinct, read)
        if numerals is None:
            texts[position] = np.array([*distinct, None], dtype=object)[codes]
            numbers[:, position] = np.nan
        else:
            numeric[position] = codes, distinct, numerals
    marks = {n.mark for _, _, numerals in numeric.values() for n in numerals if n}
    marks = (marks | {found.decimal}) - {None}
    judge = _Judge(marks, found.usual_decimal, options)
    for position, (codes, distinct, numerals) in numeric.items():
        values = judge.values(names[position], distinct, numerals)
        numbers[:, position] = np.array([*values, np.nan])[codes]
    judge.report(remarks)
    if codes_of_gaps:
        numbers[np.isin(numbers, codes_of_gaps)] = np.nan
    return Parts(names, numbers, texts)


def _plain_text(cells: Cells, gaps: frozenset[str]) -> Cells | None:
    """The usual column of text, without a look at each cell: its first is no number, and none
    needs tidying."""
    first, every = cells[0], cells.tolist()
    if first is None or first in gaps or numeral(first) or is_gap_among_numbers(first):
        return None
    if None in (distinct := set(every)):
        return None
    every = every if 2 * len(distinct) > len(every) else list(distinct)  # quicker in order
    if not "".join(every).isascii() or list(map(str.strip, every)) != every:
        return None
    texts = cells.copy()
    for gap in gaps & distinct:
        texts[cells == gap] = None
    return texts


class _Judge:
    """Chooses each column's decimal mark: by its own cells, or else by the other columns'."""

    def __init__(self, marks: set[str | None], usual: str | None, options: TableOptions) -> None:
        self.marks, self.usual, self.given = marks, usual, options.decimal
        self.with_comma: list[str] = []
        self.grouped: list[str] = []
        self.with_unit: list[str] = []

    def values(
        self, name: str, texts: Sequence[str | None], numerals: list[Numeral | None]
    ) -> list[float]:
        own = {n.mark for n in numerals if n} - {None}
        marks = {self.given} if self.given else own or self.marks
        decimal = next(iter(marks)) if len(marks) == 1 else None
        unsure = [text or "" for text, n in zip(texts, numerals, strict=True) if n and n.ambiguous]
        if not marks and not any("," in text for text in unsure):
            decimal = self.usual
        if unsure and decimal is None:
            raise InputError(
                f"In column {quoted(name)}, {quoted(unsure[0])} could have a decimal mark or a "
                "thousands mark. Give the decimal mark: --decimal . or --decimal ,"
            )
        if "," in own:
            self.with_comma.append(name)
        if not own and not self.given and any(str(decimal) not in text for text in unsure):
            self.grouped.append(name)
        if any(n and n.unit for n in numerals):
            self.with_unit.append(name)
        return [n.value(decimal) if n else np.nan for n in numerals]

    def report(self, remarks: Remarks) -> None:
        if self.marks == {","}:
            remarks.notes.append("Numbers have decimal commas.")
        elif self.with_comma:
            remarks.warnings.append(
                f"The file has decimal points, but also decimal commas: {listed(self.with_comma)}. "
                "If those are not numbers, give --decimal ."
            )
        if self.grouped:
            remarks.warnings.append(
                f"Read with thousands marks, by the other columns' decimal mark: "
                f"{listed(self.grouped)}. --decimal overrides."
            )
        if self.with_unit:
            remarks.notes.append(
                f"Read without the percent or currency sign (5% is 5): {listed(self.with_unit)}."
            )


def _numeral(text: str, decimal: str | None) -> Numeral | None:
    found = numeral(text)
    return None if found is None or (decimal and found.mark == _OTHER_MARK[decimal]) else found


def _all_numerals(
    texts: Sequence[str | None], read: Callable[[str], Numeral | None]
) -> list[Numeral | None] | None:
    """None unless the column holds only gaps and numbers of one unit."""
    numerals: list[Numeral | None] = []
    for text in texts:
        numerals.append(None if text is None else read(text))
        if text is not None and numerals[-1] is None and not is_gap_among_numbers(text):
            return None
    # Zero is zero in any unit, but 0.5 beside 50% is not known.
    if len({n.unit for n in numerals if n and n.value(".")}) > 1:
        return None
    return numerals if any(numerals) or not any(texts) else None


def _blocks(rows: Iterable[list[str]], length: int, size: int = BLOCK_CELLS) -> Iterator[Cells]:
    count = 0
    while cells := list(chain.from_iterable(islice(rows, max(2, size // length)))):
        count += len(cells) // length
        check_shape(count, length)
        yield np.fromiter(cells, dtype=object, count=len(cells)).reshape(-1, length)


def _proven_mark(block: Cells) -> str | None:
    """The one decimal mark of the columns that begin with numbers alone."""
    marks: set[str | None] = set()
    columns = block[:, :CELLS_SAMPLED].T.tolist()
    # Only a comma, or points between thousands, can speak against a point.
    is_plain = not _UNLIKE_A_POINT.search("\n".join(chain.from_iterable(columns)))
    for column in columns:
        if marks and is_plain:
            break
        numerals = _all_numerals([text.strip() for text in column], numeral)
        marks.update(n.mark for n in numerals or () if n and n.mark)
    return marks.pop() if len(marks) == 1 else None


def _has_comma_numeral(cells: Cells) -> bool:
    return any("," in text and numeral(text.strip()) for text in set(cells))


def _convert(
    block: Cells, plain: NDArray[np.bool_], decimal: str | None, gaps: dict[str, str]
) -> Floats:
    """Convert the `plain` columns, after striking those that this block shows not to be."""
    numbers = np.full(block.shape, np.nan)
    values = plain_floats(block.compress(plain, axis=1).ravel().tolist(), decimal, gaps)
    if values is not None:
        numbers[:, plain] = values.reshape(len(block), -1)
        return numbers
    for position, cells in zip(np.flatnonzero(plain), block[:, plain].T.tolist(), strict=True):
        values = plain_floats(cells, decimal, gaps)
        if values is None:
            plain[position] = False
        else:
            numbers[:, position] = values
    return numbers


class _Pool(dict[str, str]):
    """Keeps one copy of each text, where the parser makes one for each cell."""

    def share(self, block: Cells) -> Cells:
        cells = block.ravel().tolist()
        shared = np.fromiter(map(self.setdefault, cells, cells), dtype=object, count=len(cells))
        return shared.reshape(block.shape)


def _by_position(positions: list[int], blocks: list[Cells]) -> dict[int, Cells]:
    return dict(zip(positions, np.concatenate(blocks).T, strict=True))
