/* The moves that rearrange a law, with no screening. Each returns whether it applied. */
#ifndef FCS_LAWS_CHANGES_H
#define FCS_LAWS_CHANGES_H

#include "growth.h"

static const double NEW_POWERS[] = {1,    1, -1, -1, -1,  0.5,  0.5, -0.5,
                                    -0.5, 2, 2,  -2, 1.5, -1.5, 3,   -3};

/* The mean size of some values of the first chunk, by their logarithms. */
static double typical_size(const double *values) {
    chunk logs, ones;
    EACH(logs, protected_log_f64(AT(values)));
    EACH(ones, splat_f64(1.0 / LAW_CHUNK));
    return exp_of(dot(logs, ones, LAW_CHUNK));
}

static double greatest_size(const double *values) {
    double most = 0;
    for (int i = 0; i < LAW_CHUNK; i++) most = fabs(values[i]) > most ? fabs(values[i]) : most;
    return most;
}

/* After a change below a term, gives it back about the size and the sign of its `old` values. */
static int restore_size(fitter *f, law *l, int term, const double *old) {
    evaluate(l, f->rows, 0, &f->trace);
    const double *now = f->trace.value[term];
    double factor = typical_size(old) / typical_size(now);
    l->at[term].value *= dot(old, now, LAW_CHUNK) < 0 ? -factor : factor, l->at[term].free = 1;
    f->spent += 2;
    return factor < INFINITY;
}

static void keep_values(fitter *f, const law *l, int term, double *values) {
    evaluate(l, f->rows, 0, &f->trace);
    memcpy(values, f->trace.value[term], sizeof(chunk));
}

static int remove_part(fitter *f, drawer *d, law *l) {
    int i = any_node(d, l, TERMS | FUNCTIONS), parent = parent_of(l, i);
    chunk old;
    if (l->at[i].kind == LAW_TERM) {
        if (child_count(l, parent) < 2) return 0;
        remove_subtree(l, i);
        return 1;
    }
    keep_values(f, l, parent, old);
    remove_subtree(l, i);
    return restore_size(f, l, parent, old);
}

/* (1 + a)^p becomes (1 + a p / q)^q, which is the same for a small a, or just (1 + a)^q. */
static int change_power(fitter *f, drawer *d, law *l) {
    int i = any_node(d, l, FUNCTIONS & ~(1 << LAW_EXP));
    if (i < 0) return 0;
    chunk old;
    keep_values(f, l, parent_of(l, i), old);
    double before = l->at[i].value, power = ONE_OF(d, NEW_POWERS);
    if (chance(d, 0.2)) return l->at[i].free = 1;
    l->at[i].value = power, l->at[i].free = 0;
    if (l->at[i].kind == LAW_BRACKET && (power * before < 0 || chance(d, 0.6)))
        FOR_CHILDREN(l, i, c) if (c > i + 1) scale_node(&l->at[c], before / power, 1);
    return power != before && restore_size(f, l, parent_of(l, i), old);
}

static void raise_term(law *l, int term, double power) {
    double size = power_of(fabs(l->at[term].value), power);
    l->at[term].value = l->at[term].value < 0 ? -size : size;
    FOR_CHILDREN(l, term, c) l->at[c].value *= power;
}

/* (a + b)^p becomes (a^k + b^k)^(p / k), which is the same where either is far the larger. */
static int change_norm(fitter *f, drawer *d, law *l) {
    static const double norms[] = {2, 2, 2, 0.5, 0.5, -1, -1, -2};
    int i = chance(d, 0.4) ? -1 : any_node(d, l, BRACKETS);
    if (i < 0) {
        int owner = any_sum(d, l);
        if (child_count(l, owner) < 2) return 0;
        if (!enclose(l, owner + 1, end_of(l, owner), LAW_TERM, LAW_BRACKET)) return 0;
        i = owner + 2;
    }
    chunk old;
    keep_values(f, l, parent_of(l, i), old);
    double norm = ONE_OF(d, norms);
    if (norm == 0.5 && child_count(l, i) > 2) { /* a^2 + 2 a b + b^2 */
        int term = i + 1;
        for (int k = below(d, child_count(l, i)); k--;) term = end_of(l, term);
        l->at[i + 1].value *= l->at[term].value < 0 ? -1 : 1;
        remove_subtree(l, term);
    }
    FOR_CHILDREN(l, i, c) raise_term(l, c, norm);
    l->at[i].value /= norm;
    return restore_size(f, l, parent_of(l, i), old);
}

/* Makes the two terms below node i one: their ratio, to a power that leaves its largest 1. A
 * difference of two small powers of it is much like its logarithm. */
