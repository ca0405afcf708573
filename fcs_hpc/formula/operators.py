"""The operators: one row each, in the order of cython_ext/kernels/operators.h.

A form is a format string over the operands `a` and `b`. `{a:product}` stands in brackets unless it
binds at least as tightly as a product. For the SQL specifiers, see export/sql.py.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

SUM, PRODUCT, NEGATIVE, POWER, ATOM = range(5)
BINDINGS = {"": SUM, "product": PRODUCT, "power": POWER, "atom": ATOM}


class Operator(NamedTuple):
    name: str
    arity: int
    binding: int
    """Of its text."""
    text: str
    latex: str
    sql: str
    sympy: Callable[..., Any]
    """Takes SymPy's classes, which here evaluate nothing, and then the operands."""
    call: str | None = None
    """The name of the function that the parser reads as this operator."""
    never_negative: bool = False
    legend: tuple[str, str] | None = None
    """What a reader has to be told of it, as text and as LaTeX."""


OPERATORS = (
    Operator(
        "add", 2, SUM, "{a} + {b:product}", "{a} + {b:product}", "({a} + {b})",
        lambda s, a, b: s.Add(a, b),
    ),
    Operator(
        "sub", 2, SUM, "{a} - {b:product}", "{a} - {b:product}", "({a} - {b})",
        lambda s, a, b: s.Add(a, s.Mul(-1, b)),
    ),
    Operator(
        "mul", 2, PRODUCT, "{a:product} * {b:power}", r"{a:product} \cdot {b:product}",
        "({a} * {b})", lambda s, a, b: s.Mul(a, b),
    ),
    Operator(  # the analytic quotient
        "aq", 2, PRODUCT, "{a:product} / sqrt(1 + {b:atom}**2)",
        r"\frac{{{a}}}{{\sqrt{{1 + {b:atom}^{{2}}}}}}", "({a} / sqrt(1 + power({b:exact}, 2)))",
        lambda s, a, b: s.Mul(a, s.Pow(s.sqrt(s.Add(1, s.Pow(b, 2))), -1)),
    ),
    Operator(
        "div", 2, PRODUCT, "{a:product} / {b:power}", r"\frac{{{a}}}{{{b}}}", "({a} / {b})",
        lambda s, a, b: s.Mul(a, s.Pow(b, -1)),
    ),
    Operator(
        "square", 1, POWER, "{a:atom}**2", "{a:atom}^{{2}}", "power({a:bare}, 2)",
        lambda s, a: s.Pow(a, 2), never_negative=True,
    ),
    Operator(
        "exp", 1, ATOM, "exp({a})", r"\operatorname{{exp}}\left({a}\right)", "exp({a:exact})",
        lambda s, a: s.exp(a), call="exp", never_negative=True,
    ),
    Operator(
        "sqrt", 1, ATOM, "sqrt({a:magnitude})", r"\sqrt{{\left|{a}\right|}}", "sqrt(abs({a:bare}))",
        lambda s, a: s.sqrt(s.Abs(a)), call="sqrt", never_negative=True,
    ),
    Operator(
        "log", 1, ATOM, "plog({a})", r"\operatorname{{plog}}\left({a}\right)",
        "CASE {a:bare} WHEN 0 THEN 0e0 ELSE ln(abs({a:bare})) END",
        lambda s, a: s.Piecewise((0, s.Eq(a, 0)), (s.log(s.Abs(a)), True)), call="plog",
        legend=(
            "plog(a) is log(abs(a)), and 0 at 0.",
            r"\text{where $\operatorname{plog}(a) = \ln|a|$, and $0$ at $a = 0$}",
        ),
    ),
)  # fmt: skip
NUMBER_OF = {operator.name: number for number, operator in enumerate(OPERATORS)}
PAPER_OPERATORS = ("add", "sub", "mul", "aq", "square", "exp", "sqrt", "log")
V1_OPERATORS = ("add", "sub", "mul", "div", "square", "exp", "sqrt", "log")


def operator_named(name: str) -> Operator:
    """Raises KeyError for an unknown one, so that no printer can pass it over."""
    return OPERATORS[NUMBER_OF[name]]
