"""`fcs-hpc score`: score a run's model on another table that has the target."""

import argparse
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fcs_hpc.assessment.cutoffs import Cut
from fcs_hpc.assessment.validating import Validation
from fcs_hpc.cli.console import Console
from fcs_hpc.cli.metrics_text import exhibit_text
from fcs_hpc.cli.output import check_output
from fcs_hpc.cli.predicting import add_cutoff_argument
from fcs_hpc.cli.size import add_size_argument, read_sized
from fcs_hpc.cli.table_options import add_format_arguments, table_options
from fcs_hpc.errors import InputError
from fcs_hpc.formula.legend import GAP
from fcs_hpc.model.baselines import checked_times
from fcs_hpc.model.cautions import RowChecks
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.reading.columns import find
from fcs_hpc.reading.frames import as_text
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table.new_rows import read_new_rows
from fcs_hpc.table.observed import read_observed
from fcs_hpc.table.parts import PARTS
from fcs_hpc.table.spellings import subject_codes
from fcs_hpc.types import Integers
from fcs_hpc.wording import Remarks, quoted

MOST_SUBGROUPS, MOST_NUMBERS = 100, 12


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", type=Path, metavar="RUN.h5", help="what 'fcs-hpc run --out' wrote")
    add("data", metavar="DATA", help="rows with the target, in any format that 'run' reads")
    add("--by", metavar="COLUMN", help="score each subgroup too")
    add_cutoff_argument(parser)
    add("--at", type=float, metavar="TIME", help="check the calibration of the risk by then")
    add("--report", type=Path, metavar="PAGE.html", help="write a page too")
    add("--overwrite", action="store_true", help="replace that page")
    add("--json", action="store_true", help="print one JSON object")
    add_size_argument(parser)
    add("--extrapolate", action="store_true", help="let the inputs leave their training range")
    add("--quiet", action="store_true", help="warnings only")
    add = parser.add_argument_group("columns, each by its name or its number from 1").add_argument
    for role in ("target", *PARTS):
        add(f"--{role}", metavar="COLUMN", help="if it has another name than in training")
    add("--groups", metavar="COLUMN", help="rows that share a value are not independent")
    add("--weights", metavar="COLUMN", help="how much each row counts")
    add("--frequency", metavar="COLUMN", help="how many equal rows each row stands for")
    add("--not-missing", metavar="N", type=float, action="append", help="a value, though like -999")
    add_format_arguments(parser)


def execute(arguments: argparse.Namespace) -> int:
    console, page = Console(arguments.quiet), arguments.report
    check_output(page, arguments.run, Path(arguments.data), overwrite=arguments.overwrite)
    result = read_sized(arguments.run, arguments.size)
    console.phase("scoring")
    with console.never_silent(), single_threaded_blas():
        validation = _validation(result, arguments, console)
    texts = map(exhibit_text, validation.exhibits())
    print(json.dumps(validation.summary()) if arguments.json else "\n\n".join(texts))
    if page:
        from fcs_hpc.report.validation import write_validation_report

        write_validation_report(validation, Path(arguments.data).name, page)
        console.note(f"Wrote {page}.")
    return 0


def _validation(result: RunResult, arguments: argparse.Namespace, console: Console) -> Validation:
    model: Any = result.model or result.fitted(result.outputs)
    if arguments.at is not None:
        checked_times(arguments.at, result.model.hazard if result.model else None)
    if arguments.cutoff is not None:
        model = Cut.of(result, model, arguments.cutoff)
    encoding, options, remarks = result.features.encoding, table_options(arguments), Remarks()
    roles = {"target": result.target_name, **dict(encoding.layout.parts)}
    for part in (options.roles.keys() & PARTS) - roles.keys():
        raise InputError(f"The run had no --{part}. Leave it out.")
    pieces = read_new_rows(arguments.data, options, encoding, result.target_name, remarks)
    frame = pd.concat([piece.frame for piece in pieces], ignore_index=True)
    wanted = roles | options.roles | ({"by": arguments.by} if arguments.by else {})
    names = {
        role.replace("weights", "weight"): frame.columns[find(one, [*frame], f"--{role}")]
        for role, one in wanted.items()
    }
    by, groups = (frame.get(names.pop(role, None)) for role in ("by", "groups"))
    if result.response.weights is not None and not (options.weights or encoding.layout.per):
        remarks.warnings.append("The run had weights, and these scores have none: give --weights.")
    if len(np.unique(result.source_rows)) < len(result.source_rows) and not options.frequency:
        remarks.warnings.append("The run had --frequency. If these rows are counted too, give it.")
    extrapolates = arguments.extrapolate or result.settings.protocol.is_law
    checks = RowChecks(replace(result.features, extrapolates=extrapolates))
    outputs, kept = checks.add(frame)[0], len(result.features.kept)
    np.copyto(outputs[:, kept:], result.features.fallbacks, where=np.isnan(outputs[:, kept:]))
    rows, response = read_observed(frame, names, result.labels, encoding.layout, options, remarks)
    loss = result.settings.learner_config(result.task).linear_loss
    if needed := loss.refusal(response.target):
        said = f"The model's loss needs {needed}"
        if not result.settings.chooses_link:
            raise InputError(f"{said}. Correct {quoted(names['target'])}.")
        remarks.warnings.append(f"{said}, so these rows are scored by their squared errors.")
        result = replace(result, settings=result.settings.as_asked)
    subgroups = {} if by is None else _subgroups(by.iloc[rows])
    console.relay([*dict.fromkeys(remarks.notes)], [*remarks.warnings, *checks.warnings()])
    observed: Any = replace(result, response=response)
    return Validation(
        result,
        model,
        checks.features.encoding.transform(frame)[rows],
        outputs[rows],
        result.settings.weighed(observed, np.arange(len(rows))),
        groups=None if groups is None else subject_codes(groups.to_numpy()[rows])[0],
        subgroups=subgroups,
        at=arguments.at,
    )


def _subgroups(cells: pd.Series) -> dict[str, Integers]:
    """Return the rows of each value, or of each quarter of many numbers."""
    codes, values = subject_codes(cells.to_numpy())
    if cells.dtype.kind == "f" and len(values) > MOST_NUMBERS:
        codes = np.where(codes < 0, -1, cells.quantile([0.25, 0.5, 0.75]).searchsorted(cells))
        quarters = (cells[codes == k] for k in range(4))
        values = [f"{one.min():.10g} to {one.max():.10g}" for one in quarters]
    if len(values) > MOST_SUBGROUPS:
        raise InputError(f"--by: the column has over {MOST_SUBGROUPS} values. Choose another.")
    names = [*map(as_text, values), GAP]
    return {names[code]: np.flatnonzero(codes == code) for code in np.unique(codes)}
