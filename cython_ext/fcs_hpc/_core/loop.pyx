"""The inner loop: ask a search, look in the memo, score, tell."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from fcs_hpc._core.memo cimport Memo
from fcs_hpc._core.program cimport fcs_hash_set, fcs_symbol
from fcs_hpc._core.scoring cimport Scorer
from fcs_hpc._core.search cimport Search


cdef double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef struct Lookup:
    uint64_t program_key, values_key
    const double* values
    double error


cdef bint recall(Search search, Memo memo, Lookup* found) noexcept nogil:
    """An empty candidate is one that the search itself has judged."""
    if not search.length:
        found.error = INFINITY
        return True
    found.program_key = found.values_key = fcs_hash_set(search.program, search.length)
    return memo.find(found.program_key, &found.error)


cdef int settle(Search search, Scorer scorer, Memo memo, bint by_values, Lookup* found) except -1 nogil:
    """Answer the search's candidate without a cross-validation, if that can be done."""
    if recall(search, memo, found):
        return True
    found.values = scorer.screen(search.program, search.length)
    if not found.values:
        found.error = INFINITY
    elif not by_values:
        return False
    else:
        found.values_key = scorer.key_of(found.values)
        if not memo.find(found.values_key, &found.error):
            return False
    memo.keep(found.program_key, found.error)
    return True


def advance(Search search not None, Scorer scorer not None, Memo memo not None, bint by_values,
            double seconds):
    cdef Lookup found
    cdef int64_t lane, cross_validations = 0
    cdef double deadline = now() + seconds
    if scorer.validator is None or search.space.columns != scorer.evaluator.columns:
        raise ValueError("this scorer cannot serve this search")
    with nogil:
        while True:
            lane = search.ask()
            if lane < 0:
                break
            if not settle(search, scorer, memo, by_values, &found):
                found.error = scorer.cross_validate(found.values)
                cross_validations += 1
                memo.keep(found.program_key, found.error)
                if by_values:
                    memo.keep(found.values_key, found.error)
            search.tell(lane, found.error, True)
            if now() > deadline or scorer.validator.problem.stop[0]:
                break
    return cross_validations


def ask(Search search not None, Scorer scorer, Memo memo not None, double seconds):
    cdef Lookup found
    cdef int64_t lane
    cdef bint settled = False, screens = scorer is not None
    cdef double deadline = now() + seconds
    candidates = []
    while True:
        lane = search.ask()
        if lane < 0:
            break
        settled = settle(search, scorer, memo, True, &found) if screens else recall(search, memo, &found)
        if settled:
            search.tell(lane, found.error, True)
        else:
            program = (<const char*>search.program)[: search.length * sizeof(fcs_symbol)]
            candidates.append((lane, found.values_key, program))
        if now() > deadline:
            break
    return candidates, lane < 0
