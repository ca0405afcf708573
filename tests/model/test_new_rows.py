"""What `apply` and `predict` say and add for new rows."""

import io
import json
import shutil
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline

from fcs_hpc import FeatureConstructor, FormulaClassifier, FormulaRegressor
from fcs_hpc.table import Encoding
from tests.outputs.common import by_c

FIXED = ["--fix", "rain * sun", "--features", 1, "--out", "run.h5"]
RELEASED = Path(__file__).parents[1] / "stored" / "released"


def applied(command, *flags):
    printed = command("apply", "run.h5", "new.csv", *flags)
    return pd.read_csv(io.StringIO(printed.out)), printed.err


def test_rows_outside_the_training_range_are_held_to_it_and_named(command, harvest):
    harvest.assign(unused=harvest["sun"] ** 2).to_csv("table.csv", index=False)
    command("run", "table.csv", "--target", "crop", *FIXED)
    with h5py.File("run.h5") as file:
        rain = harvest["rain"][file["split/train"][()]]
    new = pd.DataFrame({"rain": [2, 50, rain.max(), None, rain.min() - 1e-6], "sun": 3})
    new.assign(unused=1e9).to_csv("new.csv", index=False)
    held, said = applied(command, "--quiet", "--flag-range")
    assert list(held) == ["rain", "sun", "unused", "f1", "prediction", "outside_range", "caution"]
    assert said == (
        f"Warning: Outside the training range, in 2 of 5 rows: 'rain' ({rain.min():g} to "
        f"{rain.max():g}) in data rows 2, 5. They are held to it; --extrapolate lets them go.\n"
    )
    assert held["outside_range"].tolist() == [0, 1, 0, 0, 1] and held["rain"][1] == 50
    outside, gap = "rain: out of range", "rain: gap where training had none"
    assert held["caution"].fillna("").tolist() == ["", outside, "", gap, outside]
    assert_allclose(held["f1"], 3 * new["rain"].clip(rain.min(), rain.max()).fillna(rain.median()))
    free, _ = applied(command, "--extrapolate")
    assert free["f1"][1] == 150 and free["caution"].equals(held["caution"])
    assert held["prediction"][1] == free["prediction"][2] != free["prediction"][1]
    new[:1].to_csv("new.csv", index=False)
    assert not applied(command, "--quiet")[1]
    assert "regression" in command("apply", "run.h5", "new.csv", "--probabilities", status=2).err


def test_no_median_stands_in_for_an_undefined_formula(command):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.uniform(5, 90, 200)})
    X["debt"] = X["income"] * rng.uniform(0.1, 0.9, 200)
    approved = np.log(X["income"] / 25) + rng.normal(0, 0.2, 200) > 0
    new = pd.DataFrame({"income": [-1, X["income"].min(), 30], "debt": [2, 2, 40]})
    fitted = FormulaClassifier(1, fix="log(income)").fit(X, approved)
    with warnings.catch_warnings(action="ignore"):
        chances = fitted.predict_proba(new)[:, 1]
        assert chances[0] == chances[1] < 0.01
        assert fitted.predict(new, extrapolate=True).tolist() == [None, False, True]
        assert np.isnan(fitted.set_params(extrapolate=True).predict_proba(new)[0]).all()
    assert fitted.caution(new).tolist() == ["income: out of range; f1: undefined", "", ""]
    X.assign(approved=approved).to_csv("table.csv", index=False)
    new.to_csv("new.csv", index=False)
    command("run", "table.csv", "--fix", "log(income - debt)", *FIXED[2:], "--test-size", 0)
    rows, said = applied(command, "--probabilities")
    assert rows.loc[2, "f1":].isna().tolist() == [True] * 4 + [False]
    assert rows["caution"][2] == "income - debt: out of range; f1: undefined"
    assert "No prediction where f1 is undefined: data row 3." in said


@pytest.mark.filterwarnings("ignore:Gives the target away", "ignore:Looks like an ID")
def test_no_median_reaches_a_pipeline_or_an_export_of_features(tmp_path):
    X = pd.DataFrame({"income": np.linspace(5, 90, 60), "debt": np.linspace(1, 60, 60)})
    new = pd.DataFrame({"income": [-1, 500, 30], "debt": [2, 2, 40]})
    features = FeatureConstructor(1, fix="log(income)")
    pipeline = make_pipeline(features, LogisticRegression(C=100)).fit(X, X["income"] > 25)
    assert pipeline.predict_proba(new)[0, 1] < 0.01
    features = FeatureConstructor(2, fix=["log(income)", "log(income - debt)"]).fit(X, X["debt"])
    expected = np.log([[5, 3], [500, 498], [30, np.nan]])
    with pytest.warns(UserWarning, match="NaN, in 1 row"):
        assert_allclose(features.transform(new), expected)
    assert_allclose(by_c(features.to_c(), new, tmp_path, width=2), expected)


def test_a_law_extrapolates_and_has_no_prediction_where_it_is_undefined(command):
    length = np.linspace(1, 2, 40)
    pd.DataFrame({"L": length, "T": 2 * length**0.5}).to_csv("table.csv", index=False)
    pd.DataFrame({"L": [100, -1]}).to_csv("new.csv", index=False)
    command("run", "table.csv", "--preset", "law", "--out", "run.h5")
    rows, _ = applied(command)
    assert_allclose(rows["prediction"], [20, np.nan])
    assert rows["caution"].tolist() == ["L: out of range", "L: out of range; f1: undefined"]
    assert applied(command, "--clip")[0]["prediction"].between(2, 3).all()


