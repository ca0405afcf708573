/* Proves that a program f only rises, or only falls, with one column x.
 *
 * Interval arithmetic bounds the derivative for all values within the columns' ranges (Kronberger
 * et al., Evolutionary Computation 30, 2022). Those bounds are loose where x stands twice, as in
 * x / (x + k). So the elasticity x f' / f is bounded too, and the range of x is halved. */
#ifndef FCS_SLOPES_H
#define FCS_SLOPES_H

#include "intervals.h"

enum { FCS_MAY_RISE = 1, FCS_MAY_FALL = 2, FCS_EITHER_WAY = 3, FCS_HALVINGS = 6 };

typedef struct { double low, high; } fcs_span;
/* A step has an infinite slope. A program that may be undefined has unbounded values. */
typedef struct { fcs_span value, slope, elasticity; } fcs_trend;

static const fcs_span FCS_UNBOUNDED = {-INFINITY, INFINITY};

static inline fcs_span span_at(double x) { return (fcs_span){x, x}; }
static inline int span_has_zero(fcs_span a) { return a.low <= 0 && a.high >= 0; }
static inline int span_is_zero(fcs_span a) { return a.low == 0 && a.high == 0; }
static inline int span_is_finite(fcs_span a) { return a.high - a.low < INFINITY; }

