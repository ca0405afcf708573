"""An input as JSON values."""

import math
from typing import Any, get_args

from fcs_hpc.table.dates import CYCLES, NUMBERS, UNITS
from fcs_hpc.table.inputs import Calendar, Input, Kind

FARTHEST_ORIGIN = 10**12


def input_entry(item: Input) -> dict[str, Any]:
    entry: dict[str, Any] = {"column": item.column, "kind": item.kind, "fill": item.fill}
    if item.kind == "indicator":
        entry["category"] = item.category
    if item.kind in ("code", "level"):
        entry["categories"] = item.categories
    if item.kind == "level":
        entry |= {"values": item.values, "other": item.other}
        entry |= {"name": item.name} if item.name else {}
    if item.calendar:
        entry |= {"part": item.part, **item.calendar._asdict()}
    return entry | {name: True for name in ("of_text", "has_gaps") if getattr(item, name)}


def stored_input(entry: dict[str, Any]) -> Input:
    """Raises ValueError, TypeError or KeyError for a damaged one."""
    (column,), kind = strings([entry["column"]]), entry["kind"]
    if kind not in get_args(Kind):
        raise ValueError("unknown kind of input")
    own: dict[str, Any] = {"fill": _finite(entry["fill"]), "has_gaps": bool(entry.get("has_gaps"))}
    if kind == "indicator":
        (own["category"],) = strings([entry["category"]])
    if kind in ("code", "level"):
        categories = own["categories"] = strings(entry["categories"])
        if len(set(categories)) < len(categories):
            raise ValueError("a repeated category")
    if kind == "level":
        own |= {"values": tuple(map(_finite, entry["values"])), "other": _finite(entry["other"])}
        (own["name"],) = strings([entry.get("name", "")])
        if len(own["values"]) != len(own["categories"]):
            raise ValueError("each category needs a value")
    if kind == "missing":
        own["of_text"] = bool(entry.get("of_text"))
    if kind == "date" or "part" in entry:
        parts = {"date": NUMBERS, "indicator": CYCLES, "level": CYCLES}.get(kind, ())
        calendar = Calendar(strings([entry["format"]])[0], int(entry["origin"]), int(entry["unit"]))
        if entry["part"] not in parts or calendar.unit not in UNITS:
            raise ValueError("unknown part of a date")
        if abs(calendar.origin) > FARTHEST_ORIGIN:
            raise ValueError("no date")
        own |= {"part": entry["part"], "calendar": calendar}
    return Input(column, kind, **own)


def strings(stored: object) -> tuple[str, ...]:
    if not isinstance(stored, list) or not all(isinstance(text, str) for text in stored):
        raise ValueError("expected text")
    return tuple(stored)


def _finite(value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError("expected a finite number")
    return float(value)
