/* Each loss as half its deviance. From the linear predictors, a function writes every row's
 * weighted loss, with its slope and its expected curvature in each predictor. */
#ifndef FCS_TERMS_LOSSES_H
#define FCS_TERMS_LOSSES_H

#include "arrays.h"
#include "terms.h"

#define LOSS(name)                                                                        \
    static void name##_loss(const fcs_rows *r, const double *eta, double *restrict slope, \
                            double *restrict curvature, double *restrict loss)
/* Sets the three for one vector of rows, before their weights. */
#define WEIGHTED(loss_value, slope_value, curvature_value) \
    store_f64(loss + k, AT(r->weights) * (loss_value));    \
    store_f64(slope + k, AT(r->weights) * (slope_value));  \
    store_f64(curvature + k, AT(r->weights) * (curvature_value))
#define LARGEST_LOG 60.0

INLINE vf64 held(vf64 x, double most) {
    return max_f64(splat_f64(-most), min_f64(splat_f64(most), x));
}

LOSS(squared) {
    LANES(k, r->padded) {
        const vf64 residual = AT(eta) - AT(r->target);
        WEIGHTED(0.5 * residual * residual, residual, 1.0);
    }
}

/* With a = |residual| and u = min(a / s, epsilon), a row's loss in Owen's form is
 * (s + u (2 a - u s)) / 2, at the scale s that is best for all rows. Times half its own mean, it
 * grows with the square of the residuals, as a deviance does. */
LOSS(huber) {
    enum { MOST_SCALINGS = 50 };
    const double outlier_curvature = 0.2, least_scale = 1e-150, settled = 1e-7;
    double mass, scale, sum;
    SUM(mass, r->padded, AT(r->weights));
    SUM(sum, r->padded, AT(r->weights) * abs_f64(AT(eta) - AT(r->target)));
    scale = sum / mass + least_scale;
    for (int steps = 0; steps < MOST_SCALINGS; steps++) {
        FILL(slope, r->padded, held((AT(eta) - AT(r->target)) * (1 / scale), r->option));
        SUM(sum, r->padded, AT(r->weights) * AT(slope) * AT(slope));
        if (!(fabs(sum / mass - 1) > settled) || scale <= least_scale) break;
        scale = larger(scale * sum / mass, least_scale);
    }
    FILL(slope, r->padded, held((AT(eta) - AT(r->target)) * (1 / scale), r->option));
    FILL(loss, r->padded,
         0.5 * (scale + AT(slope) * (2.0 * (AT(eta) - AT(r->target)) - AT(slope) * scale)));
    const double mean = dot(r->weights, loss, r->padded) / mass;
    LANES(k, r->padded) {
        const vf64 u = AT(slope),
                   size = max_f64(abs_f64(AT(eta) - AT(r->target)), splat_f64(scale));
        const vf64 bend = select_f64((vi64)(abs_f64(u) < r->option), splat_f64(1 / scale),
                                     outlier_curvature * r->option / size);
        WEIGHTED(0.5 * mean * AT(loss), mean * u, mean * bend);
    }
}

/* The pinball loss of the quantile q, with its kink rounded by a uniform kernel (He, Pan, Tan and
 * Zhou, 2023). Logistic residuals with this mean loss set the kernel's width, and half of the
 * curvature. Times its own mean, it grows with the square of the residuals. */
LOSS(quantile) {
    const double q = r->option, share_of_scale = 0.5, least_mean = 1e-150;
    const double entropy = -(q * protected_log_f64(splat_f64(q)) +
                             (1 - q) * protected_log_f64(splat_f64(1 - q)))[0];
    double mass, sum;
    FILL(slope, r->padded, AT(eta) - AT(r->target));
    SUM(mass, r->padded, AT(r->weights));
    SUM(sum, r->padded, AT(r->weights) * max_f64((1 - q) * AT(slope), -q * AT(slope)));
    const double mean = sum / mass + least_mean, scale = mean / entropy,
                 width = share_of_scale * scale, density = q * (1 - q) / scale;
    LANES(k, r->padded) {
        const vf64 x = AT(slope), u = held(x * (0.5 / width), 0.5);
        const vf64 bend =
            select_f64((vi64)(abs_f64(u) < 0.5), splat_f64(0.5 / width), splat_f64(0));
        WEIGHTED(mean * ((0.5 - q) * x + u * (x - u * width) + width / 4),
                 2 * mean * (0.5 - q + u), mean * (bend + density));
    }
}

