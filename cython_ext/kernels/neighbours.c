/* Each vector lane is one validation row, so sorting networks pick the neighbours without a branch.
 *
 * A key is a squared distance's float32 bits above the training row's position. Read as float64,
 * keys are distinct and in the wanted order, and every path has a minimum and a maximum for them. */
#include "neighbours.h"

#include "float32.h"

enum {
    LANES = F32_LANES,
    KEPT = FCS_MOST_NEIGHBOURS,
    LOG_KEPT = 5,
    TILE_ROWS = 8,     /* training rows whose sums stay in registers */
    TILE_COLUMNS = 16, /* columns that are read side by side */
    GROUPS = 2 * KEPT,
    SHORTLIST = 4 * KEPT,
    FEW_ROWS = 256, /* up to here, sorting them all is faster than making a shortlist */
};
#define KEY_OFFSET 0x00100000 /* keeps the key of distance 0 from being subnormal */

typedef struct {
    vf32 *distances; /* for each training row, and infinite up to a multiple of GROUPS */
    int32_t *marked; /* row * LANES + lane */
    vi64 shortlist[SHORTLIST][2];
    vf64 nearest[2][KEPT];
} scratch;

static void *create(int32_t most_training, fcs_arena *arena) {
    scratch *s = FCS_NEW(arena, scratch, 1);
    if (!s) return NULL;
    s->distances = FCS_NEW(arena, vf32, rounded_up(most_training, GROUPS));
    s->marked = FCS_NEW(arena, int32_t, (SHORTLIST + GROUPS + 1) * LANES);
    return s;
}

#define UNROLLED _Pragma("GCC unroll 32")

/* In each lane, `sort` is Batcher's odd-even merge sort of KEPT values. `keep_least` merges a batch
 * into the sorted `least`: opposite ends give the lower half, as a bitonic sequence. */
#define DEFINE_NETWORKS(tag)                                                               \
    INLINE void order_##tag(v##tag *low, v##tag *high) {                                   \
        v##tag least = min_##tag(*low, *high);                                             \
        *high = max_##tag(*low, *high), *low = least;                                      \
    }                                                                                      \
    INLINE void sort_##tag(v##tag *values) {                                               \
        UNROLLED for (int level = 0; level < LOG_KEPT; level++)                            \
        UNROLLED for (int step = 0; step < LOG_KEPT; step++)                               \
        UNROLLED for (int i = 0; i < KEPT; i++) {                                          \
            int gap = 1 << level >> step, one_run = (i ^ (i + gap)) >> level < 2;          \
            if (gap && one_run && !(i & gap) == !step)                                     \
                order_##tag(values + i, values + i + gap);                                 \
        }                                                                                  \
    }                                                                                      \
    static void keep_least_##tag(v##tag *restrict least, const v##tag *restrict batch,     \
                                 int is_first) {                                           \
        v##tag values[KEPT];                                                               \
        UNROLLED for (int i = 0; i < KEPT; i++) values[i] = batch[i];                      \
        sort_##tag(values);                                                                \
        if (!is_first) {                                                                   \
            UNROLLED for (int i = 0; i < KEPT; i++)                                        \
                values[i] = min_##tag(values[i], least[KEPT - 1 - i]);                     \
            UNROLLED for (int step = 1; step <= LOG_KEPT; step++)                          \
            UNROLLED for (int i = 0; i < KEPT; i++)                                        \
                if (!(i & KEPT >> step)) order_##tag(values + i, values + i + (KEPT >> step)); \
        }                                                                                  \
        UNROLLED for (int i = 0; i < KEPT; i++) least[i] = values[i];                      \
    }
DEFINE_NETWORKS(f32)
DEFINE_NETWORKS(f64)