@pytest.mark.parametrize("more", [[], ["--keep-original"]])
def test_the_test_rows_are_scored_as_apply_predicts_them(command, harvest, more):
    harvest.to_csv("new.csv", index=False)
    command("run", "new.csv", *FIXED)
    with h5py.File("run.h5") as file:
        test = file["split/test"][()]
    harvest.loc[test[0], "rain"] = 5000
    harvest.to_csv("new.csv", index=False)
    printed = json.loads(command("run", "new.csv", *FIXED, *more, "--json", "--overwrite").out)
    score = r2_score(harvest["crop"][test], applied(command)[0]["prediction"][test])
    assert printed["test_scores"] == [pytest.approx(score)] and score > -1


@pytest.mark.parametrize(
    ("counts", "categories"),
    [
        ({"North": 50, "north": 3, " NORTH\xa0": 1, "South": 40}, ["North", "South"]),
        ({"Z\xfcrich": 30, "Zu\u0308rich": 29, "Z\xfcrich ": 29, "Bern": 9}, ["Bern", "Z\xfcrich"]),
        ({"AA": 64, "Aa": 32, "aa": 4}, ["AA", "Aa", "aa"]),
    ],
)
def test_spellings_are_one_category_unless_both_are_in_common_use(counts, categories):
    X = pd.DataFrame({"site": [text for text, rows in counts.items() for _ in range(rows)]})
    encoding = Encoding.fit(X, np.arange(len(X)), codes=False)
    assert [item.category for item in encoding.inputs] == categories
    assert (encoding.transform(X).sum(axis=1) == 1).all()
    lower = encoding.transform(pd.DataFrame({"site": [f"{categories[-1].lower()} "]}))
    assert lower[0, -1] == 1


def test_apply_uses_the_stored_numbers(command, harvest):
    harvest.to_csv("new.csv", index=False)
    printed = json.loads(command("run", "new.csv", *FIXED, "--json").out)
    rows, _ = applied(command)
    assert_allclose(rows["prediction"], printed["intercept"] + printed["coef"][0] * rows["f1"])
    with h5py.File("run.h5", "r+") as file:
        assert file["model/equation"][()].decode() == printed["equation"]
        assert file["model/coef"][()].tolist() == printed["coef"]
        file["model/levels"][0] += 100
    shutil.copy("run.h5", "changed.h5")
    with h5py.File("changed.h5") as source, h5py.File("run.h5", "w") as copy:  # without a checksum
        copy.attrs.update(source.attrs)
        for name in source:
            source.copy(name, copy)
    assert_allclose(applied(command)[0]["prediction"], rows["prediction"] + 100)


def test_probabilities_of_learners_without_an_equation(command, harvest):
    harvest.to_csv("new.csv", index=False)
    flags = ["run", "new.csv", "--target", "site", "--fix", "crop", *FIXED[2:], "--overwrite"]
    command(*flags, "--learner", "rf")
    rows, _ = applied(command, "--probabilities")
    assert_allclose(rows["probability_north"] + rows["probability_south"], 1)
    assert ((rows["probability_north"] >= 0.5) == (rows["prediction"] == "north")).all()
    command(*flags, "--learner", "svm")
    said = command("apply", "run.h5", "new.csv", "--probabilities", status=2).err
    assert "svm gives no probabilities" in said


def test_a_file_of_version_1_takes_the_flags(command):
    shutil.copy(RELEASED / "grades.h5", "run.h5")
    shutil.copy(RELEASED / "mixed.csv", "new.csv")
    rows, _ = applied(command, "--probabilities", "--flag-range", "--clip")
    likeliest = rows.filter(like="probability_").idxmax(axis=1).str.removeprefix("probability_")
    assert likeliest.tolist() == rows["prediction"].tolist()
    inside = rows["outside_range"] == 0
    before = pd.read_csv(RELEASED / "grades.csv")["prediction"]
    assert inside.mean() > 0.8 and rows["prediction"][inside].equals(before[inside])


def test_predict_warns_outside_the_range_alone(harvest):
    X = harvest[["rain", "sun"]]
    fitted = FormulaRegressor(1, fix="rain").fit(X, harvest["crop"])
    with warnings.catch_warnings(action="error"):
        fitted.predict(X.assign(sun=99))
    with pytest.warns(UserWarning, match=r"in 1 of 2 rows: 'rain' .* data row 2\.") as caught:
        fitted.predict(X[:2].assign(rain=[2, 99]))
    assert caught[0].filename == __file__


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_coefficients_are_scikit_learns(harvest, classes):
    X, y = harvest[["rain", "sun"]], harvest["crop"]
    given = {"n_features": 2, "fix": ["rain", "sun"]}
    ours, theirs = FormulaRegressor(**given), LinearRegression()
    if classes:
        y = pd.qcut(y, classes, labels=False)
        ours = FormulaClassifier(**given, learner="logistic", learner_options={"C": 1e6})
        theirs = LogisticRegression(C=1e6, tol=1e-10, max_iter=1000)
    ours.fit(X, y), theirs.fit(X, y)
    for name in ("intercept_", "coef_"):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
