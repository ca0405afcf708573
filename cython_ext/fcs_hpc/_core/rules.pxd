from libc.stdint cimport int64_t, uint64_t

from fcs_hpc._core.definitions cimport Definitions
from fcs_hpc._core.program cimport fcs_symbol

cdef extern from "dimensions.h" nogil:
    const double FCS_DIMENSION_TOLERANCE
    bint fcs_same_dimension(double, double)
    int64_t fcs_dimension(const fcs_symbol*, int64_t, const double* columns, double* result)

cdef enum:  # the signs that a feature's coefficient must not have
    NOT_NEGATIVE = 1
    NOT_POSITIVE = 2
    UNUSABLE = 3


cdef class Rules:
    # Each is for every input; see knowledge/constraints.py.
    cdef const double[:, ::1] ranges
    cdef const double[::1] dimensions
    cdef const int64_t[::1] directions
    cdef bint has_units, has_directions
    cdef double target_dimension  # NaN if no form is preferred

    cdef Definitions definitions  # or None
    cdef int64_t max_nodes
    cdef uint64_t foreign  # a bit for each operator that is allowed only inside a definition

    # The last answer of `sign_rule`, which a scorer asks for twice.
    cdef uint64_t proven_key
    cdef int proven_rule

    cdef bint admits(self, const fcs_symbol* program, int64_t length) noexcept nogil
    cdef int sign_rule(self, const fcs_symbol* program, int64_t length) noexcept nogil
    cdef int prove(self, const fcs_symbol* program, int64_t length) noexcept nogil
    cdef bint misses_target(self, const fcs_symbol* program, int64_t length) noexcept nogil
