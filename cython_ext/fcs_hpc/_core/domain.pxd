from libc.stdint cimport int64_t

from fcs_hpc._core.evaluator cimport Evaluator
from fcs_hpc._core.program cimport fcs_symbol


cdef class Domain:
    cdef const double[:, ::1] columns
    # Of the last program that passed: the width of its bounds, and whether it needs a condition.
    cdef double width
    cdef bint conditional

    # Whether the program is proven to be defined, or with `rows`, all but one operand of it.
    cdef bint admits(self, const fcs_symbol* program, int64_t length, Evaluator rows) noexcept nogil
