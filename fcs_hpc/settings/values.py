"""The values that each setting can take, whatever the others are."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.formula.operators import FUNCTIONS
from fcs_hpc.knowledge.given import checked_monotone, checked_units
from fcs_hpc.laws import given as law
from fcs_hpc.presets import PRESETS
from fcs_hpc.search.kinds import SEARCHES
from fcs_hpc.settings.record import LISTS
from fcs_hpc.table.weights import BALANCED
from fcs_hpc.wording import flag, setting, worded

SIGNS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "plog": "log"}
CHOICES = {
    "preset": tuple(PRESETS),
    "search": tuple(SEARCHES),
    "backend": ("native", "library"),
    "topology": ("ring", "full"),
}
WHOLE_NUMBERS = {
    "features": (1, 100),
    "height": (1, 8),
    "population": (2, 1_000_000),
    "evaluations": (1, 10**15),
    "islands": (1, 10_000),
    "migration_interval": (1, 10**9),
    "migrants": (0, 1_000_000),
    "seed": (0, 2**32 - 1),
    "max_nodes": (1, 100),
    "max_size": (1, 10_000),
    "max_terms": (1, 100),
    "search_rows": (50, 10**9),
}


def check_setting(name: str, value: Any) -> Any:
    """Return the value as a plain Python one."""
    spoken = setting(name)
    if name == "preset" and value == "v1":
        raise InputError(
            f"The preset v1 was removed in release 2.0. Leave out {flag(name, value)} to use the "
            f"default search, with {flag('features', 2)} for two formulas as before."
        )
    if name in CHOICES and value not in CHOICES[name] and (name, value) != ("search", law.NAME):
        raise InputError(f"Unknown {spoken} {value!r}. {suggest(str(value), CHOICES[name])}")
    if name in WHOLE_NUMBERS:
        return whole_number(spoken, value, *WHOLE_NUMBERS[name])
    if name == "folds" and isinstance(value, Real):
        return whole_number(spoken, value, 2, 10**6)
    if name == "test_size":
        if not (_is_number(value) and 0 <= value < 1):
            raise InputError(f"{spoken} must be at least 0 and below 1, not {value!r}.")
        return float(value)
    if name == "time_limit":
        if not (_is_number(value) and 0 < value < math.inf):
            raise InputError(f"{spoken} must be a positive number of seconds, not {value!r}.")
        return float(value)
    if name in ("scale", "keep_original", "refit", "race"):
        if value not in (True, False):
            raise InputError(f"{spoken} must be true or false, not {value!r}.")
        return bool(value)
    if name in ("equation", "per") and not (isinstance(value, str) and value.strip()):
        if name == "per" and isinstance(value, Integral):
            return int(value)
        raise InputError(f"{spoken} takes one text, not {value!r}.")
    if name == "units":
        return checked_units(value)
    if name == "monotone":
        return checked_monotone(value)
    if name in LISTS:
        texts = _texts(name, value)
        return _functions(texts) if name == "functions" else texts
    if name == "start_sets":
        return tuple(_texts(name, texts) for texts in value)
    if name == "class_weight" and not (isinstance(value, str) and value == BALANCED):
        weights: Iterable[Any] = value.values() if isinstance(value, Mapping) else [None]
        if not all(_is_number(w) and 0 < w < math.inf for w in weights):
            more = worded("", ", or a dict from labels to positive numbers")
            raise InputError(f"{spoken} takes {BALANCED!r}{more}, not {value!r}.")
    if name == "learner_options":
        if not isinstance(value, Mapping):
            raise InputError(f"{spoken} must map names to values, not be {value!r}.")
        return dict(value)
    return value


def _texts(name: str, value: Any) -> tuple[str, ...]:
    texts = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name} takes a text or a list of them, not {value!r}.")
    return tuple(map(str, texts))


def _functions(texts: tuple[str, ...]) -> tuple[str, ...]:
    """In a fixed order, so that the order given changes no result."""
    names = [SIGNS.get(name, name) for text in texts for name in text.replace(",", " ").split()]
    others = sorted(set(names or [""]) - set(FUNCTIONS))  # they have to be defined ones
    return (*(name for name in FUNCTIONS if name in names), *others)


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if not (_is_number(value) and isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(
            f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}."
        )
    return int(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
