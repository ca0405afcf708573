"""`fcs-hpc run`: construct features for a table."""

import argparse
import json
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from fcs_hpc.assessment.measuring import measured
from fcs_hpc.assessment.refitting import refitted
from fcs_hpc.cli.execution import Execution, add_execution_arguments, checkpoint_path
from fcs_hpc.cli.further import Further, add_assessment_arguments
from fcs_hpc.cli.help import shorten_help
from fcs_hpc.cli.resuming import (
    begun_at,
    given_as_begun,
    of_one_search,
    settings_as_begun,
    table_as_begun,
)
from fcs_hpc.cli.run_text import repeats_text, run_text
from fcs_hpc.cli.size import add_size_argument
from fcs_hpc.cli.table_options import add_table_arguments, table_options
from fcs_hpc.cli.unfinished_text import CUT_SHORT
from fcs_hpc.construction import construct
from fcs_hpc.construction.advice import gains_from_threads
from fcs_hpc.construction.continuing import check_test_rows, settings_from
from fcs_hpc.construction.repeats import repeats_summary
from fcs_hpc.construction.sizing import TooSmallError, checked_size, within
from fcs_hpc.engine import Engine
from fcs_hpc.errors import InputError
from fcs_hpc.formula.operators import FUNCTIONS
from fcs_hpc.laws.rows import SHORT
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.presets import PRESETS
from fcs_hpc.search.kinds import TERMS
from fcs_hpc.settings import CHOICES, GIVEN, Settings, settings_for, whole_number
from fcs_hpc.settings.resolving import preset_of, reading_for, task_of
from fcs_hpc.settings.values import check_setting
from fcs_hpc.store.run_file import read_run, write_run
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.store.typed_json import plain
from fcs_hpc.table import Dataset, load_dataset
from fcs_hpc.table.meanings import Reading
from fcs_hpc.timing import LONG_SECONDS, duration
from fcs_hpc.wording import counted

MOST_REPEATS = 1000
COMMON_FLAGS = (
    *("--target", "--drop", "--groups", "--time", "--event", "--max-terms", "--features"),
    *("--learner", "--preset", "--equation", "--time-limit", "--assess", "--seed"),
    *("--out", "--resume", "--report", "--json"),
)
PRESET_HELP = "law: one exact equation; paper: as published"
REFIT_HELP = "search again on all rows once the test is scored (default: with --time)"
RACE_HELP = "svm, rf and xgb drop clear losers early (default: except under paper)"
FEWEST_ROWS_TO_SPARE = 100
TEST_HELP = "the share of rows held out (default: 0.2, or 0 for a short table)"
FEATURES_HELP = "exactly so many formulas (default: as many terms as pay, or 2 for a tree search)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser, weights=True)
    add = (group := parser.add_argument_group("what to find")).add_argument
    usual = ", ".join(PRESETS["default"].settings["functions"])
    add("--features", type=int, metavar="K", help=FEATURES_HELP)
    add("--max-terms", type=int, metavar="N", help="the most terms of the equation (default: 12)")
    add("--max-nodes", type=int, metavar="N", help="nodes in each formula (default: 15)")
    add("--max-size", type=int, metavar="N", help="nodes in all formulas together")
    add_size_argument(group)
    add("--functions", metavar="LIST", help=f"some of {', '.join(FUNCTIONS)} (default: {usual})")
    add("--fix", action="append", metavar="FORMULA", help="keep it, and fit any ?; repeatable")
    add("--start", action="append", metavar="FORMULA", help="start from this one; repeatable")
    add("--equation", metavar="FORM", help="fit just this, such as 'Vmax * conc / (Km + conc)'")
    add("--per", metavar="COLUMN", help="one law for these groups, whose constants may differ")
    add("--keep-original", action="store_const", const=True, help="add to the table's columns")
    add("--learner", metavar="NAME", help=f"{', '.join(LEARNERS)} (default: by the target)")
    add("--learner-option", action="append", metavar="NAME=VALUE", help="such as C=10; repeatable")
    add("--no-scale", dest="scale", action="store_const", const=False, help="raw inputs for svm")
    add("--backend", metavar="|".join(CHOICES["backend"]), help="what cross-validates candidates")
    add("--scoring", metavar="NAME", help="a scikit-learn scorer, in place of R2 or macro-F1")
    add("--class-weight", metavar="balanced", help="let every class count alike in the fit")
    add("--folds", type=int, metavar="C", help="of the cross-validation (default: 5)")
    add("--test-size", type=float, metavar="F", help=TEST_HELP)
    add("--refit", action=argparse.BooleanOptionalAction, help=REFIT_HELP)
    add("--seed", type=int, metavar="S", help="decides the split and the search (default: 0)")
    add("--repeats", type=int, default=1, metavar="N", help="run seeds S to S + N - 1")

    add = parser.add_argument_group("what you know").add_argument
    add("--units", action="append", metavar="COLUMN=UNIT,...", help="or header, to read them there")
    add("--monotone", action="append", metavar="COLUMN=+|-,...", help="it only rises, or falls")
    add("--require", action="append", metavar="COLUMN", help="the model has to use it; repeatable")
    add("--define", action="append", metavar="OPERATOR", help="such as 'hill(x, k) = x / (x + k)'")

    add = parser.add_argument_group("how to search").add_argument
    add("--preset", metavar="|".join(CHOICES["preset"]), help=PRESET_HELP)
    add("--search", metavar="|".join(CHOICES["search"]), help="default: terms, or anneal")
    add("--height", type=int, metavar="H", help="the greatest depth of a formula")
    add("--population", type=int, metavar="P", help="of each island")
    add("--evaluations", type=int, metavar="E", help="for each feature, over all islands")
    add("--time-limit", type=float, metavar="SECONDS", help="end the search by then")
    add("--search-rows", type=int, metavar="N", help="search on a sample of the training rows")
    add("--race", action=argparse.BooleanOptionalAction, help=RACE_HELP)
    add("--islands", type=int, metavar="I", help="populations that evolve side by side")
    add("--migration-interval", type=int, metavar="G", help="generations between migrations")
    add("--migrants", type=int, metavar="M", help="individuals that an island takes in")
    add("--topology", metavar="|".join(CHOICES["topology"]), help="whom an island hears from")
    add_assessment_arguments(parser)
    add_execution_arguments(parser)

    add = parser.add_argument_group("long runs").add_argument
    add("--dry-run", action="store_true", help="estimate time, memory and ranks, and stop")
    add("--finish", action="store_true", help="with --resume: make the result from the checkpoint")
    add("--from", dest="earlier", type=Path, metavar="FILE.h5", help="start from this result")
    shorten_help(parser, COMMON_FLAGS)


