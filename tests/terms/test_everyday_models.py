"""The default estimators on made-up tables whose right equation is known."""

import re

import numpy as np
import pandas as pd
import pytest

from benchmarks.planted import MODELS, formulas, is_own_form
from fcs_hpc import FormulaClassifier, FormulaRegressor


def table(rows=300, seed=0, columns="abcd"):
    random = np.random.default_rng(seed)
    values = random.uniform(1, 5, (rows, len(columns)))
    return pd.DataFrame(values, columns=list(columns)), random.normal(size=rows), random


def test_most_planted_models_come_back_in_their_own_form():
    found = {name: formulas(model, 100) for name, model in MODELS.items()}
    missed = {name: one for name, one in found.items() if not is_own_form(MODELS[name], one)}
    assert len(missed) <= 0.15 * len(MODELS), missed


@pytest.mark.parametrize("most", [None, 1])
def test_an_exact_product_is_one_term(most):
    X, _, _ = table(400)
    model = FormulaRegressor(max_terms=most).fit(X, X.a * X.b)
    assert model.formulas_ == ["a * b"]
    assert model.predict(X) == pytest.approx(X.a * X.b, rel=1e-10)


def test_two_features_of_an_exact_product_do_not_cancel():
    X, _, _ = table()
    model = FormulaRegressor(2).fit(X, X.a * X.b)
    assert model.formulas_[0] == "a * b"
    assert model.coef_ == pytest.approx([1, 0], abs=1e-8)


def test_a_product_of_columns_without_main_effects_is_found():
    X, noise, _ = table(columns="abcdefgh")
    X -= 3
    assert FormulaClassifier().fit(X, X.c * X.g + 0.3 * noise > 0).formulas_ == ["c * g"]


def test_a_step_is_written_as_a_step_at_a_round_knot():
    X, noise, _ = table()
    assert FormulaRegressor().fit(X, 4 * (X.a > 3) + 0.2 * noise).formulas_ == ["[a > 3]"]


def test_a_fitted_power_keeps_the_digits_that_the_rows_support():
    X, noise, _ = table()
    (text,) = FormulaRegressor(learner="ols").fit(X, X.a**1.732 + 0.1 * noise).formulas_
    assert re.fullmatch(r"a\*\*1\.7\d{1,2}", text)


@pytest.mark.parametrize(
    ("signal", "terms"),
    [
        ("a**3 / 10 + 2 * b", {"a**3", "b"}),
        ("10 * a / b**2 + 2 * c", {"a / b**2", "c"}),
        ("10 * sqrt(a / b)", {"sqrt(a / b)"}),
    ],
)
def test_usual_powers_are_not_mimicked_by_other_curves(signal, terms):
    X, noise, _ = table(800, columns="abcdef")
    y = X.eval(signal)
    assert {*FormulaRegressor(learner="ols").fit(X, y + 0.15 * y.std() * noise).formulas_} == terms


def test_a_knot_of_a_difference_is_zero_where_the_rows_allow():
    X, noise, _ = table(800)
    model = FormulaRegressor().fit(X, 3 * np.maximum(X.a - X.b, 0) + 0.3 * noise)
    assert model.formulas_ in (["max(a - b, 0)"], ["min(b - a, 0)"])


def test_even_noise_on_a_positive_curve_keeps_the_identity_link():
    found = formulas(MODELS["decay"], 11)
    assert is_own_form(MODELS["decay"], found), found


def test_idle_columns_do_not_lower_the_price_of_further_ones():
    counts = []
    for seed in range(12):
        X, noise, _ = table(400, seed, columns="abcdefghijklmnop")
        counts.append(len(FormulaRegressor().fit(X, 3 * X.a - 2 * X.b + noise).formulas_))
    assert sum(counts) <= 2 * len(counts) + 2 and max(counts) <= 3


def test_the_ridge_leaves_strong_effects_within_half_of_their_error():
    X, noise, _ = table(columns="abcdef")
    y = X @ [6, 1, 0.5, 0.3, 0.2, 0.2] + noise
    model = FormulaRegressor().fit(X, y)
    design = np.column_stack([np.ones(len(X)), *(X.eval(term) for term in model.formulas_)])
    gaps = np.abs(model.coef_ - np.linalg.lstsq(design, y)[0][1:])
    assert 0 < (gaps / model.constants_["standard_error"][1 : 1 + len(gaps)]).max() < 0.5


def test_the_ridge_does_not_depend_on_the_units_of_the_columns():
    X, noise, _ = table(columns="abcdef")
    y = X @ [0.3, 0.8, 0.4, 0.6, 0.5, 0.7] + 2 * (X.a > 3) + 2 * noise
    units = 10.0 ** np.arange(6)
    plain, scaled = (FormulaRegressor().fit(one, y).predict(one) for one in (X, X * units))
    assert scaled == pytest.approx(plain, rel=1e-6)


