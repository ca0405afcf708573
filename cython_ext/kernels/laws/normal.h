/* A law's normal form, and other forms with the same values. */
#ifndef FCS_LAWS_NORMAL_H
#define FCS_LAWS_NORMAL_H

#include "nats.h"

static inline void scale_node(law_node *n, double factor, int free) {
    n->value *= factor;
    n->free |= (uint8_t)free;
}

/* Each rule below looks at node i, and returns whether it changed the law. */

static int drop_zero(law *l, int i) {
    if (l->at[i].free || l->at[i].value != 0) return 0;
    remove_subtree(l, i);
    return 1;
}

static int fold_constant_function(law *l, int i) {
    double argument = 0;
    if (!is_function(&l->at[i])) return 0;
    FOR_CHILDREN(l, i, c) {
        if (!is_leaf(l, c)) return 0;
        argument += l->at[c].value;
    }
    double value = power_of(function_of(l->at[i].kind, splat_f64(argument))[0], l->at[i].value);
    scale_node(&l->at[parent_of(l, i)], value, value != 0 && fabs(value) != 1);
    remove_subtree(l, i);
    return 1;
}

/* Like terms add their coefficients, and like factors their powers. */
static int collect_like(law *l, int i) {
    for (int k = end_of(l, i); k < l->count && l->at[k].depth == l->at[i].depth; k = end_of(l, k)) {
        if (l->at[k].kind != l->at[i].kind || l->at[k].column != l->at[i].column) continue;
        if (end_of(l, k) - k != end_of(l, i) - i || hash_below(l, k, 0) != hash_below(l, i, 0))
            continue;
        l->at[i].value += l->at[k].value;
        l->at[i].free |= l->at[k].free;
        remove_subtree(l, k);
        return 1;
    }
    return 0;
}

/* exp(a)^p = exp(p a), exp(a + c) = exp(c) exp(a), and exp(a) exp(b) = exp(a + b). */
static int collect_exponentials(law *l, int i) {
    if (l->at[i].kind != LAW_EXP) return 0;
    if (l->at[i].value != 1 || l->at[i].free) {
        FOR_CHILDREN(l, i, c) scale_node(&l->at[c], l->at[i].value, l->at[i].free);
        l->at[i].value = 1, l->at[i].free = 0;
        return 1;
    }
    int term = parent_of(l, i);
    FOR_CHILDREN(l, i, c) {
        if (!is_leaf(l, c)) continue;
        scale_node(&l->at[term], exp_of(l->at[c].value), 1);
        remove_subtree(l, c);
        return 1;
    }
    FOR_CHILDREN(l, term, c) {
        if (c >= i || l->at[c].kind != LAW_EXP) continue;
        law before;
        copy_law(&before, l);
        remove_subtree(l, i);
        return adopt(l, c, before.at + i + 1, end_of(&before, i) - i - 1);
    }
    return 0;
}

/* The one factor of a term, if that is a function of this kind to the power 1. Else -1. */
static int lone_function(const law *l, int term, int kind) {
    if (is_leaf(l, term) || end_of(l, term + 1) != end_of(l, term)) return -1;
    const law_node *n = &l->at[term + 1];
    return n->kind == kind && n->value == 1 && !n->free ? term + 1 : -1;
}

/* exp(c log(a)) = a^c, and cos(asin(a)) = (1 - a^2)^(1/2). */
static int undo_inverse(law *l, int i) {
    law before;
    int kind = l->at[i].kind;
    if (kind != LAW_EXP && kind != LAW_COS) return 0;
    FOR_CHILDREN(l, i, term) {
        int inner = lone_function(l, term, kind == LAW_EXP ? LAW_LOG : LAW_ASIN);
        if (inner < 0) continue;
        if (kind == LAW_COS) {
            if (child_count(l, i) > 1 || l->at[term].free || l->at[term].value != 1) return 0;
            law_node one = {1, 0, LAW_TERM, 0, 0};
            if (!insert(l, term, &one, 1, l->at[term].depth)) return 0;
            l->at[i].kind = l->at[inner + 1].kind = LAW_BRACKET;
            l->at[i].value /= 2, l->at[term + 1].value = -1, l->at[inner + 1].value = 2;
            return 1;
        }
        copy_law(&before, l);
        before.at[inner].kind = LAW_BRACKET, before.at[inner].free = before.at[term].free;
        before.at[inner].value = before.at[term].value;
        remove_subtree(l, term);
        return adopt(l, parent_of(l, i), before.at + inner, end_of(&before, inner) - inner);
    }
    return 0;
}