def execute(arguments: argparse.Namespace) -> int:
    return Execution(arguments).run(_construct)


def _construct(execution: Execution) -> None:
    arguments, console, began = execution.arguments, execution.console, time.monotonic()
    begun = begun_at(arguments.out) if arguments.resume else {}
    given = _given_settings(arguments, begun)
    repeats = whole_number("repeats", arguments.repeats, 1, MOST_REPEATS)
    checked_size(arguments.size)
    write_report = _report_writer() if arguments.report else None
    old = read_run(arguments.earlier) if arguments.earlier else None
    first = given.get("seed", old.settings.seed if old else 0)
    seeds = range(first, check_setting("seed", first + repeats - 1) + 1)
    outs = [_file_for(arguments.out, seed, first) for seed in seeds]
    execution.check_outputs(outs)
    if arguments.finish:
        seeds, outs = _begun(seeds, outs, arguments.resume)
        execution.engine.finishing = True
    further = Further(arguments, dict(zip(seeds, outs, strict=True)))
    preset = PRESETS[preset_of(given)]
    asked = (old.settings.describe() if old else {}) | given
    reading = reading_for(preset, asked)
    arguments.task = arguments.task or preset.task or task_of(asked.get("learner"))

    def load(reading: Reading) -> Dataset:
        return load_dataset(arguments.data, table_options(arguments), **reading._asdict())

    console.phase("reading the table")
    digest = begun.get("data", old.digest if old else None)
    dataset = execution.engine.call(lambda: table_as_begun(load, reading, digest))
    if old:
        settings = settings_from(old, dataset, given)
        for seed in seeds:
            check_test_rows(old, dataset, replace(settings, seed=seed))
    else:
        settings = _settings(dataset, given, repeats, is_assessed=bool(further.request))
    execution.engine.call(lambda: further.check(dataset, settings))
    if gains_from_threads(settings, len(dataset.target)):
        execution.use_several_cpus()
    if write_report:
        execution.check_report(dataset.digest(), settings)
    console.relay(dataset.notes, dataset.warnings)
    if repeats > 1 and dataset.time is not None:
        console.warn("With --time all repeats have one split: only the search differs.")
    if arguments.dry_run:
        from fcs_hpc.cli.estimate import estimate_text  # it loads the grid's modules

        console.phase("timing a short search")
        runs = repeats * (1 + bool(settings.refit and settings.test_size)) + further.searches
        flags = [word for word in arguments.argv[1:] if word != "--dry-run"]
        print(execution.engine.call(lambda: estimate_text(dataset, settings, runs, flags)))
        return

    results: list[RunResult] = []
    for seed, out in zip(seeds, outs, strict=True):
        own = replace(settings, seed=seed)
        if arguments.resume and out:
            own = settings_as_begun(out, own, given, dataset, console)
        console.note(_plan_text(own, execution.engine.pool.workers))
        result = _run_once(execution, dataset, own, out, further)
        left = (time.monotonic() - began) * (repeats - 1)
        if not results and not further.has_searched and left > LONG_SECONDS:
            console.warn(f"The other repeats will take about {duration(left)}.")
        # Only the first of a search is reported in full, and each holds a copy of the table.
        is_later = any(type(one.settings) is type(result.settings) for one in results)
        results.append(replace(result, inputs=result.inputs[:0].copy()) if is_later else result)
    execution.note_done(time.monotonic() - began)
    if any(result.cut_short for result in results):
        console.warn(f"{CUT_SHORT} Its checkpoint stays, so --resume alone still carries on.")
    results = of_one_search(results, console)
    _print(results, arguments.json)
    if write_report:
        execution.write_report(write_report, results[0])


