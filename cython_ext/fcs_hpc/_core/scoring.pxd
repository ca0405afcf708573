# A candidate is a set of programs. The last is the one being tried, and those before it are its
# companions, which change seldom: the learner is set up once for them.
from libc.stdint cimport int64_t, uint64_t

from fcs_hpc._core.audit cimport Audit
from fcs_hpc._core.domain cimport Domain
from fcs_hpc._core.evaluator cimport Evaluator, fcs_extent
from fcs_hpc._core.program cimport fcs_symbol
from fcs_hpc._core.validator cimport CrossValidator


cdef struct Tameness:  # see search/annealing.py
    double base, per_nat, growth, free_growth, leverage, free_leverage, condition


cdef class Scorer:
    cdef Domain domain
    cdef bint tames
    cdef Tameness tameness
    # What the last program that passed pays for being wild, and what its companions pay.
    cdef double nats, companions_nats
    cdef Audit audit  # of the user's rules, or None
    cdef double audit_cost

    cdef Evaluator evaluator
    cdef CrossValidator validator
    cdef bint paper_limits, by_ranks
    cdef int scaling
    cdef int64_t max_nodes
    cdef double max_correlation
    cdef double[::1] scaled, scratch
    cdef unsigned char[::1] sorting
    cdef fcs_extent extent

    # The earlier features and then the companions: as they are, and centred with norm 1.
    cdef double[:, ::1] others, units
    cdef int64_t earlier_count, other_count
    cdef uint64_t companions_key
    cdef bint companions_pass, validator_outdated

    # The last program's values, valid until the next call, or NULL if any program is screened.
    cdef const double* screen(self, const fcs_symbol* programs, int64_t length) except? NULL nogil
    cdef const double* screen_one(self, const fcs_symbol* program, int64_t length) except? NULL nogil
    cdef int take_companions(self, const fcs_symbol* programs, int64_t length) except -1 nogil
    cdef void add_other(self, const double* values) noexcept nogil
    cdef double wildness(self, const double* values) noexcept nogil
    cdef double with_penalty(self, double error) noexcept nogil
    cdef bint passes_limits(self) noexcept nogil
    cdef bint repeats_another(self, const double* values) noexcept nogil
    # What `screen` has just returned, as the learner sees it.
    cdef const double* scale(self, const double* values) noexcept nogil
    # The error of what `screen` has just returned.
    cdef double cross_validate(self, const double* values) except? -1 nogil
    # A memo's key for what `screen` has just returned.
    cdef uint64_t key_of(self, const double* values) noexcept nogil
