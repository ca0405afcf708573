"""Levels, gaps, spellings and dates in every export, run as a user would, against `predict`."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose

from fcs_hpc import FeatureConstructor
from fcs_hpc.formula.export.latex import latex_block
from tests.outputs.common import by_c, by_duckdb, by_libreoffice, by_python, by_sqlite, select

pytestmark = [pytest.mark.xdist_group("exports of columns"), pytest.mark.filterwarnings("ignore")]
FORMULAS = [
    *("[x is missing]", "[site is missing]", '[site == "it\'s"]', '[dose == "1"]', "x"),
    *('[dose == "0"]', '[dose == "2.50"]', '[yes == "TRUE"]', "trend(at)", "season_sin(at)"),
    *("season_cos(at)", "hour(at)", "hour_sin(at)", '[weekday(at) == "Mon"]', "[at is missing]"),
    *('[month(at) == "Feb"]', "trend(day)", '[weekday(day) == "Sun"]'),
    *("k[site]", "k[dose]", "k[yes]", "k[hour(at)]", "k[month(day)]"),
]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    at = pd.Timestamp("1965-01-01") + pd.to_timedelta(rng.integers(2 * 10**9, size=rows), "s")
    frame = pd.DataFrame({"x": rng.uniform(1, 5, rows), "at": at.astype(str)})
    frame["day"] = at[::-1].strftime("%d/%m/%Y")
    frame["site"] = rng.choice(["north", "it's", '=a"b??/', "süd\\"], rows)
    frame["dose"] = rng.choice(["0", "1", "2.50", "10", "high"], rows)
    frame["yes"] = rng.choice(["TRUE", "FALSE"], rows)
    return frame.mask(rng.random(frame.shape) < 0.08)


@pytest.fixture(scope="module")
def fitted():
    X = table(400, 0)
    y = np.random.default_rng(0).normal(size=400) + X["dose"].str.len().fillna(9)
    return FeatureConstructor(len(FORMULAS), fix=FORMULAS).fit(X, y)


@pytest.fixture(scope="module")
def new():
    rows = table(60, 1)
    rows.loc[:8, "dose"] = ["1.0", "01", "0.00", "2.5", "10.0", "100", "true", " 1 ", "unseen"]
    rows.loc[:4, "yes"] = ["True", "true", "1", "1.0", "False"]
    rows.loc[:2, "at"] = ["2000-02-29", "2100-03-01T23:59:59Z", "1969-12-31 23:30"]
    rows.loc[0, "day"] = "2024-12-29"
    return rows


def test_spellings_of_one_value_are_one_category(fitted, new):
    values = pd.DataFrame(fitted.transform(new), columns=FORMULAS)
    assert values['[dose == "1"]'][:9].tolist() == [1, 1, 0, 0, 0, 0, 1, 1, 0]
    assert values['[dose == "2.50"]'][:9].tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 0]
    assert values['[yes == "TRUE"]'][:5].tolist() == [1, 1, 1, 1, 0]


def test_python_sql_and_c(fitted, new, tmp_path):
    typed = new.assign(yes=np.arange(60) % 2 == 0, dose=np.arange(60) % 6 / 2)
    typed["at"] = pd.to_datetime(table(60, 2)["at"])
    for rows in (new, typed):
        expected = fitted.transform(rows)
        assert_allclose(by_python(fitted.to_python(), rows), expected, atol=1e-11)
        for database in (by_sqlite, by_duckdb):
            assert_allclose(database(select(fitted.to_sql()), rows), expected, atol=1e-11)
        values = by_c(fitted.to_c(), rows, tmp_path, width=len(FORMULAS))
        assert_allclose(values, expected, atol=1e-11)


@pytest.mark.parametrize("form", ["%b %d, %Y %I:%M %p", "%d-%b-%y", "%m/%d/%Y", "%Y-%m", "%H:%M"])
def test_python_and_c_read_dates_as_in_training(form, tmp_path):
    at = pd.date_range("1999-01-01", periods=90, freq="30011min")
    X = pd.DataFrame({"at": at.strftime(form).str.replace("/0", "/")})
    fitted = FeatureConstructor(1, fix="hour(at)" if form == "%H:%M" else "trend(at)")
    expected = fitted.fit_transform(X, np.arange(90) / 7)
    assert_allclose(by_python(fitted.to_python(), X), expected)
    assert_allclose(by_c(fitted.to_c(), X, tmp_path, width=1), expected)


@pytest.mark.parametrize("database", [by_sqlite, by_duckdb])
def test_sql_stops_at_a_date_that_it_cannot_read(fitted, new, database):
    with pytest.raises((sqlite3.Error, duckdb.Error), match=r"(?i)overflow"):
        database(select(fitted.to_sql()), new.assign(day="1/2/2024"))


def test_workbook(fitted, new, tmp_path):
    typed = new.assign(yes=np.arange(60) % 2 == 0, dose=np.arange(60) % 6 / 2)
    typed["at"] = pd.to_datetime(table(60, 2)["at"])
    tables = {tmp_path / "text.xlsx": new, tmp_path / "typed.xlsx": typed}
    for path in tables:
        fitted.to_excel(path, rows=60)
    for rows, sheet in zip(tables.values(), by_libreoffice(tables, tmp_path), strict=True):
        values = sheet.iloc[:, : len(FORMULAS)].to_numpy(float)
        assert_allclose(values, fitted.transform(rows), atol=1e-9)


def test_latex_and_sympy(fitted):
    assert [one.name for one in fitted.to_sympy()] == FORMULAS == fitted.formulas_
    lines = latex_block(fitted._features).split("\n")[1:-2]
    assert any("years since 1965-01-01" in line for line in lines)
    for line in lines:
        source = line.replace("&", "").removesuffix(r" \\")
        assert MathTextParser("path").parse(f"${source}$").width > 0
