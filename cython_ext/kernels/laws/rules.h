/* Rules that simplify a law, and keep its values. */
#ifndef FCS_LAWS_RULES_H
#define FCS_LAWS_RULES_H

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

/* log(c a^k / b^k) = k log(c^(1/k) a / b), for positive columns. */
static int lower_log_power(const rows *r, law *l, int i) {
    law_node *n = &l->at[i], *term = n + 1;
    if (n->kind != LAW_LOG || n->free || !is_integer(n->value)) return 0;
    if (child_count(l, i) != 1 || is_leaf(l, i + 1) || !(term->value > 0)) return 0;
    law_node first = l->at[i + 2];
    int is_lone = child_count(l, i + 1) == 1;
    FOR_CHILDREN(l, i + 1, c) {
        if (l->at[c].kind != LAW_COLUMN || !has(positive_columns(r), l->at[c].column)) return 0;
        if (fabs(l->at[c].value) != fabs(first.value) || (l->at[c].free && !is_lone)) return 0;
    }
    double k = is_lone ? first.value : fabs(first.value);
    if (k == 0 || (k == 1 && !first.free)) return 0;
    FOR_CHILDREN(l, i + 1, c) l->at[c].value /= k, l->at[c].free = 0;
    term->value = power_of(term->value, 1 / k);
    scale_node(&l->at[parent_of(l, i)], power_of(k, n->value), first.free);
    return 1;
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

/* exp(a) becomes (1 + a / p)^p, which is the same for a small a. Returns whether there was room. */
static int exp_to_bracket(law *l, int i, double power) {
    law_node one = {1, 0, LAW_TERM, 0, 0};
    l->at[i].kind = LAW_BRACKET, l->at[i].value = power;
    FOR_CHILDREN(l, i, c) scale_node(&l->at[c], 1 / power, 1);
    return insert(l, i + 1, &one, 1, l->at[i].depth + 1);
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

static int apply_a_rule(const fitter *f, law *l, int i) {
    return drop_zero(l, i) || fold_constant_function(l, i) || collect_like(l, i) ||
           collect_exponentials(l, i) || open_lone_bracket(f->rows, l, i) || undo_inverse(l, i) ||
           lower_log_power(f->rows, l, i) || reduce_phase(l, i) || drop_minus(l, i) ||
           open_needless_bracket(f, l, i);
}

static void apply_rules(const fitter *f, law *l) {
    for (int i = 0; i < l->count && fabs(l->at[i].value) < INFINITY; i++)
        if (apply_a_rule(f, l, i)) i = -1;
}

#endif
