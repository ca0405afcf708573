"""`fcs-hpc grid`: run a study from a workflow file."""

import argparse
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from fcs_hpc.cli import exits, signals
from fcs_hpc.cli.console import Console
from fcs_hpc.cli.execution import add_interval_argument
from fcs_hpc.cli.requeue import JobConsole
from fcs_hpc.cli.study_text import plan_text, progress_text
from fcs_hpc.engine import Stopped
from fcs_hpc.errors import InputError, MissingExtraError, require
from fcs_hpc.grid import memory
from fcs_hpc.grid.calibration import calibrate
from fcs_hpc.grid.driver import Driver
from fcs_hpc.grid.fleet import LocalFleet
from fcs_hpc.grid.plan import Plan, make_plan
from fcs_hpc.grid.progress import Progress
from fcs_hpc.grid.shipped import shipped
from fcs_hpc.grid.site import KEYS, Site, read_site
from fcs_hpc.grid.slurm_fleet import SlurmFleet
from fcs_hpc.grid.workflow import Workflow, read_workflow
from fcs_hpc.settings import whole_number
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.hdf5 import kind_of

SITE = "slurm/site.toml"
MOST_WORKERS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("workflow", type=Path, metavar="WORKFLOW", help="a TOML file, as in workflows/")
    add("--out", type=Path, metavar="DIR", help="default: results/NAME, after the workflow")
    add("--data-dir", type=Path, metavar="DIR", help="where to look for NAME.csv first")
    add("--workers", type=int, metavar="N", help="cells at a time (default: as the work needs)")
    add("--dry-run", action="store_true", help="print the cells, the job script and the cost")
    add("--quiet", action="store_true", help="no progress; warnings still show")
    add("--dashboard", metavar="HOST:PORT", help="open Dask's dashboard, to all who can reach it")
    add_interval_argument(add)
    add = parser.add_argument_group("on SLURM; flags override the site file").add_argument
    add("--slurm", action="store_true", help="submit the workers as jobs")
    add("--requeue", action="store_true", help="requeue the driver's own job before its limit")
    add("--site", type=Path, metavar="FILE", help=f"default: {SITE}")
    add("--partition", metavar="NAME", help="of the worker jobs")
    add("--account", metavar="NAME", help="of the worker jobs")
    add("--walltime", metavar="HH:MM:SS", help="of one worker job")
    add("--memory", metavar="SIZE", help="of one worker job, such as 4G, or auto")
    add("--cores", type=int, metavar="N", help="of one worker job")
    add("--max-jobs", type=int, metavar="N", help="the most worker jobs at a time")
    add("--interface", metavar="NAME", help="the network between driver and workers")


def execute(arguments: argparse.Namespace) -> int:
    _check_flags(arguments)
    folder = Folder((arguments.out or Path("results", arguments.workflow.stem)).absolute())
    if folder.path.exists() and not folder.path.is_dir():
        raise InputError(f"{folder.path} is a file, and --out takes a folder.")
    # A study's own plan has shards beside it, and is written anew if it is damaged.
    if folder.plan.exists() and not folder.shards.is_dir() and not _is_study(folder.plan):
        raise InputError(f"{folder.plan} is no study's plan, and would be replaced. Change --out.")
    console = JobConsole(arguments.quiet, arguments.requeue and not arguments.dry_run)
    try:
        if arguments.dry_run:
            return _dry_run(arguments, folder, console)
        with _listening(), console.never_silent():
            return _run(arguments, folder, console)
    except Stopped as stop:
        if console.requeued:
            return 0
        name = signal.Signals(stop.signal).name
        cause = "at the job's time limit" if console.out_of_time else f"by {name}"
        console.say(f"fcs-hpc: Stopped {cause}. The same command carries on.")
        return exits.after_signal(stop.signal)
    finally:
        console.close()


def _is_study(path: Path) -> bool:
    with suppress(InputError):
        return kind_of(path) == "study"
    return False


