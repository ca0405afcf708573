"""Formulas in the part of LaTeX (with amsmath) that matplotlib's mathtext knows too."""

import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from fcs_hpc.formula.legend import input_notes, level_rows
from fcs_hpc.formula.operators import ATOM, BINDINGS, NEGATIVE, POWER, PRODUCT, SUM, operator_named
from fcs_hpc.formula.text import legends
from fcs_hpc.formula.tree import Formula
from fcs_hpc.formula.values import FeatureSet
from fcs_hpc.table import Input

LEVELS_IN_A_LINE = 4
ESCAPED_IN_TEXT = "#$%&_{}"
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
AS_MATH = {
    **{sign: sign for sign in "<>|"},
    "\\": r"\backslash",
    "^": r"\wedge",
    "~": r"\sim",
    **{
        unicodedata.lookup(
            f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper()}".replace(
                "LAMBDA", "LAMDA"
            )
        ): f"\\{name}"
        for name in _GREEK.split()
    },
}
"""Characters that pdfLaTeX's text mode lacks, or takes for others."""


class Term(NamedTuple):
    text: str
    binding: int

    def __format__(self, specifier: str) -> str:
        return self.text if self.binding >= BINDINGS[specifier] else rf"\left({self.text}\right)"


def formula_latex(formula: Formula, inputs: Sequence[Input]) -> str:
    """Return math-mode source, without dollar signs."""
    return formula.fold(lambda j: Term(input_latex(inputs[j]), ATOM), _constant, _apply).text


def latex_block(features: FeatureSet, more: Sequence[str] = (), names_formulas: bool = True) -> str:
    """Return every feature, and then any more lines, in one align* environment."""
    inputs, formulas = features.encoding.inputs, features.formulas
    named = enumerate(formulas if names_formulas else (), 1)
    lines = [f"f_{{{k}}} &= {formula_latex(one, inputs)}" for k, one in named]
    lines += [*more, *(f"&{legend}" for legend in legends(formulas, latex=True))]
    lines += [*map(" &".join, input_legend(features))]
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"


def input_latex(item: Input) -> str:
    subject = name_latex(item.column)
    if item.part:
        subject = rf"{_text(item.part)}\left({subject}\right)"
    if item.kind == "indicator":
        return rf"\left[{subject} = {label_latex(item.category)}\right]"
    if item.kind == "missing":
        return rf"\left[{subject}\text{{ is missing}}\right]"
    name = name_latex(item.name or "k")
    return rf"{name}\left[{subject}\right]" if item.kind == "level" else subject


def input_legend(features: FeatureSet) -> list[tuple[str, str]]:
    """The two sides of further lines: the levels' values, and what else the inputs rest on."""
    lines = []
    for item in features.levels:
        entries = [rf"{_text(name)} \mapsto {number_latex(v)}" for name, v in _unquoted(item)]
        for at in range(0, len(entries), LEVELS_IN_A_LINE):
            row = r",\; ".join(entries[at : at + LEVELS_IN_A_LINE])
            lines.append(("", rf"\quad {row}") if at else (input_latex(item), f": {row}"))
    return lines + [("", _text(note)) for note in input_notes(features.used_inputs)]


def _unquoted(item: Input) -> list[tuple[str, float]]:
    rows = level_rows(item)
    return [*item.table.items(), *rows[len(item.categories) :]]


def name_latex(name: str) -> str:
    if symbol := re.fullmatch(r"([A-Za-eg-z])([0-9]*)", name):  # f is for the features
        return f"{symbol[1]}_{{{symbol[2]}}}" if symbol[2] else name
    # Without quotes, a column named 'a-b' or '2' would read as arithmetic.
    return _text(name if name.isidentifier() else f"“{name}”")


def label_latex(label: object) -> str:
    """A category or a class."""
    return _text(f"“{label}”" if isinstance(label, str) else str(label))


def unit_latex(unit: str) -> str:
    """Such as kg*m**2/s, to follow a number."""

    def piece(found: re.Match[str]) -> str:
        return f"^{{{found[1]}}}" if found[1] else r"\," if found[0] == "*" else _text(found[0])

    return r"\," + re.sub(r"\*\*([\d.]+)|\*|[^*/()]+", piece, unit)


def number_latex(value: float | Decimal) -> str:
    digits, _, exponent = str(value).lower().partition("e")
    return rf"{digits} \cdot 10^{{{int(exponent)}}}" if exponent else digits.removesuffix(".0")


def _text(text: str) -> str:
    pieces = []
    for is_math, run in groupby(unicodedata.normalize("NFC", text), AS_MATH.__contains__):
        if is_math:
            pieces += [f"{{{AS_MATH[character]}}}" for character in run]
        else:
            pieces.append(rf"\text{{{''.join(map(_character, run))}}}")
    return "".join(pieces)


def _character(character: str) -> str:
    if character in ESCAPED_IN_TEXT:
        return f"\\{character}"
    return character if character.isprintable() else " "


def _constant(value: float) -> Term:
    if value == math.pi:
        return Term(r"\pi", ATOM)
    text = number_latex(value)
    if "e" in repr(value):
        return Term(text, SUM if value < 0 else PRODUCT)
    return Term(text, NEGATIVE if text.startswith("-") else ATOM)


def _apply(name: str, *operands: Term) -> Term:
    a, b = operands[0], operands[-1]
    if (name == "add" and a.binding == NEGATIVE) or (
        name == "mul" and b.binding == NEGATIVE < a.binding
    ):
        a, b = b, a
    if name in ("add", "sub") and b.binding == NEGATIVE:
        name, b = "sub" if name == "add" else "add", Term(b.text[1:], ATOM)
    if b.text.startswith("-"):  # it needs brackets after a sign or a dot
        b = Term(b.text, SUM)
    operator = operator_named(name)
    is_infix = name in ("add", "sub", "mul", "neg")
    return Term(operator.latex.format(a=a, b=b), operator.binding if is_infix else POWER)
