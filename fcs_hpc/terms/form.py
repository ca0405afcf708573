"""A term: a product of factors, each a shape of one column or of a weighted sum of columns."""

import struct
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import count
from operator import attrgetter
from typing import Literal, NamedTuple

from fcs_hpc._core.terms import FREE_TAG, NEXT_FACTOR
from fcs_hpc.formula.operators import USUAL_POWERS
from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import Formula, Node, bits_of

Shape = Literal[
    "line", "power", "log", "exp", "parabola", "floor", "cap", "excess", "shortfall", "above",
    "below", "not", "inverse", "norm", "table", "given",
]  # fmt: skip
HINGES: tuple[Shape, ...] = ("floor", "cap", "excess", "shortfall")
STEPS: tuple[Shape, ...] = ("above", "below")
CACHED_TERMS = 1 << 14
COLUMNS = attrgetter("columns")
TIMES, MINUS = (struct.pack("Q", bits_of(name)) for name in ("mul", "sub"))


class Free(NamedTuple):
    """A number that is fitted, within its bounds."""

    value: float
    lower: float
    upper: float


Number = float | Free


class Factor(NamedTuple):
    """With x the weighted sum of its columns and c its number, the shapes are these.

    line: x                 power: x**c               log: log(x + c)       exp: exp(c * x)
    parabola: (x - c)**2    floor: max(x, c)          cap: min(x, c)
    excess: max(x - c, 0)   shortfall: max(c - x, 0)  above: [x > c]        below: [x < c]
    inverse: 1 / (x + c)    norm: the root of the weighted sum of its columns' squares
    not: 1 - x

    A table is a column past the inputs, with one value for each category. A given factor is a
    user's formula, whose free constants are its weights. The fitter gives a term with a table no
    coefficient, so such a formula may have a number as its scale, which is never printed.
    """

    shape: Shape
    columns: tuple[int, ...]
    number: Number = 0.0
    weights: tuple[Number, ...] = ()
    """The weights of the columns after the first."""
    template: Template | None = None

    def shaped(self, shape: Shape, number: Number = 0.0) -> "Factor":
        weights = self.weights
        if weights and shape in ("power", "log") and min(map(value_of, weights)) >= 0:
            weights = tuple(w._replace(lower=0.0) if isinstance(w, Free) else w for w in weights)
        return Factor(shape, self.columns, number, weights)

    @property
    def value(self) -> float:
        return value_of(self.number)


Term = tuple[Factor, ...]


class Compiled(NamedTuple):
    program: bytes
    """As kernels/terms.h describes it."""
    numbers: tuple[Free, ...]
    size: int
    """The nodes of the printed formula."""
    columns: frozenset[int]
    outline: bytes
    """What tells it from other terms, whatever the values of its free numbers."""


class _Slot(NamedTuple):
    position: int
    number: Free


@lru_cache(CACHED_TERMS)
def line(column: int) -> Factor:
    return Factor("line", (column,))


def given(template: Template, numbers: Iterable[Number] = (), scale: Number = 0.0) -> Factor:
    return Factor("given", tuple(template.formula.columns), scale, tuple(numbers), template)


def with_scales(term: Term, change: Callable[[Number], Number]) -> Term:
    return tuple(one._replace(number=change(one.number)) if one.template else one for one in term)


def unscaled(term: Term) -> Term:
    return with_scales(term, lambda _: 0.0)


def value_of(number: Number) -> float:
    return number.value if isinstance(number, Free) else number


def product(*factors: Factor) -> Term:
    """Return the factors in the order of their columns, so that a term has one spelling."""
    return tuple(sorted(factors, key=COLUMNS)) if len(factors) > 1 else factors


def replaced(term: Term, position: int, *factors: Factor) -> Term:
    return product(*term[:position], *factors, *term[position + 1 :])


def with_numbers(term: Term, numbers: Iterator[Number]) -> Term:
    """Return the term with the next of `numbers` in place of each of its free ones."""

    def new(old: Number) -> Number:
        return next(numbers) if isinstance(old, Free) else old

    return tuple(
        one._replace(weights=tuple(map(new, one.weights)), number=new(one.number)) for one in term
    )


def with_number(term: Term, position: int, number: Number) -> Term:
    """Return the term with another value for one of its free numbers. A float is then fixed."""
    old = compiled(term).numbers
    return with_numbers(term, iter((*old[:position], number, *old[position + 1 :])))


def frozen(term: Term) -> Term:
    return with_numbers(term, (number.value for number in compiled(term).numbers))


@lru_cache(CACHED_TERMS)
def outline(term: Term) -> bytes:
    return compiled(term).outline


