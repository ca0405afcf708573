"""The stages that hold a construction to what the user knows."""

from collections.abc import Callable, Sequence

import numpy as np

from fcs_hpc.construction.referee import Referee
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.construction.tidying import tidied
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import split_programs
from fcs_hpc.wording import listed

EXACT = 1e-14
"""A fit that leaves a smaller share of the loss has left only rounding."""


def abide(draft: Draft) -> None:
    """If the referee refuses the best set, take the best of the others that were met.

    The search judged by least squares, and perhaps on a sample of the rows.
    """
    problem, referee = draft.problem, referee_of(draft)
    if referee is None or referee.allows([*problem.fixed, *draft.formulas]):
        return
    winners = draft.annealed.winners if draft.annealed else ()
    met = [*map(split_programs, (*winners, *draft.seeds)), *draft.archive()]
    sets = [
        draft.formulas,
        *(one[len(problem.fixed) :] for one in draft.shorter),
        *([tidied(problem, formula) for formula in one] for one in met),
    ]
    sets += [[*one[:k], *one[k + 1 :]] for one in sets for k in range(len(one))]
    distinct = dict.fromkeys((*problem.fixed, *one) for one in sets)
    sound = [one for one in distinct if one and referee.allows(one)]
    if sound:
        best = sound[int(np.argmin(draft.losses(sound, "scoring other sets")))]
        draft.formulas = list(best[len(problem.fixed) :])


def uphold(draft: Draft) -> Callable[[Sequence[Formula]], bool]:
    """Keep the most features that the referee accepts, or say why none will do.

    Return what tells whether another set may be on its front.
    """
    if not (draft.found and (referee := referee_of(draft))):
        return lambda formulas: True
    formulas = [one.formula for one in draft.found]
    counts = range(len(formulas), max(len(draft.problem.fixed), 1) - 1, -1)
    if not (count := next((k for k in counts if referee.allows(formulas[:k])), 0)):
        raise InputError(referee.fault(formulas))
    draft.found = draft.found[:count]
    if idle := referee.without_effect(formulas[:count]):
        draft.runner.engine.watcher.warn(
            f"The formulas use {listed(idle)} as required, but its fitted coefficient is 0."
        )
    return referee.allows


def referee_of(draft: Draft) -> Referee | None:
    """There is none if the user has stated nothing."""
    if not draft.problem.constraints:
        return None
    return Referee(draft.split, draft.problem.units, draft.unexplained < EXACT)
