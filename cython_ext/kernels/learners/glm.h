/* Cross-validation of a linear model with a convex loss, by Newton's method with step halving.
 *
 * Columns are z-scored over all rows, and their coefficients have a ridge. A candidate starts from
 * the fit without it. FCS_ESTIMATED_LOSS fits all rows once, and takes one Newton step from there
 * to each fold's own fit (Beirami et al., NeurIPS 2017; Rad and Maleki, JRSS B 2020). The other
 * criteria fit every fold to the end.
 *
 * The including file defines FAMILY, and `derivatives` (see glm_sums.h). The options are the ridge
 * and Huber's epsilon. */
#ifndef FCS_GLM_H
#define FCS_GLM_H

#include "cholesky.h"
#include "elementary.h"
#include "glm_sums.h"

enum { LOGISTIC, POISSON, GAMMA, HUBER };
enum { MOST_STEPS = 200, MOST_ESTIMATE_STEPS = 25 };
/* A fit ends when a step promises less than this share of the loss. */
#define EXACT 1e-10
#define NEARLY 3e-2
#define ENOUGH 2e-3
/* Of float32 sums: how far a loss may seem to rise, and the least share of a pivot that counts. */
#define ROUNDING 1e-6
#define LONGEST_STEP 3
#define LEAST_SCALE 1e-6

typedef struct {
    const fcs_problem *problem;
    segmentation segments;
    segment_list every; /* segment */
    range *ranges;      /* of each segment */
    design d;
    double shift, unit; /* the target is shift + unit y */
    sums *parts, total; /* for each segment, and for a list of them */
    double *start, *fitted, *theta, *step, *diagonal;
} glm;

INLINE int64_t parameters(const glm *g) { return (int64_t)g->d.width * g->d.outputs; }
INLINE double scalar_exp(double x) { return exp_f64(splat_f64(x))[0]; }
INLINE double scalar_log(double x) { return protected_log_f64(splat_f64(x))[0]; }

static void pack(const glm *g, const double *values, double shift, double factor, float *to) {
    for (int s = 0; s < g->segments.count; s++) {
        const double *restrict from = values + g->segments.all[s].first_row;
        float *restrict out = to + g->ranges[s].start;
        for (int i = 0, rows = g->segments.all[s].rows; i < rows; i++)
            out[i] = (float)((from[i] - shift) * factor);
    }
}

static void pack_z_scores(const glm *g, const double *x, int j) {
    const int32_t rows = g->problem->rows;
    moments m = shifted_moments(x, rows, x[0], NULL);
    double mean = m.sum / rows, variance = m.squares / rows - mean * mean;
    pack(g, x, x[0] + mean, variance > 0 ? 1 / sqrt(variance) : 0, g->d.x + j * g->d.rows);
}

/* Sets `total` to the sum of these segments' `parts`. */
static void add_up(glm *g, const segment_list *list) {
    const int64_t count = parameters(g), numbers = count * (count + 1);
    double *restrict sum = g->total.gradient; /* the Hessian follows it */
    g->total.loss = g->total.held = g->total.held_inside = 0;
    memset(sum, 0, numbers * sizeof *sum);
    for (const int32_t *s = list->members; s < list->members + list->count; s++) {
        const sums part = g->parts[*s];
        g->total.loss += part.loss;
        g->total.held += part.held;
        g->total.held_inside += part.held_inside;
        for (int64_t i = 0; i < numbers; i++) sum[i] += part.gradient[i];
    }
}

/* Sets `total` at theta. Without a list it is over all rows, and leaves `parts` alone. */
static void evaluate(glm *g, const segment_list *list, const double *theta) {
    if (!list) {
        sum_over(&g->d, (range){0, g->d.rows}, theta, &g->total);
        return;
    }
    for (const int32_t *s = list->members; s < list->members + list->count; s++)
        sum_over(&g->d, g->ranges[*s], theta, g->parts + *s);
    add_up(g, list);
}

