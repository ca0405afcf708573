"""Tables on which `apply` or an export once gave a wrong prediction."""

import shutil
import sqlite3
from contextlib import nullcontext
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fcs_hpc import FormulaRegressor
from tests.model.test_agreement import (
    check_programs,
    check_python,
    check_sql,
    check_workbooks,
    duckdb_read_csv,
    fcs_hpc,
    prepared,
    sqlite_import,
)
from tests.outputs.common import by_c, by_duckdb, by_python, by_sqlite

pytestmark = pytest.mark.xdist_group("hard tables")
FILES = {
    "houses": ("houses_new", ["log(area)", "age", "k[site]"], "--learner gamma"),
    "rows": ("rows_new", ["weight * k[size]", '[sex == "M"]'], ""),
    "text_none": ("text_none", ["x * k[kind]"], ""),
    "text_decomposed": ("text_decomposed", ["x * k[kind]"], ""),
    "text_yes_no": ("text_yes_no", ['x * [kind == "yes"]', "x"], ""),
    "percent": ("percent", ["amount * rate"], ""),
    "zone_local": ("zone_utc", ["hour_sin(when)", "hour_cos(when)"], ""),
}
CELLS = {
    "a gap code": ([*range(1, 30), -999, -999, -999], ["-999", "-999.0", "3", "n/a"], "x", ""),
    "marks": ([*range(1, 30)], ["$1,000.50", "($3)", "\N{MINUS SIGN}2", "1 000", "-$4"], "x", ""),
    "durations": (
        [f"{hour}:30:00" for hour in range(60)],
        [
            "2 days 03:04:05",
            "1 day, 3:00:00.5",
            "1:05 PM",
            "12:10:20 am",
            "-0:30",
            "3 days",
            "26:30",
        ],
        "x",
        "",
    ),
    "waves": (
        ["13/01/2021", "15/06/2021", "20/03/2022"],
        ["15/06/2021", "13/01/2021"],
        '[x == "15/06/2021"]',
        "",
    ),
    "paper": (["a", "b", "b", "c"], ["B", "c ", "d", ""], "x", "--preset paper"),
}
"""A column's cells in training and in new rows, a formula, and flags."""


@pytest.fixture(scope="module")
def cases(shared, tmp_path_factory):
    found = {}
    for name, (new, fixed, flags) in FILES.items():
        folder = tmp_path_factory.mktemp("hard")
        shutil.copy(shared / "data" / "faults" / f"{name}.csv", folder / "train.csv")
        shutil.copy(shared / "data" / "faults" / f"{new}.csv", folder / "new.csv")
        if name != "rows":  # the workbook is slow
            pd.read_csv(folder / "new.csv", dtype=str, keep_default_na=False)[:12].to_csv(
                folder / "new.csv", index=False
            )
        found[name] = prepared(folder, fixed, flags.split())
    for name, (trained, new, formula, flags) in CELLS.items():
        folder, cells = tmp_path_factory.mktemp("hard"), (trained * 22)[:64]
        y = pd.factorize(np.array(cells))[0] + np.random.default_rng(0).normal(size=64)
        pd.DataFrame({"x": cells, "y": y}).to_csv(folder / "train.csv", index=False)
        pd.DataFrame({"x": new, "other": 1}).to_csv(folder / "new.csv", index=False)
        found[name] = prepared(folder, [formula], flags.split(), extrapolate=True)
    folder, x = tmp_path_factory.mktemp("hard"), np.arange(64.0) ** 4
    pd.DataFrame({"x": x, "y": (x - 1e5).clip(0)}).to_csv(folder / "train.csv", index=False)
    pd.DataFrame({"x": [0, 1e7, None], "other": 1}).to_csv(folder / "new.csv", index=False)
    return found | {"a floor": prepared(folder, ["x"])}


@pytest.mark.parametrize("name", [*FILES, *CELLS, "a floor"])
def test_python_sql_and_c(cases, name, tmp_path):
    if name == "marks":  # the caller of C parses its numbers
        check_python(cases[name])
        check_sql(cases[name], sqlite_import)
        check_sql(cases[name], duckdb_read_csv)
    else:
        check_programs(cases[name], tmp_path)


def test_workbooks(cases, tmp_path):
    check_workbooks(cases, tmp_path)


