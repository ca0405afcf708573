import numpy as np
import pytest

from tests.knowledge.common import NOISE, X, fitted

pytestmark = pytest.mark.filterwarnings("ignore:Outside")
TABLE = X.assign(site=["a", "b", "c"] * 100, flat=1.0)
Y = X.m * X.v + NOISE / 9


@pytest.mark.parametrize(
    ("features", "given"),
    [
        (None, {}),
        (1, {}),
        (2, {}),
        (1, {"evaluations": 2}),
        (2, {"learner": "svm", "evaluations": 30}),
    ],
    ids=str,
)
def test_the_prediction_depends_on_columns_that_the_rows_do_not_need(features, given):
    model = fitted(Y, features, table=TABLE, require=["t", "site"], **given)
    for column in ("t", "site"):
        shuffled = TABLE.assign(**{column: np.roll(TABLE[column].to_numpy(), 1)})
        assert np.abs(model.predict(shuffled) - model.predict(TABLE)).max() > 1e-4
        assert all(column in " ".join(texts).replace("sqrt", "") for texts in model.front_.formulas)
    assert given or model.score(TABLE, Y) > 0.99


def test_an_idle_required_column_does_not_keep_other_terms_from_being_replaced():
    assert fitted(Y, None, require="t", max_terms=2).formulas_ == ["m * v", "t"]


def test_a_fixed_formula_counts_and_one_that_only_names_the_column_does_not():
    assert fitted(Y, 2, fix="t", require="t").formulas_ == ["t", "m * v"]
    with pytest.raises(ValueError, match="No model was found that uses 't'"):
        fitted(Y, fix="m + t - t", require="t")


def test_a_coefficient_of_zero_is_pointed_out():
    with pytest.warns(UserWarning, match="'t' as required, but its fitted coefficient is 0"):
        fitted(X.m * X.v, 2, fix=["m * v", "t"], require="t")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"require": "m,tt"}, "no column 'tt'"),
        ({"require": "flat"}, "'flat'"),
        ({"require": "m,v,t", "max_nodes": 3}, "room for 2 columns"),
        ({"require": "t", "search": "sgp"}, "Only the searches terms and anneal"),
    ],
)
def test_what_cannot_hold_gets_a_message(given, message):
    with pytest.raises(ValueError, match=message):
        fitted(Y, table=TABLE, **given)
