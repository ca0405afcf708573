"""Was this process started by mpirun or srun? The environment tells, without loading MPI."""

import os
from dataclasses import dataclass

# In order: mpirun inside an allocation starts its helpers with srun, whose variables stay set.
LAUNCHERS = (
    ("Open MPI's mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("the launcher", "PMI_SIZE", "PMI_RANK"),
    ("srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
)


@dataclass(frozen=True)
class Launch:
    launcher: str
    size_variable: str
    size: int
    rank: int

    @property
    def by_open_mpi(self) -> bool:
        return self.size_variable == "OMPI_COMM_WORLD_SIZE"

    @property
    def by_hydra(self) -> bool:
        """The mpirun of MPICH and its relatives."""
        return "MPI_LOCALNRANKS" in os.environ

    @property
    def by_gforker(self) -> bool:
        """MPICH's launcher for one machine, whose children the ranks are."""
        return {"PMI_FD", "MPI_APPNUM", "MPI_UNIVERSE_SIZE"} <= os.environ.keys()

    @property
    def slurm_step(self) -> str | None:
        """JOB.STEP, if srun itself started the ranks."""
        job, step = slurm_job(), os.environ.get("SLURM_STEP_ID")
        by_srun = os.environ.get("SLURM_STEP_NUM_TASKS") == str(self.size)
        by_mpirun = self.by_open_mpi or self.by_hydra or self.by_gforker
        return f"{job}.{step}" if job and step and by_srun and not by_mpirun else None


def slurm_job() -> str | None:
    """One task of an array has the array's own number, which commands take for all tasks."""
    array, task = (os.environ.get(f"SLURM_ARRAY_{part}_ID") for part in ("JOB", "TASK"))
    return f"{array}_{task}" if array and task else os.environ.get("SLURM_JOB_ID")


def _in_interactive_shell() -> bool:
    """The shell of `srun -n 4 --pty bash` is one task of four, and what it starts is none."""
    is_task = os.environ.get("SLURM_TASK_PID") == str(os.getpid())
    return "SLURM_PTY_PORT" in os.environ and os.isatty(0) and not is_task


def detect_launch() -> Launch | None:
    """Return None for a process that was started alone."""
    for launcher, size_variable, rank_variable in LAUNCHERS:
        size, rank = os.environ.get(size_variable, ""), os.environ.get(rank_variable, "")
        if size.isdigit() and rank.isdigit():
            launch = Launch(launcher, size_variable, int(size), int(rank))
            alone = launch.size < 2 or (launch.slurm_step and _in_interactive_shell())
            return None if alone else launch
    return None
