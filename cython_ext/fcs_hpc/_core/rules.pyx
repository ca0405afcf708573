"""What the user's knowledge asks of one program, whatever the rows."""

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint64_t

from fcs_hpc._core.definitions cimport LONGEST, Reading
from fcs_hpc._core.program cimport (
    fcs_hash_symbols, fcs_height, fcs_is_column, fcs_number, fcs_symbol,
)

cdef extern from "slopes.h" nogil:
    enum: FCS_MAY_RISE, FCS_MAY_FALL
    ctypedef struct fcs_span:
        pass
    int fcs_ways(const fcs_symbol*, int64_t, const fcs_span* ranges, int32_t column)

cdef enum:
    BARRED = 2  # as a direction


cdef int check(const fcs_symbol[::1] program, int64_t columns) except -1:
    if program.shape[0] > LONGEST or fcs_height(&program[0], program.shape[0], columns, NULL) < 0:
        raise ValueError("malformed program")
    return 0


def dimension(const fcs_symbol[::1] program, const double[::1] columns):
    cdef double result = 0
    check(program, columns.shape[0])
    fault = fcs_dimension(&program[0], program.shape[0], &columns[0], &result)
    return result, fault if fault >= 0 else None


cdef class Rules:
    def __cinit__(
        self, ranges, dimensions, directions, double target_dimension, definitions=None,
        max_nodes=LONGEST, foreign=(),
    ):
        if np.shape(ranges) != (len(dimensions), 2) or len(directions) != len(dimensions):
            raise ValueError("the rules are for different inputs")
        self.ranges, self.dimensions, self.directions = ranges, dimensions, directions
        self.has_units, self.has_directions = np.any(dimensions), np.any(directions)
        self.target_dimension, self.definitions = target_dimension, definitions
        self.max_nodes, self.foreign = max_nodes, sum(1 << number for number in set(foreign))

    cdef bint admits(self, const fcs_symbol* program, int64_t length) noexcept nogil:
        cdef double found
        cdef Reading reading
        if self.has_units and fcs_dimension(program, length, &self.dimensions[0], &found) >= 0:
            return False
        if self.definitions is not None:
            self.definitions.read(program, &reading)
            if reading.size > self.max_nodes or reading.operators & self.foreign:
                return False
        return self.sign_rule(program, length) != UNUSABLE

    cdef int sign_rule(self, const fcs_symbol* program, int64_t length) noexcept nogil:
        cdef uint64_t key = fcs_hash_symbols(program, length) if self.has_directions else 0
        if key != self.proven_key:
            self.proven_key, self.proven_rule = key, self.prove(program, length)
        return self.proven_rule

    cdef int prove(self, const fcs_symbol* program, int64_t length) noexcept nogil:
        cdef int64_t i, earlier, direction
        cdef int ways, rule = 0
        for i in range(length):
            direction = self.directions[fcs_number(program[i])] if fcs_is_column(program[i]) else 0
            earlier = 0
            while direction and program[earlier] != program[i]:
                earlier += 1
            if not direction or earlier < i:
                continue
            if direction == BARRED:
                return UNUSABLE
            ways = fcs_ways(program, length, <fcs_span*>&self.ranges[0, 0], fcs_number(program[i]))
            if ways & FCS_MAY_RISE:
                rule |= NOT_NEGATIVE if direction > 0 else NOT_POSITIVE
            if ways & FCS_MAY_FALL:
                rule |= NOT_POSITIVE if direction > 0 else NOT_NEGATIVE
            if rule == UNUSABLE:
                break
        return rule

    cdef bint misses_target(self, const fcs_symbol* program, int64_t length) noexcept nogil:
        cdef double found = 0
        if isnan(self.target_dimension):
            return False
        fcs_dimension(program, length, &self.dimensions[0], &found)
        return not fcs_same_dimension(found, self.target_dimension)

    def allows(self, const fcs_symbol[::1] program):
        check(program, self.dimensions.shape[0])
        return self.admits(&program[0], program.shape[0])

    def sign(self, const fcs_symbol[::1] program):
        check(program, self.dimensions.shape[0])
        return (0, 1, -1, None)[self.sign_rule(&program[0], program.shape[0])]