LOSS(poisson) {
    LANES(k, r->padded) {
        const vf64 y = AT(r->target), log_mean = held(AT(eta), LARGEST_LOG),
                   mean = exp_f64(log_mean);
        WEIGHTED(mean - y - y * (log_mean - protected_log_f64(y)), mean - y, mean);
    }
}

LOSS(gamma) {
    LANES(k, r->padded) {
        const vf64 t = held(protected_log_f64(AT(r->target)) - AT(eta), LARGEST_LOG),
                   ratio = exp_f64(t);
        WEIGHTED(ratio - 1.0 - t, 1.0 - ratio, 1.0);
    }
}

/* With a = 1 - power and b = 2 - power, the loss is m^b / b - y m^a / a + y^b / (a b). */
LOSS(tweedie) {
    const double a = 1 - r->option, b = 2 - r->option;
    LANES(k, r->padded) {
        const vf64 y = AT(r->target), x = held(AT(eta), LARGEST_LOG), own = exp_f64(b * x),
                   observed = y * exp_f64(a * x);
        const vf64 power = select_f64((vi64)(y > 0.0), exp_f64(b * protected_log_f64(y)), y);
        WEIGHTED((a * own - b * observed + power) * (1 / (a * b)), own - observed, own);
    }
}

/* With e = exp(-|eta|), the loss is log(1 + e) + max(eta, 0) - y eta. */
LOSS(logistic) {
    LANES(k, r->padded) {
        const vf64 x = AT(eta), y = AT(r->target),
                   e = exp_f64(-min_f64(abs_f64(x), splat_f64(LARGEST_LOG)));
        const vf64 greater = 1.0 / (1.0 + e), lesser = e * greater;
        WEIGHTED(log_normal(1.0 + e, splat_f64(0)) + max_f64(x, splat_f64(0)) - y * x,
                 select_f64((vi64)(x > 0.0), greater, lesser) - y, greater * lesser);
    }
}

/* Of a fraction: the log-loss, less the fraction's own entropy. */
LOSS(binomial) {
    logistic_loss(r, eta, slope, curvature, loss);
    LANES(k, r->padded) {
        const vf64 y = AT(r->target),
                   entropy = -y * protected_log_f64(y) - (1.0 - y) * protected_log_f64(1.0 - y);
        store_f64(loss + k, AT(loss) - AT(r->weights) * entropy);
    }
}

/* The log of the sum of exp(eta), less the true class's eta. The curvatures are p (1 - p). */
LOSS(multinomial) {
    const int64_t n = r->padded;
    LANES(k, r->padded) {
        vf64 greatest = AT(eta), own = {0}, sum = {0};
        for (int c = 0; c < r->outputs; c++) {
            greatest = max_f64(greatest, AT(eta + c * n));
            own = select_f64((vi64)(AT(r->target) == (double)c), AT(eta + c * n), own);
        }
        for (int c = 0; c < r->outputs; c++) {
            store_f64(slope + c * n + k, exp_f64(held(AT(eta + c * n) - greatest, LARGEST_LOG)));
            sum += AT(slope + c * n);
        }
        store_f64(loss + k, AT(r->weights) * (log_normal(sum, splat_f64(0)) + (greatest - own)));
        const vf64 share = 1.0 / sum;
        for (int c = 0; c < r->outputs; c++) {
            const vf64 p = AT(slope + c * n) * share;
            const vf64 excess = select_f64((vi64)(AT(r->target) == (double)c), p - 1.0, p);
            store_f64(slope + c * n + k, AT(r->weights) * excess);
            store_f64(curvature + c * n + k, AT(r->weights) * p * (1.0 - p));
        }
    }
}

#include "baselines.h"

static void row_losses(const fcs_rows *r, const double *eta, double *slope, double *curvature,
                       double *loss) {
#define X(name) name##_loss,
    static void (*const losses[])(const fcs_rows *, const double *, double *, double *,
                                  double *) = {FCS_FOR_EACH_LOSS(X)};
#undef X
    losses[r->loss](r, eta, slope, curvature, loss);
}

#endif
