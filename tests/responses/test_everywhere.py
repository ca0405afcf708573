"""Rates, proportions and quantiles in the exports, the page, MPI and workflows."""

import json

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.special import expit

from fcs_hpc.model.export.sql import model_expressions
from fcs_hpc.model.export.sympy import model_sympy
from fcs_hpc.store.study import Study
from tests.grid.common import compute, written
from tests.model import test_agreement as agreement
from tests.mpi import mpirun
from tests.outputs.common import select
from tests.responses.test_rates import columns, printed

pytestmark = pytest.mark.xdist_group("responses everywhere")
SIZE = "{years} at risk"
KINDS = {
    "exposure": ["--exposure", SIZE],
    "tweedie": ["--exposure", SIZE, "--learner", "tweedie"],
    "trials": ["--trials", SIZE],
    "quantile": ["--learner", "quantile", "--learner-option", "quantile=0.8"],
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    X, rng = columns(150)
    y = rng.binomial(X["size"].astype(int), expit(X.a - np.log(X.b) - 2))
    X, found = X.rename(columns={"size": SIZE}).round(3), {}
    new = (X[:12] * rng.uniform(0.5, 2, (12, 6))).round(3)
    new.loc[:2, SIZE] = [0, np.nan, 1e6]
    for kind, flags in KINDS.items():
        folder = tmp_path_factory.mktemp(kind)
        X.assign(y=y).to_csv(folder / "train.csv", index=False)
        new.to_csv(folder / "new.csv", index=False)
        found[kind] = agreement.prepared(folder, ["a", "log(b)"], flags)
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_python_sql_c_and_sympy_predict_as_apply_does(cases, kind, tmp_path):
    case = cases[kind]
    agreement.check_programs(case, tmp_path)
    query = select(model_expressions(case.model))
    predicted = agreement.sqlite_import(case.folder / "new.csv").execute(query).fetchall()
    agreement.assert_as_applied(case, {"prediction": [row[0] for row in predicted]})
    assert case.applied["prediction"].isna().sum() == ("--exposure" in KINDS[kind])
    row = (case.applied["caution"] == "")[::-1].idxmax()
    values = {sympy.Symbol(name): float(cell or 0) for name, cell in case.new.loc[row].items()}
    value = float(model_sympy(case.model)[0].subs(values))
    assert value == pytest.approx(case.applied["prediction"][row])


def test_workbooks_predict_as_apply_does(cases, tmp_path):
    agreement.check_workbooks(cases, tmp_path)


@pytest.mark.parametrize(
    ("kind", "shown", "latex"),
    [("tweedie", "Tweedie deviance", "risk"), ("trials", "binomial deviance", r"\frac{1}{1 +"),
     ("quantile", "pinball loss", "y &=")],
)  # fmt: skip
def test_an_assessed_run_is_shown_and_has_its_page(cases, kind, shown, latex, tmp_path, capsys):
    run, page, folder = tmp_path / "r.h5", tmp_path / "page.html", cases[kind].folder
    flags = [*KINDS[kind], "--assess", 5, "--out", run, "--report", page, "--json"]
    found = json.loads(printed(capsys, "run", folder / "train.csv", *flags))
    assert found["cv_loss"] == shown and shown in page.read_text()
    assert found["assessment"]["score"] > 0.3 and found["assessment"]["forest"]["score"] > 0.1
    assert found["equation"][:25] in printed(capsys, "show", run)
    assert latex in printed(capsys, "export", run, "--model", "--format", "latex")
    assert "lower,upper" in printed(capsys, "apply", run, folder / "new.csv", "--interval", 0.8)


def test_mpi_gives_the_same_result(cases, capsys):
    flags = [cases["tweedie"].folder / "train.csv", *KINDS["tweedie"], "--json"]
    assert mpirun(2, "-m", "fcs_hpc.run", *flags).stdout == printed(capsys, "run", *flags)


@pytest.mark.parametrize(
    ("part", "learners"), [("exposure", []), ("trials", []), ("trials", ["logistic"])]
)
def test_a_workflow_gives_the_same_score(cases, part, learners, tmp_path, capsys):
    path = cases[part].folder / "train.csv"
    text = f"datasets = [{{ file = '{path}', {part} = '{SIZE}' }}]\n"
    text += f"learners = {learners}" if learners else ""
    results = Study(compute(written(tmp_path, text), tmp_path / "out").path).results
    found = json.loads(printed(capsys, "run", path, *KINDS[part], "--json"))
    assert found["test_scores"][-1] in pd.Series(results["test_score"]).tolist()
