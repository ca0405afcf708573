"""Gaps, spellings, unseen categories, row numbers and indexes."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fcs_hpc import FeatureConstructor, FormulaRegressor


@pytest.fixture
def houses():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"area": rng.uniform(1, 3, 200), "front": rng.uniform(1, 9, 200).round(1)})
    X["pool"] = pd.Series(rng.choice(["Ex", "Ex", "Gd"], 200)).mask(rng.random(200) < 0.8)
    X["front"] = X["front"].mask(rng.random(200) < 0.3)
    return X


@pytest.mark.filterwarnings("ignore:Mostly empty", "ignore:Gives the target")
def test_a_gap_is_no_category_of_another(houses):
    def values(fix, **more):
        fitted = FeatureConstructor(1, fix=fix, **more).fit(houses, houses["area"])
        return fitted.transform(houses)[:, -1]

    assert_allclose(values('[pool == "Ex"]'), houses["pool"] == "Ex")
    assert_allclose(values("[pool is missing]"), houses["pool"].isna())
    assert_allclose(values("[front is missing]"), houses["front"].isna())


def test_the_search_finds_a_meaningful_gap_and_states_its_fill(houses):
    y = houses["front"].fillna(20) + houses["area"] / 100
    with pytest.warns(UserWarning, match="Mostly empty.*: 'pool'.$"):
        fitted = FormulaRegressor(evaluations=5000).fit(houses, y)
    assert "[front is missing]" in "".join(fitted.formulas_) and fitted.score(houses, y) > 0.999
    assert fitted.fills_ == {"front": houses["front"].median()}


def test_the_command_states_fills_and_keeps_the_columns_it_always_kept(command, houses):
    houses.assign(y=houses["area"] ** 2).to_csv("t.csv", index=False)
    flags = ["--fix", "area * front", "--features", 1, "--test-size", 0, "--keep-original"]
    median = houses["front"].median()
    assert f"A gap in front counts as {median:g}." in command("run", "t.csv", *flags).out
    found = json.loads(command("run", "t.csv", *flags, "--json").out)
    assert found["fills"] == {"front": median} and len(found["coef"]) == 5


def test_a_table_that_pandas_saved_again_gets_the_same_predictions(command):
    rng = np.random.default_rng(0)
    dose, treated = rng.choice(["0", "1", "2", ""], 80), rng.choice(["TRUE", "FALSE"], 80)
    y = 3 * (dose == "1") + 2 * (treated == "TRUE") + 0.5
    pd.DataFrame({"dose": dose, "treated": treated, "y": y}).to_csv("t.csv", index=False)
    pd.read_csv("t.csv").to_csv("again.csv", index=False)
    flags = ["--fix", '[dose == "1"]', "--fix", '[treated == "TRUE"]', "--features", 2]
    command("run", "t.csv", *flags, "--categorical", "dose", "--out", "run.h5")
    first, again = (command("apply", "run.h5", name) for name in ("t.csv", "again.csv"))
    assert "1.0,True" in again.out and "Unseen" not in again.err
    first, again = (pd.read_csv(io.StringIO(one.out))["prediction"] for one in (first, again))
    assert first.nunique() == 4 and first.equals(again)


@pytest.mark.filterwarnings("ignore:Gives the target")
def test_unseen_categories_are_counted_and_a_rare_one_is_not_unseen(command):
    site = ["north", "south"] * 20 + ["once"]
    X = pd.DataFrame({"site": site, "unused": ["a", "b"] * 20 + ["a"]})
    y = (X["site"] == "north") + 0.5
    new = pd.DataFrame({"site": ["Nort", "Nort", "sout", "once", None], "unused": "z"})
    said = (
        "Unseen categories in 'site', which count as none of the known ones: 'Nort' in 2 rows "
        "(nearest known: 'north'); 'sout' in 1 row (nearest known: 'south')."
    )
    fitted = FormulaRegressor(1, fix='[site == "north"]').fit(X, y)
    with pytest.warns(UserWarning) as caught:
        fitted.predict(new)
    assert [str(one.message) for one in caught] == [said]
    X.assign(y=y).to_csv("t.csv", index=False)
    new.to_csv("new.csv", index=False)
    flags = ["--fix", fitted.formulas_[0], "--features", 1, "--test-size", 0, "--task=regression"]
    command("run", "t.csv", *flags, "--out", "run.h5")
    assert said in command("apply", "run.h5", "new.csv", "--header", 1).err


def test_a_nameless_column_of_row_numbers_is_left_out(command, harvest):
    harvest.sort_values("rain")[::2].to_csv("t.csv")
    flags = ["--fix", "rain", "--features", 1, "--json"]
    done = command("run", "t.csv", *flags)
    assert json.loads(done.out)["columns"] == 3 and "Left out as row numbers" in done.err
    assert json.loads(command("run", "t.csv", *flags, "--preset", "paper").out)["columns"] == 4
    assert "row numbers" in command("run", "t.csv", "--preset", "law", "--evaluations", 200).err
    X = pd.read_csv("t.csv")
    with pytest.warns(UserWarning, match="Left out as row numbers: 'Unnamed: 0'"):
        fitted = FormulaRegressor(evaluations=500).fit(X, np.sqrt(X["Unnamed: 0"]))
    assert "Unnamed" not in "".join(fitted.formulas_) and len(fitted.predict(X)) == 60
    harvest.set_index(harvest["sun"].to_numpy()).to_csv("measured.csv")
    assert json.loads(command("run", "measured.csv", *flags).out)["columns"] == 4


def test_an_index_in_another_order_gets_a_warning(harvest, recwarn):
    X, y, model = harvest[["rain", "sun"]], harvest["crop"], FormulaRegressor(1, fix="rain")
    model.fit(X, y).fit(X, y.set_axis(y.index + 1)).fit(X[::-1], y.to_numpy())
    assert not recwarn
    with pytest.warns(UserWarning, match=r"another order.*pass y.loc\[X.index\]"):
        model.fit(X.sort_values("rain"), y)
