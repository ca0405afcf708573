/* Fits a law's free numbers by least squares. */
#ifndef FCS_LAWS_FIT_H
#define FCS_LAWS_FIT_H

#include "cholesky.h"
#include "marquardt.h"
#include "trace.h"

enum { MOST_FREE = 44, MOST_ROUND_NUMBERS = 400 };

typedef struct { double value, nats; } round_number;

/* J'J and J'r, for the derivatives J by the free numbers and the residuals r. */
typedef struct {
    int count, nodes[MOST_FREE];
    double matrix[MOST_FREE * MOST_FREE], gradient[MOST_FREE];
} normal_equations;

/* All that fitting and pricing a law need. */
typedef struct {
    trace trace;
    chunk jacobian[MOST_FREE], residuals;
    const law_table *table;
    const rows *rows;
    double free_nats; /* the price of a fitted number */
    round_number round[MOST_ROUND_NUMBERS];
    int round_count;
    int64_t spent;
} fitter;

static void trace_residuals(fitter *f, const law *l, int first) {
    const rows *r = f->rows;
    evaluate(l, r, first, &f->trace);
    const double *values = f->trace.total, *target = r->linked + first,
                 *weights = r->weights + first;
    if (is_soft(r)) EACH(f->residuals, (AT(target) - linked_value(r, AT(values))) * AT(weights));
    else EACH(f->residuals, (AT(target) - AT(values)) * AT(weights));
    f->spent += 1 + l->count / 16;
}

static double as_error(const rows *r, double squares) {
    return squares < INFINITY ? squares / r->count + r->least_error : INFINITY;
}

static double error_of(fitter *f, const law *l) {
    double squares = 0;
    for (int first = 0; first < f->rows->padded && squares < INFINITY; first += LAW_CHUNK) {
        trace_residuals(f, l, first);
        squares += dot(f->residuals, f->residuals, LAW_CHUNK);
    }
    return as_error(f->rows, squares);
}

/* Returns the error. Only the upper triangle is filled. `traced`: whether the trace is the law's.
 */
static double linearise(fitter *f, const law *l, normal_equations *e, int traced) {
    int n = 0;
    for (int i = 0; i < l->count && n < MOST_FREE; i++)
        if (l->at[i].free) e->nodes[n++] = i;
    e->count = n;
    memset(e->matrix, 0, n * n * sizeof(double));
    memset(e->gradient, 0, n * sizeof(double));
    double squares = 0;
    for (int first = 0; first < f->rows->padded; first += LAW_CHUNK) {
        if (!traced) trace_residuals(f, l, first);
        if (!((squares += dot(f->residuals, f->residuals, LAW_CHUNK)) < INFINITY)) break;
        differentiate(l, f->rows, first, &f->trace);
        for (int a = 0; a < n; a++)
            derivative(l, e->nodes[a], f->rows, first, &f->trace, f->jacobian[a]);
        add_dots(e->gradient, f->residuals, f->jacobian[0], n, LAW_CHUNK, LAW_CHUNK);
        for (int a = 0; a < n; a++)
            add_dots(e->matrix + a * n + a, f->jacobian[a], f->jacobian[a], n - a, LAW_CHUNK, LAW_CHUNK);
        f->spent += 1 + n * n / 96; /* so that evaluations keep pace with time */
    }
    return as_error(f->rows, squares);
}

/* Whether a term's logarithm is linear in the number of node k, which lies below it. */
static int scales_term(const law *l, int term, int k) {
    int levels = l->at[k].depth - l->at[term].depth;
    return levels == 1 || (levels == 2 && l->at[parent_of(l, k)].kind == LAW_EXP);
}

/* The a-th free number, a coefficient, after the steps. The steps of the term's powers multiply it
 * by about exp(drift), of which the linear model knows only 1 + drift. */
static double stepped_coefficient(const rows *r, const law *l, const normal_equations *e, int a,
                                  const double *steps) {
    int term = e->nodes[a], end = end_of(l, term), n = e->count;
    double value = l->at[term].value, drift = 0, centring = 0;
    for (int b = a + 1; b < n && e->nodes[b] < end; b++) {
        const law_node *below = &l->at[e->nodes[b]];
        if (!scales_term(l, term, e->nodes[b])) continue;
        if (below->kind == LAW_COLUMN) centring += steps[b] * r->centres[below->column];
        drift += steps[b] * e->matrix[a * n + b];
    }
    /* Under a link like the logarithm, a lone term's level is itself linear in its logarithm. */
    if (is_soft(r) && term == 0 && end == l->count && (drift || centring || n == 1))
        if (fabs(steps[a]) < 0.5 * fabs(value) || r->softness * r->softness < 0.01 * r->signal)
            return value * exp_of(steps[a] / value - centring);
    if (!drift) return (value + steps[a]) * (centring ? exp_of(-centring) : 1);
    drift /= e->matrix[a * n + a] * value;
    return (value + steps[a] + value * drift) * exp_of(-drift - centring);
}

