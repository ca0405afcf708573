/* A formula's values, and its derivatives by its free numbers and tables, by the chain rule. */
#ifndef FCS_TERMS_FORMULAS_H
#define FCS_TERMS_FORMULAS_H

#include "arrays.h"
#include "program.h"
#include "terms.h"

enum { BLOCK = 256 }; /* rows, so that a block of every column in use stays in the cache */
enum { COLUMN = FCS_OPERATORS, CONSTANT, FREE, LEVEL };

/* An operator's first operand is the next node. */
typedef struct {
    int32_t kind, second;
    int32_t index;  /* of a column, a table, or a free number within its formula */
    int32_t varies; /* whether a free number or a table lies at or below it */
    double value, lower, upper;
} node;

typedef struct {
    int32_t count, numbers, levels; /* nodes, distinct free numbers, and nodes that are tables */
    int32_t before_factor;          /* the free numbers of the factors that have been read */
    node *nodes;
} formula;

typedef struct {
    double value[FCS_MOST_NODES][BLOCK], adjoint[FCS_MOST_NODES][BLOCK];
} tape;

/* Reads one subtree from *at, and moves that on. Returns 0 if it is malformed. */
static int parse(const fcs_rows *r, const uint64_t **at, const uint64_t *end, formula *f) {
    if (*at == end || f->count == FCS_MOST_NODES) return 0;
    const fcs_symbol s = *(*at)++;
    node *n = f->nodes + f->count++;
    *n = (node){.kind = CONSTANT, .index = fcs_number(s), .value = fcs_value(s)};
    if (fcs_is_operator(s)) {
        n->kind = n->index;
        for (int operand = 0; operand < fcs_arity(s); operand++) {
            n->second = f->count;
            if (!parse(r, at, end, f)) return 0;
            n->varies |= f->nodes[n->second].varies;
        }
    } else if (fcs_is_column(s)) {
        n->varies = n->index >= r->columns;
        n->kind = n->varies ? LEVEL : COLUMN;
        if (n->varies && (n->index -= r->columns) >= r->tables) return 0;
        f->levels += n->varies;
    } else if (s - FCS_FREE_TAG < 2 * FCS_NEXT_FACTOR && end - *at >= 3) {
        if (n->index >= FCS_NEXT_FACTOR) f->before_factor = f->numbers;
        n->index = f->before_factor + n->index % FCS_NEXT_FACTOR;
        f->numbers = n->index < f->numbers ? f->numbers : n->index + 1;
        *n = (node){
            FREE, 0, n->index, 1, fcs_value((*at)[0]), fcs_value((*at)[1]), fcs_value((*at)[2])};
        *at += 3;
    } else {
        return fcs_is_constant(s);
    }
    return 1;
}

/* The derivative of an operator's value v by its first operand a, or by its second one b. */
INLINE vf64 partial(int kind, int by_second, vf64 a, vf64 b, vf64 v) {
    const vf64 one = splat_f64(1.0);
    switch (kind) {
    case FCS_ADD: return one;
    case FCS_SUB: return by_second ? -one : one;
    case FCS_MUL: return by_second ? a : b;
    case FCS_AQ: return by_second ? -v * b / (1.0 + b * b) : 1.0 / sqrt_f64(1.0 + b * b);
    case FCS_DIV: return (by_second ? -v : one) / b;
    case FCS_SQUARE: return a + a;
    case FCS_EXP: return v;
    case FCS_SQRT:
    case FCS_ROOT: return 0.5 * v / a;
    case FCS_LOG:
    case FCS_LN: return 1.0 / a;
    case FCS_NEG: return -one;
    case FCS_POW: return by_second ? v * protected_log_f64(a) : b * v / a;
    case FCS_MIN: return by_second ? above_f64(a, b) : 1.0 - above_f64(a, b);
    case FCS_MAX: return by_second ? above_f64(b, a) : 1.0 - above_f64(b, a);
    case FCS_ABS: return with_sign_of(one, a);
    case FCS_TANH: return 1.0 - v * v;
    case FCS_SIN: return sine_f64(a, 1);
    case FCS_COS: return -sine_f64(a, 0);
    case FCS_ASIN: return 1.0 / sqrt_f64(1.0 - a * a);
    default: return splat_f64(0.0);
    }
}

static void apply(int kind, const double *first, const double *second, double *to, int count) {
#define X(name, arity, costly, expression)      \
    case name:                                  \
        LANES(k, count) {                       \
            vf64 a = AT(first), b = AT(second); \
            (void)b;                            \
            store_f64(to + k, expression);      \
        }                                       \
        break;
    switch (kind) { FCS_FOR_EACH_OPERATOR(X) }
#undef X
}

