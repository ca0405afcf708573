"""Cox models and grades against statsmodels and brute force: kernels, final models and errors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_hess

from fcs_hpc import FormulaClassifier, FormulaSurvival
from fcs_hpc._core.paths import PATHS
from fcs_hpc.losses.cox import CoxLoss, concordance, kaplan_meier
from fcs_hpc.losses.ordinal import OrdinalLoss
from fcs_hpc.table.response import Response
from fcs_hpc.terms.fitting import Family, Model
from fcs_hpc.terms.form import line
from tests.baselines.common import GRADES, columns, outcome, patients
from tests.terms.common import LEVELS, coefficients, fitted, rows_of

FIXED = {"fix": ["age", "log(dose)", '[site == "d"]'], "n_features": 3}
LINES = [(line(j),) for j in range(3)]
LOSSES = {"cox": CoxLoss(), "ordinal": OrdinalLoss()}


def design(frame):
    return np.column_stack([frame["age"], np.log(frame["dose"]), frame["site"] == "d"])


def response_of(frame, name="cox", weights=None):
    if name == "ordinal":
        return Response(frame["grade"].cat.codes.to_numpy(int), tuple(GRADES), weights)
    return Response(
        frame["months"].to_numpy(), weights=weights, event=frame["died"].to_numpy(float)
    )


def cox_oracle(frame, X):
    return PHReg(frame["months"].to_numpy(), X, frame["died"].to_numpy(), ties="efron")


def ordinal_oracle(frame, X):
    model = OrderedModel(frame["grade"].cat.codes.to_numpy(), X, distr="logit")
    return model.fit(model.fit(method="bfgs", disp=0).params, method="newton", disp=0)


def kernel_rows(frame, name, weights=None):
    target = LOSSES[name].kernel_target(response_of(frame, name))
    slots, family = np.arange(len(frame)) % LEVELS, Family(name, has_baseline=True)
    return rows_of(design(frame), slots, target, family, weights)


@pytest.mark.parametrize("strength", [1, 3])
@pytest.mark.parametrize("name", LOSSES)
def test_the_kernel_finds_the_optimum_in_the_steps_of_a_search(name, strength, vector_path):
    frame = patients(strength=strength)
    rows, X = kernel_rows(frame, name), design(frame)
    oracle = cox_oracle(frame, X).fit() if name == "cox" else ordinal_oracle(frame, X)
    exact = fitted(rows, *LINES)
    assert (np.abs(coefficients(exact)[0, 1:] - oracle.params[:3]) < 0.01 * oracle.bse[:3]).all()
    assert exact.solution.loss == pytest.approx(-oracle.llf, rel=1e-6)
    quick = rows.fit(Model(LINES, np.ones(LEVELS), np.ones(1)), rows.null, ridges=np.zeros(3))
    assert quick.solution.loss < exact.solution.loss + 0.15


@pytest.mark.parametrize("name", LOSSES)
def test_with_weights_the_kernel_has_the_slopes_of_the_loss_on_every_path(name, monkeypatch):
    frame, weights = patients(203), np.random.default_rng(1).uniform(0.2, 2, 203)
    found = []
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        found.append(fitted(rows := kernel_rows(frame, name, weights), *LINES).solution)
    assert len({(one.eta.tobytes(), one.left_out_loss) for one in found}) == 1
    own = LOSSES[name].pointwise(response_of(frame, name, weights), found[0].eta[0, :203])
    assert_allclose(found[0].slope[0, :203], own.gradient * rows.weights[:203], atol=1e-8)
    assert_allclose(found[0].curvature[0, :203], own.hessian * rows.weights[:203], atol=1e-8)


@pytest.mark.parametrize("name", LOSSES)
def test_weighted_derivatives_are_those_of_the_loss(name):
    random = np.random.default_rng(2)
    response = response_of(patients(80), name, random.uniform(0.2, 2, 80))
    raw, step = random.normal(size=(2, 80))
    here, up, down = (LOSSES[name].total(response, raw + by * step) for by in (0, 1e-5, -1e-5))
    assert here.gradient @ step == pytest.approx((up.loss - down.loss) / 2e-5, rel=1e-6)
    assert_allclose(here.hessian_times(step), (up.gradient - down.gradient) / 2e-5, atol=1e-6)


def test_a_cox_model_of_fixed_terms_is_that_of_statsmodels():
    frame = patients()
    model, X = FormulaSurvival(**FIXED).fit(columns(frame), outcome(frame)), design(frame)
    oracle = cox_oracle(frame, X).fit()
    assert_allclose(model.coef_, oracle.params, rtol=1e-5)
    assert_allclose(model.constants_["standard_error"][1:], oracle.bse, rtol=1e-5)
    assert_allclose(model.hazard_ratios_[["lower", "upper"]], np.exp(oracle.conf_int()), rtol=1e-5)
    assert_allclose(model.predict(columns(frame)), (X - X.mean(axis=0)) @ oracle.params, atol=1e-4)
    # Its table has the hazard before each time.
    times, hazards, _ = oracle.baseline_cumulative_hazard[0]
    expected = np.exp(-np.outer(np.exp(X @ oracle.params), hazards))
    assert_allclose(model.predict_survival(columns(frame), times - 0.5), expected, atol=1e-5)
    assert_allclose(model.predict_survival(columns(frame), times[:-1]), expected[:, 1:], atol=1e-5)


def test_a_weighted_cox_model_has_the_errors_of_lin_and_wei():
    frame, random = patients(1500), np.random.default_rng(5)
    frame["months"] += random.random(1500)
    weights, X = random.choice([1, 1, 2, 6], 1500), design(frame)
    model = FormulaSurvival(**FIXED).fit(columns(frame), outcome(frame), sample_weight=weights)
    # Whole weights are repeated rows under Breslow's ties.
    time, died, rows = (
        frame["months"].to_numpy(),
        frame["died"].to_numpy(),
        np.arange(1500).repeat(weights),
    )
    oracle = PHReg(time[rows], X[rows], died[rows], ties="breslow").fit()
    assert_allclose(model.coef_, oracle.params, rtol=1e-4)
    shares = (time >= time[:, None]) * np.exp(X @ oracle.params)
    shares /= (shares @ weights)[:, None]
    means, expected = shares * weights @ X, shares.T * (weights * died)
    scores = died[:, None] * (X - means) - expected.sum(axis=1)[:, None] * X + expected @ means
    influences = weights[:, None] * scores @ oracle.cov_params()
    errors = np.sqrt(np.square(influences).sum(axis=0))
    assert_allclose(model.constants_["standard_error"][1:], errors, rtol=0.12)


def test_the_error_of_a_number_inside_a_term_allows_for_the_risk_sets():
    frame = patients(800)
    model = FormulaSurvival(2, fix=["age", "log(dose + ?)"]).fit(columns(frame), outcome(frame))
    found = model.constants_[1:]

    def likelihood(numbers):
        X = np.column_stack([frame["age"], np.log(frame["dose"] + numbers[2])])
        return cox_oracle(frame, X).loglike(numbers[:2])

    errors = np.sqrt(np.diag(np.linalg.inv(-approx_hess(found["value"].to_numpy(), likelihood))))
    assert_allclose(found["standard_error"], errors, rtol=0.15)


def test_grades_of_fixed_terms_are_those_of_statsmodels():
    frame = patients()
    model, X = FormulaClassifier(**FIXED).fit(columns(frame), frame["grade"]), design(frame)
    oracle = ordinal_oracle(frame, X)
    assert_allclose(model.coef_, oracle.params[:3], rtol=1e-5)
    cuts = oracle.model.transform_threshold_params(oracle.params)[1:-1]
    assert_allclose(model.thresholds_, cuts, rtol=1e-4)
    # It has the first threshold, and the logarithms of the gaps.
    slopes = np.tril(np.append(1, np.diff(cuts)) * np.ones((3, 1)))
    errors = np.sqrt(np.diag(slopes @ oracle.cov_params()[3:, 3:] @ slopes.T))
    assert_allclose(model.constants_["standard_error"][1:], [*oracle.bse[:3], *errors], rtol=1e-4)
    assert model.constants_["name"].iloc[-1] == "threshold high|best"
    assert model.classes_.tolist() == sorted(GRADES)
    expected = pd.DataFrame(oracle.predict(X), columns=GRADES)
    assert_allclose(model.predict_proba(columns(frame)), expected[sorted(GRADES)], atol=1e-5)
    assert model.predict(columns(frame)).tolist() == expected.idxmax(axis=1).tolist()


@pytest.mark.parametrize("weighted", [False, True])
def test_harrells_c_counts_every_pair(weighted):
    frame, random = patients(150), np.random.default_rng(3)
    risk, weights = random.integers(37, size=150), random.uniform(0.5, 2, 150) ** weighted
    time, died = frame["months"].to_numpy(), frame["died"].to_numpy(bool)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & ~died)
    pairs = died[:, None] * outlasts * np.outer(weights, weights)
    expected = np.average((np.sign(risk[:, None] - risk) + 1) / 2, weights=pairs)
    assert concordance(response_of(frame, weights=weights), risk) == pytest.approx(expected)


def test_kaplan_meier_is_that_of_statsmodels():
    frame = patients()
    (times, left), oracle = (
        kaplan_meier(response_of(frame)),
        SurvfuncRight(frame.months, frame.died),
    )
    assert_allclose(left[np.isin(times, oracle.surv_times)], oracle.surv_prob)


def test_proportionality_is_the_score_test_of_a_column_times_the_clock():
    frame = patients(120)
    frame["months"] += np.random.default_rng(4).random(120)
    model, X = FormulaSurvival(**FIXED).fit(columns(frame), outcome(frame)), design(frame)
    curve, risks = SurvfuncRight(frame.months, frame.died), np.exp(X @ model.coef_)
    score, information = np.zeros(6), np.zeros((6, 6))
    for time, left in zip(curve.surv_times, [1, *curve.surv_prob], strict=False):
        both, shares = np.hstack([X, X * (1 - left)]), risks * (frame["months"] >= time).to_numpy()
        score += both[frame["months"] == time][0] - np.average(both, 0, shares)
        information += np.cov(both.T, aweights=shares, bias=True)

    def p_value(added):
        at = [0, 1, 2, *added]
        return chi2.sf(score[at] @ np.linalg.solve(information[at][:, at], score[at]), len(added))

    assert model.proportional_p_ == pytest.approx(p_value([3, 4, 5]), rel=1e-4)
    assert_allclose(model.hazard_ratios_["proportional_p"], [p_value([k]) for k in (3, 4, 5)], 1e-4)
