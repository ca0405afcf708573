"""What the settings and the arrays of older files mean."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fcs_hpc.presets import FROZEN, REVISION, preset_name
from fcs_hpc.settings import Settings
from fcs_hpc.types import Arrays


def as_released(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A frozen preset under the name that it had as the default, so that the two are one."""
    frozen = settings.get("preset") in FROZEN.values()
    return {**settings, "preset": "default"} if frozen else dict(settings)


def full_identity(identity: Mapping[str, Any]) -> dict[str, Any]:
    """A construction's settings that a file lacks have their old values."""
    if identity.get("method") != "construction":
        return dict(identity)
    return as_released({**Settings().describe(), **identity})


def revision_in(settings: Mapping[str, Any]) -> int:
    """The revision of the default search that stored settings are bound to."""
    revision = settings.get("revision", 1)
    return revision if settings.get("preset") == "default" and revision in FROZEN else REVISION


def at_revision(given: Mapping[str, Any], revision: int) -> dict[str, Any]:
    """Given settings in which the default preset is that of this revision."""
    is_default = preset_name(given.get("preset")) == "default"
    return {**given, "revision": revision} if is_default else dict(given)


def carrying_on(path: Path, revision: int) -> str:
    return (
        f"{path} was begun with an earlier default search, and carries on under the preset "
        f"{FROZEN[revision]}. For today's default, write to another place."
    )


def with_search_named(saved: Arrays, name: str) -> Arrays:
    """Version 1 of a checkpoint numbered its finished searches, and had no name for the last.

    Its presets ask for their searches in a fixed order, so the earliest that is left is this one.
    """
    if any(key.startswith((f"ended/{name}/", f"running/{name}/")) for key in saved):
        return saved
    numbers = [int(found[1]) for key in saved if (found := re.match(r"ended/(\d+)/", key))]
    old, new = (f"ended/{min(numbers)}/", "ended") if numbers else ("search/", "running")
    return {re.sub(f"^{old}", f"{new}/{name}/", key): array for key, array in saved.items()}
