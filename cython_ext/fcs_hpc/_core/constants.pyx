"""Gauss-Newton for a formula's constants, by variable projection (Golub and Pereyra 1973).

The linear coefficients are never parameters: each step fits the responses by least squares on the
other features and on this one. Slopes come from forward differences, so any operator will do.
"""

import numpy as np

from libc.math cimport fabs, isfinite, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from fcs_hpc._core.evaluator cimport Evaluator
from fcs_hpc._core.program cimport (
    fcs_constant, fcs_hash_symbols, fcs_is_constant, fcs_last_start, fcs_subtree_end, fcs_symbol,
    fcs_value,
)

cdef extern from "cholesky.h" nogil:
    void fcs_solve(double* a, double* b, double* diagonal, int n, double least_share)

cdef enum:
    MOST_CONSTANTS = 12
    TRIES = 3  # of a step, each a quarter of the one before

cdef double DIFFERENCE = 2.0 ** -22  # as a share of the constant
# A column of which the others leave less than this share of its squares counts as theirs.
cdef double COLLINEAR = 1e-13
cdef double LEAST_PIVOT = 1e-9


cdef class ConstantFitter:
    def __cinit__(self, Evaluator evaluator not None, responses, weights, earlier, int companions):
        cdef const fcs_symbol[::1] program
        self.evaluator, self.rows = evaluator, evaluator.padded_rows
        roots = np.zeros(self.rows)
        roots[: evaluator.rows] = np.sqrt(weights)
        padded = np.zeros((len(responses), self.rows))
        padded[:, : evaluator.rows] = responses
        self.roots, self.responses, self.residuals = roots, padded * roots, padded
        self.basis = np.zeros((1 + len(earlier) + companions, self.rows))
        self.raw, self.feature, self.aim = np.zeros((3, self.rows))
        self.slopes = np.zeros((MOST_CONSTANTS, self.rows))
        np.asarray(self.basis)[0] = roots
        self.basis_count = self.normalise(&self.basis[0, 0])
        for program in earlier:
            evaluator.check(program)
            self.add_to_basis(&program[0], program.shape[0])
        self.earlier_count = self.basis_count
        self.take_companions(NULL, 0)

    cdef bint load(self, const fcs_symbol* program, int64_t length, double* out) noexcept nogil:
        cdef const double* roots = &self.roots[0]
        cdef const double* values = self.evaluator.kernels.evaluate(
            self.evaluator.state, program, length, False
        )
        cdef int64_t i
        for i in range(self.rows if values else 0):
            out[i] = values[i] * roots[i]
        return values != NULL

    cdef double dot(self, const double* a, const double* b) noexcept nogil:
        return self.evaluator.kernels.dot(a, b, self.rows)

    cdef void remove(self, double* column, const double* unit) noexcept nogil:
        self.evaluator.kernels.add_multiple(column, -self.dot(column, unit), unit, self.rows)

    cdef bint normalise(self, double* column) noexcept nogil:
        """Make a unit vector of what the basis leaves of a column, if that is anything."""
        cdef double left, factor, whole = self.dot(column, column)
        cdef int64_t i
        for i in range(self.basis_count):
            self.remove(column, &self.basis[i, 0])
        left = self.dot(column, column)
        if not (isfinite(whole) and left > COLLINEAR * whole):
            return False
        factor = 1 / sqrt(left)
        for i in range(self.rows):
            column[i] *= factor
        return True

    cdef void add_to_basis(self, const fcs_symbol* programs, int64_t length) noexcept nogil:
        cdef int64_t end, start = 0
        cdef double* column
        while start < length and self.basis_count < self.basis.shape[0]:
            end, column = fcs_subtree_end(programs, start), &self.basis[self.basis_count, 0]
            if self.load(programs + start, end - start, column) and self.normalise(column):
                self.basis_count += 1
            start = end

    cdef void take_companions(self, const fcs_symbol* programs, int64_t length) noexcept nogil:
        cdef int64_t r, j
        self.companions_key, self.basis_count = fcs_hash_symbols(programs, length), self.earlier_count
        self.add_to_basis(programs, length)
        for r in range(self.responses.shape[0]):
            memcpy(&self.residuals[r, 0], &self.responses[r, 0], self.rows * sizeof(double))
            for j in range(self.basis_count):
                self.remove(&self.residuals[r, 0], &self.basis[j, 0])

    cdef double explained(self, const fcs_symbol* program, int64_t length) noexcept nogil:
        """The squares of the residuals that the program accounts for, or -1.

        It leaves its values in `raw`, their new direction in `feature`, and in `aim` the residuals
        weighted by their coefficients on that.
        """
        cdef double along, total = 0
        cdef int64_t r
        if not self.load(program, length, &self.raw[0]):
            return -1
        memcpy(&self.feature[0], &self.raw[0], self.rows * sizeof(double))
        if not self.normalise(&self.feature[0]):
            return -1
        memset(&self.aim[0], 0, self.rows * sizeof(double))
        for r in range(self.residuals.shape[0]):
            along = self.dot(&self.feature[0], &self.residuals[r, 0])
            self.evaluator.kernels.add_multiple(&self.aim[0], along, &self.residuals[r, 0], self.rows)
            total += along * along
        return total

    cdef void find_step(
        self, fcs_symbol* program, int64_t length, const int64_t* places, int count, double* step
    ) noexcept nogil:
        """For the program that `explained` saw last."""
        cdef double[MOST_CONSTANTS * MOST_CONSTANTS] products
        cdef double[MOST_CONSTANTS] units, scratch
        cdef double* slope
        cdef double value, difference, whole
        cdef double gain = self.dot(&self.aim[0], &self.feature[0])
        cdef double size = self.dot(&self.raw[0], &self.feature[0])
        cdef int j, k
        for j in range(count):
            slope, value = &self.slopes[j, 0], fcs_value(program[places[j]])
            difference = DIFFERENCE * (fabs(value) or 1)
            program[places[j]] = fcs_constant(value + difference)
            self.load(program, length, slope)
            program[places[j]] = fcs_constant(value)
            self.evaluator.kernels.add_multiple(slope, -1, &self.raw[0], self.rows)
            whole = self.dot(slope, slope)
            for k in range(self.basis_count):
                self.remove(slope, &self.basis[k, 0])
            self.remove(slope, &self.feature[0])
            if not self.dot(slope, slope) > COLLINEAR * whole:  # it only scales or shifts the whole
                memset(slope, 0, self.rows * sizeof(double))
            units[j], step[j] = difference * size / gain, self.dot(slope, &self.aim[0])
            for k in range(j + 1):
                products[k * count + j] = self.dot(slope, &self.slopes[k, 0])
        fcs_solve(products, step, scratch, count, LEAST_PIVOT)
        for j in range(count):
            step[j] *= units[j]

    cdef void fit(self, fcs_symbol* set, int64_t last, int64_t length, int steps) noexcept nogil:
        cdef fcs_symbol* program = set + last
        cdef int64_t[MOST_CONSTANTS] places
        cdef double[MOST_CONSTANTS] before, step
        cdef double value, best, share, reached
        cdef int j, tries, _, count = 0
        length -= last
        for j in range(length):
            if fcs_is_constant(program[j]) and count < MOST_CONSTANTS:
                places[count] = j
                count += 1
        if not count:
            return
        if fcs_hash_symbols(set, last) != self.companions_key:
            self.take_companions(set, last)
        best = self.explained(program, length)
        for _ in range(steps if best > 0 else 0):
            self.find_step(program, length, places, count, step)
            for j in range(count):
                before[j] = fcs_value(program[places[j]])
            for tries in range(TRIES + 1):
                share = 1.0 / (1 << 2 * tries)
                for j in range(count):
                    value = before[j] + share * step[j]
                    program[places[j]] = fcs_constant(
                        value if tries < TRIES and isfinite(value) else before[j]
                    )
                if tries == TRIES:
                    return
                reached = self.explained(program, length)
                if reached > best:
                    best = reached
                    break

    def fitted(self, const fcs_symbol[::1] programs, int steps):
        self.evaluator.check_set(programs)
        result = np.array(programs)
        cdef fcs_symbol[::1] set = result
        cdef int64_t last = fcs_last_start(&set[0], set.shape[0])
        with nogil:
            self.fit(&set[0], last, set.shape[0], steps)
        return result[last:]
