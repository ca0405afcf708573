"""Where a program is defined, by interval arithmetic over its columns' ranges."""

from libc.math cimport fabs
from libc.stdint cimport int64_t

from fcs_hpc._core.evaluator cimport Evaluator, fcs_extent
from fcs_hpc._core.program cimport fcs_height, fcs_is_column, fcs_subtree_end, fcs_symbol

cdef extern from "intervals.h" nogil:
    enum: FCS_PROVEN, FCS_REFUSED
    ctypedef struct fcs_interval:
        double low, high
        int never_negative, folded
    fcs_interval fcs_between(double, double)
    int64_t fcs_bounds(
        const fcs_symbol*, int64_t, const double*, int64_t, fcs_interval, fcs_interval*
    )

# The rows have to keep an unproven operand from its domain's edge by this share of its range.
cdef double CLEARANCE = 0.01


cdef bint relates_columns(const fcs_symbol* program, int64_t length) noexcept nogil:
    cdef fcs_symbol first = 0
    cdef int64_t i
    for i in range(length):
        if fcs_is_column(program[i]):
            if first and first != program[i]:
                return True
            first = program[i]
    return False


cdef class Domain:
    def __cinit__(self, const double[:, ::1] columns not None):
        if columns.shape[1] != 3:
            raise ValueError("a column has a low, a high and a sign")
        self.columns = columns

    cdef bint admits(self, const fcs_symbol* program, int64_t length, Evaluator rows) noexcept nogil:
        cdef const double* columns = &self.columns[0, 0]
        cdef fcs_interval found, seen = fcs_between(0, 0)
        cdef int64_t size, at = fcs_bounds(program, length, columns, -1, seen, &found)
        cdef const double* values
        cdef fcs_extent extent
        cdef double margin
        self.conditional = at >= 0
        if self.conditional and rows is not None:
            size = fcs_subtree_end(program, at) - at
            if not relates_columns(program + at, size):
                return False
            values = rows.kernels.evaluate(rows.state, program + at, size, True)
            if not values:
                return False
            extent = rows.kernels.extent(values, rows.padded_rows)
            margin = CLEARANCE * fabs(extent.greatest - extent.least)
            seen = fcs_between(extent.least - margin, extent.greatest + margin)
            at = fcs_bounds(program, length, columns, at, seen, &found)
        if at == FCS_PROVEN:
            self.width = found.high - found.low
        return at == FCS_PROVEN

    def bounds(self, const fcs_symbol[::1] program):
        cdef fcs_interval found
        if fcs_height(&program[0], program.shape[0], self.columns.shape[0], NULL) < 0:
            raise ValueError("malformed program")
        if FCS_PROVEN != fcs_bounds(
            &program[0], program.shape[0], &self.columns[0, 0], -1, fcs_between(0, 0), &found
        ):
            return None
        return max(found.low, 0.0) if found.never_negative else found.low, found.high
