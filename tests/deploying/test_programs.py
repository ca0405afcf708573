"""PostgreSQL and R give what `apply` gives, on the tables that try the other exports."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fcs_hpc import FormulaRegressor, InputError
from fcs_hpc.formula.export.r import r_source
from fcs_hpc.formula.export.sql import sql_query
from fcs_hpc.model.export.r import model_r
from fcs_hpc.model.export.sql import model_query
from tests.deploying.programs import ProgramError, by_r, numbers, postgresql
from tests.model import test_agreement, test_hard_tables
from tests.model.test_agreement import assert_as_applied
from tests.oracles import ORDINARY, PROTECTED
from tests.outputs.common import ODD_NAMES, by_duckdb, by_sqlite, feature_set
from tests.outputs.test_exports import ordinary, random_formulas

pytestmark = pytest.mark.xdist_group("deploying")
wild, hard = test_agreement.cases, test_hard_tables.cases
PREDICTIONS = "prediction = model$predict(rows), caution = model$caution(rows)"


@pytest.fixture(scope="module")
def server():
    with postgresql() as query:
        yield query


def check_both(case, server, folder):
    found = server(model_query(case.model, "data", dialect="postgresql"), case.new)
    assert list(found) == list(case.applied)
    assert_as_applied(case, found)
    more = ", model$predict_proba(rows)" * bool(case.model.classes)
    found = by_r(model_r(case.model), case.new, folder, PREDICTIONS + more)
    found.columns = ["prediction", "caution", *case.model.probability_names]
    assert_as_applied(case, found)


@pytest.mark.parametrize("dates", test_agreement.DATES)
def test_wild_rows(wild, dates, server, tmp_path):
    check_both(wild[dates], server, tmp_path)


@pytest.mark.parametrize("name", [*test_hard_tables.FILES, *test_hard_tables.CELLS, "a floor"])
def test_hard_tables(hard, name, server, tmp_path):
    check_both(hard[name], server, tmp_path)


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        *((kind, []) for kind in ("ordinal", "exposure", "trials")),
        ("survival", ["--at", 30, "--at", 90]),
        ("first is rare", ["--cutoff", 0.1]),
    ],
)
def test_every_response_from_typed_columns(clinic, command, server, tmp_path, kind, flags):
    command("show", result := clinic.run(kind))
    applied = pd.read_csv(io.StringIO(command("apply", result, clinic.path, *flags).out))
    case, export = SimpleNamespace(applied=applied), ["export", result, "--model", *flags]
    sql = ["--format", "sql", "--dialect", "postgresql", "--table", "public.new", "--keep", "sex"]
    types = {"age": "smallint", "dose": "numeric", "years": "float8", "sex": "char(3)"}
    found = server(command(*export, *sql).out, clinic.later, types, "new")
    assert found.pop("sex").str.strip().tolist() == clinic.later["sex"].tolist()
    assert_as_applied(case, found.filter(applied.columns))
    more = ", model$predict_risk(rows)" * (kind == "survival")
    found = by_r(command(*export, "--format", "r").out, clinic.later, tmp_path, PREDICTIONS + more)
    found.columns = ["prediction", "caution", *applied.filter(like="risk_by")]
    assert_as_applied(case, found)


@pytest.mark.parametrize("operators", [PROTECTED, ORDINARY])
def test_every_operator_inside_and_outside_its_domain(server, tmp_path, operators):
    features = feature_set(ordinary(), *random_formulas(150, 2, operators))
    new = pd.concat([ordinary(), ordinary().round()], ignore_index=True) + 0.0
    found = server(sql_query(features, "data", dialect="postgresql"), new)
    for values in (found, by_r(r_source(features), new, tmp_path)):
        assert_allclose(numbers(values), features.transform(new), rtol=1e-8, atol=1e-12)


def test_names_stay_names(server, tmp_path):
    frame = ordinary(5, ODD_NAMES)
    features = feature_set(frame, *(["exp", j] for j in range(len(ODD_NAMES))))
    found = server(sql_query(features, "data", dialect="postgresql"), frame)
    for values in (found, by_r(r_source(features), frame, tmp_path, reading=", check.names = F")):
        assert_allclose(numbers(values), features.transform(frame))


def test_a_column_may_have_the_name_of_a_step():
    frame = ordinary(5, ["score", "s1_score"])
    features = feature_set(frame, ["exp", 0], ["exp", 1])
    assert_allclose(by_sqlite(sql_query(features, "data"), frame), features.transform(frame))


@pytest.mark.filterwarnings("ignore")
def test_typed_dates_truths_and_keys_and_cells_that_cannot_be_read(server, tmp_path):
    X = pd.DataFrame({"x": np.arange(40.0), "sex": ["F", "M"] * 20, "ok": ["yes", "no"] * 20})
    X["at"] = pd.date_range("2020", periods=40, freq="9D").strftime("%d/%m/%Y")
    fixed = ['exp(-30 * x) + [sex == "F"]', '[ok == "yes"] * trend(at)']
    fitted = FormulaRegressor(2, fix=fixed).fit(X, np.arange(40) % 7 + 0.5)
    keys, expected = ["prediction", 'a"; --'], fitted.predict(X)
    X = X.assign(at=pd.to_datetime(X["at"], dayfirst=True), **dict.fromkeys(keys, X.index))
    query = fitted.to_sql_query(model=True, keep=keys, dialect="postgresql")
    found = server(query, X, {"at": "date", "ok": "boolean", "x": "real"})
    assert_allclose(numbers(found[[*keys, "prediction_2"]]).T, [X.index, X.index, expected])
    for run in (by_sqlite, by_duckdb):
        assert run(fitted.to_sql_query(keep="prediction"), X)[:, 0].tolist() == [*X.index]
    women = by_r(
        fitted.to_r(model=True), X[::2], tmp_path, PREDICTIONS, ', colClasses = c(at = "Date")'
    )
    assert_allclose(numbers(women["prediction"]), expected[::2])  # read.csv makes FALSE of F
    for rows in (X.assign(x="many"), X.assign(x="1,5"), X.assign(at="soon")):
        with pytest.raises(ProgramError, match=r"many|1,5|soon"):
            server(query, rows)
        with pytest.raises(ProgramError, match="Cannot read"):
            by_r(fitted.to_r(), rows, tmp_path)
    with pytest.raises(InputError, match="postgresql"):
        fitted.to_sql_query(dialect="postgres")
