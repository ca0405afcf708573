"""The symbols that a search may use, and random trees of them."""

import math

import numpy as np

from libc.math cimport isfinite, rint
from libc.stdint cimport int32_t, int64_t, uint64_t

from fcs_hpc._core.program cimport (
    FCS_COLUMN_TAG, FCS_OPERATOR_TAG, FCS_OPERATORS, fcs_arity, fcs_below, fcs_constant,
    fcs_symbol, fcs_uniform,
)

MAX_HEIGHT = 8
DECIMALS = 3


cdef class Space:
    def __cinit__(
        self, int32_t columns, operators, int height, double least, double greatest, draws=()
    ):
        if not operators or not all(0 <= number < FCS_OPERATORS for number in operators):
            raise ValueError("unknown operators")
        if columns < 1 or not 1 <= height <= MAX_HEIGHT:
            raise ValueError("no columns, or a height out of range")
        self.columns, self.height, self.least, self.greatest = columns, height, least, greatest
        self.operators = np.array(operators, dtype=np.uint64) + np.uint64(FCS_OPERATOR_TAG)
        if len(draws) and (len(draws) != columns or not any(draws)):
            raise ValueError("the weights are for other columns")
        self.urn = np.repeat(np.arange(columns, dtype=np.int32), draws) if len(draws) else None
        # A narrow range gets the decimals that it takes to hold a hundred constants.
        width = greatest - least
        needed = 2 - math.floor(math.log10(width)) if 0 < width < 1 else 0
        self.precision = float(10 ** min(max(DECIMALS, needed), 300))

    cdef fcs_symbol operator(self, uint64_t* stream) noexcept nogil:
        return self.operators[fcs_below(stream, self.operators.shape[0])]

    cdef fcs_symbol column(self, uint64_t* stream) noexcept nogil:
        if self.urn is None:
            return FCS_COLUMN_TAG + fcs_below(stream, self.columns)
        return FCS_COLUMN_TAG + self.urn[fcs_below(stream, self.urn.shape[0])]

    cdef fcs_symbol terminal(self, uint64_t* stream) noexcept nogil:
        cdef int32_t choice = fcs_below(stream, self.columns + 1)
        if choice < self.columns:
            return FCS_COLUMN_TAG + choice
        cdef double share = fcs_uniform(stream)
        cdef double value = self.least * (1 - share) + self.greatest * share
        cdef double rounded = rint(value * self.precision) / self.precision + 0.0
        return fcs_constant(rounded if isfinite(rounded) else value)

    cdef fcs_symbol node(self, uint64_t* stream, int room, bint full) noexcept nogil:
        if room > 0 and (full or fcs_below(stream, 2)):
            return self.operator(stream)
        return self.terminal(stream)

    cdef int64_t tree(self, uint64_t* stream, int height, bint full, fcs_symbol* out) noexcept nogil:
        cdef int64_t length = 1
        cdef int _
        out[0] = self.node(stream, height, full)
        for _ in range(fcs_arity(out[0])):
            length += self.tree(stream, height - 1, full, out + length)
        return length
