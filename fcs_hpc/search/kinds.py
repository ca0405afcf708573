"""The searches by name, each with all that other code has to know of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fcs_hpc.laws import given
from fcs_hpc.search.tiers import Tier

TERMS, USUAL_TERMS = "terms", 12
EVALUATIONS_PER_ISLAND, MOST_ISLANDS = 25_000, 10_000
"""An island of the search for terms counts as so many evaluations of the budget."""
FIRST_ROWS = 20_000
"""On a longer table that search begins on a sample of so many rows, and then goes on with all."""


@dataclass(frozen=True)
class SearchKind:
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


def _annealing_defaults(tier: Tier, features: int, evaluations: int | None) -> dict[str, Any]:
    sizes = tier.annealing_sizes(evaluations or tier.evaluations // min(features, 3))
    limits = {"height": 8, "max_nodes": 15, "search_rows": tier.search_rows}
    return (
        sizes
        | limits
        | {"migrants": 1, "migration_interval": tier.migration_interval(sizes["evaluations"])}
    )


def _term_defaults(tier: Tier, features: int, evaluations: int | None) -> dict[str, Any]:
    evaluations = evaluations or EVALUATIONS_PER_ISLAND
    islands = max(1, min(evaluations // EVALUATIONS_PER_ISLAND, MOST_ISLANDS))
    return {"evaluations": evaluations, "islands": islands, "max_nodes": 15}


# Roughly every second subset changes an active symbol, so costs an evaluation.
GOMEA = SearchKind(steps=lambda height: 2 ** (height + 1))
SEARCHES = {
    TERMS: SearchKind(_term_defaults, joint=True, migrates=False),
    "anneal": SearchKind(_annealing_defaults, joint=True),
    "gomea-rt": GOMEA,
    "gomea-lt": GOMEA,
    "sgp": SearchKind(own_height=6, scored_share=lambda _: 0.3),
    "sgp-bounded": SearchKind(scored_share=lambda _: 0.3),
    "random": SearchKind(migrates=False),
    "exhaustive": SearchKind(
        lambda tier, *_: {"height": 2, "evaluations": tier.most_enumerated},
        enumerates=True,
        migrates=False,
    ),
}
LAW = SearchKind(lambda *_: dict(given.DEFAULTS), migrates=False)
"""The search of the preset law. It has no islands, and so no plan."""
