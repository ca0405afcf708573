/* Naive Bayes, judged by a macro-F1 without steps, which a search can follow downhill.
 *
 * With p each validation row's probability of class c, that class scores
 * 2 (sum of p over its own rows) / (number of its rows + sum of p^2 over all rows), over all folds.
 * For probabilities of 0 and 1 this is its F1; the squares make overconfidence cost something. */
#include "nb_model.h"

typedef struct { lane_sum predicted, correct; } soft_tally;

typedef struct {
    nb model;
    double *weights;  /* of one tile, by class */
    double *actual;   /* each class's validation rows */
    soft_tally *tally;
} judge;

/* (1 + d / 8)^8 is close to exp(d) for d <= 0, at a tenth of the cost. */
INLINE vf64 odds(vf64 d) {
    vf64 w = max_f64(1.0 + d * 0.125, splat_f64(0.0));
    w *= w;
    w *= w;
    return w * w;
}

INLINE void tally_tile(const judge *j, const stretch *s, int row, const double *x,
                       const double *row_weights) {
    const nb *n = &j->model;
    const int classes = n->problem->classes;
    const double *scores = s->scores + (int64_t)row * classes;
    vf64 tile[UNROLL], label[UNROLL], best[UNROLL], share[UNROLL] = {0}, mass[UNROLL];
    if (row_weights) load_tile(mass, row_weights, s, row);
    load_tile(tile, x, s, row);
    load_tile(label, n->problem->target, s, row);
    for (int u = 0; u < UNROLL; u++) best[u] = splat_f64(-DBL_MAX);
    for (int c = 0, at = 0; c < classes; c++)
        for (int u = 0; u < UNROLL; u++, at += F64_LANES) {
            vf64 score = load_f64(scores + at) + term(n, c, tile[u]);
            store_f64(j->weights + at, score);
            best[u] = max_f64(score, best[u]);
        }
    for (int c = 0, at = 0; c < classes; c++)
        for (int u = 0; u < UNROLL; u++, at += F64_LANES) {
            vf64 weight = odds(load_f64(j->weights + at) - best[u]);
            store_f64(j->weights + at, weight);
            share[u] += weight;
        }
    for (int u = 0; u < UNROLL; u++) {
        int left = s->rows - row - u * F64_LANES;
        left = left < 0 ? 0 : left > F64_LANES ? F64_LANES : left;
        share[u] = first_lanes(1.0 / share[u], left);
    }
    for (int c = 0, at = 0; c < classes; c++) {
        soft_tally t = j->tally[c];
        for (int u = 0; u < UNROLL; u++, at += F64_LANES) {
            vf64 p = load_f64(j->weights + at) * share[u];
            vf64 weighted = row_weights ? p * mass[u] : p;
            t.predicted.part[u % SUM_VECTORS] += weighted * p;
            t.correct.part[u % SUM_VECTORS] += (vf64)((vi64)weighted & (vi64)(label[u] == (double)c));
        }
        j->tally[c] = t;
    }
}

static double error(void *state, const double *x) {
    const judge *j = state;
    const nb *n = &j->model;
    memset(j->tally, 0, n->problem->classes * sizeof *j->tally);
    const double *weights = n->problem->scoring_weights;
    summarise(n, x);
    for (int f = 0; f < n->problem->folds; f++) {
        const fold_plan *plan = n->plans + f;
        fit(n, f);
        for (const stretch *s = plan->stretches; s < plan->stretches + plan->stretch_count; s++)
            for (int row = 0; row < s->rows; row += TILE) {
                if (weights) tally_tile(j, s, row, x, weights);
                else tally_tile(j, s, row, x, NULL);
            }
    }
    double sum = 0;
    int present = 0;
    for (int c = 0; c < n->problem->classes; c++) {
        if (!j->actual[c]) continue;
        sum += 2 * total(j->tally[c].correct) / (j->actual[c] + total(j->tally[c].predicted));
        present++;
    }
    return 1 - sum / present;
}

static void *create(const fcs_problem *p, fcs_arena *arena) {
    judge *j = FCS_NEW(arena, judge, 1);
    if (!j) return NULL;
    j->weights = FCS_NEW(arena, double, p->classes * TILE);
    j->actual = FCS_NEW(arena, double, p->classes);
    j->tally = FCS_NEW(arena, soft_tally, p->classes);
    set_up(&j->model, p, arena);
    if (arena->failed) return NULL;
    for (const int32_t *row = p->valid_rows; row < p->valid_rows + p->valid_start[p->folds]; row++)
        j->actual[(int)p->target[*row]] += p->scoring_weights ? p->scoring_weights[*row] : 1;
    return j;
}

const fcs_learner FCS_EXPORT(fcs_smooth_nb) = {.create = create, .error = error};
