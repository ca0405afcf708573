/* A best-first search over a pool of laws. A law's turns count against it, so that the others get
 * theirs. Long approximations reach any error, so short laws get turns whatever their cost. */
#ifndef FCS_LAWS_POOL_H
#define FCS_LAWS_POOL_H

#include "changes.h"
#include "relax.h"
#include "snap.h"

enum { POOL_SIZE = 40, SEEN_SIZE = 1 << 13 };

typedef struct {
    law law;
    uint64_t shape;
    double misfit; /* the nats of its residuals */
    double lag;    /* by how much those exceed the least of any law that is no longer */
    double turns;
} member;

typedef struct {
    fitter *f;
    screen screen;
    drawer drawer;
    const double *appeal;
    member members[POOL_SIZE];
    int count;
    double most_nats;
    double enough; /* a misfit below which a law is no more promising */
    uint64_t seen[SEEN_SIZE]; /* hashes of laws that were fitted */
} pool;

static inline int is_exact(const pool *p, const law *l) {
    return l->error < 1e-16 * p->f->rows->signal;
}

static inline double misfit_of(const pool *p, const law *l) {
    return p->f->rows->belief / 2 * log_of(l->error);
}

static double least_misfit(const pool *p, double most_nats) {
    double least = INFINITY;
    for (const member *m = p->members; m < p->members + p->count; m++)
        if (m->law.nats <= most_nats && m->misfit < least) least = m->misfit;
    return least;
}

/* With a greed of 1 this is about its cost, and with 0 only its lag and its length count. */
static double priority(const pool *p, const member *m, double greed) {
    const double turn_nats = 1.5, nats_share = 0.5;
    if (m->law.nats > p->most_nats && m->turns >= 1 && !is_exact(p, &m->law)) return INFINITY;
    double misfit = larger(m->misfit, p->enough),
           lag = misfit - larger(m->misfit - m->lag, p->enough);
    return greed * (misfit + m->law.nats) + (1 - greed) * (lag + nats_share * m->law.nats) +
           turn_nats * m->turns;
}

/* Takes in a tidy law. A full pool drops one that is long, or lags far behind. */
static void admit(pool *p, const law *l) {
    const double nats_share = 0.1;
    if (!(l->error < INFINITY) || !l->count || 2 * count_free(l) > p->f->rows->count) return;
    uint64_t shape = hash_below(l, ROOT, 1);
    member *place = p->members, *end = p->members + p->count;
    while (place < end && place->shape != shape && fabs(place->law.error / l->error - 1) > 1e-7)
        place++;
    if (place == end) end++, p->count++, place->turns = 0;
    else if (cost_of(p->f, &place->law) <= cost_of(p->f, l)) return;
    copy_law(&place->law, l);
    place->shape = shape, place->misfit = misfit_of(p, l);
    member *worst = p->members;
    for (member *m = p->members; m < end; m++) {
        m->lag = m->misfit - least_misfit(p, m->law.nats);
        if (m->lag + nats_share * m->law.nats > worst->lag + nats_share * worst->law.nats)
            worst = m;
    }
    if (p->count == POOL_SIZE) *worst = p->members[--p->count];
}

static int is_new(pool *p, const law *l, uint64_t salt) {
    uint64_t hash = fcs_key(hash_below(l, ROOT, 1), salt), *slot = &p->seen[hash % SEEN_SIZE];
    return *slot != hash && (*slot = hash, 1);
}

/* What a law may come to once its numbers are snapped. */
static double least_nats(const fitter *f, const law *l) {
    const double number_nats = 0.5, least_power = 0.2;
    double nats = 0;
    uint32_t used = 0;
    for (const law_node *n = l->at; n < l->at + l->count; n++) {
        if (n->kind == LAW_COLUMN && fabs(n->value) < least_power) continue;
        nats += KIND_NATS[n->kind] + number_nats;
        if (n->kind == LAW_COLUMN) used |= 1u << n->column;
    }
    return nats + __builtin_popcount(used) * f->table->column_nats;
}

typedef struct {
    int powers;       /* whether the columns' powers are free */
    uint32_t offered; /* columns that every term may take in */
} freedom;

static void set_free(const rows *r, law *l, freedom given) {
    if (given.powers) return relax(r, l, given.offered);
    for (int i = 0; i < l->count; i++)
        l->at[i].free |= l->at[i].kind == LAW_TERM && !is_pivot(l, i);
}

static freedom any_freedom(pool *p, const law *l) {
    drawer *d = &p->drawer;
    freedom given = {chance(d, 0.8), 0};
    int offers = given.powers && chance(d, 0.7);
    for (int j = 0; j < d->rows->columns; j++) {
        d->appeal[j] = has(columns_of(l), j) ? 1 : p->appeal[j];
        given.offered |= (uint32_t)(offers && chance(d, d->appeal[j])) << j;
    }
    return given;
}

