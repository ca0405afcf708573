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
            if (factor == 0) continue;
            for (int k = j; k < n; k++) below[k] -= factor * row[k];
            b[j] -= factor * b[i];
        }
    }
    for (int i = n - 1; i >= 0; i--) {
        for (int k = i + 1; k < n; k++) b[i] -= a[(size_t)i * n + k] * b[k];
        b[i] *= diagonal[i];
    }
}

/* Overwrites the whole symmetric A with its inverse, by Goodnight's sweeps. The unknowns that
 * fcs_solve would set to 0 get rows and columns of 0. */
static inline void fcs_invert(double *restrict a, double *restrict diagonal, int n,
                              double least_share) {
    for (int i = 0; i < n; i++) diagonal[i] = a[(size_t)i * n + i];
    for (int i = 0; i < n; i++) {
        double *restrict row = a + (size_t)i * n;
        const double inverse = row[i] > least_share * diagonal[i] ? 1 / row[i] : 0;
        row[i] = 1;
        for (int k = 0; k < n; k++) row[k] *= inverse;
        for (int j = 0; j < n; j++) {
            double *restrict other = a + (size_t)j * n, factor = other[i];
            if (j == i || factor == 0) continue;
            other[i] = 0;
            for (int k = 0; k < n; k++) other[k] -= factor * row[k];
        }
    }
}

#endif