static void pass_down(int kind, int by_second, const double *a, const double *b, const double *v,
                      const double *adjoint, double *to, int count) {
#define X(name, arity, costly, expression) \
    case name: FILL(to, count, AT(adjoint) * partial(name, by_second, AT(a), AT(b), AT(v))); break;
    switch (kind) { FCS_FOR_EACH_OPERATOR(X) }
#undef X
}

INLINE vf64 finite_or_zero(vf64 x) { return (vf64)((vi64)x & (vi64)(abs_f64(x) <= DBL_MAX)); }

/* Adds one block's derivatives to `by_number`, which has a column for each free number, and writes
 * those by each node that is a table to the columns of `by_level`. */
static void differentiate(const fcs_rows *r, const formula *f, tape *t, const double **values,
                          int count, double *by_number, double *by_level) {
    FILL(t->adjoint[0], count, splat_f64(1.0));
    for (int i = 0; i < f->count; i++) {
        const node *n = f->nodes + i;
        const double *adjoint = t->adjoint[i];
        if (n->kind == FREE) {
            double *to = by_number + (int64_t)n->index * r->padded;
            FILL(to, count, AT(to) + finite_or_zero(AT(adjoint)));
        } else if (n->kind == LEVEL) {
            FILL(by_level, count, finite_or_zero(AT(adjoint)));
            by_level += r->padded;
        } else if (n->varies) {
            for (int child = i + 1, second = 0; second <= (n->second > i + 1);
                 second++, child = n->second)
                if (f->nodes[child].varies)
                    pass_down(n->kind, second, values[i + 1], values[n->second], values[i], adjoint,
                              t->adjoint[child], count);
        }
    }
}

/* Writes the values on all rows, and the derivatives unless `by_number` is NULL. */
static void evaluate(const fcs_rows *r, const formula *f, const double *levels, tape *t, double *to,
                     double *by_number, double *by_level) {
    const double *values[FCS_MOST_NODES];
    if (by_number) memset(by_number, 0, sizeof(double) * f->numbers * r->padded);
    for (int first = 0; first < r->padded; first += BLOCK) {
        const int count = r->padded - first < BLOCK ? r->padded - first : BLOCK;
        for (int i = f->count - 1; i >= 0; i--) {
            const node *n = f->nodes + i;
            double *own = t->value[i];
            values[i] = own;
            if (n->kind == COLUMN) {
                values[i] = r->inputs + (int64_t)n->index * r->padded + first;
            } else if (n->kind == LEVEL) {
                const uint8_t *slots = r->bins + (int64_t)n->index * r->padded + first;
                const double *table = levels + r->table_starts[n->index];
                for (int k = 0; k < count; k++) own[k] = table[slots[k]];
            } else if (n->kind < COLUMN) {
                values[i] = own = i ? own : to + first;
                apply(n->kind, values[i + 1], values[n->second], own, count);
            } else if (!first) {
                FILL(own, count, splat_f64(n->value));
            }
        }
        if (f->count == 1) memcpy(to + first, values[0], count * sizeof(double));
        if (by_number && f->nodes->varies)
            differentiate(r, f, t, values, count, by_number + first, by_level + first);
    }
}

typedef struct {
    double centre, scale;
} z_scoring;

/* Turns x into (x - centre) scale, with a mean of 0 and a variance of 1. A constant gets the scale
 * 0, and the centre is not finite if some value is not. */
static z_scoring z_score(const fcs_rows *r, double mass, double *x) {
    const double least_deviation = 1e-13; /* of the mean size: below that it is rounding */
    double size, mean, variance;
    SUM(size, r->padded, abs_f64(AT(x)) * (1.0 / r->padded));
    if (!(size <= DBL_MAX)) return (z_scoring){NAN, 0};
    const double unit = size > DBL_MIN ? 1 / size : 0, origin = x[0];
    SUM(mean, r->padded, AT(r->weights) * ((AT(x) - origin) * unit));
    const double centre = origin + mean / mass * size;
    FILL(x, r->padded, (AT(x) - centre) * unit);
    SUM(variance, r->padded, AT(r->weights) * AT(x) * AT(x));
    const double deviation = sqrt(variance / mass),
                 factor = deviation > least_deviation ? 1 / deviation : 0;
    FILL(x, r->padded, AT(x) * factor);
    return (z_scoring){centre, unit * factor};
}

#endif
