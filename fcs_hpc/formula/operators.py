"""The operators: one row each, in the order of cython_ext/kernels/operators.h.

A form is a format string over the operands `a` and `b`. `{a:product}` stands in brackets unless it
binds at least as tightly as a product. For the SQL specifiers, see export/sql.py, and for
the two Excel forms, export/excel.py.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

SUM, PRODUCT, NEGATIVE, POWER, ATOM = range(5)
BINDINGS = {"": SUM, "product": PRODUCT, "negative": NEGATIVE, "power": POWER, "atom": ATOM}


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
    c: str
    excel: str
    excel_limit: str
    """Its value where an operand is infinite, or where `excel` is an error."""
    call: str | None = None
    """The name of the function that the parser reads as this operator."""
    never_negative: bool = False
    legend: tuple[str, str] | None = None
    """What a reader has to be told of it, as text and as LaTeX."""
    python: str | None = None
    """Its form with NumPy, if that is not its text."""


def _function(name: str, latex: str, sql: str, call: str = "", **more: Any) -> Operator:
    """An operator that NumPy, SymPy, C and Excel know as `call`, which is by default its name."""
    call = call or name
    text = f"{call}({{a}})"
    forms = {"c": text, "excel": f"{call.upper()}({{a}})", "excel_limit": "NA()", **more}
    return Operator(
        name, 1, ATOM, text, latex, sql, lambda s, a: getattr(s, call)(a), call=call, **forms
    )


OPERATORS = (
    Operator(
        "add", 2, SUM, "{a} + {b:product}", "{a} + {b:product}", "({a} + {b})",
        lambda s, a, b: s.Add(a, b),
        c="({a} + {b})", excel="({a}+{b})", excel_limit="IF({a}=-{b},NA(),SIGN({a}/2+{b}/2)*{inf})",
    ),
    Operator(
        "sub", 2, SUM, "{a} - {b:product}", "{a} - {b:product}", "({a} - {b})",
        lambda s, a, b: s.Add(a, s.Mul(-1, b)),
        c="({a} - {b})", excel="({a}-{b})", excel_limit="IF({a}={b},NA(),SIGN({a}/2-{b}/2)*{inf})",
    ),
    Operator(
        "mul", 2, PRODUCT, "{a:product} * {b:power}", r"{a:product} \cdot {b:product}",
        "({a} * {b})", lambda s, a, b: s.Mul(a, b),
        c="({a} * {b})", excel="({a}*{b})",
        excel_limit="IF(OR({a}=0,{b}=0),NA(),SIGN({a})*SIGN({b})*{inf})",
    ),
    Operator(  # the analytic quotient
        "aq", 2, PRODUCT, "{a:product} / sqrt(1 + {b:atom}**2)",
        r"\frac{{{a}}}{{\sqrt{{1 + {b:atom}^{{2}}}}}}", "({a} / sqrt(1 + power({b:exact}, 2)))",
        lambda s, a, b: s.Mul(a, s.Pow(s.sqrt(s.Add(1, s.Pow(b, 2))), -1)),
        c="({a} / sqrt(1 + pow({b}, 2)))", excel="({a}/SQRT(1+SUMSQ({b})))",
        excel_limit="IF(ABS({a})<{inf},0,IF(ABS({b})<1E+154,{a},NA()))",
    ),
    Operator(
        "div", 2, PRODUCT, "{a:product} / {b:power}", r"\frac{{{a}}}{{{b}}}", "({a} / {b})",
        lambda s, a, b: s.Mul(a, s.Pow(b, -1)),
        c="({a} / {b})", excel="({a}/{b})",
        excel_limit="IF(ABS({b})={inf},IF(ABS({a})={inf},NA(),0),"
        "IF(AND({a}=0,{b}=0),NA(),SIGN({a})*IF({b}<0,-1,1)*{inf}))",
    ),
    Operator(
        "square", 1, POWER, "{a:atom}**2", "{a:atom}^{{2}}", "power({a:bare}, 2)",
        lambda s, a: s.Pow(a, 2), never_negative=True,
        c="pow({a}, 2)", excel="SUMSQ({a})", excel_limit="{inf}",
    ),
    Operator(
        "exp", 1, ATOM, "exp({a})", r"\operatorname{{exp}}\left({a}\right)", "exp({a:exact})",
        lambda s, a: s.exp(a), call="exp", never_negative=True,
        c="exp({a})", excel="EXP({a})", excel_limit="IF({a}>0,{inf},0)",
    ),
    Operator(
        "sqrt", 1, ATOM, "sqrt({a:magnitude})", r"\sqrt{{\left|{a}\right|}}", "sqrt(abs({a:bare}))",
        lambda s, a: s.sqrt(s.Abs(a)), never_negative=True,
        c="sqrt(fabs({a}))", excel="SQRT(ABS({a}))", excel_limit="{inf}",
    ),
    Operator(
        "log", 1, ATOM, "plog({a})", r"\operatorname{{plog}}\left({a}\right)",
        "CASE {a:bare} WHEN 0 THEN 0e0 ELSE ln(abs({a:bare})) END",
        lambda s, a: s.Piecewise((0, s.Eq(a, 0)), (s.log(s.Abs(a)), True)), call="plog",
        c="plog({a})", excel="IF({a}=0,0,LN(ABS({a})))", excel_limit="{inf}",
        legend=(
            "plog(a) is log(abs(a)), and 0 at 0.",
            r"\text{where $\operatorname{plog}(a) = \ln|a|$, and $0$ at $a = 0$}",
        ),
    ),
    # DuckDB raises an error outside a function's domain, hence the cases. NULL stands for NaN.
    _function(
        "root", r"\sqrt{{{a}}}", "CASE WHEN {a:exact} >= 0 THEN sqrt({a:exact}) END", "sqrt",
        never_negative=True, excel_limit="IF({a}>0,{inf},NA())",
    ),
    _function(
        "ln", r"\ln\left({a}\right)",
        "CASE WHEN {a:exact} > 0 THEN ln({a:exact}) WHEN {a:exact} = 0 THEN -9e999 END", "log",
        excel="LN({a})", excel_limit="IF({a}<0,NA(),IF({a}=0,-{inf},{inf}))",
    ),
    Operator(
        "neg", 1, NEGATIVE, "-{a:power}", "-{a:product}", "(0e0 - {a})", lambda s, a: s.Mul(-1, a),
        c="(-{a})", excel="(-{a})", excel_limit="-{a}",
    ),
    Operator(
        "pow", 2, POWER, "{a:atom}**{b:negative}", "{a:atom}^{{{b}}}",
        "NULLIF(power({a:exact}, {b:exact}), 'NaN')", lambda s, a, b: s.Pow(a, b),
        python="np.power({a}, {b})", c="pow({a}, {b})",
        excel="IF(AND({a}<0,{b}<>INT({b})),NA(),POWER({a},{b}))",  # else -8 has a cube root
        excel_limit="IF(OR({b}=0,ABS({a})=1)*OR({a}>=0,{b}=INT({b})),1,"
        "IF(AND({a}<0,{a}>-{inf},{b}<>INT({b})),NA(),"
        "IF((ABS({a})>1)=({b}>0),IF(AND({a}<0,{b}/2-INT({b}/2)=0.5),-1,1)*{inf},0)))",
    ),
    Operator(
        "min", 2, ATOM, "min({a}, {b})", r"\min\left({a}, {b}\right)",
        "CASE {a:ordered} < {b:ordered} WHEN TRUE THEN {a:exact} WHEN FALSE THEN {b:exact} END",
        lambda s, a, b: s.Min(a, b), call="min", python="np.minimum({a}, {b})",
        c="least({a}, {b})", excel="MIN({a},{b})", excel_limit="MIN({a},{b})",
    ),
    Operator(
        "max", 2, ATOM, "max({a}, {b})", r"\max\left({a}, {b}\right)",
        "CASE {a:ordered} > {b:ordered} WHEN TRUE THEN {a:exact} WHEN FALSE THEN {b:exact} END",
        lambda s, a, b: s.Max(a, b), call="max", python="np.maximum({a}, {b})",
        c="greatest({a}, {b})", excel="MAX({a},{b})", excel_limit="MAX({a},{b})",
    ),
    Operator(
        "threshold", 2, ATOM, "[{a} > {b}]", r"\left[{a} > {b}\right]",
        "CAST({a:ordered} > {b:ordered} AS DOUBLE PRECISION)",
        lambda s, a, b: s.Piecewise((1, s.Gt(a, b)), (0, True)), never_negative=True,
        python="above({a}, {b})",
        c="above({a}, {b})", excel="IF({a}>{b},1,0)", excel_limit="IF({a}>{b},1,0)",
        legend=(
            "[a > b] is 1 where that holds, and else 0.",
            r"\text{where $[a > b]$ is $1$ if that holds, and else $0$}",
        ),
    ),
    Operator(
        "abs", 1, ATOM, "abs({a})", r"\left|{a}\right|", "abs({a:bare})", lambda s, a: s.Abs(a),
        call="abs", never_negative=True, c="fabs({a})", excel="ABS({a})", excel_limit="{inf}",
    ),
    _function("tanh", r"\tanh\left({a}\right)", "tanh({a:exact})", excel_limit="SIGN({a})"),
    _function(
        "sin", r"\sin\left({a}\right)", "CASE WHEN abs({a:bare}) < 1e300 THEN sin({a:bare}) END"
    ),
    _function(
        "cos", r"\cos\left({a}\right)", "CASE WHEN abs({a:bare}) < 1e300 THEN cos({a:bare}) END"
    ),
    _function(
        "asin", r"\arcsin\left({a}\right)", "CASE WHEN abs({a:bare}) <= 1 THEN asin({a:bare}) END"
    ),
)  # fmt: skip
USUAL_POWERS = (-3.0, -2.0, -1.5, -1.0, -0.5, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0)
"""Such a power is a part of the form of a term, and no fitted number."""
PLAIN = {"sqrt": "root", "log": "ln"}
"""The ordinary functions, by the names of their protected twins."""
FUNCTIONS = tuple(one.name for one in OPERATORS if one.name not in ("neg", *PLAIN.values()))
"""What a user can ask a search for."""
NUMBER_OF = {operator.name: number for number, operator in enumerate(OPERATORS)}
PAPER_OPERATORS = ("add", "sub", "mul", "aq", "square", "exp", "sqrt", "log")


def operator_named(name: str) -> Operator:
    """Raises KeyError for an unknown one, so that no printer can pass it over."""
    return OPERATORS[NUMBER_OF[name]]
