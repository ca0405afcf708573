/* The design matrix of a model, linearised in its free numbers and tables, and its sums.
 *
 * Its dense columns are the ones, the formulas, and the derivatives by the free numbers. Then each
 * use of a table has a sparse column for every category: the derivative by that use, in the rows of
 * the category. An "item" is any of these columns. */
#ifndef FCS_TERMS_DESIGN_H
#define FCS_TERMS_DESIGN_H

#include <stdlib.h>

#include "arena.h"
#include "cholesky.h"
#include "formulas.h"
#include "losses.h"

/* The share of a column's squares that the columns before it have to leave. */
#define LEAST_PIVOT 1e-13
#define LEAST_DERIVATIVE 1e-22
/* This share of a table's ridge lies on its mean, which the intercept may duplicate. */
#define MEAN_RIDGE 1e-6

typedef struct {
    int32_t formula, table, size;
    int32_t item; /* its first */
    const uint8_t *slots;
} table_use;

struct fcs_fitter {
    tape tape;
    fcs_rows rows;
    double mass;
    node nodes[FCS_MOST_NODES]; /* of a formula that is no part of the model */

    fcs_model model;
    fcs_arena arena; /* what is small, and lasts as long as the model */
    formula *formulas;
    table_use *uses;
    int32_t *owners; /* the formula of each dense column */
    int32_t linear, dense, use_count, items;
    double *gram, *scratch;
    int32_t has_gram; /* whether `gram` is that of the one output's curvatures */

    /* Kept from model to model, since fresh pages cost more than a fit. */
    double *columns, *spare;
    size_t columns_room, spare_room;
};

INLINE double *column(const fcs_fitter *f, int j) {
    return f->columns + (int64_t)j * f->rows.padded;
}
INLINE double *of_output(const fcs_fitter *f, double *by_row, int c) {
    return by_row + (int64_t)c * f->rows.padded;
}
INLINE double *coefficients(const fcs_fitter *f, int c) {
    return f->model.coefficients + c * f->linear;
}
INLINE int is_as_given(const fcs_fitter *f) { return f->model.is_linear != NULL; }
/* Formula k has column k + 1. */
INLINE int has_table(const fcs_fitter *f, int j) {
    return j && j < f->linear && f->formulas[j - 1].levels;
}

static int reserve(double **memory, size_t *room, size_t count) {
    if (count <= *room) return 1;
    free(*memory);
    count = (count + count / 2 + SUM_LANES) / SUM_LANES * SUM_LANES;
    *memory = aligned_alloc(FCS_ALIGNMENT, count * sizeof(double));
    *room = *memory ? count : 0;
    return *memory != NULL;
}

static int lay_out(fcs_fitter *f) {
    const fcs_model *m = &f->model;
    const fcs_rows *r = &f->rows;
    const uint64_t *at = m->programs, *end = at + m->length;
    fcs_release(&f->arena);
    f->arena.failed = f->use_count = f->has_gram = 0;
    node *nodes = FCS_NEW(&f->arena, node, m->length + 1);
    f->formulas = FCS_NEW(&f->arena, formula, m->formulas);
    f->uses = FCS_NEW(&f->arena, table_use, m->length);
    f->owners = FCS_NEW(&f->arena, int32_t, m->length + 1);
    if (f->arena.failed) return FCS_NO_MEMORY;
    f->dense = f->linear = 1 + m->formulas;
    for (int k = 0; k < m->formulas; nodes += f->formulas[k++].count) {
        f->formulas[k].nodes = nodes;
        if (!parse(r, &at, end, f->formulas + k) || f->formulas[k].numbers > f->formulas[k].count)
            return FCS_MALFORMED;
        for (int j = 0; j < f->formulas[k].numbers; j++) f->owners[f->dense++] = k;
    }
    if (at != end || f->dense != f->linear + m->numbers) return FCS_MALFORMED;
    f->items = f->dense;
    for (int k = 0; k < m->formulas; k++)
        for (const node *n = f->formulas[k].nodes; n < f->formulas[k].nodes + f->formulas[k].count;
             n++) {
            if (n->kind != LEVEL) continue;
            const int size = r->table_starts[n->index + 1] - r->table_starts[n->index];
            f->uses[f->use_count++] =
                (table_use){k, n->index, size, f->items, r->bins + (int64_t)n->index * r->padded};
            f->items += size;
        }
    f->gram = FCS_NEW(&f->arena, double, (size_t)f->items * f->items);
    f->scratch = FCS_NEW(&f->arena, double, (size_t)f->items *(r->outputs + 2 * FCS_MOST_ADDED));
    const size_t padded = r->padded;
    const int fits = reserve(&f->columns, &f->columns_room, (f->dense + f->use_count) * padded) &&
                     reserve(&f->spare, &f->spare_room,
                             (2 * r->outputs + FCS_MOST_ADDED + 1) * padded + f->dense * BLOCK);
    return fits && !f->arena.failed ? FCS_FITTED : FCS_NO_MEMORY;
}

/* Writes the columns of every formula, or only of those that can change. Returns whether they are
 * finite. A derivative is that of the z-score, so that a step in a power leaves the scale alone. */