def test_mistyped_houses_get_ordinary_prices_and_cautions(cases):
    applied, prices = cases["houses"].applied, pd.read_csv(cases["houses"].folder / "train.csv")
    assert applied["prediction"].between(prices["price"].min(), 1.5 * prices["price"].max()).all()
    assert (
        applied["prediction"].argmin() == 2 and applied["prediction"][3] == applied["prediction"][0]
    )
    gap = "gap where training had none"
    outside = ["age: out of range", "area: out of range"]
    assert applied["caution"].tolist() == [
        "",
        *outside,
        "",
        f"area: {gap}",
        f"site: {gap}",
        outside[1],
    ]


def test_the_cases_have_their_floor_and_their_gap_code(cases):
    assert cases["a floor"].model.link == "floored"
    assert cases["a floor"].applied["prediction"][0] == 0
    code, spelt, value, gap = cases["a gap code"].applied["f1"]
    assert code == spelt == gap > value == 3


def test_each_new_row_gets_its_own_prediction(cases):
    case = cases["rows"]
    assert len(case.applied) == 8 and case.applied["caution"][3].count("gap") == 3
    assert case.applied["f2"].tolist() == (case.new["sex"] == "M").tolist()


@pytest.mark.parametrize(
    ("form", "new", "is_misread"),
    [
        ("%m/%d/%Y", ["01/02/2020", "03/04/2020"], True),
        ("%m/%d/%Y", ["03/04/2020", "", "01/22/2020", "01/02/2020"], False),
        ("%d/%m/%Y", ["01/02/2020", "03/04/2020"], False),
        ("%d-%m-%y", ["14-02-20", "13-04-21"], True),
    ],
)
def test_sql_stops_at_dates_that_duckdb_may_have_misread(form, new, is_misread, tmp_path):
    dates = pd.date_range("2019", periods=100, freq="11D").strftime(form)
    train = pd.DataFrame({"at": dates, "y": np.arange(100) ** 0.5})
    train.to_csv(tmp_path / "train.csv", index=False)
    pd.DataFrame({"at": new, "other": 1}).to_csv(tmp_path / "new.csv", index=False)
    case = prepared(tmp_path, ["trend(at)"])
    check_sql(case, sqlite_import)
    check_sql(case, partial(duckdb_read_csv, as_text=True))
    with pytest.raises(duckdb.Error, match="all_varchar") if is_misread else nullcontext():
        check_sql(case, duckdb_read_csv)


def test_decimal_commas_in_python_and_sql(tmp_path):
    x = np.arange(30) * 100.25
    pd.DataFrame({"x": x, "y": x + 1}).to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    fcs_hpc("run", tmp_path / "t.csv", "--fix=x", "--features=1", "--out", tmp_path / "r.h5")
    for form in ("python", "sql"):
        fcs_hpc("export", tmp_path / "r.h5", "--format", form, "--out", tmp_path / form)
    new, expected = pd.DataFrame({"x": ["1,234", "1.234", "1.234,5"]}), [[1.234], [1234], [1234.5]]
    assert_allclose(by_python((tmp_path / "python").read_text(), new), expected)
    assert_allclose(by_sqlite((tmp_path / "sql").read_text(), new), expected)


@pytest.mark.filterwarnings("ignore")
def test_an_export_stops_where_a_loader_has_lost_what_it_needs(tmp_path):
    X = pd.DataFrame({"x": np.arange(40.0), "code": ["1.1", "1.10"] * 20})
    X["kind"], X["at"] = ["None", "Big", "Big", None] * 10, pd.date_range("2020", periods=40)
    fixed = ['x * [code == "1.1"]', '[kind == "None"] * trend(at)']
    fitted = FormulaRegressor(2, fix=fixed).fit(X, np.arange(40) % 7 + 0.5)
    exec(fitted.to_python(model=True), module := {})
    assert_allclose(module["predict"](X), fitted.predict(X))
    query, numbered = fitted.to_sql_query(model=True), X.assign(code=1.1)
    for rows in (numbered, X.assign(kind=np.nan)):
        with pytest.raises(ValueError, match="keep_default_na=False"):
            module["predict"](rows)
    zoned = X.assign(at=X["at"].dt.tz_localize("Asia/Tokyo"))
    for rows in (numbered, zoned, X.assign(x="many"), X.assign(x="1,5")):
        with pytest.raises(duckdb.Error, match="all_varchar" if rows is zoned else "Overflow"):
            by_duckdb(query, rows)
    with pytest.raises(sqlite3.Error, match="overflow"):
        by_sqlite(query, X.assign(x="many"))
    source, unread = fitted.to_c(model=True), X[:1].assign(at="soon")
    assert np.isnan(by_c(source, unread, tmp_path, "predict")).all()
    assert "at: unreadable" in by_c(source, unread, tmp_path, "caution")[0]