/* With more classes the first has no coefficients, and the ridge is that of the centred ones. */
static void add_ridge(glm *g, const double *theta, double mass) {
    const int width = g->d.width, outputs = g->d.outputs;
    const int per_row = FAMILY == POISSON || FAMILY == GAMMA;
    const double ridge = g->problem->options[0] * (per_row ? mass : 1);
    const double centring = outputs > 1 ? 1.0 / (outputs + 1) : 0;
    for (int c = 0; c < outputs; c++)
        for (int e = 0; e < outputs; e++)
            for (int j = 1; j < width; j++) {
                const int64_t a = c * width + j, b = e * width + j;
                const double entry = ridge * ((c == e) - centring);
                g->total.loss += entry * theta[a] * theta[b] / 2;
                g->total.gradient[a] += entry * theta[b];
                g->total.hessian[a * parameters(g) + b] += entry;
            }
}

/* The factor on Huber's scale that would be best if no row changed sides. */
static double scale_factor(const sums *s, double mass) {
    const double room = mass - (s->held - s->held_inside);
    if (!(4 * room > s->held_inside)) return 2;
    return s->held_inside > room / 16 ? sqrt(s->held_inside / room) : 0.25;
}

/* Sets `step` from `total`, which it uses up. Returns by how much the step should lower the loss. */
static double newton_step(glm *g, const double *theta, double mass) {
    const int64_t count = parameters(g);
    double gain = 0;
    for (int64_t i = 0; i < count; i++) g->step[i] = -g->total.gradient[i];
    fcs_solve(g->total.hessian, g->step, g->diagonal, (int)count, ROUNDING);
    for (int64_t i = 0; i < count; i++) gain -= g->total.gradient[i] * g->step[i] / 2;
    g->step[count] = 0;
    if (FAMILY != HUBER) return gain;
    const double scale = theta[count], next = scale * scale_factor(&g->total, mass);
    g->step[count] = (next > LEAST_SCALE ? next : LEAST_SCALE) - scale;
    return gain + (g->total.held - mass) * g->step[count] / 4;
}

static void move(const glm *g, double *theta, double share) {
    for (int64_t i = 0; i <= parameters(g); i++) theta[i] += share * g->step[i];
}

/* Shortens `step` to what the coefficients' size allows: far out, the curvature says little. */
static void scale_step(const glm *g, const double *theta, double factor) {
    double longest = 0, largest = 0;
    for (int64_t i = 0; i < parameters(g); i++) {
        longest = fmax(longest, fabs(g->step[i]));
        largest = fmax(largest, fabs(theta[i]));
    }
    if (longest * factor > LONGEST_STEP + largest) factor = (LONGEST_STEP + largest) / longest;
    for (int64_t i = 0; i < parameters(g); i++) g->step[i] *= factor;
}

/* Moves theta to the optimum on these segments, and leaves `parts` as they are there. On all rows,
 * it saves the sums by segment until the end is near. */
static void fit(glm *g, const segment_list *list, double *theta, double tolerance, int most_steps) {
    double before = INFINITY, promised = INFINITY;
    int by_segment = list != &g->every;
    for (int steps = 1;; steps++) {
        const int last = steps == most_steps || *g->problem->stop;
        by_segment |= last;
        evaluate(g, by_segment ? list : NULL, theta);
        add_ridge(g, theta, list->mass);
        const double loss = g->total.loss, size = fabs(loss) + list->mass * 1e-3;
        if (last) return;
        if (steps > 1 && !(loss <= before + ROUNDING * (before + list->mass * 1e-2))) {
            move(g, theta, -0.75);
            for (int64_t i = 0; i <= parameters(g); i++) g->step[i] /= 4;
            promised = INFINITY;
            continue;
        }
        const double gain = newton_step(g, theta, list->mass);
        const int near = !(gain > NEARLY * size);
        if (by_segment && !(gain > tolerance * size)) return;
        /* While classes come apart, a step gains more than it promises, and should be longer. */
        const double surplus = FAMILY == LOGISTIC && !near ? (before - loss) / promised - 1 : 0;
        scale_step(g, theta, surplus > 0 ? fmin(1 + 4 * surplus, 2) : 1);
        by_segment |= near;
        before = loss;
        promised = gain;
        move(g, theta, 1);
    }
}

