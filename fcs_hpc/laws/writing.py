"""A law as a formula, laid out as a person writes it."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

from fcs_hpc.formula.parse import Template
from fcs_hpc.formula.tree import Formula, Node
from fcs_hpc.laws.law import ASIN, BRACKET, COLUMN, COS, EXP, LOG, ROOT, SIN, TANH, TERM, Law

Nodes = tuple[Node, ...]
OPERATOR_OF = {EXP: "exp", LOG: "ln", SIN: "sin", COS: "cos", TANH: "tanh", ASIN: "asin"}
LARGEST_WHOLE = 32
"""In a round number, as in kernels/laws/nats.h."""


class _Fitted(float):
    """A number that is marked as fitted."""

    def __neg__(self) -> "_Fitted":
        return _Fitted(-float(self))


def law_formula(law: Law) -> Formula:
    return law_template(law).formula


def law_template(law: Law) -> Template:
    """Return the formula with the places of its fitted numbers."""
    owners = [i for i, node in enumerate(law.nodes) if node.kind >= BRACKET]
    for owner in (*reversed(owners), ROOT):
        law = _without_minus(law, owner)
    nodes = _sum(law, ROOT)
    formula = Formula(tuple(float(n) if isinstance(n, float) else n for n in nodes), neat=True)
    return Template(formula, tuple((at,) for at, n in enumerate(nodes) if isinstance(n, _Fitted)))


def part_formula(law: Law, i: int) -> Formula:
    """Return a term without its sign, or the argument of a function."""
    return Formula(_term(law, i, 1) if law.nodes[i].kind == TERM else _sum(law, i))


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
        columns = Formula(_term(law, term, 1)).columns
        is_one = not columns and abs(law.nodes[term].value) == 1
        return law.nodes[term].value < 0, 0 if is_one else 1 if columns else 2, min(columns or [0])

    first, *others = sorted(law.children(owner), key=place)
    total = _term(law, first, -1 if law.nodes[first].value < 0 else 1)
    for term in others:
        total = ("sub" if law.nodes[term].value < 0 else "add", *total, *_term(law, term, 1))
    return total


def _term(law: Law, term: int, sign: int, without: int | None = None) -> Nodes:
    node = law.nodes[term]
    above, below = _number(abs(node.value), node.free)
    rooted: tuple[list[Nodes], list[Nodes]] = [], []
    for i in sorted(law.children(term), key=lambda i: (law.nodes[i].kind, law.nodes[i].column)):
        factor = law.nodes[i]
        size, is_below = abs(factor.value), factor.value < 0
        if factor.kind == EXP and size == 1 and (power := _as_power(law, i)):
            (below if is_below != power[1] else above).append(power[0])
        elif i == without:
            continue
        elif factor.free:
            (below if is_below else above).append(("pow", *_base(law, i), _Fitted(size)))
        elif size == 0.5:
            rooted[is_below].append(_base(law, i))
        elif size:
            (below if is_below else above).append(_power(_base(law, i), size))
    if rooted[0]:
        above.append(("root", *_fraction(*rooted)))
    elif rooted[1]:
        below.append(("root", *_product(rooted[1])))
    if sign < 0:
        first, *rest = above or [(1.0,)]
        lead = first[0]
        above = [
            (-lead,) if isinstance(lead, float) and lead != math.pi else ("neg", *first),
            *rest,
        ]
    return _fraction(above, below)


def _as_power(law: Law, i: int) -> tuple[Nodes, bool] | None:
    """exp(a log(b)) as b**a, and whether that belongs below the bar."""
    term, *others = law.children(i)
    logs = [k for k in law.children(term) if (law.nodes[k].kind, law.nodes[k].value) == (LOG, 1)]
    if others or not logs:
        return None
    return ("pow", *_sum(law, logs[0]), *_term(law, term, 1, logs[0])), law.nodes[term].value < 0


def _base(law: Law, i: int) -> Nodes:
    kind = law.nodes[i].kind
    if kind == COLUMN:
        return (law.nodes[i].column,)
    return _sum(law, i) if kind == BRACKET else (OPERATOR_OF[kind], *_sum(law, i))


def _power(base: Nodes, power: float) -> Nodes:
    if power in (1, 2):
        return base if power == 1 else ("square", *base)
    is_third = power % 1 and power == round(3 * power) / 3
    return ("pow", *base, *(("div", float(round(3 * power)), 3.0) if is_third else (power,)))


def _number(value: float, free: bool) -> tuple[list[Nodes], list[Nodes]]:
    """The factors above and below the bar. A round number is a fraction times a power of pi."""
    if free:
        return [(_Fitted(value),)], []
    for power in (0, 1, -1, 2, -2):
        ratio = Fraction(value / math.pi**power).limit_denominator(LARGEST_WHOLE)
        if ratio.numerator <= LARGEST_WHOLE and math.isclose(ratio * math.pi**power, value):
            sides = zip(ratio.as_integer_ratio(), (power, -power), strict=True)
            above, below = (
                [(float(whole),)] * (whole != 1) + [_power((math.pi,), pis)] * (pis > 0)
                for whole, pis in sides
            )
            return above, below
    return [] if value == 1 else [(value,)], []


def _product(factors: Sequence[Nodes]) -> Nodes:
    return reduce(lambda a, b: ("mul", *a, *b), factors) if factors else (1.0,)


def _fraction(above: Sequence[Nodes], below: Sequence[Nodes]) -> Nodes:
    return ("div", *_product(above), *_product(below)) if below else _product(above)
