/* Blocks: small random terms, which a law may take in. Here `free` marks a coefficient that was
 * drawn to suit the scale of its columns. */
#ifndef FCS_LAWS_BLOCKS_H
#define FCS_LAWS_BLOCKS_H

#include "normal.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* No call may have two draws among its arguments, since compilers order those differently. */
typedef struct {
    uint64_t stream;
    const law_table *table;
    const rows *rows;
    double appeal[LAW_MOST_COLUMNS];
    const law *models[2]; /* laws whose parts may be copied */
    int is_plain;         /* whether coefficients are round wherever the columns' scales allow */
} drawer;

static inline int chance(drawer *d, double p) { return fcs_uniform(&d->stream) < p; }
static inline int below(drawer *d, int count) { return (int)fcs_below(&d->stream, count); }
static inline double any_sign(drawer *d) { return chance(d, 0.5) ? 1 : -1; }
static inline int allows(const drawer *d, int kind) { return has(d->table->functions, kind); }
#define ONE_OF(d, array) (array)[below(d, COUNT(array))]

/* Between 1 / reach and reach, evenly in its logarithm. */
static inline double about_one(drawer *d, double reach) {
    return power_of(reach, 2 * fcs_uniform(&d->stream) - 1);
}

static int by_weight(drawer *d, const double *weights, int count) {
    double sum = 0;
    for (int k = 0; k < count; k++) sum += weights[k];
    double left = sum * fcs_uniform(&d->stream);
    int k = 0;
    while (k < count - 1 && (left -= weights[k]) >= 0) k++;
    return k;
}

static inline int any_column(drawer *d) { return by_weight(d, d->appeal, d->rows->columns); }

/* A node of one of the kinds, given as bits, or -1. */
static int any_node(drawer *d, const law *l, uint32_t kinds) {
    int nodes[LAW_MOST_NODES], count = 0;
    for (int i = 0; i < l->count; i++)
        if (has(kinds, l->at[i].kind)) nodes[count++] = i;
    return count ? nodes[below(d, count)] : -1;
}

enum { TERMS = 1 << LAW_TERM, COLUMNS = 1 << LAW_COLUMN, BRACKETS = 1 << LAW_BRACKET };
enum { FUNCTIONS = (1 << LAW_KINDS) - BRACKETS };

static inline int add_child(law *l, int parent, int kind, double value) {
    law_node node = {value, 0, (uint8_t)kind, 0, 0};
    int at = end_of(l, parent);
    adopt(l, parent, &node, 1);
    return at;
}

/* About the geometric mean of the product of a term's columns. */
static double level_of(const rows *r, const law *l, int term) {
    double sum = 0;
    FOR_CHILDREN(l, term, c)
        if (l->at[c].kind == LAW_COLUMN) sum += l->at[c].value * r->centres[l->at[c].column];
    return exp_of(sum);
}

static void multiply_by_group(drawer *d, law *l, int term, double power) {
    double u = fcs_uniform(&d->stream); /* the simplest come first */
    const double *group =
        d->table->groups + (int)(u * u * d->table->group_count) * d->rows->columns;
    for (int j = 0; j < d->rows->columns; j++)
        if (group[j]) raise_column(l, term, j, power * group[j], 0);
}

/* Those of a term of a model, with their powers scaled to about whole numbers. */
static void copy_columns(drawer *d, law *l, int term, double sign) {
    const law *model = d->models[chance(d, 0.25)];
    int from = any_node(d, model, COLUMNS);
    if (from >= 0 && model->at[from].depth == 1) from = any_node(d, model, COLUMNS);
    if (from < 0) return;
    double unit = fabs(model->at[from].value);
    if (unit < 0.05 || (unit > 0.7 && chance(d, 0.4))) unit = 1;
    FOR_CHILDREN(model, parent_of(model, from), c) {
        double whole = nearest_integer(model->at[c].value / unit);
        if (model->at[c].kind == LAW_COLUMN && whole && fabs(whole) <= 4)
            raise_column(l, term, model->at[c].column, sign * whole, 0);
    }
}

