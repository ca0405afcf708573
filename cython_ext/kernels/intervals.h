/* Interval arithmetic: bounds on a program's values, for any values within its columns' bounds.
 *
 * It proves that a program is defined and continuous there. Bounds are not rounded outwards, since
 * the columns' bounds have a margin far wider than any rounding. */
#ifndef FCS_INTERVALS_H
#define FCS_INTERVALS_H

#include "logarithm.h"
#include "functions.h"
#include "program.h"

typedef struct {
    double low, high;
    /* Never below 0, though `low` may be. A value that reaches 0 has such a margin below it, which
     * a root ignores, and which keeps a logarithm or a quotient from jumping there. */
    int never_negative;
    int folded; /* a square of both signs, whose root would be an abs in disguise */
} fcs_interval;

/* The margin below a square that reaches 0, as a share of its greatest value. */
#define FCS_SQUARE_MARGIN 4e-4
/* A lesser power of a value that reaches 0 is all but a jump. */
#define FCS_LEAST_POWER_AT_ZERO 0.25
/* A greater one is a threshold or an exp in disguise. */
#define FCS_GREATEST_POWER 8
/* An exp whose operand rises further above 0 is a step in disguise. */
#define FCS_GREATEST_RISE 16
/* A power nearer to 0 is a logarithm in disguise. */
#define FCS_LEAST_POWER 0.1
/* Any function of a value that is shifted by more times its own size is a line in disguise. */
#define FCS_GREATEST_SHIFT 100

static inline fcs_interval fcs_between(double a, double b) {
    return a < b ? (fcs_interval){a, b, a >= 0, 0} : (fcs_interval){b, a, b >= 0, 0};
}

static inline int fcs_has_zero(fcs_interval a) { return a.low <= 0 && a.high >= 0; }

static inline fcs_interval fcs_product(fcs_interval a, fcs_interval b) {
    fcs_interval p = fcs_between(a.low * b.low, a.low * b.high);
    fcs_interval q = fcs_between(a.high * b.low, a.high * b.high);
    fcs_interval both = fcs_between(fmin(p.low, q.low), fmax(p.high, q.high));
    both.never_negative |= a.never_negative && b.never_negative;
    both.folded = a.folded || b.folded;
    return both;
}

static inline fcs_interval fcs_magnitude(fcs_interval a) {
    if (a.never_negative) return a;
    fcs_interval size = fcs_between(fabs(a.low), fabs(a.high));
    if (fcs_has_zero(a)) size.low = -size.high * sqrt(FCS_SQUARE_MARGIN);
    return size;
}

/* Of an a that is never negative. Its margin keeps its sign, as under an odd power. */
static inline fcs_interval fcs_power(fcs_interval a, double exponent) {
    double ends[2] = {a.low, a.high};
    for (int i = 0; i < 2; i++) {
        double size = fabs(ends[i]);
        if (exponent == 2) size *= size;
        else if (exponent == 0.5) size = sqrt(size);
        else size = pow_f64(splat_f64(size), splat_f64(exponent))[0];
        ends[i] = copysign(size, ends[i]);
    }
    fcs_interval power = fcs_between(ends[0], ends[1]);
    power.never_negative = 1;
    return power;
}

static inline fcs_interval fcs_even_power(fcs_interval a, double exponent) {
    fcs_interval power = fcs_power(fcs_magnitude(a), exponent);
    power.folded = a.folded || (!a.never_negative && fcs_has_zero(a));
    return power;
}

static inline int fcs_is_whole(double x) { return x == floor(x); }

static inline fcs_interval fcs_sine(fcs_interval a, int quarters) {
    fcs_interval sine = fcs_between(sine_f64(splat_f64(a.low), quarters)[0],
                                    sine_f64(splat_f64(a.high), quarters)[0]);
    double first = (a.low * M_2_PI + quarters) / 4, last = (a.high * M_2_PI + quarters) / 4;
    if (floor(first - 0.25) != floor(last - 0.25)) sine.high = 1;
    if (floor(first - 0.75) != floor(last - 0.75)) sine.low = -1;
    return fcs_between(sine.low, sine.high);
}

/* Whether the operator is defined and continuous there. A threshold's own step does not count. */
static inline int fcs_in_domain(int operator, fcs_interval a, fcs_interval b) {
    switch (operator) {
    case FCS_DIV: return !fcs_has_zero(b);
    case FCS_LN: return a.low > 0;
    case FCS_ROOT: return a.never_negative;
    case FCS_ASIN: return a.low >= -1 && a.high <= 1;
    case FCS_POW:
        if (fcs_is_whole(b.low)) return b.low > 0 || !fcs_has_zero(a);
        return a.low > 0 || (a.never_negative && b.low >= FCS_LEAST_POWER_AT_ZERO);
    default: return 1;
    }
}

static inline int fcs_dwarfs(fcs_interval shift, fcs_interval a) {
    return shift.low == shift.high && a.low < a.high &&
           fabs(shift.low) > FCS_GREATEST_SHIFT * fmax(-a.low, a.high);
}

