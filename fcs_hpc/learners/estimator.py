"""A user's own scikit-learn estimator as a learner."""

import inspect
from collections.abc import Mapping
from typing import Any

from fcs_hpc.errors import InputError
from fcs_hpc.learners.base import Learner, LearnerSetup
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.types import Task


def as_learner(estimator: Any) -> Learner:
    def model(setup: LearnerSetup) -> Any:
        from sklearn.base import clone

        made = clone(estimator).set_params(**setup.options)
        unseeded = [
            name
            for name, value in made.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return made.set_params(**dict.fromkeys(unseeded, setup.seed))

    kind = type(estimator)
    labels = not kind.__module__.startswith("xgboost.")
    return Learner(kind.__name__, (), model, scaling="none", takes_labels=labels)


def check_estimator(estimator: Any, task: Task, options: Mapping[str, Any]) -> None:
    from sklearn.base import clone, is_classifier, is_regressor

    needed = ("fit", "predict", "get_params", "__sklearn_tags__")
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in needed):
        raise InputError(
            f"learner takes one of {', '.join(LEARNERS)}, or an instance of a scikit-learn "
            f"estimator, not {estimator!r}."
        )
    if (is_classifier if task == "regression" else is_regressor)(estimator):
        raise InputError(
            f"{type(estimator).__name__} cannot do {task}. Change the learner, or set the task."
        )
    try:
        clone(estimator).set_params(**options)
    except ValueError as error:
        raise InputError(str(error)) from None


def takes_weights(estimator: Any) -> bool:
    return "sample_weight" in inspect.signature(estimator.fit).parameters
