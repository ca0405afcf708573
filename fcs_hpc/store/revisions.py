"""The revision of the default search with which unfinished work was begun."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fcs_hpc.errors import InputError
from fcs_hpc.presets import REVISION
from fcs_hpc.store.compat import revision_in
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.hdf5 import read_array, reading


def revision_of_run(paths: Iterable[Path]) -> int:
    """By the first of these checkpoints and results that can be read."""
    for path in paths:
        with suppress(InputError), reading(path, None) as file:
            stored = file.attrs.get("settings") or read_array(file, "identity")
            return revision_in(json.loads(stored))
    return REVISION


def revision_of_study(folder: Folder) -> int:
    """A study keeps one revision, so that no table of its results mixes two."""
    with suppress(InputError, ValueError):  # it is new, or the driver will name the fault
        setups = folder.read("setups", lambda path: None).setups
        return min(revision_in(json.loads(settings)) for settings in setups["settings"])
    return REVISION
