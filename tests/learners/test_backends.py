"""Whole runs with svm, rf and xgb: what searches, what scores, and what a user can change."""

import json

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, get_scorer, make_scorer, max_error, r2_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from xgboost import XGBClassifier, XGBRegressor

from fcs_hpc.cli.main import main
from fcs_hpc.construction import identity
from fcs_hpc.engine import Engine, Stopped, loop
from fcs_hpc.errors import InputError
from fcs_hpc.learners.validation import Validation
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.presets import PRESETS
from fcs_hpc.reading import TableOptions
from fcs_hpc.settings import resolve_settings
from fcs_hpc.store.checkpoint import Checkpoint
from fcs_hpc.table import dataset_from_arrays, load_dataset
from tests.construction.common import made_table, outcome, run
from tests.construction.test_one_result import ErraticPool, StopsSoon
from tests.mpi import mpirun

WITH_LEARNERS = [name for name, preset in PRESETS.items() if not preset.is_law]
OPTIONS = {
    "svm": {"C": 10, "gamma": 0.7},
    "rf": {"n_estimators": 5, "max_depth": 4},
    "xgb": {"n_estimators": 6, "max_depth": 2, "learning_rate": 0.5},
}
TINY = {"preset": "paper", "population": 6, "evaluations": 12, "height": 2}
each_learner = pytest.mark.parametrize("learner", OPTIONS)
each_task = pytest.mark.parametrize("task", ["regression", "classification"])


def settings_of(learner, **changes):
    return TINY | {"learner": learner, "learner_options": OPTIONS[learner]} | changes


def flags_of(learner):
    options = (f"--learner-option={name}={value}" for name, value in OPTIONS[learner].items())
    return ["--learner", learner, *options, "--json", "--quiet"]


@pytest.fixture(scope="module")
def csv(tmp_path_factory):
    path, dataset = tmp_path_factory.mktemp("backends") / "table.csv", made_table()
    dataset.features.assign(y=dataset.target).to_csv(path, index=False)
    return str(path)


def printed(capsys, *arguments):
    assert main(["run", *arguments]) == 0
    return capsys.readouterr().out


def library_scores(learner, task, columns, result):
    """The training and test scores, with nothing of ours."""
    options, target, train = OPTIONS[learner], result.target, result.train_rows
    regression, mean, spread = task == "regression", 0, 1
    if learner == "svm":
        model = make_pipeline(StandardScaler(), (SVR if regression else SVC)(**options))
        mean, spread = (target[train].mean(), target[train].std()) if regression else (0, 1)
    elif learner == "xgb":
        model = (XGBRegressor if regression else XGBClassifier)(**options, n_jobs=1)
    elif regression:
        tried = max(1, columns.shape[1] // 2)
        model = RandomForestRegressor(
            **options, min_samples_split=6, max_features=tried, random_state=0
        )
    else:
        model = RandomForestClassifier(**options, random_state=0)
    model.fit(columns[train], (target[train] - mean) / spread)
    predicted = model.predict(columns) * spread + mean
    metric = r2_score if regression else lambda *pair: f1_score(*pair, average="macro")
    return [metric(target[rows], predicted[rows]) for rows in (train, result.test_rows)]


@each_learner
@each_task
@pytest.mark.parametrize("preset", WITH_LEARNERS)
def test_final_models_and_the_baseline_are_the_libraries(learner, task, preset):
    result = run(made_table(task), **settings_of(learner, preset=preset))
    reported = [(one.train_score, one.test_score) for one in result.rounds]
    reported.append((result.baseline_train_score, result.baseline_test_score))
    tables = [result.values[:, :1], result.values, result.inputs]
    expected = [library_scores(learner, task, columns, result) for columns in tables]
    np.testing.assert_allclose(reported, expected, atol=1e-3 if learner == "svm" else 1e-6)


@each_learner
@pytest.mark.parametrize("preset", WITH_LEARNERS)
@pytest.mark.parametrize("backend", [None, "native", "library"])
def test_the_backend_chooses_what_the_search_uses(
    learner, preset, backend, csv, capsys, monkeypatch
):
    calls = set()

    def spy(name, method):
        def called(validation, *arguments):
            calls.add((validation.config.given, name))
            return method(validation, *arguments)

        monkeypatch.setattr(Validation, name, called)

    spy("native", Validation.native)
    spy("library_error", Validation.library_error)
    flags = ["--preset", preset, "--evaluations=8", "--features=1", *flags_of(learner)]
    flags += ["--test-size=0.2", *["--backend", backend] * bool(backend)]
    summary = json.loads(printed(capsys, csv, *flags))
    assert len(summary["formulas"]) == 1
    assert calls == {(learner, "library_error" if backend == "library" else "native")}


@pytest.mark.parametrize("learner", ["svm", "xgb"])
@each_task
def test_options_reach_both_backends_alike(learner, task):
    def errors(**changes):
        result = run(made_table(task), **settings_of(learner, search="random", **changes))
        return [one.cv_error for one in result.rounds]

    assert errors() == pytest.approx(errors(backend="library"), rel=0.005)
    assert errors() != pytest.approx(errors(learner_options={}), rel=0.02)


@pytest.mark.parametrize("backend", ["native", "library"])
def test_options_reach_the_forest(backend):
    """A forest that cannot split predicts the mean."""
    options = {"n_estimators": 5, "min_samples_split": 1000}
    result = run(made_table(), **settings_of("rf", backend=backend, learner_options=options))
    variance = result.target[result.train_rows].var()
    assert [one.cv_error for one in result.rounds] == pytest.approx([variance] * 2, rel=0.1)


@each_learner
def test_the_command_passes_its_options_on(learner, csv, capsys):
    flags = [f"--{name}={value}" for name, value in TINY.items()]
    summary = json.loads(printed(capsys, csv, *flags, *flags_of(learner)))
    dataset = load_dataset(csv, TableOptions(), drop_gaps=True)
    assert summary | {"metrics": None} == run(dataset, **settings_of(learner)).summary()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"learner": "rf", "learner_options": {"n_estimator": 5}}, "Did you mean 'n_estimators'"),
        ({"learner": "rf", "learner_options": {"max_depth": 2.5}}, "whole number"),
        ({"learner": "xgb", "learner_options": {"learning_rate": "fast"}}, "number from 0 to 1"),
        ({"learner": "svm", "backend": "libsvm"}, "Unknown backend"),
        ({"learner": "svm", "scoring": "r3"}, "Unknown scoring"),
        ({"learner": SVR}, "an instance"),
        ({"learner": SVC()}, "cannot do regression"),
        ({"learner": SVR(), "learner_options": {"depth": 2}}, "depth"),
    ],
)
def test_a_wrong_setting_is_named(given, message):
    with pytest.raises(InputError, match=message):
        run(made_table(), **TINY, **given)


