"""A formula as a sum of products of powers, in which like terms and factors have been collected.

Brackets are multiplied out only if that cancels. A rule uses only a sign that is proven.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import evaluate

COLUMN, BRACKETS = "", "()"
LARGEST_SHIFT_OF_EXP = 20
"""A larger one stays in the exponent, where it keeps the value in range."""


class Base(NamedTuple):
    """A column, a sum in brackets, or a function of sums. Bases sort by their first column."""

    column: int
    name: str = COLUMN
    arguments: tuple[Sum, ...] = ()


Product = tuple[tuple[Base, float], ...]
"""Bases in order, with their exponents."""


class Sum(NamedTuple):
    terms: tuple[tuple[Product, float], ...] = ()
    """Products in order, with their coefficients."""
    constant: float = 0.0

    @property
    def lone_base(self) -> tuple[Base, float] | None:
        """If it is a multiple of one base plus a constant: that base, and its coefficient."""
        if len(self.terms) == 1 and len(product := self.terms[0][0]) == 1 and product[0][1] == 1:
            return product[0][0], self.terms[0][1]
        return None


def number(value: float) -> Sum:
    return Sum((), _clean(value))


def of_base(base: Base) -> Sum:
    return Sum(((((base, 1.0),), 1.0),))


def scaled(a: Sum, factor: float) -> Sum:
    terms = tuple((product, _clean(k * factor)) for product, k in a.terms if factor)
    return Sum(terms, _clean(a.constant * factor))


def added(a: Sum, b: Sum) -> Sum:
    return Sum(_collected([*a.terms, *b.terms]), _sum(a.constant, b.constant))


def _collected(pairs: Iterable[tuple]) -> tuple:
    totals: dict = {}
    for key, amount in pairs:
        totals[key] = _sum(totals.get(key, 0.0), amount)
    return tuple(sorted(pair for pair in totals.items() if pair[1]))


def _sum(a: float, b: float) -> float:
    return 0.0 if abs(a + b) < 1e-14 * abs(a) else _clean(a + b)


def _clean(value: float) -> float:
    """Without the last digits, in which 0.1 * 3 differs from 0.3."""
    if not math.isfinite(value):
        raise OverflowError("a constant is out of range")
    if abs(abs(value) - math.pi) < 1e-14:
        return math.copysign(math.pi, value)
    return float(f"{value:.15g}") + 0.0


@lru_cache(maxsize=1024)
def _value(name: str, *operands: float) -> float:
    """By our kernels, whose bits are the same on every machine."""
    formula = Formula((name, *range(len(operands))))
    return _clean(evaluate([formula], np.array([operands], float)).item())


def _base(name: str, *arguments: Sum) -> Base:
    columns = (base.column for one in arguments for product, _ in one.terms for base, _ in product)
    return Base(min(columns), name, arguments)


def _columns_in(a: Sum) -> int:
    bases = (base for product, _ in a.terms for base, _ in product)
    return sum(sum(map(_columns_in, base.arguments)) or 1 for base in bases)


@dataclass(frozen=True)
class Algebra:
    """Raises OverflowError where a constant would not be finite."""

    bounds: Callable[[Sum], tuple[float, float]]
    switches: Collection[int] = ()
    """The columns that hold only 0 and 1."""
    thorough: bool = True
    """Whether to move constants out of functions, which can cost a node or two."""

    def of(self, formula: Formula) -> Sum:
        return formula.fold(lambda column: of_base(Base(column)), number, self.apply)

    def apply(self, name: str, *operands: Sum) -> Sum:
        a, b = operands[0], operands[-1]
        if not (a.terms or b.terms):
            return number(_value(name, *(one.constant for one in operands)))
        if self.thorough and (line := self._on_a_switch(name, operands)) is not None:
            return line
        match name:
            case "add" | "sub":
                return added(a, b if name == "add" else scaled(b, -1))
            case "neg":
                return scaled(a, -1)
            case "mul" | "div":
                return self.product(a, b if name == "mul" else self.power(b, -1))
            case "square" | "root":
                return self.power(a, 2 if name == "square" else 0.5)
            case "pow" if not b.terms:
                return self.power(a, b.constant)
            case "exp":
                return self._exp(a)
            case "ln":
                return self._ln(a)
            case "abs" | "tanh" | "sin" | "asin" | "cos":
                return self._symmetric(name, a)
            case "min" | "max" | "threshold":
                return self._comparison(name, a, b)
        return of_base(_base(name, *operands))

    def _on_a_switch(self, name: str, operands: tuple[Sum, ...]) -> Sum | None:
        """Any function of one thing that is on or off is a straight line in it."""
        lines = [one.lone_base for one in operands if one.terms]
        if not all(lines) or len(bases := {line[0] for line in lines if line}) > 1:
            return None
        if not self._is_switch(base := bases.pop()):
            return None
        off = _value(name, *(one.constant for one in operands))
        on = _value(name, *(one.constant + sum(k for _, k in one.terms) for one in operands))
        return added(scaled(of_base(base), _sum(on, -off)), number(off))

    def _is_switch(self, base: Base) -> bool:
        return base.name == "threshold" or (base.name == COLUMN and base.column in self.switches)

    def factored(self, a: Sum) -> tuple[float, Product]:
        """A sum becomes a factor times brackets, whose commonest coefficient is 1."""
        if not a.terms:
            return a.constant, ()
        if len(a.terms) == 1 and not a.constant:
            return a.terms[0][1], a.terms[0][0]
        factor, (low, high) = usual_size(a), self.bounds(a)
        if high <= 0 or (low < 0 and a.terms[0][1] < 0):
            factor = -factor
        return factor, ((_base(BRACKETS, scaled(a, 1 / factor)), 1.0),)

    def product(self, a: Sum, b: Sum) -> Sum:
        if not (a.terms and b.terms):
            return scaled(a, b.constant) if a.terms else scaled(b, a.constant)
        (j, first), (k, second) = self.factored(a), self.factored(b)
        return self._term(j * k, [*first, *second])

    def _term(self, coefficient: float, factors: Iterable[tuple[Base, float]]) -> Sum:
        kept, exponent_of_e = [], Sum()
        for base, power in _collected(factors):
            if base.name == "exp":
                exponent_of_e = added(exponent_of_e, scaled(base.arguments[0], power))
            else:
                kept.append((base, 1.0 if power > 0 and self._is_switch(base) else power))
        if exponent_of_e.terms:
            kept.append((_base("exp", exponent_of_e), 1.0))
        elif exponent_of_e.constant:
            coefficient *= _value("exp", exponent_of_e.constant)
        if not (kept and coefficient):
            return number(coefficient)
        if len(kept) == 1 and kept[0][0].name == BRACKETS and kept[0][1] == 1:
            return scaled(kept[0][0].arguments[0], coefficient)
        return self._multiplied_out(Sum(((tuple(sorted(kept)), _clean(coefficient)),)))

    def _multiplied_out(self, term: Sum) -> Sum:
        """a * (b / a - 1) is b - a."""
        ((product, coefficient),) = term.terms
        for factor in product:
            if factor[0].name == BRACKETS and factor[1] == 1 and len(product) > 1:
                inner, rest = factor[0].arguments[0], [one for one in product if one != factor]
                if {base for base, _ in rest}.isdisjoint(b for p, _ in inner.terms for b, _ in p):
                    continue
                parts = [*inner.terms, ((), inner.constant)]
                whole = reduce(added, (self._term(k * coefficient, [*rest, *p]) for p, k in parts))
                if _columns_in(whole) < _columns_in(term):
                    return whole
        return term

    def power(self, a: Sum, exponent: float) -> Sum:
        coefficient, product = self.factored(a)
        if exponent % 1:
            product, coefficient = self._never_negative(product, coefficient), abs(coefficient)
        factors = ((base, _clean(power * exponent)) for base, power in product)
        if exponent == -1 and coefficient:
            return self._term(1 / coefficient, factors)
        if exponent == 2:
            return self._term(coefficient * coefficient, factors)
        return self._term(_value("pow", coefficient, exponent), factors)

    def _never_negative(self, product: Product, sign: float) -> Product:
        """The factors of a product that is never negative, joined until each of them is so."""
        known = [one for one in product if one[1] % 1 or self.bounds(of_base(one[0]))[0] >= 0]
        others = [one for one in product if one not in known]
        if not others:
            if sign < 0:
                raise OverflowError("it is never positive")
            return product
        rest = self._term(math.copysign(1, sign), others)
        is_bare = len(others) == 1 and others[0][1] == 1 and sign > 0
        return (*known, (others[0][0] if is_bare else _base(BRACKETS, rest), 1.0))

    def _exp(self, a: Sum) -> Sum:
        shift = a.constant if abs(a.constant) <= LARGEST_SHIFT_OF_EXP * self.thorough else 0.0
        result, terms = number(_value("exp", shift)), []
        for term in a.terms:
            line = Sum((term,)).lone_base
            if line and line[0].name == "ln":
                result = self.product(result, self.power(line[0].arguments[0], line[1]))
            else:
                terms.append(term)
        if not terms:
            return scaled(result, _value("exp", a.constant - shift))
        return self.product(result, of_base(_base("exp", Sum(tuple(terms), a.constant - shift))))

    def _ln(self, a: Sum) -> Sum:
        coefficient, product = self.factored(a)
        result, factors = number(_value("ln", abs(coefficient))), []
        for base, power in self._never_negative(product, coefficient):
            if base.name == "exp":
                result = added(result, scaled(base.arguments[0], power))
            else:
                factors.append((base, power))
        if not factors:
            return result
        common = Counter(abs(power) for _, power in factors).most_common(1)[0][0]
        common = -common if all(power < 0 for _, power in factors) else common
        argument = self._term(1, ((base, _clean(power / common)) for base, power in factors))
        return added(result, scaled(of_base(_base("ln", argument)), common))

    def _symmetric(self, name: str, a: Sum) -> Sum:
        sign = math.copysign(1, a.terms[0][1])
        if name != "abs":
            return scaled(of_base(_base(name, scaled(a, sign))), 1 if name == "cos" else sign)
        low, high = self.bounds(a)
        if low >= 0 or high <= 0:
            return a if low >= 0 else scaled(a, -1)
        return scaled(of_base(_base(name, scaled(a, sign / usual_size(a)))), usual_size(a))

    def _comparison(self, name: str, a: Sum, b: Sum) -> Sum:
        low, high = self.bounds(difference := added(a, scaled(b, -1)))
        if low > 0 or high <= 0:
            return (
                number(low > 0) if name == "threshold" else a if (low > 0) == (name == "max") else b
            )
        if (a.terms and b.terms) or not self.thorough:
            ordered = sorted((a, b), key=lambda one: (not one.terms, one))
            return of_base(_base(name, *((a, b) if name == "threshold" else ordered)))
        # With a constant: u x + v against c is x against (c - v) / u.
        varying, fixed = (a, b) if a.terms else (b, a)
        unit = math.copysign(usual_size(varying), varying.terms[0][1])
        x = scaled(Sum(varying.terms), 1 / unit)
        edge = number(_sum(fixed.constant, -varying.constant) / unit)
        if name == "threshold":
            return of_base(_base(name, *((x, edge) if difference.terms[0][1] > 0 else (edge, x))))
        name = name if unit > 0 else "min" if name == "max" else "max"
        return added(scaled(of_base(_base(name, x, edge)), unit), number(varying.constant))


def usual_size(a: Sum) -> float:
    """The commonest magnitude among a sum's coefficients. Of equals it is 1, or else the first."""
    counts = Counter(abs(coefficient) for _, coefficient in a.terms)
    return max(counts, key=lambda size: (counts[size], size == 1))
