/* Loops over arrays of float64 whose length is a multiple of 2 SUM_LANES. */
#ifndef FCS_ARRAYS_H
#define FCS_ARRAYS_H

#include "functions.h"

#define LANES(k, count) for (int k = 0; k < (count); k += F64_LANES)
#define AT(from) load_f64((from) + k)
/* to[k] = value, for each vector of `count` numbers. */
#define FILL(to, count, value) LANES(k, count) store_f64((to) + k, value)
/* Sets `sum` to the sum of `value` over `count` numbers, in one order on every path. */
#define SUM(sum, count, value)                                                             \
    do {                                                                                   \
        lane_sum lanes_ = {0};                                                             \
        for (int first_ = 0; first_ < (count); first_ += SUM_LANES)                        \
            for (int part_ = 0, k = first_; part_ < SUM_VECTORS; part_++, k += F64_LANES)  \
                lanes_.part[part_] += (value);                                             \
        sum = total(lanes_);                                                               \
    } while (0)

static inline double log_of(double x) { return log_f64(splat_f64(x))[0]; }
static inline double exp_of(double x) { return exp_f64(splat_f64(x))[0]; }

static inline double larger(double a, double b) { return a > b ? a : b; }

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

/* sums[j] += a . b_j, for `many` arrays b_j that lie `stride` apart. */
static void add_dots(double *sums, const double *a, const double *b, int many, int count,
                     int64_t stride) {
    int j = 0;
    for (; j + 4 <= many; j += 4) {
        lane_sum four[4] = {0};
        for (int k = 0; k < count; k += SUM_LANES)
            for (int part = 0, i = k; part < SUM_VECTORS; part++, i += F64_LANES)
                for (int m = 0; m < 4; m++)
                    four[m].part[part] += load_f64(a + i) * load_f64(b + (j + m) * stride + i);
        for (int m = 0; m < 4; m++) sums[j + m] += total(four[m]);
    }
    for (; j < many; j++) sums[j] += dot(a, b + j * stride, count);
}

#endif
