"""Gradient-boosted trees, as XGBoost's `hist` method grows them."""

from typing import Any

from fcs_hpc.errors import require
from fcs_hpc.learners.base import Heat, Learner, LearnerSetup, Option

OPTIONS = {  # in the kernel's order
    "n_estimators": Option(100, 1, 1_000_000, whole=True),
    "max_depth": Option(6, 1, 64, whole=True),
    "learning_rate": Option(0.3, 0.0, 1.0),
    "reg_lambda": Option(1.0, 0.0, 1e12),
    "min_child_weight": Option(1.0, 0.0, 1e12),
    "gamma": Option(0.0, 0.0, 1e30, is_loss=True),
    "max_bin": Option(256, 2, 4096, whole=True),
}


def _model(setup: LearnerSetup) -> Any:
    xgboost = require("xgboost", "xgboost")
    settings = {
        name: (int if option.whole else float)(setup.options[name])
        for name, option in OPTIONS.items()
    }
    if setup.task == "regression":
        return xgboost.XGBRegressor(n_jobs=1, **settings)
    # Softmax for two classes too. With more, `fit` replaces num_class.
    return xgboost.XGBClassifier(objective="multi:softmax", num_class=2, n_jobs=1, **settings)


LEARNER = Learner(
    name="xgb",
    tasks=("regression", "classification"),
    model=_model,
    kernel="xgb",
    cost=(3e-3, 5e-6, 0),
    kernel_options=lambda setup: [setup.options[name] for name in OPTIONS],
    options=OPTIONS,
    splits=True,
    by_ranks=True,
    heats=(
        Heat(0.7, {"n_estimators": 0.06, "learning_rate": 2}, lambda folds: folds[:2]),
        Heat(0.25, {"n_estimators": 0.12, "learning_rate": 1.7}),
    ),
)
