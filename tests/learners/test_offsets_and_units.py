"""No learner's result depends on a column's offset or unit, or on the target's unit."""

import numpy as np
import pytest
from xgboost import XGBRegressor

from fcs_hpc import FormulaClassifier, FormulaRegressor
from fcs_hpc.learners.kinds import LEARNERS
from fcs_hpc.learners.model import Model
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table.response import Response

pytestmark = pytest.mark.filterwarnings("ignore:Outside the training", "ignore:Looks like an ID")
RNG = np.random.default_rng(0)
X = np.column_stack([RNG.permutation(600)[:200], RNG.integers(0, 256, 200) / 64]).astype(float)
Y = 3 + np.sin(X[:, 0] / 250) + X[:, 1] / 8 + RNG.normal(0, 0.05, 200)
CASES = [(name, task) for name, one in LEARNERS.items() for task in one.tasks if not one.needs]
CHANGES = {
    "Unix times": ([1.7e9, 0], 1, 1),
    # In other units, rounding would decide for a row midway between two of a tree's values.
    "small columns": (0, [2**-17, 2**-10], 1),
    "large columns": (0, 2**43, 1),
    "a target's range of 0.001": (0, 1, 1.4e-3),
    "a tiny target": (0, 1, 1e-11),
    "a huge target": (0, 1, 1e8),
}


def fitted(name, task, offset=0, unit=1, target_unit=1, preset="default"):
    """The kernel's error, and the library's predictions, in the plain units."""
    trees = {"n_estimators": 20} if name in ("rf", "xgb") else None
    kind = FormulaRegressor if task == "regression" else FormulaClassifier
    model = kind(learner=name, learner_options=trees, fix=["x0", "x1"], n_features=2, preset=preset)
    columns, scale = X * unit + offset, target_unit if task == "regression" else 1
    model.fit(columns[:150], (Y * scale if task == "regression" else np.median(Y) < Y)[:150])
    degree = {"poisson": 1, "gamma": 0, "tweedie": 0.5, "quantile": 1}.get(
        name, 2
    )  # of the loss, in the target's unit
    return model.cv_errors_[-1] / scale**degree, model.predict(columns[150:]) / scale


@pytest.mark.parametrize(("name", "task"), CASES)
def test_the_result_stays(name, task):
    error, predicted = fitted(name, task)
    # A forest's equally good splits are told apart by rounding.
    loose = 20 if name == "rf" and task == "regression" else 1
    for label, change in CHANGES.items():
        changed = fitted(name, task, *change)
        assert changed[0] == pytest.approx(error, rel=2e-3 * loose), label
        assert np.allclose(changed[1], predicted, atol=2e-3 * loose), label


def test_a_long_tail_leaves_the_usual_values_apart():
    config = resolve_settings("regression", learner="rf").learner_config("regression")
    column = np.append(X[:-2, 0], [1e12, -1e12])[:, None]
    assert (
        Model.fitted(config, column, Response(X[:, 0]), 0).metric(column[:-2], Response(X[:-2, 0]))
        > 0.99
    )


def test_gamma_is_in_the_unit_of_the_target():
    settings = resolve_settings("regression", learner="xgb", learner_options={"gamma": 3000})
    ours = Model.fitted(settings.learner_config("regression"), X, Response(100 * Y), 0).predict(X)
    theirs = XGBRegressor(gamma=3000, n_jobs=1).fit(X, 100 * Y).predict(X)
    assert len(np.unique(theirs)) < 60
    assert np.allclose(ours, theirs, rtol=1e-4)
