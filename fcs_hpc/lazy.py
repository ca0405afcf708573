"""A package's names, whose modules load at first use. Every MPI rank pays for each import."""

import importlib
from collections.abc import Callable
from typing import Any


def lazy_names(package: str, **module_of: str) -> Callable[[str], Any]:
    """Return the package's `__getattr__`."""

    def get(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{module_of[name]}"), name)

    return get
