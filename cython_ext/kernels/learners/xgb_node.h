/* The arithmetic of a node: the merit of a split, whether it is worthwhile, and a leaf's value.
 *
 * Gradients and hessians are integers, so sums are exact in any order, equal partitions tie,
 * and every way of searching a node finds the same split. A tie goes to the first column and the
 * first bin, as in XGBoost. */
#ifndef FCS_XGB_NODE_H
#define FCS_XGB_NODE_H

#include "float32.h"

/* A gradient in the high half and a hessian in the low half, so that one addition sums both.
 * Both are even, a hessian is positive, and no sum of either reaches 2^31. */
typedef int64_t xgb_sums;
typedef int32_t xgb_halves __attribute__((vector_size(FCS_VECTOR_BYTES), may_alias));

INLINE int32_t gradient_of(xgb_sums sums) { return (int32_t)(sums >> 32); }
INLINE int32_t hessian_of(xgb_sums sums) { return (int32_t)sums; }
INLINE xgb_sums sums_of(int32_t gradient, int32_t hessian) {
    return gradient * (1LL << 32) + hessian;
}

/* The settings, in the units of one tree's sums. */
typedef struct {
    int32_t max_depth, least_hessian;
    double lambda, least_change, step_size;
} xgb_rules;

typedef struct {
    xgb_sums sums;
    int32_t depth;
    int32_t trained; /* its cells that have training rows */
} xgb_node;

INLINE int may_split(const xgb_rules *rules, xgb_node node) {
    return (node.depth < rules->max_depth) & (node.trained > 1) &
           (hessian_of(node.sums) / 2 >= rules->least_hessian);
}

/* Turns a node into one of its children, and returns the other. */
INLINE xgb_node split_off(xgb_node *node, xgb_sums sums, int32_t trained) {
    node->sums -= sums;
    node->trained -= trained;
    return (xgb_node){sums, ++node->depth, trained};
}

/* With u and v the left side's gradient and hessian less half the node's (G and H), and with
 * d = H / 2 + lambda, XGBoost's loss change rises with (u - v G / 2d)^2 / ((d - |v|) (d + |v|)).
 * Swapping the sides only negates u and v. */
typedef struct {
    int32_t half_gradient, half_hessian;
    float slope, reach; /* G / 2d and d */
    float limit;        /* beyond this |v|, one side is empty or under min_child_weight */
} xgb_criterion;

INLINE xgb_criterion criterion_of(const xgb_rules *rules, xgb_node node) {
    int32_t gradient = gradient_of(node.sums) >> 1, hessian = hessian_of(node.sums) >> 1;
    float reach = (float)hessian + (float)rules->lambda;
    float heavy_enough = (float)(hessian - rules->least_hessian);
    float not_empty = (float)hessian * (1 - 0x1p-23f);
    return (xgb_criterion){gradient, hessian, (float)gradient / reach, reach,
                           heavy_enough < not_empty ? heavy_enough : not_empty};
}

/* 0 for a split that is not allowed. */
INLINE vf32 merit_of(const xgb_criterion *node, vi32 u, vi32 v) {
    vf32 imbalance = to_f32(v), size = abs_f32(imbalance);
    vf32 gap = to_f32(u) - node->slope * imbalance;
    vf32 merit = gap * gap / ((node->reach - size) * (node->reach + size));
    return (vf32)((vi32)merit & (size <= node->limit));
}

/* G^2 / (H + lambda) */
INLINE double gain_of(const xgb_rules *rules, xgb_sums sums) {
    return (double)gradient_of(sums) * gradient_of(sums) / (hessian_of(sums) + rules->lambda);
}

INLINE int is_worthwhile(const xgb_rules *rules, xgb_node node, xgb_sums side) {
    double children = gain_of(rules, side) + gain_of(rules, node.sums - side);
    return children - gain_of(rules, node.sums) >= rules->least_change;
}

/* -learning_rate G / (H + lambda) */
INLINE float value_of(const xgb_rules *rules, xgb_node leaf) {
    double weight = gradient_of(leaf.sums) / (hessian_of(leaf.sums) + rules->lambda);
    return (float)(-rules->step_size * weight);
}

#endif
