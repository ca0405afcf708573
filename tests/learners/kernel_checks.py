"""Tables, folds and oracles that the SVM's and the boosting's tests share."""

import threading
import time

import numpy as np

from fcs_hpc._core.paths import PATHS
from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.learners.base import LearnerSetup


class Problem:
    """A seeded table, with the kernel's and the library's cross-validation of it."""

    def __init__(self, learner, rows, columns, classes, seed=0, decimals=8, folds=3):
        random = np.random.default_rng(seed)
        self.learner, self.classes = learner, classes
        self.columns = random.normal(size=(columns, rows)).round(decimals)
        signal = np.sin(2 * self.columns[0]) + self.columns[-1] + random.normal(0, 0.5, rows)
        self.target = signal.argsort().argsort() * classes // rows if classes else signal
        fold_of = random.permutation(rows) % folds
        self.folds = [(np.where(fold_of != f)[0], np.where(fold_of == f)[0]) for f in range(folds)]

    def use_odd_folds(self):
        """Folds that overlap, repeat rows, leave rows out, and lack one class or all but one."""
        random, rows = np.random.default_rng(1), len(self.target)
        low, high = self.target == self.target.min(), self.target == self.target.max()
        training = [
            np.flatnonzero(high),
            random.integers(rows, size=rows),
            np.flatnonzero(~low),
            random.permutation(rows)[: rows // 3],
            np.arange(rows),
        ]
        self.folds = [(np.sort(t), np.sort(random.integers(rows, size=70))) for t in training]
        return self

    def setup(self, options):
        defaults = {name: option.default for name, option in self.learner.options.items()}
        task = "classification" if self.classes else "regression"
        return LearnerSetup(task, len(self.columns), defaults | options, seed=0)

    def validator(self, stop=None, **options):
        settings = self.learner.kernel_options(self.setup(options))
        name, fixed = self.learner.name, self.columns[:-1]
        return CrossValidator(name, self.target, self.classes, self.folds, fixed, settings, 0, stop)

    def native(self, **options):
        return self.validator(**options).predict(self.columns[-1])

    def library(self, prepare=lambda table, train: table, **options):
        return np.concatenate([self._library_fold(*fold, prepare, options) for fold in self.folds])

    def _library_fold(self, train, valid, prepare, options):
        model, table = self.learner.model(self.setup(options)), prepare(self.columns.T, train)
        if not self.classes:
            return model.fit(table[train], self.target[train]).predict(table[valid])
        present, codes = np.unique(self.target[train], return_inverse=True)
        if len(present) == 1:
            return present.repeat(len(valid))
        return present[model.fit(table[train], codes).predict(table[valid])]


def assert_pure(problem, monkeypatch, **options):
    """The same bits on every vector path, and whatever was scored before."""
    expected, candidate = problem.native(**options), problem.columns[-1]
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        validator = problem.validator(**options)
        for other in (np.sign(candidate), candidate[::-1] ** 3 * 1e6):
            validator.predict(other)
            np.testing.assert_array_equal(validator.predict(candidate), expected)


def assert_stops(problem, **options):
    """With these options, a call that is not stopped takes many minutes."""
    stop = np.zeros(1, np.int32)
    validator = problem.validator(stop, **options)
    call = threading.Thread(target=validator.error, args=[problem.columns[-1]], daemon=True)
    call.start()
    time.sleep(0.05)
    assert call.is_alive()
    stop[0] = 1
    call.join(60)
    assert not call.is_alive()
