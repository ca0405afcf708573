"""What `--resume` takes from the files that it finds, beyond the state of a search."""

import json
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fcs_hpc.cli.console import Console
from fcs_hpc.cli.execution import checkpoint_path
from fcs_hpc.errors import InputError
from fcs_hpc.settings import Settings
from fcs_hpc.store import migrate, run_file
from fcs_hpc.store.checkpoint import check_identity, kept_path, read_checkpoint, restoring
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table import Dataset
from fcs_hpc.table.meanings import Reading


def begun_at(
    out: Path, kind: str = run_file.KIND, version: int = run_file.FORMAT_VERSION
) -> dict[str, Any]:
    """Return the settings and the `data` digest of the checkpoint, or else of the result.

    It is empty if there is neither. A fault of the file is named by the reader that follows.
    """
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        if checkpoint_path(out).exists():
            return read_checkpoint(checkpoint_path(out))[0]
        with migrate.opening(out, kind, version) as file:
            return dict(json.loads(file.attrs["settings"]), data=file.attrs["data_digest"])
    return {}


def given_as_begun(given: Mapping[str, Any], begun: Mapping[str, Any]) -> dict[str, Any]:
    """Let the command of a retired search, or of the one that took over from it, keep its split."""
    if begun.get("preset") == "law":  # earlier releases held rows out of a short table too
        return {"test_size": begun["test_size"], **given}
    if migrate.RETIRED not in begun and not begun.get("start_sets"):
        return dict(given)
    is_as_begun = migrate.RETIRED not in begun and given.get("search") == begun["search"]
    search = {"search": begun["search"]} if is_as_begun else {}
    split = {name: begun[name] for name in ("test_size", "refit")}
    return split | migrate.as_today(given) | search


def table_as_begun(
    load: Callable[[Reading], Dataset], reading: Reading, digest: str | None
) -> Dataset:
    """Read the table in the way that gives this digest, or else in today's way."""
    dataset = load(reading)
    if digest is None or dataset.digest() == digest:
        return dataset
    for earlier in migrate.earlier_readings(reading):
        with suppress(InputError):
            if (other := load(earlier)).digest() == digest:
                as_begun = (
                    "The table is read as in the earlier run, so that its split stays. A new run "
                    "would read it differently, as for gaps, IDs or copies of rows."
                )
                return replace(other, warnings=(*other.warnings, as_begun))
    return dataset


def settings_as_begun(
    out: Path, settings: Settings, given: Mapping[str, Any], dataset: Dataset, console: Console
) -> Settings:
    """Return the settings that carry on from `out`, where its work is or was a retired search's."""
    begun, checkpoint = begun_at(out), checkpoint_path(out)
    if migrate.RETIRED not in begun:
        # Sets that --from does not give were handed over at an earlier start.
        if begun.get("start_sets") and (kept_path(checkpoint).exists() or not settings.start_sets):
            return replace(settings, start_sets=tuple(map(tuple, begun["start_sets"])))
        return settings
    # The defaults have changed since, so only what the command states can be compared.
    stated = {name: settings.describe()[name] for name in (*given, "preset", "seed")}
    stored = {"preset": "default"} | migrate.as_today(begun) | {"search": begun["search"]}
    path = checkpoint if checkpoint.exists() else out
    check_identity(path, stored, {"data": dataset.digest(), **stated})
    if path == out:
        return migrate.settings_of({name: one for name, one in begun.items() if name != "data"})
    with restoring():
        best = migrate.best_formulas(*read_checkpoint(checkpoint), dataset)
    console.say(
        f"{checkpoint} was begun with a search of release {begun[migrate.RETIRED]} that no longer "
        "exists. Today's search starts from its best formulas, on the same split. The old file is "
        f"kept as {kept_path(checkpoint)}."
    )
    return replace(settings, start_sets=(best, *settings.start_sets))


def of_one_search(repeats: list[RunResult], console: Console) -> list[RunResult]:
    """Leave the repeats of a retired search out of a summary that has today's too."""
    todays = [one for one in repeats if not isinstance(one.settings, migrate.RetiredSettings)]
    if 0 < len(todays) < len(repeats):
        console.warn(
            f"The summary leaves out {len(repeats) - len(todays)} of the repeats, which an earlier "
            "release finished with another search. Their files stay as they are."
        )
    return todays or repeats
