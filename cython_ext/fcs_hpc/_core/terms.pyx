"""Fits models of terms, and scores changes to them. kernels/terms.h has the contract."""

import numpy as np

from fcs_hpc._core.paths import chosen_path

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cdef extern from "logarithm.h" nogil:
    double fcs_log(double)

cdef extern from "cholesky.h" nogil:
    void fcs_invert(double*, double*, int, double)

cdef extern from "terms.h" nogil:
    """
    #define FCS_LOSS_NAME(name) #name " "
    #define FCS_LOSS_NAMES FCS_FOR_EACH_LOSS(FCS_LOSS_NAME)
    """
    const char* FCS_LOSS_NAMES
    const uint64_t FCS_FREE_TAG
    enum: FCS_NEXT_FACTOR, FCS_MOST_BINS, FCS_MOST_GRADES, FCS_SHAPES
    enum: FCS_FITTED, FCS_MALFORMED, FCS_NO_MEMORY
    ctypedef struct fcs_rows:
        int32_t count, padded, columns, tables, outputs, loss
        double option
        const double* inputs
        const double* target
        const double* weights
        const uint8_t* bins
        const int32_t* table_starts
        const int32_t* order
    ctypedef struct fcs_model:
        const uint64_t* programs
        int64_t length
        int32_t formulas, numbers, most_steps
        const double* ridges
        const double* table_ridges
        double tolerance, negligible, loss, left_out_loss
        double* levels
        double* eta
        double* coefficients
        double* centres
        double* scales
        double* values
        double* slope
        double* curvature
        double* left_out
        double* variances
        double* sandwiches
        double* kurtoses
        double* table_freedoms
        const uint8_t* is_linear
        double* information
    ctypedef struct fcs_fitter
    ctypedef struct fcs_term_kernels:
        fcs_fitter* (*create)(const fcs_rows*) noexcept nogil
        void (*destroy)(fcs_fitter*) noexcept nogil
        int (*fit)(fcs_fitter*, fcs_model*) noexcept nogil
        int (*evaluate)(
            fcs_fitter*, const uint64_t*, int64_t, int, const double*, double*
        ) noexcept nogil
        void (*losses)(const fcs_rows*, const double*, double*, double*, double*) noexcept nogil
        int (*gains)(
            fcs_fitter*, const uint64_t*, int64_t, const int32_t*, int, double, double*, double*
        ) noexcept nogil
        int (*screen)(
            fcs_fitter*, const uint64_t*, int64_t, int, int, double, const int32_t*, int,
            const double*,
            double*, uint8_t*,
        ) noexcept nogil
    const fcs_term_kernels* fcs_terms_of(int)

LOSSES = tuple(FCS_LOSS_NAMES.decode().split())
FREE_TAG, NEXT_FACTOR, MOST_BINS = FCS_FREE_TAG, FCS_NEXT_FACTOR, FCS_MOST_BINS
ROW_MULTIPLE = 16


def log(double x):
    return fcs_log(x)


cdef double* data(double[::1] array):
    return &array[0]


def inverse(const double[:, :] matrix not None):
    found = np.array(matrix, order="C").reshape(len(matrix), len(matrix))
    scratch = np.empty(len(found))
    fcs_invert(data(found.ravel()), data(scratch), len(found), 0)
    return found


cdef int check(int status) except -1:
    if status == FCS_NO_MEMORY:
        raise MemoryError
    if status == FCS_MALFORMED:
        raise ValueError("malformed formula")
    return status


cdef class Solution:
    cdef readonly double loss, left_out_loss
    cdef readonly object eta, slope, curvature, left_out, levels, table_freedoms
    cdef readonly object coefficients, centres, scales, values, variances, sandwiches, kurtoses
    cdef readonly object information
    cdef object given


