/* The moves that give a law a screened block. Each returns the share of the squares that it
 * promises to take off, or 0 if it came to nothing. */
#ifndef FCS_LAWS_GROWTH_H
#define FCS_LAWS_GROWTH_H

#include "screen.h"

static int any_shape(drawer *d, const double weights[SHAPES]) {
    double allowed[SHAPES];
    for (int k = 0; k < SHAPES; k++) allowed[k] = weights[k] * allows_shape(d, k);
    return by_weight(d, allowed, SHAPES);
}

/* For a block that is added somewhere. */
static request any_summand(drawer *d) {
    static const double weights[SHAPES] = {[MONOMIAL] = 42, [ONE_PLUS] = 6,    [PAIR] = 8,
                                           [COPY] = 12,     [WAVE] = 22,       [EXPONENTIAL] = 7,
                                           [LOGARITHM] = 6, [SIGMOID] = 1};
    static const double of_bracket[] = {-1, -1, -1, 2, 2, 2, 1, -2, 0.5, -0.5},
                        of_wave[] = {1, 1, 1, 1, 1, 1, 1, 2, 2, -1, -2};
    request asked = {any_shape(d, weights), 0, 1, 1};
    if (asked.shape == ONE_PLUS) asked.power = ONE_OF(d, of_bracket);
    if (asked.shape == PAIR || asked.shape == COPY) asked.power = ONE_OF(d, of_bracket);
    if (asked.shape == WAVE) asked.power = ONE_OF(d, of_wave);
    return asked;
}

static inline void set_site(const fitter *f, screen *s, int i) {
    memcpy(s->site, slope_at(s, f->rows, i), f->rows->padded * sizeof(double));
}

/* An outer term, more often than not. */
static int any_term(drawer *d, const law *l) {
    int term = any_node(d, l, TERMS);
    if (l->at[term].depth && chance(d, 0.3)) term = any_node(d, l, TERMS);
    if (is_leaf(l, term) && chance(d, 0.6)) term = any_node(d, l, TERMS);
    return term;
}

static inline int any_sum(drawer *d, const law *l) {
    return chance(d, 0.3) ? ROOT : any_node(d, l, FUNCTIONS);
}

static int add_summand(law *l, int owner, law *block, double coefficient) {
    block->at[0].value = coefficient, block->at[0].free = 1;
    return adopt(l, owner, block->at, block->count);
}

/* A sum S becomes S + c g. */
static double add_term(fitter *f, screen *s, drawer *d, law *l) {
    int owner = any_sum(d, l);
    proposal p;
    set_site(f, s, owner);
    if (!propose(f, s, d, any_summand(d), &p)) return 0;
    return add_summand(l, owner, &p.block, 0.01 * p.amount) ? p.share : 0;
}

/* A term T becomes T (1 + c g)^p, T exp(c g), or T + c T g. */
static double correct_term(fitter *f, screen *s, drawer *d, law *l) {
    static const double powers[] = {1, 1, 1, 1, -1, -1, -1, -1, 0.5, -0.5, -0.5, 2, -2, 0, 0, 0, 0};
    int term = any_term(d, l);
    proposal p;
    set_site(f, s, term);
    if (l->count + 2 > LAW_MOST_NODES || !propose(f, s, d, any_summand(d), &p)) return 0;
    double power = ONE_OF(d, powers);
    if (!power && !allows(d, LAW_EXP)) power = -1;
    int sum = add_child(l, term, power ? LAW_BRACKET : LAW_EXP, power ? power : 1);
    if (power) add_child(l, sum, LAW_TERM, 1);
    if (!add_summand(l, sum, &p.block, 0.01 * p.amount / l->at[sum].value)) return 0;
    if (power == 1 && chance(d, 0.5)) distribute(l, sum);
    return p.share;
}

