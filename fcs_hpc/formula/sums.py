"""The form in which every search states its result: a sum of products of powers.

This lays it out as a person writes it, with a fraction bar, roots and no needless sign.
"""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from fcs_hpc.formula.tree import Node

Nodes = tuple[Node, ...]


class Fitted(float):
    """A number that stays in the formula, however round its present value."""

    def __neg__(self) -> "Fitted":
        return Fitted(-float(self))

    def __abs__(self) -> "Fitted":
        return Fitted(abs(float(self)))


class Product(NamedTuple):
    coefficient: float
    factors: Sequence[tuple[Nodes, float]]
    """Each base with its exponent."""


def sum_nodes(products: Iterable[Product]) -> Nodes:
    """The products keep their order."""
    first, *others = products
    total = product_nodes(first)
    for coefficient, factors in others:
        own = product_nodes(Product(abs(coefficient), factors))
        total = ("sub" if coefficient < 0 else "add", *total, *own)
    return total


def product_nodes(product: Product) -> Nodes:
    size = abs(product.coefficient)
    sides: tuple[list[Nodes], list[Nodes]] = [] if _is(size, 1) else [(size,)], []
    rooted: tuple[list[Nodes], list[Nodes]] = [], []
    for base, exponent in product.factors:
        if _is(abs(exponent), 0.5):
            rooted[exponent < 0].append(base)
        elif not _is(exponent, 0):
            sides[exponent < 0].append(_power(base, abs(exponent)))
    above, below = sides
    if rooted[0]:
        above.append(("root", *_fraction(*rooted)))
    elif rooted[1]:
        below.append(("root", *_fraction(rooted[1], [])))
    if product.coefficient < 0:
        first, *rest = above or [(1.0,)]
        lead = first[0]
        first = (-lead,) if isinstance(lead, float) and lead != math.pi else ("neg", *first)
        above = [first, *rest]
    return _fraction(above, below)


def _is(number: float, value: float) -> bool:
    return number == value and not isinstance(number, Fitted)


def _power(base: Nodes, exponent: float) -> Nodes:
    if _is(exponent, 1) or _is(exponent, 2):
        return base if exponent == 1 else ("square", *base)
    is_third = exponent % 1 and _is(exponent, (thirds := round(3 * exponent)) / 3)
    return ("pow", *base, *(("div", float(thirds), 3.0) if is_third else (exponent,)))


def _fraction(above: Sequence[Nodes], below: Sequence[Nodes]) -> Nodes:
    top = reduce(lambda a, b: ("mul", *a, *b), above or [(1.0,)])
    return ("div", *top, *_fraction(below, [])) if below else top
