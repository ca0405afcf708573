"""The stage that anneals trees for all features at once, from the sets that the terms gave."""

from collections import Counter
from dataclasses import replace

from fcs_hpc.construction.job import SearchJob
from fcs_hpc.construction.penalty import penalty, tameness
from fcs_hpc.construction.problem import SEARCH, Problem
from fcs_hpc.construction.runner import Display, error_name
from fcs_hpc.construction.stages.draft import Draft, Effort
from fcs_hpc.formula.tree import split_programs
from fcs_hpc.search.annealing import Annealing
from fcs_hpc.search.tiers import MANY_FEATURES
from fcs_hpc.types import Program

HOTTEST, COLDEST = 0.012, 0.0005
"""Temperatures, in the units of a set's cost."""
GENERATIONS_PER_FEATURE, FEWEST_GENERATIONS = 25, 5
MOST_STEPS = 200
"""Enough to make up for setting the learner up anew for each generation of each chain."""
LONG_ROWS, PRESSURE = 2_500, 0.4
"""On a short table the nodes' own price keeps room, and any pressure would hide a weak signal."""
DRAWS = 24
"""The weight with which each of the user's columns is drawn."""


def anneal(draft: Draft) -> None:
    problem, runner, config = draft.problem, draft.runner, draft.problem.config
    draft.job = job = _job(problem, draft.seeds)
    runner.advise(job)
    error = (
        "smoothed CV error"
        if config.native and config.learner.smooth_kernel
        else error_name(config)
    )
    display = Display("annealing", 0, 1, problem.unit, error)
    draft.annealed = result = runner.run(
        "anneal", job, display, problem.seconds_left(runner.seconds)
    )
    draft.effort = Effort(result.evaluations, result.convergence)
    # A search that was cut short before it began has only the sets that it was to start from.
    draft.formulas = max(
        map(split_programs, result.winners[:1] or draft.seeds), key=len, default=[]
    )
    draft.shorter = [[*problem.fixed, *one] for one in draft.archive()]
    runner.engine.watcher.note(
        f"Annealed for {result.evaluations:,} evaluations in {runner.seconds:.2f} s."
    )


def _job(problem: Problem, seeds: tuple[Program, ...]) -> SearchJob:
    settings, config = problem.settings, problem.config
    features, others = (
        settings.most_features - len(problem.fixed),
        len(problem.fixed) + len(problem.kept),
    )
    evaluations = max(settings.islands, int(settings.evaluations / problem.work))
    per_chain = evaluations // (settings.islands * settings.population)
    generations = GENERATIONS_PER_FEATURE
    if features > MANY_FEATURES:  # each begins with a dear set-up
        generations = max(FEWEST_GENERATIONS, generations * MANY_FEATURES // features)
    most_steps = MOST_STEPS * (1 + others // 5)
    if settings.time_limit:  # generations have to be short for the cooling to follow the clock
        most_steps = most_steps // 4 if config.tier.quick else 2
    assert problem.most_nodes is not None
    annealing = Annealing(
        hottest=HOTTEST * config.loss.warmth(features),
        coldest=COLDEST * config.loss.warmth(features),
        features=features,
        max_nodes=problem.most_nodes,
        max_size=problem.room,
        constraints=problem.constraints,
        pressure=PRESSURE if settings.max_size or len(problem.training.target) > LONG_ROWS else 0,
        steps=max(1, min(per_chain // generations, most_steps)),
        penalty=penalty(problem.training, config),
        seeds=seeds,
        seeded_share=config.tier.seeded_share,
    )
    screening = settings.protocol.screening
    if screening.proves_domain:  # with the price of wildness, that does the guards' work
        screening = replace(screening, guards="none")
    own = {"evaluations": features * evaluations, "annealing": annealing, "draws": _draws(problem)}
    return problem.job(
        0,
        problem.fixed,
        plan=problem.plan(SEARCH, 0, **own),
        screening=screening,
        companions=features - 1,
        smooth=True,
        tameness=tameness(problem.training, annealing.penalty),
    )


def _draws(problem: Problem) -> tuple[int, ...]:
    """A column's inputs share its weight, so that many indicators do not crowd out the others.

    An ordered column's indicators get none, since they could undo its order.
    """
    counts = Counter((item.column, item.part) for item in problem.inputs)
    ordered = {item.column for item in problem.inputs if item.ranked}
    weights = tuple(
        0
        if item.kind == "indicator" and item.column in ordered
        else -(-DRAWS // counts[item.column, item.part])
        for item in problem.inputs
    )
    return weights if len(set(weights)) > 1 else ()
