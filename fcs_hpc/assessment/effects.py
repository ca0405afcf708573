"""Effect curves: the mean prediction as one column changes and the others stay as they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fcs_hpc.assessment.aspects import Levels, values_at
from fcs_hpc.formula import FeatureSet
from fcs_hpc.types import Floats, Integers, Target

BACKGROUND_ROWS = 100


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

    def curve(self, aspect: str, levels: Levels) -> Floats:
        """(levels, 1) for a regression, and (levels, classes) of probabilities for classes."""
        features, background = trimmed(self.features, self.background)
        inputs = np.tile(background, (len(levels), 1))
        for position, item in enumerate(features.encoding.inputs):
            if (values := values_at(item, aspect, levels)) is not None:
                inputs[:, position] = np.repeat(values, len(self.background))
        answers = self._answers(features.outputs(inputs)).reshape(len(levels), len(background), -1)
        return np.asarray(np.average(answers, axis=1, weights=self.weights))

    def _answers(self, outputs: Floats) -> Floats:
        if self.model.config.loss.predicts:
            return np.asarray(self.model.predict(outputs))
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
