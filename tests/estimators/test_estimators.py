import json
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline

from fcs_hpc import FeatureConstructor, FormulaClassifier, FormulaRegressor, InputError
from fcs_hpc.cli.main import main
from tests.estimators.common import SMALL, classes, table
from tests.oracles import evaluate_text, ols_error
from tests.outputs.common import by_sqlite, by_sympy, select

GROUPS = np.arange(80) // 8


def test_the_same_formulas_as_the_command_on_every_row(tmp_path, capsys):
    X, y = table()
    X.assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    flags = ["--preset", "paper", "--test-size", "0", "--seed", "3", "--json"]
    assert main(["run", str(tmp_path / "table.csv"), *flags]) == 0
    printed = json.loads(capsys.readouterr().out)
    fitted = FeatureConstructor(preset="paper", random_state=3, n_jobs=2).fit(X, y)
    assert fitted.formulas_ == printed["formulas"]
    assert fitted.sizes_ == printed["sizes"]
    assert fitted.cv_errors_ == printed["cv_errors"]


def test_transform_and_each_export_give_the_printed_formulas():
    X, y = table()
    fitted = FeatureConstructor(3, **SMALL).fit(X, y)
    values = fitted.transform(X)
    assert_allclose(values.T, [evaluate_text(text, dict(X.items())) for text in fitted.formulas_])
    assert_allclose(values.T, [by_sympy(expression, X) for expression in fitted.to_sympy()])
    assert_allclose(values, by_sqlite(select(fitted.to_sql()), X))
    assert len(set(fitted.to_latex())) == 3


