/* The price of a law on a short table, where the rows are few and the prior decides.
 *
 * Measured columns come in arbitrary units. So a round coefficient is a coincidence, a position and
 * a scale are to be expected, and a number costs what the rows tell about it. */
#ifndef FCS_LAWS_EVIDENCE_H
#define FCS_LAWS_EVIDENCE_H

#include "snap.h"

/* Whether a term has a column's unit, unless its coefficient cancels that. */
static int has_unit(const law *l, int term) {
    FOR_CHILDREN(l, term, c)
        if (l->at[c].kind == LAW_COLUMN || (l->at[c].kind == LAW_BRACKET && has_unit(l, c + 1)))
            return 1;
    return 0;
}

/* Whether node i is a fixed coefficient that a change of units would move. The ones of
 * 1 - exp(-k x) are not. */
static int is_coincidence(const law *l, int i) {
    if (l->at[i].kind != LAW_TERM || l->at[i].free || is_pivot(l, i)) return 0;
    int around = kind_above(l, i);
    if (fabs(l->at[i].value) != 1 || has_unit(l, i)) return 1;
    FOR_CHILDREN(l, i, c) if (l->at[c].kind == LAW_BRACKET && l->at[c].value > 0) return 1;
    return around == LAW_BRACKET ? has_unit(l, parent_of(l, i) + 1) : around != LAW_LOG;
}

/* Writes each free number's standard error, or 0 where the other numbers can make up for it. */
static void find_errors(fitter *f, const law *l, double *errors) {
    const double most_inflation = 1e12, least_squares = 1e-280;
    surgeon s;
    memset(errors, 0, l->count * sizeof *errors);
    if (!(linearise(f, l, &s.e, 0) < INFINITY)) return;
    invert(&s);
    for (int a = 0; a < s.e.count; a++)
        if (fabs(s.inverse[a][a]) < most_inflation && s.e.matrix[a * s.e.count + a] > least_squares)
            errors[s.e.nodes[a]] = sqrt(l->error * fabs(s.inverse[a][a])) / s.scales[a];
}

/* Frees the coincidences that the rows do not pin down, while all of them may move. One that the
 * other numbers can make up for stays. */
static void free_vague_numbers(fitter *f, law *l) {
    const double vagueness_of_one = 0.05;
    double errors[LAW_MOST_NODES];
    law loose;
    copy_law(&loose, l);
    for (int i = 0; i < l->count; i++) {
        if (!is_coincidence(l, i)) continue;
        loose.at[i].free = 1;
        find_errors(f, &loose, errors);
        loose.at[i].free = errors[i] > 0;
    }
    find_errors(f, &loose, errors);
    for (int i = 0; i < l->count; i++) {
        double size = fabs(l->at[i].value);
        double allowed = larger(f->table->vagueness, size == 1 ? vagueness_of_one : 0) * size;
        l->at[i].free |= loose.at[i].free && (errors[i] > allowed || has_free_power(l, i));
    }
}

/* Whether node i is the number of a position. */
static int is_place(const law *l, int i) {
    return i > 3 && l->at[i - 3].kind == LAW_BRACKET && is_position(l, i - 3);
}

/* The numbers within two standard errors of 0. A law with such is some simpler one, or its limit,
 * as a log(1 + k x) is a line where k is small. */
static int count_idle(fitter *f, const law *l) {
    double errors[LAW_MOST_NODES];
    int count = 0;
    find_errors(f, l, errors);
    for (int i = 0; i < l->count; i++)
        if (l->at[i].free && !is_place(l, i))
            count += !errors[i] || 2 * errors[i] > fabs(l->at[i].value);
    return count;
}

/* Occam's factor in Laplace's approximation: log det(1 + D J'J D / variance) / 2. The prior width D
 * of a number is its size, or what would move the law by the target's spread if that is more.
 * The size of a position says nothing. */
static double precision_nats(fitter *f, const law *l) {
    const rows *r = f->rows;
    normal_equations e;
    double widths[MOST_FREE], scratch[MOST_FREE], mean = 0, squares = 0, nats = 0;
    linearise(f, l, &e, 0);
    for (int i = 0; i < r->count; i++) mean += r->linked[i] / r->count;
    for (int i = 0; i < r->count; i++) {
        double deviation = (r->linked[i] - mean) * r->weights[i];
        squares += deviation * deviation;
    }
    int n = e.count;
    for (int a = 0; a < n; a++) {
        double size = is_place(l, e.nodes[a]) ? 0 : fabs(l->at[e.nodes[a]].value);
        double unit = sqrt(e.matrix[a * n + a]);
        widths[a] = larger(size, unit > 0 ? sqrt(squares) / unit : 0) / sqrt(l->error);
    }
    for (int a = 0; a < n; a++)
        for (int b = a; b < n; b++)
            e.matrix[a * n + b] = e.matrix[a * n + b] * widths[a] * widths[b] + (a == b);
    fcs_solve(e.matrix, e.gradient, scratch, n, 1e-15);
    for (int a = 0; a < n; a++) nats += log_of(larger(fabs(e.matrix[a * n + a]), 1)) / 2;
    return nats;
}

