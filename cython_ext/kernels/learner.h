/* The contract of a learner's kernel: cross-validate the fixed columns plus one candidate column.
 *
 * learners/NAME.c defines `const fcs_learner FCS_EXPORT(fcs_NAME)`, and the build finds it.
 * A result depends on the problem and the candidate alone: not on earlier calls, not on the path.
 * One thread uses a state at a time, and nothing is allocated after `create`. */
#ifndef FCS_LEARNER_H
#define FCS_LEARNER_H

#include <stdint.h>

#include "arena.h"
#include "paths.h"

/* What `error` returns, for a learner that has a loss of its own. */
enum {
    FCS_USUAL_ERROR, /* the squared error, or 1 - macro-F1 */
    FCS_LOSS,
    FCS_ESTIMATED_LOSS, /* near enough to steer a search, and quicker */
};

/* What one state leaves for the next, whose problem differs in its fixed columns alone. */
typedef struct {
    fcs_arena *arena;
    void *segments;
} fcs_legacy;

/* Outlives the state. All values are finite, and FCS_ALIGNMENT bytes past `target`, `fixed`, the
 * weights and a candidate can be read. Folds are arbitrary: never empty, but they may overlap,
 * leave rows out, list a row twice or lack a class. Each fold lists its rows in ascending order. */
typedef struct {
    int32_t rows;
    int32_t classes;      /* 0 for regression */
    const double *target; /* values, or the classes 0, 1, ... */
    /* Positive with mean 1, or NULL for equal ones: of fits and losses, and of the usual error. */
    const double *fitting_weights, *scoring_weights;
    int32_t criterion;
    int32_t fixed_count;
    const double *fixed; /* column j starts at fixed[j * rows] */
    int32_t folds;
    const int64_t *train_start; /* fold f trains on train_rows[train_start[f] .. train_start[f+1]) */
    const int32_t *train_rows;
    const int64_t *valid_start;
    const int32_t *valid_rows;
    const double *options; /* the learner's own settings */
    uint64_t seed;
    const volatile int32_t *stop; /* once set, a long call should return early, with any result */
    fcs_legacy *legacy;
} fcs_problem;

typedef struct {
    int32_t option_count;
    /* Takes its memory from the arena. May return anything once arena->failed is set. */
    void *(*create)(const fcs_problem *problem, fcs_arena *arena);
    /* One of these two is set, or both if `error` is only for the learner's own loss.
     * `predict` writes a value or a class for each entry of valid_rows. */
    void (*predict)(void *state, const double *candidate, double *predictions);
    /* The mean over folds of the criterion. */
    double (*error)(void *state, const double *candidate);
} fcs_learner;

typedef struct {
    const char *name; /* NULL ends the list */
    const fcs_learner *learner;
} fcs_named_learner;

typedef const fcs_named_learner *const fcs_learner_list;
FCS_DECLARE(fcs_learner_list, fcs_learners);
static inline const fcs_named_learner *fcs_learners_of(int path) {
    return *FCS_DISPATCH(fcs_learners, path);
}

#endif