@pytest.mark.parametrize(
    ("task", "estimator", "scoring"),
    [
        ("regression", KNeighborsRegressor(3), None),
        ("regression", make_pipeline(StandardScaler(), SVR()), "neg_mean_absolute_error"),
        ("regression", KNeighborsRegressor(3), make_scorer(max_error, greater_is_better=False)),
        ("classification", KNeighborsClassifier(3), "balanced_accuracy"),
        ("classification", make_pipeline(StandardScaler(), LogisticRegression()), "neg_log_loss"),
    ],
)
def test_any_estimator_with_any_scorer(task, estimator, scoring):
    result = run(made_table(task), **TINY, learner=estimator, scoring=scoring)
    values, target, last = result.values, result.target, result.rounds[-1]
    searched_by = scoring or "neg_mean_squared_error"
    scores = cross_val_score(estimator, values, target, cv=result.folds, scoring=searched_by)
    assert last.cv_error == pytest.approx(-scores.mean())
    assert not hasattr(estimator, "n_features_in_")
    train, test = result.train_rows, result.test_rows
    model = clone(estimator).fit(values[train], target[train])
    expected = get_scorer(scoring or "r2")(model, values[test], target[test])
    assert last.test_score == pytest.approx(expected)


def test_a_scorer_guides_a_named_learner():
    result = run(made_table("classification"), **settings_of("xgb", scoring="roc_auc_ovr"))
    model, values = XGBClassifier(**OPTIONS["xgb"], n_jobs=1), result.values
    scores = cross_val_score(model, values, result.target, cv=result.folds, scoring="roc_auc_ovr")
    assert result.rounds[-1].cv_error == pytest.approx(-scores.mean())


def test_an_unseeded_estimator_takes_the_runs_seed():
    given = TINY | {"learner": ExtraTreesRegressor(2), "features": 1}
    serial = outcome(run(made_table(), **given))
    assert outcome(run(made_table(), Engine(ThreadPool(3)), **given)) == serial


@each_learner
@pytest.mark.parametrize("backend", ["native", "library"])
def test_repeated_rows_and_a_class_of_one_row(learner, backend):
    columns = np.random.default_rng(0).integers(3, size=(60, 2)).astype(float)
    target = np.where(columns[:, 0] > 0, "b", "c")
    target[:2] = "a", "d"
    dataset = dataset_from_arrays(columns, target, task="classification", drop_gaps=True)
    result = run(dataset, **settings_of(learner, backend=backend, features=1))
    assert result.rounds[0].cv_error < 0.25


@each_learner
@each_task
def test_threads_any_order_and_a_resume_give_the_serial_result(
    learner, task, monkeypatch, tmp_path
):
    dataset, given = made_table(task), settings_of(learner, evaluations=150)
    serial = outcome(run(dataset, **given))
    assert outcome(run(dataset, Engine(ThreadPool(3)), **given)) == serial

    monkeypatch.setattr(loop, "TICK_SECONDS", 0)
    wanted = identity("", resolve_settings(task, **given))
    for stops in range(1000):
        checkpoint = Checkpoint(tmp_path / "state", wanted)
        engine = Engine(ErraticPool(stops), StopsSoon(10 + 10 * stops), checkpoint)
        try:
            resumed = outcome(run(dataset, engine, **given))
            break
        except Stopped:
            continue
    assert resumed == serial and stops > 0


@pytest.mark.parametrize("learner", ["rf", "xgb"])
def test_ranks_give_the_serial_result(learner, csv, capsys):
    flags = [csv, "--preset=paper", "--evaluations=300", *flags_of(learner)]
    assert mpirun(2, "-m", "fcs_hpc.run", *flags).stdout == printed(capsys, *flags)


@each_learner
def test_features_from_either_backend_score_alike_on_a_real_table(learner, shared):
    dataset = load_dataset(shared / "data/paper/yacht.csv", TableOptions(), drop_gaps=True)
    given = settings_of(learner, search="random", evaluations=30, features=1)
    native, library = (
        run(dataset, **given, backend=backend).rounds[-1].test_score
        for backend in ("native", "library")
    )
    assert native == pytest.approx(library, abs=0.02) and native > 0.9