static int take_ratio(law *l, int i) {
    law before;
    copy_law(&before, l);
    int second = end_of(l, i + 1);
    double largest = 0;
    remove_subtree(l, second);
    FOR_CHILDREN(&before, second, c) {
        if (before.at[c].kind != LAW_COLUMN) return 0;
        if (!raise_column(l, i + 1, before.at[c].column, -before.at[c].value, 0)) return 0;
    }
    FOR_CHILDREN(l, i + 1, c)
        largest = fabs(l->at[c].value) > largest ? fabs(l->at[c].value) : largest;
    l->at[i + 1].value = fabs(l->at[i + 1].value / before.at[second].value);
    raise_term(l, i + 1, 1 / largest);
    if (!is_integer(l->at[i].value)) l->at[i].value = l->at[i].value < 0 ? -1 : 1;
    return 1;
}

/* Another function of the same sum, where 1 + a stands for exp(a) or the reverse. */
static int change_function(fitter *f, drawer *d, law *l) {
    static const int kinds[] = {LAW_BRACKET, LAW_BRACKET, LAW_BRACKET, LAW_EXP, LAW_EXP, LAW_LOG,
                                LAW_LOG,     LAW_SIN,     LAW_COS,     LAW_TANH,    LAW_ASIN};
    int i = any_node(d, l, FUNCTIONS), kind = ONE_OF(d, kinds);
    if (i < 0 || kind == l->at[i].kind || !allows(d, kind) || l->count == LAW_MOST_NODES) return 0;
    chunk old;
    keep_values(f, l, parent_of(l, i), old);
    law_node before = l->at[i];
    l->at[i].kind = (uint8_t)kind, l->at[i].free = 0;
    if (before.kind == LAW_EXP && kind == LAW_BRACKET) {
        exp_to_bracket(l, i, ONE_OF(d, NEW_POWERS));
    } else if (before.kind == LAW_BRACKET && kind == LAW_EXP) {
        int term = i + 1;
        FOR_CHILDREN(l, i, c) if (is_leaf(l, c)) term = c;
        double factor = before.value / typical_size(f->trace.argument[i]);
        if (f->trace.argument[i][0] < 0) factor = -factor;
        if (child_count(l, i) < 2) return 0;
        remove_subtree(l, term);
        FOR_CHILDREN(l, i, c) scale_node(&l->at[c], factor, 1);
        l->at[i].value = 1;
    } else if (before.kind == LAW_BRACKET && kind == LAW_LOG && child_count(l, i) == 2) {
        if (!take_ratio(l, i)) return 0;
    } else if (!is_integer(before.value) || chance(d, 0.3)) {
        l->at[i].value = 1;
    }
    return restore_size(f, l, parent_of(l, i), old);
}

/* exp(a) becomes (1 + exp(k a))^p or (1 - exp(k a))^p, which is much like it where that is large.
 */
static int saturate(fitter *f, drawer *d, law *l) {
    static const double rates[] = {1, 1, 2, -1, -2, 0.5}, powers[] = {1, -1, -1};
    int i = any_node(d, l, 1 << LAW_EXP);
    if (i < 0 || l->count + 3 > LAW_MOST_NODES) return 0;
    chunk old;
    keep_values(f, l, parent_of(l, i), old);
    double power = ONE_OF(d, powers), rate = ONE_OF(d, rates) / power;
    FOR_CHILDREN(l, i, c) scale_node(&l->at[c], rate, 1);
    enclose(l, i, end_of(l, i), LAW_BRACKET, LAW_TERM);
    add_child(l, i, LAW_TERM, any_sign(d));
    l->at[i].value = power;
    return restore_size(f, l, parent_of(l, i), old);
}

/* A term or a sum a becomes c f(k a), for an f that is like its argument near 0. */
static int bend(fitter *f, drawer *d, law *l) {
    static const int kinds[] = {LAW_EXP, LAW_EXP, LAW_EXP,  LAW_LOG,
                                LAW_LOG, LAW_SIN, LAW_TANH, LAW_ASIN};
    int term = any_term(d, l), owner = parent_of(l, term), kind = ONE_OF(d, kinds);
    int whole = chance(d, 0.3), from = whole ? owner + 1 : term;
    if (!allows(d, kind) || is_leaf(l, term) || l->count + 5 > LAW_MOST_NODES) return 0;
    chunk old;
    keep_values(f, l, term, old);
    if (whole) memcpy(old, owner == ROOT ? f->trace.total : f->trace.argument[owner], sizeof old);
    double factor =
        kind == LAW_ASIN ? 0.9 / greatest_size(old) : about_one(d, 3) / typical_size(old);
    if (kind == LAW_EXP) factor *= any_sign(d);
    if (kind == LAW_LOG && old[0] < 0) factor = -factor;
    enclose(l, from, end_of(l, whole ? owner : term), LAW_TERM, kind);
    int function = from + 1;
    FOR_CHILDREN(l, function, c) scale_node(&l->at[c], factor, 1);
    if (kind == LAW_LOG) add_child(l, function, LAW_TERM, 1);
    if (kind == LAW_EXP) { /* exp(a) - 1, or exp(a) - exp(-a) */
        law mirror;
        copy_law(&mirror, l);
        FOR_CHILDREN(&mirror, function, c) mirror.at[c].value *= -1;
        enclose(l, function, end_of(l, function), LAW_BRACKET, LAW_TERM);
        int second = add_child(l, function, LAW_TERM, -1);
        if (chance(d, 0.3))
            adopt(l, second, mirror.at + function, end_of(&mirror, function) - function);
    }
    return restore_size(f, l, from, old);
}