def test_the_ridge_spares_a_long_tailed_column_whose_far_rows_weigh_little():
    X, noise, random = table()
    X["a"] = np.exp(2.5 * random.normal(size=len(X)))
    y, weights = 5 + 2 * X.a + X.b + (1 + X.a) * noise, (1 + X.a) ** -2
    model = FormulaRegressor().fit(X, y, sample_weight=weights)
    assert model.coef_[model.formulas_.index("a")] == pytest.approx(2, abs=0.3)


def test_an_exact_table_gets_exact_numbers_under_a_log_link():
    X, _, _ = table()
    model = FormulaRegressor().fit(X, 3 * X.c**0.3 * np.exp(2 * X.a - 1.5 * X.b))
    assert model.equation_ == "y = 3 * c**0.3 * exp(2 * a - 1.5 * b)"


def test_the_other_level_of_a_switch_has_no_fitted_number():
    X, noise, random = table()
    X["s"] = random.integers(2, size=len(X))
    model = FormulaRegressor().fit(X, 3 * X.a * (1 - X.s) + 0.3 * noise)
    assert [*model.constants_["name"]] == ["intercept", "a * (1 - s)"]


@pytest.mark.parametrize("options", [{"functions": "pow"}, {"max_nodes": 3}, {}])
def test_a_negative_power_gets_a_fraction_bar_only_within_the_limits(options):
    X, noise, _ = table()
    (text,) = FormulaRegressor(learner="ols", **options).fit(X, X.a**-0.7 + 0.002 * noise).formulas_
    assert re.fullmatch(r"a\*\*-0\.\d+" if options else r"1 / a\*\*0\.\d+", text)


def test_a_call_in_a_start_stays_a_call():
    X, noise, _ = table()
    options = {"define": "hill(x, k) = x / (k + x)", "start": "sin(b) * hill(a, ?)"}
    model = FormulaRegressor(1, evaluations=3000, **options)
    model.fit(X, 10 * X.a / (2 + X.a) * np.sin(X.b) + 0.02 * noise)
    assert "hill(a, " in model.formulas_[0]


@pytest.mark.parametrize("most", [1, 3])
def test_there_are_at_most_max_terms(most):
    X, noise, _ = table(columns="abcdef")
    model = FormulaRegressor(max_terms=most).fit(X, X @ [6, 5, 4, 3, 2, 1] + noise)
    assert len(model.formulas_) == most


def test_another_seed_gives_the_same_terms():
    X, noise, _ = table(columns="abcdef")
    y = np.log(X.a) + 0.3 * X.b * X.c + np.maximum(X.d, 3) + 0.5 * noise
    fits = (FormulaRegressor(random_state=seed).fit(X, y) for seed in range(3))
    assert len({tuple(model.formulas_) for model in fits}) == 1


