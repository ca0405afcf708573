"""The stages that make a result of the best set that annealing met."""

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
    while len(ordered) < problem.settings.features and (one := draft.first_usable_column(ordered)):
        ordered.append(one)
    found = draft.in_order(ordered)
    draft.found = found[: len(problem.fixed)] + _credited(draft, found[len(problem.fixed) :])


def _credited(draft: Draft, searched: list[Found]) -> list[Found]:
    """Share the one search's effort among its features. The last one has its convergence."""
    result = draft.searches[-1]
    spent = result.evaluations + (draft.searches[0].evaluations if draft.proxy_evaluations else 0)
    for k, one in enumerate(searched):
        evaluations = (spent + k) // len(searched)
        curve = np.array([[evaluations, one.error]])
        if k == len(searched) - 1 and len(result.convergence):
            curve = result.convergence * [1, draft.unit]
        seconds = draft.runner.seconds / len(searched)
        searched[k] = Found(one.formula, one.error, evaluations, curve, seconds)
    return searched


def front(draft: Draft) -> None:
    """Score the best set that was met at each size."""
    problem = draft.problem
    if problem.hurried:
        return
    sets = [(*problem.fixed, *one) for one in draft.shorter or draft.archive()]
    draft.alternatives = [*map(FrontEntry, sets, draft.errors(sets, "scoring shorter sets"))]
