"""Judges an edit on a few rows, before it costs a cross-validation on all.

This is Wald's sequential test. On ever larger samples, the learner is fitted to the edited set and
to the set that it came from, and the edit is dropped once it is some nats behind what its chain
would accept. The verdict depends on the two sets alone.
"""

from libc.math cimport INFINITY, copysign, fabs
from libc.stdint cimport int64_t, uint64_t

from fcs_hpc._core.edits cimport Tree
from fcs_hpc._core.memo cimport Memo
from fcs_hpc._core.program cimport fcs_hash_set, fcs_hash_symbols
from fcs_hpc._core.scoring cimport Scorer

cdef extern from "logarithm.h" nogil:
    double fcs_log(double)

cdef int64_t MEMO_ENTRIES = 1024


cdef double misfit_of(double error, double offset, double floor) noexcept nogil:
    cdef double excess = (error + offset) / floor
    return copysign(fcs_log(1 + fabs(excess)), excess) / 2


cdef class Sieve:
    def __cinit__(self, Scorer scorer not None, penalty, double nats, Sieve finer=None):
        if scorer.validator is None:
            raise ValueError("this scorer only screens")
        self.scorer, self.margin, self.finer = scorer, nats / scorer.evaluator.rows, finer
        self.offset, self.floor = penalty.offset, penalty.floor
        self.memo = Memo(MEMO_ENTRIES)

    cdef double misfit(self, Tree set) noexcept nogil:
        cdef const double* values
        cdef double error
        cdef uint64_t key = fcs_hash_set(set.symbols, set.length)
        if not self.memo.find(key, &error):
            values = self.scorer.screen(set.symbols, set.length)
            error = self.scorer.cross_validate(values) if values else INFINITY
            error = misfit_of(error, self.offset, self.floor) if error < INFINITY else INFINITY
            self.memo.keep(key, error)
        return error

    cdef Verdict judge(self, Tree parent, Tree child, double slack, double enough) noexcept nogil:
        cdef uint64_t key = fcs_hash_symbols(parent.symbols, parent.length)
        cdef double excess
        if key != self.parent_key:
            self.parent_key, self.parent_misfit = key, self.misfit(parent)
        if self.parent_misfit < INFINITY:  # or else this sample tells nothing
            self.tried += 1
            excess = self.misfit(child) - self.parent_misfit - slack
            if self.scorer.evaluator.rows >= enough:
                return ACCEPTED if excess <= 0 else REJECTED
            if excess > self.margin:
                return REJECTED
        return UNDECIDED if self.finer is None else self.finer.judge(parent, child, slack, enough)
