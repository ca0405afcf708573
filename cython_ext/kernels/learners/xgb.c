/* Cross-validation of gradient-boosted trees, as XGBoost 3's `hist` method grows them.
 *
 * The intercept, the gradients (squared error or softmax), the gain, the leaf values and the rule
 * for ties are XGBoost's. So are the bins, up to 32 max_bin training rows; beyond that XGBoost's
 * sketch is approximate and these are the quantiles that it aims at. The differences are rounding:
 * each tree's gradients are fixed-point, to about 2^-29 of their total size, and the gain is
 * float32 in another form. Between two splits that close the choice can differ, and later trees
 * with it.
 *
 * Rows that share every bin are merged into one cell (xgb_bins.h). Of two classes, the second's
 * trees mirror the first's, and are not grown. A class that a fold lacks takes no part in it. */
#include "xgb_tree.h"

enum { ROUNDS, MAX_DEPTH, LEARNING_RATE, LAMBDA, MIN_CHILD_WEIGHT, GAMMA, MAX_BIN, OPTION_COUNT };

/* Cells are taken this many at a time, and summed in as many parts, whatever the vector width. */
enum { GROUP = 16, GROUP_VECTORS = GROUP / F32_LANES };

typedef struct {
    const fcs_problem *problem;
    keyed_row *sorted, *scratch; /* [column][rank] */
    int32_t *copies;             /* for each row, how often the fold at hand trains on it */
    xgb_cells cells;
    xgb_tree tree;

    size_t stride;
    float *weight;             /* for each cell, its training rows */
    double *target_sum;        /* for each cell, in a regression */
    uint32_t *target_units;    /* the same, with each row rounded to whole units */
    float *observed;           /* [output][cell]: the sum of the target, or the rows of the class */
    float *margin, *share;     /* [output][cell]: the sum of the trees, and its softmax */
    float *highest, *sum;     /* for each cell, over the outputs */
    int32_t *output_of;        /* for each class */
    int32_t *class_of;         /* for each output: the classes that the fold has */
    float *prior;              /* for each output: e^intercept */
} xgb_state;

static void *create(const fcs_problem *problem, fcs_arena *arena) {
    xgb_state *s = FCS_NEW(arena, xgb_state, 1);
    if (!s) return NULL;
    const double *options = problem->options;
    size_t rows = problem->rows, columns = problem->fixed_count + 1;
    size_t outputs = problem->classes ? problem->classes : 1;
    arena->failed |= options[MAX_BIN] > 1 << BIN_BITS;
    s->problem = problem;
    s->stride = rounded_up(problem->rows, GROUP);
    s->sorted = FCS_NEW(arena, keyed_row, rows * columns);
    s->scratch = FCS_NEW(arena, keyed_row, rows);
    s->copies = FCS_NEW(arena, int32_t, rows);
    s->tree.rules.max_depth = (int32_t)options[MAX_DEPTH];
    allocate_cells(&s->cells, rows, columns, (int32_t)options[MAX_BIN], arena);
    allocate_tree(&s->tree, &s->cells, s->stride, arena);
    s->weight = FCS_NEW(arena, float, s->stride);
    s->target_sum = FCS_NEW(arena, double, s->stride);
    s->target_units = FCS_NEW(arena, uint32_t, s->stride);
    s->observed = FCS_NEW(arena, float, outputs * s->stride);
    s->margin = FCS_NEW(arena, float, outputs * s->stride);
    s->share = FCS_NEW(arena, float, outputs * s->stride);
    s->highest = FCS_NEW(arena, float, s->stride);
    s->sum = FCS_NEW(arena, float, s->stride);
    s->output_of = FCS_NEW(arena, int32_t, outputs);
    s->class_of = FCS_NEW(arena, int32_t, outputs);
    s->prior = FCS_NEW(arena, float, outputs);
    if (arena->failed) return NULL;
    for (size_t c = 0; c + 1 < columns; c++)
        sort_column(problem->fixed + c * rows, problem->rows, s->sorted + c * rows, s->scratch);
    return s;
}

