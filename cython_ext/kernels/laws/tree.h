/* Walks and edits a law's nodes. */
#ifndef FCS_LAWS_TREE_H
#define FCS_LAWS_TREE_H

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "law.h"
#include "program.h"

enum { ROOT = -1 }; /* the owner of the outermost sum */

static inline int depth_of(const law *l, int i) { return i == ROOT ? -1 : l->at[i].depth; }
static inline int is_function(const law_node *n) { return n->kind >= LAW_BRACKET; }
static inline int is_integer(double x) { return fabs(x) < 1e9 && x == (double)(int64_t)x; }
static inline double nearest_integer(double x) { return x + 0x1.8p52 - 0x1.8p52; }

/* The position after the last descendant. */
static inline int end_of(const law *l, int i) {
    int end = i + 1, depth = depth_of(l, i);
    while (end < l->count && l->at[end].depth > depth) end++;
    return end;
}

#define FOR_CHILDREN(l, i, c) \
    for (int c = (i) + 1; c < (l)->count && (l)->at[c].depth > depth_of(l, i); c = end_of(l, c))

static inline int parent_of(const law *l, int i) {
    int parent = i - 1;
    while (parent > ROOT && l->at[parent].depth >= l->at[i].depth) parent--;
    return parent;
}

static int child_count(const law *l, int i) {
    int count = 0;
    FOR_CHILDREN(l, i, c) count++;
    return count;
}

static inline int is_leaf(const law *l, int i) {
    return i + 1 == l->count || l->at[i + 1].depth <= l->at[i].depth;
}

/* A bracket's first term fixes its scale, which could else move to the term around it. */
static inline int is_pivot(const law *l, int term) {
    return term > 0 && l->at[term - 1].kind == LAW_BRACKET;
}

static inline void copy_law(law *to, const law *from) {
    memcpy(to, from, offsetof(law, at) + from->count * sizeof(law_node));
}

static inline void append(law *l, int kind, int depth, double value, int column) {
    l->at[l->count++] = (law_node){value, (int16_t)column, (uint8_t)kind, (uint8_t)depth, 0};
}

static void cut(law *l, int from, int to) {
    memmove(l->at + from, l->at + to, (l->count - to) * sizeof(law_node));
    l->count -= to - from;
}

static inline void remove_subtree(law *l, int i) { cut(l, i, end_of(l, i)); }

/* Inserts nodes of another law, with the first at this depth. Returns whether there was room. */
static int insert(law *l, int at, const law_node *nodes, int count, int depth) {
    if (l->count + count > LAW_MOST_NODES) return 0;
    memmove(l->at + at + count, l->at + at, (l->count - at) * sizeof(law_node));
    for (int k = 0; k < count; k++) {
        l->at[at + k] = nodes[k];
        l->at[at + k].depth = (uint8_t)(nodes[k].depth - nodes[0].depth + depth);
    }
    l->count += count;
    return 1;
}

/* Makes the nodes the last children of `parent`. */
static inline int adopt(law *l, int parent, const law_node *nodes, int count) {
    return insert(l, end_of(l, parent), nodes, count, depth_of(l, parent) + 1);
}

/* Puts the siblings from `from` to `to` under two new nodes, the second a child of the first. */
static int enclose(law *l, int from, int to, int outer, int inner) {
    law_node pair[2] = {{1, 0, (uint8_t)outer, 0, 0}, {1, 0, (uint8_t)inner, 1, 0}};
    if (!insert(l, from, pair, 2, l->at[from].depth)) return 0;
    for (int i = from + 2; i < to + 2; i++) l->at[i].depth += 2;
    return 1;
}

/* Removes node i and its only child, whose children take their place. */
static void disclose(law *l, int i) {
    for (int k = i + 2, end = end_of(l, i); k < end; k++) l->at[k].depth -= 2;
    cut(l, i, i + 2);
}

static int column_in(const law *l, int term, int column) {
    FOR_CHILDREN(l, term, c)
        if (l->at[c].kind == LAW_COLUMN && l->at[c].column == column) return c;
    return -1;
}

/* Multiplies a term by a power of a column. Returns whether there was room. */
static int raise_column(law *l, int term, int column, double power, int free) {
    int at = column_in(l, term, column);
    law_node node = {power, (int16_t)column, LAW_COLUMN, 0, (uint8_t)free};
    if (at < 0) return adopt(l, term, &node, 1);
    l->at[at].value += power;
    l->at[at].free |= (uint8_t)free;
    if (fabs(l->at[at].value) < 1e-12 && !l->at[at].free) cut(l, at, at + 1);
    return 1;
}

static uint32_t columns_of(const law *l) {
    uint32_t used = 0;
    for (int i = 0; i < l->count; i++)
        if (l->at[i].kind == LAW_COLUMN) used |= 1u << l->at[i].column;
    return used;
}

/* A hash of node i without its own number, whatever the order of its children. With `shape`, the
 * values of free numbers do not count. */
static uint64_t hash_below(const law *l, int i, int shape) {
    uint64_t sum = i == ROOT ? 0 : fcs_key(l->at[i].kind, l->at[i].column);
    FOR_CHILDREN(l, i, c) {
        uint64_t value = shape && l->at[c].free ? 1 : fcs_constant(l->at[c].value);
        sum += fcs_key(hash_below(l, c, shape), value);
    }
    return sum;
}

#endif