/* A fold's error, from its mean loss. */
INLINE double error_of(const glm *g, double loss) {
    if (loss < 0) loss = 0;
    if (FAMILY == HUBER) return loss * g->unit * loss * g->unit;
    return FAMILY == LOGISTIC ? loss : FAMILY == GAMMA ? 2 * loss : 2 * loss * g->unit;
}

static double estimated_error(glm *g, int fold) {
    const segment_list *train = g->segments.train + fold, *valid = g->segments.valid + fold;
    const int64_t count = parameters(g);
    add_up(g, train);
    add_ridge(g, g->fitted, train->mass);
    newton_step(g, g->fitted, train->mass);
    add_up(g, valid);
    double loss = g->total.loss;
    for (int64_t i = 0; i < count; i++) {
        const double *row = g->total.hessian + i * count;
        double slope = g->total.gradient[i] + row[i] * g->step[i] / 2;
        for (int64_t k = i + 1; k < count; k++) slope += row[k] * g->step[k];
        loss += slope * g->step[i];
    }
    /* Rows gain nothing by being left out of a fit. If it seems so, the parabola is off. */
    return error_of(g, fmax(loss, g->total.loss * (1 - NEARLY)) / valid->mass);
}

static void fit_fold(glm *g, int fold) {
    memcpy(g->theta, g->fitted, (parameters(g) + 1) * sizeof *g->theta);
    fit(g, g->segments.train + fold, g->theta, EXACT, MOST_STEPS);
}

static double exact_error(glm *g, int fold) {
    const segment_list *valid = g->segments.valid + fold;
    double *scale = g->theta + parameters(g);
    fit_fold(g, fold);
    evaluate(g, valid, g->theta);
    /* Huber's loss is taken at the scale that suits the validation rows. */
    for (int steps = 0; FAMILY == HUBER && steps < MOST_STEPS; steps++) {
        const double factor = sqrt(g->total.held / valid->mass);
        if (fabs(factor - 1) < 1e-4 || *scale < LEAST_SCALE) break;
        *scale *= factor;
        evaluate(g, valid, g->theta);
    }
    return error_of(g, g->total.loss / valid->mass);
}

static void fit_all_rows(glm *g, const double *candidate) {
    pack_z_scores(g, candidate, g->d.width - 1);
    memcpy(g->fitted, g->start, (parameters(g) + 1) * sizeof *g->fitted);
    fit(g, &g->every, g->fitted, ENOUGH, MOST_ESTIMATE_STEPS);
}

static double error(void *state, const double *candidate) {
    glm *g = state;
    const int estimated = g->problem->criterion == FCS_ESTIMATED_LOSS;
    double sum = 0;
    fit_all_rows(g, candidate);
    for (int f = 0; f < g->problem->folds; f++)
        sum += estimated ? estimated_error(g, f) : exact_error(g, f);
    return sum / g->problem->folds;
}

/* Ties go to the first class. */
static double prediction(const glm *g, int64_t at) {
    double best = 0, winner = 0;
    for (int c = 0; c < g->d.outputs; c++) {
        double eta = 0;
        for (int j = 0; j < g->d.width; j++)
            eta += g->theta[c * g->d.width + j] * column_of(&g->d, j)[at];
        if (FAMILY != LOGISTIC) return g->shift + g->unit * (FAMILY == HUBER ? eta : scalar_exp(eta));
        if (eta > best) best = eta, winner = c + 1;
    }
    return winner;
}

static void predict(void *state, const double *candidate, double *predictions) {
    glm *g = state;
    const fcs_problem *p = g->problem;
    fit_all_rows(g, candidate);
    for (int f = 0; f < p->folds; f++) {
        fit_fold(g, f);
        int s = 0;
        for (int64_t i = p->valid_start[f]; i < p->valid_start[f + 1]; i++) {
            const segment *all = g->segments.all;
            while (p->valid_rows[i] >= all[s].first_row + all[s].rows) s++;
            predictions[i] = prediction(g, g->ranges[s].start + p->valid_rows[i] - all[s].first_row);
        }
    }
}

