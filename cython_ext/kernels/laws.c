/* One search for a law: it draws a sample, searches on it, and judges the best on all rows. */
#include "laws/evidence.h"
#include "laws/pool.h"
#include "laws/shorten.h"

typedef struct {
    fcs_arena arena;
    fitter *f;
    rows all[2]; /* for even and for relative noise */
} judge;

static int make_judge(judge *j, const law_table *table) {
    if (!(j->f = FCS_NEW(&j->arena, fitter, 1))) return 0;
    j->f->table = table;
    list_round_numbers(j->f);
    if (!take_rows(&j->all[0], table, NULL, table->rows, &j->arena)) return 0;
    j->all[1] = j->all[0];
    return link_rows(&j->all[0], INFINITY, &j->arena) &&
           link_rows(&j->all[1], table->softness, &j->arena);
}

static void use_all_rows(judge *j, int relative) {
    j->f->rows = &j->all[relative];
    j->f->free_nats = 3 + log_of(j->f->table->rows) / 2;
}

static void write_values(fitter *f, const law *l, double *values, double *residuals) {
    for (int first = 0; first < f->rows->padded; first += LAW_CHUNK) {
        int left = f->rows->count - first;
        size_t bytes = (left < LAW_CHUNK ? left : LAW_CHUNK) * sizeof(double);
        trace_residuals(f, l, first);
        memcpy(values + first, f->trace.total, bytes);
        if (residuals) memcpy(residuals + first, f->residuals, bytes);
    }
}

/* Draws rows in proportion to what they tell: where the linked values are large. */
static void draw_rows(const rows *all, const double *values, double softness, uint64_t *stream,
                      double *chances, int32_t *sample, int count) {
    const double even_share = 0.2;
    double sum = 0, capped = 0;
    for (int i = 0; i < all->count; i++) {
        double size = fabs(values[i]);
        sum += chances[i] = all->weights[i] * size / (1 + size / softness);
    }
    for (int i = 0; i < all->count; i++) {
        chances[i] = count * (even_share / all->count + (sum > 0 ? chances[i] / sum : 0));
        capped += chances[i] = chances[i] < 1 ? chances[i] : 1;
    }
    double reached = 0;
    for (int k = 0, i = 0; k < count; k++) { /* one from each of `count` strata */
        double point = (k + fcs_uniform(stream)) / count * capped;
        while (i < all->count - 1 && reached + chances[i] <= point) reached += chances[i++];
        sample[k] = i;
    }
    for (int i = 0; i < all->count; i++) chances[i] *= all->count / capped;
}

/* The guide with every number free follows the law closely, and has hardly any of the noise. */
static void loosen(judge *j, law *guide) {
    relax(j->f->rows, guide, columns_of(guide));
    fit(j->f, guide, 4);
}

static int take_sample(judge *j, const law_task *task, rows *sample, uint64_t *stream) {
    const rows *all = &j->all[0];
    int count = task->rows < all->count ? task->rows : all->count;
    double *values = FCS_NEW(&j->arena, double, all->count), softness = task->softness;
    double *chances = FCS_NEW(&j->arena, double, all->count);
    int32_t *chosen = FCS_NEW(&j->arena, int32_t, count);
    if (j->arena.failed) return 0;
    law guide;
    if (task->guide) {
        copy_law(&guide, task->guide);
        use_all_rows(j, guide.relative);
        if (task->denoised) loosen(j, &guide), softness = j->f->rows->softness;
        write_values(j->f, &guide, values, NULL);
    }
    draw_rows(all, values, softness, stream, chances, chosen, count);
    for (int i = 0; count == all->count && i < count; i++) chosen[i] = i, chances[i] = 1;
    if (!take_rows(sample, j->f->table, chosen, count, &j->arena)) return 0;
    sample->unsigned_columns = all->unsigned_columns,
    sample->nonzero_columns = all->nonzero_columns;
    sample->belief = task->belief;
    int denoised = task->guide && task->denoised;
    for (int i = 0; denoised && i < count; i++)
        sample->target[i] = values[chosen[i]], sample->weights[i] /= sqrt(chances[chosen[i]]);
    if (!link_rows(sample, softness, &j->arena)) return 0;
    if (denoised) { /* near the guide, a cost then changes as it would on all rows */
        double stretch = sample->stretch / j->f->rows->stretch;
        sample->least_error += guide.error * stretch * stretch * sample->belief / all->belief;
    }
    return 1;
}