/* distances[t] (+)= the sum over `count` columns of (x[query + lane] - x[t])^2 */
INLINE void add_squares(vf32 *distances, const fcs_neighbour_fold *fold, const int32_t *columns,
                        int32_t count, int32_t query, int is_first) {
    const float *starts[TILE_COLUMNS];
    vf32 queries[TILE_COLUMNS];
    for (int c = 0; c < count; c++) {
        starts[c] = fold->table + columns[c] * fold->stride;
        queries[c] = load_f32(starts[c] + query);
    }
    for (ptrdiff_t t = 0, end = fold->training; t < end; t += TILE_ROWS) {
        vf32 sums[TILE_ROWS];
        UNROLLED for (int i = 0; i < TILE_ROWS; i++)
            sums[i] = is_first ? (vf32){0} : distances[t + i];
        for (int c = 0; c < count; c++) {
            UNROLLED for (int i = 0; i < TILE_ROWS; i++) {
                vf32 gap = queries[c] - starts[c][t + i];
                sums[i] += gap * gap;
            }
        }
        UNROLLED for (int i = 0; i < TILE_ROWS; i++) distances[t + i] = sums[i];
    }
}

static void measure(vf32 *distances, const fcs_neighbour_fold *fold, const int32_t *columns,
                    int32_t count, int32_t query) {
    for (int32_t c = 0; c < count; c += TILE_COLUMNS) {
        int32_t some = count - c < TILE_COLUMNS ? count - c : TILE_COLUMNS;
        if (c) add_squares(distances, fold, columns + c, some, query, 0);
        else add_squares(distances, fold, columns, some, query, 1);
    }
    for (int32_t t = fold->training; t % GROUPS; t++) distances[t] = splat_f32(INFINITY);
}

static void nearest_of_all(scratch *s, int32_t rows) {
    vf64 batch[KEPT];
    for (int half = 0; half < 2; half++) {
        /* Little-endian: even lanes take the position, and odd lanes this half's distances. */
        vi32 from = (lane_numbers() >> 1) + half * F64_LANES + (lane_numbers() & 1) * LANES;
        for (int32_t start = 0; start < rows; start += KEPT) {
            vi32 position = splat_i32(start);
            for (int i = 0; i < KEPT; i++, position += 1)
                batch[i] = (vf64)shuffled(position, (vi32)s->distances[start + i] + KEY_OFFSET, from);
            keep_least_f64(s->nearest[half], batch, !start);
        }
    }
}

/* At least `counts` rows lie within the counts-th least of the minima of GROUPS groups of rows,
 * and few more do. */
static vf32 reach_of(const scratch *s, int32_t rows, int32_t counts) {
    vf32 minima[GROUPS], least[KEPT];
    memcpy(minima, s->distances, sizeof minima);
    for (int first = 0; first < GROUPS; first += TILE_ROWS)
        for (int32_t start = GROUPS; start < rows; start += GROUPS)
            UNROLLED for (int i = first; i < first + TILE_ROWS; i++)
                minima[i] = min_f32(minima[i], s->distances[start + i]);
    for (int start = 0; start < GROUPS; start += KEPT) keep_least_f32(least, minima + start, !start);
    return least[counts - 1];
}

/* Lists the entries within reach. Returns NULL if they are too many, as ties can make them. */
static const int32_t *mark(scratch *s, int32_t rows, vf32 reach) {
    enum { ROWS_PER_WORD = 64 / LANES };
    int32_t *end = s->marked;
    for (int32_t start = 0; start < rows; start += ROWS_PER_WORD) {
        uint64_t bits = 0;
        UNROLLED for (int i = 0; i < ROWS_PER_WORD; i++)
            bits |= (uint64_t)mask_bits_32(s->distances[start + i] <= reach) << i * LANES;
        /* Most words have few bits; writing a fixed number spares a mispredicted branch. */
        int32_t *next = end;
        end += __builtin_popcountll(bits);
        do {
            UNROLLED for (int i = 0; i < 3; i++, bits &= bits - 1)
                *next++ = start * LANES + __builtin_ctzll(bits | 1ULL << 63);
        } while (bits);
        if (end > s->marked + SHORTLIST * LANES) return NULL;
    }
    return end;
}

