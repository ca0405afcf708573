/* The length of a law's description, in nats. */
#ifndef FCS_LAWS_NATS_H
#define FCS_LAWS_NATS_H

#include "fit.h"

static const double KIND_NATS[] = {
    [LAW_TERM] = 1.2, [LAW_COLUMN] = 1.3, [LAW_BRACKET] = 1.0, [LAW_EXP] = 3.5,  [LAW_LOG] = 3.5,
    [LAW_SIN] = 3.5,  [LAW_COS] = 3.5,    [LAW_TANH] = 5.0,    [LAW_ASIN] = 5.5,
};
static const round_number ROUND_POWERS[] = {
    {1, 0.3}, {2, 1.3},   {0.5, 2.0},     {3, 2.5},       {4, 3.2},  {1.5, 3.6},  {5, 4.2},
    {6, 4.6}, {2.5, 5.0}, {1.0 / 3, 5.0}, {2.0 / 3, 5.2}, {0.25, 5}, {0.75, 5.5},
    {4.0 / 3, 5.6}, {5.0 / 3, 5.6},
};
enum { ROUND_POWER_COUNT = sizeof ROUND_POWERS / sizeof *ROUND_POWERS };
#define NEGATIVE_NATS 0.3
#define MISMATCH_NATS 8.0 /* for a number that has to carry a unit */

static inline int is_close(double a, double b) { return fabs(a - b) <= 1e-12 * fabs(b); }

/* Small fractions, times pi to a power from -2 to 2. fcs_hpc/laws/writing.py writes them so. */
static void list_round_numbers(fitter *f) {
    static const round_number wholes[] = {{1, 0},   {2, 1.8}, {3, 2.8},  {4, 2.8},  {5, 3.6},
                                          {6, 4.0}, {8, 3.8}, {10, 3.6}, {16, 4.6}, {20, 4.8},
                                          {32, 5.2}};
    static const round_number pis[] = {
        {1, 0}, {M_PI, 2.6}, {1 / M_PI, 2.6}, {M_PI * M_PI, 4.0}, {1 / (M_PI * M_PI), 4.0}};
    const double dearest = 8.5;
    enum { WHOLES = sizeof wholes / sizeof *wholes, PIS = sizeof pis / sizeof *pis };
    f->round_count = 0;
    for (int k = 0; k < PIS * WHOLES * WHOLES; k++) {
        round_number above = wholes[k % WHOLES], below = wholes[k / WHOLES % WHOLES];
        round_number pi = pis[k / (WHOLES * WHOLES)];
        int shared = 0;
        for (int prime = 2; prime <= 5; prime++)
            shared |= (int)above.value % prime == 0 && (int)below.value % prime == 0;
        double nats = above.nats + below.nats + pi.nats;
        if (!shared && nats <= dearest)
            f->round[f->round_count++] = (round_number){above.value / below.value * pi.value, nats};
    }
}

/* The round numbers that a node may take, without their sign. */
static inline const round_number *round_numbers(const fitter *f, const law_node *n, int *count) {
    *count = n->kind == LAW_TERM ? f->round_count : ROUND_POWER_COUNT;
    return n->kind == LAW_TERM ? f->round : ROUND_POWERS;
}

static const round_number *as_round(const fitter *f, const law_node *n) {
    int count;
    const round_number *numbers = round_numbers(f, n, &count);
    for (int k = 0; k < count; k++)
        if (is_close(fabs(n->value), numbers[k].value)) return numbers + k;
    return NULL;
}

/* Whether a term has factors, and all are below the bar. */
static int is_fraction(const law *l, int term) {
    FOR_CHILDREN(l, term, c) if (l->at[c].value > 0) return 0;
    return !is_leaf(l, term);
}

static int has_only_fractions(const law *l, int i) {
    FOR_CHILDREN(l, i, term) if (!is_fraction(l, term)) return 0;
    return 1;
}

static inline int kind_above(const law *l, int term) {
    return l->at[term].depth ? l->at[parent_of(l, term)].kind : LAW_TERM;
}

static int is_in_function(const law *l, int i) {
    while ((i = parent_of(l, i)) != ROOT)
        if (l->at[i].kind > LAW_BRACKET) return 1;
    return 0;
}

/* Whether the sum below node i is 1 - a^2, whose root is the other leg of a right triangle. */
static int is_one_less_square(const law *l, int i) {
    FOR_CHILDREN(l, i, term) {
        const law_node *n = &l->at[term];
        if (is_leaf(l, term) ? n->free || n->value != 1 : n->value > 0) return 0;
        FOR_CHILDREN(l, term, c) if (fabs(l->at[c].value) != 2) return 0;
    }
    return 1;
}

/* The columns of bracket i that also stand beside it. They disguise a root: x sqrt(1 + y^2 / x^2)
 * is sqrt(x^2 + y^2) only where x is positive. */
static int count_shared(const law *l, int i) {
    uint32_t shared = 0;
    FOR_CHILDREN(l, i, term) FOR_CHILDREN(l, term, c)
        if (l->at[c].kind == LAW_COLUMN && column_in(l, parent_of(l, i), l->at[c].column) >= 0)
            shared |= 1u << l->at[c].column;
    return __builtin_popcount(shared);
}

