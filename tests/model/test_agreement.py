"""By property: over random tables and models, each export gives what `apply` gives.

Every export gets the same CSV file, loaded as its own users load one.
"""

import csv
import datetime
import re
import sqlite3
import unicodedata
import zipfile
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fcs_hpc import FeatureConstructor, InputError
from fcs_hpc.cli.main import main
from fcs_hpc.model.export.sql import model_expressions
from fcs_hpc.store.run_file import read_run
from tests.outputs.common import by_c, by_libreoffice, by_python, select

pytestmark = pytest.mark.xdist_group("agreement of exports")
NEW_ROWS = 16
DATES = {
    "ISO": (1990, lambda at, _: f"{at:%Y-%m-%d %H:%M:%S}"),
    "unpadded": (2015, lambda at, _: f"{at.year}-{at.month}-{at.day}"),
    "zoned": (2020, lambda at, k: f"{at:%Y-%m-%dT%H:%M:%S}{['-07:00', '+05:30', 'Z'][k % 3]}"),
    "before 1900": (1890, lambda at, _: f"{at:%Y-%m-%d}"),
    "day first": (1850, lambda at, _: f"{at.day}/{at.month}/{at.year}"),
    "in words": (1965, lambda at, _: f"{at:%B} {at.day}, {at:%Y %I:%M %p}"),
    "short years": (1955, lambda at, _: f"{at:%d-%b-%y}"),
    "day of the year": (2001, lambda at, _: f"{at:%Y-%j}"),
}
LEARNERS = ["ols", "gamma", "logistic", "huber --keep-original", "nb", "logistic", "poisson"]
TOWNS = ["Zürich", "Genève", "Москва", "it's", '=a"b??/', "Bern"]
FACTORS = [
    *("x**{p}", "log(x)", "log(z + 3.5)", "exp({c}*z)", "max(x, 2.{d})", "min(z, 0.{d})"),
    *("max(amount - 4{d}000, 0)", "[x > 2.{d}]", "(x + {c}*z)", "rate", "took", "[z is missing]"),
    *("k[code]", "k[kind]", '[town == "Genève"]', '[kind == "None"]'),
    *('[agreed == "yes"]', '[flag == "True"]', '[gene == "Aa"]', '[wave == "2021-03-01"]'),
    "hour_cos(clock)",
]
IN_EVERY_CASE = [
    *("trend(at)", "season_sin(at)", "k[month(at)]", '[weekday(at) == "Mon"]'),
    *("k[town]", "sqrt(x + z)"),
]


