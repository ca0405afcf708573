"""How an exported Python module computes each input from its column."""

import inspect
import re
from collections.abc import Iterable

from fcs_hpc.formula.export import standalone_columns
from fcs_hpc.formula.export.date_parts import Moment, cycle_values, part_expression
from fcs_hpc.formula.text import name_text
from fcs_hpc.table import Encoding, Input

HELPERS = ("lookup", "lacks", "moments", "by_position")
MOMENT = Moment("days", "clock", "month", "(clock // 3600)")


def variable(item: Input) -> str:
    name = f"{item.part}_{item.column}" if item.part else item.column
    name = name if item.category is None else f"{name}_is_{item.category}"
    name = {"level": f"k_{name}", "missing": f"{name}_is_missing"}.get(item.kind, name)
    name = name if name_text(name) == name else re.sub(r"\W+", "_", name, flags=re.A).strip("_")
    return name if name_text(name) == name and not name.startswith("_") else f"x_{name}"


def reserved(inputs: Iterable[Input]) -> list[str]:
    """The names that these inputs' lines may need."""
    return [*HELPERS, *(MOMENT[:3] if any(item.part for item in inputs) else ())]


def input_lines(encoding: Encoding, variables: dict[int, str]) -> list[str]:
    """An assignment for the input at each of these positions."""
    lines, dated = [], None
    for position, name in variables.items():
        item = encoding.inputs[position]
        if item.calendar and item.column != dated:
            dated, form = item.column, item.calendar.format
            lines.append(f"days, clock, month = moments(columns[{dated!r}], {form!r})")
        lines.append(f"{name} = {_input(item, encoding)}")
    return lines


def helper_source(lines: Iterable[str]) -> str:
    """The functions that these lines call, beyond those of every module."""
    called = {line.partition(" = ")[2].partition("(")[0] for line in lines}
    sources = (inspect.getsource(getattr(standalone_columns, n)) for n in HELPERS if n in called)
    return "".join(f"\n\n{source}" for source in sources)


def _input(item: Input, encoding: Encoding) -> str:
    cells, fill = f"columns[{item.column!r}]", f"fill={item.fill!r}"
    if item.part:
        part = part_expression(item, MOMENT, repr, "{} % {}", "np.{}({})")
        if item.kind == "date":
            return f"np.nan_to_num({part}, nan={item.fill!r})"
        return f"by_position({part}, {cycle_values(item)!r}, {fill})"
    if item.kind == "missing":
        return f"lacks({cells})" if item.of_text else f"np.isnan(number({cells}, np.nan)) * 1.0"
    if item.kind == "number":
        return f"number({cells}, {fill})"
    if (by_value := encoding.by_value(item)) or item.kind == "level":
        return f"lookup({cells}, {item.table | by_value!r}, other={item.otherwise!r}, {fill})"
    detail = item.categories if item.kind == "code" else item.category
    return f"{item.kind}({cells}, {detail!r}, {fill})"
