"""A model as SymPy expressions of the columns."""

from typing import Any

from fcs_hpc.errors import require
from fcs_hpc.formula import Formula
from fcs_hpc.formula.export.sympy import formula_sympy
from fcs_hpc.model.fitted import FittedModel
from fcs_hpc.model.parameters import Linear


def model_sympy(model: FittedModel) -> list[Any]:
    """The prediction with any risks, or else each class's probability. All is left unevaluated."""
    sympy, features, numbers = require("sympy", "sympy"), model.features, model.parameters
    formulas = [*(Formula((j,)) for j in range(len(features.kept))), *features.formulas]
    outputs = [formula_sympy(one, features.encoding.inputs) for one in formulas]
    if model.is_law:
        return outputs

    def number(value: float) -> Any:
        return sympy.Float(repr(float(value)))

    def less(x: Any, origin: float) -> Any:
        return x + number(-origin) if origin else x

    def terms(c: int) -> list[Any]:
        if isinstance(numbers, Linear):
            parts = zip(outputs, numbers.origins, numbers.slopes[c], strict=True)
            return [number(slope) * less(x, origin) for x, origin, slope in parts]
        parts = zip(outputs, numbers.means[c], numbers.deviations[c], strict=True)
        return [number(-0.5) * (number(1 / sd) * less(x, mean)) ** 2 for x, mean, sd in parts]

    with sympy.evaluate(False):
        scores = [sympy.Add(number(level), *terms(c)) for c, level in enumerate(numbers.levels)]
        if model.hazard:
            hazards = (
                number(-one) * sympy.exp(scores[0]) for one in model.hazard.at(model.horizons)
            )
            return [scores[0], *(1 - sympy.exp(one) for one in hazards)]
        if link := model.thresholds:
            below = [0, *(1 / (1 + sympy.exp(less(scores[0], one))) for one in link.thresholds), 1]
            return [below[k + 1] - below[k] for k in link.grades.argsort()]
        if not model.classes:
            column = features.encoding.layout.exposure
            links = {
                "log": lambda score: sympy.Mul(
                    *[sympy.Symbol(column)] if column else [], sympy.exp(score)
                ),
                "floored": lambda score: sympy.Max(0, score),
                "fraction": lambda score: 1 / (1 + sympy.exp(-score)),
            }
            return [links[model.link](scores[0]) if model.link in links else scores[0]]
        odds = [sympy.Integer(1), *map(sympy.exp, scores)][-len(model.classes) :]
        return [one / sympy.Add(*odds) for one in odds]
