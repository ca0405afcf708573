/* The ordinary functions of formulas: NaN outside their domains, and the same bits on every path. */
#ifndef FCS_FUNCTIONS_H
#define FCS_FUNCTIONS_H

#include "elementary.h"

INLINE vi64 is_nan(vf64 x) { return (vi64)(x != x); }
INLINE vf64 nan_where(vi64 mask, vf64 x) { return (vf64)((vi64)x | mask); }
INLINE vf64 with_sign_of(vf64 magnitude, vf64 x) {
    return (vf64)((vi64)magnitude | ((vi64)x & INT64_MIN));
}

INLINE vf64 least_f64(vf64 a, vf64 b) { return nan_where(is_nan(a), min_f64(a, b)); }

INLINE vf64 above_f64(vf64 a, vf64 b) {
    return nan_where(is_nan(a) | is_nan(b), (vf64)((vi64)(a > b) & (vi64)splat_f64(1.0)));
}

INLINE vf64 log_magnitude(vf64 x) {
    return select_f64((vi64)(x == 0.0), splat_f64(-INFINITY), protected_log_f64(x));
}

INLINE vf64 log_f64(vf64 x) { return nan_where((vi64)(x < 0.0), log_magnitude(x)); }

INLINE vi64 is_whole(vf64 x) {
    vf64 size = abs_f64(x);
    return (vi64)(size >= 0x1p52) | (vi64)(size + 0x1p52 - 0x1p52 == size);
}

/* exp(b log |a|). A negative a needs a whole b. */
INLINE vf64 pow_f64(vf64 a, vf64 b) {
    vi64 is_one = (vi64)(b == 0.0) | (vi64)(a == 1.0), negative = (vi64)(a < 0.0);
    vf64 power = select_f64(is_one, splat_f64(1.0), exp_f64(b * log_magnitude(a)));
    if (!any_lane(negative)) return power;
    power = select_f64(negative & ~is_whole(b * 0.5), -power, power);
    return nan_where(negative & ~is_whole(b), power);
}

/* 1 - 2 / (exp(2x) + 1), or near 0, where that cancels, Lambert's continued fraction. */
INLINE vf64 tanh_f64(vf64 x) {
    vf64 size = abs_f64(x), z = x * x;
    vf64 near = size * ((z * 42.0 + 2520.0) * z + 20790.0) /
                (((z * 2.0 + 420.0) * z + 9450.0) * z + 20790.0);
    vf64 far = 1.0 - 2.0 / (exp_f64(min_f64(splat_f64(40.0), size + size)) + 1.0);
    return with_sign_of(select_f64((vi64)(size < 0.125), near, far), x);
}

/* 1 - z / (n (n + 1)) (1 - z / ((n + 2) (n + 3)) (...)): with z = r^2, it is cos r for n = 1, and
 * sin r / r for n = 2. */
INLINE vf64 sine_series(vf64 z, int n) {
    vf64 sum = splat_f64(1.0);
#pragma GCC unroll 8
    for (int k = n + 14; k >= n; k -= 2) sum = 1.0 - z * (1.0 / (k * (k + 1))) * sum;
    return sum;
}

/* sin(x + quarters pi / 2). The parts of pi / 2 reduce x exactly up to about a million; beyond
 * that the error grows to about one last place of x itself. */
INLINE vf64 sine_f64(vf64 x, int quarters) {
    vf64 k_plus_rounder = x * M_2_PI + ROUNDER, k = k_plus_rounder - ROUNDER;
    vf64 r = x - k * 0x1.921fb544p0 - k * 0x1.0b4611a6p-34 - k * 0x1.3198a2e037073p-69;
    vu64 quadrant = (vu64)k_plus_rounder + (uint64_t)quarters;
    vf64 sine = select_f64(-(vi64)(quadrant & 1), sine_series(r * r, 1), r * sine_series(r * r, 2));
    return nan_where(~(vi64)(abs_f64(x) < 0x1p50), (vf64)((vu64)sine ^ (quadrant >> 1 << 63)));
}

/* Its Taylor series up to 1/2, and beyond that pi / 2 - 2 asin(sqrt((1 - x) / 2)). */
INLINE vf64 asin_f64(vf64 x) {
    enum { TERMS = 24 };
    vf64 size = abs_f64(x), sum = splat_f64(1.0);
    vi64 far = (vi64)(size > 0.5);
    vf64 s = select_f64(far, sqrt_f64((1.0 - size) * 0.5), size), z = s * s;
#pragma GCC unroll 24
    for (int n = 2 * TERMS; n; n -= 2) sum = 1.0 + z * ((n - 1.0) * (n - 1) / (n * (n + 1))) * sum;
    return with_sign_of(select_f64(far, M_PI_2 - 2.0 * s * sum, s * sum), x);
}

#endif
