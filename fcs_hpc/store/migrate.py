"""All that is known of the files of earlier releases. They are brought up to date as they open.

To change a format, raise its version and add a step to `STEPS`. A step edits a copy of the file
in memory, so a reader knows only today's layout, and the file on disk never changes.

Work of a search that no longer exists is *retired*: its settings get the entry `retired`, which
is the release that had the search.
"""

from __future__ import annotations

import io
import json
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fcs_hpc.formula import formula_text
from fcs_hpc.formula.tree import split_programs
from fcs_hpc.losses import loss_for
from fcs_hpc.presets import DEFAULT, PAPER, Preset
from fcs_hpc.search.kinds import SEARCHES, SearchKind
from fcs_hpc.settings import Settings
from fcs_hpc.settings.values import check_setting
from fcs_hpc.store.hdf5 import read_array, reading
from fcs_hpc.table import Dataset, Encoding, split_rows
from fcs_hpc.table.meanings import Reading
from fcs_hpc.types import Arrays, Program

if TYPE_CHECKING:
    import h5py

RETIRED = "retired"
RETIRED_KEY = b"retired-"
"""A retired setup's key begins with this, so that no workflow of today can ask for it."""
RELEASES = {1: "1.0", 2: "1.1"}
"""By the `revision` of the default search, which settings held until release 2.0."""
LEARNERS_OF_1_1 = ("logistic", "poisson", "gamma", "huber")
"""Their CV errors were not yet in their own losses, and must not mix with today's."""
PROTOCOLS = {
    "1.0": replace(PAPER, settings={"max_nodes": 15}, scaling="range"),
    "1.1": replace(DEFAULT, extrapolates=True),
}
"""How the results of each release's default print their formulas and fit their final models."""


@contextmanager
def opening(path: Path, kind: str, version: int, *, sealed: bool = False) -> Iterator[h5py.File]:
    """Open a file as `reading` does, in the layout of this version."""
    import h5py

    with reading(path, kind, version, sealed=sealed) as file:
        stored = int(file.attrs["format_version"])
        if not (steps := [step for since, step in STEPS[kind].items() if stored <= since]):
            yield file
            return
        with h5py.File(io.BytesIO(file.id.get_file_image()), "r+") as copy:
            for step in steps:
                step(copy)
            yield copy


def _run_from_1(file: h5py.File) -> None:
    """It gets the ranges of its inputs. Its model is fitted when it is first asked for."""
    rows, inputs = read_array(file, "data/input_rows"), read_array(file, "data/inputs")
    if len(rows) < len(read_array(file, "data/target")):
        warnings.warn(
            "This older file has only a sample of its rows, so the ranges may be wider.",
            stacklevel=1,
        )
    training = np.isin(rows, read_array(file, "split/train"))
    inputs = inputs[training] if training.any() else inputs
    file["data/lowest"], file["data/highest"] = inputs.min(axis=0), inputs.max(axis=0)


def _run_from_2(file: h5py.File) -> None:
    settings = _settings_from_2(json.loads(file.attrs["settings"]))
    file.attrs["settings"] = json.dumps(settings)
    # Its CV errors were the task's usual ones, whichever loss its learner lowered.
    file.attrs["cv_loss"] = loss_for(file.attrs["task"], settings["scoring"]).name
    if "metrics" in file:
        metrics = json.loads(read_array(file, "metrics"))
        _put(file, "metrics", json.dumps(metrics | {"unseen_scores": {}}))
    encoding = _encoding_from_2(json.loads(read_array(file, "data/encoding")))
    _put(file, "data/encoding", json.dumps(encoding))
    for name in (f"intervals/{number}/features" for number in file.get("intervals", ())):
        described = json.loads(read_array(file, name).tobytes())
        described["encoding"] = _encoding_from_2(described["encoding"])
        described["bounds"] = _bounds_for(described["encoding"], encoding, file)
        described |= {"learner": None, "nonnegative": False}
        _put(file, name, np.frombuffer(json.dumps(described).encode(), np.uint8))


def _encoding_from_2(encoding: dict[str, Any]) -> dict[str, Any]:
    """Its formulas were fitted to percentages in which 24% counts as 24, and to local times."""
    for item in encoding["inputs"]:
        if "format" in item:
            item["format"] = item["format"].removesuffix("%z").rstrip()
    return encoding | {"percent": 1}


