"""What the two methods' commands share: a pool, progress, an output file and its checkpoint."""

import argparse
import math
import platform
import shlex
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from fcs_hpc.cli import exits
from fcs_hpc.cli.output import check_output, same_file
from fcs_hpc.cli.requeue import JobConsole
from fcs_hpc.engine import Engine, Stopped
from fcs_hpc.errors import InputError
from fcs_hpc.pools.base import available_cpus, thread_count
from fcs_hpc.pools.launcher import slurm_job
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.pools.usage import own_usage
from fcs_hpc.store.attempts import Attempt, RecordingCheckpoint, attempts_in
from fcs_hpc.store.checkpoint import DEFAULT_INTERVAL, Checkpoint, check_identity, read_checkpoint
from fcs_hpc.store.files import exclusive, remove_leftovers

Result = TypeVar("Result")
USUAL_THREADS = 4
"""Few enough for a login node, and for the default search to use."""


def add_execution_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("running and output").add_argument
    jobs = f"threads (for each MPI rank); -1 for every CPU; default: up to {USUAL_THREADS}"
    add("--jobs", type=int, metavar="J", help=jobs)
    add("--json", action="store_true", help="print one JSON object")
    add("--quiet", action="store_true", help="no progress; warnings still show")
    add("--report", type=Path, metavar="FILE.html", help="write a page with pictures")
    add("--out", type=Path, metavar="FILE.h5", help="write the result, and checkpoint beside it")
    add("--resume", action="store_true", help="carry on from --out's checkpoint, if it has one")
    add("--overwrite", action="store_true", help="replace --out, its checkpoint and --report")
    add("--requeue", action="store_true", help="in a SLURM job, requeue it before its time limit")
    add_interval_argument(add)


def add_interval_argument(add: Callable[..., Any]) -> None:
    add(
        "--checkpoint-interval",
        type=_seconds,
        default=DEFAULT_INTERVAL,
        metavar="SECONDS",
        help=f"default: {DEFAULT_INTERVAL:g}",
    )


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number of seconds")


