/* Makes fitted numbers round, or zero, where that shortens the description.
 *
 * With C the inverse of J'J, moving number a by d adds d^2 / C_aa to the squares once the others
 * have followed it by d C_ab / C_aa (Hassibi and Stork's optimal brain surgeon, 1993). */
#ifndef FCS_LAWS_SNAP_H
#define FCS_LAWS_SNAP_H

#include "normal.h"

enum { MOST_REFUSED = 4 };

typedef struct {
    int place; /* among the free numbers */
    double value, loss, profit;
} snap;

typedef struct {
    normal_equations e;
    double inverse[MOST_FREE][MOST_FREE], steps[MOST_FREE], scales[MOST_FREE];
    uint8_t settled[MOST_FREE];
    double squares, rows;
    struct { int node; double value; } refused[MOST_REFUSED];
    int refused_count;
} surgeon;

/* Inverts J'J, scaled to a unit diagonal, by Gauss-Jordan. */
static void invert(surgeon *s) {
    const double ridge = 1e-13;
    int n = s->e.count;
    for (int a = 0; a < n; a++) {
        double diagonal = s->e.matrix[a * n + a];
        s->scales[a] = diagonal > 1e-290 ? sqrt(diagonal) : 1e-145;
        s->steps[a] = 0, s->settled[a] = 0;
        for (int b = 0; b < a; b++)
            s->inverse[a][b] = s->inverse[b][a] =
                s->e.matrix[b * n + a] / s->scales[a] / s->scales[b];
        s->inverse[a][a] = 1 + ridge;
    }
    for (int a = 0; a < n; a++) {
        double *restrict row = s->inverse[a], pivot = 1 / (row[a] > ridge ? row[a] : ridge);
        row[a] = 1;
        for (int k = 0; k < n; k++) row[k] *= pivot;
        for (int b = 0; b < n; b++) {
            if (b == a) continue;
            double *restrict other = s->inverse[b], factor = other[a];
            other[a] = 0;
            for (int k = 0; k < n; k++) other[k] -= factor * row[k];
        }
    }
}

static void consider(const surgeon *s, const law *l, int a, double value, double gain, snap *best) {
    int i = s->e.nodes[a];
    double move = (value - l->at[i].value - s->steps[a]) * s->scales[a];
    double share = move * move / (fabs(s->inverse[a][a]) * s->squares);
    if (!(share < 1e3) || gain <= best->profit) return;
    double loss = s->rows / 2 * share / sqrt(1 + share); /* about rows / 2 log(1 + share) */
    /* Of numbers that the rows hardly tell apart, the nearest is the likeliest to survive a fit. */
    double distance = fabs(value - l->at[i].value - s->steps[a]);
    if (l->at[i].kind == LAW_TERM) distance = value ? distance / fabs(value) : 0;
    double profit = (gain - loss) / (1 + distance * distance);
    if (!(profit > best->profit)) return;
    for (int k = 0; k < s->refused_count; k++)
        if (s->refused[k].node == i && s->refused[k].value == value) return;
    *best = (snap){a, value, loss, profit};
}

static int has_free_power(const law *l, int term) {
    FOR_CHILDREN(l, term, c) if (l->at[c].free) return 1;
    return 0;
}

/* The dearest round number that a coefficient is known well enough for: some fraction of pi lies
 * near any vague one. */
static double evident_nats(const surgeon *s, int a, double value) {
    const double least = 3;
    double deviation = sqrt(fabs(s->inverse[a][a]) * s->squares / s->rows) / s->scales[a];
    double nats = 0.5 + log_of(fabs(value) / deviation);
    return nats > least ? nats : least;
}

