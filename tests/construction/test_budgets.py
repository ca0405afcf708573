"""Soft labels, the limit on a whole set's nodes, the default budget, and forms that are refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

from fcs_hpc import FormulaRegressor
from fcs_hpc._core.domain import Domain
from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc._core.scoring import Scorer
from fcs_hpc._core.validator import CrossValidator
from fcs_hpc.construction.stages import anneal
from fcs_hpc.engine import Engine
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.formula.domain import widened_ranges
from fcs_hpc.pools.threads import ThreadPool
from fcs_hpc.search.annealing import Tameness
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table import dataset_from_arrays
from tests.construction.common import outcome, run


@pytest.mark.parametrize("classes", [2, 4])
def test_the_loss_on_soft_labels_is_scikit_learns_on_weighted_copies(classes, vector_path):
    rng, rows = np.random.default_rng(0), 150
    X, hard = scale(rng.normal(size=(rows, 2))), rng.integers(classes, size=rows)
    soft = np.exp(X @ rng.normal(size=(2, classes)) + np.eye(classes)[hard])
    soft /= soft.sum(axis=1, keepdims=True)
    folds, losses = [*KFold(3).split(X)], []
    for train, valid in folds:
        copies = np.repeat(X[train], classes, axis=0), np.tile(np.arange(classes), len(train))
        model = LogisticRegression(C=10, tol=1e-10).fit(*copies, soft[train].ravel())
        losses.append(-(soft[valid] * model.predict_log_proba(X[valid])).sum(axis=1).mean())
    validator = CrossValidator(
        "logistic", hard, classes, folds, X[:, 0], [0.1, 0], criterion="loss", soft_labels=soft
    )
    assert validator.error(X[:, 1]) == pytest.approx(np.mean(losses), rel=1e-4)


def test_soft_labels_steer_the_search_alike_on_threads(monkeypatch):
    monkeypatch.setattr(anneal, "PILOT_EVALUATIONS", 600)
    X = np.random.default_rng(0).uniform(1, 5, (90, 4))
    y = X[:, 0] * X[:, 1] > 3 * X[:, 3]
    dataset = dataset_from_arrays(X[:, :3], y, task="classification", drop_gaps=False)
    serial = outcome(run(dataset, evaluations=600))
    assert outcome(run(dataset, Engine(ThreadPool(3)), evaluations=600)) == serial
    monkeypatch.setattr(anneal, "soften", lambda *_: None)
    assert outcome(run(dataset, evaluations=600)) != serial


@pytest.mark.parametrize(("features", "most", "fix"), [(3, 3, []), (3, 11, []), (3, 9, ["a * b"])])
def test_max_size_bounds_the_result_and_the_front(features, most, fix):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 3, (600, 5)), columns=list("abcde"))
    X["site"] = rng.choice(list("uvwxyz"), 600)
    y = X.eval("a * b / (c + d) + exp(e) * a + log(b + c)") * X["site"].map(ord).sub(115)
    model = FormulaRegressor(features, max_size=most, fix=fix, evaluations=3000).fit(X, y)
    assert len(model.formulas_) == features and most - 3 <= sum(model.sizes_) <= most
    assert model.front_["nodes"].max() <= most


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"max_size": 3, "fix": "x0 * x1"}, "take at least 4 nodes. Raise max_size"),
        ({"max_size": 9, "search": "random"}, "Only the search anneal takes max_size"),
    ],
)
def test_an_impossible_max_size_is_refused(given, message):
    X = np.random.default_rng(0).uniform(1, 3, (40, 3))
    with pytest.raises(InputError, match=message):
        FormulaRegressor(**given).fit(X, X.sum(axis=1))


def test_many_features_or_classes_lower_the_default_budget():
    def budget(**given):
        return resolve_settings("classification", learner="nb", **given).evaluations

    assert budget(classes=12) == 10 * budget(classes=120)
    assert budget(features=8) == 100 * budget(features=80)
    assert budget(classes=120, evaluations=7777) == 7777


def test_a_shift_that_dwarfs_its_operand_is_refused():
    domain = Domain(np.array([[-2.0, 2.0, 0.0]]))
    assert domain.bounds(Formula(("square", "add", 0, 150.0)).program())
    assert not domain.bounds(Formula(("square", "add", 0, 3947.0)).program())


@pytest.mark.parametrize(("knot", "passes"), [(94.5, True), (95.5, False), (200.0, True)])
def test_a_hinge_needs_five_rows_for_its_slope(knot, passes):
    X = np.arange(100.0)[:, None]
    scorer = Scorer(
        Evaluator(pack_table(X), 100),
        np.empty((0, 100)),
        False,
        domain=Domain(widened_ranges(X)),
        tameness=Tameness(1.0, 0.02),
    )
    for hinge in (("max", 0, knot), ("min", -knot, "neg", 0)):
        assert (scorer.values(Formula(("mul", 0, *hinge)).program()) is not None) == passes