/* A column x becomes x + c g wherever it stands, or x + c. */
static double shift_column(fitter *f, screen *s, drawer *d, law *l) {
    const rows *r = f->rows;
    int one = any_node(d, l, COLUMNS), everywhere = chance(d, 0.5);
    if (one < 0) return 0;
    int j = l->at[one].column;
    memset(s->site, 0, r->padded * sizeof(double));
    for (int i = 0; i < l->count; i++) {
        if (l->at[i].kind != LAW_COLUMN || l->at[i].column != j || !(everywhere || i == one))
            continue;
        const double *slope = slope_at(s, r, parent_of(l, i)),
                     *inverse = column_at(r, r->inverses, j);
        LANES(k, r->padded)
            store_f64(s->site + k, AT(s->site) + l->at[i].value * AT(slope) * AT(inverse));
    }
    proposal p;
    p.block.count = 0;
    append(&p.block, LAW_TERM, 0, 1, 0);
    if (chance(d, 0.35)) weigh(f, s, &p, 0);
    else propose(f, s, d, (request){MONOMIAL, 0, 1, 1}, &p);
    if (!(p.nats > -INFINITY)) return 0;
    for (int i = l->count - 1; i >= 0; i--) {
        law_node old = l->at[i];
        if (old.kind != LAW_COLUMN || old.column != j || !old.value || !(everywhere || i == one))
            continue;
        if (!enclose(l, i, i + 1, LAW_BRACKET, LAW_TERM)) return 0;
        l->at[i].value = old.value, l->at[i].free = old.free;
        l->at[i + 2].value = 1, l->at[i + 2].free = 0;
        if (!add_summand(l, i, &p.block, 0.01 * p.amount)) return 0;
    }
    return p.share;
}

/* A power becomes dependent on the columns: T becomes T exp(c g log(B)), where B is one of T's
 * brackets, one of its columns, or the product of all its columns. */
static double vary_power(fitter *f, screen *s, drawer *d, law *l) {
    int i = any_node(d, l, COLUMNS | BRACKETS), all = chance(d, 0.6);
    if (i < 0 || !l->at[i].value || !allows(d, LAW_EXP) || !allows(d, LAW_LOG)) return 0;
    int term = parent_of(l, i);
    law base = {.count = 0};
    append(&base, LAW_TERM, 0, 1, 0);
    if (!adopt(&base, 0, l->at + i, end_of(l, i) - i) || base.count + 2 > LAW_MOST_NODES) return 0;
    if (l->at[i].kind == LAW_COLUMN) {
        base.at[1].value = 1;
        enclose(&base, 1, 2, LAW_LOG, LAW_TERM);
        FOR_CHILDREN(l, term, c) {
            double power = nearest_integer(l->at[c].value / l->at[i].value);
            if (all && c != i && l->at[c].kind == LAW_COLUMN && power)
                raise_column(&base, 2, l->at[c].column, power, 0);
        }
    }
    base.at[1].kind = LAW_LOG, base.at[1].value = 1;
    fix_numbers(&base);
    set_site(f, s, term);
    trace_change(f, s, &base, 0);
    memcpy(s->site, s->change, f->rows->padded * sizeof(double));
    proposal p;
    if (l->count == LAW_MOST_NODES || !propose(f, s, d, (request){MONOMIAL, 0, 1, 1}, &p)) return 0;
    l->at[i].free |= l->at[i].kind == LAW_BRACKET;
    if (!adopt(&p.block, 0, base.at + 1, base.count - 1)) return 0;
    return add_summand(l, add_child(l, term, LAW_EXP, 1), &p.block, 0.01 * p.amount) ? p.share : 0;
}

/* A term T becomes c T g, for a g that may change sign. */
static double multiply_term(fitter *f, screen *s, drawer *d, law *l) {
    static const double weights[SHAPES] = {
        [MONOMIAL] = 12, [ONE_PLUS] = 12, [PAIR] = 12,        [COPY] = 5,         [WAVE] = 35,
        [LOGARITHM] = 12, [SIGMOID] = 3,  [ONE_PLUS_EXP] = 5, [ONE_PLUS_WAVE] = 3};
    request asked = {any_shape(d, weights), 0, 0, 1};
    int term = any_term(d, l), n = f->rows->padded;
    asked.outer = asked.shape == MONOMIAL || chance(d, 0.4);
    if ((asked.shape == WAVE || asked.shape == PAIR) && chance(d, 0.25)) asked.power = 2;
    proposal p;
    set_site(f, s, term);
    if (!propose(f, s, d, asked, &p)) return 0;
    trace_change(f, s, &p.block, 0);
    double overlap = dot(s->change, s->site, n) + dot(s->change, s->residuals, n);
    l->at[term].value *= overlap / dot(s->change, s->change, n), l->at[term].free = 1;
    return adopt(l, term, p.block.at + 1, p.block.count - 1) ? p.share : 0;
}

