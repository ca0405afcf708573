/* k-nearest neighbours on a subset of a table's columns, for every k at once. */
#ifndef FCS_NEIGHBOURS_H
#define FCS_NEIGHBOURS_H

#include "arena.h"
#include "paths.h"

enum {
    FCS_MOST_NEIGHBOURS = 32,
    FCS_SPARE_ROWS = 32, /* finite entries that follow a fold in each column */
};

/* One fold: its training rows and then its validation rows, at least one of each. */
typedef struct {
    const float *table; /* column j starts at table[j * stride] */
    int64_t stride;
    const double *target; /* values, or the classes 0, 1, ... */
    const double *class_weights; /* what a wrong vote costs, by the true class; NULL for 1 */
    int32_t training, validation;
    int32_t classifies;
    int32_t counts; /* k runs from 1 to this: at most `training` and FCS_MOST_NEIGHBOURS */
    const volatile int32_t *stop; /* once set, a call returns early with any result */
} fcs_neighbour_fold;

typedef struct {
    /* Scratch memory for one thread. */
    void *(*create)(int32_t most_training, fcs_arena *arena);
    /* errors[k - 1] = the share of wrong votes, or the mean squared error, with k neighbours.
     * Of two equally near rows the earlier counts, and a tied vote goes to the lower class. */
    void (*errors)(void *scratch, const fcs_neighbour_fold *fold, const int32_t *columns,
                   int32_t column_count, double *errors);
} fcs_neighbour_kernels;

FCS_DECLARE(const fcs_neighbour_kernels, fcs_neighbours);
static inline const fcs_neighbour_kernels *fcs_neighbours_of(int path) {
    return FCS_DISPATCH(fcs_neighbours, path);
}

#endif
