from libc.stdint cimport int32_t, int64_t, uint64_t

from fcs_hpc._core.program cimport fcs_symbol

cdef enum:
    MOST_BODY_NODES = 40
    MOST_PARAMETERS = 6
    LONGEST = 1000  # of a program
    HIDDEN = -1     # the leader of a node that belongs to a body


cdef struct Call:
    int number, count                   # of the definition, and of its parameters
    int64_t arguments[MOST_PARAMETERS]  # where the first copy of each starts
    int64_t places[MOST_BODY_NODES]     # of each node of the body


cdef struct Reading:  # of a program, as it is written with calls
    int64_t size             # a call is one node
    uint64_t operators       # a bit for each that stands outside the bodies
    int32_t leaders[LONGEST] # for each node itself, the node that it copies, or HIDDEN
    int64_t priced_length
    fcs_symbol priced[LONGEST]  # a program in which ordinary operators stand in for the calls


cdef class Definitions:
    # Definition d is bodies[starts[d] : starts[d + 1]], and its columns are its parameters.
    cdef const fcs_symbol[::1] bodies
    cdef const int64_t[::1] starts, counts, longest_first
    cdef int count

    cdef bint match(self, const fcs_symbol* program, int64_t at, Call* call) noexcept nogil
    cdef void read(self, const fcs_symbol* program, Reading* reading) noexcept nogil

    cdef bint unify(self, const fcs_symbol* program, Call* call, int64_t node, int bound) noexcept nogil
    cdef void read_from(self, const fcs_symbol* program, int64_t at, Reading* reading) noexcept nogil
