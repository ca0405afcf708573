"""The stages that fit the levels' tables to the formulas. Without levels they do nothing."""

import math
from dataclasses import replace
from functools import partial

from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.levels.absorbing import collapsed, shortest, standardised, with_few_digits
from fcs_hpc.construction.levels.settling import settled
from fcs_hpc.construction.levels.tables import Levels
from fcs_hpc.construction.problem import SURVEY
from fcs_hpc.construction.split import Split
from fcs_hpc.construction.stages.abide import referee_of
from fcs_hpc.construction.stages.anneal import annealing_job, run_search
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.construction.stages.refitting import (
    STATUS,
    adopt,
    computed,
    cost,
    exchanged,
    improved,
    refit_tables,
    unchanged,
)
from fcs_hpc.formula import Formula
from fcs_hpc.formula.tree import join_programs, split_programs

SURVEY_SHARE = 0.15
"""Of the evaluations, which come on top, and of a time limit."""
SURVEY_NODES = 0.6
"""Of the most nodes."""
FEWEST_SURVEY_EVALUATIONS = 200
TOLERANCE = 3.0
"""Nats by which the result may cost more with its own, rounded tables."""


def fit_to_given(draft: Draft) -> None:
    """Fit the tables to the user's own formulas, or to an earlier run's."""
    if draft.levels:
        refit_tables(draft, draft.problem.start or next(iter(draft.problem.start_sets), []), None)


def survey(draft: Draft) -> None:
    """Fit and add tables to the formulas of a short search, or of a proxy learner, as a start."""
    problem, config = draft.problem, draft.problem.config
    if not draft.levels or problem.start or problem.start_sets or problem.hurried:
        return
    evaluations = int(SURVEY_SHARE * problem.settings.evaluations)
    winners = draft.searches[-1].winners if draft.searches else []
    if not winners and evaluations >= FEWEST_SURVEY_EVALUATIONS:
        sizes = config.tier.annealing_sizes(evaluations)
        short = _roomy(annealing_job(draft, config, (SURVEY,), **sizes, migrants=0))
        winners = run_search(draft, "survey", short, STATUS, SURVEY_SHARE).winners
    if winners:
        job = annealing_job(draft, config, (SURVEY,))
        best = improved(draft, split_programs(winners[0]), job, absorbs=True)
        draft.seeds = (join_programs(best), *draft.seeds)


def _roomy(job: SearchJob) -> SearchJob:
    """With formulas short enough to take more levels."""
    assert job.plan.annealing is not None
    annealing = job.plan.annealing
    annealing = replace(annealing, max_nodes=math.ceil(SURVEY_NODES * annealing.max_nodes))
    return replace(job, plan=replace(job.plan, annealing=annealing))


def refit(draft: Draft) -> None:
    """Fit and add tables to the main search's best set. Its other sets still need their scale."""
    if draft.levels and draft.formulas and draft.job and not draft.problem.hurried:
        draft.formulas = improved(draft, draft.formulas, draft.job)
        if draft.problem.config.learner.link:
            draft.formulas = exchanged(draft, draft.formulas, draft.job)


def finish(draft: Draft) -> None:
    """Give the result tables of its own, which take in its constants and have few digits."""
    levels, problem = draft.levels, draft.problem
    every, count = [one.formula for one in draft.found], len(problem.fixed)
    draft.front_levels = levels
    if not (levels and levels.used_in(every)) or problem.hurried:
        return
    kept, most = unchanged(problem), cost(draft, every[count:]) + TOLERANCE

    def fitted(anew: bool) -> tuple[list[Formula], Levels]:
        formulas, tables = collapsed(levels, kept, every[count:])
        if anew:
            formulas, start = shortest(levels, kept, formulas, tables, rounds=True)
            tables = levels.in_all_parts(levels.backfit([*kept, *formulas], start))
        if problem.affine:
            inputs = levels.with_tables(tables).offered(problem).training.inputs
            tables = standardised(levels, [*kept, *formulas], tables, inputs)
        return formulas, with_few_digits(levels, [*kept, *formulas], tables)

    def approves(formulas: list[Formula]) -> bool:
        referee = referee_of(draft)
        return referee is None or referee.allows(formulas)

    for anew in (True, False):
        formulas, tables = computed(draft, partial(fitted, anew))
        whole = [*every[:count], *formulas]
        if adopt(draft, tables, formulas, draft.job, most, partial(approves, whole)):
            scored = zip(draft.found, draft.in_order(whole), strict=False)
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
