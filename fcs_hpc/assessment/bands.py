"""Bands on a model's effect curves, and on its coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np

from fcs_hpc.assessment.aspects import Levels
from fcs_hpc.assessment.intervals import Blocks
from fcs_hpc.assessment.trials import Finding
from fcs_hpc.formula import FeatureSet
from fcs_hpc.formula.values import input_name
from fcs_hpc.learners.model import Model
from fcs_hpc.model import Linear
from fcs_hpc.settings import Settings
from fcs_hpc.store.assessment import Band, Coefficient
from fcs_hpc.store.metrics import LEVEL
from fcs_hpc.table import Dataset
from fcs_hpc.table.response import Response
from fcs_hpc.types import Floats, Integers

COEFFICIENT_BLOCKS = 30


def effect_bands(findings: Sequence[Finding], levels: Mapping[str, Levels]) -> list[Band]:
    """Where most of the resamples' curves lie."""
    bands = []
    for column, places in levels.items():
        curves = [one.curves[column] for one in findings]
        lower, upper = np.quantile(curves, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0).tolist()
        numbers = [place for place in places if not isinstance(place, str)]
        categories = [place for place in places if isinstance(place, str)]
        bands.append(Band(column, numbers, categories, lower, upper))
    return bands


def coefficient_bands(
    training: Dataset, settings: Settings, response: Response, features: FeatureSet, inputs: Floats
) -> list[Coefficient]:
    """By a jackknife of the training rows, with the formulas as they are."""
    config, rows = settings.learner_config(training.task), np.arange(len(inputs))
    if config.learner.link is None or config.as_is:
        return []
    outputs, target = features.outputs(inputs), training.labelled_target
    classes = np.unique(target).tolist() if training.labels else []
    labels = [*map(str, classes)] if len(classes) > 2 and config.link == "logit" else [None]
    terms = ["intercept", *map(input_name, features.kept), *features.names]

    def fitted(rows: Integers) -> Floats:
        if classes and len(np.unique(target[rows])) < len(classes):
            return np.full((len(labels), len(terms)), np.nan)
        model = Model.fitted(config, outputs[rows], response.take(rows), settings.seed)
        numbers = Linear.of(model, outputs[rows], target[rows])
        return np.column_stack([np.ravel(numbers.intercept), numbers.slopes])

    estimates = Blocks.of(rows, training, COEFFICIENT_BLOCKS).jackknife(fitted)
    names = [(term, label) for label in labels for term in terms]
    pairs = [*zip(names, estimates, strict=True)][config.linear_loss.has_baseline :]
    return [Coefficient(term, label, one.value, one.interval) for (term, label), one in pairs]
