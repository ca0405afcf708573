"""The front, the CV errors and every verdict go by the loss that was searched."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn import ensemble, linear_model, metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fcs_hpc.assessment.forest import Forest, KernelForest
from fcs_hpc.assessment.measuring import measured
from fcs_hpc.assessment.verdicts import assessed_verdicts
from fcs_hpc.construction.sizing import within
from fcs_hpc.report.rivals import Rivals
from fcs_hpc.report.run import verdicts
from fcs_hpc.store.run_file import read_run, write_run
from tests.assessment.common import assess, table
from tests.construction.common import run
from tests.support import with_response

BOTH = {"fix": ["x0", "x1"], "features": 2}


def rare(x, rng):
    """No row is likelier to be of the rare class, so macro-F1 is blind to both columns."""
    return rng.logistic(size=x.shape[1]) < 0.5 * x[0] + 0.5 * x[1] - 5.5


RARE = table(rare, 2000, "classification")
COUNTS = table(lambda x, rng: rng.poisson(np.exp(x[0] + x[1] / 2 - 6)) * 1.0)
ORACLES = {
    "logistic": (RARE, linear_model.LogisticRegression(C=10), "neg_log_loss"),
    "poisson": (COUNTS, linear_model.PoissonRegressor(alpha=0), "neg_mean_poisson_deviance"),
}


def said(result):
    return [
        one.headline for one in verdicts(result, Rivals.of(result, result.fitted(result.outputs)))
    ]


@pytest.mark.parametrize("learner", ORACLES)
def test_cv_errors_and_the_front_are_in_the_learners_own_loss(learner, tmp_path):
    dataset, oracle, scoring = ORACLES[learner]
    write_run(tmp_path / "run.h5", run(dataset, learner=learner, **BOTH))
    result, model = read_run(tmp_path / "run.h5"), make_pipeline(StandardScaler(), oracle)
    x, y, score = result.values, result.target, metrics.get_scorer(scoring)
    expected = [
        -np.mean([score(model.fit(x[a, :k], y[a]), x[b, :k], y[b]) for a, b in result.folds])
        for k in (1, 2)
    ]
    assert result.summary()["cv_errors"] == pytest.approx(expected, rel=1e-3)
    assert [entry.cv_error for entry in result.front] == pytest.approx(expected, rel=1e-3)
    assert result.summary()["cv_loss"] == result.loss.name
    assert within(result, 1).rounds[-1].cv_error == pytest.approx(expected[0], rel=1e-3)


def test_a_file_whose_cv_errors_are_the_usual_ones_keeps_their_name(tmp_path):
    older = replace(run(COUNTS, learner="poisson", **BOTH), cv_loss_name="mean squared error")
    write_run(tmp_path / "run.h5", older)
    assert read_run(tmp_path / "run.h5").summary()["cv_loss"] == "mean squared error"


def test_a_forest_that_only_wins_by_macro_f1_does_not_do_better():
    result = assess(RARE, rivals=True, learner="logistic", **BOTH)
    forest = result.assessment.forest
    assert forest.verdict == "better" and forest.difference < 0.01
    assert "That is by log-loss" in assessed_verdicts(result)[2].detail
    assert "A random forest does better." not in said(measured(replace(result, assessment=None)))


def test_a_forest_that_wins_by_the_loss_does_better():
    crossed = table(lambda x, rng: (x[0] > 3) ^ (x[1] > 3), 600, "classification")
    assert "A random forest does better." in said(
        measured(run(crossed, learner="logistic", **BOTH))
    )


@pytest.mark.parametrize("learner", ORACLES)
def test_a_forest_rules_out_no_outcome(learner):
    result = run(ORACLES[learner][0], learner=learner, **BOTH)
    config, rows = result.settings.learner_config(result.task), result.train_rows
    forest = Forest.of(config, result.inputs[rows], result.response.take(rows), 0)
    predicted = (forest.predict_proba if result.labels else forest.predict)(result.inputs)
    assert predicted.min() == pytest.approx(0.001, rel=0.01)


@pytest.mark.parametrize("learner", ["ols", "logistic"])
def test_the_rival_forest_predicts_as_scikit_learns_does(learner):
    def law(x, rng):
        value = x[0] * x[1] - 3 * x[2] + rng.normal(size=x.shape[1])
        return value if learner == "ols" else np.where(value > 0, "a", "b")

    dataset = table(law, 1500, "regression" if learner == "ols" else "classification")
    result = run(dataset, learner=learner, **BOTH)
    (train, test), X = (result.train_rows, result.test_rows), result.inputs
    config, response = result.settings.learner_config(result.task), result.response.take(train)
    ours = Forest.of(config, X[train], response, 0)
    assert isinstance(ours.estimator, KernelForest)
    if learner == "ols":
        kind, method = ensemble.RandomForestRegressor, "predict"
        options = {"min_samples_split": 6, "max_features": X.shape[1] // 2}
    else:
        kind, method = ensemble.RandomForestClassifier, "predict_proba"
        options = {"min_samples_leaf": 5}
    forests = [kind(**options, random_state=k).fit(X[train], response.labelled) for k in (0, 1)]
    own, first, second = (getattr(one, method)(X[test]) for one in (ours, *forests))
    assert np.abs(own - first).mean() < 1.25 * np.abs(second - first).mean()
    if learner == "logistic":
        assert np.mean(ours.predict(X[test]) == forests[0].predict(X[test])) > 0.95


def test_gross_errors_in_the_test_rows_do_not_make_a_robust_model_useless():
    dataset = table(lambda x, rng: x[0] + x[1] + rng.normal(0, 0.1, 300))
    target = dataset.target.copy()
    target[run(dataset, **BOTH).test_rows[:3]] += 400
    result = measured(run(with_response(dataset, target=target), learner="huber", **BOTH))
    assert result.rounds[-1].test_score < 0 < result.metrics.test["d2"]
    assert "The formulas do not predict the target." not in said(result)


def test_classes_that_a_constant_predicts_as_well_are_called_unpredicted():
    steps = table(lambda x, rng: x[0] > 3, task="classification")
    result = run(steps, learner="logistic", **BOTH)
    target = result.target.copy()
    target[result.test_rows] = 1 - target[result.test_rows]
    assert "The formulas do not predict the target." in said(
        measured(with_response(result, target=target))
    )
