"""Cross-validation of one candidate column by a learner's kernel."""

import numpy as np

from fcs_hpc._core.paths import chosen_path

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fcs_hpc._core.learner_kernels cimport (
    FCS_USUAL_ERROR, fcs_allocate, fcs_error_of, fcs_learners_of, fcs_legacy, fcs_named_learner,
    fcs_release,
)

CRITERIA = ("usual", "loss", "estimated loss")


cdef const fcs_learner* find_learner(str name) except NULL:
    cdef const fcs_named_learner* entry = fcs_learners_of(chosen_path())
    while entry.name:
        if entry.name.decode() == name:
            return entry.learner
        entry += 1
    raise ValueError(f"there is no kernel named {name!r}")


def _flatten(parts, rows):
    """Return where each part starts, and the parts' rows, sorted and joined."""
    if not parts or min(map(len, parts)) == 0:
        raise ValueError("every fold needs training and validation rows")
    joined = np.concatenate([np.sort(part) for part in parts])
    if joined.min() < 0 or joined.max() >= rows:
        raise ValueError("a fold names a row that does not exist")
    return np.cumsum([0, *map(len, parts)], dtype=np.int64), joined.astype(np.int32)


def _checked(weights, target):
    weights = np.asarray(weights, dtype=np.float64)
    if weights.shape != target.shape or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("each row needs a finite weight")
    return weights


cdef class CrossValidator:
    def __cinit__(
        self, str learner, target, int classes, folds, fixed, options=(), seed=0, stop=None,
        *, criterion="usual", fitting_weights=None, scoring_weights=None,
    ):
        target = np.asarray(target, dtype=np.float64)
        fixed = np.asarray(fixed, dtype=np.float64).reshape(-1, len(target))
        self.learner = find_learner(learner)
        options = np.array(options, dtype=np.float64, ndmin=2)
        if options.shape[1] != self.learner.option_count:
            raise ValueError(f"{learner} takes {self.learner.option_count} options")
        if criterion != "usual" and not (self.learner.predict and self.learner.error):
            raise ValueError(f"{learner} has no loss of its own")
        if not (np.isfinite(target).all() and np.isfinite(fixed).all()):
            raise ValueError("the target and the fixed columns must be finite")
        if classes and not np.isin(target, np.arange(classes)).all():
            raise ValueError("classes must be numbered from 0")
        train_start, train_rows = _flatten([train for train, _ in folds], len(target))
        valid_start, valid_rows = _flatten([valid for _, valid in folds], len(target))

        self.stop = np.zeros(1, np.int32) if stop is None else stop
        self.problem.stop = &self.stop[0]
        self.problem.legacy = <fcs_legacy*>self.allocate(1, sizeof(fcs_legacy))
        self.problem.legacy.arena = &self.arena
        self.problem.rows, self.problem.classes = len(target), classes
        self.problem.folds = len(folds)
        self.always_fixed, self.most_companions = len(fixed), len(options) - 1
        self.problem.seed, self.problem.criterion = seed, CRITERIA.index(criterion)
        if fitting_weights is not None:
            self.problem.fitting_weights = <double*>self.copy_in(_checked(fitting_weights, target))
        if scoring_weights is not None:
            self.problem.scoring_weights = <double*>self.copy_in(_checked(scoring_weights, target))
        self.problem.target = <double*>self.copy_in(target)
        self.problem.fixed = <double*>self.copy_in(np.pad(fixed, [(0, self.most_companions), (0, 0)]))
        self.options = <double*>self.copy_in(options)
        self.problem.train_start = <int64_t*>self.copy_in(train_start)
        self.problem.train_rows = <int32_t*>self.copy_in(train_rows)
        self.problem.valid_start = <int64_t*>self.copy_in(valid_start)
        self.problem.valid_rows = <int32_t*>self.copy_in(valid_rows)
        self.candidate = <double*>self.allocate(len(target), sizeof(double))
        self.predictions = <double*>self.allocate(len(valid_rows), sizeof(double))
        self.tally = <fcs_class_tally*>self.allocate(classes, sizeof(fcs_class_tally))
        with nogil:
            self.restart(0)

    def __dealloc__(self):
        fcs_release(&self.state_arena)
        fcs_release(&self.arena)

    cdef double* companion(self, int64_t j) noexcept nogil:
        return <double*>self.problem.fixed + (self.always_fixed + j) * self.problem.rows

    cdef int restart(self, int32_t companions) except -1 nogil:
        fcs_release(&self.state_arena)
        self.problem.fixed_count = self.always_fixed + companions
        self.problem.options = self.options + companions * self.learner.option_count
        self.state = self.learner.create(&self.problem, &self.state_arena)
        if self.state_arena.failed:
            with gil:
                raise MemoryError
        return 0

    cdef void* allocate(self, size_t count, size_t size) except NULL:
        cdef void* memory = fcs_allocate(&self.arena, count, size)
        if not memory:
            raise MemoryError
        return memory

    cdef void* copy_in(self, array) except NULL:
        cdef bytes content = array.tobytes()
        return memcpy(self.allocate(len(content), 1), <char*>content, len(content))

    cdef int load(self, candidate) except -1:
        cdef const double[::1] values = np.ascontiguousarray(candidate, dtype=np.float64)
        if values.shape[0] != self.problem.rows or not np.isfinite(values).all():
            raise ValueError("a candidate needs one finite value for each row")
        memcpy(self.candidate, &values[0], self.problem.rows * sizeof(double))
        return 0

    cdef double error_of(self, const double* candidate) noexcept nogil:
        if not self.learner.predict or self.problem.criterion != FCS_USUAL_ERROR:
            return self.learner.error(self.state, candidate)
        self.learner.predict(self.state, candidate, self.predictions)
        if self.problem.stop[0]:
            return 0  # the predictions are unfinished, and nobody waits for the answer
        return fcs_error_of(&self.problem, self.predictions, self.tally)

    def error(self, candidate):
        cdef double error
        self.load(candidate)
        with nogil:
            error = self.error_of(self.candidate)
        return error

    def predict(self, candidate):
        if not self.learner.predict:
            raise ValueError("this kernel computes errors without predictions")
        predictions = np.empty(self.problem.valid_start[self.problem.folds])
        cdef double[::1] view = predictions
        self.load(candidate)
        with nogil:
            self.learner.predict(self.state, self.candidate, self.predictions)
        memcpy(&view[0], self.predictions, view.shape[0] * sizeof(double))
        return predictions
