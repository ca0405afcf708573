"""Reads a formula in the form that text.py prints, or as people type it. Nothing is ever run."""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fcs_hpc.errors import InputError
from fcs_hpc.formula.text import CALLS, input_text
from fcs_hpc.formula.tokens import Source, UnreadableError
from fcs_hpc.formula.tree import Definition, Formula, Node, TooLargeError
from fcs_hpc.formula.values import evaluate
from fcs_hpc.table import Input
from fcs_hpc.types import Floats
from fcs_hpc.wording import counted, quoted

MOST_CHARACTERS = 10_000
MOST_NODES = 1_000
FUNCTIONS = sorted(CALLS)
BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
SYNTAX = (
    "Write it with numbers, columns, + - * / **, [a > b], ? for a constant to fit, and the "
    f"functions {', '.join(FUNCTIONS)}; a name with spaces or signs stands in `backticks`."
)
Nodes = tuple[Node, ...]


class Template(NamedTuple):
    """A formula whose free constants, which are written ?, are still to be fitted."""

    formula: Formula
    free: tuple[tuple[int, ...], ...]
    """For each ?, its places among the nodes. A defined operator may repeat an argument."""

    def filled(self, values: Sequence[float]) -> Formula:
        formula = self.formula
        for places, value in zip(self.free, values, strict=True):
            formula = formula.with_constant(places, float(value))
        return formula

    @property
    def values(self) -> Floats:
        return np.array([self.formula.nodes[places[0]] for places in self.free], float)

    def fixed(self, k: int, value: float) -> "Template":
        """Return it with a number in place of its k-th free constant."""
        formula = self.formula.with_constant(self.free[k], float(value))
        return Template(formula, self.free[:k] + self.free[k + 1 :])

    def with_columns(self, columns: Mapping[int, int]) -> Formula:
        """Return its formula with these columns in place of some of its free constants."""
        moved = {at: j for k, j in columns.items() for at in self.free[k]}
        nodes = (moved.get(at, node) for at, node in enumerate(self.formula.nodes))
        return replace(self.formula, nodes=tuple(nodes))

    def within(self, *first: Node) -> "Template":
        """Return it with these nodes in front, such as a function."""
        free = tuple(tuple(at + len(first) for at in places) for places in self.free)
        return Template(replace(self.formula, nodes=(*first, *self.formula.nodes)), free)


def parse_formula(text: str, inputs: Sequence[Input], *, plain: bool = False) -> Formula:
    """With `plain`, sqrt and log are the ordinary functions. Without, they take magnitudes."""
    formula, free = parse_template(text, inputs, plain=plain)
    if free:
        raise InputError(f"The formula {quoted(text)} has a ?. Write a number in its place.")
    return formula


def parse_template(
    text: str,
    inputs: Sequence[Input],
    *,
    plain: bool = False,
    definitions: tuple[Definition, ...] = (),
    noun: str = "column or indicator of the table",
) -> Template:
    """Each ? is 1 for now. `noun` says in a message what the inputs are."""
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"A formula can have at most {MOST_CHARACTERS:,} characters.")
    positions = {input_text(item): position for position, item in enumerate(inputs)}
    try:
        source = Source(text, positions, [*FUNCTIONS, *(one.name for one in definitions)], noun)
        nodes = _Reader(source, plain, definitions).nodes(_syntax_tree(source))
        known = tuple(float(node) if isinstance(node, _Free) else node for node in nodes)
        formula = Formula(known, plain, definitions)
    except TooLargeError as error:
        raise InputError(f"The formula {quoted(text)} {error}. Shorten it.") from None
    except UnreadableError as error:
        more = "" if str(error).endswith((".", "?")) else f". {SYNTAX}"
        raise InputError(f"The formula {quoted(text)} {error}{more}") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError(f"The formula {quoted(text)} is nested too deeply. Shorten it.") from None
    places: dict[int, list[int]] = {}
    for at, node in enumerate(nodes):
        if isinstance(node, _Free):
            places.setdefault(id(node), []).append(at)
    return Template(formula, tuple(map(tuple, places.values())))


def _syntax_tree(source: Source) -> ast.expr:
    try:
        return ast.parse(source.python, mode="eval").body
    except SyntaxError as error:
        if not 0 < (error.offset or 0) <= len(source.python):
            raise UnreadableError("ends too soon") from None
        part = quoted(source.part((error.offset or 0) - 1))
        if "never closed" in error.msg:
            raise UnreadableError(f"lacks a closing bracket for {part}") from None
        raise UnreadableError(f"cannot be read from {part} on") from None


class _Free(float):
    """A ?. Its copies are one object."""