/* Adds the steps to the free numbers, in the sense of `derivative`. */
static void take_step(const rows *r, law *l, const normal_equations *e, const double *steps) {
    for (int a = 0; a < e->count; a++) {
        law_node *n = &l->at[e->nodes[a]];
        n->value =
            n->kind == LAW_TERM ? stepped_coefficient(r, l, e, a, steps) : n->value + steps[a];
    }
}

/* Solves (J'J + damping diag(J'J)) steps = J'r, and returns the fall in squares that it promises.
 */
static double damped_steps(const normal_equations *e, double damping, double *steps) {
    double matrix[MOST_FREE * MOST_FREE], scratch[MOST_FREE], promise = 0;
    int n = e->count;
    memcpy(matrix, e->matrix, n * n * sizeof(double));
    memcpy(steps, e->gradient, n * sizeof(double));
    for (int a = 0; a < n; a++) matrix[a * n + a] *= 1 + damping;
    fcs_solve(matrix, steps, scratch, n, 1e-15);
    for (int a = 0; a < n; a++) promise += steps[a] * e->gradient[a];
    return promise;
}

#define FIRST_DAMPING 1e-5
#define LEAST_DAMPING 1e-14

typedef struct {
    fitter *f;
    law *l, before;
    double tolerance, steps[MOST_FREE];
    normal_equations e;
    int has_moved, is_traced; /* since `e` was made; whether the trace is that of the law */
    int projects;             /* whether the outer coefficients are solved for after each step */
} fitting;

static double propose_step(void *state, double damping) {
    fitting *s = state;
    const int count = s->f->rows->count, n = s->e.count;
    const double enough = s->tolerance * s->l->error;
    if (s->has_moved) linearise(s->f, s->l, &s->e, s->is_traced);
    s->f->spent += n * n * n / 4096, s->has_moved = 0;
    copy_law(&s->before, s->l);
    double promise = damped_steps(&s->e, damping, s->steps) / count;
    if (promise > enough || damping > FIRST_DAMPING) return promise;
    /* Damping hides what is left to gain along a narrow valley. */
    promise = damped_steps(&s->e, LEAST_DAMPING, s->steps) / count;
    return promise > 10 * enough ? damped_steps(&s->e, 1e-3 * damping, s->steps), promise : 0;
}

/* Golub and Pereyra's variable projection: one step for the outer coefficients alone. */
static void project_coefficients(fitter *f, law *l) {
    normal_equations e;
    double steps[MOST_FREE];
    law linear;
    copy_law(&linear, l);
    for (int i = 0; i < l->count; i++) linear.at[i].free &= !l->at[i].depth;
    if (!(linearise(f, &linear, &e, 0) < INFINITY)) return;
    damped_steps(&e, LEAST_DAMPING, steps);
    take_step(f->rows, l, &e, steps);
}

static double move_law(void *state, double share) {
    fitting *s = state;
    double steps[MOST_FREE];
    copy_law(s->l, &s->before);
    if (!(s->has_moved = share > 0)) return s->l->error;
    for (int a = 0; a < s->e.count; a++) steps[a] = share * s->steps[a];
    take_step(s->f->rows, s->l, &s->e, steps);
    if (s->projects) project_coefficients(s->f, s->l);
    return s->l->error = error_of(s->f, s->l);
}

/* Sets the law's error. It gives up after so many slow steps, or once one gains under `nats`. */
static double descend(fitter *f, law *l, int patience, double nats, int projects) {
    enum { MOST_STEPS = 60 };
    fitting s;
    s.f = f, s.l = l, s.tolerance = 2 * nats / f->rows->belief, s.projects = projects;
    s.has_moved = 0, s.is_traced = f->rows->padded == LAW_CHUNK;
    if (!((l->error = linearise(f, l, &s.e, 0)) < INFINITY) || !s.e.count) return l->error;
    const fcs_descent descent = {propose_step,  move_law,      s.tolerance, 0,
                                 FIRST_DAMPING, LEAST_DAMPING, MOST_STEPS,  patience};
    return fcs_descend(descent, &s, l->error);
}

static double fit(fitter *f, law *l, int patience) { return descend(f, l, patience, 0.02, 0); }

/* Fits far beyond what a choice needs, so that two forms of one law get the same values. */
static void converge(fitter *f, law *l) { descend(f, l, 40, 1e-6, 1); }

#endif
