/* Segments: the longest runs of rows that share a class and play the same part in every fold.
 *
 * A sum over a fold is a sum over its segments, so one pass over the rows serves all folds. Any
 * order of rows gives the right answer; sorted by fold and class, they make few segments. */
#ifndef FCS_SEGMENTS_H
#define FCS_SEGMENTS_H

#include "learner.h"
#include "random.h"
#include "vector.h"

typedef struct {
    int32_t first_row, rows;
    double mass, squared_mass; /* the sums of its fitting weights, and of their squares */
    int64_t offset; /* in a packed array, where each segment is padded to SUM_LANES with zeros */
} segment;

typedef struct {
    int32_t *members; /* a segment stands twice if its rows do */
    int32_t count;
    double mass;
} segment_list;

typedef struct {
    segment *all;
    int32_t count;
    int64_t packed_rows;
    segment_list *train, *valid; /* one for each fold */
} segmentation;

INLINE int64_t padded(int64_t rows) { return (rows + SUM_LANES - 1) / SUM_LANES * SUM_LANES; }

static inline segment_list list_segments(const int32_t *rows, int64_t count, const int32_t *starts,
                                         const segment *all, fcs_arena *arena) {
    segment_list list = {0};
    int32_t members = 0;
    for (int64_t i = 0; i < count; i++) members += starts[rows[i]] >= 0;
    if (!(list.members = FCS_NEW(arena, int32_t, members))) return list;
    for (int64_t i = 0; i < count; i++)
        if (starts[rows[i]] >= 0) list.members[list.count++] = starts[rows[i]];
    for (int i = 0; i < list.count; i++) list.mass += all[list.members[i]].mass;
    return list;
}

static inline segmentation segment_rows(const fcs_problem *p, fcs_arena *arena) {
    segmentation s = {.all = FCS_NEW(arena, segment, p->rows),
                      .train = FCS_NEW(arena, segment_list, p->folds),
                      .valid = FCS_NEW(arena, segment_list, p->folds)};
    uint64_t *parts = FCS_NEW(arena, uint64_t, p->rows); /* a hash of the parts that a row plays */
    int32_t *starts = FCS_NEW(arena, int32_t, p->rows);  /* the segment that starts there, or -1 */
    if (arena->failed) return s;

    for (int f = 0; f < p->folds; f++) {
        uint64_t trains = fcs_key(f, 0), validates = fcs_key(f, 1);
        for (int64_t i = p->train_start[f]; i < p->train_start[f + 1]; i++)
            parts[p->train_rows[i]] += trains;
        for (int64_t i = p->valid_start[f]; i < p->valid_start[f + 1]; i++)
            parts[p->valid_rows[i]] += validates;
    }
    for (int32_t row = 0; row < p->rows; row++) {
        int goes_on = row && parts[row] == parts[row - 1] &&
                      (!p->classes || p->target[row] == p->target[row - 1]);
        starts[row] = goes_on ? -1 : s.count;
        if (!goes_on) s.all[s.count++].first_row = row;
        double weight = p->fitting_weights ? p->fitting_weights[row] : 1;
        segment *last = s.all + s.count - 1;
        last->rows++;
        last->mass += weight;
        last->squared_mass += weight * weight;
    }
    for (int i = 0; i < s.count; i++) {
        s.all[i].offset = s.packed_rows;
        s.packed_rows += padded(s.all[i].rows);
    }
    for (int f = 0; f < p->folds; f++) {
        const int64_t *train = p->train_start + f, *valid = p->valid_start + f;
        s.train[f] = list_segments(p->train_rows + *train, train[1] - *train, starts, s.all, arena);
        s.valid[f] = list_segments(p->valid_rows + *valid, valid[1] - *valid, starts, s.all, arena);
    }
    return s;
}

/* Once for all of a problem's states. If memory runs out, the state's arena has failed. */
static inline segmentation find_segments(const fcs_problem *p, fcs_arena *arena) {
    fcs_legacy *legacy = p->legacy;
    if (!legacy->segments && (legacy->segments = FCS_NEW(legacy->arena, segmentation, 1)))
        *(segmentation *)legacy->segments = segment_rows(p, legacy->arena);
    arena->failed |= legacy->arena->failed;
    return arena->failed ? (segmentation){0} : *(segmentation *)legacy->segments;
}

/* Of two packed arrays. */
INLINE double segment_dot(const segment *s, const double *a, const double *b) {
    lane_sum sum = {0};
    for (int64_t i = s->offset; i < s->offset + s->rows; i += SUM_LANES)
        for (int v = 0; v < SUM_VECTORS; v++)
            sum.part[v] += load_f64(a + i + v * F64_LANES) * load_f64(b + i + v * F64_LANES);
    return total(sum);
}

typedef struct { double sum, squares; } moments;

/* The sum of x - shift and of its square. `packed`, unless NULL, gets x - shift and the padding. */
INLINE moments shifted_moments(const double *x, int32_t rows, double shift, double *packed) {
    lane_sum sum = {0}, squares = {0};
    int32_t whole = rows - rows % SUM_LANES;
#define ADD_LANES(keep)                                               \
    for (int v = 0; v < SUM_VECTORS; v++) {                           \
        vf64 d = load_f64(x + i + v * F64_LANES) - shift;             \
        d = keep;                                                     \
        if (packed) store_f64(packed + i + v * F64_LANES, d);         \
        sum.part[v] += d;                                             \
        squares.part[v] += d * d;                                     \
    }
    int32_t i = 0;
    for (; i < whole; i += SUM_LANES) ADD_LANES(d)
    if (i < rows) ADD_LANES(first_lanes(d, rows - i - v * F64_LANES))
#undef ADD_LANES
    return (moments){total(sum), total(squares)};
}

/* The same with a weight on each row. */
INLINE moments weighted_moments(const double *x, const double *weights, int32_t rows,
                                double shift) {
    lane_sum sum = {0}, squares = {0};
    for (int32_t i = 0; i < rows; i += SUM_LANES)
        for (int v = 0, at = i; v < SUM_VECTORS; v++, at += F64_LANES) {
            int left = rows - at < SUM_LANES ? rows - at : SUM_LANES;
            vf64 d = first_lanes(load_f64(x + at) - shift, left);
            vf64 weighted = d * first_lanes(load_f64(weights + at), left);
            sum.part[v] += weighted;
            squares.part[v] += weighted * d;
        }
    return (moments){total(sum), total(squares)};
}

#endif
