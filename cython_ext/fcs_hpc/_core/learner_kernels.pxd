# The C side is documented in cython_ext/kernels/.
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef extern from "arena.h" nogil:
    enum: FCS_ALIGNMENT
    ctypedef struct fcs_arena:
        int failed
    void* fcs_allocate(fcs_arena* arena, size_t count, size_t size)
    void fcs_release(fcs_arena* arena)

cdef extern from "learner.h" nogil:
    enum: FCS_USUAL_ERROR
    ctypedef struct fcs_legacy:
        fcs_arena* arena
    ctypedef struct fcs_problem:
        int32_t rows, classes, fixed_count, folds, criterion
        const double* fitting_weights
        const double* scoring_weights
        const double* target
        const double* fixed
        const int64_t* train_start
        const int32_t* train_rows
        const int64_t* valid_start
        const int32_t* valid_rows
        const double* options
        uint64_t seed
        const int32_t* stop
        fcs_legacy* legacy
    ctypedef struct fcs_learner:
        int32_t option_count
        void* (*create)(const fcs_problem*, fcs_arena*) noexcept nogil
        void (*predict)(void*, const double*, double*) noexcept nogil
        double (*error)(void*, const double*) noexcept nogil
    ctypedef struct fcs_named_learner:
        const char* name
        const fcs_learner* learner
    const fcs_named_learner* fcs_learners_of(int path)

cdef extern from "metrics.h" nogil:
    ctypedef struct fcs_class_tally:
        pass
    double fcs_error_of(const fcs_problem*, const double* predictions, fcs_class_tally* tally)
