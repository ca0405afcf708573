"""`fcs-hpc apply`: add a run's features and predictions to new rows."""

import argparse
import csv
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from fcs_hpc.cli.console import Console
from fcs_hpc.cli.output import add_output_arguments, check_output, emit_pieces
from fcs_hpc.cli.predicting import Predictor, add_cutoff_argument
from fcs_hpc.cli.size import add_size_argument, read_sized
from fcs_hpc.cli.table_options import add_format_arguments, table_options
from fcs_hpc.errors import InputError
from fcs_hpc.reading.files import COMPRESSED_SUFFIXES
from fcs_hpc.reading.frames import unique_names
from fcs_hpc.reading.numerals import inert
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table.new_rows import NewRows, after_rows, read_new_rows
from fcs_hpc.wording import Remarks, counted

NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".h5", ".hdf5", ".arff", *COMPRESSED_SUFFIXES)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN.h5", help="what 'fcs-hpc run --out' wrote")
    add("data", metavar="DATA", help="new rows, in any format that 'run' reads")
    add_output_arguments(parser, "OUT.csv")
    add_size_argument(parser)
    add("--only-predictions", action="store_true", help="leave out the new rows' own columns")
    add("--probabilities", action="store_true", help="add a column for each class")
    add(
        "--at", type=float, action="append", metavar="TIME", help="add the risk by then; repeatable"
    )
    add_cutoff_argument(parser)
    add("--points", action="store_true", help="add the total of export's card of points")
    add("--interval", type=float, metavar="LEVEL", help="add lower and upper, such as for 0.9")
    add("--flag-range", action="store_true", help="add outside_range: 1 for a row unlike training")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--extrapolate", action="store_true", help="let the inputs leave their training range")
    either("--clip", action="store_true", help="hold even a law's inputs to that range")
    add("--quiet", action="store_true", help="warnings only")
    add_format_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    console, suffix = Console(arguments.quiet), Path(arguments.out or "").suffix.lower()
    if suffix in NOT_TEXT:
        raise InputError(f"apply writes .csv or .tsv, not {suffix}. Change --out.")
    check_output(arguments.out, arguments.run, Path(arguments.data), overwrite=arguments.overwrite)
    result = read_sized(arguments.run, arguments.size)
    with console.never_silent():
        emit_pieces(
            arguments, _texts(result, arguments, "\t" if suffix == ".tsv" else ",", console)
        )
    return 0


def _texts(
    result: RunResult, arguments: argparse.Namespace, separator: str, console: Console
) -> Iterator[str]:
    """The output, a stretch of rows at a time."""
    predictor, remarks, options = Predictor(result, arguments), Remarks(), table_options(arguments)
    encoding, target = result.features.encoding, result.target_name
    done, said = 0, set[str]()
    console.phase("reading the new rows")
    for rows in read_new_rows(arguments.data, options, encoding, target, remarks):
        console.relay(*(_unsaid(texts, said) for texts in (remarks.notes, remarks.warnings)))
        with after_rows(done):
            names, columns = zip(*predictor.columns(rows.frame), strict=True)
        if not done:
            own = [] if arguments.only_predictions else rows.names
            header = unique_names([*own, *names])
            yield from _lines([map(inert, header)], separator)
        if arguments.only_predictions:
            yield "".join(_lines(zip(*columns, strict=True), separator))
        else:
            yield "".join(_beside(rows, columns, separator))
        done += len(rows.frame)
        console.phase(f"at data row {done:,}")
        if rows.share is not None and rows.share < 1:
            console.progress(rows.share, 1, counted(done, "row"))
    predictor.report(console)
    console.note(f"Added {', '.join(header[len(own) :])} to {counted(done, 'row')}.")


def _unsaid(texts: list[str], said: set[str]) -> list[str]:
    new = [text for text in dict.fromkeys(texts) if text not in said]
    said.update(new)
    return new


def _beside(rows: NewRows, columns: Iterable[list[Any]], separator: str) -> Iterable[str]:
    if (own := rows.lines(separator)) is None:
        return _lines(zip(*rows.cells(), *columns, strict=True), separator)
    added = _lines(zip(repeat(""), *columns, strict=False), separator)
    return chain.from_iterable(zip(own, added, strict=True))


def _lines(rows: Iterable[Iterable[Any]], separator: str) -> list[str]:
    lines: list[str] = []
    sink: Any = SimpleNamespace(write=lines.append)
    csv.writer(sink, delimiter=separator, lineterminator="\n").writerows(rows)
    return lines
