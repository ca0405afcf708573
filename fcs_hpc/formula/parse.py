"""Reads a formula in the form that text.py prints. Nothing is ever run."""

import ast
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from fcs_hpc.errors import InputError, suggest
from fcs_hpc.formula.text import CALLS, input_text, name_text
from fcs_hpc.formula.tree import Formula, Node, TooLargeError
from fcs_hpc.table import Input
from fcs_hpc.wording import quoted

MOST_CHARACTERS = 10_000
MOST_NODES = 1_000
FUNCTIONS = sorted(CALLS)
QUOTED = r"`(?:[^`]|``)*`"
WORD = r"[^\s\d.`()\[\]*/+^=,<>-][^\s`()\[\]*/+^=,<>-]*"
TOKEN = re.compile(
    rf"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |\[\s*(?P<column>{QUOTED}|{WORD})\s*==\s*(?P<category>"(?:[^"\\]|\\.)*")\s*\]
    |(?P<function>(?:{"|".join(FUNCTIONS)})(?=\s*\())
    |(?P<name>{QUOTED}|{WORD})""",
    re.VERBOSE,
)
BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
SYNTAX = (
    "Write it as results print it, with numbers, columns, + - * / **, [a > b] and the functions "
    f"{', '.join(FUNCTIONS)}; a name with spaces or signs stands in `backticks`."
)
Nodes = tuple[Node, ...]


def parse_formula(text: str, inputs: Sequence[Input], *, plain: bool = False) -> Formula:
    """With `plain`, sqrt and log are the ordinary functions. Without, they take magnitudes."""
    positions = {input_text(item): position for position, item in enumerate(inputs)}

    def numbered(token: re.Match[str]) -> str:
        if token["number"] or token["function"]:
            return token[0]
        name = _canonical(token["name"] or token["column"])
        name = f"[{name} == {token['category']}]" if token["category"] else name
        if name == "pi" and name not in positions:
            return f" {math.pi!r} "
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
        return Formula(_Reader(plain).nodes(ast.parse(source, mode="eval").body), neat=plain)
    except TooLargeError as error:
        raise InputError(f"The formula {quoted(text)} {error}. Shorten it.") from None
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        raise InputError(f"Cannot read the formula {quoted(text)}. {SYNTAX}") from None


def _canonical(name: str) -> str:
    """Backticks may stand round a name that needs none."""
    bare = name.strip("`")
    return name_text(bare) if bare.isidentifier() and len(name) - len(bare) in (0, 2) else name


@dataclass(frozen=True)
class _Reader:
    plain: bool

    def nodes(self, node: ast.expr) -> Nodes:
        nodes = self._as_in_v1(node) or self._translate(node)
        if len(nodes) > MOST_NODES:
            raise TooLargeError(f"has over {MOST_NODES:,} nodes")
        return nodes

    def _of(self, name: str, *operands: ast.expr) -> Nodes:
        return (name, *(node for operand in operands for node in self.nodes(operand)))

    def _translate(self, node: ast.expr) -> Nodes:
        match node:
            case ast.Name(name) if re.fullmatch(r"x\d+", name):
                return (int(name[1:]),)
            case ast.Constant(int() | float() as value):
                return (float(value),)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return (-float(value),)
            case ast.UnaryOp(ast.USub(), operand):
                return self._of("neg", operand)
            case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
                return self._of("square", base)
            case ast.BinOp(left, ast.Div(), right) if b := _under_analytic_quotient(right):
                return self._of("aq", left, b)
            case ast.BinOp(left, operator, right) if type(operator) in BINARY:
                return self._of(BINARY[type(operator)], left, right)
            case ast.List([ast.Compare(left, [ast.Gt()], [right])]):
                return self._of("threshold", left, right)
            case ast.List([ast.Compare(left, [ast.Lt()], [right])]):
                return self._of("threshold", right, left)
            case ast.Call(ast.Name("sqrt"), [ast.Call(ast.Name("abs"), [operand], [])], []):
                return self._of("sqrt", operand)
            case ast.Call(ast.Name(name), operands, []) if name in CALLS:
                if len(operands) == CALLS[name].arity:
                    return self._of(CALLS[name].name, *operands)
        raise ValueError("not a formula")

    def _as_in_v1(self, node: ast.expr) -> Nodes | None:
        """The forms that v1 and paper spell with their own few operators."""
        match None if self.plain else node:
            case ast.UnaryOp(ast.USub(), operand) if not isinstance(operand, ast.Constant):
                return ("mul", -1.0, *self.nodes(operand))
            case ast.BinOp(base, ast.Pow(), ast.Constant(0.5)):
                return self._of("sqrt", base)
            case ast.BinOp(base, ast.Pow(), ast.Constant(3)):
                return ("mul", "square", *self.nodes(base) * 2)
            case ast.BinOp(base, ast.Pow(), ast.Constant(4)):
                return ("square", *self._of("square", base))
            case ast.Call(ast.Name("abs"), [operand], []):
                return ("sqrt", *self._of("square", operand))
            case ast.Call(ast.Name("sqrt" | "plog" | "log" as name), [operand], []):
                match operand:
                    case ast.Call(ast.Name("abs"), [inner], []):
                        operand = inner
                return self._of(name.removeprefix("p"), operand)
        return None


def _under_analytic_quotient(denominator: ast.expr) -> ast.expr | None:
    """The b of sqrt(1 + b**2)."""
    match denominator:
        case ast.Call(ast.Name("sqrt"), [ast.BinOp(ast.Constant(int(1)), ast.Add(), square)]):
            match square:
                case ast.BinOp(b, ast.Pow(), ast.Constant(2)):
                    return b
    return None
