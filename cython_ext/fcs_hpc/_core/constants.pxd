from libc.stdint cimport int64_t, uint64_t

from fcs_hpc._core.evaluator cimport Evaluator
from fcs_hpc._core.program cimport fcs_symbol


cdef class ConstantFitter:
    cdef Evaluator evaluator
    cdef int64_t rows
    # Every column is multiplied by the square roots of the weights, which are 0 in the padding.
    cdef const double[::1] roots
    cdef const double[:, ::1] responses
    # Orthonormal: a constant, the earlier features, then the companions. `residuals` is what they
    # leave of the responses.
    cdef double[:, ::1] basis, residuals
    cdef int64_t earlier_count, basis_count
    cdef uint64_t companions_key
    cdef double[::1] raw, feature, aim
    cdef double[:, ::1] slopes

    # Changes the constants of a set's last program, which starts at `last`, in place.
    cdef void fit(self, fcs_symbol* set, int64_t last, int64_t length, int steps) noexcept nogil

    cdef bint load(self, const fcs_symbol* program, int64_t length, double* out) noexcept nogil
    cdef double dot(self, const double* a, const double* b) noexcept nogil
    cdef void remove(self, double* column, const double* unit) noexcept nogil
    cdef bint normalise(self, double* column) noexcept nogil
    cdef void add_to_basis(self, const fcs_symbol* programs, int64_t length) noexcept nogil
    cdef void take_companions(self, const fcs_symbol* programs, int64_t length) noexcept nogil
    cdef double explained(self, const fcs_symbol* program, int64_t length) noexcept nogil
    cdef void find_step(
        self, fcs_symbol* program, int64_t length, const int64_t* places, int count, double* step
    ) noexcept nogil