static sums new_sums(int64_t count, fcs_arena *arena) {
    double *numbers = FCS_NEW(arena, double, count * (count + 1));
    return (sums){.gradient = numbers, .hessian = numbers ? numbers + count : NULL};
}

static void allocate(glm *g, fcs_arena *arena) {
    design *d = &g->d;
    const int64_t count = parameters(g);
    for (int s = 0; s < g->segments.count; s++) {
        const segment *one = g->segments.all + s;
        g->ranges[s] = (range){d->rows, d->rows + (one->rows + STRIDE - 1) / STRIDE * STRIDE};
        d->rows = g->ranges[s].end;
        g->parts[s] = new_sums(count, arena);
        g->every.members[g->every.count++] = s;
        g->every.mass += one->mass;
    }
    g->total = new_sums(count, arena);
    d->x = FCS_NEW(arena, float, d->width * d->rows);
    d->eta = FCS_NEW(arena, float, d->outputs * d->rows);
    d->slope = FCS_NEW(arena, float, d->outputs * d->rows);
    float **columns[] = {&d->y, &d->log_y, &d->weight, &d->curvature, &d->scratch};
    double **vectors[] = {&g->start, &g->fitted, &g->theta, &g->step, &g->diagonal};
    for (int i = 0; i < 5; i++) {
        *columns[i] = FCS_NEW(arena, float, d->rows);
        *vectors[i] = FCS_NEW(arena, double, count + 1);
    }
}

/* A regression's target is brought near 1, where float32 has room on both sides. */
static void pack_target(glm *g) {
    const fcs_problem *p = g->problem;
    const design *d = &g->d;
    double size = 0;
    if (FAMILY == HUBER)
        g->shift = p->target[0] + shifted_moments(p->target, p->rows, p->target[0], NULL).sum / p->rows;
    for (int i = 0; FAMILY != LOGISTIC && i < p->rows; i++) size += fabs(p->target[i] - g->shift);
    g->unit = size ? size / p->rows : 1;
    pack(g, p->target, g->shift, 1 / g->unit, d->y);
    for (int s = 0; s < g->segments.count; s++)
        for (int64_t i = 0, at = g->ranges[s].start; i < g->segments.all[s].rows; i++, at++) {
            const int64_t row = g->segments.all[s].first_row + i;
            d->x[at] = 1;
            d->weight[at] = p->fitting_weights ? (float)p->fitting_weights[row] : 1;
            if (FAMILY == POISSON || FAMILY == GAMMA)
                d->log_y[at] = (float)scalar_log(p->target[row] / g->unit);
        }
}

static void *create(const fcs_problem *p, fcs_arena *arena) {
    glm *g = FCS_NEW(arena, glm, 1);
    if (!g) return NULL;
    fcs_problem by_fold_alone = *p;
    by_fold_alone.classes = 0;
    *g = (glm){.problem = p, .segments = find_segments(&by_fold_alone, arena)};
    g->d.width = p->fixed_count + 2;
    g->d.outputs = p->classes > 2 ? p->classes - 1 : 1;
    g->d.weighted = p->fitting_weights != NULL;
    g->d.epsilon = (float)p->options[1];
    g->ranges = FCS_NEW(arena, range, g->segments.count);
    g->parts = FCS_NEW(arena, sums, g->segments.count);
    g->every.members = FCS_NEW(arena, int32_t, g->segments.count);
    if (!arena->failed) allocate(g, arena);
    if (arena->failed) return NULL;

    pack_target(g);
    for (int j = 0; j < p->fixed_count; j++) pack_z_scores(g, p->fixed + (int64_t)j * p->rows, j + 1);
    g->start[parameters(g)] = 1;
    fit(g, &g->every, g->start, ENOUGH, MOST_ESTIMATE_STEPS); /* the candidate's column is still 0 */
    return g;
}

#define GLM_LEARNER {.option_count = 2, .create = create, .predict = predict, .error = error}

#endif
