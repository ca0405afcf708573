"""Searches for laws on a table, and fits them."""

import numpy as np

from fcs_hpc._core.paths import chosen_path

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t

cdef extern from "law.h" nogil:
    enum: LAW_TERM, LAW_COLUMN, LAW_KINDS, LAW_MOST_NODES, LAW_MOST_COLUMNS, LAW_MOST_DIMENSIONS
    ctypedef struct law_node:
        double value
        int16_t column
        uint8_t kind, depth, free
    ctypedef struct law:
        double error, nats
        int32_t count, relative
        law_node* at
    ctypedef struct law_table:
        int32_t rows, columns, group_count
        const double *inputs
        const double *target
        const double *weights
        const double *dimensions
        const double *groups
        double softness, belief, column_nats, vagueness
        unsigned functions
    ctypedef struct law_task:
        int32_t rows, denoised, heeds_units, start_count
        double softness, belief, free_nats, most_nats
        const law *guide
        const law *starts
        const double* appeal
        int64_t evaluations
        uint64_t key
        const int32_t* stop
    ctypedef struct fcs_law_kernels:
        int (*search)(const law_table*, const law_task*, law*, int, int64_t*) noexcept nogil
        int (*fit)(const law_table*, law*, double*, double*) noexcept nogil
        int (*fit_from)(const law_table*, law*, const double*, int, double, int64_t*) noexcept nogil
    const fcs_law_kernels* fcs_laws_of(int)

cdef enum:
    ROOM = 8

MOST_NODES, MOST_COLUMNS, MOST_DIMENSIONS = LAW_MOST_NODES, LAW_MOST_COLUMNS, LAW_MOST_DIMENSIONS


def check_nodes(nodes, columns):
    if not 0 < len(nodes) <= LAW_MOST_NODES:
        raise ValueError("a law has too few or too many nodes")
    least = most = 0  # of the next node's depth
    for kind, depth, value, column, _ in nodes:
        known = 0 <= kind < LAW_KINDS and 0 <= column < columns and np.isfinite(value)
        if not known or not least <= depth <= most or (kind == LAW_TERM) == depth % 2:
            raise ValueError("malformed law")
        least, most = (depth + 1) * (kind > LAW_COLUMN), depth + (kind != LAW_COLUMN)
    if least:
        raise ValueError("malformed law")


cdef class LawTable:
    cdef law_table table
    cdef const fcs_law_kernels* kernels
    cdef object kept

    def __cinit__(
        self,
        const double[:, ::1] inputs not None,
        const double[::1] target not None,
        const double[::1] weights not None,
        *,
        double softness,
        double belief,
        double column_nats,
        double vagueness,
        unsigned functions,
        const double[:, ::1] dimensions=None,
        const double[:, ::1] groups=None,
    ):
        columns, rows = inputs.shape[0], inputs.shape[1]
        if not (0 < columns <= LAW_MOST_COLUMNS and 0 < rows == len(target) == len(weights)):
            raise ValueError("the table's shapes do not agree")
        self.kept = inputs, target, weights, dimensions, groups
        self.kernels = fcs_laws_of(chosen_path())
        self.table.rows, self.table.columns = rows, columns
        self.table.inputs = &inputs[0, 0]
        self.table.target, self.table.weights = &target[0], &weights[0]
        self.table.softness, self.table.belief, self.table.vagueness = softness, belief, vagueness
        self.table.column_nats, self.table.functions = column_nats, functions
        if dimensions is not None:
            if (dimensions.shape[0], dimensions.shape[1]) != (columns + 1, LAW_MOST_DIMENSIONS):
                raise ValueError("each column and the target need their dimensions")
            self.table.dimensions = &dimensions[0, 0]
        if groups is not None and len(groups):
            if groups.shape[1] != columns:
                raise ValueError("a group has a power for each column")
            self.table.groups, self.table.group_count = &groups[0, 0], len(groups)

    cdef int take(self, given, law* l) except -1:
        nodes, l.error, l.nats, relative = given
        check_nodes(nodes, self.table.columns)
        l.count, l.relative = len(nodes), bool(relative)
        for i, (kind, depth, value, column, free) in enumerate(nodes):
            l.at[i] = law_node(value=value, column=column, kind=kind, depth=depth, free=free)
        return 0

    def search(
        self,
        *,
        int32_t rows,
        double softness,
        double belief,
        double free_nats,
        double most_nats,
        bint heeds_units,
        guide,
        bint denoised,
        starts,
        const double[::1] appeal not None,
        int64_t evaluations,
        int results,
        uint64_t key,
        const int32_t[::1] stop not None,
    ):
        cdef law first
        cdef law[ROOM] given, found
        cdef law_task task
        cdef int64_t spent
        cdef int count
        if rows < 1 or max(len(starts), results) > ROOM or len(appeal) != self.table.columns:
            raise ValueError("the task does not suit the table")
        for k, start in enumerate(starts):
            self.take(start, &given[k])
        task.guide = NULL
        if guide is not None:
            self.take(guide, &first)
            task.guide = &first
        task.rows, task.softness, task.belief, task.denoised = rows, softness, belief, denoised
        task.free_nats, task.most_nats, task.heeds_units = free_nats, most_nats, heeds_units
        task.starts, task.start_count, task.appeal = given, len(starts), &appeal[0]
        task.evaluations, task.key, task.stop = evaluations, key, &stop[0]
        with nogil:
            count = self.kernels.search(&self.table, &task, found, results, &spent)
        if count < 0:
            raise MemoryError
        return [as_tuple(&found[k]) for k in range(count)], spent

    def fit(self, given):
        cdef law l
        cdef int failed
        self.take(given, &l)
        arrays = np.empty(self.table.rows), np.empty(self.table.rows)
        cdef double[::1] values = arrays[0], residuals = arrays[1]
        with nogil:
            failed = self.kernels.fit(&self.table, &l, &values[0], &residuals[0])
        if failed:
            raise MemoryError
        return as_tuple(&l), *arrays

    def fit_from(self, given, const double[:, ::1] starts not None, double to_beat):
        cdef law[2] found
        cdef int64_t spent
        self.take(given, found)
        if starts.shape[1] != found[0].count:
            raise ValueError("a start has a value for each node")
        count = self.kernels.fit_from(
            &self.table, found, &starts[0, 0], len(starts), to_beat, &spent
        )
        if count < 0:
            raise MemoryError
        return [as_tuple(&found[k]) for k in range(count)], spent


cdef tuple as_tuple(const law* l):
    nodes = [
        (l.at[i].kind, l.at[i].depth, l.at[i].value, l.at[i].column, bool(l.at[i].free))
        for i in range(l.count)
    ]
    return tuple(nodes), l.error, l.nats, bool(l.relative)
