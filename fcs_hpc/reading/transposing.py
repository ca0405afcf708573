"""Tables with a variable in each row and a sample in each column, as gene expressions come."""

from collections.abc import Iterable, Iterator

from fcs_hpc.errors import InputError
from fcs_hpc.reading.body import TOTAL
from fcs_hpc.reading.frames import as_text
from fcs_hpc.reading.header import Start
from fcs_hpc.reading.limits import check_shape
from fcs_hpc.reading.numerals import is_gap_among_numbers, numeral
from fcs_hpc.reading.options import NO_HEADER, TableOptions
from fcs_hpc.reading.raw import Raw, from_rows
from fcs_hpc.reading.records import Record, is_blank, is_comment, usual_length, wanted
from fcs_hpc.wording import Remarks, counted, listed, quoted, tidy

SAMPLE = "sample"


def transposed(
    records: Iterable[Record], options: TableOptions, remarks: Remarks, usual_decimal: str | None
) -> Raw:
    """The first cell of each line is its variable's name, unless all are numbers."""
    lines = _even_lines(wanted(records, options), remarks)
    named = _names_samples(lines, options)
    if named:
        lines[0][0] = SAMPLE
    names = [cells[0].strip() for cells in lines]
    has_names = named or any(map(_is_text, names))
    columns = [list(cells) for cells in zip(*lines, strict=True)][has_names:]
    start = Start(names if has_names else None, 1, len(lines), len(lines))
    raw = from_rows(lambda: iter(columns), start, options, usual_decimal)
    if named:
        raw.declared_text, raw.sample_names = [0], 0
    remarks.notes.append("Transposed: each line of the file is a column.")
    return raw


def records_of(raw: Raw) -> Iterator[Record]:
    """A table of typed columns, as the lines of its CSV file."""
    columns = (
        raw.scan.written.get(position, numbers)
        for position, numbers in enumerate(raw.scan.numbers.T)
    )
    if not raw.places:
        yield 1, list(raw.names)
    for line, cells in enumerate(zip(*columns, strict=True), 1 if raw.places else 2):
        yield line, ["" if cell is None else as_text(cell) for cell in cells]


def refuse_target_in_a_row(first_cells: Iterable[str | None], options: TableOptions) -> None:
    """Call it where --target names no column."""
    if options.transpose or options.target_file or not isinstance(options.target, str):
        return
    if tidy(options.target) in (tidy(cell) for cell in first_cells if cell):
        raise InputError(
            f"--target: {quoted(options.target)} names a row, and no column. If each row is a "
            "variable, add --transpose."
        )


def _even_lines(records: Iterable[Record], remarks: Remarks) -> list[list[str]]:
    """Without titles, comments and footnotes."""
    found = [(line, cells) for line, cells in records if not (is_blank(cells) or is_comment(cells))]
    if not found:
        raise InputError("It is empty.")
    length = usual_length([cells for _, cells in found])
    check_shape(length, len(found))
    full = [at for at, (_, cells) in enumerate(found) if len(cells) == length and any(cells[1:])]
    if not full:
        raise InputError("Its lines hold one cell each. Give --separator.")
    first, stop = full[0], full[-1] + 1
    if first and len(found[first - 1][1]) == length - 1 > 1:  # R writes no name above row names
        first -= 1
        found[first] = found[first][0], ["", *found[first][1]]
    for line, cells in found[first:stop]:
        if len(cells) != length:
            raise InputError(
                f"Line {line} has {counted(len(cells), 'cell')}, but the others have {length}. "
                f"Correct it, or give --skip {line}, --separator or --quote."
            )
    kept = dict(found[first:stop])
    if len(kept) > 2 and TOTAL.fullmatch(found[stop - 1][1][0].strip()):
        remarks.warnings.append(f"Skipped line {kept.popitem()[0]}, as totals.")
    if len(kept) > 2 and _is_nameless_text(found[first + 1][1]):
        del kept[found[first + 1][0]]
    if skipped := [line for line, _ in found if line not in kept]:
        remarks.notes.append(f"Skipped titles, units or footnotes, on lines {listed(skipped)}.")
    return [list(cells) for cells in kept.values()]


def _is_nameless_text(cells: list[str]) -> bool:
    return not cells[0].strip() and not any(numeral(cell.strip()) for cell in cells)


def _names_samples(lines: list[list[str]], options: TableOptions) -> bool:
    """Whether the first line holds the samples' names, and not a variable."""
    if options.header is not None:
        return options.header != NO_HEADER
    corner, *cells = map(str.strip, lines[0])
    if corner == options.target and not options.target_file:
        return False
    distinct = len(set(cells)) > len(cells) / 2
    return distinct and (any(map(_is_text, cells)) or (not corner and _is_text(lines[-1][0])))


def _is_text(cell: str) -> bool:
    return not (numeral(cell.strip()) or is_gap_among_numbers(cell.strip()))
