/* Least squares with an intercept, on the fixed columns and a candidate x.
 *
 * Let B be a column of ones and the fixed columns. Each fold has a triangular T such that U = B T
 * is orthonormal on its training rows, and e, what U leaves of the target. With r = x - U U'x, the
 * candidate's coefficient is b = e.r / r.r and the validation residual is e - b r. All of that
 * follows from the products of x with B, the target and itself, segment by segment. Where those
 * sums would cancel, the fold is done again from explicit residuals.
 *
 * With weights, every column is multiplied by their square roots, the column of ones too. */
#include "segments.h"

/* A column is collinear if the others leave less than this share of its centred norm. */
#define COLLINEAR 1e-7
/* A difference of sums is trusted down to this share of its terms, times B's condition. */
#define TRUSTED 1e-7

typedef struct {
    double *transform;    /* T; its column j starts at [j * width] */
    double *coefficients; /* of the target on B */
    double *valid_gram;   /* U'U on the validation rows */
    double *valid_ue;     /* U'e there */
    double valid_ee;
    double trusted;
} fold_fit;

typedef struct {
    const fcs_problem *problem;
    segmentation segments;
    int width;       /* of B */
    double *columns; /* packed: B, then the target */
    fold_fit *fits;
    /* For each segment, the products of x with each of `columns`, then with itself. */
    double *products;
    double *x, *r, *e;                 /* packed scratch */
    double *train, *valid, *c, *d, *g; /* scratch, one for each product */
} ols;

static double *column(const ols *o, int j) { return o->columns + j * o->segments.packed_rows; }

static double dot(const ols *o, const segment_list *list, const double *a, const double *b) {
    double sum = 0;
    for (int i = 0; i < list->count; i++)
        sum += segment_dot(o->segments.all + list->members[i], a, b);
    return sum;
}

INLINE double small_dot(const double *a, const double *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++) sum += a[i] * b[i];
    return sum;
}

/* to -= B coefficients, over B's first `count` columns. */
static void subtract(const ols *o, double *to, const double *coefficients, int count) {
    const int64_t rows = o->segments.packed_rows;
    for (int j = 0; j < count; j++) {
        const double *from = column(o, j), coefficient = coefficients[j];
        for (int64_t i = 0; i < rows; i += F64_LANES)
            store_f64(to + i, load_f64(to + i) - coefficient * load_f64(from + i));
    }
}

/* Takes from r its fit on B's first `count` columns, and adds the coefficients to `fitted`
 * unless that is NULL. The second pass removes what rounding left of the first. */
static void remove_fit(const ols *o, int fold, int count, double *r, double *fitted) {
    const double *transform = o->fits[fold].transform;
    for (int pass = 0; pass < 2; pass++) {
        for (int j = 0; j < count; j++) {
            o->d[j] = dot(o, o->segments.train + fold, column(o, j), r);
            o->g[j] = 0;
        }
        for (int j = 0; j < count; j++) {
            double along = small_dot(transform + j * o->width, o->d, j + 1);
            for (int i = 0; i <= j; i++) o->g[i] += transform[j * o->width + i] * along;
        }
        subtract(o, r, o->g, count);
        for (int j = 0; fitted && j < count; j++) fitted[j] += o->g[j];
    }
}

/* Leaves in o->r what B's first `count` columns leave of x.
 * Returns its squared norm on the training rows, or 0 if x is collinear with them. */
static double residual(const ols *o, int fold, int count, const double *x, double *fitted) {
    const segment_list *train = o->segments.train + fold;
    memcpy(o->r, x, o->segments.packed_rows * sizeof *x);
    double raw = dot(o, train, x, x);
    remove_fit(o, fold, 1, o->r, fitted);
    double centred = dot(o, train, o->r, o->r);
    remove_fit(o, fold, count, o->r, fitted);
    double left = dot(o, train, o->r, o->r);
    int constant = centred <= 1e-28 * raw;
    return constant || left <= COLLINEAR * COLLINEAR * centred ? 0 : left;
}

