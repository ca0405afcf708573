"""All that it takes to make one island's search anywhere."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from fcs_hpc._core.anneal import Anneal
from fcs_hpc._core.edits import Editor
from fcs_hpc._core.evaluator import Evaluator
from fcs_hpc._core.exhaustive import Exhaustive, count_programs
from fcs_hpc._core.gomea import Gomea
from fcs_hpc._core.search import Search, stream_key
from fcs_hpc._core.space import Space
from fcs_hpc._core.trees import RandomSearch, StandardGP
from fcs_hpc.formula.operators import NUMBER_OF, PAPER_OPERATORS
from fcs_hpc.search.annealing import Annealing
from fcs_hpc.search.kinds import SEARCHES, SearchKind
from fcs_hpc.types import Arrays, Floats


@dataclass(frozen=True)
class SearchPlan:
    search: str
    height: int
    population: int
    evaluations: int
    islands: int
    migration_interval: int
    migrants: int
    topology: str
    columns: int
    constants: tuple[float, float]
    key: int
    operators: tuple[str, ...] = PAPER_OPERATORS
    annealing: Annealing | None = None
    probe: Floats | None = None
    """A few rows of the table, packed, from which annealing learns the scale of a subtree."""
    draws: tuple[int, ...] = ()
    """The weights with which annealing takes the columns, if they differ."""
    race: bool = False

    @property
    def kind(self) -> SearchKind:
        return SEARCHES[self.search]

    def budget(self, island: int) -> int:
        return self.evaluations // self.islands + (island < self.evaluations % self.islands)

    def space(self) -> Space:
        operators = [NUMBER_OF[name] for name in self.operators]
        height = self.kind.own_height or self.height
        return Space(self.columns, operators, height, *self.constants, self.draws)

    def make(self, island: int, state: Arrays | None = None) -> Search:
        maker, key = MAKERS[self.search](self, island), stream_key(self.key, island)
        search = maker(self.space(), self.population, self.budget(island), key, state)
        if self.race:
            search.start_racing()
        return search

    @property
    def migrates(self) -> bool:
        return self.islands > 1 and self.migrants > 0 and self.kind.migrates

    def evaluations_to_migrate(self) -> int:
        """Return about the least total with which islands reach their first migration."""
        steps = self.migration_interval * self.kind.steps(self.height)
        return self.islands * self.population * (1 + steps)

    def count_programs(self) -> int:
        """Return how many an exhaustive search tries."""
        return count_programs(self.space(), self.height)


def _anneal(plan: SearchPlan, island: int) -> Callable[..., Search]:
    assert plan.annealing is not None and plan.probe is not None
    annealing, probe = plan.annealing, Evaluator(plan.probe, plan.probe.shape[1])
    rules = annealing.constraints.rules() if annealing.constraints else None
    editor = Editor(plan.space(), probe, annealing.max_nodes, annealing.features, rules)
    seeds = annealing.seeds_of(island, plan.population)
    return partial(Anneal, editor=editor, annealing=annealing, seeds=seeds)


MAKERS: dict[str, Callable[[SearchPlan, int], Callable[..., Search]]] = {
    "anneal": _anneal,
    "gomea-rt": lambda *_: partial(Gomea, learn_linkage=False),
    "gomea-lt": lambda *_: partial(Gomea, learn_linkage=True),
    "sgp": lambda *_: partial(StandardGP, height_limit=17),
    "sgp-bounded": lambda plan, _: partial(StandardGP, height_limit=plan.height),
    "random": lambda *_: RandomSearch,
    "exhaustive": lambda plan, at: partial(Exhaustive, first=sum(map(plan.budget, range(at)))),
}
"""For each search, from a plan and an island to its class with its own arguments filled in."""
