"""A setup is all that decides a result except the seed. A cell is a setup and a seed."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from fcs_hpc.grid.sources import Source
from fcs_hpc.store.records import changes
from fcs_hpc.store.tables import Rows, table
from fcs_hpc.table.meanings import Reading
from fcs_hpc.types import Task

KEY_DIGITS = 32


@dataclass(frozen=True)
class Data:
    """What the plan knows of a table, after reading it once."""

    source: Source
    reading: Reading
    digest: str
    task: Task
    rows: int
    columns: int
    most_inputs: int
    """The columns, once text has become indicators."""
    classes: int = 0
    graded: bool = False
    fractions: bool = False
    """Whether the target lies from 0 to 1."""


@dataclass(frozen=True, eq=False)
class Setup:
    kind: str
    data: Data
    settings: Any
    """The method's own, with the seed 0."""
    columns: dict[str, Any]
    """What the store's table says of these settings."""
    baseline: "Setup | None" = None

    @cached_property
    def key(self) -> str:
        """Only settings off their default count, so that a new setting changes no key."""
        changed = changes(self.settings.describe(), type(self.settings)().describe())
        described = [self.kind, self.data.source.name, self.data.digest, changed]
        text = json.dumps(described, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:KEY_DIGITS]

    @cached_property
    def row(self) -> Rows:
        data, settings = self.data, self.settings.describe()
        del settings["seed"]
        record = {"search": "", "height": 0, "population": 0, "evaluations": 0, "features": 0}
        record |= {"key": self.key, "kind": self.kind, "settings": json.dumps(settings)}
        record |= {"dataset": data.source.name, "task": data.task, "data_digest": data.digest}
        record |= {"rows": data.rows, "columns": data.columns}
        record |= {"baseline": self.baseline.key if self.baseline else ""}
        return table("setups", [record | self.columns])


class Cell(NamedTuple):
    setup: Setup
    seed: int

    @property
    def settings(self) -> Any:
        return replace(self.setup.settings, seed=self.seed)
