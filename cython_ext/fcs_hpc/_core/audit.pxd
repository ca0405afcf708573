from libc.stdint cimport int64_t, uint64_t

from fcs_hpc._core.evaluator cimport Evaluator
from fcs_hpc._core.program cimport fcs_symbol
from fcs_hpc._core.rules cimport Rules


cdef struct Feature:
    int sign_rule
    bint misses_target
    uint64_t uses  # a bit for each required column
    double response  # its product with the response


cdef class Audit:
    cdef Rules rules
    cdef Evaluator evaluator
    cdef const int64_t[::1] required
    cdef const double[::1] centres
    cdef uint64_t all_required
    cdef double unit_cost, influence

    # The earlier features, the companions, and then the last program.
    cdef unsigned char[::1] memory
    cdef Feature* features
    cdef int64_t earlier_count, count, capacity
    cdef uint64_t companions_key
    # Centred, times the square roots of the weights, and 0 in the padding.
    cdef double[:, ::1] columns
    cdef const double[::1] roots, response
    cdef double[:, ::1] products
    cdef double[::1] system, solution, scratch, change

    # What a set pays, in nats a row. It is infinite if a coefficient has the wrong sign.
    # Here and below, the last program's values may be NULL if they are not at hand.
    cdef double cost(self, const fcs_symbol* set, int64_t length, const double* values) noexcept nogil

    cdef void take_set(self, const fcs_symbol* set, int64_t length, const double* values) noexcept nogil
    cdef void take(
        self, int64_t slot, const fcs_symbol* program, int64_t length, const double* values
    ) noexcept nogil
    cdef void load(
        self, const fcs_symbol* program, int64_t length, const double* x, double* out
    ) noexcept nogil
    cdef double dot(self, const double* a, const double* b) noexcept nogil
    cdef bint depends_on(self, int64_t group, const fcs_symbol* program, int64_t length) noexcept nogil
    cdef uint64_t lacking(self) noexcept nogil
    cdef bint signs_agree(self) noexcept nogil
