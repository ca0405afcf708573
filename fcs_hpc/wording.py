"""Pieces of the notes and messages. A user's text is always quoted, so it stays on one line."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

MOST_LISTED = 6
LONGEST_QUOTE = 80
PARAMETERS = {"features": "n_features", "folds": "cv", "seed": "random_state"}
"""The settings that the estimators call otherwise."""
_FOR_PYTHON = ContextVar("for_python", default=False)


@dataclass
class Remarks:
    """What was understood, and what the user should check."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def tidy(text: str) -> str:
    """Without differences that nobody can see: outer spaces, and 'ü' as one sign or as two."""
    return unicodedata.normalize("NFC", text.strip())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(value: object) -> str:
    if isinstance(value, str):
        return repr(value[:LONGEST_QUOTE] + "..." * (len(value) > LONGEST_QUOTE))
    return str(value)


def listed(values: Sequence[object]) -> str:
    rest = len(values) - MOST_LISTED
    return ", ".join(map(quoted, values[:MOST_LISTED])) + (f" and {rest:,} more" * (rest > 0))


def cause_of(error: BaseException) -> str:
    """A library's message, fit to stand inside ours."""
    return " ".join(str(error).split())[: 2 * LONGEST_QUOTE].rstrip(".") or type(error).__name__


@contextmanager
def for_python() -> Iterator[None]:
    """Messages made inside this block speak of parameters, and not of flags."""
    token = _FOR_PYTHON.set(True)
    try:
        yield
    finally:
        _FOR_PYTHON.reset(token)


def worded(for_command: str, for_python: str) -> str:
    return for_python if _FOR_PYTHON.get() else for_command


def setting(name: str) -> str:
    """A setting's name as the user knows it: max-nodes, or max_nodes."""
    return worded(name.replace("_", "-"), PARAMETERS.get(name, name))


def flag(name: str, value: object = None) -> str:
    """What the user types to change a setting: --islands 4, or islands=4."""
    if value is None:
        return worded("--", "") + setting(name)
    return flag(name) + worded(f" {value}", f"={value!r}")
