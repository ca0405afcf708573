"""What `apply` adds to new rows, a stretch at a time, and what it says of them at the end."""

from __future__ import annotations

import argparse
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fcs_hpc.assessment.conformal import PredictionIntervals
from fcs_hpc.cli.console import Console
from fcs_hpc.errors import InputError
from fcs_hpc.formula.values import evaluate
from fcs_hpc.model.fitted import probability_names
from fcs_hpc.model.ranges import Doubts, RowTally
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.reading.numerals import inert
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table.unseen import Unseen, count_unseen, unseen_warnings
from fcs_hpc.types import Floats, Target
from fcs_hpc.wording import counted

if TYPE_CHECKING:
    from pandas import DataFrame


class Predictor:
    def __init__(self, result: RunResult, arguments: argparse.Namespace) -> None:
        if arguments.probabilities:
            _check_probabilities(result)
        self._result, self._arguments = result, arguments
        self._intervals = None if arguments.interval is None else _intervals(result, arguments)
        self._features = result.features.trimmed()
        self._ranges = result.ranges.trimmed(result.features)
        self._doubts = Doubts(self._ranges, self._features)
        self._replaced = [RowTally() for _ in self._features.formulas]
        self._gaps, self._unseen = 0, Unseen()

    def columns(self, frame: DataFrame) -> list[tuple[str, list[Any]]]:
        """The names and cells to add to the next rows."""
        features, arguments = self._features, self._arguments
        inputs = features.encoding.transform(frame)
        needed = list({item.column for item in features.encoding.inputs})
        self._gaps += int(frame[needed].isna().to_numpy().sum())
        self._unseen += count_unseen(features.encoding, frame)
        doubtful = self._doubts.add(inputs)
        if arguments.clip:
            inputs = self._ranges.clip(features, inputs)
        for tally, own in zip(self._replaced, evaluate(features.formulas, inputs).T, strict=True):
            tally.add(~np.isfinite(own))
        outputs = features.outputs(inputs)
        values = outputs[:, len(features.kept) :].T.tolist()
        columns = [
            *zip(self._result.features.names, values, strict=True),
            *self._predicted(outputs),
        ]
        if self._intervals:
            ends = self._intervals.of(frame, arguments.interval).T.tolist()
            columns += zip(("lower", "upper"), ends, strict=True)
        if arguments.flag_range:
            columns.append(("outside_range", doubtful.astype(int).tolist()))
        return columns

    def report(self, console: Console) -> None:
        result, doubts = self._result, self._doubts.warnings()
        if self._gaps:
            console.note(f"Filled {counted(self._gaps, 'missing value')} as in training.")
        for doubt in [*unseen_warnings(self._features.encoding, self._unseen), *doubts]:
            console.warn(doubt)
        if doubts and result.sampled and not result.stored_ranges:
            console.warn(
                "This older file has only a sample of its rows, so the ranges may be wider."
            )
        if doubts and self._arguments.clip:
            console.note("Those values are held to the range.")
        elif doubts and not self._arguments.flag_range:
            console.note(
                "--flag-range marks these rows, and --clip holds their values to the range."
            )
        for k, rows in enumerate(self._replaced, 1):
            if rows.count:
                console.warn(
                    f"f{k} overflows or is undefined in {counted(rows.count, 'row')}, first in "
                    f"data row {rows.first[0]}. There it is its training median."
                )

    @cached_property
    def _model(self) -> Any:
        """The stored one, or a learner without an equation, fitted again."""
        return self._result.model or self._result.fitted(self._result.outputs)

    def _predicted(self, outputs: Floats) -> list[tuple[str, list[Any]]]:
        result = self._result
        with single_threaded_blas():
            columns = [("prediction", _inert_cells(self._model.predict(outputs)))]
            if self._arguments.probabilities:
                names = probability_names(
                    np.unique(result.labelled_target[result.train_rows]).tolist()
                )
                columns += zip(names, self._model.predict_proba(outputs).T.tolist(), strict=True)
        return columns


def _inert_cells(predictions: Target) -> list[Any]:
    cells = predictions.tolist()
    if predictions.dtype.kind not in "OU":
        return list(cells)
    written = {label: inert(label) if isinstance(label, str) else label for label in set(cells)}
    return list(map(written.__getitem__, cells))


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
