"""Effect curves: the mean prediction as one column changes and the others stay as they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fcs_hpc.formula import FeatureSet
from fcs_hpc.table import Encoding
from fcs_hpc.types import Floats, Integers, Target

LEVELS, TAIL = 25, 0.01
"""So many values of a column, without this share of its rows at either end."""
MOST_CATEGORIES = 12
BACKGROUND_ROWS = 100
Levels = Sequence[float] | Sequence[str]


def _number_levels(values: Floats) -> list[float]:
    """Where to draw a numeric column's curve: half evenly, and half where its rows are."""
    distinct = np.unique(values)
    if len(distinct) <= LEVELS:
        return [*map(float, distinct)]
    dense = np.quantile(values, np.linspace(TAIL, 1 - TAIL, LEVELS // 2), method="nearest")
    even = np.linspace(dense[0], dense[-1], LEVELS - len(dense))
    return [*map(float, np.unique([*dense, *even]))]


def levels_of(encoding: Encoding, inputs: Floats, column: str) -> tuple[Levels, Floats]:
    """A column's levels, and its rows: their values, or their categories' places in the levels."""
    places = [place for place, item in enumerate(encoding.inputs) if item.column == column]
    values, kind = inputs[:, places], encoding.inputs[places[0]].kind
    if kind == "number":
        return _number_levels(values[:, 0]), values[:, 0]
    categories = encoding.categories(column)
    member = values == (1 if kind == "indicator" else np.arange(len(categories)))
    commonest = np.sort(np.argsort(-member.sum(axis=0), kind="stable")[:MOST_CATEGORIES])
    rows = np.nonzero(member[:, commonest])[1].astype(np.float64)
    return [categories[place] for place in commonest], rows


def trimmed(features: FeatureSet, inputs: Floats) -> tuple[FeatureSet, Floats]:
    """Both without the inputs that no output needs."""
    position_of = {item: place for place, item in enumerate(features.encoding.inputs)}
    features = features.trimmed()
    return features, inputs[:, [position_of[item] for item in features.encoding.inputs]]


def background_rows(rows: Integers) -> Integers:
    return np.sort(np.random.RandomState(0).permutation(np.sort(rows))[:BACKGROUND_ROWS])


@dataclass(frozen=True)
class Effects:
    """Friedman's partial dependence."""

    model: Any
    features: FeatureSet
    background: Floats
    """The encoded rows to average over."""
    weights: Floats | None
    target: Target
    """Of the training rows."""

    def curve(self, column: str, levels: Levels) -> Floats:
        """(levels, 1) for a regression, and (levels, classes) of probabilities for classes."""
        features, background = trimmed(self.features, self.background)
        inputs = np.tile(background, (len(levels), 1))
        for position, item in enumerate(features.encoding.inputs):
            if item.column != column:
                continue
            values: Any = levels
            if item.kind == "indicator":
                values = [level == item.category for level in levels]
            elif item.kind == "code":
                codes: dict[Any, int] = {name: code for code, name in enumerate(item.categories)}
                values = [codes.get(level, item.fill) for level in levels]
            inputs[:, position] = np.repeat(values, len(self.background))
        answers = self._answers(features.outputs(inputs)).reshape(len(levels), len(background), -1)
        return np.asarray(np.average(answers, axis=1, weights=self.weights))

    def _answers(self, outputs: Floats) -> Floats:
        if not hasattr(self.model, "classes_"):
            # Changing one column can put a row on a pole, and that one row would be the mean.
            low, high = self.target.min(), self.target.max()
            return np.asarray(np.clip(self.model.predict(outputs), 2 * low - high, 2 * high - low))
        labels = np.unique(self.target)
        if not hasattr(self.model, "predict_proba"):
            return np.asarray(self.model.predict(outputs)[:, None] == labels, dtype=np.float64)
        answers = np.zeros((len(outputs), len(labels)))
        answers[:, np.isin(labels, self.model.classes_)] = self.model.predict_proba(outputs)
        return answers
