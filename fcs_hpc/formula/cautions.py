"""The reasons to distrust a prediction, as `apply`, the estimators and all exports word them."""

from typing import NamedTuple

from fcs_hpc.formula.domain import Condition
from fcs_hpc.formula.text import formula_text
from fcs_hpc.formula.values import FeatureSet

OUTSIDE, UNSEEN, GAP = "out of range", "unseen category", "gap where training had none"
UNDEFINED = "undefined"
SEPARATOR = "; "


class Caution(NamedTuple):
    subject: str
    """A column, a feature, or the operand of a condition."""
    cause: str
    positions: tuple[int, ...] = ()
    """Which of the trimmed features' inputs are out of range, or which formula is undefined."""
    condition: Condition | None = None

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}"


def cautions_of(features: FeatureSet) -> list[Caution]:
    """Return every caution that a row can get, in the order in which they are listed."""
    names, features = features.names, features.trimmed()
    inputs, gapped, cautions = features.encoding.inputs, features.encoding.columns_with_gaps, []
    by_column: dict[str, list[int]] = {}
    for position, item in enumerate(inputs):
        by_column.setdefault(item.column, []).append(position)
    for column, own in by_column.items():
        if ranged := tuple(j for j in own if inputs[j].has_range):
            cautions.append(Caution(column, OUTSIDE, ranged))
        if any(inputs[j].reads_categories for j in own):
            cautions.append(Caution(column, UNSEEN))
        if column not in gapped:
            cautions.append(Caution(column, GAP))
    for one in features.conditions:
        cautions.append(Caution(formula_text(one.operand, inputs), OUTSIDE, condition=one))
    return cautions + [Caution(name, UNDEFINED, (k,)) for k, name in enumerate(names)]