static void orthonormalise(const ols *o, int fold) {
    const segment_list *train = o->segments.train + fold;
    fold_fit *fit = o->fits + fold;
    double condition = 1;
    fit->transform[0] = 1 / sqrt(train->mass);
    for (int j = 1; j < o->width; j++) {
        double *t = fit->transform + j * o->width;
        double left = residual(o, fold, j, column(o, j), t);
        double scale = left ? 1 / sqrt(left) : 0;
        for (int i = 0; i < j; i++) t[i] *= -scale;
        t[j] = scale;
        double growth = sqrt(dot(o, train, column(o, j), column(o, j))) * scale;
        if (growth > condition) condition = growth;
    }
    fit->trusted = TRUSTED * condition;
}

static void fit_fold(const ols *o, int fold, double *basis) {
    const segment_list *valid = o->segments.valid + fold;
    const int64_t rows = o->segments.packed_rows;
    fold_fit *fit = o->fits + fold;
    orthonormalise(o, fold);
    memcpy(o->e, column(o, o->width), rows * sizeof *o->e);
    remove_fit(o, fold, o->width, o->e, fit->coefficients);
    fit->valid_ee = dot(o, valid, o->e, o->e);

    memset(basis, 0, o->width * rows * sizeof *basis);
    for (int j = 0; j < o->width; j++) {
        double *minus_u = basis + j * rows;
        subtract(o, minus_u, fit->transform + j * o->width, j + 1);
        fit->valid_ue[j] = -dot(o, valid, minus_u, o->e);
        for (int i = 0; i <= j; i++)
            fit->valid_gram[i * o->width + j] = fit->valid_gram[j * o->width + i] =
                dot(o, valid, basis + i * rows, minus_u);
    }
}

/* A value near the bulk of a column: the median of three of them. */
static double typical(const double *x, int32_t rows) {
    double a = x[0], b = x[rows / 2], c = x[rows - 1];
    double low = a < b ? a : b, high = a < b ? b : a;
    return c < low ? low : c > high ? high : c;
}

static void pack(const ols *o, const double *x, double *packed) {
    double shift = typical(x, o->problem->rows);
    for (const segment *s = o->segments.all; s < o->segments.all + o->segments.count; s++)
        shifted_moments(x + s->first_row, s->rows, shift, packed + s->offset);
    if (!o->problem->fitting_weights) return;
    for (int64_t i = 0; i < o->segments.packed_rows; i += F64_LANES)
        store_f64(packed + i, load_f64(packed + i) * load_f64(o->columns + i));
}

static void *create(const fcs_problem *p, fcs_arena *arena) {
    ols *o = FCS_NEW(arena, ols, 1);
    if (!o) return NULL;
    *o = (ols){.problem = p, .segments = find_segments(p, arena), .width = p->fixed_count + 1};
    const size_t rows = o->segments.packed_rows, width = o->width;
    o->columns = FCS_NEW(arena, double, (width + 1) * rows);
    o->products = FCS_NEW(arena, double, (width + 2) * o->segments.count);
    o->fits = FCS_NEW(arena, fold_fit, p->folds);
    double **packed[] = {&o->x, &o->r, &o->e};
    double **small[] = {&o->train, &o->valid, &o->c, &o->d, &o->g};
    for (int i = 0; i < 3; i++) *packed[i] = FCS_NEW(arena, double, rows);
    for (int i = 0; i < 5; i++) *small[i] = FCS_NEW(arena, double, width + 2);
    double *basis = FCS_NEW(arena, double, width * rows);
    for (int f = 0; f < p->folds && !arena->failed; f++)
        o->fits[f] = (fold_fit){.transform = FCS_NEW(arena, double, width * width),
                                .coefficients = FCS_NEW(arena, double, width),
                                .valid_gram = FCS_NEW(arena, double, width * width),
                                .valid_ue = FCS_NEW(arena, double, width)};
    if (arena->failed) return NULL;

    for (const segment *s = o->segments.all; s < o->segments.all + o->segments.count; s++)
        for (int i = 0; i < s->rows; i++)
            o->columns[s->offset + i] =
                p->fitting_weights ? sqrt(p->fitting_weights[s->first_row + i]) : 1;
    for (int j = 1; j < o->width; j++) pack(o, p->fixed + (int64_t)(j - 1) * p->rows, column(o, j));
    pack(o, p->target, column(o, o->width));
    for (int f = 0; f < p->folds && !*p->stop; f++) fit_fold(o, f, basis);
    return o;
}

