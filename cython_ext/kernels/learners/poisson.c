/* Poisson regression. With m = exp(eta), half the deviance is m - y - y (eta - log y). */
#define FAMILY POISSON
#include "glm.h"

static void derivatives(const design *given, range r, float scale, sums *to) {
    const design d = *given;
    float_sum loss = {0};
    (void)scale;
    FOR_VECTORS(r, part, i) {
        vf32 eta = load_f32(d.eta + i), y = load_f32(d.y + i), weight = load_f32(d.weight + i);
        vf32 mean = exp_f32(eta);
        loss.part[part] += weight * (mean - y - y * (eta - load_f32(d.log_y + i)));
        store_f32(d.slope + i, weight * (mean - y));
        store_f32(d.curvature + i, weight * mean);
    }
    to->loss = float_total(loss);
}

const fcs_learner FCS_EXPORT(fcs_poisson) = GLM_LEARNER;
