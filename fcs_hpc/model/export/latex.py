"""A model as LaTeX."""

from fcs_hpc.formula.export.latex import formula_latex, label_latex, latex_block, name_latex
from fcs_hpc.model.fitted import FittedModel
from fcs_hpc.model.symbols import Symbols

WIDTH = 140
"""So many characters of source about fill a line of a page."""


def model_block(model: FittedModel) -> str:
    """The features and the equation in one align* environment, with symbols for long names."""
    symbols = Symbols.of(model.features, model.target_name)
    model = symbols.model(model)
    lines = [f"{left} &= {right}" for left, right in model.latex(WIDTH)]
    lines += [f"{name_latex(symbol)} &: {label_latex(name)}" for symbol, name in symbols.legend]
    return latex_block(model.features, lines, names_formulas=not model.is_written_out)


def model_lines(model: FittedModel) -> list[str]:
    """The same lines, each as math-mode source."""
    inputs, formulas = model.features.encoding.inputs, model.features.formulas
    named = enumerate(() if model.is_written_out else formulas, 1)
    lines = [f"f_{{{k}}} = {formula_latex(one, inputs)}" for k, one in named]
    return [*lines, *map(" = ".join, model.latex())]
