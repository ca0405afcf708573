/* Gaussian naive Bayes: empirical priors, and variances over n - 1 plus a floor.
 *
 * With weights, n is their sum, and the 1 is the sum of their squares over n.
 * A row's score for class c is log prior - sum over columns of (x - mean)^2 / 2 var + log var / 2.
 * The terms of the prior and of the fixed columns are added up once; a candidate adds its own. */
#ifndef FCS_NB_MODEL_H
#define FCS_NB_MODEL_H

#include "elementary.h"
#include "segments.h"

#define VARIANCE_FLOOR 1e-10
enum { UNROLL = 4, TILE = UNROLL * F64_LANES };

typedef struct { double mean, deviations; /* the sum of their squares */ } summary;

/* Consecutive validation rows of one fold. */
typedef struct {
    int32_t first_row, rows;
    double *scores; /* by tile of rows, then by class, then by row */
} stretch;

typedef struct {
    stretch *stretches;
    int32_t stretch_count;
    double *class_rows, *per_row, *per_freedom; /* n, 1 / n and 1 / (n - 1) of each class */
} fold_plan;

typedef struct {
    const fcs_problem *problem;
    segmentation segments;
    int32_t *label; /* of each segment */
    fold_plan *plans;
    summary *summaries;                /* of each segment */
    double *mean, *steepness, *offset; /* a class scores offset - steepness (x - mean)^2 */
} nb;

/* Shifting by one of a segment's own values keeps the sums from cancelling. */
static void summarise(const nb *n, const double *x) {
    for (int i = 0; i < n->segments.count; i++) {
        const segment *s = n->segments.all + i;
        const double *own = x + s->first_row, *weights = n->problem->fitting_weights;
        moments m = weights ? weighted_moments(own, weights + s->first_row, s->rows, *own)
                            : shifted_moments(own, s->rows, *own, NULL);
        double mean = m.sum / s->mass;
        n->summaries[i] = (summary){x[s->first_row] + mean, m.squares - m.sum * mean};
    }
}

static void fit(const nb *n, int fold) {
    const segment_list *train = n->segments.train + fold;
    const fold_plan *plan = n->plans + fold;
    const int classes = n->problem->classes;
    double *variance = n->steepness;
    for (int c = 0; c < classes; c++) n->mean[c] = variance[c] = 0;
    for (const int32_t *s = train->members; s < train->members + train->count; s++)
        n->mean[n->label[*s]] += n->segments.all[*s].mass * n->summaries[*s].mean;
    for (int c = 0; c < classes; c++) n->mean[c] *= plan->per_row[c];
    for (const int32_t *s = train->members; s < train->members + train->count; s++) {
        summary own = n->summaries[*s];
        double gap = own.mean - n->mean[n->label[*s]];
        variance[n->label[*s]] += own.deviations + n->segments.all[*s].mass * gap * gap;
    }
    for (int c = 0; c < classes; c += F64_LANES) {
        vf64 floored = load_f64(variance + c) * load_f64(plan->per_freedom + c) + VARIANCE_FLOOR;
        store_f64(n->steepness + c, 0.5 / floored);
        store_f64(n->offset + c, -0.5 * protected_log_f64(floored));
    }
}

INLINE vf64 term(const nb *n, int c, vf64 x) {
    vf64 gap = x - n->mean[c];
    return n->offset[c] - gap * gap * n->steepness[c];
}

/* Loads a tile without reading more than a vector past the stretch. */
INLINE void load_tile(vf64 *tile, const double *x, const stretch *s, int row) {
    for (int u = 0; u < UNROLL; u++) {
        int at = row + u * F64_LANES;
        tile[u] = load_f64(x + s->first_row + (at < s->rows ? at : row));
    }
}

static void add_column(const nb *n, const stretch *s, const double *x) {
    double *scores = s->scores;
    for (int row = 0; row < s->rows; row += TILE) {
        vf64 tile[UNROLL];
        load_tile(tile, x, s, row);
        for (int c = 0; c < n->problem->classes; c++)
            for (int u = 0; u < UNROLL; u++, scores += F64_LANES)
                store_f64(scores, load_f64(scores) + term(n, c, tile[u]));
    }
}

static void start_from_priors(const nb *n, const fold_plan *plan, stretch *s, fcs_arena *arena) {
    const int classes = n->problem->classes;
    const int64_t tiles = (s->rows + TILE - 1) / TILE;
    if (!(s->scores = FCS_NEW(arena, double, tiles * classes * TILE))) return;
    for (int c = 0; c < classes; c++) {
        double rows = plan->class_rows[c];
        double prior = rows ? protected_log_f64(splat_f64(rows))[0] : -INFINITY;
        for (int64_t tile = 0; tile < tiles; tile++)
            for (int i = 0; i < TILE; i++) s->scores[(tile * classes + c) * TILE + i] = prior;
    }
}

static fold_plan plan_fold(const nb *n, int fold, fcs_arena *arena) {
    const segment_list *train = n->segments.train + fold, *valid = n->segments.valid + fold;
    const int classes = n->problem->classes;
    fold_plan plan = {.stretches = FCS_NEW(arena, stretch, valid->count),
                      .class_rows = FCS_NEW(arena, double, classes),
                      .per_row = FCS_NEW(arena, double, classes),
                      .per_freedom = FCS_NEW(arena, double, classes)};
    if (arena->failed) return plan;
    for (const int32_t *s = train->members; s < train->members + train->count; s++) {
        plan.class_rows[n->label[*s]] += n->segments.all[*s].mass;
        plan.per_freedom[n->label[*s]] += n->segments.all[*s].squared_mass;
    }
    for (int c = 0; c < classes; c++) {
        double mass = plan.class_rows[c], freedom = mass ? mass - plan.per_freedom[c] / mass : 0;
        if (mass) plan.per_row[c] = 1 / mass;
        plan.per_freedom[c] = freedom > 1e-12 * mass ? 1 / freedom : 0;
    }
    stretch *last = NULL;
    for (const int32_t *m = valid->members; m < valid->members + valid->count; m++) {
        const segment *s = n->segments.all + *m;
        if (!last || last->first_row + last->rows != s->first_row)
            (last = plan.stretches + plan.stretch_count++)->first_row = s->first_row;
        last->rows += s->rows;
    }
    for (int i = 0; i < plan.stretch_count; i++)
        start_from_priors(n, &plan, plan.stretches + i, arena);
    return plan;
}

static void set_up(nb *n, const fcs_problem *p, fcs_arena *arena) {
    *n = (nb){.problem = p, .segments = find_segments(p, arena)};
    n->label = FCS_NEW(arena, int32_t, n->segments.count);
    n->summaries = FCS_NEW(arena, summary, n->segments.count);
    n->plans = FCS_NEW(arena, fold_plan, p->folds);
    n->mean = FCS_NEW(arena, double, p->classes);
    n->steepness = FCS_NEW(arena, double, p->classes);
    n->offset = FCS_NEW(arena, double, p->classes);
    if (arena->failed) return;
    for (int i = 0; i < n->segments.count; i++)
        n->label[i] = (int32_t)p->target[n->segments.all[i].first_row];
    for (int f = 0; f < p->folds; f++) n->plans[f] = plan_fold(n, f, arena);
    if (arena->failed) return;

    for (int64_t j = 0; j < p->fixed_count; j++) {
        const double *x = p->fixed + j * p->rows;
        summarise(n, x);
        for (int f = 0; f < p->folds; f++) {
            fit(n, f);
            for (int i = 0; i < n->plans[f].stretch_count; i++)
                add_column(n, n->plans[f].stretches + i, x);
        }
    }
}

#endif
