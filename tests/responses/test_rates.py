"""Exposures, trials, fractions and quantiles: against statsmodels, and what the search finds."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import d2_pinball_score, mean_pinball_loss, r2_score

from fcs_hpc import FeatureConstructor, FormulaClassifier, FormulaRegressor, InputError
from fcs_hpc.cli.main import main
from fcs_hpc.store.run_file import read_run

pytestmark = pytest.mark.filterwarnings("ignore:Outside the training")
LOG = sm.families.links.Log()


def columns(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 3, (rows, 5)), columns=list("abcde"))
    return X.assign(size=np.exp(rng.uniform(0, 5, rows)).round()), rng


def compound(rng, mean, power, dispersion):
    """Tweedie's amounts: a Poisson number of gamma claims."""
    claims = rng.poisson(mean ** (2 - power) / (dispersion * (2 - power)))
    shape, scale = (2 - power) / (power - 1), dispersion * (power - 1) * mean ** (power - 1)
    return rng.gamma(claims * shape, scale)


def on_a_and_b(X, y, **given):
    return FormulaRegressor(2, fix=["a", "b"], **given).fit(X, y)


def assert_as_statsmodels(model, theirs, scale=1.0):
    assert model.constants_["value"].to_numpy() == pytest.approx(theirs.params, rel=1e-5)
    errors = model.constants_["standard_error"].to_numpy()
    assert errors == pytest.approx(theirs.bse * scale, rel=1e-4)


def printed(capsys, *arguments):
    assert main([*map(str, arguments)]) == 0
    return capsys.readouterr().out


def used(model):
    return {name for name in "abcde" if name in model._features.used_columns}


@pytest.mark.parametrize("learner", ["poisson", "overdispersed", "gamma", "tweedie"])
def test_an_exposure_is_the_offset_of_statsmodels(learner):
    X, rng = columns()
    mean = (X["size"] * np.exp(0.8 * X.a - 0.5 * X.b - 2)).to_numpy()
    y, family, given = {
        "poisson": (rng.binomial(X["size"].astype(int), mean / X["size"]), None, {}),
        "overdispersed": (rng.poisson(rng.gamma(2, mean / 2)), None, {}),
        "gamma": (rng.gamma(2, mean / 2), sm.families.Gamma(LOG), {"learner": "gamma"}),
        "tweedie": (
            compound(rng, mean, 1.3, 4),
            sm.families.Tweedie(LOG, 1.3),
            {"learner": "tweedie", "learner_options": {"power": 1.3}},
        ),
    }[learner]
    design = sm.add_constant(X[["a", "b"]])
    glm = sm.GLM(y, design, family or sm.families.Poisson(), exposure=X["size"])
    theirs = glm.fit(tol=1e-13, scale=1.0 if learner == "poisson" else "X2")
    model = on_a_and_b(X, y, exposure="size", **given)
    assert_as_statsmodels(model, theirs)
    assert model.predict(X) == pytest.approx(theirs.mu, rel=1e-5)
    assert model.equation_.startswith("y = size * exp(")
    for factor in (0, 1e6):  # it is not held to its training range
        far = X.assign(size=X["size"] * factor)
        assert model.predict(far) == pytest.approx(factor * theirs.mu, rel=1e-5)


@pytest.mark.parametrize("noise", [0, 0.7])
def test_trials_are_the_binomial_model_of_statsmodels(noise):
    X, rng = columns()
    chance = expit(2 * X.a - X.b - 2 + noise * rng.normal(size=len(X)))
    y = rng.binomial(X["size"].astype(int), chance) if noise else (X["size"] * chance).round()
    design = sm.add_constant(X[["a", "b"]])
    theirs = sm.GLM(np.c_[y, X["size"] - y], design, sm.families.Binomial()).fit(tol=1e-13)
    model, dispersion = on_a_and_b(X, y, trials="size"), theirs.pearson_chi2 / theirs.df_resid
    assert (dispersion > 1) == bool(noise)
    assert_as_statsmodels(model, theirs, np.sqrt(max(dispersion, 1)))
    assert model.predict(X.drop(columns="size")) == pytest.approx(theirs.mu, rel=1e-5)
    assert model.score(X, y) == pytest.approx(
        r2_score(y / X["size"], theirs.mu, sample_weight=X["size"])
    )
    assert model.equation_.startswith("y / size = 1 / (1 + exp(-(")


