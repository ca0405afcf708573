"""What every search shares: lanes, an exact budget, the best so far, and state as arrays."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t, uint64_t
from libc.string cimport memcpy, memset

from fcs_hpc._core.program cimport fcs_hash, fcs_key, fcs_set_size, fcs_symbol
from fcs_hpc._core.space cimport Space


def stream_key(*parts):
    cdef uint64_t key = 0
    for part in parts:
        key = fcs_key(key, part)
    return key


cdef class Search:
    def __init__(self, Space space not None, int64_t size, int64_t budget, uint64_t key, state=None):
        cdef int64_t lane
        self.space, self.size, self.budget, self.key = space, size, budget, key
        self.pause_at, self.bars = INT64_MAX, None
        self.arrays = {name: np.array(array) for name, array in (state or {}).items()}

        cdef int64_t[::1] progress = self.array("progress", np.int64, sizeof(Progress) // 8)
        cdef int64_t[::1] lanes = self.array("lanes", np.int64, size * sizeof(Lane) // 8)
        self.progress, self.lanes = <Progress*>&progress[0], <Lane*>&lanes[0]
        self.genomes = self.array("genomes", np.uint64, None)
        self.starts = self.array("starts", np.int64, size + 1)
        self.errors = self.array("errors", np.float64, size, INFINITY)
        self.offspring = self.array("offspring", np.uint64, None)
        self.offspring_starts = self.array("offspring_starts", np.int64, size + 1)
        self.offspring_errors = self.array("offspring_errors", np.float64, size, INFINITY)
        self.step_counts = self.array("step_counts", np.int64, self.most_steps())
        self.step_errors = self.array("step_errors", np.float64, self.most_steps(), INFINITY)
        self.best = self.array("best", np.uint64, None)
        self.best_error = self.array("best_error", np.float64, 1, INFINITY)
        self.curve = self.array("curve", np.float64, None).tolist()

        self.ready = np.zeros(size, np.int64)
        self.asked = np.zeros(size, np.uint8)
        self.seen = np.zeros(2 * size + 1, np.uint64)
        self.check()
        if self.progress.started:
            self.prepare()
            for lane in range(size):
                self.enqueue(lane, False)

    def start_racing(self):
        self.leader = self.array("leader", np.uint64, None)
        self.bars = self.array("bars", np.float64, self.size + 1, INFINITY)
        if fcs_set_size(&self.leader[0], self.leader.shape[0], self.space.columns) < 0:
            raise ValueError("the search's leader is malformed")

    cdef object array(self, str name, dtype, length, fill=0):
        """Return the array of the state with this name, checked, or a new one."""
        if name not in self.arrays:
            self.arrays[name] = np.full(length or 0, fill, dtype)
        array = self.arrays[name]
        if array.dtype != dtype or array.ndim != 1 or length not in (None, len(array)):
            raise ValueError(f"the search's {name} has the wrong shape")
        return array

    cdef int check(self) except -1:
        cdef int64_t lane, length = self.best.shape[0]
        cdef bint sound = 0 <= self.progress.spent <= self.budget
        sound &= 0 <= self.progress.born <= self.progress.generation
        sound &= self.progress.best_length == length and len(self.curve) % 2 == 0
        sound &= not length or fcs_set_size(&self.best[0], length, self.space.columns) > 0
        for lane in range(self.size):
            sound &= 0 <= self.lanes[lane].steps <= self.lanes[lane].cursor <= self.most_steps()
        if not sound:
            raise ValueError("the search's progress is impossible")
        return 0

    def state(self):
        cdef bint started = self.progress.started
        self.arrays.update(
            genomes=np.asarray(self.genomes)[: self.starts[self.size]],
            starts=np.asarray(self.starts),
            errors=np.asarray(self.errors),
            offspring=np.asarray(self.offspring)[: self.offspring_starts[self.size] * started],
            offspring_starts=np.asarray(self.offspring_starts),
            offspring_errors=np.asarray(self.offspring_errors),
            best=np.asarray(self.best)[: self.progress.best_length],
            curve=np.array(self.curve, dtype=np.float64),
        )
        return {name: array.copy() for name, array in self.arrays.items()}

    @property
    def spent(self):
        return self.progress.spent

    @property
    def error(self):
        return self.best_error[0]

    @property
    def idle(self):
        if self.progress.started:
            return False
        return self.progress.spent == self.budget or self.progress.generation >= self.pause_at

    cdef int64_t ask(self) except -9 nogil:
        cdef int64_t lane
        while not self.ready_count:
            if self.outstanding:
                return WAITING
            if self.progress.started:
                if self.share_budget():
                    continue
                self.record_curve()
                self.end_generation()
                self.progress.generation += 1
                self.progress.started = False
            if self.progress.spent == self.budget:
                return FINISHED
            if self.progress.generation >= self.pause_at:
                return PAUSED
            memset(self.lanes, 0, self.size * sizeof(Lane))
            memset(&self.seen[0], 0, self.seen.shape[0] * sizeof(uint64_t))
            if self.bars is not None:
                with gil:
                    self.arrays["leader"] = np.array(self.best[: self.progress.best_length])
                    self.leader, self.bars[:] = self.arrays["leader"], self.best_error[0]
            self.begin_generation()
            self.prepare()
            self.progress.started = True
            for lane in range(self.size):
                self.enqueue(lane, False)
        lane = self.ready[self.first_ready]
        self.first_ready = self.first_ready + 1 if self.first_ready + 1 < self.size else 0
        self.ready_count -= 1
        self.outstanding += 1
        self.asked[lane] = True
        self.express(lane)
        return lane

    cdef int tell(self, int64_t lane, double error, bint again) except -1 nogil:
        cdef Lane* own = self.lanes + lane
        if error <= self.best_error[0] and error < INFINITY:
            self.note_best(lane, error)
        self.step_counts[own.steps] += 1
        if error < self.step_errors[own.steps]:
            self.step_errors[own.steps] = error
        if self.bars is not None and error < self.bars[lane]:
            self.bars[lane] = error
        self.accept(lane, error)
        own.cursor += 1
        own.steps += 1
        own.quota -= 1
        self.progress.spent += 1
        self.outstanding -= 1
        self.asked[lane] = False
        self.enqueue(lane, again)
        return 0

    def answer(self, int64_t lane, double error):
        if not (0 <= lane < self.size and self.asked[lane]):
            raise ValueError("this lane awaits no answer")
        self.tell(lane, error, False)

    cdef void enqueue(self, int64_t lane, bint first) noexcept nogil:
        self.lanes[lane].done = not self.find_candidate(lane)
        if self.lanes[lane].done or self.lanes[lane].quota <= 0:
            return
        if first:
            self.first_ready = (self.first_ready or self.size) - 1
            self.ready[self.first_ready] = lane
        else:
            self.ready[(self.first_ready + self.ready_count) % self.size] = lane
        self.ready_count += 1

    cdef bint share_budget(self) noexcept nogil:
        """With every lane at rest, share what is left among those that can go on."""
        cdef int64_t lane, open_lanes = 0, served = 0, left = self.budget - self.progress.spent
        for lane in range(self.size):
            open_lanes += not self.lanes[lane].done
        if not open_lanes or left <= 0:
            return False
        for lane in range(self.size):
            if not self.lanes[lane].done:
                self.lanes[lane].quota = left // open_lanes + (served < left % open_lanes)
                served += 1
                self.enqueue(lane, False)
        return True

    cdef int note_best(self, int64_t lane, double error) except -1 nogil:
        """A tie goes to the earliest generation, step and lane, whichever answer came first."""
        cdef Progress* p = self.progress
        cdef int64_t step = self.lanes[lane].steps
        if error == self.best_error[0] and (
            p.best_generation < p.generation
            or p.best_step * self.size + p.best_lane < step * self.size + lane
        ):
            return 0
        self.express(lane)
        if self.length > self.best.shape[0]:
            with gil:
                self.best = np.zeros(2 * self.length + 64, np.uint64)
        memcpy(&self.best[0], self.program, self.length * sizeof(fcs_symbol))
        self.best_error[0] = error
        p.best_generation, p.best_step, p.best_lane = p.generation, step, lane
        p.best_length = self.length
        return 0

    cdef int record_curve(self) except -1 nogil:
        """Add the generation's improvements, as if its lanes had moved in step."""
        cdef int64_t step, spent = self.progress.spent
        if self.progress.best_generation == self.progress.generation:
            with gil:
                spent -= np.sum(self.step_counts)
                for step in range(self.step_counts.shape[0]):
                    spent += self.step_counts[step]
                    best = self.curve[len(self.curve) - 1] if self.curve else INFINITY
                    if self.step_errors[step] < best:
                        self.curve += [spent, self.step_errors[step]]
        for step in range(self.step_counts.shape[0]):
            self.step_counts[step], self.step_errors[step] = 0, INFINITY
        return 0

    cdef uint64_t stream(self, int purpose, int64_t lane) noexcept nogil:
        return fcs_key(fcs_key(fcs_key(self.key, purpose), self.progress.generation), lane)

    cdef bint is_new(self, const fcs_symbol* program, int64_t length) noexcept nogil:
        """Note an expression of this generation. At most one for each lane may be new."""
        cdef uint64_t key = fcs_hash(program, length, NULL), slots = self.seen.shape[0]
        cdef uint64_t slot = (key >> 32) * slots >> 32
        while self.seen[slot] and self.seen[slot] != key:
            slot = (slot + 1) % slots
        if self.seen[slot]:
            return False
        self.seen[slot] = key
        return True

    # The defaults suit a search whose lanes each evaluate one program, their offspring.

    cdef int64_t most_steps(self) noexcept:
        return 1

    cdef int begin_generation(self) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef int prepare(self) except -1 nogil:
        return 0

    cdef bint find_candidate(self, int64_t lane) noexcept nogil:
        return self.lanes[lane].cursor == 0

    cdef void express(self, int64_t lane) noexcept nogil:
        self.program = &self.offspring[self.offspring_starts[lane]]
        self.length = self.offspring_starts[lane + 1] - self.offspring_starts[lane]

    cdef Rival rival(self, int64_t lane) noexcept nogil:
        return Rival(&self.leader[0], self.leader.shape[0], self.bars[self.size], self.bars[lane])

    cdef void accept(self, int64_t lane, double error) noexcept nogil:
        self.offspring_errors[lane] = error

    cdef int end_generation(self) except -1 nogil:
        self.genomes, self.offspring = self.offspring, self.genomes
        self.starts, self.offspring_starts = self.offspring_starts, self.starts
        self.errors, self.offspring_errors = self.offspring_errors, self.errors
        return 0
