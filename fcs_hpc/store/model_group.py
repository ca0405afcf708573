"""The fitted model inside a run's file."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from fcs_hpc.formula import FeatureSet
from fcs_hpc.losses.cox import Hazard
from fcs_hpc.losses.links import LinkName
from fcs_hpc.losses.ordinal import Thresholds
from fcs_hpc.model import Bayes, FittedModel, Linear
from fcs_hpc.model.parameters import Estimates
from fcs_hpc.store.hdf5 import expect, read_array, read_numbers, storable
from fcs_hpc.store.typed_json import read_record, write_record

if TYPE_CHECKING:
    import h5py


def write_model(file: h5py.File, model: FittedModel) -> None:
    """The equation, intercept, coef and variances are for other readers: ours derives them."""
    group = file.create_group("model")
    own = vars(model.parameters) | model.numbers()
    baseline = own.pop("baseline", None)
    group.update(own | (vars(baseline) if baseline else {}))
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
        link = read_array(file, "model/link")
        has_classes = link in ("logit", "cumulative")
        expect(link in get_args(LinkName) and has_classes == bool(classes), "model/link")
        scores = len(classes) if len(classes) > 2 and link == "logit" else 1
        expect(len(classes) != 1, "model/classes")
        parameters = Linear(
            link,
            numbers("levels", scores),
            numbers("slopes", scores, outputs),
            numbers("origins", outputs),
            numbers("reaches", outputs),
            float(numbers("tolerance")),
            _baseline(file, link, len(classes)),
        )
    else:
        moments = (numbers(name, len(classes), outputs) for name in ("means", "deviations"))
        parameters = Bayes(numbers("priors", len(classes)), *moments)
        positive = (parameters.priors > 0).all() and (parameters.deviations > 0).all()
        expect(bool(classes and positive), "model")
    if estimates := read_record(file, "model/estimates", Estimates):
        shape = len(parameters.levels), 1 + outputs
        is_whole = len(estimates.constants) >= math.prod(shape) and len(estimates.shares) == outputs
        is_whole &= len(estimates.proportionality) == (1 + outputs) * ("model/hazards" in file)
        expect(is_whole and np.shape(estimates.steps) == shape, "model/estimates")
    limits = numbers("limits", outputs)
    return FittedModel(features, target_name, classes, parameters, limits, estimates=estimates)


def _baseline(file: h5py.File, link: str, classes: int) -> Hazard | Thresholds | None:
    if link == "hazard":
        count = len(read_array(file, "model/times"))
        times, hazards = (read_numbers(file, f"model/{n}", count) for n in ("times", "hazards"))
        expect(count > 0 and bool((np.diff([times, hazards], prepend=0) >= 0).all()), "model/times")
        return Hazard(times, hazards)
    if link == "cumulative":
        thresholds = read_numbers(file, "model/thresholds", classes - 1)
        expect(bool((np.diff(thresholds) > 0).all()), "model/thresholds")
        return Thresholds(
            thresholds, read_numbers(file, "model/grades", classes).argsort().argsort()
        )
    return None
