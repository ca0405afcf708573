"""Collects a formula's like terms and factors, and puts them in one order.

No bracket is multiplied out and no sign is assumed, so the rules hold wherever it is defined.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from itertools import chain

import numpy as np

from fcs_hpc.formula.tree import Definition, Formula, Node
from fcs_hpc.formula.values import evaluate

Nodes = tuple[Node, ...]
Product = frozenset[tuple[Formula, float]]
"""A product is a set of bases with their exponents."""
Sum = dict[Product, float]
"""A sum has a coefficient for each product."""
ONE: Product = frozenset()
DIGITS = 4
"""A constant that comes from others is rounded to so many digits."""


def simplified(formula: Formula, *, affine: bool = False) -> Formula:
    """Return a form with the same values, but for the rounding of its new constants.

    With `affine`, an outer scale and shift are left out.
    """
    given = {abs(node) for node in formula.nodes if isinstance(node, float)}

    def short(value: float) -> float:
        if math.isclose(abs(value), math.pi):
            return math.copysign(math.pi, value)
        return value if abs(value) in given else float(f"{value:.{DIGITS}g}")

    try:
        whole = _collected(formula)
        if affine and (products := _in_order(whole.keys() - {ONE})):
            unit = min((whole[one] for one in products), key=lambda k: (k != 1, k != -1))
            whole = {one: whole[one] / unit for one in products}
        nodes = (short(n) if isinstance(n, float) else n for n in _sum_nodes(whole))
        return replace(formula, nodes=tuple(nodes))
    except (ArithmeticError, ValueError):  # a constant is not finite
        return formula


def terms(formula: Formula) -> list[Formula]:
    """Return a formula's additive terms, without their coefficients."""
    try:
        products = _in_order(_collected(formula).keys() - {ONE})
        parts = [replace(formula, nodes=_term_nodes(one, 1.0), neat=True) for one in products]
    except (ArithmeticError, ValueError):
        return [formula]
    # A sum with a common weight has its own terms.
    return [*chain(*(terms(one) if one.parts()[0] in ("add", "sub") else [one] for one in parts))]


def _collected(formula: Formula) -> Sum:
    root, operands = formula.parts()
    if not formula.columns:
        return _totals([(ONE, evaluate([formula], np.zeros((1, 1))).item())])
    if not operands:
        return {frozenset({(formula, 1.0)}): 1.0}
    sums = [*map(_collected, operands)]
    a, b = sums[0], sums[-1]
    if root in ("add", "sub", "neg"):
        signed = ((one, k if root == "add" else -k) for one, k in b.items())
        return _totals([*(() if root == "neg" else a.items()), *signed])
    if root in ("mul", "div", "square"):
        (first, j), (second, k) = _factored(a, formula), _factored(b, formula)
        if root == "div":
            second, k = frozenset((base, -power) for base, power in second), 1 / k
        return _totals([(frozenset(_totals([*first, *second]).items()), j * k)])
    if root == "root" or (root == "pow" and b.keys() == {ONE}):
        base = replace(formula, nodes=_sum_nodes(a))
        return {frozenset({(base, 0.5 if root == "root" else b[ONE])}): 1.0}
    if root in ("min", "max") and a.keys() <= {ONE}:
        sums.reverse()
    inner = [*map(_sum_nodes, sums)]
    nodes = root.of(inner) if isinstance(root, Definition) else (root, *chain(*inner))
    return {frozenset({(replace(formula, nodes=nodes), 1.0)}): 1.0}


def _totals(pairs: Iterable[tuple]) -> dict:
    """Add up the amounts of equal keys, and leave out those that cancel."""
    totals: dict = {}
    for key, amount in pairs:
        totals[key] = totals.get(key, 0.0) + amount
    return {key: amount for key, amount in totals.items() if amount}


def _factored(whole: Sum, like: Formula) -> tuple[Product, float]:
    """Return a sum as one product with its coefficient. Several terms get brackets."""
    if len(whole) > 1:
        return frozenset({(replace(like, nodes=_sum_nodes(whole)), 1.0)}), 1.0
    return next(iter(whole.items()), (ONE, 0.0))


def _place(formula: Formula) -> tuple[list[int], str]:
    return formula.columns, repr(formula.nodes)


def _in_order(products: Iterable[Product]) -> list[Product]:
    """Sort by the columns, with the constant term last."""
    return sorted(products, key=lambda one: (not one, sorted((_place(b), p) for b, p in one)))


def _sum_nodes(whole: Sum) -> Nodes:
    """The first positive term leads."""
    products = _in_order(whole) or [ONE]
    products.remove(first := max(products, key=lambda one: whole.get(one, 0) > 0))
    nodes = _term_nodes(first, whole.get(first, 0.0))
    for one in products:
        nodes = ("sub" if whole[one] < 0 else "add", *nodes, *_term_nodes(one, abs(whole[one])))
    return nodes


def _term_nodes(product: Product, coefficient: float) -> Nodes:
    factors = sorted(product, key=lambda one: _place(one[0]))
    above = [_power(base.nodes, power) for base, power in factors if power >= 0]
    below = [_power(base.nodes, -power) for base, power in factors if power < 0]
    if abs(coefficient) != 1 or not above:
        above.insert(0, (coefficient,))
    elif coefficient < 0:
        above[0] = ("neg", *above[0])
    return ("div", *_chained(above), *_chained(below)) if below else _chained(above)


def _power(base: Nodes, exponent: float) -> Nodes:
    named: dict[float, Nodes] = {1: base, 2: ("square", *base), 0.5: ("root", *base)}
    return named.get(exponent, ("pow", *base, exponent))


def _chained(factors: Iterable[Nodes]) -> Nodes:
    return reduce(lambda a, b: ("mul", *a, *b), factors)
