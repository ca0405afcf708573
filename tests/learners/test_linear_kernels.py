"""The kernels of the linear learners and of nb, with and without weights, against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn import linear_model, metrics
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit
from sklearn.preprocessing import scale

from fcs_hpc._core.paths import PATHS
from fcs_hpc.learners.validation import Validation
from fcs_hpc.losses import USUAL
from fcs_hpc.settings import Settings
from fcs_hpc.table.response import Response

TIGHT = {"solver": "newton-cholesky", "tol": 1e-10}
MODELS = {
    "logistic": lambda: linear_model.LogisticRegression(C=2, **TIGHT),
    "poisson": lambda: linear_model.PoissonRegressor(alpha=0, **TIGHT),
    "gamma": lambda: linear_model.GammaRegressor(alpha=0, **TIGHT),
    "huber": lambda: linear_model.HuberRegressor(alpha=0, tol=1e-9, max_iter=1000),
    "ols": linear_model.LinearRegression,
}
CASES = [("logistic", 2), ("logistic", 5), ("poisson", 0), ("gamma", 0), ("huber", 0)]
SPLITTERS = {
    "plain": KFold(4, shuffle=True, random_state=0),
    "time": TimeSeriesSplit(2),
    "overlapping": ShuffleSplit(3, train_size=0.6, test_size=0.3, random_state=0),
}


class Case:
    def __init__(self, learner, classes, width=3, weighted=False, folds="plain", rows=203):
        rng = np.random.default_rng(width)
        self.learner, self.classes = learner, classes
        self.columns = rng.normal(size=(rows, width))
        signal = self.columns @ rng.uniform(-1, 1, (width, max(classes, 1))) / width**0.5
        self.columns = self.columns * 10.0 ** rng.integers(-2, 4, width) + 100
        self.target = {
            "poisson": rng.poisson(3 * np.exp(signal[:, 0])) * 1.0,
            "gamma": rng.gamma(4, 500 * np.exp(signal[:, 0])),
        }.get(learner, 40 + 3 * signal[:, 0] + rng.standard_t(2, rows))
        if classes:
            self.target = (2 * signal + rng.gumbel(size=signal.shape)).argmax(axis=1)
        weights = rng.uniform(0.1, 3, rows) if weighted else np.ones(rows)
        self.weights, self.weighted = weights / weights.mean(), weighted
        self.folds = list(SPLITTERS[folds].split(self.columns))

    def validation(self, usual=False):
        options = {"C": 2} if self.learner == "logistic" else {}
        settings = Settings(preset="default", learner=self.learner, learner_options=options)
        config = settings.learner_config("classification" if self.classes else "regression")
        weights = self.weights if self.weighted else None
        rows = Response(self.target, tuple(range(self.classes)), weights), self.folds
        config = replace(config, loss=USUAL[config.task]) if usual else config
        return Validation(config, *rows, self.columns[:, :-1], 0)

    def kernel(self, usual=False, smooth=False):
        return self.validation(usual).native(smooth=smooth).error(self.columns[:, -1])

    def oracle(self, loss):
        x, y, w = scale(self.columns), self.target, self.weights
        fits = (MODELS[self.learner]().fit(x[a], y[a], sample_weight=w[a]) for a, _ in self.folds)
        pairs = zip(fits, self.folds, strict=True)
        return np.mean([loss(model, x[b], y[b], w[b]) for model, (_, b) in pairs])

    def own_loss(self, model, x, y, w):
        if self.classes:
            return metrics.log_loss(
                y, model.predict_proba(x), sample_weight=w, labels=model.classes_
            )
        if self.learner != "huber":
            power = 1 if self.learner == "poisson" else 2
            return metrics.mean_tweedie_deviance(y, model.predict(x), sample_weight=w, power=power)
        a = np.abs(y - model.predict(x))

        def at(s):
            return np.average(
                s + np.where(a < 1.35 * s, a * a / s, 2.7 * a - 1.35**2 * s), weights=w
            )

        return minimize_scalar(at, bounds=(1e-6, a.max()), method="bounded").fun ** 2 / 4

    def usual_error(self, model, x, y, w):
        if not self.classes:
            return metrics.mean_squared_error(y, model.predict(x), sample_weight=w)
        given = {"labels": np.unique(y), "average": "macro", "zero_division": 0, "sample_weight": w}
        return 1 - metrics.f1_score(y, model.predict(x), **given)


@pytest.mark.parametrize(("learner", "classes"), CASES)
@pytest.mark.parametrize(
    ("width", "weighted", "folds"),
    [(1, False, "plain"), (2, True, "time"), (3, True, "overlapping"), (6, False, "plain")],
)
def test_the_loss_and_the_usual_error_are_scikit_learns(learner, classes, width, weighted, folds):
    case = Case(learner, classes, width, weighted, folds)
    assert case.kernel() == pytest.approx(case.oracle(case.own_loss), rel=2e-4)
    assert case.kernel(usual=True) == pytest.approx(case.oracle(case.usual_error), rel=2e-4)


@pytest.mark.parametrize(("learner", "classes"), [*CASES, ("ols", 0), ("nb", 3)])
@pytest.mark.parametrize("usual", [False, True])
def test_the_final_models_agree_with_the_kernels_under_weights(learner, classes, usual):
    case = Case(learner, classes, weighted=True)
    by_library = case.validation(usual).library_error(case.columns[:, -1])
    assert case.kernel(usual) == pytest.approx(by_library, rel=1e-2 if classes else 2e-4)


@pytest.mark.parametrize("folds", SPLITTERS)
def test_weighted_least_squares(folds, vector_path):
    case = Case("ols", 0, weighted=True, folds=folds)
    assert case.kernel() == pytest.approx(case.oracle(case.usual_error), rel=1e-9)


@pytest.mark.parametrize("smooth", [False, True])
def test_whole_weights_are_like_repeated_rows_for_nb(smooth, vector_path):
    """Only the divisor of a variance differs, by under a hundredth."""
    case = Case("nb", 3, weighted=True, rows=3000)
    counts = np.where(case.columns[:, 0] > 100, 4, 1)
    unweighted, case.weights = Case("nb", 3, rows=3000).kernel(smooth=smooth), counts * 1.0
    weighted, case.weighted = case.kernel(smooth=smooth), False
    case.folds = [tuple(np.repeat(part, counts[part]) for part in fold) for fold in case.folds]
    assert abs(weighted - case.kernel(smooth=smooth)) < abs(weighted - unweighted) / 5


@pytest.mark.parametrize(("learner", "classes"), CASES)
def test_the_estimate_is_near_the_loss_and_every_path_has_the_same_bits(
    learner, classes, monkeypatch
):
    case, found = Case(learner, classes, weighted=True, rows=1001), set()
    for path in PATHS:
        monkeypatch.setenv("FCS_HPC_SIMD", path)
        found.add((case.kernel(smooth=True), case.kernel(), case.kernel(usual=True)))
    ((estimate, loss, _),) = found
    assert estimate == pytest.approx(loss, rel=5e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_separable_classes_and_one_that_a_fold_lacks(classes):
    case = Case("logistic", classes)
    case.columns[:, -1] += 1e6 * case.target
    assert case.kernel() == pytest.approx(case.oracle(case.own_loss), rel=1e-3)
    case.classes, case.target[0] = classes + 1, classes
    assert (
        case.kernel(usual=True) < 0.1
        and np.isfinite([case.kernel(), case.kernel(smooth=True)]).all()
    )


@pytest.mark.parametrize("learner", ["poisson", "gamma", "huber"])
def test_an_exact_law_and_a_repeated_column(learner):
    case = Case(learner, 0)
    case.columns[:, 0], z = 3 * case.columns[:, -1], scale(case.columns[:, -1])
    case.target = 2 * z if learner == "huber" else np.exp(2 * z)
    assert case.kernel() < 1e-5 and case.kernel(smooth=True) < 1e-3
