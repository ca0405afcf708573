"""A formula's simplest form: one order of terms, and each constant where it saves most."""

import math
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from fcs_hpc._core.domain import Domain
from fcs_hpc.formula import algebra
from fcs_hpc.formula.algebra import BRACKETS, COLUMN, Algebra, Base, Product, Sum
from fcs_hpc.formula.operators import NUMBER_OF
from fcs_hpc.formula.tree import Formula, Node

Nodes = tuple[Node, ...]
UNBOUNDED = (-math.inf, math.inf)


def simplified(
    formula: Formula,
    domain: Domain | None = None,
    *,
    switches: Collection[int] = (),
    operators: Collection[str] = NUMBER_OF,
    affine: bool = False,
) -> Formula:
    """A formula with the same values on the `domain`, wherever the given one is defined.

    `switches` are columns of 0 and 1. It prefers the `operators`, but may need others. With
    `affine`, an outer scale and shift are left out.
    """
    forms = []
    for thorough in (True, False):
        with suppress(OverflowError, ValueError):
            whole = _algebra(domain, switches, thorough).of(formula)
            if affine and whole.terms:
                whole = _without_scale_and_shift(whole)
            forms.append(Formula(_Writer(operators).sum(whole), neat=True))
            if forms[-1].size <= formula.size:
                break
    return min(forms, key=lambda form: form.size, default=formula)


def terms(formula: Formula) -> list[Formula]:
    """A formula's additive terms in their simplest form, without their coefficients."""
    try:
        products = [product for product, _ in _algebra(None, ()).of(formula).terms]
        return [Formula(_Writer(NUMBER_OF).term(one, 1), neat=True) for one in products]
    except (OverflowError, ValueError):
        return [formula]


def _algebra(domain: Domain | None, switches: Collection[int], thorough: bool = True) -> Algebra:
    @cache
    def bounds(a: Sum) -> tuple[float, float]:
        formula = Formula(_Writer(NUMBER_OF).sum(a))
        program, columns = formula.program(), formula.columns
        known = domain or Domain(np.tile([-1e30, 1e30, 0.0], (max(columns, default=0) + 1, 1)))
        return known.bounds(program) or UNBOUNDED

    return Algebra(bounds, switches, thorough)


def _without_scale_and_shift(whole: Sum) -> Sum:
    """Most of its terms are then added, and of equally many the first."""
    signs = [math.copysign(1, coefficient) for _, coefficient in whole.terms]
    size = math.copysign(algebra.usual_size(whole), sum(signs) or signs[0])
    return algebra.scaled(Sum(whole.terms), 1 / size)


@dataclass(frozen=True)
class _Writer:
    operators: Collection[str]

    def sum(self, whole: Sum) -> Nodes:
        """Terms that share a weight get it once."""
        groups: dict[object, list[tuple[Product, float]]] = {}
        for product, k in whole.terms:
            shares = abs(k) != 1 and any(power > 0 for _, power in product)
            groups.setdefault(abs(k) if shares else product, []).append((product, k))
        parts = [*map(self._weighted, groups.values())]
        if whole.constant or not parts:
            parts.append((whole.constant < 0, (abs(whole.constant),)))
        first = next((part for part in parts if not part[0]), parts[0])
        if "sub" not in self.operators:
            parts = [(False, _negated(nodes) if minus else nodes) for minus, nodes in parts]
            first = parts[0]
        parts.remove(first)
        nodes = _negated(first[1]) if first[0] else first[1]
        for minus, part in parts:
            nodes = ("sub" if minus else "add", *nodes, *part)
        return nodes

    def _weighted(self, group: list[tuple[Product, float]]) -> tuple[bool, Nodes]:
        """Whether it is subtracted, and its nodes."""
        (product, k), minus = group[0], all(k < 0 for _, k in group)
        if len(group) == 1:
            return minus, self.term(product, abs(k))
        inner = algebra.scaled(Sum(tuple(group)), (-1 if minus else 1) / abs(k))
        return minus, ("mul", abs(k), *self.sum(inner))

    def term(self, product: Product, coefficient: float) -> Nodes:
        """Factors that share an exponent get it once: sqrt(a / b)."""
        above: list[Nodes] = [] if coefficient == 1 else [(float(coefficient),)]
        below: list[Nodes] = []
        lone_powers: list[tuple[Nodes, float]] = []
        for size in sorted({abs(power) for _, power in product}, key=lambda size: size != 1):
            over, under = ([self.base(b) for b, p in product if p == s] for s in (size, -size))
            if size == 1:
                above, below = above + over, below + under
            elif over:
                above.append(self.power(_quotient(over, under), size))
            else:
                lone_powers.append((_quotient(under, []), size))
        for base, size in lone_powers:
            if not above and size not in (0.5, 2) and "pow" in self.operators:
                above.append(("pow", *base, -size))
            else:
                below.append(self.power(base, size))
        return _quotient(above, below)

    def power(self, base: Nodes, exponent: float) -> Nodes:
        if exponent == 1:
            return base
        if exponent == 0.5:
            return ("root", *base)
        if exponent == 2:
            return ("square", *base) if "square" in self.operators else ("mul", *base, *base)
        if "pow" in self.operators or exponent > 8 or exponent % 0.25:
            return ("pow", *base, float(exponent))
        if exponent < 1:
            return ("root", *self.power(base, 2 * exponent))
        if exponent % 2:
            return ("mul", *base, *self.power(base, exponent - 1))
        return self.power(self.power(base, exponent / 2), 2)

    def base(self, base: Base) -> Nodes:
        if base.name == COLUMN:
            return (base.column,)
        arguments = tuple(node for one in base.arguments for node in self.sum(one))
        return arguments if base.name == BRACKETS else (base.name, *arguments)


def _quotient(above: list[Nodes], below: list[Nodes]) -> Nodes:
    return ("div", *_chain(above), *_chain(below)) if below else _chain(above)


def _chain(factors: Iterable[Nodes]) -> Nodes:
    first, *others = [*factors] or [(1.0,)]
    for factor in others:
        first = ("mul", *first, *factor)
    return first


def _negated(nodes: Nodes) -> Nodes:
    """The sign goes on the first factor, where it needs no brackets."""
    at = next(at for at, node in enumerate(nodes) if node not in ("mul", "div"))
    if isinstance(first := nodes[at], float):
        return (*nodes[:at], -first, *nodes[at + 1 :])
    return (*nodes[:at], "neg", *nodes[at:])
