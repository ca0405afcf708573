"""All the cells of a workflow. Each table is read once, for its task and its digest."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.grid.documents import blaming
from fcs_hpc.grid.setup import Data, Setup
from fcs_hpc.grid.sources import Source
from fcs_hpc.grid.workflow import Part, Workflow
from fcs_hpc.settings.resolving import task_of
from fcs_hpc.settings.values import check_setting
from fcs_hpc.store.provenance import versions
from fcs_hpc.store.tables import COLUMNS, LEFT, Tables
from fcs_hpc.table.making import MOST_INDICATORS
from fcs_hpc.table.meanings import Reading

MOST_CELLS = 5_000_000


@dataclass(frozen=True)
class Plan:
    setups: list[Setup]
    tables: Tables
    """Its setups are in the same order, and every cell is left."""


def make_plan(workflow: Workflow, warn: Callable[[str], None]) -> Plan:
    planner = _Planner(warn)
    with blaming(workflow.path):
        asked = sum(len(part.sources) * len(part.choices) * part.runs for part in workflow.parts)
        if asked > MOST_CELLS:
            raise InputError(f"It has over {MOST_CELLS:,} cells. Split it into several studies.")
        for part in workflow.parts:
            planner.add(part)
    setups, seeds = list(planner.setups.values()), list(planner.seeds.values())
    cells = np.zeros(sum(map(len, seeds)), COLUMNS["cells"])
    cells["setup"] = np.repeat(range(len(seeds)), [len(some) for some in seeds])
    cells["seed"] = np.concatenate([sorted(some) for some in seeds])
    cells["status"], cells["current"], cells["error"] = LEFT, True, b""
    about = {"name": workflow.path.stem, "workflow": workflow.text}
    about["versions"] = json.dumps(versions())
    return Plan(setups, Tables(np.concatenate([s.row for s in setups]), cells, about=about))


class _Planner:
    def __init__(self, warn: Callable[[str], None]) -> None:
        self.warn = warn
        self.setups: dict[str, Setup] = {}
        self.seeds: dict[str, set[int]] = {}
        self._data: dict[tuple[Source, Reading], Data] = {}
        self._named: dict[str, Source] = {}

    def add(self, part: Part) -> None:
        for source in part.sources:
            if self._named.setdefault(source.name, source) != source:
                raise InputError(f"Two datasets are called {source.name!r}. Give each a name.")
            with blaming(source.name):
                self._add_source(part, source)

    def _add_source(self, part: Part, source: Source) -> None:
        fitting, task = 0, task_of(*(choice.get("learner") for choice in part.choices))
        source = replace(source, options=replace(source.options, task=source.options.task or task))
        for choice in part.choices:
            data = self._read(source, part.method.reading(choice))
            if setup := part.method.setup(choice, data):
                fitting += 1
                first = choice.get("seed", 0)
                seeds = range(first, check_setting("seed", first + part.runs - 1) + 1)
                for one in filter(None, (setup.baseline, setup)):
                    self.setups.setdefault(one.key, one)
                    self.seeds.setdefault(one.key, set()).update(seeds)
        if not fitting:
            raise InputError(f"None of the learners can do {data.task}. Add one, or set the task.")

    def _read(self, source: Source, reading: Reading) -> Data:
        if (source, reading) not in self._data:
            dataset = source.load(reading)
            for warning in dataset.warnings:
                self.warn(f"{source.name}: {warning}")
            rows, columns = dataset.features.shape
            categories = dataset.features.select_dtypes(object).nunique().clip(1, MOST_INDICATORS)
            inputs = columns + int((categories - 1).sum())
            sizes = rows, columns, inputs, len(dataset.labels), dataset.is_graded
            fractions = bool(dataset.target.min() >= 0 and dataset.target.max() <= 1)
            data = Data(source, reading, dataset.digest(), dataset.task, *sizes, fractions)
            self._data[source, reading] = data
        return self._data[source, reading]