/* The least power of two above a positive number. */
INLINE double power_of_two_above(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = ((bits >> 52) + 1) << 52;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

/* A sum in GROUP interleaved parts. */
typedef struct { vf32 part[GROUP_VECTORS]; } group_sum;

/* A unit in which `floor` plus the sum is less than 2^29. */
INLINE float unit_for(group_sum sum, double floor) {
    float lanes[GROUP];
    memcpy(lanes, &sum, sizeof lanes);
    for (int half = GROUP / 2; half; half /= 2)
        for (int i = 0; i < half; i++) lanes[i] += lanes[i + half];
    return (float)(power_of_two_above(lanes[0] + floor) * 0x1p-29);
}

/* Stores the sums of a vector of cells, doubled to be even, and adds them to `totals`. */
INLINE void set_sums(xgb_sums *sums, vi32 gradient, vi32 hessian, xgb_halves *totals) {
    vi32 lane = lane_numbers(), interleaved = lane / 2 + (lane & 1) * F32_LANES;
    vi32 first = 2 * shuffled(hessian, gradient, interleaved);
    vi32 second = 2 * shuffled(hessian, gradient, interleaved + F32_LANES / 2);
    ((xgb_halves *)sums)[0] = first, ((xgb_halves *)sums)[1] = second;
    *totals += first + second;
}

static void set_rules(xgb_rules *rules, const double *options, double gradient_unit,
                      double hessian_unit, double margin_unit) {
    const double LEAST_CHANGE = 1e-6; /* XGBoost's, whatever gamma is */
    double least_change = options[GAMMA] > LEAST_CHANGE ? options[GAMMA] : LEAST_CHANGE;
    double least_hessian = options[MIN_CHILD_WEIGHT] / hessian_unit;
    rules->least_hessian = least_hessian < INT32_MAX - 1 ? (int32_t)least_hessian : INT32_MAX - 1;
    rules->least_hessian += rules->least_hessian < least_hessian;
    rules->lambda = options[LAMBDA] / hessian_unit;
    rules->least_change = least_change * hessian_unit / (gradient_unit * gradient_unit);
    rules->step_size = options[LEARNING_RATE] * gradient_unit / hessian_unit / margin_unit;
}

/* Adds a tree to `margin`. The units are those before doubling; `margin` counts in `scale`. */
static void boost(xgb_state *s, vi32 totals, double gradient_unit, double hessian_unit,
                  double scale, float *margin) {
    xgb_sums total = 0;
    for (int i = 0; i < F32_LANES; i += 2) total += sums_of(totals[i + 1], totals[i]);
    xgb_rules *rules = &s->tree.rules;
    set_rules(rules, s->problem->options, gradient_unit * scale / 2, hessian_unit / 2, scale);
    /* XGBoost gives a root under min_child_weight the value 0. */
    if (hessian_of(total) >= rules->least_hessian) add_tree(&s->tree, total, margin);
}

/* A regression works on (y - mean) / scale, which is within +-1. */
typedef struct {
    const int32_t *rows;
    int64_t count;
    double mean, scale;
    float unit; /* of s->target_units */
} xgb_target;

static void round_target(xgb_state *s, xgb_target *target, float unit) {
    double per_unit = 1 / (target->scale * unit);
    target->unit = unit;
    memset(s->target_units, 0, s->stride * sizeof *s->target_units);
    for (int64_t i = 0; i < target->count; i++) {
        int32_t row = target->rows[i];
        double units = (s->problem->target[row] - target->mean) * per_unit;
        int32_t rounded = (int32_t)(units + (units < 0 ? -0.5 : 0.5));
        s->target_units[s->cells.cell_of[row]] += (uint32_t)rounded;
    }
}

/* g = margin - y and h = 1 for each row. The margin and y are rounded apart, which keeps the
 * exact ties of a target with few values. */
static void boost_regression(xgb_state *s, xgb_target *target) {
    const float LIMIT = 0x1p30f; /* a unit is at least 2^-28, so this is a margin of 4 or more */
    const float *weight = s->weight, *margin = s->margin;
    size_t padded = rounded_up(s->cells.trained, GROUP);
    group_sum size = {{{0}}};
    for (size_t i = 0; i < padded; i += GROUP)
        for (size_t v = 0, at = i; v < GROUP_VECTORS; v++, at += F32_LANES)
            size.part[v] += abs_f32(load_f32(weight + at) * load_f32(margin + at) -
                                    load_f32(s->observed + at));
    float unit = unit_for(size, 1), per_unit = 1 / unit;
    if (unit != target->unit) round_target(s, target, unit);
    xgb_halves totals = {0};
    for (size_t i = 0; i < padded; i += F32_LANES) {
        vf32 units = load_f32(margin + i) * per_unit;
        vi32 rows = to_i32(load_f32(weight + i)), sign = units < 0;
        vi32 rounded = (to_i32(min_f32(abs_f32(units) + 0.5f, splat_f32(LIMIT))) ^ sign) - sign;
        /* The two terms may wrap around; their difference does not. */
        vu32 gradient = (vu32)rows * (vu32)rounded - (vu32)load_i32((int32_t *)s->target_units + i);
        set_sums(s->tree.sums + i, (vi32)gradient, rows, &totals);
    }
    boost(s, totals, unit, 1, target->scale, s->margin);
}

static void regress(xgb_state *s, int fold, double *predictions) {
    const fcs_problem *problem = s->problem;
    const int32_t *cell_of = s->cells.cell_of;
    const int32_t *rows = problem->train_rows + problem->train_start[fold];
    int64_t count = problem->train_start[fold + 1] - problem->train_start[fold];
    double mean = 0, spread = 0x1p-100;
    for (int64_t i = 0; i < count; i++) mean += problem->target[rows[i]] / (double)count;
    memset(s->target_sum, 0, s->stride * sizeof *s->target_sum);
    for (int64_t i = 0; i < count; i++) {
        double deviation = problem->target[rows[i]] - mean;
        s->target_sum[cell_of[rows[i]]] += deviation;
        spread = fabs(deviation) > spread ? fabs(deviation) : spread;
    }
    xgb_target target = {rows, count, mean, power_of_two_above(spread), 0};
    for (size_t i = 0; i < s->stride; i++)
        s->observed[i] = (float)(s->target_sum[i] / target.scale);

    memset(s->margin, 0, s->stride * sizeof *s->margin);
    for (int round = 0; round < problem->options[ROUNDS] && !*problem->stop; round++)
        boost_regression(s, &target);
    for (int64_t v = problem->valid_start[fold]; v < problem->valid_start[fold + 1]; v++)
        predictions[v] = mean + target.scale * s->margin[cell_of[problem->valid_rows[v]]];
}

/* Numbers the classes that the fold trains on, and counts their rows. Returns their number. */
static int32_t count_classes(xgb_state *s, int fold) {
    const double SMOOTHING = 1e-6; /* XGBoost's intercept is log(frequency + this) */
    const fcs_problem *problem = s->problem;
    const int32_t *rows = problem->train_rows + problem->train_start[fold];
    int64_t count = problem->train_start[fold + 1] - problem->train_start[fold];
    int32_t outputs = 0, *tally = s->output_of;
    memset(tally, 0, problem->classes * sizeof *tally);
    for (int64_t i = 0; i < count; i++) tally[(int)problem->target[rows[i]]]++;
    for (int32_t c = 0; c < problem->classes; c++) {
        if (!tally[c]) continue;
        s->prior[outputs] = (float)(tally[c] / (double)count + SMOOTHING);
        s->class_of[outputs] = c;
        s->output_of[c] = outputs++;
    }
    memset(s->observed, 0, outputs * s->stride * sizeof *s->observed);
    for (int64_t i = 0; i < count; i++) {
        int32_t output = s->output_of[(int)problem->target[rows[i]]];
        s->observed[output * s->stride + s->cells.cell_of[rows[i]]]++;
    }
    return outputs;
}

/* share = prior e^margin, scaled to add up to 1 over the outputs, for the first `count` cells. */
static void softmax(xgb_state *s, ptrdiff_t outputs, int32_t count) {
    size_t stride = s->stride, padded = rounded_up(count, GROUP);
    float *restrict highest = s->highest, *restrict sum = s->sum;
    if (outputs == 2)
        for (size_t i = 0; i < padded; i++) s->margin[stride + i] = -s->margin[i];
    memcpy(highest, s->margin, padded * sizeof *highest);
    memset(sum, 0, padded * sizeof *sum);
    for (ptrdiff_t o = 1; o < outputs; o++) {
        const float *margin = s->margin + o * stride;
        for (size_t i = 0; i < padded; i += F32_LANES)
            store_f32(highest + i, max_f32(load_f32(highest + i), load_f32(margin + i)));
    }
    for (ptrdiff_t o = 0; o < outputs; o++) {
        float *margin = s->margin + o * stride, *share = s->share + o * stride, prior = s->prior[o];
        for (size_t i = 0; i < padded; i += F32_LANES) {
            vf32 behind = load_f32(highest + i) - load_f32(margin + i);
            vf32 power = prior * half_to_the(behind * (float)LOG2_E);
            store_f32(share + i, power);
            store_f32(sum + i, load_f32(sum + i) + power);
        }
    }
    for (ptrdiff_t o = 0; o < outputs; o++)
        for (size_t i = 0; i < padded; i++) s->share[o * stride + i] /= sum[i];
}

/* g = p - [the row is of the class] and h = 2 p (1 - p) for each row. They are rounded for one row
 * and then multiplied, so that sides with the same counts tie exactly, as they do in XGBoost. */
static void boost_class(xgb_state *s, int32_t output) {
    const float *share = s->share + output * s->stride, *weight = s->weight;
    const float *observed = s->observed + output * s->stride;
    size_t padded = rounded_up(s->cells.trained, GROUP);
    group_sum size = {{{0}}};
    for (size_t i = 0; i < padded; i += GROUP) {
        for (size_t v = 0, at = i; v < GROUP_VECTORS; v++, at += F32_LANES) {
            vf32 p = load_f32(share + at), members = load_f32(observed + at);
            size.part[v] += (load_f32(weight + at) - members) * p + members * (1 - p);
        }
    }
    float unit = unit_for(size, 1), per_unit = 1 / unit; /* h / 2 <= |g|, so it does for both */
    xgb_sums *sums = s->tree.sums;
    xgb_halves totals = {0};
    for (size_t i = 0; i < padded; i += F32_LANES) {
        vf32 p = load_f32(share + i), up = p * per_unit, down = (1 - p) * per_unit;
        vi32 rows = to_i32(load_f32(weight + i)), members = to_i32(load_f32(observed + i));
        vi32 gradient = (rows - members) * to_i32(up + 0.5f) - members * to_i32(down + 0.5f);
        vi32 hessian = rows * to_i32(max_f32(p * down + 0.5f, splat_f32(1)));
        set_sums(sums + i, gradient, hessian, &totals);
    }
    boost(s, totals, unit, 2 * unit, 1, s->margin + output * s->stride);
}

static void classify(xgb_state *s, int fold, double *predictions) {
    const fcs_problem *problem = s->problem;
    int32_t outputs = count_classes(s, fold), trees = outputs > 2 ? outputs : outputs - 1;
    memset(s->margin, 0, outputs * s->stride * sizeof *s->margin);
    for (int round = 0; round < problem->options[ROUNDS] && !*problem->stop; round++) {
        softmax(s, outputs, s->cells.trained);
        for (int32_t o = 0; o < trees; o++) boost_class(s, o);
    }
    softmax(s, outputs, s->cells.count);
    for (int64_t v = problem->valid_start[fold]; v < problem->valid_start[fold + 1]; v++) {
        const float *share = s->share + s->cells.cell_of[problem->valid_rows[v]];
        int32_t best = 0;
        for (int32_t o = 1; o < outputs; o++)
            if (share[o * s->stride] > share[best * s->stride]) best = o;
        predictions[v] = s->class_of[best];
    }
}

static void prepare_fold(xgb_state *s, int fold) {
    const fcs_problem *problem = s->problem;
    const int32_t *rows = problem->train_rows + problem->train_start[fold];
    int64_t count = problem->train_start[fold + 1] - problem->train_start[fold];
    memset(s->copies, 0, problem->rows * sizeof *s->copies);
    for (int64_t i = 0; i < count; i++) s->copies[rows[i]]++;
    bin_rows(&s->cells, s->sorted, problem->rows, s->copies);
    merge_rows(&s->cells, problem, fold);
    prepare_tree(&s->tree);
    memset(s->weight, 0, s->stride * sizeof *s->weight);
    for (int64_t i = 0; i < count; i++) s->weight[s->cells.cell_of[rows[i]]]++;
}

static void predict(void *state, const double *candidate, double *predictions) {
    xgb_state *s = state;
    const fcs_problem *problem = s->problem;
    keyed_row *last_column = s->sorted + (size_t)problem->fixed_count * problem->rows;
    sort_column(candidate, problem->rows, last_column, s->scratch);
    for (int fold = 0; fold < problem->folds && !*problem->stop; fold++) {
        prepare_fold(s, fold);
        (problem->classes ? classify : regress)(s, fold, predictions);
    }
}

const fcs_learner FCS_EXPORT(fcs_xgb) = {OPTION_COUNT, create, predict, NULL};
