/* Two score tests of what a fitted model lacks: a rough one of very many terms, from sums over
 * binned columns, and one of given terms that is exact for least squares. */
#ifndef FCS_TERMS_SCREEN_H
#define FCS_TERMS_SCREEN_H

#include "design.h"

/* The share of its squares that a candidate has to keep, beside what is in the model. */
#define LEAST_NOVELTY 1e-9

/* Evaluates the next formula, which is no part of the model. */
static int evaluate_next(fcs_fitter *f, const uint64_t **at, const uint64_t *end,
                         const double *levels, double *to) {
    formula one = {.nodes = f->nodes};
    if (!parse(&f->rows, at, end, &one)) return 0;
    evaluate(&f->rows, &one, levels, &f->tape, to, NULL, NULL);
    return 1;
}

/* With Z the added columns, X the model's, S its covariance and W the curvatures: U = S X'WZ, and
 * A = Z'WZ + ridge - Z'WX U. Their coefficients are d = -A^-1 Z'slope, which gains d'A d / 2. Then
 * formula j has the coefficient b_j - U_j d and the variance S_jj + U_j A^-1 U_j', and dropping it
 * loses Wald's b^2 / 2 variance. */
static void add_gains(fcs_fitter *f, int output, const double *z, int size, double ridge,
                      double *gains) {
    enum { MOST = FCS_MOST_ADDED };
    const int64_t n = f->rows.padded, items = f->items;
    const double *curvature = of_output(f, f->model.curvature, output),
                 *b = coefficients(f, output);
    double *weighted = f->spare + MOST * n, *shared = f->scratch, *u = shared + MOST * items;
    double a[MOST * MOST], pull[MOST], d[MOST] = {0}, diagonal[MOST], gain = 0;
    for (int s = 0; s < size; s++) {
        FILL(weighted, n, AT(curvature) * AT(z + s * n));
        project(f, weighted, f->linear, shared + s * items);
        memset(u + s * items, 0, items * sizeof *u);
        for (int i = 0; i < items; i++)
            for (int j = 0; j < items; j++)
                u[s * items + j] += shared[s * items + i] * f->gram[i * items + j];
        for (int t = 0; t <= s; t++) {
            double entry = dot(weighted, z + t * n, n);
            if (s == t) entry += LEAST_NOVELTY * entry + ridge;
            for (int i = 0; i < items; i++) entry -= shared[s * items + i] * u[t * items + i];
            a[s * size + t] = a[t * size + s] = entry;
        }
        pull[s] = -dot(of_output(f, f->model.slope, output), z + s * n, n);
    }
    fcs_invert(a, diagonal, size, LEAST_PIVOT);
    for (int s = 0; s < size; s++) {
        for (int t = 0; t < size; t++) d[s] += a[s * size + t] * pull[t];
        gain += pull[s] * d[s] / 2;
    }
    gains[0] += gain;
    for (int j = 1; j < f->linear; j++) {
        double value = b[j], variance = f->gram[j * (items + 1)];
        for (int s = 0; s < size; s++) {
            value -= u[s * items + j] * d[s];
            for (int t = 0; t < size; t++)
                variance += u[s * items + j] * a[s * size + t] * u[t * items + j];
        }
        gains[j] += has_table(f, j) ? -INFINITY
                    : variance > 0  ? gain - value * value / (2 * variance)
                                    : gain;
    }
}

/* Adds to three sums on the z-scores z: of z^4 over the mass, of (z slope)^2 and of z^2 curvature.
 */
static void add_doubts(const fcs_fitter *f, int output, const double *z, double *doubts) {
    const double *slope = of_output(f, f->model.slope, output),
                 *curvature = of_output(f, f->model.curvature, output);
    double fourth, observed, expected;
    SUM(fourth, output ? 0 : f->rows.padded,
        AT(f->rows.weights) * (AT(z) * AT(z)) * (AT(z) * AT(z)));
    SUM(observed, f->rows.padded, (AT(z) * AT(slope)) * (AT(z) * AT(slope)));
    SUM(expected, f->rows.padded, AT(z) * AT(z) * AT(curvature));
    doubts[0] += fourth / f->mass, doubts[1] += observed, doubts[2] += expected;
}

/* For each group of formulas, adds to a row of `gains`: the fall in the loss if they are added, and
 * then if each of the model's formulas is dropped as well. The free numbers stay as they are.
 * Its row of `doubts` is that of its last formula. */
