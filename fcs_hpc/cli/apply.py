"""`fcs-hpc apply`: add a run's features and predictions to new rows."""

import argparse
import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fcs_hpc.assessment.conformal import PredictionIntervals
from fcs_hpc.cli.console import Console
from fcs_hpc.cli.output import add_output_arguments, check_output, emit
from fcs_hpc.cli.size import add_size_argument, read_sized
from fcs_hpc.cli.table_options import add_format_arguments, table_options
from fcs_hpc.errors import InputError
from fcs_hpc.formula.values import FeatureSet, evaluate
from fcs_hpc.model.fitted import probability_names
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.reading.files import COMPRESSED_SUFFIXES
from fcs_hpc.reading.frames import unique_names
from fcs_hpc.reading.numerals import inert
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table.new_rows import read_new_rows
from fcs_hpc.types import Floats
from fcs_hpc.wording import counted

NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".h5", ".hdf5", ".arff", *COMPRESSED_SUFFIXES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN.h5", help="what 'fcs-hpc run --out' wrote")
    add("data", metavar="DATA", help="new rows, in any format that 'run' reads")
    add_output_arguments(parser, "OUT.csv")
    add_size_argument(parser)
    add("--probabilities", action="store_true", help="add a column for each class")
    add("--interval", type=float, metavar="LEVEL", help="add lower and upper, such as for 0.9")
    add("--flag-range", action="store_true", help="add outside_range: 1 for a row unlike training")
    add("--clip", action="store_true", help="hold the inputs to their training range")
    add("--quiet", action="store_true", help="warnings only")
    add_format_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    console, suffix = Console(arguments.quiet), Path(arguments.out or "").suffix.lower()
    if suffix in NOT_TEXT:
        raise InputError(f"apply writes .csv or .tsv, not {suffix}. Change --out.")
    check_output(arguments.out, arguments.run, Path(arguments.data), overwrite=arguments.overwrite)
    result = read_sized(arguments.run, arguments.size)
    if arguments.probabilities:
        _check_probabilities(result)
    intervals = None if arguments.interval is None else _intervals(result, arguments)
    options = table_options(arguments)
    rows = read_new_rows(arguments.data, options, result.features.encoding, result.target_name)
    console.relay(rows.remarks.notes, rows.remarks.warnings)

    features = result.features.trimmed()
    inputs = features.encoding.transform(rows.frame)
    needed = list({item.column for item in features.encoding.inputs})
    if gaps := int(rows.frame[needed].isna().to_numpy().sum()):
        console.note(f"Filled {counted(gaps, 'missing value')} as in training.")
    inputs, outside = _checked(result, inputs, arguments, console)
    for warning in _replacements(features, inputs):
        console.warn(warning)
    outputs = features.outputs(inputs)
    values = outputs[:, len(features.kept) :]
    results = _predictions(result, outputs, arguments.probabilities)
    if intervals:
        ends = intervals.of(rows.frame, arguments.interval)
        results["lower"], results["upper"] = ends.T.tolist()
    if arguments.flag_range:
        results["outside_range"] = outside.astype(int).tolist()

    header = unique_names([*rows.cells, *result.features.names, *results])
    columns = [*rows.cells.values(), *values.T.tolist(), *results.values()]
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t" if suffix == ".tsv" else ",", lineterminator="\n")
    for row in [header, *zip(*columns, strict=True)]:
        writer.writerow([inert(cell) if isinstance(cell, str) else cell for cell in row])
    emit(arguments, text.getvalue())
    added = ", ".join(header[len(rows.cells) :])
    console.note(f"Added {added} to {counted(len(values), 'row')}.")
    return 0


def _check_probabilities(result: RunResult) -> None:
    if not result.labels:
        raise InputError("--probabilities is for classes, and this is a regression. Leave it out.")
    if (
        learner := result.settings.learner_config(result.task).learner
    ).confidence != "predict_proba":
        raise InputError(
            f"The learner {learner.name} gives no probabilities. Leave --probabilities out, or "
            "construct the features for logistic."
        )


def _intervals(result: RunResult, arguments: argparse.Namespace) -> PredictionIntervals:
    if arguments.clip:
        raise InputError("--interval holds for rows as they are. Leave out --clip.")
    if arguments.size is not None and not result.labels and not result.fold_models:
        raise InputError(f"Intervals need a run with --assess 5 --size {arguments.size}.")
    config = result.settings.learner_config(result.task)
    return PredictionIntervals(result.fold_models, config, result.settings.seed)


def _checked(
    result: RunResult, inputs: Floats, arguments: argparse.Namespace, console: Console
) -> tuple[Floats, Any]:
    """Warn of rows unlike the training rows. Return the inputs to use, and a mask of those rows."""
    features, ranges = result.features.trimmed(), result.ranges.trimmed(result.features)
    outside = np.zeros(len(inputs), bool)
    for doubt in ranges.doubts(features, inputs):
        console.warn(doubt.warning)
        outside |= doubt.rows
    if outside.any() and result.sampled and not result.stored_ranges:
        console.warn("This older file has only a sample of its rows, so the ranges may be wider.")
    if outside.any() and arguments.clip:
        console.note("Those values are held to the range.")
    elif outside.any() and not arguments.flag_range:
        console.note("--flag-range marks these rows, and --clip holds their values to the range.")
    return ranges.clip(features, inputs) if arguments.clip else inputs, outside


def _predictions(result: RunResult, outputs: Floats, probabilities: bool) -> dict[str, list[Any]]:
    """The stored model's, or those of a learner without an equation, fitted again."""
    with single_threaded_blas():
        model = result.model or result.fitted(result.outputs)
        columns = {"prediction": model.predict(outputs).tolist()}
        if probabilities:
            names = probability_names(np.unique(result.labelled_target[result.train_rows]).tolist())
            columns |= zip(names, model.predict_proba(outputs).T.tolist(), strict=True)
    return columns


def _replacements(features: FeatureSet, inputs: Floats) -> Iterator[str]:
    for k, values in enumerate(evaluate(features.formulas, inputs).T, 1):
        if len(rows := np.flatnonzero(~np.isfinite(values))):
            yield (
                f"f{k} overflows or is undefined in {counted(len(rows), 'row')}, first in data row "
                f"{rows[0] + 1}. There it is its training median."
            )
