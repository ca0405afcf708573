/* Takes the shortest of a law's forms that differ in their brackets, or in an idle function. */
#ifndef FCS_LAWS_SHORTEN_H
#define FCS_LAWS_SHORTEN_H

#include "snap.h"

/* Replaces the law by another form of it, if that comes out shorter. */
static int take_if_shorter(fitter *f, law *l, law *form) {
    normalise(f, form);
    if (form->nats > l->nats + f->free_nats || hash_below(form, ROOT, 1) == hash_below(l, ROOT, 1))
        return 0;
    fit(f, form, 1);
    tidy(f, form);
    if (!(form->nats < l->nats - 0.01 && cost_of(f, form) < cost_of(f, l))) return 0;
    copy_law(l, form);
    return 1;
}

/* Opens bracket i, or changes its gauge and lets the other brackets follow. */
static int shorten_bracket(fitter *f, law *l, int i) {
    law form;
    int own = 0;
    while (bracket_from_end(l, own) != i) own++;
    FOR_CHILDREN(l, i, pivot) for (int gauge = CLEAR_PIVOT; gauge < GAUGES; gauge++) {
        copy_law(&form, l);
        if (!set_gauge(f->rows, &form, i, pivot, gauge)) continue;
        for (int k = 0, other; (other = bracket_from_end(&form, k)) >= 0; k++)
            if (k != own) choose_gauge(f, &form, other);
        if (take_if_shorter(f, l, &form)) return 1;
    }
    FOR_CHILDREN(l, i, term) FOR_CHILDREN(l, term, c) { /* a (1 + b / a) = a + b */
        law_node n = l->at[c];
        if (n.kind != LAW_COLUMN || n.free || column_in(l, parent_of(l, i), n.column) < 0) continue;
        copy_law(&form, l);
        if (extract_column(&form, i, n.column, n.value, 0) && take_if_shorter(f, l, &form))
            return 1;
    }
    copy_law(&form, l);
    return distribute(&form, i) && take_if_shorter(f, l, &form);
}

/* Puts term i into a bracket with one of the terms after it, or with all. */
static int shorten_term(fitter *f, law *l, int i) {
    law form;
    if (child_count(l, parent_of(l, i)) < 2) return 0;
    FOR_CHILDREN(l, parent_of(l, i), k) {
        copy_law(&form, l);
        if (k < i || !factorise(&form, i, k == i ? ROOT : k)) continue;
        choose_gauge(f, &form, i + 1);
        if (take_if_shorter(f, l, &form)) return 1;
    }
    return 0;
}

/* Near 0, an odd function is its argument, and exp(a) is 1 + a or 1 / (1 - a). */
static int shorten_function(fitter *f, law *l, int i) {
    law form;
    for (int power = 1; l->at[i].kind == LAW_EXP && power >= -1; power -= 2) {
        copy_law(&form, l);
        if (exp_to_bracket(&form, i, power) && take_if_shorter(f, l, &form)) return 1;
    }
    copy_law(&form, l);
    form.at[i].kind = LAW_BRACKET;
    return has(1 << LAW_SIN | 1 << LAW_TANH | 1 << LAW_ASIN, l->at[i].kind) &&
           take_if_shorter(f, l, &form);
}

static void shorten(fitter *f, law *l) {
    const int64_t limit = f->spent + 1500 * (f->rows->padded / LAW_CHUNK);
    for (int i = 0; i < l->count && f->spent < limit; i++) {
        int kind = l->at[i].kind;
        if (kind == LAW_TERM      ? shorten_term(f, l, i)
            : kind == LAW_BRACKET ? shorten_bracket(f, l, i)
                                  : shorten_function(f, l, i))
            i = -1;
    }
}

#endif
