"""Tiers of cost: all that follows from how long one cross-validation takes."""

from dataclasses import dataclass, replace

MIGRATION_INTERVAL = 20
MANY_FEATURES, MANY_CLASSES = 8, 12
FEWEST_EVALUATIONS = 300


@dataclass(frozen=True)
class Tier:
    quick: bool
    """Whether a cross-validation costs about as little as evaluating a formula."""
    evaluations: int
    """Of annealing, for a whole run of up to three features. Each further one adds a third."""
    search_rows: int
    most_enumerated: int
    evaluations_per_chain: int
    chains_per_island: int
    spare_islands: int
    """Even a small budget is spread over so many, to have work for a few cores."""
    seeded_share: float
    """Of the chains, where there are sets to start from."""
    timed_evaluations: int
    """What a time limit has to leave room for, for each feature."""
    memo_entries: int
    """A large memo leaves the processor's cache, which costs a quick learner more than it saves."""

    least_per_island: int = 500
    """Evaluations, of a spare island."""
    spare_interval: int = MIGRATION_INTERVAL
    """Spare islands have too few chains to do well apart, and so may migrate more often."""

    def thrifty(self, features: int, classes: int) -> "Tier":
        """With a budget that allows for what many features or classes add to each evaluation."""
        parts = max(features, MANY_FEATURES) ** 2 * max(classes, MANY_CLASSES)
        evaluations = self.evaluations * MANY_FEATURES**2 * MANY_CLASSES // parts
        return replace(self, evaluations=max(evaluations, FEWEST_EVALUATIONS))

    def migration_interval(self, evaluations: int) -> int:
        needed = evaluations // (self.evaluations_per_chain * self.chains_per_island)
        is_spread = self.annealing_sizes(evaluations)["islands"] > max(needed, 1)
        return self.spare_interval if is_spread else MIGRATION_INTERVAL

    def annealing_sizes(self, evaluations: int) -> dict[str, int]:
        """A larger budget gets more chains, and so has work for more workers."""
        chains = evaluations // self.evaluations_per_chain
        fewest = max(1, min(evaluations // self.least_per_island, self.spare_islands))
        islands = max(fewest, min(chains // self.chains_per_island, 256))
        population = max(2, min(chains // islands, self.chains_per_island))
        return {"evaluations": evaluations, "islands": islands, "population": population}


MICROSECONDS = Tier(
    quick=True,
    evaluations=600_000,
    search_rows=10_000,
    most_enumerated=50_000_000,
    evaluations_per_chain=6_000,
    chains_per_island=6,
    spare_islands=4,
    seeded_share=0.5,
    timed_evaluations=5_000,
    memo_entries=1 << 15,
)
NEWTON = replace(MICROSECONDS, evaluations=450_000)
"""For a fit of several steps, each of which costs as much as least squares."""
MILLISECONDS = Tier(
    quick=False,
    evaluations=6_000,
    search_rows=4_000,
    most_enumerated=200_000,
    evaluations_per_chain=500,
    chains_per_island=4,
    spare_islands=8,
    seeded_share=0.75,
    timed_evaluations=50,
    memo_entries=1 << 20,
    least_per_island=250,
    spare_interval=4,
)
"""It has work for eight cores at the default budget."""
LIBRARY = replace(MILLISECONDS, evaluations=1_200, most_enumerated=10_000, spare_islands=1)