/* Takes whole quarter turns out of a sine's or a cosine's phase. */
static int reduce_phase(law *l, int i) {
    law_node *n = &l->at[i];
    if ((n->kind != LAW_SIN && n->kind != LAW_COS) || n->free || !is_integer(n->value)) return 0;
    FOR_CHILDREN(l, i, c) {
        double quarters = nearest_integer(l->at[c].value / M_PI_2);
        if (!is_leaf(l, c) || fabs(l->at[c].value) < 0.8 || !is_integer(quarters)) continue;
        int turned = ((int)quarters + (n->kind == LAW_COS)) & 3;
        l->at[c].value -= quarters * M_PI_2;
        n->kind = turned & 1 ? LAW_COS : LAW_SIN;
        if (turned & 2 && !is_integer(n->value / 2)) scale_node(&l->at[parent_of(l, i)], -1, 0);
        return 1;
    }
    return 0;
}

/* cos(-a) = cos(a), and f(-a) = -f(a) for the odd functions. */
static int drop_minus(law *l, int i) {
    const law_node *n = &l->at[i];
    if (n->kind < LAW_SIN || (n->kind != LAW_COS && (n->free || !is_integer(n->value)))) return 0;
    FOR_CHILDREN(l, i, c) if (!(l->at[c].value < 0) && !is_leaf(l, c)) return 0;
    FOR_CHILDREN(l, i, c) scale_node(&l->at[c], -1, 0);
    if (n->kind != LAW_COS && !is_integer(n->value / 2)) scale_node(&l->at[parent_of(l, i)], -1, 0);
    return 1;
}

/* (c a b)^p = c^p a^p b^p, unless that would take a root of something signed. */
static int open_lone_bracket(const rows *r, law *l, int i) {
    if (l->at[i].kind != LAW_BRACKET || child_count(l, i) != 1) return 0;
    law_node power = l->at[i], inner = l->at[i + 1];
    if (power.free || !is_integer(power.value)) {
        if (inner.value < 0) return 0;
        FOR_CHILDREN(l, i + 1, c) {
            int kind = l->at[c].kind;
            if (kind == LAW_COLUMN ? !has(r->unsigned_columns, l->at[c].column)
                                   : kind != LAW_EXP && is_integer(l->at[c].value / 2))
                return 0;
        }
    }
    scale_node(&l->at[parent_of(l, i)], power_of(inner.value, power.value), inner.free);
    FOR_CHILDREN(l, i + 1, c) scale_node(&l->at[c], power.value, power.free);
    disclose(l, i);
    return 1;
}

/* a (b + c) = a b + a c, for the bracket i. Returns whether it applies and there was room. */
static int distribute(law *l, int i) {
    if (l->at[i].kind != LAW_BRACKET || l->at[i].value != 1 || l->at[i].free) return 0;
    law before, rest;
    int term = parent_of(l, i), at = term;
    copy_law(&before, l);
    copy_law(&rest, l);
    remove_subtree(&rest, i);
    remove_subtree(l, term);
    FOR_CHILDREN(&before, i, c) {
        if (!insert(l, at, before.at + c, end_of(&before, c) - c, before.at[term].depth) ||
            !adopt(l, at, rest.at + term + 1, end_of(&rest, term) - term - 1)) {
            copy_law(l, &before);
            return 0;
        }
        scale_node(&l->at[at], before.at[term].value, before.at[term].free);
        at = end_of(l, at);
    }
    return 1;
}

static int open_needless_bracket(const fitter *f, law *l, int i) {
    if (l->at[i].kind != LAW_BRACKET || l->at[i].value != 1) return 0;
    law opened;
    copy_law(&opened, l);
    if (!distribute(&opened, i) || subtree_nats(f, &opened, ROOT) > subtree_nats(f, l, ROOT))
        return 0;
    copy_law(l, &opened);
    return 1;
}

