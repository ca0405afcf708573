"""One module for each learner, with its `LEARNER`. A new module here is found by its name."""

import importlib
import pkgutil

from fcs_hpc.learners.base import Learner
from fcs_hpc.types import Task

LEARNERS: dict[str, Learner] = {
    module.name: importlib.import_module(f"{__name__}.{module.name}").LEARNER
    for module in pkgutil.iter_modules(__path__)
}


def learner_for(name: str, task: Task) -> Learner:
    learner = LEARNERS[name]
    return learner.on_fractions if task == "regression" and learner.on_fractions else learner
