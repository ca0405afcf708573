"""Finds the user's own operators in a program, which always has them written out.

So they cost the kernels nothing, and every proof and export works on them as it is.
"""

import numpy as np

from libc.stdint cimport INT32_MAX, int64_t, uint64_t
from libc.string cimport memcmp

from fcs_hpc._core.program cimport (
    FCS_ADD, FCS_EXP, FCS_MUL, FCS_OPERATOR_TAG, fcs_arity, fcs_height, fcs_is_column, fcs_number,
    fcs_subtree_end, fcs_symbol,
)

LIMITS = {"nodes": MOST_BODY_NODES, "parameters": MOST_PARAMETERS}


cdef int check(const fcs_symbol[::1] program, int columns, int64_t longest) except -1:
    if program.shape[0] > longest or fcs_height(&program[0], program.shape[0], columns, NULL) < 0:
        raise ValueError("malformed program")
    return 0


cdef class Definitions:
    def __cinit__(self, bodies):
        counts = []
        for body in bodies:
            check(body, MOST_PARAMETERS, MOST_BODY_NODES)
            used = {fcs_number(symbol) for symbol in body if fcs_is_column(symbol)}
            if len(body) < 2 or not used or used != set(range(len(used))):
                raise ValueError("a body needs an operator, and all of its parameters")
            counts.append(len(used))
        self.count, self.counts = len(bodies), np.array(counts, np.int64)
        self.bodies = np.concatenate(bodies)
        self.starts = np.cumsum([0, *map(len, bodies)], dtype=np.int64)
        self.longest_first = np.argsort(-np.diff(self.starts), kind="stable")

    cdef bint match(self, const fcs_symbol* program, int64_t at, Call* call) noexcept nogil:
        cdef int i
        for i in range(self.count):
            call.number, call.places[0] = self.longest_first[i], at
            call.count = self.counts[call.number]
            if self.unify(program, call, 0, 0):
                return True
        return False

    cdef bint unify(self, const fcs_symbol* program, Call* call, int64_t node, int bound) noexcept nogil:
        """Whether the body matches from this node on. `bound` has a bit for each argument met."""
        cdef const fcs_symbol* body = &self.bodies[self.starts[call.number]]
        if node == self.starts[call.number + 1] - self.starts[call.number]:
            return True
        cdef fcs_symbol symbol = body[node]
        cdef int64_t first, length, second, at = call.places[node]
        if fcs_is_column(symbol):
            if not bound >> fcs_number(symbol) & 1:
                call.arguments[fcs_number(symbol)] = at
            first, length = call.arguments[fcs_number(symbol)], fcs_subtree_end(program, at) - at
            if fcs_subtree_end(program, first) - first != length or memcmp(
                program + first, program + at, length * sizeof(fcs_symbol)
            ):
                return False
            return self.unify(program, call, node + 1, bound | 1 << fcs_number(symbol))
        if program[at] != symbol:
            return False
        if fcs_arity(symbol):
            call.places[node + 1] = at + 1
        if fcs_arity(symbol) == 2:
            second = fcs_subtree_end(body, node + 1)
            call.places[second] = fcs_subtree_end(program, at + 1)
            if symbol == FCS_OPERATOR_TAG + FCS_ADD or symbol == FCS_OPERATOR_TAG + FCS_MUL:
                if self.unify(program, call, node + 1, bound):
                    return True
                call.places[node + 1], call.places[second] = call.places[second], at + 1
        return self.unify(program, call, node + 1, bound)

    cdef void read(self, const fcs_symbol* program, Reading* reading) noexcept nogil:
        reading.size = reading.priced_length = reading.operators = 0
        self.read_from(program, 0, reading)

    cdef void read_from(self, const fcs_symbol* program, int64_t at, Reading* reading) noexcept nogil:
        cdef Call call
        cdef int64_t i, node, place, first
        cdef fcs_symbol symbol = program[at]
        reading.size += 1
        if not self.match(program, at, &call):
            reading.leaders[at], reading.priced[reading.priced_length] = at, symbol
            reading.priced_length += 1
            if fcs_arity(symbol):
                reading.operators |= <uint64_t>1 << fcs_number(symbol)
                self.read_from(program, at + 1, reading)
            if fcs_arity(symbol) == 2:
                self.read_from(program, fcs_subtree_end(program, at + 1), reading)
            return
        for i in range(max(1, call.count - 1)):
            symbol = FCS_OPERATOR_TAG + (FCS_EXP if call.count == 1 else FCS_MUL)
            reading.priced[reading.priced_length] = symbol
            reading.priced_length += 1
        for i in range(call.count):
            self.read_from(program, call.arguments[i], reading)
        for node in range(self.starts[call.number + 1] - self.starts[call.number]):
            symbol, place = self.bodies[self.starts[call.number] + node], call.places[node]
            if fcs_is_column(symbol):
                first = call.arguments[fcs_number(symbol)]
                for i in range(fcs_subtree_end(program, place) - place):
                    reading.leaders[place + i] = reading.leaders[first + i]
            else:
                reading.leaders[place] = HIDDEN

    def call_at_root(self, const fcs_symbol[::1] program):
        cdef Call call
        check(program, INT32_MAX, LONGEST)
        if not self.match(&program[0], 0, &call):
            return None
        return call.number, [call.arguments[i] for i in range(call.count)]

    def reading(self, const fcs_symbol[::1] program):
        cdef Reading reading
        check(program, INT32_MAX, LONGEST)
        self.read(&program[0], &reading)
        leaders = [reading.leaders[i] for i in range(program.shape[0])]
        priced = [reading.priced[i] for i in range(reading.priced_length)]
        return reading.size, leaders, np.array(priced, np.uint64)
