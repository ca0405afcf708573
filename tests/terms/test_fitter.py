"""The fitter of terms, against statsmodels, SciPy, scikit-learn and brute force."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import least_squares
from scipy.special import expit
from sklearn.linear_model import HuberRegressor, LogisticRegression, QuantileRegressor

from fcs_hpc._core.paths import PATHS
from fcs_hpc.formula.values import evaluate
from fcs_hpc.terms.fitting import Family, Model
from fcs_hpc.terms.form import Factor, Free, compiled, formula_of, line, product
from tests.terms.common import LEVELS, coefficients, fitted, inputs, rows_of, term

LINES = [(line(j),) for j in range(3)]
FAMILIES = {
    "squared": (sm.families.Gaussian(), lambda random, eta: eta + random.normal(size=len(eta))),
    "poisson": (sm.families.Poisson(), lambda random, eta: random.poisson(np.exp(eta))),
    "gamma": (
        sm.families.Gamma(sm.families.links.Log()),
        lambda random, eta: random.gamma(5, np.exp(eta) / 5),
    ),
    "tweedie": (
        sm.families.Tweedie(var_power=1.3),
        lambda random, eta: random.gamma(2 * random.poisson(np.exp(eta)), 0.5),
    ),
    "binomial": (sm.families.Binomial(), lambda random, eta: random.binomial(6, expit(eta)) / 6),
    "logistic": (sm.families.Binomial(), lambda random, eta: random.logistic(size=len(eta)) < eta),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", FAMILIES)
def test_a_generalised_linear_model_is_that_of_statsmodels(name, weighted, vector_path):
    X, slots, random = inputs()
    family, draw = FAMILIES[name]
    y = draw(random, X @ [0.8, -0.5, 0.1] - 0.5).astype(float)
    weights = random.uniform(0.2, 2, len(y)) if weighted else None
    rows = rows_of(X, slots, y, Family(name, 1.3, classes=2 * (name == "logistic")), weights)
    fit = fitted(rows, *LINES)
    oracle = sm.GLM(y, sm.add_constant(X), family, var_weights=rows.weights[: len(y)]).fit(scale=1)
    errors = np.sqrt(fit.solution.variances[1:]) * fit.solution.scales[1:]
    assert (np.abs(coefficients(fit)[0] - oracle.params) < 0.01 * oracle.bse).all()
    assert errors == pytest.approx(oracle.bse[1:], rel=2e-3)
    assert 2 * fit.solution.loss == pytest.approx(oracle.deviance, rel=1e-6)


def test_hubers_fit_is_that_of_scikit_learn():
    X, slots, random = inputs()
    y = X @ [0.8, -0.5, 0.1] + 0.1 * random.standard_t(1.5, len(X))
    oracle = HuberRegressor(alpha=0, tol=1e-10, max_iter=1000).fit(X, y)
    fit = fitted(rows_of(X, slots, y, Family("huber", 1.35)), *LINES)
    assert coefficients(fit)[0] == pytest.approx([oracle.intercept_, *oracle.coef_], abs=1e-3)


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
def test_a_smoothed_quantile_is_near_that_of_scikit_learn(quantile, vector_path):
    X, slots, random = inputs(1000)
    y = X @ [0.8, -0.5, 0.1] + 0.1 * random.logistic(size=len(X))
    oracle = QuantileRegressor(quantile=quantile, alpha=0).fit(X, y)
    rows = rows_of(X, slots, y, Family("quantile", quantile))
    fit, error = fitted(rows, *LINES), 0.1 / np.sqrt(1000 * quantile * (1 - quantile)) / X.std(0)
    assert (np.abs(coefficients(fit)[0, 1:] - oracle.coef_) < error).all()
    errors = np.sqrt(fit.solution.variances[1:] * rows.dispersion(fit)) * fit.solution.scales[1:]
    assert errors == pytest.approx(error, rel=0.2)


def test_several_classes_get_scikit_learns_probabilities():
    X, slots, random = inputs(600)
    y = (X @ random.normal(size=(3, 4)) + random.gumbel(size=(600, 4))).argmax(axis=1)
    scores = (X - X.mean(axis=0)) / X.std(axis=0)
    oracle = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(scores, y)
    rows = rows_of(X, slots, y.astype(float), Family("multinomial", classes=4))
    odds = np.exp(fitted(rows, *LINES, ridge=2.0).solution.eta[:, :600].T)
    assert odds / odds.sum(axis=1)[:, None] == pytest.approx(oracle.predict_proba(scores), abs=2e-3)


@pytest.mark.parametrize(
    ("text", "truth", "start"),
    [
        ("a**?", [2.4], [1.0]),
        ("exp(? * a)", [-1.3], [-0.5]),
        ("log(a + ?)", [0.2], [1.0]),
        ("max(a + ? * b, ?)", [0.6, 2.8], [0.3, 2.0]),
        ("min(a, ?) * b", [1.7], [1.2]),
        ("(a - ?)**2 / sqrt(b + ?)", [1.5, 0.4], [1.2, 1.0]),
        ("?**a - abs(b - ?)", [1.8, 1.5], [1.5, 1.2]),
        ("sin(? * a) + cos(? * b)", [2.0, 1.5], [1.8, 1.3]),
        ("tanh(? * a) * asin(b / ?)", [0.8, 3.3], [0.5, 4.0]),
    ],
)
def test_free_numbers_and_their_errors_are_those_of_scipy(text, truth, start):
    X, slots, random = inputs()

    def values(numbers):
        return evaluate([formula_of(term(text, *map(float, numbers)))], X)[:, 0]

    y = 2 * values(truth) + X[:, 2] + 0.01 * random.normal(size=len(X))
    oracle = least_squares(
        lambda p: p[0] + p[1] * values(p[3:]) + p[2] * X[:, 2] - y, [0, 2, 1, *truth], xtol=1e-13
    )
    variances = np.diag(np.linalg.inv(oracle.jac.T @ oracle.jac))[3:]
    found = fitted(rows_of(X, slots, y), term(text, *start), LINES[2]).solution
    assert (np.abs(found.values - oracle.x[3:]) < 0.1 * 0.01 * np.sqrt(variances)).all()
    assert found.variances[3:] / found.coefficients[0, 1] ** 2 == pytest.approx(variances, rel=0.02)


def test_a_number_stays_within_its_bounds():
    X, slots, _ = inputs()
    power = (Factor("power", (0,), Free(1.0, 0.1, 4.0)),)
    assert fitted(rows_of(X, slots, X[:, 0] ** 7), power).solution.values.tolist() == [4.0]


def test_each_factor_of_a_product_has_its_own_numbers():
    X, slots, _ = inputs()
    powers = product(*(Factor("power", (j,), Free(1.0, -4, 4)) for j in (0, 1)))
    fit = fitted(rows_of(X, slots, X[:, 0] ** 1.7 * X[:, 1] ** 0.4), powers)
    assert [one.value for one in compiled(fit.terms[0]).numbers] == pytest.approx([1.7, 0.4])


@pytest.mark.parametrize("times_a_column", [False, True])
def test_a_table_and_its_left_out_rows_are_those_of_brute_force(times_a_column, vector_path):
    X, slots, random = inputs(61)
    rest = X[:, 1] if times_a_column else np.ones(61)
    y = X[:, 0] + random.normal(size=LEVELS)[slots] * rest + random.normal(size=61)
    table = product(Factor("table", (3,)), *LINES[1] * times_a_column)
    fit = fitted(rows_of(X, slots, y), LINES[0], table, table_ridge=4.0)

    design = np.column_stack([np.ones(61), X[:, 0], np.eye(LEVELS)[slots] * rest[:, None]])
    penalty = np.pad(4 * (np.eye(LEVELS) - 1 / LEVELS), (2, 0))

    def predicted(kept):
        own = design[kept]
        return design @ np.linalg.lstsq(own.T @ own + penalty, own.T @ y[kept])[0]

    left_out = [predicted(np.arange(61) != row)[row] for row in range(61)]
    assert fit.solution.eta[0, :61] == pytest.approx(predicted(slice(None)), abs=1e-4)
    assert fit.solution.left_out[0, :61] == pytest.approx(left_out, abs=1e-4)


def test_the_sandwich_is_statsmodels_hc3():
    X, slots, random = inputs()
    y = X[:, 0] + X[:, 1] ** 2 * random.normal(size=len(X))
    found = fitted(rows_of(X, slots, y), *LINES).solution
    errors = np.sqrt(found.sandwiches[1:]) * found.scales[1:]
    assert errors == pytest.approx(sm.OLS(y, sm.add_constant(X)).fit().HC3_se[1:])


def test_a_term_that_is_not_finite_gives_no_fit():
    X, slots, _ = inputs()
    rows = rows_of(X, slots, X[:, 0])
    assert rows.fit(Model((term("log(a - 1)"),), np.ones(LEVELS), np.ones(1)), rows.null) is None


def test_a_malformed_program_is_refused():
    X, slots, _ = inputs()
    rows, program = rows_of(X, slots, X[:, 0]), compiled(term("a**?", 2.0)).program
    for broken in (program[:-8], program[:8], compiled((line(4),)).program):
        with pytest.raises(ValueError, match="malformed"):
            rows.fitter.values(broken, 1, np.ones(LEVELS))


def test_every_vector_path_gives_the_same_bits(monkeypatch):
    X, slots, random = inputs()
    y = random.poisson(np.exp(0.3 * X[:, 0] ** 1.5 + 0.2 * slots)).astype(float)
    results = set()
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        rows = rows_of(X, slots, y, Family("poisson"))
        found = fitted(rows, term("a**?", 1.0), term("k * b"), table_ridge=1.0).solution
        parents = b"".join(compiled(one).program for one in LINES)
        screened = rows.screen(parents, 3, 0, np.arange(4, dtype=np.int32))
        tested = rows.fitter.gains(parents, np.array([1, 2], np.int32), 0.1)
        arrays = (found.left_out, found.values, found.sandwiches, *screened, *tested)
        results.add(b"".join(one.tobytes() for one in arrays))
    assert len(results) == 1
