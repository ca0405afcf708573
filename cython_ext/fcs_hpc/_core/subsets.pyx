"""Cross-validation of a subset of columns."""

import numpy as np

from fcs_hpc._core.paths import chosen_path

from libc.math cimport rint
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from fcs_hpc._core.learner_kernels cimport fcs_allocate, fcs_arena, fcs_problem, fcs_release
from fcs_hpc._core.validator cimport CrossValidator

cdef extern from "neighbours.h" nogil:
    enum: FCS_MOST_NEIGHBOURS, FCS_SPARE_ROWS
    ctypedef struct fcs_neighbour_fold:
        const float* table
        int64_t stride
        const double* target
        const double* class_weights
        int32_t training, validation, classifies, counts
        const int32_t* stop
    ctypedef struct fcs_neighbour_kernels:
        void* (*create)(int32_t most_training, fcs_arena*) noexcept nogil
        void (*errors)(
            void*, const fcs_neighbour_fold*, const int32_t*, int32_t, double*
        ) noexcept nogil
    const fcs_neighbour_kernels* fcs_neighbours_of(int path)

SPARE_ROWS = FCS_SPARE_ROWS
# Errors are rounded to 1 / RESOLUTION, or the rounding of a sum would let one of two equally good
# subsets dominate the other.
cdef double RESOLUTION = 1e12


cdef class SubsetScorer:
    def __init__(self, input_starts, inputs, folds, counts, stop):
        starts = np.array(input_starts, np.int32)
        if len(starts) < 2 or starts[0] or starts.max() != inputs or np.diff(starts).min() < 1:
            raise ValueError("each column needs inputs of its own")
        self.columns, self.folds, self.counts = len(starts) - 1, folds, counts
        self.input_starts, self.stop = starts, stop
        self.inputs = np.zeros(inputs, np.int32)
        self.fold_errors = np.zeros((folds, counts))
        self.class_weights = None

    def weigh_classes(self, weights):
        if weights.shape[0] != self.folds or weights.shape[1] < self.classes():
            raise ValueError("each fold and class needs a weight")
        self.class_weights = np.array(weights, np.float64, order="C")

    def classes(self):
        raise NotImplementedError

    cdef const double* weights_in(self, int32_t fold) noexcept nogil:
        return NULL if self.class_weights is None else &self.class_weights[fold, 0]

    cdef int score(self, const int32_t* columns, int32_t size) except -1 nogil:
        cdef int32_t i, position, count = 0
        for i in range(size):
            for position in range(self.input_starts[columns[i]], self.input_starts[columns[i] + 1]):
                self.inputs[count] = position
                count += 1
        return self.score_inputs(count)

    cdef int score_inputs(self, int32_t size) except -1 nogil:
        raise NotImplementedError

    cdef double error(self, int32_t count) noexcept nogil:
        cdef double total = 0
        cdef int32_t fold
        for fold in range(self.folds):
            total += self.fold_errors[fold, count - 1]
        return rint(total / self.folds * RESOLUTION) / RESOLUTION

    cdef const int32_t[:, ::1] checked(self, subsets):
        ordered = np.sort(subsets, axis=1)
        if ordered.min() < 0 or ordered.max() >= self.columns or not np.diff(ordered).all():
            raise ValueError("a subset needs distinct columns that exist")
        return np.ascontiguousarray(ordered, np.int32)

    def errors(self, columns):
        cdef const int32_t[:, ::1] subset = self.checked([columns])
        with nogil:
            self.score(&subset[0, 0], subset.shape[1])
        return np.array([self.error(count + 1) for count in range(self.counts)])

    def best_by_fold(self, subsets):
        cdef const int32_t[:, ::1] chosen = self.checked(subsets)
        cdef double[:, ::1] errors = np.zeros((chosen.shape[0], self.folds))
        cdef int32_t row, fold, count, best
        with nogil:
            for row in range(chosen.shape[0]):
                self.score(&chosen[row, 0], chosen.shape[1])
                best = 1
                for count in range(2, self.counts + 1):
                    if self.error(count) < self.error(best):
                        best = count
                for fold in range(self.folds):
                    errors[row, fold] = self.fold_errors[fold, best - 1]
        return np.asarray(errors)


