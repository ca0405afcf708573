"""Every export of a model, run as a user would, against `apply`."""

import io
import itertools
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from matplotlib.mathtext import MathTextParser
from numpy.testing import assert_allclose

from fcs_hpc import FeatureConstructor, FormulaClassifier, FormulaRegressor, InputError
from fcs_hpc.cli.main import main
from fcs_hpc.formula.export.c import c_source
from fcs_hpc.model.export.workbook import workbook
from tests.oracles import OPERATIONS, ORDINARY
from tests.outputs.common import (
    ODD_NAMES,
    by_c,
    by_duckdb,
    by_libreoffice,
    by_sqlite,
    by_sympy,
    feature_set,
    select,
)
from tests.outputs.test_exports import ordinary, random_formulas

pytestmark = pytest.mark.xdist_group("exports of models")
SITES = ["north", "it's", '=a"b??/', "süd\\"]
RUNS = {
    "ols": "amount --learner ols",
    "gamma": "amount --learner gamma",
    "floored": "excess",
    "kept": "amount --learner huber --keep-original",
    "two": "yes --learner logistic",
    "many": "grade --learner logistic --keep-original",
    "bayes": "grade --learner nb",
    "codes": "number --task classification --learner nb --preset paper --keep-original",
}
FIXED = ["--fix", "rain * sun + time", "--fix", "exp(rain / 2) / sun", "--features", "2"]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    rain, sun = rng.uniform(1, 5, (2, rows)).round(2)
    site, time = rng.choice(SITES, rows), 1e7 + rng.integers(3, size=rows)
    amount = rain * sun + 5 * (site == "north") + rng.uniform(0, 8, rows)
    frame = pd.DataFrame({"rain": rain, "site": site, "sun": sun, "time": time})
    frame["plot"] = rng.choice(["07", "8", "x"], rows)
    for name in ("rain", "site"):
        frame[name] = frame[name].mask(rng.random(rows) < 0.1)
    number = np.digitize(amount, [10, 17])
    grade = np.array(["it's low", '"mid"', "hoch ü"])[number]
    excess = np.maximum(rain * sun - 9, 0)
    return frame, {
        "amount": amount,
        "excess": excess,
        "yes": amount > 13,
        "grade": grade,
        "number": number,
    }


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """For each run: what `apply` gives on new rows, and its exports."""
    folder, (train, targets), new = tmp_path_factory.mktemp("runs"), table(150, 0), table(30, 1)[0]
    new.loc[0, "sun"], new.loc[1, "site"], new.loc[2, "rain"] = 0, "unseen", 900
    new.loc[3, "sun"], new.loc[4, "site"] = -99, " it's  "
    new = new[["sun", "time", "plot", "site", "rain"]].assign(other=1)
    new.to_csv(folder / "new.csv", index=False)
    found = {}
    for name, flags in RUNS.items():
        target, *flags = flags.split()
        train.assign(y=targets[target]).to_csv(folder / "train.csv", index=False)
        stem = folder / name
        commands = [
            ["run", folder / "train.csv", *FIXED, *flags, "--missing=-99", "--out", f"{stem}.h5"],
            ["apply", f"{stem}.h5", folder / "new.csv", "--out", f"{stem}.csv"],
        ]
        commands[1] += [] if target in ("amount", "excess") else ["--probabilities"]
        for form in ("python", "sql", "c", "latex", "excel"):
            out = f"{stem}.{'xlsx' if form == 'excel' else form}"
            commands.append(["export", f"{stem}.h5", "--model", "--format", form, "--out", out])
            commands[-1] += ["--rows", 31]
        assert not any(main([*map(str, one)]) for one in commands)
        applied = pd.read_csv(f"{stem}.csv").loc[:, "f1":]
        found[name] = SimpleNamespace(stem=stem, new=new, applied=applied)
    return found


@pytest.fixture(params=RUNS)
def run(request, runs):
    return runs[request.param]


def assert_as_applied(run, predictions, probabilities):
    expected = run.applied["prediction"]
    if expected.dtype == float:
        assert_allclose(np.asarray(predictions, float), expected, rtol=1e-8)
    else:
        assert expected.nunique() > 1 and [*map(str, predictions)] == [*map(str, expected)]
        assert_allclose(probabilities, run.applied.filter(like="probability_"), atol=1e-7)


def test_a_floor_is_met_by_some_new_rows(runs):
    predictions = runs["floored"].applied["prediction"]
    assert predictions.min() == 0 < predictions.max()


