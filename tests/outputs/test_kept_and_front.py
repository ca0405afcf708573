import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from fcs_hpc.formula import Formula
from fcs_hpc.store import run_file
from fcs_hpc.store.run_result import FrontEntry, undominated
from tests.oracles import macro_f1
from tests.outputs.common import by_duckdb, by_python, by_sqlite


@pytest.mark.parametrize(("learner", "classes"), [("ols", 0), ("rf", 0), ("nb", 3), ("svm", 3)])
def test_apply_gives_the_test_score_of_columns_and_formulas(
    train, command, harvest, monkeypatch, learner, classes
):
    monkeypatch.setattr(run_file, "MOST_STORED_CELLS", 1)  # as if the table were too large to store
    if classes:
        harvest["crop"] = pd.qcut(harvest["crop"], classes, labels=["low", "mid", "top"])
    harvest.loc[::9, "sun"] = np.nan
    train(harvest, "--keep-original", "--learner", learner, "--fix", "rain**2", "--features", 1)
    harvest.iloc[:, ::-1].to_csv("new.csv", index=False)
    result, printed = run_file.read_run(Path("run.h5")), command("apply", "run.h5", "new.csv")
    out = pd.read_csv(io.StringIO(printed.out)).iloc[result.test_rows]
    assert out.columns.tolist() == [*harvest.columns[::-1], "f1", "prediction", "caution"]
    assert_allclose(out["f1"], out["rain"] ** 2)
    score = (macro_f1 if classes else r2_score)(out["crop"], out["prediction"])
    assert score == pytest.approx(result.rounds[-1].test_score, abs=1e-12)
    assert "Filled 14 missing values" in printed.err
    harvest.drop(columns="site").to_csv("new.csv", index=False)
    assert "lack the column 'site'" in command("apply", "run.h5", "new.csv", status=2).err


def test_exports_give_the_kept_columns_then_the_features(train, command, harvest):
    harvest.loc[::9, "sun"] = np.nan
    train(harvest, "--keep-original", "--fix", "rain**2", "--features", 1)
    fill = harvest["sun"].iloc[run_file.read_run(Path("run.h5")).train_rows].median()
    rain, sun, site = harvest["rain"], harvest["sun"].fillna(fill), harvest["site"]
    expected = np.c_[rain, sun, site == "north", site == "south", rain**2]
    module, query = (command("export", "run.h5", "--format", to).out for to in ("python", "sql"))
    assert_allclose(by_python(module, harvest), expected)
    assert str(["rain", "sun", '[site == "north"]', '[site == "south"]', "f1"]) in module
    assert_allclose(by_sqlite(query, harvest), expected)
    assert_allclose(by_duckdb(query, harvest), expected)
    assert "all columns + f1" in command("show", "run.h5").out


def test_each_set_that_show_lists_can_be_fixed(train, command, harvest):
    harvest["crop"] += 3 * harvest["rain"].clip(3)
    train(harvest, "--learner", "ols")
    harvest.to_csv("again.csv", index=False)
    header, *lines, _ = command("show", "run.h5").out.split("Size against")[1].splitlines()[1:]
    start, sets = header.index("formulas"), []
    for line in (line for line in lines if not line.startswith("plog(a) is")):
        if numbers := line[1:start].split():
            sets.append((numbers, []))
        sets[-1][1].append(line[start:])
    assert len(sets) == len(run_file.read_run(Path("run.h5")).front) > 2
    for (nodes, error), formulas in sets:
        flags = [*(f"--fix={text}" for text in formulas), "--features", len(formulas), "--json"]
        again = json.loads(command("run", "again.csv", *flags, "--learner", "ols").out)
        assert (again["formulas"], sum(again["sizes"])) == (formulas, int(nodes))
        assert again["cv_errors"][-1] == pytest.approx(float(error), rel=1e-3)


def test_rounding_wins_no_place_on_the_front():
    a, b, long = Formula((0,)), Formula((1,)), Formula(("sqrt", "square", 1))
    own = FrontEntry((a, b), 1.0)
    assert undominated([own, FrontEntry((b, a), 1 - 1e-15), FrontEntry((a, long), 1 - 1e-14)]) == (
        own,
    )
