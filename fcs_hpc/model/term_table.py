"""The table of a model's terms, which the terminal and the page share."""

import math

from fcs_hpc.formula.text import input_text
from fcs_hpc.model.baselines import RATIOS, ratios
from fcs_hpc.model.equation import label_text, number_text
from fcs_hpc.model.expanding import natural, to_step
from fcs_hpc.model.fitted import FittedModel
from fcs_hpc.model.parameters import Linear

CAPTION = "The errors take the form as given. A share is of what the equation explains."


def term_rows(model: FittedModel, learner: object = None) -> list[list[str]]:
    """Return a header and a row for each term. With over two classes, each has two columns."""
    found, features, linear = model.estimates, model.features, model.parameters
    assert found is not None and isinstance(linear, Linear)
    kept, rounded = [*map(input_text, features.kept)], linear.to_steps(found.steps)
    texts = features.texts_of([*map(natural, features.formulas)])
    columns = [["", "", *[""] * len(kept), *features.names], ["term", "intercept", *kept, *texts]]
    width = len(columns[0]) - 1
    for c, steps in enumerate(found.steps):
        own = found.constants[c * width : (c + 1) * width]
        level = to_step(own[0].value, steps[0]) if linear.origins.any() else rounded.levels[c]
        title = label_text(model.classes[c]) if len(found.steps) > 1 else "coefficient"
        columns.append([title, *map(number_text, [float(level), *rounded.slopes[c].tolist()])])
        columns.append(["std. error", *(error_text(one.standard_error) for one in own)])
    is_amount = linear.link == "log" and learner != "poisson" and not features.encoding.layout.per
    if linear.link in RATIOS and len(found.steps) == 1 and not is_amount:
        own_ratios = ratios(linear, found).tolist()
        columns.append([RATIOS[linear.link], "", *(_ratio_text(one[0]) for one in own_ratios)])
        ends = (" to ".join(map(_ratio_text, one[1:])) for one in own_ratios)
        columns.append(["95% interval", "", *ends])
    columns.append(["share", "", *(f"{share:.0%}" for share in found.shares)])
    header, intercept, *terms = map(list, zip(*columns, strict=True))
    return [header, *terms] if linear.baseline else [header, intercept, *terms]


def _ratio_text(ratio: float) -> str:
    """A ratio near 1, as that for a day or a gram is, keeps two digits of its distance from 1."""
    digits = 2 - math.floor(math.log10(min(abs(ratio - 1), 0.1) or 1)) if ratio > 0 else 3
    return "-" if math.isnan(ratio) else f"{ratio:.{digits}g}"


def error_text(error: float) -> str:
    return "-" if math.isnan(error) else number_text(float(f"{error:.2g}"))
