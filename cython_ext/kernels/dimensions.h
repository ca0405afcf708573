/* Dimensional analysis of a program whose constants are pure numbers.
 *
 * A dimension is one number here: the power of one base dimension, or a weighted sum of all their
 * powers. Either adds up in a product, and is 0 for a pure number. */
#ifndef FCS_DIMENSIONS_H
#define FCS_DIMENSIONS_H

#include <math.h>

#include "program.h"

#define FCS_DIMENSION_TOLERANCE 1e-9

static inline int fcs_same_dimension(double a, double b) {
    return fabs(a - b) <= FCS_DIMENSION_TOLERANCE;
}

/* Returns the position of an innermost operator whose operands do not suit it, or else -1.
 * In `result`, a sum has the dimension of its first term. Anything may be compared with 0. */
static inline int64_t fcs_dimension(const fcs_symbol *program, int64_t length,
                                    const double *columns, double *result) {
    struct { double dimension; fcs_symbol root; } stack[FCS_MAX_HEIGHT + 2];
    int64_t fault = -1;
    int top = 0;
    for (int64_t i = length - 1; i >= 0; i--) {
        const fcs_symbol s = program[i];
        const int arity = fcs_arity(s);
        double own = fcs_is_column(s) ? columns[fcs_number(s)] : 0;
        if (arity) {
            const double a = stack[top - 1].dimension, b = stack[top - arity].dimension;
            const fcs_symbol first = stack[top - 1].root, second = stack[top - arity].root;
            int suits = 1;
            top -= arity;
            switch (fcs_number(s)) {
            case FCS_MUL: own = a + b; break;
            case FCS_DIV: own = a - b; break;
            case FCS_SQUARE: own = 2 * a; break;
            case FCS_SQRT: case FCS_ROOT: own = a / 2; break;
            case FCS_NEG: case FCS_ABS: own = a; break;
            case FCS_ADD: case FCS_SUB: own = a, suits = fcs_same_dimension(a, b); break;
            case FCS_AQ: own = a, suits = fcs_same_dimension(b, 0); break;
            case FCS_MIN: case FCS_MAX: own = first ? a : b; /* fall through */
            case FCS_THRESHOLD: suits = !first || !second || fcs_same_dimension(a, b); break;
            case FCS_POW:
                if (fcs_is_constant(second)) own = a * fcs_value(second);
                else suits = fcs_same_dimension(a, 0) && fcs_same_dimension(b, 0);
                break;
            default: suits = fcs_same_dimension(a, 0);
            }
            if (!suits && fault < 0) fault = i;
        }
        stack[top].dimension = *result = own;
        stack[top++].root = s;
    }
    return fault;
}

#endif
