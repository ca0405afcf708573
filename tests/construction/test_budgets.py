"""The limit on a whole set's nodes, the default budget, and forms that are refused."""

import numpy as np
import pandas as pd
import pytest

from fcs_hpc import FormulaRegressor
from fcs_hpc._core.domain import Domain
from fcs_hpc._core.evaluator import Evaluator, pack_table
from fcs_hpc._core.scoring import Scorer
from fcs_hpc.errors import InputError
from fcs_hpc.formula import Formula
from fcs_hpc.formula.domain import widened_ranges
from fcs_hpc.search.annealing import Tameness
from fcs_hpc.settings import resolve_settings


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
        (
            {"n_features": 2, "max_size": 3, "fix": "x0 * x1"},
            "take at least 4 nodes. Raise max_size",
        ),
        ({"max_size": 9, "search": "random"}, "Only the searches terms and anneal take max_size"),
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
