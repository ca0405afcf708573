"""A run with a fault on one rank: python -m tests.parallel.faulty_run FAULT RANK FLAGS...

Like the command, it imports little before MPI starts. From a heap that has been much used, MPICH
sends lines that are too long for SLURM's pmi2, and the job hangs.
"""

import os
import signal
import sys
import time

from fcs_hpc.cli.main import program
from fcs_hpc.pools import guard, mpi
from fcs_hpc.pools.launcher import detect_launch
from fcs_hpc.pools.mpi import world


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_and_leave_a_process():
    """It holds the rank's socket open, so the launcher learns of the exit first."""
    if not os.fork():
        time.sleep(600)
    die()


def die_while_the_launcher_waits_for_a_core():
    import psutil

    launcher = psutil.Process().parent().parent()
    launcher.suspend()
    if not os.fork():
        time.sleep(1)
        launcher.resume()
        os._exit(0)
    die()


def ring_the_guards_alarm(work):
    if detect_launch().by_hydra:
        os.kill(os.getppid(), signal.SIGALRM)
    return work


def change_the_work(change, join=mpi.join):
    def join_and_change(launch):
        joined = join(launch)
        from fcs_hpc.terms.islands import TermsJob

        worker = TermsJob.worker
        TermsJob.worker = lambda *arguments: change(worker(*arguments))
        return joined

    mpi.join = join_and_change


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
            change_the_work(ring_the_guards_alarm)
        elif fault == "path":
            os.environ["FCS_HPC_SIMD"] = "baseline"
        else:
            change_the_work(lambda work: lambda task: FAULTS[fault]())
    program(["run", *flags])