def table(rng, rows, dates, wild):
    """The cells as text. A wild table has other spellings, unseen values, typos and new gaps."""
    first_year, written = DATES[dates]
    reach = 1.3 if wild else 1
    start, days = datetime.datetime(first_year, 1, 1), rng.uniform(0, 7000 * reach, rows)
    x = rng.uniform(1, 5 * reach, rows)
    cells = {
        "x": x.round(3),
        "z": np.maximum(rng.uniform(-3, 3 * reach, rows), 0.01 - x * reach).round(3),
        "amount": [f"{one:,.2f}" for one in rng.uniform(500, 90_000 * reach, rows)],
        "rate": [f"{one:.1f}%" for one in rng.uniform(1, 40 * reach, rows)],
        "took": [f"{m // 60}:{m % 60:02}:30" for m in rng.integers(4000 * reach, size=rows)],
        "clock": [f"{m // 60}:{m % 60:02}" for m in rng.integers(1440, size=rows)],
        "at": [written(start + datetime.timedelta(day), k) for k, day in enumerate(days)],
        "town": rng.choice(TOWNS, rows),
        "kind": rng.choice(["None", "Small", "Large"], rows),
        "code": rng.choice(["0", "7", "2.50", "10"], rows),
        "gene": rng.choice(["AA", "Aa", "aa"], rows),
        "wave": rng.choice(["2021-03-01", "2021-09-15", "2022-03-20"], rows),
        "agreed": rng.choice(["yes", "no"], rows),
        "flag": rng.choice(["True", "False"], rows),
    }
    frame = pd.DataFrame(cells).astype(str).astype(object)
    if wild:
        others = [str.upper, str.lower, " {}\xa0".format, lambda t: unicodedata.normalize("NFD", t)]
        frame["town"] = [rng.choice([str, *others])(town) for town in frame["town"]]
        frame.loc[1, ["town", "code", "gene"]] = ["Basel", "11", "aA"]
        frame.loc[2, ["x", "z", "kind"]] = ["-999.5", "1e4", "LARGE"]
    for name in frame.columns.drop("kind") if wild else ["z", "town", "flag"]:
        gaps = rng.integers(4, rows, rows // NEW_ROWS)
        frame.loc[gaps, name] = rng.choice(["", "NA"]) if name in ("z", "town") else ""
    if wild:
        frame.loc[3, ["x", "z"]] = ["1.1", "-2.5"]
    return frame


def formulas(rng, seed):
    """The first case has twelve products of all factors, and each other one a third of them."""
    numbers = {"p": rng.choice([-1.5, 0.37, 2]), "c": rng.uniform(-1, 1), "d": rng.integers(10)}
    own = rng.permutation([*IN_EVERY_CASE, *(FACTORS[seed % 3 :: 3] if seed else FACTORS)])
    factors = [one.format(**numbers) for one in own]
    return [" * ".join(part) for part in np.array_split(factors, 6 if seed else 12)]


def fcs_hpc(*arguments):
    assert main([*map(str, arguments)]) == 0


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    found = {}
    for seed, dates in enumerate(DATES):
        rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("agreement")
        train, new = table(rng, 300, dates, wild=False), table(rng, NEW_ROWS, dates, wild=True)
        learner, y = (
            LEARNERS[seed % len(LEARNERS)],
            train["x"].astype(float) + rng.gamma(2, size=300),
        )
        y += sum(pd.factorize(train[name])[0] + 1 for name in ("town", "code", "kind"))
        has_classes = learner in ("logistic", "nb")
        y = (
            pd.qcut(y, 2 + seed % 2, labels=["low", "it's", "top"][: 2 + seed % 2])
            if has_classes
            else y
        )
        train.assign(y=y).to_csv(folder / "train.csv", index=False)
        new.to_csv(folder / "new.csv", index=False)
        flags = ["--learner", *learner.split(), "--categorical", "code"]
        flags += ["--time-format", "%Y-%j"] * (dates == "day of the year")
        found[dates] = prepared(folder, formulas(rng, seed), flags, extrapolate=seed % 3 == 1)
    return found


def prepared(folder, fixed, flags=(), extrapolate=False):
    """Train on the folder's train.csv, apply the result to new.csv, and export it."""
    flags = [*flags, *(f"--fix={one}" for one in fixed), "--features", len(fixed), "--quiet"]
    fcs_hpc("run", folder / "train.csv", *flags, "--test-size", 0, "--out", run := folder / "r.h5")
    model, free = read_run(run).model.extrapolating(extrapolate), ["--extrapolate"] * extrapolate
    flags = [*free, *["--probabilities"] * bool(model.classes), "--only-predictions"]
    fcs_hpc("apply", run, folder / "new.csv", *flags, "--out", folder / "applied.csv")
    applied = pd.read_csv(folder / "applied.csv", dtype={"caution": str}).fillna({"caution": ""})
    for form, name in {"python": "m.py", "sql": "m.sql", "c": "m.c", "excel": "m.xlsx"}.items():
        flags = ["--model", "--format", form, "--rows", len(applied), *free]
        fcs_hpc("export", run, *flags, "--out", folder / name)
    new = pd.read_csv(folder / "new.csv", dtype=object, keep_default_na=False)
    return SimpleNamespace(folder=folder, new=new, applied=applied, model=model)


@pytest.fixture(params=DATES)
def case(request, cases):
    return cases[request.param]


def assert_as_applied(case, found):
    for name, values in dict(found).items():
        expected = case.applied[name]
        values = pd.Series(list(values), dtype=object)
        if expected.dtype == float:
            values = values.replace("", None).astype(float)
            assert_allclose(values, expected, rtol=1e-7, atol=1e-9, err_msg=name)
        else:
            assert values.fillna("").tolist() == expected.fillna("").tolist(), name


def test_the_cases_have_every_kind_of_row(cases):
    for case in cases.values():
        cautions = " ".join(case.applied["caution"])
        assert all(cause in cautions for cause in ("out of range", "unseen", "gap", "undefined"))
        assert 0 < case.applied["prediction"].isna().sum() < NEW_ROWS / 2
        assert len(case.applied) == NEW_ROWS and case.applied["prediction"].nunique() > 1


def check_python(case):
    exec((case.folder / "m.py").read_text(), module := {})
    rows = pd.read_csv(case.folder / "new.csv")
    found = {"prediction": module["predict"](rows), "caution": module["caution"](rows)}
    if case.model.classes:
        found |= zip(case.model.probability_names, module["predict_proba"](rows).T, strict=True)
    assert_as_applied(case, found)


def sqlite_import(path: Path):
    """As the shell's .import --csv, which makes every cell text."""
    header, *rows = csv.reader(path.read_text().splitlines())
    connection, columns = sqlite3.connect(":memory:"), ", ".join(map('"{}" TEXT'.format, header))
    connection.execute(f"CREATE TABLE data ({columns})")
    connection.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(header))})", rows)
    return connection


