"""Simulated annealing of whole sets of features.

Each lane is a chain that holds a set. In a generation it edits one of the set's programs, step
by step, and the next generation takes the next program. Between generations, some chains give
way to better ones.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from fcs_hpc._core.edits cimport ROOM, Editor, Tree, is_comparison
from fcs_hpc._core.program cimport (
    fcs_arity, fcs_below, fcs_hash_symbols, fcs_is_column, fcs_is_constant, fcs_key,
    fcs_last_start, fcs_set_size, fcs_subtree_end, fcs_symbol, fcs_uniform,
)
from fcs_hpc._core.search cimport DONOR, VARIATION, Rival, Search

cdef extern from "logarithm.h" nogil:
    double fcs_log(double)
    double fcs_exp(double)

cdef enum:
    MOST_SLOTS = 80
    RESERVED = 5
    WINNER = 0  # its slot in the archive

cdef double MISSING = 1000  # the cost of each feature that a set lacks


cdef struct Chain:
    int64_t length, count  # of symbols, and of programs
    int64_t edited         # where the program being edited starts; `length` if it is a new one


cdef inline double misfit_of(double error, double offset, double floor) noexcept nogil:
    """As `Penalty.of_error` in search/annealing.py."""
    cdef double excess = (error + offset) / floor
    return fcs_log(1 + excess) / 2 if excess >= 0 else -fcs_log(1 - excess) / 2


cdef inline double error_at(double misfit, double offset, double floor) noexcept nogil:
    cdef double excess = fcs_exp(2 * misfit) - 1 if misfit >= 0 else 1 - fcs_exp(-2 * misfit)
    return excess * floor - offset


cdef class Anneal(Search):
    cdef Editor editor
    cdef int64_t features, steps, stride, slots, max_size
    cdef int64_t reserved  # of max_size, for each feature that a set still lacks
    cdef double offset, floor, operator_cost, function_cost, column_cost, constant_cost
    cdef double bend_cost, comparison_cost
    cdef double hottest, coldest, contests, growth, pressure
    cdef object seeds

    cdef Chain* chains
    cdef fcs_symbol[::1] sets, archive
    cdef int64_t[::1] archive_lengths
    cdef double[::1] costs, archive_costs
    cdef double[::1] done  # the share of the schedule at which this generation began
    cdef double temperature

    cdef fcs_symbol[:, ::1] candidates
    cdef int64_t[::1] candidate_lengths

    def __init__(
        self, space, size, budget, key, state=None, *, Editor editor not None, annealing, seeds=(),
    ):
        self.editor, self.seeds = editor, seeds
        self.features, self.steps = annealing.features, annealing.steps
        self.offset, self.floor = annealing.penalty[:2]
        self.operator_cost, self.function_cost = annealing.penalty[2:4]
        self.column_cost, self.constant_cost = annealing.penalty[4:6]
        self.bend_cost, self.comparison_cost = annealing.penalty[6:8]
        self.hottest, self.coldest = annealing.hottest, annealing.coldest
        self.contests, self.growth = annealing.contests, annealing.growth
        self.pressure = annealing.pressure
        self.stride = self.features * editor.max_nodes
        self.max_size = annealing.max_size or self.stride
        self.reserved = min(RESERVED, self.max_size // self.features)
        self.slots = 1 + min(self.stride, MOST_SLOTS)
        self.candidates = np.zeros((size, self.stride + ROOM), np.uint64)
        self.candidate_lengths = np.zeros(size, np.int64)
        super().__init__(space, size, budget, key, state)

    cdef int64_t most_steps(self) noexcept:
        return self.steps

    cdef int check(self) except -1:
        cdef int64_t lane, slot
        cdef Chain chain
        cdef int64_t[::1] chains = self.array("chains", np.int64, self.size * sizeof(Chain) // 8)
        self.chains = <Chain*>&chains[0]
        self.sets = self.array("sets", np.uint64, self.size * self.stride)
        self.costs = self.array("costs", np.float64, self.size, INFINITY)
        self.done = self.array("done", np.float64, 1)
        self.archive = self.array("shelved", np.uint64, self.slots * self.stride)
        self.archive_lengths = self.array("shelved_lengths", np.int64, self.slots)
        self.archive_costs = self.array("shelved_costs", np.float64, self.slots, INFINITY)
        Search.check(self)
        if not self.progress.generation and not self.progress.started:
            self.sow()
        for lane in range(self.size):
            self.count(self.genomes, self.starts[lane], self.starts[lane + 1] - self.starts[lane])
            chain = self.chains[lane]
            if chain.count != self.count(self.sets, lane * self.stride, chain.length) or not (
                chain.edited == chain.length and chain.count < self.features
                or chain.count and chain.edited == fcs_last_start(self.set_of(lane), chain.length)
            ):
                raise ValueError("a chain is impossible")
        for slot in range(self.slots):
            self.count(self.archive, slot * self.stride, self.archive_lengths[slot])
        return 0

    cdef int64_t count(self, fcs_symbol[::1] symbols, int64_t start, int64_t length) except -1:
        """The number of programs in a set, after checking it."""
        cdef int64_t at = start, count = -1
        if 0 <= start <= start + length <= symbols.shape[0]:
            count = fcs_set_size(&symbols[0] + start, length, self.space.columns)
        while 0 <= count <= self.features and at < start + length:
            if fcs_subtree_end(&symbols[0], at) - at > self.editor.max_nodes:
                count = -1
            at = fcs_subtree_end(&symbols[0], at)
        if not 0 <= count <= self.features:
            raise ValueError("the population holds a malformed set")
        return count

    cdef int sow(self) except -1:
        empty = np.zeros(0, np.uint64)
        sets = [self.seeds[lane] if lane < len(self.seeds) else empty for lane in range(self.size)]
        self.genomes = np.concatenate(sets)
        self.starts = np.cumsum([0, *map(len, sets)], dtype=np.int64)
        return 0

    cdef fcs_symbol* set_of(self, int64_t lane) noexcept nogil:
        return &self.sets[lane * self.stride]

    cdef Tree genome(self, int64_t i) noexcept nogil:
        return Tree(&self.genomes[0] + self.starts[i], self.starts[i + 1] - self.starts[i])

    cdef int begin_generation(self) except -1 nogil:
        cdef int64_t lane, source, rival
        cdef uint64_t stream
        cdef double before = self.done[0]
        cdef double done = min(1.0, max(<double>self.progress.spent / self.budget, self.time_spent))
        cdef int64_t wanted = 1 + <int64_t>(done * self.features / self.growth)
        self.done[0] = done
        for lane in range(self.size):
            stream, source = self.stream(DONOR, lane), lane
            rival = fcs_below(&stream, self.size)
            if fcs_uniform(&stream) < self.contests * (done - before):
                if self.errors[rival] < self.errors[lane] < INFINITY:
                    source = rival
            self.take_up(lane, self.genome(source), min(wanted, self.features))
            self.costs[lane] = self.errors[source]
        return 0

    cdef int prepare(self) except -1 nogil:
        cdef double cooling = fcs_log(self.coldest / self.hottest)
        self.temperature = self.hottest * fcs_exp(self.done[0] * cooling)
        return 0

    cdef void take_up(self, int64_t lane, Tree genome, int64_t wanted) noexcept nogil:
        """Give the lane a set. Its first program moves to the end, unless one is to be added."""
        cdef int64_t count = fcs_set_size(genome.symbols, genome.length, self.space.columns)
        cdef int64_t first = fcs_subtree_end(genome.symbols, 0) if count else 0
        cdef int64_t rest = genome.length - first
        # A set to which nothing could be added gets another edit before the next try.
        cdef bint stuck = self.chains[lane].edited == self.chains[lane].length > 0
        cdef bint adds = not count or count < wanted and not stuck
        memcpy(self.set_of(lane), genome.symbols + first, rest * sizeof(fcs_symbol))
        memcpy(self.set_of(lane) + rest, genome.symbols, first * sizeof(fcs_symbol))
        self.chains[lane] = Chain(genome.length, count, genome.length if adds else rest)

    cdef uint64_t step_stream(self, int64_t lane) noexcept nogil:
        return fcs_key(self.stream(VARIATION, lane), self.lanes[lane].cursor)

    cdef bint find_candidate(self, int64_t lane) noexcept nogil:
        if self.lanes[lane].cursor == self.steps:
            return False
        cdef Chain chain = self.chains[lane]
        cdef uint64_t stream = fcs_key(self.step_stream(lane), DONOR)
        cdef fcs_symbol* out = &self.candidates[lane, 0]
        cdef Tree edited = Tree(self.set_of(lane) + chain.edited, chain.length - chain.edited)
        cdef Tree donor = self.genome(fcs_below(&stream, self.size))
        cdef int64_t length = chain.length
        memcpy(out, self.set_of(lane), length * sizeof(fcs_symbol))
        cdef int64_t lacking = self.features - chain.count - (not edited.length)
        cdef int64_t most = self.max_size - lacking * self.reserved
        if self.is_untried(lane):
            pass
        elif edited.length:
            length = chain.edited + self.editor.edit(&stream, edited, donor, out + chain.edited)
        else:
            length += self.editor.invent(&stream, out + length)
        self.candidate_lengths[lane] = length if length <= most else 0
        return True

    cdef double tolerance(self, int64_t lane, Tree child) noexcept nogil:
        """How much more the lane's candidate may cost than its set, by Metropolis's rule."""
        cdef uint64_t stream = self.step_stream(lane)
        cdef double growth = self.pressure * (child.length - self.chains[lane].length)
        return -self.temperature * (fcs_log(1 - fcs_uniform(&stream)) + growth)

    cdef bint is_untried(self, int64_t lane) noexcept nogil:
        return self.chains[lane].length and self.costs[lane] == INFINITY

    cdef void express(self, int64_t lane) noexcept nogil:
        self.program = &self.candidates[lane, 0]
        self.length = self.candidate_lengths[lane]

    cdef double cost_of(self, Tree set, double cost) noexcept nogil:
        """In nats a row: the `cost` of the errors, and the symbols that it takes to say the set."""
        cdef int64_t i, columns = 0, constants = 0, functions = 0, bends = 0, comparisons = 0
        set = self.editor.as_priced(set)
        for i in range(set.length):
            columns += fcs_is_column(set.symbols[i])
            constants += fcs_is_constant(set.symbols[i])
            functions += fcs_arity(set.symbols[i]) == 1
            if is_comparison(set.symbols[i]):
                functions += 1
                bends += 1
                comparisons += not (
                    fcs_is_constant(set.symbols[i + 1])
                    or fcs_is_constant(set.symbols[fcs_subtree_end(set.symbols, i + 1)])
                )
        cost += columns * self.column_cost + constants * self.constant_cost
        cost += functions * self.function_cost
        cost += bends * self.bend_cost + comparisons * self.comparison_cost
        return cost + (set.length - columns - constants - functions) * self.operator_cost

    cdef Rival rival(self, int64_t lane) noexcept nogil:
        """The chain's own set, if the candidate is an edit of it."""
        cdef Chain chain = self.chains[lane]
        if chain.edited == chain.length or self.is_untried(lane):
            return Rival(NULL, 0, 0, 0)
        cdef Tree own = Tree(self.set_of(lane), chain.length)
        cdef Tree child = Tree(&self.candidates[lane, 0], self.candidate_lengths[lane])
        cdef double price = self.cost_of(own, 0)
        cdef double misfit = self.costs[lane] - MISSING * (self.features - chain.count) - price
        cdef double slack = max(self.tolerance(lane, child) + price - self.cost_of(child, 0), 0)
        return Rival(
            own.symbols, own.length, error_at(misfit, self.offset, self.floor),
            error_at(misfit + slack, self.offset, self.floor),
        )

    cdef void accept(self, int64_t lane, double error) noexcept nogil:
        cdef Chain* chain = self.chains + lane
        cdef Tree set = Tree(&self.candidates[lane, 0], self.candidate_lengths[lane])
        if error == INFINITY:
            if self.is_untried(lane) and not self.lanes[lane].cursor:  # a seed that has no score
                chain[0] = Chain(0, 0, 0)
            return
        cdef int64_t count = chain.count + (chain.edited == chain.length < set.length)
        cdef double cost = self.cost_of(set, misfit_of(error, self.offset, self.floor))
        self.keep(1 + (set.length - 1) * (self.slots - 1) // self.stride, set, cost)
        cost += MISSING * (self.features - count)
        self.keep(WINNER, set, cost)
        if cost <= self.costs[lane] + self.tolerance(lane, set):
            memcpy(self.set_of(lane), set.symbols, set.length * sizeof(fcs_symbol))
            chain.length, chain.count, self.costs[lane] = set.length, count, cost

    cdef void keep(self, int64_t slot, Tree set, double cost) noexcept nogil:
        """Keep the cheapest set. A hash breaks a tie, so that the order of answers cannot."""
        cdef fcs_symbol* kept = &self.archive[slot * self.stride]
        if cost < self.archive_costs[slot] or cost == self.archive_costs[slot] and (
            fcs_hash_symbols(set.symbols, set.length)
            < fcs_hash_symbols(kept, self.archive_lengths[slot])
        ):
            memcpy(kept, set.symbols, set.length * sizeof(fcs_symbol))
            memset(kept + set.length, 0, (self.stride - set.length) * sizeof(fcs_symbol))
            self.archive_lengths[slot], self.archive_costs[slot] = set.length, cost

    cdef int end_generation(self) except -1 nogil:
        cdef int64_t lane
        if self.genomes.shape[0] < self.sets.shape[0]:
            with gil:
                self.genomes = np.zeros(self.sets.shape[0], np.uint64)
        for lane in range(self.size):
            self.starts[lane + 1] = self.starts[lane] + self.chains[lane].length
            memcpy(
                &self.genomes[0] + self.starts[lane], self.set_of(lane),
                self.chains[lane].length * sizeof(fcs_symbol),
            )
            self.errors[lane] = self.costs[lane]
        return 0
