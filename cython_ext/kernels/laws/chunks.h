/* Arithmetic on arrays whose length is a multiple of LAW_CHUNK. */
#ifndef FCS_LAWS_CHUNKS_H
#define FCS_LAWS_CHUNKS_H

#include "functions.h"
#include "law.h"

#define LANES(k, count) for (int k = 0; k < (count); k += F64_LANES)
/* to[k] = value, for each vector of a chunk. */
#define EACH(to, value) LANES(k, LAW_CHUNK) store_f64((to) + k, value)
#define AT(from) load_f64((from) + k)
#define NEARLY_ZERO 1e-80 /* stands in for 0 under a logarithm or a fraction bar */

typedef double chunk[LAW_CHUNK];

static inline double log_of(double x) { return log_f64(splat_f64(x))[0]; }
static inline double exp_of(double x) { return exp_f64(splat_f64(x))[0]; }

static inline double larger(double a, double b) { return a > b ? a : b; }

static inline double power_of(double base, double power) {
    return power == 1 ? base : pow_f64(splat_f64(base), splat_f64(power))[0];
}

INLINE vf64 off_zero(vf64 x) { return select_f64((vi64)(x == 0.0), splat_f64(NEARLY_ZERO), x); }

static inline double dot(const double *a, const double *b, int count) {
    lane_sum even = {0}, odd = {0};
    for (int k = 0; k < count; k += 2 * SUM_LANES)
        for (int part = 0, i = k; part < SUM_VECTORS; part++, i += F64_LANES) {
            even.part[part] += load_f64(a + i) * load_f64(b + i);
            odd.part[part] += load_f64(a + i + SUM_LANES) * load_f64(b + i + SUM_LANES);
        }
    for (int part = 0; part < SUM_VECTORS; part++) even.part[part] += odd.part[part];
    return total(even);
}

/* sums[j] += a . b_j, for `many` arrays b_j that lie `count` apart. */
static void add_dots(double *sums, const double *a, const double *b, int many, int count) {
    int j = 0;
    for (; j + 4 <= many; j += 4) {
        lane_sum four[4] = {0};
        for (int k = 0; k < count; k += SUM_LANES)
            for (int part = 0, i = k; part < SUM_VECTORS; part++, i += F64_LANES)
                for (int m = 0; m < 4; m++)
                    four[m].part[part] += load_f64(a + i) * load_f64(b + (j + m) * count + i);
        for (int m = 0; m < 4; m++) sums[j + m] += total(four[m]);
    }
    for (; j < many; j++) sums[j] += dot(a, b + j * count, count);
}

#endif
