"""The metrics beside the scores, the linear rival, and the verdict."""

import json

import numpy as np
import pytest
from sklearn import linear_model, metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fcs_hpc.assessment.intervals import Blocks, Estimate
from fcs_hpc.assessment.linear import LinearRival
from fcs_hpc.assessment.measuring import measured
from fcs_hpc.assessment.verdicts import verdicts
from fcs_hpc.losses.metrics import auc
from fcs_hpc.settings import resolve_settings
from fcs_hpc.store.run_file import read_run
from fcs_hpc.table.response import Response
from tests.assessment.common import table
from tests.construction.common import made_table, run
from tests.grid.common import command
from tests.support import with_response

RNG = np.random.default_rng


def fixed(dataset, formula="x0 * x1 / x2", **given):
    return measured(run(dataset, fix=formula, features=1, **given), dataset)


def weighted(dataset):
    return with_response(dataset, weights=RNG(0).uniform(0.1, 3, len(dataset.target)))


def on_test_rows(result):
    rows = result.test_rows
    weights = {"sample_weight": result.response.weights[rows]}
    return result.labelled_target[rows], result.outputs[rows], weights


def test_errors_of_numbers_equal_scikit_learns():
    result = fixed(weighted(made_table()))
    true, columns, weights = on_test_rows(result)
    pair = true, result.model.predict(columns)
    assert result.metrics.test == pytest.approx(
        {
            "score": result.rounds[-1].test_score,
            "loss": metrics.mean_squared_error(*pair, **weights),
            "rmse": metrics.root_mean_squared_error(*pair, **weights),
            "mae": metrics.mean_absolute_error(*pair, **weights),
        }
    )
    assert result.metrics.all_columns.test["score"] == pytest.approx(result.baseline_test_score)


@pytest.mark.parametrize("cuts", [[3], [2, 4]])
def test_metrics_of_classes_equal_scikit_learns(cuts):
    def classes(x, rng):
        return np.digitize(x[0] * x[1] / x[2] + rng.normal(size=300), cuts)

    result = fixed(weighted(table(classes, task="classification")), learner="logistic")
    true, columns, weights = on_test_rows(result)
    probabilities = result.model.predict_proba(columns)
    pair = true, probabilities[:, 1] if len(cuts) == 1 else probabilities
    assert result.metrics.test == pytest.approx(
        {
            "score": result.rounds[-1].test_score,
            "loss": metrics.log_loss(*pair, **weights),
            "log_loss": metrics.log_loss(*pair, **weights),
            "d2": metrics.d2_log_loss_score(*pair, **weights),
            "auc": metrics.roc_auc_score(*pair, multi_class="ovr", **weights),
            "brier": metrics.brier_score_loss(*pair, **weights),
            "accuracy": metrics.accuracy_score(true, result.model.predict(columns), **weights),
        }
    )


def test_a_learner_without_probabilities_has_an_auc_and_a_scoring_of_the_users_is_the_loss():
    dataset = table(lambda x, rng: x[0] > x[2] + rng.normal(size=300), task="classification")
    found = fixed(dataset, learner="svm", scoring="roc_auc").metrics
    assert found.test["auc"] == pytest.approx(-found.test["loss"])
    assert np.isnan(found.test["log_loss"]) and found.linear.test["score"] > 0.8


@pytest.mark.parametrize("width", [4, 150])
@pytest.mark.parametrize("learner", ["ols", "gamma", "logistic"])
def test_the_rival_is_scikit_learns_at_a_penalty_that_suits_the_signal(learner, width):
    rng, rows = RNG(0), np.arange(100)
    columns = rng.normal(size=(100, width)) + rng.normal(size=(100, 1))
    task = "classification" if learner == "logistic" else "regression"
    config = resolve_settings(task, learner=learner).learner_config(task)
    folds = [(rows[rows % 4 != f], rows[rows % 4 == f]) for f in range(4)]

    def rival_for(signal):
        target = signal > 0 if learner == "logistic" else np.exp(signal / 3)
        labels = (False, True) if learner == "logistic" else ()
        return LinearRival(config, columns, Response(target * 1, labels), folds), target

    rival, target = rival_for(columns.mean(axis=1) + 0.2 * rng.normal(size=100))
    assert rival_for(rng.normal(size=100))[0].penalty > 10 * rival.penalty
    oracle = {
        "ols": linear_model.Ridge(rival.penalty),
        "gamma": linear_model.GammaRegressor(alpha=rival.penalty / 100),
        "logistic": linear_model.LogisticRegression(C=1 / rival.penalty),
    }[learner]
    oracle = make_pipeline(StandardScaler(), oracle).fit(columns, target)
    new, method = (
        rng.normal(size=(9, width)),
        "predict_proba" if task != "regression" else "predict",
    )
    assert getattr(rival, method)(new) == pytest.approx(getattr(oracle, method)(new), abs=0.01)


