"""Censored times and grades in the command, the estimators, workflows and every export."""

import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

from fcs_hpc import (
    FeatureConstructor,
    FormulaClassifier,
    FormulaRegressor,
    FormulaSurvival,
    InputError,
    load_results,
)
from tests.baselines.common import GRADES, columns, command, outcome, patients
from tests.mpi import mpirun
from tests.outputs.common import by_c, by_duckdb, by_libreoffice, by_sqlite, by_sympy, select

pytestmark = pytest.mark.filterwarnings("ignore:Outside the training")
ORDER = f"grade={','.join(GRADES)}"
FLAGS = {
    "cox": ["--target", "months", "--event", "died", "--drop", "grade"],
    "ordinal": ["--target", "grade", "--ordered", ORDER, "--drop", "months", "--drop", "died"],
}
MORE = {"cox": ["--at", 12, "--at", 30.5], "ordinal": []}


def written(frame, folder):
    frame.to_csv(path := folder / "table.csv", index=False)
    return path


def test_the_search_finds_the_terms_of_the_hazard():
    frame, new = patients(1000), patients(500, seed=1)
    model = FormulaSurvival().fit(columns(frame), outcome(frame))
    assert sorted(model.formulas_) == ["age", "k[site]", "log(dose)"]
    assert model.equation_.startswith("hazard(months) = baseline(months) * exp(")
    assert model.score(columns(new), outcome(new)) > 0.76
    assert model.proportional_p_ > 0.05
    survival = pickle.loads(pickle.dumps(model)).predict_survival(columns(new), [0, 12, 40])
    assert (survival[:, 0] == 1).all() and (np.diff(survival) <= 0).all()
    with pytest.warns(UserWarning, match="followed beyond"):
        model.predict_survival(columns(new), 1000)
    assert len(model.plot(columns(new), outcome(new)).lines) == 6


def test_columns_of_noise_are_mostly_left_out():
    idle = 0
    for seed in range(6):
        frame = patients(500, seed, strength=0.5)
        X = columns(frame).join(
            pd.DataFrame(np.random.default_rng(seed + 6).normal(size=(500, 7))).add_prefix("noise")
        )
        texts = FormulaSurvival().fit(X, outcome(frame)).formulas_
        assert all(name in " ".join(texts) for name in ("age", "dose", "site"))
        idle += sum("noise" in text for text in texts)
    assert idle <= 48 / 4


def test_a_transformer_takes_censored_times_and_other_predictors_refuse_them():
    frame = patients()
    found = FeatureConstructor(3).fit(columns(frame), outcome(frame))
    assert sorted(found.formulas_) == ["age", "k[site]", "log(dose)"]
    for other in FormulaRegressor(), FormulaClassifier():
        with pytest.raises(InputError, match="Use FormulaSurvival"):
            other.fit(columns(frame), outcome(frame))


def test_the_search_finds_the_terms_of_the_grades():
    frame = patients(1000)
    model = FormulaClassifier(monotone={"age": 1}).fit(columns(frame), frame["grade"])
    assert sorted(model.formulas_) == ["age", "k[site]", "log(dose)"]
    assert model.equation_.splitlines()[1].startswith('P(grade <= "low") = 1 / (1 + exp(score')
    numbered = FormulaClassifier(learner="ordinal").fit(columns(frame), frame["grade"].cat.codes)
    assert_allclose(numbered.thresholds_, model.thresholds_, atol=0.05)


@pytest.mark.parametrize("learner", ["logistic", "nb"])
def test_another_learner_ignores_the_order(learner):
    frame, model = patients(), FormulaClassifier(2, fix=["age", "dose"], learner=learner)
    ordered = model.fit(columns(frame), frame["grade"]).predict_proba(columns(frame))
    labels = model.predict(columns(frame))
    model.fit(columns(frame), frame["grade"].astype(str))
    assert_allclose(ordered, model.predict_proba(columns(frame)), atol=1e-8)
    assert labels.tolist() == model.predict(columns(frame)).tolist()


def test_cross_validation_takes_a_structured_target():
    frame = patients()
    assert cross_val_score(FormulaSurvival(), columns(frame), outcome(frame), cv=2).min() > 0.7


