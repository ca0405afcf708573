"""What a worker does for an assessment: a search on a resample or a shuffle, or rivals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fcs_hpc.assessment.aspects import Levels
from fcs_hpc.assessment.effects import Effects, background_rows, trimmed
from fcs_hpc.assessment.forest import Forest, forest_rows
from fcs_hpc.assessment.linear import LinearRival
from fcs_hpc.assessment.predictions import Predictions, constant_loss
from fcs_hpc.assessment.resamples import Resampling
from fcs_hpc.assessment.tables import rows_of
from fcs_hpc.assessment.tallies import Tallier, Tally
from fcs_hpc.assessment.terms import Shape, shapes_of
from fcs_hpc.construction.pipeline import Features, find_features
from fcs_hpc.construction.sizing import features_within
from fcs_hpc.construction.split import Split
from fcs_hpc.engine import Engine
from fcs_hpc.errors import InputError
from fcs_hpc.formula import FeatureSet
from fcs_hpc.learners.model import Model
from fcs_hpc.losses.base import NumberLoss
from fcs_hpc.settings import Settings
from fcs_hpc.store.checkpoint import as_array
from fcs_hpc.store.fold_models import FoldModel
from fcs_hpc.store.typed_json import plain
from fcs_hpc.table import Dataset
from fcs_hpc.table.response import Response
from fcs_hpc.types import Arrays, Floats, Integers

SHUFFLED_ROWS = 500
"""A column is shuffled among the held-out rows often enough to make so many."""
MOST_KEPT_ROWS, MOST_KEPT_CELLS, MOST_RESIDUALS = 20_000, 1_000_000, 1000
"""Of one resample, for prediction intervals."""


@dataclass(frozen=True)
class Finding:
    """Of one search, on the rows that it did not see."""

    tally: Tally
    sizes: list[tuple[int, Tally]]
    """For each entry of its front."""
    terms: list[Shape]
    reliance: dict[str, float]
    """For each used column, how much shuffling it raises the loss, from -1 to 1."""
    curves: dict[str, list[list[float]]]


@dataclass(frozen=True)
class RivalFinding:
    name: str
    linear: Tally
    forest: Tally


@dataclass(frozen=True)
class _OnResample:
    resampling: Resampling
    number: int
    folds: int
    """Of a round."""

    def __call__(self, training: Dataset, engine: Engine) -> Arrays:
        number, fold = divmod(self.number, self.folds)
        try:
            return self._answer(training, *self.resampling.folds(training, number)[fold], engine)
        except InputError as error:  # such as a fixed formula that is constant on these rows
            return {"failure": as_array(str(error))}

    def _answer(self, training: Dataset, train: Integers, held: Integers, engine: Engine) -> Arrays:
        raise NotImplementedError


class _HeldOut:
    def __init__(self, training: Dataset, train: Integers, held: Integers, of: Resampling) -> None:
        self.rows, settings = rows_of(training, held), of.settings
        self.loss = settings.loss(training.task)
        self.tallier = Tallier.of(self.loss.metric, training)
        self.response = settings.weighed(training, train).take(held)

    def predictions(self, model: Any, columns: Floats, copies: int = 1) -> Predictions:
        rows = np.tile(np.arange(len(self.response)), copies)
        return Predictions(model, columns, self.response.take(rows), self.loss)

    def tally(self, model: Any, columns: Floats) -> Tally:
        return self.tallier.tally(self.predictions(model, columns))


@dataclass(frozen=True)
class ResampleSearch(_OnResample):
    levels: Mapping[str, Levels]
    """Of the effect curves that are wanted."""
    size: int | None

    def _answer(self, training: Dataset, train: Integers, held: Integers, engine: Engine) -> Arrays:
        unseen = _HeldOut(training, train, held, self.resampling)
        background = rows_of(training, background_rows(np.arange(len(training.target))))
        target = training.labelled_target.copy()
        settings = self.resampling.settings_of(self.number)
        found = find_features(rows_of(training, train), settings, engine)

        def answer() -> Arrays:
            split, (features, _) = found.split, _within(found, self.size)
            inputs = split.encoding.transform(unseen.rows.features)
            model = split.fit(features.outputs(split.inputs))
            encoded = split.encoding.transform(background.features)
            effects = Effects(model, features, encoded, background.response.weights, target)
            finding = Finding(
                tally=unseen.tally(model, features.outputs(inputs)),
                sizes=_sizes(found, unseen, inputs),
                terms=[one for f in features.formulas for one in shapes_of(f, split.encoding)],
                reliance=_reliance(model, features, unseen, inputs),
                curves={c: effects.curve(c, at).tolist() for c, at in self.levels.items()},
            )
            arrays = {"finding": as_array(plain(finding))}
            if self.number < self.folds and isinstance(split.config.linear_loss, NumberLoss):
                return arrays | _fold_model(split, features, unseen, inputs).arrays()
            return arrays

        return engine.call(answer)


@dataclass(frozen=True)
class ResampleRivals(_OnResample):
    def _answer(self, training: Dataset, train: Integers, held: Integers, engine: Engine) -> Arrays:
        unseen = _HeldOut(training, train, held, self.resampling)
        settings = self.resampling.settings_of(self.number)
        split = Split.of(rows_of(training, train), settings)
        inputs, response = split.encoding.transform(unseen.rows.features), split.response
        if len(np.unique(response.target)) < 2:
            raise InputError("The target is constant in a resample.")
        linear = LinearRival(split.config, split.inputs, response, split.training().folds)
        rows = _some(len(response), forest_rows(inputs.shape[1]))
        forest = Forest.of(split.config, split.inputs[rows], response.take(rows), settings.seed)
        tallies = (unseen.tally(model, inputs) for model in (linear, forest))
        return {"finding": as_array(plain(RivalFinding(linear.name, *tallies)))}


@dataclass(frozen=True)
class ShuffledSearch:
    resampling: Resampling
    number: int
    size: int | None

    def __call__(self, training: Dataset, engine: Engine) -> Arrays:
        copy = rows_of(training, np.arange(len(training.target)))
        settings = replace(self.resampling.settings, test_size=0.0)
        try:
            found = find_features(self.resampling.shuffled(copy, self.number), settings, engine)
            _, errors = _within(found, self.size)
        except InputError:  # it counts against the run, so that the p-value errs on the safe side
            return {"cv_error": np.array(-math.inf)}
        error = comparable(errors[-1], found.split.settings, found.split.response)
        return {"cv_error": np.array(error)}


def comparable(error: float, settings: Settings, response: Response) -> float:
    """Searches that choose their link differ in their losses, so take a share of a constant's."""
    if not settings.chooses_link:
        return error
    return error / constant_loss(settings.learner_config("regression").linear_loss, response)


