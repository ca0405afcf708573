"""`fcs-hpc show`: print a run, or the state and scores of a study."""

import argparse
import sys
import warnings
from pathlib import Path

import pandas as pd

from fcs_hpc.assessment.measuring import measured
from fcs_hpc.cli import study_text
from fcs_hpc.cli.execution import checkpoint_path, lock_path
from fcs_hpc.cli.run_text import run_text
from fcs_hpc.cli.size import add_size_argument, read_sized
from fcs_hpc.cli.synergy_text import synergy_text
from fcs_hpc.cli.text import table_text
from fcs_hpc.cli.unfinished_text import CUT_SHORT, attempts_text, unfinished_text
from fcs_hpc.errors import InputError, suggest
from fcs_hpc.formula.text import legends
from fcs_hpc.grid.progress import Heartbeat, Progress
from fcs_hpc.model.symbols import Symbols
from fcs_hpc.settings import whole_number
from fcs_hpc.store import checkpoint, run_file
from fcs_hpc.store.attempts import read_attempts
from fcs_hpc.store.folder import Folder
from fcs_hpc.store.hdf5 import kind_of
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.store.study import Study
from fcs_hpc.synergy import storage

FILTERS = ("dataset", "learner", "search")
MOST_SETUPS_WITH_FORMULAS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH", help="a result file, or a grid's folder")
    add_size_argument(parser)
    add = parser.add_argument_group("for a study").add_argument
    for name in FILTERS:
        add(f"--{name}", action="append", metavar="NAME", help="only this one; repeatable")
    add("--seed", type=int, action="append", metavar="S", help="only this run; repeatable")
    add("--features", type=int, metavar="K", help="score the first K features (default: all)")
    add("--formulas", action="store_true", help="print formulas, however many there are")


def execute(arguments: argparse.Namespace) -> int:
    path = arguments.path
    if not path.exists() and checkpoint_path(path).exists():
        path = checkpoint_path(path)
    elif not path.exists() and lock_path(path).exists():
        raise InputError(f"The run of {path} has not written its first checkpoint yet.")
    kind = kind_of(path) if path.is_file() else None
    if arguments.size is not None and kind != run_file.KIND:
        raise InputError(f"--size is for a finished run, and {path} is not one.")
    if kind == checkpoint.KIND:
        _refuse_filters(arguments)
        print(unfinished_text(path))
    elif kind == storage.KIND:
        _refuse_filters(arguments)
        print(synergy_text(storage.read_synergy(path)))
    elif kind == run_file.KIND:
        _refuse_filters(arguments)
        result = read_sized(path, arguments.size)
        if arguments.size is not None:
            result = measured(result)
        others = (formula for entry in result.front for formula in entry.formulas)
        symbols = Symbols.of(result.features, result.target_name, others)
        print(f"{result.dataset}: {result.task} of {result.target_name}")
        print(f"\n{run_text(result, symbols)}\n\n{_front_text(result, symbols)}")
        if result.cut_short:
            print(f"\n{CUT_SHORT}")
    else:
        _show_study(Study(path), arguments)
    if kind in (run_file.KIND, storage.KIND):
        with warnings.catch_warnings(action="ignore"):  # the first reading has given them
            attempts = read_attempts(path)
        if attempts:  # as with a run, standard output depends on the seed alone
            sys.stdout.flush()
            print(f"\n{attempts_text(attempts)}", file=sys.stderr)
        if checkpoint_path(path).exists():
            print(f"\n{unfinished_text(checkpoint_path(path))}")
    return 0


def _front_text(result: RunResult, symbols: Symbols) -> str:
    features = symbols.features(result.features)
    numbers = [["", "nodes", "error" if result.law else "CV error"]]
    texts = ["formulas" + ", beside all columns" * features.keep_original]
    for entry in result.front:
        mark = "*" * (entry.formulas == features.formulas)
        numbers.append([mark, str(entry.size), f"{entry.cv_error:.4g}"])
        numbers += [["", "", ""]] * (len(entry.formulas) - 1)
        texts += features.texts_of(entry.formulas)
    columns = table_text(numbers).split("\n")
    lines = [f"{left:{len(columns[0])}}  {text}" for left, text in zip(columns, texts, strict=True)]
    lines += legends(formula for entry in result.front for formula in entry.formulas)
    own = " (* is this run's)" * any(row[0] for row in numbers)
    hint = "To use a set, give its nodes as --size to show, apply, export or report."
    return "\n".join(
        [f"Size against error ({result.cv_loss.name}), on the training rows{own}:", *lines, hint]
    )


def _refuse_filters(arguments: argparse.Namespace) -> None:
    for name in (*FILTERS, "seed", "features"):
        if getattr(arguments, name) is not None:
            raise InputError(f"--{name} is for a study, and {arguments.path} holds one run.")


def _show_study(study: Study, arguments: argparse.Namespace) -> None:
    k, cells = arguments.features, _chosen(study.cells, arguments)
    if k is not None:
        whole_number("--features", k, 1, sys.maxsize)
    for problem in study.problems:
        print(f"Warning: {problem}", file=sys.stderr)
    results = study.results[study.results["cell"].isin(cells.index)]
    blocks = [study_text.scores_text(study, results, k)] if len(results) else []
    few = cells.loc[cells["kind"] == "search", "setup"].nunique() <= MOST_SETUPS_WITH_FORMULAS
    if len(results) and (few or arguments.formulas):
        blocks.append(study_text.formulas_text(study, results, k))
    elif len(results):
        blocks.append(
            "For formulas, add --formulas, or filter by --dataset, --learner or --search."
        )
    folder = Folder(arguments.path if arguments.path.is_dir() else arguments.path.parent)
    blocks.append(study_text.analyses_text(study, cells, folder))
    blocks += [study_text.failures_text(study, cells), _state_text(study, folder)]
    print("\n\n".join(filter(None, blocks)))


def _chosen(cells: pd.DataFrame, arguments: argparse.Namespace) -> pd.DataFrame:
    chosen = cells
    for name in (*FILTERS, "seed"):
        if wanted := getattr(arguments, name):
            present = [value for value in cells[name].unique() if value != ""]
            for value in wanted:
                if value not in present:
                    hint = suggest(str(value), map(str, present))
                    raise InputError(f"The study has no {name} {value!r}. {hint}")
            chosen = chosen[chosen[name].isin(wanted)]
    if chosen.empty:
        raise InputError("No cell passes all of these filters.")
    return chosen


def _state_text(study: Study, folder: Folder) -> str:
    """It comes last, where a long table cannot push it off the screen."""
    progress = Progress.of(study.tables)
    lines = [f"{study.name}: {study_text.progress_text(progress)}"]
    if progress.left:
        lines.append(study_text.outlook_text(progress, Heartbeat(folder).workers()))
    if study.outdated:
        lines.append(
            f"{study.outdated:,} more are kept from other settings or data, "
            "and return with the workflow that asked for them."
        )
    return "\n".join(lines)