def test_the_rival_learns_nothing_from_test_rows():
    result = run(made_table(), fix="x0", features=1)
    target = result.target.copy()
    target[result.test_rows] += 1000
    before, after = (
        measured(one).metrics.linear for one in (result, with_response(result, target=target))
    )
    # Its predictions are the same, so the mean error has moved by exactly that much.
    bias = after.test["mae"] - 1000
    assert after.test["loss"] == pytest.approx(before.test["loss"] + 2000 * bias + 1e6, abs=1e-6)


@pytest.mark.parametrize(
    ("law", "formula", "verdict", "words"),
    [
        (lambda x: x[0] * x[1] / x[2], "x0 * x1 / x2", "better", "do better than ridge"),
        (lambda x: x[0] + x[1], "x0", "worse", "do worse than ridge"),
        (lambda x: x.sum(axis=0), "x0 + x1 + x2 + x3", "no clear difference", "no clear"),
    ],
)
def test_the_verdict(law, formula, verdict, words):
    result = fixed(table(lambda x, rng: law(x) + 0.3 * rng.normal(size=300)), formula)
    assert result.metrics.linear.verdict == result.metrics.all_columns.verdict == verdict
    first = verdicts(result)[0]
    assert words in first.headline and first.bad == (verdict == "worse")


def test_two_exact_models_do_not_differ():
    found = fixed(table(lambda x, rng: x[0] + x[1]), "x0 + x1").metrics
    assert found.linear.verdict == found.all_columns.verdict == "no clear difference"


@pytest.mark.parametrize(
    ("target_of", "learner"),
    [
        (lambda x, rng: rng.gamma(5, np.exp(x[0])), "gamma"),
        (lambda x, rng: rng.poisson(np.exp(x[0] - 2)), "poisson"),
        (lambda x, rng: 20 + x[0] + rng.normal(size=300), None),
        (lambda x, rng: rng.gamma(5, np.exp(x[0])) - 100, None),
    ],
)
def test_a_learner_is_suggested_when_the_target_calls_for_it(target_of, learner):
    assert fixed(table(target_of), "x0").metrics.suggested_learner == learner


def test_the_jackknife_of_a_mean_is_its_standard_error_and_keeps_groups_whole():
    values = RNG(0).normal(size=40)
    (alone,) = Blocks.of(np.arange(40), None).jackknife(lambda rows: values[rows].mean())
    assert (alone.error, alone.freedom) == (pytest.approx(values.std(ddof=1) / 40**0.5), 39)
    grouped = table(lambda x, rng: x[0], 200, groups=np.repeat(np.arange(40), 5))
    copies = np.repeat(values, 5)
    (found,) = Blocks.of(np.arange(200), grouped).jackknife(lambda rows: copies[rows].mean())
    assert found.error == pytest.approx(alone.error)


def test_the_interval_of_a_test_r2_covers_the_true_one():
    rng, blocks, covered = RNG(0), Blocks.of(np.arange(40), None), 0
    for signal, noise in rng.normal(size=(200, 2, 40)):
        target = 2 * signal + noise
        (r2,) = blocks.jackknife(lambda r: 1 - np.mean(noise[r] ** 2) / target[r].var())  # noqa: B023
        low, high = r2.score_interval("R2", 40)
        covered += low <= 0.8 <= high
    assert 170 <= covered <= 192


def test_a_perfect_score_on_few_rows_is_not_certain():
    assert Estimate(1.0, 0.0, 9).score_interval("macro-F1", 10) == pytest.approx((0.748, 1), 1e-3)


@pytest.mark.parametrize("count", [[], ["--features", 2]], ids=["terms", "two formulas"])
def test_the_terminal_the_json_and_the_file_agree(count, tmp_path, capsys):
    flags = ["run", "diabetes", *count, "--out", out := tmp_path / "run.h5"]
    printed = json.loads(command(capsys, *flags, "--json")[1])["metrics"]
    assert read_run(out).summary()["metrics"] == printed
    text = command(capsys, "show", out)[1]
    low, high = printed["test_score_interval"]
    assert low < printed["test"]["score"] < high and f"{low:.3f} to {high:.3f}" in text
    assert ("optimistic" in text) == bool(count)
    assert f"{printed['test']['rmse']:.4g}" in text


@pytest.mark.parametrize(("share", "advised"), [(0.1, True), (0.3, False)])
def test_few_test_rows_point_to_an_assessment(share, advised, capsys):
    printed = command(capsys, "run", "iris", "--evaluations", 200, "--test-size", share)[1]
    assert ("So few test rows" in printed) == advised


@pytest.mark.parametrize("seed", range(5))
def test_the_auc_is_scikit_learns_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=60).round(seed)
    happened = values + rng.normal(size=60) > 0
    for weights in (None, rng.integers(4, size=60) / 3):
        expected = metrics.roc_auc_score(happened, values, sample_weight=weights)
        assert auc(happened, values, weights) == pytest.approx(expected, rel=1e-12)
    assert np.isnan(auc(happened, values, 1.0 * happened))
