"""From a program to its error: evaluation, screening, scaling and the learner's kernel."""

import numpy as np

from libc.math cimport INFINITY, fabs, fmax, frexp, isfinite, ldexp, sqrt
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from fcs_hpc._core.audit cimport Audit
from fcs_hpc._core.domain cimport Domain
from fcs_hpc._core.evaluator cimport Evaluator, fcs_extent
from fcs_hpc._core.learner_kernels cimport FCS_ALIGNMENT
from fcs_hpc._core.program cimport (
    FCS_MAX, FCS_MIN, FCS_OPERATOR_TAG, fcs_constant, fcs_hash_symbols, fcs_is_constant,
    fcs_last_start, fcs_scramble, fcs_subtree_end, fcs_symbol, fcs_value,
)
from fcs_hpc._core.validator cimport CrossValidator

cdef extern from "ranks.h" nogil:
    ctypedef struct keyed_row:
        pass
    uint64_t hash_ranks(const double* values, int32_t rows, keyed_row* scratch)

cdef extern from "logarithm.h" nogil:
    double fcs_log(double)
    double fcs_exp(double)

cdef enum:
    NONE, RANGE, STANDARD, CENTRED
    # Learners have absolute tolerances and float32 parts. Ranges between these powers of two
    # suit them; RANGE brings any other there, by a power of two so that no digit changes.
    LEAST_EXPONENT = -9
    GREATEST_EXPONENT = 30
    # CENTRED takes away the median of so many rows, and brings every range to the greatest. Then
    # float32 keeps the usual values apart, whatever their offset and however far the others lie.
    MEDIAN_ROWS = 15

SCALINGS = ("none", "range", "standard", "centred")

cdef double PAPER_LARGEST = 1e10, PAPER_SMALLEST = 1e-10
cdef double LARGEST = 1e300, NARROWEST = 1e-290
# Values that differ by less than this share of their size differ by rounding alone.
cdef double ROUNDING = 1e-12
cdef double UNSCALED_LARGEST = 1e15


cdef int64_t ROWS_FOR_A_SLOPE = 5


cdef bint has_thin_hinge(Evaluator rows, const fcs_symbol* program, int64_t length) noexcept nogil:
    """Whether a min or a max is its constant on all but a few rows, which then set a whole slope."""
    cdef const double* values
    cdef int64_t at, i, end, constant, free
    for at in range(length):
        if program[at] not in (FCS_OPERATOR_TAG + FCS_MIN, FCS_OPERATOR_TAG + FCS_MAX):
            continue
        constant = at + 1 if fcs_is_constant(program[at + 1]) else fcs_subtree_end(program, at + 1)
        if not fcs_is_constant(program[constant]):
            continue
        end, free = fcs_subtree_end(program, at), 0
        values = rows.kernels.evaluate(rows.state, program + at, end - at, False)
        for i in range(rows.rows if values else 0):
            free += values[i] != fcs_value(program[constant])
            if free == ROWS_FOR_A_SLOPE:
                break
        if 0 < free < ROWS_FOR_A_SLOPE:
            return True
    return False


cdef struct Scaling:  # x becomes (x - shift) * factor
    double shift, factor


