from libc.stdint cimport int32_t, int64_t, uint64_t

from fcs_hpc._core.program cimport fcs_symbol


cdef class Space:
    cdef readonly int32_t columns
    cdef readonly int height
    cdef const fcs_symbol[::1] operators
    cdef double least, greatest, precision
    cdef const int32_t[::1] urn  # each column as often as its weight, or None if all are alike

    cdef fcs_symbol operator(self, uint64_t* stream) noexcept nogil
    cdef fcs_symbol column(self, uint64_t* stream) noexcept nogil
    cdef fcs_symbol terminal(self, uint64_t* stream) noexcept nogil
    # A node with `room` levels below it: an operator if `full`, else by a fair coin.
    cdef fcs_symbol node(self, uint64_t* stream, int room, bint full) noexcept nogil
    # Writes a random program of at most 2^(height + 1) - 1 symbols, and returns its length.
    cdef int64_t tree(self, uint64_t* stream, int height, bint full, fcs_symbol* out) noexcept nogil