def test_gross_errors_do_not_decide_the_fit():
    X, noise, _ = table()
    y = (10 + 2 * X.a + 0.3 * noise) * np.where(X.index % 60, 1, 100)
    with pytest.warns(UserWarning, match="ignores 5 rows"):
        model = FormulaRegressor().fit(X, y)
    assert model.formulas_ == ["a"]
    assert model.coef_[0] == pytest.approx(2, abs=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("zeros", [0.0, 0.9])
def test_a_long_tail_is_no_gross_error(zeros):
    X, noise, random = table(2_000)
    y = np.exp(0.3 * X.a + noise) * (random.random(len(X)) >= zeros)
    predicted = FormulaRegressor().fit(X, y).predict(X)
    assert predicted.mean() == pytest.approx(y.mean(), rel=0.02)
    assert predicted.min() >= 0


def test_folds_by_group_keep_the_model_from_learning_the_groups():
    X, noise, random = table(40, columns="abcdefgh")
    groups = np.repeat(np.arange(40), 15)
    y = (2 * X.a + noise).to_numpy()[groups] + 0.05 * random.normal(size=len(groups))
    assert FormulaRegressor().fit(X.iloc[groups], y, groups=groups).formulas_ == ["a"]


def test_a_log_link_does_not_explode_on_a_new_combination_of_values():
    """The ratio is small in every training row, though its columns' ranges allow a huge one."""
    random = np.random.default_rng(0)
    size = np.exp(random.uniform(0, 6, 150))
    X = pd.DataFrame({"memory": size, "cache": size * random.uniform(0, 1, 150)})
    y = size**0.5 * np.exp(0.3 * X.cache / X.memory + 0.3 * random.normal(size=150))
    model = FormulaRegressor(learner="gamma").fit(X, y)
    assert (
        model.predict(pd.DataFrame({"memory": [1.1], "cache": [X.cache.max()]}))[0] < 10 * y.max()
    )


def test_rules_that_separate_the_classes_are_all_found():
    """Wald's test takes each for worthless, and so proposes to swap it for the next."""
    X, _, random = table(3_000, columns="abcdef")
    X["plan"] = (random.random(len(X)) < 0.15).astype(int)
    y = (X.plan == 1) & ((X.a > 4) | (X.b < 2)) | (X.c > 4.6) | (random.random(len(X)) < 0.02)
    model = FormulaClassifier().fit(X[:2_000], y[:2_000])
    assert model.score(X[2_000:], y[2_000:]) > 0.97


def test_a_table_prints_without_a_coefficient():
    X, noise, random = table(600)
    X["site"] = random.choice([*"pqrstuvw"], len(X))
    y = X.a + X.site.map(dict(zip("pqrstuvw", np.linspace(-1, 1, 8), strict=True))) + 1.5 * noise
    assert re.search(r"[+-] k\[site\]", FormulaRegressor().fit(X, y).equation_)


def test_a_column_in_two_units_is_used_in_one():
    X, noise, _ = table(2_000)
    X["cents"] = (17 * X.a).round(1)
    y = np.maximum(X.a, 3) + X.a * X.b + 0.3 * noise
    assert "cents" not in FormulaRegressor().fit(X, y).equation_


def test_two_formulas_are_trees_only_where_those_gain_much():
    X, noise, _ = table(columns="abcdef")
    plain = FormulaRegressor(2).fit(X, X.a * X.b + np.log(X.c) * 4 + noise)
    assert plain.formulas_ == ["a * b", "log(c)"]
    y = np.abs(X.a * X.b - X.c * X.d) + np.abs(X.e - X.f) * 4 + 0.3 * noise
    only_terms = FormulaRegressor(2, max_terms=12).fit(X, y)
    assert FormulaRegressor(2).fit(X, y).cv_errors_[-1] < 0.8 * only_terms.cv_errors_[-1]


def test_any_amount_at_all_is_a_step_and_no_steep_hinge():
    X, noise, random = table(1_000)
    X["dose"] = np.exp(3 * random.normal(size=len(X))) * (random.random(len(X)) < 0.4)
    model = FormulaRegressor().fit(X, X.a + 3 * (X.dose > 0) + noise)
    assert sorted(model.formulas_) == ["[dose > 0]", "a"]


def test_a_larger_budget_gives_samples_of_one_population_more_of_the_same_terms():
    def distinct_terms(**given):
        found = set()
        for seed in range(6):
            X, noise, _ = table(120, seed, "abcdef")
            model = FormulaRegressor(learner="ols", random_state=0, **given)
            found |= set(model.fit(X, X @ [1, 0.8, 0.6, 0.5, 0, 0] + 1.5 * noise).formulas_)
        return len(found)

    assert distinct_terms(evaluations=400_000) < distinct_terms()


@pytest.mark.parametrize(("seed", "size"), [(5, 0.3), (214, 0.1)])
def test_a_step_takes_the_place_of_the_curves_that_patch_it(seed, size):
    X, noise, random = table(200, seed, "abcde")
    knot = 2.5 if seed == 5 else random.uniform(1.5, 4.5)
    found = FormulaRegressor(learner="ols").fit(X, 3 * (X.a > knot) + X.b + size * noise).formulas_
    step, other = sorted(found)
    assert other == "b"
    assert float(re.fullmatch(r"\[a > (.*)\]", step)[1]) == pytest.approx(knot, abs=0.05)


@pytest.mark.parametrize("seed", [101, 103, 104])
def test_a_ratio_with_added_noise_keeps_the_identity_link(seed):
    X, noise, _ = table(200, seed, "abcde")
    assert FormulaRegressor().fit(X, X.a * X.b / X.c + 0.1 * noise).formulas_ == ["a * b / c"]


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_table_of_noise_is_not_interpolated(seed):
    values = np.random.default_rng(10 + seed).normal(size=(12, 301))
    assert len(FormulaRegressor().fit(values[:, 1:], values[:, 0]).formulas_) <= 3


def test_an_exact_sum_is_found_on_eight_rows():
    X, _, _ = table(8, columns="abcde")
    assert sorted(FormulaRegressor().fit(X, X @ [4, 3, -2, 1, 0]).formulas_) == [*"abcd"]


def test_a_wide_table_gives_few_terms_of_chance():
    extra = 0
    for seed in range(4):
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.normal(size=(100, 1_000))).add_prefix("g")
        found = FormulaRegressor().fit(X, X.g1 + X.g2 - X.g3 + random.normal(size=100)).formulas_
        assert {"g1", "g2", "g3"} <= {*found}
        extra += len(found) - 3
    assert extra <= 2


def test_no_idle_term_joins_a_fixed_formula_on_a_few_rows():
    for seed in range(4):
        X = pd.DataFrame({"dose": np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2)})
        noise = np.random.default_rng(seed).normal(size=len(X)) * np.where(X.index < 2, 15, 6)
        model = FormulaRegressor(fix="dose / (dose + ?)")
        assert len(model.fit(X, 210 * X.dose / (X.dose + 0.06) + noise).formulas_) == 1
