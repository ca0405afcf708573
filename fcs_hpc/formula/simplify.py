"""Collects a formula's like terms and factors, and puts them in one order.

No bracket is multiplied out and no sign is assumed, so the rules hold wherever it is defined.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from fcs_hpc.formula.sums import Nodes, Product, product_nodes, sum_nodes
from fcs_hpc.formula.tree import Definition, Formula
from fcs_hpc.formula.values import evaluate

Powers = frozenset[tuple[Formula, float]]
"""The bases of a product with their exponents, in no order."""
Sum = dict[Powers, float]
"""A sum has a coefficient for each product."""
ONE: Powers = frozenset()


def simplified(formula: Formula, *, affine: bool = False, digits: int = 4) -> Formula:
    """Return a form with the same values, but that its new constants have only so many digits.

    With `affine`, an outer scale and shift are left out.
    """
    given = {abs(node) for node in formula.nodes if isinstance(node, float)}

    def short(value: float) -> float:
        if math.isclose(abs(value), math.pi):
            return math.copysign(math.pi, value)
        return value if abs(value) in given else float(f"{value:.{digits}g}")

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
        parts = [replace(formula, nodes=product_nodes(_product(p)), neat=True) for p in products]
    except (ArithmeticError, ValueError):
        return [formula]
    # A sum with a common weight has its own terms.
    return [*chain(*(terms(one) if one.parts()[0] in ("add", "sub") else [one] for one in parts))]


def _collected(formula: Formula) -> Sum:
    root, operands = formula.parts()
    if not formula.columns:
        return _totals([(ONE, evaluate([formula], np.zeros((1, 1))).item() if operands else root)])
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


def _factored(whole: Sum, like: Formula) -> tuple[Powers, float]:
    """Return a sum as one product with its coefficient. Several terms get brackets."""
    if len(whole) > 1:
        return frozenset({(replace(like, nodes=_sum_nodes(whole)), 1.0)}), 1.0
    return next(iter(whole.items()), (ONE, 0.0))


def _place(formula: Formula) -> tuple[list[int], str]:
    return formula.columns, repr(formula.nodes)


def _in_order(products: Iterable[Powers]) -> list[Powers]:
    """Sort by the columns, with the constant term last."""
    return sorted(products, key=lambda one: (not one, sorted((_place(b), p) for b, p in one)))


def _sum_nodes(whole: Sum) -> Nodes:
    """A positive term leads, if possible without a coefficient, or else one that needs no `neg`."""
    products = [_product(one, whole[one]) for one in _in_order(whole)] or [Product(0.0, [])]
    first = max(products, key=lambda p: (p.coefficient > 0, p.coefficient * _is_bare(p)))
    return sum_nodes([first, *(one for one in products if one is not first)])


def _is_bare(product: Product) -> bool:
    return abs(product.coefficient) == 1 and bool(product.factors)


def _product(powers: Powers, coefficient: float = 1.0) -> Product:
    factors = sorted(powers, key=lambda one: _place(one[0]))
    return Product(coefficient, [(base.nodes, exponent) for base, exponent in factors])
