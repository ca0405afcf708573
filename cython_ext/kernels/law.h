/* The search for a law: a sum of products of powers, of columns and of functions of such sums. */
#ifndef FCS_LAW_H
#define FCS_LAW_H

#include <stdint.h>

#include "paths.h"

/* fcs_hpc/laws/law.py has the same order. Checkpoints hold the positions. */
enum { LAW_TERM, LAW_COLUMN, LAW_BRACKET, LAW_EXP, LAW_LOG, LAW_SIN, LAW_COS, LAW_TANH, LAW_ASIN };
enum { LAW_KINDS = LAW_ASIN + 1 };
enum { LAW_MOST_NODES = 96, LAW_MOST_COLUMNS = 24, LAW_MOST_DIMENSIONS = 8, LAW_CHUNK = 128 };

/* A term is `value` times its children, which are factors. A factor is a column, or a function of
 * the sum of its children, which are terms, to the power `value`. */
typedef struct {
    double value;
    int16_t column;
    uint8_t kind, depth;
    uint8_t free; /* whether `value` is fitted */
} law_node;

/* The sum of the terms at depth 0. Nodes are in prefix order. */
typedef struct {
    double error; /* the weighted mean square of the residuals */
    double nats;  /* the length of its description */
    int32_t count;
    int32_t relative; /* whether the residuals are those of relative noise */
    law_node at[LAW_MOST_NODES];
} law;

typedef struct {
    int32_t rows, columns;
    const double *inputs; /* column after column */
    const double *target;
    const double *weights;    /* of the residuals, and not of their squares */
    double softness;          /* the size of the target below which no noise is relative */
    double belief;            /* how many rows an error counts for, against a law's nats */
    const double *dimensions; /* LAW_MOST_DIMENSIONS for each column and the target, or NULL */
    const double *groups;     /* products without a dimension, as a power for each column */
    int32_t group_count;
    double column_nats; /* what it takes to bring in a column */
    double vagueness;   /* the relative error up to which a coefficient may stay round */
    unsigned functions; /* a bit for each kind that may be used */
} law_table;

/* One search, on a sample of the rows. */
typedef struct {
    int32_t rows;
    double softness; /* as the table's, or infinite for even noise */
    double belief;
    double free_nats; /* the price of a fitted number */
    double most_nats; /* of a law that gets turns */
    int32_t heeds_units; /* the way to a law may lead through laws that break them */
    const law *guide; /* the best law so far, or NULL */
    int32_t denoised; /* whether the guide's values stand in for the target */
    const law *starts;
    int32_t start_count;
    const double *appeal; /* for each column, how readily a law takes it in: from 0 to 1 */
    int64_t evaluations;  /* each is one formula on LAW_CHUNK rows */
    uint64_t key;
    const volatile int32_t *stop;
} law_task;

typedef struct {
    /* Writes at most `room` laws that are fitted on all rows. Returns how many, or -1 without
     * memory. `spent` gets the evaluations. */
    int (*search)(const law_table *, const law_task *, law *found, int room, int64_t *spent);
    /* Fits the free numbers on all rows, and writes each row's value and residual. Returns 0, or
     * -1 without memory. */
    int (*fit)(const law_table *, law *, double *values, double *residuals);
    /* The same from the best of `count` starts, each a value for every node, and for either kind
     * of noise. If it costs less than `to_beat`, it writes the law in its normal form, and then
     * with its numbers snapped if that differs. Returns how many, or -1 without memory. */
    int (*fit_from)(const law_table *, law[2], const double *starts, int count, double to_beat,
                    int64_t *spent);
} fcs_law_kernels;

FCS_DECLARE(const fcs_law_kernels, fcs_laws);
static inline const fcs_law_kernels *fcs_laws_of(int path) { return FCS_DISPATCH(fcs_laws, path); }

#endif
