/* Huber's regression with a scale s, in Owen's convex form.
 *
 * With a = |residual| and u = min(a / s, epsilon), the loss is (s + u (2 a - u s)) / 2. */
#define FAMILY HUBER
#include "glm.h"

/* An outlier has none. This share of what reweighted least squares gives it keeps steps in bounds. */
#define OUTLIER_CURVATURE 0.2f

static void derivatives(const design *given, range r, float scale, sums *to) {
    const design d = *given;
    const float per_scale = 1 / scale;
    float_sum loss = {0}, held = {0}, held_inside = {0};
    FOR_VECTORS(r, part, i) {
        vf32 residual = load_f32(d.eta + i) - load_f32(d.y + i), weight = load_f32(d.weight + i);
        vf32 size = max_f32(residual, -residual), u = min_f32(size * per_scale, splat_f32(d.epsilon));
        vi32 inside = u < d.epsilon;
        vf32 outside = OUTLIER_CURVATURE * d.epsilon / max_f32(size, splat_f32(scale));
        loss.part[part] += weight * (scale + u * (size + size - u * scale));
        held.part[part] += weight * u * u;
        held_inside.part[part] += (vf32)((vi32)(weight * u * u) & inside);
        store_f32(d.slope + i, weight * select_f32(residual < 0.0f, -u, u));
        store_f32(d.curvature + i, weight * select_f32(inside, splat_f32(per_scale), outside));
    }
    to->loss = float_total(loss) / 2;
    to->held = float_total(held);
    to->held_inside = float_total(held_inside);
}

const fcs_learner FCS_EXPORT(fcs_huber) = GLM_LEARNER;