cdef class Fitter:
    cdef fcs_rows rows
    cdef fcs_fitter* state
    cdef const fcs_term_kernels* kernels
    cdef const double[:, ::1] centres
    cdef const int32_t[::1] order
    cdef object kept
    cdef Solution last

    def __cinit__(
        self,
        const double[:, ::1] inputs not None,
        const double[::1] target not None,
        const double[::1] weights not None,
        const uint8_t[:, ::1] bins not None,
        const double[:, ::1] centres not None,
        const int32_t[::1] table_starts not None,
        *,
        int count,
        str loss,
        int outputs,
        double option,
    ):
        cdef Py_ssize_t padded = inputs.shape[1], tables = table_starts.shape[0] - 1
        by_row = {padded, target.shape[0], weights.shape[0], bins.shape[1]}
        if len(by_row) > 1 or padded % ROW_MULTIPLE or not 0 < count <= padded:
            raise ValueError("the rows' shapes do not agree")
        if (centres.shape[0], centres.shape[1]) != (bins.shape[0], MOST_BINS):
            raise ValueError("each binned column needs its centres")
        sizes, highest = np.diff(table_starts), np.asarray(bins).max(axis=1, initial=0)
        if not 0 <= tables <= bins.shape[0] or table_starts[0] or (highest[:tables] >= sizes).any():
            raise ValueError("a category lies outside its table")
        if (highest >= np.isfinite(centres).sum(axis=1)).any():
            raise ValueError("a row's bin has no centre")
        if highest.max(initial=0) >= MOST_BINS or (outputs > 1) != (loss == "multinomial"):
            raise ValueError("there are too many bins or outputs")
        self.kept, self.centres = (inputs, target, weights, bins, table_starts), centres
        self.rows = fcs_rows(
            count, padded, inputs.shape[0], tables, outputs, LOSSES.index(loss), option,
            &inputs[0, 0], &target[0], &weights[0], &bins[0, 0], &table_starts[0], NULL,
        )
        if loss == "ordinal" and len(set(np.asarray(target).tolist())) > FCS_MOST_GRADES:
            raise ValueError("there are too many grades")
        if loss in ("cox", "ordinal"):
            self.order = np.argsort(target[:count], kind="stable").astype(np.int32)
            self.rows.order = &self.order[0]
        self.kernels = fcs_terms_of(chosen_path())
        self.state = self.kernels.create(&self.rows)
        if not self.state:
            raise MemoryError

    def __dealloc__(self):
        if self.state:
            self.kernels.destroy(self.state)

    def fit(
        self,
        bytes programs not None,
        int numbers,
        const double[::1] ridges not None,
        levels,
        const double[::1] table_ridges not None,
        eta,
        double tolerance,
        double negligible,
        int most_steps,
        bytes is_linear=None,
    ):
        cdef Solution s = Solution()
        cdef fcs_model m
        cdef int status, linear = ridges.shape[0] + 1, tables = self.rows.tables
        shape = self.rows.outputs, self.rows.padded
        if eta.shape != shape or table_ridges.shape[0] != tables or numbers < 0:
            raise ValueError("the model does not suit the rows")
        s.given, s.levels, s.eta = (programs, ridges, table_ridges), self.copied(levels), eta.copy()
        s.slope, s.curvature, s.left_out = np.empty((3, *shape))
        s.coefficients, s.values = np.zeros((shape[0], linear)), np.zeros(numbers)
        s.centres, s.scales, s.kurtoses = np.zeros((3, linear))
        s.variances, s.sandwiches = np.zeros((2, linear + numbers))
        s.table_freedoms = np.zeros(tables)
        m = fcs_model(
            <const uint64_t*><const char*>programs, len(programs) // 8, linear - 1, numbers,
            most_steps, &ridges[0], &table_ridges[0], tolerance, negligible, 0, 0, data(s.levels),
            data(s.eta.ravel()), data(s.coefficients.ravel()), data(s.centres), data(s.scales),
            data(s.values), data(s.slope.ravel()), data(s.curvature.ravel()),
            data(s.left_out.ravel()), data(s.variances), data(s.sandwiches), data(s.kurtoses),
            data(s.table_freedoms), NULL, NULL,
        )
        if is_linear is not None:
            if len(is_linear) != numbers + tables or (linear, shape[0]) != (2, 1):
                raise ValueError("the model is not one whole formula")
            s.information = np.zeros((linear + numbers + len(s.levels),) * 2)
            m.is_linear, m.information = is_linear, data(s.information.ravel())
        self.last = None
        with nogil:
            status = self.kernels.fit(self.state, &m)
        if check(status) == FCS_FITTED:
            s.loss, s.left_out_loss, self.last = m.loss, m.left_out_loss, s
        return self.last

    cdef copied(self, levels):
        if levels.shape != (self.rows.table_starts[self.rows.tables],):
            raise ValueError("the levels do not suit the tables")
        return levels.copy()

    def values(self, bytes programs not None, int count, levels):
        levels, found = self.copied(levels), np.empty((count, self.rows.padded))
        cdef const uint64_t* symbols = <const uint64_t*><const char*>programs
        cdef double* to = data(found.ravel())
        cdef int64_t length = len(programs) // 8
        check(self.kernels.evaluate(self.state, symbols, length, count, data(levels), to))
        return found

    def losses(self, const double[:, ::1] eta not None):
        if (eta.shape[0], eta.shape[1]) != (self.rows.outputs, self.rows.padded):
            raise ValueError("the predictors do not suit the rows")
        slope, curvature = np.empty((2, eta.size))
        found = np.empty(self.rows.padded)
        self.kernels.losses(&self.rows, &eta[0, 0], data(slope), data(curvature), data(found))
        return found

    def gains(self, bytes programs not None, const int32_t[::1] sizes not None, double ridge):
        if self.last is None:
            raise ValueError("there is no fit")
        found = np.zeros((sizes.shape[0], len(self.last.centres)))
        cdef const uint64_t* symbols = <const uint64_t*><const char*>programs
        cdef int64_t length = len(programs) // 8
        doubts = np.zeros((sizes.shape[0], 3))
        cdef double* to = data(found.ravel())
        cdef double* sums = data(doubts.ravel())
        cdef int status, groups = sizes.shape[0]
        with nogil:
            status = self.kernels.gains(
                self.state, symbols, length, &sizes[0], groups, ridge, to, sums
            )
        check(status)
        return found, doubts

    def screen(
        self, bytes parents not None, int count, int output, double observed,
        const int32_t[::1] columns not None,
    ):
        chosen = np.asarray(columns)
        if self.last is None or not 0 <= output < self.rows.outputs:
            raise ValueError("there is no such fit")
        if chosen.min(initial=0) < 0 or chosen.max(initial=-1) >= self.centres.shape[0]:
            raise ValueError("there is no such column")
        shape = count, columns.shape[0], FCS_SHAPES
        gains, places = np.zeros(shape), np.zeros(shape, np.uint8)
        cdef const uint64_t* symbols = <const uint64_t*><const char*>parents
        cdef int64_t length = len(parents) // 8
        cdef double* to = data(gains.ravel())
        cdef uint8_t[::1] at = places.ravel()
        cdef int status
        with nogil:
            status = self.kernels.screen(
                self.state, symbols, length, count, output, observed, &columns[0], columns.shape[0],
                &self.centres[0, 0], to, &at[0],
            )
        check(status)
        return gains, places