@pytest.mark.parametrize(
    "cv",
    [
        KFold(3),
        GroupKFold(4),
        TimeSeriesSplit(3),
        PredefinedSplit(GROUPS % 3),
        list(KFold(2).split(GROUPS)),
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_the_error_is_that_of_the_callers_folds(cv):
    X, y = table()
    fitted = FeatureConstructor(cv=cv, **SMALL).fit(X, y, groups=GROUPS)
    folds = cv if isinstance(cv, list) else cv.split(X, y, GROUPS)
    expected = ols_error(fitted.transform(X), y.to_numpy(), folds)
    assert fitted.cv_errors_[-1] == pytest.approx(expected)


def test_groups_alone_make_grouped_folds():
    X, y = table()
    halves = np.where(GROUPS < 5, "east", "west")
    fitted = FeatureConstructor(cv=2, **SMALL).fit(X, y, halves)
    expected = ols_error(fitted.transform(X), y.to_numpy(), KFold(2).split(X))
    assert fitted.cv_errors_[-1] == pytest.approx(expected)


def test_groups_are_routed_through_a_pipeline():
    X, y = table()
    with sklearn.config_context(enable_metadata_routing=True):
        step = FeatureConstructor(cv=GroupKFold(3), **SMALL).set_fit_request(groups=True)
        pipeline = make_pipeline(step, LinearRegression())
        done = cross_validate(pipeline, X, y, cv=GroupKFold(2), params={"groups": GROUPS})
    assert done["test_score"].min() > 0.5


def test_pipeline_grid_search_frames_and_pickle():
    X, y = table()
    pipeline = make_pipeline(FeatureConstructor(**SMALL), LinearRegression())
    grid = {"featureconstructor__n_features": [1, 2]}
    best = GridSearchCV(pipeline.set_output(transform="pandas"), grid, cv=2).fit(X, y)
    out = best.best_estimator_[0].transform(X[::-1])
    assert out.columns.tolist() == ["f1", "f2"][: out.shape[1]]
    assert out.index.equals(X.index[::-1])
    assert best.score(X, y) > 0.8
    assert (pickle.loads(pickle.dumps(best)).predict(X) == best.predict(X)).all()


def test_the_regressor_is_the_features_plus_the_learner():
    X, y = table()
    pipeline = make_pipeline(FeatureConstructor(**SMALL), LinearRegression()).fit(X, y)
    regressor = FormulaRegressor(2, learner="ols", extrapolate=True, **SMALL).fit(X, y)
    assert_allclose(regressor.predict(X + 1), pipeline.predict(X + 1))
    assert FormulaRegressor().get_params() == FeatureConstructor().get_params()


@pytest.mark.parametrize("learner", ["nb", "svm", "rf", "xgb", LogisticRegression()], ids=str)
def test_each_classifier_offers_the_scores_that_its_learner_has(learner):
    X, y = table()
    y = classes(y)
    unfitted = FormulaClassifier(1, learner=learner, cv=2, evaluations=20, population=10, islands=1)
    fitted = pickle.loads(pickle.dumps(clone(unfitted).fit(X, y)))
    method = "decision_function" if learner == "svm" else "predict_proba"
    assert (
        hasattr(unfitted, "predict_proba") == hasattr(fitted, "predict_proba") == (learner != "svm")
    )
    assert (fitted.classes_[getattr(fitted, method)(X).argmax(axis=1)] == fitted.predict(X)).all()
    assert set(fitted.predict(X)) == set(y)


def test_probabilities_serve_a_scorer():
    X, y = table()
    scores = cross_val_score(FormulaClassifier(**SMALL), X, y > y.median(), scoring="roc_auc", cv=2)
    assert scores.min() > 0.8


def test_a_learner_of_one_task_settles_the_task():
    X, y = table()
    grades = classes(y, (0, 1, 2))
    few = {"evaluations": 10, "population": 5, "islands": 1, "cv": 2}
    for learner, task in [
        (None, "classification"),
        ("ols", "regression"),
        (LinearRegression(), "regression"),
    ]:
        assert FeatureConstructor(1, learner=learner, **few).fit(X, grades).task_ == task


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_features": 0}, "n_features must be"),
        ({"cv": 1}, "cv must be"),
        ({"cv": 500}, "lower cv"),
        ({"random_state": -1}, "random_state must be"),
        ({"learner": "svr"}, "Did you mean 'svm'"),
        ({"task": "classification"}, "does regression"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(InputError, match=message):
        FormulaRegressor(**parameters).fit(*table())


def test_a_failed_fit_leaves_the_earlier_one():
    X, y = table()
    fitted = FormulaRegressor(**SMALL).fit(X, y)
    before = fitted.predict(X)
    with pytest.raises(InputError, match="constant"):
        fitted.fit(X[["b"]], y * 0)
    assert (fitted.predict(X) == before).all()


def test_fit_is_silent_unless_verbose_and_warns_of_a_leak(capsys):
    X, y = table()
    FeatureConstructor(**SMALL).fit(X, y)
    assert capsys.readouterr() == ("", "")
    with pytest.warns(UserWarning, match="'copy'.*drop it from X") as caught:
        FeatureConstructor(1, verbose=True, **SMALL).fit(X.assign(copy=2 * y), y)
    assert caught[0].filename == __file__
    assert "80 rows" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [FeatureConstructor, FormulaRegressor, FormulaClassifier])
@pytest.mark.parametrize("count", [1, 3])
def test_plot_shows_training_and_test_rows(kind, count):
    X, y = table(names=["$a_", "<b>x</b>", "größe"])
    y = classes(y) if kind is FormulaClassifier else y
    ax = kind(count, **SMALL).fit(X[:60], y[:60]).plot(X[60:], y[60:])
    ax.figure.draw_without_rendering()
    assert [len(points.get_offsets()) for points in ax.collections[-2:]] == [60, 20]
    assert ax.get_xlabel().startswith("f1 = ")


INTERRUPTED = """
import sys, time, numpy as np
from fcs_hpc import FormulaRegressor
from fcs_hpc.engine import Engine
def report(engine, pace, done, total, status):
    if done and awaited and status.startswith(awaited[0]):
        awaited.clear()
        print("started", flush=True)
Engine._report = report
X = np.random.default_rng(0).normal(size=(300, 4))
for settings in ({}, {"learner": "rf", "n_jobs": 2}, {"learner": "svm", "backend": "library"}):
    model = FormulaRegressor(evaluations=10**12, **settings)
    try:
        awaited = ["annealing" if settings else "terms"]
        model.fit(X, X[:, 0] * X[:, 1])
    except KeyboardInterrupt:
        while len(sys._current_frames()) > 1:  # a thread that is just starting cannot be joined
            time.sleep(0.01)
        print("stopped", hasattr(model, "formulas_"), flush=True)
"""


def test_ctrl_c_ends_an_endless_fit_and_its_threads():
    command = [sys.executable, "-c", INTERRUPTED]
    # A shell starts a background job with SIGINT ignored.
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=listen) as process:
        try:
            for _ in range(3):
                assert process.stdout.readline() == "started\n"
                os.kill(process.pid, signal.SIGINT)
                assert process.stdout.readline() == "stopped False\n"
            assert process.wait(120) == 0
        finally:
            process.kill()


def test_a_scorer_may_call_score_and_xgboost_takes_any_labels():
    from xgboost import XGBClassifier

    X = np.random.default_rng(0).uniform(1, 2, (40, 2))
    y, quick = np.where(X.sum(axis=1) > 3, "high", "low"), {"search": "random", "evaluations": 4}
    by_name = FormulaClassifier(1, scoring="accuracy", **quick).fit(X, y)
    by_call = FormulaClassifier(1, scoring=lambda model, X, y: model.score(X, y), **quick).fit(X, y)
    assert by_call.cv_errors_ == pytest.approx(by_name.cv_errors_)
    boosted = FormulaClassifier(1, learner=XGBClassifier(n_estimators=2, n_jobs=1), **quick)
    assert set(boosted.fit(X, y).predict(X)) == {"high", "low"}
    with pytest.raises(InputError, match="lacks what this scoring needs"):
        FormulaClassifier(1, learner="svm", scoring="neg_log_loss", **quick).fit(X, y)
