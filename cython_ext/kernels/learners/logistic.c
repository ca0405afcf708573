/* Logistic regression. Output c is the log-odds of class c + 1 against class 0. */
#define FAMILY LOGISTIC
#include "glm.h"

enum { FACTORS = 64 }; /* of at most 2 each, so that their product stays in range */

/* With t the log-odds of the wrong class and e = exp(-|t|): the loss is log(1 + e) + max(t, 0).
 * Without weights, one logarithm serves a product of many rows' 1 + e. */
INLINE double two_classes(design d, range r, int weighted) {
    float_sum loss = {0};
    for (int64_t start = r.start; start < r.end; start += FACTORS * STRIDE) {
        const int64_t end = start + FACTORS * STRIDE < r.end ? start + FACTORS * STRIDE : r.end;
        for (int part = 0; part < PARTS; part++) {
            vf32 sum = {0}, product = splat_f32(1);
            for (int64_t i = start + part * F32_LANES; i < end; i += STRIDE) {
                vf32 sign = 1.0f - 2.0f * load_f32(d.y + i), weight = load_f32(d.weight + i);
                vf32 t = sign * load_f32(d.eta + i), e = exp_f32(min_f32(t, -t));
                vf32 greater = weight / (1.0f + e), lesser = e * greater;
                if (weighted) sum += weight * log_f32(1.0f + e);
                else product *= 1.0f + weight * e;
                sum += weight * max_f32(t, splat_f32(0));
                store_f32(d.slope + i, sign * select_f32(t > 0.0f, greater, lesser));
                store_f32(d.curvature + i, weighted ? lesser / (1.0f + e) : greater * lesser);
            }
            loss.part[part] += sum + log_f32(product);
        }
    }
    return float_total(loss);
}

/* The loss is the log of the sum of exp(eta), less the true class's eta. */
static double more_classes(design d, range r) {
    float_sum loss = {0};
    FOR_VECTORS(r, part, i) {
        const vf32 y = load_f32(d.y + i), weight = load_f32(d.weight + i);
        vf32 greatest = {0}, own = {0};
        for (int c = 0; c < d.outputs; c++) {
            vf32 eta = load_f32(d.eta + c * d.rows + i);
            greatest = max_f32(eta, greatest);
            own = select_f32(y == (float)(c + 1), eta, own);
        }
        vf32 sum = exp_f32(-greatest);
        for (int c = 0; c < d.outputs; c++) {
            float *at = d.eta + c * d.rows + i;
            store_f32(at, exp_f32(load_f32(at) - greatest));
            sum += load_f32(at);
        }
        loss.part[part] += weight * (log_f32(sum) + (greatest - own));
        const vf32 share = 1.0f / sum;
        for (int c = 0; c < d.outputs; c++) {
            vf32 p = load_f32(d.eta + c * d.rows + i) * share;
            store_f32(d.eta + c * d.rows + i, p);
            store_f32(d.slope + c * d.rows + i, weight * select_f32(y == (float)(c + 1), p - 1.0f, p));
        }
    }
    return float_total(loss);
}

static void derivatives(const design *d, range r, float scale, sums *to) {
    (void)scale;
    if (d->outputs > 1) to->loss = more_classes(*d, r);
    else to->loss = d->weighted ? two_classes(*d, r, 1) : two_classes(*d, r, 0);
}

const fcs_learner FCS_EXPORT(fcs_logistic) = GLM_LEARNER;
