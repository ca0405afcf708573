"""Tries new tables for a draft's levels, and takes them if the formulas then cost less."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from fcs_hpc._core.rules import dimension
from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.levels.absorbing import collapsed, shortest
from fcs_hpc.construction.levels.growing import grown
from fcs_hpc.construction.levels.pricing import priced
from fcs_hpc.construction.levels.tables import Levels
from fcs_hpc.construction.penalty import nat, penalty
from fcs_hpc.construction.problem import Problem
from fcs_hpc.construction.stages.anneal import MOST_OTHERS_FOR_FITTING
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import join_programs
from fcs_hpc.formula.trimming import shorter_forms
from fcs_hpc.types import Floats

STATUS = "fitting the levels"
MOST_EXCHANGES, LEAST_GAIN = 4, 1.0
"""Each has to gain so many nats."""
T = TypeVar("T")
Set = list[Formula]


def refit_tables(draft: Draft, formulas: Set, job: SearchJob | None) -> None:
    """To these formulas and the fixed ones, all of which stay as they are."""
    levels, every = draft.levels, [*unchanged(draft.problem), *formulas]
    if levels and levels.used_in(every):

        def fitted() -> Levels:
            return levels.with_tables(levels.in_all_parts(levels.backfit(every, {}).fit()))

        adopt(draft, computed(draft, fitted), formulas, job, cost(draft, formulas))


def improved(draft: Draft, given: Set, job: SearchJob, *, absorbs: bool = False) -> Set:
    """A search's set with further levels, and its constants and tables fitted together."""
    if (formulas := _grown(draft, given, job, cost(draft, given), absorbs)) is None:
        refit_tables(draft, given, job)
    return formulas or given


def exchanged(draft: Draft, formulas: Set, job: SearchJob) -> Set:
    """With its least useful nodes given up for levels, as long as that pays."""
    for _ in range(MOST_EXCHANGES):
        if not computed(draft, partial(_wants_more, draft, formulas)):
            break
        most, cuts = cost(draft, formulas) - LEAST_GAIN, _cuts(draft, formulas)
        found = next(filter(None, (_grown(draft, cut, job, most) for cut in cuts)), None)
        if found is None:
            break
        formulas = found
    return formulas


def _wants_more(draft: Draft, formulas: Set) -> bool:
    assert draft.levels is not None
    size, problem = sum(one.size for one in formulas), draft.problem

    def fits(new: Sequence[Formula]) -> bool:
        return sum(one.size for one in new) <= size + 2

    return (
        grown(draft.levels, unchanged(problem), formulas, {}, problem.operators, fits)[0]
        != formulas
    )


def _cuts(draft: Draft, formulas: Set) -> list[Set]:
    """For each formula, the best set in which it has room for a level. The best comes first."""
    best = []
    for k, formula in enumerate(formulas):
        forms = (
            one for one in dict.fromkeys(shorter_forms(formula)) if one.size <= formula.size - 2
        )
        if sets := [[*formulas[:k], one, *formulas[k + 1 :]] for one in forms]:
            best.append(min(zip(costs(draft, sets), sets, strict=True), key=lambda pair: pair[0]))
    return [one for _, one in sorted(best, key=lambda pair: pair[0])]


def _grown(
    draft: Draft, given: Set, job: SearchJob, most: float, absorbs: bool = False
) -> Set | None:
    levels, problem, kept = draft.levels, draft.problem, unchanged(draft.problem)
    assert levels is not None

    def fitted() -> tuple[Set, Levels]:
        formulas, tables = given, dict[int, Floats]()
        if absorbs:
            formulas, tables = shortest(levels, kept, *collapsed(levels, kept, formulas))
        fits = partial(_fits, problem)
        formulas, tables = grown(levels, kept, formulas, tables, problem.operators, fits)
        backfit = levels.backfit([*kept, *formulas], tables).fit(len(formulas))
        return backfit.formulas[len(kept) :], levels.with_tables(levels.in_all_parts(backfit))

    formulas, new = computed(draft, fitted)
    is_sound = new.used_in([*kept, *formulas]) and not new.has_flattened(levels)
    return formulas if is_sound and adopt(draft, new, formulas, job, most) else None


def _fits(problem: Problem, formulas: Sequence[Formula]) -> bool:
    """Whether they are short enough, and agree with any units."""
    if max(problem.written(one).size for one in formulas) > (
        problem.settings.max_nodes or math.inf
    ):
        return False
    if sum(one.size for one in formulas) > (problem.room or math.inf):
        return False
    known = problem.constraints
    return not known or all(dimension(f.program(), known.dimensions)[1] is None for f in formulas)


def unchanged(problem: Problem) -> Set:
    """What the learner gets beside the searched formulas, without too many kept columns."""
    return [*(problem.kept if len(problem.kept) <= MOST_OTHERS_FOR_FITTING else ()), *problem.fixed]


def computed(draft: Draft, function: Callable[[], T]) -> T:
    """What overflows is no better, and so is not taken."""
    return draft.runner.engine.call(np.errstate(all="ignore")(function))


def cost(draft: Draft, formulas: Set) -> float:
    return costs(draft, [formulas])[0]


def costs(draft: Draft, sets: Sequence[Set]) -> list[float]:
    """In nats: of each set's nodes, and its cross-validation beside the fixed formulas."""
    problem = draft.problem
    weighed = priced(penalty(problem.training, problem.config, None), problem.inputs)
    losses = draft.losses([[*problem.fixed, *one] for one in sets], STATUS)
    nodes = (math.fsum(map(weighed.of_nodes, one)) for one in sets)
    unit = nat(problem.training, None)
    return [(weighed.of_error(a) + b) / unit for a, b in zip(losses, nodes, strict=True)]


def adopt(
    draft: Draft,
    levels: Levels,
    formulas: Set,
    job: SearchJob | None,
    most: float,
    approves: Callable[[], bool] = lambda: True,
) -> bool:
    """Take these tables if with them the formulas cost at most so much, and pass the job."""
    old = draft.levels, draft.problem
    draft.levels, draft.problem = levels, levels.offered(draft.problem)
    draft.runner.share(draft.problem)
    if math.isfinite(new := cost(draft, formulas)) and new <= most:
        sets = [join_programs(formulas)] if formulas else []
        errors = (
            draft.runner.errors(_renewed(job, draft.problem), sets, STATUS) if job and sets else []
        )
        if all(map(math.isfinite, errors)) and approves():
            draft.job = draft.job and _renewed(draft.job, draft.problem)
            return True
    draft.levels, draft.problem = old
    draft.runner.share(draft.problem)
    return False


def _renewed(job: SearchJob, problem: Problem) -> SearchJob:
    """Its proofs rest on the levels' ranges."""
    return replace(job, constraints=problem.constraints)
