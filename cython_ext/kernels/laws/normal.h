/* A law's normal form, in which each bracket has its shortest gauge. */
#ifndef FCS_LAWS_NORMAL_H
#define FCS_LAWS_NORMAL_H

#include "rules.h"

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

enum { KEEP_COLUMNS, CLEAR_PIVOT, CLEAR_SHARED, CLEAR_FRACTIONS, CLEAR_OUTSIDE, GAUGES };

/* The power of a column that a gauge takes out of bracket i. */
static law_node extracted(const law *l, int i, int column, int gauge) {
    const law_node none = {0};
    int in_pivot = column_in(l, i + 1, column);
    if (in_pivot >= 0 && (gauge == CLEAR_PIVOT || l->at[in_pivot].free)) return l->at[in_pivot];
    if (gauge < CLEAR_SHARED) return none;
    if (gauge == CLEAR_OUTSIDE) {
        int outside = column_in(l, parent_of(l, i), column);
        if (outside < 0 || l->at[outside].free || fabs(l->at[i].value) != 0.5) return none;
        return (law_node){.value = -l->at[outside].value / l->at[i].value};
    }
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

#endif
