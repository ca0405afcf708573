/* What a fitted model says of its own reliability: each row's prediction without that row, by one
 * Newton step (Rad and Maleki, JRSS B 2020), and the variances of its numbers. */
#ifndef FCS_TERMS_LEVERAGE_H
#define FCS_TERMS_LEVERAGE_H

#include "fit.h"

/* Of a row's own fit, the least that is put down to the other rows. */
#define LEAST_REMAINDER 1e-3
/* Classes are taken one by one, which counts a confusion of two of them nearly twice. */
#define SHARE_OF_A_CLASS 0.6

/* For one block, with S the covariance and x a row of the design: writes the dense part of S x to
 * `spread`, and x' S x to `variance`. */
static void spread_rows(const fcs_fitter *f, int first, int count, double *spread,
                        double *variance) {
    const int64_t n = f->rows.padded, items = f->items;
    FILL(variance, count, splat_f64(0.0));
    for (int a = 0; a < f->dense; a++) {
        const double *row = f->gram + a * items;
        for (int i = 0; i < count; i += 2 * SUM_LANES) {
            vf64 sums[2 * SUM_VECTORS] = {0};
            for (int b = 0; b < f->dense; b++)
                for (int v = 0; v < 2 * SUM_VECTORS; v++)
                    sums[v] += row[b] * load_f64(column(f, b) + first + i + v * F64_LANES);
            memcpy(spread + a * BLOCK + i, sums, sizeof sums);
        }
        FILL(variance, count, AT(variance) + AT(spread + a * BLOCK) * AT(column(f, a) + first));
    }
    for (int u = 0; u < f->use_count; u++)
        for (int i = 0; i < count; i++) {
            const double *x = f->columns + first + i, own = x[(f->dense + u) * n];
            const double *row = f->gram + (f->uses[u].item + f->uses[u].slots[first + i]) * items;
            double sum = 0;
            for (int a = 0; a < f->dense; a++) {
                spread[a * BLOCK + i] += row[a] * own;
                sum += row[a] * x[a * n];
            }
            sum += sum;
            for (int v = 0; v < f->use_count; v++)
                sum += row[f->uses[v].item + f->uses[v].slots[first + i]] * x[(f->dense + v) * n];
            variance[i] += own * sum;
        }
}

static void leave_out(fcs_fitter *f, int output) {
    fcs_model *m = &f->model;
    const int n = f->rows.padded;
    const double share = f->rows.outputs > 1 ? SHARE_OF_A_CLASS : 1;
    double *spread = f->spare, variance[BLOCK], pull[BLOCK], sum;
    for (int first = 0; first < n; first += BLOCK) {
        const int count = n - first < BLOCK ? n - first : BLOCK;
        const int64_t at = (int64_t)output * n + first;
        spread_rows(f, first, count, spread, variance);
        FILL(pull, count,
             AT(m->slope + at) /
                 max_f64(1.0 - AT(m->curvature + at) * AT(variance), splat_f64(LEAST_REMAINDER)));
        FILL(m->left_out + at, count, AT(m->eta + at) + share * AT(variance) * AT(pull));
        for (int a = 0; a < f->dense; a++) {
            SUM(sum, count,
                (AT(spread + a * BLOCK) * AT(pull)) * (AT(spread + a * BLOCK) * AT(pull)));
            m->sandwiches[a] += sum;
        }
    }
}

/* A table's size less one, less the trace of its penalty's Hessian times its covariance. */
static double freedom_of(const fcs_fitter *f, const table_use *u) {
    const double *corner = f->gram + u->item * (f->items + 1);
    double trace = 0;
    for (int a = 0; a < u->size; a++)
        for (int b = 0; b < u->size; b++)
            trace += corner[a * f->items + b] * ((a == b) - 1.0 / u->size);
    return u->size - 1 - f->model.table_ridges[u->table] * trace;
}

static void assess(fcs_fitter *f) {
    fcs_model *m = &f->model;
    for (int c = 0; c < f->rows.outputs; c++) {
        fill_covariance(f, c, f->dense);
        leave_out(f, c);
        for (int a = 0; a < f->dense; a++) m->variances[a] += f->gram[a * (f->items + 1)];
    }
    for (int j = 1; j < f->linear; j++) {
        const double *z = column(f, j);
        SUM(m->kurtoses[j], has_table(f, j) ? 0 : f->rows.padded,
            AT(f->rows.weights) * (AT(z) * AT(z)) * (AT(z) * AT(z)));
        m->kurtoses[j] /= f->mass;
    }
    for (const table_use *u = f->uses; u < f->uses + f->use_count; u++)
        m->table_freedoms[u->table] = freedom_of(f, u);
    m->left_out_loss =
        total_loss(f, m->left_out, f->spare, of_output(f, f->spare, f->rows.outputs));
}

#endif