def _check_flags(arguments: argparse.Namespace) -> None:
    if arguments.workers is not None:
        whole_number("--workers", arguments.workers, 1, MOST_WORKERS)
    if arguments.dashboard is not None:
        host, _, port = arguments.dashboard.rpartition(":")
        if not (host and port.isdigit()):
            raise InputError("--dashboard takes HOST:PORT, such as 127.0.0.1:8787.")
    for name in ("site", *KEYS):
        if getattr(arguments, name, None) and not (arguments.slurm or arguments.dry_run):
            raise InputError(f"--{name.replace('_', '-')} is for worker jobs. Add --slurm.")


def _site(arguments: argparse.Namespace) -> Site:
    path = arguments.site or (Path(SITE) if Path(SITE).is_file() else shipped(SITE))
    site = read_site(path, {name: getattr(arguments, name, None) for name in KEYS})
    if not arguments.workers:
        return site
    cores = min(site.cores, arguments.workers)
    return replace(site, cores=cores, max_jobs=min(site.max_jobs, arguments.workers // cores))


def _plan(workflow: Workflow, console: Console) -> Plan:
    console.phase("reading the tables")
    return make_plan(workflow, console.warn)


def _sized(site: Site, plan: Plan, console: Console) -> Site:
    needed = memory.worker_megabytes(plan)
    site = site.sized_for(needed)
    # SLURM takes 0 for all of a node's memory.
    if site.memory and 0 < memory.megabytes_in(site.memory) < needed * site.cores:
        console.warn(
            f"A worker job may need {needed * site.cores:,} MB, and is given {site.memory}. "
            "With --memory auto it asks for that."
        )
    return site


def _run(arguments: argparse.Namespace, folder: Folder, console: JobConsole) -> int:
    options = arguments.workers, arguments.dashboard
    fleet = (
        SlurmFleet(_site(arguments), folder.path, *options)
        if arguments.slurm
        else LocalFleet(*options)
    )
    workflow = read_workflow(arguments.workflow, arguments.data_dir)
    if console.requeue_with_memory(memory.driver_megabytes(workflow)):
        return 0
    plan = _plan(workflow, console)
    if isinstance(fleet, SlurmFleet):
        fleet.site = _sized(fleet.site, plan, console)

    def on_stop(number: int, advanced: bool) -> bool:
        if console.out_of_time and not advanced:
            why = f" ({fleet.waiting})" if fleet.waiting else ""
            console.warn(
                f"No cell got any further in this job{why}, so it is not requeued. Give the driver "
                "a longer time limit, or run it on a login node. Queued worker jobs keep their "
                "places for it."
            )
            return True
        return console.requeue_after(number)

    driver = Driver(plan, folder, fleet, console, arguments.checkpoint_interval, on_stop)
    progress = Progress.of(driver.run())
    console.close()
    print(f"{folder.results}: {progress_text(progress)}", flush=True)
    if not progress.failed:
        return 0
    console.say(
        f"fcs-hpc: {progress.failed:,} failed. 'fcs-hpc show {folder.path}' says why, "
        "and the same command tries them again."
    )
    return exits.FAILED


def _dry_run(arguments: argparse.Namespace, folder: Folder, console: Console) -> int:
    site, workflow = _site(arguments), read_workflow(arguments.workflow, arguments.data_dir)
    plan = _plan(workflow, console)
    site = _sized(site, plan, console)
    stored = folder.read("cells", lambda path: console.warn(f"{path} is damaged."), plan.tables)
    try:
        require("dask_jobqueue", "cluster")
        from fcs_hpc.grid.worker_job import job_script

        script = job_script(site, folder.path)
    except MissingExtraError as error:
        script = str(error)
    seconds = calibrate(plan, stored, console)
    console.close()
    print(f"Up to {site.max_jobs:,} worker jobs on SLURM would run:\n\n{script.strip()}\n")
    print(f"The driver needs up to {memory.driver_megabytes(workflow):,} MB.\n")
    print(plan_text(stored, seconds))
    return 0


@contextmanager
def _listening() -> Iterator[None]:
    before = {number: signal.getsignal(number) for number in signals.STOPPING}
    signals.listen()
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