/* Multiplies a term by a few columns. An angle tends to have fewer, and none of them below. */
static void draw_columns(drawer *d, law *l, int term, int angle) {
    static const double counts[2][4] = {{35, 35, 18, 12}, {60, 27, 10, 3}};
    double power = chance(d, angle ? 0.03 : 0.18) ? 2 : 1;
    if (d->table->group_count && chance(d, 0.7)) {
        multiply_by_group(d, l, term, power * (angle && chance(d, 0.7) ? 1 : any_sign(d)));
        return;
    }
    if (chance(d, 0.25)) copy_columns(d, l, term, chance(d, 0.7) ? 1 : -1);
    if (!is_leaf(l, term) && chance(d, 0.7)) return;
    for (int left = 1 + by_weight(d, counts[angle], 4), first = 1; left--; first = 0) {
        int j = any_column(d);
        double sign = chance(d, first ? (angle ? 0.03 : 0.25) : 0.5) ? -1 : 1;
        if (!has(d->rows->nonzero_columns, j)) sign = 1;
        raise_column(l, term, j, sign * power, 0);
    }
}

/* A round coefficient, or one that brings the term near 1. */
static void draw_coefficient(drawer *d, law *l, int term, int angle) {
    static const double round[] = {1, 1, 1, 1, 1, 1, 1, 2, 0.5, 0.5, 2 * M_PI, M_PI, 2, 3};
    double level = level_of(d->rows, l, term), sign = l->at[term].value < 0 ? -1 : 1;
    int near_one = level > 0.02 && level < 50;
    l->at[term].free = !chance(d, !near_one ? 0.1 : d->is_plain ? 1 : angle ? 0.5 : 0.25);
    double size = angle ? 3 * about_one(d, 8) : about_one(d, 8);
    l->at[term].value = sign * (l->at[term].free ? size / level : ONE_OF(d, round));
}

/* Gives a term a copy of one of a model's functions. Returns it, or -1. */
static int copy_function(drawer *d, law *l, int term, uint32_t kinds) {
    enum { MOST_COPIED = 24 };
    const law *model = d->models[chance(d, 0.3)];
    int from = any_node(d, model, kinds), at = end_of(l, term);
    if (from < 0 || end_of(model, from) - from > MOST_COPIED) return -1;
    adopt(l, term, model->at + from, end_of(model, from) - from);
    for (int i = at; i < end_of(l, at); i++) l->at[i].free = 0;
    if (!is_integer(l->at[at].value)) l->at[at].value = 1;
    return at;
}

static int draw_monomial(drawer *d, law *l, int owner, double sign, int angle) {
    int term = add_child(l, owner, LAW_TERM, sign);
    draw_columns(d, l, term, angle);
    draw_coefficient(d, l, term, angle);
    return term;
}

/* Fills a sum with a + b or a - b, of two columns or their squares. */
static void draw_pair(drawer *d, law *l, int owner) {
    double power = chance(d, 0.15) ? 2 : 1;
    raise_column(l, add_child(l, owner, LAW_TERM, 1), any_column(d), power, 0);
    int second = any_column(d);
    raise_column(l, add_child(l, owner, LAW_TERM, chance(d, 0.65) ? -1 : 1), second, power, 0);
}

static int draw_function(drawer *d, law *l, int term, int kind) {
    int angle = kind == LAW_SIN || kind == LAW_COS, at;
    if (chance(d, 0.12) && (at = copy_function(d, l, term, FUNCTIONS)) >= 0) {
        l->at[at].kind = (uint8_t)kind, l->at[at].value = 1;
        return at;
    }
    at = add_child(l, term, kind, 1);
    if (chance(d, angle ? 0.15 : 0.04)) {
        draw_pair(d, l, at);
        return at;
    }
    if (kind == LAW_EXP && allows(d, LAW_LOG) && chance(d, 0.15)) { /* a column as a power */
        int inner = add_child(l, at, LAW_TERM, any_sign(d));
        double power = chance(d, 0.8) ? 1 : -1;
        raise_column(l, inner, any_column(d), power, 0);
        draw_columns(d, l, add_child(l, add_child(l, inner, LAW_LOG, 1), LAW_TERM, 1), 0);
        return at;
    }
    int inner = draw_monomial(d, l, at, kind == LAW_EXP && chance(d, 0.65) ? -1 : 1, angle);
    if (chance(d, 0.08)) {
        int bracket = chance(d, 0.4) ? copy_function(d, l, inner, BRACKETS) : -1;
        if (bracket < 0) draw_pair(d, l, add_child(l, inner, LAW_BRACKET, 1));
    }
    return at;
}

enum { MONOMIAL, ONE_PLUS, PAIR, COPY, WAVE, EXPONENTIAL, LOGARITHM, SIGMOID, ONE_PLUS_EXP,
       ONE_PLUS_WAVE, ONE_PLUS_COPY, SHAPES };

