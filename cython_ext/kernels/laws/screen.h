/* Finds, without fitting, the block that would help a law most at one place.
 *
 * To first order, a little of a block g there adds v = site g to the law's values. With Q a basis
 * of what the law's free numbers can already do, and residuals r that Q has nothing left of, that
 * takes (v.r)^2 / (v.v - |Q'v|^2) off the squares. */
#ifndef FCS_LAWS_SCREEN_H
#define FCS_LAWS_SCREEN_H

#include "blocks.h"

#define MOST_SHARE (1 - 1e-10)

enum { PAIRED_BLOCKS = 96 };

typedef struct {
    int count; /* of the basis */
    double *basis, *residuals, *site, *change;
    double *slopes; /* the trace's for all rows: the root's, and then each node's */
    double squares;
    double *changes; /* of the blocks, for pairs */
    law blocks[PAIRED_BLOCKS];
} screen;

typedef struct {
    law block;
    double nats;   /* what it would gain, less a part of its price */
    double share;  /* of the squares, that it would take off */
    double amount; /* the best multiple of its change */
} proposal;

static int make_screen(screen *s, const rows *r, fcs_arena *arena) {
    size_t n = r->padded;
    if (!(s->basis = FCS_NEW(arena, double, n *(MOST_FREE + 4 + LAW_MOST_NODES + PAIRED_BLOCKS))))
        return 0;
    s->residuals = s->basis + n * MOST_FREE, s->site = s->residuals + n;
    s->change = s->site + n, s->changes = s->change + n, s->slopes = s->changes + n * PAIRED_BLOCKS;
    return 1;
}

static inline double *slope_at(const screen *s, const rows *r, int i) {
    return s->slopes + (size_t)(i - ROOT) * r->padded;
}

/* Takes the basis out of v, and returns the squares that are left. */
static double project(const screen *s, double *v, int n) {
    for (int a = 0; a < s->count; a++) {
        const double *q = s->basis + a * n;
        double part = dot(q, v, n);
        LANES(k, n) store_f64(v + k, AT(v) - part * AT(q));
    }
    return dot(v, v, n);
}

/* Returns whether the law is finite. */
static int set_screen(fitter *f, screen *s, const law *l) {
    const rows *r = f->rows;
    int n = r->padded, free = 0;
    for (int first = 0; first < n; first += LAW_CHUNK) {
        trace_residuals(f, l, first);
        differentiate(l, r, first, &f->trace);
        memcpy(s->residuals + first, f->residuals, sizeof(chunk));
        free = 0;
        for (int i = ROOT; i < l->count; i++) {
            if (i == ROOT || l->at[i].kind != LAW_COLUMN)
                memcpy(slope_at(s, r, i) + first, slope_of(&f->trace, i), sizeof(chunk));
            if (i != ROOT && l->at[i].free && free < MOST_FREE)
                derivative(l, i, r, first, &f->trace, s->basis + free++ * n + first);
        }
        f->spent += 1 + free * free / 48;
    }
    s->count = 0;
    for (int a = 0; a < free; a++) {
        double *v = s->basis + a * n, whole = dot(v, v, n), left = project(s, v, n);
        if (!(left > 1e-14 * whole)) continue;
        double factor = 1 / sqrt(left), *q = s->basis + s->count++ * n;
        LANES(k, n) store_f64(q + k, AT(v) * factor);
    }
    s->squares = project(s, s->residuals, n) + r->least_error * r->count;
    return s->squares < INFINITY;
}

/* Sets the change that a block makes, or with `as_power` that its logarithm makes. */
static void trace_change(fitter *f, screen *s, const law *block, int as_power) {
    for (int first = 0; first < f->rows->padded; first += LAW_CHUNK) {
        const double *g = f->trace.total, *site = s->site + first;
        evaluate(block, f->rows, first, &f->trace);
        if (as_power) EACH(s->change + first, AT(site) * protected_log_f64(AT(g)));
        else EACH(s->change + first, AT(site) * AT(g));
        f->spent++;
    }
}

static double worth(const fitter *f, double share, int nodes) {
    const double node_price = 0.8;
    return -f->rows->belief / 2 * log_of(1 - share) - node_price * nodes;
}

static void weigh(fitter *f, screen *s, proposal *p, int as_power) {
    int n = f->rows->padded;
    trace_change(f, s, &p->block, as_power);
    double whole = dot(s->change, s->change, n), left = whole, parts[MOST_FREE] = {0};
    double overlap = dot(s->change, s->residuals, n);
    p->nats = -INFINITY;
    if (!(whole < INFINITY && whole > 0)) return;
    add_dots(parts, s->change, s->basis, s->count, n, n);
    for (int a = 0; a < s->count; a++) left -= parts[a] * parts[a];
    if (!(left > 1e-11 * whole)) return;
    p->amount = overlap / left;
    p->share = p->amount * overlap / s->squares;
    if (!(p->share < MOST_SHARE)) p->share = MOST_SHARE;
    p->nats = worth(f, p->share, p->block.count);
}