static snap best_snap(const fitter *f, const surgeon *s, const law *l) {
    snap best = {.place = -1};
    for (int a = 0; a < s->e.count; a++) {
        if (s->settled[a]) continue;
        int i = s->e.nodes[a], count, is_term = l->at[i].kind == LAW_TERM;
        int owner = parent_of(l, i), is_lone = is_term && child_count(l, owner) == 1;
        if (!is_lone) consider(s, l, a, 0, subtree_nats(f, l, i), &best);
        else if (owner != ROOT && (l->at[owner].kind == LAW_EXP || l->at[owner].kind == LAW_COS))
            consider(s, l, a, 0, subtree_nats(f, l, owner), &best);
        if (is_term && has_free_power(l, i)) continue;
        const round_number *numbers = round_numbers(f, &l->at[i], &count);
        double now = l->at[i].value + s->steps[a], sign = now < 0 ? -1 : 1;
        double most_nats = is_term ? evident_nats(s, a, now) : INFINITY;
        for (int k = 0; k < count; k++) {
            double size = numbers[k].value;
            if (is_term && (size > 3 * fabs(now) || fabs(now) > 3 * size)) continue;
            if (numbers[k].nats <= most_nats)
                consider(s, l, a, sign * size, f->free_nats - numbers[k].nats, &best);
        }
    }
    return best;
}

static void settle(surgeon *s, const law *l, snap one) {
    int a = one.place, n = s->e.count;
    double move = (one.value - l->at[s->e.nodes[a]].value - s->steps[a]) * s->scales[a];
    const double *row = s->inverse[a];
    s->settled[a] = 1;
    for (int b = 0; b < n; b++) {
        if (s->settled[b]) continue;
        double factor = s->inverse[b][a] / row[a];
        s->steps[b] += factor * move / s->scales[b];
        for (int k = 0; k < n; k++) s->inverse[b][k] -= factor * row[k];
    }
    s->steps[a] += move / s->scales[a];
}

/* Plans at most `most` snaps, and makes them in `trial`. Returns how many. */
static int operate(fitter *f, surgeon *s, const law *l, int most, law *trial, snap *made) {
    int count = 0;
    invert(s);
    while (count < most && (made[count] = best_snap(f, s, l)).place >= 0) {
        snap one = made[count];
        int removes = one.value == 0 && l->at[s->e.nodes[one.place]].kind != LAW_COLUMN;
        if (removes && count) break;
        settle(s, l, one);
        count++;
        if (removes) break;
    }
    copy_law(trial, l);
    take_step(f->rows, trial, &s->e, s->steps);
    for (int k = 0; k < count; k++) {
        law_node *n = &trial->at[s->e.nodes[made[k].place]];
        n->value = made[k].value, n->free = 0;
    }
    return count;
}

/* Snaps a fitted law's numbers while that lowers its cost. */
static void snap_numbers(fitter *f, law *l) {
    enum { STEPS = 2 };
    const double least_error = 1e-11; /* of the signal; J'J tells no smaller losses apart */
    surgeon s;
    s.rows = f->rows->belief, s.refused_count = 0;
    snap made[MOST_FREE + 1];
    law trial;
    l->nats = nats_of(f, l);
    for (int most = MOST_FREE, stale = 1; s.refused_count < MOST_REFUSED;) {
        if (stale && !(linearise(f, l, &s.e, 0) < INFINITY)) return;
        s.squares = (l->error + least_error * f->rows->signal) * f->rows->count, stale = 0;
        int count = operate(f, &s, l, most, &trial, made);
        f->spent += 1 + s.e.count * s.e.count / 32;
        if (!count) break;
        apply_rules(f, &trial);
        fit(f, &trial, STEPS);
        trial.nats = nats_of(f, &trial);
        if (trial.count && cost_of(f, &trial) < cost_of(f, l) - 1e-6) {
            if (trial.count != l->count) s.refused_count = 0;
            copy_law(l, &trial);
            stale = 1, most = most < MOST_FREE ? 2 * most : most;
        } else if (count > 1) {
            most = (count + 2) / 3;
        } else {
            s.refused[s.refused_count].node = s.e.nodes[made[0].place];
            s.refused[s.refused_count++].value = made[0].value;
        }
    }
}

/* Snaps, and leaves the law fitted and in its normal form. */
static void tidy(fitter *f, law *l) {
    enum { PASSES = 3, STEPS = 1 };
    for (int pass = 0; pass < PASSES && l->error < INFINITY; pass++) {
        snap_numbers(f, l);
        uint64_t before = hash_below(l, ROOT, 1);
        normalise(f, l);
        if (hash_below(l, ROOT, 1) == before) break;
        fit(f, l, STEPS);
    }
}

#endif
