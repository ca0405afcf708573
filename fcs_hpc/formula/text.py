"""The printed form of a formula. Read as Python, it does the same operations in the same order."""

import json
import keyword
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fcs_hpc.formula.operators import (
    ATOM,
    BINDINGS,
    NEGATIVE,
    OPERATORS,
    PRODUCT,
    SUM,
    operator_named,
)
from fcs_hpc.formula.tree import Definition, Formula
from fcs_hpc.table import Input

FUNCTIONS = frozenset({"abs", "exp", "plog", "sqrt"})
"""A column of such a name stands in backticks. In a neat formula, so does any of `CALLS`."""
CALLS = {one.call: one for one in OPERATORS if one.call}


class Term(NamedTuple):
    text: str
    binding: int
    never_negative: bool = False

    def __format__(self, specifier: str) -> str:
        if specifier == "magnitude":
            return self.text if self.never_negative else f"abs({self.text})"
        return self.text if self.binding >= BINDINGS[specifier] else f"({self.text})"


def legends(formulas: Iterable[Formula], latex: bool = False) -> list[str]:
    """What a reader has to be told of the operators in these formulas."""
    formulas = list(formulas)
    used = {node for formula in formulas for node in formula.nodes}
    ours = [one.legend[latex] for one in OPERATORS if one.legend and one.name in used]
    return ours if latex else [*definition_texts(formulas), *ours]  # LaTeX writes the calls out


def definition_texts(formulas: Iterable[Formula]) -> list[str]:
    """Of the user's operators that these formulas call."""
    called = dict.fromkeys(one for formula in formulas for one in formula.calls())
    return [
        f"{name}({', '.join(parameters)}) = {formula_text(body, [*map(Input, parameters)])}"
        for name, parameters, body in called
    ]


def formula_text(formula: Formula, inputs: Sequence[Input], *, python: bool = False) -> str:
    """With `python`, as NumPy computes it, and with defined operators written out."""
    neat = formula.neat and not python
    has_pi = neat and math.pi in formula.nodes and all(one.column != "pi" for one in inputs)

    def column(position: int) -> Term:
        text = input_text(inputs[position])
        return Term(f"`{text}`" if neat and text in CALLS else text, ATOM)

    def constant(value: float) -> Term:
        text = "pi" if has_pi and value == math.pi else repr(value)
        if neat:
            text = text.removesuffix(".0")
            text = np.format_float_scientific(value, trim="-") if text.endswith("000000") else text
        return Term(text, NEGATIVE) if text.startswith("-") else Term(text, ATOM, True)

    def term(part: Formula) -> Term:
        if python or not part.definitions or len(part.nodes) == 1:
            return part.fold(column, constant, partial(_apply, python))
        root, operands = part.parts()
        if isinstance(root, Definition):
            return Term(f"{root.name}({', '.join(term(one).text for one in operands)})", ATOM)
        return _apply(python, str(root), *map(term, operands))

    return term(formula).text


def input_text(item: Input) -> str:
    subject = subject_text(item)
    if item.category is not None:
        return f"[{subject} == {category_text(item.category)}]"
    if item.kind == "level":
        return f"{name_text(item.name or 'k')}[{subject}]"
    return f"[{subject} is missing]" if item.kind == "missing" else subject


def subject_text(item: Input) -> str:
    """The column that an input reads, or the part of its dates."""
    return f"{item.part}({name_text(item.column)})" if item.part else name_text(item.column)


def category_text(category: str) -> str:
    return _escaped(json.dumps(category, ensure_ascii=False))


def name_text(name: str) -> str:
    """A name that Python would misread stands in backticks, with a backtick in it doubled."""
    plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    if plain and not keyword.iskeyword(name) and name not in FUNCTIONS:
        return name
    return "`" + _escaped(name.replace("\\", "\\\\").replace("`", "``")) + "`"


def _escaped(text: str) -> str:
    """Keep line breaks and a terminal's control codes out of a formula."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _apply(python: bool, name: str, *operands: Term) -> Term:
    keeps_sign = name in ("add", "mul") and all(one.never_negative for one in operands)
    name, a, b = _tidied(name, operands[0], operands[-1])
    operator = operator_named(name)
    if name == "threshold" and not python and _is_number(a) and not _is_number(b):
        return Term(f"[{b} < {a}]", ATOM, True)
    text = (operator.python if python and operator.python else operator.text).format(a=a, b=b)
    return Term(text, operator.binding, keeps_sign or operator.never_negative)


def _tidied(name: str, a: Term, b: Term) -> tuple[str, Term, Term]:
    """The same bits with fewer brackets and signs."""
    if name == "mul" and (b.binding == PRODUCT < a.binding or b.binding == NEGATIVE < a.binding):
        a, b = b, a
    if name == "add" and (b.binding == SUM < a.binding or (_is_negated(a) and not _is_negated(b))):
        a, b = b, a
    if name in ("add", "sub") and _is_negated(b):
        return "sub" if name == "add" else "add", a, Term(b.text[1:], PRODUCT)
    return name, a, b


def _is_number(term: Term) -> bool:
    return re.fullmatch(r"-?\d[\d.]*(e[-+]\d+)?", term.text) is not None


def _is_negated(term: Term) -> bool:
    """Whether it is a negated term, or a product that starts with one."""
    return term.binding > SUM and term.text.startswith("-")
