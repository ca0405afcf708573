"""One SLURM job of Dask workers, as dask-jobqueue writes and submits it."""

import asyncio
import hashlib
import shlex
import sys
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue.slurm import SLURMJob
from distributed.core import Status

import fcs_hpc
from fcs_hpc.grid import slurm
from fcs_hpc.grid.fleet import DASK_SETTINGS, LOOPBACK, PRELOAD
from fcs_hpc.grid.site import Site

SECONDS_BETWEEN_DRIVERS = 300
"""A job that starts while its driver is back in the queue waits this long for it."""
SECONDS_TO_START = 3600
"""Dask's own limit includes the imports, which a busy file system draws out."""
LOGS, KEYS = "logs", ".keys"
ADDRESS, CERTIFICATE, KEY = "address", "certificate.pem", "key.pem"
"""The files in KEYS. A job reads them when it starts, so it can serve a later driver."""


def job_name(folder: Path) -> str:
    """By this name a driver finds the jobs of the one before."""
    return f"fcs-hpc-{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:12]}"


def job_options(site: Site, folder: Path) -> dict[str, Any]:
    log = f"{str(folder / LOGS).replace('%', '%%')}/worker-%j.log"
    # From there, `python -m` imports the driver's fcs_hpc, wherever the job was submitted.
    home = Path(fcs_hpc.__file__).resolve().parents[1]
    keys = folder / KEYS
    skipped = {"--mem=": site.memory, "#SBATCH -t ": site.walltime}
    return {
        "job_name": job_name(folder),
        "queue": site.partition,
        "account": site.account,
        "walltime": site.walltime,
        "cores": site.cores,
        "processes": site.cores,
        "job_mem": site.memory,
        # dask-jobqueue insists on a limit, which the worker's last flag lifts.
        "memory": f"{site.cores}GiB",
        "job_directives_skip": [line for line, value in skipped.items() if not value],
        "job_extra_directives": ["--nodes=1", "--no-requeue", f'--output="{log}"', *site.sbatch],
        "job_script_prologue": [
            *site.setup,
            f"cd {shlex.quote(str(home))}",
            f"keys={shlex.quote(str(keys))}",
            f"for _ in $(seq {SECONDS_BETWEEN_DRIVERS}); do",
            f"    [[ -e $keys/{ADDRESS} ]] && break; sleep 1",
            "done",
            f'driver=$(cat "$keys/{ADDRESS}") || exit',
        ],
        "python": f"exec {shlex.quote(sys.executable)}",
        "interface": site.interface,
        "death_timeout": SECONDS_TO_START,
        "worker_extra_args": [
            *["--memory-limit=0", f"--preload={PRELOAD}"],
            *["--no-dashboard", f"--dashboard-address={LOOPBACK}:0"],
            *[f'--tls-ca-file="$keys/{CERTIFICATE}"', f'--tls-cert="$keys/{CERTIFICATE}"'],
            f'--tls-key="$keys/{KEY}"',
        ],
    }


class WorkerJob(SLURMJob):
    """Its workers go by the job's number. The fleet cancels it, or leaves it in the queue."""

    refusal: slurm.SlurmError | None = None
    """Why sbatch did not take the job."""

    def __init__(self, scheduler: str = "", job_id: str | None = None, **options: Any) -> None:
        """With `job_id`, this stands for a job that is submitted already."""
        options |= {"name": '"$SLURM_JOB_ID"', "security": None}
        super().__init__('"$driver"', **options)
        self.job_id = job_id

    async def start(self) -> None:
        try:
            if not self.job_id:
                await super().start()
        except slurm.SlurmError as error:
            self.refusal = error
        self.status = Status.running

    async def close(self) -> None:
        self.status = Status.closed

    async def _submit_job(self, script_filename: str) -> str:
        # Flags, since the user's SBATCH_* variables would override lines of the script.
        lines = (line.removeprefix("#SBATCH") for line in str(self.job_header).splitlines())
        flags = [word for line in lines for word in shlex.split(line, comments=True)]
        flags += ["--parsable", "--export=ALL"]
        nested: dict[str, Any] = {}
        dask.config.set(DASK_SETTINGS, config=nested)
        variables = {"DASK_INTERNAL_INHERIT_CONFIG": dask.config.serialize(nested)}
        output = await asyncio.to_thread(
            slurm.call, "sbatch", *flags, script_filename, variables=variables
        )
        return slurm.submitted_job(output)


def job_script(site: Site, folder: Path) -> str:
    return str(WorkerJob(**job_options(site, folder)).job_script())
