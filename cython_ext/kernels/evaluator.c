/* A program is planned into steps, and the steps run on one block of rows after another.
 * Related candidates share most subtrees, so the values of the costly ones are cached. */
#include "evaluator.h"

#include "functions.h"
#include "segments.h"

enum { BLOCK_ROWS = 512, CHUNK = FCS_ROW_MULTIPLE, WAYS = 4, MOST_SETS = 256 };
/* A guarded denominator has one sign, and its least magnitude is this share of its greatest. */
#define LEAST_DENOMINATOR_SHARE 1e-3

/* Row i of the block that starts at `start` is at[(start & column_mask) + (i & block_mask)]:
 * a whole column has both masks set, a block of scratch one, and a constant neither. */
typedef struct {
    double *at;
    int64_t column_mask, block_mask;
} operand;

typedef struct {
    uint64_t key;
    uint64_t used; /* the number of the last program that used it */
} cache_entry;

typedef struct {
    int operator, guarded;
    operand a, b, out;
    cache_entry *fills;
    fcs_extent last_operand; /* if guarded */
} step;

struct fcs_evaluator {
    fcs_arena *arena;
    const double *table;
    int64_t rows;
    unsigned guards;
    double *result, *scratch;

    cache_entry *entries;
    double *cached;
    uint64_t sets, clock;

    /* The program being planned; each array has room for `capacity` nodes. */
    const fcs_symbol *program;
    unsigned checked; /* of the guards */
    int64_t capacity, cursor, step_count;
    uint64_t *hashes;
    double *constants;
    step *steps;
};

static fcs_evaluator *create(const double *table, int64_t rows, size_t cache_bytes,
                             unsigned guards, fcs_arena *arena) {
    fcs_evaluator *e = FCS_NEW(arena, fcs_evaluator, 1);
    if (!e) return NULL;
    *e = (fcs_evaluator){.arena = arena, .table = table, .rows = rows, .guards = guards};
    e->sets = cache_bytes / (WAYS * rows * sizeof(double));
    if (e->sets > MOST_SETS) e->sets = MOST_SETS;
    e->entries = FCS_NEW(arena, cache_entry, e->sets * WAYS);
    e->cached = FCS_NEW(arena, double, e->sets * WAYS * rows);
    e->result = FCS_NEW(arena, double, rows);
    e->scratch = FCS_NEW(arena, double, (FCS_MAX_HEIGHT + 1) * BLOCK_ROWS);
    return e;
}

static fcs_extent widen(fcs_extent extent, const double *values, int64_t count) {
    enum { VECTORS = 2 }; /* two chains hide the latency of min and max */
    vf64 least[VECTORS], greatest[VECTORS], smallest[VECTORS];
    vi64 nan = {0};
    for (int v = 0; v < VECTORS; v++) {
        least[v] = splat_f64(extent.least);
        greatest[v] = splat_f64(extent.greatest);
        smallest[v] = splat_f64(extent.smallest);
    }
    for (int64_t i = 0; i < count; i += VECTORS * F64_LANES) {
        for (int v = 0; v < VECTORS; v++) {
            vf64 x = load_f64(values + i + v * F64_LANES);
            least[v] = min_f64(x, least[v]);
            greatest[v] = max_f64(x, greatest[v]);
            /* A zero becomes a NaN, which min passes over. */
            smallest[v] = min_f64((vf64)((vi64)abs_f64(x) | (vi64)(x == 0.0)), smallest[v]);
            nan |= (vi64)(x != x);
        }
    }
    vf64 low = min_f64(least[0], least[1]), high = max_f64(greatest[0], greatest[1]);
    vf64 small = min_f64(smallest[0], smallest[1]);
    for (int lane = 0; lane < F64_LANES; lane++) {
        if (low[lane] < extent.least) extent.least = low[lane];
        if (high[lane] > extent.greatest) extent.greatest = high[lane];
        if (small[lane] < extent.smallest) extent.smallest = small[lane];
    }
    extent.has_nan |= any_lane(nan);
    return extent;
}

static const fcs_extent NO_VALUES = {INFINITY, -INFINITY, INFINITY, 0};

static fcs_extent extent(const double *values, int64_t rows) {
    return widen(NO_VALUES, values, rows);
}

static int is_safe(int operator, fcs_extent extent) {
    if (operator != FCS_DIV) return extent.least >= 0 || extent.greatest <= 0;
    return extent.least > LEAST_DENOMINATOR_SHARE * fabs(extent.greatest) ||
           extent.greatest < -LEAST_DENOMINATOR_SHARE * fabs(extent.least);
}

static void run(step *s, int64_t start, int64_t count) {
    const double *a_at = s->a.at + (start & s->a.column_mask);
    const double *b_at = s->b.at + (start & s->b.column_mask);
    double *out = s->out.at + (start & s->out.column_mask);
    const int64_t a_mask = s->a.block_mask, b_mask = s->b.block_mask;
    if (s->guarded) s->last_operand = widen(s->last_operand, b_at, b_mask ? count : CHUNK);

#define OPERATOR(number, arity, costly, expression)                   \
    case number:                                                      \
        for (int64_t i = 0; i < count; i += CHUNK) {                  \
            _Pragma("GCC unroll 8")                                   \
            for (int j = 0; j < CHUNK; j += F64_LANES) {              \
                vf64 a = load_f64(a_at + (i & a_mask) + j);           \
                vf64 b = load_f64(b_at + (i & b_mask) + j);           \
                (void)b;                                              \
                store_f64(out + i + j, expression);                   \
            }                                                         \
        }                                                             \
        break;

    switch (s->operator) { FCS_FOR_EACH_OPERATOR(OPERATOR) }
}