static void apply_rules(const fitter *f, law *l) {
    for (int i = 0; i < l->count; i++)
        if (!(fabs(l->at[i].value) < INFINITY)) return;
        else if (drop_zero(l, i) || fold_constant_function(l, i) || collect_like(l, i) ||
            collect_exponentials(l, i) || open_lone_bracket(f->rows, l, i) ||
            undo_inverse(l, i) || reduce_phase(l, i) || drop_minus(l, i) || open_needless_bracket(f, l, i))
            i = -1;
}

/* Moves a power of a column out of bracket i, into the term around it. */
static int extract_column(law *l, int i, int column, double power, int free) {
    int room = 1;
    FOR_CHILDREN(l, i, c) room &= raise_column(l, c, column, -power, free);
    /* A second node, for collect_like, leaves the bracket where it is. */
    law_node node = {power * l->at[i].value, (int16_t)column, LAW_COLUMN, 0,
                     (uint8_t)(free | l->at[i].free)};
    return room && adopt(l, parent_of(l, i), &node, 1);
}

/* Makes one of its terms the pivot of bracket i, with a coefficient of 1 or -1. */
static void choose_pivot(law *l, int i, int term) {
    law before;
    copy_law(&before, l);
    remove_subtree(l, term);
    insert(l, i + 1, before.at + term, end_of(&before, term) - term, before.at[term].depth);
    law_node pivot = l->at[i + 1];
    double size = fabs(pivot.value);
    if (size == 1 && !pivot.free) return;
    FOR_CHILDREN(l, i, c) scale_node(&l->at[c], 1 / size, pivot.free);
    l->at[i + 1].value = pivot.value < 0 ? -1 : 1, l->at[i + 1].free = 0;
    scale_node(&l->at[parent_of(l, i)], power_of(size, l->at[i].value), pivot.free);
}

enum { KEEP_COLUMNS, CLEAR_PIVOT, CLEAR_SHARED, CLEAR_FRACTIONS, GAUGES };

/* The power of a column that a gauge takes out of bracket i. */
static law_node extracted(const law *l, int i, int column, int gauge) {
    const law_node none = {0};
    int in_pivot = column_in(l, i + 1, column);
    if (in_pivot >= 0 && (gauge == CLEAR_PIVOT || l->at[in_pivot].free)) return l->at[in_pivot];
    if (gauge < CLEAR_SHARED) return none;
    law_node least = {.value = INFINITY}, most = {.value = -INFINITY};
    FOR_CHILDREN(l, i, c) {
        int at = column_in(l, c, column);
        law_node power = at < 0 ? none : l->at[at];
        if (power.free) return none;
        if (power.value < least.value) least = power;
        if (power.value > most.value) most = power;
    }
    return gauge == CLEAR_FRACTIONS || least.value > 0 ? least : most.value < 0 ? most : none;
}

/* A bracket can trade any factor with the term around it. Gives bracket i this pivot and gauge.
 * Returns whether that made a difference, and there was room. */
static int set_gauge(const rows *r, law *l, int i, int pivot, int gauge) {
    int whole = is_integer(l->at[i].value) && !l->at[i].free, moved = 0, term = parent_of(l, i);
    uint32_t movable = 0;
    for (int k = i + 1, end = end_of(l, i); k < end; k++)
        if (l->at[k].kind == LAW_COLUMN) movable |= 1u << l->at[k].column;
    if (!whole || gauge != CLEAR_SHARED) movable &= positive_columns(r);
    if (!l->at[pivot].value) return 0;
    choose_pivot(l, i, pivot);
    for (int j = 0; movable >> j; j++) {
        law_node power = has(movable, j) ? extracted(l, i, j, gauge) : (law_node){0};
        if (!power.value) continue;
        if (!extract_column(l, i, j, power.value, power.free)) return 0;
        if (power.free) remove_subtree(l, column_in(l, i + 1, j));
        moved = 1;
    }
    for (int c = term + 1; moved && c < end_of(l, term); c++)
        if (l->at[c].kind == LAW_COLUMN && (collect_like(l, c) || drop_zero(l, c))) c--;
    return moved || gauge == KEEP_COLUMNS;
}

