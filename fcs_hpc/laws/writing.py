"""Turns the kernel's law into a sum of products, and so into a formula."""

import math
from fractions import Fraction

from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.sums import Fitted, Nodes, Product, product_nodes, sum_nodes
from fcs_hpc.formula.tree import Formula
from fcs_hpc.laws.law import ASIN, BRACKET, COLUMN, COS, EXP, LOG, ROOT, SIN, TANH, TERM, Law

OPERATOR_OF = {EXP: "exp", LOG: "ln", SIN: "sin", COS: "cos", TANH: "tanh", ASIN: "asin"}
LARGEST_WHOLE = 32
"""In a round number, as in kernels/laws/nats.h."""


def law_formula(law: Law) -> Formula:
    return law_template(law).formula


def law_template(law: Law) -> Template:
    """Return the formula with the places of its fitted numbers."""
    owners = [i for i, node in enumerate(law.nodes) if node.kind >= BRACKET]
    for owner in (*reversed(owners), ROOT):
        law = _without_minus(law, owner)
    nodes = _sum(law, ROOT)
    formula = Formula(tuple(float(n) if isinstance(n, float) else n for n in nodes), neat=True)
    return Template(formula, tuple((at,) for at, n in enumerate(nodes) if isinstance(n, Fitted)))


def part_formula(law: Law, i: int) -> Formula:
    """Return a term without its sign, or the argument of a function."""
    return Formula(_size(law, i) if law.nodes[i].kind == TERM else _sum(law, i))


def _without_minus(law: Law, owner: int) -> Law:
    """-a (b - c) becomes a (c - b), where the sum has no positive term to begin with."""
    terms = [*law.children(owner)]
    if any(law.nodes[term].value > 0 for term in terms):
        return law
    for term, i in [(one, i) for one in terms for i in law.children(one)]:
        kind, inner = law.nodes[i].kind, [*law.children(i)]
        if kind == LOG and len(inner) == 1 and law.nodes[i + 1].value == 1:
            inner = [*law.children(i + 1)]  # the powers of a ratio
        elif kind not in (BRACKET, SIN, TANH, ASIN):
            continue
        if law.nodes[i].value % 2 == 1 and any(law.nodes[k].value < 0 for k in inner):
            turned = {term, *inner}
            nodes = (
                n._replace(value=-n.value) if k in turned else n for k, n in enumerate(law.nodes)
            )
            return law._replace(nodes=tuple(nodes))
    return law


def _sum(law: Law, owner: int) -> Nodes:
    """Positive terms come first, and of each sign those with the earlier columns."""

    def place(term: int) -> tuple[bool, int, int]:
        columns = [n.column for n in law.nodes[term : law.end_of(term)] if n.kind == COLUMN]
        is_one = not columns and abs(law.nodes[term].value) == 1
        return law.nodes[term].value < 0, 0 if is_one else 1 if columns else 2, min(columns or [0])

    return sum_nodes(_product(law, term) for term in sorted(law.children(owner), key=place))


def _size(law: Law, term: int, without: int | None = None) -> Nodes:
    coefficient, factors = _product(law, term, without)
    return product_nodes(Product(abs(coefficient), factors))


def _product(law: Law, term: int, without: int | None = None) -> Product:
    node = law.nodes[term]
    coefficient, own = Product(Fitted(node.value), []) if node.free else _round(node.value)
    factors = [*own]
    for i in sorted(law.children(term), key=lambda i: (law.nodes[i].kind, law.nodes[i].column)):
        kind, _, exponent, _, is_free = law.nodes[i]
        if kind == EXP and abs(exponent) == 1 and (power := _as_power(law, i)):
            factors.append((power[0], power[1] * exponent))
        elif i != without:
            factors.append((_base(law, i), Fitted(exponent) if is_free else exponent))
    return Product(coefficient, factors)


def _as_power(law: Law, i: int) -> tuple[Nodes, float] | None:
    """exp(a log(b)) as b**a, and the sign of a."""
    term, *others = law.children(i)
    logs = [k for k in law.children(term) if (law.nodes[k].kind, law.nodes[k].value) == (LOG, 1)]
    if others or not logs:
        return None
    power = ("pow", *_sum(law, logs[0]), *_size(law, term, logs[0]))
    return power, math.copysign(1, law.nodes[term].value)


def _base(law: Law, i: int) -> Nodes:
    kind = law.nodes[i].kind
    if kind == COLUMN:
        return (law.nodes[i].column,)
    return _sum(law, i) if kind == BRACKET else (OPERATOR_OF[kind], *_sum(law, i))


def _round(value: float) -> Product:
    """A round number is a fraction times a power of pi."""
    for power in (0, 1, -1, 2, -2):
        ratio = Fraction(value / math.pi**power).limit_denominator(LARGEST_WHOLE)
        if abs(ratio.numerator) <= LARGEST_WHOLE and math.isclose(ratio * math.pi**power, value):
            below = [((float(ratio.denominator),), -1)] * (ratio.denominator > 1)
            return Product(float(ratio.numerator), [*below, ((math.pi,), power)])
    return Product(value, [])
