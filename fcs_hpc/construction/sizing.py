"""Taking another set of features from a finished run's front, with no new search."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fcs_hpc.construction.pipeline import Features
from fcs_hpc.construction.split import Training
from fcs_hpc.errors import InputError
from fcs_hpc.formula import FeatureSet, Formula
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.learners.validation import Validation
from fcs_hpc.pools.limits import single_threaded_blas
from fcs_hpc.settings import whole_number
from fcs_hpc.store.run_result import FrontEntry, Round, RunResult, Searched
from fcs_hpc.types import Floats, Folds, Integers
from fcs_hpc.wording import counted, flag

LARGEST_SIZE = 10**9


class TooSmallError(InputError):
    """No set on the front is within the size."""


def checked_size(size: object) -> int | None:
    return None if size is None else whole_number(flag("size"), size, 1, LARGEST_SIZE)


def within(result: RunResult, size: int | None) -> RunResult:
    """The result with the largest set of at most `size` nodes, and with that set's scores.

    For None, it has the set that its search returned.
    """
    searched = result.searched or Searched(result.features.formulas, result.rounds)
    entry = own = FrontEntry(searched.formulas, searched.rounds[-1].cv_error)
    if most := checked_size(size):
        entry = _best([own, *result.front], most)
    if entry.formulas == result.features.formulas:
        return result
    features, values = _features(result, entry.formulas)
    sized = replace(result, features=features, values=values, stored_model=None, metrics=None)
    sized = replace(sized, assessment=None, fold_models=(), tested=None)  # of the other set
    with single_threaded_blas():
        return replace(
            sized,
            rounds=_rounds(sized, entry, searched),
            test_predictions=_test_predictions(sized),
            searched=None if entry.formulas == own.formulas else searched,
        )


def features_within(found: Features, size: int | None) -> tuple[FeatureSet, list[float]]:
    """The same choice for an estimator: a set, and the CV error of its first 1, 2, ... features."""
    features, split, errors = found.features, found.split, [one.error for one in found.rounds]
    if size is None:
        return features, errors
    entry = _best([FrontEntry(features.formulas, errors[-1]), *found.front], size)
    count, training = len(entry.formulas), split.trained(split.inputs)
    chosen = features.with_formulas(entry.formulas, training)
    if entry.formulas == features.formulas[:count]:
        return chosen, errors[:count]
    values = chosen.values(split.inputs)
    firsts = (chosen.beside_kept(split.inputs, values[:, :k]) for k in range(1, count))
    with single_threaded_blas():
        rows, seed = found.problem.training, split.settings.seed
        errors = [_cv_error(split.config, rows, columns, seed) for columns in firsts]
    return chosen, [*errors, entry.cv_error]


def _best(entries: Sequence[FrontEntry], size: int) -> FrontEntry:
    """The largest. Of two alike, the first."""
    if fitting := [entry for entry in entries if entry.size <= size]:
        return max(fitting, key=lambda entry: (entry.size, -entry.cv_error))
    least = min(entry.size for entry in entries)
    raise TooSmallError(
        f"The front has no set within {counted(size, 'node')}: its shortest has {least}. Give "
        f"{flag('size', least)}, or search with a lower {flag('max_nodes')} or {flag('features')}."
    )


def _features(result: RunResult, formulas: tuple[Formula, ...]) -> tuple[FeatureSet, Floats]:
    """Fitted on the training rows, and with their values for every row."""
    used, every = {j for one in formulas for j in one.columns}, np.arange(len(result.target))
    if result.sampled and not used <= result.front_inputs.keys():
        raise InputError(
            f"{flag('size')} needs every row, and this file from an earlier fcs-hpc holds only a "
            "sample of its table. Run again, with --fix for each formula of the set you want."
        )

    def inputs(rows: Integers) -> Floats:
        if not result.sampled:
            return result.inputs[rows]
        # The columns that are never written take no memory.
        matrix = np.zeros((len(rows), result.inputs.shape[1]), order="F")
        for j in used:
            matrix[:, j] = result.front_inputs[j][rows]
        return matrix

    features = result.features.with_formulas(formulas, inputs(result.train_rows))
    return features, features.values(inputs(every))


def _rounds(result: RunResult, entry: FrontEntry, searched: Searched) -> tuple[Round, ...]:
    """Unless the set is the start of the search's own, it shares that one's effort evenly."""
    count = len(entry.formulas)
    if entry.formulas == searched.formulas[:count]:
        return searched.rounds[:count]
    spent = sum(one.evaluations for one in searched.rounds)
    seconds, rounds = sum(one.seconds for one in searched.rounds) / count, []
    config = replace(result.settings.learner_config(result.task), loss=result.cv_loss)
    rows, parts = _searched_rows(result), (result.train_rows, result.test_rows)
    for k in range(1, count + 1):
        columns = result.features.beside_kept(result.inputs, result.values[:, :k])
        error = (
            entry.cv_error if k == count else _cv_error(config, rows, columns, result.settings.seed)
        )
        evaluations = (spent + k - 1) // count
        curve = searched.rounds[-1].convergence if k == count else np.array([[evaluations, error]])
        scores = result.fitted(columns).metrics(columns, result.response, *parts)
        rounds.append(Round(error, *scores, evaluations, curve, seconds))
    return tuple(rounds)


def _test_predictions(result: RunResult) -> Floats | Integers:
    if not len(result.test_rows):
        return result.target[:0]
    outputs = result.outputs
    predicted = (result.model or result.fitted(outputs)).predict(outputs[result.test_rows])
    return np.array([*map(result.labels.index, predicted.tolist())]) if result.labels else predicted


def _searched_rows(result: RunResult) -> Training:
    """Without their inputs."""
    rows = np.unique(np.concatenate([part for fold in result.folds for part in fold]))
    folds: Folds = [(rows.searchsorted(a), rows.searchsorted(b)) for a, b in result.folds]
    return Training(np.empty((len(rows), 0)), result.response.take(rows), folds, rows)


def _cv_error(config: LearnerConfig, searched: Training, columns: Floats, seed: int) -> float:
    """On the search's own rows and folds, of a matrix that has every row."""
    others, last = columns[searched.rows, :-1], columns[searched.rows, -1]
    validation = Validation(config, searched.response, searched.folds, others, seed)
    return validation.library_error(last) * config.loss.unit(searched.target, config.scaling)
