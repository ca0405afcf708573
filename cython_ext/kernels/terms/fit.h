/* Fits all numbers of a model at once, on its penalised loss.
 *
 * The parameters are each output's coefficients, then the free numbers, then the tables in use. */
#ifndef FCS_TERMS_FIT_H
#define FCS_TERMS_FIT_H

#include "design.h"
#include "marquardt.h"

/* Far from the optimum the curvature says little, so a step adds at most this to the largest
 * coefficient's size. */
#define LONGEST_STEP 4.0
/* Marquardt's damping of the free numbers, as a share of their diagonal. */
#define LEAST_DAMPING 1e-9
/* Two classes that share less of their curvature than this are left out of each other's steps. */
#define LEAST_OVERLAP 0.03

typedef struct {
    int32_t count, first_number;
    int32_t *table_places; /* each table's first parameter, or 0 if it is not in use */
    int32_t *places;       /* for two outputs in turn, each item's parameter */
    double *factors;       /* and the derivative of the linear predictor by that, over the item */
    uint8_t *is_curved;    /* whether a parameter is damped, and held while others are solved for */
    double *theta, *before, *lower, *upper, *step, *linear_step, *gradient, *hessian;
} parameters;

/* A formula with a table has its scale there, so its coefficient for the last output is 1. */
INLINE int is_pinned(const fcs_fitter *f, int output, int j) {
    return is_as_given(f) || (output == f->rows.outputs - 1 && has_table(f, j));
}

INLINE int table_size(const fcs_fitter *f, int t) {
    return f->rows.table_starts[t + 1] - f->rows.table_starts[t];
}

/* Copies theta into the model, or the model's free numbers and tables into theta. */
static void exchange(fcs_fitter *f, parameters *p, int into_model) {
    fcs_model *m = &f->model;
    for (int k = 0, first = p->first_number; k < m->formulas; first += f->formulas[k++].numbers)
        for (node *n = f->formulas[k].nodes; n < f->formulas[k].nodes + f->formulas[k].count; n++) {
            if (n->kind != FREE) continue;
            const int at = first + n->index;
            if (into_model)
                n->value = m->values[at - p->first_number] = p->theta[at];
            else
                p->theta[at] = n->value, p->lower[at] = n->lower, p->upper[at] = n->upper;
        }
    for (int t = 0; t < f->rows.tables; t++) {
        double *own = p->theta + p->table_places[t], *levels = m->levels + f->rows.table_starts[t];
        if (p->table_places[t])
            memcpy(into_model ? levels : own, into_model ? own : levels,
                   table_size(f, t) * sizeof *own);
    }
    if (into_model) memcpy(m->coefficients, p->theta, p->first_number * sizeof(double));
}

static parameters starting_parameters(fcs_fitter *f) {
    fcs_arena *arena = &f->arena;
    parameters p = {.first_number = f->rows.outputs * f->linear};
    p.count = p.first_number + f->model.numbers;
    p.table_places = FCS_NEW(arena, int32_t, f->rows.tables);
    for (const table_use *u = f->uses; !arena->failed && u < f->uses + f->use_count; u++)
        if (!p.table_places[u->table]) p.table_places[u->table] = p.count, p.count += u->size;
    p.places = FCS_NEW(arena, int32_t, 2 * f->items);
    p.factors = FCS_NEW(arena, double, 2 * f->items);
    p.hessian = FCS_NEW(arena, double, (size_t)p.count *p.count);
    p.is_curved = FCS_NEW(arena, uint8_t, p.count);
    double **vectors[] = {&p.theta, &p.before,      &p.lower,   &p.upper,
                          &p.step,  &p.linear_step, &p.gradient};
    for (size_t i = 0; i < sizeof vectors / sizeof *vectors; i++)
        *vectors[i] = FCS_NEW(arena, double, p.count);
    if (arena->failed) return p;
    for (int i = 0; i < p.count; i++) {
        const int output = i / f->linear, j = i % f->linear;
        p.theta[i] = i < p.first_number && j && is_pinned(f, output, j);
        p.lower[i] = -INFINITY, p.upper[i] = INFINITY;
    }
    const uint8_t *is_linear = f->model.is_linear;
    for (int i = 0; i < f->model.numbers; i++)
        p.is_curved[p.first_number + i] = !is_linear || !is_linear[i];
    for (const table_use *u = f->uses; is_linear && u < f->uses + f->use_count; u++)
        memset(p.is_curved + p.table_places[u->table], !is_linear[f->model.numbers + u->table],
               u->size);
    exchange(f, &p, 0);
    exchange(f, &p, 1);
    return p;
}

