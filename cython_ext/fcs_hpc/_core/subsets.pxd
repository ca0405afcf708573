from libc.stdint cimport int32_t


cdef class SubsetScorer:
    cdef readonly int32_t columns, folds, counts
    cdef const int32_t[::1] stop
    cdef const int32_t[::1] input_starts
    cdef int32_t[::1] inputs
    cdef double[:, ::1] fold_errors
    # By fold and true class, what a wrong prediction costs. None for 1.
    cdef double[:, ::1] class_weights

    cdef const int32_t[:, ::1] checked(self, subsets)
    # Fills `fold_errors`. The columns are distinct and exist, and there is at least one.
    cdef int score(self, const int32_t* columns, int32_t size) except -1 nogil
    cdef int score_inputs(self, int32_t size) except -1 nogil
    cdef const double* weights_in(self, int32_t fold) noexcept nogil
    # The mean over folds of what was scored last, with `count` neighbours.
    cdef double error(self, int32_t count) noexcept nogil
