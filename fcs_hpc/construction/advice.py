"""What to tell the user, before a search starts, about settings that will disappoint."""

from collections.abc import Iterator

from fcs_hpc.laws.search import usual_width
from fcs_hpc.learners.config import LearnerConfig
from fcs_hpc.search.kinds import EVALUATIONS_PER_ISLAND, MOST_ISLANDS, TERMS
from fcs_hpc.search.plan import SearchPlan
from fcs_hpc.settings import Settings
from fcs_hpc.wording import flag

MOST_ROWS_FOR_WHOLE_ISLANDS = 20_000
"""Beyond this, even a quick learner's cross-validation is worth a message."""
SPARE = 2
"""Tasks end at different times, so it takes this many for each worker to keep them busy."""
MASTER_SECONDS = 5e-5
"""To hand out one cross-validation."""
ROWS_FOR_THREADS = range(5_000, 500_000)
"""On fewer the search for terms mostly holds Python's lock. On more, one thread has most of the
work, and each further one would only add its memory."""
ROUND_BUDGETS = [digit * 10**power for power in range(3, 10) for digit in (1, 2, 5)]


def advice(
    plan: SearchPlan, config: LearnerConfig, workers: int, by_island: bool, seconds: float
) -> Iterator[str]:
    """`seconds` is for one cross-validation, and infinite where that does not matter."""
    if plan.migrates:
        yield from _on_migration(plan)
    lanes = min(plan.islands * plan.population, plan.evaluations)
    crowded = workers * MASTER_SECONDS > seconds
    if workers == 1 or (by_island and plan.islands >= workers):
        return
    if by_island:
        problem = (
            f"Only {plan.islands} of {workers} workers will be busy: this learner is so quick "
            "that each takes a whole island."
        )
    elif lanes < SPARE * workers:
        problem = f"At most {lanes} candidates exist at a time, too few for {workers} workers."
    elif crowded:
        problem = f"This learner is so quick that {workers} workers will wait for the master."
    else:
        return
    islands = SPARE * workers if by_island or crowded else -(-SPARE * workers // plan.population)
    yield f"{problem} {_flags_for(plan, config, islands)} would keep them busy."


def advice_on_terms(settings: Settings, searches: int, workers: int) -> Iterator[str]:
    """`searches` are those of the folds and the restarts, which can all run at once."""
    islands = min(SPARE * workers, MOST_ISLANDS)
    if workers > max(searches, SPARE) and islands > settings.islands:
        budget = islands * EVALUATIONS_PER_ISLAND
        follows = settings.islands == max(1, settings.evaluations // EVALUATIONS_PER_ISLAND)
        yield (
            f"Only {max(searches, 1)} of {workers} workers will be busy, since each takes a whole "
            f"search. {flag('evaluations', budget) if follows else _flags(islands, budget)} would "
            "keep them busy."
        )


def gains_from_threads(settings: Settings, rows: int) -> bool:
    """Whether a run should start threads unasked."""
    return settings.search != TERMS or rows in ROWS_FOR_THREADS


def parallel_islands(settings: Settings) -> int:
    """The search for terms can run its restarts and its folds all at once."""
    return settings.islands - 1 + (settings.folds if isinstance(settings.folds, int) else 1)


def useful_workers(settings: Settings, config: LearnerConfig, rows: int, seconds: float) -> int:
    """The most workers that these settings keep busy, if a cross-validation takes `seconds`."""
    if settings.protocol.is_law:
        return usual_width(settings.evaluations)
    if settings.search == TERMS:
        return parallel_islands(settings)
    if config.native and config.tier.quick and rows <= MOST_ROWS_FOR_WHOLE_ISLANDS:
        return settings.islands
    lanes = min(settings.islands * settings.population, settings.evaluations)
    by_candidate = int(min(lanes / SPARE, seconds / MASTER_SECONDS))
    return max(1, by_candidate, settings.islands if config.native else 1)


def _on_migration(plan: SearchPlan) -> Iterator[str]:
    hardly = f"The {plan.islands} islands will hardly migrate"
    if plan.annealing:
        # A larger budget makes generations longer before it makes more of them.
        generations = plan.evaluations // (plan.islands * plan.population * plan.annealing.steps)
        if generations <= plan.migration_interval:
            yield (
                f"{hardly}: the search has about {generations} generations. "
                f"Lower {flag('migration_interval')}, or raise {flag('evaluations')}."
            )
    elif plan.evaluations < (needed := plan.evaluations_to_migrate()):
        yield (
            f"{hardly}: that takes about {flag('evaluations', needed)}. Raise it, or lower "
            f"{flag('islands')}."
        )


def _flags_for(plan: SearchPlan, config: LearnerConfig, islands: int) -> str:
    """The flags that give at least so many islands, and enough for each to do."""
    islands = max(islands, plan.islands)
    if not plan.annealing:
        least = 2 * plan.evaluations_to_migrate() * islands // plan.islands
        return _flags(islands, least) if least > plan.evaluations else flag("islands", islands)
    evaluations = plan.evaluations // plan.annealing.features

    def follow(budget: int) -> int:
        return config.tier.annealing_sizes(budget)["islands"]

    if follow(evaluations) == plan.islands:  # the islands follow the budget
        for budget in ROUND_BUDGETS:
            if budget > evaluations and follow(budget) >= islands:
                return flag("evaluations", budget)
    return _flags(islands, evaluations * islands // plan.islands)


def _flags(islands: int, evaluations: int) -> str:
    return f"{flag('islands', islands)} {flag('evaluations', evaluations)}"
