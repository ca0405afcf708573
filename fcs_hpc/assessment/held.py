"""Checkpoints in memory, for searches that have no file of their own."""

import math
from collections.abc import Callable
from dataclasses import replace

from fcs_hpc.engine import Engine
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.types import Arrays

FURTHER = "further/"


class Held(Checkpoint):
    """It keeps the last state, and passes each new one on."""

    def __init__(
        self,
        arrays: Arrays | None,
        is_due: Callable[[], bool] = lambda: False,
        pass_on: Callable[[Arrays], None] = lambda arrays: None,
    ) -> None:
        self.arrays, self._is_due, self._pass_on = arrays, is_due, pass_on
        self.interval, self.resumes = math.inf, False

    @property
    def due(self) -> bool:
        return self._is_due()

    def load(self) -> Arrays | None:
        return self.arrays

    def save(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._pass_on(arrays)


def in_parts(engine: Engine, prefix: str = FURTHER) -> tuple[Engine, Engine]:
    """Two engines that share one checkpoint: for a run, and for the searches that follow it."""
    if (file := engine.checkpoint) is None:
        return engine, replace(engine)
    stored = file.load() or {}

    def save(arrays: Arrays) -> None:
        more = {prefix + name: array for name, array in (further.arrays or {}).items()}
        file.save((own.arrays or {}) | more)

    first = {name: array for name, array in stored.items() if not name.startswith(prefix)}
    rest = {name.removeprefix(prefix): stored[name] for name in stored.keys() - first.keys()}
    own, further = (Held(part or None, lambda: file.due, save) for part in (first, rest))
    own.resumes, further.interval = file.resumes, file.interval
    return replace(engine, checkpoint=own), replace(engine, checkpoint=further)
