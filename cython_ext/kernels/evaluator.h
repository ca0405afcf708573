/* Evaluates programs over a table. */
#ifndef FCS_EVALUATOR_H
#define FCS_EVALUATOR_H

#include "arena.h"
#include "paths.h"
#include "program.h"

/* A table's columns are padded to a multiple of this many rows, with copies of the last row. */
enum { FCS_ROW_MULTIPLE = 16 };

typedef struct {
    double least, greatest;
    double smallest; /* the least magnitude above zero */
    int has_nan;
} fcs_extent;

typedef struct fcs_evaluator fcs_evaluator;

typedef struct {
    /* Column j starts at table[j * padded_rows]. `cache_bytes` may hold the values of subtrees.
     * `guards` has a bit for each operator whose last operand must not cross zero; a guarded
     * denominator must not even come near it. */
    fcs_evaluator *(*create)(const double *table, int64_t padded_rows, size_t cache_bytes,
                             unsigned guards, fcs_arena *arena);
    /* The values of a well-formed program, valid until the next call. If `guarded`, NULL for a
     * program that breaks a guard. Also NULL once the arena has failed. */
    const double *(*evaluate)(fcs_evaluator *, const fcs_symbol *program, int64_t length,
                              int guarded);
    fcs_extent (*extent)(const double *values, int64_t padded_rows);
    /* The greatest squared correlation with one of `count` columns, which are centred, of norm 1
     * and padded with zeros. `scratch` holds a padded column. */
    double (*likeness)(const double *values, int32_t rows, int64_t padded_rows,
                       const double *units, int64_t count, double *scratch);
    /* The share of the values' variance that the farthest of them has. */
    double (*leverage)(const double *values, int32_t rows, fcs_extent extent);
    /* On whole padded columns: a . b, and to += factor from. */
    double (*dot)(const double *a, const double *b, int64_t padded_rows);
    void (*add_multiple)(double *to, double factor, const double *from, int64_t padded_rows);
} fcs_formula_kernels;

FCS_DECLARE(const fcs_formula_kernels, fcs_formulas);
static inline const fcs_formula_kernels *fcs_formulas_of(int path) {
    return FCS_DISPATCH(fcs_formulas, path);
}

#endif
