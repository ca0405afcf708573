"""What `apply` adds to new rows, a stretch at a time, and what it says of them at the end."""

from __future__ import annotations

import argparse
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fcs_hpc.assessment.card import Card
from fcs_hpc.assessment.conformal import PredictionIntervals
from fcs_hpc.assessment.cutoffs import Cut
from fcs_hpc.cli.console import Console
from fcs_hpc.errors import InputError
from fcs_hpc.formula.cautions import OUTSIDE
from fcs_hpc.model.baselines import checked_times
from fcs_hpc.model.cautions import RowChecks, where_defined
from fcs_hpc.model.fitted import probability_names
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.reading.numerals import inert
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.types import Floats
from fcs_hpc.wording import counted

if TYPE_CHECKING:
    from pandas import DataFrame


def add_cutoff_argument(parser: argparse.ArgumentParser) -> None:
    said = "predict the outcome of a yes/no model from this probability up, in place of 0.5"
    parser.add_argument("--cutoff", type=float, metavar="P", help=said)


class Predictor:
    def __init__(self, result: RunResult, arguments: argparse.Namespace) -> None:
        if arguments.probabilities:
            _check_probabilities(result)
        self._result, self._arguments = result, arguments
        if arguments.at:
            checked_times(arguments.at, result.model.hazard if result.model else None)
        is_law = result.settings.protocol.is_law
        self._extrapolates = arguments.extrapolate or (is_law and not arguments.clip)
        self._intervals = None if arguments.interval is None else _intervals(result, arguments)
        self._card = Card(result) if arguments.points else None
        self._checks = RowChecks(replace(result.features, extrapolates=self._extrapolates))

    def columns(self, frame: DataFrame) -> list[tuple[str, list[Any]]]:
        """The names and cells to add to the next rows."""
        features, arguments = self._result.features, self._arguments
        outputs, cautions = self._checks.add(frame)
        columns = [*zip(features.names, outputs[:, len(features.kept) :].T, strict=True)]
        columns += self._predicted(outputs)
        if self._card:
            columns.append(("points", self._card.totals(self._card.encoding.transform(frame))))
        if self._intervals:
            ends = self._intervals.of(frame, arguments.interval, self._extrapolates)
            ends[np.isnan(outputs).any(axis=1)] = np.nan
            columns += zip(("lower", "upper"), ends.T, strict=True)
        if arguments.flag_range:
            columns.append(
                ("outside_range", np.array([f": {OUTSIDE}" in c for c in cautions], int))
            )
        return [(name, _cells(values)) for name, values in [*columns, ("caution", cautions)]]

    def report(self, console: Console) -> None:
        if self._checks.gaps:
            console.note(f"Filled {counted(self._checks.gaps, 'missing value')} as in training.")
        if self._arguments.cutoff is not None:
            console.note(str(self._model))
        if self._card:
            console.note(self._card.loss_text())
        for warning in self._checks.warnings():
            console.warn(warning)

    @cached_property
    def _model(self) -> Any:
        """The stored one, or a learner without an equation, fitted again."""
        model = self._result.model or self._result.fitted(self._result.outputs)
        cutoff = self._arguments.cutoff
        return model if cutoff is None else Cut.of(self._result, model, cutoff)

    def _predicted(self, outputs: Floats) -> list[tuple[str, Any]]:
        result = self._result
        with single_threaded_blas():
            predicted = where_defined(self._model.predict, outputs)
            columns = [("prediction", self._checks.exposed(predicted))]
            if self._arguments.probabilities:
                names = probability_names(
                    np.unique(result.labelled_target[result.train_rows]).tolist()
                )
                shares = where_defined(self._model.predict_proba, outputs)
                columns += zip(names, shares.T, strict=True)
            if self._arguments.at:
                model = self._model.at(self._arguments.at)
                risks = where_defined(model.predict_proba, outputs)
                columns += zip(model.probability_names, risks.T, strict=True)
        return columns


def _cells(values: NDArray[Any]) -> list[Any]:
    """Text is inert, and NaN is an empty cell."""
    if values.dtype.kind == "f":
        return list(np.where(np.isnan(values), np.array(None), values).tolist())
    cells = values.tolist()
    written = {cell: inert(cell) if isinstance(cell, str) else cell for cell in set(cells)}
    return list(map(written.__getitem__, cells))


def _check_probabilities(result: RunResult) -> None:
    if result.response.event is not None:
        raise InputError("--probabilities is for classes. For the risk by a time, give --at TIME.")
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
    if arguments.size is not None and not result.labels and not result.fold_models:
        raise InputError(f"Intervals need a run with --assess 5 --size {arguments.size}.")
    config = result.settings.learner_config(result.task)
    return PredictionIntervals(result.fold_models, config, result.settings.seed)
