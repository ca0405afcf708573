/* A linear model's loss, gradient and Hessian over a range of rows, in float32.
 *
 * The file that includes glm.h defines `derivatives`, which is all that tells one loss from another. */
#ifndef FCS_GLM_SUMS_H
#define FCS_GLM_SUMS_H

#include "segments.h"

/* Sums run in STRIDE interleaved parts, whatever the vector width. */
enum { STRIDE = 16, PARTS = STRIDE / F32_LANES, WIDEST_IN_REGISTERS = 4 };
typedef uint32_t vbits __attribute__((vector_size(FCS_VECTOR_BYTES)));
typedef struct { vf32 part[PARTS]; } float_sum;

/* Packed rows. Both ends are multiples of STRIDE, and padding has weight 0. */
typedef struct { int64_t start, end; } range;

typedef struct {
    int width, outputs; /* columns with the one of ones, and linear predictors */
    int weighted;       /* or else every weight is 1, but for the padding */
    int64_t rows;
    float *x, *y, *log_y, *weight;
    /* For each output: its linear predictor, and the weighted loss's slope in it. */
    float *eta, *slope;
    float *curvature, *scratch;
    float epsilon; /* Huber's */
} design;

/* Parameter c * width + j is output c's coefficient of column j, and Huber's scale is the last. */
typedef struct {
    double loss;
    double held, held_inside; /* Huber's: the squares of the clipped residuals over the scale */
    double *gradient, *hessian; /* only the upper triangle */
} sums;

/* From `eta`, sets `slope` and `to`'s numbers. With one output it sets `curvature`, and with more
 * it leaves the classes' probabilities in `eta`. */
static void derivatives(const design *d, range r, float scale, sums *to);

#define FOR_VECTORS(r, part, i)              \
    for (int part = 0; part < PARTS; part++) \
        for (int64_t i = (r).start + part * F32_LANES; i < (r).end; i += STRIDE)