def test_python(run):
    exec(run.stem.with_suffix(".python").read_text(), module := {})
    probabilities = module["predict_proba"](run.new) if "CLASSES" in module else None
    assert_as_applied(run, module["predict"](run.new), probabilities)


@pytest.mark.parametrize("database", [by_sqlite, by_duckdb])
def test_sql(run, database):
    rows = database(run.stem.with_suffix(".sql").read_text(), run.new, object)
    assert_allclose(rows[:, :2].astype(float), run.applied[["f1", "f2"]])
    assert_as_applied(run, rows[:, 2], rows[:, 3:-1].astype(float))
    assert rows[:, -1].tolist() == run.applied["caution"].fillna("").tolist()


def test_c(run, tmp_path):
    source = run.stem.with_suffix(".c").read_text()
    predictions, probabilities = by_c(source, run.new, tmp_path, "predict"), None
    if classes := run.applied.filter(like="probability_").shape[1]:
        probabilities = by_c(source, run.new, tmp_path, "predict_proba", classes)
    assert_as_applied(run, predictions, probabilities)


def test_latex_can_be_typeset(run):
    lines = run.stem.with_suffix(".latex").read_text().split("\n")[1:-2]
    assert len(lines) > 2 and any(line.startswith(("y &=", r"P\left(y = ")) for line in lines)
    for line in lines:
        source = line.replace("&", "").removesuffix(r" \\")
        assert MathTextParser("path").parse(f"${source}$").width > 0


def test_latex_breaks_a_long_sum_outside_all_brackets(command):
    frame = ordinary(names=[f"column {j}, which has a very long name" for j in range(12)])
    frame.assign(y=np.exp(frame.sum(axis=1) / 9)).to_csv("table.csv", index=False)
    fix = ["--fix", f"`{frame.columns[0]}`**2", "--features", 1, "--keep-original"]
    printed = command("run", "table.csv", *fix, "--learner", "gamma", "--out", "run.h5").out
    assert (
        max(map(len, printed.split("\n"))) < 130
        and "\n    + 0.1111" in printed
        and "*column_9_which" in printed
    )
    lines = command("export", "run.h5", "--model", "--format", "latex").out.split("\n")
    assert sum(line.startswith(r"&\quad +") for line in lines) > 1
    assert all(line.count(r"\left") == line.count(r"\right") for line in lines)
    assert sum(" &: " in line for line in lines) == 12


def operator_cases():
    """Features and rows: random formulas, and each operator on infinities, zeros and NaN."""
    rows = pd.concat([ordinary(10), ordinary(10).round()], ignore_index=True) + 0.0
    yield feature_set(ordinary(), *random_formulas(30, 3), *random_formulas(70, 2, ORDINARY)), rows
    formulas = []
    for name, (arity, _) in OPERATIONS.items():
        inner = [name, "div", 0, 1, *(["div", 2, 3] if arity == 2 else [])]
        formulas.append(["tanh", *inner])
    pairs = [(1, 0), (-1, 0), (0, 0), (0, 1), (1, 2), (-3, 1)]
    rows = [(*a, *b) for a, b in itertools.product(pairs, repeat=2)]
    rows.remove((-1, 0, 1, 2))  # (-inf) ** 0.5 is infinite in C
    rows.remove((0, 0, 0, 1))  # NaN ** 0 is no number in a spreadsheet
    yield feature_set(ordinary(names="abcd"), *formulas), pd.DataFrame(rows, columns=list("abcd"))
    frame = ordinary(5, ODD_NAMES)
    yield feature_set(frame, *(["exp", j] for j in range(len(ODD_NAMES)))), frame[ODD_NAMES[::-1]]


def test_every_operator_and_name_in_c(tmp_path):
    for features, rows in operator_cases():
        values = by_c(c_source(features), rows, tmp_path, width=len(features.formulas))
        assert_allclose(values, features.transform(rows), rtol=1e-8, atol=1e-12)


