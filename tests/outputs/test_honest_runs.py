"""From the command to its outputs, on tables that mislead a careless tool."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fcs_hpc.store.run_file import read_run


def parts(result):
    """The test split and every fold, as positions in the user's file."""
    assert set(np.concatenate(sum(result.folds, ()))) <= set(result.train_rows)
    pairs = [(result.train_rows, result.test_rows), *result.folds]
    return [(result.source_rows[seen], result.source_rows[held]) for seen, held in pairs]


@pytest.mark.parametrize("flags", [(), ("--search-rows", 60)])
def test_no_group_is_on_both_sides_in_any_repeat(train, harvest, flags):
    farm = np.random.default_rng(0).integers(20, size=len(harvest))
    harvest.loc[3, "crop"] = np.nan
    train(harvest.assign(farm=farm), "--groups", "farm", "--repeats", 2, *flags)
    results = [read_run(Path(name)) for name in ("run.h5", "run.seed1.h5")]
    assert set(results[0].test_rows) != set(results[1].test_rows)
    for result in results:
        assert all(set(farm[seen]).isdisjoint(farm[held]) for seen, held in parts(result))
        assert "farm" not in [item.column for item in result.features.encoding.inputs]


@pytest.mark.parametrize("flags", [(), ("--search-rows", 60)])
def test_every_score_is_on_later_rows(train, harvest, flags):
    day = np.datetime64("2020-01-01") + np.random.default_rng(0).integers(50, size=len(harvest))
    train(harvest.assign(day=day), "--time", "day", "--no-refit", *flags)
    assert all(day[seen].max() < day[held].min() for seen, held in parts(read_run(Path("run.h5"))))


def test_repeats_count_the_runs_that_use_each_column(command, harvest):
    harvest.to_csv("table.csv", index=False)
    flags = ["run", "table.csv", "--folds", 2, "--json"]
    repeats = json.loads(command(*flags, "--repeats", 3).out)["repeats"]
    alone = [json.loads(command(*flags, "--seed", seed).out) for seed in range(3)]
    assert repeats["test_scores"] == [one["test_scores"] for one in alone]
    for name in ("rain", "sun", "site"):
        assert repeats["column_use"][name] == sum(name in str(one["formulas"]) for one in alone)


@pytest.mark.parametrize("flags", [(), ("--keep-original",)])
@pytest.mark.parametrize("learner", ["ols", "nb", "svm", "rf", "xgb"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_exp_of_99_and_a_zero_denominator_reach_no_learner(train, command, learner, flags):
    x = np.arange(100.0)
    table = pd.DataFrame({"x": x, "d": x % 7 + 1, "y": x > 50 if learner == "nb" else x**2})
    train(table, "--learner", learner, "--features", 2, "--fix", "exp(x)", "--fix", "x / d", *flags)
    Path("new.csv").write_text("x,d\n99,1\n800,0\n0,0\n-1e308,1e-9\n")
    printed = command("apply", "run.h5", "new.csv")
    held = pd.read_csv(io.StringIO(printed.out))
    assert np.isfinite(held.drop(columns="caution").to_numpy(dtype=float)).all()
    assert held["f2"][1] == x[read_run(Path("run.h5")).train_rows].max()
    printed = command("apply", "run.h5", "new.csv", "--extrapolate")
    free = pd.read_csv(io.StringIO(printed.out))
    assert free["f1"][0] == pytest.approx(np.exp(99))
    assert free["prediction"].isna().tolist() == [False, True, True, True]
    assert "No prediction where f2 is undefined: data rows 2, 3, 4." in printed.err
