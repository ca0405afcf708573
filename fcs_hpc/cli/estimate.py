"""`fcs-hpc run --dry-run`: what a run will take, and an sbatch line that asks for it."""

import math
import shlex
import time
from collections.abc import Sequence

from fcs_hpc.construction import Split
from fcs_hpc.construction.advice import useful_workers
from fcs_hpc.construction.forecast import final_fit_seconds
from fcs_hpc.grid import memory
from fcs_hpc.grid.calibration import search_seconds
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.pools.mpi.master import MOST_RANKS_WITH_WORKING_MASTER
from fcs_hpc.settings import Settings
from fcs_hpc.table import Dataset
from fcs_hpc.timing import duration

SECONDS_WORTH_A_RANK = 10.0
SAFETY, STARTING_SECONDS = 2.0, 300.0
"""For the job's time limit: the estimate's error, and the start and the margin of a job."""
MOST_HOURS = 24
"""Few partitions allow more, and the job requeues itself."""
USUAL_MEGABYTES_PER_CPU, MOST_RANKS_ON_A_NODE = 2000, 32


def estimate_text(dataset: Dataset, settings: Settings, repeats: int, flags: Sequence[str]) -> str:
    """`flags` are those of the run, as they were typed."""
    split = Split.of(dataset, settings)
    split.config.load_library()
    start = time.process_time()  # a run imports as much, and reads the same table
    with single_threaded_blas():
        cpu_seconds, each = search_seconds(dataset, settings)
        fits = final_fit_seconds(split, fits=settings.most_features, baseline=True)
    rows, columns = split.inputs.shape
    searched = min(len(split.train_rows), settings.search_rows or rows)
    worth = math.ceil(cpu_seconds / SECONDS_WORTH_A_RANK)
    workers = max(1, min(useful_workers(settings, split.config, searched, each), worth))
    first = memory.run_megabytes(rows, columns, settings.learner, settings.learner_options)
    other = memory.run_megabytes(searched, columns, settings.learner, settings.learner_options)
    if first > USUAL_MEGABYTES_PER_CPU:  # on one node, rank 0 can have most of the job's memory
        workers = min(workers, MOST_RANKS_ON_A_NODE - 1)
    ranks = workers + (workers >= MOST_RANKS_WITH_WORKING_MASTER + 1)
    asked = [f"--mem-per-cpu={first}M"]
    if first > USUAL_MEGABYTES_PER_CPU:
        asked = ["--nodes=1", f"--mem={first + (ranks - 1) * other}M"]

    def wall_seconds(workers: int) -> float:
        search = min(cpu_seconds / workers, settings.time_limit or math.inf)
        return start + repeats * (search + fits)

    limit = min(SAFETY * wall_seconds(workers) + STARTING_SECONDS, MOST_HOURS * 3600)
    minutes = math.ceil(limit / 60)
    job = ["sbatch", "-n", str(ranks), "-t", f"{minutes // 60}:{minutes % 60:02}:00", *asked]
    about = "at most about" if settings.protocol.is_law else "about"  # it ends once it has the law
    times = f"{about} {duration(wall_seconds(1))} on one core like this one"
    sizes = f"up to {first:,} MB"
    if ranks > 1:
        times += f", or {duration(wall_seconds(workers))} on {ranks} ranks"
        sizes += f", and {other:,} MB for each further rank"
    return "\n".join(
        [
            f"Time:    {times}",
            f"Memory:  {sizes}",
            f"Ranks:   {ranks}. More would gain little at this budget",
            "",
            shlex.join([*job, "slurm/run.sh", *flags]),
        ]
    )
