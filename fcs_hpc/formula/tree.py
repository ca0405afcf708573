"""A formula: operators, columns and constants in prefix order."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple, Self, TypeVar

import numpy as np

from fcs_hpc._core.definitions import Definitions
from fcs_hpc.formula.operators import NUMBER_OF, OPERATORS, operator_named
from fcs_hpc.types import Program

T = TypeVar("T")
Node = str | int | float
"""An operator's name, a column's position, or a constant."""

OPERATOR_TAG = 0x7FF9 << 48
COLUMN_TAG = 0x7FFA << 48
MAX_HEIGHT = 100


class TooLargeError(ValueError):
    """Its message completes a sentence on the formula."""


@dataclass(frozen=True)
class Formula:
    """Always well formed: anything else raises ValueError."""

    nodes: tuple[Node, ...]
    neat: bool = field(default=False, compare=False)
    """Whether it prints as a person writes: 2 and pi, and not 2.0 and 3.141592653589793."""
    definitions: "tuple[Definition, ...]" = field(default=(), compare=False, repr=False)
    """The user's own operators. `nodes` has them written out."""
    _constants: tuple[bool, ...] = field(init=False, repr=False)
    """Which nodes are, or the column 1 would equal the constant 1.0."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "_constants", tuple(isinstance(n, float) for n in self.nodes))
        awaited = 1
        for node in self.nodes:
            if not awaited or not _is_node(node):
                raise ValueError("malformed formula")
            awaited += _arity(node) - 1
        if awaited:
            raise ValueError("malformed formula")
        if len(self.nodes) > MAX_HEIGHT and self.height > MAX_HEIGHT:
            raise TooLargeError(f"is nested more than {MAX_HEIGHT} deep")

    @classmethod
    def from_program(cls, program: Program) -> Self:
        return cls(tuple(_nodes(program)))

    def program(self) -> Program:
        return np.array([bits_of(node) for node in self.nodes], dtype=np.uint64)

    @property
    def size(self) -> int:
        """A call of a defined operator is one node, with its arguments."""
        return self._reading()[0] if self.definitions else len(self.nodes)

    @property
    def constants(self) -> list[tuple[int, ...]]:
        """The places of each constant that is its own, and not a definition's."""
        leaders = self._reading()[1] if self.definitions else range(len(self.nodes))
        own = (at for at, leader in enumerate(leaders) if at == leader and self._constants[at])
        return [tuple(at for at, leader in enumerate(leaders) if leader == one) for one in own]

    def with_constant(self, places: Sequence[int], value: float) -> Self:
        return replace(
            self, nodes=tuple(value if at in places else n for at, n in enumerate(self.nodes))
        )

    def as_priced(self) -> Self:
        """With ordinary operators in place of the calls."""
        return self.from_program(self._reading()[2]) if self.definitions else self

    def parts(self) -> "tuple[Definition | Node, list[Self]]":
        """Its root as it is written, and the operands of that."""
        ends, root = subtree_ends(self.nodes), self.nodes[0]
        call = compiled(self.definitions).call_at_root(self.program()) if self.definitions else None
        starts = call[1] if call else [1, *ends[1:2]][: _arity(root)]
        operands = [replace(self, nodes=self.nodes[at : ends[at]]) for at in starts]
        return self.definitions[call[0]] if call else root, operands

    def calls(self) -> "list[Definition]":
        root, operands = self.parts() if self.definitions else (None, [])
        below = [one for operand in operands for one in operand.calls()]
        return [root, *below] if isinstance(root, Definition) else below

    def _reading(self) -> tuple[int, list[int], Program]:
        return compiled(self.definitions).reading(self.program())

    @property
    def height(self) -> int:
        return self.fold(lambda _: 0, lambda _: 0, lambda _, *below: 1 + max(below))

    @property
    def columns(self) -> list[int]:
        return sorted({node for node in self.nodes if isinstance(node, int)})

    def renumber(self, positions: Mapping[int, int]) -> Self:
        return replace(
            self, nodes=tuple(positions[n] if isinstance(n, int) else n for n in self.nodes)
        )

    def fold(
        self,
        column: Callable[[int], T],
        constant: Callable[[float], T],
        operator: Callable[..., T],
    ) -> T:
        """Combine the leaves upwards, with `operator(name, *operands)` at each inner node."""
        stack: list[T] = []
        for node in reversed(self.nodes):
            if isinstance(node, str):
                stack.append(operator(node, *[stack.pop() for _ in range(_arity(node))]))
            else:
                stack.append(column(node) if isinstance(node, int) else constant(node))
        return stack[0]


class Definition(NamedTuple):
    """An operator of the user's own, such as hill(x, k) = x / (x + k)."""

    name: str
    parameters: tuple[str, ...]
    body: Formula
    """Its columns are the parameters."""

    def of(self, arguments: Sequence[tuple[Node, ...]]) -> tuple[Node, ...]:
        """A call, written out."""
        parts = (arguments[node] if isinstance(node, int) else (node,) for node in self.body.nodes)
        return tuple(node for part in parts for node in part)


@lru_cache
def compiled(definitions: tuple[Definition, ...]) -> Definitions:
    return Definitions([one.body.program() for one in definitions])


def join_programs(formulas: Sequence[Formula]) -> Program:
    """A set of formulas as the kernels take it: their programs, one after another."""
    return np.concatenate([formula.program() for formula in formulas])


def split_programs(programs: Program) -> list[Formula]:
    return split_nodes(_nodes(programs))


def subtree_ends(nodes: Sequence[Node]) -> list[int]:
    """For each node of a formula, the position after its last descendant."""
    ends = [0] * len(nodes)
    for at in reversed(range(len(nodes))):
        ends[at] = at + 1
        for _ in range(_arity(nodes[at])):
            ends[at] = ends[ends[at]]
    return ends


def split_nodes(nodes: Sequence[Node]) -> list[Formula]:
    formulas, start, awaited = [], 0, 1
    for end, node in enumerate(nodes, 1):
        awaited += (_arity(node) if _is_node(node) else 0) - 1
        if not awaited or end == len(nodes):
            formulas.append(Formula(tuple(nodes[start:end])))
            start, awaited = end, 1
    return formulas


def _nodes(program: Program) -> list[Node]:
    nodes: list[Node] = []
    for bits, value in zip(program.tolist(), program.view(np.float64).tolist(), strict=True):
        if 0 <= bits - OPERATOR_TAG < len(OPERATORS):
            nodes.append(OPERATORS[bits - OPERATOR_TAG].name)
        else:
            nodes.append(bits - COLUMN_TAG if 0 <= bits - COLUMN_TAG < 2**31 else value)
    return nodes


def _is_node(node: Node) -> bool:
    if isinstance(node, str):
        return node in NUMBER_OF
    return 0 <= node < 2**31 if isinstance(node, int) else math.isfinite(node)


def _arity(node: Node) -> int:
    return operator_named(node).arity if isinstance(node, str) else 0


def bits_of(node: Node) -> int:
    if isinstance(node, str):
        return OPERATOR_TAG + NUMBER_OF[node]
    return COLUMN_TAG + node if isinstance(node, int) else int(np.float64(node).view(np.uint64))
