"""The stage that turns annealing's best set into the shortest that is as good, neatly written."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fcs_hpc.construction.constants import ConstantFitter
from fcs_hpc.construction.penalty import nat
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.construction.tidying import tidied
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import join_programs
from fcs_hpc.formula.trimming import shorter_forms
from fcs_hpc.search.tiers import MANY_FEATURES

NOISE = 0.1
"""Of the standard error of a set's cost: a shorter set may cost so much more."""
PRUNING_SHARE = 0.05
"""Of the search's evaluations, for trying shorter sets."""
ROWS_FOR_A_CONDITION = 200
"""With so many rows, a condition says more than a min or a max that no row reaches."""
ROUNDING_NATS = 2.0
"""Fitted constants may cost so much more than annealed ones, since they are also rounded."""

Set = list[Formula]


class Scored(NamedTuple):
    formulas: Set
    misfit: float
    """The cost of its error, and of its being wild."""
    cost: float
    """With its nodes too."""

    @property
    def size(self) -> int:
        return sum(formula.size for formula in self.formulas)


class _Judge:
    """Scores and fits sets as the main search did."""

    def __init__(self, draft: Draft) -> None:
        job = draft.job
        assert job is not None and job.plan.annealing is not None
        self.penalty, self._problem = job.plan.annealing.penalty, draft.problem
        self._errors = draft.runner.scorer(job, "shortening the formulas")
        self._fitter = ConstantFitter(draft.problem) if job.config.learner.link else None
        dearness = max(1, job.plan.annealing.features / MANY_FEATURES)
        self.allowance = PRUNING_SHARE * job.plan.evaluations / dearness

    def scored(self, sets: Sequence[Set]) -> list[Scored]:
        self.allowance -= len(sets)
        sets = [[*map(self._problem.written, one)] for one in sets]
        misfits = map(self.penalty.of_error, self._errors([*map(join_programs, sets)]))
        return [
            Scored(one, misfit, misfit + math.fsum(map(self.penalty.of_nodes, one)))
            for one, misfit in zip(sets, misfits, strict=True)
        ]

    def simplified(self, old: Scored, *, guarded: bool = True) -> Scored:
        (new,) = self.scored([[tidied(self._problem, f, guarded=guarded) for f in old.formulas]])
        return new if math.isfinite(new.cost) else old

    def polished(self, old: Scored) -> Scored:
        """Simplify a set, and for a linear learner fit and round its constants."""
        old = self.simplified(old)
        if self._fitter is None:
            return old
        (new,) = self.scored([self._fitter.fitted(old.formulas)])
        is_good = new.cost <= old.cost + ROUNDING_NATS * nat(self._problem.training)
        return self.simplified(new) if is_good else old

    def pruned(self, start: Scored) -> Iterator[Scored]:
        """Ever shorter sets: each is the best that one cut makes of the one before."""
        while True:
            formulas, most = start.formulas, self.allowance
            if sum(formula.size**2 for formula in formulas) / 2 > most:
                return
            cuts = [
                [*formulas[:k], *formulas[k + 1 :], short]
                for k, formula in enumerate(formulas)
                for short in dict.fromkeys(shorter_forms(formula))
            ]
            if not cuts or not math.isfinite((best := _cheapest(self.scored(cuts))).cost):
                return
            yield (start := self.polished(best))


def _cheapest(sets: Sequence[Scored]) -> Scored:
    return min(sets, key=lambda one: one.cost)


def shorten(draft: Draft) -> None:
    """Simplify, fit and prune the best set, and take the shortest that is within noise of it."""
    problem = draft.problem
    if problem.hurried or not draft.formulas:
        draft.formulas = [tidied(problem, one) for one in draft.formulas]
        return
    judge = _Judge(draft)
    winner, *archive = judge.scored([draft.formulas, *draft.archive()])
    winner = judge.polished(winner)
    found = [winner, *judge.pruned(winner), *map(judge.simplified, _undominated(archive))]
    whole = [one for one in found if len(one.formulas) == len(winner.formulas)]
    rows = problem.training.response.effective_rows
    most = _cheapest(whole).misfit + NOISE / math.sqrt(2 * rows)
    chosen = min((one for one in whole if one.misfit <= most), key=lambda one: (one.size, one.cost))
    chosen = judge.simplified(judge.polished(chosen), guarded=rows < ROWS_FOR_A_CONDITION)
    others = (one for one in _undominated(found) if one.size != chosen.size)
    draft.formulas = chosen.formulas
    draft.shorter = [[*problem.fixed, *one.formulas] for one in (*others, chosen)]


def _undominated(sets: Sequence[Scored]) -> Iterator[Scored]:
    least = math.inf
    for one in sorted(sets, key=lambda one: (one.size, one.misfit)):
        if one.misfit < least:
            least = one.misfit
            yield one
