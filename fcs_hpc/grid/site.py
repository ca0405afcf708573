"""What differs from cluster to cluster. slurm/site.toml explains the keys."""

import os
import re
import shlex
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from fcs_hpc.errors import InputError
from fcs_hpc.grid.documents import blaming, checked_keys, read_document
from fcs_hpc.settings import whole_number

FORMS = {
    "partition": (r"\S+", "a name"),
    "account": (r"\S+", "a name"),
    "interface": (r"\S+", "a name such as ib0"),
    "memory": (r"\d+([KMGT]B?)?|auto", 'a size such as 4G, or "auto"'),
    "walltime": (r"(\d+-)?\d+(:\d+){0,2}", "a time such as 04:00:00"),
}
MOST = {"cores": 4096, "max_jobs": 100_000}


@dataclass(frozen=True)
class Site:
    """None leaves the choice to SLURM."""

    partition: str | None = None
    account: str | None = None
    walltime: str | None = None
    memory: str | None = None
    cores: int = 1
    max_jobs: int = 1
    interface: str | None = None
    setup: tuple[str, ...] = ()
    sbatch: tuple[str, ...] = ()
    core_megabytes: int | None = None
    """What `memory` was worked out from, where the file leaves it to the tables."""

    def with_cores(self, cores: int) -> "Site":
        memory = f"{cores * self.core_megabytes}M" if self.core_megabytes else self.memory
        return replace(self, cores=cores, memory=memory)

    def sized_for(self, core_megabytes: int) -> "Site":
        """Settle the memory "auto"."""
        if (self.memory or "").lower() != "auto":
            return self
        return replace(self, core_megabytes=core_megabytes).with_cores(self.cores)


KEYS = [item.name for item in fields(Site) if item.name != "core_megabytes"]


def read_site(path: Path, flags: dict[str, Any]) -> Site:
    """Flags override the file, and the file the driver's own job."""
    inherited = {n: os.environ.get(f"SLURM_JOB_{n.upper()}") for n in ("partition", "account")}
    content = read_document(path)[1]
    with blaming(path):
        written = _checked(checked_keys(content, KEYS, "the site file"))
    return Site(**_checked(inherited) | written | _checked(flags))


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    return {name: _value(name, value) for name, value in given.items() if value is not None}


def _value(name: str, value: Any) -> Any:
    if name in MOST:
        return whole_number(name, value, 1, MOST[name])
    if name in FORMS:
        pattern, form = FORMS[name]
        if not re.fullmatch(pattern, str(value), re.IGNORECASE):
            raise InputError(f"{name} must be {form}, not {value!r}.")
        return str(value)
    lines = value if isinstance(value, list) else [value]
    if not all(isinstance(line, str) for line in lines):
        raise InputError(f"{name} must be a list of texts, not {value!r}.")
    if name == "sbatch":
        _check_flags(lines)
    return tuple(lines)


def _check_flags(lines: list[str]) -> None:
    for line in lines:
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise InputError(f"sbatch has {line!r}, with {str(error).lower()}.") from None
        if any(word.startswith(("-M", "--clusters")) for word in words):
            raise InputError("The driver would lose jobs on another cluster. Set SLURM_CLUSTERS.")
