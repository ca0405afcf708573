"""Formulas as pictures, which look the same in every browser."""

import io
from collections.abc import Sequence

import matplotlib
from matplotlib import font_manager, mathtext

from fcs_hpc.formula import Formula
from fcs_hpc.formula.export.latex import formula_latex
from fcs_hpc.report.page import svg_address
from fcs_hpc.report.style import UNDATED, new_figure, styled
from fcs_hpc.table import Input

MOST_NODES = 63
"""Nobody reads a larger formula, and mathtext's parser runs out of stack on deep ones."""
LONGEST_SOURCE = 3000
POINTS, POINTS_PER_INCH, PADDING = 14, 72, 3
FONT = "STIXGeneral"


def typeset(name: str, formula: Formula, inputs: Sequence[Input]) -> str | None:
    """Return an image's address, or None for a formula that only plain text can show."""
    if formula.size > MOST_NODES:
        return None
    return typeset_source(name, formula_latex(formula, inputs))


@styled()
def typeset_source(left: str, right: str) -> str | None:
    """The same for the two sides of an equation, in math-mode source."""
    if len(right) > LONGEST_SOURCE:
        return None
    source = f"${left} = {right}$".replace(r"\frac{", r"\dfrac{")
    glyphs = font_manager.get_font(font_manager.findfont(FONT))
    if not all(glyphs.get_char_index(ord(letter)) for letter in source):
        return None
    font = font_manager.FontProperties(family=FONT, size=POINTS, math_fontfamily="stix")
    try:
        width, height, depth, *_ = mathtext.MathTextParser("path").parse(
            source, POINTS_PER_INCH, font
        )
    except (ValueError, RecursionError):
        return None
    width, height = width + 2 * PADDING, height + 2 * PADDING
    figure = new_figure(width / POINTS_PER_INCH, height / POINTS_PER_INCH)
    figure.text(PADDING / width, (depth + PADDING) / height, source, fontproperties=font)
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "path"}):
        figure.savefig(file, format="svg", metadata=UNDATED["svg"])
    return svg_address(file.getvalue())