/* Whether an earlier outer term has a factor of the same shape, as in a sum of peaks. */
static int repeats_shape(const law *l, int factor) {
    const law_node *n = &l->at[factor];
    for (int i = 0, term = parent_of(l, factor); i < term && is_function(n); i++)
        if (l->at[i].depth == 1 && l->at[i].value == n->value &&
            hash_below(l, i, 1) == hash_below(l, factor, 1))
            return 1;
    return 0;
}

/* Whether term i is fitted, and stands in a bracket with an exponential: 1 / (exp(k x) + c) hides
 * the position of a sigmoid. */
static int hides_position(const law *l, int i) {
    if (l->at[i].kind != LAW_TERM || !l->at[i].free || kind_above(l, i) != LAW_BRACKET) return 0;
    int bracket = parent_of(l, i);
    FOR_CHILDREN(l, bracket, term) if (lone_function(l, term, LAW_EXP) >= 0) return 1;
    return 0;
}

/* Whether node i is a bracket that raises a power to another, as sqrt(1 + k / x) does. One over a
 * power of a column or over a square is plain. */
static int is_power_of_power(const law *l, int i) {
    if (l->at[i].kind != LAW_BRACKET) return 0;
    int is_plain = fabs(l->at[i].value) == 1 && !l->at[i].free;
    FOR_CHILDREN(l, i, term) FOR_CHILDREN(l, term, c) {
        const law_node *n = &l->at[c];
        if (is_plain ? n->kind == LAW_BRACKET && n->value < 0 : n->value != 1) return 1;
    }
    return 0;
}

/* The nats of a factor of an outer term, without those of its fitted numbers. A curve, in which one
 * column stands once, pays nothing for its sums and little for a first function. A column pays for coming
 * back in another shape, since a patchwork of shapes fits anything. */
static double factor_nats(const fitter *f, const law *l, int factor, uint32_t *seen) {
    const double repeat = 1, first_function = -2, patch = 4, disguise = 3.5, shift = 0.6;
    if (repeats_shape(l, factor)) return repeat;
    int end = end_of(l, factor), columns = 0, functions = 0;
    double nats = 0;
    uint32_t own = 0;
    for (int i = factor; i < end; i++)
        if (l->at[i].kind == LAW_COLUMN) columns++, own |= 1u << l->at[i].column;
    const int is_mixed = __builtin_popcount(own) > 1;
    for (int i = factor; i < end; i++) {
        const law_node *n = &l->at[i];
        nats += node_nats(f, l, i) - n->free * f->free_nats;
        if (n->kind == LAW_COLUMN) {
            int is_bare = i == factor && n->value == 1;
            if (is_bare && (!has(*seen, n->column) || child_count(l, parent_of(l, i)) == 1))
                continue;
            nats += has(*seen, n->column) * (is_mixed ? patch / 3 : patch);
            *seen |= 1u << n->column;
        } else if (columns == 1 && n->kind > LAW_BRACKET) {
            nats += functions++ ? 0 : first_function;
            nats += shift * (n->kind == LAW_LOG && child_count(l, i) > 1); /* log(1 + k x) */
        } else if (columns == 1) {
            nats -= KIND_NATS[n->kind] + style_nats(l, i);
            nats += disguise * (hides_position(l, i) + is_power_of_power(l, i));
        }
    }
    return nats;
}

static double short_nats(fitter *f, const law *l) {
    const double number = 0.6, coincidence = 2.5, relative = 2, idle = 3;
    double nats = nats_of(f, l) + precision_nats(f, l) + relative * l->relative;
    nats += idle * count_idle(f, l);
    uint32_t seen = 0;
    for (int i = 0; i < l->count; i++) {
        const law_node *n = &l->at[i];
        if (n->depth == 1) nats += factor_nats(f, l, i, &seen) - subtree_nats(f, l, i);
        if (n->free) nats += n->depth ? number : number - f->free_nats;
        if (is_coincidence(l, i)) nats += coincidence * (fabs(n->value) == 1 ? 1 : 2);
    }
    return nats;
}

/* The price by which laws are ranked once they have left the search. */
static double final_nats(fitter *f, const law *l) {
    return f->table->vagueness < INFINITY ? short_nats(f, l) : nats_of(f, l);
}

#endif
