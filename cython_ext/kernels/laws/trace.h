/* A law's values and derivatives on one chunk of rows. */
#ifndef FCS_LAWS_TRACE_H
#define FCS_LAWS_TRACE_H

#include "rows.h"

typedef struct {
    chunk value[LAW_MOST_NODES];
    chunk base[LAW_MOST_NODES]; /* a term without its coefficient, a function without its power */
    chunk argument[LAW_MOST_NODES]; /* of a function */
    /* Derivatives of the weighted, linked law: by a term's logarithm, or a function's argument. */
    chunk slope[LAW_MOST_NODES];
    chunk total, total_slope;
} trace;

INLINE vf64 function_of(int kind, vf64 x) {
    switch (kind) {
    case LAW_EXP: return exp_f64(x);
    case LAW_LOG: return log_f64(x);
    case LAW_SIN: return sine_f64(x, 0);
    case LAW_COS: return sine_f64(x, 1);
    case LAW_TANH: return tanh_f64(x);
    case LAW_ASIN: return asin_f64(x);
    default: return x;
    }
}

/* f'(x) / f(x). */
INLINE vf64 log_derivative(int kind, vf64 x, vf64 f) {
    switch (kind) {
    case LAW_EXP: return splat_f64(1.0);
    case LAW_LOG: return 1.0 / (x * f);
    case LAW_SIN: return sine_f64(x, 1) / f;
    case LAW_COS: return -sine_f64(x, 0) / f;
    case LAW_TANH: return 1.0 / f - f;
    case LAW_ASIN: return 1.0 / (f * sqrt_f64(off_zero(1.0 - x * x)));
    default: return 1.0 / f;
    }
}

static void raise_chunk(double *restrict to, const double *restrict base, double power) {
    double size = fabs(power);
    if (size == 1) EACH(to, AT(base));
    else if (size == 2) EACH(to, AT(base) * AT(base));
    else if (size == 3) EACH(to, AT(base) * AT(base) * AT(base));
    else if (size == 1.5) EACH(to, AT(base) * sqrt_f64(AT(base)));
    else if (size == 0.5) EACH(to, sqrt_f64(AT(base)));
    else EACH(to, pow_f64(AT(base), splat_f64(size)));
    if (power < 0) EACH(to, 1.0 / AT(to));
}

static void evaluate_term(const law *l, int term, const rows *r, int first, trace *t) {
    enum { MOST_MULTIPLICATIONS = 4 };
    double *product = t->base[term], *exponent = t->argument[term];
    int logs = 0;
    EACH(product, splat_f64(1.0));
    FOR_CHILDREN(l, term, c) {
        double power = l->at[c].value;
        int j = l->at[c].column;
        if (is_function(&l->at[c])) {
            EACH(product, AT(product) * AT(t->value[c]));
        } else if (is_integer(power) && fabs(power) <= MOST_MULTIPLICATIONS) {
            const double *x = column_at(r, power < 0 ? r->inverses : r->inputs, j) + first;
            for (int times = (int)fabs(power); times--;) EACH(product, AT(product) * AT(x));
        } else if (has(r->unsigned_columns, j)) {
            const double *x = column_at(r, r->logs, j) + first;
            if (logs++) EACH(exponent, AT(exponent) + power * AT(x));
            else EACH(exponent, power * AT(x));
        } else {
            raise_chunk(t->value[c], column_at(r, r->inputs, j) + first, power);
            EACH(product, AT(product) * AT(t->value[c]));
        }
    }
    if (logs) EACH(product, AT(product) * exp_f64(AT(exponent)));
    double coefficient = l->at[term].value;
    EACH(t->value[term], coefficient * AT(product));
}

static void add_terms(const law *l, int owner, const trace *t, double *sum) {
    EACH(sum, splat_f64(0.0));
    FOR_CHILDREN(l, owner, c) EACH(sum, AT(sum) + AT(t->value[c]));
}

/* Fills all of the trace but the slopes, for the chunk that starts at row `first`. */
static void evaluate(const law *l, const rows *r, int first, trace *t) {
    for (int i = l->count - 1; i >= 0; i--) {
        int kind = l->at[i].kind;
        if (kind == LAW_TERM) evaluate_term(l, i, r, first, t);
        if (kind < LAW_BRACKET) continue;
        add_terms(l, i, t, t->argument[i]);
        EACH(t->base[i], off_zero(function_of(kind, AT(t->argument[i]))));
        raise_chunk(t->value[i], t->base[i], l->at[i].value);
    }
    add_terms(l, ROOT, t, t->total);
}

static inline const double *slope_of(const trace *t, int i) {
    return i == ROOT ? t->total_slope : t->slope[i];
}

/* Fills the slopes, by the chain rule from the root down. */
static void differentiate(const law *l, const rows *r, int first, trace *t) {
    EACH(t->total_slope, AT(r->weights + first) * link_slope(r, AT(t->total)));
    for (int i = 0; i < l->count; i++) {
        int kind = l->at[i].kind;
        if (kind == LAW_COLUMN) continue;
        const double *above = slope_of(t, parent_of(l, i));
        double power = l->at[i].value;
        if (kind == LAW_TERM) EACH(t->slope[i], AT(above) * AT(t->value[i]));
        else
            EACH(t->slope[i],
                 AT(above) * power * log_derivative(kind, AT(t->argument[i]), AT(t->base[i])));
    }
}

/* The weighted law's derivative by node i's number. Under a free coefficient, a column counts as
 * divided by its geometric mean, which keeps the two apart. */
static void derivative(const law *l, int i, const rows *r, int first, const trace *t, double *to) {
    int parent = parent_of(l, i), j = l->at[i].column;
    const double *above = slope_of(t, parent);
    if (l->at[i].kind == LAW_TERM) {
        EACH(to, AT(above) * AT(t->base[i]));
    } else if (l->at[i].kind == LAW_COLUMN) {
        const double *logs = column_at(r, r->logs, j) + first;
        double centre = l->at[parent].free ? r->centres[j] : 0;
        EACH(to, AT(above) * (AT(logs) - centre));
    } else {
        EACH(to, AT(above) * protected_log_f64(AT(t->base[i])));
    }
}

#endif
