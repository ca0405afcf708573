"""Dataclasses as JSON, checked against their annotations when they are read."""

import json
import math
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from fcs_hpc.store.hdf5 import expect, read_array

Record = TypeVar("Record")


def plain(value: Any) -> Any:
    """Return JSON values. A number that is not finite becomes None."""
    if is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(plain, value)]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value


def write_record(file: Any, name: str, record: Any) -> None:
    """Into an open HDF5 file, unless it is None."""
    if record is not None:
        file[name] = json.dumps(plain(record))


def read_record(file: Any, name: str, kind: type[Record]) -> Record | None:
    return typed(kind, json.loads(read_array(file, name)), name) if name in file else None


def typed(kind: Any, value: Any, name: str) -> Any:
    """Undo `plain`. Raises ValueError, TypeError or LookupError for a value of another shape."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):  # of one type and None
        return None if value is None else typed(parts[0], value, name)
    if is_dataclass(kind) and isinstance(kind, type):
        hints = get_type_hints(kind).items()
        return kind(**{key: typed(hint, value[key], key) for key, hint in hints if key in value})
    if origin is dict:
        return {key: typed(parts[1], item, name) for key, item in dict(value).items()}
    if origin is list:
        return [typed(parts[0], item, name) for item in value]
    if origin is tuple:
        return tuple(typed(part, item, name) for part, item in zip(parts, value, strict=True))
    if kind is float and value is None:
        return math.nan
    expect(value in parts if origin is Literal else type(value) is kind, name)
    return value
