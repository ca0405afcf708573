"""`fcs-hpc synergy`: rank a table's columns, and its pairs of columns."""

import argparse
import json
import time
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from fcs_hpc.cli.execution import Execution, add_execution_arguments
from fcs_hpc.cli.resuming import begun_at, table_as_begun
from fcs_hpc.cli.synergy_text import synergy_text
from fcs_hpc.cli.table_options import add_table_arguments, table_options
from fcs_hpc.synergy import (
    SynergyResult,
    SynergySettings,
    analyse,
    identity,
    read_synergy,
    write_synergy,
)
from fcs_hpc.synergy.settings import CHOICES
from fcs_hpc.synergy.storage import FORMAT_VERSION, KIND
from fcs_hpc.table import Dataset, load_dataset
from fcs_hpc.table.meanings import Reading
from fcs_hpc.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    group = parser.add_argument_group("how to search")
    for name, metavar, meaning in (
        ("learner", "|".join(CHOICES["learner"]), "what scores a subset of columns"),
        ("runs", "R", "independent searches"),
        ("generations", "G", "of each run"),
        ("population", "P", "subsets in a generation"),
        ("collect", "|".join(CHOICES["collect"]), "the runs' Pareto fronts, or all final subsets"),
        ("folds", "C", "of the cross-validation"),
        ("seed", "S", "decides the folds and the search"),
    ):
        default = getattr(SynergySettings, name)
        meaning += f" (default: {default})"
        group.add_argument(f"--{name}", type=type(default), metavar=metavar, help=meaning)
    scorings = "|".join(CHOICES["scoring"])
    group.add_argument(
        "--scoring", metavar=scorings, help="for classes (default: by their balance)"
    )
    add_execution_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    return Execution(arguments).run(_analyse)


def _analyse(execution: Execution) -> None:
    arguments, console, began = execution.arguments, execution.console, time.monotonic()
    execution.use_several_cpus()
    given = {item.name: getattr(arguments, item.name) for item in fields(SynergySettings)}
    settings = SynergySettings.of(**given)
    if arguments.report:  # now, so that a missing library fails before the search
        from fcs_hpc.report.synergy import write_synergy_report
    console.phase("reading the table")
    begun = begun_at(arguments.out, KIND, FORMAT_VERSION) if arguments.resume else {}

    def load(reading: Reading) -> Dataset:
        return load_dataset(arguments.data, table_options(arguments), **reading._asdict())

    reading = Reading(screens=True)
    dataset = execution.engine.call(lambda: table_as_begun(load, reading, begun.get("data")))
    if not begun or begun.get("scoring"):  # work that was begun with plain accuracy keeps it
        settings = settings.for_table(dataset)
    if arguments.report:
        execution.check_report(dataset.digest(), settings)
    console.relay(dataset.notes, dataset.warnings)
    console.note(
        f"Evolving subsets for {settings.learner}: {counted(settings.runs, 'run')} of "
        f"{counted(settings.generations, 'generation')} of {settings.population:,}, "
        f"seed {settings.seed}, on {counted(execution.engine.pool.workers, 'worker')}."
    )
    wanted, compute = identity(dataset.digest(), settings), partial(analyse, dataset, settings)
    result = execution.produce(arguments.out, wanted, compute, write_synergy, _read)
    execution.note_done(time.monotonic() - began)
    print(json.dumps(result.summary()) if arguments.json else synergy_text(result))
    if arguments.report:
        execution.write_report(write_synergy_report, result)


def _read(path: Path) -> tuple[SynergyResult, dict[str, Any]]:
    result = read_synergy(path)
    return result, identity(result.digest, result.settings)
