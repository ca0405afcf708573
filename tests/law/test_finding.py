"""What the preset law finds, and what it says of that."""

import numpy as np
import pytest
import sympy

from fcs_hpc import FeatureConstructor
from fcs_hpc.errors import InputError
from tests.law.common import fitted, table, values


@pytest.mark.parametrize(
    ("law", "noise"),
    [
        ("a * b**2 / (4 * pi * c)", 0),
        ("a * d / (b + c)", 0),
        ("a * sin(b - c)", 0),
        ("a * exp(-b * c / 2)", 0.01),
        ("sqrt(a * b / c)", 0.05),
        ("a * b + c * cos(d)", 0.01),
        ("a * b**c", 0),
        ("a * log(b / c)", 0.01),
        ("0.37 * a**1.7", 0.001),
        ("a * c * sqrt(b**2 + d**2)", 0.01),
        ("sqrt(a**2 / b**2 + 4 / c**2)", 0),
    ],
)
def test_a_law_comes_back_as_it_was_written_among_irrelevant_columns(law, noise):
    X, y = table(law, rows=1000, noise=noise, columns="abcdefgh")
    model = fitted(X, y)
    assert model.equation_ == f"y = {law}"
    assert model.law_["found"] and model.law_["left"] == ("noise" if noise else "nothing")
    assert (model.intercept_, model.coef_.tolist()) == (0, [1])
    np.testing.assert_allclose(model.predict(X), values(law, X), rtol=1e-12, atol=1e-14)
    (exported,) = model.to_sympy(model=True)
    assert abs(sympy.simplify(exported / sympy.parse_expr(law)).evalf() - 1) < 1e-12


def test_a_table_of_more_columns_than_one_attempt_holds():
    X, y = table("x7 * x31 / (1 + x52)", noise=0.001, columns=[f"x{j}" for j in range(60)])
    assert fitted(X, y).formulas_ == ["x7 * x31 / (1 + x52)"]


def test_relative_noise_over_many_decades_is_recognised():
    X, y = table("exp(-7 * a) * b")
    model = fitted(X, y * (1 + 0.01 * np.random.default_rng(1).normal(size=len(y))))
    assert model.formulas_ == ["b * exp(-7 * a)"] and model.law_["relative"]


@pytest.mark.parametrize("unit", [6.6e-34, 2e33])
def test_the_size_of_the_target_does_not_matter(unit):
    X, y = table("a / b**2")
    model = fitted(X, y * unit)
    assert model.formulas_ == [f"{unit} * a / b**2"]
    np.testing.assert_allclose(model.predict(X), y * unit, rtol=1e-12)


def test_signed_columns_zeros_and_whole_numbers():
    X, _ = table("a")
    X = (3 * X - 6).round()
    model = FeatureConstructor(preset="law").fit(X, values("a * b - c**2", X).astype(int))
    assert model.formulas_ == ["a * b - c**2"]


def test_rounded_cells_on_a_grid_and_a_constant_column():
    X = table("a")[0].mul(2).round().assign(d=2.0)
    model = fitted(X, values("2 * a / (b + c)", X).round(6))
    assert model.formulas_ == ["2 * a / (b + c)"] and model.law_["found"]


def test_a_target_beyond_the_limit_is_refused():
    with pytest.raises(InputError, match="another unit"):
        fitted(*table("1e-200 * a * b"))


def test_weights_say_which_rows_to_trust():
    X, y = table("a * b", noise=0.001)
    y[::2] += np.random.default_rng(1).normal(0, 30, len(y) // 2)
    model = fitted(X[:20], y[:20], evaluations=1).fit(X, y, sample_weight=[1e-8, 1] * 200)
    assert model.formulas_ == ["a * b"]


def test_it_says_when_it_has_found_no_law():
    X, y = table("abs(a - 2) * (b > 2)")
    said = fitted(X, y, evaluations=60_000).law_
    assert not said["found"] and said["left"] == "pattern"
    noise = fitted(X, np.random.default_rng(1).normal(size=len(X)), evaluations=60_000)
    assert not noise.law_["found"] and noise.law_["share"] > 0.9 and noise.sizes_[0] <= 7


def test_limits_on_size_and_functions_hold():
    X, y = table("a * sin(b) + exp(c)")
    assert fitted(X, y, max_nodes=5, evaluations=30_000).sizes_[0] <= 5
    few = fitted(X, y, functions="add,sub,mul,div,square,sqrt,pow,exp", evaluations=60_000)
    assert not any(f in few.formulas_[0] for f in ("sin", "cos", "log", "tanh"))


def test_units_steer_and_a_constant_may_carry_one():
    units = {"a": "kg", "b": "m/s", "c": "m/s", "d": "m", "y": "J"}
    model = fitted(*table("a * (b**2 + c**2) / 2", noise=0.01), units=units)
    assert model.formulas_ == ["a * (b**2 + c**2) / 2"] and not model.law_["has_unit_constants"]
    model = fitted(*table("9.81 * a * d"), units=units)
    assert model.formulas_ == ["9.81 * a * d"] and model.law_["has_unit_constants"]


@pytest.mark.parametrize(
    "given",
    [{"fix": "a"}, {"start": "a"}, {"n_features": 3}, {"learner": "rf"}, {"require": "a"},
     {"monotone": {"a": "+"}}, {"keep_original": True}, {"islands": 4}, {"search": "anneal"},
     {"functions": "add,mul"}],
    ids=lambda given: next(iter(given)),
)  # fmt: skip
def test_a_setting_that_it_cannot_honour_is_refused_by_name(given):
    with pytest.raises(InputError, match=f"preset='law'.*{next(iter(given))}"):
        fitted(*table("a"), **given)
