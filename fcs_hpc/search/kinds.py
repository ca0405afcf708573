"""The searches by name, each with all that other code has to know of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from fcs_hpc._core.anneal import Anneal
from fcs_hpc._core.edits import Editor
from fcs_hpc._core.evaluator import Evaluator
from fcs_hpc._core.exhaustive import Exhaustive
from fcs_hpc._core.gomea import Gomea
from fcs_hpc._core.search import Search
from fcs_hpc._core.trees import RandomSearch, StandardGP
from fcs_hpc.laws import given
from fcs_hpc.search.tiers import Tier

if TYPE_CHECKING:
    from fcs_hpc.search.plan import SearchPlan


@dataclass(frozen=True)
class SearchKind:
    make: Callable[[SearchPlan, int], Callable[..., Search]]
    """From a plan and an island to the search's class, with its own arguments filled in."""
    defaults: Callable[[Tier, int, int | None], dict[str, Any]] = lambda *_: {}
    """Its settings, given the tier, the number of features and any budget."""
    joint: bool = False
    """Whether it searches for all features at once, and so can start from given ones."""
    enumerates: bool = False
    """Whether it tries every formula, so that its evaluations are only a limit."""
    migrates: bool = True
    own_height: int | None = None
    """Of new trees, if it ignores the setting."""
    steps: Callable[[int], int] = lambda height: 1
    """The evaluations of an individual in a generation."""
    scored_share: Callable[[int], float] = lambda height: 0.3 if height <= 2 else 0.7
    """Of the evaluations, about those that neither the memo nor the screening answers."""


def _anneal(plan: SearchPlan, island: int) -> Callable[..., Search]:
    assert plan.annealing is not None and plan.probe is not None
    annealing, probe = plan.annealing, Evaluator(plan.probe, plan.probe.shape[1])
    editor = Editor(plan.space(), probe, annealing.max_nodes, annealing.repairs)
    if annealing.constraints:
        sizes = annealing.max_nodes, annealing.features
        editor = annealing.constraints.editor(plan.space(), probe, *sizes)
    seeds = annealing.seeds_of(island, plan.population)
    fitter = plan.sample.fitter(annealing.features - 1) if plan.sample else None
    return partial(
        Anneal, editor=editor, annealing=annealing, seeds=seeds, fitter=fitter, sieves=plan.sieves()
    )


def _annealing_defaults(tier: Tier, features: int, evaluations: int | None) -> dict[str, Any]:
    sizes = tier.annealing_sizes(evaluations or tier.evaluations // min(features, 3))
    limits = {"height": 8, "max_nodes": 15, "search_rows": tier.search_rows}
    return (
        sizes
        | limits
        | {"migrants": 1, "migration_interval": tier.migration_interval(sizes["evaluations"])}
    )


def _gomea(learn_linkage: bool) -> SearchKind:
    # Roughly every second subset changes an active symbol, so costs an evaluation.
    make = partial(Gomea, learn_linkage=learn_linkage)
    return SearchKind(lambda *_: make, steps=lambda height: 2 ** (height + 1))


SEARCHES = {
    "anneal": SearchKind(_anneal, _annealing_defaults, joint=True),
    "gomea-rt": _gomea(learn_linkage=False),
    "gomea-lt": _gomea(learn_linkage=True),
    "sgp": SearchKind(
        lambda *_: partial(StandardGP, height_limit=17), own_height=6, scored_share=lambda _: 0.3
    ),
    "sgp-bounded": SearchKind(
        lambda plan, _: partial(StandardGP, height_limit=plan.height), scored_share=lambda _: 0.3
    ),
    "random": SearchKind(lambda *_: RandomSearch, migrates=False),
    "exhaustive": SearchKind(
        lambda plan, island: partial(Exhaustive, first=sum(map(plan.budget, range(island)))),
        lambda tier, *_: {"height": 2, "evaluations": tier.most_enumerated},
        enumerates=True,
        migrates=False,
    ),
}
LAW = SearchKind(_anneal, lambda *_: dict(given.DEFAULTS), migrates=False)
"""The search of the preset law. It has no islands, so its stage never calls `make`."""
