/* Solves small symmetric systems, in one order of operations on every path. */
#ifndef FCS_CHOLESKY_H
#define FCS_CHOLESKY_H

#include <stddef.h>

/* Overwrites b with the x of A x = b, and A's upper triangle with its factors U' D U. An unknown
 * that those before it leave less than `least_share` of its diagonal gets 0. `diagonal` is scratch. */
static inline void fcs_solve(double *restrict a, double *restrict b, double *restrict diagonal,
                             int n, double least_share) {
    for (int i = 0; i < n; i++) diagonal[i] = a[(size_t)i * n + i];
    for (int i = 0; i < n; i++) {
        double *restrict row = a + (size_t)i * n;
        diagonal[i] = row[i] > least_share * diagonal[i] ? 1 / row[i] : 0;
        for (int j = i + 1; j < n; j++) {
            double *restrict below = a + (size_t)j * n, factor = row[j] * diagonal[i];
            for (int k = j; k < n; k++) below[k] -= factor * row[k];
            b[j] -= factor * b[i];
        }
    }
    for (int i = n - 1; i >= 0; i--) {
        for (int k = i + 1; k < n; k++) b[i] -= a[(size_t)i * n + k] * b[k];
        b[i] *= diagonal[i];
    }
}

#endif
