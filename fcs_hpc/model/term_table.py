"""The table of a model's terms, which the terminal and the page share."""

import math

from fcs_hpc.formula.text import input_text
from fcs_hpc.model.baselines import ratios
from fcs_hpc.model.equation import label_text, number_text
from fcs_hpc.model.expanding import to_step
from fcs_hpc.model.fitted import FittedModel
from fcs_hpc.model.parameters import Linear
from fcs_hpc.types import Floats

CAPTION = "The errors take the form as given. A share is of what the equation explains."
HUGE_SLOPE = 10.0


def term_rows(model: FittedModel, learner: object = None) -> list[list[str]]:
    """Return a header and a row for each term. With over two classes, each has two columns."""
    found, features, linear = model.estimates, model.features, model.parameters
    assert found is not None and isinstance(linear, Linear)
    kept, rounded = [*map(input_text, features.kept)], linear.to_steps(found.steps)
    columns = [["", "", *[""] * len(kept), *features.names]]
    columns.append(["term", "intercept", *kept, *features.texts])
    width = len(columns[0]) - 1
    for c, steps in enumerate(found.steps):
        own = found.constants[c * width : (c + 1) * width]
        level = to_step(own[0].value, steps[0]) if linear.origins.any() else rounded.levels[c]
        title = label_text(model.classes[c]) if len(found.steps) > 1 else "coefficient"
        columns.append([title, *map(number_text, [float(level), *rounded.slopes[c].tolist()])])
        columns.append(["std. error", *(error_text(one.standard_error) for one in own)])
    if kind := model.ratio_kind(learner):
        tables = {j for j, item in enumerate(features.encoding.inputs) if item.kind == "level"}
        is_table = [False] * len(kept) + [bool(tables & {*f.columns}) for f in features.formulas]
        cells = map(_ratio_cells, linear.slopes[0], ratios(linear, found), is_table)
        columns += map(list, zip((f"{kind} ratio", "95% interval"), ("", ""), *cells, strict=True))
    columns.append(["share", "", *(f"{share:.0%}" for share in found.shares)])
    header, intercept, *terms = map(list, zip(*columns, strict=True))
    return [header, *terms] if linear.baseline else [header, intercept, *terms]


def _ratio_cells(slope: float, ratio: Floats, is_table: bool) -> tuple[str, str]:
    """Where one unit of a term would give a huge ratio, it is for a tenth, a hundredth, ..."""
    if is_table:
        return "", ""
    step = 10.0 ** -math.floor(math.log10(abs(slope))) if abs(slope) >= HUGE_SLOPE else 1
    own, *ends = map(_ratio_text, (ratio**step).tolist())
    return own + f" per {step:g}" * (step < 1), " to ".join(ends)


def _ratio_text(ratio: float) -> str:
    """A ratio near 1, as that for a day or a gram is, keeps two digits of its distance from 1."""
    digits = 2 - math.floor(math.log10(min(abs(ratio - 1), 0.1) or 1)) if ratio > 0 else 3
    return "-" if math.isnan(ratio) else f"{ratio:.{digits}g}"


def error_text(error: float) -> str:
    return "-" if math.isnan(error) else number_text(float(f"{error:.2g}"))