static int gains(fcs_fitter *f, const uint64_t *programs, int64_t length, const int32_t *sizes,
                 int groups, double ridge, double *gains, double *doubts) {
    const int64_t n = f->rows.padded;
    for (int c = 0; c < f->rows.outputs; c++) {
        const uint64_t *at = programs;
        fill_covariance(f, c, f->linear);
        for (int g = 0; g < groups; g++) {
            int finite = 1;
            if (sizes[g] < 0 || sizes[g] > FCS_MOST_ADDED) return FCS_MALFORMED;
            for (int s = 0; s < sizes[g]; s++) {
                if (!evaluate_next(f, &at, programs + length, f->model.levels, f->spare + s * n))
                    return FCS_MALFORMED;
                finite &= z_score(&f->rows, f->mass, f->spare + s * n).scale > 0;
            }
            double *row = gains + (int64_t)g * f->linear;
            if (finite && sizes[g]) add_doubts(f, c, f->spare + (sizes[g] - 1) * n, doubts + 3 * g);
            if (finite)
                add_gains(f, c, f->spare, sizes[g], ridge, row);
            else
                for (int j = 0; j < f->linear; j++) row[j] = -INFINITY;
        }
    }
    return FCS_FITTED;
}

/* The rough test scores P s(x) beside P, for parents P and shapes s of a column x. A vector holds
 * several parents. In each bin, `pull` is the sum of -slope P, and `mass` that of curvature P^2. */
typedef struct {
    vf64 pull, mass;
} bin_sums;
typedef struct {
    vf64 gain, place;
} best_shape;

INLINE void offer(best_shape *best, vf64 pull, vf64 left, vf64 squares, int place) {
    const vf64 gain = 0.5 * pull * pull / left;
    const vi64 wins = (vi64)(left > LEAST_NOVELTY * squares) & (vi64)(gain > best->gain);
    *best = (best_shape){select_f64(wins, gain, best->gain),
                         select_f64(wins, splat_f64(place), best->place)};
}

/* Each bin counts as its mean x. The sums of a hinge follow from those of the knot before it. */
static void score_curves(const bin_sums *bin, int count, const double *x, vf64 mass,
                         best_shape *best) {
    vf64 mean = {0}, line_pull = {0}, line_squares = {0};
    for (int b = 0; b < count; b++) mean += bin[b].mass * x[b];
    mean /= mass;
    for (int b = 0; b < count; b++) {
        line_pull += bin[b].pull * (x[b] - mean);
        line_squares += bin[b].mass * (x[b] - mean) * (x[b] - mean);
    }
    offer(best + FCS_LINE, line_pull, line_squares, mass, 0);
    for (int rises = 0; rises < 2; rises++) {
        vf64 step_pull = {0}, step_mass = {0}, pull = {0}, sum = {0}, squares = {0};
        for (int k = 1; k < count; k++) {
            const int knot = rises ? count - 1 - k : k, last = rises ? knot + 1 : knot - 1;
            const double width = fabs(x[knot] - x[last]);
            step_pull += bin[last].pull;
            step_mass += bin[last].mass;
            squares += width * (sum + sum + width * step_mass);
            sum += width * step_mass;
            pull += width * step_pull;
            if (rises)
                offer(best + FCS_STEP, step_pull, step_mass - step_mass * step_mass / mass, mass,
                      knot);
            if (k == count - 1) break; /* that hinge is the line */
            const vf64 left = squares - sum * sum / mass,
                       with_line = squares + (x[knot] - mean) * sum;
            offer(best + (rises ? FCS_RISE : FCS_FALL), pull, left, squares, knot);
            if (rises)
                offer(best + FCS_BEND, pull - with_line / line_squares * line_pull,
                      left - with_line * with_line / line_squares, squares, knot);
        }
    }
}

/* A whole table's place is its number of categories with rows. */
static void score_categories(const bin_sums *bin, int count, vf64 mass, best_shape *best) {
    for (int b = 0; b < count; b++) {
        const vi64 has_rows = (vi64)(bin[b].mass > LEAST_NOVELTY * mass);
        offer(best + FCS_STEP, bin[b].pull, bin[b].mass - bin[b].mass * bin[b].mass / mass, mass,
              b);
        best[FCS_LINE].gain +=
            select_f64(has_rows, 0.5 * bin[b].pull * bin[b].pull / bin[b].mass, splat_f64(0));
        best[FCS_LINE].place += select_f64(has_rows, splat_f64(1), splat_f64(0));
    }
}

/* Writes the values of the next parents, scaled to a mean size of 1. One that is not finite is 0. */
static int fill_parents(fcs_fitter *f, const uint64_t **at, const uint64_t *end, int count,
                        double *p) {
    const int n = f->rows.padded;
    for (double size; count--; p += n) {
        if (!evaluate_next(f, at, end, f->model.levels, p)) return 0;
        SUM(size, n, abs_f64(AT(p)) * (1.0 / n));
        const double unit = size > DBL_MIN && size <= DBL_MAX ? 1 / size : 0;
        FILL(p, n, unit ? AT(p) * unit : splat_f64(0));
    }
    return 1;
}

/* Writes the pull and the mass of some rows.
 *
 * Where a model is sure of its classes the curvature is nearly 0, and one wrong row would promise
 * any gain. So `observed` of the mass is the squared slope, whose expectation is the curvature. */
