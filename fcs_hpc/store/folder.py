"""A study's folder: a plan and shards while it runs, and results.h5 at its end."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.store.files import TEMPORARY_SUFFIX, exclusive, remove_leftovers
from fcs_hpc.store.hdf5 import DamagedError
from fcs_hpc.store.migrate import is_retired
from fcs_hpc.store.spares import intact_cells, read_results, write_results
from fcs_hpc.store.tables import (
    DONE,
    Tables,
    cell_codes,
    merge,
    read_tables,
    write_tables,
)

MOST_SHARDS = 200
SHARDS_LEFT_ALONE = 50
"""The largest, so that a cell is copied only a few times however many follow it."""

OnDamage = Callable[[Path], None]


@dataclass(frozen=True)
class Folder:
    """Anybody may read, and add shards. All other changes need `claimed`."""

    path: Path

    @property
    def results(self) -> Path:
        return self.path / "results.h5"

    @property
    def plan(self) -> Path:
        return self.path / "plan.h5"

    @property
    def shards(self) -> Path:
        return self.path / "shards"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    def checkpoint(self, key: str, seed: int) -> Path:
        return self.checkpoints / f"{key}-{seed}.checkpoint"

    def analysis(self, setup: np.void, seed: int) -> Path:
        """The file of a synergy cell."""
        names = "-".join(setup[name].decode() for name in ("dataset", "learner"))
        stem = re.sub(r"[^\w-]", "_", names, flags=re.ASCII)[-100:]
        return self.path / "synergy" / f"{stem}-seed{seed}-{setup['key'][:8].decode()}.h5"

    def shard_paths(self) -> list[Path]:
        try:
            return sorted(self.shards.glob("shard-*.h5"))
        except FileNotFoundError:
            return []

    def add_shard(self, tables: Tables) -> None:
        write_tables(self.shards / f"shard-{secrets.token_hex(8)}.h5", tables)

    def read(self, up_to: str, on_damage: OnDamage, plan: Tables | None = None) -> Tables:
        """Return all that is on disk, under `plan` or else under the folder's own."""
        parts = list(self._read_shards(up_to, on_damage).values())
        plan = plan or _read_part(self.plan, "cells", on_damage)
        # Read last, it holds whatever a driver has removed in the meantime.
        if self.results.exists():
            whole = read_results(self.results, up_to)
            if plan is None and not parts:
                return whole
            parts.append(whole)
        if plan is None and not parts:
            raise InputError(f"{self.path} holds no study. Give the --out of 'fcs-hpc grid'.")
        return merge(parts, plan)

    def _read_shards(self, up_to: str, on_damage: OnDamage) -> dict[Path, Tables]:
        """A shard is removed only after its successor exists, so look again until none went."""
        found: dict[Path, Tables | None] = {}
        for look in range(MOST_SHARDS):
            new = [path for path in self.shard_paths() if path not in found]
            found |= {path: _read_part(path, up_to, on_damage) for path in new}
            if look and all(found[path] or path.exists() for path in new):
                break
        return {path: tables for path, tables in found.items() if tables}

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        busy = f"Another grid is running in {self.path}. Wait for it, or choose another folder."
        with exclusive(self.path / ".lock", busy):
            remove_leftovers(self.results)
            remove_leftovers(self.plan)
            yield

    def begin(self, plan: Tables) -> None:
        write_tables(self.plan, plan)
        self.shards.mkdir(exist_ok=True)
        self.checkpoints.mkdir(exist_ok=True)

    def is_finished(self, plan: Tables) -> bool:
        """Whether results.h5 is all there is, and has every cell of this workflow on these data.

        The cells may be those of retired searches, for which the plan has today's.
        """
        if self.plan.exists() or self.shard_paths() or not self.results.exists():
            return False
        whole = read_tables(self.results, "cells", sealed=False)
        current = whole.cells[whole.cells["current"]]
        if whole.about.get("workflow") != plan.about["workflow"] or any(current["status"] != DONE):
            return False
        setups = whole.setups[current["setup"]]
        if is_retired(setups).any():
            return set(plan.setups["data_digest"]) <= set(setups["data_digest"])
        same_setups = np.array_equal(whole.setups["key"][: len(plan.setups)], plan.setups["key"])
        return same_setups and np.array_equal(cell_codes(current), cell_codes(plan.cells))

    def rescue(self) -> Path | None:
        """If results.h5 is damaged, make a shard of its intact cells, and return where it went."""
        try:
            if self.results.exists():
                read_tables(self.results, "cells", sealed=False)
        except DamagedError:
            if (tables := intact_cells(self.results, "convergence")) is None:
                raise
            self.shards.mkdir(exist_ok=True)
            self.add_shard(tables)
            return self.set_aside(self.results)
        return None

    def set_aside(self, damaged: Path) -> Path:
        return damaged.replace(self.path / f"{damaged.name}.damaged")

    def compact(self) -> None:
        """Merge the smaller shards once there are many. A damaged one stays where it is."""
        paths = self.shard_paths()
        if len(paths) <= MOST_SHARDS:
            return
        small = sorted(paths, key=_size)[:-SHARDS_LEFT_ALONE]
        parts = {path: _read_part(path, "convergence", lambda path: None) for path in small}
        self.add_shard(merge([tables for tables in parts.values() if tables]))
        for path in filter(parts.get, small):
            path.unlink()

    def finish(self, plan: Tables, on_damage: OnDamage) -> Tables:
        """Write results.h5, and only then remove what it replaces."""
        paths = self.shard_paths()
        tables = self.read("convergence", on_damage, plan)
        write_results(self.results, tables)
        for path in (*paths, self.plan):
            path.unlink(missing_ok=True)
        self._remove_spent_checkpoints(tables)
        for folder in (self.shards, self.checkpoints):
            for path in folder.glob(f".*{TEMPORARY_SUFFIX}"):
                path.unlink(missing_ok=True)
            with suppress(OSError):
                folder.rmdir()
        return tables

    def _remove_spent_checkpoints(self, tables: Tables) -> None:
        done = tables.cells[tables.cells["status"] == DONE]
        keys = tables.setups["key"][done["setup"]]
        for path in self.checkpoints.glob("*-*.checkpoint"):
            key, _, seed = path.stem.partition("-")
            if seed.isdecimal() and int(seed) in done["seed"][keys == key.encode()]:
                path.unlink(missing_ok=True)


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def _read_part(path: Path, up_to: str, on_damage: OnDamage) -> Tables | None:
    try:
        return read_tables(path, up_to)
    except DamagedError:
        on_damage(path)
    except (OSError, InputError):
        if path.exists():
            raise
    return None