static void map_items(const fcs_fitter *f, const parameters *p, int output, int32_t *places,
                      double *factors) {
    const double *b = coefficients(f, output);
    for (int j = 0; j < f->dense; j++) {
        places[j] = j < f->linear ? output * f->linear + j : p->first_number + j - f->linear;
        factors[j] = j < f->linear ? !is_pinned(f, output, j) : b[f->owners[j] + 1];
    }
    for (const table_use *u = f->uses; u < f->uses + f->use_count; u++)
        for (int slot = 0; slot < u->size; slot++) {
            places[u->item + slot] = p->table_places[u->table] + slot;
            factors[u->item + slot] = b[u->formula + 1];
        }
}

static void linear_predictors(const fcs_fitter *f, double *eta) {
    for (int c = 0; c < f->rows.outputs; c++) {
        const double *b = coefficients(f, c);
        double *to = of_output(f, eta, c);
        FILL(to, f->rows.padded, splat_f64(b[0]));
        for (int j = 1; j < f->linear; j++)
            FILL(to, f->rows.padded, AT(to) + b[j] * AT(column(f, j)));
    }
}

static double total_loss(fcs_fitter *f, const double *eta, double *slope, double *curvature) {
    double *by_row = of_output(f, f->spare, 2 * f->rows.outputs), sum;
    row_losses(&f->rows, eta, slope, curvature, by_row);
    SUM(sum, f->rows.padded, AT(by_row));
    return sum;
}

/* Returns the penalty, and writes its gradient. */
static double penalty(const fcs_fitter *f, parameters *p) {
    double sum = 0;
    memset(p->gradient, 0, p->count * sizeof(double));
    for (int i = 0; i < p->first_number; i++)
        if (i % f->linear && !is_pinned(f, i / f->linear, i % f->linear))
            p->gradient[i] = f->model.ridges[i % f->linear - 1] * p->theta[i];
    for (int t = 0; t < f->rows.tables; t++) {
        const int first = p->table_places[t], size = first ? table_size(f, t) : 0;
        double mean = 0;
        for (int i = first; i < first + size; i++) mean += p->theta[i] * (1 - MEAN_RIDGE) / size;
        for (int i = first; i < first + size; i++)
            p->gradient[i] = f->model.table_ridges[t] * (p->theta[i] - mean);
    }
    for (int i = 0; i < p->count; i++) sum += p->gradient[i] * p->theta[i] / 2;
    return sum;
}

/* Writes the curvature that classes c and e share, -p_c p_e, and returns whether it matters. */
static int overlap(const fcs_fitter *f, int c, int e, double *to) {
    const fcs_rows *r = &f->rows;
    const double *of_c = of_output(f, f->model.slope, c), *of_e = of_output(f, f->model.slope, e);
    double shared, own_c, own_e;
    LANES(k, r->padded) {
        const vf64 w = AT(r->weights), none = {0};
        const vf64 a = AT(of_c) + select_f64((vi64)(AT(r->target) == (double)c), w, none);
        const vf64 b = AT(of_e) + select_f64((vi64)(AT(r->target) == (double)e), w, none);
        store_f64(to + k, finite_or_zero(-a * b / w));
    }
    SUM(shared, r->padded, -AT(to));
    SUM(own_c, r->padded, AT(of_output(f, f->model.curvature, c)));
    SUM(own_e, r->padded, AT(of_output(f, f->model.curvature, e)));
    return shared > LEAST_OVERLAP * (own_c < own_e ? own_c : own_e);
}

/* A baseline follows the linear predictors, and so the loss bends less than its curvatures say,
 * above all as the predictors spread. This makes the Hessian exact in that direction, by the
 * symmetric rank-one update. */
