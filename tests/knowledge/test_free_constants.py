import re

import numpy as np
import pytest
from scipy.optimize import curve_fit

from fcs_hpc import FormulaClassifier
from tests.grid.common import as_json
from tests.knowledge.common import NOISE, X, fitted, saved

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("text", "y", "printed"),
    [
        ("exp(? * t)", np.exp(-0.43 * X.t), "exp(-0.43 * t)"),
        ("m * t^?", X.m * X.t**-1.37, "m * t**-1.37"),
        ("t / (t + ?)", X.t / (X.t + 250), "t / (t + 250)"),
        ("m + ? * t", X.m + 3e-4 * X.t, "m + 0.0003 * t"),
        ("exp(-((t - ?) / ?)**2)", np.exp(-(((X.t - 3.3) / 0.4) ** 2)), "(t - 3.3) / 0.4"),
        ("sin(? * t)", np.sin(17.5 * X.t), "17.5 * t)"),
        ("[t > ?]", (X.t > 2.7) + NOISE / 9, "[t > 2.7]"),
        ("log(t - ?)", np.log(X.t - 0.93), "log(t - 0.93)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_constants_of_a_law_are_found(text, y, printed):
    (found,) = fitted(5 + 2 * y, fix=text).formulas_
    assert printed in found


def test_they_are_scipys_within_the_noise():
    y = 3 * np.exp(-0.7123 * X.t) + 0.002 * NOISE
    (rate, *_), spread = curve_fit(lambda t, k, a, b: a * np.exp(k * t) + b, X.t, y, [-1, 1, 0])
    (found,) = fitted(y, fix="exp(? * t)").formulas_
    assert abs(float(re.search(r"-[\d.]+", found)[0]) - rate) < 2 * spread[0, 0] ** 0.5


def test_two_formulas_are_fitted_together_and_make_three_features(tmp_path, capsys):
    data = saved(tmp_path, 20 * np.exp(-3 * X.t) + np.exp(-0.4 * X.t) + X.m * X.v)
    flags = "--fix", "exp(? * t)", "--fix", "exp(? * t)", "--evaluations", 5000
    found = as_json(capsys, "run", data, *flags)["formulas"]
    assert sorted(found) == ["exp(-0.4 * t)", "exp(-3 * t)", "m * v"]


@pytest.mark.parametrize("rates", [(-3, -0.4), (-2, 0.3), (0.2, 1.1)], ids=str)
def test_two_rates_are_found_whatever_their_signs(rates):
    y = sum(np.exp(rate * X.t) / np.exp(rate * X.t).std() for rate in rates) + X.m * X.v
    found = fitted(y, None, fix=["exp(? * t)"] * 2).formulas_
    assert set(found) == {*(f"exp({rate} * t)" for rate in rates), "m * v"}


def test_a_start_is_fitted_too():
    model = fitted(X.m * X.t**1.37, start="m * t^?", evaluations=20)
    assert model.formulas_ == ["m * t**1.37"]


@pytest.mark.parametrize("learner", ["logistic", "nb"])
def test_for_classes(learner):
    y = (X.t - 3.3) ** 2 + NOISE / 9 < 1
    (found,) = fitted(y, kind=FormulaClassifier, fix="(t - ?)**2", learner=learner).formulas_
    assert float(re.fullmatch(r"\(t - (.*)\)\*\*2", found)[1]) == pytest.approx(3.3, abs=0.03)


def test_a_formula_that_no_value_makes_usable():
    with pytest.raises(ValueError, match=r"No value of \? was found"):
        fitted(X.t, fix="? * (t - t)")