def formula_of(term: Term) -> Formula:
    return Formula(tuple(n.number.value if isinstance(n, _Slot) else n for n in _nodes(term)))


def free_places(term: Term) -> list[tuple[int, ...]]:
    """For each free number, its places among the nodes of the term's formula."""
    slots = [(at, n.position) for at, n in enumerate(_nodes(term)) if isinstance(n, _Slot)]
    numbers = range(len(compiled(term).numbers))
    return [tuple(at for at, position in slots if position == k) for k in numbers]


@lru_cache(CACHED_TERMS)
def compiled(term: Term) -> Compiled:
    if len(term) > 1:
        a, b = compiled(term[:-1]), compiled(term[-1:])
        # Each part that is 1 / x has two nodes more than it needs in the product.
        size = a.size + b.size + 1 - 2 * (all(map(_divides, term[:-1])) or _divides(term[-1]))
        joined = TIMES + a.program + b.program, a.numbers + b.numbers
        return Compiled(*joined, size, a.columns | b.columns, a.outline + b.outline)
    nodes, start, parts = _nodes(term), NEXT_FACTOR, []
    for node in nodes:
        if isinstance(node, _Slot):
            parts.append(struct.pack("Qddd", FREE_TAG + start + node.position, *node.number))
            start = 0
        else:
            parts.append(struct.pack("Q", bits_of(node)))
    numbers = tuple(n for one in term for n in (*one.weights, one.number) if isinstance(n, Free))
    size = len(nodes) - 2 * any(one.template and one.number for one in term)
    columns = frozenset(term[0].columns if term else ())
    return Compiled(b"".join(parts), numbers, size, columns, b"".join(one[:8] for one in parts))


def _divides(factor: Factor) -> bool:
    return factor.shape == "inverse" or (
        factor.shape == "power" and factor.number in USUAL_POWERS and factor.value < 0
    )


def centred(term: Term, mean: float) -> bytes:
    """Return the program of the term less its mean."""
    return MINUS + compiled(term).program + struct.pack("d", mean)


def numbers_in(terms: Iterable[Term]) -> int:
    """Count their free numbers and their coefficients."""
    return sum(1 + len(compiled(term).numbers) for term in terms)


def programs(terms: Iterable[Term]) -> bytes:
    return b"".join([compiled(term).program for term in terms])


def _nodes(term: Term) -> list[Node | _Slot]:
    """An inverse or a usual negative power stands below the fraction bar."""
    positions = count()
    above: list[Node | _Slot] = []
    below: list[Node | _Slot] = []
    for one in term:
        divides = _divides(one)
        side = below if divides else above
        is_turned = divides and one.shape == "power"
        own = _factor_nodes(one._replace(number=-one.value) if is_turned else one, positions)
        side[:] = ["mul", *side, *own] if side else own
    return ["div", *(above or [1.0]), *below] if below else above or [1.0]


def _factor_nodes(factor: Factor, positions: Iterator[int]) -> list[Node | _Slot]:
    *weights, c = (
        _Slot(next(positions), number) if isinstance(number, Free) else number
        for number in (*factor.weights, factor.number)
    )
    if factor.template:
        nodes: list[Node | _Slot] = [*factor.template.formula.nodes]
        for places, weight in zip(factor.template.free, weights, strict=True):
            for at in places:
                nodes[at] = weight
        return ["mul", c, *nodes] if c else nodes
    each = ("square",) if factor.shape == "norm" else ()
    x: list[Node | _Slot] = [*each, factor.columns[0]]
    for column, weight in zip(factor.columns[1:], weights, strict=True):
        if weight in (1.0, -1.0):
            x = ["add" if weight == 1.0 else "sub", *x, *each, column]
        else:
            x = ["add", *x, "mul", weight, *each, column]
    match factor.shape:
        case "power":
            plain: dict[float | _Slot, list[Node | _Slot]]
            plain = {1.0: x, 2.0: ["square", *x], 0.5: ["root", *x]}
            return plain.get(c) or ["pow", *x, c]
        case "log":
            return ["ln", "add", *x, c] if c else ["ln", *x]
        case "inverse":
            return ["add", *x, c]
        case "norm":
            return ["root", *x]
        case "exp":
            return ["exp", *x] if c == 1.0 else ["exp", "mul", c, *x]
        case "parabola":
            return ["square", "sub", *x, c]
        case "floor" | "cap":
            return ["max" if factor.shape == "floor" else "min", *x, c]
        case "excess":
            return ["max", "sub", *x, c, 0.0]
        case "shortfall":
            return ["max", "sub", c, *x, 0.0]
        case "above":
            return ["threshold", *x, c]
        case "not":
            return ["sub", 1.0, *x]
        case "below":
            return ["threshold", c, *x]
    return x
