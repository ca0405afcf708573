"""`fcs-hpc export`: write a run's formulas, or its whole model, in another language."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fcs_hpc.assessment.card import Card
from fcs_hpc.assessment.cutoffs import Cut
from fcs_hpc.cli.metrics_text import exhibit_text
from fcs_hpc.cli.output import add_output_arguments, check_output, emit
from fcs_hpc.cli.predicting import add_cutoff_argument
from fcs_hpc.cli.size import add_size_argument, read_sized
from fcs_hpc.errors import InputError
from fcs_hpc.formula.export.c import c_source
from fcs_hpc.formula.export.latex import latex_block
from fcs_hpc.formula.export.python import python_module
from fcs_hpc.formula.export.r import r_source
from fcs_hpc.formula.export.sql import DIALECTS, sql_query
from fcs_hpc.model.export.c import model_c
from fcs_hpc.model.export.latex import model_block
from fcs_hpc.model.export.python import model_python
from fcs_hpc.model.export.r import model_r
from fcs_hpc.model.export.sql import model_query
from fcs_hpc.model.export.workbook import ROWS, workbook
from fcs_hpc.model.fitted import no_equation

FORMATS: dict[str, tuple[Callable[..., str | bytes], ...]] = {
    "python": (python_module, model_python),
    "latex": (latex_block, model_block),
    "sql": (sql_query, model_query),
    "c": (c_source, model_c),
    "r": (r_source, model_r),
    "excel": (workbook, workbook),
}
"""What writes the features, and what writes the model."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN.h5", help="what 'fcs-hpc run --out' wrote")
    add("--format", choices=[*FORMATS, "points"], default="python", help="default: python")
    add("--model", action="store_true", help="give the prediction too, and not only the features")
    add(
        "--extrapolate", action="store_true", help="let a model's inputs leave their training range"
    )
    add("--at", type=float, action="append", metavar="TIME", help="the model with its risk by then")
    add_cutoff_argument(parser)
    add_size_argument(parser)
    add("--table", default="data", metavar="NAME", help="what the SQL selects from (default: data)")
    add("--keep", action="append", metavar="COLUMN", help="a key that SQL passes on; repeatable")
    add("--dialect", choices=DIALECTS, help="of SQL (default: one for SQLite and DuckDB)")
    add("--rows", type=int, default=ROWS, metavar="N", help=f"of a workbook (default: {ROWS})")
    add_output_arguments(parser, "FILE")


def execute(arguments: argparse.Namespace) -> int:
    if arguments.format == "excel" and Path(arguments.out or "").suffix.lower() != ".xlsx":
        raise InputError("--format excel writes a workbook. Give --out FILE.xlsx.")
    if arguments.format != "sql" and (arguments.keep or arguments.dialect):
        raise InputError("--keep and --dialect are for SQL. Add --format sql.")
    check_output(arguments.out, arguments.run, overwrite=arguments.overwrite)
    result = read_sized(arguments.run, arguments.size)
    model = result.model and result.model.extrapolating(arguments.extrapolate).at(arguments.at)
    if model and arguments.cutoff is not None:
        if arguments.format == "latex":
            raise InputError("LaTeX gives the probability, and takes no --cutoff. Leave it out.")
        model = replace(model, bar=(cut := Cut.of(result, model, arguments.cutoff)).bar)
        print(cut, file=sys.stderr)
    if arguments.format == "points":
        tables = Card(result).exhibits(model, arguments.cutoff)
        emit(arguments, "\n\n".join(map(exhibit_text, tables)) + "\n")
        return 0
    is_whole = arguments.model or bool(arguments.at) or arguments.cutoff is not None
    subject = model if is_whole else result.features
    if subject is None:
        config = result.settings.learner_config(result.task)
        raise no_equation(config, "Export the features without --model, predict with 'apply'")
    query = [arguments.table, arguments.keep or (), arguments.dialect or "sqlite"]
    more = {"sql": query, "excel": [arguments.rows]}.get(arguments.format, [])
    emit(arguments, FORMATS[arguments.format][is_whole](subject, *more))
    return 0
