"""What a reader has to be told of the formulas' inputs: levels, fills and parts of dates."""

from collections.abc import Iterable, Iterator

from fcs_hpc.formula.text import category_text, input_text
from fcs_hpc.table import Input
from fcs_hpc.table.dates import UNITS, date_text

WIDTH = 100
GAP, OTHER = "(missing)", "(other)"
WAVES = {"season": "the share of the year that has passed", "hour": "the share of the day"}


def input_notes(inputs: Iterable[Input]) -> list[str]:
    notes = (note for item in inputs for note in _notes(item))
    return list(dict.fromkeys(notes))


def _notes(item: Input) -> Iterator[str]:
    cycle, _, wave = item.part.partition("_")
    if item.calendar and cycle == "trend":
        unit, origin = UNITS[item.calendar.unit], date_text(item.calendar.origin)
        yield f"{input_text(item)} is in {unit} since {origin}."
    if wave:
        yield f"{input_text(item)} is {wave}(2*pi*t), where t is {WAVES[cycle]}."
    if is_filled(item):
        yield f"A gap in {input_text(item)} counts as {item.fill:.10g}."


def is_filled(item: Input) -> bool:
    """Whether the table had gaps that this input replaces by a number of its choosing."""
    return item.has_gaps and item.kind in ("number", "date")


def level_rows(item: Input) -> list[tuple[str, float]]:
    """A level's table as it is printed. Only the names of categories stand in quotes."""
    names = item.categories if item.part else map(category_text, item.categories)
    rows = [*zip(names, item.values, strict=True)]
    rows += [(GAP, item.fill)] if item.has_gaps else []
    return rows if item.part else [*rows, (OTHER, item.other)]


def level_lines(item: Input, most: int | None = None) -> list[str]:
    """The same as text, in as many columns as fit. Of over `most` rows it keeps both ends."""
    rows, more = [(name, f"{value:.10g}") for name, value in level_rows(item)], ""
    if most and len(rows) > most:
        more = f" ({len(rows) - most} more between these: see --json or --report)"
        rows[most // 2 : -(most // 2)] = []
    left, right = (max(map(len, side)) for side in zip(*rows, strict=True))
    cells = [f"  {name:{left}} {value:>{right}}" for name, value in rows]
    height = -(-len(cells) // max(1, WIDTH // (len(cells[0]) + 2)))
    lines = ("  ".join(cells[row::height]) for row in range(height))
    return [f"{input_text(item)}:{more}", *lines]


def stated(inputs: Iterable[Input]) -> dict[str, dict[str, object]]:
    """The same for a program: the keys `levels` and `fills` of `--json`."""
    levels: dict[str, object] = {}
    fills: dict[str, object] = {}
    for item in inputs:
        if item.kind == "level":
            own = {"values": item.table, "missing": item.fill, "other": item.other}
            levels[input_text(item)] = own
        elif is_filled(item):
            fills[input_text(item) if item.part else item.column] = item.fill
    return {"levels": levels, "fills": fills}
