"""The searches of --repeats, side by side."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from fcs_hpc.assessment.held import Held
from fcs_hpc.assessment.procedures import run_all, side_by_side_pays
from fcs_hpc.assessment.tables import rows_of
from fcs_hpc.construction.pipeline import find_features
from fcs_hpc.engine import Engine
from fcs_hpc.errors import InputError
from fcs_hpc.settings import Settings
from fcs_hpc.table import Dataset
from fcs_hpc.types import Arrays


@dataclass(frozen=True)
class _Repeat:
    settings: Settings

    def __call__(self, dataset: Dataset, engine: Engine) -> Arrays:
        copy = rows_of(dataset, np.arange(len(dataset.target)))
        with suppress(InputError):  # the run that carries on from here will say it
            find_features(copy, self.settings, engine)
        return (engine.checkpoint and engine.checkpoint.load()) or {}


def searched_ahead(
    dataset: Dataset, settings: Settings, seeds: Sequence[int], engine: Engine
) -> dict[int, Held]:
    """For each seed, a checkpoint whose searches have ended; or none, if that would not pay."""
    workers = engine.pool.workers
    if workers == 1 or not seeds or not side_by_side_pays(len(seeds), settings, dataset, workers):
        return {}
    searches = {str(seed): _Repeat(replace(settings, seed=seed)) for seed in seeds}
    states = run_all("repeats", searches, {}, dataset, settings, engine)
    return {int(seed): Held(state) for seed, state in states.items() if state}
