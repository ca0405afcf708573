from libc.stdint cimport int64_t, uint64_t

from fcs_hpc._core.definitions cimport Definitions
from fcs_hpc._core.evaluator cimport Evaluator
from fcs_hpc._core.program cimport FCS_MIN, FCS_OPERATOR_TAG, FCS_THRESHOLD, fcs_symbol
from fcs_hpc._core.rules cimport Rules
from fcs_hpc._core.space cimport Space

cdef enum:
    MOST_NODES = 100
    ROOM = 4 * MOST_NODES  # for a program while it is being edited


cdef struct Tree:
    const fcs_symbol* symbols
    int64_t length


cdef struct Scale:  # of a subtree's values on the probe's rows
    double centre, spread
    double sample  # on one of them
    double least, greatest


cdef inline bint is_comparison(fcs_symbol symbol) noexcept nogil:
    return FCS_OPERATOR_TAG + FCS_MIN <= symbol <= FCS_OPERATOR_TAG + FCS_THRESHOLD


cdef class Editor:
    cdef Space space
    cdef Evaluator probe
    cdef readonly int64_t max_nodes
    cdef Rules rules  # or None
    cdef Definitions definitions  # or None
    cdef fcs_symbol[::1] priced
    cdef uint64_t allowed  # a bit for each operator

    # The edit under way. The `put` functions add to `out`.
    cdef uint64_t* stream
    cdef Tree donor
    cdef fcs_symbol* out
    cdef int64_t length

    # Each writes a program of at most max_nodes to `out`, which has ROOM, and returns its length.
    cdef int64_t invent(self, uint64_t* stream, fcs_symbol* out) noexcept nogil
    cdef int64_t edit(self, uint64_t* stream, Tree parent, Tree donor, fcs_symbol* out) noexcept nogil

    # The nodes that a set pays for, valid until the next call.
    cdef Tree as_priced(self, Tree set) noexcept nogil

    cdef bint fits(self) noexcept nogil
    cdef bint chance(self, double share) noexcept nogil
    cdef double factor(self, int least, int greatest) noexcept nogil
    cdef double sign(self) noexcept nogil
    cdef bint allows(self, int operation) noexcept nogil
    cdef fcs_symbol column(self) noexcept nogil
    cdef Scale scale_of(self, Tree tree) noexcept nogil
    cdef void put(self, fcs_symbol symbol) noexcept nogil
    cdef void put_tree(self, Tree tree) noexcept nogil
    cdef void put_scaled(self, Tree tree, double factor) noexcept nogil
    cdef void put_shifted(self, Tree tree, bint keep_sign) noexcept nogil
    cdef void put_function_of(self, int operation, Tree tree) noexcept nogil
    cdef void put_positive(self, Tree tree) noexcept nogil
    cdef void put_squeezed(self, Tree tree) noexcept nogil
    cdef void put_joined(self, int operation, Tree tree, Tree piece) noexcept nogil
    cdef void put_grown(self, Tree tree, Tree piece) noexcept nogil
    cdef void put_call(self, Tree tree, Tree piece) noexcept nogil
    cdef void put_changed(self, Tree tree) noexcept nogil
    cdef Tree piece(self, fcs_symbol* room) noexcept nogil
    cdef bint tune_constant(self, Tree parent) noexcept nogil
    cdef void restructure(self, Tree parent, int move) noexcept nogil
    cdef double dimension_at(self, int64_t at) noexcept nogil
    cdef void mend_units(self) noexcept nogil
    cdef void convert(self, int64_t at, double lacking) noexcept nogil
    cdef void repair(self, Tree parent, int64_t at) noexcept nogil
