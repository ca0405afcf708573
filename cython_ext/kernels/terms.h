/* Fits link(y) = b0 + b1 f1 + ... + bK fK with every number in its formulas, and scores changes.
 *
 * A formula is a program (see program.h) with two more kinds of leaf. Column `columns + t` is the
 * value of table t for the row's category. A free number takes four symbols: FCS_FREE_TAG plus its
 * position, its value and its two bounds. One position may stand in several places. A position with
 * FCS_NEXT_FACTOR added starts the count anew, so that programs can be joined into products. */
#ifndef FCS_TERMS_H
#define FCS_TERMS_H

#include <stdint.h>

#include "paths.h"

#define FCS_FREE_TAG 0x7ffb000000000000ULL

/* X(name): terms/losses.h defines name_loss. */
#define FCS_FOR_EACH_LOSS(X)                                                             \
    X(squared) X(huber) X(poisson) X(gamma) X(logistic) X(multinomial) X(cox) X(ordinal) \
    X(tweedie) X(binomial) X(quantile)

enum {
    FCS_MOST_BINS = 128,
    FCS_MOST_ADDED = 3,
    FCS_MOST_GRADES = 1000,
    FCS_MOST_NODES = 256,
    FCS_NEXT_FACTOR = FCS_MOST_NODES
};
/* The shapes that the screen scores. For categories, LINE is a whole table and STEP one category.
 */
enum { FCS_LINE, FCS_RISE, FCS_FALL, FCS_STEP, FCS_BEND, FCS_SHAPES };
enum { FCS_FITTED, FCS_NOT_FINITE, FCS_MALFORMED, FCS_NO_MEMORY };

/* Every array by row has `padded` entries, a multiple of 16. The padding has weight 0. */
typedef struct {
    int32_t count, padded, columns, tables;
    int32_t outputs; /* linear predictors: one, or one for each of several classes */
    int32_t loss;    /* its position in FCS_FOR_EACH_LOSS */
    double option;   /* of the loss */
    const double *inputs, *target, *weights;
    const uint8_t *bins;         /* for each table and then each column, every row's bin */
    const int32_t *table_starts; /* table t has the values from [t] to [t + 1] */
    const int32_t *order;        /* the rows by their target if the loss has a baseline, or NULL */
} fcs_rows;

/* Formulas are z-scored, unless they hold a table: such a one has the coefficient 1 instead. */
typedef struct {
    const uint64_t *programs;
    int64_t length;
    int32_t formulas, numbers, most_steps;
    const double *ridges;       /* on each formula's coefficients */
    const double *table_ridges; /* on the deviations of each table's values from their mean */
    double tolerance;           /* it ends once a step promises less than this share of the loss, */
    double negligible;          /* plus this */
    double *levels;             /* the values of all tables, before and after */
    double *eta;          /* the linear predictors: of a similar model before, and its own after */
    double *coefficients; /* for each output, the intercept and then the formulas' */
    double *centres, *scales;  /* of the intercept's column and of each formula */
    double *values;            /* of the free numbers */
    double *slope, *curvature; /* of each row's loss, in each linear predictor */
    double *left_out;          /* the linear predictors as if each row had been left out */
    /* For the coefficients and then the free numbers, over all outputs: the variance at a
     * dispersion of 1, and the sandwich estimate of it. */
    double *variances, *sandwiches;
    double *kurtoses;       /* of the intercept's column and of each formula's z-scores */
    double *table_freedoms; /* the effective number of each table's values */
    double loss, left_out_loss;
    /* Unless this is NULL, the one formula is the whole prediction, with no intercept. It marks the
     * free numbers and then the tables in which that is linear: these are solved for after every
     * step of the others, which is variable projection. In place of variances there is then the
     * loss's Hessian, for two idle parameters, the free numbers, and the tables in order of use. */
    const uint8_t *is_linear;
    double *information;
} fcs_model;

typedef struct fcs_fitter fcs_fitter;

/* All but `create` return one of FCS_FITTED to FCS_NO_MEMORY. */
typedef struct {
    fcs_fitter *(*create)(const fcs_rows *);
    void (*destroy)(fcs_fitter *);
    int (*fit)(fcs_fitter *, fcs_model *);
    /* Writes the values of `count` formulas. */
    int (*evaluate)(fcs_fitter *, const uint64_t *programs, int64_t length, int count,
                    const double *levels, double *values);
    /* Writes each row's loss. */
    void (*losses)(const fcs_rows *, const double *eta, double *slope, double *curvature,
                   double *to);
    /* The last two work on the last model fitted, whose arrays have to be alive. See screen.h. */
    int (*gains)(fcs_fitter *, const uint64_t *programs, int64_t length, const int32_t *sizes,
                 int groups, double ridge, double *gains, double *doubts);
    int (*screen)(fcs_fitter *, const uint64_t *parents, int64_t length, int count, int output,
                  double observed, const int32_t *columns, int column_count, const double *centres,
                  double *gains, uint8_t *places);
} fcs_term_kernels;

FCS_DECLARE(const fcs_term_kernels, fcs_terms);
static inline const fcs_term_kernels *fcs_terms_of(int path) {
    return FCS_DISPATCH(fcs_terms, path);
}

#endif
