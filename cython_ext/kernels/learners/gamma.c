/* Gamma regression. With t = log y - eta, half the deviance is exp(t) - 1 - t. */
#define FAMILY GAMMA
#include "glm.h"

static void derivatives(const design *given, range r, float scale, sums *to) {
    const design d = *given;
    float_sum loss = {0};
    (void)scale;
    FOR_VECTORS(r, part, i) {
        vf32 t = load_f32(d.log_y + i) - load_f32(d.eta + i), weight = load_f32(d.weight + i);
        vf32 ratio = exp_f32(t);
        loss.part[part] += weight * (ratio - 1.0f - t);
        store_f32(d.slope + i, weight * (1.0f - ratio));
        store_f32(d.curvature + i, weight * ratio);
    }
    to->loss = float_total(loss);
}

const fcs_learner FCS_EXPORT(fcs_gamma) = GLM_LEARNER;