def test_a_rare_outcome_is_not_shrunk_and_nor_is_its_rival(tmp_path, capsys):
    X, rng = columns(150)
    X["size"] *= 1e6
    y = rng.binomial(X["size"].astype(int), expit(2 * X.a - X.b - 16))
    design = sm.add_constant(X[["a", "b"]])
    theirs = sm.GLM(np.c_[y, X["size"] - y], design, sm.families.Binomial()).fit(tol=1e-13)
    assert on_a_and_b(X, y, trials="size").coef_ == pytest.approx(theirs.params[1:], rel=1e-5)
    X.assign(y=y).to_csv(path := tmp_path / "t.csv", index=False)
    found = json.loads(printed(capsys, "run", path, "--trials", "size", "--json"))
    assert found["formulas"] == ["a", "b"] and found["metrics"]["linear"]["test"]["d2"] > 0.95


def test_fractions_are_the_quasi_binomial_model_of_statsmodels(tmp_path, capsys):
    X, rng = columns()
    y = rng.beta(5 * (mean := expit(3 * X.a - X.b - 4)), 5 * (1 - mean)).round(2)
    glm = sm.GLM(y, sm.add_constant(X[["a", "b"]]), sm.families.Binomial())
    theirs = glm.fit(tol=1e-13, scale="X2")
    assert_as_statsmodels(on_a_and_b(X, y, learner="logistic"), theirs)
    assert FeatureConstructor(1, learner="logistic").fit(X, y).task_ == "regression"
    for target, task in ((y, "regression"), (20 * (1 + y.round()), "classification")):
        X.assign(y=target).to_csv(path := tmp_path / "t.csv", index=False)
        found = json.loads(printed(capsys, "run", path, "--learner", "logistic", "--json"))
        assert (found["task"], found["learner"]) == (task, "logistic")


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.9])
def test_a_quantile_is_that_of_scikit_learn_and_its_errors_those_of_statsmodels(quantile):
    X, rng = columns(401)
    y, given = X.a - 2 * X.b + rng.gumbel(size=len(X)), {"quantile": quantile}
    model = on_a_and_b(X, y, learner="quantile", learner_options=given)
    theirs = sm.QuantReg(y, sm.add_constant(X[["a", "b"]]))
    theirs = theirs.fit(quantile, vcov="iid", p_tol=1e-10, max_iter=10_000)
    assert_as_statsmodels(model, theirs)
    weights = rng.uniform(0.1, 3, len(X))
    oracle = QuantileRegressor(alpha=0, **given).fit(X[["a", "b"]], y, weights)
    model.fit(X, y, sample_weight=weights)
    assert model.predict(X) == pytest.approx(oracle.predict(X[["a", "b"]]), abs=1e-6)


def test_a_quantile_is_scored_by_its_own_loss(tmp_path, capsys):
    X, rng = columns()
    X.assign(y=X.a * rng.normal(size=len(X))).to_csv(path := tmp_path / "t.csv", index=False)
    flags = ["--learner", "quantile", "--learner-option", "quantile=0.9", "--json"]
    found = json.loads(printed(capsys, "run", path, *flags, "--out", run := tmp_path / "r.h5"))
    result, test = read_run(run), found["metrics"]["test"]
    rows = result.target[result.test_rows], result.test_predictions
    assert test["score"] == pytest.approx(d2_pinball_score(*rows, alpha=0.9))
    assert test["loss"] == pytest.approx(mean_pinball_loss(*rows, alpha=0.9))
    assert test["coverage"] == pytest.approx(np.mean(rows[0] <= rows[1]))
    assert result.features.used_columns[0] == "a"  # which moves the spread, and not the mean


