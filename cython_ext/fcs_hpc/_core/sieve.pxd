from libc.stdint cimport int64_t, uint64_t

from fcs_hpc._core.edits cimport Tree
from fcs_hpc._core.memo cimport Memo
from fcs_hpc._core.scoring cimport Scorer


cdef enum Verdict:
    REJECTED, UNDECIDED, ACCEPTED


cdef class Sieve:
    cdef Scorer scorer
    cdef Memo memo
    cdef readonly Sieve finer  # on more rows, or None
    cdef double offset, floor
    cdef double margin         # by which a set's cost may seem worse on so few rows
    cdef uint64_t parent_key
    cdef double parent_misfit
    cdef readonly int64_t tried

    # Whether the errors of `child` cost at most `slack` more than those of `parent`. Only a sample
    # of `enough` rows can accept it.
    cdef Verdict judge(self, Tree parent, Tree child, double slack, double enough) noexcept nogil
    cdef double misfit(self, Tree set) noexcept nogil


# What an error adds to a set's cost: see Penalty in search/annealing.py.
cdef double misfit_of(double error, double offset, double floor) noexcept nogil
