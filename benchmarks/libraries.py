"""The cheapest calls that cross-validate a candidate with scikit-learn and XGBoost."""

import hashlib
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import sklearn
import xgboost
from sklearn.svm import _libsvm
from sklearn.tree import _criterion, _splitter, _tree

from benchmarks.common import cached
from fcs_hpc._core.search import stream_key
from fcs_hpc.learners.base import Learner, LearnerSetup
from fcs_hpc.learners.kinds import rf, svm
from fcs_hpc.learners.model import Model
from fcs_hpc.learners.validation import Validation
from fcs_hpc.losses.metrics import macro_f1, squared_error
from fcs_hpc.types import Floats

C_SVC, EPSILON_SVR = 0, 3


def libsvm(setup: LearnerSetup, train: Floats, target: Floats, valid: Floats) -> Floats:
    """Without the estimator around it. It predicts positions among the classes that it saw."""
    kind = EPSILON_SVR if setup.task == "regression" else C_SVC
    kernel = {"svm_type": kind, "kernel": "rbf", "gamma": 1 / setup.columns, "cache_size": 200}
    options = {name: setup.options[name] for name in ("C", "epsilon", "tol")}
    _libsvm.set_verbosity_wrap(0)
    machine = _libsvm.fit(train, target, **kernel, **options)
    return _libsvm.predict(valid, *machine[:7], **kernel)


def xgboost_train(setup: LearnerSetup, train: Floats, target: Floats, valid: Floats) -> Floats:
    options = {**setup.options, "nthread": 1}
    rounds = options.pop("n_estimators")
    if setup.task == "classification":
        options |= {"objective": "multi:softmax", "num_class": int(target.max()) + 1}
    matrix = xgboost.QuantileDMatrix(train, target, nthread=1)
    return xgboost.train(options, matrix, rounds).inplace_predict(valid)


def unchecked(
    learner: Learner, setup: LearnerSetup, train: Floats, target: Floats, valid: Floats
) -> Floats:
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        return learner.model(setup).fit(train, target).predict(valid)


def bare_trees(setup: LearnerSetup, train: Floats, target: Floats, valid: Floats) -> Floats:
    """The same forest from scikit-learn's private tree builder, with no estimator around it."""
    options, rows = rf.settings(setup), len(target)
    train, valid = np.asfortranarray(train, np.float32), valid.astype(np.float32)
    regression = setup.task == "regression"
    outputs = np.array([1 if regression else target.max() + 1], np.intp)
    criterion = _criterion.MSE(1, rows) if regression else _criterion.Gini(1, outputs)
    random = np.random.RandomState(setup.seed)
    total = np.zeros((len(valid), outputs[0]))
    split, leaf = options["min_samples_split"], options["min_samples_leaf"]
    for _ in range(options["n_estimators"]):
        weights = np.bincount(random.randint(rows, size=rows), minlength=rows).astype(np.float64)
        splitter = _splitter.BestSplitter(criterion, options["max_features"], leaf, 0, random, None)
        tree = _tree.Tree(setup.columns, outputs, 1)
        builder = _tree.DepthFirstTreeBuilder(splitter, split, leaf, 0, rf.MOST_ROWS, 0)
        builder.build(tree, train, target[:, None], weights, None)
        total += tree.predict(valid)
    return total[:, 0] / options["n_estimators"] if regression else total.argmax(axis=1)


CALLS: dict[str, Callable[[LearnerSetup, Floats, Floats, Floats], Floats]] = {
    "svm": partial(unchecked, svm.LEARNER),
    "rf": partial(unchecked, rf.LEARNER),
    "rf-private": bare_trees,
    "xgb": xgboost_train,
    "svm-private": libsvm,
}
CALLS_OF = {"svm": ("svm", "svm-private"), "rf": ("rf", "rf-private"), "xgb": ("xgb",)}
"""The cheapest public call and then, if there is one, a cheaper way through private modules."""


class Outcome(NamedTuple):
    """Of one cross-validation. A regression's figures are for a target of variance 1."""

    predictions: Floats
    error: float
    seconds: float


def scaled(validation: Validation, candidate: Floats) -> tuple[Floats, Floats]:
    """Return the columns and the target as either backend gets them."""
    columns = np.column_stack([validation.fixed, candidate])
    target = validation.target.astype(np.float64)
    model = Model(validation.config, columns, target)
    if validation.config.task == "regression":
        target = (target - model.shift) * model.factor
    return model.scaler.apply(columns), target


def outcome(validation: Validation, target: Floats, predictions: Floats, seconds: float) -> Outcome:
    regression = validation.config.task == "regression"
    spread = target.std() if regression else 1
    predictions, errors, start = np.asarray(predictions) / spread, [], 0
    for _, valid in validation.folds:
        pair = target[np.sort(valid)] / spread, predictions[start : start + len(valid)]
        errors.append(squared_error(*pair) if regression else 1 - macro_f1(*pair))
        start += len(valid)
    return Outcome(predictions, float(np.mean(errors)), seconds)


def library_outcome(
    call: str, validation: Validation, candidate: Floats, folder: Path | None
) -> Outcome:
    columns, target = scaled(validation, candidate)
    folds = [(np.sort(train), np.sort(valid)) for train, valid in validation.folds]
    digest = hashlib.sha256(b"".join(map(np.ndarray.tobytes, (columns, target, *folds[0]))))

    def cross_validate() -> tuple[list[float], float]:
        began, predictions = time.process_time(), []
        for fold, (train, valid) in enumerate(folds):
            seed = stream_key(validation.seed, fold, list(CALLS).index(call))
            setup = validation.config.setup(columns.shape[1], seed)
            if setup.task == "regression":
                predicted = CALLS[call](setup, columns[train], target[train], columns[valid])
            else:  # the libraries number the classes that the fold has
                classes, codes = np.unique(target[train], return_inverse=True)
                predicted = CALLS[call](setup, columns[train], codes * 1.0, columns[valid])
                predicted = classes[predicted.astype(np.intp)]
            predictions += predicted.tolist()
        return predictions, time.process_time() - began

    predictions, seconds = cached(folder, f"{call}-{digest.hexdigest()[:16]}", cross_validate)
    return outcome(validation, target, predictions, seconds)