/* As that of b does in (a / b)^2. */
static int repeats_power(const law *l, int i) {
    for (int k = i - 1; l->at[i].kind == LAW_COLUMN && l->at[k].depth >= l->at[i].depth; k--)
        if (l->at[k].depth == l->at[i].depth && l->at[k].kind == LAW_COLUMN &&
            fabs(l->at[k].value) == fabs(l->at[i].value))
            return 1;
    return 0;
}

/* Whether bracket i is a column less a fitted position, as in exp(k (x - m)) or sin(k (x - m)). */
static int is_position(const law *l, int i) {
    const law_node *n = &l->at[i];
    int around = kind_above(l, parent_of(l, i));
    return around > LAW_BRACKET && around != LAW_LOG && n->value > 0 && end_of(l, i) == i + 4 &&
           n[2].kind == LAW_COLUMN && n[2].value == 1 && n[3].kind == LAW_TERM && n[3].free;
}

/* Of forms that are about as long, the one that people write is a little cheaper. */
static double style_nats(const law *l, int i) {
    const double unusual = 4, nested = 2, double_fraction = 1.5, leg = -2.5, position = -3.8;
    const double as_power = -3; /* exp(a log(b)) is written b^a */
    const double offset = -0.2; /* so x + 40 is written, and not 1 + 0.025 x */
    const law_node *n = &l->at[i];
    if (n->kind == LAW_TERM && is_leaf(l, i)) return n->free ? offset : 0;
    if (n->kind == LAW_TERM)
        return is_fraction(l, i) && kind_above(l, i) == LAW_BRACKET ? double_fraction : 0;
    if (n->kind == LAW_LOG && n->value == 1 && kind_above(l, parent_of(l, i)) == LAW_EXP)
        return as_power;
    if (n->kind > LAW_BRACKET) return is_in_function(l, i) ? nested : 0;
    if (n->kind == LAW_COLUMN) return 0;
    if (is_integer(n->value)) return is_position(l, i) ? position : 0;
    if (has_only_fractions(l, i)) return unusual;
    if (fabs(n->value) != 0.5) return 0;
    int is_leg = is_one_less_square(l, i); /* x sqrt(1 - x^2) is no disguise */
    return count_shared(l, i) > is_leg ? unusual : is_leg * leg;
}

static double node_nats(const fitter *f, const law *l, int i) {
    const law_node *n = &l->at[i];
    const round_number *round = n->free ? NULL : as_round(f, n);
    double nats = KIND_NATS[n->kind] + style_nats(l, i);
    if (!round) return nats + f->free_nats;
    if (repeats_power(l, i)) round = &ROUND_POWERS[0];
    return nats + round->nats + (n->value < 0 ? NEGATIVE_NATS : 0);
}

static double subtree_nats(const fitter *f, const law *l, int i) {
    double nats = 0;
    for (int k = i == ROOT ? 0 : i, end = end_of(l, i); k < end; k++) nats += node_nats(f, l, k);
    return nats;
}

typedef struct { double of[LAW_MOST_DIMENSIONS]; } dimension;

static dimension dimension_of_term(const law_table *table, const law *l, int term) {
    dimension sum = {{0}};
    FOR_CHILDREN(l, term, c) {
        dimension factor = {{0}};
        if (l->at[c].kind == LAW_BRACKET) factor = dimension_of_term(table, l, c + 1);
        if (l->at[c].kind == LAW_COLUMN)
            memcpy(&factor, table->dimensions + l->at[c].column * LAW_MOST_DIMENSIONS,
                   sizeof factor);
        for (int k = 0; k < LAW_MOST_DIMENSIONS; k++) sum.of[k] += l->at[c].value * factor.of[k];
    }
    return sum;
}

/* The terms whose coefficient has to carry a unit. A dimension that is unknown, NaN, suits all. */
static int count_mismatches(const law_table *table, const law *l) {
    int count = 0;
    for (int i = 0; i < l->count; i++) {
        if (l->at[i].kind != LAW_TERM || is_pivot(l, i)) continue;
        int owner = parent_of(l, i), differs = 0;
        dimension own = dimension_of_term(table, l, i), wanted = {{0}};
        if (owner == ROOT)
            memcpy(&wanted, table->dimensions + table->columns * LAW_MOST_DIMENSIONS,
                   sizeof wanted);
        else if (l->at[owner].kind == LAW_BRACKET) wanted = dimension_of_term(table, l, owner + 1);
        for (int k = 0; k < LAW_MOST_DIMENSIONS; k++)
            differs |= fabs(own.of[k] - wanted.of[k]) > 1e-9;
        count += differs;
    }
    return count;
}

static double nats_of(const fitter *f, const law *l) {
    int mismatches = f->table->dimensions ? count_mismatches(f->table, l) : 0;
    double naming = __builtin_popcount(columns_of(l)) * f->table->column_nats;
    return subtree_nats(f, l, ROOT) + naming + MISMATCH_NATS * mismatches;
}

/* The description of the law and of its residuals. */
static inline double cost_of(const fitter *f, const law *l) {
    return l->error < INFINITY ? f->rows->belief / 2 * log_of(l->error) + l->nats : INFINITY;
}

#endif