cdef double rough_median(const double* x, int64_t rows) noexcept nogil:
    cdef double ordered[MEDIAN_ROWS]
    cdef double value
    cdef int64_t i, at, count = min(rows, <int64_t>MEDIAN_ROWS)
    for i in range(count):
        value, at = x[i * rows // count], i
        while at and ordered[at - 1] > value:
            ordered[at] = ordered[at - 1]
            at -= 1
        ordered[at] = value
    return ordered[count // 2]


cdef Scaling scaling_for(const double* x, int64_t rows, double width, int kind) noexcept nogil:
    cdef int exponent
    cdef int64_t i
    cdef double unit, gap, mean = 0, squares = 0
    if kind == NONE or not NARROWEST < width < INFINITY:
        return Scaling(x[0] if kind in (STANDARD, CENTRED) else 0, 1)
    frexp(width, &exponent)
    if kind == CENTRED:
        return Scaling(rough_median(x, rows), ldexp(1, GREATEST_EXPONENT - exponent))
    if kind == RANGE:
        if exponent > GREATEST_EXPONENT:
            return Scaling(0, ldexp(1, GREATEST_EXPONENT - exponent))
        return Scaling(0, ldexp(1, -exponent) if exponent < LEAST_EXPONENT else 1)
    unit = ldexp(1, -exponent)  # keeps the squares in range
    for i in range(rows):
        mean += (x[i] - x[0]) * unit
    mean /= rows
    for i in range(rows):
        gap = (x[i] - x[0]) * unit - mean
        squares += gap * gap
    return Scaling(x[0] + mean / unit, unit / sqrt(squares / rows))


cdef double width_of(const double* x, int64_t rows) noexcept nogil:
    cdef int64_t i
    cdef double least = x[0], greatest = x[0]
    for i in range(rows):
        least, greatest = min(least, x[i]), max(greatest, x[i])
    return greatest - least


def scaling(values, str kind):
    cdef const double[::1] x = np.ascontiguousarray(values, dtype=np.float64)
    if not x.shape[0]:
        raise ValueError("there are no values")
    cdef double width = width_of(&x[0], x.shape[0])
    cdef Scaling found = scaling_for(&x[0], x.shape[0], width, SCALINGS.index(kind))
    return found.shift, found.factor


cdef bint equal(const double* a, const double* b, int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        if a[i] != b[i]:
            return False
    return True


cdef class Scorer:
    def __cinit__(
        self, Evaluator evaluator not None, earlier, bint paper_limits, str scaling="none",
        CrossValidator validator=None, bint by_ranks=False, *, int64_t max_nodes=INT64_MAX,
        double max_correlation=1, int64_t companions=0, Domain domain=None, tameness=None,
        Audit audit=None,
    ):
        cdef const double[::1] feature
        if validator is not None and (
            validator.problem.rows != evaluator.rows or validator.most_companions < companions
        ):
            raise ValueError("the validator was made for other rows, or fewer companions")
        if domain is not None and domain.columns.shape[0] != evaluator.columns:
            raise ValueError("the domain has other columns")
        if audit is not None and audit.evaluator.columns != evaluator.columns:
            raise ValueError("the audit has other columns")
        self.audit = audit
        self.domain, self.tames = domain, domain is not None and tameness is not None
        if self.tames:
            self.tameness = tameness._asdict()
        self.evaluator, self.validator, self.paper_limits = evaluator, validator, paper_limits
        self.max_nodes, self.max_correlation = max_nodes, max_correlation
        self.scaling = SCALINGS.index(scaling)
        self.scaled = np.zeros(evaluator.rows + FCS_ALIGNMENT // 8)
        self.scratch = np.zeros(evaluator.padded_rows)
        self.by_ranks = by_ranks
        self.sorting = np.zeros(2 * evaluator.rows * sizeof(keyed_row) * by_ranks, np.uint8)

        earlier = np.ascontiguousarray(earlier, dtype=np.float64).reshape(-1, evaluator.rows)
        self.others = np.zeros((len(earlier) + companions, evaluator.rows))
        self.units = np.zeros((len(earlier) + companions, evaluator.padded_rows))
        for feature in earlier:
            self.add_other(&feature[0])
        self.earlier_count, self.companions_pass = len(earlier), True

    cdef void add_other(self, const double* values) noexcept nogil:
        cdef int64_t i, rows = self.evaluator.rows
        cdef Scaling by
        memcpy(&self.others[self.other_count, 0], values, rows * sizeof(double))
        if self.max_correlation < 1:
            by = scaling_for(values, rows, width_of(values, rows), STANDARD)
            by.factor /= sqrt(rows)
            for i in range(rows):
                self.units[self.other_count, i] = (values[i] - by.shift) * by.factor
        self.other_count += 1

    cdef double wildness(self, const double* values) noexcept nogil:
        cdef Tameness* t = &self.tameness
        cdef double width = self.extent.greatest - self.extent.least
        cdef double growth = fmax(fcs_log(self.domain.width / width / t.free_growth), 0)
        cdef double share = self.evaluator.kernels.leverage(values, self.evaluator.rows, self.extent)
        if not share < 1:  # the squares have overflowed
            share = 1
        return (
            t.growth * growth * growth
            + t.leverage * fmax(share - t.free_leverage, 0) / (1.02 - share)
            + t.condition * self.domain.conditional
        )

    cdef double with_penalty(self, double error) noexcept nogil:
        cdef double excess = (self.nats + self.companions_nats) * self.tameness.per_nat
        excess += 2 * self.audit_cost * self.tames
        if not excess:
            return error
        return error + fabs(error + self.tameness.base) * (fcs_exp(excess) - 1)

    cdef bint passes_limits(self) noexcept nogil:
        cdef fcs_extent extent = self.extent
        cdef double largest = fmax(fabs(extent.least), fabs(extent.greatest))
        cdef double width = extent.greatest - extent.least
        if extent.has_nan:
            return False
        if self.paper_limits:
            return width > 0 and largest <= PAPER_LARGEST and extent.smallest >= PAPER_SMALLEST
        if largest > (UNSCALED_LARGEST if self.scaling == NONE else LARGEST):
            return False
        return width > fmax(ROUNDING * largest, NARROWEST)

    cdef bint repeats_another(self, const double* values) noexcept nogil:
        cdef int64_t j, rows = self.evaluator.rows
        if self.other_count and self.max_correlation < 1:
            return self.max_correlation * self.max_correlation < self.evaluator.kernels.likeness(
                self.scale(values), rows, self.evaluator.padded_rows,
                &self.units[0, 0], self.other_count, &self.scratch[0],
            )
        for j in range(self.other_count):
            if equal(values, &self.others[j, 0], rows):
                return True
        return False

    cdef const double* screen_one(self, const fcs_symbol* program, int64_t length) except? NULL nogil:
        if length > self.max_nodes or self.audit is not None and not self.audit.rules.admits(program, length):
            return NULL
        if self.domain is not None and not (
            self.domain.admits(program, length, self.evaluator) if self.tames
            else self.domain.admits(program, length, None)
        ):
            return NULL
        if self.tames and self.tameness.per_nat and has_thin_hinge(self.evaluator, program, length):
            return NULL
        cdef const double* values = self.evaluator.kernels.evaluate(
            self.evaluator.state, program, length, True
        )
        if self.evaluator.arena.failed:
            with gil:
                raise MemoryError
        if not values:
            return NULL
        self.extent = self.evaluator.kernels.extent(values, self.evaluator.padded_rows)
        if not self.passes_limits() or self.repeats_another(values):
            return NULL
        if self.tames and self.tameness.per_nat:
            self.nats = self.wildness(values)
        return values

    cdef int take_companions(self, const fcs_symbol* programs, int64_t length) except -1 nogil:
        cdef int64_t end, start = 0
        cdef const double* values
        self.other_count, self.companions_pass = self.earlier_count, False
        self.validator_outdated, self.companions_nats = True, 0
        while start < length:
            end = fcs_subtree_end(programs, start)
            values = self.screen_one(programs + start, end - start)
            if not values or self.other_count == self.others.shape[0]:
                return 0
            if self.validator is not None:
                memcpy(
                    self.validator.companion(self.other_count - self.earlier_count),
                    self.scale(values), self.evaluator.rows * sizeof(double),
                )
            self.add_other(values)
            self.companions_nats += self.nats
            start = end
        self.companions_pass = True
        return 0

    cdef const double* screen(self, const fcs_symbol* programs, int64_t length) except? NULL nogil:
        cdef int64_t last = fcs_last_start(programs, length)
        cdef uint64_t key = fcs_hash_symbols(programs, last)
        if key != self.companions_key:
            self.companions_key = key
            self.take_companions(programs, last)
        cdef const double* values = (
            self.screen_one(programs + last, length - last) if self.companions_pass else NULL
        )
        if values and self.audit is not None:
            self.audit_cost = self.audit.cost(programs, length, values)
        return values if self.audit_cost < INFINITY else NULL

    cdef const double* scale(self, const double* values) noexcept nogil:
        cdef int64_t i, rows = self.evaluator.rows
        cdef Scaling by = scaling_for(
            values, rows, self.extent.greatest - self.extent.least, self.scaling
        )
        if by.shift == 0 and by.factor == 1:
            return values
        for i in range(rows):
            self.scaled[i] = (values[i] - by.shift) * by.factor
        return &self.scaled[0]

    cdef double cross_validate(self, const double* values) except? -1 nogil:
        if self.validator_outdated:
            self.validator.restart(self.other_count - self.earlier_count)
            self.validator_outdated = False
        if self.validator.problem.stop[0]:
            return INFINITY  # the learner may be half set up, and nobody waits for the answer
        cdef double error = self.with_penalty(self.validator.error_of(self.scale(values)))
        return error if isfinite(error) else INFINITY

    cdef uint64_t key_of(self, const double* values) noexcept nogil:
        cdef int64_t i
        cdef uint64_t key = self.companions_key + fcs_constant(self.nats + self.audit_cost)
        if self.by_ranks:
            values = self.scale(values)
            return key + hash_ranks(values, self.evaluator.rows, <keyed_row*>&self.sorting[0]) | 1
        for i in range(self.evaluator.rows):
            # Adding zero turns -0 into 0.
            key += fcs_scramble(fcs_constant(values[i] + 0.0) + fcs_scramble(i + 1))
        return key | 1

    def values(self, const fcs_symbol[::1] program):
        cdef const double* values
        self.evaluator.check_set(program)
        with nogil:
            values = self.screen(&program[0], program.shape[0])
        return self.evaluator.to_array(values) if values else None

    def penalised(self, double error):
        return self.with_penalty(error)

    def companions(self):
        return np.array(self.others[self.earlier_count : self.other_count])

    def key(self, const fcs_symbol[::1] program):
        self.evaluator.check_set(program)
        cdef const double* values = self.screen(&program[0], program.shape[0])
        return self.key_of(values) if values else None

    def errors(self, const fcs_symbol[::1] programs, const int64_t[::1] starts):
        cdef int64_t i, count = starts.shape[0] - 1
        cdef const double* values
        if self.validator is None:
            raise ValueError("this scorer only screens")
        for i in range(count):
            self.evaluator.check_set(programs[starts[i] : starts[i + 1]])
        errors = np.empty(count)
        cdef double[::1] view = errors
        with nogil:
            for i in range(count):
                values = self.screen(&programs[starts[i]], starts[i + 1] - starts[i])
                view[i] = self.cross_validate(values) if values else INFINITY
        return errors