static void fill_pulls(const fcs_fitter *f, const double *parents, int lanes, int output,
                       double observed, int first, int count, bin_sums *by_row) {
    const double *slope = of_output(f, f->model.slope, output) + first,
                 *curvature = of_output(f, f->model.curvature, output) + first;
    int64_t starts[F64_LANES];
    for (int lane = 0; lane < F64_LANES; lane++)
        starts[lane] = (int64_t)(lane % lanes) * f->rows.padded + first;
    for (int i = 0; i < count; i++) {
        vf64 p;
        for (int lane = 0; lane < F64_LANES; lane++) p[lane] = parents[starts[lane] + i];
        by_row[i].pull = -slope[i] * p;
        by_row[i].mass = (curvature[i] + observed * (slope[i] * slope[i] - curvature[i])) * p * p;
    }
}

/* Eight rows' bins are read at once and ahead, so that they wait for no earlier write. */
static void add_to_bins(bin_sums *sums, const uint8_t *codes, const bin_sums *by_row, int count) {
    uint64_t next; /* little-endian */
    memcpy(&next, codes, sizeof next);
    for (int first = 0; first < count; first += 8) {
        uint64_t eight = next;
        if (first + 8 < count) memcpy(&next, codes + first + 8, sizeof next);
        for (int i = first; i < first + 8; i++, eight >>= 8) {
            const bin_sums old = sums[eight & 255];
            sums[eight & 255] = (bin_sums){old.pull + by_row[i].pull, old.mass + by_row[i].mass};
        }
    }
}

static void score_bins(bin_sums *bin, int count, const double *x, int has_order, best_shape *best) {
    bin_sums all = {0};
    for (int b = 0; b < count; b++) all.pull += bin[b].pull, all.mass += bin[b].mass;
    const vf64 level = all.pull / all.mass;
    for (int b = 0; b < count; b++) bin[b].pull -= bin[b].mass * level;
    has_order ? score_curves(bin, count, x, all.mass, best)
              : score_categories(bin, count, all.mass, best);
}

/* `columns` are positions among the bins, and `centres` has FCS_MOST_BINS for each: the bins'
 * means, and then NaN. Writes the best gain and its bin by parent, column and shape.
 *
 * The rows' pulls are made a stretch at a time, which stays in the cache for a group of columns. */
static int screen(fcs_fitter *f, const uint64_t *parents, int64_t length, int count, int output,
                  double observed, const int32_t *columns, int column_count, const double *centres,
                  double *gains, uint8_t *places) {
    enum { STRETCH = 2048, GROUP = 32 };
    const fcs_rows *r = &f->rows;
    const uint64_t *at = parents;
    const int is_short = r->padded <= STRETCH, group = is_short ? 1 : GROUP;
    const size_t cells = 2 * (STRETCH + GROUP * FCS_MOST_BINS);
    if (!reserve(&f->spare, &f->spare_room, (cells + r->padded) * F64_LANES)) return FCS_NO_MEMORY;
    bin_sums *by_row = (bin_sums *)f->spare, (*sums)[FCS_MOST_BINS] = (void *)(by_row + STRETCH);
    double *values = f->spare + cells * F64_LANES;
    for (int first = 0; first < count; first += F64_LANES) {
        const int lanes = count - first < F64_LANES ? count - first : F64_LANES;
        if (!fill_parents(f, &at, parents + length, lanes, values)) return FCS_MALFORMED;
        for (int j = 0; j < column_count; j += group) {
            const int own = column_count - j < group ? column_count - j : group;
            int bins[GROUP];
            for (int k = 0; k < own; k++) {
                const double *x = centres + (int64_t)columns[j + k] * FCS_MOST_BINS;
                for (bins[k] = 0; bins[k] < FCS_MOST_BINS && !isnan(x[bins[k]]);)
                    sums[k][bins[k]++] = (bin_sums){0};
            }
            for (int start = 0; start < r->padded; start += STRETCH) {
                const int rows = r->padded - start < STRETCH ? r->padded - start : STRETCH;
                if (!j || !is_short)
                    fill_pulls(f, values, lanes, output, observed, start, rows, by_row);
                for (int k = 0; k < own; k++)
                    add_to_bins(sums[k], r->bins + (int64_t)columns[j + k] * r->padded + start,
                                by_row, rows);
            }
            for (int k = 0; k < own; k++) {
                best_shape best[FCS_SHAPES] = {0};
                score_bins(sums[k], bins[k], centres + (int64_t)columns[j + k] * FCS_MOST_BINS,
                           columns[j + k] >= r->tables, best);
                for (int lane = 0; lane < lanes; lane++)
                    for (int s = 0; s < FCS_SHAPES; s++) {
                        const int64_t to =
                            ((int64_t)(first + lane) * column_count + j + k) * FCS_SHAPES + s;
                        gains[to] = best[s].gain[lane];
                        places[to] = (uint8_t)best[s].place[lane];
                    }
            }
        }
    }
    return FCS_FITTED;
}

#endif
