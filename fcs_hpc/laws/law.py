"""A law as the kernel holds it: a sum of products of powers. See cython_ext/kernels/law.h."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

TERM, COLUMN, BRACKET, EXP, LOG, SIN, COS, TANH, ASIN = range(9)
ROOT = -1
"""The owner of the outermost sum."""
FUNCTION_KINDS = {"exp": EXP, "log": LOG, "sin": SIN, "cos": COS, "tanh": TANH, "asin": ASIN}
ARITHMETIC = ("add", "sub", "mul", "div", "square", "sqrt", "pow")
"""The functions that no law can do without."""
MOST_BENDS, MOST_TERMS = 2, 4


class Node(NamedTuple):
    kind: int
    depth: int
    value: float
    """A term's coefficient, or a factor's power."""
    column: int
    free: bool
    """Whether the value is fitted."""

    @property
    def bends(self) -> int:
        """A function is one and so is a power, so a peak or a sigmoid has two."""
        return (self.kind > BRACKET) + (self.kind != TERM and (self.free or self.value != 1))

    @property
    def is_rare(self) -> bool:
        """Whether no usual shape has it. An outer column may have any power."""
        if self.kind == TERM or (self.kind, self.depth) == (COLUMN, 1):
            return False
        is_usual = abs(self.value) == 1 or (self.value == 2 and self.depth > 1)
        return self.kind >= TANH or self.free or not is_usual


class Law(NamedTuple):
    nodes: tuple[Node, ...]
    """In prefix order."""
    error: float = math.inf
    nats: float = 0.0
    """The length of its description."""
    relative: bool = False
    """Whether the noise that it leaves grows with the target."""

    @classmethod
    def of(cls, fields: Sequence[Any]) -> Self:
        """From the kernel's tuple, or from JSON."""
        nodes, error, nats, relative = fields
        typed = (Node(int(k), int(d), float(v), int(j), bool(free)) for k, d, v, j, free in nodes)
        return cls(tuple(typed), float(error), float(nats), bool(relative))

    @property
    def columns(self) -> list[int]:
        return sorted({node.column for node in self.nodes if node.kind == COLUMN})

    @property
    def free(self) -> list[int]:
        return [i for i, node in enumerate(self.nodes) if node.free]

    @property
    def is_finite(self) -> bool:
        return all(map(math.isfinite, (self.error, self.nats, *(n.value for n in self.nodes))))

    @property
    def is_usual(self) -> bool:
        """Whether it is one usual shape, or two of the simplest."""
        is_rare = any(node.is_rare for node in self.nodes)
        return not is_rare and sum(node.bends for node in self.nodes) <= MOST_BENDS

    @property
    def is_contrived(self) -> bool:
        """Whether it stacks, multiplies or mixes enough shapes of one column to mimic any curve."""
        if len(self.columns) > 1 or len(self.free) < 2:
            return False
        stacked, most = list[int](), 0
        for i, node in enumerate(self.nodes):
            stacked[node.depth :] = [node.bends]
            most = max(most, sum(stacked), 0 if node.depth else len([*self.children(i)]))
        terms = [self.nodes[i : self.end_of(i)] for i in self.children(ROOT)]
        unlike = {tuple(node[:2] for node in term): term for term in terms}.values()
        shapes = sum(len(term) > 1 for term in unlike)  # a rare part counts for each of them
        intricacy = sum(node.bends + node.is_rare * shapes for term in unlike for node in term)
        return most > MOST_BENDS or intricacy > MOST_BENDS + 1 or len(terms) > MOST_TERMS

    def cost(self, belief: float) -> float:
        """The nats of the law and of its residuals, if those count for so many rows."""
        return round(belief / 2 * math.log(self.error) + self.nats, 6)  # libm's last bit varies

    def end_of(self, i: int) -> int:
        """The position after node i's last descendant."""
        later = range(i + 1, len(self.nodes))
        return next((k for k in later if self.nodes[k].depth <= self.nodes[i].depth), later.stop)

    def children(self, parent: int) -> Iterator[int]:
        depth = 0 if parent == ROOT else self.nodes[parent].depth + 1
        for i in range(parent + 1, len(self.nodes)):
            if self.nodes[i].depth < depth:
                return
            if self.nodes[i].depth == depth:
                yield i

    def renumbered(self, positions: Mapping[int, int] | Sequence[int]) -> Self:
        nodes = (
            n._replace(column=positions[n.column] if n.kind == COLUMN else 0) for n in self.nodes
        )
        return self._replace(nodes=tuple(nodes))


def leaders(ranked: Sequence[Law]) -> list[Law]:
    """Return the first law of each number of constants, kind of noise and degree of plainness."""
    keys = ((len(a.free), a.relative, a.is_usual, a.is_contrived) for a in reversed(ranked))
    first = dict(zip(keys, reversed(ranked), strict=True)).values()
    return [law for law in ranked if law in first]