class Execution:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.console = JobConsole(arguments.quiet, arguments.requeue)
        self._threads = ThreadPool(thread_count(arguments.jobs))
        if arguments.ranks:
            arguments.ranks.threads = self._threads.workers
        is_asked = bool(arguments.ranks or arguments.jobs)
        pool = arguments.ranks or self._threads
        self.engine = Engine(pool, self.console, asked_for_workers=is_asked)
        self._checkpoints: list[Checkpoint] = []
        self._outs: list[Path] = []
        self._replaces_report = False
        self._began = datetime.now().astimezone()
        self._cpu_seconds_before = 0.0

    def run(self, command: Callable[["Execution"], None]) -> int:
        """Check the flags, run the command, and return the exit status."""
        self._check_flags()
        try:
            with self.console.never_silent():
                command(self)
        except Stopped as stop:
            return self._stopped(stop.signal)
        return 0

    def use_several_cpus(self) -> None:
        """It does so unless the user has chosen the number of workers."""
        if not self.engine.asked_for_workers:
            self._threads.workers = min(available_cpus(), USUAL_THREADS)

    def note_done(self, seconds: float) -> None:
        load, workers = self.engine.load, self.engine.pool.workers
        self.console.note(f"Done in {seconds:.2f} s.")
        if workers > 1 and load.offered and self.engine.asked_for_workers:
            self.console.note(
                f"The {workers} workers were busy for {load.share:.0%} of the search."
            )

    def _attempt(self) -> Attempt:
        """This start of the command, since it finished its last result."""
        ranks = self.arguments.ranks
        usages = [own_usage(), *(ranks.usages if ranks else ())]
        return Attempt(
            command=shlex.join(["fcs-hpc", *self.arguments.argv]),
            started=self._began.isoformat(timespec="seconds"),
            host=platform.node(),
            job=slurm_job() or "",
            ranks=len(usages),
            threads=self._threads.workers,
            seconds=(datetime.now().astimezone() - self._began).total_seconds(),
            cpu_seconds=sum(one.cpu_seconds for one in usages) - self._cpu_seconds_before,
            peak_megabytes=max(one.peak_megabytes for one in usages),
            busy=self.engine.load.share,
        )

    def _stopped(self, number: int) -> int:
        console, cause = self.console, f"by {signal.Signals(number).name}"
        if console.out_of_time and not any(one.saves for one in self._checkpoints):
            cause = "at the job's time limit, which is too short to get any further"
        elif console.requeue_after(number):
            return 0
        kept = self._checkpoints and self._checkpoints[-1].path.exists()
        advice = " The same command with --resume carries on." if kept else ""
        console.say(f"fcs-hpc: Stopped {cause}.{advice}")
        return exits.after_signal(number)

    def _check_flags(self) -> None:
        arguments = self.arguments
        for flag in ("resume", "requeue"):
            if getattr(arguments, flag) and not arguments.out:
                raise InputError(f"--{flag} needs --out, beside which the checkpoint is kept.")
        if arguments.resume and arguments.overwrite:
            raise InputError("--resume keeps earlier work and --overwrite drops it. Choose one.")
        self.check_outputs([arguments.out])

    def check_outputs(self, outs: Iterable[Path | None]) -> None:
        """Refuse results and a page that would replace an input, each other, or any file unasked.

        Whether a resumed run may replace a file shows only once its table has been read.
        """
        arguments, self._outs = self.arguments, [*filter(None, outs)]
        given = (arguments.data, arguments.target_file, getattr(arguments, "earlier", None))
        inputs = [*map(Path, filter(None, given))]
        overwrite = arguments.resume or arguments.overwrite
        check_output(arguments.report, *inputs, overwrite=overwrite)
        for out in self._outs:
            if not overwrite and not out.exists() and checkpoint_path(out).exists():
                raise InputError(
                    f"{checkpoint_path(out)} holds an unfinished run. Add --resume to carry on, "
                    "or --overwrite to start again."
                )
            for path in (out, checkpoint_path(out)):
                check_output(path, *inputs, overwrite=overwrite)
                if arguments.report and same_file(path, arguments.report):
                    raise InputError("--out and --report name one file. Give each its own.")

    def check_report(self, digest: str, settings: Any) -> None:
        """Refuse a --report that exists, unless it is this run's own page or may be replaced."""
        from fcs_hpc.report.page import is_page_of

        page = self.arguments.report
        self._replaces_report = self._replaces_report or self._may_replace(page)
        if page.exists() and not (self._replaces_report or is_page_of(page, digest, settings)):
            raise InputError(
                f"{page} exists already, and is not this run's page. Choose another name, or "
                "delete it."
            )

    def write_report(self, write: Callable[[Any, Path], None], result: Any) -> None:
        self.check_report(result.digest, result.settings)  # a file may have come in the meantime
        self.console.phase("drawing the report")
        self.engine.call(lambda: write(result, self.arguments.report))
        self.console.note(f"Wrote {self.arguments.report}.")

    def _may_replace(self, path: Path) -> bool:
        """Whether --overwrite was given for this file, now or when the unfinished run began."""
        if self.arguments.overwrite or not path.exists():
            return bool(self.arguments.overwrite)
        unfinished = filter(Path.exists, map(checkpoint_path, self._outs))
        attempts = (one for saved in unfinished for one in attempts_in(read_checkpoint(saved)[1]))
        return any(
            "--overwrite" in words and path in (Path(word.split("=", 1)[-1]) for word in words)
            for words in (shlex.split(one.command) for one in attempts)
        )

    def produce(
        self,
        out: Path | None,
        identity: Mapping[str, Any],
        compute: Callable[[Engine], Result],
        write: Callable[..., None],
        read: Callable[[Path], tuple[Result, Mapping[str, Any]]],
    ) -> Result:
        """Compute a result and `write(out, result, replace=, attempts=)` it, resuming if asked.

        `read` returns a finished result with its identity.
        """
        self.console.restart()
        if out is None:
            return compute(self.engine)
        interval = self.arguments.checkpoint_interval
        checkpoint = RecordingCheckpoint(checkpoint_path(out), identity, interval, self._attempt)
        self._checkpoints.append(checkpoint)
        with _claimed(out):
            if self.arguments.overwrite:
                checkpoint.remove()
            replacing = self.arguments.overwrite
            if self.arguments.resume and out.exists():
                replacing = checkpoint.path.exists()
                if not (replacing and self._may_replace(self._outs[0])):
                    result, stored = read(out)
                    check_identity(out, stored, identity)
                    # With a checkpoint beside it, this run's own result was cut short.
                    if not replacing:
                        self.console.note(f"{out} is finished already.")
                        return result
            result = compute(replace(self.engine, checkpoint=checkpoint))
            self.console.phase(f"writing {out}")
            write(out, result, replace=replacing, attempts=checkpoint.attempts)
            if not self.engine.finishing:
                checkpoint.remove()
        self._cpu_seconds_before += self._attempt().cpu_seconds
        self._began = datetime.now().astimezone()
        return result


def checkpoint_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.checkpoint")


def lock_path(out: Path) -> Path:
    return out.with_name(f".{out.name}.lock")


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    busy = f"Another run is writing {out}. Wait for it, or choose another name."
    with exclusive(lock_path(out), busy):
        remove_leftovers(out)
        remove_leftovers(checkpoint_path(out))
        yield