static double nearest_power(double power, int whole) {
    double size = fabs(power), step = whole || size > 1.75 ? 1 : 0.5;
    size = nearest_integer(size / step) * step;
    size = size < step ? step : size > 4 ? 4 : size;
    return power < 0 ? -size : size;
}

/* For a block that is raised to a power. */
static request any_factor(drawer *d) {
    static const double weights[SHAPES] = {
        [ONE_PLUS] = 38,     [PAIR] = 12,      [COPY] = 4,          [WAVE] = 10,
        [LOGARITHM] = 9,     [SIGMOID] = 3,    [ONE_PLUS_EXP] = 14, [ONE_PLUS_WAVE] = 6,
        [ONE_PLUS_COPY] = 4, [EXPONENTIAL] = 9};
    return (request){any_shape(d, weights), 1, 0, 1};
}

static int take_factor(fitter *f, screen *s, drawer *d, law *l, int term, proposal p) {
    int n = f->rows->padded;
    trace_change(f, s, &p.block, 1);
    int negative = 0;
    for (int i = 0; i < LAW_CHUNK; i++) negative += f->trace.total[i] < 0;
    law_node *function = &p.block.at[1];
    if (negative > LAW_CHUNK / 2 && function->kind == LAW_BRACKET) {
        FOR_CHILDREN(&p.block, 1, c) p.block.at[c].value *= -1;
        negative = LAW_CHUNK - negative;
    }
    function->value = nearest_power(p.amount, negative > 0);
    function->free = !negative && chance(d, 0.4);
    if (function->free && fabs(p.amount) < 4) function->value = p.amount;
    if (function->kind == LAW_EXP) function->value = p.amount, function->free = 1;
    double mean_log = dot(s->change, s->site, n) / dot(s->site, s->site, n);
    l->at[term].value *= exp_of(-function->value * mean_log), l->at[term].free = 1;
    return adopt(l, term, function, p.block.count - 1);
}

/* A term T becomes c T g^p. */
static double raise_block(fitter *f, screen *s, drawer *d, law *l) {
    int term = any_term(d, l);
    proposal p;
    set_site(f, s, term);
    return propose(f, s, d, any_factor(d), &p) && take_factor(f, s, d, l, term, p) ? p.share : 0;
}

/* A term T becomes c T g^p h^q. */
static double raise_pair(fitter *f, screen *s, drawer *d, law *l) {
    int term = any_term(d, l);
    proposal two[2];
    set_site(f, s, term);
    double share = propose_pair(f, s, d, any_factor, two);
    for (int k = 0; k < 2 && share > 0; k++) share *= take_factor(f, s, d, l, term, two[k]);
    return share;
}

/* A sum S becomes S + c g + d h, or a term T becomes T (1 + c g + d h). */
static double add_pair(fitter *f, screen *s, drawer *d, law *l) {
    int in_term = chance(d, 0.5), sum = in_term ? any_term(d, l) : any_sum(d, l);
    proposal two[2];
    set_site(f, s, sum);
    double share = l->count + 2 > LAW_MOST_NODES ? 0 : propose_pair(f, s, d, any_summand, two);
    if (share > 0 && in_term) add_child(l, sum = add_child(l, sum, LAW_BRACKET, 1), LAW_TERM, 1);
    for (int k = 0; k < 2 && share > 0; k++)
        share *= add_summand(l, sum, &two[k].block, 0.01 * two[k].amount);
    if (share > 0 && in_term && chance(d, 0.5)) distribute(l, sum);
    return share;
}

#endif