/* Takes the shortest of those forms. */
static void choose_gauge(const fitter *f, law *l, int i) {
    law best, trial;
    double least = INFINITY;
    FOR_CHILDREN(l, i, pivot) for (int gauge = 0; gauge < GAUGES; gauge++) {
        copy_law(&trial, l);
        if (!set_gauge(f->rows, &trial, i, pivot, gauge)) continue;
        double nats = subtree_nats(f, &trial, parent_of(l, i));
        if (nats < least - 1e-9) least = nats, copy_law(&best, &trial);
    }
    if (least < INFINITY) copy_law(l, &best);
}

/* The k-th bracket from the end, or -1. */
static int bracket_from_end(const law *l, int k) {
    int i = l->count - 1;
    while (i >= 0 && (l->at[i].kind != LAW_BRACKET || k--)) i--;
    return i;
}

/* Frees the numbers that are not round. */
static void free_odd_numbers(const fitter *f, law *l) {
    for (int i = 0; i < l->count; i++) {
        law_node *n = &l->at[i];
        const round_number *round = n->free ? NULL : as_round(f, n);
        if (round) n->value = n->value < 0 ? -round->value : round->value;
        else n->free = n->kind != LAW_COLUMN || has(f->rows->unsigned_columns, n->column);
    }
}

/* Brings a law into its normal form, in which every fixed number is round, and sets its nats. */
static void normalise(const fitter *f, law *l) {
    apply_rules(f, l);
    for (int k = 0, i; (i = bracket_from_end(l, k)) >= 0; k++) choose_gauge(f, l, i);
    apply_rules(f, l);
    free_odd_numbers(f, l);
    l->nats = nats_of(f, l);
}

/* a f + b f = (a + b) f: puts two terms of a sum, or all if `second` is ROOT, into a bracket, and
 * takes out the functions that they share. Returns whether there was room. */
static int factorise(law *l, int first, int second) {
    law before;
    int end = end_of(l, parent_of(l, first));
    if (second != ROOT) {
        int size = end_of(l, second) - second;
        copy_law(&before, l);
        remove_subtree(l, second);
        end = end_of(l, first) + size;
        insert(l, end - size, before.at + second, size, before.at[second].depth);
    }
    if (!enclose(l, first, end, LAW_TERM, LAW_BRACKET)) return 0;
    int bracket = first + 1, pivot = first + 2;
    copy_law(&before, l);
    FOR_CHILDREN(&before, pivot, shared) {
        if (!is_function(&before.at[shared])) continue;
        uint64_t shape = hash_below(&before, shared, 1);
        int places[LAW_MOST_NODES], count = 0;
        FOR_CHILDREN(l, bracket, term) FOR_CHILDREN(l, term, c) {
            if (l->at[c].value != before.at[shared].value || hash_below(l, c, 1) != shape) continue;
            places[count++] = c;
            break;
        }
        if (count < child_count(l, bracket)) continue;
        while (count) remove_subtree(l, places[--count]);
        adopt(l, first, before.at + shared, end_of(&before, shared) - shared);
    }
    return 1;
}

static int count_free(const law *l) {
    int count = 0;
    for (int i = 0; i < l->count; i++) count += l->at[i].free;
    return count;
}

/* Frees a term's coefficient and its columns' powers, and gives it the `offered` columns. */
static void relax_term(const rows *r, law *l, int term, uint32_t offered) {
    l->at[term].free = 1;
    FOR_CHILDREN(l, term, c)
        if (l->at[c].kind == LAW_COLUMN && has(r->unsigned_columns, l->at[c].column)) l->at[c].free = 1;
    offered &= positive_columns(r);
    for (int j = 0, free = offered ? count_free(l) : 0; offered >> j && free < MOST_FREE - 4; j++)
        if (has(offered, j) && column_in(l, term, j) < 0) free += raise_column(l, term, j, 0, 1);
}

static void relax(const rows *r, law *l, uint32_t offered) {
    for (int offers = 0; offers < 1 + (offered != 0); offers++) /* what it has comes first */
        for (int i = 0; i < l->count; i++)
            if (l->at[i].kind == LAW_TERM && !is_pivot(l, i)) relax_term(r, l, i, offers ? offered : 0);
}

#endif
