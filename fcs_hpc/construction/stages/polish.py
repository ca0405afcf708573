"""The stages that turn annealing's best set into the shortest that is as good, neatly written."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from fcs_hpc.construction.constants import ConstantFitter
from fcs_hpc.construction.penalty import nat
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import join_programs
from fcs_hpc.formula.trimming import shorter_forms
from fcs_hpc.search.annealing import Tameness
from fcs_hpc.search.tiers import MANY_FEATURES

NOISE = 0.1
"""Of the standard error of a set's cost: a shorter set may cost so much more."""
PRUNING_SHARE = 0.05
"""Of the search's evaluations, for trying shorter sets."""
ROWS_FOR_A_CONDITION = 200
EXACT = 1e-18
"""Of a loss's floor: the error that is only rounding."""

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
        self.penalty, self.tidier = job.plan.annealing.penalty, draft.problem.tidier
        self._errors = draft.runner.scorer(job, "shortening the formulas")
        self._written = draft.problem.written
        self._fitter = ConstantFitter(draft.problem) if job.config.learner.link else None
        dearness = max(1, job.plan.annealing.features / MANY_FEATURES)
        self.allowance = PRUNING_SHARE * job.plan.evaluations / dearness

    def scored(self, sets: Sequence[Set]) -> list[Scored]:
        self.allowance -= len(sets)
        sets = [[*map(self._written, one)] for one in sets]
        misfits = map(self.penalty.of_error, self._errors([*map(join_programs, sets)]))
        return [
            Scored(one, misfit, misfit + math.fsum(map(self.penalty.of_nodes, one)))
            for one, misfit in zip(sets, misfits, strict=True)
        ]

    def with_last_fitted(self, formulas: Set) -> Iterator[Set]:
        """The set as it is, and with its last formula's constants fitted."""
        yield formulas
        if self._fitter and any(isinstance(node, float) for node in formulas[-1].nodes):
            yield [*formulas[:-1], self._fitter.last_of([*map(self._written, formulas)])]

    def simplified(self, formulas: Set) -> Scored:
        simple, as_it_is = self.scored([[*map(self.tidier.simplified, formulas)], formulas])
        return simple if math.isfinite(simple.cost) else as_it_is

    def polished(self, formulas: Set) -> Scored:
        """Simplified, and with each formula's constants fitted in turn, twice round."""
        best = self.simplified(formulas)
        for _ in range(2 * len(formulas) if self._fitter else 0):
            turned = [*best.formulas[1:], best.formulas[0]]
            best = _cheapest(self.scored([*self.with_last_fitted(turned)]))
        return best

    def pruned(self, start: Scored) -> Iterator[Scored]:
        """Ever shorter sets: each is the best that one cut makes of the one before."""
        while True:
            formulas, most = start.formulas, self.allowance
            if sum(formula.size**2 for formula in formulas) / 2 > most:
                return
            cuts = [
                fitted
                for k, formula in enumerate(formulas)
                for short in dict.fromkeys(shorter_forms(formula))
                for fitted in self.with_last_fitted([*formulas[:k], *formulas[k + 1 :], short])
            ]
            if not cuts or not math.isfinite((best := _cheapest(self.scored(cuts))).cost):
                return
            polished = self.polished(best.formulas)
            yield (start := polished if polished.size < start.size else best)


def _cheapest(sets: Sequence[Scored]) -> Scored:
    return min(sets, key=lambda one: one.cost)


def shorten(draft: Draft) -> None:
    """Simplify, fit and prune the best set, and take the shortest that is within noise of it."""
    problem = draft.problem
    if problem.hurried or not draft.formulas:
        draft.formulas = [*map(problem.tidier.simplified, draft.formulas)]
        return
    judge = _Judge(draft)
    winner = judge.polished(draft.formulas)
    found = [winner, *judge.pruned(winner), *_undominated(judge.scored(draft.archive()))]
    whole = [one for one in found if len(one.formulas) == len(winner.formulas)]
    rows = problem.training.response.effective_rows
    most = _cheapest(whole).misfit + NOISE / math.sqrt(2 * rows)
    chosen = min((one for one in whole if one.misfit <= most), key=lambda one: (one.size, one.cost))
    draft.formulas = judge.polished(chosen.formulas).formulas
    if rows >= ROWS_FOR_A_CONDITION:  # which says more than a min or a max that no row reaches
        bare = [problem.tidier.simplified(one, unguarded=True) for one in draft.formulas]
        if bare != draft.formulas and math.isfinite(judge.scored([bare])[0].cost):
            draft.formulas = bare
    draft.shorter = [
        [*problem.fixed, *judge.simplified(one.formulas).formulas] for one in _undominated(found)
    ]


def _undominated(sets: Sequence[Scored]) -> Iterator[Scored]:
    least = math.inf
    for one in sorted(sets, key=lambda one: (one.size, one.misfit)):
        if one.misfit < least:
            least = one.misfit
            yield one


def round_constants(draft: Draft) -> None:
    """Keep of each constant the digits that the rows support."""
    problem, job, tidier = draft.problem, draft.job, draft.problem.tidier
    assert job is not None and job.plan.annealing is not None
    if problem.hurried:
        draft.formulas = [*map(tidier.rounded, draft.formulas)]
        return
    penalty, unit = job.plan.annealing.penalty, nat(problem.training)
    if job.config.loss.can_be_exact:
        penalty = penalty._replace(floor=penalty.floor * EXACT)
    errors = draft.runner.scorer(replace(job, tameness=Tameness()), "rounding the constants")
    quick = job.config.tier.quick and problem.work <= 1 and len(draft.formulas) <= MANY_FEATURES

    def rounded(formulas: Set) -> Set:
        formulas = list(formulas)
        for k, formula in enumerate(formulas):

            def nats(forms: Set, others: Set = formulas[:k] + formulas[k + 1 :]) -> list[float]:
                found = errors([join_programs([*others, form]) for form in forms])
                return [penalty.of_error(error) / unit for error in found]

            formulas[k] = tidier.rounded(formula, nats, explores=job.config.tier.quick)
        return formulas

    chosen, draft.formulas = draft.formulas, rounded(draft.formulas)
    size = sum(formula.size for formula in draft.formulas)
    others = [one[len(problem.fixed) :] for one in draft.shorter]
    sets = [
        rounded(one) if quick else [*map(tidier.rounded, one)]
        for one in others
        if set(one) != set(chosen) and sum(formula.size for formula in one) != size
    ]
    draft.shorter = [[*problem.fixed, *one] for one in (*sets, draft.formulas)]
