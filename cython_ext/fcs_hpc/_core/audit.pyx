"""What the user's knowledge asks of a whole set of programs, on the rows.

The coefficients whose signs it checks are those of least squares. For another learner these only
steer the search, and construction/referee.py has the last word.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from fcs_hpc._core.definitions cimport LONGEST
from fcs_hpc._core.evaluator cimport Evaluator
from fcs_hpc._core.program cimport (
    fcs_constant, fcs_hash_symbols, fcs_is_column, fcs_last_start, fcs_number, fcs_set_size,
    fcs_subtree_end, fcs_symbol,
)
from fcs_hpc._core.rules cimport NOT_NEGATIVE, NOT_POSITIVE, Rules

cdef extern from "cholesky.h" nogil:
    void fcs_solve(double* a, double* b, double* diagonal, int n, double least_share)

MOST_REQUIRED = 50

cdef double LACKING_COST = 5  # of a required column: more than any fit gains
cdef double COLLINEAR = 1e-13


cdef class Audit:
    def __cinit__(
        self, Rules rules not None, Evaluator evaluator not None, response, weights, earlier,
        int64_t companions, required, centres, double unit_cost, double influence,
    ):
        cdef const fcs_symbol[::1] program
        if not len(required) == len(centres) == rules.dimensions.shape[0] == evaluator.columns:
            raise ValueError("the rules are for other columns")
        self.rules, self.evaluator, self.unit_cost = rules, evaluator, unit_cost
        self.required, self.centres, self.influence = required, centres, influence
        self.all_required = (1 << int(np.max(required)) + 1) - 1
        self.capacity = len(earlier) + companions + 1
        self.memory = np.zeros(self.capacity * sizeof(Feature), np.uint8)
        self.features = <Feature*>&self.memory[0]
        fitted = self.capacity if rules.has_directions else 0
        padding = 0, evaluator.padded_rows - evaluator.rows
        self.roots = roots = np.pad(np.sqrt(weights / np.sum(weights)), padding)
        self.response = np.pad(response - response[0], padding) * roots
        self.columns = np.zeros((fitted + 1, evaluator.padded_rows))
        self.change = np.zeros(evaluator.padded_rows)
        self.products, self.system = np.zeros((fitted, fitted)), np.zeros(fitted * fitted)
        self.solution, self.scratch = np.zeros((2, fitted))
        for program in earlier:
            evaluator.check(program)
            self.take(self.earlier_count, &program[0], program.shape[0], NULL)
            self.earlier_count += 1
        self.count = self.earlier_count + 1

    cdef double dot(self, const double* a, const double* b) noexcept nogil:
        return self.evaluator.kernels.dot(a, b, self.evaluator.padded_rows)

    cdef void load(
        self, const fcs_symbol* program, int64_t length, const double* x, double* out
    ) noexcept nogil:
        cdef const double* roots = &self.roots[0]
        cdef int64_t i, rows = self.evaluator.padded_rows
        if not x:
            x = self.evaluator.kernels.evaluate(self.evaluator.state, program, length, False)
        cdef double first = x[0] if x else 0
        for i in range(rows if x else 0):
            out[i] = (x[i] - first) * roots[i]
        self.evaluator.kernels.add_multiple(out, -self.dot(out, roots), roots, rows)

    cdef bint depends_on(self, int64_t group, const fcs_symbol* program, int64_t length) noexcept nogil:
        cdef fcs_symbol held[LONGEST]
        cdef double* whole = &self.columns[self.columns.shape[0] - 1, 0]
        cdef double* change = &self.change[0]
        cdef int64_t i
        for i in range(min(length, LONGEST)):
            held[i] = program[i]
            if fcs_is_column(held[i]) and self.required[fcs_number(held[i])] == group:
                held[i] = fcs_constant(self.centres[fcs_number(held[i])])
        self.load(program, length, NULL, whole)
        self.load(held, length, NULL, change)
        self.evaluator.kernels.add_multiple(change, -1, whole, self.evaluator.padded_rows)
        return not self.dot(change, change) <= self.influence * self.influence * self.dot(whole, whole)

    cdef void take(
        self, int64_t slot, const fcs_symbol* program, int64_t length, const double* values
    ) noexcept nogil:
        cdef Feature* feature = self.features + slot
        cdef uint64_t met = 0
        cdef int64_t i, group
        feature[0] = Feature(
            self.rules.sign_rule(program, length), self.rules.misses_target(program, length), 0, 0
        )
        for i in range(length if self.all_required and length <= LONGEST else 0):
            group = self.required[fcs_number(program[i])] if fcs_is_column(program[i]) else -1
            if group >= 0 and not met >> group & 1:
                met |= <uint64_t>1 << group
                feature.uses |= <uint64_t>self.depends_on(group, program, length) << group
        if self.rules.has_directions:
            self.load(program, length, values, &self.columns[slot, 0])
            feature.response = self.dot(&self.columns[slot, 0], &self.response[0])
            for i in range(slot + 1):
                self.products[i, slot] = self.dot(&self.columns[i, 0], &self.columns[slot, 0])

    cdef void take_set(self, const fcs_symbol* set, int64_t length, const double* values) noexcept nogil:
        cdef int64_t end, start = 0, last = fcs_last_start(set, length)
        cdef uint64_t key = fcs_hash_symbols(set, last)
        if key != self.companions_key:
            self.companions_key, self.count = key, self.earlier_count + 1
            while start < last and self.count < self.capacity:
                end = fcs_subtree_end(set, start)
                self.take(self.count - 1, set + start, end - start, NULL)
                self.count += 1
                start = end
        self.take(self.count - 1, set + last, length - last, values)

    cdef uint64_t lacking(self) noexcept nogil:
        cdef uint64_t lacking = self.all_required
        cdef int64_t i
        for i in range(self.count):
            lacking &= ~self.features[i].uses
        return lacking

    cdef bint signs_agree(self) noexcept nogil:
        cdef int64_t i, j, n = self.count
        cdef int rule
        for i in range(n):
            self.solution[i] = self.features[i].response
            for j in range(i, n):
                self.system[i * n + j] = self.products[i, j]
        fcs_solve(&self.system[0], &self.solution[0], &self.scratch[0], n, COLLINEAR)
        for i in range(n):
            rule = self.features[i].sign_rule
            if rule & NOT_NEGATIVE and not self.solution[i] >= 0:
                return False
            if rule & NOT_POSITIVE and not self.solution[i] <= 0:
                return False
        return True

    cdef double cost(self, const fcs_symbol* set, int64_t length, const double* values) noexcept nogil:
        cdef double cost = 0
        cdef int64_t i
        self.take_set(set, length, values)
        if self.rules.has_directions and not self.signs_agree():
            return INFINITY
        cdef uint64_t lacking = self.lacking()
        while lacking:
            cost += LACKING_COST
            lacking &= lacking - 1
        for i in range(self.earlier_count, self.count):
            cost += self.unit_cost * self.features[i].misses_target
        return cost

    def unused(self, const fcs_symbol[::1] set):
        self.evaluator.check_set(set)
        if fcs_set_size(&set[0], set.shape[0], self.evaluator.columns) > self.capacity - self.earlier_count:
            raise ValueError("too many programs")
        self.take_set(&set[0], set.shape[0], NULL)
        lacking = self.lacking()
        return [group for group in range(MOST_REQUIRED) if lacking >> <int>group & 1]
