"""The settings that state knowledge, brought to one form. No table is needed for that."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.knowledge.unit_text import AmbiguousUnitError, read_unit
from fcs_hpc.reading.columns import find
from fcs_hpc.wording import flag, quoted, worded

HEADER = "header"
DIRECTIONS = {"+": "+", "1": "+", "+1": "+", "-": "-", "-1": "-", "0": ""}
EXAMPLES = {
    "units": ("mass=kg,speed=m/s or header", '{"mass": "kg", "speed": "m/s"} or "header"'),
    "monotone": ("age=+,water=-", '{"age": 1, "water": -1}'),
}
# A comma parts two entries only after a value, so that a name may hold one.
ENTRY = re.compile(rf"\s*({HEADER}\s*(?=,|$)|[^=]+=[^,]*)(?:,|$)")


def checked_units(value: Any) -> tuple[str, ...]:
    """Such as ('header', 'mass=kg')."""
    entries = _entries("units", value)
    for name, unit in pairs(entries).items():
        try:
            # A run asks about an ambiguous one. A stored result that has one must still open.
            with suppress(AmbiguousUnitError):
                read_unit(unit)
        except InputError as error:
            raise InputError(f"{flag('units')}, for {quoted(name)}: {error}") from None
    return (HEADER,) * (HEADER in entries) + _texts("units", pairs(entries).items())


def checked_monotone(value: Any) -> tuple[str, ...]:
    """Such as ('age=+', 'water=-'). As in scikit-learn, 0 asks for nothing."""
    entries = [entry.rpartition("=")[::2] for entry in _entries("monotone", value)]
    signs = [(name, DIRECTIONS.get(sign.removesuffix(".0"))) for name, sign in entries]
    if not all(name and sign is not None for name, sign in signs):
        raise _malformed("monotone", value)
    return _texts("monotone", ((name, sign) for name, sign in signs if sign))


def pairs(entries: Iterable[str]) -> dict[str, str]:
    """What checked entries say of each column."""
    return dict(entry.rsplit("=", 1) for entry in entries if entry != HEADER)


def direction_notes(
    entries: Iterable[str], labels: Sequence[Any], predicts: str | None
) -> list[str]:
    """What a result of this checked setting has been proven to do."""
    subject = f"probability of {quoted(max(labels))}" if labels else predicts or "prediction"
    return [
        f"Within the training ranges, the {subject} never {'falls' if sign == '+' else 'rises'} "
        f"as {quoted(name)} rises."
        for name, sign in pairs(entries).items()
    ]


def column_named(wanted: str, names: Sequence[str], setting: str) -> str:
    """Never by its number, since a dataset no longer has every column of its file."""
    if wanted.isdigit() and wanted not in names:
        hint = suggest(f"x{wanted}", names)
        raise InputError(f"{flag(setting)}: there is no column {quoted(wanted)}. {hint}")
    return names[find(wanted, names, flag(setting))]


def columns_named(wanted: str, names: Sequence[str], setting: str) -> list[str]:
    """A text that is no column's name may list several, with commas between."""
    several = "," in wanted and wanted.split() not in map(str.split, names)
    return (
        [column_named(one.strip(), names, setting) for one in wanted.split(",")]
        if several
        else [column_named(wanted, names, setting)]
    )


def _entries(setting: str, value: Any) -> list[str]:
    """Each is name=value, or the word header. A name has one value."""
    if isinstance(value, Mapping):
        entries = [f"{name}={'' if given is None else given}" for name, given in value.items()]
    else:
        texts = value if isinstance(value, list | tuple) else [value]
        entries = [entry for text in texts for entry in _parted(setting, text)]
    entries = ["=".join(map(str.strip, entry.rsplit("=", 1))) for entry in entries]
    _texts(setting, (entry.rpartition("=")[::2] for entry in entries))
    return entries


def _parted(setting: str, text: Any) -> list[str]:
    if not isinstance(text, str) or not text.strip() or ENTRY.sub("", text).strip():
        raise _malformed(setting, text)
    return ENTRY.findall(text)


def _texts(setting: str, entries: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """In a fixed order, so that the order given changes no result."""
    said: dict[str, str] = {}
    for name, value in entries:
        if said.setdefault(name, value) != value:
            raise InputError(
                f"{flag(setting)} gives {quoted(name)} both {quoted(said[name])} and "
                f"{quoted(value)}. Keep one."
            )
    return tuple(sorted(f"{name}={value}" for name, value in said.items()))


def _malformed(setting: str, value: Any) -> InputError:
    example = worded(*EXAMPLES[setting])
    return InputError(f"{flag(setting)} is written like {example}, and not {quoted(value)}.")
