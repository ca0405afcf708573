/* Arithmetic on arrays whose length is a multiple of LAW_CHUNK. */
#ifndef FCS_LAWS_CHUNKS_H
#define FCS_LAWS_CHUNKS_H

#include "arrays.h"
#include "law.h"

/* to[k] = value, for each vector of a chunk. */
#define EACH(to, value) LANES(k, LAW_CHUNK) store_f64((to) + k, value)
#define NEARLY_ZERO 1e-80 /* stands in for 0 under a logarithm or a fraction bar */

typedef double chunk[LAW_CHUNK];

static inline double power_of(double base, double power) {
    return power == 1 ? base : pow_f64(splat_f64(base), splat_f64(power))[0];
}

INLINE vf64 off_zero(vf64 x) { return select_f64((vi64)(x == 0.0), splat_f64(NEARLY_ZERO), x); }

#endif