/* Returns 0 if a shortlist overflows. */
static int nearest_of_shortlist(scratch *s, int32_t rows, int32_t counts) {
    const int32_t *end = mark(s, rows, reach_of(s, rows, counts));
    if (!end) return 0;
    int32_t length[LANES] = {0};
    for (const int32_t *entry = s->marked; entry < end; entry++) {
        uint32_t lane = (uint32_t)*entry % LANES, bits;
        if (length[lane] == SHORTLIST) return 0;
        memcpy(&bits, (float *)s->distances + *entry, sizeof bits);
        int64_t key = (int64_t)(bits + KEY_OFFSET) << 32 | (uint32_t)*entry / LANES;
        memcpy((int64_t *)s->shortlist[length[lane]++] + lane, &key, sizeof key);
    }
    for (int half = 0; half < 2; half++) {
        vi64 lengths;
        vf64 batch[KEPT];
        for (int lane = 0; lane < F64_LANES; lane++) lengths[lane] = length[half * F64_LANES + lane];
        for (int64_t start = 0; any_lane(lengths > start); start += KEPT) {
            for (int i = 0; i < KEPT; i++)
                batch[i] = select_f64(lengths > start + i, (vf64)s->shortlist[start + i][half],
                                      splat_f64(INFINITY));
            keep_least_f64(s->nearest[half], batch, !start);
        }
    }
    return 1;
}

INLINE double neighbour_target(const scratch *s, const fcs_neighbour_fold *fold, int k, int lane) {
    return fold->target[(uint32_t)((vi64)s->nearest[lane / F64_LANES][k])[lane % F64_LANES]];
}

/* Neighbour k can hand the lead only to its own class, so no tally of all classes is needed. */
static void add_wrong_votes(const scratch *s, const fcs_neighbour_fold *fold, int32_t query,
                            int lanes, double *sums) {
    vi32 classes[KEPT], actual = {0}, leader = {0}, lead = {0};
    for (int lane = 0; lane < lanes; lane++) actual[lane] = (int32_t)fold->target[query + lane];
    for (int k = 0; k < fold->counts; k++)
        UNROLLED for (int lane = 0; lane < LANES; lane++)
            classes[k][lane] = (int32_t)neighbour_target(s, fold, k, lane);
    for (int k = 0; k < fold->counts; k++) {
        vi32 votes = splat_i32(1);
        for (int i = 0; i < k; i++) votes -= classes[i] == classes[k];
        vi32 leads = votes - (classes[k] < leader) > lead;
        leader = select_i32(leads, classes[k], leader);
        lead = select_i32(leads, votes, lead);
        if (!fold->class_weights)
            sums[k] += __builtin_popcount(mask_bits_32(leader != actual) & ((1u << lanes) - 1));
        else
            for (int lane = 0; lane < lanes; lane++)
                if (leader[lane] != actual[lane]) sums[k] += fold->class_weights[actual[lane]];
    }
}

static void add_squared_errors(const scratch *s, const fcs_neighbour_fold *fold, int32_t query,
                               int lanes, double *restrict sums) {
    double totals[KEPT] = {0};
    for (int lane = 0; lane < lanes; lane++) {
        double total = 0, actual = fold->target[query + lane];
        for (int k = 0; k < fold->counts; k++)
            totals[k] = total += neighbour_target(s, fold, k, lane) - actual;
        for (int k = 0; k < fold->counts; k++) sums[k] += totals[k] * totals[k] / ((k + 1) * (k + 1));
    }
}

static void errors(void *memory, const fcs_neighbour_fold *fold, const int32_t *columns,
                   int32_t column_count, double *errors) {
    scratch *s = memory;
    int32_t rows = fold->training, end = rows + fold->validation;
    memset(errors, 0, fold->counts * sizeof *errors);
    for (int32_t query = rows; query < end && !*fold->stop; query += LANES) {
        int lanes = end - query < LANES ? end - query : LANES;
        measure(s->distances, fold, columns, column_count, query);
        if (rows <= FEW_ROWS || !nearest_of_shortlist(s, rows, fold->counts))
            nearest_of_all(s, rows);
        if (fold->classifies) add_wrong_votes(s, fold, query, lanes, errors);
        else add_squared_errors(s, fold, query, lanes, errors);
    }
    for (int k = 0; k < fold->counts; k++) errors[k] /= fold->validation;
}

const fcs_neighbour_kernels FCS_EXPORT(fcs_neighbours) = {create, errors};
