"""The stages that make a result of the best set of features."""

import numpy as np

from fcs_hpc.construction.stages.draft import Draft, Found
from fcs_hpc.store.run_result import FrontEntry


def order(draft: Draft) -> None:
    """Put the features in order: after the fixed ones, always the one that helps most."""
    problem, ordered, left = draft.problem, list(draft.problem.fixed), list(draft.formulas)
    while len(left) > 1 and not problem.hurried:
        errors = draft.losses([[*ordered, one] for one in left], "ordering the features")
        ordered.append(left.pop(int(np.argmin(errors))))
    ordered += left
    wanted = problem.settings.most_features
    while len(ordered) < wanted and (one := draft.first_usable_column(ordered)):
        ordered.append(one)
    draft.formulas = ordered[len(problem.fixed) :]


def score(draft: Draft) -> None:
    """Score the features, which share the search's effort. The last one has its convergence."""
    fixed, (spent, convergence) = draft.problem.fixed, draft.effort
    draft.found = draft.in_order([*fixed, *draft.formulas])
    searched = draft.found[len(fixed) :]
    for k, one in enumerate(searched):
        evaluations = (spent + k) // len(searched)
        curve = np.array([[evaluations, one.error]])
        if k == len(searched) - 1 and convergence is not None and len(convergence):
            curve = convergence * [1, draft.problem.unit]
        seconds = draft.runner.seconds / len(searched)
        draft.found[len(fixed) + k] = Found(one.formula, one.error, evaluations, curve, seconds)


def front(draft: Draft) -> None:
    """Score the best set that was met at each size."""
    if not draft.problem.hurried:
        sets = [tuple(one) for one in draft.shorter if one]
        draft.alternatives = [*map(FrontEntry, sets, draft.errors(sets, "scoring shorter sets"))]