cdef class NeighbourScorer(SubsetScorer):
    cdef const fcs_neighbour_kernels* kernels
    cdef fcs_arena arena
    cdef void* scratch
    cdef const float[:, ::1] table
    cdef const double[::1] target
    cdef const int64_t[::1] starts
    cdef bint classifies

    def __init__(self, table, input_starts, target, classifies, fold_starts, counts, stop):
        starts = np.array(fold_starts, np.int64)
        sizes = np.diff(starts)
        if starts[0] or len(sizes) % 2 or sizes.min() < 1 or starts.max() != len(target):
            raise ValueError("every fold needs training and validation rows")
        if table.shape[1] < len(target) + FCS_SPARE_ROWS:
            raise ValueError("the table is too short")
        if not 1 <= counts <= min(FCS_MOST_NEIGHBOURS, sizes[::2].min()):
            raise ValueError("there are not that many neighbours")
        super().__init__(input_starts, len(table), len(sizes) // 2, counts, stop)
        self.table, self.starts, self.classifies = table, starts, classifies
        self.target = np.array(target, np.float64)
        self.kernels = fcs_neighbours_of(chosen_path())
        self.scratch = self.kernels.create(sizes[::2].max(), &self.arena)
        if self.arena.failed:
            raise MemoryError

    def __dealloc__(self):
        fcs_release(&self.arena)

    def classes(self):
        return int(np.max(self.target)) + 1

    cdef int score_inputs(self, int32_t size) except -1 nogil:
        cdef fcs_neighbour_fold fold
        cdef const int64_t* starts
        cdef int32_t at
        fold.stride, fold.stop = self.table.shape[1], &self.stop[0]
        fold.classifies, fold.counts = self.classifies, self.counts
        for at in range(self.folds):
            starts = &self.starts[2 * at]
            fold.table, fold.target = &self.table[0, starts[0]], &self.target[starts[0]]
            fold.training, fold.validation = starts[1] - starts[0], starts[2] - starts[1]
            fold.class_weights = self.weights_in(at)
            self.kernels.errors(
                self.scratch, &fold, &self.inputs[0], size, &self.fold_errors[at, 0]
            )
        return 0


cdef class KernelScorer(SubsetScorer):
    cdef CrossValidator validator
    cdef fcs_arena arena
    cdef const double[:, ::1] table
    cdef const double[:, ::1] options

    def __init__(self, table, input_starts, CrossValidator validator not None, options):
        cdef fcs_problem* problem = &validator.problem
        if not validator.learner.predict or table.shape[1] != problem.rows:
            raise ValueError("the kernel has to predict this table's rows")
        if options.shape != (len(table), validator.learner.option_count):
            raise ValueError("each number of inputs needs its options")
        super().__init__(input_starts, len(table), problem.folds, 1, validator.stop)
        self.table, self.validator, self.options = table, validator, options

    def classes(self):
        return self.validator.problem.classes

    cdef int score_inputs(self, int32_t size) except -1 nogil:
        if self.stop[0]:
            return 0
        self.predict(size, &self.arena)
        fcs_release(&self.arena)
        if self.arena.failed:
            raise MemoryError
        self.tally()
        return 0

    cdef void predict(self, int32_t size, fcs_arena* arena) noexcept nogil:
        """The last input is the kernel's candidate, and the others are its fixed columns."""
        cdef fcs_problem problem = self.validator.problem
        cdef int64_t i, rows = problem.rows
        cdef double* chosen = <double*>fcs_allocate(arena, size * rows, sizeof(double))
        cdef void* state
        if arena.failed:
            return
        for i in range(size):
            memcpy(chosen + i * rows, &self.table[self.inputs[i], 0], rows * sizeof(double))
        problem.fixed, problem.fixed_count = chosen, size - 1
        problem.options = &self.options[size - 1, 0]
        state = self.validator.learner.create(&problem, arena)
        if not arena.failed:
            self.validator.learner.predict(
                state, chosen + (size - 1) * rows, self.validator.predictions
            )

    cdef void tally(self) noexcept nogil:
        cdef const fcs_problem* problem = &self.validator.problem
        cdef int64_t fold, i, start, end
        cdef double actual, miss, total
        cdef const double* weights
        for fold in range(self.folds):
            start, end, total = problem.valid_start[fold], problem.valid_start[fold + 1], 0
            weights = self.weights_in(fold)
            for i in range(start, end):
                actual = problem.target[problem.valid_rows[i]]
                miss = self.validator.predictions[i] - actual
                if not problem.classes:
                    total += miss * miss
                elif miss:
                    total += weights[<int32_t>actual] if weights else 1
            self.fold_errors[fold, 0] = total / (end - start)