static int allows_shape(const drawer *d, int shape) {
    switch (shape) {
    case WAVE: case ONE_PLUS_WAVE: return allows(d, LAW_SIN);
    case EXPONENTIAL: case ONE_PLUS_EXP: return allows(d, LAW_EXP);
    case LOGARITHM: return allows(d, LAW_LOG);
    case SIGMOID: return allows(d, LAW_TANH) || allows(d, LAW_ASIN);
    default: return 1;
    }
}

static inline int any_wave(drawer *d) { return chance(d, 0.5) ? LAW_SIN : LAW_COS; }

/* Makes `l` one term with a coefficient of 1. Unless it is a monomial, node 1 is its one factor. */
static void draw_block(drawer *d, law *l, int shape) {
    l->count = 0;
    append(l, LAW_TERM, 0, 1, 0);
    if (shape == MONOMIAL) return draw_columns(d, l, 0, 0);
    if (shape == COPY && copy_function(d, l, 0, FUNCTIONS) >= 0) return;
    if (shape == PAIR || shape == COPY) return draw_pair(d, l, add_child(l, 0, LAW_BRACKET, 1));
    if (shape == WAVE) return (void)draw_function(d, l, 0, any_wave(d));
    if (shape == EXPONENTIAL) return (void)draw_function(d, l, 0, LAW_EXP);
    if (shape == SIGMOID) {
        int tanh = allows(d, LAW_TANH) && (chance(d, 0.7) || !allows(d, LAW_ASIN));
        return (void)draw_function(d, l, 0, tanh ? LAW_TANH : LAW_ASIN);
    }
    if (shape == LOGARITHM && chance(d, 0.7)) return (void)draw_function(d, l, 0, LAW_LOG);
    int sum = add_child(l, 0, shape == LOGARITHM ? LAW_LOG : LAW_BRACKET, 1);
    add_child(l, sum, LAW_TERM, 1);
    double sign = shape == LOGARITHM || chance(d, shape == ONE_PLUS ? 0.6 : 0.45) ? 1 : -1;
    if (shape == ONE_PLUS || shape == LOGARITHM) return (void)draw_monomial(d, l, sum, sign, 0);
    int bare = chance(d, shape == ONE_PLUS_EXP ? 0.7 : 0.35);
    int term = bare ? add_child(l, sum, LAW_TERM, sign) : draw_monomial(d, l, sum, sign, 0);
    if (shape == ONE_PLUS_COPY) copy_function(d, l, term, FUNCTIONS);
    else draw_function(d, l, term, shape == ONE_PLUS_EXP ? LAW_EXP : any_wave(d));
}

/* Each of the two columns takes the other's places. */
static void swap_columns(law *l, int a, int b) {
    for (law_node *n = l->at; n < l->at + l->count; n++)
        if (n->kind == LAW_COLUMN && (n->column == a || n->column == b)) n->column ^= a ^ b;
}

/* A small change to one of a block's terms. The outermost takes columns only if `outer`. */
static void vary_block(drawer *d, law *l, int outer) {
    int terms[LAW_MOST_NODES], count = 0;
    for (int i = !outer; i < l->count; i++)
        if (l->at[i].kind == LAW_TERM && !is_pivot(l, i)) terms[count++] = i;
    if (!count || l->count > LAW_MOST_NODES / 2) return;
    int term = terms[below(d, count)], owner = parent_of(l, term), own = any_node(d, l, COLUMNS);
    int angle = owner != ROOT && (l->at[owner].kind == LAW_SIN || l->at[owner].kind == LAW_COS);
    if (own >= 0 && chance(d, 0.2)) return swap_columns(l, l->at[own].column, any_column(d));
    if (term && chance(d, 0.06)) return scale_node(&l->at[term], -1, 0);
    if (term && chance(d, 0.35)) {
        if (!l->at[term].free || chance(d, 0.3)) return draw_coefficient(d, l, term, angle);
        l->at[term].value *= about_one(d, angle ? 1.2 : 2);
        return;
    }
    double before = level_of(d->rows, l, term);
    if (d->table->group_count && chance(d, 0.6)) multiply_by_group(d, l, term, any_sign(d));
    else
        for (int left = 1 + chance(d, 0.3); left--; own = -1) {
            int j = own >= 0 && chance(d, 0.3) ? l->at[own].column : any_column(d);
            raise_column(l, term, j, any_sign(d), 0);
        }
    if (!term || (!l->at[term].free && (d->is_plain || chance(d, 0.3)))) return;
    l->at[term].value *= before / level_of(d->rows, l, term);
    l->at[term].free = 1;
}

#endif
