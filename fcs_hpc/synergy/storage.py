"""The file of one synergy analysis. docs/formats.md has its layout."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.store.attempts import Attempt, write_attempts
from fcs_hpc.store.hdf5 import (
    describe,
    expect,
    read_array,
    read_numbers,
    storable,
    writing,
)
from fcs_hpc.store.migrate import opening
from fcs_hpc.store.provenance import provenance
from fcs_hpc.synergy.job import HISTORY
from fcs_hpc.synergy.result import SynergyResult
from fcs_hpc.synergy.settings import SynergySettings
from fcs_hpc.synergy.subsets import Subsets
from fcs_hpc.types import Task

if TYPE_CHECKING:
    import h5py

KIND = "synergy analysis"
FORMAT_VERSION = 3
DESCRIPTIONS = {
    "names": "The columns' names. Every position in this file counts from 0 in this list",
    "final/members": "Runs by subsets: the last generation's columns, as by numpy.packbits",
    "front/members": "For each subset on the front, a boolean for each column",
    "*/errors": "Each subset's cross-validation error",
    "*/neighbours": "Each subset's best number of neighbours; 0 for svm",
    "history/generation": "The generations at which the history was taken",
    "history/*": "Runs by steps: this figure of the population, at each of history/generation",
    "fold_errors/all": "The error of all columns together, on each fold",
    "fold_errors/columns": "Columns by folds: the error of each column alone",
    "fold_errors/pairs": "Pairs by folds: the error of each pair, in order of (first, second)",
    "columns/*": "This figure for each column, by importance; columns/column has their positions",
    "pairs/*": "This figure for each pair, by synergy; pairs/first and second have their positions",
}


def write_synergy(
    path: Path, result: SynergyResult, *, replace: bool = False, attempts: Sequence[Attempt] = ()
) -> None:
    import h5py

    with writing(path, KIND, FORMAT_VERSION, replace=replace) as file:
        file.attrs.update(provenance(result), rows=result.rows)
        if result.guess_score is not None:
            file.attrs["guess_score"] = result.guess_score
        file["names"] = np.array([*map(storable, result.names)], dtype=h5py.string_dtype())
        file["final/members"] = [np.packbits(final.members, axis=1) for final in result.finals]
        file["final/errors"] = [final.errors for final in result.finals]
        file["final/neighbours"] = [final.neighbours for final in result.finals]
        file["history/generation"] = result.generations
        for at, name in enumerate(HISTORY):
            file[f"history/{name}"] = result.history[:, :, at]
        file["fold_errors/all"] = result.all_errors
        file["fold_errors/columns"] = result.column_errors
        file["fold_errors/pairs"] = result.pair_errors
        # What follows is for other readers; `read_synergy` derives it again.
        tables = {"columns": result.columns, "pairs": result.pairs, "front": vars(result.front)}
        for group, table in tables.items():
            for name, values in table.items():
                file[f"{group}/{name}"] = values
        write_attempts(file, attempts)
        describe(file, DESCRIPTIONS)


def read_synergy(path: Path) -> SynergyResult:
    with opening(path, KIND, FORMAT_VERSION) as file:
        attributes = file.attrs
        settings = _read_settings(attributes["settings"])
        names = tuple(read_array(file, "names").tolist())
        expect(all(isinstance(name, str) for name in names), "names")
        expect(attributes["task"] in get_args(Task), "task")
        generations = read_array(file, "history/generation").astype(np.int64).ravel()
        shape = settings.runs, len(generations)
        folds = len(file["fold_errors/all"])
        result = SynergyResult(
            settings=settings,
            dataset=str(attributes["dataset"]),
            digest=str(attributes["data_digest"]),
            target_name=str(attributes["target"]),
            task=attributes["task"],
            rows=int(attributes["rows"]),
            names=names,
            finals=_read_finals(file, settings, len(names)),
            generations=generations,
            history=np.dstack([read_numbers(file, f"history/{name}", *shape) for name in HISTORY]),
            all_errors=read_numbers(file, "fold_errors/all", folds),
            column_errors=read_numbers(file, "fold_errors/columns", len(names), folds),
            pair_errors=read_numbers(file, "fold_errors/pairs", len(file["pairs/first"]), folds),
            guess_score=float(attributes["guess_score"]) if "guess_score" in attributes else None,
        )
        expect(folds > 0 and len(result.collected.pairs()) == len(result.pair_errors), "pairs")
        return result


def _read_settings(text: Any) -> SynergySettings:
    try:
        return SynergySettings(**json.loads(text))
    except InputError:
        raise ValueError("impossible settings") from None


def _read_finals(file: h5py.File, settings: SynergySettings, columns: int) -> list[Subsets]:
    shape = settings.runs, settings.population
    packed = read_array(file, "final/members")
    expect(packed.shape == (*shape, -(-columns // 8)), "final/members")
    members = np.unpackbits(packed, axis=2, count=columns).view(np.bool_)
    expect(bool(members.any(axis=2).all()), "final/members")
    errors = read_numbers(file, "final/errors", *shape)
    neighbours = read_numbers(file, "final/neighbours", *shape).astype(np.int32)
    return list(map(Subsets, members, errors, neighbours))
