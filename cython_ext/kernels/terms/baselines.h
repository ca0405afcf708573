/* The losses with a baseline: numbers of their own, which are the best ones for the given linear
 * predictors. A shift of all predictors changes nothing. The curvatures take the baseline as known,
 * and `discount_baseline` in fit.h mends that. Both go through the rows in the target's order. */
#ifndef FCS_TERMS_BASELINES_H
#define FCS_TERMS_BASELINES_H

#define WIDEST_LOG 300.0

/* The end of the run of equal targets that begins at a place in the order, going up or down. */
INLINE int end_of_ties(const fcs_rows *r, int first, int step) {
    int end = first + step;
    while (end >= 0 && end < r->count && r->target[r->order[end]] == r->target[r->order[first]])
        end += step;
    return end;
}

/* Cox's partial likelihood with Efron's ties. The target is twice the rank of the time, plus 1 if
 * it is censored. A row's loss includes its slope: those add up to 0, and so each row has its part
 * in the risk sets. The curvature is the row's expected number of events. */
LOSS(cox) {
    const int32_t *order = r->order;
    double *risks = curvature, *sets = loss, *hazards = slope, at_risk = 0, hazard = 0;
    FILL(risks, r->padded, AT(r->weights) * exp_f64(held(AT(eta) - eta[0], WIDEST_LOG)));
    FILL(sets, r->padded, splat_f64(1));
    FILL(hazards, r->padded, splat_f64(0));
    for (int last = r->count - 1, end; last >= 0; last = end) {
        double tied = 0;
        end = end_of_ties(r, last, -1);
        for (int i = last; i > end; i--) tied += risks[order[i]];
        for (int i = last; i > end; i--) sets[order[i]] = at_risk + tied * (i - end) / (last - end);
        at_risk += tied;
    }
    for (int first = 0, end; first < r->count; first = end) {
        double weight = 0, own = hazard;
        end = end_of_ties(r, first, 1);
        const int events = (int64_t)r->target[order[first]] % 2 ? 0 : end - first;
        for (int i = 0; i < events; i++) weight += r->weights[order[first + i]] / events;
        for (int i = 0; i < events; i++) {
            const double jump = weight / sets[order[first + i]];
            hazard += jump, own += jump * (i + 1) / events;
        }
        for (int i = first; i < end; i++) {
            curvature[order[i]] = own * risks[order[i]];
            hazards[order[i]] = events ? weight : 0;
        }
    }
    LANES(k, r->padded) {
        const vf64 shared = AT(hazards),
                   own = select_f64((vi64)(shared > 0.0), AT(r->weights), splat_f64(0)),
                   excess = AT(curvature) - own;
        store_f64(loss + k, shared * protected_log_f64(AT(sets)) -
                                own * held(AT(eta) - eta[0], WIDEST_LOG) + excess);
        store_f64(slope + k, excess);
    }
}

/* The rows of one grade, and the threshold above it. */
typedef struct {
    int first, end;
    double mass, threshold, step, diagonal;
    double shared; /* the curvature that its two thresholds have in common */
} grade;

/* Takes a Newton step in the thresholds, and returns its length. `odds` and `weights` are in the
 * target's order. The Hessian is tridiagonal, and is eliminated on the way up. */
static double move_thresholds(grade *grades, int count, const double *odds, const double *weights) {
    grade *const top = grades + count - 1;
    for (grade *g = grades; g <= top; g++) {
        const double upper = g < top ? exp_of(g->threshold) : INFINITY,
                     lower = g > grades ? exp_of(g[-1].threshold) : 0, q = lower / (upper - lower);
        double up = 0, down = 0, up_bend = 0, down_bend = 0;
        for (int i = g->first; i < g->end; i++) {
            const double above = odds[i] / (odds[i] + upper), below = lower / (odds[i] + lower);
            up += weights[i] * above, up_bend += weights[i] * above * (1 - above);
            down += weights[i] * below, down_bend += weights[i] * below * (1 - below);
        }
        g->shared = g->mass * q * (1 + q);
        g->step = up + g->mass * q, g->diagonal = up_bend + g->shared;
        if (g == grades) continue;
        g[-1].step -= down + g->mass * q, g[-1].diagonal += down_bend + g->shared + DBL_MIN;
        g->step += g->shared / g[-1].diagonal * g[-1].step;
        g->diagonal -= g->shared / g[-1].diagonal * g->shared;
    }
    double longest = top->step = 0; /* no threshold moves by over 1, and no gap by over a half */
    for (int k = count - 2; k >= 0; k--) {
        grade *g = grades + k;
        g->step = (g->step + g[1].shared * g[1].step) / g->diagonal;
        longest = larger(longest, fabs(g->step));
        if (g + 1 < top)
            longest = larger(longest, 2 * (g->step - g[1].step) / (g[1].threshold - g->threshold));
    }
    for (grade *g = grades; g < top; g++) g->threshold += g->step / larger(longest, 1);
    return longest;
}

/* Proportional odds. Between the thresholds a < b, a row's loss is
 * log(1 + exp(eta - b)) + log(1 + exp(a - eta)) - log(1 - exp(a - b)). */
LOSS(ordinal) {
    enum { MOST_STEPS = 100 };
    const double settled = 1e-5, logistic_variance = 2.9;
    grade grades[FCS_MOST_GRADES];
    double mass, mean, variance, below = 0, *odds = loss, *uppers = slope, *lowers = curvature;
    int count = 0;
    SUM(mass, r->padded, AT(r->weights));
    mean = dot(r->weights, eta, r->padded) / mass;
    SUM(variance, r->padded, AT(r->weights) * (AT(eta) - mean) * (AT(eta) - mean));
    const double spread = fmin(sqrt(1 + variance / mass / logistic_variance), LARGEST_LOG / 4);
    FILL(odds, r->padded, exp_f64(held(AT(eta) - mean, WIDEST_LOG)));
    for (int first = 0; first < r->count; first = grades[count++].end) {
        grade *g = grades + count;
        *g = (grade){.first = first, .end = end_of_ties(r, first, 1)};
        for (int i = first; i < g->end; i++)
            slope[i] = odds[r->order[i]], g->mass += curvature[i] = r->weights[r->order[i]];
        below += g->mass;
        g->threshold = spread * log_of(below / (mass - below));
    }
    for (int steps = 0; steps < MOST_STEPS; steps++)
        if (!(move_thresholds(grades, count, slope, curvature) > settled)) break;
    FILL(uppers, r->padded, splat_f64(0)); /* these hold exp(-b), and `lowers` exp(a) */
    FILL(lowers, r->padded, splat_f64(0));
    for (const grade *g = grades; g < grades + count - 1; g++) {
        const double rising = exp_of(g->threshold), falling = 1 / rising;
        for (int i = g->first; i < g->end; i++) uppers[r->order[i]] = falling;
        for (int i = g->end; i < g[1].end; i++) lowers[r->order[i]] = rising;
    }
    LANES(k, r->padded) {
        const vf64 up = AT(odds) * AT(uppers), down = AT(lowers) / AT(odds),
                   between = 1.0 - AT(lowers) * AT(uppers), above = up / (1.0 + up),
                   under = down / (1.0 + down);
        WEIGHTED(protected_log_f64((1.0 + up) * (1.0 + down) / between), above - under,
                 above * (1.0 - above) + under * (1.0 - under));
    }
}

#endif