static double squared_error_from_residuals(const ols *o, int fold) {
    const int64_t rows = o->segments.packed_rows;
    double rr = residual(o, fold, o->width, o->x, NULL);
    memcpy(o->e, column(o, o->width), rows * sizeof *o->e);
    subtract(o, o->e, o->fits[fold].coefficients, o->width);
    double b = rr ? dot(o, o->segments.train + fold, o->e, o->r) / rr : 0;
    for (int64_t i = 0; i < rows; i++) o->e[i] -= b * o->r[i];
    return dot(o, o->segments.valid + fold, o->e, o->e);
}

INLINE void add_products(const ols *o, const segment_list *list, double *sums) {
    const int count = o->width + 2;
    for (int j = 0; j < count; j += F64_LANES) {
        vf64 sum = {0};
        for (int i = 0; i < list->count; i++)
            sum += load_f64(o->products + (int64_t)list->members[i] * count + j);
        store_f64(sums + j, sum);
    }
}

static double squared_error(const ols *o, int fold) {
    const fold_fit *fit = o->fits + fold;
    const int width = o->width, xy = width, xx = width + 1;
    double *train = o->train, *valid = o->valid, *c = o->c, *d = o->d;
    add_products(o, o->segments.train + fold, train);
    add_products(o, o->segments.valid + fold, valid);
    for (int j = 0; j < width; j++) { /* U'x on the training and on the validation rows */
        c[j] = small_dot(fit->transform + j * width, train, j + 1);
        d[j] = small_dot(fit->transform + j * width, valid, j + 1);
    }
    double rr = train[xx] - small_dot(c, c, width);
    if (!(rr > fit->trusted * train[xx])) return squared_error_from_residuals(o, fold);
    double b = (train[xy] - small_dot(fit->coefficients, train, width)) / rr;

    double cgc = 0;
    for (int j = 0; j < width; j++) cgc += c[j] * small_dot(fit->valid_gram + j * width, c, width);
    double valid_er = valid[xy] - small_dot(fit->coefficients, valid, width) -
                      small_dot(c, fit->valid_ue, width);
    double terms = fit->valid_ee + b * b * (valid[xx] + cgc);
    double squares = terms - 2 * b * (valid_er + b * small_dot(c, d, width));
    return squares > fit->trusted * terms ? squares : squared_error_from_residuals(o, fold);
}

static double error(void *state, const double *x) {
    const ols *o = state;
    double shift = typical(x, o->problem->rows), *products = o->products, sum = 0;
    const int weighted = o->problem->fitting_weights != NULL;
    if (weighted) pack(o, x, o->x);
    for (const segment *s = o->segments.all; s < o->segments.all + o->segments.count; s++) {
        moments m = weighted ? (moments){segment_dot(s, o->x, o->columns), segment_dot(s, o->x, o->x)}
                             : shifted_moments(x + s->first_row, s->rows, shift, o->x + s->offset);
        *products++ = m.sum;
        for (int j = 1; j <= o->width; j++) *products++ = segment_dot(s, o->x, column(o, j));
        *products++ = m.squares;
    }
    for (int f = 0; f < o->problem->folds; f++)
        sum += squared_error(o, f) / o->segments.valid[f].mass;
    return sum / o->problem->folds;
}

const fcs_learner FCS_EXPORT(fcs_ols) = {.create = create, .error = error};