/* Fits a law on all rows, for the kind of noise that suits it. It is tidied again if it comes
 * near `to_beat`, and with `afresh` also from free powers. */
static void judge_law(judge *j, law *l, double to_beat, int afresh) {
    const double margin_nats = 20;
    fitter *f = j->f;
    double errors[2];
    for (int k = 0; k < 2; k++) use_all_rows(j, k), errors[k] = error_of(f, l);
    use_all_rows(j, l->relative = errors[1] < errors[0]);
    fit(f, l, 2);
    l->nats = nats_of(f, l);
    if (!(l->error < INFINITY)) return;
    if (cost_of(f, l) < to_beat + margin_nats) tidy(f, l);
    if (!afresh) return;
    law loose;
    copy_law(&loose, l);
    relax(f->rows, &loose, 0);
    fit(f, &loose, 3);
    loose.nats = least_nats(f, &loose);
    if (!(cost_of(f, &loose) < to_beat)) return;
    tidy(f, &loose);
    if (cost_of(f, &loose) < cost_of(f, l)) copy_law(l, &loose);
}

/* Leaves a law on a short table with only the round numbers that its rows vouch for. */
static void vouch_for(fitter *f, law *l) {
    if (f->table->vagueness == INFINITY || !(l->error < INFINITY)) return;
    free_vague_numbers(f, l);
    converge(f, l);
    l->nats = final_nats(f, l);
}

/* The member that costs least if so many rows are believed, of those that are not yet taken. */
static member *take_best(pool *p, double belief) {
    member *best = NULL;
    double least = INFINITY;
    for (member *m = p->members; m < p->members + p->count; m++) {
        double cost = belief / 2 * log_of(m->law.error) + m->law.nats;
        if (m->turns >= 0 && cost < least && columns_of(&m->law)) best = m, least = cost;
    }
    if (best) best->turns = -1;
    return best;
}

/* Whether a law is exact, and has had its turns to become shorter. */
static int is_settled(const pool *p) {
    const double turns_for_a_nat = 0.5;
    for (const member *m = p->members; m < p->members + p->count; m++)
        if (is_exact(p, &m->law) && m->turns >= turns_for_a_nat * m->law.nats) return 1;
    return 0;
}

static int search_with(judge *j, const law_task *task, law *found, int room) {
    static const double beliefs[] = {1, 4, 1, 0.3, 1, 2}; /* times the task's */
    rows sample;
    pool *p = FCS_NEW(&j->arena, pool, 1);
    if (!p) return -1;
    const law_table *table = j->f->table;
    law_table own = *table;
    if (!task->heeds_units) own.dimensions = NULL, own.group_count = 0;
    p->drawer = (drawer){.stream = task->key, .table = &own, .rows = &sample};
    if (!take_sample(j, task, &sample, &p->drawer.stream)) return -1;
    if (!make_screen(&p->screen, &sample, &j->arena)) return -1;
    fitter *f = p->f = j->f;
    p->appeal = task->appeal, f->table = &own, f->rows = &sample, f->free_nats = task->free_nats;
    p->most_nats = task->most_nats;
    p->enough = sample.belief / 2 * log_of(1e-6 * sample.signal);
    add_first_laws(p);
    for (int k = 0; k < task->start_count; k++) {
        law start;
        copy_law(&start, &task->starts[k]);
        fit(f, &start, 2);
        start.nats = nats_of(f, &start);
        admit(p, &start);
    }
    while (p->count && f->spent < task->evaluations && !*task->stop && !is_settled(p)) take_turn(p);
    int count = 0;
    f->table = table;
    for (member *m;
         count < room && (m = take_best(p, task->belief * beliefs[count % COUNT(beliefs)]));) {
        copy_law(&found[count], &m->law);
        found[count].nats = nats_of(f, &found[count]);
        if (count < 2) shorten(f, &found[count]);
        count++;
    }
    use_all_rows(j, 0);
    int is_long = table->vagueness == INFINITY; /* on a short table, every law is worth tidying */
    double to_beat = task->guide && is_long ? cost_of(f, task->guide) : INFINITY;
    for (int k = 0; k < count && !*task->stop; k++) {
        judge_law(j, &found[k], to_beat, k < 2);
        if (is_long && cost_of(f, &found[k]) < to_beat) to_beat = cost_of(f, &found[k]);
        vouch_for(f, &found[k]);
    }
    return count;
}

