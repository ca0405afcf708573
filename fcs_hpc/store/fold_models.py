"""What prediction intervals need: the formulas of some resamples, and rows to fit and test them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fcs_hpc.formula import FeatureSet, Formula
from fcs_hpc.formula.domain import Bounds
from fcs_hpc.store.checkpoint import as_array, from_array
from fcs_hpc.store.hdf5 import expect, read_array
from fcs_hpc.table import Encoding
from fcs_hpc.types import Arrays, Floats

GROUP = "intervals"


@dataclass(frozen=True)
class FoldModel:
    features: FeatureSet
    trained: Floats
    held: Floats
    """Each row has the target, its weight or if held out its size, and then the outputs."""
    learner: str | None = None
    """The one that the resample chose, if the link was open."""
    nonnegative: bool = False

    def arrays(self) -> Arrays:
        features = self.features
        described = {
            "formulas": [formula.nodes for formula in features.formulas],
            "encoding": json.loads(features.encoding.to_json()),
            "fallbacks": features.fallbacks,
            "bounds": [ends.tolist() for ends in features.bounds],
            "keep_original": features.keep_original,
            "learner": self.learner,
            "nonnegative": self.nonnegative,
        }
        return {"features": as_array(described), "trained": self.trained, "held": self.held}

    @classmethod
    def of(cls, arrays: Mapping[str, Any]) -> Self:
        described = from_array(arrays["features"])
        encoding = Encoding.from_json(json.dumps(described["encoding"]))
        count = len(encoding.inputs)
        features = FeatureSet(
            tuple(Formula(tuple(nodes)) for nodes in described["formulas"]),
            encoding,
            tuple(map(float, described["fallbacks"])),
            Bounds(*np.array(described["bounds"], np.float64).reshape(2, count)),
            bool(described["keep_original"]),
        )
        used = [column for formula in features.formulas for column in formula.columns]
        expect(bool(used) and 0 <= min(used) <= max(used) < len(features.encoding.inputs), GROUP)
        expect(len(features.fallbacks) == len(features.formulas), GROUP)
        trained, held = [np.asarray(arrays[name], np.float64) for name in ("trained", "held")]
        for rows in (trained, held):
            expect(rows.shape[1:] == (2 + len(features.output_names),) and len(rows) > 0, GROUP)
            expect(bool(np.isfinite(rows).all() and (rows[:, 1] > 0).all()), GROUP)
        expect(described["learner"] in (None, "ols", "poisson", "gamma"), GROUP)
        return cls(features, trained, held, described["learner"], bool(described["nonnegative"]))


def write_fold_models(file: Any, models: Sequence[FoldModel]) -> None:
    for number, model in enumerate(models):
        for name, array in model.arrays().items():
            file[f"{GROUP}/{number}/{name}"] = array


def read_fold_models(file: Any) -> tuple[FoldModel, ...]:
    names = ("features", "trained", "held")
    return tuple(
        FoldModel.of({name: read_array(file, f"{GROUP}/{number}/{name}") for name in names})
        for number in range(len(file[GROUP]) if GROUP in file else 0)
    )
