"""The random forest: scikit-learn's, with the settings that come nearest to ranger's."""

from math import isqrt
from typing import Any

from fcs_hpc.learners.base import Heat, Learner, LearnerSetup, Option

MOST_ROWS = 2**31 - 1


def settings(setup: LearnerSetup) -> dict[str, int | None]:
    """Return the forest's settings under scikit-learn's names, in the kernel's order."""
    if setup.task == "classification":
        smallest_split, columns_tried = 2, isqrt(setup.columns)
    else:
        smallest_split, columns_tried = 6, setup.columns // 2
    given = {name: int(value) for name, value in setup.options.items() if value is not None}
    return {
        "n_estimators": given["n_estimators"],
        "max_depth": given.get("max_depth"),
        "min_samples_split": given.get("min_samples_split", smallest_split),
        "min_samples_leaf": given["min_samples_leaf"],
        # One setting serves every round, and the first rounds have fewer columns.
        "max_features": max(1, min(given.get("max_features", columns_tried), setup.columns)),
    }


def model(setup: LearnerSetup) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier if setup.task == "classification" else RandomForestRegressor
    return forest(**settings(setup), n_jobs=1, random_state=setup.seed % 2**32)


def kernel_options(setup: LearnerSetup) -> list[float]:
    """No tree is as deep as it has rows, so that many levels stand for no limit."""
    return [MOST_ROWS if value is None else value for value in settings(setup).values()]


LEARNER = Learner(
    name="rf",
    tasks=("regression", "classification"),
    model=model,
    kernel="rf",
    cost=(0, 1.5e-5, 0),
    kernel_options=kernel_options,
    splits=True,
    heats=(Heat(2.0, {"n_estimators": 0.05}), Heat(0.5, {"n_estimators": 0.2})),
    options={
        "n_estimators": Option(100, 1, 100_000, whole=True),
        "max_depth": Option(None, 1, MOST_ROWS, whole=True),
        "min_samples_split": Option(None, 2, MOST_ROWS, whole=True),
        "min_samples_leaf": Option(1, 1, MOST_ROWS, whole=True),
        "max_features": Option(None, 1, MOST_ROWS, whole=True),
    },
)
