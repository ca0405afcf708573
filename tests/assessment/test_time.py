"""An assessment on stretches of time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, TimeSeriesSplit

from fcs_hpc.assessment.resamples import Resampling
from fcs_hpc.assessment.scores import Scores
from fcs_hpc.assessment.tallies import Rounds, Tallier
from fcs_hpc.assessment.trials import Finding
from fcs_hpc.table import dataset_from_arrays
from tests.assessment.common import assess

TIME = np.arange(200.0)
FIXED = {"fix": "x", "features": 1, "test_size": 0}


def series(x, target, task="regression"):
    dataset = dataset_from_arrays(pd.DataFrame({"x": x}), target, task=task, drop_gaps=False)
    return replace(dataset, time=TIME)


@pytest.mark.parametrize("folds", [None, TimeSeriesSplit(5), KFold(5)])
def test_more_searches_of_the_same_folds_narrow_no_interval(folds):
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    dataset, given = series(x, x + noise), FIXED | ({"folds": folds} if folds else {})
    dataset = replace(dataset, time=None) if folds else dataset
    few, many = (assess(dataset, count, **given).assessment for count in (5, 15))
    assert many.interval == pytest.approx(few.interval)


def test_following_the_drift_earns_nothing():
    noise = np.random.default_rng(0).normal(size=200)
    steps = TIME // 20 % 3
    dataset = series(steps, steps + noise / 2)
    result = assess(dataset, **FIXED)
    x, errors, variation = dataset.features.to_numpy(), 0, 0
    for train, held in Resampling(result.settings).folds(dataset, 0):
        predicted = LinearRegression().fit(x[train], dataset.target[train]).predict(x[held])
        errors += np.sum((dataset.target[held] - predicted) ** 2)
        variation += len(held) * dataset.target[held].var()
    assert result.assessment.score == pytest.approx(1 - errors / variation)
    assert result.assessment.score < 0


def test_following_the_commonest_class_earns_nothing():
    rng = np.random.default_rng(0)
    season = TIME // 20 % 2
    dataset = series(season, (rng.random(200) < 0.2) != season, "classification")
    assert assess(dataset, **FIXED).assessment.score < 0.5


@pytest.mark.parametrize("memory", [0, 0.8, 1])
def test_the_interval_covers_the_score_on_the_next_stretch(memory):
    """Four rounds repeat five stretches. The model knows the mean of all earlier errors."""
    rng, rounds = np.random.default_rng(0), Rounds(np.repeat(range(4), 5), 1 / 7, distinct=1 / 4)
    noise = lfilter([1], [1, -memory], rng.normal(size=(400, 330))).reshape(400, 11, 30)
    learnt = noise.mean(axis=2).cumsum(axis=1) / np.arange(1, 12)
    errors = noise[:, 5:] - learnt[:, 4:-1, None]
    target, covered = 2 * rng.normal(size=errors.shape) + noise[:, 5:], []
    parts = np.ones_like(target), errors**2, target, target**2, errors**2
    for series, tallies in enumerate(np.stack(parts, axis=2).sum(axis=3)):
        findings = [Finding([*tally], [], [], {}, {}) for tally in tallies[:5]] * 4
        _, (low, high) = Scores(findings, [], rounds, Tallier("R2", (), 0, 1, True), 150).own()
        true = r2_score(target[series, 5], target[series, 5] - errors[series, 5])
        covered.append(low <= true <= high)
    assert 0.85 <= np.mean(covered) <= 0.95