INLINE double float_total(float_sum sum) {
    typedef float four __attribute__((vector_size(16)));
    four quarter[4];
    memcpy(quarter, &sum, sizeof quarter);
    four half = (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
    return (half[0] + half[2]) + (half[1] + half[3]);
}

/* With a relative error of about 2e-7. It stops at e^-30 and e^50, so that no sum leaves the range. */
INLINE vf32 exp_f32(vf32 x) {
    const float ROUNDER32 = 0x1.8p23f;
    x = max_f32(splat_f32(-30), min_f32(splat_f32(50), x));
    vf32 whole = x * 1.44269504f + ROUNDER32, k = whole - ROUNDER32;
    vf32 r = x - k * 0.693359375f + k * 2.12194440e-4f, z = r * r;
    vf32 tail = (r * 0.166665726f + 0.5f) + ((r * 0.00836902f + 0.0416664f) + z * 0.00139365f) * z;
    return (vf32)((vbits)(1.0f + (r + z * tail)) + ((vbits)whole << 23));
}

/* For x = 2^k m >= 1 with m near 1, and s = (m - 1) / (m + 1): k log 2 + 2 artanh s. */
INLINE vf32 log_f32(vf32 x) {
    const vbits one = (vbits)splat_f32(1), root_half = (vbits)splat_f32(0.70710678f);
    vbits biased = ((vbits)x + (one - root_half)) >> 23;
    vf32 m = (vf32)((vbits)x + one - (biased << 23));
    vf32 k = (vf32)(biased | (vbits)splat_f32(0x1p23f)) - (0x1p23f + 127);
    vf32 s = (m - 1.0f) / (m + 1.0f), z = s * s;
    return k * 0.69314718f + s * (2.0f + z * (0.66666663f + z * (0.4000097f + z * 0.2987173f)));
}

INLINE const float *column_of(const design *d, int j) { return d->x + j * d->rows; }

INLINE double dot(range r, const float *a, const float *b) {
    float_sum sum = {0};
    for (int64_t i = r.start; i < r.end; i += STRIDE)
        for (int part = 0, at = 0; part < PARTS; part++, at += F32_LANES)
            sum.part[part] += load_f32(a + i + at) * load_f32(b + i + at);
    return float_total(sum);
}

INLINE void linear_predictor(const design *d, range r, const double *theta, float *eta, int width) {
    float first[WIDEST_IN_REGISTERS];
    const int firsts = width < WIDEST_IN_REGISTERS ? width : WIDEST_IN_REGISTERS;
    const float *x = d->x;
    const int64_t rows = d->rows;
    for (int j = 0; j < firsts; j++) first[j] = (float)theta[j];
    for (int64_t i = r.start; i < r.end; i += F32_LANES) {
        vf32 sum = splat_f32(first[0]);
        for (int j = 1; j < firsts; j++) sum += first[j] * load_f32(x + j * rows + i);
        for (int j = firsts; j < width; j++) sum += (float)theta[j] * load_f32(x + j * rows + i);
        store_f32(eta + i, sum);
    }
}

/* block[j][k] = the sum of h x_j x_k, in a matrix whose rows are `stride` apart. */
INLINE void second_moments(const design *d, range r, const float *h, double *block, int64_t stride,
                           int width) {
    if (width > WIDEST_IN_REGISTERS) {
        for (int j = 0; j < width; j++) {
            for (int64_t i = r.start; i < r.end; i += F32_LANES)
                store_f32(d->scratch + i, load_f32(h + i) * load_f32(column_of(d, j) + i));
            for (int k = j; k < width; k++)
                block[j * stride + k] = block[k * stride + j] = dot(r, d->scratch, column_of(d, k));
        }
        return;
    }
    float_sum totals[WIDEST_IN_REGISTERS][WIDEST_IN_REGISTERS];
    for (int part = 0; part < PARTS; part++) {
        vf32 sum[WIDEST_IN_REGISTERS][WIDEST_IN_REGISTERS] = {0}, x[WIDEST_IN_REGISTERS];
        for (int64_t i = r.start + part * F32_LANES; i < r.end; i += STRIDE) {
            for (int j = 1; j < width; j++) x[j] = load_f32(column_of(d, j) + i);
            for (int j = 0; j < width; j++) {
                vf32 hx = j ? load_f32(h + i) * x[j] : load_f32(h + i);
                for (int k = j; k < width; k++) sum[j][k] += k ? hx * x[k] : hx;
            }
        }
        for (int j = 0; j < width; j++)
            for (int k = j; k < width; k++) totals[j][k].part[part] = sum[j][k];
    }
    for (int j = 0; j < width; j++)
        for (int k = j; k < width; k++)
            block[j * stride + k] = block[k * stride + j] = float_total(totals[j][k]);
}

/* The multinomial loss's curvature in two outputs: p_c (1 - p_c), or -p_c p_e. */
INLINE void pair_curvature(const design *d, range r, int c, int e) {
    const float *first = d->eta + c * d->rows, *second = d->eta + e * d->rows, same = c == e;
    const float *weight = d->weight;
    float *out = d->curvature;
    for (int64_t i = r.start; i < r.end; i += F32_LANES)
        store_f32(out + i, load_f32(weight + i) * load_f32(first + i) * (same - load_f32(second + i)));
}

INLINE void sum_at_width(const design *d, range r, const double *theta, sums *to, int width) {
    const int64_t count = (int64_t)width * d->outputs;
    for (int c = 0; c < d->outputs; c++)
        linear_predictor(d, r, theta + c * width, d->eta + c * d->rows, width);
    derivatives(d, r, (float)theta[count], to);
    for (int c = 0; c < d->outputs; c++) {
        for (int j = 0; j < width; j++)
            to->gradient[c * width + j] = dot(r, d->slope + c * d->rows, column_of(d, j));
        for (int e = c; e < d->outputs; e++) {
            if (d->outputs > 1) pair_curvature(d, r, c, e);
            second_moments(d, r, d->curvature, to->hessian + (c * count + e) * width, count, width);
        }
    }
}

static void sum_over(const design *d, range r, const double *theta, sums *to) {
    switch (d->width) {
    case 2: sum_at_width(d, r, theta, to, 2); break;
    case 3: sum_at_width(d, r, theta, to, 3); break;
    case 4: sum_at_width(d, r, theta, to, 4); break;
    default: sum_at_width(d, r, theta, to, d->width);
    }
}

#endif