static void discount_baseline(fcs_fitter *f, parameters *p) {
    const fcs_model *m = &f->model;
    const int n = f->rows.padded;
    const double nudge = 1e-4, margin = 1e-3;
    double *lost = f->spare, *moved = f->spare + 3 * n, mass, size;
    SUM(mass, n, AT(m->curvature));
    const double centre = dot(m->curvature, m->eta, n) / mass;
    FILL(moved, n, AT(m->eta) + nudge * (AT(m->eta) - centre));
    total_loss(f, moved, lost, f->spare + n);
    FILL(moved, n, AT(m->eta) - centre);
    FILL(lost, n, AT(m->curvature) * AT(moved) - (AT(lost) - AT(m->slope)) * (1 / nudge));
    SUM(size, n, AT(moved) * (AT(lost) + margin * AT(m->curvature) * AT(moved)));
    project(f, lost, f->dense, f->scratch);
    for (int a = 0; a < f->items && size > nudge; a++)
        for (int b = 0; b < f->items; b++)
            p->hessian[(int64_t)p->places[a] * p->count + p->places[b]] -=
                p->factors[a] * f->scratch[a] * p->factors[b] * f->scratch[b] / size;
}

/* Adds the loss's gradient to the penalty's, and writes the Hessian of both. */
static void linearise(fcs_fitter *f, parameters *p, int joins_outputs) {
    const fcs_model *m = &f->model;
    const int64_t count = p->count, items = f->items;
    memset(p->hessian, 0, count * count * sizeof(double));
    for (int c = 0; c < f->rows.outputs; c++) {
        map_items(f, p, c, p->places, p->factors);
        project(f, of_output(f, m->slope, c), f->dense, f->scratch);
        for (int a = 0; a < items; a++) p->gradient[p->places[a]] += p->factors[a] * f->scratch[a];
        for (int e = joins_outputs ? 0 : c; e <= c; e++) {
            if (e < c && !overlap(f, c, e, f->spare)) continue;
            fill_gram(f, e < c ? f->spare : of_output(f, m->curvature, c));
            map_items(f, p, e, p->places + items, p->factors + items);
            for (int a = 0; a < items; a++)
                for (int b = 0; b < items; b++) {
                    const double entry =
                        p->factors[a] * p->factors[items + b] * f->gram[a * items + b];
                    p->hessian[p->places[a] * count + p->places[items + b]] += entry;
                    if (e < c) p->hessian[p->places[items + b] * count + p->places[a]] += entry;
                }
        }
        for (int j = 1; j < f->linear; j++)
            p->hessian[(c * f->linear + j) * (count + 1)] += m->ridges[j - 1];
    }
    for (int t = 0; t < f->rows.tables; t++)
        if (p->table_places[t])
            add_table_ridge(p->hessian + p->table_places[t] * (count + 1), count, table_size(f, t),
                            m->table_ridges[t]);
    f->has_gram = f->rows.outputs == 1;
}

/* Sets `step`, and returns the fall that it promises. A number that presses on a bound stays. */
static double newton_step(fcs_fitter *f, parameters *p, double damping) {
    const int64_t count = p->count;
    double promise = 0;
    for (int i = 0; i < count; i++) p->step[i] = -p->gradient[i];
    for (int i = p->first_number; i < count; i++) {
        if (!p->is_curved[i]) continue;
        const int stays =
            damping == INFINITY || p->theta[i] == (p->step[i] > 0 ? p->upper[i] : p->lower[i]);
        p->hessian[i * (count + 1)] *= stays ? 0 : 1 + damping;
    }
    fcs_solve(p->hessian, p->step, f->scratch, p->count, LEAST_PIVOT);
    for (int i = 0; i < count; i++) promise -= p->gradient[i] * p->step[i] / 2;
    return promise;
}