static int fill_columns(fcs_fitter *f, int every) {
    const fcs_rows *r = &f->rows;
    fcs_model *m = &f->model;
    const int n = r->padded;
    for (int k = 0, number = f->linear, use = f->dense; k < m->formulas; k++) {
        const formula *one = f->formulas + k;
        double *x = column(f, k + 1), size;
        if (!every && !one->nodes->varies) continue;
        evaluate(r, one, m->levels, &f->tape, x, column(f, number), column(f, use));
        const int is_plain = one->levels || is_as_given(f);
        SUM(size, is_plain ? n : 0, abs_f64(AT(x)));
        const z_scoring z = is_plain ? (z_scoring){size * 0, 1} : z_score(r, f->mass, x);
        if (!(fabs(z.centre) <= DBL_MAX)) return 0;
        m->centres[k + 1] = z.centre;
        m->scales[k + 1] = z.scale;
        for (int j = 0; j < one->numbers && !is_plain; j++) {
            double *d = column(f, number + j), mean, along;
            SUM(mean, n, AT(r->weights) * AT(d));
            SUM(along, n, AT(r->weights) * AT(d) * AT(x));
            const double before = dot(d, d, n);
            FILL(d, n, AT(d) - mean / f->mass - along / f->mass * AT(x));
            /* A number that only shifts or scales its formula leaves nothing but rounding. */
            const double scale = dot(d, d, n) < LEAST_DERIVATIVE * before ? 0 : z.scale;
            FILL(d, n, AT(d) * scale);
        }
        number += one->numbers;
        use += one->levels;
    }
    return 1;
}

/* to[i] = the sum over rows of `values` times item i, for the first `dense` columns and the tables.
 */
static void project(const fcs_fitter *f, const double *values, int dense, double *to) {
    const int n = f->rows.padded;
    memset(to, 0, f->items * sizeof *to);
    add_dots(to, values, f->columns, dense, n, n);
    for (int u = 0; u < f->use_count; u++) {
        const double *by_use = column(f, f->dense + u);
        const uint8_t *slots = f->uses[u].slots;
        double *own = to + f->uses[u].item;
        for (int i = 0; i < f->rows.count; i++) own[slots[i]] += values[i] * by_use[i];
    }
}

/* Adds one block's part of the rows of `gram` that belong to tables. */
static void add_sparse_rows(fcs_fitter *f, const double *weights, int first, int count) {
    const int64_t n = f->rows.padded, items = f->items;
    for (int u = 0; u < f->use_count; u++)
        for (int i = first; i < first + count; i++) {
            const double factor = weights[i] * column(f, f->dense + u)[i], *x = f->columns + i;
            double *restrict row = f->gram + (f->uses[u].item + f->uses[u].slots[i]) * items;
            for (int a = 0; a < f->dense; a++) row[a] += factor * x[a * n];
            for (int v = 0; v <= u; v++)
                row[f->uses[v].item + f->uses[v].slots[i]] += factor * x[(f->dense + v) * n];
        }
}

/* gram[a][b] = the sum over rows of weight times item a times item b. */
static void fill_gram(fcs_fitter *f, const double *weights) {
    const int64_t n = f->rows.padded, items = f->items;
    double weighted[BLOCK];
    memset(f->gram, 0, items * items * sizeof(double));
    for (int first = 0; first < n; first += BLOCK) {
        const int count = n - first < BLOCK ? (int)n - first : BLOCK;
        for (int a = 0; a < f->dense; a++) {
            FILL(weighted, count, AT(weights + first) * AT(column(f, a) + first));
            add_dots(f->gram + a * items, weighted, f->columns + first, a + 1, count, n);
        }
        add_sparse_rows(f, weights, first, count);
    }
    for (int a = 0; a < items; a++)
        for (int b = 0; b < a; b++) f->gram[b * items + a] = f->gram[a * items + b];
}

/* Adds the Hessian of a table's penalty: ridge / 2 times the squares of its deviations. */
static void add_table_ridge(double *corner, int64_t stride, int size, double ridge) {
    for (int a = 0; a < size; a++)
        for (int b = 0; b < size; b++)
            corner[a * stride + b] += ridge * ((a == b) - (1 - MEAN_RIDGE) / size);
}

/* Turns `gram` into the covariance of one output's items, at a dispersion of 1. Only the first
 * `dense` columns and the tables take part, and the others get 0. */
static void fill_covariance(fcs_fitter *f, int output, int dense) {
    const fcs_model *m = &f->model;
    const int64_t items = f->items;
    if (!f->has_gram) fill_gram(f, of_output(f, m->curvature, output));
    f->has_gram = 0;
    for (int a = 1; a < f->dense; a++) {
        if (a < f->linear) f->gram[a * items + a] += m->ridges[a - 1];
        if (a >= dense || has_table(f, a))
            for (int b = 0; b < items; b++) f->gram[a * items + b] = f->gram[b * items + a] = 0;
    }
    for (const table_use *u = f->uses; u < f->uses + f->use_count; u++)
        add_table_ridge(f->gram + u->item * (items + 1), items, u->size, m->table_ridges[u->table]);
    fcs_invert(f->gram, f->scratch, f->items, LEAST_PIVOT);
}

#endif
