/* Naive Bayes, judged by the macro-F1 of its most likely classes. */
#include "metrics.h"
#include "nb_model.h"

typedef struct {
    nb model;
    int64_t *predicted; /* for each row */
    int32_t *chosen;    /* how often each class is */
    fcs_class_tally *tally;
} judge;

/* Ties go to the first class. Writes up to a tile past the stretch. */
static void classify(const nb *n, const stretch *s, const double *x, int64_t *predicted) {
    const double *scores = s->scores;
    const int classes = n->problem->classes;
    for (int row = 0; row < s->rows; row += TILE) {
        vf64 tile[UNROLL], best[UNROLL], winner[UNROLL] = {0};
        load_tile(tile, x, s, row);
        for (int u = 0; u < UNROLL; u++, scores += F64_LANES)
            best[u] = load_f64(scores) + term(n, 0, tile[u]);
        for (int c = 1; c < classes; c++) {
            for (int u = 0; u < UNROLL; u++, scores += F64_LANES) {
                vf64 score = load_f64(scores) + term(n, c, tile[u]);
                winner[u] = select_f64((vi64)(score > best[u]), (vf64)splat_i64(c), winner[u]);
                best[u] = max_f64(score, best[u]);
            }
        }
        for (int u = 0; u < UNROLL; u++)
            store_i64(predicted + s->first_row + row + u * F64_LANES, (vi64)winner[u]);
    }
}

static double macro_f1(const judge *j, int fold) {
    const nb *n = &j->model;
    const segment_list *valid = n->segments.valid + fold;
    fcs_class_tally *tally = j->tally;
    const double *weights = n->problem->scoring_weights;
    int32_t *chosen = j->chosen;
    memset(tally, 0, n->problem->classes * sizeof *tally);
    memset(chosen, 0, n->problem->classes * sizeof *chosen);
    for (const int32_t *m = valid->members; m < valid->members + valid->count; m++) {
        const segment *s = n->segments.all + *m;
        const int64_t *predicted = j->predicted + s->first_row;
        fcs_class_tally *own = tally + n->label[*m];
        if (weights) {
            for (int i = 0; i < s->rows; i++) {
                double weight = weights[s->first_row + i];
                tally[predicted[i]].predicted += weight;
                own->correct += weight * (predicted[i] == n->label[*m]);
                own->actual += weight;
            }
            continue;
        }
        int32_t before = chosen[n->label[*m]], rows = s->rows;
        for (int i = 0; i < rows; i++) chosen[predicted[i]]++;
        own->correct += chosen[n->label[*m]] - before;
        own->actual += rows;
    }
    for (int c = 0; c < n->problem->classes; c++) tally[c].predicted += chosen[c];
    return fcs_macro_f1(tally, n->problem->classes);
}

static double error(void *state, const double *x) {
    const judge *j = state;
    const nb *n = &j->model;
    double sum = 0;
    summarise(n, x);
    for (int f = 0; f < n->problem->folds; f++) {
        const fold_plan *plan = n->plans + f;
        fit(n, f);
        for (int i = 0; i < plan->stretch_count; i++)
            classify(n, plan->stretches + i, x, j->predicted);
        sum += 1 - macro_f1(j, f);
    }
    return sum / n->problem->folds;
}

static void *create(const fcs_problem *p, fcs_arena *arena) {
    judge *j = FCS_NEW(arena, judge, 1);
    if (!j) return NULL;
    j->predicted = FCS_NEW(arena, int64_t, p->rows + TILE);
    j->chosen = FCS_NEW(arena, int32_t, p->classes);
    j->tally = FCS_NEW(arena, fcs_class_tally, p->classes);
    set_up(&j->model, p, arena);
    return j;
}

const fcs_learner FCS_EXPORT(fcs_nb) = {.create = create, .error = error};
