/* Rows to fit on, and the link through which a law's values meet their target. */
#ifndef FCS_LAWS_ROWS_H
#define FCS_LAWS_ROWS_H

#include "arena.h"
#include "chunks.h"
#include "tree.h"

/* A residual is weight (link(target) - link(value)), where link(y) = stretch asinh(y / softness)
 * is like y for small values and like log y for large ones. An infinite softness leaves y alone.
 * The stretch gives the link a geometric mean slope of 1, so the errors of all links compare as
 * likelihoods do (Carroll and Ruppert's transform-both-sides, 1984). */
typedef struct {
    int count, padded, columns; /* padding repeats the first row, with a weight of 0 */
    double *inputs, *inverses, *logs, *target, *weights;
    double *linked; /* the target */
    double softness, stretch;
    double centres[LAW_MOST_COLUMNS]; /* the mean logarithms */
    uint32_t unsigned_columns;        /* those that take any power */
    uint32_t nonzero_columns;
    double signal;      /* the error that a relative change of 1 would make */
    double least_error; /* is added to every error, since less than it means nothing */
    double belief;      /* how many rows an error counts for */
} rows;

#define ROUNDING 1e-23 /* of the signal */

static inline int has(uint32_t set, int member) { return set >> member & 1; }
static inline int is_soft(const rows *r) { return r->softness < INFINITY; }

static inline uint32_t positive_columns(const rows *r) {
    return r->unsigned_columns & r->nonzero_columns;
}

static inline const double *column_at(const rows *r, const double *table, int column) {
    return table + (size_t)column * r->padded;
}

INLINE vf64 linked_value(const rows *r, vf64 y) {
    vf64 z = y * (1 / r->softness);
    return with_sign_of(r->stretch * protected_log_f64(abs_f64(z) + sqrt_f64(z * z + 1.0)), y);
}

INLINE vf64 link_slope(const rows *r, vf64 y) {
    return is_soft(r) ? r->stretch / sqrt_f64(y * y + r->softness * r->softness) : splat_f64(1.0);
}

/* Returns whether there was memory. */
static int link_rows(rows *r, double softness, fcs_arena *arena) {
    if (!(r->linked = FCS_NEW(arena, double, r->padded))) return 0;
    double sum = 0, *scratch = r->linked;
    r->softness = softness, r->stretch = 1;
    LANES(k, r->padded) store_f64(scratch + k, protected_log_f64(link_slope(r, AT(r->target))));
    for (int i = 0; i < r->count; i++) sum += scratch[i];
    r->stretch = exp_of(-sum / r->count);
    LANES(k, r->padded)
        store_f64(scratch + k, AT(r->weights) * AT(r->target) * link_slope(r, AT(r->target)));
    r->signal = dot(scratch, scratch, r->padded) / r->count;
    r->least_error = ROUNDING * r->signal + DBL_MIN;
    LANES(k, r->padded)
        store_f64(r->linked + k, is_soft(r) ? linked_value(r, AT(r->target)) : AT(r->target));
    return 1;
}

static void find_signs(rows *r) {
    r->unsigned_columns = r->nonzero_columns = 0;
    for (int j = 0; j < r->columns; j++) {
        const double *x = column_at(r, r->inputs, j), *logs = column_at(r, r->logs, j);
        int negative = 0, indicator = 1, nonzero = 0;
        double sum = 0;
        for (int i = 0; i < r->count; i++) {
            negative |= x[i] < 0, indicator &= x[i] == 0 || x[i] == 1;
            if (x[i]) sum += logs[i], nonzero++;
        }
        r->unsigned_columns |= (uint32_t)(!negative && !indicator) << j;
        r->nonzero_columns |= (uint32_t)(nonzero == r->count) << j;
        r->centres[j] = nonzero ? sum / nonzero : 0;
    }
}

/* Takes the rows of a sample, or all if that is NULL. Returns whether there was memory. */
static int take_rows(rows *r, const law_table *table, const int32_t *sample, int count,
                     fcs_arena *arena) {
    r->count = count, r->columns = table->columns, r->belief = table->belief;
    r->padded = (count + LAW_CHUNK - 1) / LAW_CHUNK * LAW_CHUNK;
    size_t cells = (size_t)r->padded * r->columns;
    if (!(r->inputs = FCS_NEW(arena, double, 3 * cells + 2 * (size_t)r->padded))) return 0;
    r->inverses = r->inputs + cells, r->logs = r->inverses + cells;
    r->target = r->logs + cells, r->weights = r->target + r->padded;
    for (int i = 0; i < r->padded; i++) {
        size_t row = i < count ? i : 0;
        if (sample) row = sample[row];
        for (size_t j = 0; j < (size_t)r->columns; j++)
            r->inputs[j * r->padded + i] = table->inputs[j * table->rows + row];
        r->target[i] = table->target[row], r->weights[i] = i < count ? table->weights[row] : 0;
    }
    for (size_t k = 0; k < cells; k += F64_LANES) {
        store_f64(r->inverses + k, 1.0 / off_zero(AT(r->inputs)));
        store_f64(r->logs + k, protected_log_f64(off_zero(AT(r->inputs))));
    }
    find_signs(r);
    return 1;
}

#endif