/* Moves from `before` by a share of the step, and returns the penalised loss there. */
static double shift(fcs_fitter *f, parameters *p, double share) {
    fcs_model *m = &f->model;
    for (int i = 0; i < p->count; i++) {
        const double value = share ? p->before[i] + share * p->step[i] : p->before[i];
        p->theta[i] = value < p->lower[i] ? p->lower[i] : value > p->upper[i] ? p->upper[i] : value;
    }
    exchange(f, p, 1);
    f->has_gram = 0;
    if (!fill_columns(f, 0)) return INFINITY;
    linear_predictors(f, m->eta);
    m->loss = total_loss(f, m->eta, m->slope, m->curvature);
    return m->loss + penalty(f, p);
}

/* The same, but a whole formula's linear parameters are then solved for. They start from 0, since
 * what they were may be too far off to leave any digits. */
static double move(fcs_fitter *f, parameters *p, double share) {
    int has_linear = 0;
    for (int i = p->first_number; is_as_given(f) && i < p->count; i++)
        if (!p->is_curved[i]) has_linear = 1, p->before[i] = p->step[i] = 0;
    const double loss = shift(f, p, share);
    if (!has_linear || !(loss < INFINITY)) return loss;
    parameters inner = *p;
    inner.before = p->theta, inner.step = p->linear_step;
    linearise(f, &inner, 0);
    newton_step(f, &inner, INFINITY);
    return shift(f, &inner, 1);
}

static double allowed_share(const parameters *p) {
    double longest = 0, largest = 0;
    for (int i = 0; i < p->first_number; i++) {
        longest = larger(longest, fabs(p->step[i]));
        largest = larger(largest, fabs(p->theta[i]));
    }
    return longest > LONGEST_STEP + largest ? (LONGEST_STEP + largest) / longest : 1;
}

/* One step of reweighted least squares about the given linear predictors, for all but the free
 * numbers. Returns the penalised loss after it. */
static double first_step(fcs_fitter *f, parameters *p) {
    fcs_model *m = &f->model;
    memcpy(p->before, p->theta, p->count * sizeof(double));
    if (is_as_given(f)) return move(f, p, 0);
    total_loss(f, m->eta, m->slope, m->curvature);
    linear_predictors(f, f->spare);
    for (int c = 0; c < f->rows.outputs; c++) {
        double *slope = of_output(f, m->slope, c);
        const double *own = of_output(f, f->spare, c), *given = of_output(f, m->eta, c);
        FILL(slope, f->rows.padded,
             AT(slope) + AT(of_output(f, m->curvature, c)) * (AT(own) - AT(given)));
    }
    penalty(f, p);
    linearise(f, p, 0);
    newton_step(f, p, INFINITY);
    return move(f, p, 1);
}

typedef struct {
    fcs_fitter *f;
    parameters *p;
    double allowed; /* the share of the step */
} fitting;

static double propose_step(void *state, double damping) {
    fitting *s = state;
    linearise(s->f, s->p, 1);
    if (s->f->rows.order) discount_baseline(s->f, s->p);
    const double promise = newton_step(s->f, s->p, damping);
    memcpy(s->p->before, s->p->theta, s->p->count * sizeof(double));
    s->allowed = allowed_share(s->p);
    return promise;
}

static double take_step(void *state, double share) {
    fitting *s = state;
    return move(s->f, s->p, share ? share * s->allowed : 0);
}

static int minimise(fcs_fitter *f) {
    fcs_model *m = &f->model;
    parameters p = starting_parameters(f);
    if (f->arena.failed) return FCS_NO_MEMORY;
    FILL(f->columns, f->rows.padded, splat_f64(1.0));
    if (!fill_columns(f, 1)) return FCS_NOT_FINITE;
    double loss = first_step(f, &p);
    if (!(loss < INFINITY) && !((loss = move(f, &p, 0)) < INFINITY)) return FCS_NOT_FINITE;
    const double damping = m->numbers || is_as_given(f) ? LEAST_DAMPING : 0;
    const fcs_descent descent = {propose_step, take_step,     m->tolerance,      m->negligible,
                                 damping,      LEAST_DAMPING, m->most_steps - 1, m->most_steps};
    fcs_descend(descent, &(fitting){f, &p, 1}, loss);
    if (is_as_given(f)) {
        linearise(f, &p, 0);
        memcpy(m->information, p.hessian, (size_t)p.count * p.count * sizeof(double));
    }
    return FCS_FITTED;
}

#endif
