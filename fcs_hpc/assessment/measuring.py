"""A finished run's metrics, and its comparison with two rivals on the test rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from fcs_hpc.assessment.intervals import EXACT, Blocks
from fcs_hpc.assessment.linear import LinearRival
from fcs_hpc.assessment.predictions import Predictions
from fcs_hpc.learners.model import Model
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.store.metrics import Comparison, Metrics
from fcs_hpc.store.run_result import RunResult
from fcs_hpc.table import Dataset
from fcs_hpc.types import Floats, Integers

SKEWED, GROWING_SPREAD, NEGATIVE_SHARE, NEAR_EXACT = 1.0, 0.2, 0.005, 0.99
MANY_BLOCKS_UP_TO, FEW_BLOCKS = 5000, 30
"""Test rows. With more, fewer blocks are quicker and do as well."""
MANY_CATEGORIES = 20


def measured(result: RunResult, dataset: Dataset | None = None) -> RunResult:
    """The result with its `metrics`. Only the dataset has the groups of an older file."""
    if result.metrics is not None:
        return result
    with single_threaded_blas():
        return replace(result, metrics=_metrics(result, dataset or result), baseline_model=None)


def predictions_of(result: RunResult, model: Any, columns: Floats, rows: Integers) -> Predictions:
    """`columns` has these rows of the result."""
    return Predictions(model, columns, result.response.take(rows), result.loss)


def _metrics(result: RunResult, dataset: Dataset | RunResult) -> Metrics:
    outputs, test = result.outputs, result.test_rows
    model = result.fitted(outputs)
    trained = predictions_of(result, model, outputs[result.train_rows], result.train_rows)
    metrics = Metrics(
        loss=result.loss.name,
        train=trained.measures(),
        test=None,
        test_score_interval=None,
        linear=None,
        all_columns=None,
        suggested_learner=_suggested_learner(result, trained),
        unseen_scores={},
    )
    if not len(test):
        return metrics
    tested = predictions_of(result, model, outputs[test], test)
    (score,) = blocks_of(test, dataset).jackknife(tested.score)
    metrics = replace(
        metrics,
        test=tested.measures(),
        test_score_interval=score.score_interval(result.metric, tested.response.effective_rows),
    )
    # An older file may have kept the inputs of only some rows.
    train, test = (rows[np.isin(rows, result.input_rows)] for rows in (result.train_rows, test))
    if not len(test) or len(np.unique(result.target[train])) < 2:
        return metrics
    if len(test) < len(result.test_rows):
        tested = predictions_of(result, model, outputs[test], test)
    linear, same = _rivals(result, train)
    inputs, learner = _inputs(result, test), result.settings.describe()["learner"]

    def against(name: str, rival: Any, fitted_rows: int) -> Comparison:
        theirs = predictions_of(result, rival, inputs, test)
        return compared(name, tested, theirs, blocks_of(test, dataset), fitted_rows)

    return replace(
        metrics,
        linear=against(linear.name, linear, linear.fitted_rows),
        all_columns=against(learner, same, len(train)),
        unseen_scores=_unseen_scores(result, model, test),
    )


def compared(
    name: str, ours: Predictions, theirs: Predictions, blocks: Blocks, fitted_rows: int
) -> Comparison:
    """Judge our predictions against a rival's for the same rows, by the loss that was searched."""
    (gap,) = blocks.jackknife(lambda rows: ours.loss(rows) - theirs.loss(rows))
    verdict, rows = gap.outcome(theirs.loss()), len(ours.response)
    if ours.metric == "R2" and min(ours.score(), theirs.score()) > EXACT:
        verdict = "no clear difference"
    return Comparison(name, fitted_rows, rows, theirs.measures(), gap.value, gap.interval, verdict)


def _unseen_scores(result: RunResult, model: Model, test: Integers) -> dict[str, float]:
    """Score the test rows again, with each of the large tables' categories taken as unseen."""
    features, scores = result.features, {}
    for table in features.levels:
        if not table.part and len(table.categories) >= MANY_CATEGORIES:
            inputs = result.inputs[np.searchsorted(result.input_rows, test)]
            for position, item in enumerate(features.encoding.inputs):
                if item.column == table.column and not item.part:
                    inputs[:, position] = item.otherwise
            predictions = predictions_of(result, model, features.outputs(inputs), test)
            scores[table.column] = predictions.score()
    return scores


def _rivals(result: RunResult, train: Integers) -> tuple[LinearRival, Model]:
    config, inputs = result.settings.learner_config(result.task).on_columns, _inputs(result, train)
    response = result.response.take(train)
    folds = [tuple(np.flatnonzero(np.isin(train, part)) for part in fold) for fold in result.folds]
    linear = LinearRival(config, inputs, response, [(a, b) for a, b in folds])
    seed = result.settings.seed
    return linear, result.baseline_model or Model.fitted(config, inputs, response, seed)


def _inputs(result: RunResult, rows: Integers) -> Floats:
    inputs = result.features.encoding.without_levels(result.inputs)
    return inputs[np.searchsorted(result.input_rows, rows)]


def blocks_of(rows: Integers, dataset: Dataset | RunResult | None) -> Blocks:
    if len(rows) > MANY_BLOCKS_UP_TO:
        return Blocks.of(rows, dataset, FEW_BLOCKS)
    return Blocks.of(rows, dataset)


def _suggested_learner(result: RunResult, trained: Predictions) -> str | None:
    """For least squares on a target that is never negative, by the training rows."""
    target, settings = trained.target, result.settings
    is_untried = settings.learner == "ols" and not settings.tries_log_link
    if not is_untried or settings.scoring is not None or target.min() < 0:
        return None
    if len(np.unique(target)) < 3 or trained.score() > NEAR_EXACT:
        return None
    scaled, predicted = target / target.max(), trained.values / target.max()
    with np.errstate(all="ignore"):
        skewness = np.mean((scaled - scaled.mean()) ** 3) / scaled.std() ** 3
        growth = np.corrcoef(predicted, np.abs(scaled - predicted))[0, 1]
    fans_out = skewness > SKEWED and growth > GROWING_SPREAD
    if not fans_out and np.mean(predicted < 0) <= NEGATIVE_SHARE:
        return None
    counts = target.min() <= 1 and not (target % 1).any()
    return "poisson" if counts or target.min() == 0 else "gamma"
