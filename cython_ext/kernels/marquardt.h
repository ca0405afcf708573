/* Minimises a loss by Gauss-Newton steps, with Marquardt's damping and with backtracking. The
 * default search and the search for a law both fit with it, each with its own derivatives. */
#ifndef FCS_MARQUARDT_H
#define FCS_MARQUARDT_H

#include "arrays.h"

typedef struct {
    /* Sets a step from where it is, with the Hessian's diagonal raised by a share of itself, and
     * returns the fall that this promises. */
    double (*propose)(void *state, double damping);
    /* Goes to a share of that step, and returns the loss there. */
    double (*move)(void *state, double share);
    double tolerance, negligible; /* a fall of this share of the loss, plus this, ends it */
    double damping, least_damping; /* the first is 0 if damping changes nothing */
    int steps, patience;           /* the most steps, and the most that are slow */
} fcs_descent;

/* Returns the last loss. */
INLINE double fcs_descend(fcs_descent d, void *state, double loss) {
    enum { MOST_RETREATS = 5 };
    const double retreat = 0.25, damping_after_retreat = 1e-2, slow = 0.8;
    const int is_damped = d.damping > 0;
    while (d.steps-- > 0 && d.patience > 0) {
        const double enough = d.tolerance * loss + d.negligible, before = loss;
        if (!(d.propose(state, d.damping) > enough)) break;
        double share = 1;
        int retreats = 0;
        while (!((loss = d.move(state, share)) < before) && retreats++ < MOST_RETREATS)
            share *= retreat;
        if (!(loss < before)) loss = d.move(state, 0);
        if (before - loss < enough && (d.damping >= 1 || !is_damped || !retreats)) break;
        d.patience -= loss > slow * before;
        d.damping = retreats ? larger(10 * d.damping, damping_after_retreat)
                             : larger(d.damping / 30, d.least_damping);
    }
    return loss;
}

#endif
