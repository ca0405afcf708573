"""Support vector machines with an RBF kernel: C-SVC, one against one, and epsilon-SVR."""

from typing import Any

from fcs_hpc.learners.base import Heat, Learner, LearnerSetup, Option
from fcs_hpc.types import Folds

LEAST_SAMPLE = 100
OPTIONS = {  # in the kernel's order
    "C": Option(1.0, 1e-6, 1e6),
    "gamma": Option(None, 1e-12, 1e12),
    "epsilon": Option(0.1, 0.0, 1e12),
    "tol": Option(1e-3, 1e-6, 1.0),
    "cache_size": Option(200.0, 0.01, 1e6),  # MiB; changes the time and never the result
}


def _settings(setup: LearnerSetup) -> dict[str, float]:
    settings = {name: setup.options[name] for name in OPTIONS}
    if settings["gamma"] is None:
        settings["gamma"] = 1 / setup.columns
    return settings


def _model(setup: LearnerSetup) -> Any:
    from sklearn.svm import SVC, SVR

    settings = _settings(setup)
    if setup.task == "regression":
        return SVR(**settings)
    del settings["epsilon"]
    return SVC(**settings)


def _sample(folds: Folds) -> Folds:
    """The first fold the other way round: few rows to train on, and many to steady the error."""
    return [(valid, train) for train, valid in folds[:1] if len(valid) >= LEAST_SAMPLE]


LEARNER = Learner(
    name="svm",
    tasks=("regression", "classification"),
    model=_model,
    kernel="svm",
    cost=(5e-5, 3e-7, 2e-9),
    kernel_options=lambda setup: list(_settings(setup).values()),
    options=OPTIONS,
    scaling="standard",
    heats=(Heat(0.5, {"C": 2, "tol": 100}, _sample),),
    confidence="decision_function",
)
