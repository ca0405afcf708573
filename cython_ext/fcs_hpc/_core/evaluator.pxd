from libc.stdint cimport int32_t, int64_t

from fcs_hpc._core.learner_kernels cimport fcs_arena
from fcs_hpc._core.program cimport fcs_symbol

cdef extern from "evaluator.h" nogil:
    enum: FCS_ROW_MULTIPLE
    ctypedef struct fcs_extent:
        double least, greatest, smallest
        int has_nan
    ctypedef struct fcs_evaluator:
        pass
    ctypedef struct fcs_formula_kernels:
        fcs_evaluator* (*create)(const double*, int64_t, size_t, unsigned, fcs_arena*) noexcept nogil
        const double* (*evaluate)(fcs_evaluator*, const fcs_symbol*, int64_t, int) noexcept nogil
        fcs_extent (*extent)(const double*, int64_t) noexcept nogil
        double (*likeness)(
            const double*, int32_t, int64_t, const double*, int64_t, double*
        ) noexcept nogil
        double (*leverage)(const double*, int32_t, fcs_extent) noexcept nogil
        double (*dot)(const double*, const double*, int64_t) noexcept nogil
        void (*add_multiple)(double*, double, const double*, int64_t) noexcept nogil
    const fcs_formula_kernels* fcs_formulas_of(int path)


cdef class Evaluator:
    cdef fcs_arena arena
    cdef const fcs_formula_kernels* kernels
    cdef fcs_evaluator* state
    cdef const double[:, ::1] table
    cdef readonly int64_t rows, columns
    cdef int64_t padded_rows

    cdef int check(self, const fcs_symbol[::1] program) except -1
    cdef int check_set(self, const fcs_symbol[::1] programs) except -1
    cdef object to_array(self, const double* values)
