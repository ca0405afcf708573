"""Faults that the user can mend. The command line prints them as one line."""

import difflib
import importlib
import sys
from collections.abc import Iterable
from types import ModuleType

MOST_CHOICES_LISTED = 12
EXTRAS = {
    "xgboost": "xgboost-cpu" if sys.platform == "linux" else "xgboost",
    "mpi": "mpi4py",
    "cluster": "cryptography dask-jobqueue distributed",
    "report": "jinja2 matplotlib",
    "formats": "openpyxl pyarrow pyreadstat python-calamine",
    "sympy": "sympy",
}
"""Their packages. A command that names these works however fcs-hpc itself was installed."""


class InputError(ValueError):
    """Bad input. The message names the cause and the fix."""

    def __str__(self) -> str:
        """Whatever text of the user's it holds, it stays one line, and sends a terminal no code."""
        return "".join(c if c.isprintable() else repr(c)[1:-1] for c in super().__str__())


class MissingExtraError(ImportError):
    """An optional dependency is not installed."""


class WorkerError(RuntimeError):
    """Another process failed at its task. The message says which, and why."""


def one_line(error: BaseException) -> str:
    """Describe an exception that nobody expected."""
    return " ".join(f"{type(error).__name__}: {error}".split()).rstrip(":")


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of `choices`, or lists them."""
    names = list(choices)
    by_lower_case = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(wrong.lower(), by_lower_case, n=1)
    if nearest:
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    more = ", ..." if len(names) > MOST_CHOICES_LISTED else "."
    return f"Choose from {', '.join(map(repr, names[:MOST_CHOICES_LISTED]))}{more}"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs the extra {extra!r} ({error}). Run: pip install {EXTRAS[extra]}"
        ) from error
