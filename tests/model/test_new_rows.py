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

from fcs_hpc import FormulaClassifier, FormulaRegressor

FIXED = ["--fix", "rain * sun", "--features", 1, "--out", "run.h5"]
RELEASED = Path(__file__).parents[1] / "stored" / "released"


def applied(command, *flags):
    printed = command("apply", "run.h5", "new.csv", *flags)
    return pd.read_csv(io.StringIO(printed.out)), printed.err


def test_rows_outside_the_training_range_are_named_flagged_and_clipped(command, harvest):
    harvest.assign(unused=harvest["sun"] ** 2).to_csv("table.csv", index=False)
    command("run", "table.csv", "--target", "crop", *FIXED)
    with h5py.File("run.h5") as file:
        rain = harvest["rain"][file["split/train"][()]]
    new = pd.DataFrame({"rain": [2, 50, rain.max(), None, rain.min() - 1e-6], "sun": 3})
    new.assign(unused=1e9).to_csv("new.csv", index=False)
    plain, said = applied(command, "--quiet")
    assert list(plain) == ["rain", "sun", "unused", "f1", "prediction"]
    assert said == (
        f"Warning: Outside the training range, in 2 of 5 rows: 'rain' ({rain.min():g} to "
        f"{rain.max():g}) in data rows 2, 5.\n"
    )
    held, _ = applied(command, "--clip", "--flag-range")
    assert held["outside_range"].tolist() == [0, 1, 0, 0, 1] and held["rain"][1] == 50
    assert held["prediction"][1] == plain["prediction"][2] != plain["prediction"][1]
    assert held["prediction"][0] == plain["prediction"][0]
    new[:1].to_csv("new.csv", index=False)
    assert not applied(command, "--quiet")[1]
    assert "regression" in command("apply", "run.h5", "new.csv", "--probabilities", status=2).err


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
