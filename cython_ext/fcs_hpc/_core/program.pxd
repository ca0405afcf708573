# Programs and random streams; documented in program.h and random.h.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

cdef extern from "program.h" nogil:
    ctypedef uint64_t fcs_symbol
    enum:
        FCS_ADD, FCS_SUB, FCS_MUL, FCS_AQ, FCS_DIV, FCS_SQUARE, FCS_EXP, FCS_SQRT, FCS_LOG
        FCS_ROOT, FCS_LN, FCS_POW, FCS_MIN, FCS_MAX, FCS_THRESHOLD, FCS_TANH, FCS_SIN, FCS_COS
        FCS_ASIN, FCS_OPERATORS
    const uint64_t FCS_OPERATOR_TAG, FCS_COLUMN_TAG
    bint fcs_is_constant(fcs_symbol)
    bint fcs_is_column(fcs_symbol)
    int32_t fcs_number(fcs_symbol)
    fcs_symbol fcs_constant(double)
    double fcs_value(fcs_symbol)
    int fcs_arity(fcs_symbol)
    int64_t fcs_subtree_end(const fcs_symbol* program, int64_t at)
    int fcs_height(const fcs_symbol* program, int64_t length, int32_t columns, uint8_t* depths)
    uint64_t fcs_hash(const fcs_symbol* program, int64_t length, uint64_t* subtrees)
    int64_t fcs_set_size(const fcs_symbol* set, int64_t length, int32_t columns)
    int64_t fcs_last_start(const fcs_symbol* set, int64_t length)
    uint64_t fcs_hash_symbols(const fcs_symbol* symbols, int64_t length)
    uint64_t fcs_hash_set(const fcs_symbol* set, int64_t length)

cdef extern from "random.h" nogil:
    uint64_t fcs_scramble(uint64_t)
    uint64_t fcs_key(uint64_t key, uint64_t part)
    uint64_t fcs_next(uint64_t* stream)
    uint32_t fcs_below(uint64_t* stream, uint32_t count)
    double fcs_uniform(uint64_t* stream)