static inline fcs_span span_hull(fcs_span a, fcs_span b) {
    return (fcs_span){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}

static inline fcs_span span_sum(fcs_span a, fcs_span b) {
    const fcs_span sum = {a.low + b.low, a.high + b.high};
    return sum.low <= sum.high ? sum : FCS_UNBOUNDED;
}

static inline fcs_span span_corner(double a, double b) { return span_at(a && b ? a * b : 0); }

static inline fcs_span span_product(fcs_span a, fcs_span b) {
    return span_hull(span_hull(span_corner(a.low, b.low), span_corner(a.low, b.high)),
                     span_hull(span_corner(a.high, b.low), span_corner(a.high, b.high)));
}

static inline fcs_span span_raised(double x, double p) {
    if (p == 0 || p == 1 || p == 2) return span_at(p == 0 ? 1 : p == 1 ? x : x * x);
    if (x == 0) return span_at(p > 0 ? 0 : INFINITY);
    if (p == -1 || p == -2) return span_at(1 / (p == -1 ? x : x * x));
    const double size = pow_f64(splat_f64(fabs(x)), splat_f64(p))[0];
    return span_at(x < 0 && !fcs_is_whole(p / 2) ? -size : size);
}

static inline fcs_span span_power(fcs_span a, double p) {
    const fcs_span ends = span_hull(span_raised(a.low, p), span_raised(a.high, p));
    return span_has_zero(a) ? span_hull(ends, span_raised(0, p)) : ends;
}

static inline fcs_span span_image(int operator, fcs_span a, fcs_span b) {
    const fcs_interval image =
        fcs_image(operator, fcs_between(a.low, a.high), fcs_between(b.low, b.high));
    return (fcs_span){image.never_negative && image.low < 0 ? 0 : image.low, image.high};
}

static inline fcs_trend trend_flat(fcs_span value) { return (fcs_trend){value, {0, 0}, {0, 0}}; }

static inline fcs_trend trend_sum(fcs_trend a, fcs_trend b) {
    /* Terms of one sign give a weighted mean of their elasticities. */
    const int alike = (a.value.low >= 0 && b.value.low >= 0) ||
                      (a.value.high <= 0 && b.value.high <= 0);
    return (fcs_trend){span_sum(a.value, b.value), span_sum(a.slope, b.slope),
                       alike ? span_hull(a.elasticity, b.elasticity) : FCS_UNBOUNDED};
}

static inline fcs_trend trend_product(fcs_trend a, fcs_trend b) {
    if (!span_is_finite(a.value) || !span_is_finite(b.value)) return trend_flat(FCS_UNBOUNDED);
    return (fcs_trend){span_product(a.value, b.value),
                       span_sum(span_product(a.slope, b.value), span_product(a.value, b.slope)),
                       span_sum(a.elasticity, b.elasticity)};
}

static inline fcs_trend trend_negated(fcs_trend a) {
    return trend_product(a, trend_flat(span_at(-1)));
}

/* The chain rule, for a function with these values and this derivative. */
static inline fcs_trend trend_chained(fcs_trend a, fcs_span value, fcs_span derivative) {
    return (fcs_trend){value, span_product(derivative, a.slope), FCS_UNBOUNDED};
}

static inline fcs_trend trend_power(fcs_trend a, double p) {
    if ((p < 0 && span_has_zero(a.value)) || (!fcs_is_whole(p) && a.value.low < 0))
        return trend_flat(FCS_UNBOUNDED);
    const fcs_span derivative = span_product(span_at(p), span_power(a.value, p - 1));
    return (fcs_trend){span_power(a.value, p), span_product(derivative, a.slope),
                       span_product(span_at(p), a.elasticity)};
}

static inline fcs_trend trend_of(int operator, fcs_trend a, fcs_trend b) {
    const fcs_trend one = trend_flat(span_at(1));
    fcs_trend result;
    switch (operator) {
    case FCS_ADD: return trend_sum(a, b);
    case FCS_SUB: return trend_sum(a, trend_negated(b));
    case FCS_NEG: return trend_negated(a);
    case FCS_MUL: return trend_product(a, b);
    case FCS_DIV: return trend_product(a, trend_power(b, -1));
    case FCS_AQ: return trend_product(a, trend_power(trend_sum(one, trend_power(b, 2)), -0.5));
    case FCS_SQUARE: return trend_power(a, 2);
    case FCS_ROOT: return trend_power(a, 0.5);
    case FCS_SQRT: return trend_power(trend_of(FCS_ABS, a, a), 0.5);
    case FCS_LOG: return trend_of(FCS_LN, trend_of(FCS_ABS, a, a), b);
    case FCS_POW:
        if (b.value.low == b.value.high && span_is_zero(b.slope)) return trend_power(a, b.value.low);
        result = trend_product(b, trend_of(FCS_LN, a, a));
        return span_is_finite(result.value) ? trend_of(FCS_EXP, result, result) : result;
    case FCS_ABS:
        if (a.value.low >= 0 || a.value.high <= 0) return a.value.low >= 0 ? a : trend_negated(a);
        return trend_chained(a, span_image(operator, a.value, a.value), (fcs_span){-1, 1});
    case FCS_MIN: return trend_negated(trend_of(FCS_MAX, trend_negated(a), trend_negated(b)));
    case FCS_MAX:
        if (a.value.low > b.value.high) return a;
        if (b.value.low > a.value.high) return b;
        return (fcs_trend){span_image(operator, a.value, b.value), span_hull(a.slope, b.slope),
                           span_hull(a.elasticity, b.elasticity)};
    case FCS_THRESHOLD:
        a = trend_of(FCS_SUB, a, b);
        if (a.value.low > 0 || a.value.high <= 0) return trend_flat(span_at(a.value.low > 0));
        return trend_chained(a, (fcs_span){0, 1}, (fcs_span){0, INFINITY});
    case FCS_EXP:
        result.value = span_image(operator, a.value, a.value);
        result.slope = span_product(result.value, a.slope);
        result.elasticity = span_product(a.value, a.elasticity);
        return result;
    case FCS_LN:
        if (a.value.low <= 0) break;
        return trend_chained(a, span_image(operator, a.value, a.value), span_power(a.value, -1));
    case FCS_TANH:
        result.value = span_image(operator, a.value, a.value);
        result.slope = span_power(result.value, 2);
        return trend_chained(a, result.value,
                             (fcs_span){fmax(1 - result.slope.high, 0), 1 - result.slope.low / 2});
    case FCS_SIN:
        return trend_chained(a, span_image(FCS_SIN, a.value, a.value),
                             span_image(FCS_COS, a.value, a.value));
    case FCS_COS:
        return trend_chained(trend_negated(a), span_image(FCS_COS, a.value, a.value),
                             span_image(FCS_SIN, a.value, a.value));
    case FCS_ASIN:
        if (a.value.low < -1 || a.value.high > 1) break;
        return trend_chained(a, span_image(operator, a.value, a.value), (fcs_span){1, INFINITY});
    }
    return trend_flat(FCS_UNBOUNDED);
}

/* Each of the slope and the elasticity says something of the other. */
static inline fcs_trend trend_narrowed(fcs_trend f, fcs_span x) {
    if (span_is_zero(f.slope)) return trend_flat(f.value);
    if (!span_has_zero(f.value)) {
        const fcs_span e = span_product(span_product(x, f.slope), span_power(f.value, -1));
        const fcs_span both = {fmax(e.low, f.elasticity.low), fmin(e.high, f.elasticity.high)};
        if (both.low <= both.high) f.elasticity = both; /* else they differ by rounding */
    }
    if (x.low >= 0 || x.high <= 0) {
        const fcs_span signs = span_product(span_product(f.elasticity, f.value), x);
        if (signs.low >= 0 && f.slope.low < 0) f.slope = (fcs_span){0, fmax(f.slope.high, 0)};
        if (signs.high <= 0 && f.slope.high > 0) f.slope = (fcs_span){fmin(f.slope.low, 0), 0};
    }
    return f;
}

static inline int fcs_ways_within(const fcs_symbol *program, int64_t length,
                                  const fcs_span *ranges, int32_t column, fcs_span x) {
    fcs_trend stack[FCS_MAX_HEIGHT + 2], f = trend_flat(x);
    int top = 0;
    for (int64_t i = length - 1; i >= 0; i--) {
        const fcs_symbol s = program[i];
        const int arity = fcs_arity(s);
        if (arity) f = trend_narrowed(trend_of(fcs_number(s), stack[top - 1], stack[top - arity]), x);
        else if (s == FCS_COLUMN_TAG + column) f = (fcs_trend){x, {1, 1}, {1, 1}};
        else f = trend_flat(fcs_is_column(s) ? ranges[fcs_number(s)] : span_at(fcs_value(s)));
        if (!span_is_finite(f.value)) return FCS_EITHER_WAY;
        top -= arity;
        stack[top++] = f;
    }
    return (f.slope.high <= 0 ? 0 : FCS_MAY_RISE) | (f.slope.low >= 0 ? 0 : FCS_MAY_FALL);
}

static inline int fcs_ways_by_halves(const fcs_symbol *program, int64_t length,
                                     const fcs_span *ranges, int32_t column, fcs_span x, int halvings) {
    int ways = fcs_ways_within(program, length, ranges, column, x);
    if (ways != FCS_EITHER_WAY || !halvings) return ways;
    /* Most programs that turn are found out at the two ends. */
    ways = fcs_ways_within(program, length, ranges, column, span_at(x.low));
    ways |= fcs_ways_within(program, length, ranges, column, span_at(x.high));
    const double middle = x.low > 0 ? sqrt(x.low) * sqrt(x.high) : x.low / 2 + x.high / 2;
    const fcs_span halves[2] = {{x.low, middle}, {middle, x.high}};
    for (int i = 0; i < 2 && ways != FCS_EITHER_WAY; i++)
        ways |= fcs_ways_by_halves(program, length, ranges, column, halves[i], halvings - 1);
    return ways;
}

/* Which ways a well-formed program may go as the column rises. */
static inline int fcs_ways(const fcs_symbol *program, int64_t length, const fcs_span *ranges,
                           int32_t column) {
    return fcs_ways_by_halves(program, length, ranges, column, ranges[column], FCS_HALVINGS);
}

#endif
