"""The inner loop: ask a search, look in the memo, score, tell."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

from fcs_hpc._core.memo cimport Memo
from fcs_hpc._core.program cimport fcs_constant, fcs_hash_set, fcs_hash_symbols, fcs_key, fcs_symbol
from fcs_hpc._core.scoring cimport Scorer
from fcs_hpc._core.search cimport Rival, Search


cdef double now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


cdef struct Lookup:
    uint64_t program_key, values_key
    const double* values
    double error
    Rival rival


cdef uint64_t against(uint64_t key, Rival* rival) noexcept nogil:
    """The answer of a race holds only for the same rival and bar, so they are part of its key."""
    if not rival.length:
        return key
    key = fcs_key(key, fcs_hash_symbols(rival.program, rival.length))
    return fcs_key(fcs_key(key, fcs_constant(rival.error)), fcs_constant(rival.bar)) | 1


cdef object entry(Search search, Rival* rival):
    program = (<const char*>search.program)[: search.length * sizeof(fcs_symbol)]
    if not rival.length:
        return program
    return program, (<const char*>rival.program)[: rival.length * sizeof(fcs_symbol)], rival.error, rival.bar


cdef bint recall(Search search, int64_t lane, Memo memo, Lookup* found) noexcept nogil:
    """An empty candidate is one that the search itself has judged."""
    if not search.length:
        found.error = INFINITY
        return True
    found.rival = Rival(NULL, 0, 0, 0) if search.bars is None else search.rival(lane)
    found.program_key = against(fcs_hash_set(search.program, search.length), &found.rival)
    found.values_key = found.program_key
    return memo.find(found.program_key, &found.error)


cdef int settle(Search search, int64_t lane, Scorer scorer, Memo memo, bint by_values,
                Lookup* found) except -1 nogil:
    """Answer the search's candidate without a cross-validation, if that can be done."""
    if recall(search, lane, memo, found):
        return True
    found.values = scorer.screen(search.program, search.length)
    if not found.values:
        found.error = INFINITY
    elif not by_values:
        return False
    else:
        found.values_key = against(scorer.key_of(found.values), &found.rival)
        if not memo.find(found.values_key, &found.error):
            return False
    memo.keep(found.program_key, found.error)
    return True


def advance(Search search not None, Scorer scorer not None, Memo memo not None, bint by_values,
            double seconds, race=None):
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
            if not settle(search, lane, scorer, memo, by_values, &found):
                if found.rival.length:
                    with gil:
                        found.error = race(*entry(search, &found.rival))
                else:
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
    cdef double deadline = now() + seconds
    candidates = []
    while True:
        lane = search.ask()
        if lane < 0:
            break
        if (
            recall(search, lane, memo, &found) if scorer is None
            else settle(search, lane, scorer, memo, True, &found)
        ):
            search.tell(lane, found.error, True)
        else:
            candidates.append((lane, found.values_key, entry(search, &found.rival)))
        if now() > deadline:
            break
    return candidates, lane < 0
