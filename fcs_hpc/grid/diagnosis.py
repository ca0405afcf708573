"""Why worker jobs do not start or do not last, and which setting would change that."""

import re
from contextlib import suppress
from pathlib import Path

from fcs_hpc.grid import slurm
from fcs_hpc.grid.site import Site

PERMANENT = {
    r"PartitionTimeLimit|MaxWallDurationPerJob|Max\w+MinutesPerJob": ("Lower", "walltime"),
    r"Max(Cpu|Billing)Per(Job|Node)": ("Lower", "cores"),
    r"MaxMem(ory)?Per(Job|Node|Limit)": ("Lower", "memory"),
    r"QOSMinCpu": ("Raise", "cores"),
    r"QOSMinMemory": ("Raise", "memory"),
    r"AccountNotAllowed|account.not.permitted": ("Change", "account"),
    r"PartitionConfig": ("Change", "partition"),
    r"QOSNotAllowed|QOS.not.permitted|QOSMin|Max\w+Per(Job|Node)|BadConstraints"
    r"|DependencyNeverSatisfied|ReservationDeleted": ("Change", "sbatch"),
}
"""Of SLURM's reason codes, those that no wait will mend. Limits for a user or a group pass.

So do PartitionInactive, which ends with the maintenance, and InvalidAccount and InvalidQOS, which
SLURM gives while it has yet to hear from its database. sbatch itself refuses a wrong name.
"""
OUT_OF_MEMORY = re.compile(r"oom.kill|exceeded\b.*\bmemory limit", re.IGNORECASE)
UNREACHABLE = re.compile("Timed out trying to connect")
TAIL_BYTES = 100_000


def change(setting: str, site: Site, verb: str) -> str:
    value = getattr(site, setting)
    if setting == "sbatch" or not value:
        return f"{verb} '{setting}' in the site file."
    return f"{verb} '{setting}' in the site file, or --{setting}, from {value}."


def is_permanent(reason: str, site: Site) -> bool:
    if "," in (site.partition or "") and "partition" in reason.lower():
        return False  # it speaks of one of several
    return any(re.search(pattern, reason) for pattern in PERMANENT)


def never_starts(reason: str, site: Site) -> str:
    verb, setting = next(cure for pattern, cure in PERMANENT.items() if re.search(pattern, reason))
    advice = change(setting, site, verb)
    if reason == "PartitionTimeLimit" and site.partition:
        with suppress(slurm.SlurmError, KeyError):  # a site may hide its partitions
            advice += (
                f" The partition allows {slurm.described('partition', site.partition)['MaxTime']}."
            )
    elif reason == "PartitionConfig":
        advice += " Its nodes may have fewer 'cores' or less 'memory' than a worker job asks for."
    return f"SLURM will never start the worker jobs ({reason}). {advice}"


def false_start(state: str, log: Path, site: Site) -> str:
    """Explain a job that ended in this state before any of its workers connected."""
    text = _tail(log)
    if state == "OUT_OF_MEMORY" or OUT_OF_MEMORY.search(text):
        cause = f"They run out of memory. {change('memory', site, 'Raise')}"
    elif state == "TIMEOUT":
        cause = f"Their time is up before Python has started. {change('walltime', site, 'Raise')}"
    elif UNREACHABLE.search(text):
        cause = f"They find no way to its node. {change('interface', site, 'Set')}"
    else:
        cause = (
            "Check 'setup' in the site file, and that the nodes see this Python and this folder."
        )
    last = text.strip().rpartition("\n")[2] or "nothing"
    return f"The worker jobs end before they reach the driver. {cause} {log} ends with: {last}"


def tells_of_memory(log: Path) -> bool:
    """Whether SLURM has written into a job's log that it was killed for its memory."""
    return bool(OUT_OF_MEMORY.search(_tail(log)))


def _tail(log: Path) -> str:
    with suppress(OSError):
        return log.read_bytes()[-TAIL_BYTES:].decode(errors="replace")
    return ""