@dataclass(frozen=True)
class _Reader:
    source: Source
    plain: bool
    definitions: tuple[Definition, ...]

    def nodes(self, node: ast.expr) -> Nodes:
        nodes = self._as_in_paper(node) or self._translate(node)
        if len(nodes) > MOST_NODES:
            raise TooLargeError(f"has over {MOST_NODES:,} nodes")
        return nodes

    def _of(self, name: str, *operands: ast.expr) -> Nodes:
        return (name, *(node for operand in operands for node in self.nodes(operand)))

    def _part(self, node: ast.expr) -> str:
        return quoted(self.source.part(node.col_offset, node.end_col_offset))

    def _translate(self, node: ast.expr) -> Nodes:
        match node:
            case ast.Name(name) if re.fullmatch(r"x\d+", name):
                return (int(name[1:]),)
            case ast.Name(name) | ast.UnaryOp(ast.USub(), ast.Name(name)) if name[0] == "q":
                return (_Free(1),)
            case ast.Constant(int() | float() as value):
                return self._number(node, float(str(value)))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return self._number(node, -float(str(value)))
            case ast.UnaryOp(ast.USub(), operand):
                return self._of("neg", operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.nodes(operand)
            case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
                return self._of("square", base)
            case ast.BinOp(base, ast.Pow(), exponent):
                power = self._exponent(exponent)
                if type(power[0]) is float and not isinstance(exponent, ast.Constant):
                    return self.nodes(ast.BinOp(base, ast.Pow(), ast.Constant(power[0])))
                return (*self._of("pow", base), *power)
            case ast.BinOp(left, ast.Div(), right) if b := _under_analytic_quotient(right):
                return self._of("aq", left, b)
            case ast.BinOp(left, operator, right) if type(operator) in BINARY:
                return self._of(BINARY[type(operator)], left, right)
            case ast.List([ast.Compare() as comparison]) | (ast.Compare() as comparison):
                return self._compared(comparison)
            case ast.Call(ast.Name(name), operands, []) if name[0] == "f":
                return self._called(node, int(name[1:]), operands)
        raise UnreadableError(f"has the part {self._part(node)}, which cannot be read")

    def _number(self, node: ast.expr, value: float) -> Nodes:
        if not math.isfinite(value):
            raise UnreadableError(f"has {self._part(node)}, which is no finite number.")
        return (value,)

    def _exponent(self, node: ast.expr) -> Nodes:
        """One such as (1 / 3) becomes its value."""
        nodes = self.nodes(node)
        if len(nodes) == 1 or any(isinstance(one, int | _Free) for one in nodes):
            return nodes
        value = float(evaluate([Formula(("add", 0, *nodes))], np.zeros((1, 1)))[0, 0])
        whole = float(np.rint(value))  # 2^3 comes out a rounding short of 8
        value = whole if math.isclose(value, whole, rel_tol=1e-14) else value
        return (value,) if math.isfinite(value) else nodes

    def _compared(self, node: ast.Compare) -> Nodes:
        """1 < a <= 3 is the product of two thresholds."""
        sides = pairwise(map(self.nodes, [node.left, *node.comparators]))
        steps = (_threshold(sign, *pair) for sign, pair in zip(node.ops, sides, strict=True))
        return reduce(lambda a, b: ("mul", *a, *b), steps)

    def _called(self, node: ast.expr, number: int, operands: list[ast.expr]) -> Nodes:
        if number >= len(FUNCTIONS):
            defined = self.definitions[number - len(FUNCTIONS)]
            self._check_count(node, defined.name, len(defined.parameters), len(operands))
            return defined.of([*map(self.nodes, operands)])
        operator = CALLS[name := FUNCTIONS[number]]
        if name in ("min", "max") and len(operands) > 2:
            return reduce(lambda a, b: (name, *a, *b), map(self.nodes, operands))
        self._check_count(node, name, operator.arity, len(operands))
        if name == "sqrt" and (inner := _operand_of(operands[0], "abs")):
            return self._of("sqrt", inner)
        return self._of(operator.name, *operands)

    def _check_count(self, node: ast.expr, name: str, wanted: int, given: int) -> None:
        if given != wanted:
            takes = counted(wanted, "argument")
            raise UnreadableError(f"has the part {self._part(node)}, but {name} takes {takes}.")

    def _as_in_paper(self, node: ast.expr) -> Nodes | None:
        """The forms that paper spells with its own few operators."""
        match None if self.plain else node:
            case ast.UnaryOp(ast.USub(), operand) if not isinstance(operand, ast.Constant):
                return ("mul", -1.0, *self.nodes(operand))
            case ast.BinOp(base, ast.Pow(), ast.Constant(0.5)):
                return self._of("sqrt", base)
            case ast.BinOp(base, ast.Pow(), ast.Constant(3)):
                return ("mul", "square", *self.nodes(base) * 2)
            case ast.BinOp(base, ast.Pow(), ast.Constant(4)):
                return ("square", *self._of("square", base))
            case ast.Call() if inner := _operand_of(node, "abs"):
                return ("sqrt", *self._of("square", inner))
            case ast.Call():
                for name in ("sqrt", "plog", "log"):
                    if inner := _operand_of(node, name):
                        return self._of(name.removeprefix("p"), _operand_of(inner, "abs") or inner)
        return None


def _threshold(sign: ast.cmpop, a: Nodes, b: Nodes) -> Nodes:
    if isinstance(sign, ast.Eq | ast.NotEq):
        a, b = ("abs", "sub", *a, *b), (0.0,)
    elif isinstance(sign, ast.Lt | ast.GtE):
        a, b = b, a
    above = ("threshold", *a, *b)
    return ("sub", 1.0, *above) if isinstance(sign, ast.GtE | ast.LtE | ast.Eq) else above


def _operand_of(node: ast.expr, function: str) -> ast.expr | None:
    """If the node calls this function."""
    match node:
        case ast.Call(ast.Name(name), [operand], []) if name == f"f{FUNCTIONS.index(function)}":
            return operand
    return None


def _under_analytic_quotient(denominator: ast.expr) -> ast.expr | None:
    """The b of sqrt(1 + b**2)."""
    match _operand_of(denominator, "sqrt"):
        case ast.BinOp(ast.Constant(int(1)), ast.Add(), ast.BinOp(b, ast.Pow(), ast.Constant(2))):
            return b
    return None
