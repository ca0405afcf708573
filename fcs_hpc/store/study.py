"""A study, or a single run, as DataFrames."""

import os
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from fcs_hpc.errors import InputError
from fcs_hpc.store import run_file
from fcs_hpc.store.folder import Folder, OnDamage
from fcs_hpc.store.hdf5 import kind_of
from fcs_hpc.store.migrate import told_apart
from fcs_hpc.store.records import run_as_cells
from fcs_hpc.store.spares import read_results
from fcs_hpc.store.tables import Rows, Tables, merge

NAMING = ["dataset", "task", "learner", "search", "height", "variant", "seed"]
"""The columns that tell a reader which cell a row belongs to."""
RESULT_COLUMNS = [
    *NAMING,
    *["k", "formula", "size", "cv_error", "train_score", "test_score"],
    *["baseline_train_score", "baseline_test_score", "metric", "population", "evaluations"],
    *["evaluations_spent", "seconds", "cpu_seconds", "cell", "chosen_learner"],
]


def load_results(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Return one row for each finished cell and k, of a study's folder, its file, or a run's.

    The study may still be running. A damaged shard is left out, with a warning.
    """
    study = Study(Path(path))
    for problem in study.problems:
        warnings.warn(problem, stacklevel=2)
    return study.results


class Study:
    """What a study held at the time of reading, for the cells of its latest workflow."""

    def __init__(self, path: Path, *, convergence: bool = False) -> None:
        """The curves are most of a large study, so they are read only on request."""
        damaged: list[Path] = []
        tables = _read(path, "convergence" if convergence else "features", damaged.append)
        self.tables = replace(tables, setups=told_apart(tables.setups))
        self.name = self.tables.about.get("name", path.stem)
        self.workflow = self.tables.about.get("workflow", "")
        """The text of the workflow's file."""
        self.problems = [
            f"{file} is damaged and was left out. Running the grid again replaces it."
            for file in damaged
        ]
        self.outdated = int(np.count_nonzero(~self.tables.cells["current"]))
        """How many finished cells the workflow no longer lists. No frame has them."""

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every cell that the workflow asks for, with its setup's columns, indexed by `cell`.

        `kind` is search, baseline, pca or synergy; `status` is done, failed or left.
        """
        cells = _frame(self.tables.cells).rename_axis("cell")
        cells = cells[cells.pop("current")]
        return cells.join(_frame(self.tables.setups), on="setup")

    @cached_property
    def results(self) -> pd.DataFrame:
        """What `load_results` returns. Principal components count as the search 'pca'."""
        features, cells = self._features, self.cells
        scores = self.baselines.set_index(["key", "seed"])[["train_score", "test_score"]]
        cells = cells.join(scores.add_prefix("baseline_"), on=["baseline", "seed"])
        cells = cells[[name for name in RESULT_COLUMNS if name in cells]]
        rows = features[features["k"] > 0].join(cells, on="cell")
        return rows[RESULT_COLUMNS].reset_index(drop=True)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """The learner on all columns: one row for each dataset, learner, variant and seed."""
        rows = self._features[self._features["k"] == 0].join(self.cells, on="cell")
        names = ["dataset", "task", "learner", "variant", "seed", "train_score", "test_score"]
        return rows[[*names, "cpu_seconds", "key", "cell"]].reset_index(drop=True)

    @cached_property
    def convergence(self) -> pd.DataFrame:
        """`cell`, `k`, `evaluation`, `cv_error`: the best error from that evaluation on."""
        points, features = self.tables.convergence, self.tables.features
        owners = {name: features[name][points["feature"]] for name in ("cell", "k")}
        frame = pd.DataFrame(owners | {name: points[name] for name in ("evaluation", "cv_error")})
        return frame[self.tables.cells["current"][owners["cell"]]].reset_index(drop=True)

    @cached_property
    def _features(self) -> pd.DataFrame:
        features = _frame(self.tables.features)
        return features[self.tables.cells["current"][features["cell"]]]


def _read(path: Path, up_to: str, on_damage: OnDamage) -> Tables:
    if path.is_dir():
        return Folder(path).read(up_to, on_damage)
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if kind_of(path) == run_file.KIND:
        return merge(run_as_cells(run_file.read_run(path)))
    return read_results(path, up_to)


def _frame(rows: Rows) -> pd.DataFrame:
    converters: dict[str, Callable[[Rows], object]] = {
        "O": _decoded,
        "S": _decoded,
        "i": lambda values: values.astype(np.int64),
    }
    names = rows.dtype.names or ()
    return pd.DataFrame({n: converters.get(rows[n].dtype.kind, np.array)(rows[n]) for n in names})


def _decoded(values: Rows) -> pd.Series:
    return pd.Series([value.decode(errors="replace") for value in values.tolist()], dtype=str)
