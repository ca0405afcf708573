"""What an assessment says, against scikit-learn and against known answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fcs_hpc import FormulaRegressor
from fcs_hpc.assessment.conformal import PredictionIntervals
from fcs_hpc.assessment.intervals import Estimate
from fcs_hpc.assessment.resamples import Resampling
from fcs_hpc.assessment.stability import Stability
from fcs_hpc.assessment.tables import Outline, rows_of
from fcs_hpc.assessment.tallies import Rounds, Tallier
from fcs_hpc.assessment.terms import shapes_of
from fcs_hpc.assessment.trials import Finding
from fcs_hpc.engine import Engine, Watcher
from fcs_hpc.errors import InputError
from fcs_hpc.formula.parse import parse_formula
from fcs_hpc.settings import Settings
from fcs_hpc.table import dataset_from_arrays
from tests.assessment.common import assess, table
from tests.construction.common import run
from tests.support import with_response

RNG = np.random.default_rng
PRODUCT = table(lambda x, rng: x[0] * x[1] + rng.normal(size=100), 100)
FIXED = {"fix": "x0 * x1", "features": 1, "test_size": 0}
ROWS = np.arange(100)


def products(dataset):
    return (dataset.features["x0"] * dataset.features["x1"]).to_numpy()[:, None]


def held_products(rows, train):
    """The products of new rows, whose inputs are held to the range of these rows of PRODUCT."""
    trained = PRODUCT.features.iloc[train]
    rows = rows.clip(trained.min(), trained.max(), axis=1)
    return (rows["x0"] * rows["x1"]).to_numpy()[:, None]


def test_the_score_is_that_of_pooled_folds_with_weights():
    weights = RNG(0).uniform(0.1, 3, 100)
    dataset = with_response(PRODUCT, weights=weights)
    result = assess(dataset, 15, **FIXED)
    scores = []
    for number in range(3):
        folds = Resampling(result.settings).folds(dataset, number)
        predicted = np.empty(100)
        for train, held in folds:
            model = LinearRegression()
            model.fit(products(dataset)[train], dataset.target[train], weights[train])
            predicted[held] = model.predict(held_products(dataset.features.iloc[held], train))
        scores.append(metrics.r2_score(dataset.target, predicted, sample_weight=weights))
    assert len(set(scores)) == 3
    assert result.assessment.score == pytest.approx(np.median(scores))


def test_macro_f1_is_that_of_pooled_folds():
    dataset = table(
        lambda x, rng: np.digitize(x[0] * x[1] + rng.normal(size=100), [6, 12]),
        100,
        "classification",
    )
    result = assess(dataset, learner="logistic", learner_options={"C": 1}, **FIXED)
    folds = Resampling(result.settings).folds(dataset, 0)
    oracle = make_pipeline(StandardScaler(), LogisticRegression(C=1, tol=1e-8))
    predicted = cross_val_predict(oracle, products(dataset), dataset.target, cv=folds)
    score = metrics.f1_score(dataset.target, predicted, average="macro")
    assert result.assessment.score == pytest.approx(score)


def test_the_error_of_a_mean_is_nadeau_and_bengios():
    values = RNG(0).normal(size=5)
    found = Rounds([0] * 5, 0.25).estimate(Tallier.loss, [[1, value] for value in values])
    error = np.sqrt((1 / 5 + 1 / 4) * values.var(ddof=1))
    assert found.interval == pytest.approx(stats.t.interval(0.9, 4, values.mean(), error))


def test_one_wild_resample_among_many_decides_nothing():
    tallies = [[1, value] for value in (1e30, *RNG(0).uniform(1, 2, 19))]
    low, high = Rounds(np.arange(20) // 5, 0.25).estimate(Tallier.loss, tallies).interval
    assert 1 < low < high < 2


def test_no_test_row_reaches_an_assessment():
    given = {"folds": 2, "permutations": 1, "resamples": 2}
    clean = assess(PRODUCT, **given)
    target, features = PRODUCT.target.copy(), PRODUCT.features.copy()
    target[clean.test_rows] += 100
    features.iloc[clean.test_rows] *= 100
    poisoned = assess(with_response(replace(PRODUCT, features=features), target=target), **given)
    assert poisoned.summary()["assessment"] == clean.summary()["assessment"]


def test_a_search_that_fits_noise_is_assessed_at_chance():
    noise = table(lambda x, rng: rng.normal(size=40), 40, width=200)
    result = assess(noise, evaluations=1500, test_size=0)
    assert result.rounds[-1].train_score > 0.1 and result.assessment.score < 0.05
    assert not any(column.stable for column in result.assessment.columns)


def test_a_term_that_matters_is_stable_and_a_fixed_one_that_does_not_is_not():
    found = assess(PRODUCT, 10, 19, fix=["x0 * x1", "x3"], features=2, test_size=0).assessment
    assert [(term.share, term.stable) for (term,) in found.parts] == [(1, True), (1, False)]
    assert [(pair.columns, pair.share) for pair in found.pairs] == [(("x0", "x1"), 1)]
    assert found.p_value == 1 / 20
    assert assess(PRODUCT, 2, 19, fix="x3", features=1).assessment.p_value > 0.1


def test_a_column_has_to_matter_more_clearly_among_more_columns():
    reliance = Estimate(3.0, 1.0, 8)
    assert reliance.is_positive(among=2) and not reliance.is_positive(among=50)


def test_the_rivals_and_the_bands():
    result = assess(PRODUCT, rivals=True, **FIXED)
    found = result.assessment
    assert found.linear.verdict == "better" and found.linear.difference_interval[0] > 0
    assert found.forest.difference == pytest.approx(found.score - found.forest.score)
    fit = stats.linregress(products(PRODUCT)[:, 0], PRODUCT.target)
    slope = found.coefficients[1]
    assert slope.value == pytest.approx(fit.slope)
    assert np.ptp(slope.interval) == pytest.approx(2 * 1.66 * fit.stderr, rel=0.35)
    band = found.effects[0]
    curve = fit.intercept + fit.slope * np.array(band.values) * PRODUCT.features["x1"].mean()
    assert np.all((np.ravel(band.lower) < curve) & (curve < np.ravel(band.upper)))


def test_the_suggested_size_leaves_out_what_does_not_help():
    fix = ["x0 * x1", "x2 / x3", "x2 * x3"]
    found = assess(PRODUCT, 10, fix=fix, features=3, test_size=0).assessment
    assert found.suggested_nodes == 3 and found.sizes[0].score > 0.9


def test_columns_that_take_turns_and_are_alike_stand_in_for_each_other():
    result = run(PRODUCT, **FIXED)
    inputs = result.inputs.copy()
    inputs[:, 1] = np.exp(inputs[:, 0])
    used = [{"x0": 1, "x2": 1}, {"x1": 1, "x3": 1}] * 3
    findings = [Finding([], [], [], reliance, {}) for reliance in used]
    stability = Stability(findings, Rounds([0] * 6, 0.25), result.features)
    (found,) = stability.stand_ins(inputs)
    assert (found.columns, found.share, found.correlation) == (("x0", "x1"), 1, pytest.approx(1))


def test_terms_are_the_same_whatever_their_order_and_constants():
    encoding = run(PRODUCT, **FIXED).features.encoding

    def keys(text):
        return {one.key for one in shapes_of(parse_formula(text, encoding.inputs), encoding)}

    assert keys("x0 / (x1 + 2.5)") == keys("x0 / (x1 + 3)") != keys("x0 / (x2 + 3)")
    assert keys("2 * x1 * x0 - x2 + 1") == keys("x2 + x0 * x1") == keys("x0 * x1") | keys("x2")


def test_resamples_keep_groups_whole_and_look_only_forward():
    resampling, groups, time = Resampling(Settings()), ROWS // 4, RNG(0).permutation(100) * 1.0
    for train, held in resampling.folds(replace(PRODUCT, groups=groups), 1):
        assert len(held) == 20 and not set(groups[train]) & set(groups[held])
    for train, held in resampling.folds(replace(PRODUCT, time=time), 1):
        assert len(train) >= 50 and time[train].max() < time[held].min()


def test_a_shuffle_keeps_what_belongs_together():
    resampling, groups = Resampling(Settings()), np.repeat(np.arange(25), [3, 5] * 12 + [4])
    numbered = with_response(PRODUCT, target=ROWS * 1.0, weights=ROWS + 1.0)
    plain = resampling.shuffled(numbered, 0)
    assert sorted(plain.target) == list(ROWS) and (plain.response.weights == plain.target + 1).all()
    source = resampling.shuffled(replace(numbered, groups=groups), 0).target.astype(int)
    assert sorted(source) == list(ROWS) and np.mean(groups[source] == groups) < 0.5
    assert len(set(zip(groups, groups[source], strict=True))) == 25
    whole = resampling.shuffled(
        with_response(replace(PRODUCT, groups=groups), target=groups * 1.0), 0
    ).target
    assert len(set(zip(groups, whole, strict=True))) == 25 and np.mean(whole == groups) < 0.5
    steps = np.diff(resampling.shuffled(replace(numbered, time=ROWS * 1.0), 0).target)
    assert np.count_nonzero(steps != 1) == 1


def test_a_table_with_text_and_gaps_is_shared_whole():
    frame = pd.DataFrame({"a": RNG(0).normal(size=20), "b": ["u", "v", None, "u"] * 5})
    frame.loc[3, "a"] = np.nan
    dataset = dataset_from_arrays(frame, ROWS[:20] / 2, task="regression", drop_gaps=False)
    outline, arrays = Outline.of(dataset)
    assert rows_of(outline.filled(arrays), ROWS[:20]).digest() == dataset.digest()


def test_a_resample_that_fails_is_left_out_with_a_warning():
    class Warnings(Watcher, list):
        warn = list.append

    dataset = replace(PRODUCT, features=PRODUCT.features.assign(x3=(ROWS == 7) * 1.0))
    said = Warnings()
    found = assess(dataset, engine=Engine(watcher=said), **FIXED | {"fix": "x3"}).assessment
    assert len(found.scores) == 4 and "1 of 5 resamples failed" in said[0]


def test_prediction_intervals_are_cv_plus():
    result, new = assess(PRODUCT, **FIXED), PRODUCT.features[:7] * 1.1
    x, y, lows, highs = products(PRODUCT), PRODUCT.target, [], []
    for train, held in Resampling(result.settings).folds(PRODUCT, 0):
        model = LinearRegression().fit(x[train], y[train])
        centres = model.predict(held_products(new, train))
        for residual in np.abs(
            y[held] - model.predict(held_products(PRODUCT.features.iloc[held], train))
        ):
            lows.append(centres - residual)
            highs.append(centres + residual)
    config = result.settings.learner_config("regression")
    intervals = PredictionIntervals(result.fold_models, config, 0)
    # Of 100 rows, the floor(0.1 * 101)-th and the ceil(0.9 * 101)-th smallest.
    expected = np.column_stack([np.sort(lows, axis=0)[9], np.sort(highs, axis=0)[90]])
    assert intervals.of(new, 0.9) == pytest.approx(expected)
    with pytest.raises(InputError, match=r"at most 0\.99"):
        intervals.of(new, 0.995)


@pytest.mark.filterwarnings("ignore:Outside the training range")
@pytest.mark.parametrize("more", [{}, {"cv": TimeSeriesSplit()}])
def test_an_estimators_intervals_cover_new_rows_and_gammas_are_positive(more):
    rng = RNG(0)
    X = rng.uniform(0, 3, (2400, 2))
    y = rng.gamma(3, np.exp(X[:, 0]))
    model = FormulaRegressor(1, fix="x0", learner="gamma", assess=5, **more).fit(X[:400], y[:400])
    lower, upper = model.predict_interval(X[400:], 0.8).T
    assert lower.min() > 0 and 0.75 < np.mean((lower <= y[400:]) & (y[400:] <= upper)) < 0.85
    assert next(iter(model.assessment_)) == "score"
    model.set_params(assess=None).fit(X[:400], y[:400])
    with pytest.raises(InputError, match="assess=5"):
        model.predict_interval(X)
