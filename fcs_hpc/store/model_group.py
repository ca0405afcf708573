"""The fitted model inside a run's file."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from fcs_hpc.formula import FeatureSet
from fcs_hpc.losses.links import LinkName
from fcs_hpc.model import Bayes, FittedModel, Linear
from fcs_hpc.model.parameters import Estimates
from fcs_hpc.store.hdf5 import expect, read_array, read_numbers, storable
from fcs_hpc.store.typed_json import read_record, write_record

if TYPE_CHECKING:
    import h5py


def write_model(file: h5py.File, model: FittedModel) -> None:
    """The equation, intercept, coef and variances are for other readers: ours derives them."""
    group = file.create_group("model")
    group.update(vars(model.parameters) | model.numbers())
    group["limits"], group["classes"] = model.limits, json.dumps(model.classes)
    group["equation"] = storable(model.equation)
    write_record(file, "model/estimates", model.estimates)


def read_model(
    file: h5py.File, features: FeatureSet, target_name: str, labels: tuple[Any, ...]
) -> FittedModel | None:
    if "model" not in file:
        return None
    classes = tuple(json.loads(read_array(file, "model/classes")))
    expect(set(classes) <= set(labels) and bool(classes) == bool(labels), "model/classes")
    outputs = len(features.output_names)

    def numbers(name: str, *shape: int) -> Any:
        return read_numbers(file, f"model/{name}", *shape)

    parameters: Linear | Bayes
    if "model/link" in file:
        link, scores = read_array(file, "model/link"), len(classes) if len(classes) > 2 else 1
        expect(link in get_args(LinkName) and (link == "logit") == bool(classes), "model/link")
        expect(len(classes) != 1, "model/classes")
        parameters = Linear(
            link,
            numbers("levels", scores),
            numbers("slopes", scores, outputs),
            numbers("origins", outputs),
            numbers("reaches", outputs),
            float(numbers("tolerance")),
        )
    else:
        moments = (numbers(name, len(classes), outputs) for name in ("means", "deviations"))
        parameters = Bayes(numbers("priors", len(classes)), *moments)
        positive = (parameters.priors > 0).all() and (parameters.deviations > 0).all()
        expect(bool(classes and positive), "model")
    if estimates := read_record(file, "model/estimates", Estimates):
        shape = len(parameters.levels), 1 + outputs
        is_whole = len(estimates.constants) >= math.prod(shape) and len(estimates.shares) == outputs
        expect(is_whole and np.shape(estimates.steps) == shape, "model/estimates")
    limits = numbers("limits", outputs)
    return FittedModel(features, target_name, classes, parameters, limits, estimates=estimates)