/* Fits a law, and admits it if it has a chance of costing less than `to_beat`. */
static void try_law(pool *p, law *l, double to_beat) {
    enum { PATIENCE = 3 };
    fitter *f = p->f;
    if (!(fit(f, l, PATIENCE) < INFINITY)) return;
    if ((l->nats = least_nats(f, l)) > p->most_nats && !is_exact(p, l)) return;
    if (!(cost_of(f, l) < to_beat || misfit_of(p, l) < least_misfit(p, l->nats + 4))) return;
    tidy(f, l);
    if (l->nats > p->most_nats && !is_exact(p, l)) { /* it may fit with rounder numbers */
        const rows *own = f->rows;
        rows lenient = *own;
        lenient.belief /= 5, f->rows = &lenient;
        tidy(f, l);
        f->rows = own;
        if (l->nats > p->most_nats + 10) return;
    }
    admit(p, l);
}

static void grow(pool *p, const law *parent, double to_beat) {
    enum { CHILDREN = 3 };
    static double (*const moves[])(fitter *, screen *, drawer *,
                                   law *) = {add_term,     correct_term, raise_block, multiply_term,
                                             shift_column, raise_pair,   add_pair,    vary_power};
    static const double weights[] = {22, 22, 26, 14, 10, 8, 5, 5};
    fitter *f = p->f;
    drawer *d = &p->drawer;
    freedom given = any_freedom(p, parent);
    law base, child;
    copy_law(&base, parent);
    int is_cut = parent->count > 6 && chance(d, 0.35) && remove_part(f, d, &base);
    set_free(f->rows, &base, given);
    if (chance(d, is_cut ? 0.7 : 0.3)) fit(f, &base, 2);
    if (!set_screen(f, &p->screen, &base)) return;
    for (int k = 0; k < CHILDREN; k++) {
        copy_law(&child, &base);
        d->is_plain = chance(d, 0.5);
        int move = by_weight(d, weights, COUNT(weights));
        double share = moves[move](f, &p->screen, d, &child);
        double promise = -f->rows->belief / 2 * log_of(1 - share);
        if (!(promise > 8 * fcs_uniform(&d->stream)) || !is_new(p, &child, move)) continue;
        if (!(fit(f, &child, 1) < INFINITY)) continue;
        if (chance(d, 0.35)) free_odd_numbers(f, &child); /* the block's round ones stay */
        else set_free(f->rows, &child, given);
        try_law(p, &child, to_beat);
    }
}

static void change(pool *p, const law *parent, double to_beat) {
    static int (*const moves[])(fitter *, drawer *, law *) = {
        remove_part, change_power, change_norm, change_function, bend, regroup, move_function,
        round_powers, saturate, divide_by_argument};
    static const double weights[] = {16, 16, 12, 14, 16, 8, 10, 8, 12, 12};
    drawer *d = &p->drawer;
    freedom given = any_freedom(p, parent);
    law child;
    copy_law(&child, parent);
    if (!chance(d, 0.08) && !moves[by_weight(d, weights, COUNT(weights))](p->f, d, &child)) return;
    if (chance(d, 0.15)) moves[by_weight(d, weights, COUNT(weights))](p->f, d, &child);
    uint64_t salt = fcs_key(given.offered, 2 * given.powers + chance(d, 0.5)); /* twice at most */
    if (!is_new(p, &child, salt)) return;
    if (given.offered && chance(d, 0.3)) { /* the outer terms alone are set free */
        for (int i = 0; i < child.count; i = end_of(&child, i))
            relax_term(p->f->rows, &child, i, given.offered);
    } else {
        set_free(p->f->rows, &child, given);
    }
    try_law(p, &child, to_beat);
}

/* A constant, and products of powers of the columns. */
static void add_first_laws(pool *p) {
    const rows *r = p->f->rows;
    double sum = 0;
    for (int i = 0; i < r->count; i++) sum += r->linked[i];
    for (int k = 0; k < 3; k++) {
        law l = {.count = 0};
        append(&l, LAW_TERM, 0, (sum < 0 ? -1 : 1) * typical_size(r->target), 0);
        freedom given = {1, 0};
        for (int j = 0; k && j < r->columns; j++)
            given.offered |= (uint32_t)(k == 1 || chance(&p->drawer, p->appeal[j])) << j;
        set_free(r, &l, given);
        try_law(p, &l, INFINITY);
    }
}

static void take_turn(pool *p) {
    enum { CHANGES = 3 };
    const double margin_nats = 5;
    static const double greeds[] = {0, 0.2, 1};
    double greed = ONE_OF(&p->drawer, greeds);
    member *next = p->members;
    for (member *m = p->members; m < p->members + p->count; m++)
        if (priority(p, m, greed) < priority(p, next, greed)) next = m;
    next->turns++;
    law parent, other;
    copy_law(&parent, &next->law);
    copy_law(&other, &p->members[below(&p->drawer, p->count)].law);
    p->drawer.models[0] = &parent, p->drawer.models[1] = &other;
    double to_beat = cost_of(p->f, &parent) + margin_nats;
    grow(p, &parent, to_beat);
    for (int k = 0; k < CHANGES; k++) change(p, &parent, to_beat);
    p->f->spent += 4;
}

#endif