static inline void copy_proposal(proposal *to, const proposal *from) {
    copy_law(&to->block, &from->block);
    to->nats = from->nats, to->share = from->share, to->amount = from->amount;
}

typedef struct {
    int shape, as_power;
    int outer;    /* whether the block may have columns beside its function */
    double power; /* of its function */
} request;

static void draw_asked(drawer *d, law *block, request asked) {
    draw_block(d, block, asked.shape);
    if (asked.shape == MONOMIAL) return;
    block->at[1].value = asked.power;
    if (asked.outer && chance(d, 0.4)) draw_columns(d, block, 0, 0);
}

static inline void fix_numbers(law *l) {
    for (int i = 0; i < l->count; i++) l->at[i].free = 0;
}

/* Draws some blocks, and then varies the best. Returns whether there is one. */
static int propose(fitter *f, screen *s, drawer *d, request asked, proposal *best) {
    int waves = asked.shape == WAVE || asked.shape == ONE_PLUS_WAVE;
    int copies = asked.shape == COPY;
    int draws = copies ? 3 : (waves ? 12 : 5) + below(d, waves ? 40 : 20), failures = 0;
    int patience = 6 + 2 * __builtin_popcount(columns_of(d->models[0])) + below(d, 12);
    if (chance(d, 0.15)) draws = 1 + draws / 6, patience = 0; /* the best is not always right */
    proposal one;
    best->nats = -INFINITY;
    for (int k = 0; k < draws || (failures < patience && best->nats > -INFINITY); k++) {
        if (k < draws) {
            draw_asked(d, &one.block, asked);
        } else {
            copy_law(&one.block, &best->block);
            vary_block(d, &one.block, asked.outer);
            failures++;
        }
        weigh(f, s, &one, asked.as_power);
        if (one.nats > best->nats + 0.05) copy_proposal(best, &one), failures /= 2;
    }
    if (best->nats > -INFINITY) fix_numbers(&best->block);
    return best->nats > -INFINITY;
}

/* The two of many blocks that help most together, as a - b and log(a / b) may where neither does
 * alone. For unit changes with the overlaps x and y and the correlation c, that takes
 * (x^2 + y^2 - 2 c x y) / (1 - c^2) off the squares. Returns their share, or 0. */
static double propose_pair(fitter *f, screen *s, drawer *d, request (*any)(drawer *),
                           proposal two[2]) {
    int n = f->rows->padded, count = 0, as_power = 0;
    double overlaps[PAIRED_BLOCKS], factors[PAIRED_BLOCKS], best = -INFINITY, share = 0;
    uint64_t hashes[PAIRED_BLOCKS];
    for (int tries = 0; tries < 2 * PAIRED_BLOCKS && count < PAIRED_BLOCKS; tries++) {
        request asked = any(d);
        int same = 0;
        draw_asked(d, &s->blocks[count], asked);
        hashes[count] = hash_below(&s->blocks[count], ROOT, 0), as_power = asked.as_power;
        while (hashes[same] != hashes[count]) same++;
        if (same < count) continue;
        trace_change(f, s, &s->blocks[count], as_power);
        double whole = dot(s->change, s->change, n), left = project(s, s->change, n);
        if (!(left > 1e-11 * whole && whole < INFINITY)) continue;
        double factor = factors[count] = 1 / sqrt(left), *unit = s->changes + count * n;
        LANES(k, n) store_f64(unit + k, AT(s->change) * factor);
        overlaps[count++] = dot(unit, s->residuals, n);
    }
    f->spent += count * (count + 4 * s->count) * n / (128 * LAW_CHUNK);
    for (int a = 1; a < count; a++) {
        double correlations[PAIRED_BLOCKS] = {0}, x = overlaps[a];
        add_dots(correlations, s->changes + a * n, s->changes, a, n, n);
        for (int b = 0; b < a; b++) {
            double c = correlations[b], y = overlaps[b], apart = 1 - c * c;
            double own = (x * x + y * y - 2 * c * x * y) / (apart * s->squares);
            if (!(apart > 1e-8 && 1 - own < 2 * (1 - share))) continue;
            own = own < MOST_SHARE ? own : MOST_SHARE;
            double nats = worth(f, own, s->blocks[a].count + s->blocks[b].count);
            if (!(nats > best)) continue;
            best = nats, share = own;
            copy_law(&two[0].block, &s->blocks[a]), copy_law(&two[1].block, &s->blocks[b]);
            two[0].amount = (x - c * y) / apart * factors[a];
            two[1].amount = (y - c * x) / apart * factors[b];
        }
    }
    for (int k = 0; k < 2 && share > 0; k++) fix_numbers(&two[k].block);
    return share;
}

#endif
