"""Gives a found formula the form that a person would write, without changing what it says."""

from collections.abc import Collection
from itertools import chain

from fcs_hpc._core.domain import Domain
from fcs_hpc.construction.split import Training
from fcs_hpc.formula import Formula
from fcs_hpc.formula.rounding import Costs, change_of_values, rounded
from fcs_hpc.formula.simplify import simplified
from fcs_hpc.formula.tree import Definition, Node
from fcs_hpc.formula.trimming import agree, trimmed
from fcs_hpc.knowledge.constraints import Constraints
from fcs_hpc.knowledge.exponents import in_same_unit

MOST_ADDED_NODES = 2
ROUNDS = 3


class Tidier:
    def __init__(
        self,
        training: Training,
        operators: Collection[str],
        max_nodes: int | None,
        affine: bool,
        constraints: Constraints | None = None,
    ) -> None:
        """A simpler form may be a little longer, up to `max_nodes`. With `affine`, the learner
        does not mind a feature's scale and shift."""
        assert training.ranges is not None
        self._known: dict[tuple[Formula, bool], Formula] = {}
        self._inputs, self._domain = training.inputs, Domain(training.ranges)
        self._operators, self._max_nodes, self._affine = set(operators), max_nodes, affine
        if not self._operators.isdisjoint(("sub", "mul")):
            self._operators.add("neg")
        self._constraints = constraints
        self._rules = constraints.rules() if constraints else None
        self._definitions = constraints.definitions if constraints else ()

    def simplified(self, formula: Formula, *, unguarded: bool = False) -> Formula:
        """Also without the nodes that do nothing on the training rows.

        Those that keep it defined on other rows stay, unless it may be `unguarded`.
        """
        key = formula, unguarded
        if key not in self._known:
            short = trimmed(formula, self._inputs, affine=self._affine)
            safe = unguarded or self._is_as_safe(short, formula)
            self._known[key] = self._rearranged(
                short if safe and self._obeys(short, formula) else formula
            )
        return self._known[key]

    def rounded(
        self, formula: Formula, costs: Costs | None = None, explores: bool = False
    ) -> Formula:
        """A constant that becomes 1 allows a simpler form, whose constants are rounded in turn."""
        formula = self._neat(formula.nodes)
        if not formula.constants:
            return formula
        costs = costs or change_of_values(formula, self._inputs)
        for _ in range(ROUNDS):
            short = rounded(formula, costs, explores=explores, follow=self._follow)
            sound = self._is_as_safe(short, formula) and self._obeys(short, formula)
            short = short if sound else formula
            if (formula := self._rearranged(short)) == short:
                return formula
        return short

    def _rearranged(self, formula: Formula, whole: bool = True) -> Formula:
        """If the simplest form is too long, its operands at least get theirs."""
        formula, affine = self._neat(formula.nodes), self._affine and whole
        if not formula.columns:
            return formula
        columns = self._inputs[:, formula.columns]
        on_or_off = ((columns == 0) | (columns == 1)).all(axis=0)
        switches = [
            column for column, it_is in zip(formula.columns, on_or_off, strict=True) if it_is
        ]
        simple = simplified(
            formula, self._domain, switches=switches, operators=self._operators, affine=affine
        )
        most = max(formula.size, min(formula.size + MOST_ADDED_NODES, self._max_nodes or 10**9))
        most = most if whole else formula.size
        new = {node for node in simple.nodes if isinstance(node, str)} - set(formula.nodes)
        usable = (
            simple.columns
            and self._neat(simple.nodes).size <= most
            and new <= self._operators
            and self._is_as_safe(simple, formula)
            and self._obeys(simple, formula)
            and (simple == formula or agree(formula, simple, self._inputs, affine=affine))
        )
        if usable or formula.size == 1:
            return self._neat((simple if usable else formula).nodes)
        root, parts = formula.parts()
        operands = [self._rearranged(one, whole=False).nodes for one in parts]
        nodes = root.of(operands) if isinstance(root, Definition) else (root, *chain(*operands))
        return joined if self._obeys(joined := self._neat(nodes), formula) else formula

    def _follow(self, new: Formula, old: Formula) -> Formula:
        return in_same_unit(new, old, self._constraints) if self._constraints else new

    def _neat(self, nodes: tuple[Node, ...]) -> Formula:
        return Formula(nodes, True, self._definitions)

    def _obeys(self, new: Formula, old: Formula) -> bool:
        """Whether it keeps the user's rules too, and gives up a call only to be shorter."""
        if self._rules is None:
            return True
        new, old = self._neat(new.nodes), self._neat(old.nodes)
        if len(new.calls()) < len(old.calls()) and new.size >= old.size:
            return False
        return self._rules.allows(new.program()) or not self._rules.allows(old.program())

    def _is_as_safe(self, new: Formula, old: Formula) -> bool:
        return bool(self._domain.bounds(new.program()) or not self._domain.bounds(old.program()))
