"""The stages that fit the levels' tables to the formulas. Without levels they do nothing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.levels.absorbing import collapsed, shortest, standardised, with_few_digits
from fcs_hpc.construction.levels.growing import grown
from fcs_hpc.construction.levels.pricing import priced
from fcs_hpc.construction.levels.settling import settled
from fcs_hpc.construction.levels.tables import Levels
from fcs_hpc.construction.penalty import nat, penalty
from fcs_hpc.construction.problem import SURVEY
from fcs_hpc.construction.split import Split
from fcs_hpc.construction.stages.anneal import MOST_OTHERS_FOR_FITTING, _job, _search
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import join_programs, split_programs
from fcs_hpc.types import Floats

SURVEY_SHARE = 0.15
"""Of the evaluations, which come on top, and of a time limit."""
SURVEY_NODES = 0.6
"""Of the most nodes."""
FEWEST_SURVEY_EVALUATIONS = 200
TOLERANCE = 3.0
"""Nats by which the result may cost more with its own, rounded tables."""
T = TypeVar("T")


def fit_to_given(draft: Draft) -> None:
    """Fit the tables to the user's own formulas, or to an earlier run's."""
    problem = draft.problem
    if draft.levels:
        _refit(draft, problem.start or next(iter(problem.start_sets), []), None)


def survey(draft: Draft) -> None:
    """Fit and add tables to the formulas of a short search, or of a proxy learner, as a start."""
    problem, config = draft.problem, draft.problem.config
    evaluations = int(SURVEY_SHARE * problem.settings.evaluations)
    if not draft.levels or problem.start or problem.start_sets:
        return
    job = _job(draft, config, (SURVEY,))
    winners = draft.searches[-1].winners if draft.searches else []
    if not winners and evaluations >= FEWEST_SURVEY_EVALUATIONS:
        short = _job(
            draft, config, (SURVEY,), **config.tier.annealing_sizes(evaluations), migrants=0
        )
        winners = _search(
            draft, "survey", _roomy(short), "fitting the levels", SURVEY_SHARE
        ).winners
    if winners:
        best = _refit(draft, split_programs(winners[0]), job, absorbs=True)
        draft.seeds = (join_programs(best), *draft.seeds)


def _roomy(job: SearchJob) -> SearchJob:
    """With formulas short enough to take more levels."""
    assert job.plan.annealing is not None
    annealing = job.plan.annealing
    annealing = replace(annealing, max_nodes=math.ceil(SURVEY_NODES * annealing.max_nodes))
    return replace(job, plan=replace(job.plan, annealing=annealing))


def refit(draft: Draft) -> None:
    """Fit and add tables to the main search's best set. Its other sets still need their scale."""
    if draft.levels and draft.formulas:
        draft.formulas = _refit(draft, draft.formulas, draft.job)


def _refit(
    draft: Draft, given: list[Formula], job: SearchJob | None, absorbs: bool = False
) -> list[Formula]:
    """Return the formulas as they then are. Only those of a search's `job` change."""
    levels, problem = draft.levels, draft.problem
    assert levels is not None
    kept, every = [*_kept(draft), *problem.fixed], [*problem.fixed, *given]
    if problem.hurried if job else not levels.used_in(every):
        return given
    most = _cost(draft, every)

    def fitted(changes: bool) -> tuple[list[Formula], Levels]:
        formulas, tables = given, dict[int, Floats]()
        if changes and absorbs:
            formulas, tables = shortest(levels, kept, *collapsed(levels, kept, formulas))
        if changes:
            assert problem.settings.max_nodes is not None
            limits = problem.operators, problem.settings.max_nodes
            formulas, tables = grown(levels, kept, formulas, tables, *limits)
        backfit = levels.backfit([*kept, *formulas], tables).fit(len(formulas) if changes else 0)
        return backfit.formulas[len(kept) :], levels.with_tables(levels.in_all_parts(backfit))

    for changes in (True, False) if job else (False,):
        formulas, tables = _computed(draft, partial(fitted, changes))
        if tables.used_in([*kept, *formulas]) and _adopt(draft, tables, formulas, job, most):
            return formulas
    return given