@pytest.mark.parametrize("kind", ["counts", "rare counts", "amounts", "trials", "quantile"])
def test_the_search_finds_the_columns_that_matter_and_no_others(kind):
    found = []
    for seed in range(4):
        X, rng = columns(3000 if kind == "rare counts" else 600, seed)
        eta = (0.9 * X.a - 1.5 * np.log(X.b) - 2).to_numpy()
        mean = X["size"].to_numpy() * np.exp(eta)
        y, given = {
            "counts": (rng.poisson(rng.gamma(20, mean / 20)), {"exposure": "size"}),
            "rare counts": (rng.poisson(mean / 100), {"exposure": "size"}),
            "amounts": (compound(rng, mean, 1.5, 2), {"exposure": "size", "learner": "tweedie"}),
            "trials": (rng.binomial(X["size"].astype(int), expit(eta)), {"trials": "size"}),
            "quantile": (
                eta + rng.normal(0, 0.5, len(X)),
                {"learner": "quantile", "learner_options": {"quantile": 0.9}},
            ),
        }[kind]
        found.append(used(FormulaRegressor(**given).fit(X, y)))
    assert all(one >= {"a", "b"} for one in found) and sum(map(len, found)) <= 9


@pytest.mark.parametrize("part", ["exposure", "trials"])
def test_prediction_intervals_hold_for_small_and_for_large_rows(part):
    X, rng = columns(2400)
    rate, size = expit(X.a - 3).to_numpy(), X["size"].to_numpy()
    y = rng.poisson(size * rate) if part == "exposure" else rng.binomial(size.astype(int), rate)
    model = FormulaRegressor(assess=5, **{part: "size"}).fit(X[:400], y[:400])
    lower, upper = model.predict_interval(X[400:], 0.9).T
    observed = (y if part == "exposure" else y / size)[400:]
    is_within = (lower <= observed) & (observed <= upper)
    for rows in (size[400:] < 12, size[400:] > 40):
        assert 0.82 < is_within[rows].mean() < 0.99


def test_ten_rows_of_large_counts_show_more_than_the_strongest_effect():
    """Doll and Hill's coronary deaths of British doctors, where smoking has a z of 3.3."""
    years = [52407, 43248, 28612, 12663, 5317, 18790, 10673, 5710, 2585, 1462]
    X = pd.DataFrame({"age": [40, 50, 60, 70, 80] * 2, "smokes": [1] * 5 + [0] * 5, "years": years})
    model = FormulaRegressor(exposure="years").fit(X, [32, 104, 206, 186, 102, 2, 12, 28, 28, 31])
    assert "smokes" in model.equation_ and "age" in model.equation_


def test_the_claims_keep_group_and_age(shared, capsys):
    path = shared / "data/user/claims.csv"
    flags = ["--target", "Claims", "--exposure", "Holders", "--json"]
    equation = json.loads(printed(capsys, "run", path, *flags))["equation"]
    assert "Group" in equation and "Age" in equation and equation.count("Holders") == 1
    table = pd.read_csv(path, dtype={"District": str})
    y = table.pop("Claims")
    terms = [
        f'[{name} == "{one}"]' for name in table.columns[:3] for one in table[name].unique()[1:]
    ]
    mean = FormulaRegressor(9, fix=terms, exposure="Holders").fit(table, y).predict(table)
    assert sm.families.Poisson().deviance(y, mean) == pytest.approx(51.42, abs=0.005)


def test_the_menarche_curve_is_the_published_one_or_better(shared):
    table = pd.read_csv(shared / "data/user/menarche.csv")
    y, total = table.pop("Menarche"), table["Total"]
    line, found = (
        FormulaRegressor(n, fix=fix, trials="Total").fit(table, y)
        for n, fix in ((1, "Age"), (None, None))
    )
    assert (line.intercept_, *line.coef_) == pytest.approx((-21.2264, 1.63197), rel=1e-5)

    def aic(model):
        deviance = sm.families.Binomial().deviance(y / total, model.predict(table), total)
        return deviance + 2 * len(model.constants_)

    assert aic(found) <= aic(line) + 1e-6


