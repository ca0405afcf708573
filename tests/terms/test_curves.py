"""The fit of a whole formula, with SciPy as the oracle."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from fcs_hpc.formula import formula_text
from fcs_hpc.formula.parse import parse_template
from fcs_hpc.laws.constants import fit_constants
from fcs_hpc.laws.rows import Rows
from fcs_hpc.table import Input
from fcs_hpc.terms.curves import Curves, linear_constants

X = [Input("x")]
CASES = {
    "? * x / (? + x)": (lambda x, a, b: a * x / (b + x), [2e9, 3e-4], (1e-5, 2e-3)),
    "? * exp(-(x - ?)**2 / (2 * ?**2)) + ?": (
        lambda x, a, m, s, c: a * np.exp(-((x - m) ** 2) / (2 * s**2)) + c,
        [-4, 6563, 7, 10],
        (6400, 6700),
    ),
    "? * exp(-x / ?) * cos(? * x + ?)": (
        lambda x, a, t, w, p: a * np.exp(-x / t) * np.cos(w * x + p),
        [3, 40, 0.9, -0.4],
        (0, 59),
    ),
    "? / (1 + (? / x)**?)": (lambda x, a, k, n: a / (1 + (k / x) ** n), [90, 12, 2.5], (1, 60)),
    "? * sin(2 * pi * ? * x)": (lambda x, a, f: a * np.sin(2 * np.pi * f * x), [2, 21], (0, 1)),
    "? + ? * x": (lambda x, a, b: a + b * x, [1, -2], (0, 1)),
}


def template(text):
    return parse_template(text, X, plain=True)


@pytest.mark.parametrize("text", CASES)
def test_it_finds_without_starts_what_scipy_finds_from_the_truth(text):
    function, truth, ends = CASES[text]
    random, x = np.random.default_rng(0), np.linspace(*ends, 60)
    weights, exact = random.uniform(0.5, 2, 60), function(x, *truth)
    y = exact + 0.02 * exact.std() * random.normal(size=60) / np.sqrt(weights)
    values, covariance = curve_fit(function, x, y, truth, weights**-0.5, xtol=1e-14, ftol=1e-14)
    curves = Curves(x[None], y, weights)
    curve = curves.fit(template(text), starts=100)
    assert curve.values[:, 0] == pytest.approx(values, rel=1e-5)
    assert curve.squares == pytest.approx(weights @ (y - function(x, *values)) ** 2)
    assert curves.errors(curve)[:, 0] == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)


def test_constants_by_group_agree_with_scipy():
    groups, x = np.repeat(np.arange(3), 9), np.tile(np.linspace(0, 4, 9), 3)

    def function(x, *v):
        return np.array(v[:3])[groups] * np.exp(-np.array(v[3:6])[groups] * x) + v[6]

    truth = [5, 7, 9, 0.5, 1, 1.5, 2]
    y = function(x, *truth) + np.random.default_rng(1).normal(0, 0.05, 27)
    values, covariance = curve_fit(function, x, y, truth)
    curves = Curves(x[None], y, np.ones(27), groups)
    curve = curves.refit(template("? * exp(? * -x) + ?"), [1, 1, 1], per=(1, 0))
    assert curve.values.ravel()[:7] == pytest.approx(values, rel=1e-5)
    assert curves.errors(curve).ravel()[:7] == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)


def test_constants_that_the_rows_do_not_determine_have_no_error():
    x = np.linspace(1, 2, 20)
    y = 6 * x + 1 + np.random.default_rng(0).normal(0, 0.1, 20)
    curves = Curves(x[None], y, np.ones(20))
    errors = curves.errors(curves.fit(template("? * ? * x + ?"), starts=5))[:, 0]
    assert np.isnan(errors[:2]).all()
    assert errors[2] == pytest.approx(np.sqrt(np.polyfit(x, y, 1, cov=True)[1][1, 1]))


def test_a_formula_that_is_never_finite_has_no_fit():
    x = np.linspace(-1, 1, 20)
    assert Curves(x[None], x, np.ones(20)).fit(template("? * log(x)")) is None


def test_linear_constants_are_jointly_linear():
    marks = linear_constants(template("? * (x + ?) / (? + x) - ? * exp(? * x) + ?"))
    assert marks == (True, False, False, True, False, True)


def test_relative_noise_gives_the_errors_of_a_fit_in_logarithms():
    random = np.random.default_rng(3)
    x = np.exp(random.uniform(-5, 8, 62))
    y = 8.5 * x**0.75 * np.exp(random.normal(0, 0.7, 62))
    (power, _), covariance = np.polyfit(np.log(x), np.log(y), 1, cov=True)
    found = fit_constants(Rows(x[None], y, np.ones(62)), template("? * x**?"), relative=True)
    error = np.sqrt(covariance[0, 0])
    assert (found.values[1, 0], found.errors[1, 0]) == pytest.approx((power, error))
    assert found.rounded[1, 0] == round(power, 2)


@pytest.mark.parametrize("digits", [6, 17])
def test_exact_rows_give_short_numbers(digits):
    x = np.linspace(1, 5, 40)
    y = np.array([float(f"{value:.{digits}g}") for value in 9.81 * x**0.3])
    found = fit_constants(Rows(x[None], y, np.ones(40)), template("? * x**?"))
    assert formula_text(found.formula, X) == "9.81 * x**0.3"
