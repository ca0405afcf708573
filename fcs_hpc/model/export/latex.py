"""A model as LaTeX."""

from fcs_hpc.formula.export.latex import formula_latex, latex_block
from fcs_hpc.model.fitted import FittedModel


def model_block(model: FittedModel) -> str:
    """The features and the equation in one align* environment."""
    return latex_block(model.features, [f"{left} &= {right}" for left, right in model.latex()])


def model_lines(model: FittedModel) -> list[str]:
    """The same lines, each as math-mode source."""
    inputs, formulas = model.features.encoding.inputs, model.features.formulas
    lines = [f"f_{{{k}}} = {formula_latex(one, inputs)}" for k, one in enumerate(formulas, 1)]
    return [*lines, *map(" = ".join, model.latex())]