/* (1 + a)^p or exp(a) becomes (f(b) / b)^q, for an f that is like its argument near 0 and the b
 * that gives both the same slope there. */
static int divide_by_argument(fitter *f, drawer *d, law *l) {
    static const struct { int kind; double slope, order; } series[] = {
        {LAW_EXP, 0.5, 1}, {LAW_LOG, -0.5, 1}, {LAW_SIN, -1.0 / 6, 2}, {LAW_TANH, -1.0 / 3, 2}};
    static const double weights[] = {4, 1, 4, 1}, powers[] = {1, -1, 2};
    int i = any_node(d, l, BRACKETS | 1 << LAW_EXP), k = by_weight(d, weights, COUNT(weights));
    int kind = series[k].kind, is_sum = i >= 0 && l->at[i].kind == LAW_BRACKET;
    if (i < 0 || child_count(l, i) != 1 + is_sum || !allows(d, kind)) return 0;
    int term = parent_of(l, i), small = is_sum && chance(d, 0.7) ? end_of(l, i + 1) : i + 1;
    double power = ONE_OF(d, powers);
    chunk old;
    law b = {.count = 0};
    keep_values(f, l, term, old);
    adopt(&b, ROOT, l->at + small, end_of(l, small) - small);
    b.at[0].value *= l->at[i].value / (power * series[k].slope);
    remove_subtree(l, is_sum ? small : i);
    if (is_sum) adopt(&b, add_child(&b, 0, LAW_BRACKET, -1), l->at + i + 1, end_of(l, i) - i - 1);
    apply_rules(f, &b);
    if (child_count(&b, ROOT) != 1) return 0;
    raise_term(&b, 0, 1 / series[k].order);
    if (l->count + 2 * b.count + 5 > LAW_MOST_NODES) return 0;
    adopt(l, add_child(l, term, LAW_BRACKET, -power), b.at, b.count);
    int sum = add_child(l, term, kind == LAW_EXP ? LAW_BRACKET : kind, power);
    if (kind <= LAW_LOG) add_child(l, sum, LAW_TERM, kind == LAW_LOG ? 1 : -1);
    if (kind == LAW_EXP) sum = add_child(l, add_child(l, sum, LAW_TERM, 1), LAW_EXP, 1);
    adopt(l, sum, b.at, b.count);
    if (!restore_size(f, l, term, old)) return 0;
    apply_rules(f, l);
    return l->count;
}

static int regroup(fitter *f, drawer *d, law *l) {
    int term = any_node(d, l, TERMS), bracket = any_node(d, l, BRACKETS), next = end_of(l, term);
    if (bracket >= 0 && chance(d, 0.4)) return distribute(l, bracket);
    int others[LAW_MOST_NODES], count = 0;
    FOR_CHILDREN(l, parent_of(l, term), c) if (c >= next) others[count++] = c;
    if (!count || !factorise(l, term, chance(d, 0.4) ? ROOT : others[below(d, count)])) return 0;
    choose_gauge(f, l, term + 1);
    return 1;
}

/* Moves a function from a term to another: out of a sum, into one, or to a neighbour. */
static int move_function(fitter *f, drawer *d, law *l) {
    int i = any_node(d, l, FUNCTIONS), term = any_node(d, l, TERMS);
    if (i < 0 || (term >= parent_of(l, i) && term < end_of(l, i))) return 0;
    law before;
    chunk old;
    copy_law(&before, l);
    int size = end_of(l, i) - i;
    if (chance(d, 0.6)) {
        keep_values(f, l, parent_of(l, i), old);
        remove_subtree(l, i);
        restore_size(f, l, parent_of(&before, i), old);
        term -= term > i ? size : 0;
    }
    keep_values(f, l, term, old);
    return adopt(l, term, before.at + i, size) && restore_size(f, l, term, old);
}

/* Rounds every power, or moves one column's by 1, where a fit would not go. */
static int round_powers(fitter *f, drawer *d, law *l) {
    int term = any_term(d, l), all = chance(d, 0.3);
    chunk old;
    keep_values(f, l, term, old);
    for (int i = 0; all && i < l->count; i++)
        if (l->at[i].kind == LAW_COLUMN)
            l->at[i].value = nearest_integer(l->at[i].value), l->at[i].free = 0;
    double step = all ? 0 : any_sign(d);
    if (step && !raise_column(l, term, any_column(d), step, 0)) return 0;
    return restore_size(f, l, term, old);
}

#endif
