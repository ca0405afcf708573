"""The `fcs-hpc` command: picks a subcommand and turns faults into one line and a status.

A subcommand is a module here with `add_arguments(parser)` and `execute(arguments) -> int`.
"""

import argparse
import gc
import importlib
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from fcs_hpc.cli import exits, signals
from fcs_hpc.errors import InputError, MissingExtraError, WorkerError, one_line
from fcs_hpc.pools.guard import Guard
from fcs_hpc.pools.launcher import Launch, detect_launch
from fcs_hpc.version import VERSION

COMMANDS = {
    "run": "construct features for a table",
    "synergy": "rank columns and pairs of columns",
    "apply": "add features and predictions to new rows",
    "score": "score a run's model on another table that has the target",
    "export": "write a run's formulas or model as code, LaTeX, a workbook or points",
    "report": "write an HTML report on a run or a study",
    "show": "print a run, or the state and scores of a study",
    "grid": "run a study from a workflow file",
    "init": "write the job scripts and workflows into a folder",
    "datasets": "list or download the published study's tables",
}
PARALLEL_COMMANDS = (["run"], ["synergy"])
"""These use MPI ranks, and stop in good order on a signal."""
WORKER_MODULES = {"run": "fcs_hpc.construction.job", "synergy": "fcs_hpc.synergy.job"}
OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""With Python's 700, a tenth of the imports' time goes into looking for garbage."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def program(argv: Sequence[str] | None = None) -> NoReturn:
    """The process's entry point."""
    argv = list(sys.argv[1:] if argv is None else argv)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may lack a letter of the table
        sys.stdout.reconfigure(errors="backslashreplace")
    if argv[:1] in PARALLEL_COMMANDS:
        signals.listen()
        # Each rank would start a thread for every core of its node, only to leave them idle.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = main(argv)
    if argv[:1] in PARALLEL_COMMANDS and threading.active_count() > 1:
        # A library's fit cannot be interrupted, and may crash if Python shuts down under it.
        _guarded(_flush)
        os._exit(status)
    gc.freeze()  # spares the last collections, over all that the libraries have made
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    launch = detect_launch() if argv[:1] in PARALLEL_COMMANDS else None
    if launch:
        return _on_ranks(launch, argv)
    return _guarded(lambda: _dispatch(argv, None))


def _on_ranks(launch: Launch, argv: list[str]) -> int:
    guard = Guard(launch, signals.STOPPING)
    from fcs_hpc.pools import mpi

    try:
        world = mpi.join(launch)
    except (InputError, MissingExtraError) as error:
        if launch.rank:
            # A launcher ends all ranks when one fails, maybe before rank 0 has said why.
            return 0
        return _fail(str(error), exits.BAD_INPUT)
    if world.rank:
        try:
            with guard.at_work():
                # Now, while rank 0 reads the table, and not when the first task waits.
                importlib.import_module(WORKER_MODULES[argv[0]])
                mpi.serve(world, signals.received)
        except BaseException as error:
            world.abort(_fail(f"Rank {world.rank} failed: {one_line(error)}", exits.FAILED))
        return 0
    pool, status = mpi.RankPool(world), exits.FAILED
    try:
        with guard.at_work():
            status = _guarded(lambda: _dispatch(argv, pool))
    except SystemExit as stop:  # --help
        status = stop.code if isinstance(stop.code, int) else exits.FAILED
    finally:
        pool.close(status)
    return status


def _guarded(command: Callable[[], int]) -> int:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return command()
    except (InputError, MissingExtraError) as error:
        return _fail(str(error), exits.BAD_INPUT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return exits.FAILED
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        return _fail(cause or str(error), exits.FAILED)
    except WorkerError as error:
        return _fail(str(error), exits.FAILED)
    except MemoryError:
        return _fail("Out of memory. Use fewer rows, columns or jobs.", exits.FAILED)
    except KeyboardInterrupt:
        return _fail("Interrupted.", exits.after_signal(signal.SIGINT))
    except Exception as error:
        if os.environ.get("FCS_HPC_TRACEBACK"):
            raise
        return _fail(f"{one_line(error)} (FCS_HPC_TRACEBACK=1 shows where.)", exits.FAILED)


def _dispatch(argv: list[str], ranks: Any) -> int:
    parser = Parser(prog="fcs-hpc", description="Turn a table into a few short formulas.")
    parser.add_argument("--version", action="version", version=f"fcs-hpc {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        # Only the chosen command is imported: the others' libraries take seconds to load.
        if argv[:1] == [name]:
            module = importlib.import_module(f"fcs_hpc.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(execute=module.execute, ranks=ranks, argv=argv)
    arguments = parser.parse_args(argv or ["--help"])
    return int(arguments.execute(arguments)) or _flush()


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr, flush=True)


def _flush() -> int:
    sys.stdout.flush()
    return 0


def _fail(message: str, status: int) -> int:
    print(f"fcs-hpc: {message}", file=sys.stderr, flush=True)
    return status