def test_workbooks_in_libreoffice(runs, tmp_path):
    """All in one start of the program, which takes seconds."""
    tables = {run.stem.with_suffix(".xlsx"): run.new for run in runs.values()}
    cases = list(operator_cases())
    for number, (features, rows) in enumerate(cases):
        (path := tmp_path / f"{number}.xlsx").write_bytes(workbook(features, len(rows)))
        tables[path] = rows
    new = runs["ols"].new.astype(object)
    typed = new.assign(plot=new["plot"].replace({"07": 7, "8": 8}), rain=new["rain"].fillna("n/a"))
    typed.loc[5, "sun"] = "much"
    for name, rows in {"typed": typed, "lacking": new.drop(columns="sun")}.items():
        (tmp_path / f"{name}.xlsx").write_bytes(runs["kept"].stem.with_suffix(".xlsx").read_bytes())
        tables[tmp_path / f"{name}.xlsx"] = rows
    *sheets, typed, lacking = by_libreoffice(tables, tmp_path)

    for run, sheet in zip(runs.values(), sheets, strict=False):
        assert len(sheet) == len(run.new)  # the spare rows stay empty
        assert_as_applied(run, sheet["prediction"], sheet.filter(like="probability_"))
    for (features, rows), sheet in zip(cases, sheets[len(runs) :], strict=True):
        values = sheet.iloc[:, : len(features.formulas)].replace("", np.nan).to_numpy(float)
        assert_allclose(values, features.transform(rows), rtol=1e-8, atol=1e-12)
    expected = runs["kept"].applied["prediction"].mask(typed.index == 5)
    assert_allclose(typed["prediction"].astype(float), expected, rtol=1e-8)
    assert lacking["prediction"].isna().all()


def test_no_text_of_the_table_is_a_formula_in_a_workbook():
    frame = pd.DataFrame({"=1+1": ["=2+2", "=2+2", "b", "b"]})
    book = openpyxl.load_workbook(io.BytesIO(workbook(feature_set(frame, [0]), 1)))
    cells = [cell for sheet in book for row in sheet for cell in row]
    kinds = {
        cell.data_type for cell in cells if "1+1" in str(cell.value) or "2+2" in str(cell.value)
    }
    assert kinds == {"s"}


@pytest.mark.parametrize(
    ("learner", "target"), [("poisson", "amount"), ("logistic", "yes"), ("nb", "number")]
)
def test_the_methods_give_what_the_estimator_predicts(learner, target, tmp_path):
    X, targets = table(80, 2)
    X = X[["rain", "sun"]].dropna()
    kind = FormulaRegressor if target == "amount" else FormulaClassifier
    fitted = kind(learner=learner, fix=["rain * sun", "sun"], n_features=2)
    fitted.fit(X, targets[target][X.index])
    predicted = fitted.predict(X)
    numbers = predicted[:, None] if target == "amount" else fitted.predict_proba(X)
    for database in (by_sqlite, by_duckdb):
        rows = database(select(fitted.to_sql(model=True)), X)
        assert_allclose(rows[:, 0], predicted)
        assert_allclose(rows[:, -numbers.shape[1] :], numbers, atol=1e-12)
    symbolic = [by_sympy(one, X) for one in fitted.to_sympy(model=True)]
    assert_allclose(np.transpose(symbolic), numbers, atol=1e-9)
    exec(fitted.to_python(model=True), module := {})
    assert_allclose(module["predict"](X), predicted)
    assert_allclose(by_c(fitted.to_c(), X, tmp_path, width=2), module["transform"](X))
    assert fitted.to_latex(model=True)[0] == f"f_{{1}} = {fitted.to_latex()[0]}"
    fitted.to_excel(tmp_path / "model.xlsx", model=True, rows=2)
    assert openpyxl.load_workbook(tmp_path / "model.xlsx").active["A1"].value == "prediction"


def test_a_learner_without_an_equation_says_so(command, harvest):
    harvest.to_csv("table.csv", index=False)
    command(
        "run", "table.csv", "--learner", "svm", "--fix", "rain", "--features", 1, "--out", "r.h5"
    )
    assert "svm has no equation" in command("export", "r.h5", "--model", status=2).err
    assert "void transform(" in command("export", "r.h5", "--format", "c").out
    assert "FILE.xlsx" in command("export", "r.h5", "--format", "excel", status=2).err
    X, y = harvest[["rain", "sun"]], harvest["crop"]
    fitted = FeatureConstructor(1, fix="rain").fit(X, y)
    assert fitted.equation_.startswith("crop = ") and fitted.coef_.shape == (1,)
    fitted.set_params(learner="svm").fit(X, y)
    assert not hasattr(fitted, "equation_") and not hasattr(fitted, "coef_")
    with pytest.raises(InputError, match="svm has no equation"):
        fitted.to_sql(model=True)


@pytest.mark.parametrize("name", ["amounts", "grades"])
def test_a_file_of_version_1_exports_its_model(command, name):
    folder = Path(__file__).parents[1] / "stored" / "released"
    exec(command("export", folder / f"{name}.h5", "--model").out, module := {})
    predicted = module["predict"](pd.read_csv(folder / "mixed.csv")).tolist()
    assert predicted == pytest.approx(pd.read_csv(folder / f"{name}.csv")["prediction"].tolist())
