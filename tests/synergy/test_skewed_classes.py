"""Balanced accuracy, the score of guessing, and a network that shows gain."""

import json

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale, scale
from sklearn.svm import SVC

from fcs_hpc._core.paths import PATHS
from fcs_hpc.errors import InputError
from fcs_hpc.report.synergy_figures import network_figure
from fcs_hpc.synergy import SynergySettings
from fcs_hpc.synergy.scoring import Prepared
from tests.grid.common import command
from tests.stored.make import stop_early
from tests.synergy.common import dataset_of, run, xor_table

TABLE = np.random.default_rng(0).normal(size=(203, 4))
SKEWED = dataset_of(TABLE, np.digitize(TABLE[:, 0] + 0.5 * TABLE[:, 3], [1.0, 1.6]))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(
    ("learner", "model", "scaled", "count"),
    [("knn", KNeighborsClassifier(3), minmax_scale, 3), ("svm", SVC(gamma=0.5), scale, 1)],
)
def test_balanced_accuracy_equals_scikit_learns(learner, model, scaled, count, path, monkeypatch):
    monkeypatch.setenv("FCS_HPC_SIMD", path)
    prepared = Prepared.of(SKEWED, SynergySettings(learner, scoring="balanced_accuracy"))
    columns, folds = scaled(TABLE)[:, :2], prepared.folds
    scores = cross_val_score(model, columns, SKEWED.target, cv=folds, scoring="balanced_accuracy")
    assert 1 - prepared.scorer().errors([0, 1])[count - 1] == pytest.approx(scores.mean())


@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
def test_the_score_of_guessing_equals_scikit_learns(scoring):
    prepared = Prepared.of(SKEWED, SynergySettings(scoring=scoring))
    guess = cross_val_score(
        DummyClassifier(), TABLE, SKEWED.target, cv=prepared.folds, scoring=scoring
    )
    assert prepared.guess_score == pytest.approx(guess.mean())


def test_skewed_classes_get_balanced_accuracy_unless_a_scoring_is_given(tmp_path, capsys):
    SKEWED.features.assign(y=SKEWED.target).to_csv(table := tmp_path / "t.csv", index=False)
    flags = ["synergy", table, "--task", "classification", "--runs", 1, "--generations", 2]
    assert "commonest class has 0.7" in command(capsys, *flags, "--scoring", "accuracy")[1]
    flags += ["--out", out := tmp_path / "s.h5", "--json"]
    _, printed, said = command(capsys, *flags)
    assert json.loads(printed)["metric"] == "balanced accuracy" and "skewed" not in said
    assert "commonest class has 0.333" in command(capsys, "show", out)[1]
    assert command(capsys, *flags, "--resume")[1] == printed
    assert "Cannot resume" in command(capsys, *flags, "--resume", "--scoring", "accuracy")[2]


def test_a_checkpoint_that_was_begun_with_plain_accuracy_keeps_it(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SKEWED.features.assign(y=SKEWED.target).to_csv("t.csv", index=False)
    line = "synergy t.csv --task classification --runs 2 --generations 4 --json"
    with monkeypatch.context() as patch:  # as earlier releases began it
        patch.setattr(SynergySettings, "for_table", lambda self, dataset: self)
        whole = command(capsys, *line.split())[1]
        stop_early(line, "s.h5", 0.3)
    assert command(capsys, *line.split(), "--out", "s.h5", "--resume")[:2] == (0, whole)


def test_a_regression_takes_no_scoring():
    with pytest.raises(InputError, match="is for classes"):
        run(dataset_of(TABLE, TABLE[:, 0], "regression"), scoring="balanced_accuracy")


def test_the_network_draws_no_pair_without_gain_as_a_full_line():
    frame, _ = xor_table()
    result = run(dataset_of(frame, frame["a"] > 0), collect="final", generations=1)
    assert result.pairs["synergy"][0] > 0.3 and result.pairs["gain"][0] <= 0
    full, dotted, _ = network_figure(result).axes[0].collections
    assert len(full.get_segments()) <= len(result.gaining_pairs()) < len(dotted.get_segments())
    result = run(dataset_of(*xor_table()))
    full, *_ = network_figure(result).axes[0].collections
    assert full.get_array()[full.get_linewidths().argmax()] == result.pairs["gain"].max() > 0.3