def _bounds_for(own: dict[str, Any], runs: dict[str, Any], file: h5py.File) -> list[list[float]]:
    """A resample's inputs get the run's bounds where the run has the same input."""
    ends = zip(*(read_array(file, f"data/{end}") for end in ("lowest", "highest")), strict=True)

    def meaning(item: dict[str, Any]) -> str:
        return json.dumps({name: one for name, one in item.items() if name != "fill"})

    known = dict(zip(map(meaning, runs["inputs"]), ends, strict=True))
    bounds = [known.get(meaning(item), (-np.inf, np.inf)) for item in own["inputs"]]
    return np.transpose(bounds).tolist()


def _put(file: h5py.File, name: str, value: Any) -> None:
    del file[name]
    file[name] = value


def _study_from_1(file: h5py.File) -> None:
    """Only the cells of synergy, and of `paper` with the study's searches, can be added to."""
    _features_from_1(file)
    setups = read_array(file, "setups")
    for setup in setups:
        settings = json.loads(setup["settings"])
        if setup["kind"] != b"synergy" and not _cells_live_on(settings):
            is_newer = settings["preset"] == "law" or settings["learner"] in LEARNERS_OF_1_1
            release = "1.1" if is_newer and settings["preset"] != "v1" else _release(settings)
            setup["settings"] = json.dumps(settings | {RETIRED: release}).encode()
            setup["key"] = RETIRED_KEY + setup["key"]
            if setup["baseline"] and not _cells_live_on(settings | {"search": ""}):
                setup["baseline"] = RETIRED_KEY + setup["baseline"]
    file["setups"][...] = setups


def _features_from_1(file: h5py.File) -> None:
    """No search chose its learner yet."""
    import h5py

    old = read_array(file, "features")
    columns = [(name, old.dtype[name]) for name in old.dtype.names or ()]
    new = np.zeros(len(old), [*columns, ("chosen_learner", h5py.string_dtype())])
    new[[name for name, _ in columns]], new["chosen_learner"] = old, b""
    _put(file, "features", new)


STEPS: dict[str, dict[int, Callable[[h5py.File], None]]] = {
    "run": {1: _run_from_1, 2: _run_from_2},
    "synergy analysis": {},
    "study": {1: _study_from_1},
}
"""For each kind of file, the step from each version to the next. Checkpoints have `checkpoint`."""


def _is_published(settings: Mapping[str, Any]) -> bool:
    return bool(settings["preset"] == "paper" and settings["search"] != "anneal")


def _cells_live_on(settings: Mapping[str, Any]) -> bool:
    return _is_published(settings) and settings["learner"] not in LEARNERS_OF_1_1


def _release(settings: Mapping[str, Any]) -> str:
    return RELEASES[settings.get("revision", 1)]


