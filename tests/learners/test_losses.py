"""The losses' derivatives, and the linear model of each against statsmodels and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import linear_model, metrics
from sklearn.preprocessing import scale

from fcs_hpc.learners.model import Model
from fcs_hpc.settings import resolve_settings
from fcs_hpc.table.response import Response

NUMBERS = ["ols", "huber", "poisson", "gamma"]
FAMILIES = {
    "ols": sm.families.Gaussian(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "logistic": sm.families.Binomial(),
}


def config_of(learner, **options):
    task = "classification" if learner == "logistic" else "regression"
    return resolve_settings(task, learner=learner, learner_options=options).learner_config(task)


def table(learner, classes=2, rows=200, width=3, noise=1.0):
    rng = np.random.default_rng(rows + classes)
    columns, weights = rng.normal(size=(rows, width)), rng.uniform(0.1, 3, rows)
    signal = columns @ rng.uniform(-1, 1, (width, classes))
    if learner == "logistic":
        target = (signal + noise * rng.gumbel(size=signal.shape)).argmax(axis=1)
        return columns, Response(target, tuple(range(classes)), weights)
    raw = signal[:, 0]
    target = {"poisson": rng.poisson(np.exp(raw)) * 1.0, "gamma": rng.gamma(4, np.exp(raw))}
    target = target.get(learner, raw + rng.standard_t(2, rows))
    return columns, Response(target, weights=weights)


def fitted(learner, columns, response, **options):
    return Model.fitted(config_of(learner, **options), columns, response, 0)


@pytest.mark.parametrize(
    ("learner", "classes"), [*((n, 2) for n in [*NUMBERS, "logistic"]), ("logistic", 4)]
)
def test_the_derivatives_are_those_of_the_loss(learner, classes):
    loss, (_, response) = config_of(learner).loss, table(learner, classes)
    raw, way = np.random.default_rng(0).normal(size=(2, 200, classes) if classes > 2 else (2, 200))
    below, at, above = (loss.total(response, raw + step * way) for step in (-1e-6, 0, 1e-6))
    assert np.sum(at.gradient * way) == pytest.approx((above.loss - below.loss) / 2e-6, rel=1e-6)
    if learner != "huber":  # whose Hessian takes the scale as given
        slope = (above.gradient - below.gradient) / 2e-6
        assert np.allclose(at.hessian_times(way), slope, atol=1e-6)
    hessian, weights = loss.pointwise(response, raw).hessian, response.unit_weights
    product = np.einsum("i,ijk,ik->ij" if classes > 2 else "i,i,i->i", weights, hessian, way)
    assert np.allclose(product, at.hessian_times(way))


@pytest.mark.parametrize("learner", FAMILIES)
def test_coefficients_and_their_errors_are_those_of_statsmodels(learner):
    columns, response = table(learner)
    columns, options = columns * [1e-3, 1, 50] + 7, {"C": 1e6} if learner == "logistic" else {}
    design, weights = sm.add_constant(columns), response.unit_weights
    glm = sm.GLM(response.target, design, FAMILIES[learner], var_weights=weights)
    theirs, ours = glm.fit(tol=1e-13, maxiter=500), fitted(learner, columns, response, **options)
    numbers = np.append(ours.estimator.intercept_, ours.estimator.coef_)
    assert numbers == pytest.approx(theirs.params, rel=1e-5)
    loss, raw = ours.config.loss, design @ numbers
    information = (design.T * weights * loss.pointwise(response, raw).hessian) @ design
    assert np.allclose(information, -glm.hessian(numbers, scale=1, observed=True), rtol=1e-6)
    deviance = loss.error(ours, columns, response) * (2 if learner == "logistic" else 1)
    assert deviance == pytest.approx(theirs.deviance / 200)


@pytest.mark.parametrize("classes", [2, 3, 7])
@pytest.mark.parametrize(("noise", "width"), [(0, 4), (2, 4), (2, 300)])
@pytest.mark.parametrize("C", [1e-3, 10, 1e4])
def test_the_logistic_model_is_that_of_scikit_learn(classes, noise, width, C):
    columns, response = table("logistic", classes, 150, width, noise)
    columns[:, 3] = columns[:, 2]
    columns, ours = scale(columns), fitted("logistic", scale(columns), response, C=C)
    theirs = linear_model.LogisticRegression(C=C, solver="newton-cg", tol=1e-12, max_iter=1000)
    theirs.fit(columns, response.target, response.unit_weights)
    assert np.allclose(ours.estimator.coef_, theirs.coef_, rtol=1e-4, atol=1e-5)
    assert np.allclose(ours.predict_proba(columns), theirs.predict_proba(columns), atol=1e-6)
    assert np.array_equal(ours.predict(columns), theirs.predict(columns))


@pytest.mark.parametrize("epsilon", [1.05, 1.35, 5])
def test_hubers_model_and_scale_are_those_of_scikit_learn(epsilon):
    columns, response = table("huber")
    theirs = linear_model.HuberRegressor(epsilon=epsilon, alpha=0, tol=1e-10, max_iter=1000)
    theirs.fit(columns, response.target, response.weights)
    ours = fitted("huber", columns, response, epsilon=epsilon)
    assert ours.estimator.coef_ == pytest.approx(theirs.coef_, abs=1e-4)
    found = ours.config.loss.scale(response.target - ours.predict(columns), response.weights)
    assert found == pytest.approx(theirs.scale_, rel=1e-3)


@pytest.mark.parametrize("learner", NUMBERS)
@pytest.mark.parametrize("unit", [1e-250, 1e-9, 1e12, 1e250])
def test_the_unit_of_the_target_changes_nothing(learner, unit):
    columns, response = table(learner)
    plain, scaled = (fitted(learner, columns, response.scaled(0, one)) for one in (1, unit))
    # A fit ends where rounding hides its gain, and so a prediction near 0 has fewer right digits.
    expected = pytest.approx(plain.predict(columns), rel=1e-6, abs=1e-7)
    assert scaled.predict(columns) / unit == expected
    loss = plain.config.loss
    error = loss.error(scaled, columns, response.scaled(0, unit))
    expected = loss.error(plain, columns, response) * (unit * scaled.factor) ** loss.degree
    assert error == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("size", [1e2, 1e5, 1e9])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_gross_errors_of_any_size_do_not_move_hubers_model(size, noise):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(300, 2))
    target = 5 + columns @ [2, -1] + noise * rng.normal(size=300)
    target[:15] *= size
    model = fitted("huber", columns, Response(target))
    assert model.estimator.coef_ / model.factor == pytest.approx([2, -1], abs=0.3 * noise + 1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_hubers_fit_does_not_stick_where_most_rows_are_met_from_the_start(seed):
    rng = np.random.default_rng(seed)
    columns = rng.standard_cauchy((300, 5)) ** 3 if seed % 2 else rng.random((40, 12)) < 0.05
    target = columns / (columns.std(axis=0) + 1e-9) @ rng.normal(size=columns.shape[1])
    model = fitted("huber", columns * 1.0, Response(target))
    assert model.predict(columns * 1.0) == pytest.approx(target, abs=1e-5)


@pytest.mark.parametrize("learner", ["poisson", "gamma"])
@pytest.mark.parametrize("decades", [1e-3, 1, 12])
def test_a_log_link_finds_an_exact_law_over_any_range(learner, decades):
    columns = np.random.default_rng(0).uniform(size=(200, 2))
    slopes = decades * np.log(10) * np.array([0.7, -0.3])
    model = fitted(learner, columns, Response(np.exp(30 + columns @ slopes)))
    assert model.estimator.coef_ == pytest.approx(slopes, rel=1e-4)


@pytest.mark.parametrize("learner", NUMBERS)
def test_constant_columns_and_targets(learner):
    columns, response = table(learner)
    for value in (3.0,) if learner == "gamma" else (3.0, 0.0):
        model = fitted(learner, columns, Response(np.full(200, value)))
        assert model.predict(columns) == pytest.approx(value, abs=1e-9)
    if learner != "huber":
        mean = np.average(response.target, weights=response.weights)
        assert fitted(learner, 0 * columns, response).predict(columns) == pytest.approx(mean)


@pytest.mark.parametrize(("learner", "power"), [("ols", 0), ("poisson", 1), ("gamma", 2)])
def test_the_error_is_the_deviance_of_scikit_learn(learner, power):
    columns, response = table(learner)
    model = fitted(learner, columns[:50], response.take(np.arange(50)))
    given = {"sample_weight": response.weights, "power": power}
    expected = metrics.mean_tweedie_deviance(response.target, model.predict(columns), **given)
    assert model.config.loss.error(model, columns, response) == pytest.approx(expected)