static int search(const law_table *table, const law_task *task, law *found, int room,
                  int64_t *spent) {
    judge j = {0};
    int count = make_judge(&j, table) ? search_with(&j, task, found, room) : -1;
    *spent = count < 0 ? 0 : j.f->spent;
    fcs_release(&j.arena);
    return count;
}

static int fit_law(const law_table *table, law *l, double *values, double *residuals) {
    enum { PATIENCE = 4 };
    judge j = {0};
    int has_memory = make_judge(&j, table);
    if (has_memory) {
        use_all_rows(&j, l->relative);
        if (table->vagueness < INFINITY) converge(j.f, l);
        else fit(j.f, l, PATIENCE);
        write_values(j.f, l, values, residuals);
    }
    fcs_release(&j.arena);
    return has_memory ? 0 : -1;
}

enum { KEPT_STARTS = 3 };

/* Fits the outer coefficients alone from each start, and keeps the best for each kind of noise. */
static void rank_starts(judge *j, const law *form, const double *starts, int count, int kinds,
                        law kept[2 * KEPT_STARTS]) {
    for (const double *start = starts; count--; start += form->count) {
        law l;
        copy_law(&l, form);
        for (int i = 0; i < l.count; i++)
            l.at[i].free = !l.at[i].depth, l.at[i].value = l.at[i].depth ? start[i] : 0;
        for (l.relative = 0; l.relative < kinds; l.relative++) {
            use_all_rows(j, l.relative);
            law *const first = kept + l.relative * KEPT_STARTS, *worst = first;
            for (law *one = first; one < first + KEPT_STARTS; one++)
                if (one->error > worst->error) worst = one;
            if (fit(j->f, &l, 1) < worst->error) copy_law(worst, &l);
        }
    }
}

static int fit_from(const law_table *table, law *l, const double *starts, int count,
                    double to_beat, int64_t *spent) {
    enum { PATIENCE = 6 };
    judge j = {0};
    if (!make_judge(&j, table)) return fcs_release(&j.arena), -1;
    int above = 0, under = 0;
    for (int i = 0; i < table->rows; i++)
        above |= table->target[i] >= 0, under |= table->target[i] <= 0;
    law kept[2 * KEPT_STARTS], *best = kept;
    for (law *one = kept; one < kept + 2 * KEPT_STARTS; one++) one->error = INFINITY;
    rank_starts(&j, l, starts, count, above && under ? 1 : 2, kept);
    for (law *one = kept; one < kept + 2 * KEPT_STARTS; one++) {
        if (!(one->error < INFINITY)) continue;
        for (int i = 0; i < l->count; i++) one->at[i].free |= l->at[i].free;
        use_all_rows(&j, one->relative);
        if (descend(j.f, one, PATIENCE, 0.05, 1) < best->error) best = one;
    }
    use_all_rows(&j, best->error < INFINITY && best->relative);
    if (best->error < INFINITY) best->nats = final_nats(j.f, best);
    int found = cost_of(j.f, best) < to_beat ? 2 : 0;
    if (found) {
        converge(j.f, best);
        copy_law(&l[0], best), copy_law(&l[1], best);
        normalise(j.f, &l[0]), tidy(j.f, &l[1]);
        if (hash_below(&l[0], ROOT, 1) == hash_below(&l[1], ROOT, 1)) found--;
    }
    for (int k = 0; k < found; k++) l[k].error = error_of(j.f, &l[k]), vouch_for(j.f, &l[k]);
    *spent = j.f->spent;
    fcs_release(&j.arena);
    return found;
}

const fcs_law_kernels FCS_EXPORT(fcs_laws) = {search, fit_law, fit_from};