@pytest.mark.parametrize("name", FLAGS)
def test_every_export_gives_what_apply_gives(name, tmp_path, capsys):
    frame, run = patients(), tmp_path / "run.h5"
    command(capsys, "run", written(frame, tmp_path), *FLAGS[name], "--out", run)
    new = columns(patients(25, seed=1))
    flags = [*(MORE[name] or ["--probabilities"]), "--only-predictions"]
    applied, _ = command(capsys, "apply", run, written(new, tmp_path), *flags)
    applied = pd.read_csv(io.StringIO(applied))
    chances = applied.filter(regex="risk_by|probability")
    assert list(chances) in (
        ["risk_by_12", "risk_by_30.5"],
        [f"probability_{g}" for g in sorted(GRADES)],
    )

    def exported(form, *more):
        return command(capsys, "export", run, "--model", "--format", form, *MORE[name], *more)[0]

    def check(predictions, others):
        assert list(predictions) == pytest.approx(applied["prediction"].tolist())
        assert_allclose(np.array(others, float), chances, atol=1e-9)

    function = "predict_risk" if name == "cox" else "predict_proba"
    exec(exported("python"), module := {})
    check(module["predict"](new), module[function](new))
    source, width = exported("c"), chances.shape[1]
    check(by_c(source, new, tmp_path, "predict"), by_c(source, new, tmp_path, function, width))
    for engine in (by_sqlite, by_duckdb):
        found = engine(exported("sql"), new, object)[:, -2 - width : -1]
        check(found[:, 0], found[:, 1:])
    assert (r"h_{0}" if name == "cox" else r"\leq") in exported("latex")
    exported("excel", "--rows", len(new), "--out", book := tmp_path / "model.xlsx")
    (sheet,) = by_libreoffice({book: new}, tmp_path)
    check(sheet["prediction"], sheet[list(chances)])


def test_the_estimators_export_expressions():
    frame, given = patients(), {"fix": ["age", "log(dose)"], "n_features": 2}
    cox = FormulaSurvival(**given).fit(X := frame[["age", "dose"]], outcome(frame))
    grades = FormulaClassifier(**given).fit(X, frame["grade"])
    for model, at, expected in (
        (cox, [12, 30], 1 - cox.predict_survival(X, [12, 30])),
        (grades, None, grades.predict_proba(X)),
    ):
        expressions = model.to_sympy(model=True, at=at)[-expected.shape[1] :]
        assert_allclose(np.transpose([by_sympy(one, X) for one in expressions]), expected)
        assert_allclose(by_sqlite(select(model.to_sql(model=True, at=at)[1:]), X), expected)


@pytest.mark.parametrize("name", FLAGS)
def test_an_assessed_run_is_stored_shown_and_drawn(name, tmp_path, capsys):
    table, run, page = written(patients(250), tmp_path), tmp_path / "run.h5", tmp_path / "run.html"
    flags = [*FLAGS[name], "--assess", 2, "--permutations", 1, "--json", "--out", run]
    found = json.loads(command(capsys, "run", table, *flags)[0], parse_constant=pytest.fail)
    ratios = found["hazard_ratios" if name == "cox" else "odds_ratios"]
    assert found["learner"] == name and [one["term"] for one in ratios] == found["formulas"]
    assert all(one["lower"] < one["ratio"] < one["upper"] for one in ratios)
    assert found["metrics"]["linear"]["model"].lower() == f"ridge {name}"
    assessment = found["assessment"]
    assert abs(assessment["forest"]["score"] - assessment["score"]) < 0.15
    assert assessment["p_value"] == 0.5
    shown, _ = command(capsys, "show", run)
    assert ("hazard ratio" if name == "cox" else "odds ratio") in shown
    assert ("The baseline survival is" in shown) == (name == "cox")
    command(capsys, "show", run, "--size", 1)
    command(capsys, "report", run, "--out", page)
    assert ("Kaplan-Meier" in page.read_text()) == (name == "cox")


def test_hazards_that_cross_are_doubted(tmp_path, capsys):
    frame, random = patients(600), np.random.default_rng(5)
    frame["months"] = random.weibull(np.where(frame["noise"] > 0, 4, 0.7)) * 30
    flags = [*FLAGS["cox"], "--fix", "age", "--fix", "[noise > 0]", "--features", 2]
    shown = " ".join(command(capsys, "run", written(frame, tmp_path), *flags)[0].split())
    assert "The hazards do not look proportional." in shown and "It doubts f2." in shown