def _settings_from_2(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A setting that is gone is dropped, and one that is new gets its value in `Settings`."""
    settings = {name: stored.get(name, value) for name, value in Settings().describe().items()}
    lives_on = _is_published(stored) or stored["preset"] == "law"
    return settings if lives_on else settings | {RETIRED: _release(stored)}


@dataclass(frozen=True)
class RetiredSettings(Settings):
    """The settings of a retired result. They can show it and apply it, and cannot search."""

    retired: str = ""

    @property
    def protocol(self) -> Preset:
        return PAPER if self.preset == "paper" else PROTOCOLS[self.retired]

    @property
    def search_kind(self) -> SearchKind:
        return SEARCHES.get(self.search, SEARCHES["random"])


def settings_of(described: Mapping[str, Any]) -> Settings:
    """Check the settings of an opened result, whose preset and search may be gone."""
    gone = ("preset", "search") if RETIRED in described else ()
    checked = {
        name: value if value is None or name in gone else check_setting(name, value)
        for name, value in described.items()
    }
    return (RetiredSettings if described.get(RETIRED) in PROTOCOLS else Settings)(**checked)


def checkpoint(
    version: int, identity: dict[str, Any], arrays: Arrays, wanted: Mapping[str, Any]
) -> tuple[dict[str, Any], Arrays]:
    """Bring a checkpoint's identity and arrays up to date. `wanted` is the reader's identity."""
    if version <= 2 and "cell" in identity and "preset" in wanted:
        # Its name was all that it stated, and that holds a hash of the settings.
        identity = {**wanted, **identity}
        identity |= {} if _is_published(wanted) else {RETIRED: RELEASES[version]}
    elif version <= 2 and identity.get("method") == "construction":
        identity |= _settings_from_2(identity)
    if version <= 2:  # resamples are now scored otherwise, so an assessment begins again
        arrays = {key: a for key, a in arrays.items() if not key.startswith("further/assessment/")}
    if version == 1 and "fix" in identity:
        arrays = _searches_named(identity, arrays)
    return identity, arrays


def _searches_named(identity: Mapping[str, Any], arrays: Arrays) -> Arrays:
    """Version 1 numbered the searches that had ended from 1, and had no number for the last."""
    numbers = {int(found[1]) for name in arrays if (found := re.match(r"ended/(\d+)/", name))}
    fixed = len(identity["fix"])

    def named(found: re.Match[str]) -> str:
        state, number = ("ended", int(found[1])) if found[1] else ("running", len(numbers) + 1)
        return f"{state}/feature-{fixed + number}/"

    return {re.sub(r"^(?:ended/(\d+)|search)/", named, name): a for name, a in arrays.items()}


def earlier_readings(reading: Reading) -> list[Reading]:
    """Return how earlier releases read the table of a preset that reads it like this today."""
    reading = reading._replace(drop_gaps=reading.drop_gaps or reading.expects_law)
    return [reading._replace(screens=False, percent=1), Reading(reading.drop_gaps, percent=1)]


def as_today(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a command that began retired work, without those that are gone."""
    gone = [("preset", "v1")] + [("search", "anneal")] * (given.get("preset") != "paper")
    return {name: value for name, value in given.items() if (name, value) not in gone}


def best_formulas(identity: Mapping[str, Any], arrays: Arrays, dataset: Dataset) -> tuple[str, ...]:
    """Return the best formulas of a retired checkpoint, without the fixed ones.

    Of a search for one feature after another, these are the features that it had finished.
    """
    fixed, is_joint = len(identity["fix"]), identity["search"] == "anneal"
    ended = [a for name, a in arrays.items() if re.fullmatch(r"ended/[^/]+/winners/0", name)]
    if "so_far" in arrays:
        texts = json.loads(arrays["so_far"].tobytes())[0][fixed:]
        return tuple(map(str, texts if is_joint else texts[: len(ended)]))
    # Version 1 has only programs, which name their columns by position.
    train = split_rows(dataset, identity["test_size"], identity["seed"])[0]
    codes = identity["preset"] == "paper"
    inputs = Encoding.fit(dataset.features, train, codes=codes, layout=dataset.layout).inputs
    sets = (_best_shelved(arrays) or ended[-1:]) if is_joint else ended
    return tuple(formula_text(one, inputs) for programs in sets for one in split_programs(programs))


def _best_shelved(arrays: Arrays) -> list[Program]:
    """Return the best set in the archives of the annealing that was under way, if it had one."""
    best = []
    for name in (name for name in arrays if re.fullmatch(r"running/.*/shelved", name)):
        if length := int(arrays[f"{name}_lengths"][0]):
            best.append((float(arrays[f"{name}_costs"][0]), arrays[name].ravel()[:length]))
    return [min(best, key=lambda one: one[0])[1]] if best else []


def is_retired(setups: Any) -> Any:
    """Return for each row of a study's `setups` whether it is retired."""
    return np.array([key.startswith(RETIRED_KEY) for key in setups["key"]], bool)


def told_apart(setups: Any) -> Any:
    """Where today's searches have joined retired ones, give those their release as a variant."""
    retired = is_retired(setups)
    others = setups[~retired & (setups["kind"] != b"synergy")]
    if not retired.any() or all(_cells_live_on(json.loads(one)) for one in others["settings"]):
        return setups
    setups = setups.copy()
    for row in np.flatnonzero(retired):
        release = json.loads(setups["settings"][row])[RETIRED]
        setups["variant"][row] = (f"release={release} ".encode() + setups["variant"][row]).strip()
    return setups
