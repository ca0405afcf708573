"""The values of programs over a table."""

import numpy as np

from fcs_hpc._core.paths import chosen_path

from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fcs_hpc._core.learner_kernels cimport FCS_ALIGNMENT, fcs_release
from fcs_hpc._core.program cimport FCS_DIV, FCS_LOG, fcs_height, fcs_set_size, fcs_symbol

GUARDS = {"none": 0, "division": 1 << FCS_DIV, "all": 1 << FCS_DIV | 1 << FCS_LOG}
cdef object empty = np.empty

CELLS_AT_ONCE = 2**16


def pack_table(matrix, rows=None):
    matrix = np.asarray(matrix, dtype=np.float64)
    rows = np.arange(len(matrix)) if rows is None else rows
    blocks = (len(rows) + FCS_ROW_MULTIPLE - 1) // FCS_ROW_MULTIPLE
    padded = np.pad(rows, (0, blocks * FCS_ROW_MULTIPLE - len(rows)), mode="edge")
    count = matrix.shape[1] * len(padded)
    memory = np.empty(count + FCS_ALIGNMENT // 8)
    first = -memory.ctypes.data % FCS_ALIGNMENT // 8
    table = memory[first : first + count].reshape(matrix.shape[1], len(padded))
    step = 16 + CELLS_AT_ONCE // max(len(table), 1)  # to make no second copy
    for start in range(0, len(padded), step):
        table[:, start : start + step] = matrix[padded[start : start + step]].T
    return table


cdef class Evaluator:
    def __cinit__(
        self, const double[:, ::1] table, int64_t rows, size_t cache_bytes=0, guards="division"
    ):
        self.table, self.rows = table, rows
        self.columns, self.padded_rows = table.shape[0], table.shape[1]
        if self.padded_rows % FCS_ROW_MULTIPLE or not 0 < rows <= self.padded_rows:
            raise ValueError("the table does not come from pack_table")
        self.kernels = fcs_formulas_of(chosen_path())
        self.state = self.kernels.create(
            &table[0, 0], self.padded_rows, cache_bytes, GUARDS[guards], &self.arena
        )
        if self.arena.failed:
            raise MemoryError

    def __dealloc__(self):
        fcs_release(&self.arena)

    cdef int check(self, const fcs_symbol[::1] program) except -1:
        if fcs_height(&program[0], program.shape[0], self.columns, NULL) < 0:
            raise ValueError("malformed program")
        return 0

    cdef int check_set(self, const fcs_symbol[::1] programs) except -1:
        if fcs_set_size(&programs[0], programs.shape[0], self.columns) < 1:
            raise ValueError("malformed program")
        return 0

    cdef object to_array(self, const double* values):
        if not values:
            raise MemoryError
        cdef Py_buffer view  # a typed memoryview would cost as much as a short formula
        array = empty(self.rows)
        PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
        memcpy(view.buf, values, view.len)
        PyBuffer_Release(&view)
        return array

    def values(self, const fcs_symbol[::1] program):
        cdef const double* values
        self.check(program)
        with nogil:
            values = self.kernels.evaluate(self.state, &program[0], program.shape[0], False)
        return self.to_array(values)