static const uint8_t IS_COSTLY[FCS_OPERATORS] = {FCS_FOR_EACH_OPERATOR(FCS_COSTLY_OF)};

/* The entry that holds `key`, or else the least recently used one that this program leaves free. */
static cache_entry *find(fcs_evaluator *e, uint64_t key) {
    if (!e->sets) return NULL;
    cache_entry *set = e->entries + ((key >> 32) * e->sets >> 32) * WAYS, *oldest = set;
    for (cache_entry *entry = set; entry < set + WAYS; entry++) {
        if (entry->key == key) return entry;
        if (entry->used < oldest->used) oldest = entry;
    }
    return oldest->used < e->clock ? oldest : NULL;
}

static operand whole(const double *column) { return (operand){(double *)column, -1, -1}; }

/* Plans the subtree at the cursor, using the blocks of scratch from `level` up. */
static operand plan(fcs_evaluator *e, int level) {
    int64_t at = e->cursor++;
    fcs_symbol symbol = e->program[at];
    operand constant = {e->constants + at * CHUNK, 0, 0};
    if (fcs_is_column(symbol)) return whole(e->table + fcs_number(symbol) * e->rows);
    if (fcs_is_constant(symbol)) {
        for (int i = 0; i < CHUNK; i++) constant.at[i] = fcs_value(symbol);
        return constant;
    }

    step s = {.operator = fcs_number(symbol), .last_operand = NO_VALUES};
    s.guarded = e->checked >> s.operator & 1;
    s.out = at ? (operand){e->scratch + level * BLOCK_ROWS, 0, -1} : whole(e->result);
    s.fills = at && IS_COSTLY[s.operator] ? find(e, e->hashes[at]) : NULL;
    if (s.fills) {
        s.fills->used = e->clock;
        s.out = whole(e->cached + (s.fills - e->entries) * e->rows);
        if (s.fills->key == e->hashes[at]) {
            e->cursor = fcs_subtree_end(e->program, at);
            return s.out;
        }
        s.fills->key = 0;
    }
    s.a = s.b = plan(e, level);
    if (fcs_arity(symbol) == 2) s.b = plan(e, level + 1);
    if (at && !s.a.block_mask && !s.b.block_mask && !s.guarded) {
        s.out = constant;
        run(&s, 0, CHUNK);
        return constant;
    }
    if (s.fills) s.fills->key = e->hashes[at];
    e->steps[e->step_count++] = s;
    return s.out;
}

static void make_room(fcs_evaluator *e, int64_t length) {
    e->capacity = 2 * length + 64;
    e->hashes = FCS_NEW(e->arena, uint64_t, e->capacity);
    e->constants = FCS_NEW(e->arena, double, e->capacity * CHUNK);
    e->steps = FCS_NEW(e->arena, step, e->capacity);
}

static int passes_guards(const fcs_evaluator *e) {
    for (const step *s = e->steps; s < e->steps + e->step_count; s++)
        if (s->guarded && !is_safe(s->operator, s->last_operand)) return 0;
    return 1;
}

static const double *evaluate(fcs_evaluator *e, const fcs_symbol *program, int64_t length,
                              int guarded) {
    if (length > e->capacity) make_room(e, length);
    if (e->arena->failed) return NULL;
    if (e->sets) fcs_hash(program, length, e->hashes);
    e->program = program;
    e->checked = guarded || e->sets ? e->guards : 0;
    e->cursor = e->step_count = 0;
    e->clock++;

    operand root = plan(e, 0);
    if (length == 1) {
        for (int64_t i = 0; i < e->rows; i++) e->result[i] = root.at[i & root.block_mask];
        return e->result;
    }
    for (int64_t start = 0; start < e->rows; start += BLOCK_ROWS) {
        int64_t count = e->rows - start < BLOCK_ROWS ? e->rows - start : BLOCK_ROWS;
        for (int64_t i = 0; i < e->step_count; i++) run(e->steps + i, start, count);
    }
    if (passes_guards(e)) return e->result;
    /* A cached subtree counts as checked, so none of these may stay. */
    for (int64_t i = 0; i < e->step_count; i++)
        if (e->steps[i].fills) e->steps[i].fills->key = 0;
    return guarded ? NULL : e->result;
}

static double likeness(const double *values, int32_t rows, int64_t padded_rows,
                       const double *units, int64_t count, double *scratch) {
    const moments m = shifted_moments(values, rows, values[0], scratch);
    const segment whole_column = {.rows = rows};
    double greatest = 0;
    for (int64_t j = 0; j < count; j++) {
        double product = segment_dot(&whole_column, scratch, units + j * padded_rows);
        if (product * product > greatest) greatest = product * product;
    }
    return greatest / (m.squares - m.sum * m.sum / rows);
}

static double leverage(const double *values, int32_t rows, fcs_extent extent) {
    const moments m = shifted_moments(values, rows, values[0], NULL);
    const double mean = values[0] + m.sum / rows;
    const double farthest = fmax(extent.greatest - mean, mean - extent.least);
    return farthest * farthest / (m.squares - m.sum * m.sum / rows);
}

static double dot(const double *a, const double *b, int64_t padded_rows) {
    return segment_dot(&(segment){.rows = (int32_t)padded_rows}, a, b);
}

static void add_multiple(double *to, double factor, const double *from, int64_t padded_rows) {
    for (int64_t i = 0; i < padded_rows; i += F64_LANES)
        store_f64(to + i, load_f64(to + i) + factor * load_f64(from + i));
}

const fcs_formula_kernels FCS_EXPORT(fcs_formulas) = {create,   evaluate, extent,      likeness,
                                                      leverage, dot,      add_multiple};
