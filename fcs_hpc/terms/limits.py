"""What the settings and the user's knowledge allow a model to be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from fcs_hpc._core.rules import Rules, dimension
from fcs_hpc.formula.operators import NUMBER_OF
from fcs_hpc.formula.tree import Formula
from fcs_hpc.knowledge.constraints import Constraints
from fcs_hpc.terms.form import CACHED_TERMS, Term, compiled, formula_of, value_of

OPERATORS = frozenset(
    ("add", "sub", "mul", "div", "square", "exp", "root", "ln", "pow", "min", "max", "threshold")
)
"""Those that a term can have."""
JOINING_NODES = 3
"""A term joins a formula by a sum, a product and a weight."""
SAME_DIMENSION = 1e-6


@dataclass(frozen=True, eq=False)
class Limits:
    """A model begins with the `kept` columns and the `fixed` formulas, and the rest is found."""

    most_terms: int
    """Those found and those fixed, together."""
    most_nodes: int
    operators: frozenset[str] = frozenset(NUMBER_OF)
    kept: int = 0
    fixed: int = 0
    formulas: int | None = None
    """If the terms that are found have to make so many formulas."""
    room: int | None = None
    """The nodes that those may have together."""
    constraints: Constraints | None = None

    @property
    def given(self) -> int:
        return self.kept + self.fixed

    @cached_property
    def sizes(self) -> range:
        """The numbers of terms that a result may have."""
        fewest = self.given + (self.formulas if self.formulas is not None else not self.fixed)
        return range(fewest, max(self.kept + self.most_terms, fewest) + 1)

    @property
    def is_crowded(self) -> bool:
        """Whether the terms that are found compete for nodes."""
        return bool(self.formulas) or self.room is not None

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "rules"}

    @cached_property
    def rules(self) -> Rules | None:
        return self.constraints.rules() if self.constraints else None

    def allows_term(self, term: Term) -> bool:
        if compiled(term).size > self.most_nodes and not (len(term) == 1 and term[0].template):
            return False
        if not self.operators >= OPERATORS and not _operators(term) <= self.operators:
            return False
        return self.rules is None or self.rules.allows(formula_of(term).program())

    def allows(self, terms: Sequence[Term]) -> bool:
        """Whether these terms, each of which is allowed, make a model."""
        tables = [one.columns for term in terms for one in term if one.shape == "table"]
        given = {(j,) for term in terms for one in term if one.template for j in one.columns}
        if len(terms) not in range(self.sizes.stop) or len(tables) > len(set(tables) - given):
            return False
        is_roomy = self.formulas is None and self.room is None
        return not self.lacking(terms) and (
            is_roomy or self.grouped(terms[self.given :]) is not None
        )

    def lacking(self, terms: Sequence[Term]) -> set[int]:
        """The numbers of the required columns that no term uses."""
        if not (self.constraints and self.constraints.required_names):
            return set()
        used = self.constraints.required[[j for term in terms for j in _weighted_columns(term)]]
        return set(range(len(self.constraints.required_names))) - set(used.tolist())

    def is_taken_up(self, given: Sequence[Term]) -> bool:
        """Whether the required columns would leave no term for any other."""
        return self.formulas is None and 0 < self.most_terms - self.fixed <= len(
            self.lacking(given)
        )

    def keeps_directions(self, terms: Sequence[Term], coefficients: Sequence[float]) -> bool:
        if not (self.rules and self.constraints and self.constraints.directions.any()):
            return True
        signs = (self.rules.sign(formula_of(term).program()) for term in terms)
        return all(s is not None and s * b >= 0 for s, b in zip(signs, coefficients, strict=True))

    def dimension(self, formula: Formula) -> float:
        if not (self.constraints and self.constraints.dimensions.any()):
            return 0.0
        return dimension(formula.program(), self.constraints.dimensions)[0]

    def unit_nats(self, term: Term) -> float:
        """What it pays for each row if it lacks the target's unit."""
        if not (self.constraints and self.constraints.dimensions.any()):
            return 0.0
        gap = abs(self.dimension(formula_of(term)) - self.constraints.target_dimension)
        return self.constraints.unit_cost if gap > SAME_DIMENSION else 0.0

    def may_join(self, group: Sequence[Term]) -> bool:
        """Whether the weighted sum of these terms may be one formula."""
        if nodes_of(group) > self.most_nodes or not {"add", "mul"} <= self.operators:
            return False
        first, last = (
            (self.dimension(formula_of(term)) for term in (group[0], group[-1]))
            if self.constraints
            else (0, 0)
        )
        return abs(first - last) <= SAME_DIMENSION

    def grouped(self, terms: Sequence[Term]) -> list[list[int]] | None:
        """Share the terms out among the formulas, the longest first, or return None."""
        count = len(terms) if self.formulas is None else min(self.formulas, len(terms))
        order = sorted(range(len(terms)), key=lambda k: -compiled(terms[k]).size)
        groups = [[k] for k in order[:count]]
        for k in order[count:]:
            fitting = (one for one in groups if self.may_join([terms[j] for j in (*one, k)]))
            if (group := next(fitting, None)) is None:
                return None
            group.append(k)
        return groups if self.has_room([[terms[k] for k in one] for one in groups]) else None

    def has_room(self, groups: Sequence[Sequence[Term]]) -> bool:
        """Each formula that is still lacking needs a node too."""
        lacking = (self.formulas or len(groups)) - len(groups)
        return self.room is None or sum(map(nodes_of, groups)) + lacking <= self.room


def _weighted_columns(term: Term) -> Iterator[int]:
    """Its columns, but for those whose weight in a sum is 0."""
    for one in term:
        weights = (1.0, *one.weights) if not one.template else (1.0,) * len(one.columns)
        yield from (j for j, weight in zip(one.columns, weights, strict=True) if value_of(weight))


def has_table(term: Term) -> bool:
    return any(one.shape == "table" for one in term)


def nodes_of(group: Sequence[Term]) -> int:
    """A table is its own weight, and one other term needs none."""
    weights = max(0, sum(not has_table(term) for term in group) - 1)
    return sum(compiled(term).size + 1 for term in group) - 1 + (JOINING_NODES - 1) * weights


@lru_cache(CACHED_TERMS)
def _operators(term: Term) -> set[str]:
    own = tuple(one for one in term if one.shape != "given")
    found = {node for node in formula_of(own).nodes if isinstance(node, str)}
    return found | ({"mul"} if len(own) < len(term) > 1 else set())
