"""The user's knowledge as a search takes it: arrays over the inputs, which any worker can get."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fcs_hpc._core.audit import Audit
from fcs_hpc._core.evaluator import Evaluator
from fcs_hpc._core.rules import Rules
from fcs_hpc.formula.operators import NUMBER_OF
from fcs_hpc.formula.tree import Definition, compiled
from fcs_hpc.types import Floats, Integers, Program

BARRED = 2
"""As a direction: the input comes from a monotone column, but does not rise with it."""
LEAST_INFLUENCE = 0.01
"""A feature uses a column if holding that still changes it by this share of its deviation."""
MOST_WRITTEN_OUT = 100
"""The nodes of a formula, with its calls written out."""


@dataclass(frozen=True, eq=False)
class Constraints:
    ranges: Floats
    """Each input's least and greatest training value."""
    centres: Floats
    dimensions: Floats
    """Each input's, as one number: a sum of its powers with unrelated weights."""
    target_dimension: float
    """NaN unless forms that have it are preferred."""
    unit_cost: float
    """What a formula of another dimension then pays, in nats a row."""
    directions: Integers
    """1 where the prediction must not fall, -1 where it must not rise, BARRED or 0."""
    required: Integers
    """For each input, which of `required_names` it comes from, or -1."""
    required_names: tuple[str, ...]
    definitions: tuple[Definition, ...]
    max_nodes: int
    """With a call as one node."""
    foreign: frozenset[str]
    """The operators that may stand only inside a definition."""

    @cached_property
    def written_out(self) -> int:
        """The most nodes of a program."""
        longest = max((len(one.body.nodes) for one in self.definitions), default=1)
        return min(self.max_nodes * longest, MOST_WRITTEN_OUT)

    def rules(self) -> Rules:
        definitions = compiled(self.definitions) if self.definitions else None
        arrays = self.ranges, self.dimensions, self.directions
        foreign = map(NUMBER_OF.__getitem__, self.foreign)
        return Rules(*arrays, self.target_dimension, definitions, self.max_nodes, foreign)

    def audit(
        self,
        table: Floats,
        response: Floats,
        weights: Floats,
        earlier: Sequence[Program],
        companions: int,
        influence: float = LEAST_INFLUENCE,
    ) -> Audit:
        """`response` rises with the prediction."""
        evaluator = Evaluator(table, len(response), guards="none")
        own = self.required, self.centres, self.unit_cost, influence
        return Audit(self.rules(), evaluator, response, weights, earlier, companions, *own)
