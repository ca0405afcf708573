/* X(name, operands, whether its values are worth caching, its value on the vectors a and b)
 *
 * fcs_hpc/formula/operators.py has the same order. Checkpoints hold the positions, so add new ones
 * at the end. */
#ifndef FCS_OPERATORS_H
#define FCS_OPERATORS_H

#define FCS_FOR_EACH_OPERATOR(X)               \
    X(FCS_ADD, 2, 0, a + b)                    \
    X(FCS_SUB, 2, 0, a - b)                    \
    X(FCS_MUL, 2, 0, a * b)                    \
    X(FCS_AQ, 2, 1, a / sqrt_f64(1.0 + b * b)) \
    X(FCS_DIV, 2, 1, a / b)                    \
    X(FCS_SQUARE, 1, 0, a * a)                 \
    X(FCS_EXP, 1, 1, exp_f64(a))               \
    X(FCS_SQRT, 1, 1, sqrt_f64(abs_f64(a)))    \
    X(FCS_LOG, 1, 1, protected_log_f64(a))     \
    X(FCS_ROOT, 1, 1, sqrt_f64(a))             \
    X(FCS_LN, 1, 1, log_f64(a))                \
    X(FCS_NEG, 1, 0, -a)                       \
    X(FCS_POW, 2, 1, pow_f64(a, b))            \
    X(FCS_MIN, 2, 0, least_f64(a, b))          \
    X(FCS_MAX, 2, 0, -least_f64(-a, -b))       \
    X(FCS_THRESHOLD, 2, 0, above_f64(a, b))    \
    X(FCS_ABS, 1, 0, abs_f64(a))               \
    X(FCS_TANH, 1, 1, tanh_f64(a))             \
    X(FCS_SIN, 1, 1, sine_f64(a, 0))           \
    X(FCS_COS, 1, 1, sine_f64(a, 1))           \
    X(FCS_ASIN, 1, 1, asin_f64(a))

#define FCS_NAME_OF(name, arity, costly, value) name,
#define FCS_ARITY_OF(name, arity, costly, value) arity,
#define FCS_COSTLY_OF(name, arity, costly, value) costly,

enum { FCS_FOR_EACH_OPERATOR(FCS_NAME_OF) FCS_OPERATORS };

#endif