def _settings(dataset: Dataset, given: dict[str, Any], repeats: int, is_assessed: bool) -> Settings:
    """The table decides how the rows are spent, unless a flag does or the preset is paper."""
    settings = settings_for(dataset, **given)
    if settings.protocol.is_law and len(dataset.target) <= SHORT and "test_size" not in given:
        return replace(settings, test_size=0.0)
    if settings.preset != "default":
        return settings
    if len(dataset.target) < FEWEST_ROWS_TO_SPARE and "test_size" not in given and repeats == 1:
        return replace(settings, test_size=0.0, resampled=not is_assessed)
    return replace(settings, refit=given.get("refit", dataset.time is not None))


def _begun(seeds: range, outs: list[Path | None], resume: bool) -> tuple[range, list[Path | None]]:
    """The repeats that have a checkpoint or a result to finish."""
    if not resume:
        raise InputError("--finish makes the result from a checkpoint. Add --resume and --out.")
    begun = [*takewhile(lambda out: out and (checkpoint_path(out).exists() or out.exists()), outs)]
    if not begun:
        raise InputError(f"There is no checkpoint beside {outs[0]} to finish. Leave out --finish.")
    return seeds[: len(begun)], begun


def _run_once(
    execution: Execution, dataset: Dataset, settings: Settings, out: Path | None, further: Further
) -> RunResult:
    size = execution.arguments.size

    def search(settings: Settings, engine: Engine) -> RunResult:
        result = construct(dataset, settings, engine)
        with suppress(TooSmallError):  # it is raised below, once the search is safely stored
            result = engine.call(lambda: within(result, size))
        return engine.call(lambda: measured(result, dataset))

    def compute(engine: Engine) -> RunResult:
        return further.run(partial(refitted, search, settings), dataset, settings, engine)

    def read(path: Path) -> tuple[RunResult, dict[str, Any]]:
        result = read_run(path)
        return result, further.identity_of(result)

    wanted = further.identity(dataset.digest(), settings) if out else {}
    stored = execution.produce(out, wanted, compute, write_run, read)
    if stored.sampled:  # the table is at hand, so that the result is as without a resume
        inputs = stored.features.encoding.transform(dataset.features)
        stored = replace(stored, inputs=inputs, input_rows=np.arange(len(inputs)))
    result = execution.engine.call(lambda: within(stored, size))
    if result is not stored:
        nodes = sum(formula.size for formula in result.features.formulas)
        execution.console.note(
            f"{out} stays as it is: give --size {nodes} to use this set from it."
        )
    return execution.engine.call(lambda: measured(result, dataset))


def _given_settings(arguments: argparse.Namespace, begun: dict[str, Any]) -> dict[str, Any]:
    given = {name: getattr(arguments, name, None) for name in GIVEN}
    given["learner_options"] = dict(map(_learner_option, arguments.learner_option or []))
    given = given_as_begun({name: one for name, one in given.items() if one is not None}, begun)
    return {name: check_setting(name, value) for name, value in given.items()}


def _learner_option(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name, float(value)
    except ValueError:
        raise InputError(
            f"--learner-option takes NAME=NUMBER, such as C=10, not {text!r}."
        ) from None


def _file_for(out: Path | None, seed: int, first_seed: int) -> Path | None:
    return out if out is None or seed == first_seed else out.with_stem(f"{out.stem}.seed{seed}")


def _plan_text(settings: Settings, workers: int) -> str:
    if settings.equation:
        return "Fitting the equation from many starts."
    if settings.protocol.is_law:
        return (
            f"Searching for a law, at most {settings.evaluations:,} evaluations, "
            f"seed {settings.seed}, on {counted(workers, 'worker')}."
        )
    if settings.search == TERMS:
        wanted = (
            counted(settings.features, "feature")
            if settings.features
            else f"up to {counted(settings.most_features, 'term')}"
        )
        return (
            f"Searching for {wanted} of a linear model, seed {settings.seed}, on "
            f"{counted(workers, 'worker')}."
        )
    bounded = settings.time_limit or settings.search_kind.enumerates
    budget = f"{'at most ' * bool(bounded)}{settings.evaluations:,} evaluations each"
    return (
        f"Searching for {counted(settings.most_features, 'feature')} for "
        f"{settings.learner} with {settings.search}, {budget}, "
        f"seed {settings.seed}, on {counted(workers, 'worker')}."
    )


def _print(results: list[RunResult], as_json: bool) -> None:
    summary = results[0].summary()
    if len(results) > 1:
        summary["repeats"] = repeats_summary(results)
    if as_json:
        print(json.dumps(plain(summary)))
        return
    print(run_text(results[0]))
    if len(results) > 1:
        print(f"\n{repeats_text(summary['repeats'], results[0])}")


def _report_writer() -> Any:
    """Loaded before the search, so that a missing library fails at once."""
    from fcs_hpc.report.run import write_run_report

    return write_run_report
