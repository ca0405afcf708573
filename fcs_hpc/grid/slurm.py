"""SLURM's commands."""

import os
import re
import signal
import socket
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

from fcs_hpc.errors import WorkerError

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 120
KEPT_VARIABLES = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS")
DROPPED_VARIABLES = (
    "SLURM_",
    "SQUEUE_",
    "SCANCEL_",
    "SBATCH_WAIT",
    "SBATCH_ARRAY",
    "SBATCH_CLUSTERS",
)
"""A new job would inherit the first, and the others change what a command sees or does."""
RETRY_SECONDS = (2, 10, 30, 60)
PASSING = re.compile(
    "timed out|did not answer|Unable to contact|Zero Bytes were transmitted|in standby mode"
    "|missing socket error|Rate limit exceeded|Communication (connection|shutdown) failure"
    "|Message (send|receive) failure|Connection (refused|reset)|Transport endpoint"
    "|temporarily un|try again|partition not available",
    re.IGNORECASE,
)
"""What SLURM says while its controller is busy, restarts or hands over to its backup, and while
an administrator keeps a partition closed."""
ENDED = frozenset(
    {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"}
    | {"NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
)


class SlurmError(WorkerError):
    """A command was refused, or the controller did not answer."""

    @property
    def passing(self) -> bool:
        """Whether the same command may work a little later."""
        return bool(PASSING.search(str(self)))


class JobStatus(NamedTuple):
    state: str
    reason: str
    """Why a pending job waits."""


def call(*command: str, variables: dict[str, str] | None = None) -> str:
    environment = {
        name: value
        for name, value in os.environ.items()
        if name in KEPT_VARIABLES or not name.startswith(DROPPED_VARIABLES)
    }
    # The command inherits this. A requeue signals the whole job, and would cut it off.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
            env=environment | (variables or {}),
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"{command[0]} did not answer.") from None
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    if done.returncode:
        raise SlurmError(" ".join(done.stderr.split()) or f"{command[0]} failed.")
    return done.stdout


def insist(*command: str) -> str:
    """A busy controller drops requests. Only for a command that may be given twice."""
    for pause in RETRY_SECONDS:
        try:
            return call(*command)
        except SlurmError as error:
            if not error.passing:
                raise
        time.sleep(pause)
    return call(*command)


def submitted_job(output: str) -> str:
    """The number in the output of `sbatch --parsable`, to which a site may add its own lines."""
    jobs = re.findall(r"^(\d+)(?:;\S+)?\s*$", output, re.MULTILINE)
    if not jobs:
        raise SlurmError(" ".join(output.split()) or "sbatch named no job.")
    return str(jobs[-1])


def job_statuses(name: str) -> dict[str, JobStatus]:
    """Of this user's jobs of this name. SLURM forgets an ended job after some minutes."""
    flags = ["--noheader", "--all", "--states=all", "--format=%i %T %r"]
    printed = call("squeue", f"--user={os.getuid()}", f"--name={name}", *flags)
    jobs = re.findall(r"^(\d+) (\S+) ?(.*)$", printed, re.MULTILINE)
    return {job: JobStatus(state, reason) for job, state, reason in jobs}


def described(kind: str, name: str) -> dict[str, str]:
    """The fields that scontrol shows of a job or a partition, each up to its first space."""
    printed = insist("scontrol", "--oneliner", "show", kind, name)
    return dict(reversed(re.findall(r"(\S+?)=(\S*)", printed)))


def is_preempted(job: str) -> bool:
    """Whether SLURM is taking this job's nodes away, and has not requeued it."""
    fields = described("job", job)
    restarts = os.environ.get("SLURM_RESTART_COUNT", "0")
    return fields.get("PreemptTime", "None") != "None" and fields.get("Restarts") == restarts


def job_megabytes() -> int | None:
    """The memory of the job that this process is in. None if it has no limit."""
    per_node, per_cpu, cpus = (
        os.environ.get(f"SLURM_{name}", "")
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if per_cpu.isdigit() and cpus.isdigit():
        return int(per_cpu) * int(cpus) or None
    return (int(per_node) or None) if per_node.isdigit() else None


def seconds_left(job: str) -> float | None:
    """None without a time limit."""
    text = insist("squeue", "--noheader", f"--jobs={job}", "--format=%L").strip()
    if not re.fullmatch(r"(\d+-)?[\d:]+", text):
        return None
    numbers = reversed(re.split("[-:]", text))
    return sum(int(n) * unit for n, unit in zip(numbers, (1, 60, 3600, 86400), strict=False))


def node_address() -> str:
    """Where other nodes reach this one."""
    known: list[str] = []
    if node := os.environ.get("SLURMD_NODENAME"):
        flags = ["--noheader", "--all", "--Node", f"--nodes={node}", "--format=%o"]
        with suppress(SlurmError):  # PrivateData=nodes hides the nodes from users
            known = insist("sinfo", *flags).split()
    try:
        address = socket.gethostbyname(known[0] if known else socket.gethostname())
    except OSError:
        address = LOOPBACK
    if address.startswith("127."):  # as Debian resolves a host's own name
        return _address_facing_controller() or address
    return address


def _address_facing_controller() -> str | None:
    with suppress(SlurmError, OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        settings = insist("scontrol", "show", "config")
        if found := re.search(r"SlurmctldHost\[0\] *= *([^\s(]+)(?:\((\S+)\))?", settings):
            probe.connect((found[2] or found[1], 1))  # this picks a route, and sends nothing
            return str(probe.getsockname()[0])
    return None
