"""Reads a formula in the form that text.py prints. Nothing is ever run."""

import ast
import re
from collections.abc import Sequence

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.formula.operators import OPERATORS
from fcs_hpc.formula.text import input_text, name_text
from fcs_hpc.formula.tree import Formula, Node, TooLargeError
from fcs_hpc.table import Input
from fcs_hpc.wording import quoted

MOST_CHARACTERS = 10_000
MOST_NODES = 1_000
CALLS = {one.call: one for one in OPERATORS if one.call}
FUNCTIONS = sorted({"abs", "log", *CALLS})
QUOTED = r"`(?:[^`]|``)*`"
WORD = r"[^\s\d.`()\[\]*/+^=,-][^\s`()\[\]*/+^=,-]*"
TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |\[\s*(?P<column>{QUOTED}|{WORD})\s*==\s*(?P<category>"(?:[^"\\]|\\.)*")\s*\]
    |(?P<function>(?:{"|".join(FUNCTIONS)})(?=\s*\())
    |(?P<name>{QUOTED}|{WORD})""",
    re.VERBOSE,
)
BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
SYNTAX = (
    "Write it as results print it, with numbers, columns, + - * /, **2 and the functions "
    f"{', '.join(FUNCTIONS)}; a name with spaces or signs stands in `backticks`."
)
Nodes = tuple[Node, ...]


def parse_formula(text: str, inputs: Sequence[Input]) -> Formula:
    positions = {input_text(item): position for position, item in enumerate(inputs)}

    def numbered(token: re.Match[str]) -> str:
        if token["number"] or token["function"]:
            return token[0]
        name = _canonical(token["name"] or token["column"])
        name = f"[{name} == {token['category']}]" if token["category"] else name
        if name not in positions:
            raise InputError(
                f"The formula {quoted(text)} names {name}, which is no column or indicator of the "
                f"table. {suggest(name, positions)}"
            )
        return f" x{positions[name]} "  # or a digit beside it would change the number

    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A formula can have at most {MOST_CHARACTERS:,} characters.")
    source = " ".join(TOKEN.sub(numbered, text).replace("^", "**").split())
    try:
        return Formula(_nodes(ast.parse(source, mode="eval").body))
    except TooLargeError as error:
        raise InputError(f"The formula {quoted(text)} {error}. Shorten it.") from None
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise InputError(f"Cannot read the formula {quoted(text)}. {SYNTAX}") from None


def _canonical(name: str) -> str:
    """Backticks may stand round a name that needs none."""
    bare = name.strip("`")
    return name_text(bare) if bare.isidentifier() and len(name) - len(bare) in (0, 2) else name


def _nodes(node: ast.expr) -> Nodes:
    nodes = _translate(node)
    if len(nodes) > MOST_NODES:
        raise TooLargeError(f"has over {MOST_NODES:,} nodes")
    return nodes


def _translate(node: ast.expr) -> Nodes:
    match node:
        case ast.Name(name) if re.fullmatch(r"x\d+", name):
            return (int(name[1:]),)
        case ast.Constant(int() | float() as value):
            return (float(value),)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return (-float(value),)
        case ast.UnaryOp(ast.USub(), operand):
            return ("mul", -1.0, *_nodes(operand))
        case ast.BinOp(base, ast.Pow(), ast.Constant(int() | float() as exponent)):
            return _power(_nodes(base), exponent)
        case ast.BinOp(
            numerator,
            ast.Div(),
            ast.Call(
                ast.Name("sqrt"),
                [
                    ast.BinOp(
                        ast.Constant(int(1)), ast.Add(), ast.BinOp(b, ast.Pow(), ast.Constant(2))
                    )
                ],
            ),
        ):
            return ("aq", *_nodes(numerator), *_nodes(b))
        case ast.BinOp(left, operator, right) if type(operator) in BINARY:
            return (BINARY[type(operator)], *_nodes(left), *_nodes(right))
        case ast.Call(ast.Name("abs"), [operand], []):
            return ("sqrt", "square", *_nodes(operand))
        case ast.Call(ast.Name("sqrt" | "plog" | "log" as name), [operand], []):
            match operand:
                case ast.Call(ast.Name("abs"), [inner], []):
                    operand = inner
            return (name.removeprefix("p"), *_nodes(operand))
        case ast.Call(ast.Name(name), operands, []) if name in CALLS:
            if len(operands) == CALLS[name].arity:
                return (CALLS[name].name, *(one for each in operands for one in _nodes(each)))
    raise ValueError("not a formula")


def _power(base: Nodes, exponent: float) -> Nodes:
    powers: dict[float, Nodes] = {
        0.5: ("sqrt", *base),
        2: ("square", *base),
        3: ("mul", "square", *base, *base),
        4: ("square", "square", *base),
    }
    if exponent not in powers:
        raise ValueError("no such power")
    return powers[exponent]