def _within(found: Features, size: int | None) -> tuple[FeatureSet, list[float]]:
    """The best set within this size, or else the smallest."""
    return features_within(found, size and max(size, found.front[0].size))


def _sizes(found: Features, unseen: _HeldOut, inputs: Floats) -> list[tuple[int, Tally]]:
    split, sizes = found.split, []
    for entry in found.front:
        features = found.features.with_formulas(entry.formulas, split.inputs)
        model = split.fit(features.outputs(split.inputs))
        sizes.append((entry.size, unseen.tally(model, features.outputs(inputs))))
    return sizes


def _reliance(
    model: Model, features: FeatureSet, unseen: _HeldOut, inputs: Floats
) -> dict[str, float]:
    copies, random = -(-SHUFFLED_ROWS // len(inputs)), np.random.RandomState(0)
    order = np.concatenate([random.permutation(len(inputs)) for _ in range(copies)])
    outputs, reliance = np.tile(features.outputs(inputs), (copies, 1)), {}
    loss = unseen.predictions(model, outputs, copies).loss()
    features, inputs = trimmed(features, inputs)
    for column in features.used_columns:
        own = np.array([item.column == column for item in features.encoding.inputs])
        shuffled = np.where(own, inputs[order], np.tile(inputs, (copies, 1)))
        worse = unseen.predictions(model, features.outputs(shuffled), copies).loss()
        rise = (worse - loss) / ((abs(worse) + abs(loss)) or 1.0)
        reliance[column] = rise if math.isfinite(rise) else float(worse > loss)
    return reliance


def _fold_model(split: Split, features: FeatureSet, unseen: _HeldOut, inputs: Floats) -> FoldModel:
    def rows(target: Floats, weights: Floats | None, inputs: Floats, most: int) -> Floats:
        weights = np.ones(len(inputs)) if weights is None else weights
        chosen = _some(len(inputs), most)
        outputs = features.outputs(inputs[chosen])
        return np.column_stack([target[chosen], weights[chosen], outputs])

    most = min(MOST_KEPT_ROWS, MOST_KEPT_CELLS // len(features.output_names))
    parts = (
        rows(split.target, split.response.fitting_weights, split.inputs, most),
        rows(unseen.response.target, unseen.response.sizes, inputs, MOST_RESIDUALS),
    )
    learner = split.settings.learner if split.settings.chooses_link else None
    return FoldModel(features.trimmed(), *parts, learner, split.settings.nonnegative)


def _some(count: int, most: int) -> Integers:
    return np.sort(np.random.RandomState(0).permutation(count)[:most])
