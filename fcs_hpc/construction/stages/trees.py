"""The stages that search over trees, in place of the terms or as their rival."""

from dataclasses import replace

from fcs_hpc.construction.penalty import nat, penalty
from fcs_hpc.construction.sampling import on_sample
from fcs_hpc.construction.stages import abide, anneal, finish, polish
from fcs_hpc.construction.stages.draft import Draft
from fcs_hpc.formula.tree import join_programs
from fcs_hpc.search.kinds import EVALUATIONS_PER_ISLAND, FIRST_ROWS, SEARCHES

TIDYING = (polish.shorten, abide.abide)
LARGE_GAIN, CLEAR_NATS = 0.01, 25.0
"""Trees replace terms if they gain both: this share of a constant model's loss, and these nats."""
FEWEST_ROWS = 100


def challenge(draft: Draft) -> None:
    """Anneal from the terms where a few formulas have to hold them all, which wastes nodes."""
    terms = replace(draft)
    problem, settings = draft.problem, draft.problem.settings
    is_open = draft.unexplained > LARGE_GAIN and len(problem.training.target) >= FEWEST_ROWS
    if not (is_open and problem.config.native):
        return
    features = settings.most_features
    tier = problem.config.tier.thrifty(features, len(problem.training.labels))
    share = settings.evaluations / EVALUATIONS_PER_ISLAND / min(features, 3)
    sizes = SEARCHES["anneal"].defaults(tier, features, max(1, int(share * tier.evaluations)))
    sizes["max_nodes"] = settings.max_nodes
    if (sample := on_sample(problem, FIRST_ROWS)) is not problem:
        draft.runner.share(sample)
    draft.problem = replace(sample, settings=replace(settings, search="anneal", **sizes))
    draft.seeds = (join_programs(draft.formulas),)
    for stage in (anneal.anneal, *TIDYING, finish.order):
        stage(draft)
    sets = [[*problem.fixed, *one.formulas] for one in (terms, draft)]
    before, after = draft.losses(sets, "comparing terms and trees")
    cost = penalty(sample.training, problem.config).of_error
    is_clear = cost(before) - cost(after) > CLEAR_NATS * nat(sample.training)
    if not (is_clear and draft.unexplained * (1 - after / before) > LARGE_GAIN):
        draft.formulas, draft.shorter = terms.formulas, terms.shorter
    draft.problem, draft.effort = problem, terms.effort
    if sample is not problem:
        draft.runner.share(problem)