def duckdb_read_csv(path: Path, as_text=False):
    connection = duckdb.connect(config={"threads": 1})
    source = f"read_csv(?{', all_varchar = true' * as_text})"
    connection.execute(f"CREATE TABLE data AS SELECT * FROM {source}", [str(path)])
    return connection


def check_sql(case, load):
    with closing(load(case.folder / "new.csv")) as connection:
        cursor = connection.execute((case.folder / "m.sql").read_text())
        names = [column[0] for column in cursor.description]
        assert names == list(case.applied)
        assert_as_applied(case, zip(names, zip(*cursor.fetchall(), strict=True), strict=True))


@pytest.mark.parametrize(
    ("dates", "load"),
    [
        *((one, sqlite_import) for one in ("ISO", "zoned", "short years")),
        ("day of the year", duckdb_read_csv),
    ],
)
def test_a_single_sql_expression(cases, dates, load):
    case = cases[dates]
    with closing(load(case.folder / "new.csv")) as connection:
        predicted = connection.execute(select(model_expressions(case.model)[:1])).fetchall()
        assert_as_applied(case, {"prediction": [row[0] for row in predicted]})


@pytest.mark.parametrize(
    ("form", "refused"), [("%B %d, %Y", "to_sql"), ("%G-W%V-%u", "to_sql to_sql_query to_c")]
)
def test_what_an_export_cannot_read_is_refused_when_it_is_written(form, refused):
    X = pd.DataFrame({"at": pd.date_range("2020-01-01", periods=50, freq="11D")})
    fitted = FeatureConstructor(1, fix="trend(at)").fit(X, np.arange(50) ** 0.5)
    expected, features = fitted.transform(X), fitted._features.trimmed()
    (item,) = features.encoding.inputs
    inputs = (replace(item, calendar=item.calendar._replace(format=form)),)
    fitted._features = replace(features, encoding=replace(features.encoding, inputs=inputs))
    assert_allclose(by_python(fitted.to_python(), {"at": X["at"].dt.strftime(form)}), expected)
    for method in refused.split():
        with pytest.raises(InputError, match="cannot read the dates of 'at'"):
            getattr(fitted, method)()


def check_c(case, tmp_path):
    """Its caller parses the plain numbers."""
    rows = case.new.copy()
    for name in set(rows).difference(
        case.model.features.encoding.layout.durations, case.model.features.encoding.text_columns
    ):
        plain = rows[name].str.replace(",", "").str.replace("%", "e-2")
        rows[name] = pd.to_numeric(plain, errors="coerce")
    source = (case.folder / "m.c").read_text()
    found = {"prediction": by_c(source, rows, tmp_path, "predict")}
    found["caution"] = by_c(source, rows, tmp_path, "caution")
    if names := case.model.probability_names:
        found |= zip(
            names, by_c(source, rows, tmp_path, "predict_proba", len(names)).T, strict=True
        )
    assert_as_applied(case, found)


def pasted(text):
    """What Excel makes of a cell. Its dates start in 1900."""
    if text in ("", "True", "False"):
        return text == "True" if text else None
    with suppress(ValueError):
        return float(text.replace(",", "").replace("%", "e-2"))
    if re.fullmatch(r"\d+:[\d:]+", text):
        return sum(int(part) / 24 / 60**k for k, part in enumerate(text.split(":")))
    if re.fullmatch(r"(19|20)\d\d-\d+-[\d :]+", text) and not text.startswith("1900"):
        return pd.Timestamp(text).to_pydatetime()
    return text


def check_programs(case, tmp_path):
    check_python(case)
    check_sql(case, sqlite_import)
    check_sql(case, duckdb_read_csv)
    check_c(case, tmp_path)


def check_workbooks(cases, tmp_path):
    """All in one start of LibreOffice, which takes seconds."""
    tables = {}
    for number, case in enumerate(cases.values()):
        (path := tmp_path / f"{number}.xlsx").write_bytes((case.folder / "m.xlsx").read_bytes())
        with zipfile.ZipFile(path) as book:
            cells = re.findall(b"<[ft][^>]*>([^<]*)", b"".join(map(book.read, book.namelist())))
        assert 100 < max(map(len, cells)) < 8192
        tables[path] = case.new.map(pasted)
    for case, sheet in zip(cases.values(), by_libreoffice(tables, tmp_path), strict=True):
        assert_as_applied(case, sheet[list(case.applied)])


def test_python_sql_and_c(case, tmp_path):
    check_programs(case, tmp_path)


def test_workbooks(cases, tmp_path):
    check_workbooks(cases, tmp_path)