def finish(draft: Draft) -> None:
    """Give the result tables of its own, which take in its constants and have few digits."""
    levels, problem = draft.levels, draft.problem
    every, count = [one.formula for one in draft.found], len(problem.fixed)
    draft.front_levels = levels
    if not (levels and levels.used_in(every)) or problem.hurried:
        return
    kept, most = [*_kept(draft), *every[:count]], _cost(draft, every) + TOLERANCE

    def fitted(anew: bool) -> tuple[list[Formula], Levels]:
        formulas, tables = collapsed(levels, kept, every[count:])
        if anew:
            formulas, start = shortest(levels, kept, formulas, tables, rounds=True)
            tables = levels.in_all_parts(levels.backfit([*kept, *formulas], start))
        if problem.affine:
            inputs = levels.with_tables(tables).offered(problem).training.inputs
            tables = standardised(levels, [*kept, *formulas], tables, inputs)
        return formulas, with_few_digits(levels, [*kept, *formulas], tables)

    for anew in (True, False):
        formulas, tables = _computed(draft, partial(fitted, anew))
        if _adopt(draft, tables, formulas, draft.job, most):
            scored = zip(draft.found, draft.in_order([*every[:count], *formulas]), strict=False)
            draft.found = [replace(a, formula=b.formula, error=b.error) for a, b in scored]
            draft.alternatives = [a for a in draft.alternatives if {*a.formulas} != {*every}]
            return


def with_levels(draft: Draft, split: Split) -> Split:
    """Add the levels that the draft's sets use to the inputs, and number their columns anew."""
    if not (draft.levels and draft.front_levels):
        return split
    split, at = settled(split, draft.levels, [one.formula for one in draft.found])
    draft.found = [replace(one, formula=one.formula.renumber(at)) for one in draft.found]
    others = [formula for entry in draft.alternatives for formula in entry.formulas]
    split, at = settled(split, draft.front_levels, others)
    draft.alternatives = [
        replace(entry, formulas=tuple(one.renumber(at) for one in entry.formulas))
        for entry in draft.alternatives
    ]
    return split


def _computed(draft: Draft, function: Callable[[], T]) -> T:
    """What overflows is no better, and so is not taken."""
    return draft.runner.engine.call(np.errstate(all="ignore")(function))


def _kept(draft: Draft) -> list[Formula]:
    return draft.problem.kept if len(draft.problem.kept) <= MOST_OTHERS_FOR_FITTING else []


def _cost(draft: Draft, formulas: Sequence[Formula]) -> float:
    """Of their cross-validation and their nodes, in nats."""
    problem, (loss,) = draft.problem, draft.losses([formulas], "fitting the levels")
    weighed = priced(penalty(problem.training, problem.config, None), problem.inputs)
    nodes = math.fsum(map(weighed.of_nodes, formulas))
    return (weighed.of_error(loss) + nodes) / nat(problem.training, None)


def _adopt(
    draft: Draft, levels: Levels, formulas: Sequence[Formula], job: SearchJob | None, most: float
) -> bool:
    """Take these tables if with them the formulas cost at most so much, and pass the job."""
    old = draft.levels, draft.problem
    draft.levels, draft.problem = levels, levels.offered(draft.problem)
    draft.runner.share(draft.problem)
    cost = _cost(draft, [*old[1].fixed, *formulas])
    if job and formulas and math.isfinite(cost):
        (error,) = draft.runner.errors(job, [join_programs(formulas)], "fitting the levels")
        cost = cost if math.isfinite(error) else math.inf
    if math.isfinite(cost) and cost <= most:
        return True
    draft.levels, draft.problem = old
    draft.runner.share(draft.problem)
    return False
