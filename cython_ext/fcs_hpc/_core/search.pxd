# One island's search, as ask and tell.
#
# A generation is a set of lanes. Each lane proposes candidates one after another, and knows
# nothing of the other lanes until the generation ends. So the result is the same in whatever
# order lanes are served, and the state is a valid checkpoint between any two calls.
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from fcs_hpc._core.program cimport fcs_symbol
from fcs_hpc._core.space cimport Space

cdef enum:  # what a random stream is for
    INITIAL, VARIATION, ORDER, DONOR, FAMILY

cdef enum:  # what `ask` returns in place of a lane
    WAITING = -1
    PAUSED = -2
    FINISHED = -3

cdef enum:
    REDRAWS = 100  # of an expression that the first generation already has


cdef struct Progress:
    int64_t generation, spent
    int64_t started      # whether the generation has begun
    int64_t born         # the generation in which the population was drawn
    int64_t best_generation, best_step, best_lane, best_length


cdef struct Lane:
    int64_t quota        # evaluations that it may still spend
    int64_t steps        # evaluations that it has spent in this generation
    int64_t cursor       # the subclass's place in the lane
    int64_t done


cdef struct Rival:       # whom a candidate races; see construction/race.py
    const fcs_symbol* program
    int64_t length       # 0 if there is nobody
    double error
    double bar           # the error that the candidate has to beat: never below the best so far


cdef class Search:
    cdef Space space
    cdef uint64_t key
    cdef int64_t size, budget
    cdef public int64_t pause_at
    cdef public double time_spent

    # The state. Individual i is genomes[starts[i] : starts[i + 1]]; likewise the offspring.
    cdef dict arrays
    cdef Progress* progress
    cdef Lane* lanes
    cdef fcs_symbol[::1] genomes, offspring, best
    cdef int64_t[::1] starts, offspring_starts, step_counts
    cdef double[::1] errors, offspring_errors, step_errors, best_error
    cdef list curve
    # In a race: the best program when the generation began. Each lane's least error since then,
    # and last that program's own. None otherwise.
    cdef fcs_symbol[::1] leader
    cdef double[::1] bars

    # The lanes that can be asked, as a ring, and the number that await an answer.
    cdef int64_t[::1] ready
    cdef uint8_t[::1] asked
    cdef int64_t first_ready, ready_count, outstanding
    cdef uint64_t[::1] seen

    # The candidate that `ask`, or `express`, gave last.
    cdef const fcs_symbol* program
    cdef int64_t length

    cdef int64_t ask(self) except -9 nogil
    # With `again`, this lane is the next to be asked, which keeps its subtrees in the cache.
    cdef int tell(self, int64_t lane, double error, bint again) except -1 nogil

    # What a subclass supplies.
    cdef int64_t most_steps(self) noexcept
    cdef int check(self) except -1
    # Fills the offspring, once in a generation.
    cdef int begin_generation(self) except -1 nogil
    # Works out whatever is not state; follows `begin_generation` and also a restore.
    cdef int prepare(self) except -1 nogil
    # Moves the lane's cursor to its next candidate; False if there is none.
    cdef bint find_candidate(self, int64_t lane) noexcept nogil
    # Sets `program` and `length` to the candidate at the lane's cursor.
    cdef void express(self, int64_t lane) noexcept nogil
    cdef Rival rival(self, int64_t lane) noexcept nogil
    cdef void accept(self, int64_t lane, double error) noexcept nogil
    # Makes the offspring the population.
    cdef int end_generation(self) except -1 nogil

    # What it can use.
    cdef object array(self, str name, dtype, length, fill=*)
    cdef uint64_t stream(self, int purpose, int64_t lane) noexcept nogil
    cdef bint is_new(self, const fcs_symbol* program, int64_t length) noexcept nogil

    cdef void enqueue(self, int64_t lane, bint first) noexcept nogil
    cdef bint share_budget(self) noexcept nogil
    cdef int note_best(self, int64_t lane, double error) except -1 nogil
    cdef int record_curve(self) except -1 nogil
