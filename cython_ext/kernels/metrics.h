/* The error of a cross-validation. */
#ifndef FCS_METRICS_H
#define FCS_METRICS_H

#include <string.h>

#include "learner.h"

typedef struct { double actual, predicted, correct; } fcs_class_tally;

/* The mean of 2 correct / (actual + predicted) over the classes that occur among the true labels. */
static inline double fcs_macro_f1(const fcs_class_tally *tally, int classes) {
    double sum = 0;
    int present = 0;
    for (int c = 0; c < classes; c++) {
        if (!tally[c].actual) continue;
        sum += 2.0 * tally[c].correct / (tally[c].actual + tally[c].predicted);
        present++;
    }
    return sum / present;
}

/* The mean over folds of the squared error or of 1 - macro-F1. `tally` is scratch, one a class. */
static inline double fcs_error_of(const fcs_problem *problem, const double *predictions,
                                  fcs_class_tally *tally) {
    double error = 0;
    for (int fold = 0; fold < problem->folds; fold++) {
        int64_t start = problem->valid_start[fold], end = problem->valid_start[fold + 1];
        double squares = 0, mass = 0;
        memset(tally, 0, problem->classes * sizeof *tally);
        for (int64_t i = start; i < end; i++) {
            double actual = problem->target[problem->valid_rows[i]], predicted = predictions[i];
            const double *weights = problem->scoring_weights;
            double weight = weights ? weights[problem->valid_rows[i]] : 1;
            mass += weight;
            if (problem->classes) {
                tally[(int)actual].actual += weight;
                tally[(int)actual].correct += weight * (actual == predicted);
                tally[(int)predicted].predicted += weight;
            } else {
                squares += weight * (actual - predicted) * (actual - predicted);
            }
        }
        error += problem->classes ? 1 - fcs_macro_f1(tally, problem->classes) : squares / mass;
    }
    return error / problem->folds;
}

#endif
