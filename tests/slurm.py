"""A real, private SLURM. Import the `slurm` fixture into a test file to use it."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.mpi import confinement
from tests.support import ROOT, unavailable, wait_until


class Sandbox:
    """Where that is allowed, SLURM and all its jobs live in a network with loopback alone."""

    def __init__(self, folder, prefix):
        self.folder, self.prefix = folder, prefix
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("SLURM_")}
        self.environment |= {"SLURM_CONF": str(folder / "slurm.conf"), "VIRTUAL_ENV": sys.prefix}

    def run(self, *command, check=True, cwd=ROOT, env=None):
        """`env` changes the environment; None as a value removes a variable."""
        changed = {k: str(v) for k, v in (self.environment | (env or {})).items() if v is not None}
        done = subprocess.run(
            [*self.prefix, *map(str, command)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
            cwd=cwd,
            env=changed,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def configure(self, *lines):
        """Add to slurm.conf."""
        with (self.folder / "slurm.conf").open("a") as conf:
            conf.writelines(f"{line}\n" for line in lines)
        self.run("scontrol", "reconfigure")

    def submit(self, *arguments, **options):
        """Return the job's number."""
        log = f"--output={self.folder}/job-%j.out"
        return self.run("sbatch", "--parsable", log, *arguments, **options).stdout.strip()

    def jobs(self, *filters):
        """The numbers of the jobs that wait or run."""
        return self.run("squeue", "--noheader", "--format=%i", *filters).stdout.split()

    def field(self, job, name):
        """One of scontrol's, such as JobState, Restarts or ExitCode."""
        words = self.run("scontrol", "--oneliner", "show", "job", job).stdout.split()
        return next(word.partition("=")[2] for word in words if word.startswith(f"{name}="))

    def log(self, job):
        path = self.folder / f"job-{job}.out"
        return path.read_text() if path.exists() else ""

    def wait(self, job, seconds=600, pause=0.5):
        """Return the job's exit status, or 128 plus the signal that ended it."""
        wait_until(lambda: job not in self.jobs(), seconds, pause)
        status, signal = map(int, self.field(job, "ExitCode").split(":"))
        return 128 + signal if signal else status


@contextmanager
def private_network():
    """Yield a prefix that runs a command in it."""
    if not (confinement() and shutil.which("nsenter")):
        yield []
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*confinement(), "sh", "-c", "echo; read -r _"], **pipes) as holder:
        holder.stdout.readline()
        yield ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]


def _number_jobs_apart(cluster):
    """MPICH fails on the shared memory that a killed job of the same number has left behind."""
    cluster.configure(f"FirstJobId={1 + secrets.randbelow(60_000_000)}")


@contextmanager
def sandbox(tool, settings=()):
    """`settings` are more lines for slurm.conf."""
    # The tool needs a short path, for its sockets.
    with tempfile.TemporaryDirectory(prefix="slurm-") as folder, private_network() as prefix:
        cluster = Sandbox(Path(folder), prefix)
        started = cluster.run(tool, "start", folder, check=False)
        if started.returncode:
            unavailable(f"needs a SLURM sandbox: {started.stderr.strip()}")
        try:
            _number_jobs_apart(cluster)
            if settings:
                cluster.configure(*settings)
            yield cluster
        finally:
            cluster.run(tool, "stop", folder)


@pytest.fixture(scope="module")
def slurm(shared):
    """Two nodes of eight CPUs, for one test file."""
    with sandbox(shared / "tools" / "slurm-sandbox") as cluster:
        yield cluster