/* Whether it is defined, but not what it seems to a reader. */
static inline int fcs_is_disguise(int operator, fcs_interval a, fcs_interval b) {
    if (operator == FCS_ADD || operator == FCS_SUB) return fcs_dwarfs(a, b) || fcs_dwarfs(b, a);
    if (operator == FCS_EXP) return a.high - fmax(a.low, 0) > FCS_GREATEST_RISE;
    if (operator != FCS_POW) return operator == FCS_ROOT && a.folded;
    const double size = fabs(b.low);
    return a.folded || b.low != b.high || size < FCS_LEAST_POWER || size > FCS_GREATEST_POWER;
}

/* Within the operator's domain. An operator without a case here has no bounds. */
static inline fcs_interval fcs_image(int operator, fcs_interval a, fcs_interval b) {
    fcs_interval result;
    switch (operator) {
    case FCS_ADD:
        result = fcs_between(a.low + b.low, a.high + b.high);
        result.never_negative |= a.never_negative && b.never_negative;
        return result;
    case FCS_SUB: return fcs_between(a.low - b.high, a.high - b.low);
    case FCS_NEG: return fcs_between(-a.low, -a.high);
    case FCS_MUL: return fcs_product(a, b);
    case FCS_DIV: return fcs_product(a, fcs_between(1 / b.low, 1 / b.high));
    case FCS_AQ:
        b = fcs_power(fcs_magnitude(b), 2);
        return fcs_product(a, fcs_between(1 / sqrt(1 + fmax(b.low, 0)), 1 / sqrt(1 + b.high)));
    case FCS_SQUARE: return fcs_even_power(a, 2);
    case FCS_ABS: return fcs_magnitude(a);
    case FCS_SQRT: return fcs_power(fcs_magnitude(a), 0.5);
    case FCS_ROOT: return fcs_power(a, 0.5);
    case FCS_POW:
        if (a.never_negative) return fcs_power(a, b.low);
        if (fcs_is_whole(b.low / 2)) return fcs_even_power(a, b.low);
        result = fcs_power(a, b.low); /* an odd power keeps the signs */
        return fcs_between(result.low, result.high);
    case FCS_EXP: return fcs_between(fcs_exp(a.low), fcs_exp(a.high));
    case FCS_LOG: /* near 0 it has no bound, and only its guard on the rows keeps it tame */
        a = fcs_magnitude(a);
        return fcs_between(fcs_log(a.low > 0 ? a.low : a.high * 1e-9), fcs_log(a.high));
    case FCS_LN: return fcs_between(fcs_log(a.low), fcs_log(a.high));
    case FCS_MIN:
        result = fcs_between(fmin(a.low, b.low), fmin(a.high, b.high));
        result.never_negative |= a.never_negative && b.never_negative;
        return result;
    case FCS_MAX:
        result = fcs_between(fmax(a.low, b.low), fmax(a.high, b.high));
        result.never_negative |= a.never_negative || b.never_negative;
        return result;
    case FCS_THRESHOLD: return (fcs_interval){-0.05, 1, 1, 0};
    case FCS_TANH:
        result = fcs_between(tanh_f64(splat_f64(a.low))[0], tanh_f64(splat_f64(a.high))[0]);
        result.never_negative |= a.never_negative;
        return result;
    case FCS_SIN: return fcs_sine(a, 0);
    case FCS_COS: return fcs_sine(a, 1);
    case FCS_ASIN: return fcs_between(asin_f64(splat_f64(a.low))[0], asin_f64(splat_f64(a.high))[0]);
    default: return (fcs_interval){-INFINITY, INFINITY, 0, 0};
    }
}

enum { FCS_PROVEN = -1, FCS_REFUSED = -2 };

/* Bounds a well-formed program. `columns` has a low, a high and a never_negative for each.
 *
 * Returns FCS_PROVEN and sets `result`, or FCS_REFUSED, or the position of the last operand that
 * may leave its operator's domain. The operand at `given_at` is taken to lie in `given`. */
static inline int64_t fcs_bounds(const fcs_symbol *program, int64_t length, const double *columns,
                                 int64_t given_at, fcs_interval given, fcs_interval *result) {
    fcs_interval stack[FCS_MAX_HEIGHT + 2];
    int top = 0;
    for (int64_t i = length - 1; i >= 0; i--) {
        const fcs_symbol s = program[i];
        const int arity = fcs_arity(s), number = fcs_number(s);
        fcs_interval value;
        if (fcs_is_column(s)) {
            const double *own = columns + 3 * (int64_t)number;
            value = (fcs_interval){own[0], own[1], own[2] != 0, 0};
        } else if (!arity) {
            value = fcs_between(fcs_value(s), fcs_value(s));
        } else {
            const fcs_interval a = stack[--top], b = arity > 1 ? stack[--top] : a;
            if (fcs_is_disguise(number, a, b)) return FCS_REFUSED;
            if (!fcs_in_domain(number, a, b))
                return number == FCS_DIV ? fcs_subtree_end(program, i + 1) : i + 1;
            value = fcs_image(number, a, b);
            if (!(value.high - value.low < INFINITY)) return FCS_REFUSED;
        }
        *result = stack[top++] = i == given_at ? given : value;
    }
    return FCS_PROVEN;
}

#endif