@pytest.mark.parametrize(
    "codes", [(1, 2), (False, True), ("alive", "Dead"), ("no", "yes"), ("censored", "event")]
)
def test_other_codes_of_the_event_are_read_rightly(codes, tmp_path, capsys):
    frame, flags = patients(100), [*FLAGS["cox"], "--fix", "age", "--features", 1, "--json"]
    plain, _ = command(capsys, "run", written(frame, tmp_path), *flags)
    frame["died"] = [codes[one] for one in frame["died"]]
    coded, messages = command(capsys, "run", written(frame, tmp_path), *flags)
    assert coded == plain and ("2 is an event" in messages) == (codes == (1, 2))


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({"months": np.arange(100) - 1}, FLAGS["cox"], "'months' is negative in data row 1"),
        ({"died": np.arange(100) % 3}, FLAGS["cox"], "'died' must have two values"),
        ({"died": ["A", "B"] * 50}, FLAGS["cox"], "'died' must have two values"),
        ({"died": 1 * (np.arange(100) < 4)}, FLAGS["cox"], "Too few events: 'died' marks 4 events"),
        ({}, [*FLAGS["cox"], "--learner", "rf"], "cannot take --event"),
        ({}, [*FLAGS["cox"], "--scoring", "r2"], "predicts the log relative hazard"),
        ({}, ["--target", "months", "--learner", "cox"], "needs --event"),
        ({}, ["--target", "grade", "--learner", "ordinal"], "needs the order of"),
        ({}, ["--target", "grade", "--ordered", "grade=low,high"], "leaves out 'best'"),
    ],
)
def test_bad_input_gets_one_message(change, flags, message, tmp_path, capsys):
    table = written(patients(100).assign(**change), tmp_path)
    assert message in " ".join(command(capsys, "run", table, *flags, status=1)[1].split())


def test_a_risk_needs_a_cox_model_and_a_time_within_the_follow_up(tmp_path, capsys):
    table = written(patients(100), tmp_path)
    for name, flags in FLAGS.items():
        command(capsys, "run", table, *flags, "--max-terms", 1, "--out", tmp_path / f"{name}.h5")
    for name, flags, message in (
        ("cox", ["--at", 500], "No training row was followed beyond"),
        ("cox", ["--at=-1"], "numbers of at least 0"),
        ("cox", ["--interval", 0.9], "not for a log relative hazard"),
        ("cox", ["--probabilities"], "give --at"),
        ("ordinal", ["--at", 5], "is for a model of survival"),
    ):
        said = command(capsys, "apply", tmp_path / f"{name}.h5", table, *flags, status=1)[1]
        assert message in " ".join(said.split())
    with pytest.raises(InputError, match="structured array"):
        FormulaSurvival().fit(columns(patients(100)), np.arange(100))


def test_a_workflow_takes_both(tmp_path, capsys):
    written(patients(150), tmp_path)
    (tmp_path / "study.toml").write_text(
        f"""
        runs = 1
        [[datasets]]
        name = "times"
        file = "table.csv"
        target = "months"
        event = "died"
        drop = ["grade"]
        [[datasets]]
        name = "grades"
        file = "table.csv"
        target = "grade"
        ordered = ["{ORDER}"]
        drop = ["months", "died"]
        """
    )
    command(capsys, "grid", tmp_path / "study.toml", "--out", tmp_path / "study", "--workers", 1)
    results = load_results(tmp_path / "study")
    assert set(zip(results["dataset"], results["learner"], results["metric"], strict=True)) == {
        ("times", "cox", "C"),
        ("grades", "ordinal", "macro-F1"),
    }
    command(capsys, "report", tmp_path / "study")


@pytest.mark.parametrize("name", FLAGS)
def test_mpi_gives_the_same_result(name, tmp_path, capsys):
    arguments = ["run", written(patients(200), tmp_path), *FLAGS[name], "--islands", 2, "--json"]
    assert mpirun(3, "-m", "fcs_hpc", *arguments).stdout == command(capsys, *arguments)[0]


def test_a_model_of_rotterdam_holds_on_gbsg(shared):
    def cohort(name):
        frame = pd.read_csv(shared / "data" / "user" / f"{name}.csv")
        return frame.iloc[:, :-2], frame[["status", "rfstime"]].to_records(index=False)

    assert FormulaSurvival().fit(*cohort("rotterdam")).score(*cohort("gbsg")) > 0.68