@pytest.mark.parametrize(
    ("given", "size", "y", "message"),
    [
        ({"exposure": "size"}, 0, 2, "exposure 'size' is 0 though 'y' is not, in data row 8"),
        ({"exposure": "size"}, -1, 2, "exposure 'size' is negative in data row 8"),
        ({"exposure": "size"}, "long", 2, "must be numbers, and include 'long'"),
        ({"exposure": "size"}, 4, -2, "'y' is negative in data row 8"),
        ({"exposure": "years"}, 1, 1, "X has no column 'years'"),
        ({"exposure": "size", "learner": "rf"}, 1, 1, "Choose from gamma, poisson, tweedie"),
        ({"exposure": "size", "preset": "paper"}, 1, 1, "Only the default preset takes exposure"),
        ({"exposure": "size", "trials": "a"}, 1, 1, "do not go together"),
        ({"trials": "size"}, 3, 4, "more than the trials 'size' in data row 8"),
        ({"trials": "size"}, 0, 1, "more than the trials 'size' in data row 8"),
        ({"trials": "size", "learner": "poisson"}, 1, 1, "cannot take trials"),
        ({"learner": "logistic"}, 1, 3, "fractions from 0 to 1, and 'y' is 3 in data row 8"),
        ({"learner": "tweedie"}, 1, -3, "needs a target of at least 0"),
        ({"learner": "quantile", "learner_options": {"quantile": 90}}, 1, 1, "from 0.001 to 0.999"),
        ({"frequency": "size"}, 1.5, 1, "frequency 'size' is no whole number in data row 8"),
        ({"frequency": "size"}, 1e9, 1, "over the limit"),
    ],
)
def test_bad_input_gets_one_message(given, size, y, message):
    X, rng = columns(40)
    X, target = X.astype({"size": object}), rng.integers(0, 2, 40) * 1.0
    X.loc[7, "size"], target[7] = size, y
    with pytest.raises(InputError, match=message):
        FormulaRegressor(**given).fit(X, target)


def test_classes_take_no_exposure():
    X, _ = columns(40)
    with pytest.raises(InputError, match="exposure is for a target of numbers"):
        FormulaClassifier(exposure="size").fit(X, X.a > 2)


def test_empty_rows_are_left_out_and_new_ones_need_an_exposure():
    X, rng = columns(100)
    y = rng.poisson(X["size"] * X.a)
    X.loc[:1, "size"], y[0] = [0, np.nan], 0
    with pytest.warns(UserWarning, match="leaves out 2 of the rows"):
        model = on_a_and_b(X, y, exposure="size")
    assert model.equation_ == on_a_and_b(X[2:], y[2:], exposure=-1).equation_
    with pytest.warns(UserWarning, match="No prediction where 'size' has a gap: data row 2"):
        assert np.array_equal(model.predict(X[:2]), [0, np.nan], equal_nan=True)
    with pytest.raises(InputError, match="'size'"):
        model.predict(X.drop(columns="size"))
    with pytest.raises(InputError, match="'size' is negative in data row 1"):
        model.predict(X.assign(size=-1.0))


@pytest.mark.parametrize("role", ["exposure", "trials", "frequency"])
def test_values_in_place_of_a_name_are_refused(role):
    X, _ = columns(40)
    with pytest.raises(InputError, match=f"{role} names a column of X"):
        FormulaRegressor(**{role: X.pop("size")}).fit(X, X.a)


@pytest.mark.parametrize("role", ["exposure", "trials"])
def test_a_transformer_takes_rates(role):
    X, rng = columns(200)
    y = rng.binomial(X["size"].astype(int), expit(X.a - X.b - 3))
    found = FeatureConstructor(**{role: "size"}).fit(X, y)
    assert sorted(found.formulas_) == ["a", "b"] and found.transform(X).shape == (200, 2)


def test_the_unit_of_an_exposure_divides_the_target():
    X, rng = columns(100)
    units = {"size": "s", "a": "m", "y": "kg"}
    model = on_a_and_b(X, rng.poisson(X["size"] * X.a), exposure="size", units=units)
    assert model.units_["target"] == "kg/s" and model.equation_.endswith("[kg/s]")


def test_a_rate_that_never_varies_is_refused():
    X, _ = columns(40)
    with pytest.raises(InputError, match="'y' is always 1 times 'size'"):
        FormulaRegressor(trials="size").fit(X, X["size"].to_numpy())
