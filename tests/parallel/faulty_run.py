"""A run with a fault on one rank: python -m tests.parallel.faulty_run FAULT RANK FLAGS..."""

import os
import signal
import sys
import time

import psutil

from fcs_hpc.cli.main import program
from fcs_hpc.pools import guard
from fcs_hpc.pools.launcher import detect_launch
from fcs_hpc.pools.mpi import world
from fcs_hpc.terms.islands import TermsJob


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_and_leave_a_process():
    """It holds the rank's socket open, so the launcher learns of the exit first."""
    if not os.fork():
        time.sleep(600)
    die()


def die_while_the_launcher_waits_for_a_core():
    launcher = psutil.Process().parent().parent()
    launcher.suspend()
    if not os.fork():
        time.sleep(1)
        launcher.resume()
        os._exit(0)
    die()


def ring_the_guards_alarm(job, *arguments, worker=TermsJob.worker):
    if detect_launch().by_hydra:
        os.kill(os.getppid(), signal.SIGALRM)
    return worker(job, *arguments)


FAULTS = {
    "raise": lambda: 1 / 0,
    "exit": lambda: sys.exit(3),
    "quit": lambda: os._exit(0),
    "die": die,
    "busy": die_while_the_launcher_waits_for_a_core,
    "orphan": die_and_leave_a_process,
}

if __name__ == "__main__":
    fault, rank, *flags = sys.argv[1:]
    if fault == "absent":
        guard.JOINING_SECONDS = 2
    if detect_launch().rank == int(rank):
        if fault == "build":
            world._build_digest = lambda: "another"
        elif fault == "absent":
            sys.modules["mpi4py"] = None
        elif fault == "late alarm":
            TermsJob.worker = ring_the_guards_alarm
        elif fault == "path":
            os.environ["FCS_HPC_SIMD"] = "baseline"
        else:
            TermsJob.worker = lambda *_: lambda task: FAULTS[fault]()
    program(["run", *flags])
